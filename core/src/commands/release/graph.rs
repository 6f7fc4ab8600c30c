//! The tasks of a plan and the order between them.

use std::collections::{BTreeMap, BTreeSet};

use super::policy::RecordPolicy;
use crate::base::{Schedule, TaskId};
use crate::model::outcome::Stage;
use crate::model::workspace::{Awaited, Concurrency, Package, PackageId, Workspace};
use crate::planning::plan::{Plan, Planned};
use crate::services::pool::inputs_of;

/// The tasks of a package that others wait for, or that wait for others.
struct Ends {
    first: TaskId,
    build: TaskId,
    publish: TaskId,
}

/// What the builds of a plan ask of a pool, were each to take as long as any other.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shape {
    /// The most builds that can run at once. More slots than that would stand idle.
    pub widest: usize,
    /// The longest line of builds of which each waits for the one before. No pool shortens it.
    pub longest_chain: Vec<PackageId>,
}

impl Shape {
    /// The shape of `plan` on workers.
    pub fn of(workspace: &Workspace, plan: &Plan) -> Self {
        let schedule = schedule(workspace.run.budget, workspace, plan, true);
        let (widest, chain) = schedule.shape(|(_, stage)| stage == Stage::Build);
        Self { widest, longest_chain: chain.iter().map(|(planned, _)| planned.id).collect() }
    }
}

pub(super) fn schedule<'p>(
    slots: Concurrency,
    workspace: &Workspace,
    plan: &'p Plan,
    is_distributed: bool,
) -> Schedule<(&'p Planned, Stage)> {
    let mut releasing: Vec<_> =
        plan.releasing().map(|planned| (planned, &workspace[planned.id])).collect();
    releasing.sort_by_key(|(_, package)| &package.name);

    let mut schedule = Schedule::new();
    let builds = schedule.budget(slots.build);
    // One at a time, so that losing this node leaves just one publication in doubt.
    let publishes = schedule.budget(if is_distributed { 1 } else { slots.publish });
    let syncs = schedule.budget(
        releasing.iter().filter_map(|(_, package)| sync_lock_slots(package)).min().unwrap_or(1),
    );

    let mut ends = BTreeMap::new();
    for &(planned, package) in &releasing {
        let has_version = !planned.updates.is_empty() || package.auto_version.is_some();
        let version = has_version
            .then(|| schedule.task((planned, Stage::Version), builds, package.weight.build));
        let sync =
            sync_lock_slots(package).map(|_| schedule.task((planned, Stage::SyncLock), syncs, 1));
        let build = schedule.task((planned, Stage::Build), builds, package.weight.build);
        let publish = schedule.task((planned, Stage::Publish), publishes, package.weight.publish);
        let chain: Vec<_> = version.into_iter().chain(sync).chain([build, publish]).collect();
        chain.windows(2).for_each(|pair| schedule.order(pair[0], pair[1]));
        ends.insert(planned.id, Ends { first: chain[0], build, publish });
    }

    for (consumer, own) in &ends {
        for provider in workspace[*consumer].distinct_providers() {
            let Some(theirs) = ends.get(&provider) else { continue };
            match workspace[provider].relation.build_awaits {
                Awaited::Nothing => {}
                Awaited::Build => schedule.order(theirs.build, own.first),
                Awaited::Publish => schedule.order(theirs.publish, own.first),
            }
            schedule.order(theirs.publish, own.publish);
        }
    }
    let policy = RecordPolicy::of(workspace);
    if policy == RecordPolicy::AfterEachPackage {
        // Each record moves its repository's HEAD, so they are made one at a time.
        let mut last = BTreeMap::new();
        let mut last_member = BTreeMap::new();
        for (id, publish) in plan.releasing().map(|planned| (planned.id, ends[&planned.id].publish))
        {
            if let Some(before) = last.insert(workspace[id].repository, publish) {
                schedule.order(before, publish);
            }
            if let Some(preset) =
                workspace[id].preset.as_ref().filter(|_| policy.prepares_alone(&workspace[id]))
                && let Some(before) = last_member.insert((&preset.home, preset.tool), publish)
            {
                schedule.order(before, ends[&id].first);
            }
        }
    }
    // Of two packages that need each other, one has to go first. It waits until the other is built.
    for (consumer, own) in ends.iter().filter(|_| policy == RecordPolicy::AtEnd) {
        for later in &workspace[*consumer].stated.later_providers {
            let awaits_publish =
                |id: &PackageId| workspace[*id].relation.build_awaits == Awaited::Publish;
            if let Some(theirs) = ends.get(later)
                && !workspace.providers_of(*later, |_| true).iter().any(awaits_publish)
            {
                schedule.order(theirs.build, own.publish);
            }
        }
    }
    let mut built: BTreeMap<_, _> = ends.iter().map(|(id, ends)| (*id, ends.build)).collect();
    for planned in prepared(workspace, plan) {
        let weight = workspace[planned.id].weight.build;
        built.insert(planned.id, schedule.task((planned, Stage::Build), builds, weight));
    }
    for (&consumer, &build) in &built {
        let first = ends.get(&consumer).map_or(build, |ends| ends.first);
        for provider in inputs_of(workspace, consumer) {
            schedule.order(built[&provider], first);
        }
    }
    if is_distributed {
        schedule.rank_by_chain();
    }
    schedule
}

/// The providers that are not released, and whose outputs a build reads all the same. Neither a fresh
/// clone nor a worker has those.
pub(super) fn prepared<'p>(
    workspace: &Workspace,
    plan: &'p Plan,
) -> impl Iterator<Item = &'p Planned> + use<'p> {
    let read: BTreeSet<_> =
        plan.releasing().flat_map(|planned| inputs_of(workspace, planned.id)).collect();
    plan.packages
        .iter()
        .filter(move |planned| !planned.is_releasing() && read.contains(&planned.id))
}

/// How many lock files `package` allows to be synchronised at once, if it has any to synchronise.
fn sync_lock_slots(package: &Package) -> Option<usize> {
    let policy = package.auto_version.as_ref().filter(|policy| !policy.sync_lock.is_empty())?;
    Some(policy.sync_lock_concurrency.max(1))
}
