//! Named locks, run leases and run records.

use std::collections::{BTreeMap, BTreeSet};

use dispat_core::base::{RefName, RunId};
use dispat_core::ports::{Entry, Swap};
use dispat_core::protocols::lease::Lease;
use dispat_core::runtime::runs::{Record, RunStatus};

use super::{Situation, Verdict, require};
use crate::call::{Reply, Request};
use crate::effect::Effect;
use crate::refs::RefKind;
use crate::setup::{Pid, Workload};
use crate::shared::Shared;

#[derive(Clone, Default, Hash)]
pub(super) struct Leases(Shared<Memory>);

#[derive(Clone, Default, Hash)]
struct Memory {
    /// The latest acquisition of each named lock: its fencing number and its claim.
    fences: BTreeMap<RefName, (u64, String)>,
    /// The runs whose leases have been in the store.
    leased: BTreeSet<RunId>,
    /// The leases that each live process has acquired and not given up, and whether it has seen that
    /// one is no longer its own to renew.
    held: BTreeMap<(Pid, RefName), bool>,
}

fn lease(name: &RefName, entry: Option<&Entry>) -> Lease {
    entry.and_then(|entry| Lease::parse(name, &entry.document).ok()).unwrap_or_default()
}

fn is_lease(name: &RefName) -> bool {
    matches!(RefKind::of(name), Some(RefKind::RunLease | RefKind::NamedLock))
}

impl Leases {
    pub(super) fn observe(&mut self, situation: Situation<'_>, effect: &Effect) -> Verdict {
        let setup = situation.setup;
        match effect {
            Effect::Asked(pid, request) => match &**request {
                Request::Swap(swaps) => {
                    for swap in swaps.iter().filter(|swap| is_lease(&swap.name)) {
                        self.offered(situation, *pid, swap)?;
                    }
                }
                Request::Run(_) => {
                    // A release has other work than what one named lock guards.
                    let ends_all =
                        |name| !setup.releases() || RefKind::of(name) == Some(RefKind::RunLease);
                    let is_refused = self.0.held.iter().any(|((holder, name), is_refused)| {
                        holder == pid && *is_refused && ends_all(name)
                    });
                    let name = setup.name(*pid);
                    require!(!is_refused, RefusedStops, "{name} starts a command after a refusal");
                }
                _ => {}
            },
            Effect::RefChanged(pid, change) if RefKind::of(&change.name).is_some() => {
                self.changed(situation, *pid, &change.name)?
            }
            Effect::Answered(pid, request, Reply::Entry(found)) => {
                if let Request::Read(name) = &**request
                    && let key = (*pid, name.clone())
                    && self.0.held.contains_key(&key)
                {
                    let is_own = |entry: Option<&Entry>| {
                        let acquisition = lease(name, entry).acquisition;
                        acquisition.is_some_and(|it| {
                            it.holder.run_id.as_str() == setup.name(*pid) && !it.is_cancelled
                        })
                    };
                    // The answer may date from before an acquisition that has landed late.
                    let is_own = is_own(found.as_ref())
                        || is_own(situation.world.origin.read(name).as_ref());
                    self.0.edit().held.insert(key, !is_own);
                }
            }
            Effect::Died(pid) | Effect::Exited(pid, _) => {
                self.0.edit().held.retain(|(holder, _), _| holder != pid)
            }
            _ => {}
        }
        Ok(())
    }

    /// A write is judged as it is sent, since that is when its sender has looked at its clock.
    fn offered(&mut self, situation: Situation<'_>, pid: Pid, swap: &Swap) -> Verdict {
        let Situation { setup, world } = situation;
        let (name, old) = (setup.name(pid), world.origin.read(&swap.name));
        if lease(&swap.name, swap.new.as_ref()).acquisition.is_none() {
            self.0.edit().held.remove(&(pid, swap.name.clone()));
        }
        if swap.expected == old.as_ref().map(|old| old.revision)
            && setup.workload(pid) != Workload::Cancel
            && let Some(live) = lease(&swap.name, old.as_ref()).live(world.clock_of(pid))
        {
            let owner = live.holder.run_id.as_str();
            require!(
                owner == name,
                OneOwner,
                "{name} writes over the lease of {owner}, which has not lapsed"
            );
        }
        Ok(())
    }

    fn changed(&mut self, situation: Situation<'_>, pid: Pid, name: &RefName) -> Verdict {
        let Situation { setup, world } = situation;
        let (writer, entry) = (setup.name(pid), world.origin.read(name));
        if RefKind::of(name) == Some(RefKind::Record) {
            let record = entry.and_then(|entry| Record::parse(name, &entry.document).ok());
            let is_early = record.is_some_and(|it| {
                it.status == RunStatus::Running && !self.0.leased.contains(&it.id)
            });
            require!(
                !is_early,
                LeaseBeforeRecord,
                "the record of {writer} says running, and it has had no lease"
            );
            return Ok(());
        }
        let Lease { fence, acquisition: Some(acquisition), .. } = lease(name, entry.as_ref())
        else {
            return Ok(());
        };
        let memory = self.0.edit();
        if acquisition.renewals == 0
            && acquisition.holder.run_id.as_str() == writer
            && world.alive().any(|it| it == pid)
        {
            memory.held.insert((pid, name.clone()), false);
        }
        if RefKind::of(name) == Some(RefKind::RunLease) {
            memory.leased.insert(acquisition.holder.run_id);
        } else if let Some((last, claim)) =
            memory.fences.insert(name.clone(), (fence, acquisition.claim.clone()))
        {
            let grows = fence > last || fence == last && claim == acquisition.claim;
            require!(grows, FenceGrows, "{writer} gets the fencing number {fence} after {last}");
        }
        Ok(())
    }
}
