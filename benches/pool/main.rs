//! What a pool of workers costs. The mailbox is a folder of this machine, a slow git server or a bucket,
//! both on loopback.
//!
//! `PATH=$(.ci/install):$PATH cargo bench --bench pool [-- <part of a case's name>]`

mod bucket;
#[path = "../support/cases.rs"]
mod cases;
mod farm;
#[path = "../../tests/support/git_server/http.rs"]
#[expect(dead_code, clippy::unwrap_used, reason = "it belongs to the tests")]
mod http;
#[path = "../support/median.rs"]
mod median;
#[path = "../../tests/support/minio.rs"]
#[expect(clippy::unwrap_used, reason = "it belongs to the tests")]
mod minio;
mod outputs;
#[path = "../../tests/support/s3_proxy.rs"]
#[expect(dead_code, clippy::unwrap_used, reason = "it belongs to the tests")]
mod s3_proxy;
mod server;

use std::io::{BufWriter, Write};
use std::process::Stdio;
use std::time::Duration;

use cases::Result;
use farm::Farm;
use http::Request;
use median::median;
use serde_json::json;

fn main() -> Result<()> {
    cases::run(&[
        ("efficiency", efficiency),
        ("round trip", round_trip),
        ("requests", requests_of_a_task),
        ("polling", polling),
        ("first push", first_push),
        ("large output", large_output),
        ("s3 output", bucket::output),
        ("s3 memory", bucket::memory),
        ("s3 workers", bucket::workers),
        ("s3 requests", bucket::requests),
    ])
}

fn efficiency() -> Result<(String, bool)> {
    let (builds, took) = Farm::new(16, 4, "sleep 5", &json!({ "concurrency": 4 }))?.release()?;
    let percent = 100.0 * Duration::from_secs(20).div_duration_f64(took);
    Ok((
        format!("16 builds of 5 s on 4 workers: {took:.1?}, {percent:.0} % of the ideal 20 s"),
        builds.len() == 16 && percent >= 92.0,
    ))
}

fn round_trip() -> Result<(String, bool)> {
    const TASKS: usize = 21;
    let farm = Farm::new(TASKS, 1, "true", &json!({ "concurrency": 1 }))?;
    let whole = |build: &serde_json::Value| {
        ["queued", "took"].iter().filter_map(|part| build[part].as_f64()).sum::<f64>()
    };
    let mut times: Vec<_> = farm.release()?.0.iter().map(whole).collect();
    if times.len() != TASKS {
        return Err("a build did not leave the orchestrator".into());
    }
    let median = *median(&mut times, f64::total_cmp);
    let pushes = farm.sh("for i in 0 1 2 3 4 5 6 7 8 9; do git push -q ../mailbox.git $(git commit-tree -m $i HEAD:):refs/heads/b$i; done")?.1;
    let ratio = median / (pushes.as_secs_f64() * 100.0);
    Ok((
        format!("an empty task: {median:.0} ms, {ratio:.1} x making and pushing one commit"),
        median <= 500.0,
    ))
}

fn requests_of_a_task() -> Result<(String, bool)> {
    const RELEASES: usize = 21;
    let mut costs = Vec::new();
    for at in 0..u32::try_from(RELEASES)? {
        let (farm, server) = Farm::behind_server("true")?;
        // The count depends on where between two of the worker's polls the release starts.
        std::thread::sleep(Duration::from_millis(50) * at);
        let (builds, took) = farm.release()?;
        if builds.len() != 1 {
            return Err("the build did not leave the orchestrator".into());
        }
        costs.push((server.requests_within(took), took));
    }
    let (requests, took) = *median(&mut costs, Ord::cmp);
    let most = costs[RELEASES - 1].0;
    Ok((
        format!(
            "one empty task at 100 ms, probe included: {requests} requests in {took:.1?}, at most {most}"
        ),
        requests <= 40,
    ))
}

fn polling() -> Result<(String, bool)> {
    const MINUTES: u32 = 5;
    let (farm, server) = Farm::behind_server(&format!("sleep {}", MINUTES * 60))?;
    let (builds, took) = farm.release()?;
    let rate = f64::from(server.requests_within(took)) * 60.0 / took.as_secs_f64();
    Ok((
        format!("a release with one build of {MINUTES} min at 100 ms: {rate:.0} requests a minute"),
        builds.len() == 1 && rate <= 40.0,
    ))
}

fn first_push() -> Result<(String, bool)> {
    const COMMITS: usize = 50_000;
    let farm = Farm::new(1, 1, "true", &json!({}))?;
    let mut import =
        farm.command("git").args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
    let (mut stream, mut rng) =
        (BufWriter::new(import.stdin.take().ok_or("no pipe")?), fastrand::Rng::with_seed(1));
    for at in 0..COMMITS {
        let from = if at == 0 { "from main^0\n" } else { "" };
        let text: String = std::iter::repeat_with(|| rng.alphanumeric()).take(1024).collect();
        write!(
            stream,
            "commit refs/heads/main\ncommitter B <b@example.invalid> {at} +0000\ndata 11\nchore: more\n{from}"
        )?;
        writeln!(stream, "M 644 inline data/{}/{}\ndata 1024\n{text}", at % 30, at % 31)?;
    }
    drop(stream);
    import.wait()?;
    farm.sh("git reset -q --hard; git push -q origin main")?;
    farm.release()?;
    // A deleted branch leaves its objects, so the mailbox still has all that was pushed.
    let kib = |objects: &str| -> Result<f64> {
        Ok(farm
            .sh(&format!("{objects} | git pack-objects -q --stdout | wc -c"))?
            .0
            .trim()
            .parse::<f64>()?
            / 1024.0)
    };
    let sent =
        kib("cd ../mailbox.git; git cat-file --batch-all-objects --batch-check='%(objectname)'")?;
    let (tree, history) =
        (kib("git rev-list --objects HEAD:")?, kib("git rev-list --objects HEAD")?);
    let ratio = sent / tree;
    Ok((
        format!(
            "{COMMITS} commits: {sent:.0} KiB, {ratio:.2} x the tree, where the history has {history:.0} KiB"
        ),
        ratio <= 1.1,
    ))
}

fn large_output() -> Result<(String, bool)> {
    let farm = Farm::new(1, 1, outputs::BUILD, &outputs::settings())?;
    let moved = outputs::release(&farm, (10_000, 1 << 30), outputs::Content::Random)?;
    Ok((format!("1 GiB in 10,000 files: {moved}"), moved.fits_in_memory()))
}
