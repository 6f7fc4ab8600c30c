//! The worlds that `check` searches to the end, and how many faults it allows in each.

use dispat_core::mail::Work;

use crate::call::Topic;
use crate::case::Case;
use crate::fault::Fault;
use crate::mail::Word;
use crate::search::{Limits, Survey, search};
use crate::setup::{Grain, Setup, Timing};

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
        if setup.pool.is_none() {
            setup.timing = Timing::Apart;
        }
        Case { name: format!("scope:{}", self.name), setup, flaw: None }
    }

    /// Whether its run has workers.
    pub fn has_workers(&self) -> bool {
        (self.setup)().pool.is_some()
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
