//! The plan in the log. Pipelines read these lines, so their messages and fields never change.

use std::fmt::Display;

use dispat_core::base::{Code, PackageName};
use dispat_core::formats::commit::is_grammar_code;
use dispat_core::model::workspace::{CommitErrors, Versioning, Workspace};
use dispat_core::planning::plan::{Diagnostic, Plan, Planned, Reason, SplitGroup, State};
use dispat_core::planning::selection::Selection;
use tracing::{Level, error, info, warn};

use super::plan_table;
use crate::failure::{Failure, Result};
use crate::log;

/// Logs the diagnostics, what `selection` did to the plan, and a line for each package. People get a
/// table, with the problems below it.
pub(crate) fn whole(
    workspace: &Workspace,
    plan: &Plan,
    selection: &Selection,
    split: &[SplitGroup],
) {
    log::batched(|| {
        if !log::is_json() && !was_abandoned(plan) {
            log::show(Level::INFO, &plan_table::of(workspace, plan));
            if !plan.diagnostics.is_empty() {
                log::show(Level::INFO, "\n");
            }
        }
        diagnostics(workspace, plan);
        if !log::is_json() && has_only_harmless_errors(workspace, plan) {
            let note = "these errors stop no release: dispat only ignores what they name";
            log::show(Level::ERROR, &log::labelled("note: ", note));
        }
        narrowing(workspace, plan, selection, split);
        packages(workspace, plan);
    });
}

/// Whether there are errors to see, and none of them stops a release or a package.
fn has_only_harmless_errors(workspace: &Workspace, plan: &Plan) -> bool {
    plan.error_count() > 0
        && workspace.commit_errors != CommitErrors::Error
        && !workspace.parser.quiet
        && plan.fatal().is_none()
        && !plan.packages.iter().any(|it| matches!(it.state, State::Refused { .. }))
}

/// Logs what the planner has to say, and how much that is.
pub(crate) fn diagnostics(workspace: &Workspace, plan: &Plan) {
    let is_shown = |found: &&Diagnostic| !(workspace.parser.quiet && is_grammar_code(found.code));
    let shown: Vec<_> = plan.diagnostics.iter().filter(is_shown).collect();
    log::batched(|| {
        for Diagnostic { code, message, package, commit } in &shown {
            let package = package.as_ref().map(PackageName::as_str);
            let commit = commit.map(|commit| commit.short());
            if code.is_error() {
                error!(%code, package, commit, "{message}");
            } else {
                warn!(%code, package, commit, "{message}");
            }
        }
    });
    if let all @ 1.. = plan.diagnostics.len() {
        let (errors, hidden) = (plan.error_count(), above_zero(all - shown.len()));
        info!(target: log::DETAIL, warnings = all - errors, errors, hidden, "plan diagnostics");
    }
}

/// Logs what `selection` or a refusal leaves for a later run.
pub(crate) fn narrowing(
    workspace: &Workspace,
    plan: &Plan,
    selection: &Selection,
    split: &[SplitGroup],
) {
    if was_abandoned(plan) {
        return;
    }
    if !selection.is_everything() {
        let releasing = log::list(plan.releasing().map(|planned| &workspace[planned.id].name));
        info!(target: log::DETAIL, %selection, releasing, "release narrowed to the selection");
    }
    for planned in plan.packages.iter().filter(|planned| selection.contains(planned.id)) {
        let package = &workspace[planned.id];
        if let State::Withheld { waiting_for } = &planned.state {
            warn!(
                code = %Code::W230,
                package = %package.name,
                waitingFor = log::list(waiting_for),
                "selected package cannot be released before its providers, leaving it for the next run"
            );
        } else if package.versioning == Versioning::None && !selection.is_everything() {
            info!(package = %package.name, "package has versioning \"none\" and is never released");
        }
    }
    for SplitGroup { group, releasing, left_behind } in split {
        warn!(
            code = %Code::W231,
            %group,
            releasing = log::list(releasing),
            leftBehind = log::list(left_behind),
            "selection releases part of a versioning group; the rest catches up on the next run"
        );
    }
}

/// Logs a line for each package, and their counts, for programs.
pub(crate) fn packages(workspace: &Workspace, plan: &Plan) {
    if was_abandoned(plan) || !log::is_json() {
        return;
    }
    log::batched(|| plan.packages.iter().for_each(|planned| package(workspace, planned)));
    let Counts { held, refused, deselected, script_only, .. } = Counts::of(plan);
    info!(
        packages = plan.packages.len(),
        releasing = plan.releasing().count(),
        held,
        refused = above_zero(refused),
        deselected = above_zero(deselected),
        scriptOnly = above_zero(script_only),
        "release plan ready"
    );
}

/// Whether an error stopped the planner before it came to the packages.
fn was_abandoned(plan: &Plan) -> bool {
    plan.packages.is_empty() && plan.fatal().is_some()
}

fn package(workspace: &Workspace, planned: &Planned) {
    let settings = &workspace[planned.id];
    let (package, space) = (settings.name.as_str(), workspace[settings.space].name.as_str());
    let providers = settings.providers.iter().map(|edge| &workspace[edge.provider].name);
    let providers = (!settings.providers.is_empty()).then(|| log::list(providers));
    let mut waiting = None;
    let message = match (&planned.state, &planned.reason) {
        (State::Unchanged, _) => {
            let (version, channel) = (planned.previous(), &planned.channel);
            return info!(package, space, dependsOn = providers, %version, %channel, "unchanged");
        }
        (State::ScriptOnly, _) => {
            let (commits, message) = (planned.notes.len(), "∅ script-only (versioning: none)");
            return info!(package, space, dependsOn = providers, ownCommits = commits, "{message}");
        }
        (State::Held, _) => "‖ held (Release-As: none)",
        (State::Refused { .. }, _) => "✗ refused",
        (State::Withheld { waiting_for }, _) => {
            waiting = Some(log::list(waiting_for));
            "⊘ withheld until its providers release"
        }
        (State::Unreviewed, _) => "⊝ not reviewed",
        (State::Deselected, _) => "⊝ not selected",
        (State::Releasing, Reason::CatchUp) => "↻ catch-up",
        (State::Releasing, Reason::ChannelOnly { .. }) => "◈ channel-only",
        (State::Releasing, _) => "● changed",
    };
    info!(
        package,
        space,
        dependsOn = providers,
        bump = planned.bump.as_str(),
        version = version_move(planned),
        channel = channel_move(planned),
        reason = reason(planned),
        ownCommits = planned.notes.len(),
        dueToProviders = log::list(&planned.due_to),
        baselineFromInitials = planned.base_is_initial.then_some(true),
        corrected = above_zero(planned.corrected),
        suppressedNotes = above_zero(planned.suppressed),
        waitingFor = waiting,
        "{message}"
    );
}

/// How many packages of a plan are not released, for each cause.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub(crate) unchanged: usize,
    pub(crate) held: usize,
    pub(crate) refused: usize,
    /// The withheld ones too.
    pub(crate) deselected: usize,
    pub(crate) script_only: usize,
}

impl Counts {
    pub(crate) fn of(plan: &Plan) -> Self {
        let mut counts = Self::default();
        for planned in &plan.packages {
            match planned.state {
                State::Unchanged => counts.unchanged += 1,
                State::Held => counts.held += 1,
                State::Refused { .. } => counts.refused += 1,
                State::Deselected | State::Unreviewed | State::Withheld { .. } => {
                    counts.deselected += 1
                }
                State::ScriptOnly => counts.script_only += 1,
                State::Releasing => {}
            }
        }
        counts
    }
}

/// A count that is logged only when there is something to count.
pub(crate) fn above_zero(count: usize) -> Option<usize> {
    (count > 0).then_some(count)
}

/// `<old> -> <new>`
pub(crate) fn version_move(planned: &Planned) -> String {
    arrow(planned.previous(), &planned.next)
}

/// The channel, or `<old> -> <new>` if it moves.
pub(crate) fn channel_move(planned: &Planned) -> String {
    let Planned { old_channel, channel, .. } = planned;
    if old_channel == channel { channel.to_string() } else { arrow(old_channel, channel) }
}

fn arrow(old: impl Display, new: impl Display) -> String {
    format!("{old} -> {new}")
}

pub(super) fn reason(planned: &Planned) -> String {
    match &planned.reason {
        Reason::Ride(_) => "fixed group versioning".into(),
        Reason::CatchUp => format!("catch-up from {}", planned.due_to.join(", ")),
        Reason::ChannelOnly { from: Some(provider) } => format!("channel from {provider}"),
        Reason::ChannelOnly { from: None } => {
            format!("channel {}", arrow(&planned.old_channel, &planned.channel))
        }
        Reason::Direct => "direct".into(),
        Reason::Propagated => format!("propagated from {}", planned.due_to.join(", ")),
        Reason::Pinned => "pinned".into(),
        Reason::Unchanged => "unchanged".into(),
    }
}

/// Ends a command other than a release if the plan has an error that concerns the whole repository.
pub(crate) fn require_sound(plan: &Plan) -> Result<()> {
    plan.fatal().map_or(Ok(()), |fatal| {
        Err(Failure::new("planning failed", &fatal.message).code(fatal.code))
    })
}
