//! The standard streams, which may be slow, stalled, full or closed.
//!
//! Only a thread of its own writes to them, so no reader can hold up a heartbeat or the unlock. What it
//! has not written yet waits in a queue. The queue stays short because scripts are held back.

mod queue;
#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use indicatif::ProgressBar;

pub(crate) use self::queue::Stream;
pub(super) use self::queue::TextKind;
use self::queue::{Item, Queue};

/// Some parents hand over a non-blocking pipe. A full one is tried again after this long.
const FULL_PIPE_PAUSE: Duration = Duration::from_millis(2);

/// There is one queue, so that the two streams keep their order where they go to the same place.
///
/// The writer starts at its first use, because environment files must be read before any thread.
pub(super) static OUTPUT: LazyLock<Queue> = LazyLock::new(|| {
    let writer = thread::Builder::new().name("log".into()).spawn(write_for_ever);
    LACKS_WRITER.store(writer.is_err(), Ordering::Relaxed);
    Queue::default()
});

/// Whether the system had no thread to spare, so that whoever drains the queue has to write.
static LACKS_WRITER: AtomicBool = AtomicBool::new(false);

/// Waits for `limit` at most until everything is written, and says whether it is.
pub(super) fn drain(limit: Duration) -> bool {
    let queue = &*OUTPUT;
    while LACKS_WRITER.load(Ordering::Relaxed) && !queue.drain(Duration::ZERO) {
        queue.write_next(|item| write_item(item, &mut None));
    }
    queue.drain(limit)
}

fn write_for_ever() {
    let mut footer = None;
    loop {
        OUTPUT.write_next(|item| write_item(item, &mut footer));
    }
}

fn write_item(item: &Item, footer: &mut Option<ProgressBar>) -> io::Result<()> {
    match (item, &*footer) {
        (Item::Text(stream, _, text), Some(footer)) => footer.suspend(|| write(*stream, text)),
        (Item::Text(stream, _, text), None) => write(*stream, text),
        (Item::Footer(next), _) => {
            if let Some(last) = std::mem::replace(footer, next.clone()) {
                last.finish_and_clear();
            }
            Ok(())
        }
    }
}

fn write(stream: Stream, text: &str) -> io::Result<()> {
    match stream {
        Stream::Stdout => write_all(&mut io::stdout(), text.as_bytes()),
        Stream::Stderr => write_all(&mut io::stderr(), text.as_bytes()),
    }
}

fn write_all(writer: &mut impl Write, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match retry_while_busy(|| writer.write(bytes))? {
            0 => return Err(ErrorKind::WriteZero.into()),
            written => bytes = &bytes[written..],
        }
    }
    retry_while_busy(|| writer.flush())
}

fn retry_while_busy<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(FULL_PIPE_PAUSE),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
