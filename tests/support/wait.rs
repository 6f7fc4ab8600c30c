//! Waiting for something that another process does.

use std::thread;
use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// A probe that starts a process must leave the processor to what it waits for.
const PAUSE_PER_PROBE: u32 = 20;

/// Far more than this test needs on a busy machine: reaching it means a hang.
///
/// Real package managers and servers take seconds to start. A test's thread has the test's name.
fn patience() -> Duration {
    let is_real = |name: &str| name.starts_with("real::") || name.starts_with("manual::guides::");
    let runs_real_programs = thread::current().name().is_some_and(is_real);
    Duration::from_mins(if runs_real_programs { 10 } else { 1 })
}

/// Asks `probe` until it gives a value, and fails the test if it never does.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    let Some(value) = poll(probe) else { panic!("gave up waiting for {what}") };
    value
}

/// Waits until `holds` does, and fails the test if it never does.
#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

pub(super) fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + patience();
    loop {
        let started = Instant::now();
        let value = probe();
        if value.is_some() || Instant::now() >= deadline {
            return value;
        }
        thread::sleep((started.elapsed() * PAUSE_PER_PROBE).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
}
