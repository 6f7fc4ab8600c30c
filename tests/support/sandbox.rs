//! A temporary folder, and processes that are cut off from the machine's settings.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{env, fs};

use rustix::fs::{StatVfsMountFlags, statvfs};
use tempfile::TempDir;

use super::Dispat;

const INHERITED: [&str; 3] = ["PATH", "RUST_BACKTRACE", "LLVM_PROFILE_FILE"];

const GIT_CONFIG: &str = "\
[user]
name = Test Author
email = author@example.invalid
[init]
defaultBranch = main
templateDir =
[core]
fsync = none
excludesFile = /dev/null
attributesFile = /dev/null
[gc]
auto = 0
[protocol \"file\"]
allow = always
[maintenance]
auto = false
";

/// Where the sandboxes go. Git makes so many small files that memory is markedly faster than a disk.
fn parent() -> PathBuf {
    const MEMORY: &str = "/dev/shm";
    // That of a container is often tiny, and may run no script.
    let is_usable = statvfs(MEMORY).is_ok_and(|it| {
        !it.f_flag.intersects(StatVfsMountFlags::NOEXEC | StatVfsMountFlags::RDONLY)
            && it.f_bavail.saturating_mul(it.f_frsize) >= 4 << 30
    });
    if is_usable && env::var_os("TMPDIR").is_none() { MEMORY.into() } else { env::temp_dir() }
}

/// One test's share of the disk. It is removed when the last clone of this value is dropped.
#[derive(Debug, Clone)]
pub(crate) struct Sandbox {
    path: PathBuf,
    _folder: Arc<TempDir>,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("dispat-test-").tempdir_in(parent()).unwrap();
        let path = folder.path().canonicalize().unwrap();
        for private in ["home", "tmp"] {
            fs::create_dir(path.join(private)).unwrap();
        }
        fs::write(path.join("home/.gitconfig"), GIT_CONFIG).unwrap();
        Self { path, _folder: Arc::new(folder) }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The home folder. Its `.gitconfig` gives git an identity, and is all the outside it reads.
    pub(crate) fn home(&self) -> PathBuf {
        self.path.join("home")
    }

    /// Prepares `program` with a cleared environment, in which `$SANDBOX` is this folder.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(INHERITED.into_iter().filter_map(|name| Some((name, env::var_os(name)?))))
            .envs([("HOME", self.home()), ("TMPDIR", self.path.join("tmp"))])
            .envs([("SANDBOX", &self.path), ("GIT_CEILING_DIRECTORIES", &self.path)])
            .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("LC_ALL", "C"), ("TZ", "UTC")])
            .current_dir(&self.path)
            .stdin(Stdio::null());
        command
    }

    /// Prepares `dispat` in this folder, which is no repository.
    pub(crate) fn dispat(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Dispat {
        Dispat::new(self, &self.path).args(args)
    }
}
