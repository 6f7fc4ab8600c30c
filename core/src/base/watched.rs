//! State that the tasks of one run share, and wait on.

use std::cell::RefCell;
use std::future::poll_fn;
use std::task::{Poll, Waker};

/// A value whose every change wakes those who wait for it. It stays on one thread.
#[derive(Default)]
pub(crate) struct Watched<T> {
    value: RefCell<T>,
    waiting: RefCell<Vec<Waker>>,
}

impl<T> Watched<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { value: RefCell::new(value), waiting: RefCell::default() }
    }

    pub(crate) fn read<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&self.value.borrow())
    }

    pub(crate) fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.value.borrow_mut());
        self.waiting.take().into_iter().for_each(Waker::wake);
        result
    }

    /// Ends with the first answer that `look` gives. Nothing can change the value between that look
    /// and the caller's next await.
    pub(crate) async fn until<R>(&self, look: impl Fn(&T) -> Option<R>) -> R {
        poll_fn(|context| {
            if let Some(answer) = self.read(&look) {
                return Poll::Ready(answer);
            }
            let mut waiting = self.waiting.borrow_mut();
            if !waiting.iter().any(|known| known.will_wake(context.waker())) {
                waiting.push(context.waker().clone());
            }
            Poll::Pending
        })
        .await
    }

    /// Makes `change` now, and `undo` when the guard is dropped, as it is with a dropped future.
    pub(crate) fn hold<U: FnMut(&mut T)>(
        &self,
        change: impl FnOnce(&mut T),
        undo: U,
    ) -> Held<'_, T, U> {
        self.update(change);
        Held(self, undo)
    }
}

/// A change of a [`Watched`] that lasts as long as this does.
#[must_use]
pub(crate) struct Held<'a, T, U: FnMut(&mut T)>(&'a Watched<T>, U);

impl<T, U: FnMut(&mut T)> Drop for Held<'_, T, U> {
    fn drop(&mut self) {
        self.0.update(&mut self.1);
    }
}
