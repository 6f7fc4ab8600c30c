//! The watchdog, which is dispat's own program, and systems that tell little about their processes.

use std::fs;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Checkout, GATE, Monorepo, is_alive, wait_for, wait_until};

const DISPAT: &str = env!("CARGO_BIN_EXE_dispat");

/// Leaves a process that has no parent among the scripts, and waits at the gate.
fn orphan_and_gate() -> String {
    format!("(sleep 120 & echo $! >\"$SANDBOX/orphan\")\n{GATE}")
}

/// Finds the watchdog of the dispat that runs this by its name, kills it and waits for its end.
const KILL_WATCHDOG: &str = r#"for stat in /proc/[0-9]*/stat; do
    read -r pid name state parent rest <"$stat" || continue
    [ "$name $parent" = "(script-watchdog) $PPID" ] || continue
    kill -9 "$pid"
    until grep -q ') Z ' "$stat"; do sleep 0.02; done
    echo killed >>"$SANDBOX/journal"
done"#;

/// Starts `dispat` from a copy, `$SANDBOX/dispat`.
const FROM_A_COPY: &str = r#"cp "$0" "$SANDBOX/dispat"; exec "$SANDBOX/dispat" "$@""#;

fn single() -> Monorepo {
    Monorepo::new().runs_in_a_folder().package("ui").commit("feat(ui): tabs")
}

/// A dispat that a shell has started. Dropping it kills the process.
struct Started(Child);

impl Started {
    /// `shell` ends in `sh`, and `text` gets dispat as `$0`, with `args`. Its output goes to `log`.
    fn new(repo: &Checkout, shell: &[&str], text: &str, args: &[&str]) -> Self {
        let log = fs::File::create(repo.shared("log")).unwrap();
        let mut command = repo.sandbox().command(shell[0]);
        command.args(&shell[1..]).args(["-ec", text, DISPAT]).args(args);
        command.current_dir(repo.root()).env("DISPAT_STATE_DIR", repo.state_dir());
        Self(command.stdout(Stdio::from(log.try_clone().unwrap())).stderr(log).spawn().unwrap())
    }

    /// Its exit code and its output.
    fn wait(&mut self, repo: &Checkout) -> (Option<i32>, String) {
        let status = wait_for("dispat to end", || self.0.try_wait().unwrap());
        (status.code(), fs::read_to_string(repo.shared("log")).unwrap())
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Kills `dispat` once its script is at the gate, and waits for the end of these processes.
#[track_caller]
fn kill_at_gate(repo: &Checkout, dispat: Started, others: &[&str]) {
    let mut processes = vec![repo.wait_at_gate()];
    processes.extend(others.iter().map(|name| repo.wait_for_pid(name)));
    assert!(processes.iter().copied().all(is_alive));
    drop(dispat);
    wait_until("the scripts to die", || !processes.iter().copied().any(is_alive));
}

#[test]
fn the_scripts_of_a_nested_dispat_die_with_the_outer_one() {
    for outer in ["run", "exec"] {
        let nested = format!("'{DISPAT}' run inner; true");
        let repo = single().script("outer", &nested).script("inner", &orphan_and_gate()).build();
        let dispat = Started::new(&repo, &["sh"], r#"exec "$0" "$@""#, &[outer, "outer"]);
        kill_at_gate(&repo, dispat, &["orphan"]);
    }
}

#[test]
fn a_command_dies_with_a_dispat_that_is_killed_at_its_very_start() {
    let script = r#"echo $$ >"$SANDBOX/first"; kill -9 $PPID; exec sleep 120"#;
    for command in ["run", "exec"] {
        let repo = single().script("fatal", script).build();
        // Only some starts would fall into a gap.
        for _ in 0..10 {
            assert_eq!(repo.dispat([command, "fatal"]).status.code(), None);
            let first = repo.wait_for_pid("first");
            wait_until("the command to die", || !is_alive(first));
        }
    }
}

#[test]
fn commands_start_and_die_with_dispat_after_its_file_has_been_removed() {
    let repo = Checkout::empty();
    let args = ["for", "a", "--do", r#"rm "$SANDBOX/dispat""#, "--do", GATE];
    kill_at_gate(&repo, Started::new(&repo, &["sh"], FROM_A_COPY, &args), &[]);
}

#[test]
fn a_watchdog_that_was_killed_is_started_again_from_an_upgraded_file() {
    let repo = Checkout::empty();
    let upgrade = format!(r#"ln -sf '{DISPAT}' "$SANDBOX/dispat""#);
    let args = ["for", "a", "--do", &upgrade, "--do", KILL_WATCHDOG, "--do", GATE];
    kill_at_gate(&repo, Started::new(&repo, &["sh"], FROM_A_COPY, &args), &[]);
    assert_eq!(repo.journal(), ["killed"]);
}

#[test]
fn no_command_starts_when_the_file_is_another_program() {
    let repo = Checkout::empty();
    let replace = r#"ln -sf /bin/true "$SANDBOX/dispat""#;
    let unguarded = r#"echo unguarded >>"$SANDBOX/journal""#;
    let args = ["for", "a", "--do", replace, "--do", KILL_WATCHDOG, "--do", unguarded];
    let (code, log) = Started::new(&repo, &["sh"], FROM_A_COPY, &args).wait(&repo);
    assert!(code == Some(1) && log.contains("did not answer"), "{log}");
    assert_eq!(repo.journal(), ["killed"]);
}

#[test]
fn under_nohup_a_hangup_stays_ignored() {
    let repo = Checkout::empty();
    // A handler in dispat would have given the script the default action, which ends it.
    let script = format!("{GATE}\nkill -HUP $$");
    let args = ["for", "a", "--do", &script];
    let mut dispat = Started::new(&repo, &["nohup", "sh"], r#"exec "$0" "$@""#, &args);
    repo.wait_at_gate();
    kill_process(Pid::from_child(&dispat.0), Signal::HUP).unwrap();
    repo.open_gate();
    let (code, log) = dispat.wait(&repo);
    assert_eq!(code, Some(0), "{log}");
}

const WITHOUT_PROC: &str = r#"mount -t tmpfs tmpfs /proc; exec "$0" "$@""#;

#[test]
#[ignore = "needs `unshare`, and the right to mount in a user namespace"]
fn without_proc_scripts_die_with_dispat() {
    let repo = single().script("hang", &orphan_and_gate()).build();
    let dispat = Started::new(&repo, &["unshare", "-rm", "sh"], WITHOUT_PROC, &["run", "hang"]);
    kill_at_gate(&repo, dispat, &["orphan"]);
}

#[test]
#[ignore = "needs `unshare`, and the right to mount in a user namespace"]
fn without_proc_a_timeout_ends_a_child_that_ignores_it() {
    let hang = r#"sh -c 'trap "" TERM; echo $$ >"$SANDBOX/deaf"; exec sleep 120' & wait"#;
    let repo = single().script("hang", hang).config(json!({ "timeout": "2s" })).build();
    let mut dispat = Started::new(&repo, &["unshare", "-rm", "sh"], WITHOUT_PROC, &["run", "hang"]);
    let (code, log) = dispat.wait(&repo);
    assert!(code == Some(1) && log.contains("timed out after 2s"), "{log}");
    assert!(!log.contains("survived SIGKILL") && !is_alive(repo.wait_for_pid("deaf")), "{log}");
}
