//! A process and its descendants, for a program that has no process group of its own.

use std::collections::HashSet;

use rustix::process::Pid;

use super::process_table::{self, Process};

/// The processes that were seen to belong together. One whose parent has ended since stays a member.
#[derive(Debug, Default)]
pub(super) struct Family {
    /// Each with the moment it started, which tells it from a stranger that gets its number.
    members: HashSet<(Pid, u64)>,
}

impl Family {
    /// The family of `first`, if the system tells that it is there.
    pub(super) fn of(first: Pid) -> Self {
        let started = process_table::start_of(first);
        Self { members: started.map(|started| (first, started)).into_iter().collect() }
    }

    /// The members that run now. `certain` is one whose number cannot have passed to a stranger.
    /// A descendant that `is_spared` does not join.
    pub(super) fn living(
        &mut self,
        certain: Option<Pid>,
        is_spared: impl Fn(Pid) -> bool,
    ) -> HashSet<Pid> {
        let running = process_table::scan().unwrap_or_default();
        let mut living: HashSet<_> = certain.into_iter().collect();
        let mut judged = HashSet::new();
        loop {
            let known = living.len();
            for &Process { pid, parent, started, .. } in &running {
                let is_child = parent.is_some_and(|parent| living.contains(&parent));
                let is_member = self.members.contains(&(pid, started));
                if is_member || is_child && judged.insert(pid) && !is_spared(pid) {
                    living.insert(pid);
                    self.members.insert((pid, started));
                }
            }
            if living.len() == known {
                return living;
            }
        }
    }
}
