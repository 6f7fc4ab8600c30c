//! The `dispat` program: it parses the command line, wires the adapters to the core and prints.
#![expect(dead_code, reason = "some commands are not wired yet")]

mod arguments;
mod failure;
mod log;

use std::process::ExitCode;

use dispat_adapters::platform;
use dispat_core::mask::Mask;

use crate::arguments::{Parsed, Request};
use crate::failure::{Exit, Failure};
use crate::log::Stream;

fn main() -> ExitCode {
    let environment = platform::environment();
    let mask = Mask::new(&environment);
    log::install(&environment, &mask);
    let Parsed { log_format, request } = arguments::parse(std::env::args_os().skip(1));
    if log_format.as_deref() == Some("json") {
        log::set_format(log::Format::Json);
    }
    request.and_then(serve).unwrap_or_else(Failure::report).into()
}

fn serve(request: Request) -> Result<Exit, Failure> {
    match request {
        Request::Help(help) => print(Stream::Stderr, &help),
        Request::Version => {
            let (version, target) = (env!("CARGO_PKG_VERSION"), platform::target_name());
            print(Stream::Stdout, &format!("dispat {version} ({target})\n"))
        }
        Request::Command(_) => Err(Failure::usage("this version of dispat has no such command")),
        Request::ScriptOr(_, otherwise) => Err(otherwise),
    }
}

fn print(stream: Stream, text: &str) -> Result<Exit, Failure> {
    log::print(stream, text).map(|()| Exit::Success).map_err(Failure::unwritten)
}
