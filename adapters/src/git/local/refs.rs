//! Reading refs: with gix where they are files, and with the `git` program where they are not.

use std::path::{Path, PathBuf};

use dispat_core::base::{BranchName, RefName};
use dispat_core::ports::Head;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::refs::{Reference, Target};

use super::{LocalError, from_gix};
use crate::git::program::{Git, GitError};
use crate::threads::off_thread;

/// How many symbolic refs git follows before it gives up.
const MAX_SYMBOLIC_DEPTH: usize = 5;

/// The refs of one repository.
pub(crate) struct Refs {
    dir: PathBuf,
    /// Absent if the refs are in a format that only the `git` program reads.
    files: Option<gix::RefStore>,
}

/// One ref of a listing.
pub(crate) struct Ref {
    /// Its name below the prefix that was listed.
    pub(crate) name: String,
    /// The object it holds.
    pub(crate) id: ObjectId,
    /// What is behind that object if it is a tag, when that is known without reading it.
    pub(crate) peeled: Option<ObjectId>,
}

impl Refs {
    /// The refs of `repository`, which was opened at `dir`.
    pub(crate) fn of(repository: &gix::Repository, dir: &Path) -> Self {
        let format = repository.config_snapshot().string("extensions.refStorage");
        let in_files = format.is_none_or(|format| format.as_bytes() == b"files");
        Self { dir: dir.to_owned(), files: in_files.then(|| repository.refs.clone()) }
    }

    pub(crate) async fn head(&self) -> Result<Head, LocalError> {
        let (name, commit) = if let Some(files) = &self.files {
            follow(files, "HEAD")?
        } else {
            let name = self.query("symbolic-ref", &["HEAD"]).await?;
            (name.unwrap_or_default(), self.ask_git("HEAD").await?)
        };
        let commit = commit.map(|id| from_gix(&id));
        Ok(Head { commit, branch: name.strip_prefix(RefName::BRANCHES).map(BranchName::new) })
    }

    /// The object that `revision` names, as `git rev-parse` reads it. It need not exist.
    pub(super) async fn resolve(&self, revision: &str) -> Result<Option<ObjectId>, LocalError> {
        let is_full_name = revision == "HEAD"
            || revision.starts_with("refs/")
                && <&gix::refs::FullNameRef>::try_from(revision).is_ok();
        match &self.files {
            Some(files) if is_full_name => Ok(follow(files, revision)?.1),
            _ if revision.starts_with('-') || revision.contains('\0') => Ok(None),
            _ => self.ask_git(revision).await,
        }
    }

    /// The refs below `prefix`, by name. Like git, it leaves out a symbolic ref that leads nowhere.
    pub(crate) async fn list(&self, prefix: &'static str) -> Result<Vec<Ref>, LocalError> {
        if let Some(files) = self.files.clone() {
            return off_thread(move || list_files(&files, prefix)).await;
        }
        let format = "--format=%(objectname) %(refname)";
        let listing = self.git("for-each-ref").args([format, prefix]).run().await?;
        let parse = |line: &[u8]| {
            let (id, name) = line.split_once_str(" ")?;
            let name = name.strip_prefix(prefix.as_bytes())?.to_str_lossy().into_owned();
            Some(Ref { name, id: ObjectId::from_hex(id).ok()?, peeled: None })
        };
        let refs = listing.lines().map(parse).collect::<Option<_>>();
        refs.ok_or_else(|| LocalError::unreadable(prefix, "git lists them in an unknown form"))
    }

    async fn ask_git(&self, revision: &str) -> Result<Option<ObjectId>, LocalError> {
        let id = self.query("rev-parse", &["--verify", revision]).await?;
        // An exclusion such as `^main` is answered too, but with no plain id.
        Ok(id.and_then(|id| ObjectId::from_hex(id.as_bytes()).ok()))
    }

    /// The line that git prints, or `None` if it says that there is no such thing.
    async fn query(
        &self,
        subcommand: &'static str,
        args: &[&str],
    ) -> Result<Option<String>, GitError> {
        let output = self.git(subcommand).args(["--quiet"]).args(args).output().await?;
        let line = |bytes: &[u8]| bytes.trim_ascii().to_str_lossy().into_owned();
        match output.status.code() {
            Some(0) => Ok(Some(line(&output.stdout))),
            Some(1) => Ok(None),
            _ => Err(GitError::Failed { subcommand, message: line(&output.stderr) }),
        }
    }

    fn git(&self, subcommand: &'static str) -> Git {
        // In a partial clone, git would ask the remote for every object that it misses.
        Git::new(&self.dir, subcommand).env("GIT_NO_LAZY_FETCH", "1")
    }
}

/// Follows the ref `start` through symbolic refs, to the last name and the object it holds, if any.
fn follow(files: &gix::RefStore, start: &str) -> Result<(String, Option<ObjectId>), LocalError> {
    let unreadable = |cause| LocalError::unreadable(start, cause);
    let mut name = gix::bstr::BString::from(start);
    for _ in 0..MAX_SYMBOLIC_DEPTH {
        let found = files.try_find(name.as_bstr()).map_err(unreadable)?;
        // gix also tries the name as an abbreviation, and may find a tag that is called `HEAD`.
        match found.filter(|found| found.name.as_bstr() == name).map(|found| found.target) {
            Some(Target::Symbolic(next)) => name = next.into_inner(),
            Some(Target::Object(id)) => return Ok((name.to_string(), Some(id))),
            None => return Ok((name.to_string(), None)),
        }
    }
    Err(LocalError::unreadable(start, "its symbolic refs form a loop"))
}

fn list_files(files: &gix::RefStore, prefix: &'static str) -> Result<Vec<Ref>, LocalError> {
    let unreadable = |cause| LocalError::unreadable(prefix, cause);
    let all = files.iter().map_err(unreadable)?;
    let listing = all.prefixed(prefix.try_into().map_err(unreadable)?);
    let mut refs = Vec::new();
    for found in listing.map_err(|cause| LocalError::unreadable(prefix, cause))? {
        let Reference { name, target, peeled } = found.map_err(unreadable)?;
        let name = name.as_bstr().to_str_lossy();
        let id = match target {
            Target::Object(id) => Some(id),
            Target::Symbolic(_) => follow(files, &name)?.1,
        };
        if let (Some(id), Some(name)) = (id, name.strip_prefix(prefix)) {
            refs.push(Ref { name: name.to_owned(), id, peeled });
        }
    }
    Ok(refs)
}
