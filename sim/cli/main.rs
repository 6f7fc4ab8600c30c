//! The command line of the simulator.

mod commands;
mod names;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use commands::Error;
use names::CaseName;
use sim::{Choices, Family, Limits, Scenario, Scope, SeedMix};

/// Runs dispat's protocols in a simulated world, under faults, and judges their effects.
///
/// Without a command it tours the named scenarios. It exits 1 if a promise is broken or a planted
/// bug survives.
#[derive(Parser)]
#[command(name = "sim", bin_name = "cargo run -p sim --")]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// List the scenarios, and the scopes of `check`
    List,
    /// Run one scenario
    Run {
        /// Its name, as `list` shows it
        #[arg(value_parser = names::scenario)]
        scenario: Scenario,
    },
    /// Try every execution within bounds (build with --release)
    Check {
        /// The scopes to search, as `list` shows them [default: those of the release lock]
        #[arg(value_parser = names::scope, value_name = "SCOPE")]
        scopes: Vec<Scope>,
        /// Allow this many faults in place of each scope's own number
        #[arg(long, value_name = "N")]
        faults: Option<u8>,
        /// Give up on a scope after this many states
        #[arg(long, value_name = "N", default_value_t = Limits::new(0).states)]
        max_states: usize,
        /// Search the scopes that have workers instead
        #[arg(long, conflicts_with = "scopes")]
        workers: bool,
        /// Search the scopes of the ledger, named locks and run leases instead
        #[arg(long, conflicts_with_all = ["scopes", "workers"])]
        state: bool,
    },
    /// Run random executions on all cores (build with --release)
    Swarm {
        /// How many
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
        seeds: u64,
        /// The first seed
        #[arg(long, value_name = "S", default_value_t = 0)]
        from: u64,
        /// Give all runs a pool of workers, and not only those of one seed in sixteen
        #[arg(long)]
        workers: bool,
    },
    /// Run one execution again, step by step
    Replay {
        /// `seed:N`, `pool:N`, `lock:N`, `scope:NAME`, `mutant:NAME` or `scenario:NAME`
        #[arg(value_parser = names::case_name)]
        case: CaseName,
        /// The choices that were printed with a failure [default: the case's own]
        choices: Option<Choices>,
    },
    /// Plant each known bug, and show the invariant that catches it
    Mutants,
}

fn main() -> ExitCode {
    let out = &mut io::stdout();
    let has_passed = match Arguments::parse().command {
        None => commands::tour(out, &Scenario::all()),
        Some(Command::List) => commands::list(out),
        Some(Command::Run { scenario }) => commands::tour(out, &[scenario]),
        Some(Command::Check { scopes, faults, max_states, workers, state }) => {
            let family = match (workers, state) {
                (true, _) => Family::Workers,
                (false, true) => Family::State,
                (false, false) => Family::Lock,
            };
            commands::check(out, &scopes, faults.map(usize::from), max_states, family)
        }
        Some(Command::Swarm { seeds, from, workers }) => {
            let mix = if workers { SeedMix::Only(Family::Workers) } else { SeedMix::Usual };
            commands::swarm(out, seeds, from, mix)
        }
        Some(Command::Replay { case, choices }) => commands::replay(out, &case, choices.as_ref()),
        Some(Command::Mutants) => commands::mutants(out),
    };
    let message = match has_passed {
        Ok(has_passed) => return ExitCode::from(u8::from(!has_passed)),
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            return ExitCode::from(2);
        }
        Err(Error::Output(error)) => format!("cannot write the report: {error}"),
        Err(Error::Usage(message)) => message,
    };
    let _ = writeln!(io::stderr(), "error: {message}");
    ExitCode::from(2)
}
