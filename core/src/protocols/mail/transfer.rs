//! Capturing outputs, and verifying those that arrive. Every node takes the same steps, the orchestrator too.

use std::path::Path;
use std::time::Duration;

use super::{Assignment, Header, SourceSnapshot, Work};
use crate::base::{ObjectId, RepoPath};
use crate::model::outputs::{
    Consumed, InvalidOutputs, Origin, OutputIndex, Source, Verified, first_refused,
};
use crate::model::workspace::{Limits, Platform};
use crate::ports::{Clock, Outputs, ShellError, TransferError, within};

/// What the outputs of an attempt must say about themselves.
pub(crate) fn origin(
    header: &Header,
    assignment: &Assignment,
    platform: &Platform,
    inputs: Vec<Consumed>,
) -> Origin {
    let source = |it: &SourceSnapshot| Source { name: it.name.clone(), snapshot: it.snapshot };
    Origin {
        run: header.run.clone(),
        plan_digest: header.plan_digest,
        task: header.task.clone(),
        attempt: header.attempt,
        generation: header.generation,
        node: header.node.clone(),
        package: assignment.package.name.clone(),
        version: assignment.package.version.clone(),
        repositories: assignment.repositories.iter().map(source).collect(),
        platform: platform.clone(),
        roots: assignment.outputs.clone(),
        inputs,
    }
}

/// Stores what `work` has left below `dir`, and holds it to the rules that its receiver will.
pub(crate) async fn capture(
    store: &dyn Outputs,
    dir: &Path,
    work: Work,
    origin: Origin,
    limits: &Limits,
) -> Result<Verified, TransferError> {
    let captured = store.capture(dir, &origin.roots, limits).await?;
    let roots: Vec<_> = origin.roots.iter().map(|root| RepoPath::new(root.as_str())).collect();
    // A swept script may have nothing to write for a package.
    if captured.lacks_root && work != Work::Run {
        let has_files =
            |root: &&RepoPath| captured.entries.iter().any(|it| root.relative(&it.path).is_some());
        let absent: Vec<_> =
            roots.iter().filter(|it| !has_files(it)).map(RepoPath::as_str).collect();
        return Err(TransferError::RefusedPath(
            InvalidOutputs::RootAbsent,
            absent.join(" or ").into(),
        ));
    }
    if let Some((flaw, file)) = first_refused(&roots, &captured.entries) {
        return Err(TransferError::RefusedPath(flaw, file.path.as_str().into()));
    }
    let tree = captured.tree;
    verify(store, OutputIndex::new(origin, tree, captured.entries), Some(tree), limits).await
}

/// Checks `manifest` against the `tree` that came with it.
pub(crate) async fn verify(
    store: &dyn Outputs,
    manifest: OutputIndex,
    tree: Option<ObjectId>,
    limits: &Limits,
) -> Result<Verified, TransferError> {
    let tree = tree.ok_or(InvalidOutputs::BytesMissing)?;
    // Said first, so that nothing is read of a tree that the signature does not cover.
    InvalidOutputs::OutputIdentity.unless(tree == manifest.output_tree)?;
    Ok(Verified::new(manifest, tree, &store.list(tree, limits).await?, limits)?)
}

/// Runs `transfer` for `limit` at most.
pub(crate) async fn bounded<T>(
    clock: &dyn Clock,
    limit: Duration,
    transfer: impl Future<Output = Result<T, TransferError>>,
) -> Result<T, TransferError> {
    within(clock, limit, Box::pin(transfer)).await.ok_or(ShellError::TransferTimedOut(limit))?
}
