//! The worlds that `check` searches to the end, and how many faults it allows in each.

use dispat_core::protocols::mail::Work;

use crate::call::Topic;
use crate::case::Case;
use crate::family::Family;
use crate::fault::Fault;
use crate::mail::Word;
use crate::project::{Doubt, Package};
use crate::search::{Limits, Survey, search};
use crate::setup::{Grain, Keeping, Setup, Timing};

/// A world that is small enough to be searched whole.
#[derive(Debug, Clone, Copy)]
pub struct Scope {
    /// What the command line calls it.
    pub name: &'static str,
    /// The most faults in one execution.
    pub faults: usize,
    setup: fn() -> Setup,
}

impl Scope {
    /// All of them, the largest of each kind first.
    pub const ALL: &[Self] = &[
        Self { name: "two-runs", faults: 3, setup: || Setup::new(2, 1).without(Fault::Panic) },
        Self { name: "three-runs", faults: 2, setup: || Setup::new(3, 1).without(Fault::Panic) },
        Self { name: "two-packages", faults: 2, setup: || Setup::new(2, 2).without(Fault::Panic) },
        Self { name: "panics", faults: 2, setup: || Setup::new(2, 1) },
        Self { name: "one-machine", faults: 2, setup: || Setup::new(2, 1).on_one_machine() },
        Self {
            name: "every-call",
            faults: 1,
            setup: || Setup { grain: Grain::Calls, ..Setup::new(1, 2) },
        },
        Self { name: "fleets", faults: 2, setup: || overlapping_fleets() },
        Self {
            name: "fleets-ledger",
            faults: 1,
            setup: || overlapping_fleets().with_ledger(Doubt::Verify),
        },
        Self {
            name: "fleets-waiting",
            faults: 1,
            setup: || Setup { waits: true, ..overlapping_fleets() },
        },
        Self {
            name: "fleets-crossed",
            faults: 1,
            setup: || Setup::of_crossed_fleets().without(Fault::Panic).without(Fault::MovedBranch),
        },
        Self {
            name: "defaults",
            faults: 2,
            setup: || Setup::new(2, 2).with_ledger(Doubt::Default).without(Fault::Panic),
        },
        Self {
            name: "defaults-panics",
            faults: 2,
            setup: || Setup::new(2, 1).with_ledger(Doubt::Default),
        },
        Self {
            name: "shared-tag",
            faults: 2,
            setup: || {
                Setup::new(2, 2).with_ledger(Doubt::Default).sharing_a_tag().without(Fault::Panic)
            },
        },
        Self {
            name: "ledger",
            faults: 2,
            setup: || Setup::new(2, 2).with_ledger(Doubt::Verify).without(Fault::Panic),
        },
        Self {
            name: "ledger-refuse",
            faults: 2,
            setup: || Setup::new(2, 1).with_ledger(Doubt::Refuse).without(Fault::Panic),
        },
        Self {
            name: "ledger-publish",
            faults: 2,
            setup: || Setup::new(2, 1).with_ledger(Doubt::PublishAgain),
        },
        Self {
            name: "ledger-calls",
            faults: 2,
            setup: || Setup { grain: Grain::Calls, ..Setup::new(1, 1).with_ledger(Doubt::Verify) },
        },
        Self {
            name: "takeover",
            faults: 2,
            setup: || Setup {
                takes_over: true,
                ..Setup::new(2, 1).with_ledger(Doubt::Verify).without(Fault::Panic)
            },
        },
        Self {
            name: "waiting",
            faults: 1,
            setup: || Setup { waits: true, ..Setup::new(2, 1).with_ledger(Doubt::Verify) },
        },
        Self {
            name: "named-lock",
            faults: 1,
            setup: || Setup::locking(2).unrecorded().without(Fault::Panic),
        },
        Self { name: "run-record", faults: 1, setup: || Setup::locking(1) },
        Self {
            name: "cancel",
            faults: 1,
            setup: || Setup::locking(2).cancelling().only(&[Fault::Death, Fault::ClockAhead]),
        },
        Self {
            name: "worker-ledger",
            faults: 1,
            setup: || Setup::new(1, 1).with_ledger(Doubt::Verify).delegating(1, false, true),
        },
        Self {
            name: "worker-defaults",
            faults: 1,
            setup: || Setup::new(1, 1).with_ledger(Doubt::Default).delegating(1, false, true),
        },
        Self {
            name: "worker-publish",
            faults: 2,
            setup: || Setup {
                opening: Some(Topic::Post(Work::Publish, Word::Assignment)),
                ..Setup::new(1, 1).delegating(1, false, true).without(Fault::Panic)
            },
        },
        Self {
            name: "worker-release",
            faults: 1,
            setup: || Setup::new(1, 1).delegating(1, true, true),
        },
    ];

    /// Its world.
    pub fn case(&self) -> Case {
        let mut setup = (self.setup)();
        // Leases compare clocks, which the other protocols do only through a skew.
        if setup.pool.is_none() && setup.releases() {
            setup.timing = Timing::Apart;
        }
        Case { name: format!("scope:{}", self.name), setup, flaw: None }
    }

    /// What it is about.
    pub fn family(&self) -> Family {
        match (self.setup)() {
            Setup { pool: Some(_), .. } => Family::Workers,
            Setup { keeping: Keeping::Lock, .. } => Family::Lock,
            _ => Family::State,
        }
    }

    /// The size of its world, in words.
    pub fn describe(&self) -> String {
        (self.setup)().to_string()
    }

    /// Searches it.
    pub fn check(&self, limits: Limits) -> Survey {
        search(&self.case(), limits)
    }
}

/// Two fleets that both want to release the repository they share. A commit from outside would
/// make a second package due, and the orders of two publications are left to the swarm.
fn overlapping_fleets() -> Setup {
    let fleets = Setup::of_fleets(&[0..2, 1..3]).due_only(Package::UI);
    fleets.without(Fault::Panic).without(Fault::MovedBranch)
}
