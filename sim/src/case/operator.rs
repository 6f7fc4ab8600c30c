//! The person who follows the runbook.

use dispat_core::base::{PackageName, Version};
use dispat_core::commands::recover::{Recovery, RecoveryError};
use dispat_core::model::workspace::{ChangelogEntry, Workspace};
use dispat_core::ports::{CommitFile, RecordPush, RemoteRefs};
use dispat_core::protocols::ledger::Entry;
use dispat_core::protocols::remote::Remote;
use dispat_core::runtime::context::Context;
use dispat_core::runtime::runs::RunStores;
use dispat_core::services::pool::Workers;

use super::workloads::{ending, run};
use crate::call::{Exit, Output};
use crate::mark::Mark;
use crate::ports::Ports;

/// `dispat recover`, a look in the registry for whatever that leaves undecided, and `recover --yes`.
pub(super) async fn recover(
    context: Context<'_>,
    workspace: &Workspace,
    remotes: &[&dyn RemoteRefs],
    stores: RunStores<'_>,
    workers: Option<Workers<'_>>,
    ports: &Ports,
) -> Exit {
    let recovered = async {
        let remotes: &Vec<_> =
            &remotes.iter().map(|&refs| Remote { refs, ..stores.shared.remote }).collect();
        let run = &"operator".into();
        let recovery = Recovery { context, workspace, remotes, stores, run, told: &[], workers };
        let (mut findings, mut told) = (recovery.survey().await?, Vec::new());
        let entries = findings.repositories.iter().flat_map(|scene| &scene.entries);

        for (entry, _) in entries.filter(|(_, finding)| finding.is_published().is_none()) {
            told.push(look_up(context, entry).await);
        }
        let recovery = Recovery { told: &told, ..recovery };
        if !told.is_empty() {
            ports.emit(Output::Mark(Mark::OperatorAsked));
            findings = recovery.survey().await?;
        }
        recovery.carry_out(&findings).await?;
        let entries = findings.repositories.iter().flat_map(|scene| &scene.entries);
        let published = entries.filter(|(_, finding)| finding.is_published() == Some(true));
        give_up_stuck_release(context, workspace, published.map(|(it, _)| it).collect(), ports)
            .await;
        let is_locked = findings.repositories.iter().any(|scene| scene.lock.is_some());
        if is_locked {
            ports.emit(Output::Mark(Mark::LockBroken));
        }
        Ok(if is_locked { "the lock is cleared" } else { "no lock to clear" })
    };
    ending::<RecoveryError>(recovered.await)
}

/// Pins a higher version if a shared tag lacks packages, and somebody has pushed a change since. That is
/// what the refusal of such a release advises.
async fn give_up_stuck_release(
    context: Context<'_>,
    workspace: &Workspace,
    published: Vec<&Entry>,
    ports: &Ports,
) -> Option<()> {
    let (shell, repository, last) = (context.shell, workspace.entry(), published.last()?);
    let of_its_tag = published.iter().filter(|entry| entry.tag == last.tag).count();
    let members = workspace.packages.iter().filter(|it| it.tags.read(last.tag.as_str()).is_some());
    if of_its_tag == members.count() {
        return None;
    }
    let head = shell.head(repository).await.ok()?;
    let later = shell.commits_between(repository, (last.commit, head.commit?), usize::MAX).await;
    later.ok()?.iter().find(|commit| commit.message.starts_with("feat"))?;

    ports.emit(Output::Mark(Mark::VersionGivenUp));
    // This git makes no empty commits.
    let note = ChangelogEntry {
        package: "core".into(),
        file: "notes".into(),
        title: String::new(),
        tag: last.tag.clone(),
        text: "given up".into(),
        ..ChangelogEntry::default()
    };
    let _ = shell.write_changelog(repository, &note).await;
    let pin = Version::new(1, last.version.parse::<Version>().ok()?.minor + 1, 0);
    let message = format!("release({}): {pin}\n\nRelease-As: {pin}", last.package);
    let files = [CommitFile { path: note.file, content: None }];
    let commit = shell.commit(repository, &files, &message).await.ok()??;
    let push = RecordPush { branch: Some((head.branch?, commit)), tags: Vec::new() };
    let _ = shell.push_records(repository, &push).await;
    Some(())
}

async fn look_up(context: Context<'_>, entry: &Entry) -> (PackageName, bool) {
    let Entry { package, version, commit, .. } = entry;
    let env = [
        ("DISPAT_PACKAGE".into(), package.to_string()),
        ("DISPAT_SEMVER_TAG".into(), format!("{package}@{version}")),
    ];
    let verified = run(context, &format!("verify {commit}"), &env.into(), context.interrupt).await;
    (package.clone(), verified.is_ok())
}
