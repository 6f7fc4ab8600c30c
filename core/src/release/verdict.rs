//! Whether a plan may be released. `status` and `release` ask the same question.

use std::collections::BTreeMap;

use crate::code::Code;
use crate::plan::{Plan, Planned, SplitGroup, State};
use crate::refusal::Objection;
use crate::workspace::{CommitErrors, Workspace};

/// What the command line asks of a plan.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Demands {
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
    demands: Demands,
) -> Result<(), Objection> {
    if plan.fatal().is_none() {
        check_shared_tags(workspace, plan)?;
    }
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
    // A pipeline takes "nothing to release" for good news, which a refused package is not.
    if demands.require_release && plan.releasing().chain(plan.refused()).next().is_none() {
        return Err(Objection::NothingToRelease);
    }
    let of_packages = plan.diagnostics.iter().filter(|it| {
        matches!(it.code, Code::E197 | Code::E198 | Code::E199 | Code::E201 | Code::E202)
    });
    match (workspace.commit_errors, plan.error_count() - of_packages.count()) {
        (CommitErrors::Error, errors @ 1..) => Err(Objection::CommitErrors(errors)),
        _ => Ok(()),
    }
}

/// Packages that share a tag go together, since it marks the changes of all of them as released.
fn check_shared_tags(workspace: &Workspace, plan: &Plan) -> Result<(), Objection> {
    let tags_of = |it: &Planned| workspace[it.id].tag_series();
    let mut staying = BTreeMap::<_, Vec<_>>::new();
    for planned in plan.packages.iter().filter(|it| it.is_due() && !it.is_releasing()) {
        staying.entry(tags_of(planned)).or_default().push(workspace[planned.id].name.clone());
    }
    match plan.releasing().find_map(|it| Some((it, staying.remove(&tags_of(it))?))) {
        Some((going, left_behind)) => Err(Objection::SharedTag {
            tag: workspace[going.id].tags.render(&going.next),
            left_behind,
        }),
        None => Ok(()),
    }
}

/// The objection to the packages that `plan` refuses. It fails a run, and keeps no other package back.
pub fn check_refused(workspace: &Workspace, plan: &Plan) -> Result<(), Objection> {
    let refused: Vec<_> = plan.refused().map(|it| workspace[it.id].name.clone()).collect();
    if refused.is_empty() { Ok(()) } else { Err(Objection::Refused(refused)) }
}
