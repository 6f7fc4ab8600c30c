//! What the entries that earlier runs have left in the ledger mean for this one.
//!
//! Nothing is written here. The plan is made as if the missing tags existed, and the engine writes
//! them once nothing can refuse the run any more.

use std::collections::BTreeMap;

use super::Release;
use super::remote_state::RemoteState;
use crate::context::Context;
use crate::event::{Event, LedgerEvent, Place};
use crate::history::Vantage;
use crate::ledger::{self, Answer, Change, Doubt, Entry, Ledger, State};
use crate::name::TagName;
use crate::object_id::ObjectId;
use crate::plan::{self, Plan, Planned};
use crate::refusal::Refusal;
use crate::version::{Channel, Version};
use crate::workspace::{Baseline, OnUnknown, PackageId, RepositoryId, Workspace};

#[derive(Default)]
pub(super) struct Settlement {
    /// The publications that this run has records to make of, the oldest first.
    pub(super) due: Vec<Due>,
    open: Vec<Open>,
}

/// A version that is in the registry, and not tagged on the remote.
pub(super) struct Due {
    pub(super) entry: Entry,
    pub(super) tag: TagName,
    /// The commit that its tag is on or goes on.
    pub(super) commit: ObjectId,
    /// Whether this checkout has the tag, and so the changelog entry too.
    pub(super) is_tagged_here: bool,
    /// Its release, as it was planned then.
    pub(super) planned: Planned,
}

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
}

/// An entry that keeps a package from being published.
struct Open {
    entry: Entry,
    package: Option<PackageId>,
    doubt: Doubt,
    /// Whether it is of this history. Otherwise it concerns its own version alone.
    is_reached: bool,
}

impl Settlement {
    /// Has `vantage` show the records that are due.
    pub(super) fn assume(&self, workspace: &Workspace, vantage: &mut Vantage) {
        self.due.iter().for_each(|due| due.assume(workspace, vantage, !due.is_tagged_here));
    }

    /// Why `planned` may not be released, if an entry stands in its way.
    pub(super) fn objection(&self, planned: &Planned) -> Option<String> {
        let open = self.open.iter().find(|open| open.stops(planned))?;
        Some(format!("{}, and {}", open.entry, open.doubt))
    }

    /// Reports the entries that stay, and stop nothing in `plan`.
    pub(super) fn warn_of_others(&self, context: Context<'_>, plan: &Plan) {
        for open in self.open.iter().filter(|open| !plan.releasing().any(|it| open.stops(it))) {
            context
                .emit(Place::Run, Event::Ledger(LedgerEvent::Unsettled(&open.entry, &open.doubt)));
        }
    }
}

impl Due {
    fn assume(&self, workspace: &Workspace, vantage: &mut Vantage, with_tag: bool) {
        let consumer = self.planned.id;
        let tag = (workspace[consumer].repository, self.tag.clone(), self.commit);
        vantage.tags.extend(with_tag.then_some(tag));
        vantage.baselines.extend(workspace.repositories().filter_map(|(repository, other)| {
            let revision = Some(*self.entry.includes.get(&other.name)?);
            Some(Baseline { consumer, tag: self.tag.clone(), repository, revision })
        }));
    }
}

impl Open {
    fn stops(&self, planned: &Planned) -> bool {
        self.package == Some(planned.id)
            && (self.is_reached || self.entry.version == planned.next.to_string())
    }
}

impl Release<'_> {
    pub(super) async fn settle(
        self,
        id: RepositoryId,
        ledger: &Ledger<'_>,
        remote: &RemoteState,
        plan: &impl AsyncFn(&Vantage) -> Result<Plan, String>,
    ) -> Result<Settlement, Refusal> {
        let Self { context, workspace, .. } = self;
        let (repository, mut settlement) = (&workspace[id], Settlement::default());
        let (tagged, entries): (Vec<_>, Vec<_>) =
            ledger.entries().into_iter().partition(|it| remote.has(&it.tag));
        for entry in tagged {
            ledger.defer(Change::Retire(entry));
        }
        if entries.is_empty() {
            return Ok(settlement);
        }
        let local = context.step(context.shell.tags(repository)).await?;
        let local: BTreeMap<_, _> = local.into_iter().map(|tag| (tag.name, tag.target)).collect();
        let mut found = Vec::new();
        for entry in entries {
            let own =
                entry.locate(workspace).filter(|(package, _)| workspace[*package].repository == id);
            let Some((package, version)) = own else {
                settlement.open.push(Open {
                    entry,
                    package: None,
                    doubt: Doubt::Foreign,
                    is_reached: false,
                });
                continue;
            };
            // The format may have changed since, and the planner reads only today's.
            let tag = workspace[package].tags.render(&version);
            found.push(Found { entry, package, version, tagged: local.get(&tag).copied(), tag });
        }
        let (commits, mut published): (Vec<_>, _) =
            (found.iter().map(Found::commit).collect(), Vec::new());
        let reached = context.step(context.shell.head_reaches(repository, &commits)).await?;

        for (due, is_reached) in found.into_iter().zip(reached) {
            let is_tagged_here = due.tagged.is_some();
            if remote.has(&due.tag) {
                ledger.defer(Change::Retire(due.entry));
                continue;
            }
            // A tag is written only after its publication, and the planner will go by it.
            let is_published = if is_tagged_here && is_reached {
                Ok(true)
            } else {
                self.is_published(&due, is_reached).await
            };
            let doubt = match is_published {
                Ok(false) => {
                    ledger.defer(Change::Dismiss(due.entry));
                    continue;
                }
                Ok(true) if is_reached => {
                    ledger.defer(Change::Publish(due.entry.clone()));
                    if !is_tagged_here || repository.commit.mode.pushes() {
                        published.push(due);
                    }
                    continue;
                }
                Ok(true) if is_tagged_here => Doubt::TaggedElsewhere,
                Ok(true) => Doubt::Elsewhere,
                Err(doubt) => doubt,
            };
            // Planning past a tag that cannot be written would count its commits again.
            let is_reached = is_reached || doubt == Doubt::TaggedElsewhere;
            settlement.open.push(Open {
                entry: due.entry,
                package: Some(due.package),
                doubt,
                is_reached,
            });
        }
        settlement.due =
            context.unless_interrupted(replan(workspace, id, &published, plan)).await??;
        Ok(settlement)
    }

    /// Whether the registry has the version of an entry. If not, it is owed.
    async fn is_published(
        self,
        Found { entry, package, version, .. }: &Found,
        is_reached: bool,
    ) -> Result<bool, Doubt> {
        let Self { context, workspace, .. } = self;
        match entry.state {
            State::Published => return Ok(true),
            State::Started => {
                let tenure = self.stores.tenure_of(&entry.run).await.map_err(Doubt::NoLease)?;
                if let Some(tenure) = tenure.filter(|it| !it.has_lapsed(context.clock.now())) {
                    return Err(Doubt::Alive(tenure.expires_at));
                }
            }
            State::Stopped => {}
        }
        match ledger::verify(context, workspace, *package, version).await {
            Some(Answer::Present) => Ok(true),
            Some(Answer::Absent) if entry.state == State::Stopped => Ok(false),
            Some(Answer::Absent) => Err(Doubt::MayArrive),
            Some(Answer::Unknown) => Err(Doubt::Unanswered),
            // From another history it would not be a second try, but other content under that version.
            None if !is_reached => Err(Doubt::MaybeElsewhere),
            None if workspace.run.state.on_unknown == OnUnknown::Refuse => Err(Doubt::Refused),
            None => {
                context.emit(Place::Run, Event::Ledger(LedgerEvent::PublishedAgain(entry)));
                Ok(false)
            }
        }
    }
}

/// Finds the notes of what has been `published`, by planning as its runs did.
async fn replan(
    workspace: &Workspace,
    id: RepositoryId,
    published: &[Found],
    plan: &impl AsyncFn(&Vantage) -> Result<Plan, String>,
) -> Result<Vec<Due>, Refusal> {
    let hidden = published.iter().map(|found| (id, found.tag.clone())).collect();
    let (mut vantage, mut due) = (Vantage { hidden, ..Vantage::default() }, Vec::new());
    for together in published.chunk_by(|a, b| a.commit() == b.commit()) {
        let commit = together[0].commit();
        vantage.head = Some((id, commit));
        let then = plan(&vantage).await.map_err(Refusal::NoPlan)?;
        // The manifests are today's, so this plan may refuse a package that its run did not.
        let came_true = |provider| {
            together.iter().any(|found| found.package == provider)
                || workspace[provider].repository != id
                || !then.packages.iter().any(|it| it.id == provider && it.is_due())
        };
        for Found { entry, package, version, tag, tagged } in together {
            let Some(mut planned) = then.packages.iter().find(|it| it.id == *package).cloned()
            else {
                let cause = then.fatal().map_or("", |fatal| &fatal.message);
                return Err(Refusal::NoPlan(format!(
                    "cannot plan commit {} to record {tag}: {cause}",
                    commit.short()
                )));
            };
            planned.updates.retain(|update| came_true(update.provider));
            (planned.state, planned.channel) = (plan::State::Releasing, Channel::of(version));
            planned.next = version.clone();
            let found = due.push_mut(Due {
                entry: entry.clone(),
                tag: tag.clone(),
                commit,
                is_tagged_here: tagged.is_some(),
                planned,
            });
            found.assume(workspace, &mut vantage, true);
        }
    }
    Ok(due)
}
