//! Carrying out a plan: the run-level hooks, the task graph and the closing records.
//!
//! The tasks run concurrently on one thread. Each component owns its state, and this file only
//! wires them together and says what comes after what.

use std::time::Duration;

use super::context::ReleaseContext;
use super::preparation::Edits;
use super::progress::Progress;
use super::recording::Records;
use super::scripts::RunScripts;
use super::task::{Components, Task};
use super::{RefusalAt, graph};
use crate::model::outcome::{RecordFailure, Status, Summary};
use crate::model::workspace::{Concurrency, RepositoryId, RunHook, Workspace};
use crate::protocols::lock::Owner;
use crate::runtime::event::{Event, Place};
use crate::runtime::refusal::Refusal;
use crate::runtime::runs::Run;
use crate::runtime::script::Runner;
use crate::services::pool::{Pool, Purpose};
use crate::services::reconcile::Reconciler;

/// Runs a release that has passed its checks, and began at `started`.
pub(super) async fn run<'l>(
    release: ReleaseContext<'_, 'l>,
    run: &Run<'l>,
    owner: &Owner,
    edits: &Edits,
    pool: &Pool<'l>,
    started: Duration,
) -> Result<Summary, RefusalAt> {
    let ReleaseContext { context, workspace, plan, .. } = release;
    let runner = &Runner::new(context.for_commands(), workspace, plan);
    let reconciler = &Reconciler::new(context.for_editing(), workspace, plan);
    let progress = &Progress::new(workspace);
    let scripts = &RunScripts::new(context.without_shell(), workspace, runner, run);
    let records = &Records::new(release, progress, scripts, reconciler);
    let parts = &Components {
        release,
        run,
        owner,
        edits,
        pool,
        runner,
        reconciler,
        progress,
        scripts,
        records,
    };

    records.check_repositories().await?;
    let mut built: Vec<_> = plan.releasing().map(|planned| &workspace[planned.id]).collect();
    if pool.is_distributed() {
        built.extend(graph::prepared(workspace, plan).map(|planned| &workspace[planned.id]));
    }
    pool.preflight(&built, Purpose::Release).await?;

    let result = match before_all(parts).await {
        _ if context.is_interrupted() => Err(Refusal::Interrupted.into()),
        Err(refusal) => Err(refusal),
        Ok(()) => Ok(publish_and_record(parts, started).await),
    };
    runner.remove_listing_file().await;
    Box::pin(edits.remember_leftovers(context, workspace)).await;
    result
}

async fn before_all(parts: &Components<'_, '_>) -> Result<(), RefusalAt> {
    for id in with_root_file(parts.release.workspace) {
        let ran = parts.scripts.hook(RunHook::BeforeAll, id).await;
        ran.map_err(|error| RefusalAt(Refusal::BeforeAll(error.to_string()), Some(id)))?;
    }
    parts.records.check_repositories().await
}

/// The repositories that have hooks of their own, the entry first.
fn with_root_file(workspace: &Workspace) -> impl Iterator<Item = RepositoryId> {
    let others = workspace.repositories().filter(|(_, it)| it.own_file.is_some());
    [workspace.entry_id()].into_iter().chain(others.map(|(id, _)| id))
}

/// From here on something may be published, so each part runs whatever became of the last.
async fn publish_and_record(parts: &Components<'_, '_>, started: Duration) -> Summary {
    let Components { release, pool, runner, progress, scripts, records, .. } = *parts;
    let ReleaseContext { context, workspace, plan, repos, .. } = release;
    context.emit(Place::Run, Event::Started(plan));
    for repo in repos {
        let _ = context.catch_panic(records.record_settled(repo)).await;
    }

    let Concurrency { build, publish } = workspace.run.budget;
    let slots = Concurrency { build: context.slots(build), publish: context.slots(publish) };
    let schedule = graph::schedule(slots, workspace, plan, pool.is_distributed());
    let tasks = schedule.drive(context.interrupt, async |(planned, stage), rank| {
        let prepared = (!planned.is_releasing()).then(|| planned.as_it_stands());
        Task::new(parts, prepared.as_ref().unwrap_or(planned), stage, rank).run().await;
    });
    let _ = context.catch_panic(tasks).await;

    let packages = progress.outcomes(plan);
    let _ = context.catch_panic(runner.conclude(&packages)).await;
    for id in with_root_file(workspace) {
        scripts.notify(RunHook::PostAll, id).await;
    }
    if context.is_interrupted() {
        context.emit(Place::Run, Event::Interrupted);
    }
    for repo in repos {
        let _ = context.catch_panic(records.record_at_end(repo)).await;
        // An empty release writes nothing, not even to tidy up.
        if let Some(ledger) = &repo.ledger
            && (!packages.is_empty() || repo.has_records_due())
        {
            ledger.flush().await;
        }
    }

    let summary = Summary {
        packages,
        refused: plan.refused().count(),
        unprepared: progress.unprepared(plan),
        record_failures: records.finish(),
        took: context.clock.elapsed().saturating_sub(started),
    };
    context.emit(Place::Run, Event::Finished(plan, &summary));
    report_to_pool(parts, &summary);
    summary
}

fn report_to_pool(parts: &Components<'_, '_>, summary: &Summary) {
    let ReleaseContext { workspace, plan, .. } = parts.release;
    let name = |position: usize| &workspace[plan.packages[position].id].name;
    let blocked = summary.packages.iter().filter_map(|package| match &package.status {
        Status::Skipped { blocked_by } => {
            Some((name(package.position).clone(), blocked_by.clone()))
        }
        _ => None,
    });
    parts.pool.account(plan, blocked.collect(), |id| {
        let concerns = |failure: &RecordFailure| {
            failure.package.as_ref().is_none_or(|name| *name == workspace[id].name)
        };
        parts.progress[id].is_published().then(|| !summary.record_failures.iter().any(concerns))
    });
}
