//! What the watchdog's own process does: it listens until dispat has gone, and then kills.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, Write};
use std::time::Instant;

use nix::sys::signal::{self, SigSet};
use rustix::process::{Pid, Signal, kill_process, kill_process_group, setsid};

use super::message::Message;
use crate::platform::family::Family;
use crate::platform::process_table;

/// The only argument of a watchdog.
pub(super) const ARGUMENT: &str = "--internal-watchdog";

/// The line by which it says that it is at work.
pub(super) const GREETING: &str = "watching";

/// What it is called in a list of processes. `killall dispat` must leave it to do its work.
pub(super) const NAME: &str = "script-watchdog";

/// How often it looks for more to kill, where new processes never stop appearing.
const MAX_ROUNDS: usize = 16;

/// Whether `pid` is the watchdog of a nested dispat, which is left to do its own work.
pub(in crate::platform) fn is_watchdog(pid: Pid) -> bool {
    process_table::command_line_of(pid).is_some_and(|words| words.iter().skip(1).eq([ARGUMENT]))
}

pub(super) fn serve() -> io::Result<()> {
    stand_apart()?;
    let has_table = process_table::is_available();
    let mut output = io::stdout();
    writeln!(output, "{GREETING}")?;
    output.flush()?;

    let mut sessions = HashSet::new();
    let mut families = HashMap::new();
    for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
        match Message::parse(&line) {
            Some(Message::WatchSession(leader)) => _ = sessions.insert(leader),
            Some(Message::ForgetSession(leader)) => _ = sessions.remove(&leader),
            Some(Message::WatchFamily { first, ticket }) => {
                families.insert(ticket, (first, Family::of(first)));
            }
            Some(Message::ForgetFamily { ticket }) => _ = families.remove(&ticket),
            None => {}
        }
    }

    // A signal fails only for what has just ended, or belongs to another user.
    for &leader in &sessions {
        let _ = kill_process_group(leader, Signal::KILL);
    }
    for (first, family) in families.into_values() {
        let members = if has_table { suspend(family) } else { HashSet::from([first]) };
        for pid in members {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
    kill_other_groups(&sessions);
    Ok(())
}

/// Gets out of the way of whatever stops dispat: its terminal, its group, its session and its name.
fn stand_apart() -> io::Result<()> {
    use signal::Signal::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    SigSet::from_iter([SIGHUP, SIGINT, SIGQUIT, SIGTERM]).thread_block()?;
    setsid()?;
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_name(&std::ffi::CString::new(NAME)?);
    Ok(())
}

/// Gives all the members. Each is suspended as it is found, so that none starts another unseen.
fn suspend(mut family: Family) -> HashSet<Pid> {
    let mut suspended = HashSet::new();
    for _ in 0..MAX_ROUNDS {
        let living = family.living(None, is_watchdog);
        if living.is_subset(&suspended) {
            break;
        }
        for pid in living {
            let _ = kill_process(pid, Signal::STOP);
            suspended.insert(pid);
        }
    }
    suspended
}

/// Kills the groups that programs such as `timeout` have made in these sessions.
fn kill_other_groups(sessions: &HashSet<Pid>) {
    let mut killed = sessions.clone();
    for _ in 0..MAX_ROUNDS {
        let now = Instant::now();
        let groups = sessions.iter().filter_map(|&leader| process_table::live_groups(leader, now));
        let groups: HashSet<_> = groups.flatten().collect();
        if groups.is_subset(&killed) {
            return;
        }
        for group in groups {
            let _ = kill_process_group(group, Signal::KILL);
            killed.insert(group);
        }
    }
}
