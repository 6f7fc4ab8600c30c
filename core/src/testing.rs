//! What the unit tests share.

pub(crate) mod ports;

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` on every run, with no file left behind.
pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
