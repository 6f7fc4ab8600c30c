//! Running the `git` program: untranslated, without prompts, and killed with its helpers when the
//! caller stops waiting.

use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;
use std::pin::pin;
use std::process::{Output, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{env, io};

use dispat_core::model::workspace::Repository;
use futures::future::maybe_done;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::platform::{NULL_DEVICE, ProcessGroup};

/// How long the standard error of a git that has exited is still read.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Git sets these for its hooks and aliases. Inherited, they would have the program write to one
/// repository while dispat reads the one that the folder is in.
const REDIRECTIONS: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

static INVOCATIONS: AtomicU64 = AtomicU64::new(0);

/// How many times this process has run git.
pub fn invocations() -> u64 {
    INVOCATIONS.load(Ordering::Relaxed)
}

/// The version of the git on `PATH`, such as `2.47.3`.
pub async fn version() -> Result<String, GitError> {
    let said = Git::new(Path::new("/"), "version").run().await?;
    Ok(String::from_utf8_lossy(&said).trim().trim_start_matches("git version ").to_owned())
}

/// Prepares a git command that writes in the name of the release's author.
pub(crate) fn as_author(repository: &Repository, subcommand: &'static str) -> Git {
    let identity = [("name", &repository.commit.name), ("email", &repository.commit.email)];
    let settings: Vec<_> = identity
        .iter()
        .filter_map(|(key, value)| Some(format!("user.{key}={}", value.as_ref()?)))
        .collect();
    let settings: Vec<_> = settings.iter().map(String::as_str).collect();
    // Without a terminal, gpg fails where it would wait for a passphrase.
    Git::with_config(&repository.root, &settings, subcommand).env("GPG_TTY", NULL_DEVICE)
}

/// One invocation of git. It has no `Debug`, because its environment may hold credentials.
#[must_use]
pub(crate) struct Git {
    command: Command,
    pub(crate) subcommand: &'static str,
    input: Vec<u8>,
    /// How many settings the environment holds, counting those that this process was given.
    settings: usize,
}

/// Git could not be run, or exited with a failure.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    /// The program did not start.
    #[error("cannot run git {subcommand}: {source}")]
    NotRun {
        /// The git command.
        subcommand: &'static str,
        /// What the system said.
        source: io::Error,
    },
    /// The program said no.
    #[error("git {subcommand}: {message}")]
    Failed {
        /// The git command.
        subcommand: &'static str,
        /// What it said.
        message: String,
    },
}

impl GitError {
    pub(crate) fn failed(subcommand: &'static str, output: &Output) -> Self {
        let said = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        let message = if said.is_empty() { output.status.to_string() } else { said };
        Self::Failed { subcommand, message }
    }
}

impl Git {
    /// Prepares `git <subcommand>` in `dir`.
    pub(crate) fn new(dir: &Path, subcommand: &'static str) -> Self {
        Self::with_config(dir, &[], subcommand)
    }

    /// Prepares `git <subcommand>` in `dir`, with `key=value` settings over the user's.
    pub(crate) fn with_config(dir: &Path, settings: &[&str], subcommand: &'static str) -> Self {
        let mut command = Command::new("git");
        command.current_dir(dir).env("LC_ALL", "C");
        for name in REDIRECTIONS {
            command.env_remove(name);
        }
        forbid_prompts(&mut command);
        command.args(settings.iter().flat_map(|setting| ["-c", setting])).arg(subcommand);
        let inherited = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok());
        Self { command, subcommand, input: Vec::new(), settings: inherited.unwrap_or(0) }
    }

    /// Adds a setting over the user's. It goes through the environment, so it may hold a secret: it
    /// shows in no list of processes and no log.
    pub(crate) fn setting(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        let index = self.settings;
        self.settings = index.saturating_add(1);
        let count = self.settings.to_string();
        self.env(&format!("GIT_CONFIG_KEY_{index}"), key)
            .env(&format!("GIT_CONFIG_VALUE_{index}"), value)
            .env("GIT_CONFIG_COUNT", count)
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Keeps a variable of this process from git.
    pub(crate) fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    /// Sets what git reads from its standard input.
    pub(crate) fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Runs git and gives its standard output, if it succeeded.
    pub(crate) async fn run(self) -> Result<Vec<u8>, GitError> {
        let subcommand = self.subcommand;
        let output = self.output().await?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(GitError::failed(subcommand, &output))
    }

    /// Starts git for a thread that may block, with a pipe for its standard output.
    pub(crate) fn spawn(
        self,
        stdin: Stdio,
        stderr: File,
    ) -> Result<(std::process::Child, ProcessGroup), GitError> {
        let Self { mut command, subcommand, .. } = self;
        note(&command);
        command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr);
        ProcessGroup::spawn_blocking(command.as_std_mut())
            .map_err(|source| GitError::NotRun { subcommand, source })
    }

    /// Runs git and gives all that it said, whatever its exit status.
    pub(crate) async fn output(self) -> Result<Output, GitError> {
        let Self { mut command, subcommand, input, .. } = self;
        note(&command);
        let not_run = |source| GitError::NotRun { subcommand, source };
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, group) = ProcessGroup::spawn(&mut command).map_err(not_run)?;
        let stdin = child.stdin.take();
        let feed = async move {
            if let Some(mut stdin) = stdin {
                // Git that stops reading says why in its exit status.
                let _ = stdin.write_all(&input).await;
            }
        };
        let (output, ()) = tokio::join!(collect(child), feed);
        // What is left is a daemon that the user asked for, such as an ssh control master.
        group.release();
        output.map_err(not_run)
    }
}

fn note(command: &Command) {
    INVOCATIONS.fetch_add(1, Ordering::Relaxed);
    tracing::trace!(args = ?command.as_std().get_args().collect::<Vec<_>>(), "git");
}

/// Waits for `child` and its output. Hooks write to its standard error, so what one has left running
/// in the background may keep that open for good.
async fn collect(mut child: Child) -> io::Result<Output> {
    let (pipe, mut stderr) = (child.stderr.take(), Vec::new());
    let output = {
        let mut reading = pin!(maybe_done(async {
            pipe.ok_or(io::ErrorKind::BrokenPipe)?.read_to_end(&mut stderr).await
        }));
        let mut ending = pin!(child.wait_with_output());
        tokio::select! {
            () = &mut reading => ending.await?,
            output = &mut ending => {
                let _ = timeout(LAST_WORDS, reading).await;
                output?
            }
        }
    };
    Ok(Output { stderr, ..output })
}

/// Git runs in the background, where reading the terminal would stop it for good.
fn forbid_prompts(command: &mut Command) {
    command.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never");
    // This sends ssh's questions to a program that declines them, and leaves the user's ssh command
    // as it is. Somebody who forces a program of their own has set it up to answer unattended.
    if env::var_os("SSH_ASKPASS_REQUIRE").is_none_or(|value| value != "force") {
        command.env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false");
    }
}
