//! The repositories on disk. Making the large ones takes minutes, so they are kept under `target`.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Result;
use crate::monorepo::{self, Shape};

/// How the objects of a repository are packed.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Packing {
    /// Each tree is a delta on the version before it, as commits arrive on a server.
    Imported,
    /// Git has chosen every delta anew, which mostly turns them against the history.
    Repacked,
}

/// A checkout with packed objects and refs, as after a clone, and a bare `origin` beside it.
pub(crate) struct Fixture {
    pub(crate) folder: PathBuf,
    /// How many packages a correct plan releases.
    pub(crate) due: usize,
}

impl Fixture {
    pub(crate) fn get(shape: Shape, packing: Packing) -> Result<Self> {
        let mut key = DefaultHasher::new();
        (shape, packing, include_str!("monorepo.rs"), include_str!("fixture.rs")).hash(&mut key);
        let name = format!("planning/{:016x}", key.finish());
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let fixture = Self { folder, due: monorepo::write(shape, std::io::sink())? };
        let complete = fixture.folder.join("complete");
        if !complete.exists() {
            eprintln!("making {}", fixture.folder.display());
            fixture.make(shape, packing)?;
            fs::write(complete, "")?;
        }
        Ok(fixture)
    }

    /// Prepares `program` in the checkout, out of reach of this machine's settings.
    pub(crate) fn command(&self, program: &str, args: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", &self.folder).env("GIT_CONFIG_NOSYSTEM", "1");
        command.current_dir(self.folder.join("checkout")).args(args.split(' '));
        command
    }

    fn make(&self, shape: Shape, packing: Packing) -> Result<()> {
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder)?;
        }
        fs::create_dir_all(self.folder.join("checkout"))?;
        match packing {
            Packing::Imported => self.import(shape)?,
            Packing::Repacked => {
                let source = Self::get(shape, Packing::Imported)?.folder.join("origin.git");
                succeed(self.command("git", "clone --quiet --origin source").arg(source).arg("."))?;
                self.git("repack --quiet -a -d -f")?;
            }
        }
        [
            "config user.name Benchmark",
            "config user.email benchmark@example.invalid",
            "pack-refs --all",
            "reset --quiet --hard",
            "clone --quiet --bare . ../origin.git",
            "remote add origin ../origin.git",
            "push --quiet --set-upstream origin main",
        ]
        .into_iter()
        .try_for_each(|args| self.git(args))
    }

    fn import(&self, shape: Shape) -> Result<()> {
        self.git("init --quiet --initial-branch=main")?;
        let mut import = self.command("git", "fast-import --quiet");
        // Without this, glibc shrinks and grows the heap around every object, at many times the cost.
        let mut import =
            import.env("MALLOC_TRIM_THRESHOLD_", "268435456").stdin(Stdio::piped()).spawn()?;
        monorepo::write(shape, BufWriter::new(import.stdin.take().ok_or("git has no input")?))?;
        Ok(import.wait()?.success().then_some(()).ok_or("git fast-import failed")?)
    }

    pub(crate) fn git(&self, args: &str) -> Result<()> {
        succeed(&mut self.command("git", args))
    }
}

pub(crate) fn succeed(command: &mut Command) -> Result<()> {
    Ok(command.status()?.success().then_some(()).ok_or_else(|| format!("{command:?} failed"))?)
}
