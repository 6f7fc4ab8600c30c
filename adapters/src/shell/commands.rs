//! Running the users' commands, and keeping track of what they leave in the background.
//!
//! A session has one owner at a time: the call that runs it, and afterwards a task that waits for
//! its last process. Nothing about a process is shared between threads.

use std::future::pending;
use std::io;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dispat_core::interrupt::Interrupt;
use dispat_core::ports::{Command, CommandError, Output, Stream};
use futures::future::{FutureExt, join, maybe_done};
use tokio::sync::watch;
use tokio::task::yield_now;
use tokio::time::timeout;

use super::lines::Lines;
use crate::mutex::locked;
use crate::platform::{Pipe, Session, Watchdog};

/// The most output that is handled before other work gets its turn.
const CHUNK_BYTES: usize = 8 * 1024;

/// The first pause and the longest between two looks at a finished command's session.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(super) struct Runner {
    watchdog: Mutex<Option<Arc<Watchdog>>>,
    /// For each finished command that may still have processes: its `stop`, and a channel that
    /// closes when they are gone.
    lingering: Mutex<Vec<(Interrupt, watch::Sender<()>)>>,
}

impl Runner {
    pub(super) async fn run(
        &self,
        command: &Command<'_>,
        output: &Output<'_>,
        stop: &Interrupt,
    ) -> Result<(), CommandError> {
        if stop.is_raised() {
            return Err(CommandError::NotStarted("interrupted before it started".into()));
        }
        let (mut session, stdout, stderr) = self
            .watchdog()
            .and_then(|watchdog| Session::start(command, watchdog))
            .map_err(|error| CommandError::NotStarted(error.to_string()))?;
        let mut stdout = Reader::new(stdout, |line: &str| output(Stream::Stdout, line));
        let mut stderr = Reader::new(stderr, |line: &str| output(Stream::Stderr, line));

        let reading = join(stdout.read(usize::MAX), stderr.read(usize::MAX)).map(drop);
        let stopped = supervise(&mut session, reading, command.grace, stop).await;
        let (stdout, stderr) = join(stdout.finish(), stderr.finish()).await;

        let outcome = session.outcome();
        if !stopped {
            self.linger(Leftover { session, stop: stop.clone() }, [stdout, stderr], command.grace);
        }
        if stop.is_raised() {
            self.await_stopped().await;
        }
        outcome.unwrap_or_else(|| Err(CommandError::Signal("killed".into())))
    }

    pub(super) async fn await_stopped(&self) {
        let lingering = locked(&self.lingering).clone();
        for (_, present) in lingering.iter().filter(|(stop, _)| stop.is_raised()) {
            present.closed().await;
        }
    }

    /// The watchdog, which starts with the first command, and again if somebody has killed it.
    fn watchdog(&self) -> io::Result<Arc<Watchdog>> {
        let mut slot = locked(&self.watchdog);
        let running = slot.take().filter(|watchdog| watchdog.is_running());
        let watchdog = running.map_or_else(|| Watchdog::start().map(Arc::new), Ok)?;
        Ok(Arc::clone(slot.insert(watchdog)))
    }

    fn linger(&self, leftover: Leftover, pipes: [Option<Pipe>; 2], grace: Duration) {
        // Closing a pipe would end a background server at its next line of output.
        for mut pipe in pipes.into_iter().flatten() {
            tokio::spawn(async move {
                let mut discarded = vec![0; CHUNK_BYTES];
                while pipe.read(&mut discarded).await > 0 {}
            });
        }
        let (present, held) = watch::channel(());
        let mut lingering = locked(&self.lingering);
        lingering.retain(|(_, present)| !present.is_closed());
        lingering.push((leftover.stop.clone(), present));
        tokio::spawn(async move {
            leftover.outlast(grace).await;
            drop(held);
        });
    }
}

/// Drives `reading` until the command has exited and its pipes have closed or had their grace, or
/// until a stop has ended the whole session. Tells whether it was stopped.
async fn supervise(
    session: &mut Session,
    reading: impl Future<Output = ()>,
    grace: Duration,
    stop: &Interrupt,
) -> bool {
    let mut reading = pin!(maybe_done(reading));
    let unhindered = async {
        alongside(session.exit(), reading.as_mut()).await;
        let _ = timeout(grace, reading.as_mut()).await;
    };
    tokio::select! {
        biased;
        () = stop.raised() => {}
        () = unhindered => return false,
    }
    alongside(session.stop(grace), reading).await;
    true
}

/// Waits for `work`, and lets `background` get as far as it can meanwhile.
async fn alongside(work: impl Future<Output = ()>, background: impl Future<Output = ()>) {
    tokio::select! {
        biased;
        () = work => {}
        () = background.then(|()| pending()) => {}
    }
}

/// One pipe on its way into lines.
struct Reader<F> {
    /// Until its last writer has gone.
    pipe: Option<Pipe>,
    lines: Lines<F>,
}

impl<F: FnMut(&str)> Reader<F> {
    fn new(pipe: Pipe, report: F) -> Self {
        Self { pipe: Some(pipe), lines: Lines::new(report) }
    }

    /// Reads until the pipe closes or at least `bytes` have come. Dropping the future loses nothing.
    async fn read(&mut self, mut bytes: usize) {
        let mut chunk = vec![0; CHUNK_BYTES];
        while let Some(pipe) = self.pipe.as_mut().filter(|_| bytes > 0) {
            match pipe.read(&mut chunk).await {
                0 => self.pipe = None,
                length => {
                    self.lines.push(&chunk[..length]);
                    bytes = bytes.saturating_sub(length);
                    yield_now().await;
                }
            }
        }
    }

    /// Reports all that has been written by now, and gives the pipe if it may still be open.
    async fn finish(mut self) -> Option<Pipe> {
        self.read(self.pipe.as_ref().map_or(0, Pipe::unread)).await;
        self.lines.end_line();
        self.pipe
    }
}

/// What a finished command may have left running. It shares the fate of the run: if it is dropped
/// with the runtime, it is killed after a stop and spared otherwise.
struct Leftover {
    session: Session,
    stop: Interrupt,
}

impl Leftover {
    async fn outlast(mut self, grace: Duration) {
        let mut pause = FIRST_PAUSE;
        while timeout(pause, self.stop.raised()).await.is_err() {
            if self.session.is_gone() {
                return;
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        self.session.stop(grace).await;
    }
}

impl Drop for Leftover {
    fn drop(&mut self) {
        if !self.stop.is_raised() {
            self.session.spare();
        }
    }
}
