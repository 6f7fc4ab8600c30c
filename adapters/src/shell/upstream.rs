//! Fetching, merging and fast-forwarding, through the `git` program.

use async_trait::async_trait;
use dispat_core::base::{BranchName, ObjectId, RefName};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{Merged, Newer, ShellError, Upstream};

use super::LocalShell;
use crate::git::program::{Git, as_author};
use crate::git::remote::Remote;
use crate::git::{local, login, push, status};

/// How many conflicting files are named.
const NAMED: usize = 10;

#[async_trait]
impl Upstream for LocalShell {
    async fn fetch(&self, repository: &Repository, refs: &[RefName]) -> Result<(), ShellError> {
        push::fetch(repository, refs).await.map_err(|error| ShellError::Git(error.to_string()))
    }

    async fn default_branch(
        &self,
        repository: &Repository,
    ) -> Result<Option<BranchName>, ShellError> {
        push::default_branch(repository).await.map_err(ShellError::Remote)
    }

    async fn remote_identity(&self, repository: &Repository) -> Result<String, ShellError> {
        let remote = Remote::resolve(&repository.root, &repository.commit.remote);
        Ok(remote.map_err(|error| ShellError::Git(error.to_string()))?.identity())
    }

    async fn pushes_with(&self, repository: &Repository, token: &str) -> Result<bool, ShellError> {
        Ok(login::pushes_with(&repository.root, &repository.commit.remote, token).await)
    }

    async fn commits_between(
        &self,
        repository: &Repository,
        (base, tip): (ObjectId, ObjectId),
        limit: usize,
    ) -> Result<Vec<Newer>, ShellError> {
        let options = ["--no-commit-header", "--encoding=UTF-8", "--format=%x00%H %P%n%B"];
        let range = [format!("--max-count={limit}"), format!("{base}..{tip}"), "--".into()];
        let git = Git::new(&repository.root, "rev-list");
        let listing = git.args(options).args(range).run().await?;
        let commit = |text: &str| {
            let (ids, message) = text.split_once('\n').unwrap_or((text, ""));
            let mut parents =
                ids.split_whitespace().map(object_id).collect::<Result<Vec<_>, _>>()?;
            if parents.is_empty() {
                let why = "git rev-list has listed a commit without a hash";
                return Err(ShellError::Git(why.into()));
            }
            Ok(Newer { id: parents.remove(0), parents, message: message.trim_end().into() })
        };
        String::from_utf8_lossy(&listing).split('\0').skip(1).map(commit).collect()
    }

    async fn merge(
        &self,
        repository: &Repository,
        parents: [ObjectId; 2],
        message: &str,
    ) -> Result<Merged, ShellError> {
        let options = ["--write-tree", "--name-only", "--no-messages", "-z"];
        let git = Git::new(&repository.root, "merge-tree").args(options);
        let output = git.args(parents.map(|parent| parent.to_string())).output().await?;
        let said = String::from_utf8_lossy(&output.stdout);
        let mut words = said.split_terminator('\0');
        let tree = match (output.status.code(), words.next().map(object_id)) {
            (Some(0), Some(Ok(tree))) => tree,
            (Some(1), Some(Ok(_))) => {
                return Ok(Merged::Conflict(words.take(NAMED).map(String::from).collect()));
            }
            _ => {
                let said = String::from_utf8_lossy(&output.stderr);
                let said = said.lines().next().unwrap_or_default();
                let why = format!("git merge-tree, which needs git 2.38, has failed: {said}");
                return Err(ShellError::Git(why));
            }
        };
        commit_tree(repository, tree, &parents, message).await.map(Merged::Commit)
    }

    async fn fast_forward(
        &self,
        repository: &Repository,
        commit: ObjectId,
    ) -> Result<bool, ShellError> {
        if status::has_edits(&repository.root).await? {
            return Ok(false);
        }
        let options = ["--ff-only", "--quiet", "--no-autostash", "--no-overwrite-ignore"];
        as_author(repository, "merge").args(options).args([commit.to_string()]).run().await?;
        Ok(true)
    }
}

/// Makes a commit of `tree` in the name of the release's author.
pub(super) async fn commit_tree(
    repository: &Repository,
    tree: ObjectId,
    parents: &[ObjectId],
    message: &str,
) -> Result<ObjectId, ShellError> {
    // Unlike `git commit`, this does not look at the setting by itself.
    let signs = local::open(&repository.root)?.config_snapshot().boolean("commit.gpgSign");
    let git = as_author(repository, "commit-tree").args((signs == Some(true)).then_some("-S"));
    let git = git.args(parents.iter().flat_map(|parent| ["-p".into(), parent.to_string()]));
    let made = git.args([tree.to_string()]).input(format!("{message}\n")).run().await?;
    object_id(String::from_utf8_lossy(&made).trim())
}

pub(super) fn object_id(text: &str) -> Result<ObjectId, ShellError> {
    text.parse()
        .map_err(|_| ShellError::Git(format!("git has answered {text:?} in place of a hash")))
}
