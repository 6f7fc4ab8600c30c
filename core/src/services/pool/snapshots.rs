//! The source that jobs start from: a snapshot of the work tree as it is when each is handed out.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::job::JobId;
use super::untracked::FileFilter;
use super::work_tree::WorkTreeLock;
use crate::base::{BranchName, ObjectId, RepoPath};
use crate::model::workspace::{PackageId, RepositoryId, Workspace};
use crate::ports::{Changes, Checkout, Head, Lineage, Secrecy, ShellError, Sources};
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
    latest: RefCell<BTreeMap<RepositoryId, ObjectId>>,
    /// The snapshot that each package was built from.
    built_from: RefCell<BTreeMap<PackageId, ObjectId>>,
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
        let (latest, built_from) = Default::default();
        Self { context, workspace, changes, checkout, sources, heads, filter, latest, built_from }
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
        let _capturing = work_tree.lock_for_capture().await;
        let packages = workspace.providers_of(package, |_| true).into_iter().chain([package]);
        let paths: BTreeSet<_> =
            packages.map(|id| &workspace[workspace[id].repository].path).collect();
        let mut snapshots = Vec::new();
        for (id, repository) in workspace.repositories() {
            if paths.iter().any(|path| repository.path.relative(path.as_str()).is_some()) {
                let snapshot = self.capture_repository(id).await?;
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

    async fn capture_repository(&self, id: RepositoryId) -> Result<ObjectId, Failure> {
        let settings = self.workspace.run.execution.as_ref();
        let with_history = settings.is_some_and(|it| it.transfer.with_history);
        let history = self.heads[id.0].commit.filter(|_| with_history);
        let lineage = Lineage { previous: self.latest.borrow().get(&id).copied(), history };
        let store = || self.context.step(Box::pin(self.store(id, lineage)));
        let mut stored = store().await;
        // A build that runs here may have removed a file between its being listed and read.
        if stored.is_err() {
            stored = store().await;
        }
        let snapshot = stored.map_err(|error| failure("cannot capture the work tree", &error))?;
        self.latest.borrow_mut().insert(id, snapshot);
        Ok(snapshot)
    }

    async fn store(&self, id: RepositoryId, lineage: Lineage) -> Result<ObjectId, ShellError> {
        let repository = &self.workspace[id];
        let changes = self.changes.changes(repository).await?;
        let (untracked, made) = self.filter.untracked_to_send(id, &changes);
        // The next run in this checkout finds them there before its scripts have made them again.
        self.changes.remember(repository, &made).await?;
        let kept = self.filter.kept_back(id, &changes);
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
        Ok(state.commit)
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
