//! The process that kills dispat's scripts when dispat itself is killed.
//!
//! It reads a pipe, which the kernel closes however dispat ends. A line `+ <pid>` names a session to
//! kill then, and `- <pid>` takes it back. It lives in a process group of its own and holds none of
//! dispat's files, so it outlives a kill of dispat's group and keeps no pipeline or lease waiting.

use std::io::{self, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

/// The system's own shell, whichever the user has chosen for scripts.
pub(super) const SH: &str = "/bin/sh";

/// Kills each session's first group, and then any other group that `/proc` shows in it.
const SCRIPT: &str = r#"# dispat's watchdog
trap '' HUP INT QUIT TERM
live=' '
while read -r change id; do
    case $change$live in
        +*) live="$live$id " ;;
        -*" $id "*) live="${live%% $id *} ${live#* $id }" ;;
    esac
done
for id in $live; do kill -s KILL -- "-$id"; done
for file in /proc/[0-9]*/stat; do
    read -r stat <"$file" || continue
    set -- ${stat##*) }
    case $live in *" $4 "*) kill -s KILL -- "-$3" ;; esac
done"#;

/// Kills the one process that it is told of, with its descendants. Each is suspended as it is found,
/// so that none starts another unseen. The watchdog of a nested dispat is left to do its own work.
const FAMILY_SCRIPT: &str = r#"# dispat's watchdog
trap '' HUP INT QUIT TERM
look() {
    parent= started=
    read -r stat <"/proc/$1/stat" && set -- ${stat##*) } && parent=$2 started=${20}
}
read -r first || exit
read -r own rest </proc/self/stat
look "$first"; born=$started
read -r rest
if [ "$own" != $$ ]; then kill -s KILL "$first"; exit; fi
look "$first"; [ -n "$born" ] && [ "$started" = "$born" ] || exit
kill -s STOP "$first"
family=" $first "
for round in 1 2 3 4 5 6 7 8; do
    known=$family
    for folder in /proc/[0-9]*; do
        id=${folder#/proc/}
        look "$id"
        case $family in *" $id "*) continue ;; *" $parent "*) ;; *) continue ;; esac
        read -r words <"$folder/cmdline"
        case $words in *"-c# dispat's watchdog") continue ;; esac
        kill -s STOP "$id"
        family="$family$id "
    done
    [ "$family" = "$known" ] && break
done
kill -s KILL $family"#;

/// A running watchdog. Every session keeps its own alive, so one that is dropped guards nothing.
#[derive(Debug)]
pub(crate) struct Watchdog {
    process: Child,
    pipe: PipeWriter,
}

impl Watchdog {
    pub(crate) fn start() -> io::Result<Self> {
        Self::running(SCRIPT)
    }

    /// One for a single program that has no session of its own, because it keeps the terminal.
    pub(super) fn start_for_family() -> io::Result<Self> {
        Self::running(FAMILY_SCRIPT)
    }

    /// Names that program.
    pub(super) fn watch(&self, first: u32) {
        // It fails only if there is nobody left to tell.
        let _ = (&self.pipe).write_all(format!("{first}\n").as_bytes());
    }

    fn running(script: &str) -> io::Result<Self> {
        let (input, pipe) = io::pipe()?;
        let process = Command::new(SH)
            .args(["-c", script])
            .env_clear()
            .current_dir("/")
            .stdin(input)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map_err(|error| io::Error::new(error.kind(), format!("cannot run {SH}: {error}")))?;
        Ok(Self { process, pipe })
    }

    /// Whether nobody has killed it.
    pub(crate) fn is_running(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        matches!(waitid(WaitId::Pid(Pid::from_child(&self.process)), options), Ok(None))
    }

    /// The pipe, for a new session to announce itself on.
    pub(super) fn pipe(&self) -> &PipeWriter {
        &self.pipe
    }

    /// Takes a session back. This must come before its leader is reaped and the number is free.
    pub(super) fn forget(&self, leader: Pid) {
        // One write, so that lines cannot mix. It fails only if there is nobody left to tell.
        let _ = (&self.pipe).write_all(format!("- {}\n", leader.as_raw_pid()).as_bytes());
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if self.process.kill().is_ok() {
            let _ = self.process.wait();
        }
    }
}
