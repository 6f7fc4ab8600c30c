//! The text that waits for the thread that writes it. Any thread may add to it, and none waits to.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use dispat_adapters::shell::Backlog;
use indicatif::ProgressBar;
use tokio::sync::watch;

// The tests put those of loom in their place.
use super::{Condvar, Mutex, MutexGuard};

/// Lines are written together up to this size.
const PIECE_BYTES: usize = 64 << 10;

/// The sizes of the queue at which it is [`Backlog::Long`] and [`Backlog::Full`].
const LONG_BYTES: usize = 1 << 20;
const FULL_BYTES: usize = 16 << 20;

/// The size at which lines are dropped. Only dispat's own lines can take the queue this far.
const MAX_BYTES: usize = 64 << 20;

/// One of the two standard streams.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

/// What it means if some text cannot be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::log) enum TextKind {
    /// It is part of the log, and the run goes on without it.
    Log,
    /// It is what the command was run for, so the command has failed.
    Result,
}

#[derive(Default)]
pub(in crate::log) struct Queue {
    state: Mutex<State>,
    has_work: Condvar,
    is_drained: Condvar,
}

#[derive(Default)]
struct State {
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
}

pub(super) enum Item {
    Text(Stream, TextKind, String),
    /// What stands below the log from now on, and makes way for each line.
    Footer(Option<ProgressBar>),
}

impl Queue {
    /// Queues `text`. It never waits for the reader.
    pub(in crate::log) fn send(&self, stream: Stream, kind: TextKind, text: &str) {
        if text.is_empty() {
            return;
        }
        let mut state = self.state();
        state.add_text(stream, kind, text);
        if state.open_batches == 0 || state.pending_bytes >= PIECE_BYTES {
            self.wake_writer(&state);
        }
    }

    pub(in crate::log) fn set_footer(&self, footer: Option<ProgressBar>) {
        let mut state = self.state();
        state.add(Item::Footer(footer));
        self.wake_writer(&state);
    }

    pub(in crate::log) fn begin_batch(&self) {
        self.state().open_batches += 1;
    }

    pub(in crate::log) fn end_batch(&self) {
        let mut state = self.state();
        state.open_batches -= 1;
        self.wake_writer(&state);
    }

    pub(in crate::log) fn backlog(&self) -> watch::Receiver<Backlog> {
        self.state().backlog.subscribe()
    }

    /// How many lines have been dropped since this was last asked, once there is room to say so.
    pub(in crate::log) fn take_dropped(&self) -> usize {
        let mut state = self.state();
        if state.pending_bytes < FULL_BYTES { std::mem::take(&mut state.dropped_lines) } else { 0 }
    }

    pub(in crate::log) fn take_failure(&self) -> Option<io::Error> {
        self.state().failure.take()
    }

    pub(in crate::log) fn has_unwritten_result(&self) -> bool {
        self.state().pending_results > 0
    }

    /// Waits for `limit` at most until everything is written, and says whether it is.
    pub(super) fn drain(&self, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        let mut state = self.state();
        self.wake_writer(&state);
        while state.pending_items > 0 {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return false };
            (state, _) =
                self.is_drained.wait_timeout(state, left).unwrap_or_else(PoisonError::into_inner);
        }
        true
    }

    /// Waits for the oldest item, and has `write` write it. Senders are not held up meanwhile.
    pub(super) fn write_next(&self, write: impl FnOnce(&Item) -> io::Result<()>) {
        let mut state = self.state();
        let item = loop {
            match state.items.pop_front() {
                Some(item) => break item,
                None => state = self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner),
            }
        };
        drop(state);
        let written = write(&item);
        let mut state = self.state();
        state.mark_written(&item, written);
        if state.pending_items == 0 {
            self.is_drained.notify_all();
        }
    }

    fn wake_writer(&self, state: &State) {
        if !state.items.is_empty() {
            self.has_work.notify_one();
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn add_text(&mut self, stream: Stream, kind: TextKind, text: &str) {
        if kind == TextKind::Log && self.pending_bytes >= MAX_BYTES {
            self.dropped_lines += 1;
            return;
        }
        match self.items.back_mut() {
            Some(Item::Text(last_stream, last_kind, piece))
                if (*last_stream, *last_kind) == (stream, kind) && piece.len() < PIECE_BYTES =>
            {
                piece.push_str(text);
            }
            _ => {
                self.pending_results += usize::from(kind == TextKind::Result);
                self.add(Item::Text(stream, kind, text.to_owned()));
            }
        }
        self.set_pending_bytes(self.pending_bytes + text.len());
    }

    fn add(&mut self, item: Item) {
        self.pending_items += 1;
        self.items.push_back(item);
    }

    /// Takes note of how the writing of `item` has ended.
    fn mark_written(&mut self, item: &Item, written: io::Result<()>) {
        self.pending_items -= 1;
        let Item::Text(_, kind, text) = item else { return };
        self.set_pending_bytes(self.pending_bytes - text.len());
        if *kind == TextKind::Result {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_that_nobody_empties_holds_scripts_back_and_then_stops_growing() {
        let (mut queue, line) = (State::default(), "x".repeat(1 << 19));
        let mut levels = Vec::new();
        for _ in 0..200 {
            queue.add_text(Stream::Stdout, TextKind::Log, &line);
            levels.push(*queue.backlog.borrow());
        }
        levels.dedup();
        assert_eq!(levels, [Backlog::Short, Backlog::Long, Backlog::Full]);
        assert_eq!((queue.pending_bytes, queue.dropped_lines), (MAX_BYTES, 72));

        queue.add_text(Stream::Stdout, TextKind::Result, "kept");
        assert_eq!(queue.pending_results, 1);
        while let Some(item) = queue.items.pop_front() {
            queue.mark_written(&item, Ok(()));
        }
        assert_eq!((queue.pending_items, *queue.backlog.borrow()), (0, Backlog::Short));
    }
}
