//! The parts of a pool, each alone, on ports in memory.

mod attempts;
mod outputs;
mod refusals;
mod snapshots;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use crate::base::{BranchName, Environment, Interrupt, Mask, ObjectId, RepoPath};
use crate::model::outputs::{Listed, Verified};
use crate::model::workspace::{Execution, Limits, Package, Repository, WorkerLink, Workspace};
use crate::ports::{
    Captured, CapturedState, Envelope, Install, Lineage, Mailbox, Malformed, Move, Outputs,
    Rejection, RemoteError, ShellError, Sources, Tip, TransferError, WriteOutcome,
};
use crate::runtime::context::{Bounds, Context};
use crate::runtime::event::{Event, PoolEvent, Sink, TaskOutcome};
use crate::testing::ports::VirtualClock;

const SECRET: &str = "the signing secret";

/// The orchestrator's machine.
struct Host {
    clock: VirtualClock,
    interrupt: Interrupt,
    environment: Environment,
    mask: Mask,
    events: Box<Sink<'static>>,
    /// The tasks of the last summary.
    summary: Arc<Mutex<Vec<TaskOutcome>>>,
}

impl Host {
    fn new() -> Self {
        let summary = Arc::<Mutex<Vec<TaskOutcome>>>::default();
        let tasks = Arc::clone(&summary);
        Self {
            clock: VirtualClock::default(),
            interrupt: Interrupt::default(),
            environment: [("POOL_SECRET", SECRET)].into_iter().collect(),
            mask: Mask::default(),
            events: Box::new(move |_, event| {
                if let Event::Pool(PoolEvent::Accounted(summary)) = event {
                    tasks.lock().unwrap().clone_from(&summary.tasks);
                }
            }),
            summary,
        }
    }

    fn context(&self) -> Context<'_, ()> {
        Context {
            shell: &(),
            clock: &self.clock,
            events: &*self.events,
            interrupt: &self.interrupt,
            environment: &self.environment,
            mask: &self.mask,
            env_files: &[],
            processors: 1,
            bounds: Bounds::default(),
        }
    }
}

/// The packages `a`, `b` and `c`, and the worker `w`.
fn workspace() -> Workspace {
    let mut workspace = Workspace { repositories: vec![Repository::default()], ..<_>::default() };
    workspace.packages.extend(["a", "b", "c"].map(|name| Package::new(name.into(), name.into())));
    workspace.run.execution = Some(Execution {
        secret_env: Some("POOL_SECRET".into()),
        workers: vec![WorkerLink { name: "w".into(), endpoint: None, secret_env: None }],
        ..Execution::default()
    });
    workspace
}

/// A mailbox, and the object store of everybody who uses it. It has no checkout to capture.
#[derive(Default)]
struct Store {
    commits: Mutex<BTreeMap<ObjectId, Envelope>>,
    trees: Mutex<BTreeMap<ObjectId, Vec<Listed>>>,
    branches: Mutex<BTreeMap<BranchName, ObjectId>>,
    installed: Mutex<Vec<(PathBuf, String, Install)>>,
}

impl Store {
    fn branches(&self) -> Vec<BranchName> {
        self.branches.lock().unwrap().keys().cloned().collect()
    }
}

#[async_trait]
impl Mailbox for Store {
    async fn list(&self, _: &str) -> Result<Vec<Tip>, RemoteError> {
        let branches = self.branches.lock().unwrap().clone();
        Ok(branches.into_iter().map(|(branch, digest)| Tip { branch, digest }).collect())
    }

    async fn fetch(
        &self,
        branch: &BranchName,
        _: &[ObjectId],
    ) -> Result<Option<ObjectId>, RemoteError> {
        Ok(self.branches.lock().unwrap().get(branch).copied())
    }

    async fn open(
        &self,
        commit: ObjectId,
        _: usize,
    ) -> Result<Result<Envelope, Malformed>, RemoteError> {
        Ok(self.commits.lock().unwrap().get(&commit).cloned().ok_or(Malformed::Unreadable))
    }

    async fn stage(&self, envelope: &Envelope) -> Result<ObjectId, RemoteError> {
        let mut commits = self.commits.lock().unwrap();
        let commit = ObjectId::from([u8::try_from(commits.len()).unwrap(); 32]);
        commits.insert(commit, envelope.clone());
        Ok(commit)
    }

    async fn swap(&self, moves: &[Move]) -> Vec<WriteOutcome> {
        let mut branches = self.branches.lock().unwrap();
        let apply = |Move { branch, expected, new }: &Move| {
            if branches.get(branch) != expected.as_ref() {
                return WriteOutcome::Rejected(Rejection::Stale);
            }
            match new {
                Some(commit) => branches.insert(branch.clone(), *commit),
                None => branches.remove(branch),
            };
            WriteOutcome::Landed
        };
        moves.iter().map(apply).collect()
    }
}

fn no_checkout() -> ShellError {
    ShellError::Git("there is no checkout".into())
}

#[async_trait]
impl Outputs for Store {
    async fn capture(&self, _: &Path, _: &[String], _: &Limits) -> Result<Captured, TransferError> {
        Err(no_checkout().into())
    }

    async fn list(&self, tree: ObjectId, _: &Limits) -> Result<Vec<Listed>, TransferError> {
        Ok(self.trees.lock().unwrap()[&tree].clone())
    }

    async fn install(&self, dir: &Path, set: &Verified, how: Install) -> Result<(), TransferError> {
        let task = set.manifest().origin.task.to_string();
        self.installed.lock().unwrap().push((dir.into(), task, how));
        Ok(())
    }
}

#[async_trait]
impl Sources for Store {
    async fn capture_state(
        &self,
        _: &Repository,
        _: &[RepoPath],
        _: &[RepoPath],
        _: Lineage,
    ) -> Result<CapturedState, ShellError> {
        Err(no_checkout())
    }

    async fn changed_behind(
        &self,
        _: &Repository,
        _: ObjectId,
        _: ObjectId,
        _: ObjectId,
    ) -> Result<Vec<RepoPath>, ShellError> {
        Err(no_checkout())
    }
}
