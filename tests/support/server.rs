//! Real programs that a test starts on loopback.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};

use super::{Sandbox, wait_until};

/// A program that listens until it is dropped.
pub(crate) struct Server {
    pub(crate) child: Child,
    pub(crate) log: PathBuf,
}

impl Server {
    /// Starts `command`, and waits for it to listen on `port`.
    #[track_caller]
    pub(crate) fn start(sandbox: &Sandbox, command: &mut Command, port: u16) -> Self {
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

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The output of a `command` that has to succeed.
#[track_caller]
pub(crate) fn output(command: &mut Command) -> String {
    let output = command.output().expect("`.ci/install` provides the program");
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{command:?}:\n{stdout}{stderr}");
    stdout.trim().to_owned()
}
