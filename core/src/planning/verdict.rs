//! Whether a plan may be released. `status` and `release` ask the same question.

use std::collections::BTreeMap;

use crate::base::{Code, GroupName, PackageName, TagName};
use crate::model::workspace::{CommitErrors, Workspace};
use crate::planning::plan::{Diagnostic, Plan, Planned, SplitGroup, State};

/// What the command line asks of a plan.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
pub struct PlanRequirements {
    /// The selection must neither withhold a package nor split a group.
    pub strict: bool,
    /// Something must be released.
    pub require_release: bool,
}

/// The first objection to releasing `plan`, once the selection has narrowed it and split `groups`.
pub fn verdict(
    workspace: &Workspace,
    plan: &Plan,
    groups: &[SplitGroup],
    requirements: PlanRequirements,
) -> Result<(), PlanRejected> {
    if plan.fatal().is_none() {
        check_shared_tags(workspace, plan)?;
    }
    let withheld: Vec<_> = (plan.packages.iter())
        .filter(|planned| matches!(planned.state, State::Withheld { .. }))
        .map(|planned| workspace[planned.id].name.clone())
        .collect();
    if requirements.strict && !(withheld.is_empty() && groups.is_empty()) {
        let split = groups.iter().map(|split| split.group.clone()).collect();
        return Err(PlanRejected::Strict { withheld, split });
    }
    if let Some(fatal) = plan.fatal() {
        return Err(PlanRejected::Fatal(fatal.clone()));
    }
    // A pipeline takes "nothing to release" for good news, which a refused package is not.
    if requirements.require_release && plan.releasing().chain(plan.refused()).next().is_none() {
        return Err(PlanRejected::NothingToRelease);
    }
    let of_packages = plan.diagnostics.iter().filter(|it| {
        use Code::{E197, E198, E199, E201, E202, E203, E204, E205};
        matches!(it.code, E197 | E198 | E199 | E201 | E202 | E203 | E204 | E205)
    });
    match (workspace.commit_errors, plan.error_count() - of_packages.count()) {
        (CommitErrors::Error, errors @ 1..) => Err(PlanRejected::CommitErrors(errors)),
        _ => Ok(()),
    }
}

/// Packages that share a tag go together, since it marks the changes of all of them as released.
fn check_shared_tags(workspace: &Workspace, plan: &Plan) -> Result<(), PlanRejected> {
    let tags_of = |it: &Planned| workspace[it.id].tag_series();
    let mut staying = BTreeMap::<_, Vec<_>>::new();
    for planned in plan.packages.iter().filter(|it| it.is_due() && !it.is_releasing()) {
        staying.entry(tags_of(planned)).or_default().push(workspace[planned.id].name.clone());
    }
    let split = plan.releasing().find_map(|it| Some((it, staying.remove(&tags_of(it))?)));
    let Some((going, left_behind)) = split else { return Ok(()) };
    Err(PlanRejected::SharedTag { tag: workspace[going.id].tags.render(&going.next), left_behind })
}

/// The objection to the packages that `plan` refuses. It fails a run, and keeps no other package back.
pub fn check_refused(workspace: &Workspace, plan: &Plan) -> Result<(), PlanRejected> {
    let refused: Vec<_> = plan.refused().map(|it| workspace[it.id].name.clone()).collect();
    if refused.is_empty() { Ok(()) } else { Err(PlanRejected::Refused(refused)) }
}

/// Why a plan may not be released.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PlanRejected {
    /// Under `--strict`, the selection cannot be released as it stands.
    #[error("--strict: the selection {}", describe_gaps(withheld, split))]
    Strict {
        /// The selected packages that wait for providers.
        withheld: Vec<PackageName>,
        /// The groups that are released in part.
        split: Vec<GroupName>,
    },
    /// The selection releases some of the due packages that share a tag, and not all.
    #[error(
        "the selection leaves out {}, whose changes the shared tag {tag} would mark as released",
        left_behind.join(", ")
    )]
    SharedTag {
        /// The tag.
        tag: TagName,
        /// The packages that are left out.
        left_behind: Vec<PackageName>,
    },
    /// The planner found an error that concerns the whole repository.
    #[error("{}: {}", .0.code, .0.message)]
    Fatal(Diagnostic),
    /// The planned versions of these packages must not be published. The others may.
    #[error("the planned version of {} is refused", .0.join(", "))]
    Refused(Vec<PackageName>),
    /// Under `--require-release`, no package is released.
    #[error("--require-release: no package would be released")]
    NothingToRelease,
    /// Under `commitErrors: error`, the plan has this many errors.
    #[error("the plan has {0} error(s) and commitErrors is \"error\"")]
    CommitErrors(usize),
}

fn describe_gaps(withheld: &[PackageName], split: &[GroupName]) -> String {
    let withheld = (!withheld.is_empty()).then(|| format!("withholds {}", withheld.join(", ")));
    let split =
        (!split.is_empty()).then(|| format!("splits the versioning group {}", split.join(", ")));
    withheld.into_iter().chain(split).collect::<Vec<_>>().join(" and ")
}
