//! What an execution starts from, and what may happen in it.

use std::fmt;
use std::ops::Range;

use dispat_core::model::workspace::{CommitMode, RunOnly};

use crate::call::Topic;
use crate::fault::Fault;
use crate::project::{Package, Project, WhenUnknown};

/// A process of the world. The runs come first, then the two steps of recovery, then the workers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Pid(pub(crate) usize);

impl Pid {
    pub(crate) const A: Self = Self(0);
    pub(crate) const B: Self = Self(1);
}

/// What a process is there for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A release that anything may happen to.
    Run,
    /// The person who clears what is left, once the runs have ended and the faults have stopped.
    Operator,
    /// The release after that.
    Rerun,
    /// A node that serves the runs until recovery begins.
    Worker,
}

/// Where a fault can strike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FaultPoints {
    /// At every call that changes something or leaves the machine. Others are answered at once.
    Effects,
    /// At every call.
    Calls,
}

/// How the time of one process relates to that of another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timing {
    /// There is one time, so timers fire in the order in which they are due.
    Shared,
    /// Each has its own, so timers fire in any order. It suits a protocol that compares no clocks:
    /// there it allows more executions, in far fewer states.
    Apart,
    /// There is one time, and it passes only when nothing else can happen. Whatever is to take long
    /// needs a fault for that.
    Idle,
}

/// What a run is started to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Workload {
    Release,
    Propose,
    /// `lock run` around two commands.
    Lock,
    /// `runs cancel` of the first run.
    Cancel,
}

/// How much of what runs keep is on the remote. The rest is in each process's memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RemoteState {
    /// The release lock alone: `state.ledger` is off.
    Lock,
    /// The ledger and the run leases too. Those outlast the execution, unless a clock is ahead.
    Ledger,
    /// The named locks alone, with their heartbeats.
    NamedLocks,
    /// Records too, and every lease has its heartbeat.
    Everything,
}

impl RemoteState {
    pub(crate) fn has_heartbeats(self) -> bool {
        matches!(self, Self::NamedLocks | Self::Everything)
    }
}

/// The workers of the runs. The rerun does without.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pool {
    pub(crate) workers: usize,
    pub(crate) capacity: usize,
    pub(crate) build: RunOnly,
    pub(crate) publish: RunOnly,
    pub(crate) retries: u32,
    pub(crate) restarts: bool,
    /// Whether the first package is built on the orchestrator, whatever `build` says.
    pub(crate) builds_first_here: bool,
}

/// `review: true`. The last run releases, and the others propose.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reviewing {
    /// How often a reviewer may merge, each time at any moment.
    pub(crate) merges: usize,
    /// What a commit from outside changes without calling for a release. Otherwise it is a fix.
    pub(crate) refactored: Option<Refactored>,
}

/// The file that a refactoring rewrites.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Refactored {
    /// The source of a package.
    Source,
    /// The script that every build reads, outside all packages.
    BuildScript,
}

/// How often the timers of one process fire. Without a bound, a search with a poller never ends.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Wakeups {
    /// This many fire at any time. After them the process is parked until the remote changes.
    pub(crate) free: u32,
    /// After this many, one fires only when nothing else in the world can happen.
    pub(crate) most: u32,
}

/// The givens of an execution.
#[derive(Debug, Clone)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent of each other")]
pub(crate) struct Setup {
    pub(crate) project: Project,
    /// The machine of each run. Each has a clone of its own, and those on one machine share a lease.
    pub(crate) machines: Vec<usize>,
    /// What the first run does, and what the others do.
    pub(crate) workloads: [Workload; 2],
    pub(crate) remote_state: RemoteState,
    /// Whether a run waits a little for a lock that is held.
    pub(crate) waits: bool,
    /// Whether a run reads its lease between renewals. Each read is a timer more for a search.
    pub(crate) polls_for_cancel: bool,
    /// `lock.takeover`
    pub(crate) takes_over: bool,
    pub(crate) pool: Option<Pool>,
    pub(crate) review: Option<Reviewing>,
    /// In a fleet each package has a repository, and each run has those that are listed for it.
    pub(crate) fleets: Vec<Range<usize>>,
    /// Whether the second run names its repositories in the opposite order.
    pub(crate) has_opposite_orders: bool,
    pub(crate) faults: Vec<Fault>,
    /// The call before which things go one way only, and nothing but a clock is wrong.
    pub(crate) opening: Option<Topic>,
    pub(crate) fault_points: FaultPoints,
    pub(crate) timing: Timing,
    pub(crate) wakeups: Wakeups,
    /// Whether a version that reaches the registry twice is a violation. The lock does not promise it.
    pub(crate) demands_single_publication: bool,
}

impl Setup {
    /// `runs` releases of a chain of `packages`, each on its own machine, open to every fault.
    pub(crate) fn new(runs: usize, packages: usize) -> Self {
        Self {
            project: Project::chain(packages),
            machines: (0..runs).collect(),
            workloads: [Workload::Release; 2],
            remote_state: RemoteState::Lock,
            waits: false,
            polls_for_cancel: false,
            takes_over: false,
            pool: None,
            review: None,
            fleets: Vec::new(),
            has_opposite_orders: false,
            faults: Fault::ALL.to_vec(),
            opening: None,
            fault_points: FaultPoints::Effects,
            timing: Timing::Shared,
            wakeups: Wakeups { free: 8, most: 16 },
            demands_single_publication: false,
        }
    }

    /// A run for each of `fleets`. The repositories push only tags, so they can share one branch.
    pub(crate) fn of_fleets(fleets: &[Range<usize>]) -> Self {
        let size = fleets.iter().map(|members| members.end).max().unwrap_or(1);
        let mut project = Project::apart(size);
        project.commit.mode = CommitMode::PushTags;
        Self { project, fleets: fleets.into(), ..Self::new(fleets.len(), size) }
    }

    /// Two fleets of the same two repositories, which name them in opposite orders and both wait.
    pub(crate) fn of_crossed_fleets() -> Self {
        let fleets = Self::of_fleets(&[0..2, 0..2]).due_only(Package::UI);
        Self { has_opposite_orders: true, waits: true, ..fleets }
    }

    /// Takes the edges between the packages out, and gives each a change of its own.
    pub(crate) fn unrelated(self) -> Self {
        Self { project: Project::apart(self.project.providers.len()), ..self }
    }

    pub(crate) fn one_at_a_time(mut self) -> Self {
        self.project.slots = 1;
        self
    }

    /// Has the first signal to a worker kill it, and start another on its state folder.
    pub(crate) fn restarting(self) -> Self {
        Self { pool: self.pool.map(|pool| Pool { restarts: true, ..pool }), ..self }
    }

    /// Turns review on, with the ledger, and lets a reviewer make this many `merges`.
    pub(crate) fn reviewed(self, merges: usize) -> Self {
        let mut setup = self.with_ledger(WhenUnknown::Default);
        setup.project.commit = setup.project.commit.reviewed();
        Self { review: Some(Reviewing { merges, refactored: None }), ..setup }
    }

    pub(crate) fn with_refactorings(self, of: Refactored) -> Self {
        Self { review: self.review.map(|it| Reviewing { refactored: Some(of), ..it }), ..self }
    }

    /// Makes the packages one fixed group with one tag.
    pub(crate) fn sharing_a_tag(mut self) -> Self {
        self.project.shares_tag = true;
        self
    }

    /// Whether nothing in the configuration gives up what dispat promises by default.
    pub(crate) fn keeps_the_promise(&self) -> bool {
        self.remote_state != RemoteState::Lock
            && self.project.when_unknown != WhenUnknown::PublishAgain
    }

    /// Leaves only `package` to release. Every repository is still locked and checked.
    pub(crate) fn due_only(mut self, package: Package) -> Self {
        self.project.changes.retain(|change| change.package == package);
        self
    }

    pub(crate) fn repositories(&self) -> Range<usize> {
        0..self.fleets.iter().map(|members| members.end).max().unwrap_or(1)
    }

    /// The repositories that `pid` works on. Recovery has them all.
    pub(crate) fn members(&self, pid: Pid) -> Range<usize> {
        self.fleets.get(pid.0).cloned().unwrap_or_else(|| self.repositories())
    }

    /// Keeps the ledger, with this way of settling what is in `when_unknown`.
    pub(crate) fn with_ledger(self, when_unknown: WhenUnknown) -> Self {
        let mut project = Project { when_unknown, ..self.project };
        project.commit.replaces_remote_releases &= when_unknown != WhenUnknown::Default;
        let demands_single_publication =
            matches!(when_unknown, WhenUnknown::Verify | WhenUnknown::Refuse);
        Self { project, remote_state: RemoteState::Ledger, demands_single_publication, ..self }
    }

    /// `runs` runs that take one named lock, of which each renews at most twice unless it must.
    pub(crate) fn locking(runs: usize) -> Self {
        let (workloads, wakeups) = ([Workload::Lock; 2], Wakeups { free: 2, most: 2 });
        let setup = Self::new(runs, 1).without(Fault::MovedBranch);
        Self { workloads, remote_state: RemoteState::Everything, wakeups, ..setup }
    }

    /// Leaves the leases and the records of those runs out.
    pub(crate) fn unrecorded(self) -> Self {
        Self { remote_state: RemoteState::NamedLocks, ..self }
    }

    /// Has every run but the first cancel that one. Such a command holds nothing, so a panic may
    /// simply end it.
    pub(crate) fn cancelling(self) -> Self {
        Self { workloads: [Workload::Lock, Workload::Cancel], ..self }.without(Fault::Panic)
    }

    /// Has each run look for a request to cancel it, as often as it does outside the simulator.
    pub(crate) fn polling_for_cancel(self) -> Self {
        Self { polls_for_cancel: true, ..self }
    }

    pub(crate) fn workload(&self, pid: Pid) -> Workload {
        if self.review.is_some() && pid.0 + 1 < self.machines.len() {
            return Workload::Propose;
        }
        self.workloads[usize::from(pid != Pid::A && self.role(pid) == Role::Run)]
    }

    pub(crate) fn releases(&self) -> bool {
        self.workloads[0] == Workload::Release
    }

    pub(crate) fn only(self, faults: &[Fault]) -> Self {
        Self { faults: faults.into(), ..self }
    }

    pub(crate) fn on_one_machine(mut self) -> Self {
        self.machines.fill(0);
        self
    }

    /// Adds one-slot `workers`, which get the builds and the publications as said.
    pub(crate) fn delegating(self, workers: usize, builds: bool, publications: bool) -> Self {
        let [build, publish] = [builds, publications]
            .map(|leaves| if leaves { RunOnly::Worker } else { RunOnly::Orchestrator });
        let pool = Some(Pool {
            workers,
            capacity: 1,
            build,
            publish,
            retries: 0,
            restarts: false,
            builds_first_here: false,
        });
        Self { pool, timing: Timing::Idle, ..self }
    }

    pub(crate) fn with_retries(self, retries: u32) -> Self {
        Self { pool: self.pool.map(|pool| Pool { retries, ..pool }), ..self }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.pool.map_or(0, |pool| pool.capacity)
    }

    pub(crate) fn workers(&self) -> impl Iterator<Item = Pid> + use<> {
        self.pids().skip(self.machines.len() + 2)
    }

    pub(crate) fn without(mut self, fault: Fault) -> Self {
        self.faults.retain(|other| *other != fault);
        self
    }

    /// Whether the runs differ in nothing but their names.
    pub(crate) fn is_symmetric(&self) -> bool {
        let mut runs = (0..self.machines.len()).map(Pid);
        self.workloads[0] == self.workloads[1]
            && self.fleets.is_empty()
            && self.review.is_none()
            && !runs.any(|pid| self.shares_machine(pid))
    }

    pub(crate) fn pids(&self) -> impl Iterator<Item = Pid> + use<> {
        (0..self.machines.len() + 2 + self.pool.map_or(0, |pool| pool.workers)).map(Pid)
    }

    pub(crate) fn role(&self, pid: Pid) -> Role {
        match pid.0.checked_sub(self.machines.len()) {
            None => Role::Run,
            Some(0) => Role::Operator,
            Some(1) => Role::Rerun,
            Some(_) => Role::Worker,
        }
    }

    pub(crate) fn machine(&self, pid: Pid) -> usize {
        self.machines.get(pid.0).copied().unwrap_or(self.machines.len())
    }

    pub(crate) fn host(&self, pid: Pid) -> String {
        format!("ci-{}", self.machine(pid) + 1)
    }

    /// Whether another run is on the machine of `pid`.
    pub(crate) fn shares_machine(&self, pid: Pid) -> bool {
        self.machines.iter().filter(|machine| **machine == self.machine(pid)).count() > 1
    }

    pub(crate) fn name(&self, pid: Pid) -> &'static str {
        match self.role(pid) {
            Role::Run => &"ABCDEFGH"[pid.0..=pid.0],
            Role::Operator => "operator",
            Role::Rerun => "rerun",
            Role::Worker => ["w1", "w2", "w3"][pid.0 - self.machines.len() - 2],
        }
    }
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |number: usize, noun: &str| {
            format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
        };
        let machines: std::collections::BTreeSet<_> = self.machines.iter().collect();
        let runs = count(self.machines.len(), "run");
        let packages = count(self.project.providers.len(), "package");
        let subject = if self.releases() { &packages } else { "a named lock" };
        write!(f, "{runs} on {}, {subject}", count(machines.len(), "machine"))?;
        let when_unknown = self.project.when_unknown;
        let traits = [
            (self.releases() && self.remote_state != RemoteState::Lock, "a ledger"),
            (self.releases() && when_unknown == WhenUnknown::Verify, "verifyPublish"),
            (self.releases() && when_unknown == WhenUnknown::Refuse, "onUnknown: refuse"),
            (self.releases() && when_unknown == WhenUnknown::PublishAgain, "onUnknown: publish"),
            (self.releases() && self.project.shares_tag, "a shared tag"),
            (self.releases() && self.takes_over, "takeover"),
            (!self.fleets.is_empty(), "a repository for each"),
            (self.has_opposite_orders, "opposite orders"),
            (self.review.is_some(), "review"),
            (self.review.is_some_and(|it| it.refactored.is_some()), "refactorings"),
            (self.waits, "--wait"),
            (self.pool.is_some_and(|pool| pool.restarts), "a restart"),
            (self.workloads[1] == Workload::Cancel, "a cancellation"),
        ];
        for (_, name) in traits.iter().filter(|(holds, _)| *holds) {
            write!(f, ", {name}")?;
        }
        if let Some(pool) = self.pool {
            write!(f, ", {}", count(pool.workers, "worker"))?;
        }
        if self.opening.is_some() {
            f.write_str(", from the publication on")?;
        }
        if let few @ [_, _] = &self.faults[..] {
            write!(f, ", only {} and {}", few[0], few[1])?;
        } else if !self.faults.contains(&Fault::Panic) {
            f.write_str(", no panics")?;
        }
        if self.fault_points == FaultPoints::Calls {
            f.write_str(", faults at every call")?;
        }
        Ok(())
    }
}
