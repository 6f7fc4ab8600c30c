//! The end of a release: one commit, its tags, and the push.
//!
//! It covers whatever was published, by this run or by one that it settles, however the other
//! packages ended. An interrupt skips its hooks and nothing else.

use std::collections::BTreeSet;

use super::engine::Engine;
use super::footing::Footing;
use crate::context::Context;
use crate::event::{Event, Place, RecordEvent};
use crate::name::{PackageName, RepoPath, TagName};
use crate::outcome::{Critical, Record};
use crate::plan::Planned;
use crate::ports::{NewTag, ShellError};
use crate::workspace::{Repository, RunHook};

impl Engine<'_, '_> {
    pub(super) async fn finalize(&self, footing: &Footing<'_>) {
        let (id, settings) = (footing.id, &self.workspace[footing.id].commit);
        let is_recorded_here = |planned: &&Planned| {
            self.workspace[planned.id].repository == id && self.progress[planned.id].is_published()
        };
        let published: Vec<_> = self.plan.releasing().filter(is_recorded_here).collect();
        if published.is_empty() && !footing.has_records_due() {
            return;
        }

        if settings.mode.commits() {
            self.notify(RunHook::BeforeCommit).await;
            let committed = self.commit(footing, &published).await;
            self.conclude_step(committed, Record::Commit, RunHook::AfterCommit).await;
            for planned in published.iter().filter(|_| settings.mode.tags_the_commit()) {
                self.write_tags(Place::Package(&self.workspace[planned.id].name), planned, None)
                    .await;
            }
            self.notify(RunHook::PostCommit).await;
        }

        if settings.mode.pushes() {
            let tags = self.tags_to_push(footing);
            let names = tags.iter().map(|tag| tag.name.clone()).collect();
            let record = Record::Push {
                remote: settings.remote.clone(),
                tags: names,
                is_in_ledger: footing.ledger.as_ref().is_some_and(|it| it.is_whole()),
            };
            self.notify(RunHook::BeforePush).await;
            let pushed = self.push(footing, tags).await;
            self.conclude_step(pushed, record, RunHook::AfterPush).await;
        }
        let settled = footing.settlement.due.iter().map(|due| (&due.planned, Some(due)));
        let own = published.into_iter().filter(|_| settings.mode.defers_forge());
        for (planned, due) in settled.chain(own.map(|planned| (planned, None))) {
            self.release_on_forge(Place::Package(&self.workspace[planned.id].name), planned, due)
                .await;
        }
    }

    fn tags_to_push(&self, footing: &Footing<'_>) -> Vec<NewTag> {
        let (tags, mut seen) = (self.tags.borrow(), BTreeSet::new());
        // Packages that share a version may share its tag, too.
        let tags = tags.iter().filter(|(id, tag)| *id == footing.id && seen.insert(&tag.name));
        tags.map(|(_, tag)| NewTag { force: self.may_replace(tag.force), ..tag.clone() }).collect()
    }

    async fn conclude_step(&self, result: Result<(), ShellError>, record: Record, after: RunHook) {
        match result {
            Ok(()) => self.notify(after).await,
            Err(ShellError(error)) => {
                self.report_critical(Place::Run, Critical { record, package: None, error });
            }
        }
    }

    async fn commit(
        &self,
        footing: &Footing<'_>,
        published: &[&Planned],
    ) -> Result<(), ShellError> {
        let repository = &self.workspace[footing.id];
        let folders = published.iter().map(|planned| self.workspace[planned.id].dir.clone());
        let paths = folders.chain(self.settled_paths(footing)).collect();
        let message = self.commit_message(footing, published);
        release_commit(self.context, Place::Run, repository, paths, &message).await
    }

    /// What is committed of the packages that earlier runs have published.
    fn settled_paths(&self, footing: &Footing<'_>) -> Vec<RepoPath> {
        let paths = footing.settlement.due.iter().map(|due| {
            let package = &self.workspace[due.planned.id];
            // Its folder may then hold what a later version has left as it failed.
            let is_released_again =
                self.plan.releasing().any(|planned| planned.id == due.planned.id);
            if is_released_again {
                package.dir.join(&package.changelog.file)
            } else {
                package.dir.clone()
            }
        });
        paths.collect()
    }

    fn commit_message(&self, footing: &Footing<'_>, published: &[&Planned]) -> String {
        // A pinned package's tag goes on another commit, so this one is not its release.
        let unpinned: Vec<_> =
            published.iter().copied().filter(|planned| self.pin(planned).is_none()).collect();
        let own = if unpinned.is_empty() { published } else { &unpinned }.iter().map(|planned| {
            let package = &self.workspace[planned.id];
            (package.tags.render(&planned.next), package.name.clone())
        });
        let settled =
            footing.settlement.due.iter().map(|due| (due.tag.clone(), due.entry.package.clone()));
        commit_message(&self.workspace[footing.id].commit.message_format, settled.chain(own))
    }
}

/// Commits what has changed in `paths` and in those of `commit.include`, if anything has.
pub(crate) async fn release_commit(
    context: Context<'_>,
    place: Place<'_>,
    repository: &Repository,
    mut paths: Vec<RepoPath>,
    message: &str,
) -> Result<(), ShellError> {
    let include = &repository.commit.include;
    paths.extend(include.iter().cloned());
    let committed = context.step(context.shell.commit(repository, &paths, message)).await?;
    for path in committed.missing.iter().filter(|path| include.contains(path)) {
        context.emit(place, Event::Record(RecordEvent::IncludeMissing(path)));
    }
    if committed.commit.is_some() {
        context.emit(place, Event::Record(RecordEvent::Committed(message)));
    }
    Ok(())
}

/// Fills `format` with the tags and the packages of `releases`.
pub(crate) fn commit_message(
    format: &str,
    releases: impl Iterator<Item = (TagName, PackageName)>,
) -> String {
    let (tags, packages): (Vec<_>, Vec<_>) = releases.unzip();
    // Split first, so that a name is never searched for a placeholder.
    let packages = packages.join(", ");
    let pieces: Vec<_> =
        format.split("{tags}").map(|piece| piece.replace("{packages}", &packages)).collect();
    pieces.join(&tags.join(", "))
}
