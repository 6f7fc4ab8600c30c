//! `dispat lock`. With a key it is about a named lock, and without one about the release lock.

mod named;
mod release;
mod serve;

use crate::arguments::state::LockCommand;
use crate::failure::{Exit, Result};
use crate::session::Setup;

pub(super) fn run(setup: &Setup, command: &LockCommand) -> Result<Exit> {
    setup.process.block_on(async {
        match command {
            LockCommand::Run(args) => Box::pin(named::run(setup, args)).await,
            LockCommand::List(args) => named::list(setup, args).await,
            LockCommand::Status(args) if args.key.is_empty() => {
                release::status(setup, &args.common).await
            }
            LockCommand::Status(args) => named::status(setup, args).await,
            LockCommand::Break(args) if args.key.is_empty() => {
                release::clear(setup, &args.id).await
            }
            LockCommand::Break(args) => named::clear(setup, args).await,
            LockCommand::Serve(args) => Box::pin(serve::run(setup, args)).await,
        }
    })
}
