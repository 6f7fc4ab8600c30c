//! A monorepo, its remote, a mailbox and some workers, all in one temporary folder.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::server::Server;
use crate::{Result, minio};

const DISPAT: &str = env!("CARGO_BIN_EXE_dispat");

pub(crate) struct Farm {
    pub(crate) workers: Vec<Child>,
    /// What leads to the bucket, if the mailbox is one.
    variables: Vec<(&'static str, String)>,
    folder: TempDir,
}

impl Farm {
    /// `packages` new packages that are built by `build` on `workers` workers of one slot each.
    /// `settings` join the configuration.
    pub(crate) fn new(
        packages: usize,
        workers: usize,
        build: &str,
        settings: &Value,
    ) -> Result<Self> {
        let farm = Self::empty()?;
        let endpoint = farm.path("mailbox.git").display().to_string();
        farm.fill(&endpoint, (packages, workers), build, settings)
    }

    /// One package and one worker, whose mailbox is on a slow server.
    pub(crate) fn behind_server(build: &str) -> Result<(Self, Server)> {
        let farm = Self::empty()?;
        let server = Server::start(farm.path("mailbox.git"))?;
        // No endpoint may be plain HTTP, so git is told to take the one address for the other.
        let endpoint = server.url.replace("http:", "https:");
        let alias = format!("[url \"{}\"]\ninsteadOf = {endpoint}\n", server.url);
        fs::create_dir_all(farm.path(".config/git"))?;
        fs::write(farm.path(".config/git/config"), alias)?;
        Ok((farm.fill(&endpoint, (1, 1), build, &json!({}))?, server))
    }

    /// The same as [`Self::new`], with the mailbox in the bucket of the S3 server at `address`.
    pub(crate) fn in_bucket(
        address: SocketAddr,
        size: (usize, usize),
        build: &str,
        settings: &Value,
    ) -> Result<Self> {
        let mut farm = Self::empty()?;
        farm.variables = minio::variables(address).into();
        farm.fill(&format!("s3://{}/mailbox", minio::BUCKET), size, build, settings)
    }

    fn empty() -> Result<Self> {
        Ok(Self { workers: Vec::new(), variables: Vec::new(), folder: scratch_folder()? })
    }

    fn fill(
        self,
        endpoint: &str,
        (packages, workers): (usize, usize),
        build: &str,
        settings: &Value,
    ) -> Result<Self> {
        let (mut farm, names) = (self, (0..workers).map(|at| format!("w{at}")));
        let links: Vec<_> = names
            .map(|name| json!({ "name": name, "endpoint": endpoint, "secretEnv": "SIGNING" }))
            .collect();
        let mut config = json!({
            "spaces": { "packages": { "path": "packages", "flow": { "build": "build", "publish": "publish" } } },
            // On Linux this is the most memory that the orchestrator has had.
            "scripts": { "build": build, "publish": r#"cp "/proc/$PPID/status" "$HOME/status""# },
            "runOnly": ["worker", "both"],
            "commit": { "enabled": true, "push": true },
            "execution": { "workers": links },
        });
        config
            .as_object_mut()
            .into_iter()
            .zip(settings.as_object())
            .for_each(|(config, settings)| config.extend(settings.clone()));
        for at in 0..packages {
            fs::create_dir_all(farm.path(&format!("checkout/packages/p{at}")))?;
            fs::write(farm.path(&format!("checkout/packages/p{at}/.gitignore")), "dist\n")?;
            if settings.get("autoVersion").is_some() {
                let manifest = json!({ "name": format!("p{at}"), "version": "0.0.0" }).to_string();
                fs::write(farm.path(&format!("checkout/packages/p{at}/package.json")), manifest)?;
            }
        }
        fs::write(farm.path("checkout/dispat.json"), config.to_string())?;
        fs::write(
            farm.path(".gitconfig"),
            "[user]\nname = Benchmark\nemail = benchmark@example.invalid\n",
        )?;
        farm.sh("git init -q --bare ../origin.git; git init -q --bare ../mailbox.git; git init -q -b main
            git remote add origin ../origin.git; git add .; git commit -qm 'feat: start'; git push -q origin main")?;
        for (at, link) in links.iter().enumerate() {
            let file = farm.path(&format!("w{at}.json"));
            fs::write(&file, json!({ "execution": link }).to_string())?;
            let worker = farm
                .command(DISPAT)
                .args(["worker", "--config"])
                .arg(file)
                .stdout(Stdio::null())
                .spawn()?;
            farm.workers.push(worker);
        }
        Ok(farm)
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// Prepares `program` in the checkout, out of reach of this machine's settings.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", self.folder.path()).env("GIT_CONFIG_NOSYSTEM", "1");
        // The workers are killed, and so cannot remove their temporary files.
        command.env("TMPDIR", self.folder.path());
        command.envs(self.variables.iter().cloned());
        command.env("SIGNING", "benchmark").current_dir(self.path("checkout"));
        command
    }

    /// What `script` prints, and how long it takes.
    pub(crate) fn sh(&self, script: &str) -> Result<(String, Duration)> {
        run(self.command("sh").args(["-ec", script]))
    }

    /// The `task outcome` of each build of a whole release, and how long that takes.
    pub(crate) fn release(&self) -> Result<(Vec<Value>, Duration)> {
        let (log, took) = run(self.command(DISPAT).args(["release", "--log-format", "json"]))?;
        let events = log.lines().flat_map(serde_json::from_str::<Value>);
        let is_build = |event: &Value| {
            event["message"] == "task outcome"
                && event["stage"] == "build"
                && event["here"] == false
        };
        Ok((events.filter(is_build).collect(), took))
    }
}

impl Drop for Farm {
    fn drop(&mut self) {
        for worker in &mut self.workers {
            let _ = worker.kill().and_then(|()| worker.wait());
        }
    }
}

pub(crate) fn scratch_folder() -> Result<TempDir> {
    Ok(TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?)
}

fn run(command: &mut Command) -> Result<(String, Duration)> {
    let started = Instant::now();
    let output = command.stderr(Stdio::inherit()).output()?;
    let printed = String::from_utf8(output.stdout)?;
    if output.status.success() { Ok((printed, started.elapsed())) } else { Err(printed.into()) }
}

/// The peak resident size in a copy of `/proc/<pid>/status`. It leaves out the process's children.
pub(crate) fn peak_mib(status: &Path) -> Result<u64> {
    let status = fs::read_to_string(status)?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    Ok(peak.trim().trim_end_matches(" kB").parse::<u64>()? >> 10)
}
