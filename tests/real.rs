//! dispat against real programs, each started on loopback for one test.
//!
//! They are ignored unless asked for: `PATH=$(.ci/install):$PATH cargo test real:: -- --ignored`.

mod detect;
mod gitea;
mod members;
mod npm;
mod oldest_git;
mod pipelines;
mod polyglot;
mod review;
mod s3;
mod ssh;
mod workers;

use std::fs;

use crate::support::server::{Server, free_port, output};
use crate::support::{Checkout, Dispat, Running};

const SECRET: (&str, &str) = ("POOL_SECRET", "the secret of this pool");

/// Has `yarn` hand over to the later Yarn in `repo`.
fn use_berry(repo: &Checkout) {
    let program =
        output(repo.sandbox().command("sh").args(["-c", "realpath $(command -v yarn-berry)"]));
    repo.write(
        ".yarnrc.yml",
        format!("yarnPath: {program}\nnodeLinker: node-modules\nenableTelemetry: false\n"),
    );
}

/// Starts the worker `w1` on the mailbox at `endpoint`.
fn worker(repo: &Checkout, endpoint: &str) -> Running {
    named_worker(repo, "w1", endpoint).spawn()
}

fn named_worker(repo: &Checkout, name: &str, endpoint: &str) -> Dispat {
    let execution = serde_json::json!({
        "execution": { "role": "worker", "name": name, "endpoint": endpoint, "secretEnv": SECRET.0 }
    });
    let file = format!("{name}.json");
    fs::write(repo.shared(&file), execution.to_string()).unwrap();
    let worker = repo.sandbox().dispat(["worker", "--config", &file, "--state-dir", "workers"]);
    worker.env(SECRET.0, SECRET.1)
}
