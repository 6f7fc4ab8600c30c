//! A work tree as a commit.
//!
//! One branch carries a state, and no commit can point at a tag. So a state with history spells its
//! tags in extra headers, which `git log` does not show and from which a worker makes them again:
//!
//! ```text
//! dispat-history <the commit whose history it has>
//! dispat-tag <id> <name>
//! dispat-tag-object <an annotated tag, in base64>
//! ```

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::fs::File;
use std::io;
use std::path::Path;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use dispat_core::base::{LOCK_TAG, ObjectId, RefName, RepoPath, is_valid_ref_name};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{
    CapturedState, Lineage, RemoteError, Secrecy, ShellError, Sources, Withheld,
};
use gix::bstr::ByteSlice;
use gix::objs::Kind;

use super::withholding::adding_secrets;
use super::{ObjectStore, job, local_failure};
use crate::files::{failed, if_found};
use crate::git::local::{self, to_gix};
use crate::git::objects::{Date, Objects, unusable};
use crate::git::program::Git;
use crate::git::{staging, status};
use crate::threads::off_thread;

/// Room for some hundred thousand tags.
const MAX_STATE_BYTES: usize = 64 << 20;

/// A planner that reads this finds nothing to release.
const SUBJECT: &str = "chore: prepare the work tree for a task";

/// A captured state, as its commit describes it.
pub(super) struct State {
    tree: ObjectId,
    pub(super) history: Option<ObjectId>,
    headers: String,
}

impl State {
    pub(super) fn read(objects: &Objects, id: ObjectId) -> Result<Self, RemoteError> {
        let no_state = || unusable(format_args!("{id} is not a prepared state"));
        let commit = objects.read(id, Kind::Commit, MAX_STATE_BYTES)?.ok_or_else(no_state)?;
        let headers = commit.split_once_str("\n\n").map_or(&commit[..], |(headers, _)| headers);
        let headers = headers.to_str_lossy().into_owned();
        let id_of = |header| values(&headers, header).next().and_then(|id| id.parse().ok());
        let (tree, history) = (id_of("tree ").ok_or_else(no_state)?, id_of("dispat-history "));
        Ok(Self { tree, history, headers })
    }

    /// Puts its annotated tags into the store, and gives all of them as a `packed-refs` file.
    pub(super) fn restore_tags(&self, objects: &Objects) -> Result<String, RemoteError> {
        let damaged = || unusable("the tags of a prepared state are damaged");
        for object in values(&self.headers, "dispat-tag-object ") {
            objects.keep(Kind::Tag, &BASE64.decode(object).map_err(|_| damaged())?)?;
        }
        let mut refs = String::new();
        for tag in values(&self.headers, "dispat-tag ") {
            let (id, name) = tag.split_once(' ').ok_or_else(damaged)?;
            let name = format!("{}{name}", RefName::TAGS);
            let id = id.parse::<ObjectId>().ok().filter(|_| is_valid_ref_name(&name));
            let _ = writeln!(refs, "{} {name}", id.ok_or_else(damaged)?);
        }
        Ok(refs)
    }
}

fn values<'a>(headers: &'a str, header: &'a str) -> impl Iterator<Item = &'a str> {
    headers.lines().filter_map(move |line| line.strip_prefix(header))
}

#[async_trait]
impl Sources for ObjectStore {
    async fn capture_state(
        &self,
        repository: &Repository,
        untracked: &[RepoPath],
        kept_back: &[RepoPath],
        after: Lineage,
    ) -> Result<CapturedState, ShellError> {
        let root = &repository.root;
        let (tree, withheld) = self.write_work_tree(root, untracked, kept_back).await?;
        let objects = self.objects().map_err(local_failure)?;
        let previous = after.previous.map(|id| State::read(&objects, id));
        let previous = previous.transpose().map_err(local_failure)?;
        if let Some((id, state)) = after.previous.zip(previous.as_ref())
            && state.tree == tree
        {
            return Ok(CapturedState { commit: id, withheld });
        }
        let inherited = previous.and_then(|state| state.history);
        let new_history = after.history.filter(|history| inherited != Some(*history));
        let parents: Vec<_> = after.previous.into_iter().chain(new_history).collect();
        let history = match after.history {
            Some(commit) => Some((commit, self.tags_behind(root, commit).await?)),
            None => None,
        };
        let head = local::head(root).await?.commit;
        let by = self.identity().map_err(local_failure)?;
        let write = move || {
            let headers = history.map(|(commit, tags)| spell_history(&objects, commit, &tags));
            // Builds stamp their products with the date of the commit that they are made from.
            let date = head.map_or(Ok(Date::LATEST), |head| objects.date_of(head))?;
            let headers = headers.transpose()?.unwrap_or_default();
            objects.write_commit(tree, &parents, &headers, SUBJECT, (&by, date))
        };
        Ok(CapturedState { commit: off_thread(write).await.map_err(local_failure)?, withheld })
    }

    async fn changed_behind(
        &self,
        repository: &Repository,
        state: ObjectId,
        planned: ObjectId,
        head: ObjectId,
    ) -> Result<Vec<RepoPath>, ShellError> {
        let changed_since = async |from: ObjectId| {
            let git = self.git_in(&repository.root, "diff-tree");
            let git = git.args(["-r", "--name-only", "--no-renames", "-z"]);
            let git = git.args(["--ignore-submodules=none", &from.to_string(), &head.to_string()]);
            Ok::<_, ShellError>(paths(&git.run().await?).collect::<BTreeSet<_>>())
        };
        let (committed, unseen) = futures::try_join!(changed_since(planned), changed_since(state))?;
        Ok(committed.intersection(&unseen).cloned().collect())
    }
}

/// The paths that git has listed with `-z`.
pub(super) fn paths(listing: &[u8]) -> impl Iterator<Item = RepoPath> {
    let paths = listing.split(|byte| *byte == 0).filter(|path| !path.is_empty());
    paths.map(|path| RepoPath::new(&*path.to_str_lossy()))
}

impl ObjectStore {
    /// Stages the changes in a copy of the index, and gives its tree with the files that were withheld.
    /// The copy knows which files are tracked although they are ignored or left out of a sparse checkout.
    async fn write_work_tree(
        &self,
        root: &Path,
        untracked: &[RepoPath],
        kept_back: &[RepoPath],
    ) -> Result<(ObjectId, Vec<Withheld>), ShellError> {
        let (real, dir) = (local::open(root)?.git_dir().join("index"), self.0.dir.clone());
        let scratch = off_thread(move || {
            let scratch = tempfile::tempdir_in(&dir).map_err(failed("write in", &dir))?;
            copy_index(&real, &scratch.path().join("index")).map_err(failed("copy", &real))?;
            Ok::<_, ShellError>(scratch)
        });
        let scratch = scratch.await?;
        let git = |subcommand| {
            let git = self.git_in(root, subcommand);
            let git = git.env("GIT_INDEX_FILE", scratch.path().join("index"));
            // These would write beside the real index, or refuse files that are there to be built.
            let off = ["core.splitIndex", "core.safecrlf", "core.sparseCheckout"];
            off.into_iter().fold(git, |git, key| git.setting(key, "false"))
        };
        let untracked: BTreeSet<_> = untracked.iter().collect();
        let kept_back: BTreeSet<_> = kept_back.iter().map(RepoPath::as_str).collect();
        let mut files = status::differences(root).await?;
        files.retain(|file| !kept_back.contains(file.name().as_str()));
        files.retain(|file| {
            file.is_unstaged && (file.is_tracked || untracked.contains(&file.name()))
        });
        let files: Vec<_> =
            files.into_iter().map(|it| it.path.into_os_string().into_encoded_bytes()).collect();
        staging::stage(git("update-index"), &files).await?;

        let (staged, checkout) = (staging::staged(git("diff")).await?, root.to_owned());
        let (kept, staged): (Vec<_>, Vec<_>) =
            staged.into_iter().partition(|it| kept_back.contains(&*it.path.to_str_lossy()));
        let tainted = job::run(self, move |job| adding_secrets(job, &checkout, staged)).await?;
        let undo: Vec<_> = tainted.iter().chain(&kept).map(|it| (&it.path[..], &it.old)).collect();
        staging::put(git("update-index"), undo).await?;
        let mut withheld = self.unstage_env_files(root, &git).await?;
        withheld.extend(tainted.iter().map(|change| Withheld {
            file: RepoPath::new(change.path.to_str_lossy()),
            reason: Secrecy::AddedSecret,
        }));

        let tree = git("write-tree").run().await?.to_str_lossy().trim().parse();
        Ok((tree.map_err(|_| ShellError::Git("git write-tree named no tree".into()))?, withheld))
    }

    /// Takes the environment files out of the index of `git`, and gives those that were in it.
    async fn unstage_env_files(
        &self,
        root: &Path,
        git: &(dyn Fn(&'static str) -> Git + Sync),
    ) -> Result<Vec<Withheld>, ShellError> {
        let (env_files, real) = (self.private().env_files, root.canonicalize());
        let real = real.map_err(failed("find", root))?;
        let inside: Vec<_> =
            env_files.iter().filter_map(|it| it.strip_prefix(&real).ok()).collect();
        if inside.is_empty() {
            return Ok(Vec::new());
        }
        let list = git("ls-files").env("GIT_LITERAL_PATHSPECS", "1").args(["-z", "--"]);
        let listing = list.args(inside).run().await?;
        let withheld = paths(&listing).map(|file| Withheld { file, reason: Secrecy::EnvFile });
        let withheld = withheld.collect();
        git("update-index").args(["--force-remove", "-z", "--stdin"]).input(listing).run().await?;
        Ok(withheld)
    }

    /// The tags of `commit` and its ancestors, as lines of an id and a name.
    async fn tags_behind(&self, root: &Path, commit: ObjectId) -> Result<String, ShellError> {
        if local::LocalRepo::open(root).await?.is_cut_off() {
            return Err(ShellError::ShallowClone);
        }
        let git = self.git_in(root, "for-each-ref").args([format!("--merged={commit}")]);
        let git = git.args(["--format=%(objectname) %(refname:strip=2)", RefName::TAGS]);
        Ok(git.run().await?.to_str_lossy().into_owned())
    }
}

/// Git rereads the files that are no older than the index, so the copy must be as old as it is.
fn copy_index(real: &Path, copy: &Path) -> io::Result<()> {
    let Some(mut real) = if_found(File::open(real))? else { return Ok(()) };
    let mut copy = File::create_new(copy)?;
    io::copy(&mut real, &mut copy)?;
    copy.set_modified(real.metadata()?.modified()?)
}

fn spell_history(objects: &Objects, commit: ObjectId, tags: &str) -> Result<String, RemoteError> {
    let (mut headers, mut spelled) = (format!("dispat-history {commit}\n"), BTreeSet::new());
    for (id, name) in tags.lines().filter_map(|tag| tag.split_once(' ')) {
        // The lock is no part of the history, and it names the machine that holds it.
        if name == LOCK_TAG {
            continue;
        }
        let _ = writeln!(headers, "dispat-tag {id} {name}");
        let mut next = id.parse::<ObjectId>().ok();
        while let Some(id) = next.filter(|id| spelled.insert(to_gix(id)))
            && let Some(tag) = objects.read(id, Kind::Tag, MAX_STATE_BYTES)?
        {
            let _ = writeln!(headers, "dispat-tag-object {}", BASE64.encode(&tag));
            next = values(&tag.to_str_lossy(), "object ").next().and_then(|id| id.parse().ok());
        }
        // The rest of the commit needs a few hundred bytes.
        if headers.len() > MAX_STATE_BYTES - 1024 {
            return Err(unusable(format_args!(
                "the tags take more than {} MiB; leave execution.transfer.history out",
                MAX_STATE_BYTES >> 20
            )));
        }
    }
    Ok(headers)
}
