//! Many seeded executions, in worlds too large to search whole.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::call::Topic;
use crate::effect::Effect;
use crate::execution::{MadeMove, play};
use crate::mark::{Family, Mark};
use crate::parallel;
use crate::seed::Seed;
use crate::setup::Role;
use crate::trace::extend_digest;

/// One seed in this many is run twice, and must do the same both times.
const SAMPLE: u64 = 63;

/// How many seeds a thread takes at once, and how many such batches make a round for each thread.
const BATCH: u64 = 64;

/// Which seeds a swarm runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SeedMix {
    /// Those of one family.
    Only(Family),
    /// Those with a ledger, of which one in sixteen has workers. That one takes about as long as the rest.
    Usual,
}

impl SeedMix {
    fn seed(self, number: u64) -> Seed {
        let family = match self {
            Self::Only(family) => family,
            Self::Usual if number % 16 == 15 => Family::Workers,
            Self::Usual => Family::State,
        };
        Seed { number, family }
    }
}

/// What a number of seeds have come to.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SwarmResult {
    /// The seeds that have been run.
    pub seeds: u64,
    /// The releases that were started, those that were refused or killed included.
    pub runs: u64,
    /// The releases that took the lock, published something and ended.
    pub releases: u64,
    /// The faults that struck.
    pub faults: u64,
    /// The rare branches that were reached.
    pub marks: BTreeSet<Mark>,
    /// The seeds that broke a promise.
    pub violating: Vec<Seed>,
    /// The seeds that did something else when they were run again.
    pub unrepeatable: Vec<Seed>,
}

impl SwarmResult {
    /// Whether no seed has failed.
    pub fn is_clean(&self) -> bool {
        self.violating.is_empty() && self.unrepeatable.is_empty()
    }

    fn add(&mut self, other: Self) {
        self.seeds += other.seeds;
        self.runs += other.runs;
        self.releases += other.releases;
        self.faults += other.faults;
        self.marks.extend(other.marks);
        self.violating.extend(other.violating);
        self.unrepeatable.extend(other.unrepeatable);
    }

    fn run(&mut self, seed: Seed) {
        let (case, mut random) = seed.draw();
        let is_sampled = seed.number.is_multiple_of(SAMPLE);
        let (mut digest, mut publishers) = (0, BTreeSet::new());
        let watch = |played: MadeMove<'_>| {
            let made = played.moves[played.choice];
            if is_sampled {
                digest = extend_digest(digest, made, played.effects);
            }
            self.faults += u64::from(made.is_fault());
            for effect in played.effects {
                match effect {
                    Effect::Asked(_, request) if request.topic() == Topic::TakeLease => {
                        self.runs += 1;
                    }
                    Effect::Published(pid, _) | Effect::Tagged(pid, _) => {
                        publishers.insert(*pid);
                    }
                    Effect::Exited(pid, _) => {
                        let is_run = case.setup.role(*pid) != Role::Worker;
                        self.releases += u64::from(is_run && publishers.contains(pid));
                    }
                    Effect::Marked(mark) => drop(self.marks.insert(*mark)),
                    _ => {}
                }
            }
        };
        let faults = random.faults_left;
        let verdict = play(&case.setup, case.program(), faults, |it| random.choose(it), watch);
        self.seeds += 1;
        if verdict.is_err() {
            self.violating.push(seed);
        }
        if is_sampled && seed.trace().digest() != digest {
            self.unrepeatable.push(seed);
        }
    }
}

/// Runs `seeds` on `threads` threads, in rounds. It reports to `progress` after each round, and
/// stops after the first in which a seed fails.
pub fn swarm(
    seeds: Range<u64>,
    mix: SeedMix,
    threads: usize,
    mut progress: impl FnMut(&SwarmResult),
) -> SwarmResult {
    let (mut totals, mut next) = (SwarmResult::default(), seeds.start);
    while next < seeds.end && totals.is_clean() {
        let batches = std::iter::from_fn(|| {
            let batch = next..seeds.end.min(next.saturating_add(BATCH));
            next = batch.end;
            (!batch.is_empty()).then_some(batch)
        });
        let round: Vec<_> =
            (0..BATCH).flat_map(|_| 0..threads).zip(batches).map(|(_, batch)| batch).collect();
        let run_batch = |batch: &Range<u64>| {
            let mut totals = SwarmResult::default();
            batch.clone().for_each(|number| totals.run(mix.seed(number)));
            totals
        };
        for part in parallel::map(threads, &round, run_batch) {
            totals.add(part);
        }
        progress(&totals);
    }
    totals
}
