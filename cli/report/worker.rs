//! What a worker says about its mailbox. Nothing of a message that it refuses is quoted.

use dispat_core::base::Code;
use dispat_core::model::outputs::InvalidOutputs;
use dispat_core::protocols::mail::{Ended, Header, Phase, Report};
use dispat_core::runtime::event::WorkerEvent;
use tracing::span::EnteredSpan;
use tracing::{error, info, info_span, warn};

pub(super) fn event(event: WorkerEvent<'_>) {
    match event {
        WorkerEvent::Unreachable(error) => warn!(error, "cannot use the mailbox, still serving"),
        WorkerEvent::Reachable => info!("the mailbox answers again"),
        WorkerEvent::Untended(error) => warn!(error, "cannot put the cache in order"),
        WorkerEvent::Rejected(branch, commit, reason) => {
            warn!(%branch, %commit, %reason, code = Code::E226.as_str(), "assignment rejected");
        }
        WorkerEvent::Claimed(header, commit) => {
            let _attempt = about(header);
            info!(kind = %header.kind, %commit, "task claimed");
        }
        WorkerEvent::Finished(header, commit, report) => {
            let _attempt = about(header);
            let error = report.failure.as_ref().map(|failure| &failure.error);
            let reason = report.failure.as_ref().and_then(|failure| match failure.failed_part {
                Phase::Authorization => Some("authorization"),
                _ => failure.reason.map(InvalidOutputs::word),
            });
            info!(%commit, status = status(report), reason, strayWrites = report.stray_writes, error, "task finished");
        }
        WorkerEvent::Acknowledged(header, commit) => {
            let _attempt = about(header);
            info!(%commit, "task withdrawn");
        }
        WorkerEvent::Unreported(header, report, error) => {
            let _attempt = about(header);
            let code = Code::E229.as_str();
            error!(status = status(report), error, code, "cannot report the end of the task");
        }
        WorkerEvent::Draining(tasks) => info!(tasks, "finishing the claimed tasks before stopping"),
    }
}

fn about(Header { run, task, attempt, branch, .. }: &Header) -> EnteredSpan {
    info_span!("attempt", %run, %task, attempt, %branch).entered()
}

fn status(report: &Report) -> &'static str {
    match report.status {
        Ended::Succeeded => "succeeded",
        Ended::Failed => "failed",
        Ended::Cancelled => "cancelled",
    }
}
