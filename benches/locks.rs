//! What a named lock costs, on a remote and a lock server of this machine.
//!
//! `cargo bench --bench locks` prints a line for each case, and fails if one misses its target.
#![expect(clippy::print_stdout, reason = "the lines are the result")]

#[path = "support/median.rs"]
mod median;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use median::median;
use serde_json::{Value, json};
use tempfile::TempDir;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const DISPAT: &str = env!("CARGO_BIN_EXE_dispat");
/// Enough runs that each further one has a record to prune, as on a store in daily use.
const EARLIER_RUNS: usize = 50;
const ROUNDS: usize = 11;
const CLIENTS: usize = 64;
const SPAN: Duration = Duration::from_secs(3);

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, without the flag and without optimization.
    if !std::env::args().any(|flag| flag == "--bench") {
        return Ok(());
    }
    // Outside this checkout, whose own configuration dispat would find.
    let folder = TempDir::new()?;
    let is_met = uncontended(folder.path())?;
    served(folder.path())?;
    if is_met { Ok(()) } else { Err("over the target of 6 pushes and 10 times one".into()) }
}

fn command(home: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command.env("HOME", home).env("GIT_CONFIG_NOSYSTEM", "1").current_dir(home.join("checkout"));
    command
}

fn time(home: &Path, program: &str, args: &[&str]) -> Result<Duration> {
    let began = Instant::now();
    let status = command(home, program).args(args).status()?;
    if status.success() { Ok(began.elapsed()) } else { Err(format!("{args:?}: {status}").into()) }
}

fn uncontended(home: &Path) -> Result<bool> {
    fs::create_dir(home.join("checkout"))?;
    fs::write(home.join(".gitconfig"), "[user]\nname = Benchmark\nemail = b@example.invalid\n")?;
    let sh = |script| time(home, "sh", &["-ec", script]);
    sh(
        "git init -q --bare ../origin.git; git init -q -b main; git remote add origin ../origin.git",
    )?;
    let lock_run = || time(home, DISPAT, &["lock", "run", "deploy", "--", "true"]);
    (0..EARLIER_RUNS).try_for_each(|_| lock_run().map(drop))?;

    // They take turns, so that a busy moment slows both.
    let (mut plain, mut locked) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        sh("date +%N >>file; git add file; git commit -qm change")?;
        plain.push(time(home, "git", &["push", "-q", "origin", "main"])?);
        locked.push(lock_run()?);
    }
    let [plain, locked] = [plain, locked].map(|mut times| *median(&mut times, Ord::cmp));

    sh(r#"hook=../origin.git/hooks/pre-receive; mkdir -p "${hook%/*}"
        printf '#!/bin/sh\ncat >/dev/null; echo >>pushes\n' >$hook; chmod +x $hook"#)?;
    lock_run()?;
    let pushes = fs::read_to_string(home.join("origin.git/pushes"))?.lines().count();
    let ratio = locked.div_duration_f64(plain);
    println!(
        "lock run    {pushes} pushes in {locked:.1?}, {ratio:.1} times a plain push of {plain:.1?}"
    );
    Ok(pushes <= 6 && ratio <= 10.0)
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn served(home: &Path) -> Result<()> {
    let words = "lock serve --listen 127.0.0.1:0 --store ../served --log-format json".split(' ');
    let mut server = Server(command(home, DISPAT).args(words).stdout(Stdio::piped()).spawn()?);
    let (mut log, mut line) =
        (BufReader::new(server.0.stdout.take().ok_or("no log")?), String::new());
    log.read_line(&mut line)?;
    let started: Value = serde_json::from_str(&line)?;
    let address = started["address"].as_str().ok_or("the server did not start")?;
    for clients in [1, CLIENTS] {
        let began = Instant::now();
        let total = std::thread::scope(|scope| {
            let all: Vec<_> =
                (0..clients).map(|at| scope.spawn(move || client(address, at))).collect();
            all.into_iter()
                .map(|it| it.join().map_err(|_| "a client panicked")?)
                .sum::<Result<u32>>()
        })?;
        let rate = f64::from(total) / began.elapsed().as_secs_f64();
        println!(
            "lock serve  {rate:.0} acquisitions a second, each returned, with {clients} at a time"
        );
    }
    Ok(())
}

/// Takes and returns a lock of its own over one connection, and says how often.
fn client(address: &str, number: usize) -> Result<u32> {
    let (mut stream, began) = (BufReader::new(TcpStream::connect(address)?), Instant::now());
    let mut ask = |method: &str, body: &Value, status: &str| -> Result<Value> {
        let (body, mut head) = (body.to_string(), String::new());
        let length = body.len();
        let request =
            format!("{method} /locks/k{number} HTTP/1.1\r\ncontent-length: {length}\r\n\r\n{body}");
        stream.get_mut().write_all(request.as_bytes())?;
        while stream.read_line(&mut head)? > "\r\n".len() {}
        if head.split(' ').nth(1) != Some(status) {
            return Err(format!("{method} was answered with {head}").into());
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(Ok(0), str::parse)?];
        stream.read_exact(&mut body)?;
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    };
    let wish =
        json!({ "holder": { "actor": "bench", "runId": "r", "since": "now" }, "ttlMs": 60_000 });
    let mut count = 0;
    while began.elapsed() < SPAN {
        let taken = ask("POST", &wish, "201")?;
        ask("DELETE", &taken, "204")?;
        count += 1;
    }
    Ok(count)
}
