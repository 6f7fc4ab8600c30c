//! Turning a panic into a value, so that a bug cannot strand a lock or lose a record.

use std::any::Any;
use std::future::Future;
use std::panic::AssertUnwindSafe;

use futures::FutureExt;

/// A bug in dispat stopped a piece of work.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
#[error("internal error, please report it: {0}")]
pub struct Panic(String);

impl Panic {
    fn from_payload(payload: &(dyn Any + Send)) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let text = payload.downcast_ref::<&str>().copied().or(formatted);
        Self(text.unwrap_or("a panic without a message").to_owned())
    }
}

/// Runs `work` and catches its panic.
///
/// What `work` shares with its caller is plain data that is changed between awaits, one whole value
/// at a time, so it is sound to go on using it.
pub(crate) fn catch_panic<T>(
    work: impl Future<Output = T>,
) -> impl Future<Output = Result<T, Panic>> {
    // Boxed at once: an `async fn` would hold it twice, and so would each wrapper around that.
    let caught = AssertUnwindSafe(Box::pin(work)).catch_unwind();
    caught.map(|result| result.map_err(|payload| Panic::from_payload(&*payload)))
}
