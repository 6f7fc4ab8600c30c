//! The commands, and how much of the start-up each one needs.

mod init;
mod lock;
mod manifests;
mod preview;
mod release;
mod run;
mod status;
mod worker;

use dispat_adapters::platform;
use dispat_core::mask::Mask;

use crate::arguments::{Arguments, Command, Request};
use crate::authority;
use crate::failure::{Exit, Failure};
use crate::log::{self, Stream};
use crate::session::Process;

/// Does what the command line asks for.
pub(crate) fn serve(request: Request, mask: Mask) -> Result<Exit, Failure> {
    match request {
        Request::Help(help) => print(Stream::Stderr, &help),
        Request::Version => {
            let (version, target) = (env!("CARGO_PKG_VERSION"), platform::target_name());
            print(Stream::Stdout, &format!("dispat {version} ({target})\n"))
        }
        Request::Command(arguments) => dispatch(&arguments, None, mask),
        Request::ScriptOr(arguments, otherwise) => dispatch(&arguments, Some(otherwise), mask),
    }
}

/// `otherwise` is what the command word means if no script has that name.
fn dispatch(
    arguments: &Arguments,
    otherwise: Option<Failure>,
    mask: Mask,
) -> Result<Exit, Failure> {
    let Arguments { global, command } = arguments;
    if command.prints_json() {
        log::set_stream(Stream::Stderr);
    }
    let process = Process::start(global, mask)?;
    let is_task = authority::is_task(&process.environment);
    if is_task && !command.workers().is_empty() {
        return Err(authority::refusal("name a worker"));
    }
    if let Command::Init(args) = command {
        return init::run(&process.folder, args);
    }
    if let Command::Manifests(command) = command {
        return manifests::run(process, global, command);
    }
    let location = process.locate(global).map_err(|none| otherwise.clone().unwrap_or(none))?;
    let setup = process.configure(&location, global)?;
    if let Command::Lock(command) = command {
        return setup.process.block_on(lock::run(&setup, command));
    }
    if let Command::Worker(args) = command {
        return setup.process.block_on(worker::run(&setup, args));
    }
    let session = setup.with_workers(command.workers())?.discover()?;
    if is_task && matches!(command, Command::Run(_)) && session.has_workers() {
        return Err(authority::refusal(
            "start a sweep on the workers that the configuration lists",
        ));
    }
    if let (Command::Run(args), Some(otherwise)) = (command, otherwise)
        && !session.defines_script(&args.script)
    {
        return Err(otherwise);
    }
    session.process.block_on(async {
        match command {
            Command::Status(args) => status::run(&session, args).await,
            Command::Preview(args) => preview::run(&session, args).await,
            Command::Release(args) => release::run(&session, args).await,
            Command::Run(args) => run::run(&session, args).await,
            Command::Init(_) | Command::Lock(_) | Command::Manifests(_) | Command::Worker(_) => {
                unreachable!("they need no packages, and have run")
            }
        }
    })
}

fn print(stream: Stream, text: &str) -> Result<Exit, Failure> {
    log::print(stream, text).map(|()| Exit::Success).map_err(Failure::unwritten)
}
