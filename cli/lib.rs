//! dispat as a library, for a program that adds adapters of its own.
//!
//! [`run`] is the whole of the `dispat` program: it parses the command line, wires the adapters to the
//! core and prints. A [`Registry`] tells it which adapter serves which URL scheme.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     let registry = dispat::Registry::builtin().bucket("minio", dispat::S3Bucket::open);
//!     dispat::run(registry)
//! }
//! ```
//!
//! Most stores need only the four methods of [`bucket::Bucket`]. One that is no store of objects
//! implements [`ports::RemoteRefs`], or [`ports::Mailbox`] on top of [`parcels::Parcels`].

mod arguments;
mod authority;
mod commands;
mod failure;
mod log;
mod machine;
mod pool;
mod process;
mod registry;
mod report;
mod session;
mod stores;
mod watch;
mod webhooks;
mod wrap;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::ExitCode;

use dispat_adapters::platform;
pub use dispat_adapters::{bucket, parcels};
use dispat_core::base::{Environment, Mask};
use dispat_core::config::LogFormat;
pub use dispat_core::{base, contract, ports};
pub use dispat_s3::S3Bucket;

use crate::arguments::Parsed;
use crate::failure::{Exit, Failure};
pub use crate::registry::{NodeStore, OpenError, Registry};

/// Does what the command line of this process asks for, with the adapters of `registry`.
///
/// Call it once, from `main`, before any other thread has started. It takes over the process's
/// environment, its signals and the global subscriber of `tracing`.
///
/// Before the first script, dispat starts the program a second time, as the watchdog that kills the
/// scripts if dispat is killed. So whatever `main` does before this call is done twice.
pub fn run(registry: Registry) -> ExitCode {
    if let Some(exit) = platform::serve_if_watchdog() {
        return exit;
    }
    let _watchdog = platform::WatchdogProgram::this_one();
    let environment = platform::environment();
    let mask = Mask::new(&environment);
    log::install(&mask, &environment);
    // The message of a panic is in the log's queue too, which has to be written whatever happens.
    let served = catch_unwind(AssertUnwindSafe(|| serve(&environment, mask, registry)));
    let written = log::finish();
    let exit = served.unwrap_or_else(|panic| resume_unwind(panic));
    let Err(error) = written else { return exit.into() };
    let exit = Failure::unwritten(error).report();
    let _ = log::finish();
    exit.into()
}

fn serve(environment: &Environment, mask: Mask, registry: Registry) -> Exit {
    log::choose_look(environment);
    let Parsed { log_format, word, request } = arguments::parse(std::env::args_os().skip(1));
    log::set_format(log_format.as_deref().and_then(LogFormat::parse).unwrap_or_default());
    (word.map_or(Ok(()), |word| authority::check_command(environment, &word)).and(request))
        .and_then(|request| commands::serve(request, mask, registry))
        .unwrap_or_else(Failure::report)
}
