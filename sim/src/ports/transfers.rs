//! The ports that move things in and out of a simulated node's object store.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use dispat_core::base::{BranchName, Digest, ObjectId, RepoPath};
use dispat_core::model::outputs::{EntryKind, File, InvalidOutputs, Listed, Mode, Verified};
use dispat_core::model::workspace::{Limits, Repository};
use dispat_core::ports::{
    Captured, CapturedState, Envelope, Install, Lineage, MAILBOX_PREFIX, MAX_SIGNATURE_BYTES,
    Mailbox, Malformed, Move, Outputs, RemoteError, ShellError, SlotChanges, SlotContent, Sources,
    Tip, TransferError, WorkerStateDir, WriteOutcome, is_message_name,
};

use super::link::Checkout;
use super::{Ports, Result, ask, folder, step};
use crate::call::{FileChanges, Reply, Request, Step};
use crate::git::{Files, WorkTree};
use crate::mail::{BranchUpdate, Content, Object};

impl Ports {
    /// Stores `object` with all that it refers to.
    pub(crate) fn keep(&self, object: &Arc<Object>) -> ObjectId {
        let all = object.lineage().flat_map(|commit| commit.tree.iter().chain([commit]));
        self.with_store(|store| store.objects.extend(all.map(|it| (it.id, Arc::clone(it)))));
        object.id
    }

    pub(crate) fn stored(&self, id: ObjectId) -> Result<Arc<Object>, String> {
        self.with_store(|store| store.objects.get(&id).cloned())
            .ok_or_else(|| format!("{id} is not in the store"))
    }

    /// The state of the checkout that `dir` lies in, on a worker.
    pub(super) fn state_at(&self, dir: &Path) -> Option<Arc<Object>> {
        self.checkout_at(dir).map(|checkout| checkout.state)
    }

    fn checkout_at(&self, dir: &Path) -> Option<Checkout> {
        self.with_store(|store| {
            store.checkouts.iter().find(|it| dir.starts_with(&it.root)).cloned()
        })
    }

    pub(crate) async fn work_tree(&self) -> Result<WorkTree> {
        step!(self, Step::ReadFiles, Reply::History(clone) => clone)
    }

    pub(super) async fn write(&self, changes: FileChanges) -> Result<()> {
        step!(self, Step::Write(changes), Reply::Done => ())
    }

    /// The files below `dir`, by their paths from there.
    async fn read(&self, dir: &Path) -> Result<BTreeMap<RepoPath, Arc<[u8]>>> {
        let (files, dir) = (self.work_tree().await?.files, folder(dir));
        let inside = |path: &RepoPath| dir.relative(path.as_str()).map(RepoPath::from);
        Ok(files.iter().filter_map(|(path, bytes)| Some((inside(path)?, bytes.clone()))).collect())
    }

    fn files_of(&self, id: ObjectId) -> Result<Files> {
        Ok(self.stored(id).map_err(ShellError::Git)?.files().cloned().unwrap_or_default())
    }
}

/// What a manifest says of `files`.
pub(crate) fn entries(files: &Files) -> Vec<File> {
    let entry = |(path, bytes): (&RepoPath, &Arc<[u8]>)| File {
        path: path.to_string(),
        kind: EntryKind::File,
        mode: Mode::Plain,
        size: bytes.len() as u64,
        sha256: Digest::of(bytes),
        target: String::new(),
    };
    files.iter().map(entry).collect()
}

fn within(limits: &Limits, files: &Files) -> Result<Vec<File>, InvalidOutputs> {
    let entries = entries(files);
    if entries.len() > limits.max_files {
        return Err(InvalidOutputs::TooManyFiles);
    }
    let bytes: u64 = entries.iter().map(|file| file.size).sum();
    if bytes > limits.max_bytes { Err(InvalidOutputs::TooManyBytes) } else { Ok(entries) }
}

fn below(dir: &RepoPath, files: &Files) -> Vec<(RepoPath, Arc<[u8]>)> {
    files.iter().map(|(path, bytes)| (dir.join(path.as_str()), Arc::clone(bytes))).collect()
}

fn in_mailbox(branch: &BranchName) -> Result<BranchName, String> {
    let is_inside = branch.as_str().starts_with(MAILBOX_PREFIX);
    is_inside.then(|| branch.clone()).ok_or_else(|| format!("{branch} is no branch of a mailbox"))
}

#[async_trait]
impl Mailbox for Ports {
    async fn list(&self, prefix: &str) -> Result<Vec<Tip>, RemoteError> {
        ask!(self, Request::Tips(prefix.into()), Reply::Tips(tips) => tips)
            .map_err(RemoteError::Unreachable)
    }

    async fn fetch(
        &self,
        branch: &BranchName,
        _: &[ObjectId],
    ) -> Result<Option<ObjectId>, RemoteError> {
        let branch = in_mailbox(branch).map_err(RemoteError::Unusable)?;
        ask!(self, Request::Fetch(branch), Reply::Fetched(tip) => tip.map(|tip| self.keep(&tip)))
            .map_err(RemoteError::Unreachable)
    }

    async fn open(
        &self,
        commit: ObjectId,
        limit: usize,
    ) -> Result<Result<Envelope, Malformed>, RemoteError> {
        Ok(match &self.stored(commit).map_err(RemoteError::Unusable)?.content {
            Content::Message(envelope, _) if envelope.body.len() > limit => {
                Err(Malformed::Oversize)
            }
            Content::Message(envelope, _) => Ok(envelope.clone()),
            _ => Err(Malformed::Unreadable),
        })
    }

    async fn stage(&self, envelope: &Envelope) -> Result<ObjectId, RemoteError> {
        if !is_message_name(&envelope.name) || envelope.signature.len() > MAX_SIGNATURE_BYTES {
            return Err(RemoteError::Unusable("this is no message".into()));
        }
        let [parent, tree] = [envelope.parent, envelope.outputs]
            .map(|id| id.map(|id| self.stored(id)).transpose().map_err(RemoteError::Unusable));
        Ok(self.keep(&Object::message(envelope.clone(), parent?, tree?)))
    }

    async fn swap(&self, moves: &[Move]) -> Vec<WriteOutcome> {
        let update = |Move { branch, expected, new }: &Move| {
            Ok(BranchUpdate {
                branch: in_mailbox(branch)?,
                expected: *expected,
                new: new.map(|id| self.stored(id)).transpose()?,
            })
        };
        let updates: Vec<Result<_, String>> = moves.iter().map(update).collect();
        let sent = Request::UpdateBranches(updates.iter().flatten().cloned().collect());
        let mut answers = ask!(self, sent, Reply::Swapped(outcomes) => outcomes.into_iter());
        let outcome = |update: Result<_, String>| match (update, &mut answers) {
            (Err(why), _) => WriteOutcome::Unknown(RemoteError::Unusable(why)),
            (Ok(_), Err(why)) => WriteOutcome::Unknown(RemoteError::Unreachable(why.clone())),
            (Ok(_), Ok(answers)) => answers.next().expect("each posting has an outcome"),
        };
        updates.into_iter().map(outcome).collect()
    }
}

#[async_trait]
impl Outputs for Ports {
    async fn capture(
        &self,
        dir: &Path,
        roots: &[String],
        limits: &Limits,
    ) -> Result<Captured, TransferError> {
        let holds = |root: &String, path: &RepoPath| {
            RepoPath::new(root.trim_end_matches('/')).relative(path.as_str()).is_some()
        };
        let mut files = self.read(dir).await?;
        files.retain(|path, _| roots.iter().any(|root| holds(root, path)));
        let lacks_root = !roots.iter().all(|root| files.keys().any(|path| holds(root, path)));
        let files = Files::new(files);
        let entries = within(limits, &files)?;
        Ok(Captured { entries, tree: self.keep(&Object::tree(files)), lacks_root })
    }

    async fn list(&self, tree: ObjectId, limits: &Limits) -> Result<Vec<Listed>, TransferError> {
        let entries = within(limits, &self.files_of(tree)?)?.into_iter();
        let listed = |File { path, kind, mode, size, .. }| Listed { path, kind, mode, size };
        Ok(entries.map(listed).collect())
    }

    async fn install(&self, dir: &Path, set: &Verified, how: Install) -> Result<(), TransferError> {
        let (manifest, dir) = (set.manifest(), folder(dir));
        let files = self.files_of(manifest.output_tree)?;
        if entries(&files) != manifest.entries {
            return Err(InvalidOutputs::ContentDigest.into());
        }
        let replaced = manifest.origin.roots.iter().filter(|_| how == Install::Replace);
        let removed = replaced.map(|root| dir.join(root)).collect();
        Ok(self.write(FileChanges { removed, added: below(&dir, &files) }).await?)
    }
}

#[async_trait]
impl Sources for Ports {
    async fn capture_state(
        &self,
        _: &Repository,
        untracked: &[RepoPath],
        kept_back: &[RepoPath],
        after: Lineage,
    ) -> Result<CapturedState> {
        let clone = self.work_tree().await?;
        let mut files = clone.files.clone();
        let is_tracked = |path: &RepoPath| clone.head.files.contains_key(path);
        files.edit().retain(|path, _| is_tracked(path) || untracked.contains(path));
        for path in kept_back {
            match clone.head.files.get(path) {
                Some(content) => files.edit().insert(path.clone(), content.clone()),
                None => files.edit().remove(path),
            };
        }
        let (tree, previous) =
            (Object::tree(files), after.previous.and_then(|id| self.stored(id).ok()));
        let commit = match previous {
            Some(previous) if previous.tree.as_ref().is_some_and(|it| it.id == tree.id) => {
                previous.id
            }
            previous => self.keep(&Object::state(tree, previous, clone.source)),
        };
        Ok(CapturedState { commit, withheld: Vec::new(), filtered: Vec::new() })
    }

    async fn changed_behind(
        &self,
        _: &Repository,
        state: ObjectId,
        planned: ObjectId,
        head: ObjectId,
    ) -> Result<Vec<RepoPath>> {
        let (clone, state) = (self.work_tree().await?, self.files_of(state)?);
        let [planned, head] = [planned, head]
            .map(|id| clone.find(id).map(|commit| commit.files.clone()).unwrap_or_default());
        let paths = head.keys().chain(planned.keys().filter(|path| !head.contains_key(*path)));
        let is_changed =
            |path: &&RepoPath| ![planned.get(*path), state.get(*path)].contains(&head.get(*path));
        Ok(paths.filter(is_changed).cloned().collect())
    }
}

#[async_trait]
impl WorkerStateDir for Ports {
    async fn read_record(&self) -> Result<Option<String>> {
        Ok(self.with_store(|store| store.record.clone()))
    }

    async fn write_record(&self, record: &str) -> Result<()> {
        self.write(FileChanges::default()).await?;
        self.with_store(|store| store.record = Some(record.into()));
        Ok(())
    }

    async fn check_out(&self, content: &SlotContent) -> Result<PathBuf> {
        let [(_, state)] = &content.states[..] else {
            return Err(ShellError::Git("only one repository is simulated".into()));
        };
        let (files, state) =
            (self.files_of(*state)?, self.stored(*state).map_err(ShellError::Git)?);
        let root = self.with_store(|store| {
            let is_free = |root: &PathBuf| store.checkouts.iter().all(|it| it.root != *root);
            let mut roots =
                (0..=store.checkouts.len()).map(|at| format!("/repo/tasks/{at}").into());
            let root = roots.find(is_free).unwrap_or_default();
            store.checkouts.push(Checkout {
                root: root.clone(),
                state,
                caches: content.caches.clone(),
            });
            root
        });
        let removed = content.outputs.iter().map(|it| folder(&root).join(it.as_str())).collect();
        self.write(FileChanges { removed, added: below(&folder(&root), &files) }).await?;
        Ok(root)
    }

    async fn changes(&self, checkout: &Path, except: &[RepoPath]) -> Result<SlotChanges> {
        let (now, slot) = (self.read(checkout).await?, self.checkout_at(checkout));
        let slot = slot.ok_or_else(|| ShellError::Git("no task has that checkout".into()))?;
        let tracked = slot.state.files().cloned().unwrap_or_default();
        let is_stray =
            |path: &&RepoPath| except.iter().all(|root| root.relative(path.as_str()).is_none());
        let edited = tracked.keys().filter(|path| now.get(*path) != tracked.get(*path));
        let new = now.keys().filter(|path| !tracked.contains_key(*path));
        let (edited, new) = (edited.filter(is_stray).cloned(), new.filter(is_stray).cloned());
        Ok(SlotChanges { edited: edited.collect(), new: new.collect() })
    }

    async fn vacate(&self, checkout: &Path) {
        let Some(slot) = self.checkout_at(checkout) else { return };
        let mut caches = BTreeMap::new();
        if !slot.caches.is_empty() {
            caches = self.read(checkout).await.unwrap_or_default();
            caches.retain(|path, _| slot.is_cache(path));
        }
        let added = below(&folder(checkout), &Files::new(caches));
        let _ = self.write(FileChanges { removed: vec![folder(checkout)], added }).await;
        self.with_store(|store| store.checkouts.retain(|it| it.root != checkout));
    }

    async fn make_room(&self, _: Option<&Path>, _: &str) -> bool {
        false
    }

    async fn tend(&self, _: u64) -> Result<()> {
        Ok(())
    }
}
