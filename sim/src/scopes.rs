//! The worlds that `check` searches to the end, and how many faults it allows in each.

use dispat_core::protocols::mail::Work;

use crate::call::Topic;
use crate::case::Case;
use crate::fault::Fault;
use crate::mail::MessageKind;
use crate::mark::Family;
use crate::project::{Package, WhenUnknown};
use crate::search::{Limits, SearchResult, search};
use crate::setup::{FaultPoints, Refactored, RemoteState, Setup, Timing};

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
        Self::new("two-runs", 3, || Setup::new(2, 1).without(Fault::Panic)),
        Self::new("three-runs", 2, || Setup::new(3, 1).without(Fault::Panic)),
        Self::new("two-packages", 2, || Setup::new(2, 2).without(Fault::Panic)),
        Self::new("panics", 2, || Setup::new(2, 1)),
        Self::new("one-machine", 2, || Setup::new(2, 1).on_one_machine()),
        Self::new("every-call", 1, || Setup {
            fault_points: FaultPoints::Calls,
            ..Setup::new(1, 2)
        }),
        Self::new("fleets", 2, overlapping_fleets),
        Self::new("fleets-ledger", 1, || overlapping_fleets().with_ledger(WhenUnknown::Verify)),
        Self::new("fleets-waiting", 1, || Setup { waits: true, ..overlapping_fleets() }),
        Self::new("fleets-crossed", 1, || {
            Setup::of_crossed_fleets().without(Fault::Panic).without(Fault::MovedBranch)
        }),
        Self::new("defaults", 2, || {
            Setup::new(2, 2).with_ledger(WhenUnknown::Default).without(Fault::Panic)
        }),
        Self::new("defaults-panics", 2, || Setup::new(2, 1).with_ledger(WhenUnknown::Default)),
        Self::new("shared-tag", 2, || {
            Setup::new(2, 2).with_ledger(WhenUnknown::Default).sharing_a_tag().without(Fault::Panic)
        }),
        Self::new("ledger", 2, || {
            Setup::new(2, 2).with_ledger(WhenUnknown::Verify).without(Fault::Panic)
        }),
        Self::new("groups", 1, || {
            let setup = Setup::new(1, 2).unrelated().with_ledger(WhenUnknown::Default);
            Setup { opening: Some(Topic::ReadLock), ..setup.without(Fault::Panic) }
        }),
        Self::new("reservations", 1, || {
            Setup::new(2, 2)
                .unrelated()
                .one_at_a_time()
                .with_ledger(WhenUnknown::Verify)
                .without(Fault::Panic)
        }),
        Self::new("ledger-refuse", 2, || {
            Setup::new(2, 1).with_ledger(WhenUnknown::Refuse).without(Fault::Panic)
        }),
        Self::new("ledger-publish", 2, || Setup::new(2, 1).with_ledger(WhenUnknown::PublishAgain)),
        Self::new("ledger-calls", 2, || Setup {
            fault_points: FaultPoints::Calls,
            ..Setup::new(1, 1).with_ledger(WhenUnknown::Verify)
        }),
        Self::new("takeover", 2, || Setup {
            takes_over: true,
            ..Setup::new(2, 1).with_ledger(WhenUnknown::Verify).without(Fault::Panic)
        }),
        Self::new("waiting", 1, || Setup {
            waits: true,
            ..Setup::new(2, 1).with_ledger(WhenUnknown::Verify)
        }),
        Self::new("review", 1, || Setup::new(3, 1).reviewed(2).without(Fault::Panic)),
        Self::new("review-slips", 2, || {
            let setup = Setup::new(2, 2).reviewed(1).with_refactorings(Refactored::Source);
            setup.only(&[Fault::MovedBranch, Fault::Death])
        }),
        Self::new("named-lock", 1, || Setup::locking(2).unrecorded().without(Fault::Panic)),
        Self::new("run-record", 1, || Setup::locking(1)),
        Self::new("cancel", 1, || {
            Setup::locking(2).cancelling().only(&[Fault::Death, Fault::ClockAhead])
        }),
        Self::new("cancel-poll", 1, || {
            let setup = Setup::locking(2).cancelling().polling_for_cancel();
            setup.only(&[Fault::Death, Fault::FailedRead])
        }),
        Self::new("worker-ledger", 1, || {
            Setup::new(1, 1).with_ledger(WhenUnknown::Verify).delegating(1, false, true)
        }),
        Self::new("worker-defaults", 1, || {
            Setup::new(1, 1).with_ledger(WhenUnknown::Default).delegating(1, false, true)
        }),
        Self::new("worker-publish", 2, || Setup {
            opening: Some(Topic::Message(Work::Publish, MessageKind::Assignment)),
            ..Setup::new(1, 1).delegating(1, false, true).without(Fault::Panic)
        }),
        Self::new("worker-restart", 2, || {
            let setup = Setup::new(1, 1).with_ledger(WhenUnknown::Default);
            setup
                .delegating(1, false, true)
                .restarting()
                .only(&[Fault::Interrupt, Fault::LateWrite])
        }),
        Self::new("worker-release", 1, || Setup::new(1, 1).delegating(1, true, true)),
    ];

    const fn new(name: &'static str, faults: usize, setup: fn() -> Setup) -> Self {
        Self { name, faults, setup }
    }

    /// Its world.
    pub fn case(&self) -> Case {
        let mut setup = (self.setup)();
        // Leases compare clocks, which the other protocols do only through a skew.
        if setup.pool.is_none() && setup.releases() {
            setup.timing = Timing::Apart;
        }
        Case { name: format!("scope:{}", self.name), setup, bug: None }
    }

    /// What it is about.
    pub fn family(&self) -> Family {
        match (self.setup)() {
            Setup { pool: Some(_), .. } => Family::Workers,
            Setup { remote_state: RemoteState::Lock, .. } => Family::Lock,
            _ => Family::State,
        }
    }

    /// The size of its world, in words.
    pub fn describe(&self) -> String {
        (self.setup)().to_string()
    }

    /// Searches it.
    pub fn check(&self, limits: Limits) -> SearchResult {
        search(&self.case(), limits)
    }
}

/// Two fleets that both want to release the repository they share. A commit from outside would
/// make a second package due, and the orders of two publications are left to the swarm.
fn overlapping_fleets() -> Setup {
    let fleets = Setup::of_fleets(&[0..2, 1..3]).due_only(Package::UI);
    fleets.without(Fault::Panic).without(Fault::MovedBranch)
}
