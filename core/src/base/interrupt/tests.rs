//! Every interleaving of the thread that hears a signal with the one that runs the release.

#[path = "latch.rs"]
#[expect(clippy::duplicate_mod, reason = "the shipped code, on a mutex that loom schedules")]
mod latch;

use std::future::poll_fn;

use latch::Latch;
use loom::future::block_on;
use loom::sync::{Arc, Mutex};
use loom::thread;

/// Runs `release` while another thread raises the latch. A wake-up that is lost leaves it waiting for
/// ever, which loom reports as a deadlock.
fn beside_a_signal(release: fn(&Latch)) {
    loom::model(move || {
        let latch = Arc::new(Latch::default());
        let shared = Arc::clone(&latch);
        let signal = thread::spawn(move || shared.raise());
        release(&latch);
        assert!(latch.is_raised());
        signal.join().unwrap();
    });
}

fn wait(latch: &Latch) {
    block_on(poll_fn(|context| latch.poll(context.waker())));
}

#[test]
fn a_signal_wakes_the_waiter_whenever_it_comes() {
    beside_a_signal(wait);
}

#[test]
fn a_waiter_that_has_gone_does_not_hide_the_next() {
    beside_a_signal(|latch| {
        let _ = latch.poll(std::task::Waker::noop());
        wait(latch);
    });
}

#[test]
fn a_signal_and_a_panic_may_race() {
    beside_a_signal(|latch| {
        latch.raise();
        wait(latch);
    });
}
