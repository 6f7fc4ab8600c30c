//! The standard streams, which may be slow, stalled, full or closed.
//!
//! Only a thread of its own writes to them, so no reader can hold up a heartbeat or the unlock. What it
//! has not written yet waits in a queue. The queue stays short because scripts are held back.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use dispat_adapters::shell::Backlog;
use indicatif::ProgressBar;
use tokio::sync::watch;

/// Lines are written together up to this size.
const PIECE_BYTES: usize = 64 << 10;

/// The sizes of the queue at which it is [`Backlog::Long`] and [`Backlog::Full`].
const LONG_BYTES: usize = 1 << 20;
const FULL_BYTES: usize = 16 << 20;

/// The size at which lines are dropped. Only dispat's own lines can take the queue this far.
const MOST_BYTES: usize = 64 << 20;

/// Some parents hand over a non-blocking pipe. A full one is tried again after this long.
const FULL_PIPE_PAUSE: Duration = Duration::from_millis(2);

/// There is one queue, so that the two streams keep their order where they go to the same place.
pub(super) static OUTPUT: LazyLock<Output> = LazyLock::new(Output::default);

/// One of the two standard streams.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

/// What it means if some text cannot be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Worth {
    /// It is part of the log, and the run goes on without it.
    Log,
    /// It is what the command was run for, so the command has failed.
    Result,
}

#[derive(Default)]
pub(super) struct Output {
    queue: Mutex<Queue>,
    has_work: Condvar,
    is_drained: Condvar,
}

#[derive(Default)]
struct Queue {
    items: VecDeque<Item>,
    /// The items and the bytes that are not written yet, with those that the writer has in hand.
    pending_items: usize,
    pending_bytes: usize,
    pending_results: usize,
    backlog: watch::Sender<Backlog>,
    dropped_lines: usize,
    /// Why a result could not be written.
    failure: Option<io::Error>,
    open_batches: usize,
    has_writer: bool,
}

enum Item {
    Text(Stream, Worth, String),
    /// What stands below the log from now on, and makes way for each line.
    Footer(Option<ProgressBar>),
}

impl Output {
    /// Queues `text`. It never waits for the reader.
    pub(super) fn send(&'static self, stream: Stream, worth: Worth, text: &str) {
        let mut queue = self.queue();
        queue.add_text(stream, worth, text);
        if queue.open_batches == 0 || queue.pending_bytes >= PIECE_BYTES {
            self.wake(&mut queue);
        }
    }

    pub(super) fn set_footer(&'static self, footer: Option<ProgressBar>) {
        let mut queue = self.queue();
        queue.add(Item::Footer(footer));
        self.wake(&mut queue);
    }

    pub(super) fn begin_batch(&self) {
        self.queue().open_batches += 1;
    }

    pub(super) fn end_batch(&'static self) {
        let mut queue = self.queue();
        queue.open_batches -= 1;
        self.wake(&mut queue);
    }

    pub(super) fn backlog(&self) -> watch::Receiver<Backlog> {
        self.queue().backlog.subscribe()
    }

    /// How many lines have been dropped since this was last asked, once there is room to say so.
    pub(super) fn take_dropped(&self) -> usize {
        let mut queue = self.queue();
        if queue.pending_bytes < FULL_BYTES { std::mem::take(&mut queue.dropped_lines) } else { 0 }
    }

    pub(super) fn take_failure(&self) -> Option<io::Error> {
        self.queue().failure.take()
    }

    pub(super) fn has_unwritten_result(&self) -> bool {
        self.queue().pending_results > 0
    }

    /// Waits for `limit` at most until everything is written, and says whether it is.
    pub(super) fn drain(&'static self, limit: Duration) -> bool {
        let mut queue = self.queue();
        self.wake(&mut queue);
        if !queue.has_writer {
            // The system has no thread to spare, so the caller's has to do.
            drop(queue);
            while self.write_next(&mut None) {}
            return true;
        }
        let waited = self.is_drained.wait_timeout_while(queue, limit, |it| it.pending_items > 0);
        waited.unwrap_or_else(PoisonError::into_inner).0.pending_items == 0
    }

    /// The writer starts with the first text, because environment files must be read before any thread.
    fn wake(&'static self, queue: &mut Queue) {
        if queue.items.is_empty() {
            return;
        }
        if !queue.has_writer {
            let writer = thread::Builder::new().name("log".into());
            queue.has_writer = writer.spawn(|| self.write_for_ever()).is_ok();
        }
        self.has_work.notify_one();
    }

    fn write_for_ever(&self) {
        let mut footer = None;
        loop {
            drop(self.has_work.wait_while(self.queue(), |queue| queue.items.is_empty()));
            self.write_next(&mut footer);
        }
    }

    /// Writes the oldest item, and says whether there was one.
    fn write_next(&self, footer: &mut Option<ProgressBar>) -> bool {
        let Some(item) = self.queue().items.pop_front() else { return false };
        let written = match (&item, &*footer) {
            (Item::Text(stream, _, text), Some(footer)) => footer.suspend(|| write(*stream, text)),
            (Item::Text(stream, _, text), None) => write(*stream, text),
            (Item::Footer(next), _) => {
                if let Some(last) = std::mem::replace(footer, next.clone()) {
                    last.finish_and_clear();
                }
                Ok(())
            }
        };
        let mut queue = self.queue();
        queue.settle(&item, written);
        if queue.pending_items == 0 {
            self.is_drained.notify_all();
        }
        true
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Queue {
    fn add_text(&mut self, stream: Stream, worth: Worth, text: &str) {
        if worth == Worth::Log && self.pending_bytes >= MOST_BYTES {
            self.dropped_lines += 1;
            return;
        }
        match self.items.back_mut() {
            Some(Item::Text(last_stream, last_worth, piece))
                if (*last_stream, *last_worth) == (stream, worth) && piece.len() < PIECE_BYTES =>
            {
                piece.push_str(text);
            }
            _ => {
                self.pending_results += usize::from(worth == Worth::Result);
                self.add(Item::Text(stream, worth, text.to_owned()));
            }
        }
        self.set_pending_bytes(self.pending_bytes + text.len());
    }

    fn add(&mut self, item: Item) {
        self.pending_items += 1;
        self.items.push_back(item);
    }

    /// Takes note of how the writing of `item` has ended.
    fn settle(&mut self, item: &Item, written: io::Result<()>) {
        self.pending_items -= 1;
        let Item::Text(_, worth, text) = item else { return };
        self.set_pending_bytes(self.pending_bytes - text.len());
        if *worth == Worth::Result {
            self.pending_results -= 1;
            // A reader that has gone away has read all that it wanted.
            let failure = written.err().filter(|error| error.kind() != ErrorKind::BrokenPipe);
            self.failure = self.failure.take().or(failure);
        }
    }

    fn set_pending_bytes(&mut self, bytes: usize) {
        self.pending_bytes = bytes;
        let backlog = match bytes {
            ..LONG_BYTES => Backlog::Short,
            LONG_BYTES..FULL_BYTES => Backlog::Long,
            _ => Backlog::Full,
        };
        if *self.backlog.borrow() != backlog {
            self.backlog.send_replace(backlog);
        }
    }
}

fn write(stream: Stream, text: &str) -> io::Result<()> {
    match stream {
        Stream::Stdout => write_patiently(&mut io::stdout(), text.as_bytes()),
        Stream::Stderr => write_patiently(&mut io::stderr(), text.as_bytes()),
    }
}

fn write_patiently(writer: &mut impl Write, mut bytes: &[u8]) -> io::Result<()> {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// A pipe that takes three bytes, and is then full for two attempts.
    #[derive(Default)]
    struct Narrow {
        taken: Vec<u8>,
        attempts: usize,
    }

    impl Write for Narrow {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.attempts += 1;
            if self.attempts % 3 != 1 {
                return Err(ErrorKind::WouldBlock.into());
            }
            self.taken.write(&bytes[..bytes.len().min(3)])
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_full_pipe_loses_nothing_if_it_drains() {
        let mut pipe = Narrow::default();
        write_patiently(&mut pipe, b"one line\n").unwrap();
        assert_eq!(pipe.taken, b"one line\n");
    }

    #[test]
    fn a_queue_that_nobody_empties_holds_scripts_back_and_then_stops_growing() {
        let (mut queue, line) = (Queue::default(), "x".repeat(1 << 19));
        let mut levels = Vec::new();
        for _ in 0..200 {
            queue.add_text(Stream::Stdout, Worth::Log, &line);
            levels.push(*queue.backlog.borrow());
        }
        levels.dedup();
        assert_eq!(levels, [Backlog::Short, Backlog::Long, Backlog::Full]);
        assert_eq!((queue.pending_bytes, queue.dropped_lines), (MOST_BYTES, 72));

        queue.add_text(Stream::Stdout, Worth::Result, "kept");
        assert_eq!(queue.pending_results, 1);
        while let Some(item) = queue.items.pop_front() {
            queue.settle(&item, Ok(()));
        }
        assert_eq!((queue.pending_items, *queue.backlog.borrow()), (0, Backlog::Short));
    }
}
