//! The mailbox as a part of the world: who hears of a change, and who else can make one.

use std::sync::Arc;

use dispat_core::base::BranchName;
use dispat_core::ports::WriteOutcome;

use super::{Lifecycle, Turn};
use crate::call::Reply;
use crate::fault::Fault;
use crate::intruder;
use crate::mail::BranchUpdate;
use crate::moves::Action;
use crate::setup::{Pid, Role};

impl Turn<'_> {
    /// Makes `updates`. A `sender` that waits for the answer needs no listing to learn of them.
    pub(super) fn update_branches(
        &mut self,
        sender: Option<Pid>,
        updates: &[BranchUpdate],
    ) -> Reply {
        let mut outcomes = Vec::new();
        for update in updates {
            let outcome = self.world.mailbox.edit().swap(update);
            if outcome == WriteOutcome::Landed {
                self.announce(sender, &update.branch);
            }
            outcomes.push(outcome);
        }
        Reply::Swapped(outcomes)
    }

    /// Lets an intruder at the branch in position `at`. A replay takes it `back` so many steps.
    pub(super) fn intrude(&mut self, action: Action, at: usize, back: usize) {
        let Some((branch, tip)) = self.world.mailbox.0.iter().nth(at) else { return };
        let new = match action {
            Action::Fault(Fault::ForgedMessage) => intruder::forge(tip),
            Action::Fault(Fault::AlteredOutputs) => intruder::alter(tip),
            _ => tip.lineage().nth(back).map(Arc::clone),
        };
        let update = BranchUpdate { branch: branch.clone(), expected: Some(tip.id), new };
        self.update_branches(None, &[update]);
    }

    fn announce(&mut self, sender: Option<Pid>, branch: &BranchName) {
        for pid in self.setup.pids().filter(|pid| Some(*pid) != sender) {
            let node = format!("-{}-", self.setup.name(pid));
            let watches = self.setup.role(pid) != Role::Worker || branch.as_str().contains(&node);
            if watches && let Lifecycle::Alive(process) = &mut self.world.lifecycles[pid.0] {
                process.edit().has_mail = true;
            }
        }
    }
}
