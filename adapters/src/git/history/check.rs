//! Reading a repository for `dispat check`.
//!
//! A message that has no commit yet is given one in memory, on top of the real history. So its files
//! count by the same rules as those of any other commit.

use std::collections::BTreeSet;
use std::path::Path;

use dispat_core::model::history::{CommitIndex, History, HistoryView};
use dispat_core::model::workspace::{RepositoryId, Workspace};
use dispat_core::planning::plan::{CheckRequest, CheckedMessage, Diagnostic};
use gix::ObjectId;

use super::loaded::{Loaded, Tip};
use super::{Purpose, RangeError, Read, roots};
use crate::git::local::{LocalError, LocalRepo, StoredCommit};
use crate::git::next_commit;
use crate::git::program::{Git, GitError};

/// What is to be checked.
#[derive(Debug, Clone, Copy)]
pub enum Subject<'a> {
    /// The commit that this revision names.
    Commit(&'a str),
    /// The commits of a range.
    Commits(Range<'a>),
    /// A message for the commit that squashes a range.
    Squash(&'a [u8], Range<'a>),
    /// A message for the staged files.
    Staged(&'a [u8]),
    /// The same, from a `commit-msg` hook.
    Hook(&'a [u8]),
}

/// `base..tip`
#[derive(Debug, Clone, Copy)]
pub struct Range<'a> {
    /// The revision whose commits are left out.
    pub base: &'a str,
    /// The revision whose other commits are in the range.
    pub tip: &'a str,
}

/// The result of a check.
#[derive(Debug)]
pub struct Checked {
    /// The history that the messages belong to. A commit that has yet to be made has a null id.
    pub history: History,
    /// The oldest first.
    pub messages: Vec<CheckedMessage>,
    /// Whether a clone is shallow, so that earlier commits and releases may have been missed.
    pub is_shallow: bool,
}

/// Nothing could be checked.
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    /// The commits could not be read.
    #[error(transparent)]
    Range(#[from] RangeError),
    /// The two ends of a range share no history.
    #[error("the two ends of the range have no commit in common")]
    Unrelated,
    /// No plan can be made of the repository, whatever the messages say.
    #[error("{}", .0.message)]
    Unplannable(Diagnostic),
}

impl From<LocalError> for CheckError {
    fn from(error: LocalError) -> Self {
        Self::Range(error.into())
    }
}

/// Checks `subject`, which is of the repository `own`.
pub async fn check(
    workspace: &Workspace,
    own: RepositoryId,
    subject: Subject<'_>,
) -> Result<Checked, CheckError> {
    let (mut all, mut commits, mut is_shallow) = (Vec::new(), Vec::new(), false);
    for (id, root) in roots(workspace) {
        let store = LocalRepo::open(root).await?;
        is_shallow |= store.is_cut_off();
        if id != own {
            all.push(Loaded::read_from(store, root, Tip::Head).await?);
            continue;
        }
        let tip = tip_of(&store, root, subject).await?;
        // Opened anew, since the tree of the staged files may be new to it.
        let (loaded, mut history) =
            Loaded::read_from(LocalRepo::open(root).await?, root, tip).await?;
        commits = commits_of(&loaded, &history, subject).await?;
        // A commit that is released already is checked as it was before.
        let checked: BTreeSet<_> = commits.iter().collect();
        history.tags.retain(|tag| !checked.contains(&tag.commit));
        all.push((loaded, history));
    }
    let read = Read::joined(workspace, all, &HistoryView::default()).await?;
    let first = read.history.commits_of(own).start;
    let commits: Vec<_> = commits.iter().rev().map(|at| CommitIndex(first + at.0)).collect();
    let is_for_hook = matches!(subject, Subject::Hook(_));
    let request = CheckRequest { commits: &commits, is_for_hook, is_shallow };
    let checked = read.draft(workspace, Purpose::Check, |draft, paths| draft.check(paths, request));
    let messages = checked.await?.map_err(CheckError::Unplannable)?;
    Ok(Checked { history: read.history, messages, is_shallow })
}

async fn tip_of(store: &LocalRepo, root: &Path, subject: Subject<'_>) -> Result<Tip, CheckError> {
    let unmade = |message: &[u8], parents, tree: ObjectId| {
        let (id, message, author) = (tree.kind().null(), message.to_vec(), Box::default());
        Tip::Unmade(StoredCommit { id, tree, parents, time: 0, message, author })
    };
    Ok(match subject {
        Subject::Commit(tip) | Subject::Commits(Range { tip, .. }) => {
            Tip::Commit(resolve(store, tip).await?)
        }
        Subject::Squash(message, Range { base, tip }) => {
            let (base, tip) = (resolve(store, base).await?, resolve(store, tip).await?);
            let fork = match merge_base(root, base, tip).await? {
                Some(fork) => fork,
                None if store.is_cut_off() => return Err(RangeError::Shallow.into()),
                None => return Err(CheckError::Unrelated),
            };
            unmade(message, vec![fork], store.objects().commit(tip)?.tree)
        }
        Subject::Staged(message) | Subject::Hook(message) => {
            let parents = next_commit::parents(store).await?;
            unmade(message, parents, next_commit::tree(store, root).await?)
        }
    })
}

/// The commits of `subject`, the newest first, in the `history` that was read from its tip.
async fn commits_of(
    loaded: &Loaded,
    history: &History,
    subject: Subject<'_>,
) -> Result<Vec<CommitIndex>, RangeError> {
    let commits = match subject {
        Subject::Commits(Range { base, .. }) => {
            let base = resolve(&loaded.store, base).await?;
            loaded.since(history, RepositoryId::default(), Some(base))?
        }
        _ => vec![CommitIndex(0)],
    };
    // At the edge of a shallow clone, a commit seems to add every file and to end the range.
    if loaded.store.is_cut_off() && commits.iter().any(|at| history[*at].parents.is_empty()) {
        return Err(RangeError::Shallow);
    }
    Ok(commits)
}

async fn resolve(store: &LocalRepo, revision: &str) -> Result<ObjectId, RangeError> {
    store.resolve(revision).await?.ok_or_else(|| RangeError::UnknownRevision(revision.to_owned()))
}

async fn merge_base(
    root: &Path,
    one: ObjectId,
    other: ObjectId,
) -> Result<Option<ObjectId>, LocalError> {
    let git = Git::new(root, "merge-base").args([one, other].map(|id| id.to_string()));
    let output = git.output().await?;
    // It exits with 1, and prints nothing, if there is none.
    if !matches!(output.status.code(), Some(0 | 1)) {
        return Err(GitError::failed("merge-base", &output).into());
    }
    Ok(ObjectId::from_hex(output.stdout.trim_ascii()).ok())
}
