//! A user's command together with everything that it starts.
//!
//! The first process leads a session and a process group, which both take its number. It is not
//! reaped until the [`Session`] is dropped, so that number cannot pass to a stranger while signals
//! may still be sent to it. One owner both waits and kills, so the two cannot race.

use std::io;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use dispat_core::ports::{Command, CommandError};
use rustix::io::{ioctl_fionread, retry_on_intr};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, kill_process_group, test_kill_process_group,
    waitid,
};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::signal::unix::{self, SignalKind};
use tokio::time::{sleep, timeout};

use super::launcher::{self, Launched};
use super::process_table;
use super::watchdog::Watchdog;

/// How often processes that were told to end are looked at.
pub(super) const POLL: Duration = Duration::from_millis(20);

/// How long SIGKILL may take. A process of another user, or one stuck in the kernel, outlasts it.
pub(super) const KILL_LIMIT: Duration = Duration::from_secs(30);

/// A started command. Dropping it kills whatever still runs, unless it was spared.
#[derive(Debug)]
pub(crate) struct Session {
    leader: Pid,
    watchdog: Arc<Watchdog>,
    child_exits: unix::Signal,
    /// What was known of the session's processes before this moment is out of date.
    changed: Instant,
    /// The leader's result, once `stop` has had to reap it.
    reaped: Option<Result<(), CommandError>>,
    /// Whether every process was seen to have ended. No new one can appear then.
    is_over: bool,
    /// Whether whatever still runs is left alone when this is dropped.
    pub(crate) is_spared: bool,
}

/// One of the outputs of a session.
#[derive(Debug)]
pub(crate) struct Pipe(Receiver);

impl Session {
    /// Starts `command`, and gives its standard output and standard error.
    pub(crate) fn start(
        command: &Command<'_>,
        watchdog: Arc<Watchdog>,
    ) -> io::Result<(Self, Pipe, Pipe)> {
        let child_exits = unix::signal(SignalKind::child())?;
        let Launched { leader, stdout, stderr } = launcher::launch(command, &watchdog)?;
        let session = Self {
            leader,
            watchdog,
            child_exits,
            changed: Instant::now(),
            reaped: None,
            is_over: false,
            is_spared: false,
        };
        let pipe = |fd| Receiver::from_owned_fd(fd).map(Pipe);
        Ok((session, pipe(stdout.into())?, pipe(stderr.into())?))
    }

    /// Waits for the first process to end.
    pub(crate) async fn exit(&mut self) {
        while self.outcome().is_none() {
            self.child_exits.recv().await;
        }
        self.changed = Instant::now();
    }

    /// How the first process ended, if it has.
    pub(crate) fn outcome(&self) -> Option<Result<(), CommandError>> {
        if self.reaped.is_some() {
            return self.reaped.clone();
        }
        let Ok(status) = peek(self.leader, WaitIdOptions::NOHANG) else {
            // Something else has reaped it, and an unknown status must not pass for success.
            return Some(Err(CommandError::Status(-1)));
        };
        status.map(|status| outcome_of(status.terminating_signal(), status.exit_status()))
    }

    /// Whether every process has ended.
    pub(crate) fn is_gone(&mut self) -> bool {
        if !self.is_over && self.outcome().is_some() {
            self.is_over = process_table::is_alone(self.leader)
                || match process_table::live_groups(self.leader, self.changed) {
                    Some(groups) => groups.is_empty(),
                    None => test_kill_process_group(self.leader).is_err(),
                };
            self.changed = Instant::now();
        }
        self.is_over
    }

    /// Asks every process to end, kills those that outlast `grace`, and waits until all are gone.
    pub(crate) async fn stop(&mut self, grace: Duration) {
        if self.is_gone() {
            return;
        }
        // A suspended process sees the request only once it runs again.
        self.send(&[Signal::TERM, Signal::CONT]);
        let ended = timeout(grace, self.repeat_until_gone(&[])).await.is_ok()
            || timeout(KILL_LIMIT, self.repeat_until_gone(&[Signal::KILL])).await.is_ok();
        if !ended {
            let group = self.leader.as_raw_pid();
            tracing::warn!(group, "a script's processes survived SIGKILL and may still be running");
        }
    }

    async fn repeat_until_gone(&mut self, signals: &[Signal]) {
        while !self.is_gone() {
            if !signals.is_empty() {
                self.send(signals);
            }
            sleep(POLL).await;
            if !process_table::is_available() {
                self.reap_if_ended();
            }
        }
    }

    /// Without a table of processes only a null signal tells whether the group is empty, and that
    /// finds the unreaped leader. The number stays the group's own while the group has a member.
    fn reap_if_ended(&mut self) {
        if self.reaped.is_none()
            && let Some(outcome) = self.outcome()
        {
            self.reaped = Some(outcome);
            reap(self.leader);
        }
    }

    /// Signals the first group, and those that programs such as `timeout` have made beside it.
    /// Failure means that a process has just ended or is not ours, and `is_gone` tells which.
    fn send(&mut self, signals: &[Signal]) {
        let groups = process_table::live_groups(self.leader, Instant::now()).unwrap_or_default();
        for &signal in signals {
            let _ = kill_process_group(self.leader, signal);
            for &group in groups.iter().filter(|group| **group != self.leader) {
                let _ = kill_process_group(group, signal);
            }
        }
        self.changed = Instant::now();
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if !self.is_spared && !self.is_over {
            self.send(&[Signal::KILL]);
        }
        if self.reaped.is_some() {
            self.watchdog.forget(self.leader);
            return;
        }
        if !self.is_spared {
            // This also reaches a process that forks too quickly for any table to show it.
            let _ = kill_process_group(self.leader, Signal::KILL);
        }
        let (leader, watchdog) = (self.leader, Arc::clone(&self.watchdog));
        let finish = move || {
            // Waiting first keeps this word to the watchdog behind the leader's own.
            let _ = peek(leader, WaitIdOptions::empty());
            watchdog.forget(leader);
            reap(leader);
        };
        if self.outcome().is_some() {
            finish();
        } else {
            // Without a thread to spare, the killed process stays a zombie until dispat ends.
            let _ = thread::Builder::new().spawn(finish);
        }
    }
}

impl Pipe {
    /// Reads what is there, or waits. Zero means that every writer has gone.
    pub(crate) async fn read(&mut self, buffer: &mut [u8]) -> usize {
        self.0.read(buffer).await.unwrap_or(0)
    }

    /// How many bytes have been written and not yet read.
    pub(crate) fn unread(&self) -> usize {
        ioctl_fionread(&self.0).ok().and_then(|bytes| bytes.try_into().ok()).unwrap_or(0)
    }
}

fn reap(child: Pid) {
    let _ = retry_on_intr(|| waitid(WaitId::Pid(child), WaitIdOptions::EXITED));
}

/// The status of a child that has ended, which stays unreaped.
fn peek(child: Pid, options: WaitIdOptions) -> rustix::io::Result<Option<WaitIdStatus>> {
    let options = options | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    retry_on_intr(|| waitid(WaitId::Pid(child), options))
}

/// The result of a command that has ended by `signal`, or else with `code`.
pub(super) fn outcome_of(signal: Option<i32>, code: Option<i32>) -> Result<(), CommandError> {
    match (signal, code) {
        (Some(signal), _) => Err(CommandError::Signal(signal_name(signal))),
        (None, Some(0)) => Ok(()),
        (None, code) => Err(CommandError::Status(code.unwrap_or(-1))),
    }
}

fn signal_name(number: i32) -> String {
    let name = match Signal::from_named_raw(number) {
        Some(Signal::HUP) => "hangup",
        Some(Signal::INT) => "interrupt",
        Some(Signal::QUIT) => "quit",
        Some(Signal::ILL) => "illegal instruction",
        Some(Signal::ABORT) => "aborted",
        Some(Signal::BUS) => "bus error",
        Some(Signal::FPE) => "floating point exception",
        Some(Signal::KILL) => "killed",
        Some(Signal::SEGV) => "segmentation fault",
        Some(Signal::PIPE) => "broken pipe",
        Some(Signal::ALARM) => "alarm clock",
        Some(Signal::TERM) => "terminated",
        Some(Signal::XCPU) => "CPU time limit exceeded",
        Some(Signal::XFSZ) => "file size limit exceeded",
        _ => return format!("signal {number}"),
    };
    name.to_owned()
}
