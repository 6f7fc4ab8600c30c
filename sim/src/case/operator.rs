//! The person who follows the runbook.

use dispat_core::context::Context;
use dispat_core::ledger::Entry;
use dispat_core::name::PackageName;
use dispat_core::pool::Pool;
use dispat_core::ports::RemoteRefs;
use dispat_core::recover::{Finding, Recovery, RecoveryError};
use dispat_core::remote::Remote;
use dispat_core::runs::Stores;
use dispat_core::workspace::Workspace;

use super::errands::{ending, run};
use crate::call::{Exit, Output};
use crate::mark::Mark;
use crate::ports::Ports;

/// `dispat recover`, a look in the registry for whatever that leaves undecided, and `recover --yes`.
pub(super) async fn recover(
    context: Context<'_>,
    workspace: &Workspace,
    remotes: &[&dyn RemoteRefs],
    stores: Stores<'_>,
    pool: Option<Pool<'_>>,
    ports: &Ports,
) -> Exit {
    let recovered = async {
        let remotes: &Vec<_> =
            &remotes.iter().map(|&refs| Remote { refs, ..stores.shared.remote }).collect();
        let run = &"operator".into();
        let recovery =
            Recovery { context, workspace, remotes, stores, run, told: &[], left_out: &[], pool };
        let (mut findings, mut told) = (recovery.survey().await?, Vec::new());
        let entries = findings.repositories.iter().flat_map(|scene| &scene.entries);
        let is_open =
            |finding: &Finding| matches!(finding, Finding::Undecided | Finding::Doubtful(_));
        for (entry, _) in entries.filter(|(_, finding)| is_open(finding)) {
            told.push(look_up(context, entry).await);
        }
        let recovery = Recovery { told: &told, ..recovery };
        if !told.is_empty() {
            ports.emit(Output::Mark(Mark::OperatorAsked));
            findings = recovery.survey().await?;
        }
        let unfinished = findings.repositories.iter().flat_map(|scene| &scene.unfinished);
        let stuck = unfinished.filter(|release| release.has_changed);
        let left_out: &Vec<_> = &stuck.flat_map(|release| release.missing.clone()).collect();
        if !left_out.is_empty() {
            ports.emit(Output::Mark(Mark::MemberLeftOut));
        }
        Recovery { left_out, ..recovery }.carry_out(&findings).await?;
        let is_locked = findings.repositories.iter().any(|scene| scene.lock.is_some());
        if is_locked {
            ports.emit(Output::Mark(Mark::LockBroken));
        }
        Ok(if is_locked { "the lock is cleared" } else { "no lock to clear" })
    };
    ending::<RecoveryError>(recovered.await)
}

async fn look_up(
    context: Context<'_>,
    Entry { package, version, commit, .. }: &Entry,
) -> (PackageName, bool) {
    let env = [
        ("DISPAT_PACKAGE".into(), package.to_string()),
        ("DISPAT_SEMVER_TAG".into(), format!("{package}@{version}")),
    ]
    .into();
    (
        package.clone(),
        run(context, &format!("verify {commit}"), &env, context.interrupt).await.is_ok(),
    )
}
