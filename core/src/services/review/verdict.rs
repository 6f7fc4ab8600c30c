//! Whether a merged proposal is still what a release would publish.

use std::collections::{BTreeMap, BTreeSet};

use super::{Merge, Review, changes_digest, files_digests};
use crate::base::{ObjectId, PackageName};
use crate::model::history::HistoryView;
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::{Plan, Planned, Reason, State};
use crate::ports::ShellError;
use crate::runtime::event::Outdated;
use crate::runtime::refusal::Refusal;

/// The versions of a merged proposal that later commits have gone back on.
pub(crate) type Withdrawn = BTreeMap<PackageId, Outdated>;

/// What becomes of each version of a merged proposal.
#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub(crate) approved: BTreeSet<PackageId>,
    pub(crate) outdated: BTreeMap<PackageId, Outdated>,
}

impl Review<'_> {
    /// The plan of `merge` as it was proposed, if `now` is that of its commit in `view`.
    pub(crate) async fn plan_as_proposed(
        self,
        merge: &Merge,
        now: (Plan, &HistoryView),
        planner: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<Plan, Refusal> {
        let mut plan = self.plan_as_a_whole(merge, now, planner).await?;
        // A forge's editor calls an edit of the notes "Update CHANGELOG.md".
        plan.diagnostics.retain(|it| it.commit.is_none_or(|commit| !merge.own.contains(&commit)));
        Ok(plan)
    }

    /// A run may have released a part of `merge`. The planner would take the rest for a release of its own,
    /// whose notes, and in a few cases whose versions, are not those that were reviewed.
    async fn plan_as_a_whole(
        self,
        merge: &Merge,
        (now, view): (Plan, &HistoryView),
        planner: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<Plan, Refusal> {
        let workspace = self.workspace;
        let others = self.records(merge.commit, merge.others.iter().copied()).await?;
        let is_released = |it: &&Planned| {
            others.get(&it.id).is_some_and(|record| it.baseline.as_ref() == Some(&record.version))
        };
        let released: BTreeMap<_, _> =
            now.packages.iter().filter(is_released).map(|it| (it.id, it)).collect();
        if released.is_empty() {
            return Ok(now);
        }
        let mut view = view.clone();
        for (id, planned) in &released {
            let tag = workspace[*id].tags.render(planned.previous());
            view.tags.retain(|(_, assumed, _)| *assumed != tag);
            view.hidden.push((workspace.entry_id(), tag));
        }
        let mut then = planner(&view).await?;
        for planned in &mut then.packages {
            let Some(now) = released.get(&planned.id) else { continue };
            *planned = Planned {
                state: State::Unchanged,
                reason: Reason::Unchanged,
                ..now.as_it_stands()
            };
            then.diagnostics.retain(|it| it.package.as_ref() != Some(&workspace[now.id].name));
        }
        Ok(then)
    }

    /// The versions of `merge` that the branch has gone back on by its `tip`, which has this `plan`.
    pub(crate) async fn withdrawn(
        self,
        merge: &Merge,
        (tip, plan): (ObjectId, &Plan),
    ) -> Result<Withdrawn, Refusal> {
        let mut kept = self.records(tip, merge.proposals.keys().copied()).await?;
        kept.retain(|id, record| merge.proposals[id] == *record);
        let same = self.merges(tip, kept).await?.into_iter().find(|it| it.arrival == merge.arrival);
        let kept = same.map(|same| same.proposals).unwrap_or_default();
        let mut withdrawn = Withdrawn::new();
        for (id, record) in &merge.proposals {
            let is_stopped =
                |it: &Planned| !it.is_due() && it.baseline.as_ref() < Some(&record.version);
            if !kept.contains_key(id) {
                withdrawn.insert(*id, Outdated::Replaced);
            } else if plan.packages.iter().find(|it| it.id == *id).is_some_and(is_stopped) {
                withdrawn.insert(*id, Outdated::Stopped);
            }
        }
        Ok(withdrawn)
    }

    /// Holds `merge` against the `plan` of its commit, and against what has been `withdrawn` since.
    pub(crate) async fn judge(
        self,
        merge: &Merge,
        plan: &Plan,
        mut withdrawn: Withdrawn,
    ) -> Result<Verdict, ShellError> {
        let files = files_digests(self, merge.commit, merge.proposals.keys().copied()).await?;
        let mut verdict = Verdict::default();
        for planned in &plan.packages {
            let Some(proposed) = merge.proposals.get(&planned.id) else { continue };
            let why = if let Some(why) = withdrawn.remove(&planned.id) {
                why
            } else if !planned.is_due() {
                Outdated::NotDue
            } else if planned.next != proposed.version {
                Outdated::Version(planned.next.clone())
            } else if files[&planned.id] != proposed.files {
                Outdated::Files
            } else if changes_digest(self.workspace, planned, &merge.own) != proposed.changes {
                Outdated::Changes
            } else {
                verdict.approved.insert(planned.id);
                continue;
            };
            verdict.outdated.insert(planned.id, why);
        }
        // A package that has to wait for a provider needs no second reason.
        let is_awaited = |it: &&Planned| it.is_due() && verdict.outdated.contains_key(&it.id);
        let awaited: BTreeSet<_> =
            plan.packages.iter().filter(is_awaited).map(|it| it.id).collect();
        let is_free = |id: &PackageId| {
            !self.workspace[*id].distinct_providers().any(|provider| awaited.contains(&provider))
        };
        let free = verdict.approved.iter().copied().filter(is_free);
        for (id, why) in self.slips_around(merge, free).await? {
            verdict.approved.remove(&id);
            verdict.outdated.insert(id, why);
        }
        // Each round holds back at least one more package, or is the last.
        while verdict.hold_back_followers(self.workspace, plan) {}
        Ok(verdict)
    }
}

impl Verdict {
    /// Approves the packages that wait only for those which are `released` first, or for each other.
    pub(crate) fn approve_after(&mut self, workspace: &Workspace, released: &[&PackageName]) {
        let mut released: BTreeSet<_> = released.iter().copied().collect();
        while let Some(id) = self.outdated.iter().find_map(|(id, why)| {
            matches!(why, Outdated::WaitsFor(name) if released.contains(name)).then_some(*id)
        }) {
            self.outdated.remove(&id);
            self.approved.insert(id);
            released.insert(&workspace[id].name);
        }
    }

    /// Takes back the approval of packages that cannot go without one that has none. Says whether it has.
    fn hold_back_followers(&mut self, workspace: &Workspace, plan: &Plan) -> bool {
        let is_staying = |it: &&Planned| it.is_due() && !self.approved.contains(&it.id);
        let staying: BTreeSet<_> =
            plan.packages.iter().filter(is_staying).map(|it| it.id).collect();
        let tags: BTreeMap<_, _> =
            staying.iter().map(|id| (workspace[*id].tag_series(), *id)).collect();
        // A selection may split a group on purpose, so only a member that was proposed holds it back.
        let groups: BTreeMap<_, _> =
            self.outdated.keys().filter_map(|id| Some((workspace.group_of(*id)?.0, *id))).collect();

        let awaited = |id: PackageId| {
            let package = &workspace[id];
            (package.distinct_providers().find(|provider| staying.contains(provider)))
                .or_else(|| tags.get(&package.tag_series()).copied())
                .or_else(|| groups.get(workspace.group_of(id)?.0).copied())
        };
        let waiting: Vec<_> =
            self.approved.iter().filter_map(|id| Some((*id, awaited(*id)?))).collect();
        for (id, awaited) in &waiting {
            self.approved.remove(id);
            self.outdated.insert(*id, Outdated::WaitsFor(workspace[*awaited].name.clone()));
        }
        !waiting.is_empty()
    }
}
