//! The state behind [`Interrupt`](super::Interrupt). It takes its `Mutex` from the parent module so
//! that a model checker can compile this file against its own.

use std::sync::PoisonError;
use std::task::{Poll, Waker};

use super::Mutex;

#[derive(Debug, Default)]
pub(super) struct Latch(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    raised: bool,
    waiting: Vec<Waker>,
}

impl Latch {
    pub(super) fn raise(&self) {
        let waiting = self.with(|state| {
            state.raised = true;
            std::mem::take(&mut state.waiting)
        });
        waiting.into_iter().for_each(Waker::wake);
    }

    pub(super) fn is_raised(&self) -> bool {
        self.with(|state| state.raised)
    }

    pub(super) fn poll(&self, waker: &Waker) -> Poll<()> {
        self.with(|state| {
            if state.raised {
                return Poll::Ready(());
            }
            if !state.waiting.iter().any(|known| known.will_wake(waker)) {
                state.waiting.push(waker.clone());
            }
            Poll::Pending
        })
    }

    /// A panic hook raises the latch, so poison must not stop it.
    fn with<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        act(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
