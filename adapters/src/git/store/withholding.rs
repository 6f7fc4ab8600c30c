//! Keeping a node's secrets out of what it stores for a mailbox.
//!
//! The stored bytes are searched and not the files, which a script may be changing meanwhile.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use dispat_core::base::Mask;
use dispat_core::ports::{Secrecy, ShellError};

use super::job::Job;
use super::plain_git;
use crate::git::staging::Staged;
use crate::secrets::Found;

/// What a node must not send.
#[derive(Debug, Clone, Default)]
pub struct Private {
    /// The secrets that it knows.
    pub mask: Mask,
    /// The environment files that it has read, by their real paths.
    pub env_files: Vec<PathBuf>,
}

/// Those of the `staged` changes of the checkout at `root` that add a secret.
pub(super) fn adding_secrets(
    job: &Job,
    root: &Path,
    mut staged: Vec<Staged>,
) -> Result<Vec<Staged>, ShellError> {
    staged.retain(|change| change.new.blob().is_some());
    let blobs: Vec<_> = staged.iter().filter_map(|change| change.new.blob()).collect();
    let found = search(job, root, &blobs)?;
    let mut adding = Vec::new();
    for (change, found) in staged.into_iter().zip(found).filter(|(_, found)| !found.is_empty()) {
        let committed = search(job, root, change.old.blob().as_slice())?.pop().unwrap_or_default();
        if found.adds_to(&committed) {
            adding.push(change);
        }
    }
    Ok(adding)
}

/// The secrets in each of `blobs`.
fn search(job: &Job, root: &Path, blobs: &[&str]) -> Result<Vec<Found>, ShellError> {
    let requests: Vec<_> = blobs.iter().map(|id| format!("{id}\n")).collect();
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    let git = job.store.git_in(root, "cat-file").args(["--batch", "--buffer"]);
    let mut git = job.start(git, Some(requests.concat().as_bytes()))?;
    let (mask, mut all) = (job.store.private().mask, Vec::new());
    for _ in &requests {
        let mut header = String::new();
        git.stdout.read_line(&mut header).map_err(|error| git.failure(error))?;
        let size = header.split_ascii_whitespace().nth(2).and_then(|it| it.parse::<u64>().ok());
        let size = size.ok_or_else(|| git.failure("a staged file is missing"))?;
        // A line break follows the content.
        let found = Found::of(&mask, (&mut git.stdout).take(size + 1));
        all.push(found.map_err(|error| git.failure(error))?);
    }
    git.finish()?;
    Ok(all)
}

/// Refuses a set of outputs for the secrets `found` in the file at `path` below `dir`, unless the
/// committed version of that file has them all.
pub(super) fn check_not_added(
    job: &Job,
    dir: &Path,
    path: &str,
    found: &Found,
) -> Result<(), ShellError> {
    let git = plain_git(dir, "cat-file").args(["blob", &format!("HEAD:./{path}")]);
    // Git prints nothing for a file that is not committed.
    let mut git = job.start(git, Some(b""))?;
    let committed = Found::of(&job.store.private().mask, &mut git.stdout).unwrap_or_default();
    if found.adds_to(&committed) {
        return Err(refusal(path, Secrecy::AddedSecret));
    }
    Ok(())
}

/// Without the file the package would be incomplete, so no part of the set travels.
pub(super) fn refusal(path: &str, reason: Secrecy) -> ShellError {
    ShellError::OutputWithheld(path.into(), reason)
}
