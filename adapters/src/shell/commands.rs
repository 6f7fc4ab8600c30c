//! Running the users' commands, and keeping track of what they leave in the background.
//!
//! A session has one owner at a time: the call that runs it, and afterwards a task that waits for
//! its last process. Nothing about a process is shared between threads.

use std::future::pending;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use dispat_core::base::Interrupt;
use dispat_core::ports::{Command, CommandError, Commands, Output, ShellError};
use futures::future::FutureExt;
use tokio::sync::watch;
use tokio::time::timeout;

use super::LocalShell;
use super::pipes::{Backlog, CHUNK_BYTES, Pace, Pipes};
use crate::platform::{Pipe, Session, Watchdog};
use crate::threads::locked;

/// The first pause and the longest between two looks at a finished command's session. A look reads
/// the whole table of processes, and serves all the commands that have finished since the last.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(super) struct Runner {
    pub(super) pace: Pace,
    /// For each finished command that may still have processes: its `stop`, and a channel that
    /// closes when they are gone.
    lingering: Mutex<Vec<(Interrupt, watch::Sender<()>)>>,
}

#[async_trait]
impl Commands for LocalShell {
    async fn run(
        &self,
        command: &Command<'_>,
        output: &Output<'_>,
        stop: &Interrupt,
    ) -> Result<(), CommandError> {
        tokio::select! {
            biased;
            () = stop.raised() => {
                return Err(CommandError::NotStarted("interrupted before it started".into()));
            }
            () = self.runner.pace.until_below(Backlog::Full) => {}
        }
        let started = Watchdog::shared().and_then(|it| Session::start(command, it));
        let (mut session, stdout, stderr) =
            started.map_err(|error| CommandError::NotStarted(error.to_string()))?;
        let mut pipes = Pipes::new(stdout, stderr, output, &self.runner.pace);
        let end = supervise(&mut session, &mut pipes, command, stop).await;
        let pipes = pipes.finish().await;

        let outcome = match end {
            // Whatever it exits with when it is told to end, it has not done its work.
            End::TimedOut => Some(Err(CommandError::TimedOut(command.timeout))),
            End::Exited | End::Stopped => session.outcome(),
        };
        if end == End::Exited {
            self.runner.linger(Leftover { session, stop: stop.clone() }, pipes, command.grace);
        }
        if stop.is_raised() {
            self.await_stopped().await;
        }
        outcome.unwrap_or_else(|| Err(CommandError::Signal("killed".into())))
    }

    async fn await_stopped(&self) {
        let lingering = locked(&self.runner.lingering).clone();
        for (_, present) in lingering.iter().filter(|(stop, _)| stop.is_raised()) {
            present.closed().await;
        }
    }

    async fn create_scratch_file(&self, contents: &[u8]) -> Result<PathBuf, ShellError> {
        self.scratch.create(contents)
    }

    async fn take_scratch_file(&self, file: &Path) -> Result<Vec<u8>, ShellError> {
        self.scratch.take(file)
    }
}

impl Runner {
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

/// Why a command is no longer waited for.
#[derive(PartialEq, Eq)]
enum End {
    /// It has exited, and its pipes have closed or had their grace.
    Exited,
    /// A stop has ended its whole session.
    Stopped,
    /// Its timeout has.
    TimedOut,
}

async fn supervise(
    session: &mut Session,
    pipes: &mut Pipes<'_>,
    command: &Command<'_>,
    stop: &Interrupt,
) -> End {
    let unhindered = async {
        let running = alongside(session.exit(), pipes.read(Backlog::Long));
        if timeout(command.timeout.0, running).await.is_err() {
            return End::TimedOut;
        }
        // Its result must be recorded, so its last lines do not wait for a slow reader of the log.
        let _ = timeout(command.grace, pipes.read(Backlog::Full)).await;
        End::Exited
    };
    let end = tokio::select! {
        biased;
        () = stop.raised() => End::Stopped,
        end = unhindered => end,
    };
    if end != End::Exited {
        alongside(session.stop(command.grace), pipes.read(Backlog::Full)).await;
    }
    end
}

/// Waits for `work`, and lets `background` get as far as it can meanwhile.
async fn alongside(work: impl Future<Output = ()>, background: impl Future<Output = ()>) {
    tokio::select! {
        biased;
        () = work => {}
        () = background.then(|()| pending()) => {}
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
            self.session.is_spared = true;
        }
    }
}
