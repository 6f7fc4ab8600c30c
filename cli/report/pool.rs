//! What an orchestrator says about its workers, and what a person should do about it.

use std::collections::BTreeSet;
use std::time::Duration;

use dispat_adapters::git::program;
use dispat_core::base::{Code, NodeName};
use dispat_core::model::outputs::{Conflict, InvalidOutputs, OutputIndex};
use dispat_core::protocols::mail::{Capabilities, Header, Work};
use dispat_core::runtime::event::{Computation, PoolEvent, PoolSummary, TaskOutcome};
use indicatif::HumanBytes;
use tracing::span::EnteredSpan;
use tracing::{debug, error, info, info_span, warn};

use super::table::counted;
use crate::log;

/// The only order in which a retained lock is safe to clear.
pub(crate) const RECOVERY: &str = "run `dispat recover`, which names the node of each open publication; confirm on that node \
    that the publisher has stopped; then run `dispat recover --yes`, which settles the version, deletes the \
    run's branches and only then the lock";

pub(super) fn event(event: PoolEvent<'_>) {
    let _attempt = header_of(event).map(about);
    let (integrity, leftover) = (Code::E227.as_str(), Code::W244.as_str());
    match event {
        PoolEvent::PlanFixed(run, digest) => {
            info!(target: log::DETAIL, planDigest = %digest, %run, "plan fixed")
        }
        PoolEvent::Probed(worker, Capabilities { machine, capacity, git_version, .. }) => {
            info!(%worker, platform = %machine.platform, capacity, dispat = machine.dispat, git = git_version, brief = format!("worker {worker} is ready, with {}", counted(*capacity, "slot")), "worker ready");
        }
        PoolEvent::Assigned(Header { kind: Work::Probe, branch, .. }) => {
            debug!(%branch, "probe sent")
        }
        PoolEvent::Assigned(header) => {
            let brief = format!("sent the {} task to {}", header.kind, header.node);
            info!(branch = %header.branch, brief, "task assigned")
        }
        PoolEvent::Revoked(_) => warn!("unclaimed task taken back"),
        PoolEvent::Authorized(header, commit) => {
            info!(%commit, brief = format!("publishing on {}", header.node), "publication authorized")
        }
        PoolEvent::Withdrawn(_, commit) => info!(%commit, "attempt withdrawn"),
        PoolEvent::Rejected(header, commit, reason) => {
            warn!(branch = %header.branch, %commit, %reason, code = Code::E226.as_str(), "message rejected");
        }
        PoolEvent::Dropped(_, reason) => {
            warn!(%reason, code = Code::E229.as_str(), "worker dropped from the pool")
        }
        PoolEvent::Log(_, line) => warn!(target: log::SCRIPT_OUTPUT, "{}", log::script_line(line)),
        PoolEvent::StrayWrites(_, count) => warn!(
            strayWrites = count,
            code = leftover,
            remedy = "declare what other stages need in buildOutputs, or keep the stage here with runOnly",
            "the task changed tracked files outside its outputs, and those changes are lost"
        ),
        PoolEvent::Admitted(OutputIndex { origin, files, bytes, .. }) => {
            let brief = format!(
                "received {} from {}, {}",
                counted(*files, "file"),
                origin.node,
                HumanBytes(*bytes)
            );
            info!(run = %origin.run, task = %origin.task, worker = %origin.node, package = %origin.package, files, bytes, brief, "outputs admitted");
        }
        PoolEvent::Refused(run, task, worker, flaw) => {
            warn!(%run, %task, %worker, reason = flaw.word(), code = integrity, "outputs rejected");
        }
        PoolEvent::Conflict(Conflict { path, tasks }) => error!(
            path,
            tasks = log::list(tasks),
            reason = "path-conflict",
            code = integrity,
            remedy = "have each package write under a name of its own",
            "two tasks wrote one path differently, and the outputs of neither are merged"
        ),
        PoolEvent::NotMerged(manifest, error) => {
            let reason = error.flaw().map(InvalidOutputs::word);
            error!(task = %manifest.origin.task, %error, reason, code = integrity, "outputs not merged");
        }
        PoolEvent::MergeSkipped(sets) => warn!(sets, "interrupted: no outputs are merged"),
        PoolEvent::Accounted(account) => log::batched(|| summary(account)),
        PoolEvent::Kept(branch) => error!(
            %branch,
            code = Code::E229.as_str(),
            remedy = "delete it once you have looked into the error above",
            "a coordination branch is kept as evidence"
        ),
        PoolEvent::LeftBehind(branches, error) => warn!(
            branches = log::list(branches),
            error,
            code = leftover,
            remedy = LEFT_BRANCHES_REMEDY,
            "coordination branches could not be deleted"
        ),
    }
}

pub(crate) const LEFT_BRANCHES_REMEDY: &str = "no record needs such a branch, so delete it if it \
    exists; if a git server has made it the default branch, push another for that first";

fn header_of(event: PoolEvent<'_>) -> Option<&Header> {
    match event {
        PoolEvent::Assigned(header)
        | PoolEvent::Revoked(header)
        | PoolEvent::Authorized(header, _)
        | PoolEvent::Withdrawn(header, _)
        | PoolEvent::Rejected(header, ..)
        | PoolEvent::Dropped(header, _)
        | PoolEvent::Log(header, _)
        | PoolEvent::StrayWrites(header, _) => Some(header),
        _ => None,
    }
}

fn about(Header { run, task, node, attempt, .. }: &Header) -> EnteredSpan {
    info_span!("attempt", %run, %task, worker = %node, attempt).entered()
}

fn summary(PoolSummary { run, tasks, blocked, wall }: &PoolSummary) {
    let _run = info_span!("run", %run).entered();
    tasks.iter().for_each(outcome);
    for (package, provider) in blocked {
        let none = "none";
        info!(target: log::DETAIL, %package, blockedBy = %provider, computation = none, outputs = none, publication = none, recording = none, "task outcome");
    }
    let count = |counts: fn(&TaskOutcome) -> bool| tasks.iter().filter(|task| counts(task)).count();
    info!(
        target: log::DETAIL,
        tasks = tasks.len(),
        computed = count(|task| task.computation == Computation::Completed),
        admitted = count(|task| task.admitted.is_some()),
        published = count(|task| task.is_recorded.is_some()),
        recorded = count(|task| task.is_recorded == Some(true)),
        blocked = blocked.len(),
        unknown = count(|task| task.computation == Computation::Unknown),
        "distributed execution summary"
    );
    let total = |time: fn(&TaskOutcome) -> Duration| log::took(tasks.iter().map(time).sum());
    let admitted = tasks.iter().filter_map(|task| task.admitted);
    info!(
        target: log::DETAIL,
        wall = log::took(*wall),
        queue = total(|task| task.queued),
        execution = total(|task| task.took),
        files = admitted.clone().map(|(files, _)| files).sum::<usize>(),
        bytes = admitted.map(|(_, bytes)| bytes).sum::<u64>(),
        delegated = count(|task| task.worker.is_some()),
        local = count(|task| task.worker.is_none()),
        packages = tasks.iter().map(|task| &task.package).collect::<BTreeSet<_>>().len(),
        gitInvocations = program::invocations(),
        "execution metrics"
    );
}

fn outcome(task: &TaskOutcome) {
    let time = |time: Duration| (!time.is_zero()).then(|| log::took(time));
    info!(
        target: log::DETAIL,
        package = %task.package,
        stage = %task.work,
        task = %task.task,
        attempt = task.attempt,
        here = task.worker.is_none(),
        worker = task.worker.as_ref().map(NodeName::as_str),
        computation = match task.computation {
            Computation::Completed => "completed",
            Computation::Failed => "failed",
            Computation::Cancelled => "cancelled",
            Computation::Unknown => "unknown",
        },
        outputs = match task.admitted {
            Some(_) => "admitted",
            None if task.is_rejected => "rejected",
            None => "none",
        },
        publication = match (task.work, task.computation) {
            (Work::Publish, Computation::Completed) => "succeeded",
            (Work::Publish, Computation::Failed) => "failed",
            (Work::Publish, Computation::Unknown) => "unknown",
            _ => "none",
        },
        recording = task.is_recorded.map_or("none", |is_whole| if is_whole { "recorded" } else { "failed" }),
        queued = time(task.queued),
        took = time(task.took),
        files = task.admitted.map(|(files, _)| files),
        bytes = task.admitted.map(|(_, bytes)| bytes),
        exports = (task.exports > 0).then_some(task.exports),
        "task outcome"
    );
}
