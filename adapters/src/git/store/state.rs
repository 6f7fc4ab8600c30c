//! A work tree as a commit.
//!
//! The work tree lies in the folder `source`. At the top of a branch, a forge would run its workflows.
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
use std::path::Path;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use dispat_core::base::{LOCK_TAG, ObjectId, RefName, RepoPath, is_valid_ref_name};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{CapturedState, Lineage, RemoteError, ShellError, Sources};
use gix::bstr::ByteSlice;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;

use super::work_tree::{WorkTree, paths};
use super::{ObjectStore, local_failure};
use crate::git::local::{self, to_gix};
use crate::git::objects::{Date, Item, Objects, unusable};
use crate::threads::{locked, off_thread};

/// Room for some hundred thousand tags.
const MAX_STATE_BYTES: usize = 64 << 20;

const SOURCE: &str = "source";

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

    /// The tree of its files.
    pub(super) fn source(&self, objects: &Objects) -> Result<ObjectId, RemoteError> {
        match objects.read_tree(self.tree)?.as_deref() {
            Some([source]) if source.name == SOURCE => Ok(source.id),
            _ => Err(unusable("a prepared state has no source")),
        }
    }

    /// Writes the commit that a task has checked out: one with `tree` at its top, over the history.
    pub(super) fn write_head(
        &self,
        objects: &Objects,
        tree: ObjectId,
    ) -> Result<ObjectId, RemoteError> {
        let parent = self.history.map(|commit| format!("parent {commit}\n")).unwrap_or_default();
        let [author, committer] = ["author ", "committer "]
            .map(|it| values(&self.headers, it).next().unwrap_or_default());
        let text =
            format!("tree {tree}\n{parent}author {author}\ncommitter {committer}\n\n{SUBJECT}\n");
        objects.write(Kind::Commit, text.as_bytes())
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
        let of_fleet = repository.links.iter().filter(|link| link.to.is_some());
        let of_fleet: Vec<_> = of_fleet.map(|link| link.path.clone()).collect();
        let WorkTree { tree, withheld, filtered } =
            self.capture_work_tree(root, untracked, kept_back, &of_fleet).await?;
        let objects = self.objects().map_err(local_failure)?;
        let source = Item { name: SOURCE.into(), kind: EntryKind::Tree, id: tree };
        let tree = objects.write_tree(&[source]).map_err(local_failure)?;
        let previous = after.previous.map(|id| State::read(&objects, id));
        let previous = previous.transpose().map_err(local_failure)?;
        if let Some((id, state)) = after.previous.zip(previous.as_ref())
            && state.tree == tree
        {
            return Ok(CapturedState { commit: id, withheld, filtered });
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
        let commit = off_thread(write).await.map_err(local_failure)?;
        if let Some(previous) = after.previous {
            locked(&self.0.bases).note(commit, previous);
        }
        Ok(CapturedState { commit, withheld, filtered })
    }

    async fn changed_behind(
        &self,
        repository: &Repository,
        state: ObjectId,
        planned: ObjectId,
        head: ObjectId,
    ) -> Result<Vec<RepoPath>, ShellError> {
        let changed_since = async |from: String| {
            let git = self.git_in(&repository.root, "diff-tree");
            let git = git.args(["-r", "--name-only", "--no-renames", "-z"]);
            let git = git.args(["--ignore-submodules=none", &from, &head.to_string()]);
            Ok::<_, ShellError>(paths(&git.run().await?).collect::<BTreeSet<_>>())
        };
        let (committed, unseen) = futures::try_join!(
            changed_since(planned.to_string()),
            changed_since(format!("{state}:{SOURCE}"))
        )?;
        Ok(committed.intersection(&unseen).cloned().collect())
    }
}

impl ObjectStore {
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
