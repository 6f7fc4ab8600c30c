//! How long dispat takes to plan, against the time git takes to print what a plan is made from.
//!
//! `cargo bench --bench planning [-- <part of a case's name>]` prints a table, and fails if a plan
//! is wrong or a case misses its target.
#![expect(clippy::print_stdout, clippy::print_stderr, reason = "the table is the result")]

mod fixture;
mod fleet;
#[path = "../support/median.rs"]
mod median;
mod monorepo;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use fixture::{Fixture, Packing};
use median::median;
use monorepo::Shape;
use wait4::Wait4;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const DISPAT: &str = env!("CARGO_BIN_EXE_dispat");
const ROUNDS: usize = 5;

const SMALL: Shape = Shape { packages: 200, commits: 5_000, pending: 50, seed: 1 };
const LARGE: Shape = Shape { packages: 2_000, commits: 50_000, pending: 200, seed: 1 };

struct Case {
    name: &'static str,
    shape: Shape,
    packing: Packing,
    args: &'static str,
    /// The most that it may take, as a multiple of the floor.
    max_ratio: f64,
}

const MAX_MIB: u64 = 400;
const SMALL_STATUS: Case = Case {
    name: "small",
    shape: SMALL,
    packing: Packing::Imported,
    args: "status",
    max_ratio: 1.0,
};
const LARGE_STATUS: Case = Case { name: "large", shape: LARGE, max_ratio: 0.5, ..SMALL_STATUS };

const CASES: [Case; 6] = [
    SMALL_STATUS,
    Case {
        name: "small, empty release",
        shape: Shape { pending: 0, ..SMALL },
        args: "release",
        max_ratio: 10.0,
        ..SMALL_STATUS
    },
    LARGE_STATUS,
    Case { name: "large, `ignore`", args: "status --config ignoring.yaml", ..LARGE_STATUS },
    Case { name: "large, `discover`", args: "status --config discovering.yaml", ..LARGE_STATUS },
    Case { name: "large, repacked", packing: Packing::Repacked, ..LARGE_STATUS },
];

fn main() -> Result<()> {
    let (flags, names): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|arg| arg.starts_with('-'));
    // `cargo test --all-targets` runs this too, without the flag and without optimization.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(());
    }
    let is_wanted = |case: &str| names.is_empty() || names.iter().any(|name| case.contains(name));
    let cases: Vec<_> = CASES.iter().filter(|case| is_wanted(case.name)).collect();
    let fixtures = cases.iter().map(|case| Fixture::get(case.shape, case.packing));
    let fixtures = fixtures.collect::<Result<Vec<_>>>()?;

    println!("| Case                 |    Floor |   dispat |  Ratio | Target | Peak memory |");
    println!("|----------------------|---------:|---------:|-------:|-------:|------------:|");
    let mut missed = Vec::new();
    for (case @ Case { name, max_ratio, .. }, fixture) in cases.into_iter().zip(&fixtures) {
        check_plan(case, fixture)?;
        let (floor, Usage { time, mib }) = measure(case, fixture)?;
        let ratio = time.div_duration_f64(floor);
        let (floor, time) = (floor.as_millis(), time.as_millis());
        println!(
            "| {name:20} | {floor:5} ms | {time:5} ms | {ratio:4.2} x | {max_ratio:4} x | {mib:7} MiB |"
        );
        if ratio > *max_ratio || mib > MAX_MIB {
            missed.push(*name);
        }
    }
    if is_wanted("fleet") && !compare_fleet()? {
        missed.push("fleet");
    }
    if missed.is_empty() { Ok(()) } else { Err(format!("over the target: {missed:?}").into()) }
}

/// Times one plan of ten repositories against ten plans of one, and says whether it meets its target.
fn compare_fleet() -> Result<bool> {
    const MAX_RATIO: f64 = 1.5;
    let sources = (1..=10).map(|seed| Fixture::get(Shape { seed, ..SMALL }, Packing::Imported));
    let sources = sources.collect::<Result<Vec<_>>>()?;
    let control = fleet::control(&sources)?;
    sources.iter().chain([&control]).try_for_each(|fixture| check_plan(&SMALL_STATUS, fixture))?;
    let status = |fixture: &Fixture| run(fixture.command(DISPAT, "status"));
    let (mut sums, mut times, mut mib) = (Vec::new(), Vec::new(), 0);
    for _ in 0..ROUNDS {
        sums.push(sources.iter().map(|it| Ok(status(it)?.time)).sum::<Result<Duration>>()?);
        let usage = status(&control)?;
        times.push(usage.time);
        mib = mib.max(usage.mib);
    }
    let (sum, time) = (*median(&mut sums, Ord::cmp), *median(&mut times, Ord::cmp));
    let (ratio, sum, time) = (time.div_duration_f64(sum), sum.as_millis(), time.as_millis());
    let name = "fleet of ten";
    println!(
        "| {name:20} | {sum:5} ms | {time:5} ms | {ratio:4.2} x | {MAX_RATIO:4} x | {mib:7} MiB |"
    );
    Ok(ratio <= MAX_RATIO)
}

/// A fast plan counts only if it is right. This run also brings the files into memory.
fn check_plan(case: &Case, fixture: &Fixture) -> Result<()> {
    let output = fixture.command(DISPAT, case.args).args(["--log-format", "json"]).output()?;
    let log = String::from_utf8(output.stdout)?;
    let mut events = log.lines().flat_map(serde_json::from_str::<serde_json::Value>);
    match events.find(|event| event["message"] == "release plan ready") {
        Some(plan) if output.status.success() && plan["releasing"] == fixture.due => Ok(()),
        _ => {
            eprintln!("{log}{}", String::from_utf8_lossy(&output.stderr));
            Err(format!("{}: expected a plan that releases {}", case.name, fixture.due).into())
        }
    }
}

struct Usage {
    time: Duration,
    /// The peak resident size, mapped files included.
    mib: u64,
}

/// The median times of the floor and of dispat. They take turns, so that noise falls on both.
fn measure(case: &Case, fixture: &Fixture) -> Result<(Duration, Usage)> {
    let (mut floors, mut times, mut mib) = (Vec::new(), Vec::new(), 0);
    for _ in 0..ROUNDS {
        let log = run(fixture.command("git", "log --name-only"))?;
        floors.push(log.time + run(fixture.command("git", "for-each-ref"))?.time);
        let usage = run(fixture.command(DISPAT, case.args))?;
        times.push(usage.time);
        mib = mib.max(usage.mib);
    }
    Ok((*median(&mut floors, Ord::cmp), Usage { time: *median(&mut times, Ord::cmp), mib }))
}

fn run(mut command: Command) -> Result<Usage> {
    let start = Instant::now();
    let end = command.stdout(Stdio::null()).spawn()?.wait4()?;
    if !end.status.success() {
        return Err(format!("{command:?}: {}", end.status).into());
    }
    Ok(Usage { time: start.elapsed(), mib: end.rusage.maxrss >> 20 })
}
