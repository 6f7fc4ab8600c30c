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
mod s3;
mod ssh;
mod workers;

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};

use crate::support::{Checkout, Dispat, Running, Sandbox, wait_until};

const SECRET: (&str, &str) = ("POOL_SECRET", "the secret of this pool");

/// A program that listens until it is dropped.
struct Server {
    child: Child,
    log: PathBuf,
}

impl Server {
    /// Starts `command`, and waits for it to listen on `port`.
    #[track_caller]
    fn start(sandbox: &Sandbox, command: &mut Command, port: u16) -> Self {
        let log = sandbox.path().join(format!("server-{port}.log"));
        let output = File::create(&log).unwrap();
        let child = command.stderr(output.try_clone().unwrap()).stdout(output).spawn();
        let mut server = Self { child: child.expect("`.ci/install` provides the program"), log };
        wait_until("the server listens", || {
            assert!(server.child.try_wait().unwrap().is_none(), "the server has ended");
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        if std::thread::panicking() {
            let log = fs::read_to_string(&self.log).unwrap_or_default();
            let last: Vec<_> = log.lines().rev().take(20).collect();
            #[expect(clippy::print_stderr, reason = "it joins the report of the failure")]
            last.iter().rev().for_each(|line| eprintln!("{line}"));
        }
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The output of a `command` that has to succeed.
#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().expect("`.ci/install` provides the program");
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{command:?}:\n{stdout}{stderr}");
    stdout.trim().to_owned()
}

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
