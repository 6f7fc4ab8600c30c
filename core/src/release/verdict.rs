//! Whether a plan may be released. `status` and `release` ask the same question.

use crate::name::{GroupName, PackageName};
use crate::plan::{Diagnostic, Plan, SplitGroup, State};
use crate::workspace::{CommitErrors, Workspace};

/// What the command line asks of a plan.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Demands {
    /// The selection must neither withhold a package nor split a group.
    pub strict: bool,
    /// Something must be released.
    pub require_release: bool,
}

/// Why a plan may not be released.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    /// Under `--strict`, the selection cannot be released as it stands.
    #[error("--strict: the selection {}", describe_gaps(withheld, split))]
    Strict {
        /// The selected packages that wait for providers.
        withheld: Vec<PackageName>,
        /// The groups that are released in part.
        split: Vec<GroupName>,
    },
    /// The planner found an error that concerns the whole repository.
    #[error("{}: {}", .0.code, .0.message)]
    Fatal(Diagnostic),
    /// Under `--require-release`, no package is released.
    #[error("--require-release: no package would be released")]
    NothingToRelease,
    /// Under `commitErrors: error`, the plan has this many errors.
    #[error("the plan has {0} error(s) and commitErrors is \"error\"")]
    CommitErrors(usize),
}

/// The first objection to releasing `plan`, once the selection has narrowed it and split `groups`.
pub fn verdict(
    workspace: &Workspace,
    plan: &Plan,
    groups: &[SplitGroup],
    demands: Demands,
) -> Result<(), Objection> {
    let withheld: Vec<_> = (plan.packages.iter())
        .filter(|planned| matches!(planned.state, State::Withheld { .. }))
        .map(|planned| workspace[planned.id].name.clone())
        .collect();
    if demands.strict && !(withheld.is_empty() && groups.is_empty()) {
        let split = groups.iter().map(|split| split.group.clone()).collect();
        return Err(Objection::Strict { withheld, split });
    }
    if let Some(fatal) = plan.fatal() {
        return Err(Objection::Fatal(fatal.clone()));
    }
    if demands.require_release && plan.releasing().next().is_none() {
        return Err(Objection::NothingToRelease);
    }
    match (workspace.commit_errors, plan.error_count()) {
        (CommitErrors::Error, errors @ 1..) => Err(Objection::CommitErrors(errors)),
        _ => Ok(()),
    }
}

fn describe_gaps(withheld: &[PackageName], split: &[GroupName]) -> String {
    let withheld = (!withheld.is_empty()).then(|| format!("withholds {}", withheld.join(", ")));
    let split =
        (!split.is_empty()).then(|| format!("splits the versioning group {}", split.join(", ")));
    withheld.into_iter().chain(split).collect::<Vec<_>>().join(" and ")
}
