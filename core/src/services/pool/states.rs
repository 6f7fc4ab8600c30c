//! The source that tasks start from: the work tree as it is when each is handed out.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::{Coordinator, Job};
use crate::base::name::{BranchName, RepoPath};
use crate::base::object_id::ObjectId;
use crate::base::watched::Watched;
use crate::model::workspace::{PackageId, RepositoryId};
use crate::ports::{Lineage, Secrecy, ShellError, Withheld};
use crate::protocols::mail::{State, Work};
use crate::runtime::event::{Failure, Step};

#[derive(Default)]
pub(super) struct States {
    gate: Watched<Gate>,
    latest: RefCell<BTreeMap<RepositoryId, ObjectId>>,
    /// The state that each package's build consumed.
    built_from: RefCell<BTreeMap<PackageId, ObjectId>>,
}

/// Any number of tasks may write to the work tree, or one may capture it.
#[derive(Default)]
struct Gate {
    writers: usize,
    is_capturing: bool,
}

impl Coordinator<'_> {
    /// Runs `work`, which leaves the work tree half written at times, so that no capture sees that.
    pub(crate) async fn writing<T>(&self, work: impl Future<Output = T>) -> T {
        let gate = &self.states.gate;
        gate.until(|gate| (!gate.is_capturing).then_some(())).await;
        let _writing = gate.hold(|gate| gate.writers += 1, |gate| gate.writers -= 1);
        work.await
    }

    /// Puts the source of `job` into the store. No branch carries it yet.
    ///
    /// That is the repository of its package, those of its providers, and those that these lie in.
    pub(super) async fn capture(&self, job: &Job<'_>) -> Result<Vec<State>, Failure> {
        let (workspace, States { gate, built_from, .. }) = (self.workspace, &self.states);
        gate.until(|gate| (gate.writers == 0 && !gate.is_capturing).then_some(())).await;
        let _capturing =
            gate.hold(|gate| gate.is_capturing = true, |gate| gate.is_capturing = false);
        let read =
            workspace.providers_of(job.planned.id, |_| true).into_iter().chain([job.planned.id]);
        let read: BTreeSet<_> = read.map(|id| &workspace[workspace[id].repository].path).collect();
        let mut states = Vec::new();
        for (id, repository) in workspace.repositories() {
            if read.iter().any(|path| repository.path.relative(path.as_str()).is_some()) {
                let state = self.capture_one(id).await?;
                if job.work == Work::Build && id == workspace[job.planned.id].repository {
                    built_from.borrow_mut().insert(job.planned.id, state.snapshot);
                }
                states.push(state);
            }
        }
        Ok(states)
    }

    async fn capture_one(&self, id: RepositoryId) -> Result<State, Failure> {
        let (latest, repository) = (&self.states.latest, &self.workspace[id]);
        let history = self.heads[id.0].commit.filter(|_| self.settings.transfer.with_history);
        let after = Lineage { previous: latest.borrow().get(&id).copied(), history };
        let capture = || self.context.step(Box::pin(self.store_state(id, after)));
        // A build that runs here may have removed a file between its being listed and read.
        let snapshot = match capture().await {
            Ok(state) => state,
            Err(_) => {
                capture().await.map_err(|error| unsound("cannot capture the work tree", &error))?
            }
        };
        latest.borrow_mut().insert(id, snapshot);
        let (name, path) = (repository.name.clone(), repository.path.clone());
        Ok(State { name, path, snapshot, branch: BranchName::default() })
    }

    async fn store_state(&self, id: RepositoryId, after: Lineage) -> Result<ObjectId, ShellError> {
        let repository = &self.workspace[id];
        let changes = self.context.shell.changes(repository).await?;
        let untracked = self.untracked_to_send(id, &changes).await?;
        let kept = self.kept_back(id, &changes);
        let state = self.pool.sources.capture_state(repository, &untracked, &kept, after).await?;
        // This has the checkout remember them, for a run that does not know their secrets.
        let found: Vec<_> = state.withheld.iter().map(|it| it.file.clone()).collect();
        self.context.shell.adding_secrets(repository, &found, self.context.mask).await?;
        let earlier = (changes.iter().filter(|it| it.has_held_secret))
            .map(|it| Withheld { file: it.path.clone(), reason: Secrecy::EarlierSecret });
        for Withheld { file, reason } in
            &state.withheld.into_iter().chain(earlier).collect::<Vec<_>>()
        {
            self.report_withheld(id, file, *reason);
            // A package that is built without it would have the old version.
            if changes.iter().any(|it| it.path == *file && it.writing().is_some()) {
                return Err(ShellError(format!(
                    "the workers need the versions in {file}, which cannot be sent because \
                     {reason}; `git restore` it, and keep secrets out of it"
                )));
            }
        }
        Ok(state.commit)
    }

    /// Refuses to publish a package if a commit has changed what it was built from.
    pub(crate) async fn check_unchanged(&self, id: PackageId) -> Result<(), Failure> {
        let (context, workspace) = (self.context, self.workspace);
        let repository = workspace[id].repository;
        let compare = async {
            let head = context.shell.head(&workspace[repository]).await?.commit;
            let state = self.states.built_from.borrow().get(&id).copied();
            match (state, self.heads[repository.0].commit, head) {
                (Some(state), Some(planned), Some(head)) if head != planned => {
                    self.pool
                        .sources
                        .changed_behind(&workspace[repository], state, planned, head)
                        .await
                }
                _ => Ok(Vec::new()),
            }
        };
        let changed = context.step(compare).await;
        let changed =
            changed.map_err(|error| unsound("cannot compare the build with HEAD", &error))?;
        let changed: Vec<_> =
            changed.iter().map(|path| workspace[repository].path.join(path.as_str())).collect();
        self.first_relevant(id, &changed).map_or(Ok(()), |path| {
            let error =
                format!("a commit has changed {path} since the package was built; release again");
            Err(Failure::new(Step::Transfer, &error))
        })
    }

    fn first_relevant<'p>(&self, id: PackageId, paths: &'p [RepoPath]) -> Option<&'p RepoPath> {
        let relevant: Vec<_> = (self.workspace.bearing_on(id).into_iter())
            .map(|id| &self.workspace[id])
            .map(|package| (&package.dir, package.changelog_path()))
            .collect();
        paths.iter().find(|path| {
            relevant.iter().any(|(dir, _)| dir.relative(path.as_str()).is_some())
                && relevant.iter().all(|(_, changelog)| changelog != *path)
        })
    }
}

fn unsound(what: &str, error: &ShellError) -> Failure {
    Failure::new(Step::Transfer, &format_args!("{what}: {error}"))
}
