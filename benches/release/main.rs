//! What a whole release costs, with its remote in a folder of this machine.
//!
//! `cargo bench --bench release [-- <part of a case's name>]`

#[path = "../support/cases.rs"]
mod cases;
#[path = "../support/median.rs"]
mod median;
mod monorepo;

use std::time::Duration;

use cases::Result;
use median::median;
use monorepo::Monorepo;

const ROUNDS: usize = 5;

fn main() -> Result<()> {
    cases::run(&[
        ("loop", against_a_loop),
        ("scale", scale),
        ("pushes", pushes),
        ("tags", beside_tags),
    ])
}

/// The median of each time that `round` measures.
fn medians<const N: usize>(round: impl Fn() -> Result<[Duration; N]>) -> Result<[Duration; N]> {
    let rounds = (0..ROUNDS).map(|_| round()).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|at| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[at]).collect();
        *median(&mut times, Ord::cmp)
    }))
}

fn against_a_loop() -> Result<(String, bool)> {
    let new = || Monorepo::new(200, 8, true);
    let [own, floor] = medians(|| Ok([new()?.release()?.time, new()?.release_by_loop()?.time]))?;
    let ratio = own.div_duration_f64(floor);
    Ok((
        format!("200 packages, 8 slots: {own:.2?}, {ratio:.2} x a shell loop's {floor:.2?}"),
        ratio <= 1.5,
    ))
}

fn scale() -> Result<(String, bool)> {
    let [small] = medians(|| Ok([Monorepo::new(200, 8, true)?.release()?.time]))?;
    let large = Monorepo::new(2000, 8, true)?.release()?;
    let (time, mib, ratio) = (large.time, large.mib, large.time.div_duration_f64(small));
    Ok((
        format!("2000 packages: {time:.1?}, {ratio:.1} x the time of 200, {mib} MiB"),
        ratio <= 12.0 && mib <= 200,
    ))
}

fn pushes() -> Result<(String, bool)> {
    let verified = Monorepo::new(64, 4, true)?;
    let (with, idle) = (verified.release()?.pushes, verified.release()?.pushes);
    let without = Monorepo::new(64, 4, false)?.release()?.pushes;
    Ok((
        format!(
            "64 packages, 4 slots: {with} with verifyPublish, {without} without, {idle} with nothing due"
        ),
        with <= 10 && without <= 28 && idle <= 2,
    ))
}

fn beside_tags() -> Result<(String, bool)> {
    const PUSHES: u32 = 12;
    let push = format!(
        "for i in $(seq {PUSHES}); do git push -q origin $(git commit-tree -p HEAD -m $i HEAD:):refs/heads/b$i; done"
    );
    let [own, floor] = medians(|| {
        let monorepo = Monorepo::new(16, 4, true)?;
        monorepo.add_tags(20_000)?;
        Ok([monorepo.release()?.time, monorepo.sh(&push)?.time])
    })?;
    let pushes = own.div_duration_f64(floor / PUSHES);
    Ok((
        format!("16 packages beside 20000 tags: {own:.2?}, the time of {pushes:.1} plain pushes"),
        own <= floor,
    ))
}
