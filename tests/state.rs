//! Named locks, runs and their stores, between real processes.

mod configured;
mod holders;
mod runs;
mod server;
mod stores;

use std::fs;

use serde_json::Value;

use crate::support::{Checkout, Dispat, Outcome, Running, Sandbox, wait_for};

const TOKEN_VARIABLE: &str = "DISPAT_STATE_TOKEN";

/// Writes the fencing number in the journal.
const FENCE: &str = r#"echo $DISPAT_LOCK_FENCE >>"$SANDBOX/journal""#;

/// Prepares `dispat lock run` with these words, around `script`.
fn lock_run(repo: &Checkout, words: &str, script: &str) -> Dispat {
    repo.command(["lock", "run"]).args(words.split(' ')).args(["--", "sh", "-c", script])
}

/// The document that these words print with `--json`.
#[track_caller]
fn report(repo: &Checkout, words: &str) -> Value {
    serde_json::from_str(&repo.dispat(words.split(' ').chain(["--json"])).succeeds().stdout)
        .unwrap()
}

/// The lock `key` as the origin holds it.
fn on_origin(repo: &Checkout, key: &str) -> Value {
    let mut show = repo.origin().git_command();
    let shown = show.args(["show", &format!("refs/dispat/locks/{key}:document")]).output().unwrap();
    serde_json::from_slice(&shown.stdout).unwrap_or_default()
}

/// The lock `key` as the folder `store` of the checkout holds it.
fn in_folder(repo: &Checkout, key: &str) -> Value {
    let document = fs::read(repo.path(&format!("store/refs/dispat/locks/{key}")));
    document.map_or(Value::Null, |document| serde_json::from_slice(&document).unwrap())
}

fn renewals(lock: &Value) -> u64 {
    lock["tenure"]["renewals"].as_u64().unwrap_or_default()
}

/// A `dispat lock serve` on a port of its own.
struct Server {
    process: Running,
    address: String,
}

impl Server {
    fn prepare(sandbox: &Sandbox) -> Dispat {
        sandbox.dispat(["lock", "serve", "--store", "served"])
    }

    fn start(serve: Dispat) -> Self {
        let mut process = serve.args(["--listen", "127.0.0.1:0"]).json().spawn();
        let address = wait_for("the server to start", || {
            assert!(!process.has_ended(), "{}", process.stdout());
            let address =
                |line| Some(serde_json::from_str::<Value>(line).ok()?["address"].as_str()?.into());
            process.stdout().lines().find_map(address)
        });
        Self { process, address }
    }

    fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    fn stop(mut self) -> Outcome {
        self.process.signal(rustix::process::Signal::TERM);
        self.process.wait()
    }
}
