//! The way from a user's command to a process: a new session, one line of `sh`, then the user's shell.
//!
//! The shell replaces `sh`, so they are one process. The line announces that process to the
//! watchdog, on the watchdog's own pipe. Until it has, the pipe cannot close, so there is no moment
//! at which a script runs and the watchdog would miss it. Where the user's shell is that `sh`, the
//! command follows on the same line, which saves a start of it.

use std::ffi::{CString, OsStr};
use std::io::{self, ErrorKind, PipeReader};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::{env, iter};

use dispat_core::base::{Variables, is_variable_name};
use dispat_core::ports::Command;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawn};
use nix::sys::signal::{SigSet, Signal};
use rustix::fs::{Access, access};
use rustix::process::Pid;

use super::files::find_program_from;
use super::variables::check_variable;
use super::watchdog::Watchdog;

/// The system's own shell, whichever the user has chosen for scripts.
const SH: &str = "/bin/sh";

/// Its first argument is the folder to run in. Going there leaves `OLDPWD` as it was.
const ANNOUNCE: &str = concat!(
    r#"echo "+ $$" >&0 && exec </dev/null && set -- "${OLDPWD-}" "$@" && cd -P "$2" && "#,
    r#"OLDPWD=$1 && { [ "$1" ] || unset OLDPWD; } && shift 2"#,
);

/// A new session has no terminal, so a prompt fails instead of stopping the script for good.
#[cfg(not(target_vendor = "apple"))]
const NEW_SESSION: i32 = nix::libc::POSIX_SPAWN_SETSID as i32;
#[cfg(target_vendor = "apple")]
const NEW_SESSION: i32 = 0x400;

/// A process that leads its session. Whoever has this must reap it.
pub(super) struct Launched {
    pub(super) leader: Pid,
    pub(super) stdout: PipeReader,
    pub(super) stderr: PipeReader,
}

/// Starts `command` with its output piped. The error says in the user's terms what is wrong.
pub(super) fn launch(command: &Command<'_>, watchdog: &Watchdog) -> io::Result<Launched> {
    let (name, arguments) = command
        .shell
        .split_first()
        .ok_or_else(|| io::Error::other("`shell` is empty; name a program, as in [sh, -c]"))?;
    check(command)?;
    let shell = find_shell(name, command)?;

    let (is_sh, mut carriers, mut words) = (shell == Path::new(SH), Variables::new(), Vec::new());
    let line = if is_sh && arguments == ["-c"] {
        format!("{ANNOUNCE} || exit; {}", command.text)
    } else {
        words.push(shell.as_os_str());
        words.extend(arguments.iter().map(OsStr::new).chain([OsStr::new(command.text)]));
        let restore = if is_sh { String::new() } else { carry(command, &mut carriers) };
        format!(r#"{ANNOUNCE} && exec {restore} "$@""#)
    };
    let start = || {
        let dir = path::absolute(command.dir)?;
        let own = [SH, "-c", &line, SH].map(OsStr::new).into_iter().chain([dir.as_os_str()]);
        let words = own.chain(words).map(|word| CString::new(word.as_bytes()));
        spawn(&words.collect::<Result<Vec<_>, _>>()?, &environment(command, &carriers)?, watchdog)
    };
    start().map_err(|error| explain(&error, command))
}

/// The standard library could make a session only after a `fork`, which copies all of dispat.
fn spawn(words: &[CString], variables: &[CString], watchdog: &Watchdog) -> io::Result<Launched> {
    let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
    let mut files = PosixSpawnFileActions::init()?;
    files.add_dup2(watchdog.pipe().as_raw_fd(), 0)?;
    files.add_dup2(stdout_end.as_raw_fd(), 1)?;
    files.add_dup2(stderr_end.as_raw_fd(), 2)?;

    let mut attributes = PosixSpawnAttr::init()?;
    // Rust ignores this signal, and a script would inherit that.
    attributes.set_sigdefault(&iter::once(Signal::SIGPIPE).collect::<SigSet>())?;
    let session = PosixSpawnFlags::from_bits_retain(NEW_SESSION);
    attributes.set_flags(session | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF)?;

    let id = posix_spawn(SH, &files, &attributes, words, variables)?;
    Ok(Launched { leader: Pid::from_raw(id.as_raw()).ok_or(ErrorKind::Other)?, stdout, stderr })
}

/// The variables of dispat that `command` leaves alone, its own, and `carriers`.
fn environment(command: &Command<'_>, carriers: &Variables) -> io::Result<Vec<CString>> {
    let is_replaced = |name: &str| {
        command.env.contains_key(name)
            || carriers.contains_key(name)
            || command.unset.iter().any(|it| it == name)
    };
    let assign = |name: &[u8], value: &[u8]| Ok(CString::new([name, b"=", value].concat())?);
    let inherited = env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(is_replaced));
    let inherited = inherited.map(|(name, value)| assign(name.as_bytes(), value.as_bytes()));
    let own = command.env.iter().chain(carriers);
    inherited.chain(own.map(|(name, value)| assign(name.as_bytes(), value.as_bytes()))).collect()
}

fn check(command: &Command<'_>) -> io::Result<()> {
    if !command.dir.is_dir() {
        let dir = command.dir.display();
        return Err(io::Error::other(format!("cannot run in {dir}: there is no such folder")));
    }
    access(command.dir, Access::EXEC_OK).map_err(|error| explain(&error.into(), command))?;
    if command.text.contains('\0') || command.shell.iter().any(|word| word.contains('\0')) {
        return Err(io::Error::other("the command holds a NUL byte, which no argument can"));
    }
    command.env.iter().try_for_each(|(name, value)| check_variable(name, value))
}

/// Looks on the command's `PATH`, and then on dispat's.
fn find_shell(name: &str, command: &Command<'_>) -> io::Result<PathBuf> {
    let find = |search| find_program_from(command.dir, name, search);
    let inherited = env::var("PATH").ok();
    let own = command.env.get("PATH").and_then(|search| find(Some(search)));
    own.or_else(|| find(inherited.as_deref())).ok_or_else(|| {
        io::Error::other(format!("cannot find the shell {name:?}; install it or change `shell`"))
    })
}

/// Some `sh` drop variables with names like `INPUT_DRY-RUN`, which the user's shell may want. This
/// hides each in the value of one of `carriers`, and gives the `env` command that unpacks them.
fn carry(command: &Command<'_>, carriers: &mut Variables) -> String {
    let inherited = super::environment();
    let inherited = inherited.iter().filter(|(name, _)| !command.unset.iter().any(|it| it == name));
    let own = command.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let odd = inherited.chain(own).filter(|(name, _)| !is_variable_name(name));
    let (mut options, mut assignments) = (Vec::new(), Vec::new());
    for (number, (name, value)) in odd.enumerate() {
        let carrier = format!("DISPAT_CARRIED_{number}");
        carriers.insert(carrier.clone(), format!("{name}={value}"));
        options.push(format!("-u {carrier}"));
        assignments.push(format!(r#""${carrier}""#));
    }
    if options.is_empty() {
        return String::new();
    }
    format!("/usr/bin/env {} -- {}", options.join(" "), assignments.join(" "))
}

fn explain(error: &io::Error, command: &Command<'_>) -> io::Error {
    if error.kind() != ErrorKind::ArgumentListTooLong {
        return io::Error::other(format!("cannot run in {}: {error}", command.dir.display()));
    }
    let sizes = command.env.iter().map(|(name, value)| (value.len(), name.as_str()));
    let (size, largest) = sizes.fold((command.text.len(), "the command"), Ord::max);
    io::Error::other(format!(
        "the command and its variables are too large for the system; the largest is {largest}, \
         with {size} bytes; pass large values in a file"
    ))
}
