//! Runs that each have some of the locks of a fleet.
//!
//! Every wait is bounded, so a deadlock would end in two refusals and pass for mere contention.

use std::collections::{BTreeMap, BTreeSet};

use crate::refs::{is_lock, member_of};
use dispat_core::ports::{Rejection, WriteOutcome};

use super::{Verdict, require};
use crate::call::{Reply, Topic};
use crate::effect::Effect;
use crate::setup::{Pid, Setup};

#[derive(Clone, Default, Hash)]
pub(super) struct Waits {
    /// Who has the lock of each repository.
    holders: BTreeMap<usize, Pid>,
    /// The lock that each run has asked for, and has yet to get.
    wanted: BTreeMap<Pid, usize>,
    /// The runs that have found a lock held, and have not asked for one since.
    refused: BTreeSet<Pid>,
}

impl Waits {
    pub(super) fn observe(&mut self, setup: &Setup, effect: &Effect) -> Verdict {
        match effect {
            Effect::Asked(pid, request) if request.topic() == Topic::PushLock => {
                self.wanted.extend(request.lock().map(|lock| (*pid, member_of(lock))));
                require!(
                    !self.refused.remove(pid) || self.holders.values().all(|it| it != pid),
                    WaitsWithoutLocks,
                    "{} has waited for one lock while it held another",
                    setup.name(*pid)
                );
            }
            Effect::Answered(pid, request, Reply::Swapped(outcomes))
                if request.topic() == Topic::PushLock
                    && *outcomes == [WriteOutcome::Rejected(Rejection::Stale)] =>
            {
                self.refused.insert(*pid);
            }
            Effect::RefChanged(pid, change) if is_lock(&change.name) => {
                let member = member_of(&change.name);
                self.holders.remove(&member);
                self.holders.extend(change.new.map(|_| (member, *pid)));
                self.wanted.retain(|run, wanted| (run, *wanted) != (pid, member));
            }
            Effect::LockCleared => self.holders.clear(),
            Effect::Exited(pid, _) | Effect::Died(pid) => {
                self.wanted.remove(pid);
                self.refused.remove(pid);
            }
            _ => return Ok(()),
        }
        // Fleets of different orders can meet head on. What frees them is that neither waits so.
        if setup.has_opposite_orders {
            return Ok(());
        }
        let blocker =
            |pid: &Pid| self.holders.get(self.wanted.get(pid)?).filter(|it| *it != pid).copied();
        for pid in self.wanted.keys() {
            let mut chain = std::iter::successors(blocker(pid), blocker).take(self.wanted.len());
            let name = setup.name(*pid);
            let ends = chain.all(|it| it != *pid);
            require!(ends, NoDeadlock, "{name} waits for a run that waits for it");
        }
        Ok(())
    }
}
