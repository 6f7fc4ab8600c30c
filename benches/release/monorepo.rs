//! A monorepo whose packages are all due, with its remote and a folder for a registry.

use std::fmt::Write as _;
use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Map, json};
use tempfile::TempDir;
use wait4::Wait4;

use crate::Result;

const BUILD: &str = "cp source built";
const VERIFY: &str = r#"test -e "$HOME/registry/$DISPAT_TAG""#;
const PUBLISH: &str = r#"cp built "$HOME/registry/$DISPAT_TAG""#;

/// Each package but those of the first layer has two providers in the layer before its own.
const LAYERS: usize = 4;

/// The remote writes a line for each push.
const SET_UP: &str = r#"git init -q --bare -b main ../origin.git; git init -q -b main; mkdir ../registry
git config user.name Benchmark; git config user.email benchmark@example.invalid; git config gc.auto 0
git remote add origin ../origin.git; git add .; git commit -qm 'feat: start'; git push -q origin main
printf '#!/bin/sh\ncat >/dev/null; echo >>"$HOME/pushes"\n' >../origin.git/hooks/pre-receive
chmod +x ../origin.git/hooks/pre-receive"#;

/// What a script would do in dispat's place, without a lock, a ledger or a plan.
const LOOP: &str = r#"for name in $PACKAGES; do
    export DISPAT_TAG=$name@0.1.0; cd packages/$name
    sh -c "$BUILD"; sh -c "$VERIFY" || sh -c "$PUBLISH"
    printf '## %s\n\n- start\n' $DISPAT_TAG >CHANGELOG.md; cd ../..
done
git add packages; git commit -qm 'chore(release): all'
for name in $PACKAGES; do git tag -am "release $name@0.1.0" $name@0.1.0; done
git push -q --atomic --follow-tags origin main"#;

pub(crate) struct Monorepo {
    home: TempDir,
    names: Vec<String>,
}

/// What a command has cost.
pub(crate) struct Usage {
    pub(crate) time: Duration,
    /// The peak resident size of its largest process.
    pub(crate) mib: u64,
    pub(crate) pushes: usize,
}

impl Monorepo {
    pub(crate) fn new(packages: usize, slots: usize, verifies: bool) -> Result<Self> {
        let home = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
        let names: Vec<_> = (0..packages).map(|at| format!("p{at}")).collect();
        let (width, mut edges) = (packages / LAYERS, Map::new());
        for (at, name) in names.iter().enumerate() {
            let folder = home.path().join("checkout/packages").join(name);
            fs::create_dir_all(&folder)?;
            fs::write(folder.join("source"), name)?;
            if let Some(below) = at.checked_sub(width) {
                let beside = below / width * width + (below + 1) % width;
                edges.insert(name.clone(), json!([names[below], names[beside]]));
            }
        }
        let mut flow = json!({ "build": "build", "publish": "publish" });
        if verifies {
            flow["verifyPublish"] = "verify".into();
        }
        let config = json!({
            "spaces": { "packages": { "path": "packages", "flow": flow } },
            "scripts": { "build": BUILD, "verify": VERIFY, "publish": PUBLISH },
            "dependencies": edges,
            "concurrency": slots,
            "commit": { "enabled": true, "push": true },
        });
        fs::write(home.path().join("checkout/dispat.json"), config.to_string())?;
        fs::write(home.path().join("checkout/.gitignore"), "built\n")?;
        let monorepo = Self { home, names };
        monorepo.sh(SET_UP)?;
        Ok(monorepo)
    }

    /// Adds `count` annotated tags of packages that are gone, packed as a clone and a server have them.
    pub(crate) fn add_tags(&self, count: usize) -> Result<()> {
        let mut stream = String::new();
        for at in 0..count {
            let name = format!("old{}@1.{}.0", at % 200, at / 200);
            writeln!(
                stream,
                "tag {name}\nfrom main\ntagger B <b@example.invalid> {at} +0000\ndata 0"
            )?;
        }
        fs::write(self.home.path().join("tags"), stream)?;
        let copy = "git fast-import --quiet <../tags; git gc -q; cd ../origin.git
            git fast-import --quiet <../tags; git gc -q";
        self.sh(copy).map(drop)
    }

    pub(crate) fn release(&self) -> Result<Usage> {
        self.releasing(Command::new(env!("CARGO_BIN_EXE_dispat")).arg("release"))
    }

    pub(crate) fn release_by_loop(&self) -> Result<Usage> {
        self.releasing(Command::new("sh").args([
            "-ec",
            &format!(
                "PACKAGES='{}' BUILD='{BUILD}' VERIFY='{VERIFY}' PUBLISH='{PUBLISH}'\n{LOOP}",
                self.names.join(" ")
            ),
        ]))
    }

    /// Runs `command`, and checks that the registry and the remote have every package afterwards.
    fn releasing(&self, command: &mut Command) -> Result<Usage> {
        let usage = self.run(command)?;
        let count = self.names.len();
        self.sh(&format!(
            "test $(ls ../registry | wc -l) = {count}; test $(git -C ../origin.git tag -l 'p*' | wc -l) = {count}"
        ))?;
        Ok(usage)
    }

    pub(crate) fn sh(&self, script: &str) -> Result<Usage> {
        self.run(Command::new("sh").args(["-ec", script]))
    }

    fn run(&self, command: &mut Command) -> Result<Usage> {
        let (home, log) = (self.home.path(), self.home.path().join("log"));
        fs::write(home.join("pushes"), "")?;
        command.env_clear().env("HOME", home).env("PATH", std::env::var("PATH")?);
        command.current_dir(home.join("checkout")).stdout(fs::File::create(&log)?);
        let started = Instant::now();
        let end = command.stdin(Stdio::null()).spawn()?.wait4()?;
        let time = started.elapsed();
        if !end.status.success() {
            return Err(format!("{command:?} has failed: {}", fs::read_to_string(log)?).into());
        }
        let pushes = fs::read_to_string(home.join("pushes"))?.lines().count();
        Ok(Usage { time, mib: end.rusage.maxrss >> 20, pushes })
    }
}
