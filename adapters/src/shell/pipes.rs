//! Reading a command's two outputs, no faster than the log is read.

use std::future::pending;

use dispat_core::ports::{Output, Stream};
use tokio::sync::watch;
use tokio::task::yield_now;

use super::lines::Lines;
use crate::platform::Pipe;

/// The most output that is handled before other work gets its turn.
pub(super) const CHUNK_BYTES: usize = 8 * 1024;

/// How far the reader of the log has fallen behind.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Backlog {
    /// Nothing waits for it.
    #[default]
    Short,
    /// The output of running commands is left in their pipes, so they stop at their next write.
    Long,
    /// No command starts either. Many that each print less than a pipe holds would add up.
    Full,
}

/// The backlog, if anybody reports one.
#[derive(Debug, Clone, Default)]
pub(super) struct Pace(pub(super) Option<watch::Receiver<Backlog>>);

impl Pace {
    pub(super) async fn until_below(&self, limit: Backlog) {
        if let Some(mut backlog) = self.0.clone() {
            // It fails once nobody reports any more, and then there is nothing to wait for.
            let _ = backlog.wait_for(|backlog| *backlog < limit).await;
        }
    }
}

/// The outputs of one command on their way into lines. Dropping one of its futures loses nothing.
pub(super) struct Pipes<'a> {
    stdout: Reader<'a>,
    stderr: Reader<'a>,
    pace: &'a Pace,
    /// How much of the standard output comes before the chunk that `stderr` holds.
    owed: usize,
}

struct Reader<'a> {
    /// Until its last writer has gone.
    pipe: Option<Pipe>,
    chunk: Vec<u8>,
    /// How much of `chunk` has been read and not yet reported.
    held: usize,
    lines: Lines<Report<'a>>,
}

type Report<'a> = Box<dyn FnMut(&str) + Send + 'a>;

impl<'a> Pipes<'a> {
    pub(super) fn new(stdout: Pipe, stderr: Pipe, output: &'a Output<'a>, pace: &'a Pace) -> Self {
        let reader = |pipe, stream| Reader {
            pipe: Some(pipe),
            chunk: vec![0; CHUNK_BYTES],
            held: 0,
            lines: Lines::new(Box::new(move |line: &str| output(stream, line)) as Report<'a>),
        };
        let (stdout, stderr) = (reader(stdout, Stream::Stdout), reader(stderr, Stream::Stderr));
        Self { stdout, stderr, pace, owed: 0 }
    }

    /// Reads until both pipes have closed, and pauses whenever the backlog is at `limit`.
    ///
    /// An error line waits for the standard output that was written before it, which may have an
    /// `::add-mask::` for a secret in that line.
    pub(super) async fn read(&mut self, limit: Backlog) {
        while self.stdout.pipe.is_some() || self.stderr.pipe.is_some() {
            self.pace.until_below(limit).await;
            if self.owed > 0 && self.stdout.pipe.is_some() {
                self.stdout.fill().await;
                self.owed = self.owed.saturating_sub(self.stdout.report());
            } else if self.stderr.report() == 0 {
                tokio::select! {
                    biased;
                    () = self.stderr.fill() => self.owed = self.stdout.unread(),
                    () = self.stdout.fill() => drop(self.stdout.report()),
                }
            }
            yield_now().await;
        }
    }

    /// Reports all that has been written by now, and gives the pipes that may still be open.
    pub(super) async fn finish(self) -> [Option<Pipe>; 2] {
        [self.stdout.finish().await, self.stderr.finish().await]
    }
}

impl Reader<'_> {
    /// Waits for a chunk or for the end of the pipe. After that end it waits for ever.
    async fn fill(&mut self) {
        let Some(pipe) = &mut self.pipe else { return pending().await };
        self.held = pipe.read(&mut self.chunk).await;
        if self.held == 0 {
            self.pipe = None;
        }
    }

    /// Reports the chunk that it holds, and gives its length.
    fn report(&mut self) -> usize {
        self.lines.push(&self.chunk[..self.held]);
        std::mem::take(&mut self.held)
    }

    fn unread(&self) -> usize {
        self.pipe.as_ref().map_or(0, Pipe::unread)
    }

    async fn finish(mut self) -> Option<Pipe> {
        self.report();
        let mut left = self.unread();
        while left > 0 && self.pipe.is_some() {
            self.fill().await;
            left = left.saturating_sub(self.report());
            yield_now().await;
        }
        self.lines.end_line();
        self.pipe
    }
}
