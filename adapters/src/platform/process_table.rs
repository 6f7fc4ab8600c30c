//! Which processes are running, as the `sysinfo` crate reads them from the system.
//!
//! Signals to a process group cannot do without this. They miss what has moved to another group, as
//! the child of `timeout` does. They also find zombies, which stay for ever under an init that does
//! not reap, as in many containers.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::env;
use std::ffi::OsString;
use std::fs;
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

use nix::unistd::{self, getpgid, getsid};
use rustix::process::{Pid, getpid, getppid};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::threads::locked;

/// A process may fork and exit between being listed and being read. The next listing has the child.
const LISTINGS: usize = 2;

/// How often the numbers alone are listed, on a machine where new ones never stop appearing.
const MAX_QUICK_LISTINGS: usize = 16;

/// There is only one, since it counts start times from a time of boot that moves with the clock.
static SYSTEM: LazyLock<Option<Mutex<System>>> = LazyLock::new(|| open().map(Mutex::new));

/// The last scan and when it began. Commands that end close together share one.
static LATEST: Mutex<Option<(Instant, Vec<Process>)>> = Mutex::new(None);

/// A process that was running when it was looked at.
#[derive(Debug, Clone, Copy)]
pub(super) struct Process {
    pub(super) pid: Pid,
    pub(super) parent: Option<Pid>,
    /// When it started, which tells it from a later process that gets its number.
    pub(super) started: u64,
    /// These two are unknown if they began outside this pid namespace.
    group: Option<Pid>,
    session: Option<Pid>,
}

/// Whether the system tells which processes are running. Linux does not if `/proc` is not mounted.
pub(super) fn is_available() -> bool {
    SYSTEM.is_some()
}

/// Whether the session of `leader` is known to have no other process, as after nearly every command.
///
/// A scan reads two files of every process on the machine. This needs only their numbers, which
/// `sysinfo` does not give by themselves. Only Linux tells.
pub(super) fn is_alone(leader: Pid) -> bool {
    if !is_available() {
        return false;
    }
    let mut seen = HashSet::from([leader]);
    for _ in 0..MAX_QUICK_LISTINGS {
        let listing = fs::read_dir("/proc").and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let Ok(entries) = listing else { return false };
        let pid_in =
            |entry: &fs::DirEntry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let new: Vec<_> =
            entries.iter().filter_map(pid_in).filter(|pid| seen.insert(*pid)).collect();
        if new.is_empty() {
            return true;
        }
        if new.into_iter().any(|pid| session_of(pid) == Some(leader)) {
            return false;
        }
    }
    false
}

/// The groups with a running process in the session of `leader`, as of some moment after `since`.
/// `None` where the system does not tell.
pub(super) fn live_groups(leader: Pid, since: Instant) -> Option<HashSet<Pid>> {
    let mut latest = locked(&LATEST);
    if latest.as_ref().is_none_or(|(began, _)| *began <= since) {
        *latest = Some((Instant::now(), scan()?));
    }
    let (_, processes) = latest.as_ref()?;
    let members = processes.iter().filter(|process| process.session == Some(leader));
    Some(members.filter_map(|process| process.group).collect())
}

/// Every running process. `None` where the system does not tell.
pub(super) fn scan() -> Option<Vec<Process>> {
    let mut system = locked(SYSTEM.as_ref()?);
    let mut running = BTreeMap::new();
    let mut ended = BTreeSet::new();
    for _ in 0..LISTINGS {
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, basics());
        let mut zombies = Vec::new();
        for (&id, process) in system.processes() {
            if is_zombie(process) {
                zombies.extend(ended.insert(id).then_some(id));
            } else if let Some(process) = describe(process) {
                // The first sight counts: by the second, a process may have lost its parent.
                running.entry(id).or_insert(process);
            }
        }
        // A process whose first thread has ended shows as a zombie while the others work on.
        for id in zombies {
            let process = read(&mut system, id, basics().with_tasks());
            if let Some(process) = process.filter(|it| has_threads(it)).and_then(describe) {
                running.entry(id).or_insert(process);
            }
        }
    }
    Some(running.into_values().collect())
}

/// When `pid` started, if it is there.
pub(super) fn start_of(pid: Pid) -> Option<u64> {
    look_up(pid, basics(), sysinfo::Process::start_time)
}

/// The command line of `pid`, if it is there.
pub(super) fn command_line_of(pid: Pid) -> Option<Vec<OsString>> {
    look_up(pid, basics().with_cmd(UpdateKind::Always), |process| process.cmd().to_vec())
}

/// Whether this process is known to have more than one thread. Only Linux tells.
pub(super) fn has_other_threads() -> bool {
    look_up(getpid(), basics().with_tasks(), has_threads).unwrap_or(false)
}

fn open() -> Option<System> {
    let mut system = System::new().ok()?;
    let own = read(&mut system, id_of(getpid()), basics().with_cwd(UpdateKind::Always))?;
    // Linux may show the table of another pid namespace, where this number is a stranger's.
    let is_own = own.parent() == getppid().map(id_of)
        && env::current_dir().ok().is_none_or(|dir| own.cwd() == Some(&dir));
    (is_own || !cfg!(target_os = "linux")).then_some(system)
}

fn look_up<T>(
    pid: Pid,
    details: ProcessRefreshKind,
    take: impl FnOnce(&sysinfo::Process) -> T,
) -> Option<T> {
    read(&mut locked(SYSTEM.as_ref()?), id_of(pid), details).map(take)
}

fn read(
    system: &mut System,
    id: sysinfo::Pid,
    details: ProcessRefreshKind,
) -> Option<&sysinfo::Process> {
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, details);
    system.process(id)
}

fn basics() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn is_zombie(process: &sysinfo::Process) -> bool {
    // On macOS, `Dead` only describes one thread.
    let is_dead = process.status() == ProcessStatus::Dead && cfg!(target_os = "linux");
    is_dead || process.status() == ProcessStatus::Zombie
}

/// Whether it has threads besides its first.
fn has_threads(process: &sysinfo::Process) -> bool {
    process.tasks().is_some_and(|threads| !threads.is_empty())
}

/// `None` if it has just ended.
fn describe(process: &sysinfo::Process) -> Option<Process> {
    let pid = pid_of(process.pid())?;
    Some(Process {
        pid,
        parent: process.parent().and_then(pid_of),
        started: process.start_time(),
        group: Pid::from_raw(getpgid(Some(for_nix(pid))).ok()?.as_raw()),
        session: session_of(pid),
    })
}

fn session_of(pid: Pid) -> Option<Pid> {
    Pid::from_raw(getsid(Some(for_nix(pid))).ok()?.as_raw())
}

/// `rustix` cannot take the group or the session 0, which the kernel's own threads have.
fn for_nix(pid: Pid) -> unistd::Pid {
    unistd::Pid::from_raw(pid.as_raw_pid())
}

fn id_of(pid: Pid) -> sysinfo::Pid {
    sysinfo::Pid::from_u32(pid.as_raw_pid().unsigned_abs())
}

fn pid_of(id: sysinfo::Pid) -> Option<Pid> {
    Pid::from_raw(id.as_u32().try_into().ok()?)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use rustix::process::{Signal, WaitId, WaitIdOptions, kill_process, waitid};

    use super::*;

    fn find(pid: Pid) -> Option<Process> {
        scan().unwrap().into_iter().find(|process| process.pid == pid)
    }

    #[test]
    fn a_suspended_process_runs_and_a_zombie_does_not() {
        let mut child = Command::new("sleep").arg("120").spawn().unwrap();
        let pid = Pid::from_child(&child);
        let signal = |signal, change: WaitIdOptions| {
            kill_process(pid, signal).unwrap();
            waitid(WaitId::Pid(pid), change | WaitIdOptions::NOWAIT).unwrap();
        };
        signal(Signal::STOP, WaitIdOptions::STOPPED);
        let suspended = find(pid).map(|process| (process.parent, Some(process.started)));
        let started = start_of(pid);
        signal(Signal::KILL, WaitIdOptions::EXITED);
        assert!(find(pid).is_none());
        child.wait().unwrap();
        assert_eq!(suspended, Some((Some(getpid()), started)));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_leader_that_has_left_a_process_behind_is_not_alone() {
        let ended = |script| {
            let child = Command::new("setsid").args(["sh", "-c", script]).spawn().unwrap();
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            waitid(WaitId::Pid(Pid::from_child(&child)), options).unwrap();
            child
        };
        let (mut tidy, mut untidy) = (ended("true"), ended("sleep 120 &"));
        // A busy machine may outlast the listings, and then the answer is "not known".
        let is_tidy = (0..100).any(|_| is_alone(Pid::from_child(&tidy)));
        let is_untidy = !is_alone(Pid::from_child(&untidy));
        rustix::process::kill_process_group(Pid::from_child(&untidy), Signal::KILL).unwrap();
        tidy.wait().unwrap();
        untidy.wait().unwrap();
        assert!(is_tidy && is_untidy);
    }

    #[test]
    #[cfg(target_os = "linux")]
    #[ignore = "needs python3"]
    fn a_process_runs_for_as_long_as_any_of_its_threads() {
        let program = "import ctypes, threading, time\n\
            threading.Thread(target=time.sleep, args=[120]).start()\n\
            ctypes.CDLL(None).pthread_exit(None)";
        let mut child = Command::new("python3").args(["-c", program]).spawn().unwrap();
        let pid = Pid::from_child(&child);
        while look_up(pid, basics(), is_zombie) == Some(false) {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let found = find(pid);
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(found.is_some());
    }
}
