//! What the package's scripts can find out from its registry, and whether the files of a publication
//! in doubt have changed since.

mod source;

use std::time::Duration;

use futures::{StreamExt, stream};
pub(crate) use source::{has_changed, may_retry};

use crate::base::Version;
use crate::model::workspace::{FlowKey, PackageId, Timeout, Workspace};
use crate::planning::plan::{Plan, Planned};
use crate::planning::variables::version_variables;
use crate::ports::{CommandError, Commands};
use crate::protocols::backoff::{Backoff, RetryPolicy};
use crate::protocols::ledger::RegistryAnswer;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Failure, FailureKind, LedgerEvent, Place};
use crate::runtime::refusal::Refusal;
use crate::runtime::script::{Executor, OnFailure, Script, ScriptError};

/// How long an index may take to show a version that it has accepted.
const LONGEST_LAG: Duration = Duration::from_mins(1);

const CHECKS_AT_ONCE: usize = 8;

/// Whether the registry has `version` of `id`. There is no answer if the package has no such script.
///
/// The script is told the same whoever asks, and recovery asks without a plan.
pub(crate) async fn ask_registry(
    context: Context<'_, dyn Commands>,
    workspace: &Workspace,
    id: PackageId,
    version: &Version,
) -> Option<RegistryAnswer> {
    let answer = match ask(context, workspace, id, version, FlowKey::VerifyPublish).await? {
        // A script that is stopped may exit with any status.
        _ if context.is_interrupted() => RegistryAnswer::Unknown,
        Ok(()) => RegistryAnswer::Present,
        Err(ScriptError::Command(CommandError::Status(1))) => RegistryAnswer::Absent,
        Err(_) => RegistryAnswer::Unknown,
    };
    let place = Place::Sweep { package: &workspace[id].name, stage: FlowKey::VerifyPublish.key() };
    if !context.is_interrupted() {
        context.emit(place, Event::Ledger(LedgerEvent::Verified(&version.to_string(), answer)));
    }
    Some(answer)
}

/// Asks for as long as the registry says that it lacks `version`, and tells whether that has ended.
pub(crate) async fn await_registry(
    context: Context<'_, dyn Commands>,
    workspace: &Workspace,
    id: PackageId,
    version: &Version,
) -> bool {
    let mut backoff = Backoff::new(context.clock, RetryPolicy::LOCK_WAIT).within(LONGEST_LAG);
    while ask_registry(context, workspace, id, version).await == Some(RegistryAnswer::Absent) {
        if backoff.is_over() {
            return false;
        }
        let _ = context.unless_interrupted(backoff.pause()).await;
    }
    true
}

/// Fails if the users of `planned` need a provider that has no tag, and that the registry lacks.
///
/// `init` lists every untagged package in `initials`, whether or not its version was ever published.
pub(crate) async fn check_initials(
    context: Context<'_, dyn Commands>,
    workspace: &Workspace,
    plan: &Plan,
    planned: &Planned,
) -> Result<(), Failure> {
    let needed = workspace[planned.id].stated.needed_providers();
    let is_untagged = |it: &&Planned| it.baseline.is_none() && it.base_is_initial;
    let providers = plan.packages.iter().filter(|it| needed.contains(&it.id) && !it.is_releasing());
    for Planned { id, base, .. } in providers.filter(is_untagged) {
        if ask_registry(context, workspace, *id, base).await == Some(RegistryAnswer::Absent) {
            let name = &workspace[*id].name;
            let error = format!(
                "the package needs {name}, and the registry lacks the {base} that `initials` lists for it. \
                 To release {name} too, make a commit such as `fix({name}): first release`. If users can install \
                 that version as it is, tag it"
            );
            return Err(Failure { kind: FailureKind::UnpublishedProvider, error });
        }
    }
    Ok(())
}

/// Runs `checkRights` for `packages`, and gives a refusal for each that fails it.
pub(crate) async fn check_rights(
    context: Context<'_, dyn Commands>,
    workspace: &Workspace,
    packages: impl Iterator<Item = &Planned>,
) -> Vec<Refusal> {
    let check = async |it: &Planned| {
        let error = ask(context, workspace, it.id, &it.next, FlowKey::CheckRights).await?.err()?;
        Some(Refusal::NoRights(workspace[it.id].name.clone(), error.to_string()))
    };
    let checked =
        packages.filter(|it| !workspace[it.id].flow.commands(FlowKey::CheckRights).is_empty());
    let refusals: Vec<_> =
        stream::iter(checked).map(check).buffered(CHECKS_AT_ONCE).collect().await;
    refusals.into_iter().flatten().collect()
}

/// Runs the commands that package `id` has for `key`, if it has any.
async fn ask(
    context: Context<'_, dyn Commands>,
    workspace: &Workspace,
    id: PackageId,
    version: &Version,
    key: FlowKey,
) -> Option<Result<(), ScriptError>> {
    let (package, stage) = (&workspace[id], key.key());
    let script = Script {
        commands: Some(package.flow.commands(key)).filter(|it| !it.is_empty())?,
        stage,
        on_failure: OnFailure::Stop,
        place: Place::Sweep { package: &package.name, stage },
        dir: &package.dir,
        env: &package.env,
        timeout: Timeout(package.timeout.0.min(context.bounds.step)),
        variables: version_variables(workspace, id, version),
        exporter: None,
    };
    let executor = Executor::of(context, workspace, &package.dir);
    // A panic has raised the interrupt.
    Some(
        context
            .catch_panic(executor.run_commands(script))
            .await
            .unwrap_or(Err(ScriptError::Interrupted)),
    )
}
