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

use super::on;
use crate::arguments::Global;
use crate::arguments::manifests::ManifestCommand;
use crate::failure::{Exit, Failure, Result};
use crate::log::{self, Stream};
use crate::process::Process;

pub(super) fn run(process: Process, global: &Global, command: &ManifestCommand) -> Result<Exit> {
    let here = Path::new("");
    let session = |process: Process| process.set_up(global)?.discover();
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
        ManifestCommand::Autoversion(args) => on(&session(process)?, args, sweeps::auto_version),
        ManifestCommand::Autowriter(args) => on(&session(process)?, args, sweeps::write),
        ManifestCommand::Autoreplacer(args) => on(&session(process)?, args, sweeps::replace),
    }
}

/// Runs a command that needs neither a configuration nor git, so the flags alone shape its log.
fn in_folder(
    process: &Process,
    global: &Global,
    folder: &Path,
    command: impl AsyncFnOnce(Folder<'_>) -> Result<Exit>,
) -> Result<Exit> {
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

/// Writes one line of a listing.
fn print_line(line: impl Display) -> Result<()> {
    log::print(Stream::Stdout, &format!("{line}\n")).map_err(Failure::unwritten)
}
