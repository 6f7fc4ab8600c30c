//! A reader of the log that stops reading holds up scripts, and nothing else.

use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::process::{Child, ExitStatus};

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Checkout, Dispat, GATE, Monorepo, is_alive, wait_for, wait_until};

/// Prints long lines without end.
const FLOOD: &str = r#"echo $$ >"$SANDBOX/reached"; exec yes "$(printf %0500d 0)""#;

/// A `dispat` whose two streams lead to a pipe that is full from the start.
pub(crate) struct Stalled {
    child: Child,
    reader: PipeReader,
}

impl Stalled {
    pub(crate) fn spawn(dispat: Dispat) -> Self {
        let (reader, mut writer) = io::pipe().unwrap();
        fcntl_setfl(&writer, OFlags::NONBLOCK).unwrap();
        while writer.write(&[b'\n'; 4096]).is_ok() {}
        fcntl_setfl(&writer, OFlags::empty()).unwrap();
        let mut command = dispat.into_command();
        let child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        Self { child, reader }
    }

    pub(crate) fn terminate(&mut self) -> ExitStatus {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        wait_for("dispat to end", || self.child.try_wait().unwrap())
    }

    /// Starts to read at last, and gives every line.
    fn read(&mut self) -> Vec<String> {
        let lines = BufReader::new(&self.reader).lines().map(Result::unwrap).collect();
        assert!(self.child.wait().unwrap().success());
        lines
    }
}

impl Drop for Stalled {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn single() -> Monorepo {
    Monorepo::new().package("ui").commit("feat(ui): tabs").pushing()
}

/// Waits until some lease or lock on the remote has been renewed twice.
fn await_heartbeats(repo: &Checkout) {
    for _ in 0..2 {
        let leases = || repo.origin().git(["for-each-ref", "refs/dispat/leases"]);
        let before = leases();
        wait_until("a heartbeat", || leases() != before);
    }
}

#[test]
fn a_release_records_and_unlocks_before_anybody_reads_and_loses_no_line() {
    let repo = single().stage("publish", "seq 3000").build();
    let mut run = Stalled::spawn(repo.command(["release"]));
    wait_until("the tag without the lock", || repo.origin().tags() == ["ui@0.1.0"]);
    assert!(run.read().iter().any(|line| line.ends_with("| 3000")));
}

#[test]
fn a_script_is_held_back_while_heartbeats_go_on_and_a_late_reader_gets_every_line() {
    // Five times the size of the queue at which a script is held back.
    let build = r#"echo $$ >"$SANDBOX/reached"; seq -f %0500g 10000; touch "$SANDBOX/printed""#;
    let repo =
        single().stage("build", build).config(json!({ "state": { "leaseTtl": "10s" } })).build();
    let mut run = Stalled::spawn(repo.command(["release"]));
    repo.wait_at_gate();
    await_heartbeats(&repo);
    assert!(!repo.shared("printed").exists());
    let lines = run.read();
    let numbers = lines.iter().filter_map(|line| line.strip_prefix("ui  | ")?.parse::<u32>().ok());
    assert!(numbers.eq(1..=10_000));
}

#[test]
fn a_signal_ends_each_command_and_frees_its_lock() {
    for args in
        [&["release"][..], &["run", "build"], &["lock", "run", "deploy", "--", "sh", "-c", GATE]]
    {
        let repo = single().stage("build", FLOOD).config(json!({ "logLevel": "debug" })).build();
        let mut run = Stalled::spawn(repo.command(args));
        let script = repo.wait_at_gate();
        assert_eq!(run.terminate().code(), Some(1), "{args:?}");
        assert!(!is_alive(script) && repo.origin().lock().is_none(), "{args:?}");
        repo.dispat(["lock", "status", "deploy"]).says("is free");
    }
}
