//! The source that tasks start from: the work tree as it is when each is handed out.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::job::providers_of;
use super::{Coordinator, Job};
use crate::code::Code;
use crate::event::{Failure, Step};
use crate::mail::{State, Work};
use crate::name::{BranchName, RepoPath};
use crate::object_id::ObjectId;
use crate::ports::{Lineage, ShellError};
use crate::watched::Watched;
use crate::workspace::{PackageId, RepositoryId};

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
    pub(super) async fn capture(&self, job: &Job<'_>) -> Result<State, Failure> {
        let States { gate, latest, built_from } = &self.states;
        gate.until(|gate| (gate.writers == 0 && !gate.is_capturing).then_some(())).await;
        let _capturing =
            gate.hold(|gate| gate.is_capturing = true, |gate| gate.is_capturing = false);
        let id = self.workspace[job.planned.id].repository;
        let history = self.heads[id.0].commit.filter(|_| self.settings.transfer.with_history);
        let after = Lineage { previous: latest.borrow().get(&id).copied(), history };
        let capture =
            || self.context.step(self.pool.sources.capture_state(&self.workspace[id], after));
        // A build that runs here may have removed a file between its being listed and read.
        let snapshot = match capture().await {
            Ok(state) => state,
            Err(_) => {
                capture().await.map_err(|error| unsound("cannot capture the work tree", &error))?
            }
        };
        latest.borrow_mut().insert(id, snapshot);
        if job.work == Work::Build {
            built_from.borrow_mut().insert(job.planned.id, snapshot);
        }
        let name = self.workspace[id].name.clone();
        Ok(State { name, path: RepoPath::default(), snapshot, branch: BranchName::default() })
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
        self.first_relevant(id, &changed).map_or(Ok(()), |path| {
            let error =
                format!("a commit has changed {path} since the package was built; release again");
            Err(Failure::new(Step::Pool(Code::E227), &error))
        })
    }

    fn first_relevant<'p>(&self, id: PackageId, paths: &'p [RepoPath]) -> Option<&'p RepoPath> {
        let (workspace, own) = (self.workspace, &self.workspace[id]);
        let (providers, group) = (providers_of(workspace, id, |_| true), own.versioning.group());
        let relevant: Vec<_> = (workspace.packages())
            .filter(|(other, package)| {
                let shares_version = group.is_some() && package.versioning.group() == group;
                package.repository == own.repository
                    && (*other == id || providers.contains(other) || shares_version)
            })
            .map(|(_, package)| (&package.dir, package.dir.join(&package.changelog.file)))
            .collect();
        paths.iter().find(|path| {
            relevant.iter().any(|(dir, _)| dir.relative(path.as_str()).is_some())
                && relevant.iter().all(|(_, changelog)| changelog != *path)
        })
    }
}

fn unsound(what: &str, error: &ShellError) -> Failure {
    Failure::new(Step::Pool(Code::E227), &format_args!("{what}: {error}"))
}
