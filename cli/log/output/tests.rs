//! The threads that log beside the one that writes, in every order with up to three preemptions.
//!
//! Under loom no wait times out, so a wake-up that is lost is reported as a deadlock.

#[path = "queue.rs"]
#[expect(clippy::duplicate_mod, reason = "the shipped code, on locks that loom schedules")]
#[expect(dead_code, reason = "the models use only what threads can race in")]
mod queue;

use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use loom::sync::{Arc, Condvar, Mutex, MutexGuard};
use loom::thread;
use queue::{Item, Queue, Stream, TextKind};

use super::write_all;

/// A queue, and the text that its writer has written.
#[derive(Default)]
struct Model {
    queue: Queue,
    written: std::sync::Mutex<String>,
}

impl Model {
    fn log(&self, text: &str) {
        self.queue.send(Stream::Stdout, TextKind::Log, text);
    }

    fn drained(&self) -> String {
        assert!(self.queue.drain(Duration::from_hours(1)));
        self.written.lock().unwrap().clone()
    }

    /// Plays the writer until it has `bytes`. It cannot write a result.
    fn write(&self, bytes: usize) {
        while self.written.lock().unwrap().len() < bytes {
            self.queue.write_next(|item| {
                let Item::Text(_, kind, text) = item else { return Ok(()) };
                self.written.lock().unwrap().push_str(text);
                if *kind == TextKind::Log { Ok(()) } else { Err(ErrorKind::StorageFull.into()) }
            });
        }
    }
}

/// Runs `senders`, which queue so many `bytes` in all, beside the writer.
fn beside_the_writer(bytes: usize, senders: fn(&Arc<Model>)) {
    let mut search = loom::model::Builder::new();
    // Without a bound, three threads take minutes.
    search.preemption_bound = Some(3);
    search.check(move || {
        let model = Arc::new(Model::default());
        let shared = Arc::clone(&model);
        let writer = thread::spawn(move || shared.write(bytes));
        senders(&model);
        writer.join().unwrap();
    });
}

#[test]
fn a_line_wakes_the_writer_without_a_drain() {
    beside_the_writer(2, |model| ["a", "b"].into_iter().for_each(|text| model.log(text)));
}

#[test]
fn the_end_of_a_batch_wakes_the_writer() {
    beside_the_writer(1, |model| {
        model.queue.begin_batch();
        model.log("a");
        model.queue.end_batch();
    });
}

#[test]
fn a_drain_ends_only_once_all_is_written_in_order_even_inside_a_batch() {
    beside_the_writer(2, |model| {
        model.log("a");
        model.queue.begin_batch();
        model.queue.send(Stream::Stderr, TextKind::Log, "b");
        assert_eq!(model.drained(), "ab");
    });
}

#[test]
fn two_threads_may_log_and_drain_at_once() {
    beside_the_writer(2, |model| {
        let shared = Arc::clone(model);
        let other = thread::spawn(move || {
            shared.log("b");
            assert!(shared.drained().contains('b'));
        });
        model.log("a");
        assert!(model.drained().contains('a'));
        other.join().unwrap();
    });
}

#[test]
fn a_result_that_failed_is_known_after_the_drain() {
    beside_the_writer(1, |model| {
        model.queue.send(Stream::Stdout, TextKind::Result, "a");
        model.drained();
        assert!(!model.queue.has_unwritten_result());
        assert_eq!(model.queue.take_failure().unwrap().kind(), ErrorKind::StorageFull);
    });
}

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
    write_all(&mut pipe, b"one line\n").unwrap();
    assert_eq!(pipe.taken, b"one line\n");
}
