//! A program that takes dispat's place at the terminal.
//!
//! Unlike a release's scripts it stays in dispat's process group. So it may prompt, and whatever stops
//! that group, from Ctrl-C to an outer release, stops it too. To stop it alone, its descendants are
//! looked up in `/proc`. A watchdog does the same if dispat is killed.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::{Duration, Instant};

use dispat_core::base::Interrupt;
use dispat_core::ports::CommandError;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

use super::process_table::{self, Process};
use super::session::{KILL_LIMIT, POLL, outcome_of};
use super::variables::check_variable;
use super::watchdog::Watchdog;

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
        let watchdog = Watchdog::start_for_family()
            .map_err(|error| CommandError::NotStarted(error.to_string()))?;
        let mut child = self.start().map_err(CommandError::NotStarted)?;
        child.id().into_iter().for_each(|id| watchdog.watch(id));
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

    fn start(&self) -> Result<Child, String> {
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
        command.spawn().map_err(|error| format!("cannot run {program:?}: {error}"))
    }
}

/// Ends `child` and what it has started.
async fn end(child: &mut Child, grace: Duration) {
    let Some(first) = child.id().and_then(|id| i32::try_from(id).ok()) else { return };
    let mut family = Family { first, members: BTreeSet::new() };
    let began = Instant::now();
    // A suspended process sees the request only once it runs again.
    let mut signals: &[Signal] = &[Signal::TERM, Signal::CONT];
    while began.elapsed() < grace + KILL_LIMIT {
        let living = family.living(matches!(child.try_wait(), Ok(None)));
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

/// A child and its descendants, including those whose parents have ended since they were seen.
struct Family {
    first: i32,
    /// Each with the moment it started, which tells it from a stranger that gets its number.
    members: BTreeSet<(i32, u64)>,
}

impl Family {
    /// Those that run now. The number of the first is its own only while it `is_unreaped`.
    fn living(&mut self, is_unreaped: bool) -> Vec<Pid> {
        let running = process_table::scan().unwrap_or_default();
        let mut living: BTreeSet<_> = is_unreaped.then_some(self.first).into_iter().collect();
        loop {
            let known = living.len();
            for &Process { pid, parent, started, .. } in &running {
                if living.contains(&parent) || self.members.contains(&(pid, started)) {
                    living.insert(pid);
                    self.members.insert((pid, started));
                }
            }
            if living.len() == known {
                return living.into_iter().filter_map(Pid::from_raw).collect();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    async fn sh(text: &str, dir: &Path, stop: &Interrupt) -> Result<(), CommandError> {
        let argv = ["/bin/sh", "-c", text].map(String::from);
        let env = [("CODE".to_owned(), "7".to_owned())].into();
        let grace = Duration::from_millis(50);
        Foreground { argv: &argv, dir, env: &env, unset: &["HOME".into()], grace }.run(stop).await
    }

    #[tokio::test]
    async fn the_status_is_that_of_the_program_with_its_variables() {
        let (dir, stop) = (Path::new("/"), &Interrupt::default());
        assert_eq!(sh("exit $CODE$HOME", dir, stop).await, Err(CommandError::Status(7)));
        assert_eq!(sh("kill -9 $$", dir, stop).await, Err(CommandError::Signal("killed".into())));
        let nowhere = sh("true", Path::new("/no/such/folder"), stop).await;
        assert!(matches!(nowhere, Err(CommandError::NotStarted(_))));
    }

    #[tokio::test]
    #[cfg(target_os = "linux")]
    async fn a_stop_ends_a_descendant_that_ignores_it_and_outlives_its_parent() {
        let (folder, stop) = (tempfile::tempdir().unwrap(), Interrupt::default());
        let text = r#"sh -c 'trap "" TERM; echo $$ >new; mv new pid; exec sleep 600' & wait"#;
        let stop_once_started = async {
            loop {
                if let Ok(pid) = fs::read_to_string(folder.path().join("pid")) {
                    stop.raise();
                    return pid.trim().parse::<i32>().unwrap();
                }
                tokio::time::sleep(POLL).await;
            }
        };
        let (result, pid) = tokio::join!(sh(text, folder.path(), &stop), stop_once_started);
        assert_eq!(result, Err(CommandError::Signal("terminated".into())));
        assert!(process_table::scan().unwrap().iter().all(|process| process.pid != pid));
    }
}
