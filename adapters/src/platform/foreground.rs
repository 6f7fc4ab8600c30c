//! A program that takes dispat's place at the terminal.
//!
//! Unlike a release's scripts it stays in dispat's process group. So it may prompt, and whatever stops
//! that group, from Ctrl-C to an outer release, stops it too. To stop it alone, its descendants are
//! looked up in the table of processes. The watchdog does the same if dispat is killed.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::{Duration, Instant};

use dispat_core::base::Interrupt;
use dispat_core::ports::CommandError;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

use super::family::Family;
use super::session::{KILL_LIMIT, POLL, outcome_of};
use super::variables::check_variable;
use super::watchdog::{Watchdog, is_watchdog};

/// A program that reads and writes dispat's own standard streams.
#[derive(Clone, Copy)]
pub struct Foreground<'a> {
    /// The program and its arguments. For a script, that is the shell and then the text.
    pub argv: &'a [String],
    /// The working folder.
    pub dir: &'a Path,
    /// Variables on top of those of this process.
    pub env: &'a BTreeMap<String, String>,
    /// Variables of this process that it does not inherit.
    pub unset: &'a [String],
    /// How long it has to end once asked to.
    pub grace: Duration,
}

impl Foreground<'_> {
    /// Runs the program to its end. Once `stop` is raised, it and its descendants are asked to end and
    /// killed after the grace period, and the call returns when they are gone.
    pub async fn run(&self, stop: &Interrupt) -> Result<(), CommandError> {
        if stop.is_raised() {
            return Err(CommandError::NotStarted("interrupted before it started".into()));
        }
        let watchdog =
            Watchdog::shared().map_err(|error| CommandError::NotStarted(error.to_string()))?;
        let mut command = self.command().map_err(CommandError::NotStarted)?;
        let _watched = watchdog.watch_family(command.as_std_mut());
        let mut child = command.spawn().map_err(|error| {
            CommandError::NotStarted(format!("cannot run {:?}: {error}", self.argv[0]))
        })?;
        let status = tokio::select! {
            biased;
            status = child.wait() => status,
            () = stop.raised() => {
                end(&mut child, self.grace).await;
                child.wait().await
            }
        };
        // An unknown status must not pass for success.
        let status = status.map_err(|_| CommandError::Status(-1))?;
        outcome_of(status.signal(), status.code())
    }

    fn command(&self) -> Result<Command, String> {
        let (program, arguments) = self.argv.split_first().ok_or("there is no program to run")?;
        if !self.dir.is_dir() {
            return Err(format!("cannot run in {}: there is no such folder", self.dir.display()));
        }
        (self.env.iter().try_for_each(|(name, value)| check_variable(name, value)))
            .map_err(|error| error.to_string())?;
        let mut command = Command::new(program);
        for name in self.unset {
            command.env_remove(name);
        }
        command.args(arguments).envs(self.env).current_dir(self.dir).kill_on_drop(true);
        Ok(command)
    }
}

/// Ends `child` and what it has started.
async fn end(child: &mut Child, grace: Duration) {
    let Some(first) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) else { return };
    let mut family = Family::default();
    let began = Instant::now();
    // A suspended process sees the request only once it runs again.
    let mut signals: &[Signal] = &[Signal::TERM, Signal::CONT];
    while began.elapsed() < grace + KILL_LIMIT {
        let unreaped = matches!(child.try_wait(), Ok(None)).then_some(first);
        let living = family.living(unreaped, is_watchdog);
        if living.is_empty() {
            return;
        }
        for (pid, signal) in living.iter().flat_map(|pid| signals.iter().map(move |s| (pid, s))) {
            // It fails for a process that has just ended.
            let _ = kill_process(*pid, *signal);
        }
        tokio::time::sleep(POLL).await;
        signals = if began.elapsed() < grace { &[] } else { &[Signal::KILL] };
    }
}
