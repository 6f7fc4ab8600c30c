//! What can be found out about a publication in doubt: whether the registry has it, by the user's
//! `verifyPublish` script, and whether its files have changed since.

mod source;

pub(crate) use source::{has_changed, may_retry};

use crate::base::Version;
use crate::model::workspace::{FlowKey, PackageId, Timeout, Workspace};
use crate::planning::variables::version_variables;
use crate::ports::{CommandError, Commands};
use crate::protocols::ledger::RegistryAnswer;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, LedgerEvent, Place};
use crate::runtime::script::{Executor, OnFailure, Script, ScriptError};

/// Whether the registry has `version` of `id`. There is no answer if the package has no such script.
///
/// The script is told the same whoever asks, and recovery asks without a plan.
pub(crate) async fn ask_registry(
    context: Context<'_, dyn Commands>,
    workspace: &Workspace,
    id: PackageId,
    version: &Version,
) -> Option<RegistryAnswer> {
    let (package, stage) = (&workspace[id], FlowKey::VerifyPublish.key());
    let commands =
        Some(package.flow.commands(FlowKey::VerifyPublish)).filter(|it| !it.is_empty())?;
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

    let answer = match context.catch_panic(executor.run_commands(script)).await {
        // A script that is stopped may exit with any status.
        _ if context.is_interrupted() => RegistryAnswer::Unknown,
        Ok(Ok(())) => RegistryAnswer::Present,
        Ok(Err(ScriptError::Command(CommandError::Status(1)))) => RegistryAnswer::Absent,
        _ => RegistryAnswer::Unknown,
    };
    context.emit(place, Event::Ledger(LedgerEvent::Verified(&version.to_string(), answer)));
    Some(answer)
}
