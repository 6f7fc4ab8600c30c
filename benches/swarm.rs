//! How many whole releases the simulator runs in a second under the lock alone, on one core and on all of them.
//!
//! `cargo bench --bench swarm` prints a table, and fails if a seed does or the rate is too low.
#![expect(clippy::print_stdout, reason = "the table is the result")]

use std::time::Instant;

const SEEDS_PER_CORE: u64 = 50_000;
/// The fewest releases that a core must run in a second.
const TARGET: u128 = 2_000;

fn main() -> Result<(), String> {
    // `cargo test --all-targets` runs this too, without the flag and without optimization.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    println!("| Cores |  Releases | Each second, per core | Against one core |");
    println!("|------:|----------:|----------------------:|-----------------:|");
    let mut alone = None;
    for cores in [1, sim::parallel::cores()] {
        let started = Instant::now();
        let totals = sim::swarm(
            0..SEEDS_PER_CORE * cores as u64,
            sim::SeedMix::Only(sim::Family::Lock),
            cores,
            |_| {},
        );
        let core_micros = started.elapsed().as_micros() * cores as u128;
        let (releases, rate) =
            (totals.releases, u128::from(totals.releases) * 1_000_000 / core_micros);
        if !totals.is_clean() || rate < TARGET {
            return Err(format!("{rate} releases a second per core, in {totals:?}"));
        }
        let percent = rate * 100 / *alone.get_or_insert(rate);
        println!("| {cores:5} | {releases:9} | {rate:21} | {percent:14} % |");
    }
    Ok(())
}
