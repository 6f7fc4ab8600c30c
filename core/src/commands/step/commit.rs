//! `dispat commit`: a commit for each package, its tags, and one push of them all.

use std::collections::BTreeSet;
use std::iter::once;

use super::StepSweep;
use crate::base::{TagName, key_of};
use crate::model::outcome::{Record, RecordFailure};
use crate::model::workspace::RepositoryId;
use crate::ports::{NewTag, RemoteRefs, ShellError};
use crate::protocols::remote::Remote;
use crate::runtime::event::{Event, Place, RecordEvent};
use crate::runtime::turns::{Tally, Turns};
use crate::services::reconcile::Reconciler;
use crate::services::records::{
    MayReplace, PushMode, Pusher, RecordError, ReleaseCommit, UnpushedTags, changelog_of,
    commit_message,
};

/// What is to be done besides committing.
#[derive(Clone, Copy)]
pub struct CommitOptions<'a> {
    /// Whether the release tag and the aliases are written.
    pub tags: bool,
    /// The name of the release tag, in place of the one that its format gives.
    pub tag_name: Option<&'a TagName>,
    /// Whether a tag may replace another, where the configuration says so.
    pub may_force: bool,
    /// The remote of each repository, in the workspace's order, if the records are pushed.
    pub remotes: Option<&'a [&'a dyn RemoteRefs]>,
    /// Hands a `NAME=value` to the run whose script this is.
    pub export: &'a dyn Fn(&str) -> Result<(), ShellError>,
}

/// How `dispat commit` has ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct Committed {
    /// What became of the packages.
    pub tally: Tally,
    /// How many tags and pushes have failed. None of them fails a package.
    pub record_failures: usize,
}

impl StepSweep<'_> {
    /// Commits each package, and does the rest of `order`.
    pub async fn commit(self, order: CommitOptions<'_>) -> Committed {
        let Turns { context, workspace, .. } = self.turns;
        let mut visited = BTreeSet::new();
        let mut tags = UnpushedTags::default();
        let mut record_failures = 0;
        let mut report = |place: Place<'_>, record, package, error: RecordError| {
            let failure = RecordFailure { record, package, error: error.to_string() };
            context.emit(place, Event::Record(RecordEvent::Failed(&failure)));
            record_failures += 1;
        };
        let reconciler = &Reconciler::new(context.for_editing(), workspace, self.plan);
        let mut unpublished: BTreeSet<_> = self.plan.releasing().map(|it| it.id).collect();
        let tally = self.each("commit", async |recorder| {
            let (package, repository) = (&workspace[recorder.planned.id], recorder.repository());
            let name = order.tag_name.cloned();
            let name = name.unwrap_or_else(|| package.tags.render(&recorder.planned.next));
            let release = once((name.clone(), package.name.clone()));
            let message = commit_message(&repository.commit.message_format, release);
            let (id, place) = (recorder.planned.id, recorder.place);
            // A provider is published before the package that builds on it.
            let providers = workspace.providers_of(id, |_| true);
            unpublished.retain(|other| *other != id && !providers.contains(other));
            let commit = ReleaseCommit {
                context: context.for_git(),
                workspace,
                reconciler,
                place,
                repository: package.repository,
                packages: BTreeSet::from([id]),
                changelogs: Vec::from_iter(changelog_of(workspace, recorder.planned)),
                unpublished: unpublished.clone(),
                settled: BTreeSet::new(),
                is_in_release: context.environment.non_empty("DISPAT_TAG").is_some(),
            };
            context.step(Box::pin(commit.make(&message))).await?;
            let head = recorder.head().await?;
            if order.tags {
                let may_replace =
                    MayReplace { release_tag: order.may_force, aliases: order.may_force };
                match recorder.write_tags(&name, Some(head), may_replace, &[]).await {
                    Ok(new) => tags.add(package.repository, new),
                    Err(error) => {
                        report(place, error.record_of(name), Some(package.name.clone()), error)
                    }
                }
            }
            (order.export)(&format!("PACKAGE_{}={head}", key_of(&package.name)))?;
            visited.insert(package.repository);
            Ok::<_, RecordError>(true)
        });
        let tally = tally.await;

        let remotes = order.remotes.filter(|_| tally.failed == 0).unwrap_or_default();
        for ((id, repository), &refs) in workspace.repositories().zip(remotes) {
            if !visited.contains(&id) {
                continue;
            }
            let remote = repository.commit.remote.clone();
            let tags = tags.take(id);
            let names = tags.iter().map(|tag| tag.name.clone()).collect();
            if let Err(error) = self.push(id, refs, tags).await {
                let record = Record::Push { remote, tags: names, is_in_ledger: false };
                report(Place::Run, record, None, error);
            }
        }
        Committed { tally, record_failures }
    }

    async fn push(
        self,
        id: RepositoryId,
        refs: &dyn RemoteRefs,
        tags: Vec<NewTag>,
    ) -> Result<(), RecordError> {
        let Turns { context, workspace, .. } = self.turns;
        let repository = &workspace[id];
        let head = context.step(context.shell.head(repository)).await?;
        let branch = repository.commit.branch.clone().or(head.branch);
        let (commit, branch) = head.commit.zip(branch).ok_or(RecordError::Detached)?;
        let name = &repository.commit.remote;
        // A release has read the remote. A step knows only what git has last seen there.
        let tracking = format!("refs/remotes/{}/{branch}", name.as_str());
        let tip = context.step(context.shell.resolve(repository, &tracking)).await.ok().flatten();
        let remote =
            Remote { name, refs, clock: context.clock, timeout: workspace.run.lock_timeout };
        let git = context.for_git();
        let pusher = Pusher { context: git, workspace, id, remote, tip, ledger: None, locks: None };
        let landed = pusher.push(Some((branch, commit)), tags, PushMode::Atomic).await?.landed;
        context.emit(Place::Run, Event::Record(RecordEvent::Pushed(name, &landed)));
        Ok(())
    }
}
