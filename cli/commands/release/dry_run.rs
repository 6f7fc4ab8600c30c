//! `dispat release --dry-run`: the rehearsal, and the report of what a release would leave.

use std::fmt::Write;
use std::path::PathBuf;

use dispat_adapters::git::rehearsal::SavedCheckout;
use dispat_core::commands::release::{Release, Report};
use dispat_core::model::outcome::{Status, Summary};
use dispat_core::model::workspace::{RepositoryId, Workspace};
use dispat_core::planning::plan::Plan;
use dispat_core::ports::ShellError;
use tracing::info;

use crate::log::{self, Stream};
use crate::session::Session;
use crate::watch;

pub(super) async fn rehearse(session: &Session, release: &Release<'_>) -> Report {
    let workspace = &session.workspace;
    let save = async |plan: &Plan| {
        watch::align(workspace, plan);
        let mut saved = Vec::new();
        for (id, _) in workspace.repositories() {
            saved.push(save_checkout(workspace, id, plan).await?);
        }
        Ok(saved)
    };
    let restore = async |saved: Vec<SavedCheckout>, plan: &Plan, summary: Option<&Summary>| {
        let mut diffs = Vec::new();
        for checkout in saved {
            diffs.push(checkout.restore().await);
        }
        let diff: String = diffs.into_iter().collect::<Result<_, ShellError>>()?;
        if let Some(summary) = summary {
            report(workspace, plan, summary, &diff);
        }
        Ok(())
    };
    release.rehearse(async |view| super::plan(session, view).await, save, restore).await
}

/// Saves what writing the files of `plan` would change in repository `id`.
pub(crate) async fn save_checkout(
    workspace: &Workspace,
    id: RepositoryId,
    plan: &Plan,
) -> Result<SavedCheckout, ShellError> {
    let packages = plan.releasing().map(|it| &workspace[it.id]).filter(|it| it.repository == id);
    let changelogs = packages.map(|it| workspace[id].local(&it.changelog_path()));
    let changelogs = changelogs.map(|file| PathBuf::from(file.as_str())).collect();
    SavedCheckout::save(&workspace[id].root, changelogs).await
}

fn report(workspace: &Workspace, plan: &Plan, summary: &Summary, diff: &str) {
    let mut tags = Vec::new();
    let mut stopped = Vec::new();
    for outcome in &summary.packages {
        let planned = &plan.packages[outcome.position];
        let package = &workspace[planned.id];
        let tag = package.tags.render(&planned.next).to_string();
        match &outcome.status {
            Status::Published if tags.contains(&tag) => {}
            Status::Published => tags.push(tag),
            status => stopped.push(format!("{} ({})", package.name, status.as_str())),
        }
    }
    if log::is_json() {
        return info!(
            tags = log::list(&tags),
            stopped = log::list(&stopped),
            diff,
            "dry run complete"
        );
    }
    let mut text = if diff.is_empty() { String::new() } else { format!("\n{diff}") };
    let writes = if workspace.is_reviewed() {
        "If all that is due were proposed and merged now, a release would write these tags"
    } else {
        "A release would write these tags"
    };
    for (heading, lines) in [(writes, tags), ("It would not publish", stopped)] {
        if !lines.is_empty() {
            let _ = write!(text, "\n{heading}:\n  {}\n", lines.join("\n  "));
        }
    }
    // The exit reports an output that cannot be written.
    let _ = log::print(
        Stream::Stdout,
        &format!(
            "{text}\nThis was a dry run: nothing was published, and the files are as they were.\n"
        ),
    );
}
