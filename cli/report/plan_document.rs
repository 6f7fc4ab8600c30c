//! The plan as `dispat status --json` prints it.
//!
//! Every key is always there, so a reader never tells absent from empty. Keys may be added; any other
//! change takes a new `format`.

use dispat_core::base::{GroupName, PackageName, RepoPath, SpaceName, TagName};
use dispat_core::model::workspace::Workspace;
use dispat_core::planning::plan::{Diagnostic, Plan, Planned, SplitGroup, State};
use dispat_core::planning::verdict::PlanRejected;
use serde::Serialize;

const FORMAT: u32 = 1;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PlanDocument<'a> {
    format: u32,
    refusal: Option<String>,
    packages: Vec<PackageEntry<'a>>,
    split_groups: Vec<SplitEntry<'a>>,
    diagnostics: Vec<DiagnosticEntry<'a>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct PackageEntry<'a> {
    name: &'a PackageName,
    space: &'a SpaceName,
    path: &'a str,
    state: &'static str,
    previous_version: String,
    next_version: Option<String>,
    tag: Option<TagName>,
    bump: &'static str,
    previous_channel: &'a str,
    channel: &'a str,
    reason: String,
    own_commits: usize,
    depends_on: Vec<&'a PackageName>,
    due_to_providers: &'a [PackageName],
    waiting_for: &'a [PackageName],
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct SplitEntry<'a> {
    group: &'a GroupName,
    releasing: &'a [PackageName],
    left_behind: &'a [PackageName],
}

#[derive(Debug, Serialize)]
struct DiagnosticEntry<'a> {
    code: &'static str,
    message: &'a str,
    package: Option<&'a PackageName>,
    commit: Option<String>,
}

impl<'a> PlanDocument<'a> {
    pub(crate) fn new(
        workspace: &'a Workspace,
        plan: &'a Plan,
        split: &'a [SplitGroup],
        rejection: Option<&PlanRejected>,
    ) -> Self {
        let split_entry = |SplitGroup { group, releasing, left_behind }: &'a SplitGroup| {
            SplitEntry { group, releasing, left_behind }
        };
        let diagnostic_entry = |found: &'a Diagnostic| DiagnosticEntry {
            code: found.code.as_str(),
            message: &found.message,
            package: found.package.as_ref(),
            commit: found.commit.map(|commit| commit.to_string()),
        };
        Self {
            format: FORMAT,
            refusal: rejection.map(PlanRejected::to_string),
            packages: plan.packages.iter().map(|p| PackageEntry::new(workspace, p)).collect(),
            split_groups: split.iter().map(split_entry).collect(),
            diagnostics: plan.diagnostics.iter().map(diagnostic_entry).collect(),
        }
    }
}

impl<'a> PackageEntry<'a> {
    fn new(workspace: &'a Workspace, planned: &'a Planned) -> Self {
        let package = &workspace[planned.id];
        let (state, waiting_for): (_, &[_]) = match &planned.state {
            State::Unchanged => ("unchanged", &[]),
            State::ScriptOnly => ("scriptOnly", &[]),
            State::Held => ("held", &[]),
            State::Refused { .. } => ("refused", &[]),
            State::Withheld { waiting_for } => ("withheld", waiting_for),
            State::Deselected | State::Unreviewed => ("deselected", &[]),
            State::Releasing => ("releasing", &[]),
        };
        let is_due = !matches!(planned.state, State::Unchanged | State::ScriptOnly);
        let is_refused = matches!(planned.state, State::Refused { .. });
        Self {
            name: &package.name,
            space: &workspace[package.space].name,
            path: if package.dir == RepoPath::default() { "." } else { package.dir.as_str() },
            state,
            previous_version: planned.previous().to_string(),
            next_version: is_due.then(|| planned.next.to_string()),
            tag: (is_due && !is_refused).then(|| package.tags.render(&planned.next)),
            bump: planned.bump.as_str(),
            previous_channel: planned.old_channel.as_str(),
            channel: planned.channel.as_str(),
            reason: super::plan::reason(planned),
            own_commits: planned.notes.len(),
            depends_on: package.distinct_providers().map(|id| &workspace[id].name).collect(),
            due_to_providers: &planned.due_to,
            waiting_for,
        }
    }
}
