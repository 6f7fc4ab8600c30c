//! The releases on the forge: those of this run's packages, of the versions that it settles, and
//! those that earlier runs have left unmade.
//!
//! The ledger has a release from before its tag is pushed until it is made. One that comes before its
//! tag is covered by the entry of its publication, and is written down only if it fails.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::Duration;

use super::batch::Batch;
use super::failures::Failures;
use super::shared_tags::SharedTags;
use super::versions::resolve_exported_commit;
use crate::base::{ObjectId, TagName};
use crate::commands::release::context::ReleaseContext;
use crate::commands::release::policy::RecordPolicy;
use crate::commands::release::preparation::{Debt, Due, RepoState};
use crate::commands::release::progress::Progress;
use crate::model::outcome::{ForgeError, Record};
use crate::model::workspace::{CommitMode, RepositoryId};
use crate::planning::plan::Planned;
use crate::ports::ShellError;
use crate::protocols::ledger::{Change, Fingerprint, Ledger, OwedRelease};
use crate::runtime::event::{Event, Failure, FailureKind, ForgeEvent, Place};
use crate::runtime::script::Exports;
use crate::services::forge::{
    Checks, Completion, Demand, Digests, EarlierFiles, Files, ForgeRelease, Hold, Target,
    complete_owed, fingerprints,
};
use crate::services::records::RecordError;
use crate::services::review::edited_notes;

/// After this long a run starts no more releases of earlier runs, and turns to its own work.
const TIME_FOR_OWED: Duration = Duration::from_mins(10);

/// The most fingerprints in the entry of one publication.
const MOST_FINGERPRINTS: usize = 100;

/// What a run has learnt while it made releases.
#[derive(Default)]
pub(super) struct ForgeMemory {
    /// The targets whose tokens have passed a check just before a publication.
    writable: RefCell<Vec<Target>>,
    /// The drafts that have been left to a person. The other packages of their tags add nothing.
    stuck: RefCell<Vec<(Target, TagName)>>,
    digests: Digests,
}

pub(super) struct ForgeReleases<'a, 'l> {
    pub(super) release: ReleaseContext<'a, 'l>,
    pub(super) progress: &'a Progress<'a>,
    pub(super) failures: &'a Failures<'a, 'l>,
    pub(super) shared_tags: &'a SharedTags<'a, 'l>,
    pub(super) memory: &'a ForgeMemory,
}

impl ForgeReleases<'_, '_> {
    /// Whether those of repository `id` come after its push. Otherwise they come before the tag.
    pub(super) fn comes_after_push(&self, id: RepositoryId) -> bool {
        self.release.policy == RecordPolicy::AfterEachPackage
            || self.release.workspace[id].commit.mode != CommitMode::TagOnly
    }

    /// Fails if the build of `planned` has asked for a release that the preflight could not foresee,
    /// and the token cannot make it.
    pub(super) async fn check_rights(&self, planned: &Planned) -> Result<(), Failure> {
        let package = &self.release.workspace[planned.id];
        let is_unforeseen = self.progress[planned.id].exports.borrow().forge_assets().is_some()
            && package.forge.format.channels.admits(&planned.channel)
            && Demand::of(package) != Demand::Stated;
        let Some(target) = self.target_of(planned).filter(|_| is_unforeseen) else { return Ok(()) };
        if !self.memory.writable.borrow().contains(&target) {
            let checks = Checks { context: self.release.context.for_http(), target: &target };
            // The preflight has let such a forge pass, whatever it answered.
            let seen = if target.is_ambient() { checks.verify().await } else { Ok(()) };
            let verdict = match seen {
                Ok(()) => checks.may_write().await,
                unseen => unseen,
            };
            verdict.map_err(|error| Failure::new(FailureKind::ForgeReadOnly, &error))?;
            self.memory.writable.borrow_mut().push(target);
        }
        Ok(())
    }

    /// Notes the files of `planned` for the entry of its publication, which is all that a run leaves
    /// if it dies before its records.
    pub(super) async fn take_fingerprints(&self, planned: &Planned) {
        let ReleaseContext { context, workspace, .. } = self.release;
        let (progress, repo) = (&self.progress[planned.id], self.release.repo_of(planned.id));
        let Some(paths) = progress.exports.borrow().forge_assets().map(String::from) else {
            return;
        };
        if repo.ledger.is_some() && self.target_of(planned).is_some() {
            let root = &workspace[repo.id].root;
            let prints = fingerprints(context.for_http(), root, &paths, MOST_FINGERPRINTS).await;
            progress.fingerprints.replace(prints);
        }
    }

    /// Writes the releases of `batch` that are still to come to the ledger, in one push.
    pub(super) async fn remember(&self, repo: &RepoState<'_>, batch: &Batch<'_>) {
        let Some(ledger) = &repo.ledger else { return };
        let mut is_any_owed = false;
        for (planned, due) in batch.versions() {
            if (due.is_some()
                || self.comes_after_push(repo.id) && self.shared_tags.may_tag(planned))
                && let Some(owed) = self.as_owed(planned, due).await
            {
                ledger.defer(Change::RememberRelease(owed));
                is_any_owed = true;
            }
        }
        if is_any_owed {
            ledger.flush().await;
        }
    }

    /// Makes the release of `planned`, which is `due` if an earlier run has published it.
    pub(super) async fn create(&self, place: Place<'_>, planned: &Planned, due: Option<&Due>) {
        let Some(target) = self.target_of(planned) else { return };
        let ReleaseContext { context, workspace, .. } = self.release;
        let package = &workspace[planned.id];
        let is_deferred = self.comes_after_push(package.repository);
        let (tag, mut hold) = (package.tags.render(&planned.next), None);
        let making = async {
            let record = async |release: &ForgeRelease<'_>| {
                hold = release.hold;
                release.record().await
            };
            self.with_release(place, planned, due, record).await.unwrap_or_else(|it| failed(&it))
        };
        let completion = self.attempt(&target, &tag, Box::pin(making)).await;
        let (ledger, version) =
            (&self.release.repo_of(planned.id).ledger, planned.next.to_string());
        let is_left = matches!(completion, Completion::Failed(_) | Completion::Held);
        let is_in = |ledger: &Ledger<'_>| {
            ledger.owed_releases().iter().any(|it| it.is_of(&package.name, &version))
        };
        if let Some(ledger) = ledger {
            if !is_left {
                ledger.defer(Change::ForgetRelease(package.name.clone(), version.clone()));
            } else if !is_in(ledger)
                && let Some(owed) = self.as_owed(planned, due).await
            {
                ledger.write(Change::RememberRelease(owed)).await;
            }
        }
        let is_remembered = is_left && ledger.as_ref().is_some_and(is_in);
        if let Some(hold) = hold.filter(|_| completion == Completion::Held) {
            let event = match hold {
                Hold::UnpushedTag => ForgeEvent::AwaitsTag { tag: &tag, is_remembered },
                Hold::PartialTag => ForgeEvent::AwaitsPackages(&tag),
            };
            context.emit(place, Event::Forge(event));
        }
        let record = Record::Forge { is_deferred, is_remembered };
        for error in completion.into_errors() {
            self.failures.report(place, Some(planned), record.clone(), &error);
        }
    }

    /// Makes the releases that earlier runs have left in the ledger of `repo`.
    pub(super) async fn create_owed(&self, repo: &RepoState<'_>) {
        let ReleaseContext { context, workspace, .. } = self.release;
        let Some(ledger) = &repo.ledger else { return };
        let deadline = context.clock.elapsed().saturating_add(TIME_FOR_OWED);
        let mut has_changed = false;
        for (owed, debt) in repo.debts(workspace, context.environment) {
            let forget = Change::ForgetRelease(owed.package.clone(), owed.version.clone());
            let is_over = match debt {
                Debt::Due(..) if context.is_interrupted() || context.clock.elapsed() > deadline => {
                    false
                }
                Debt::Due(target, version) => {
                    let package = owed.package.clone();
                    let place = Place::Package(&package);
                    let (tag, site) =
                        (owed.tag.clone(), (&*workspace[repo.id].root, &*workspace.packages));
                    let making =
                        complete_owed(context.for_http(), place, site, &target, version, owed);
                    self.report_owed(place, self.attempt(&target, &tag, Box::pin(making)).await)
                }
                Debt::Later => false,
                Debt::Void => true,
            };
            if is_over {
                ledger.defer(forget);
                has_changed = true;
            }
        }
        if has_changed {
            ledger.flush().await;
        }
    }

    /// Runs `making`, unless the release of `tag` has been left to a person already.
    async fn attempt(
        &self,
        target: &Target,
        tag: &TagName,
        making: impl Future<Output = Completion>,
    ) -> Completion {
        let release = (target.clone(), tag.clone());
        if self.memory.stuck.borrow().contains(&release) {
            return Completion::Done;
        }
        // A panic here must not cost the package its tag.
        let made = self.release.context.catch_panic(making).await;
        if matches!(made, Ok(Completion::Stuck(_))) {
            self.memory.stuck.borrow_mut().push(release);
        }
        made.unwrap_or_else(|panic| failed(&panic))
    }

    /// Says whether there is nothing left for a later run to do.
    fn report_owed(&self, place: Place<'_>, completion: Completion) -> bool {
        let is_remembered = matches!(completion, Completion::Failed(_));
        for error in completion.into_errors() {
            let record = Record::Forge { is_deferred: true, is_remembered };
            self.failures.report(place, None, record, &error);
        }
        !is_remembered
    }

    fn target_of(&self, planned: &Planned) -> Option<Target> {
        Target::of_package(&self.release.workspace[planned.id], self.release.context.environment)
    }

    async fn as_owed(&self, planned: &Planned, due: Option<&Due>) -> Option<OwedRelease> {
        self.target_of(planned)?;
        let owed = self.with_release(Place::Run, planned, due, async |it| {
            it.as_owed(&self.memory.digests).await
        });
        // Whatever fails here fails for the release itself too, and is reported then.
        self.release.context.catch_panic(Box::pin(owed)).await.ok()?.ok()?
    }

    /// Gives the release of `planned` to `act`.
    async fn with_release<T>(
        &self,
        place: Place<'_>,
        planned: &Planned,
        due: Option<&Due>,
        act: impl AsyncFnOnce(&ForgeRelease<'_>) -> T,
    ) -> Result<T, RecordError> {
        let ReleaseContext { context, workspace, .. } = self.release;
        let (package, repo) = (&workspace[planned.id], self.release.repo_of(planned.id));
        let given = match due {
            Some(due) => Some(due.commit),
            None => resolve_exported_commit(self.release, self.progress, planned.id).await?,
        };
        let commit = match given {
            None if self.comes_after_push(repo.id) => self.tagged_commit(planned).await?,
            given => given,
        };
        // The forge does not have a release commit that is never pushed, only its source.
        let is_on_forge = given.is_some() || workspace[repo.id].commit.mode.pushes();
        let commitish = commit.filter(|_| is_on_forge).or(repo.source);
        let commitish = commitish.ok_or_else(|| RecordError::NoSuchCommit("HEAD".into()))?;
        let hold = if due.is_none() && !self.shared_tags.is_whole(planned) {
            Some(Hold::PartialTag)
        } else if !is_on_forge && self.would_misplace_tag(planned, commitish).await? {
            Some(Hold::UnpushedTag)
        } else {
            None
        };
        // The entry of a version that shares its tag is settled along with this run's packages.
        let earlier = due.map(|due| &due.entry).or_else(|| repo.settlement.published(planned));
        let (exports, updates) = match due {
            // The exports of a settled version are gone with its run.
            Some(_) => (Exports::default(), planned.updates.clone()),
            None => (
                self.progress[planned.id].exports.borrow().clone(),
                self.progress.live_updates(planned),
            ),
        };
        let remembered = repo.ledger.iter().filter(|_| earlier.is_some());
        let remembered = (remembered.flat_map(Ledger::owed_releases))
            .find(|owed| owed.is_of(&package.name, &planned.next.to_string()));
        let paths = if due.is_some() { String::new() } else { self.paths_of_tag(planned) };
        let (names, prints) = match &remembered {
            Some(owed) => (owed.assets.clone(), owed.files.clone()),
            None => self.earlier_files_of_tag(planned),
        };
        let of_earlier =
            EarlierFiles { names: &names, fingerprints: &prints, root: &workspace[repo.id].root };
        let is_resumed = earlier.is_some() || !names.is_empty();
        let files = Files { paths: &paths, earlier: is_resumed.then_some(of_earlier) };
        // There each package is recorded alone, and the last has to publish the draft of the others.
        let has_draft = self.release.policy == RecordPolicy::AfterEachPackage
            && repo.ledger.is_none()
            && self.release.plan.releasing().any(|it| {
                self.progress[it.id].exports.borrow().forge_assets().is_some()
                    && self.is_of_same_release(planned, it)
            });
        let mut reviewed_notes = None;
        if workspace.is_reviewed() {
            reviewed_notes = edited_notes(context.for_git(), workspace, planned, commitish).await?;
        }
        let as_published = due.is_none().then(|| self.progress.with_live_members(planned));
        let planned = as_published.as_ref().unwrap_or(planned);
        let release = ForgeRelease {
            context: context.for_http(),
            place,
            workspace,
            planned,
            updates: &updates,
            is_asked_for: exports.forge_assets().is_some()
                || has_draft
                || remembered.is_some()
                || earlier.is_some_and(|entry| entry.forge),
            files,
            outputs: &exports.variables(),
            commit,
            commitish: &commitish.to_string(),
            is_backport: planned.is_backport
                || due.is_some() && repo.has_higher_release(workspace, package, &planned.next),
            hold,
            reviewed_notes: reviewed_notes.as_ref(),
        };
        Ok(act(&release).await)
    }

    /// Whether `other` goes into the one release that `planned` has a part in.
    fn is_of_same_release(&self, planned: &Planned, other: &Planned) -> bool {
        let (own, others) =
            (&self.release.workspace[planned.id], &self.release.workspace[other.id]);
        planned.next == other.next
            && own.tag_series() == others.tag_series()
            && others.forge.format.channels.admits(&other.channel)
            && self.target_of(planned) == self.target_of(other)
    }

    /// The files of all packages that share the tag of `planned`. The first of them publishes the
    /// release, which may take no files after that.
    fn paths_of_tag(&self, planned: &Planned) -> String {
        let list_of = |member: &Planned| {
            let exports = self.progress[member.id].exports.borrow();
            let list = exports.forge_assets().filter(|list| !list.is_empty())?;
            self.is_of_same_release(planned, member).then(|| list.to_owned())
        };
        let lists: Vec<_> = self.release.plan.releasing().filter_map(list_of).collect();
        let mut seen = BTreeSet::new();
        let paths = lists.iter().flat_map(|list| list.split_whitespace());
        paths.filter(|path| seen.insert(*path)).collect::<Vec<_>>().join(" ")
    }

    /// The names and fingerprints of the files that earlier runs have built for that tag.
    fn earlier_files_of_tag(&self, planned: &Planned) -> (Vec<String>, Vec<Fingerprint>) {
        let settlement = &self.release.repo_of(planned.id).settlement;
        let settled = settlement.due.iter().map(|due| (&due.planned, &due.entry));
        let resumed =
            self.release.plan.releasing().filter_map(|it| Some((it, settlement.published(it)?)));
        let members = settled.chain(resumed).filter(|(it, _)| self.is_of_same_release(planned, it));
        let (mut names, mut prints) = (BTreeSet::new(), Vec::new());
        for (_, entry) in members {
            names.extend(entry.assets.iter().cloned());
            prints.extend(entry.files.iter().cloned());
        }
        (names.into_iter().collect(), prints)
    }

    /// Whether a release of `planned` would have the forge make its tag on `commitish`, while dispat
    /// puts it elsewhere. A script or a hook may have pushed it by now.
    async fn would_misplace_tag(
        &self,
        planned: &Planned,
        commitish: ObjectId,
    ) -> Result<bool, ShellError> {
        if self.tagged_commit(planned).await? == Some(commitish) {
            return Ok(false);
        }
        let tag = self.release.workspace[planned.id].tags.render(&planned.next).to_ref();
        let listed = self.release.repo_of(planned.id).remote.list(&[tag.as_str()]).await;
        Ok(!listed.is_ok_and(|listed| listed.iter().any(|it| it.name == tag)))
    }

    /// The commit of the release tag. HEAD stands in only for a missing tag, as hooks may move it.
    async fn tagged_commit(&self, planned: &Planned) -> Result<Option<ObjectId>, ShellError> {
        let ReleaseContext { context, workspace, .. } = self.release;
        let repository = &workspace[workspace[planned.id].repository];
        let tag = workspace[planned.id].tags.render(&planned.next).to_ref();
        match context.step(context.shell.resolve(repository, tag.as_str())).await? {
            None => Ok(context.step(context.shell.head(repository)).await?.commit),
            tagged => Ok(tagged),
        }
    }
}

fn failed(error: &dyn Display) -> Completion {
    Completion::Failed(vec![ForgeError(error.to_string())])
}
