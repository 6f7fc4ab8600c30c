//! Carrying out a plan: the run-level hooks, the task graph and the closing records.
//!
//! The tasks run concurrently on one thread. Each component owns its state, and this file only
//! wires them together and says what comes after what.

use std::time::Duration;

use futures::FutureExt;

use super::context::ReleaseContext;
use super::gate::Gate;
use super::preparation::Edits;
use super::progress::Progress;
use super::recording::Records;
use super::reservations::Reservations;
use super::scripts::RunScripts;
use super::task::{Components, Task};
use super::{RefusalAt, graph};
use crate::model::outcome::{RecordFailure, Stage, Status, Summary};
use crate::model::workspace::{Concurrency, RepositoryId, RunHook, Workspace};
use crate::planning::plan::Planned;
use crate::protocols::lock::Owner;
use crate::runtime::event::{Event, Place};
use crate::runtime::refusal::Refusal;
use crate::runtime::runs::Run;
use crate::runtime::script::Runner;
use crate::services::pool::{Pool, Purpose};
use crate::services::reconcile::Reconciler;
use crate::services::verify;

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
    let reservations = &Reservations::new(release, owner, edits, progress);
    let gate = &Gate::new(release, reservations);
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
        reservations,
        gate,
    };

    records.check_repositories().await?;
    let built: Vec<_> = built(release).map(|planned| &workspace[planned.id]).collect();
    pool.preflight(&built, Purpose::Release).await?;

    let result = match before_all(parts).await {
        _ if context.is_interrupted() => Err(Refusal::Interrupted.into()),
        Err(refusal) => Err(refusal),
        Ok(()) if release.is_rehearsal => Ok(Box::pin(rehearse(parts, started)).await),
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
    let ReleaseContext { context, workspace, plan, is_rehearsal, .. } = parts.release;
    for refusal in
        Box::pin(verify::check_rights(context.for_commands(), workspace, plan.releasing())).await
    {
        // A rehearsal is at its most useful where there are no credentials.
        if !is_rehearsal {
            return Err(refusal.into());
        }
        context.emit(Place::Run, Event::WouldRefuse(&refusal));
    }
    parts.records.check_repositories().await
}

/// The packages that are released, and the providers that those need built.
fn built<'a>(release: ReleaseContext<'a, '_>) -> impl Iterator<Item = &'a Planned> + use<'a> {
    release.plan.releasing().chain(graph::prepared(release.workspace, release.plan))
}

async fn run_tasks(parts: &Components<'_, '_>) {
    let Components { release, run, pool, records, gate, .. } = *parts;
    let ReleaseContext { context, workspace, plan, .. } = release;
    let is_alone =
        |it: &&Planned| it.is_releasing() && release.policy.prepares_alone(&workspace[it.id]);
    let built: Vec<_> = built(release).filter(|it| !is_alone(it)).collect();
    let _ = context.catch_panic(Box::pin(records.checkout().prepare(&built))).await;

    let Concurrency { build, publish } = workspace.run.budget;
    let slots = Concurrency { build: context.slots(build), publish: context.slots(publish) };
    let schedule = graph::schedule(slots, workspace, plan, pool.is_distributed());
    let tasks = schedule.drive(context.interrupt, |(planned, stage), rank| {
        // It counts from now, so that no group leaves between the end of one task and the next.
        let expected = (stage == Stage::Publish).then(|| gate.expect_task());
        async move {
            let prepared = (!planned.is_releasing()).then(|| planned.as_it_stands());
            Task::new(parts, prepared.as_ref().unwrap_or(planned), stage, rank).run().await;
            drop(expected);
        }
    });
    gate.open_for(run, context.catch_panic(tasks).map(drop)).await;
}

/// Runs the tasks, and leaves the files as the release commits would have them.
async fn rehearse(parts: &Components<'_, '_>, started: Duration) -> Summary {
    run_tasks(parts).await;
    for repo in parts.release.repos {
        parts.records.rehearse(repo).await;
    }
    summarize(parts, started)
}

fn summarize(parts: &Components<'_, '_>, started: Duration) -> Summary {
    let ReleaseContext { context, plan, .. } = parts.release;
    Summary {
        packages: parts.progress.outcomes(plan),
        refused: plan.refused().count(),
        unprepared: parts.progress.unprepared(plan),
        record_failures: parts.records.finish(),
        took: context.clock.elapsed().saturating_sub(started),
    }
}

/// The repositories that have hooks of their own, the entry first.
fn with_root_file(workspace: &Workspace) -> impl Iterator<Item = RepositoryId> {
    let others = workspace.repositories().filter(|(_, it)| it.own_file.is_some());
    [workspace.entry_id()].into_iter().chain(others.map(|(id, _)| id))
}

/// From here on something may be published, so each part runs whatever became of the last.
async fn publish_and_record(parts: &Components<'_, '_>, started: Duration) -> Summary {
    let Components { release, runner, progress, scripts, records, .. } = *parts;
    let ReleaseContext { context, workspace, plan, repos, .. } = release;
    context.emit(Place::Run, Event::Started(plan));
    for repo in repos {
        let _ = context.catch_panic(records.record_settled(repo)).await;
    }

    run_tasks(parts).await;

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

    let summary = summarize(parts, started);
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
