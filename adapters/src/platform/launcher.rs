//! The way from a user's command to a process: `setsid`, one line of `sh`, then the user's shell.
//!
//! Each replaces the one before, so they are one process. The line announces that process to the
//! watchdog, on the watchdog's own pipe. Until it has, the pipe cannot close, so there is no moment
//! at which a script runs and the watchdog would miss it.

use std::env;
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command as Process, Stdio};
use std::sync::LazyLock;

use dispat_core::base::is_variable_name;
use dispat_core::ports::Command;

use super::files::find_program_from;
use super::variables::check_variable;
use super::watchdog::{SH, Watchdog};

/// Where there is no `setsid`, the ignored signals turn a read of the terminal into an error.
const ANNOUNCE: &str = r#"trap '' TTIN TTOU; echo "+ $$" >&0 && exec </dev/null && exec"#;

/// Starts a program without a terminal, so that a prompt fails instead of stopping it for good.
static SETSID: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| find_program_from(Path::new("/"), "setsid", None));

/// Starts `command` with its output piped. The error says in the user's terms what is wrong.
pub(super) fn launch(command: &Command<'_>, watchdog: &Watchdog) -> io::Result<Child> {
    let (name, arguments) = command
        .shell
        .split_first()
        .ok_or_else(|| io::Error::other("`shell` is empty; name a program, as in [sh, -c]"))?;
    check(command)?;
    let shell = find_shell(name, command)?;

    let mut process = Process::new(SETSID.as_deref().unwrap_or(Path::new(SH)));
    if SETSID.is_some() {
        process.arg(SH);
    } else {
        process.process_group(0);
    }
    for name in command.unset {
        process.env_remove(name);
    }
    process.envs(command.env).current_dir(command.dir);
    let restore = if shell == Path::new(SH) { String::new() } else { carry(command, &mut process) };
    process.args(["-c", &format!(r#"{ANNOUNCE} {restore} "$@""#), "dispat"]);
    process.arg(shell).args(arguments).arg(command.text);
    process.stdin(watchdog.pipe()?).stdout(Stdio::piped()).stderr(Stdio::piped());
    process.spawn().map_err(|error| explain(&error, command))
}

fn check(command: &Command<'_>) -> io::Result<()> {
    if !command.dir.is_dir() {
        let dir = command.dir.display();
        return Err(io::Error::other(format!("cannot run in {dir}: there is no such folder")));
    }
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
/// hides each in the value of another, and gives the `env` command that unpacks them.
fn carry(command: &Command<'_>, process: &mut Process) -> String {
    let inherited = super::environment();
    let inherited = inherited.iter().filter(|(name, _)| !command.unset.iter().any(|it| it == name));
    let own = command.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let odd = inherited.chain(own).filter(|(name, _)| !is_variable_name(name));
    let (mut options, mut assignments) = (Vec::new(), Vec::new());
    for (number, (name, value)) in odd.enumerate() {
        let carrier = format!("DISPAT_CARRIED_{number}");
        process.env(&carrier, format!("{name}={value}"));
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
