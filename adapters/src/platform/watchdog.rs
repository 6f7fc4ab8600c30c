//! The process that kills dispat's scripts when dispat itself is killed.
//!
//! It is dispat's own program, started once more. It reads [messages](Message) from a pipe, which the
//! kernel closes however dispat ends. It lives in a session of its own and holds none of dispat's
//! streams or locks, so it outlives a kill of dispat's group and keeps no pipeline or lease waiting.
//!
//! After an upgrade, an old dispat may start the new program. So the argument, the greeting and the
//! messages must keep their meaning.

mod duty;
mod message;

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Cursor, PipeWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Pid, WaitId, WaitIdOptions, getpid, waitid};

pub(super) use self::duty::is_watchdog;
use self::duty::{ARGUMENT, GREETING, NAME};
use self::message::Message;
use super::files::find_program;
use super::variables::environment;
use crate::threads::locked;

/// How long a program may be silent before it greets, and how much else it may print.
const GREETING_LIMIT: Duration = Duration::from_mins(1);
const MAX_BYTES_BEFORE_GREETING: u64 = 1 << 16;

static PROGRAM: Mutex<Option<Program>> = Mutex::new(None);
static SHARED: Mutex<Option<Arc<Watchdog>>> = Mutex::new(None);

/// What a watchdog is started from. It has no `Debug`, because variables may hold secrets.
#[derive(Clone)]
struct Program {
    file: PathBuf,
    /// Those that this process began with. What environment files add later is not for the watchdog.
    variables: Vec<(OsString, OsString)>,
}

/// Does the whole work of a watchdog, if this process was started as one.
pub fn serve_if_watchdog() -> Option<ExitCode> {
    env::args_os().skip(1).eq([ARGUMENT]).then(|| match duty::serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    })
}

/// Starts the watchdog now. Otherwise it starts with the first command.
pub fn start_watchdog() -> io::Result<()> {
    Watchdog::shared().map(drop)
}

/// Names the program that is the watchdog of this process. No command starts without one.
/// Dropping it ends the watchdog, as soon as no command needs that any more.
#[derive(Debug)]
#[must_use]
pub struct WatchdogProgram(());

impl WatchdogProgram {
    /// The running program, which must call [`serve_if_watchdog`] when it starts.
    pub fn this_one() -> Self {
        // Linux tells only through `/proc`. Without that, the name leads to it as it did for the shell.
        let by_name = || find_program(env::args_os().next()?.to_str()?, &environment());
        env::current_exe().ok().or_else(by_name).map_or_else(|| Self(()), Self::at)
    }

    /// Another program, which calls [`serve_if_watchdog`] as `dispat` does.
    pub fn at(file: PathBuf) -> Self {
        *locked(&PROGRAM) = Some(Program { file, variables: env::vars_os().collect() });
        Self(())
    }
}

impl Drop for WatchdogProgram {
    fn drop(&mut self) {
        *locked(&PROGRAM) = None;
        *locked(&SHARED) = None;
    }
}

/// A running watchdog. Every command keeps its own alive, so one that is dropped guards nothing.
#[derive(Debug)]
pub(crate) struct Watchdog {
    process: Child,
    pipe: PipeWriter,
}

/// A program that the watchdog kills with its descendants, unless this is dropped first.
pub(super) struct WatchedFamily<'a> {
    watchdog: &'a Watchdog,
    ticket: u64,
}

impl Watchdog {
    /// The watchdog of this process. It starts at the first call, and again if somebody has killed it.
    pub(crate) fn shared() -> io::Result<Arc<Self>> {
        let mut shared = locked(&SHARED);
        if let Some(running) = shared.as_ref().filter(|watchdog| watchdog.is_running()) {
            return Ok(Arc::clone(running));
        }
        let program = locked(&PROGRAM).clone().ok_or_else(|| {
            io::Error::other("dispat cannot find its own program; start it by its full path")
        })?;
        let started = Self::start(&program).map_err(|error| {
            io::Error::other(format!(
                "cannot start {} as the watchdog of scripts: {error}; \
                 if that file was removed or replaced, start dispat again",
                program.file.display()
            ))
        })?;
        Ok(Arc::clone(shared.insert(Arc::new(started))))
    }

    /// Returns once the watchdog is at work, so that no command runs unguarded.
    fn start(program: &Program) -> io::Result<Self> {
        let (input, pipe) = io::pipe()?;
        let (answer, output) = UnixStream::pair()?;
        answer.set_read_timeout(Some(GREETING_LIMIT))?;
        let process = Command::new(&program.file)
            .arg0(NAME)
            .arg(ARGUMENT)
            .env_clear()
            .envs(program.variables.iter().cloned())
            .stdin(input)
            .stdout(OwnedFd::from(output))
            .stderr(Stdio::null())
            .spawn()?;
        let watchdog = Self { process, pipe };
        // A program with adapters of its own may print something first.
        for line in BufReader::new(answer.take(MAX_BYTES_BEFORE_GREETING)).split(b'\n') {
            if line?.ends_with(GREETING.as_bytes()) {
                return Ok(watchdog);
            }
        }
        Err(io::Error::other("it did not answer as one"))
    }

    /// Whether nobody has killed it.
    fn is_running(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        matches!(waitid(WaitId::Pid(Pid::from_child(&self.process)), options), Ok(None))
    }

    /// The pipe, for a new session to announce itself on.
    pub(super) fn pipe(&self) -> &PipeWriter {
        &self.pipe
    }

    /// Takes a session back. This must come before its number is free for a stranger.
    pub(super) fn forget(&self, leader: Pid) {
        self.tell(Message::ForgetSession(leader));
    }

    /// Has the program of `command` watched, which gets no session because it keeps the terminal.
    ///
    /// The new process announces itself before it becomes that program. Until then it holds the
    /// pipe open, so there is no moment at which the program runs and the watchdog would miss it.
    pub(super) fn watch_family(self: &Arc<Self>, command: &mut Command) -> WatchedFamily<'_> {
        static TICKETS: AtomicU64 = AtomicU64::new(0);
        let ticket = TICKETS.fetch_add(1, Ordering::Relaxed);
        let watchdog = Arc::clone(self);
        let announce = move || {
            watchdog.tell(Message::WatchFamily { first: getpid(), ticket });
            Ok(())
        };
        // SAFETY: `announce` takes no lock and allocates nothing. It calls only `getpid` and `write`.
        #[expect(unsafe_code, reason = "nothing else runs in a new process before its program")]
        unsafe {
            command.pre_exec(announce);
        }
        WatchedFamily { watchdog: self, ticket }
    }

    /// It must not allocate, since it also runs between `fork` and `exec`.
    fn tell(&self, message: Message) {
        let mut line = Cursor::new([0; Message::MAX_BYTES]);
        let _ = writeln!(line, "{message}");
        let length = usize::try_from(line.position()).unwrap_or_default();
        // One write, so that lines cannot mix. It fails only if there is nobody left to tell.
        let _ = (&self.pipe).write_all(&line.get_ref()[..length]);
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if self.process.kill().is_ok() {
            let _ = self.process.wait();
        }
    }
}

impl Drop for WatchedFamily<'_> {
    fn drop(&mut self) {
        self.watchdog.tell(Message::ForgetFamily { ticket: self.ticket });
    }
}
