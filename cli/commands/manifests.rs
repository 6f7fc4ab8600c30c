//! The commands that read and write manifests, and how much of the start-up each one needs.

mod compute;
mod files;
mod scanner;
mod sweeps;

use std::fmt::Display;
use std::path::Path;

use dispat_adapters::shell::LocalShell;
use dispat_core::config::{LogFormat, LogLevel};
use dispat_core::services::reconcile::Folder;

use crate::arguments::Global;
use crate::arguments::manifests::ManifestCommand;
use crate::failure::{Exit, Failure};
use crate::log::{self, Stream};
use crate::process::Process;
use crate::session::Session;

pub(super) fn run(
    process: Process,
    global: &Global,
    command: &ManifestCommand,
) -> Result<Exit, Failure> {
    let here = Path::new("");
    match command {
        ManifestCommand::Scanner(args) => {
            let folder = args.folder.as_deref().unwrap_or(here);
            in_folder(&process, global, folder, async |folder| scanner::run(folder, args).await)
        }
        ManifestCommand::Writer(args) => {
            in_folder(&process, global, here, async |folder| files::write(folder, args).await)
        }
        ManifestCommand::Replacer(args) => {
            in_folder(&process, global, here, async |folder| files::replace(folder, args).await)
        }
        ManifestCommand::Compute(args) => compute::run(process.set_up(global)?, args),
        ManifestCommand::Autoversion(args) => {
            in_session(process, global, async |session| sweeps::auto_version(session, args).await)
        }
        ManifestCommand::Autowriter(args) => {
            in_session(process, global, async |session| sweeps::write(session, args).await)
        }
        ManifestCommand::Autoreplacer(args) => {
            in_session(process, global, async |session| sweeps::replace(session, args).await)
        }
    }
}

/// Runs a command that needs neither a configuration nor git, so the flags alone shape its log.
fn in_folder(
    process: &Process,
    global: &Global,
    folder: &Path,
    command: impl AsyncFnOnce(Folder<'_>) -> Result<Exit, Failure>,
) -> Result<Exit, Failure> {
    let unknown = |key, word: &str| {
        Failure::new("invalid configuration", format_args!("unknown {key} {word:?}")).on_stderr()
    };
    if let Some(word) = &global.log_level {
        log::set_level(LogLevel::parse(word).ok_or_else(|| unknown("logLevel", word))?);
    }
    if let Some(word) = &global.log_format {
        log::set_format(LogFormat::parse(word).ok_or_else(|| unknown("logFormat", word))?);
    }
    let (files, root) = (LocalShell::new(&process.environment), process.folder.join(folder));
    process.block_on(command(Folder { files: &files, root: &root }))
}

fn in_session(
    process: Process,
    global: &Global,
    command: impl AsyncFnOnce(&Session) -> Result<Exit, Failure>,
) -> Result<Exit, Failure> {
    let session = process.set_up(global)?.discover()?;
    session.process.block_on(command(&session))
}

/// Writes one line of a listing.
fn print_line(line: impl Display) -> Result<(), Failure> {
    log::print(Stream::Stdout, &format!("{line}\n")).map_err(Failure::unwritten)
}

fn exit(has_failed: bool) -> Exit {
    if has_failed { Exit::Failure } else { Exit::Success }
}
