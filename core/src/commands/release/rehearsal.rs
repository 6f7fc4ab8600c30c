//! `dispat release --dry-run`: a release up to the point where it would publish.
//!
//! It takes the same path as a release, in a workspace that has been stripped of whatever reaches
//! beyond this machine. It reads the remote, and writes nothing there.

use std::sync::Arc;

use super::context::ReleaseContext;
use super::policy::RecordPolicy;
use super::preparation::{Intent, Prepared};
use super::{RefusalAt, Release, Report, engine};
use crate::model::history::HistoryView;
use crate::model::outcome::Summary;
use crate::model::workspace::{FlowKey, Placement, RunHook, RunOnly, RunSettings, Workspace};
use crate::planning::plan::Plan;
use crate::ports::ShellError;
use crate::protocols::lock::{self, Locks};
use crate::runtime::runs::Run;
use crate::services::pool::{FixedPlan, Pool};

/// The variable that tells scripts, and the commands that they call, of a rehearsal.
pub const DRY_RUN_VARIABLE: &str = "DISPAT_DRY_RUN";

/// The keys of `flow` that a rehearsal keeps. It never runs `publish`, and only asks whether there is one.
const KEPT: [FlowKey; 11] = [
    FlowKey::BeforeAll,
    FlowKey::BeforeVersion,
    FlowKey::Version,
    FlowKey::PostVersion,
    FlowKey::BeforeBuild,
    FlowKey::Build,
    FlowKey::PostBuild,
    FlowKey::Pack,
    FlowKey::CheckRights,
    FlowKey::Publish,
    FlowKey::VerifyPublish,
];

impl<'a> Release<'a> {
    /// Rehearses the release. `before` is called with the plan while no file has changed yet, and
    /// `after` with what it has given once the last script has ended, to put the files back.
    pub async fn rehearse<T>(
        self,
        plan: impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
        before: impl AsyncFnOnce(&Plan) -> Result<T, ShellError>,
        after: impl AsyncFnOnce(T, &Plan, Option<&Summary>) -> Result<(), ShellError>,
    ) -> Report {
        let (context, workspace) =
            (self.context, &stripped(self.workspace, &KEPT, DRY_RUN_VARIABLE));
        let ignore = |_: Option<&_>, _: lock::Event<'_>| {};
        let locks = &Locks::new(context.shell, &ignore);
        let release = Release { workspace, workers: None, ..self };
        let rehearsal = async {
            // A release in this very checkout would publish what the rehearsal writes.
            for (id, repository) in workspace.repositories() {
                locks.lease(repository).await.map_err(RefusalAt::at(id))?;
            }
            let prepared = release.foresee(Intent::Rehearse, &plan).await?;
            let saved = before(&prepared.plan).await?;
            let result = release.run_without_effects(locks, &prepared).await;
            after(saved, &prepared.plan, result.as_ref().ok()).await?;
            result
        };
        let result = Box::pin(rehearsal).await.map_err(|refused| release.report(refused));
        locks.return_leases().await;
        Report { result, unreturned: Vec::new(), was_interrupted: context.is_interrupted() }
    }

    /// Runs the tasks of a workspace that has been [`stripped`], and leaves the files as a release
    /// commit would have them. No script is running any more when it ends.
    pub(super) async fn run_without_effects(
        self,
        locks: &Locks<'a>,
        Prepared { repos, plan, edits }: &Prepared<'a>,
    ) -> Result<Summary, RefusalAt> {
        let Self { context, workspace, selection, requirements, owner, stores, .. } = self;
        let started = context.clock.elapsed();
        let fixed = FixedPlan { plan, selection, requirements, heads: Vec::new() };
        let pool = Pool::new(context, workspace, None, None, fixed)?;
        let run = Run::new(context.without_shell(), stores, owner, workspace.run.state.lease_ttl);
        let policy = RecordPolicy::of(workspace);
        let release =
            ReleaseContext { context, workspace, plan, policy, is_rehearsal: true, locks, repos };
        let ran =
            context.catch_panic(engine::run(release, &run, owner, edits, &pool, started)).await;
        let _ = context.catch_panic(context.shell.await_stopped()).await;
        ran?
    }
}

/// `workspace` without workers, named locks, and the hooks that tell others of a release. It has only the
/// `kept` keys of `flow`, and its scripts see `variable`.
pub(super) fn stripped(workspace: &Workspace, kept: &[FlowKey], variable: &str) -> Workspace {
    let strip = |run: &mut RunSettings| {
        run.hooks = run.hooks.only(&[RunHook::BeforeAll]);
        Arc::make_mut(&mut run.env).insert(variable.into(), "true".into());
    };
    let mut workspace = workspace.clone();
    strip(&mut workspace.run);
    for own in workspace.repositories.iter_mut().filter_map(|it| it.own_file.as_mut()) {
        strip(&mut Arc::make_mut(own).run);
    }
    for package in &mut workspace.packages {
        package.flow = package.flow.only(kept);
        package.revert_on_fail = false;
        package.placement = Placement {
            build: RunOnly::default(),
            publish: RunOnly::default(),
            ..package.placement.clone()
        };
        Arc::make_mut(&mut package.env).insert(variable.into(), "true".into());
        if let Some(policy) = &mut package.auto_version {
            Arc::make_mut(policy).sync_guards.clear();
        }
    }
    workspace
}
