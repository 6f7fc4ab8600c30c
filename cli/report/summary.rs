//! The closing events of a release: one for each package, and the totals. People get a table instead.

use dispat_core::base::Code;
use dispat_core::model::outcome::{PackageOutcome, Status, Summary};
use dispat_core::model::workspace::Workspace;
use dispat_core::planning::plan::Plan;
use dispat_core::planning::verdict::check_refused;
use tracing::{error, info, info_span, warn};

use super::plan::{Counts, above_zero, channel_move, version_move};
use super::records;
use crate::log;

pub(super) fn log(workspace: &Workspace, plan: &Plan, summary: &Summary) {
    log::batched(|| {
        for outcome in summary.packages.iter().filter(|_| log::is_json()) {
            package(workspace, plan, summary, outcome);
        }
        if let Err(rejection) = check_refused(workspace, plan) {
            // The status is the whole run's, which has yet to give back its lock.
            let _ = super::refusal::of_plan(&rejection).report();
        }
        totals(plan, summary);
    });
}

fn package(workspace: &Workspace, plan: &Plan, summary: &Summary, outcome: &PackageOutcome) {
    let planned = &plan.packages[outcome.position];
    let package = &workspace[planned.id];
    let _line = info_span!(
        "summary",
        package = %package.name,
        status = outcome.status.as_str(),
        version = version_move(planned),
        channel = channel_move(planned),
        took = log::took(outcome.took),
    )
    .entered();
    match &outcome.status {
        Status::Published => {
            let tag = package.tags.render(&planned.next);
            let missing: Vec<_> = (summary.record_failures.iter())
                .filter(|failure| failure.package.as_ref() == Some(&package.name))
                .map(|failure| format!("{}: {}", records::message(&failure.record), failure.error))
                .collect();
            if missing.is_empty() {
                info!(%tag, "summary");
            } else {
                error!(%tag, critical = log::list(missing), "summary");
            }
        }
        Status::Failed { stage, error } => {
            error!(error = format!("{stage}: {error}"), failedStage = %stage, "summary")
        }
        Status::Skipped { blocked_by } => {
            warn!(code = Code::W194.as_str(), blockedBy = %blocked_by, "summary")
        }
        Status::Cancelled => warn!("summary"),
    }
}

fn totals(plan: &Plan, summary: &Summary) {
    let Counts { unchanged, held, refused, deselected, script_only } = Counts::of(plan);
    let [published, failed, skipped, cancelled] = Status::WORDS.map(|word| summary.count(word));
    info!(
        target: log::DETAIL,
        published,
        failed,
        skipped,
        cancelled,
        held,
        unchanged,
        critical = above_zero(summary.record_failures.len()),
        refused = above_zero(refused),
        deselected = above_zero(deselected),
        scriptOnly = above_zero(script_only),
        took = log::took(summary.took),
        "done"
    );
}
