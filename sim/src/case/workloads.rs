//! The runs that are not releases.

use std::path::Path;
use std::time::Duration;

use dispat_core::base::{Interrupt, Variables};
use dispat_core::model::key::Key;
use dispat_core::model::workspace::{LockRule, Timeout};
use dispat_core::ports::{Command, CommandError};
use dispat_core::protocols::lease::NamedLockError;
use dispat_core::protocols::lock::Owner;
use dispat_core::runtime::context::Context;
use dispat_core::runtime::runs::{
    self, Cancelled, Exclusive, Guard, Interference, LockRequest, RunStores,
};

use crate::call::{Exit, Output, Status};
use crate::mark::Mark;
use crate::ports::Ports;

/// Long enough for one more try, at times two.
pub(super) const WAIT: Duration = Duration::from_millis(250);

/// `dispat lock run deploy`, around a script of two commands.
pub(super) async fn lock(
    context: Context<'_>,
    stores: RunStores<'_>,
    owner: &Owner,
    wait: Option<Duration>,
    ports: &Ports,
) -> Exit {
    let Ok(key) = Key::literal("deploy") else { unreachable!("that is a key") };
    let wait = wait.unwrap_or_default();
    let lock = &LockRequest { key, ttl: LockRule::TTL, wait, on_conflict: None, names: Vec::new() };
    let script = async |Guard { stop, variables }: &Guard| {
        run(context, "exit 0", variables, stop).await?;
        run(context, "exit 0", variables, stop).await
    };
    let exclusive =
        Exclusive { context, stores, owner, lock, lease_ttl: LockRule::TTL, program: "deploy" };
    let result = exclusive.run(script).await;
    if let Err(Interference::Lock(NamedLockError::Conflict(_))) = result {
        ports.emit(Output::Mark(Mark::NamedLockHeld));
    }
    let result = result
        .map_err(|error| error.to_string())
        .and_then(|ran| ran.map_err(|error| error.to_string()));
    ending(result.map(|()| "the script has run under the lock"))
}

/// `dispat runs cancel`.
pub(super) async fn cancel(stores: RunStores<'_>, run: &str, ports: &Ports) -> Exit {
    let cancelled = async {
        let Some(run) = runs::find(stores, &run.into()).await? else {
            return Ok("there is no such run");
        };
        Ok(match runs::cancel(&run, stores.shared).await? {
            Cancelled::Asked => "the run is asked to stop",
            Cancelled::Closed(_) => {
                ports.emit(Output::Mark(Mark::RunBuried));
                "the run was dead"
            }
            Cancelled::Ended(_) => "the run had ended",
        })
    };
    ending::<dispat_core::protocols::stored::StoreError>(cancelled.await)
}

pub(super) async fn run(
    context: Context<'_>,
    text: &str,
    env: &Variables,
    stop: &Interrupt,
) -> Result<(), CommandError> {
    let dir = Path::new("/repo");
    let grace = context.bounds.grace;
    let command =
        Command { shell: &[], text, dir, env, unset: &[], grace, timeout: Timeout::default() };
    context.shell.run(&command, &|_, _| {}, stop).await
}

pub(super) fn ending<E: ToString>(result: Result<&str, E>) -> Exit {
    let (status, summary) = match result {
        Ok(summary) => (Status::Success, summary.into()),
        // Without a holder's particulars, which would fill a line.
        Err(error) => {
            (Status::Failure, error.to_string().split(" (").next().unwrap_or_default().into())
        }
    };
    Exit { status, summary, ..Exit::default() }
}
