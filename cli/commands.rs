//! The commands, and how much of the start-up each one needs.

mod check;
mod config;
mod doctor;
mod init;
mod lock;
mod manifests;
mod preview;
mod propose;
mod recover;
mod release;
mod run;
mod runs;
mod scripting;
mod status;
mod steps;
mod worker;

use dispat_adapters::platform;
use dispat_core::base::{Code, Mask};

use serde::Serialize;
use tracing::warn;

use crate::arguments::state::RunsCommand;
use crate::arguments::{Arguments, Command, Request, completions, help};
use crate::authority;
use crate::failure::{Exit, Failure, Result};
use crate::log::{self, Stream};
use crate::process::Process;
use crate::registry::Registry;
use crate::session::Session;

/// Does what the command line asks for.
pub(crate) fn serve(request: Request, mask: Mask, registry: Registry) -> Result<Exit> {
    match request {
        Request::Help(help) => print(Stream::Stdout, &help),
        Request::Version => {
            let (version, target) = (env!("CARGO_PKG_VERSION"), platform::target_name());
            print(Stream::Stdout, &format!("dispat {version} ({target})\n"))
        }
        Request::Command(arguments) => {
            dispatch(&arguments, Process::start(&arguments.global, mask, registry)?)
        }
        Request::ScriptOr(script, otherwise) => {
            let process = Process::start(&script.global, mask, registry)?;
            let Command::Run(args) = &script.command else { unreachable!("a script is a `run`") };
            match process.defines_script(&script.global, &args.script) {
                Ok(false) => dispatch(&*otherwise?, process),
                // Somebody whose configuration is broken needs the help most.
                Err(error) if args.script == "help" && otherwise.is_ok() => {
                    log::set_stream(Stream::Stderr);
                    warn!(%error, "cannot tell whether the configuration has a script named help");
                    dispatch(&*otherwise?, process)
                }
                // A broken one may well have the script, and loading it says what is wrong.
                Ok(true) | Err(_) => dispatch(&script, process),
            }
        }
    }
}

fn dispatch(Arguments { global, command }: &Arguments, process: Process) -> Result<Exit> {
    if command.keeps_stdout() {
        log::set_stream(Stream::Stderr);
    }
    let is_task = authority::is_task(&process.environment);
    if is_task && !command.workers().is_empty() {
        return Err(authority::refusal("name a worker"));
    }
    let without_notes =
        |process: Process| process.set_up(global)?.with_workers(command.workers())?.discover();
    let session = |process: Process| without_notes(process).map(Session::with_websites);
    match command {
        Command::Init(args) => init::run(&process, args),
        Command::Help { topic } => print(Stream::Stdout, &help(topic)?),
        Command::Explain { code } => explain(code),
        Command::Completions { shell } => print(Stream::Stdout, &completions(*shell)),
        Command::Config { package } => config::run(&session(process)?, package),
        Command::Schema => answer(true, &dispat_core::config::json_schema(), String::new),
        Command::Doctor(_) if is_task => Err(authority::refusal("probe remotes and workers")),
        Command::Doctor(args) => on(&session(process)?, args, doctor::run),
        Command::Manifests(command) => manifests::run(process, global, command),
        Command::Scripting(command) => scripting::run(process, global, command),
        Command::Step(command) => steps::run(session(process)?, command),
        Command::Lock(command) if command.is_of_releases() => {
            lock::run(&process.set_up(global)?, command)
        }
        Command::Lock(command) => lock::run(&process.set_up_or_default(global)?, command),
        Command::Runs(RunsCommand::Resume(_)) | Command::Recover(_) if is_task => {
            Err(authority::refusal("recover or resume a run"))
        }
        Command::Runs(RunsCommand::Resume(args)) => on(&session(process)?, args, runs::resume),
        Command::Runs(command) => runs::run(&process.set_up_or_default(global)?, command),
        Command::Worker(args) => {
            let setup = process.set_up(global)?;
            setup.process.block_on(worker::run(&setup, args))
        }
        Command::Status(args) => on(&without_notes(process)?, args, status::run),
        Command::Check(args) => on(&without_notes(process)?, args, check::run),
        Command::Preview(args) => on(&session(process)?, args, preview::run),
        Command::Propose(_) if is_task => Err(authority::refusal("propose a release")),
        Command::Propose(args) => on(&session(process)?, args, propose::run),
        Command::Release(args) => match session(process)? {
            first if first.workspace.is_reviewed() && !args.dry_run => {
                let reload = || session(first.process.clone());
                first.process.block_on(Box::pin(release::reviewed::run(&first, args, reload)))
            }
            session => on(&session, args, release::run),
        },
        Command::Recover(args) => on(&session(process)?, args, recover::run),
        Command::Run(args) => match without_notes(process)? {
            session if is_task && session.has_workers() => {
                Err(authority::refusal("start a sweep on the workers that the configuration lists"))
            }
            session => on(&session, args, run::run),
        },
    }
}

fn explain(text: &str) -> Result<Exit> {
    let Some(code) = Code::parse(text) else {
        let hint = "give the `code` of a line of the log, such as E336";
        return Err(Failure::usage(format_args!("there is no code {text:?}")).hint(hint));
    };
    let summary = log::labelled(&format!("{code}: "), &format!("{}.", code.summary()));
    print(Stream::Stdout, &format!("{summary}\n{}", log::labelled("", code.advice())))
}

/// Runs a `command` that needs the packages.
fn on<A>(
    session: &Session,
    args: &A,
    command: impl AsyncFnOnce(&Session, &A) -> Result<Exit>,
) -> Result<Exit> {
    session.process.block_on(Box::pin(command(session, args)))
}

/// Prints `document` if JSON was asked for, and otherwise `text`.
fn answer(is_json: bool, document: &impl Serialize, text: impl FnOnce() -> String) -> Result<Exit> {
    if is_json {
        return log::print_json(document).map(|()| Exit::Success).map_err(Failure::unwritten);
    }
    print(Stream::Stdout, &text())
}

fn print(stream: Stream, text: &str) -> Result<Exit> {
    log::print(stream, text).map(|()| Exit::Success).map_err(Failure::unwritten)
}
