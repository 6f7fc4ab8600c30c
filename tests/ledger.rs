//! The publication ledger, recovery, waiting and branches that move, between real processes.

mod crash;
mod groups;
mod moving;
mod outcomes;
mod recover;
mod recovered_tags;
mod settling;
mod shared_tags;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Checkout, GATE, Monorepo, UPLOAD, VERIFY};

const LEDGER: &str = "refs/dispat/ledger";

/// One new package, whose publications go into the journal, and whose records are pushed.
fn single() -> Monorepo {
    Monorepo::new().package("ui").commit("feat(ui): tabs").stage("publish", UPLOAD).pushing()
}

fn verified(repo: Monorepo) -> Monorepo {
    repo.stage("verifyPublish", VERIFY)
}

fn refusing(repo: Monorepo) -> Monorepo {
    repo.config(json!({ "state": { "onUnknown": "refuse" } }))
}

fn republishing(repo: Monorepo) -> Monorepo {
    repo.config(json!({ "state": { "onUnknown": "publish" } }))
}

/// Kills a release in its publish command, which has reached the registry or has not.
fn crashed(repo: Monorepo, has_uploaded: bool) -> Checkout {
    let steps = if has_uploaded { [UPLOAD, GATE] } else { [GATE, UPLOAD] };
    let repo = repo.stage("publish", &steps.join("\n")).build();
    kill_at_gate(&repo);
    repo
}

fn kill_at_gate(repo: &Checkout) {
    let mut run = repo.command(["release"]).spawn();
    let script = repo.wait_at_gate();
    run.signal(Signal::KILL);
    crate::support::wait_until("the script to die", || !crate::support::is_alive(script));
    repo.open_gate();
}

/// `<tag> <state>` for each entry of the origin's ledger.
fn entries(repo: &Checkout) -> Vec<String> {
    let ledger: Value =
        serde_json::from_str(&repo.origin().git(["show", &format!("{LEDGER}:document")])).unwrap();
    let line = |entry: &Value| {
        format!("{} {}", entry["tag"].as_str().unwrap(), entry["state"].as_str().unwrap())
    };
    ledger["entries"].as_array().unwrap().iter().map(line).collect()
}

/// Has the origin refuse every ref that `pattern` of a shell matches.
fn forbid(repo: &Checkout, pattern: &str) {
    repo.origin().write_script(
        "hooks/update",
        &format!("case $1 in {pattern}) echo not allowed >&2; exit 1; esac"),
    );
}

/// The headings of the changelog of `package` on the origin's branch.
fn headings(repo: &Checkout, package: &str) -> Vec<String> {
    let changelog = repo.origin().git(["show", &format!("main:packages/{package}/CHANGELOG.md")]);
    changelog
        .lines()
        .filter_map(|line| Some(line.strip_prefix("## ")?.split(' ').next()?.into()))
        .collect()
}
