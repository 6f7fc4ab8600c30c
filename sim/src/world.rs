//! Everything outside the processes: the remote, the registry, the machines and time.
//!
//! The world is a value. It lists the [moves](World::moves) that are possible, in an order that
//! depends on nothing else, and a move leads to exactly one next world.

mod enabled;
mod machine;
mod mail;
mod process;
mod reviewer;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod turn;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use dispat_core::base::{ObjectId, TagName};
use dispat_core::ports::Timestamp;
use process::{Orphan, Process};
pub(crate) use turn::Turn;

use crate::call::Time;
use crate::git::{Commit, Origin};
use crate::mail::Mailbox;
use crate::project::Package;
use crate::setup::{Pid, Setup};
use crate::shared::Shared;

#[derive(Clone, Hash)]
pub(crate) struct World {
    now: Duration,
    pub(crate) origin: Shared<Origin>,
    mailbox: Shared<Mailbox>,
    pub(crate) registry: Shared<BTreeSet<Upload>>,
    /// What reviewers have agreed to, and in how many merges.
    pub(crate) reviewed: Shared<BTreeSet<Upload>>,
    merges: usize,
    lifecycles: Vec<Lifecycle>,
    orphans: Vec<Orphan>,
    /// Set once the call that the setup opens with has been made.
    is_open: bool,
    /// Set once every run has ended. From then on nothing fails.
    pub(crate) is_recovering: bool,
}

/// A version in the registry. The registry takes the same version any number of times.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Upload {
    pub(crate) version: TagName,
    pub(crate) package: Package,
    /// The commit that it was built from.
    pub(crate) source: ObjectId,
    /// The package's source file in that commit.
    pub(crate) content: Option<Arc<[u8]>>,
    /// The script that it was built with.
    pub(crate) build_script: Option<Arc<[u8]>>,
}

/// Nothing is kept of a process that has ended, so executions that differ only there meet again.
#[derive(Clone, Hash)]
enum Lifecycle {
    NotStarted,
    Alive(Shared<Process>),
    Ended,
}

impl World {
    /// Every package has been released once, and the project's changes have been pushed since.
    pub(crate) fn new(setup: &Setup) -> Self {
        let (project, root) = (&setup.project, Commit::root());
        let upload = |package: Package| Upload {
            version: package.first_release(),
            package,
            source: root.id,
            content: None,
            build_script: None,
        };
        let registry = project.packages().map(upload).collect();
        let tags = project.packages().map(|package| project.tag_of(&package.first_release()));
        let mut origin = Origin::new(root, tags);
        project.changes.iter().for_each(|change| origin.merge(*change));
        Self {
            now: Duration::ZERO,
            origin: Shared::new(origin),
            mailbox: Shared::default(),
            registry: Shared::new(registry),
            reviewed: Shared::default(),
            merges: 0,
            lifecycles: setup.pids().map(|_| Lifecycle::NotStarted).collect(),
            orphans: Vec::new(),
            is_open: setup.opening.is_none(),
            is_recovering: false,
        }
    }

    /// The latest time that any process has.
    pub(crate) fn now(&self) -> Duration {
        self.alive().map(|pid| self.time_of(pid)).max().unwrap_or(self.now)
    }

    /// The time of day by the clock of `pid`.
    pub(crate) fn clock_of(&self, pid: Pid) -> Timestamp {
        let skew_hours = self.process(pid).map_or(0, |process| process.skew_hours);
        Time { elapsed: self.time_of(pid), skew_hours }.of_day()
    }

    fn time_of(&self, pid: Pid) -> Duration {
        self.now + self.process(pid).map_or(Duration::ZERO, |process| process.ahead)
    }

    /// Whether the runs have come to the remote, or ended without it, in the order of their names.
    /// Where they differ in nothing else, any execution is one of these with the names exchanged.
    pub(crate) fn is_in_name_order(&self) -> bool {
        self.lifecycles.is_sorted_by_key(|lifecycle| match lifecycle {
            Lifecycle::NotStarted => true,
            Lifecycle::Alive(process) => process.is_unheard,
            Lifecycle::Ended => false,
        })
    }

    /// Whether a run has cloned the remote and is waiting, while `mover` did something that left its
    /// clone up to date. It could as well have started afterwards.
    pub(crate) fn has_needless_head_start(&self, mover: Option<Pid>) -> bool {
        let is_starting = |pid| self.process(pid).is_some_and(|process| process.is_unheard);
        !mover.is_some_and(is_starting)
            && self.processes().any(|(pid, process)| {
                Some(pid) != mover
                    && process.is_unheard
                    && self.origin.is_current(&process.disk.clone)
            })
    }

    /// Whether a write or a command of `pid` goes on although nobody waits for it.
    pub(crate) fn has_orphan(&self, pid: Pid) -> bool {
        self.orphans.iter().any(|orphan| orphan.pid == pid)
    }

    pub(crate) fn has_published(&self, version: &TagName) -> bool {
        self.registry.iter().any(|upload| upload.version == *version)
    }

    /// The processes that have started and not ended.
    pub(crate) fn alive(&self) -> impl Iterator<Item = Pid> {
        self.processes().map(|(pid, _)| pid)
    }

    fn processes(&self) -> impl Iterator<Item = (Pid, &Process)> {
        (0..self.lifecycles.len()).map(Pid).filter_map(|pid| Some((pid, self.process(pid)?)))
    }

    fn process(&self, pid: Pid) -> Option<&Process> {
        match &self.lifecycles[pid.0] {
            Lifecycle::Alive(process) => Some(process),
            Lifecycle::NotStarted | Lifecycle::Ended => None,
        }
    }

    fn process_mut(&mut self, pid: Pid) -> &mut Process {
        match &mut self.lifecycles[pid.0] {
            Lifecycle::Alive(process) => process.edit(),
            _ => unreachable!("only a live process has moves"),
        }
    }
}
