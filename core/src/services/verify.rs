//! What can be found out about a publication in doubt: whether the registry has it, by the user's
//! `verifyPublish` script, and whether its files have changed since.

mod source;

pub(crate) use source::has_changed;

use crate::base::version::Version;
use crate::model::workspace::{PackageId, Slot, Timeout, Workspace};
use crate::planning::variables::version_variables;
use crate::ports::CommandError;
use crate::protocols::ledger::Answer;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, LedgerEvent, Place};
use crate::runtime::script::{Executor, OnFailure, Script, ScriptError};

/// Whether the registry has `version` of `id`. There is no answer if the package has no such script.
///
/// The script is told the same whoever asks, and recovery asks without a plan.
pub(crate) async fn ask_registry(
    context: Context<'_>,
    workspace: &Workspace,
    id: PackageId,
    version: &Version,
) -> Option<Answer> {
    let (package, stage) = (&workspace[id], Slot::VerifyPublish.key());
    let commands = Some(package.flow.commands(Slot::VerifyPublish)).filter(|it| !it.is_empty())?;
    let place = Place::Sweep { package: &package.name, stage };
    let script = Script {
        commands,
        stage,
        on_failure: OnFailure::Stop,
        place,
        dir: &package.dir,
        env: &package.env,
        timeout: Timeout(package.timeout.0.min(context.bounds.step)),
        variables: version_variables(workspace, id, version),
        exporter: None,
    };
    let executor = Executor::of(context, workspace, &package.dir);

    let answer = match context.contained(executor.run_commands(script)).await {
        // A script that is stopped may exit with any status.
        _ if context.is_interrupted() => Answer::Unknown,
        Ok(Ok(())) => Answer::Present,
        Ok(Err(ScriptError::Command(CommandError::Status(1)))) => Answer::Absent,
        _ => Answer::Unknown,
    };
    context.emit(place, Event::Ledger(LedgerEvent::Verified(&version.to_string(), answer)));
    Some(answer)
}
