//! Keeps a snapshot from seeing a work tree that is half written.

use crate::base::Watched;

/// Any number of tasks may write to the work tree, or one may capture it.
#[derive(Default)]
pub(super) struct WorkTreeLock(Watched<Users>);

#[derive(Default)]
struct Users {
    writers: usize,
    is_capturing: bool,
}

impl WorkTreeLock {
    /// Runs `work` while no snapshot is being taken.
    pub(super) async fn writing<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.until(|users| (!users.is_capturing).then_some(())).await;
        let _writing = self.0.hold(|users| users.writers += 1, |users| users.writers -= 1);
        work.await
    }

    /// Waits until nobody uses the work tree, and keeps it so until the guard is dropped.
    pub(super) async fn lock_for_capture(&self) -> impl Drop {
        self.0.until(|users| (users.writers == 0 && !users.is_capturing).then_some(())).await;
        self.0.hold(|users| users.is_capturing = true, |users| users.is_capturing = false)
    }
}
