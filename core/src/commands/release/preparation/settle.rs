//! Settling the entries that earlier runs have left in the ledger.
//!
//! Nothing is written here. The plan is made as if the missing tags existed, and the engine writes
//! them once nothing can refuse the run any more.

use std::collections::BTreeMap;

use super::due::Due;
use super::remote_state::RemoteState;
use super::settlement::{Failed, Open, Settlement};
use super::tags::local_tags;
use super::unfinished::Unfinished;
use crate::base::{Channel, ObjectId, TagName, Version};
use crate::commands::release::Release;
use crate::model::history::HistoryView;
use crate::model::workspace::{OnUnknown, PackageId, RepositoryId};
use crate::planning::plan::{self, Plan};
use crate::ports::ShellError;
use crate::protocols::ledger::{Change, Entry, Ledger, RegistryAnswer, State, UnsettledReason};
use crate::runtime::event::{Event, LedgerEvent, Place};
use crate::runtime::refusal::Refusal;
use crate::services::verify;

/// An entry of one of the workspace's packages.
struct Found {
    entry: Entry,
    package: PackageId,
    version: Version,
    tag: TagName,
    /// The commit that this checkout has the tag on.
    tagged: Option<ObjectId>,
}

impl Found {
    fn commit(&self) -> ObjectId {
        self.tagged.unwrap_or(self.entry.commit)
    }

    /// The release that its run has made, going by the plan of its commit.
    fn as_planned(
        &self,
        then: &Plan,
        came_true: impl Fn(PackageId) -> bool,
    ) -> Result<Due, Refusal> {
        let Self { entry, package, version, tag, tagged } = self;
        let Some(mut planned) = then.packages.iter().find(|it| it.id == *package).cloned() else {
            let cause = then.fatal().cloned().map(Box::new);
            return Err(Refusal::NotReplanned { commit: self.commit(), tag: tag.clone(), cause });
        };
        planned = planned.with_member_updates(|update| came_true(update.provider));
        planned.updates.retain(|update| came_true(update.provider));
        planned.state = plan::State::Releasing;
        planned.channel = Channel::of(version);
        planned.next = version.clone();
        Ok(Due {
            entry: entry.clone(),
            tag: tag.clone(),
            commit: self.commit(),
            is_tagged_here: tagged.is_some(),
            planned,
        })
    }
}

/// What has become of a publication.
enum Outcome {
    Published,
    /// The registry lacks it, or the user does not ask to know.
    Owed,
    /// Its command reported a failure, and the package still has the same files.
    Failed,
    Unknown(UnsettledReason),
}

impl Release<'_> {
    pub(super) async fn settle(
        self,
        id: RepositoryId,
        ledger: &Ledger<'_>,
        remote: &RemoteState,
        plan: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
    ) -> Result<Settlement, Refusal> {
        let Self { context, workspace, .. } = self;
        let repository = &workspace[id];
        let mut settlement = Settlement::default();
        let (tagged, entries): (Vec<_>, Vec<_>) =
            ledger.entries().into_iter().partition(|it| remote.has(&it.tag));

        for entry in tagged {
            ledger.defer(Change::Retire(entry));
        }
        if entries.is_empty() {
            return Ok(settlement);
        }
        let found = self.locate(id, entries, &mut settlement).await?;
        let commits: Vec<_> = found.iter().map(Found::commit).collect();
        let reached = context.step(context.shell.head_reaches(repository, &commits)).await?;

        let mut published = Vec::new();

        for (found, is_reached) in found.into_iter().zip(reached) {
            if remote.has(&found.tag) {
                ledger.defer(Change::Retire(found.entry));
                continue;
            }
            let is_tagged_here = found.tagged.is_some();
            // A tag is written only after its publication, and the planner will go by it.
            let outcome = if is_tagged_here && is_reached {
                Outcome::Published
            } else {
                self.outcome_of(&found, is_reached).await
            };
            let doubt = match outcome {
                Outcome::Owed => {
                    ledger.defer(Change::Dismiss(found.entry));
                    continue;
                }
                Outcome::Failed => {
                    settlement.failed.push(Failed { entry: found.entry, is_reached });
                    continue;
                }
                Outcome::Published if is_reached => {
                    ledger.defer(Change::Publish(found.entry.clone()));
                    if !is_tagged_here || repository.commit.mode.pushes() {
                        published.push(found);
                    }
                    continue;
                }
                Outcome::Published if is_tagged_here => UnsettledReason::TaggedElsewhere,
                Outcome::Published => UnsettledReason::Elsewhere,
                Outcome::Unknown(doubt) => doubt,
            };
            // Planning past a tag that cannot be written would count its commits again.
            let is_reached = is_reached || doubt == UnsettledReason::TaggedElsewhere;
            let Found { entry, package, .. } = found;
            settlement.open.push(Open { entry, package: Some(package), doubt, is_reached });
        }
        gather_by_tag(&mut published);
        context.unless_interrupted(self.replan(id, &published, plan, &mut settlement)).await??;
        Ok(settlement)
    }

    /// Finds the package of each of `entries`. One that has none stays open.
    async fn locate(
        self,
        id: RepositoryId,
        entries: Vec<Entry>,
        settlement: &mut Settlement,
    ) -> Result<Vec<Found>, Refusal> {
        let Self { context, workspace, .. } = self;
        let local = local_tags(context, &workspace[id]).await?;
        let mut found = Vec::new();
        for entry in entries {
            let own =
                entry.locate(workspace).filter(|(package, _)| workspace[*package].repository == id);
            let Some((package, version)) = own else {
                let doubt = UnsettledReason::Foreign;
                settlement.open.push(Open { entry, package: None, doubt, is_reached: false });
                continue;
            };
            // The format may have changed since, and the planner reads only today's.
            let tag = workspace[package].tags.render(&version);
            found.push(Found { entry, package, version, tagged: local.get(&tag).copied(), tag });
        }
        Ok(found)
    }

    async fn outcome_of(self, found: &Found, is_reached: bool) -> Outcome {
        let Self { context, workspace, .. } = self;
        let Found { entry, package, version, .. } = found;
        if entry.state == State::Published {
            return Outcome::Published;
        }
        if entry.state == State::Started {
            match self.stores.acquisition_of(&entry.run).await {
                Err(error) => return Outcome::Unknown(UnsettledReason::NoLease(error)),
                Ok(Some(lease)) if !lease.has_lapsed(context.clock.now()) => {
                    return Outcome::Unknown(UnsettledReason::Alive(lease.expires_at));
                }
                Ok(_) => {}
            }
        }
        match verify::ask_registry(context.for_commands(), workspace, *package, version).await {
            Some(RegistryAnswer::Present) => {
                let doubt = UnsettledReason::of_presence(&workspace[*package], entry);
                doubt.map_or(Outcome::Published, Outcome::Unknown)
            }
            Some(RegistryAnswer::Absent) if entry.state == State::Stopped => Outcome::Owed,
            Some(RegistryAnswer::Absent) => Outcome::Unknown(UnsettledReason::MayArrive),
            Some(RegistryAnswer::Unknown) => Outcome::Unknown(UnsettledReason::Unanswered),
            None => self.outcome_without_registry(found, is_reached).await,
        }
    }

    async fn outcome_without_registry(self, found: &Found, is_reached: bool) -> Outcome {
        let Self { context, workspace, .. } = self;
        let Found { entry, package, .. } = found;
        let policy = workspace.run.state.on_unknown;
        if verify::may_retry(context.for_git(), workspace, *package, entry).await {
            return Outcome::Failed;
        }
        if !is_reached {
            // From another history it would not be a second try, but other content under that version.
            Outcome::Unknown(UnsettledReason::MaybeElsewhere)
        } else if policy == OnUnknown::Publish {
            context.emit(Place::Run, Event::Ledger(LedgerEvent::PublishedAgain(entry)));
            Outcome::Owed
        } else if entry.allows_retry(policy) {
            Outcome::Unknown(UnsettledReason::Changed)
        } else {
            Outcome::Unknown(UnsettledReason::Unverifiable)
        }
    }

    /// Plans as the runs did that have `published`, to find their notes and the packages that their
    /// tags are for.
    async fn replan(
        self,
        id: RepositoryId,
        published: &[Found],
        plan: &impl AsyncFn(&HistoryView) -> Result<Plan, ShellError>,
        settlement: &mut Settlement,
    ) -> Result<(), Refusal> {
        let Self { context, workspace, .. } = self;
        let hidden = published.iter().map(|found| (id, found.tag.clone())).collect();
        let mut view = HistoryView { hidden, ..HistoryView::default() };
        for together in published.chunk_by(|a, b| a.commit() == b.commit()) {
            let commit = together[0].commit();
            view.head = Some((id, commit));
            let then = plan(&view).await?;
            // The manifests are today's, so this plan may refuse a package that its run did not.
            let came_true = |provider| {
                together.iter().any(|found| found.package == provider)
                    || workspace[provider].repository != id
                    || !then.packages.iter().any(|it| it.id == provider && it.is_due())
            };
            for of_tag in together.chunk_by(|a, b| a.tag == b.tag) {
                let due = of_tag.iter().map(|found| found.as_planned(&then, came_true));
                let due = due.collect::<Result<Vec<_>, _>>()?;
                let members = self.members(&then, of_tag[0].package);
                let missing =
                    members.iter().filter(|it| of_tag.iter().all(|own| own.package != **it));
                let missing: Vec<_> = missing.map(|it| workspace[*it].name.clone()).collect();
                if missing.is_empty() || of_tag[0].tagged.is_some() {
                    for due in due {
                        settlement.due.push_mut(due).assume(workspace, &mut view, true);
                    }
                } else {
                    let has_changed =
                        verify::has_changed(context.for_git(), workspace, &members, commit).await;
                    settlement.unfinished.push(Unfinished { published: due, missing, has_changed });
                }
            }
        }
        Ok(())
    }

    /// The packages that `plan` gives the same tag as `package`.
    fn members(self, plan: &Plan, package: PackageId) -> Vec<PackageId> {
        let series = self.workspace[package].tag_series();
        let version = plan.packages.iter().find(|it| it.id == package).map(|it| &it.next);
        let members = plan.packages.iter().filter(|it| {
            it.is_due() && Some(&it.next) == version && self.workspace[it.id].tag_series() == series
        });
        members.map(|member| member.id).collect()
    }
}

/// Puts the packages of a shared tag together, at the commit of the last. Several runs may have
/// published them, each from a commit with the same files.
fn gather_by_tag(published: &mut [Found]) {
    let places =
        published.iter().enumerate().map(|(at, it)| (it.tag.clone(), (at, it.entry.commit)));
    let last: BTreeMap<_, _> = places.collect();
    published.sort_by_key(|found| last[&found.tag].0);
    for found in published {
        found.entry.commit = last[&found.tag].1;
    }
}
