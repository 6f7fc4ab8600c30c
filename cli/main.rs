//! The `dispat` program: it parses the command line, wires the adapters to the core and prints.

mod arguments;
mod authority;
mod commands;
mod failure;
mod log;
mod machine;
mod pool;
mod process;
mod report;
mod session;
mod stores;
mod watch;
mod webhooks;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::ExitCode;

use dispat_adapters::platform;
use dispat_core::base::{Environment, Mask};
use dispat_core::config::LogFormat;

use crate::arguments::Parsed;
use crate::failure::{Exit, Failure};

fn main() -> ExitCode {
    let environment = platform::environment();
    let mask = Mask::new(&environment);
    log::install(&mask, &environment);
    // The message of a panic is in the log's queue too, which has to be written whatever happens.
    let served = catch_unwind(AssertUnwindSafe(|| serve(&environment, mask)));
    let written = log::finish();
    let exit = served.unwrap_or_else(|panic| resume_unwind(panic));
    let Err(error) = written else { return exit.into() };
    let exit = Failure::unwritten(error).report();
    let _ = log::finish();
    exit.into()
}

fn serve(environment: &Environment, mask: Mask) -> Exit {
    log::choose_colour(environment);
    let Parsed { log_format, word, request } = arguments::parse(std::env::args_os().skip(1));
    log::set_format(log_format.as_deref().and_then(LogFormat::parse).unwrap_or_default());
    (word.map_or(Ok(()), |word| authority::check_command(environment, &word)).and(request))
        .and_then(|request| commands::serve(request, mask))
        .unwrap_or_else(Failure::report)
}
