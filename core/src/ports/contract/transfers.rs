//! The rules of [`Sources`], [`Outputs`] and [`WorkerStateDir`], between two nodes and their mailbox.
//!
//! A file is changed by adding a changelog entry, and read by capturing it, so the nodes need no disk.
//! The checks leave commits, a folder `contract` and branches of the mailbox behind. Give them a
//! repository made for the purpose: one commit on a branch, and an identity to record under.

use std::path::{Path, PathBuf};

use super::{Breach, Checked, LANDED, Violation, ensure, entry, path, rule, same};
use crate::base::{BranchName, Digest, ObjectId, RepoPath};
use crate::model::outputs::{InvalidOutputs, Origin, OutputIndex, Verified};
use crate::model::workspace::{Limits, Platform, Repository};
use crate::ports::{
    Captured, Envelope, Install, Lineage, MAILBOX_PREFIX, Mailbox, Move, Outputs, Records,
    SlotChanges, SlotContent, Sources, TransferError, WorkerStateDir,
};

/// The ports that every node has.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    /// What changes its files.
    pub records: &'a dyn Records,
    /// Its store.
    pub outputs: &'a dyn Outputs,
    /// The mailbox that both nodes share, over that store.
    pub mailbox: &'a dyn Mailbox,
}

/// An orchestrator and a worker.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    /// The checkout of the orchestrator.
    pub repository: &'a Repository,
    /// The orchestrator.
    pub orchestrator: Node<'a>,
    /// What captures its checkout.
    pub sources: &'a dyn Sources,
    /// The worker.
    pub worker: Node<'a>,
    /// Its state folder, which is new.
    pub state_dir: &'a dyn WorkerStateDir,
}

/// Checks all three ports. Run it once on a pair.
pub async fn check(on: Pair<'_>) -> Result<(), Violation> {
    rule("a state is new only if the work tree has changed", on.states()).await?;
    rule("a commit of what a state already had changes nothing behind it", on.behind()).await?;
    rule("the record is the last one that was written", on.record()).await?;
    rule("a slot has the state to itself, and keeps only its caches", on.checkouts()).await?;
    rule("a set stops at its limits, and notes an absent root", on.limits()).await?;
    rule("outputs arrive whole, and replace a root or merge into it", on.installs()).await?;
    rule("a set with one wrong digest installs nothing", on.wrong_digest()).await
}

/// The origin of a set below `roots` that belongs to no run.
pub fn origin(roots: &[&str]) -> Origin {
    Origin {
        run: "run".into(),
        plan_digest: Digest::of("plan"),
        task: "contract:build".into(),
        attempt: 1,
        generation: Digest::of("generation"),
        node: "node".into(),
        package: "contract".into(),
        version: "1.0.0".into(),
        repositories: Vec::new(),
        platform: Platform::default(),
        roots: roots.iter().map(|root| (*root).to_owned()).collect(),
        inputs: Vec::new(),
    }
}

impl From<TransferError> for Breach {
    fn from(error: TransferError) -> Self {
        Self(format!("a transfer failed: {error}"))
    }
}

impl Node<'_> {
    /// Adds `version` to the file `name` of the work tree at `root`.
    async fn write(self, root: &Path, name: &str, version: &str) -> Checked {
        let repository = Repository { root: root.to_owned(), ..Repository::default() };
        let entry = entry(path(name), version);
        Ok(self.records.write_changelog(&repository, &entry).await.map(drop)?)
    }

    async fn capture(self, root: &Path, name: &str) -> Checked<Captured> {
        let roots = [path(name).to_string()];
        let mut captured = self.outputs.capture(root, &roots, &Limits::default()).await?;
        captured.entries.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(captured)
    }

    async fn send(self, commit: ObjectId, to: Self) -> Checked {
        let branch = BranchName::new(format!("{MAILBOX_PREFIX}contract-{commit}"));
        let outcomes = self.mailbox.swap(&[Move::create(branch.clone(), commit)]).await;
        same("sending", &outcomes, &vec![LANDED])?;
        to.mailbox.list(MAILBOX_PREFIX).await?;
        same("fetching", &to.mailbox.fetch(&branch, &[]).await?, &Some(commit))
    }

    async fn verify(self, name: &str, captured: Captured) -> Checked<Verified> {
        let (Captured { tree, entries, .. }, limits) = (captured, Limits::default());
        let manifest = OutputIndex::new(origin(&[path(name).as_str()]), tree, entries);
        let listed = self.outputs.list(tree, &limits).await?;
        Ok(Verified::new(manifest, tree, &listed, &limits).map_err(TransferError::from)?)
    }
}

impl Pair<'_> {
    async fn write(self, name: &str, version: &str) -> Checked {
        self.orchestrator.write(&self.repository.root, name, version).await
    }

    async fn read(self, name: &str) -> Checked<Captured> {
        self.orchestrator.capture(&self.repository.root, name).await
    }

    async fn state(self, previous: Option<ObjectId>) -> Checked<ObjectId> {
        let after = Lineage { previous, history: None };
        let untracked = ["states/new", "bench/a", "bench/ab", "bench/c"].map(path);
        Ok(self.sources.capture_state(self.repository, &untracked, &[], after).await?.commit)
    }

    async fn commit(self, names: &[&str]) -> Checked<ObjectId> {
        let files: Vec<_> = names.iter().map(|name| path(name).into()).collect();
        let made = self.orchestrator.records.commit(self.repository, &files, "chore: contract");
        made.await?.ok_or_else(|| Breach("a state left nothing to commit".into()))
    }

    /// `N` checkouts on the worker of what the orchestrator has now.
    async fn check_out<const N: usize>(self) -> Checked<[PathBuf; N]> {
        let state = self.state(None).await?;
        self.orchestrator.send(state, self.worker).await?;
        let states = vec![(RepoPath::new(""), state)];
        let content =
            SlotContent { states, caches: vec![path("cache").to_string()], outputs: Vec::new() };
        let mut checkouts = [const { PathBuf::new() }; N];
        for checkout in &mut checkouts {
            *checkout = self.state_dir.check_out(&content).await?;
        }
        Ok(checkouts)
    }

    async fn states(self) -> Checked {
        let first = self.state(None).await?;
        self.write("states/private", "1").await?;
        same("an untracked file that is not named", &self.state(Some(first)).await?, &first)?;
        self.write("states/new", "1").await?;
        let second = self.state(Some(first)).await?;
        ensure(second != first, "an untracked file made no difference")?;
        same("capturing once more", &self.state(Some(second)).await?, &second)
    }

    async fn behind(self) -> Checked {
        self.write("behind/seen", "1").await?;
        let planned = self.commit(&["behind/seen"]).await?;
        self.write("behind/seen", "2").await?;
        self.write("uncommitted", "1").await?;
        let state = self.state(None).await?;
        self.write("behind/unseen", "1").await?;
        let head = self.commit(&["behind/seen", "behind/unseen"]).await?;
        let changed = self.sources.changed_behind(self.repository, state, planned, head).await?;
        same("comparing", &changed, &vec![path("behind/unseen")])
    }

    async fn record(self) -> Checked {
        same("reading no record", &self.state_dir.read_record().await?, &None)?;
        for record in ["a long record", "short"] {
            self.state_dir.write_record(record).await?;
            self.state_dir.tend(u64::MAX).await?;
            same("reading", &self.state_dir.read_record().await?.as_deref(), &Some(record))?;
        }
        Ok(())
    }

    async fn checkouts(self) -> Checked {
        for name in ["bench/a", "bench/ab", "bench/c"] {
            self.write(name, "1").await?;
        }
        let [used, other] = self.check_out().await?;
        for name in ["bench/a", "bench/ab", "bench/untracked"] {
            self.worker.write(&used, name, "2").await?;
        }
        let [a, ab, untracked] = ["bench/a", "bench/ab", "bench/untracked"].map(path);
        let all = SlotChanges { edited: vec![a.clone(), ab.clone()], new: vec![untracked.clone()] };
        same("listing changes", &self.state_dir.changes(&used, &[]).await?, &all)?;
        let rest = SlotChanges { edited: vec![ab], new: Vec::new() };
        same("leaving some out", &self.state_dir.changes(&used, &[a, untracked]).await?, &rest)?;
        same("listing none", &self.state_dir.changes(&other, &[]).await?, &SlotChanges::default())?;
        self.worker.write(&used, "cache/kept", "2").await?;
        let cache = self.worker.capture(&used, "cache").await?;
        self.state_dir.vacate(&used).await;
        let left = self.worker.capture(&used, "bench/untracked").await?;
        ensure(left.lacks_root, "a task's file stayed")?;

        let ([next], source) = (self.check_out().await?, self.read("bench").await?);
        same("taking the free slot", &next, &used)?;
        same("reading the cache", &self.worker.capture(&next, "cache").await?, &cache)?;
        for checkout in [next, other] {
            same("reading", &self.worker.capture(&checkout, "bench").await?, &source)?;
            self.state_dir.vacate(&checkout).await;
        }
        Ok(())
    }

    async fn limits(self) -> Checked {
        self.write("limits/a", "1").await?;
        self.write("limits/b", "1").await?;
        let (all, outputs) = (self.read("limits").await?, self.orchestrator.outputs);
        let root = &self.repository.root;
        let roots = ["limits", "none"].map(|name| path(name).to_string());
        let max_bytes = all.entries.iter().map(|file| file.size).sum();
        let exact = Limits { max_files: 2, max_bytes, ..Limits::default() };
        let captured = outputs.capture(root, &roots, &exact).await?;
        same("capturing", &(captured.tree, captured.lacks_root), &(all.tree, true))?;
        same("listing", &outputs.list(all.tree, &exact).await?.len(), &2)?;
        for (limits, flaw) in [
            (Limits { max_files: 1, ..exact }, InvalidOutputs::TooManyFiles),
            (Limits { max_bytes: max_bytes - 1, ..exact }, InvalidOutputs::TooManyBytes),
        ] {
            same("capturing", &outputs.capture(root, &roots, &limits).await, &Err(flaw.into()))?;
            same("listing", &outputs.list(all.tree, &limits).await, &Err(flaw.into()))?;
        }
        Ok(())
    }

    async fn installs(self) -> Checked {
        let ([checkout], root) = (self.check_out().await?, &self.repository.root);
        for name in ["dist/both", "dist/deep/new"] {
            self.worker.write(&checkout, name, "2").await?;
        }
        let built = self.worker.capture(&checkout, "dist").await?;
        self.state_dir.vacate(&checkout).await;
        let (name, outputs) = ("result".into(), Some(built.tree));
        let (body, signature) = (b"{}"[..].into(), b"0"[..].into());
        let result = Envelope { parent: None, name, body, signature, outputs };
        self.worker.send(self.worker.mailbox.stage(&result).await?, self.orchestrator).await?;

        let set = self.orchestrator.verify("dist", built.clone()).await?;
        self.write("dist/both", "1").await?;
        self.write("dist/old", "1").await?;
        let merged = [built.entries.clone(), self.read("dist/old").await?.entries].concat();
        self.orchestrator.outputs.install(root, &set, Install::Merge).await?;
        same("merging", &self.read("dist").await?.entries, &merged)?;
        self.orchestrator.outputs.install(root, &set, Install::Replace).await?;
        same("replacing", &self.read("dist").await?, &built)
    }

    async fn wrong_digest(self) -> Checked {
        self.write("wrong/a", "1").await?;
        self.write("wrong/b", "1").await?;
        let mut lying = self.read("wrong").await?;
        if let Some(last) = lying.entries.last_mut() {
            last.sha256 = Digest::of("something else");
        }
        let set = self.orchestrator.verify("wrong", lying).await?;
        self.write("wrong/a", "2").await?;
        let before = self.read("").await?;
        for how in [Install::Replace, Install::Merge] {
            let installed = self.orchestrator.outputs.install(&self.repository.root, &set, how);
            same("installing", &installed.await, &Err(InvalidOutputs::ContentDigest.into()))?;
            same("reading afterwards", &self.read("").await?, &before)?;
        }
        Ok(())
    }
}
