//! The source that jobs start from: a snapshot of the work tree as it is when each is handed out.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use super::job::JobId;
use super::untracked::FileFilter;
use super::work_tree::WorkTreeLock;
use crate::base::{BranchName, ObjectId, RepoPath};
use crate::model::workspace::{Package, PackageId, RepositoryId, Workspace};
use crate::ports::{Change, Changes, Checkout, Head, Lineage, Secrecy, ShellError, Sources};
use crate::protocols::mail::{SourceSnapshot, Work};
use crate::runtime::context::Context;
use crate::runtime::event::{Failure, FailureKind};

pub(super) struct Snapshots<'a> {
    context: Context<'a, ()>,
    workspace: &'a Workspace,
    changes: &'a dyn Changes,
    checkout: &'a dyn Checkout,
    sources: &'a dyn Sources,
    /// The `HEAD` that each repository was planned from.
    heads: Vec<Head>,
    filter: FileFilter<'a>,
    /// How many captures have begun.
    begun: Cell<u64>,
    latest: RefCell<BTreeMap<RepositoryId, Snapshot>>,
    /// The files that were uncommitted at the first snapshot of each repository.
    first_changes: RefCell<BTreeMap<RepositoryId, BTreeSet<RepoPath>>>,
    /// The snapshot that each package was built from.
    built_from: RefCell<BTreeMap<PackageId, ObjectId>>,
    /// The files that the latest snapshot of each repository has only as a filter has stored them.
    filtered: RefCell<BTreeMap<RepositoryId, Vec<RepoPath>>>,
}

/// One capture of a repository.
struct Snapshot {
    state: ObjectId,
    /// How many captures had begun before it.
    number: u64,
    /// What was uncommitted then, and the changelogs among that which were left out.
    changes: Vec<Change>,
    left_out: BTreeSet<RepoPath>,
}

impl<'a> Snapshots<'a> {
    pub(super) fn new(
        context: Context<'a, ()>,
        workspace: &'a Workspace,
        changes: &'a dyn Changes,
        checkout: &'a dyn Checkout,
        sources: &'a dyn Sources,
        heads: Vec<Head>,
    ) -> Self {
        let filter = FileFilter::new(context, workspace);
        let (begun, latest, first_changes, built_from, filtered) = Default::default();
        Self {
            context,
            workspace,
            changes,
            checkout,
            sources,
            heads,
            filter,
            begun,
            latest,
            first_changes,
            built_from,
            filtered,
        }
    }

    /// Notes the untracked files that are the user's. No script may have run yet.
    pub(super) async fn note_untracked(&self) -> Result<(), ShellError> {
        for (id, repository) in self.workspace.repositories() {
            self.filter
                .note_untracked(id, self.context.step(self.changes.changes(repository)).await?);
        }
        Ok(())
    }

    /// Puts the source of a job into the store. No branch carries it yet.
    ///
    /// That is the repository of its package, those of its providers, and those that these lie in.
    pub(super) async fn capture(
        &self,
        (package, work): JobId,
        work_tree: &WorkTreeLock,
    ) -> Result<Vec<SourceSnapshot>, Failure> {
        let workspace = self.workspace;
        let asked_at = self.begun.get();
        let _capturing = work_tree.lock_for_capture().await;
        let packages = workspace.providers_of(package, |_| true).into_iter().chain([package]);
        let paths: BTreeSet<_> =
            packages.map(|id| &workspace[workspace[id].repository].path).collect();
        let mut snapshots = Vec::new();
        for (id, repository) in workspace.repositories() {
            if paths.iter().any(|path| repository.path.relative(path.as_str()).is_some()) {
                let snapshot = match self.shared(id, package, asked_at) {
                    Some(snapshot) => snapshot,
                    None => self.capture_repository(id, package).await?,
                };
                if work == Work::Build && id == workspace[package].repository {
                    self.built_from.borrow_mut().insert(package, snapshot);
                }
                let (name, path) = (repository.name.clone(), repository.path.clone());
                let branch = BranchName::default();
                snapshots.push(SourceSnapshot { name, path, snapshot, branch });
            }
        }
        Ok(snapshots)
    }

    /// The latest snapshot, if it serves `package` as well as one of its own. One that began after a job
    /// has asked has all that the job can count on, so jobs that wait together need only one.
    fn shared(&self, id: RepositoryId, package: PackageId, asked_at: u64) -> Option<ObjectId> {
        let latest = self.latest.borrow();
        let latest = latest.get(&id).filter(|latest| latest.number >= asked_at)?;
        let is_same = self.unrelated_changelogs(id, package, &latest.changes) == latest.left_out;
        is_same.then_some(latest.state)
    }

    async fn capture_repository(
        &self,
        id: RepositoryId,
        package: PackageId,
    ) -> Result<ObjectId, Failure> {
        let settings = self.workspace.run.execution.as_ref();
        let with_history = settings.is_some_and(|it| it.transfer.with_history);
        let history = self.heads[id.0].commit.filter(|_| with_history);
        let lineage =
            Lineage { previous: self.latest.borrow().get(&id).map(|it| it.state), history };
        let store = || self.context.step(Box::pin(self.store(id, package, lineage)));
        let mut stored = store().await;
        // A build that runs here may have removed a file between its being listed and read.
        if stored.is_err() {
            stored = store().await;
        }
        let snapshot = stored.map_err(|error| failure("cannot capture the work tree", &error))?;
        let state = snapshot.state;
        self.latest.borrow_mut().insert(id, snapshot);
        Ok(state)
    }

    async fn store(
        &self,
        id: RepositoryId,
        package: PackageId,
        lineage: Lineage,
    ) -> Result<Snapshot, ShellError> {
        let number = self.begun.replace(self.begun.get() + 1);
        let repository = &self.workspace[id];
        let changes = self.changes.changes(repository).await?;
        let (mut untracked, made) = self.filter.untracked_to_send(id, &changes);
        // The next run in this checkout finds them there before its scripts have made them again.
        self.changes.remember(repository, &made).await?;
        let mut kept = self.filter.kept_back(id, &changes);
        let unrelated = self.unrelated_changelogs(id, package, &changes);
        untracked.retain(|file| !unrelated.contains(file));
        kept.extend(unrelated.iter().cloned());
        let state = self.sources.capture_state(repository, &untracked, &kept, lineage).await?;
        // This has the checkout remember them, for a run that does not know their secrets.
        let found: Vec<_> = state.withheld.iter().map(|it| it.file.clone()).collect();
        self.changes.adding_secrets(repository, &found, self.context.mask).await?;
        let earlier = changes.iter().filter(|it| it.has_held_secret);
        let earlier = earlier.map(|it| (&it.path, Secrecy::EarlierSecret));
        for (file, reason) in state.withheld.iter().map(|it| (&it.file, it.reason)).chain(earlier) {
            self.filter.report_withheld(id, file, reason);
            // A package that is built without it would have the old version.
            if changes.iter().any(|it| it.path == *file && it.writing().is_some()) {
                return Err(ShellError::SourceWithheld(file.as_str().into(), reason));
            }
        }
        let filtered = state.filtered.iter().map(|file| repository.path.join(file.as_str()));
        self.filtered.borrow_mut().insert(id, filtered.collect());
        Ok(Snapshot { state: state.commit, number, changes, left_out: unrelated })
    }

    /// The changelogs among `changes` that this run has written for packages which `package` does not
    /// wait for. Its build cannot count on them, and each would cost a new snapshot.
    fn unrelated_changelogs(
        &self,
        id: RepositoryId,
        package: PackageId,
        changes: &[Change],
    ) -> BTreeSet<RepoPath> {
        let workspace = self.workspace;
        let mut first_changes = self.first_changes.borrow_mut();
        let paths = || changes.iter().map(|it| it.path.clone()).collect();
        let earlier = first_changes.entry(id).or_insert_with(paths);
        let mut changelogs: BTreeSet<_> =
            workspace.packages.iter().map(Package::changelog_path).collect();
        for related in workspace.bearing_on(package) {
            changelogs.remove(&workspace[related].changelog_path());
        }
        let is_unrelated = |file: &&RepoPath| {
            !earlier.contains(*file) && changelogs.contains(&workspace[id].path.join(file.as_str()))
        };
        let written = changes.iter().filter(|it| it.is_written()).map(|it| &it.path);
        written.filter(is_unrelated).cloned().collect()
    }

    /// Refuses to have a worker build `package` from other content than it has here.
    pub(super) fn check_whole(&self, package: PackageId) -> Result<(), Failure> {
        let filtered = self.filtered.borrow();
        if filtered.values().all(Vec::is_empty) {
            return Ok(());
        }
        // A file that belongs to no package may be one that all builds read.
        let is_shared = |file: &&RepoPath| {
            self.workspace.packages.iter().all(|it| it.dir.relative(file.as_str()).is_none())
        };
        let files = || filtered.values().flatten();
        let own = || first_relevant(self.workspace, package, files().cloned());
        let Some(file) = files().find(is_shared).cloned().or_else(own) else { return Ok(()) };
        let error = format!(
            "a worker would get {file} as git's filter has stored it, and not as it is here; set \
             runOnly: orchestrator for this package, or release from a clone without that filter"
        );
        Err(Failure::new(FailureKind::Transfer, &error))
    }

    /// Refuses to publish a package if a commit has changed what it was built from.
    pub(super) async fn check_unchanged(&self, package: PackageId) -> Result<(), Failure> {
        let id = self.workspace[package].repository;
        let repository = &self.workspace[id];
        let compare = async {
            let head = self.checkout.head(repository).await?.commit;
            let snapshot = self.built_from.borrow().get(&package).copied();
            match (snapshot, self.heads[id.0].commit, head) {
                (Some(snapshot), Some(planned), Some(head)) if head != planned => {
                    self.sources.changed_behind(repository, snapshot, planned, head).await
                }
                _ => Ok(Vec::new()),
            }
        };
        let changed = self.context.step(compare).await;
        let changed = changed.map_err(|it| failure("cannot compare the build with HEAD", &it))?;
        let changed = changed.iter().map(|path| repository.path.join(path.as_str()));
        let Some(path) = first_relevant(self.workspace, package, changed) else { return Ok(()) };
        let error =
            format!("a commit has changed {path} since the package was built; release again");
        Err(Failure::new(FailureKind::Transfer, &error))
    }
}

/// The first of `paths` that a build of `package` may have read. A changelog is none.
fn first_relevant(
    workspace: &Workspace,
    package: PackageId,
    mut paths: impl Iterator<Item = RepoPath>,
) -> Option<RepoPath> {
    let read: Vec<_> = workspace.bearing_on(package).into_iter().map(|id| &workspace[id]).collect();
    paths.find(|path| {
        read.iter().any(|it| it.dir.relative(path.as_str()).is_some())
            && read.iter().all(|it| it.changelog_path() != *path)
    })
}

fn failure(what: &str, error: &ShellError) -> Failure {
    Failure::new(FailureKind::Transfer, &format_args!("{what}: {error}"))
}
