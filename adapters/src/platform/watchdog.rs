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

/// A running watchdog. Every session keeps its own alive, so one that is dropped guards nothing.
#[derive(Debug)]
pub(crate) struct Watchdog {
    process: Child,
    pipe: PipeWriter,
}

impl Watchdog {
    pub(crate) fn start() -> io::Result<Self> {
        let (input, pipe) = io::pipe()?;
        let process = Command::new(SH)
            .args(["-c", SCRIPT])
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
    pub(super) fn pipe(&self) -> io::Result<PipeWriter> {
        self.pipe.try_clone()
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
