//! Signals, and a reader that goes away.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use super::{chain, single, statuses};
use crate::support::{GATE, NOTE, is_alive, only_in, wait_for, wait_until};

#[test]
fn each_signal_stops_the_scripts_records_what_was_published_and_unlocks() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let repo = (chain().commit("fix(core)^^: keep the order").pushing())
            .stage("publish", &only_in("ui", &format!("touch half-made\n{GATE}")))
            .stage("onFail", NOTE)
            .config(json!({ "run": { "postAll": "onFail", "beforePush": "onFail" }, "revertOnFail": true }))
            .build();
        let mut run = repo.command(["release"]).json().spawn();
        let script = repo.wait_at_gate();
        run.signal(signal);
        let run = run.wait();

        assert_eq!(statuses(run.exits(1)), ["core published", "ui cancelled", "app cancelled"]);
        assert_eq!(run.event("publish interrupted")["error"], "signal: terminated");
        run.says("interrupted: skipping run hooks, recording completed releases");
        assert_eq!(repo.origin().tags(), ["app@1.0.0", "core@1.0.0", "core@1.0.1", "ui@1.0.0"]);
        assert!(!is_alive(script) && repo.journal().is_empty());
        assert!(!repo.path("packages/ui/half-made").exists());
    }
}

#[test]
fn a_child_that_ignores_the_signal_is_dead_before_the_lock_is_returned() {
    let build = r#"sh -c 'trap "" TERM; echo $$ >"$SANDBOX/deaf"; while [ -d "$SANDBOX" ]; do sleep 0.05; done' & wait"#;
    let repo = single().stage("build", build).build();
    // The remote looks for the child at the moment it is asked to delete the lock.
    let look = r#"grep -q dispat-release-lock && pid=$(cat "$SANDBOX/deaf" 2>/dev/null) || exit 0
        if grep -qs ') [^Z]' /proc/$pid/stat; then echo alive; else echo dead; fi >>"$SANDBOX/journal""#;
    repo.origin().write_script("hooks/pre-receive", look);
    let mut run = repo.command(["release"]).spawn();
    repo.wait_for_pid("deaf");
    run.signal(Signal::TERM);
    run.wait().exits(1);
    assert_eq!(repo.journal(), ["dead"]);
    assert_eq!(repo.origin().lock(), None);
}

#[test]
fn scripts_and_their_children_die_with_dispat() {
    let build = format!(r#"(sleep 600 & echo $! >"$SANDBOX/grandchild"; wait) &{}{GATE}"#, '\n');
    let repo = single().stage("build", &build).build();
    let mut run = repo.command(["release"]).spawn();
    let processes = [repo.wait_at_gate(), repo.wait_for_pid("grandchild")];
    assert!(processes.into_iter().all(is_alive));
    run.signal(Signal::KILL);
    wait_until("the scripts to die", || !processes.into_iter().any(is_alive));
}

#[test]
fn a_release_whose_reader_has_gone_still_records_and_unlocks() {
    let repo = single().pushing().stage("build", GATE).stage("publish", "seq 20000").build();
    let mut command = repo.command(["release"]).into_command();
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    repo.wait_at_gate();
    drop((child.stdout.take(), child.stderr.take()));
    repo.open_gate();
    assert!(wait_for("dispat to end", || child.try_wait().unwrap()).success());
    assert_eq!(repo.origin().tags(), ["ui@0.1.0"]);
}
