//! Planning from a real repository.
//!
//! One walk reads the commits for all packages. The planner then says which of them need their
//! changed files, and only their trees are compared. Nothing is kept between runs, and the network
//! is used only for the trees that a partial clone left on its remote.

mod changes;
mod loaded;
mod outline;
mod promisor;
#[cfg(test)]
mod tests;
mod tree;

use dispat_core::history::Vantage;
use dispat_core::plan::{Addressed, Draft, Plan};
use dispat_core::workspace::{PackageId, Workspace};

use super::local::LocalError;
use loaded::Loaded;

/// A range of commits could not be read.
#[derive(Debug, thiserror::Error)]
pub enum RangeError {
    /// Its start names no commit.
    #[error("`{}` names no commit; check its spelling, or fetch it", .0.escape_debug())]
    UnknownRevision(String),
    /// Some of its commits may not be here.
    #[error("the clone is shallow, so commits may be missing; run `git fetch --unshallow --tags`")]
    Shallow,
    /// The repository is at fault.
    #[error(transparent)]
    Local(#[from] LocalError),
}

/// Plans `workspace` from the history of its `HEAD`.
///
/// Only a repository that cannot be read is an error. All other faults are diagnostics of the plan.
pub async fn plan(workspace: &Workspace) -> Result<Plan, LocalError> {
    plan_from(workspace, &Vantage::default()).await
}

/// The same, as the repository is seen from `vantage`.
pub async fn plan_from(workspace: &Workspace, vantage: &Vantage) -> Result<Plan, LocalError> {
    let mut loaded = Loaded::read(&workspace.root, vantage.head).await?;
    loaded.history.retag(vantage);
    let draft = Draft::new(workspace, &loaded.history);
    let paths = loaded.changed_paths(workspace, draft.commits_needing_paths()).await?;
    Ok(draft.finish(&paths))
}

/// The packages that the commits of `<revision>..HEAD` are about, in ascending order.
pub async fn addressed_since(
    workspace: &Workspace,
    revision: &str,
) -> Result<Vec<PackageId>, RangeError> {
    let loaded = Loaded::read(&workspace.root, None).await?;
    if loaded.history.is_shallow {
        return Err(RangeError::Shallow);
    }
    let range = loaded.since(revision).await?;
    let range = range.ok_or_else(|| RangeError::UnknownRevision(revision.to_owned()))?;
    let addressed = Addressed::new(workspace, &loaded.history, &range);
    let paths = loaded.changed_paths(workspace, addressed.commits_needing_paths()).await?;
    Ok(addressed.finish(&paths))
}
