//! Drawing a project, a pool, a mix of faults and a schedule from one number.

use std::fmt;
use std::num::NonZeroUsize;

use dispat_core::model::workspace::{Awaited, CommitMode, CommitSettings, Relation, RunOnly};
use fastrand::Rng;

use crate::call::Topic;
use crate::case::Case;
use crate::fault::Fault;
use crate::mark::Family;
use crate::moves::{Action, Move, Subject};
use crate::project::{Change, Package, Project, WhenUnknown};
use crate::setup::{FaultPoints, Pid, Pool, RemoteState, Setup, Timing, Workload};
use crate::trace::Trace;

/// The number that an execution is drawn from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seed {
    /// The number.
    pub number: u64,
    /// How much its runs do. Each family has all that the one before has.
    pub family: Family,
}

impl fmt::Display for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.family {
            Family::Lock => "lock",
            Family::State => "seed",
            Family::Workers => "pool",
        };
        write!(f, "{kind}:{}", self.number)
    }
}

impl Seed {
    /// Its world.
    pub fn case(self) -> Case {
        self.draw().0
    }

    /// Its execution.
    pub fn trace(self) -> Trace {
        let (case, mut random) = self.draw();
        Trace::record(&case, |moves| random.choose(moves))
    }

    pub(crate) fn draw(self) -> (Case, RandomScheduler) {
        let mut rng = Rng::with_seed(self.number);
        let runs = rng.usize(1..=4).min(rng.usize(2..=4));
        let mut setup = Setup {
            project: project(&mut rng),
            machines: (0..runs).map(|run| if rng.u8(..4) == 0 { 0 } else { run }).collect(),
            // Leaving kinds out lets the others go deeper than they would in an even mix.
            faults: Fault::ALL.iter().copied().filter(|_| rng.bool()).collect(),
            fault_points: if rng.u8(..4) == 0 { FaultPoints::Calls } else { FaultPoints::Effects },
            timing: if rng.bool() { Timing::Shared } else { Timing::Apart },
            ..Setup::new(runs, 1)
        };
        if self.family != Family::Lock {
            setup = with_state(setup, &mut rng);
        }
        if self.family == Family::State && rng.u8(..16) == 0 {
            let (workloads, remote_state) = ([Workload::Lock; 2], RemoteState::Everything);
            setup = Setup { workloads, remote_state, timing: Timing::Shared, ..setup };
            if rng.u8(..4) == 0 {
                setup = setup.cancelling();
            }
        }
        if self.family == Family::State && setup.releases() && rng.u8(..12) == 0 {
            setup = in_fleets(setup, &mut rng);
        }
        if self.family == Family::Workers {
            let places = [RunOnly::Both, RunOnly::Worker, RunOnly::Worker, RunOnly::Orchestrator];
            let [build, publish] = [(); 2].map(|()| places[rng.usize(..places.len())]);
            let (workers, capacity, retries) = (rng.usize(1..=3), rng.usize(1..=2), rng.u32(..2));
            (setup.pool, setup.timing) = (
                Some(Pool {
                    restarts: false,
                    builds_first_here: false,
                    workers,
                    capacity,
                    build,
                    publish,
                    retries,
                }),
                Timing::Idle,
            );
        }
        let faults = rng.usize(..=8);
        (Case { name: self.to_string(), setup, bug: None }, RandomScheduler::new(rng, faults))
    }
}

fn with_state(setup: Setup, rng: &mut Rng) -> Setup {
    let when_unknown = match rng.u8(..8) {
        0..3 => WhenUnknown::Default,
        3..6 => WhenUnknown::Verify,
        6 => WhenUnknown::Refuse,
        _ => WhenUnknown::PublishAgain,
    };
    let mut setup = Setup {
        waits: rng.u8(..3) == 0,
        takes_over: rng.u8(..3) == 0,
        ..setup.with_ledger(when_unknown)
    };
    if rng.u8(..3) == 0 {
        (setup.remote_state, setup.project.guards_builds) =
            (RemoteState::Everything, rng.u8(..4) == 0);
    }
    setup.project.shares_tag = rng.u8(..4) == 0;
    setup.project.commit.tags_per_push =
        NonZeroUsize::new(rng.usize(..8)).filter(|size| size.get() < 3);
    setup
}

/// Gives each run some of three repositories.
fn in_fleets(setup: Setup, rng: &mut Rng) -> Setup {
    let mut members = || [0..1, 0..2, 1..3, 0..3][rng.usize(..4)].clone();
    let fleets: Vec<_> = setup.machines.iter().map(|_| members()).collect();
    let project =
        Project { when_unknown: setup.project.when_unknown, ..Setup::of_fleets(&fleets).project };
    // A takeover asks the entry's store for the holder's lease, and is checked without fleets.
    Setup { project, fleets, has_opposite_orders: rng.bool(), takes_over: false, ..setup }
}

fn project(rng: &mut Rng) -> Project {
    // Most bugs show in a small graph, and those take the least time.
    let size = rng.usize(1..=Package::MAX).min(rng.usize(1..=Package::MAX));
    let providers =
        (0..size).map(|at| (0..at).map(Package).filter(|_| rng.bool()).collect()).collect();
    let changes = (0..rng.usize(1..=size + 1))
        .map(|_| Change { package: Package(rng.usize(..size)), propagates: rng.bool() })
        .collect();
    let mode = match rng.u8(..8) {
        0 => CommitMode::TagOnly,
        1 => CommitMode::Commit,
        2 => CommitMode::PushTags,
        _ => CommitMode::CommitAndPush,
    };
    let build_awaits = [Awaited::Nothing, Awaited::Build, Awaited::Publish][rng.usize(..3)];
    Project {
        providers,
        changes,
        commit: CommitSettings {
            mode,
            force: rng.bool(),
            replaces_remote_releases: rng.bool(),
            ..CommitSettings::default()
        },
        slots: rng.usize(1..=3),
        relation: Relation { build_awaits, is_blocking: rng.bool() },
        reverts_on_fail: rng.u8(..4) == 0,
        has_hooks: rng.u8(..4) == 0,
        ..Project::chain(size)
    }
}

/// Chooses at random.
pub(crate) struct RandomScheduler {
    rng: Rng,
    pub(crate) faults_left: usize,
    /// One in this many chances of a fault is taken.
    fault_odds: u32,
    /// For about this many moves one process goes on alone. An even choice would keep the runs in
    /// step, and none would ever overtake another.
    stretch: u32,
    running: Option<Pid>,
}

impl RandomScheduler {
    /// Dice that let at most `faults` faults strike.
    pub(crate) fn new(mut rng: Rng, faults: usize) -> Self {
        let (fault_odds, stretch) = (2 << rng.u8(..4), 2 << rng.u8(..7));
        Self { rng, faults_left: faults, fault_odds, stretch, running: None }
    }

    pub(crate) fn choose(&mut self, moves: &[Move]) -> usize {
        let ordinary = moves.partition_point(|it| !it.is_fault());
        if self.faults_left > 0 && ordinary < moves.len() {
            let choice = self.rng.usize(ordinary..moves.len());
            // What is on offer at every move would crowd out what is on offer at a few.
            let is_common = matches!(moves[choice].event.topic, Topic::Process | Topic::LocalStep);
            if self.rng.u32(..self.fault_odds * if is_common { 8 } else { 1 }) == 0 {
                self.faults_left -= 1;
                return choice;
            }
        }
        let goes_on = |at: &usize| {
            let Move { event, subject } = moves[*at];
            event.pid == self.running
                && event.action != Action::Recover
                && !matches!(subject, Subject::Orphan(_))
        };
        let own = (0..ordinary).filter(goes_on);
        let count = own.clone().count();
        let stays = count > 0 && self.rng.u32(..self.stretch) != 0;
        let choice = stays.then(|| own.clone().nth(self.rng.usize(..count))).flatten();
        let choice = choice.unwrap_or_else(|| self.rng.usize(..ordinary));
        self.running = moves[choice].event.pid;
        choice
    }
}
