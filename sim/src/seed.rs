//! Drawing a project, a pool, a mix of faults and a schedule from one number.

use std::fmt;
use std::num::NonZeroUsize;

use dispat_core::model::workspace::{Awaited, CommitMode, CommitSettings, Relation, RunOnly};
use fastrand::Rng;

use crate::call::Topic;
use crate::case::Case;
use crate::family::Family;
use crate::fault::Fault;
use crate::moves::{Action, Move, Subject};
use crate::project::{Change, Doubt, Package, Project};
use crate::setup::{Grain, Keeping, Pid, Pool, Setup, Timing, Workload};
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
        let (case, mut dice) = self.draw();
        Trace::record(&case, |moves| dice.choose(moves))
    }

    pub(crate) fn draw(self) -> (Case, Dice) {
        let mut rng = Rng::with_seed(self.number);
        let runs = rng.usize(1..=4).min(rng.usize(2..=4));
        let mut setup = Setup {
            project: project(&mut rng),
            machines: (0..runs).map(|run| if rng.u8(..4) == 0 { 0 } else { run }).collect(),
            // Leaving kinds out lets the others go deeper than they would in an even mix.
            faults: Fault::ALL.iter().copied().filter(|_| rng.bool()).collect(),
            grain: if rng.u8(..4) == 0 { Grain::Calls } else { Grain::Effects },
            timing: if rng.bool() { Timing::Shared } else { Timing::Apart },
            ..Setup::new(runs, 1)
        };
        if self.family != Family::Lock {
            setup = with_state(setup, &mut rng);
        }
        if self.family == Family::State && rng.u8(..16) == 0 {
            let (workloads, keeping) = ([Workload::Lock; 2], Keeping::Everything);
            setup = Setup { workloads, keeping, timing: Timing::Shared, ..setup };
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
            (setup.pool, setup.timing) =
                (Some(Pool { workers, capacity, build, publish, retries }), Timing::Idle);
        }
        let faults = rng.usize(..=8);
        (Case { name: self.to_string(), setup, flaw: None }, Dice::new(rng, faults))
    }
}

fn with_state(setup: Setup, rng: &mut Rng) -> Setup {
    let doubt = match rng.u8(..8) {
        0..3 => Doubt::Default,
        3..6 => Doubt::Verify,
        6 => Doubt::Refuse,
        _ => Doubt::PublishAgain,
    };
    let mut setup =
        Setup { waits: rng.u8(..3) == 0, takes_over: rng.u8(..3) == 0, ..setup.with_ledger(doubt) };
    if rng.u8(..3) == 0 {
        (setup.keeping, setup.project.guards_builds) = (Keeping::Everything, rng.u8(..4) == 0);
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
    let project = Project { doubt: setup.project.doubt, ..Setup::of_fleets(&fleets).project };
    // A takeover asks the entry's store for the holder's lease, and is checked without fleets.
    Setup { project, fleets, has_opposite_orders: rng.bool(), takes_over: false, ..setup }
}

fn project(rng: &mut Rng) -> Project {
    // Most bugs show in a small graph, and those take the least time.
    let size = rng.usize(1..=Package::MOST).min(rng.usize(1..=Package::MOST));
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
        guards_builds: false,
        shares_tag: false,
        doubt: Doubt::Default,
    }
}

/// Chooses at random.
pub(crate) struct Dice {
    rng: Rng,
    pub(crate) faults_left: usize,
    /// One in this many chances of a fault is taken.
    calm: u32,
    /// For about this many moves one process goes on alone. An even choice would keep the runs in
    /// step, and none would ever overtake another.
    patience: u32,
    running: Option<Pid>,
}

impl Dice {
    /// Dice that let at most `faults` faults strike.
    pub(crate) fn new(mut rng: Rng, faults: usize) -> Self {
        let (calm, patience) = (2 << rng.u8(..4), 2 << rng.u8(..7));
        Self { rng, faults_left: faults, calm, patience, running: None }
    }

    pub(crate) fn choose(&mut self, moves: &[Move]) -> usize {
        let ordinary = moves.partition_point(|it| !it.is_fault());
        if self.faults_left > 0 && ordinary < moves.len() {
            let choice = self.rng.usize(ordinary..moves.len());
            // What is on offer at every move would crowd out what is on offer at a few.
            let is_common = matches!(moves[choice].event.topic, Topic::Whole | Topic::Chore);
            if self.rng.u32(..self.calm * if is_common { 8 } else { 1 }) == 0 {
                self.faults_left -= 1;
                return choice;
            }
        }
        let goes_on = |at: &usize| {
            let Move { event, subject } = moves[*at];
            event.pid == self.running
                && event.action != Action::Recover
                && !matches!(subject, Subject::Stray(_))
        };
        let own = (0..ordinary).filter(goes_on);
        let count = own.clone().count();
        let stays = count > 0 && self.rng.u32(..self.patience) != 0;
        let choice = stays.then(|| own.clone().nth(self.rng.usize(..count))).flatten();
        let choice = choice.unwrap_or_else(|| self.rng.usize(..ordinary));
        self.running = moves[choice].event.pid;
        choice
    }
}
