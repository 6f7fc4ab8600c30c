//! The request to stop, which a signal or a panic raises from any thread.

mod latch;
#[cfg(test)]
mod tests;

use std::future::{Future, poll_fn};
use std::sync::{Arc, Mutex};

use latch::Latch;

/// A flag that is raised once and stays up. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct Interrupt(Arc<Latch>);

impl Interrupt {
    /// Raises the flag and wakes whoever waits for it.
    pub fn raise(&self) {
        self.0.raise();
    }

    /// Whether the flag is up.
    pub fn is_raised(&self) -> bool {
        self.0.is_raised()
    }

    /// Ends when the flag is up.
    pub fn raised(&self) -> impl Future<Output = ()> + Send + Unpin + '_ {
        poll_fn(|context| self.0.poll(context.waker()))
    }
}
