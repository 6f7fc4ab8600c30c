//! Which files a release commit holds.
//!
//! It holds what dispat has written for its packages, the tracked files that the run has changed in
//! their folders, and `commit.include`. A file with a secret stays out, whichever of these it is.

use std::collections::BTreeSet;

use crate::base::{ObjectId, PackageName, RepoPath, TagName};
use crate::model::workspace::{PackageId, Repository, RepositoryId, Workspace};
use crate::planning::plan::Planned;
use crate::ports::{Author, Change, CommitFile, Git, Secrecy, ShellError, Withheld, Writing};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, RecordEvent};
use crate::runtime::owners::Owners;
use crate::services::reconcile::Reconciler;

/// The largest changelog that is read from a commit.
pub(crate) const MAX_CHANGELOG_BYTES: usize = 256 << 20;

/// A release commit that is about to be made.
pub(crate) struct ReleaseCommit<'a> {
    pub(crate) context: Context<'a, dyn Git>,
    pub(crate) workspace: &'a Workspace,
    pub(crate) reconciler: &'a Reconciler<'a>,
    pub(crate) place: Place<'a>,
    pub(crate) repository: RepositoryId,
    /// The packages whose files it holds.
    pub(crate) packages: BTreeSet<PackageId>,
    /// Those of them that an earlier run has published, so that what it has left belongs here.
    pub(crate) settled: BTreeSet<PackageId>,
    /// The changelogs that have the entries of its versions, from the root of the workspace.
    pub(crate) changelogs: Vec<RepoPath>,
    /// The due packages that are not published, and whose planned versions it must not state.
    pub(crate) unpublished: BTreeSet<PackageId>,
    /// Whether a release is running, which has marked the edits that were there before it.
    pub(crate) is_in_release: bool,
}

/// What becomes of a changed file.
#[derive(PartialEq, Eq)]
enum Fate {
    Taken,
    /// It lies in one of the packages or the run has changed it, so the user may expect it there.
    LeftOut,
    Unrelated,
}

/// The places that the commit is about, as git names them.
struct Places {
    owners: Owners,
    changelogs: BTreeSet<RepoPath>,
    included: Vec<RepoPath>,
}

impl Places {
    fn lies_in(&self, change: &Change, packages: &BTreeSet<PackageId>) -> bool {
        self.owners.of(&change.path).iter().any(|owner| packages.contains(owner))
    }
}

impl ReleaseCommit<'_> {
    /// Makes the commit, unless it would be empty.
    pub(crate) async fn make(&self, message: &str) -> Result<Option<ObjectId>, ShellError> {
        let (shell, repository) = (self.context.shell, self.repository());
        let places = self.places().await;
        let (mut files, mut taken_in_part) = (Vec::new(), Vec::new());
        for change in &self.select(&places).await? {
            let content = self.published_part(change, &places).await?;
            if let (Some(_), Some(provenance)) = (&content, &change.provenance) {
                taken_in_part.push((change.path.clone(), provenance.clone()));
            }
            files.push(CommitFile { path: change.path.clone(), content });
        }
        let commit = shell.commit(repository, &files, message).await?;
        if commit.is_some() {
            self.report(RecordEvent::Committed(message));
            // The rest of these files is for a later commit. This one is made, whatever happens here.
            let _ = shell.remember(repository, &taken_in_part).await;
        }
        Ok(commit)
    }

    /// The files that it would hold.
    pub(crate) async fn files(&self) -> Result<Vec<RepoPath>, ShellError> {
        let taken = self.select(&self.places().await).await?;
        Ok(taken.into_iter().map(|change| change.path).collect())
    }

    /// The changes that it takes. Those that it leaves out are reported.
    async fn select(&self, places: &Places) -> Result<Vec<Change>, ShellError> {
        let (shell, repository) = (self.context.shell, self.repository());
        let changes = shell.changes(repository).await?;
        let (mut taken, mut left_out) = (Vec::new(), Vec::new());
        for change in &changes {
            match self.fate(change, places) {
                Fate::Unrelated => {}
                _ if self.context.is_env_file(repository, &change.path) => {
                    self.withhold(&change.path, Secrecy::EnvFile);
                }
                Fate::Taken => taken.push(change),
                // The remedy for a file that is merely left out is to commit it.
                Fate::LeftOut if change.has_held_secret => {
                    self.withhold(&change.path, Secrecy::EarlierSecret);
                }
                Fate::LeftOut => left_out.push(repository.path.join(change.path.as_str())),
            }
        }
        if !left_out.is_empty() {
            self.report(RecordEvent::LeftOut(&left_out));
        }
        self.report_ignored(&places.changelogs, &changes).await?;
        let paths: Vec<_> = taken.iter().map(|change| change.path.clone()).collect();
        for file in shell.adding_secrets(repository, &paths, self.context.mask).await? {
            self.withhold(&file, Secrecy::AddedSecret);
            taken.retain(|change| change.path != file);
        }
        for change in taken.extract_if(.., |change| change.has_held_secret) {
            self.withhold(&change.path, Secrecy::EarlierSecret);
        }

        Ok(taken.into_iter().cloned().collect())
    }

    async fn places(&self) -> Places {
        let Self { context, workspace, .. } = *self;
        let repository = self.repository();
        let packages = self.packages.iter().copied();
        let owners =
            Owners::following_links(context.shell, workspace, self.repository, packages).await;
        let mut changelogs = BTreeSet::new();
        for file in &self.changelogs {
            changelogs.extend(context.shell.real_path(repository, &repository.local(file)).await);
        }
        let mut included = Vec::new();
        for path in &repository.commit.include {
            match context.shell.real_path(repository, path).await {
                Some(real) => included.extend([path.clone(), real]),
                None => self.report(RecordEvent::IncludeMissing(path)),
            }
        }
        Places { owners, changelogs, included }
    }

    /// Names the changelogs that git neither has nor lists as new.
    async fn report_ignored(
        &self,
        changelogs: &BTreeSet<RepoPath>,
        changes: &[Change],
    ) -> Result<(), ShellError> {
        let (shell, repository) = (self.context.shell, self.repository());
        let listed: BTreeSet<_> = changes.iter().map(|change| &change.path).collect();
        for file in changelogs.iter().filter(|file| !listed.contains(file)) {
            if shell.committed_content(repository, file, MAX_CHANGELOG_BYTES).await?.is_none() {
                self.report(RecordEvent::ChangelogIgnored(&repository.path.join(file.as_str())));
            }
        }
        Ok(())
    }

    fn fate(&self, change: &Change, places: &Places) -> Fate {
        let is_for = |packages: &BTreeSet<PackageId>| {
            let has = |name| packages.iter().any(|id| &self.workspace[*id].name == name);
            change.packages().any(has)
        };
        let lies_in = |packages| places.lies_in(change, packages);
        let is_included =
            places.included.iter().any(|path| path.relative(change.path.as_str()).is_some());
        if places.changelogs.contains(&change.path) {
            return Fate::Taken;
        }
        if change.is_written() && is_for(&self.packages) {
            // Outside the due packages, no `--allow-dirty` has had to let an edit through.
            let is_edited_lock =
                self.is_edit(change) && change.writing() == Some(Writing::LockSync);
            let is_unasked = is_edited_lock && !is_included && !lies_in(&self.packages);
            return if is_unasked { Fate::LeftOut } else { Fate::Taken };
        }
        let is_untouched_edit = self.is_edit(change) && change.is_as_remembered;
        if lies_in(&self.packages) {
            let is_stale = self.is_in_release && change.is_stale() && !lies_in(&self.settled);
            let is_changed_by_run = change.is_tracked && !is_untouched_edit && !is_stale;
            let is_taken = is_included || change.is_written() || is_changed_by_run;
            return if is_taken { Fate::Taken } else { Fate::LeftOut };
        }
        if change.is_as_remembered && is_for(&self.unpublished) {
            return Fate::Unrelated;
        }
        // `dispat writer` and `dispat replacer` are given files, and know of no package.
        let is_for_all = change.is_as_remembered
            && change.is_written()
            && change.packages().next().is_none()
            && places.owners.of(&change.path).is_empty();
        if is_included || is_for_all {
            return Fate::Taken;
        }
        let is_for_another_commit = lies_in(&self.unpublished)
            || change.packages().next().is_some()
            || self.repository().links.iter().any(|link| link.path == change.path);
        let is_of_scripts = self.is_in_release && change.is_tracked && !is_untouched_edit;
        if is_of_scripts && !is_for_another_commit { Fate::LeftOut } else { Fate::Unrelated }
    }

    /// Whether the file was edited before the release.
    fn is_edit(&self, change: &Change) -> bool {
        self.is_in_release && change.provenance.as_ref().is_some_and(|it| it.author == Author::User)
    }

    /// The content to commit in place of a manifest that also states unpublished versions.
    async fn published_part(
        &self,
        change: &Change,
        places: &Places,
    ) -> Result<Option<Vec<u8>>, ShellError> {
        if self.unpublished.is_empty() || change.writing().is_none() {
            return Ok(None);
        }
        let (repository, is_own) = (self.repository(), places.lies_in(change, &self.packages));
        self.reconciler.without(&self.unpublished, repository, &change.path, is_own).await
    }

    fn withhold(&self, file: &RepoPath, reason: Secrecy) {
        let file = self.repository().path.join(file.as_str());
        self.report(RecordEvent::NotCommitted(&Withheld { file, reason }));
    }

    fn repository(&self) -> &Repository {
        &self.workspace[self.repository]
    }

    fn report(&self, event: RecordEvent<'_>) {
        self.context.emit(self.place, Event::Record(event));
    }
}

/// The changelog that takes an entry for `planned`, if one does.
pub(crate) fn changelog_of(workspace: &Workspace, planned: &Planned) -> Option<RepoPath> {
    let package = &workspace[planned.id];
    let changelog = &package.changelog;
    let has_entry = changelog.enabled && changelog.format.channels.admits(&planned.channel);
    has_entry.then(|| package.changelog_path())
}

/// Fills `format` with the tags and the packages of `releases`.
pub(crate) fn commit_message(
    format: &str,
    releases: impl Iterator<Item = (TagName, PackageName)>,
) -> String {
    let (mut tags, packages): (Vec<_>, Vec<_>) = releases.unzip();
    // Packages that share a version may share its tag.
    let mut seen = BTreeSet::new();
    tags.retain(|tag| seen.insert(tag.clone()));
    // Split first, so that a name is never searched for a placeholder.
    let packages = packages.join(", ");
    let pieces: Vec<_> =
        format.split("{tags}").map(|piece| piece.replace("{packages}", &packages)).collect();
    pieces.join(&tags.join(", "))
}
