//! Reading the local repository.
//!
//! gix does the reading. The `git` program is asked only for what gix cannot read: refs kept in a
//! reftable, and revision expressions. Nothing here touches the network, and a failure to read is
//! always an error, never an empty answer.

mod delta;
mod folders;
mod object;
mod packs;
mod recent;
mod refs;
mod repo;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod walk;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::threads::{locked, off_thread};
use dispat_core::base::{ObjectId, RefName};
use dispat_core::ports::{Head, LocalTag, ShellError};
use gix::hashtable::{HashMap, HashSet};
use gix::objs::Kind;

pub(crate) use folders::{Databases, object_folders};
pub(crate) use object::Commit as StoredCommit;
pub(crate) use refs::Refs;
pub(crate) use repo::{LocalRepo, Objects, damaged};
pub(crate) use walk::Walk;

use super::program::GitError;

/// The local repository could not be read.
#[derive(Debug, thiserror::Error)]
pub enum LocalError {
    /// Neither the folder nor any above it is a repository.
    #[error(
        "{} is not in a git repository; run dispat in a clone, or start one with `git init`",
        .0.display()
    )]
    NotARepository(PathBuf),
    /// There is a repository, but its layout or its configuration is at fault.
    #[error("cannot open the git repository at {}: {cause:#}", dir.display())]
    Unopenable {
        /// Where it was looked for.
        dir: PathBuf,
        /// What is wrong with it.
        cause: gix::Error,
    },
    /// A ref, an object or a file of git's is missing, damaged or forbidden, as the text says.
    #[error("cannot read {0}; check the repository with `git fsck`, or clone it again")]
    Unreadable(String),
    /// A partial clone lacks objects, and its remote did not give them.
    #[error(
        "this partial clone lacks objects that the plan needs, and they could not be fetched from \
         `{remote}`: {cause}; make the remote reachable, or clone without `--filter`; \
         `--filter=blob:none` needs it only after a package was moved or deleted, or an inherited entry changed"
    )]
    NotFetched {
        /// The remote that promised them.
        remote: String,
        /// Why not.
        cause: String,
    },
    /// The `git` program failed.
    #[error(transparent)]
    Git(#[from] GitError),
}

impl LocalError {
    pub(crate) fn unreadable(what: impl Display, cause: impl Display) -> Self {
        // The alternate form of a gix error holds all its causes.
        Self::Unreadable(format!("{what}: {cause:#}"))
    }
}

impl From<LocalError> for ShellError {
    fn from(error: LocalError) -> Self {
        Self::Git(error.to_string())
    }
}

/// Opens the repository that holds `dir`, with all of the user's configuration: system, global,
/// included and from the environment. It starts no process.
///
/// The configuration can be read through the result in every repository. Refs and objects cannot: gix
/// finds no ref in a reftable, and no object in a folder that only the environment names. Read them
/// with the other items of this module.
pub(crate) fn open(dir: &Path) -> Result<gix::Repository, LocalError> {
    use gix::discover::upwards::Options;

    folders::add_usual_folder(dir);
    let search = Options { match_ceiling_dir_or_error: false, ..Options::default() };
    let found = gix::discover_opts(dir, search.apply_environment(), gix::open::Options::default());
    found.map_err(|cause| {
        if cause.is_not_found() && !dir.join(".git").exists() {
            LocalError::NotARepository(dir.to_owned())
        } else {
            LocalError::Unopenable { dir: dir.to_owned(), cause }
        }
    })
}

/// The same for a caller that reads only refs, objects and the layout, which gix keeps up to date.
/// Reading the configuration is most of the cost of a small step, and a release takes thousands.
pub(crate) fn reopen(dir: &Path) -> Result<gix::Repository, LocalError> {
    /// An open repository has room for only so many new packs.
    const LIFETIME: Duration = Duration::from_millis(500);
    static LATEST: Mutex<Option<(PathBuf, Instant, gix::ThreadSafeRepository)>> = Mutex::new(None);

    if let Some((known, since, repository)) = &*locked(&LATEST)
        && known == dir
        && since.elapsed() < LIFETIME
    {
        return Ok(repository.to_thread_local());
    }
    let repository = open(dir)?;
    *locked(&LATEST) = Some((dir.to_owned(), Instant::now(), repository.clone().into_sync()));
    Ok(repository)
}

/// What is checked out in the repository at `root`.
pub async fn head(root: &Path) -> Result<Head, LocalError> {
    let refs = Refs::of(&reopen(root)?, root);
    refs.head().await
}

/// The commit that `revision` names, if it names one. The text is never taken for an option.
pub async fn resolve(root: &Path, revision: &str) -> Result<Option<ObjectId>, LocalError> {
    let refs = Refs::of(&reopen(root)?, root);
    if revision.starts_with(RefName::TAGS) && refs.resolve(revision).await?.is_none() {
        return Ok(None);
    }
    let commit = LocalRepo::open(root).await?.resolve(revision).await?;
    Ok(commit.map(|id| from_gix(&id)))
}

/// Every tag, by name, with what it points at through any tag objects.
pub(crate) async fn tags(root: &Path) -> Result<Vec<LocalTag>, LocalError> {
    let store = LocalRepo::open(root).await?;
    let tags = store.refs().list(RefName::TAGS).await?;
    off_thread(move || {
        let mut objects = store.objects();
        let peel = |tag: refs::Ref| {
            let target = match tag.peeled {
                Some(target) => target,
                None => objects.peel_tag(&tag)?.id,
            };
            Ok(LocalTag { name: tag.name.as_str().into(), target: from_gix(&target) })
        };
        tags.into_iter().map(peel).collect()
    })
    .await
}

/// For each of `commits`, whether it is `HEAD` or an ancestor. One that is not here is neither.
///
/// All are answered by one walk, which ends when the last one is found.
pub(crate) async fn head_reaches(
    root: &Path,
    commits: &[ObjectId],
) -> Result<Vec<bool>, LocalError> {
    let store = LocalRepo::open(root).await?;
    let head = store.refs().head().await?.commit.as_ref().map(to_gix);
    let commits: Vec<_> = commits.iter().map(to_gix).collect();
    off_thread(move || {
        let mut unseen: HashSet<_> = commits.iter().copied().collect();
        let mut walk = Walk::new(&store, head)?;
        while !unseen.is_empty()
            && let Some(commit) = walk.next_commit()?
        {
            unseen.remove(&commit.id);
        }
        Ok(commits.iter().map(|commit| !unseen.contains(commit)).collect())
    })
    .await
}

/// For each of `commits`, whether `HEAD` is one of its ancestors. One that is not here has none.
pub(crate) async fn follow_head(
    root: &Path,
    commits: &[ObjectId],
) -> Result<Vec<bool>, LocalError> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let store = LocalRepo::open(root).await?;
    let head = store.refs().head().await?.commit.as_ref().map(to_gix);
    let commits: Vec<_> = commits.iter().map(to_gix).collect();
    off_thread(move || {
        let mut objects = store.objects();
        let mut children = HashMap::<_, Vec<_>>::default();
        let mut met: HashSet<_> = head.into_iter().collect();
        let mut unread = commits.clone();
        while let Some(id) = unread.pop() {
            if met.insert(id) && objects.read(id)?.is_some_and(|it| it.kind == Kind::Commit) {
                for parent in objects.commit(id)?.parents {
                    children.entry(parent).or_default().push(id);
                    unread.push(parent);
                }
            }
        }
        let mut descendants = HashSet::default();
        let mut unread = Vec::from_iter(head);
        while let Some(id) = unread.pop() {
            let own = children.remove(&id).unwrap_or_default();
            descendants.extend(own.iter().copied());
            unread.extend(own);
        }
        Ok(commits.iter().map(|commit| descendants.contains(commit)).collect())
    })
    .await
}

/// An id of gix as the rest of dispat holds it.
pub(crate) fn from_gix(id: &gix::oid) -> ObjectId {
    ObjectId::from_bytes(id.as_bytes()).expect("git's hashes are SHA-1 or SHA-256")
}

/// An id as gix holds it.
pub(crate) fn to_gix(id: &ObjectId) -> gix::ObjectId {
    gix::ObjectId::from_bytes_or_panic(id.as_bytes())
}
