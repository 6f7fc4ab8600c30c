//! Which processes are running, from `/proc`.
//!
//! A null signal cannot tell: it also finds zombies, which stay for ever under an init that does not
//! reap, as in many containers.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Mutex;
use std::time::Instant;

use rustix::process::{Pid, getpid};

use crate::threads::locked;

/// How often one scan lists the processes, on a machine where new ones never stop appearing.
const MAX_LISTINGS: usize = 16;

/// The last scan and when it began. Commands that end close together share one.
static LATEST: Mutex<Option<(Instant, Vec<Process>)>> = Mutex::new(None);

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Process {
    pub(super) pid: i32,
    pub(super) parent: i32,
    /// When it started, which tells it from a later process that gets its number.
    pub(super) started: u64,
    group: i32,
    session: i32,
}

/// The groups with a running process in the group or session of `leader`, as of some moment after
/// `since`. `None` where the system does not tell.
pub(super) fn live_groups(leader: Pid, since: Instant) -> Option<Vec<Pid>> {
    let mut latest = locked(&LATEST);
    if latest.as_ref().is_none_or(|(began, _)| *began <= since) {
        *latest = Some((Instant::now(), scan()?));
    }
    let (_, processes) = latest.as_ref()?;
    let groups: BTreeSet<_> = processes
        .iter()
        .filter(|process| [process.group, process.session].contains(&leader.as_raw_pid()))
        .map(|process| process.group)
        .collect();
    Some(groups.into_iter().filter_map(Pid::from_raw).collect())
}

/// Every running process. `None` where the system does not tell.
pub(super) fn scan() -> Option<Vec<Process>> {
    // The `/proc` of another pid namespace has other numbers for everything.
    if fs::read_link("/proc/self").ok()?.to_str()?.parse() != Ok(getpid().as_raw_pid()) {
        return None;
    }
    let mut seen = BTreeSet::<u32>::new();
    let mut running = Vec::new();
    // A process may fork and exit between being listed and being read. The next listing has the child.
    for _ in 0..MAX_LISTINGS {
        let new: Vec<_> = fs::read_dir("/proc")
            .ok()?
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
            .filter(|pid| seen.insert(*pid))
            .collect();
        if new.is_empty() {
            break;
        }
        let stats = new.iter().filter_map(|pid| fs::read(format!("/proc/{pid}/stat")).ok());
        running.extend(stats.filter_map(|stat| parse_running(&String::from_utf8_lossy(&stat))));
    }
    Some(running)
}

fn parse_running(stat: &str) -> Option<Process> {
    // The name before these fields may hold anything, brackets included.
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split_ascii_whitespace().take(20).collect();
    let [state, parent, group, session, .., threads, _, started] = fields[..] else { return None };
    // A process whose first thread has ended shows as a zombie while the others work on.
    if matches!(state, "Z" | "X") && matches!(threads, "0" | "1") {
        return None;
    }
    Some(Process {
        pid: stat.split_once(' ')?.0.parse().ok()?,
        parent: parent.parse().ok()?,
        started: started.parse().ok()?,
        group: group.parse().ok()?,
        session: session.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stat(name: &str, state: char, threads: u8) -> String {
        format!("9 ({name}) {state} 1 7 5 0 -1 4194304 80 0 0 0 0 0 0 0 20 0 {threads} 0 123\n")
    }

    #[test]
    fn only_a_zombie_without_threads_has_ended() {
        let running = Some(Process { pid: 9, parent: 1, started: 123, group: 7, session: 5 });
        assert_eq!(parse_running(&stat("sh", 'T', 1)), running);
        assert_eq!(parse_running(&stat("a) Z 1 2 (b", 'S', 1)), running);
        assert_eq!(parse_running(&stat("java", 'Z', 4)), running);
        assert_eq!(parse_running(&stat("sh", 'Z', 1)), None);
    }
}
