//! The cases whose mailbox is in a bucket of `MinIO`, which shares the machine with all nodes.

use std::net::SocketAddr;
use std::time::Duration;

use serde_json::json;

use crate::Result;
use crate::farm::{Farm, scratch_folder};
use crate::median::median;
use crate::minio::Minio;
use crate::outputs::{self, Content, Moved};
use crate::s3_proxy::{Fate, S3Proxy};

const BUILD_TIME: Duration = Duration::from_secs(5);
const BUILDS_PER_WORKER: u32 = 4;

/// How long the workers have been running when a release starts. Each would start on a machine of its own.
const HEAD_START: Duration = Duration::from_secs(2);

/// What a request to S3 takes within its region.
const LATENCY: Duration = Duration::from_millis(20);

fn with_minio<T>(work: impl FnOnce(SocketAddr) -> Result<T>) -> Result<T> {
    let folder = scratch_folder()?;
    work(Minio::start(folder.path()).address)
}

fn move_outputs(address: SocketAddr, size: (usize, usize), content: Content) -> Result<Moved> {
    let farm = Farm::in_bucket(address, (1, 1), outputs::BUILD, &outputs::settings())?;
    outputs::release(&farm, size, content)
}

pub(crate) fn output() -> Result<(String, bool)> {
    const RELEASES: usize = 7;
    let measure = |address, content| -> Result<Moved> {
        let releases = (0..RELEASES).map(|_| move_outputs(address, (2500, 256 << 20), content));
        let mut releases = releases.collect::<Result<Vec<_>>>()?;
        Ok(*median(&mut releases, |a, b| a.ratio().total_cmp(&b.ratio())))
    };
    let (random, text) = with_minio(|address| {
        Ok((measure(address, Content::Random)?, measure(address, Content::Text)?))
    })?;
    Ok((
        format!("256 MiB in 2,500 files, median of {RELEASES}. Random: {random}. Text: {text}"),
        random.ratio().max(text.ratio()) <= 4.0,
    ))
}

pub(crate) fn memory() -> Result<(String, bool)> {
    let moved = with_minio(|address| move_outputs(address, (10_000, 1 << 30), Content::Random))?;
    Ok((format!("1 GiB in 10,000 files: {moved}"), moved.fits_in_memory()))
}

/// How long a release of so many `builds` takes. Each package has a manifest that gets its version, so
/// the source differs from task to task, and each build hands a file back.
fn release(address: SocketAddr, builds: u32, workers: u32) -> Result<Duration> {
    let settings = json!({
        "concurrency": workers,
        "buildOutputs": ["dist"],
        "autoVersion": { "enabled": true },
    });
    let build = format!("sleep {}; mkdir dist; cp package.json dist", BUILD_TIME.as_secs());
    let size = (builds as usize, workers as usize);
    let farm = Farm::in_bucket(address, size, &build, &settings)?;
    std::thread::sleep(HEAD_START);
    let (outcomes, took) = farm.release()?;
    if outcomes.len() == size.0 {
        Ok(took)
    } else {
        Err("a build did not leave the orchestrator".into())
    }
}

pub(crate) fn workers() -> Result<(String, bool)> {
    const RELEASES: usize = 3;
    let release = |_| with_minio(|address| release(address, 32 * BUILDS_PER_WORKER, 32));
    let mut times = (0..RELEASES).map(release).collect::<Result<Vec<_>>>()?;
    let took = *median(&mut times, Ord::cmp);
    let ideal = BUILD_TIME * BUILDS_PER_WORKER;
    let percent = 100.0 * ideal.div_duration_f64(took);
    Ok((
        format!(
            "128 builds of 5 s on 32 workers: {times:.1?}, the median {percent:.0} % of the ideal {ideal:?}"
        ),
        percent >= 80.0,
    ))
}

pub(crate) fn requests() -> Result<(String, bool)> {
    let per_task = |builds: u32, workers| {
        with_minio(|address| {
            let proxy = S3Proxy::start(address);
            proxy.obey(|_| {
                std::thread::sleep(LATENCY);
                Fate::Pass
            });
            release(proxy.address, builds, workers)?;
            Ok(f64::from(u32::try_from(proxy.requests().len())?) / f64::from(builds))
        })
    };
    let (small, long, wide) = (per_task(32, 8)?, per_task(128, 8)?, per_task(128, 32)?);
    Ok((
        format!(
            "for each task at 20 ms: {small:.0} with 32 tasks on 8 workers, {long:.0} with 128 on 8, {wide:.0} with 128 on 32"
        ),
        // Most requests are polls, whose number varies by a twentieth from run to run.
        long.max(wide) <= small * 1.05,
    ))
}
