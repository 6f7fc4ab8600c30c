//! Running work on other threads, and sharing data with them.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A run goes on after a panic, to record and unlock, and no value here is ever left half changed.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on another thread, so that the runtime keeps serving signals and timers.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(done) => done,
        // Nothing cancels the task, so it panicked.
        Err(failure) => std::panic::resume_unwind(failure.into_panic()),
    }
}

/// Waits for `thread`, and takes over its panic if it had one.
pub(crate) fn joined<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
