//! The notes that the next release would write.

use super::Notes;
use crate::base::Environment;
use crate::model::workspace::{NotesFormat, Workspace};
use crate::planning::plan::{Plan, Planned, State};
use crate::planning::selection::Selection;
use crate::planning::variables::release_variables;

/// The records that a preview was asked for. With neither it shows the notes in the changelog's
/// format, whether or not a changelog is kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct PreviewedRecords {
    /// `--changelog`
    pub changelog: bool,
    /// `--github`
    pub github: bool,
}

/// The notes of each selected package that is due a version, held or not, in plan order.
///
/// The text ends in a newline. It holds values from `environment`, so the caller masks it.
pub fn preview(
    workspace: &Workspace,
    plan: &Plan,
    selection: &Selection,
    shown: PreviewedRecords,
    environment: &Environment,
) -> String {
    let releases: Vec<_> = (plan.packages.iter())
        .filter(|planned| !matches!(planned.state, State::Unchanged | State::ScriptOnly))
        .filter(|planned| selection.contains(planned.id))
        .map(|planned| release(workspace, planned, shown, environment))
        .collect();
    match (releases.is_empty(), selection.is_everything()) {
        (true, true) => "no pending changes\n".into(),
        (true, false) => format!("no pending changes for {selection}\n"),
        (false, _) => releases.join("\n"),
    }
}

fn release(
    workspace: &Workspace,
    planned: &Planned,
    shown: PreviewedRecords,
    environment: &Environment,
) -> String {
    let Planned { channel, old_channel, updates, .. } = planned;
    let package = &workspace[planned.id];
    let variables = release_variables(workspace, planned);
    let lookup = |name: &str| variables.get(name).map(String::as_str).or(environment.get(name));
    let notes = Notes { workspace, planned, updates, lookup: &lookup };

    let record = |name: &str, is_enabled: bool, format: &NotesFormat| {
        if !is_enabled {
            format!("{name} withheld: disabled by config\n")
        } else if !format.channels.admits(channel) {
            format!("{name} withheld: the channels do not admit {channel}\n")
        } else {
            notes.body(format)
        }
    };
    let changelog =
        || record("changelog entry", package.changelog.enabled, &package.changelog.format);
    let github = || record("github release", package.forge.enabled, &package.forge.format);
    let body = match (shown.changelog, shown.github) {
        (false, false) => notes.body(&package.changelog.format),
        (true, false) => changelog(),
        (false, true) => github(),
        (true, true) => {
            format!("--- changelog ---\n\n{}\n--- github release ---\n\n{}", changelog(), github())
        }
    };

    let tag = package.tags.render(&planned.next);
    let from = if old_channel == channel { String::new() } else { format!("{old_channel} -> ") };
    format!("## {tag} ({from}{channel})\n\n{body}")
}
