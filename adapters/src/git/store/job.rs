//! Blocking work on a store, which ends soon after its caller stops waiting.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use dispat_core::base::Digest;
use dispat_core::ports::ShellError;
use sha2::{Digest as _, Sha256};

use super::ObjectStore;
use crate::files::failed;
use crate::git::program::Git;
use crate::platform::ProcessGroup;
use crate::threads::{locked, off_thread};

/// How much is moved between two looks at whether the caller still waits.
pub(super) const CHUNK_BYTES: usize = 64 << 10;

/// The most that is quoted of what git says.
const MAX_SAID_BYTES: usize = 2048;

/// What the work is given. It runs one git at a time.
pub(super) struct Job {
    pub(super) store: ObjectStore,
    is_abandoned: AtomicBool,
    group: Mutex<Option<ProcessGroup>>,
}

/// Does `work` on another thread. Dropping the future kills its git and fails its next step.
pub(super) async fn run<T: Send + 'static>(
    store: &ObjectStore,
    work: impl FnOnce(&Job) -> T + Send + 'static,
) -> T {
    struct Waiting(Arc<Job>);
    impl Drop for Waiting {
        fn drop(&mut self) {
            self.0.is_abandoned.store(true, Ordering::SeqCst);
            drop(locked(&self.0.group).take());
        }
    }
    let job =
        Arc::new(Job { store: store.clone(), is_abandoned: false.into(), group: Mutex::default() });
    let _waiting = Waiting(job.clone());
    off_thread(move || work(&job)).await
}

impl Job {
    /// Fails if nobody waits for the result any more.
    pub(super) fn proceed(&self) -> Result<(), ShellError> {
        if self.is_abandoned.load(Ordering::SeqCst) {
            return Err(ShellError::Git("the transfer was abandoned".into()));
        }
        Ok(())
    }

    /// Starts `git`. It reads `input`, or else what is written to [`Running::stdin`].
    pub(super) fn start(&self, git: Git, input: Option<&[u8]>) -> Result<Running<'_>, ShellError> {
        // With files in place of two of the pipes, git and this thread never wait for each other.
        let dir = &self.store.0.dir;
        let file_of = |bytes: &[u8]| {
            let mut file = tempfile::tempfile_in(dir)?;
            file.write_all(bytes)?;
            file.rewind().map(|()| file)
        };
        let stdin = input.map(file_of).transpose().map_err(failed("write in", dir))?;
        // Its room is taken now, so that git can still say that the disk is full.
        let said = file_of(&[0; MAX_SAID_BYTES]).map_err(failed("write in", dir))?;
        let stderr = said.try_clone().map_err(failed("write in", dir))?;
        let subcommand = git.subcommand;
        let (mut child, group) = git.spawn(stdin.map_or_else(Stdio::piped, Stdio::from), stderr)?;
        *locked(&self.group) = Some(group);
        let stdout = child.stdout.take().expect("`spawn` gives git a pipe for its output");
        let stdout = BufReader::with_capacity(CHUNK_BYTES, stdout);
        let running =
            Running { job: self, stdin: child.stdin.take(), stdout, child, said, subcommand };
        self.proceed().map(|()| running)
    }

    /// Copies exactly `size` bytes, and gives their hash.
    pub(super) fn copy(
        &self,
        from: impl Read,
        to: &mut impl Write,
        size: u64,
    ) -> Result<Digest, CopyError> {
        let (mut from, mut hash) = (from.take(size), Sha256::new());
        let mut buffer = vec![0; usize::try_from(size).unwrap_or(usize::MAX).min(CHUNK_BYTES)];
        while from.limit() > 0 {
            self.proceed().map_err(|error| CopyError::Reading(io::Error::other(error)))?;
            let length = match from.read(&mut buffer) {
                Ok(0) => return Err(CopyError::Reading(io::ErrorKind::UnexpectedEof.into())),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read.map_err(CopyError::Reading)?,
            };
            hash.update(&buffer[..length]);
            to.write_all(&buffer[..length]).map_err(CopyError::Writing)?;
        }
        Ok(<[u8; 32]>::from(hash.finalize()).into())
    }
}

/// The end at which a copy failed.
pub(super) enum CopyError {
    Reading(io::Error),
    Writing(io::Error),
}

/// A git that is killed when this is dropped.
pub(super) struct Running<'a> {
    pub(super) stdin: Option<ChildStdin>,
    pub(super) stdout: BufReader<ChildStdout>,
    job: &'a Job,
    child: Child,
    said: File,
    subcommand: &'static str,
}

impl Running<'_> {
    /// Waits for git to end, which must be all that it has left to do.
    pub(super) fn finish(mut self) -> Result<(), ShellError> {
        self.stdin = None;
        // Its output ends when it does. Until then an abandoned job can still kill it.
        let _ = io::copy(&mut self.stdout, &mut io::sink());
        if let Some(group) = locked(&self.job.group).take() {
            group.release();
        }
        match self.child.wait() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(self.failure(status)),
            Err(error) => Err(self.failure(error)),
        }
    }

    /// Why git did not do its part: in its own words, else as `otherwise` has it.
    pub(super) fn failure(&self, otherwise: impl std::fmt::Display) -> ShellError {
        if let Err(abandoned) = self.job.proceed() {
            return abandoned;
        }
        self.job.store.suspect();
        let (mut file, mut said) = (&self.said, Vec::new());
        let _ =
            file.rewind().and_then(|()| file.take(MAX_SAID_BYTES as u64).read_to_end(&mut said));
        let said = String::from_utf8_lossy(&said).trim_end_matches('\0').trim().to_owned();
        let cause = if said.is_empty() { otherwise.to_string() } else { said };
        ShellError::Git(format!("git {}: {cause}", self.subcommand))
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        drop(locked(&self.job.group).take());
        let _ = self.child.wait();
    }
}
