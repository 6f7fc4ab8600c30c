//! The closing lines of a release: one for each package, and the totals.

use std::collections::BTreeSet;

use dispat_core::code::Code;
use dispat_core::outcome::{PackageOutcome, Status, Summary};
use dispat_core::plan::Plan;
use dispat_core::release::check_refused;
use dispat_core::workspace::Workspace;
use tracing::{error, info, info_span, warn};

use super::plan::{Counts, above_zero, channel_move, version_move};
use super::records;
use crate::log;

pub(super) fn log(workspace: &Workspace, plan: &Plan, summary: &Summary) {
    log::batched(|| {
        for outcome in &summary.packages {
            package(workspace, plan, summary, outcome);
        }
        left_behind(workspace, plan, summary);
        if let Err(objection) = check_refused(workspace, plan) {
            // The status is the whole run's, which has yet to give back its lock.
            let _ = super::plan::refusal(&objection).report();
        }
        totals(plan, summary);
    });
}

/// Names the packages that the next run will take for released, since they share a tag with one that is.
fn left_behind(workspace: &Workspace, plan: &Plan, summary: &Summary) {
    let tag_of = |outcome: &PackageOutcome| {
        let planned = &plan.packages[outcome.position];
        let package = &workspace[planned.id];
        (package.repository, package.tags.render(&planned.next))
    };
    let (published, others): (Vec<_>, Vec<_>) =
        summary.packages.iter().partition(|it| matches!(it.status, Status::Published));
    let written: BTreeSet<_> = published.into_iter().map(tag_of).collect();
    for outcome in others.into_iter().filter(|it| written.contains(&tag_of(it))) {
        let package = &workspace[plan.packages[outcome.position].id].name;
        error!(
            %package,
            tag = %tag_of(outcome).1,
            remedy = format!("commit a `fix({package}): ...`, which may be empty, and the next version has all packages"),
            "not published, and yet its tag is written for another package; no later run makes up for it"
        );
    }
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
            let missing: Vec<_> = (summary.criticals.iter())
                .filter(|critical| critical.package.as_ref() == Some(&package.name))
                .map(|critical| {
                    format!("{}: {}", records::message(&critical.record), critical.error)
                })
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
        published,
        failed,
        skipped,
        cancelled,
        held,
        unchanged,
        critical = above_zero(summary.criticals.len()),
        refused = above_zero(refused),
        deselected = above_zero(deselected),
        scriptOnly = above_zero(script_only),
        took = log::took(summary.took),
        "done"
    );
}
