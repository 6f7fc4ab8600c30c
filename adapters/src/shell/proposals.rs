//! Commits that are not checked out, through the `git` program. Each is put together in an index of its own.

use std::path::Path;

use async_trait::async_trait;
use dispat_core::base::{ObjectId, RepoPath};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{
    BranchMove, CommittedFile, NewCommit, NewContent, Proposals, ShellError, WriteOutcome,
};

use super::LocalShell;
use super::upstream::{commit_tree, object_id};
use crate::git::program::Git;
use crate::git::push;
use crate::git::staging::{self, Version};

#[async_trait]
impl Proposals for LocalShell {
    async fn files_at(
        &self,
        repository: &Repository,
        commit: ObjectId,
    ) -> Result<Vec<CommittedFile>, ShellError> {
        let git = Git::new(&repository.root, "ls-tree").args(["-r", "-z", &commit.to_string()]);
        let listing = git.run().await?;
        let listing = String::from_utf8_lossy(&listing);
        let files = listing.split('\0').filter_map(|line| line.split_once('\t'));
        let file = |(version, path): (&str, &str)| CommittedFile {
            path: RepoPath::new(path),
            version: version.into(),
        };
        Ok(files.map(file).collect())
    }

    async fn read_at(
        &self,
        repository: &Repository,
        commit: ObjectId,
        files: &[RepoPath],
        limit: usize,
    ) -> Result<Vec<Option<Vec<u8>>>, ShellError> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let blobs = blobs_at(&repository.root, commit, files).await?;
        let mut sizes =
            files.iter().zip(&blobs).filter_map(|(file, it)| Some((file, it.as_ref()?.1)));
        if let Some((file, _)) = sizes.find(|(_, size)| *size > limit) {
            let why = format!("it is larger than {limit} bytes");
            return Err(ShellError::file("read", file.under(&repository.root), why));
        }
        let wanted: Vec<_> = blobs.iter().flatten().map(|(id, _)| format!("{id}\n")).collect();
        let git = Git::new(&repository.root, "cat-file").args(["--batch="]);
        let output = git.input(wanted.concat()).run().await?;
        // With an empty format, each content stands between two line ends.
        let mut rest = &output[..];
        let mut take = |size: usize| {
            let (framed, after) = rest.split_at_checked(size + 2).ok_or_else(cut_short)?;
            rest = after;
            Ok(framed[1..=size].to_vec())
        };
        blobs.iter().map(|blob| blob.as_ref().map(|(_, size)| take(*size)).transpose()).collect()
    }

    async fn last_change(
        &self,
        repository: &Repository,
        tip: ObjectId,
        folder: &RepoPath,
    ) -> Result<Option<(ObjectId, Option<ObjectId>)>, ShellError> {
        let options = ["--first-parent", "--max-count=1", "--no-commit-header", "--format=%H %P"];
        let git = Git::new(&repository.root, "rev-list").env("GIT_LITERAL_PATHSPECS", "1");
        let said = git.args(options).args([&tip.to_string(), "--", folder.as_str()]).run().await?;
        let said = String::from_utf8_lossy(&said);
        let mut ids = said.split_whitespace().map(object_id);
        let (commit, parent) = (ids.next().transpose()?, ids.next().transpose()?);
        Ok(commit.map(|commit| (commit, parent)))
    }

    async fn commit_aside(
        &self,
        repository: &Repository,
        NewCommit { parent, like, files, message }: &NewCommit,
    ) -> Result<ObjectId, ShellError> {
        let (root, folder) = (&repository.root, self.scratch.subfolder()?);
        let index = folder.path().join("index");
        let git = |subcommand| Git::new(root, subcommand).env("GIT_INDEX_FILE", &index);
        git("read-tree").args([like.to_string()]).run().await?;

        let (mut from_work_tree, mut versions) = (Vec::new(), Vec::new());
        for (path, content) in files {
            let path = path.as_str().as_bytes();
            match content {
                NewContent::WorkTree => from_work_tree.push(path.to_vec()),
                NewContent::Stored(bytes) => versions.push((path, store(root, bytes).await?)),
                // The mode alone removes it, but the id has to be of the repository's length.
                NewContent::Removed => {
                    versions.push((path, Version { mode: "0".into(), id: like.to_string() }));
                }
            }
        }
        staging::stage(git("update-index"), &from_work_tree).await?;
        staging::put(git("update-index"), versions.iter().map(|(path, it)| (*path, it))).await?;
        let tree = git("write-tree").run().await?;
        commit_tree(
            repository,
            object_id(String::from_utf8_lossy(&tree).trim())?,
            &[*parent],
            message,
        )
        .await
    }

    async fn replace_branch(&self, repository: &Repository, update: &BranchMove) -> WriteOutcome {
        push::replace_branch(repository, update).await.unwrap_or_else(WriteOutcome::Unknown)
    }
}

/// The id and the size of the blob that `commit` has at each of `files`.
async fn blobs_at(
    root: &Path,
    commit: ObjectId,
    files: &[RepoPath],
) -> Result<Vec<Option<(String, usize)>>, ShellError> {
    let names: Vec<_> = files.iter().map(|file| format!("{commit}:{file}\n")).collect();
    let git = Git::new(root, "cat-file").args(["--batch-check"]);
    let said = git.input(names.concat()).run().await?;
    let blob = |line: &str| {
        let (id, size) = line.split_once(" blob ").filter(|(id, _)| !id.contains(':'))?;
        Some((id.to_owned(), size.parse().ok()?))
    };
    let blobs: Vec<_> = String::from_utf8_lossy(&said).lines().map(blob).collect();
    if blobs.len() == files.len() { Ok(blobs) } else { Err(cut_short()) }
}

async fn store(root: &Path, bytes: &[u8]) -> Result<Version, ShellError> {
    let git = Git::new(root, "hash-object").args(["-w", "--stdin", "--no-filters"]);
    let id = String::from_utf8_lossy(&git.input(bytes).run().await?).trim().to_owned();
    Ok(Version { mode: "100644".into(), id })
}

fn cut_short() -> ShellError {
    ShellError::Git("git cat-file has not answered for each file".into())
}
