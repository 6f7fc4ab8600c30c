//! The key `locks`, in a release and in a sweep. A delegated task is among the tests of the pool.

use serde_json::json;

use super::{FENCE, lock_run, on_origin, report};
use crate::support::{GATE, Monorepo};

fn guarded(script: &str) -> Monorepo {
    let lock = json!({ "scripts": [script], "key": ["deploy", "$DISPAT_PACKAGE"], "onConflict": "{key} is with {actor}" });
    Monorepo::new()
        .package("ui")
        .commit("feat(ui): tabs")
        .config(json!({ "locks": { "deploy": lock } }))
}

/// The command fails while the lock is held, and then runs under it.
fn conflicts_and_then_runs(repo: Monorepo, command: &[&str], task: &str) {
    let repo = repo.build();
    let holder = lock_run(&repo, "deploy ui", GATE).env("DISPAT_ACTOR", "ada").spawn();
    repo.wait_at_gate();
    repo.dispat(command).exits(1).says("deploy-ui is with ada");
    let run = &report(&repo, "runs list")["runs"][0];
    assert_eq!([&run["status"], &run["store"]], ["failed", "origin"]);
    assert_eq!(run["tasks"][task], json!({ "status": "failed", "error": "deploy-ui is with ada" }));
    repo.open_gate();
    holder.wait().succeeds();
    repo.dispat(command).succeeds();
    assert_eq!(repo.journal(), ["2"]);
    assert!(on_origin(&repo, "deploy-ui")["tenure"].is_null());
}

#[test]
fn a_lock_guards_a_stage_of_a_release() {
    conflicts_and_then_runs(guarded("publish").stage("publish", FENCE), &["release"], "ui:publish");
}

#[test]
fn a_lock_guards_a_sweep() {
    conflicts_and_then_runs(guarded("ship").script("ship", FENCE), &["run", "ship"], "ui:run");
}

#[test]
fn a_key_with_a_secret_is_refused_since_masking_it_would_name_another_lock() {
    let lock = json!({ "scripts": ["ship"], "key": ["deploy", "$STAGE"] });
    let repo = guarded("ship").script("ship", FENCE).config(json!({ "locks": { "deploy": lock } }));
    let repo = repo.build();
    let commands = [(repo.command(["run", "ship"]), 1), (lock_run(&repo, "k3y-4f9a", FENCE), 2)];
    for (command, code) in commands {
        let run = command.env("STAGE", "k3y-4f9a").env("DEPLOY_TOKEN", "k3y-4f9a").run();
        run.exits(code).says("holds the value of a secret variable").never_says("k3y-4f9a");
    }
    assert_eq!(repo.journal(), [""; 0]);
}

#[test]
fn a_key_may_hold_a_word_that_is_also_a_password_but_not_the_variable_of_that_password() {
    let ship = |part: &str| {
        let lock = json!({ "scripts": ["ship"], "key": ["deploy", part] });
        let repo = guarded("ship").script("ship", FENCE);
        let repo = repo.config(json!({ "locks": { "deploy": lock } })).build();
        let run = repo.command(["run", "ship", "--log-level", "debug"]).env("STAGE", "production");
        run.env("DB_PASSWORD", "production").run()
    };
    ship("$STAGE").succeeds().says("deploy-production");
    ship("$DB_PASSWORD").exits(1).says("holds the value of a secret variable");
}
