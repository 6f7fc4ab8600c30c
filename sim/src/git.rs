//! As much of git as a release can see: commits in a line with release commits merged in, a clone, and a remote.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use dispat_core::base::{BranchName, ObjectId, RefName, RepoPath, TagName};
use dispat_core::model::history::{self, CommitIndex, History, HistoryView};
use dispat_core::model::workspace::RepositoryId;
use dispat_core::ports::{
    BranchMove, Entry, Listed, PushOutcome, RecordPush, Rejection, Swap, WriteOutcome,
};

use crate::project::{Change, Package, build_script, is_ignored};
use crate::refs::is_lock;
use crate::shared::{Shared, object_id};

/// The one branch.
pub(crate) const BRANCH: &str = "main";

pub(crate) type Files = Shared<BTreeMap<RepoPath, Arc<[u8]>>>;

/// The files that only one side has, or that have other contents, by name.
pub(crate) fn differing<'a>(
    one: &'a Files,
    other: &'a Files,
) -> impl Iterator<Item = &'a RepoPath> {
    let all: BTreeSet<_> = one.keys().chain(other.keys()).collect();
    all.into_iter().filter(|file| one.get(*file) != other.get(*file))
}

#[derive(Debug)]
pub(crate) struct Commit {
    pub(crate) id: ObjectId,
    pub(crate) parent: Option<Arc<Commit>>,
    /// The release commits that it merges, the newest first. The parent of the last is on the line.
    pub(crate) merged: Vec<Arc<Commit>>,
    pub(crate) message: String,
    pub(crate) files: Files,
    /// What its author meant by it, for a checker that does not trust the planner.
    pub(crate) change: Option<Change>,
}

impl Commit {
    pub(crate) fn root() -> Arc<Self> {
        let message = "chore: start".to_owned();
        let id = object_id(&message);
        let files = Files::default();
        Arc::new(Self { id, parent: None, merged: Vec::new(), message, files, change: None })
    }

    /// A commit on top of this one. Two authors never make the same, as their timestamps differ.
    pub(crate) fn child(self: &Arc<Self>, author: &str, message: String, files: Files) -> Self {
        let id = object_id(&(self.id, author, &message, &files));
        let parent = Some(Arc::clone(self));
        Self { id, parent, merged: Vec::new(), message, files, change: None }
    }

    pub(crate) fn changed(self: &Arc<Self>, change: Change) -> Arc<Self> {
        let mut files = self.files.clone();
        files.edit().insert(change.package.source_file(), self.id.to_string().as_bytes().into());
        let child = self.child("developer", change.message(), files);
        Arc::new(Self { change: Some(change), ..child })
    }

    /// This commit, and then its ancestors.
    pub(crate) fn lineage(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        let line = std::iter::successors(Some(self), |commit| commit.parent.as_ref());
        line.flat_map(|commit| std::iter::once(commit).chain(&commit.merged))
    }

    pub(crate) fn parents(&self) -> impl Iterator<Item = ObjectId> {
        self.parent.iter().chain(self.merged.first()).map(|parent| parent.id)
    }

    /// The merge of `ours` into this commit, unless both have changed a file, which is then named.
    pub(crate) fn merge(
        self: &Arc<Self>,
        ours: &Arc<Self>,
        author: &str,
        message: String,
    ) -> Result<Self, RepoPath> {
        let merged: Vec<_> =
            ours.lineage().take_while(|it| !self.reaches(it.id)).cloned().collect();
        let base = merged.last().and_then(|oldest| oldest.parent.as_ref()).unwrap_or(ours);
        let mut files = self.files.clone();
        let changed = ours.files.iter().filter(|(file, new)| base.files.get(*file) != Some(new));
        for (file, contents) in changed {
            let old = files.edit().insert(file.clone(), Arc::clone(contents));
            if old.is_some_and(|old| old != *contents && base.files.get(file) != Some(&old)) {
                return Err(file.clone());
            }
        }
        let merge = self.child(author, message, files);
        Ok(Self { id: object_id(&(merge.id, ours.id)), merged, ..merge })
    }

    pub(crate) fn reaches(self: &Arc<Self>, id: ObjectId) -> bool {
        self.lineage().any(|commit| commit.id == id)
    }
}

impl Hash for Commit {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

/// The clone that one run works in.
#[derive(Debug, Clone, Hash)]
pub(crate) struct WorkTree {
    pub(crate) head: Arc<Commit>,
    /// The commit of the remote that it stands on. Only its own release commits come after that.
    pub(crate) source: ObjectId,
    pub(crate) tags: Shared<BTreeMap<TagName, Arc<Commit>>>,
    pub(crate) files: Files,
    /// Commits that it has fetched or merged, and that no ref names.
    pub(crate) loose: Vec<Arc<Commit>>,
}

impl WorkTree {
    pub(crate) fn find(&self, id: ObjectId) -> Option<&Arc<Commit>> {
        let tips = std::iter::once(&self.head).chain(self.tags.values()).chain(&self.loose);
        tips.flat_map(Commit::lineage).find(|commit| commit.id == id)
    }

    /// The files that differ from `HEAD` and are not ignored.
    pub(crate) fn uncommitted(&self) -> impl Iterator<Item = &RepoPath> {
        differing(&self.files, &self.head.files).filter(|file| !is_ignored(file))
    }

    /// What the planner is given.
    pub(crate) fn history(&self, repository: RepositoryId, view: &HistoryView) -> History {
        let head = view.head_of(repository).and_then(|id| self.find(id)).unwrap_or(&self.head);
        let position = |id| head.lineage().position(|commit| commit.id == id).map(CommitIndex);
        let commits = head.lineage().map(|commit| history::Commit {
            id: commit.id,
            parents: commit.parents().filter_map(position).collect(),
            message: commit.message.clone().into_bytes(),
            is_empty: false,
            author: Box::default(),
            paths: Vec::new(),
        });
        let mut history = History { commits: commits.collect(), ..History::default() };
        for (name, target) in &*self.tags {
            if let Some(commit) = history.find(target.id) {
                let created = target.lineage().count().try_into().unwrap_or(i64::MAX);
                history.tags.push(history::Tag { name: name.clone(), commit, created });
            }
        }
        history.retag(repository, view);
        history
    }
}

/// What a ref of the remote holds.
#[derive(Debug, Clone, Hash)]
enum Object {
    Document(Entry),
    Commit(Arc<Commit>),
}

impl Object {
    fn id(&self) -> ObjectId {
        match self {
            Self::Document(entry) => entry.revision,
            Self::Commit(commit) => commit.id,
        }
    }
}

/// A ref has gone from one object to another.
#[derive(Debug, Clone, Hash)]
pub(crate) struct RefChange {
    pub(crate) name: RefName,
    pub(crate) old: Option<ObjectId>,
    pub(crate) new: Option<ObjectId>,
}

/// The remote that all runs share.
#[derive(Debug, Clone, Hash)]
pub(crate) struct Origin {
    tip: Arc<Commit>,
    /// Every ref but the branch.
    refs: BTreeMap<RefName, Object>,
}

impl Origin {
    pub(crate) fn new(tip: Arc<Commit>, tags: impl Iterator<Item = TagName>) -> Self {
        let mut origin = Self { tip, refs: BTreeMap::new() };
        tags.for_each(|tag| origin.tag(&tag, Arc::clone(&origin.tip)));
        origin
    }

    pub(crate) fn tag(&mut self, name: &TagName, commit: Arc<Commit>) {
        self.refs.insert(name.to_ref(), Object::Commit(commit));
    }

    pub(crate) fn tip(&self) -> &Arc<Commit> {
        &self.tip
    }

    /// Whether a fresh clone would be the same as `clone`, which has not been worked in.
    pub(crate) fn is_current(&self, clone: &WorkTree) -> bool {
        let cloned = clone.tags.iter().map(|(name, commit)| (name.clone(), commit.id));
        clone.head.id == self.tip.id
            && self.tags().map(|(name, commit)| (name, commit.id)).eq(cloned)
    }

    pub(crate) fn merge(&mut self, change: Change) {
        self.tip = self.tip.changed(change);
    }

    /// Puts a commit on the branch that rewrites the source of `package`, and calls for no release.
    pub(crate) fn refactor(&mut self, package: Package) {
        let files = self.tip.changed(Change { package, propagates: false }).files.clone();
        self.advance(self.tip.child("developer", format!("refactor({package}): less"), files));
    }

    /// Puts a commit on the branch that changes how every package is built, and calls for no release.
    pub(crate) fn change_build_script(&mut self) {
        let mut files = self.tip.files.clone();
        files.edit().insert(build_script(), self.tip.id.to_string().as_bytes().into());
        self.advance(self.tip.child("developer", "build: another way".into(), files));
    }

    pub(crate) fn advance(&mut self, tip: Commit) {
        self.tip = Arc::new(tip);
    }

    /// The tip of the one other branch, which is that of the proposal.
    pub(crate) fn proposal(&self) -> Option<&Arc<Commit>> {
        self.refs.iter().find_map(|(name, object)| match object {
            Object::Commit(commit) if name.as_tag().is_none() => Some(commit),
            _ => None,
        })
    }

    pub(crate) fn move_branch(
        &mut self,
        update: &BranchMove,
        clone: &WorkTree,
        changes: &mut Vec<RefChange>,
    ) -> WriteOutcome {
        let (name, held) = (update.branch.to_ref(), self.revision(&update.branch.to_ref()));
        if held != update.expected && (held != update.new || held.is_none()) {
            return WriteOutcome::Rejected(Rejection::Stale);
        }
        let new = update.new.and_then(|commit| clone.find(commit)).cloned();
        self.set(name, new.map(Object::Commit), changes);
        WriteOutcome::Landed
    }

    /// The tags that point at commits.
    pub(crate) fn tags(&self) -> impl Iterator<Item = (TagName, &Arc<Commit>)> {
        self.refs.iter().filter_map(|(name, object)| match object {
            Object::Commit(commit) => Some((name.as_tag()?, commit)),
            Object::Document(_) => None,
        })
    }

    pub(crate) fn fresh_clone(&self) -> WorkTree {
        let tags = self.tags().map(|(name, commit)| (name, Arc::clone(commit)));
        let tags = Shared::new(tags.collect());
        let head = Arc::clone(&self.tip);
        WorkTree { files: head.files.clone(), source: head.id, head, tags, loose: Vec::new() }
    }

    /// Brings `refs` into `clone`, where no tag is moved.
    pub(crate) fn download(&self, refs: &[RefName], clone: &mut WorkTree) {
        for name in refs {
            match (name.as_tag(), self.refs.get(name)) {
                (Some(tag), Some(Object::Commit(commit))) => {
                    clone.tags.edit().entry(tag).or_insert_with(|| Arc::clone(commit));
                }
                (None, Some(Object::Commit(commit))) => clone.loose.push(Arc::clone(commit)),
                _ => clone.loose.push(Arc::clone(&self.tip)),
            }
        }
    }

    pub(crate) fn read_all(&self, prefixes: &[String]) -> Vec<(RefName, Entry)> {
        let listed = self.list(prefixes).into_iter();
        listed.filter_map(|it| Some((it.name.clone(), self.read(&it.name)?))).collect()
    }

    /// The release locks that are held.
    pub(crate) fn locks(&self) -> impl Iterator<Item = (&RefName, ObjectId)> {
        self.refs.iter().filter(|(name, _)| is_lock(name)).map(|(name, lock)| (name, lock.id()))
    }

    pub(crate) fn revision(&self, name: &RefName) -> Option<ObjectId> {
        self.refs.get(name).map(Object::id)
    }

    pub(crate) fn read(&self, name: &RefName) -> Option<Entry> {
        let bare = |revision| Entry { revision, document: "".into() };
        match self.refs.get(name) {
            Some(Object::Document(entry)) => Some(entry.clone()),
            Some(Object::Commit(commit)) => Some(bare(commit.id)),
            None => (name.as_str().strip_prefix(RefName::BRANCHES) == Some(BRANCH))
                .then(|| bare(self.tip.id)),
        }
    }

    pub(crate) fn list(&self, prefixes: &[String]) -> Vec<Listed> {
        let branch = BranchName::new(BRANCH).to_ref();
        let refs = self.refs.iter().map(|(name, object)| (name, object.id()));
        let mut listed: Vec<_> = (refs.chain([(&branch, self.tip.id)]))
            .filter(|(name, _)| prefixes.iter().any(|prefix| name.as_str().starts_with(prefix)))
            .map(|(name, revision)| Listed { name: name.clone(), revision, target: revision })
            .collect();
        listed.sort_by(|a, b| a.name.cmp(&b.name));
        listed
    }

    pub(crate) fn swap(&mut self, swap: &Swap, changes: &mut Vec<RefChange>) -> WriteOutcome {
        if !swap.is_admitted_by(self.revision(&swap.name)) {
            return WriteOutcome::Rejected(Rejection::Stale);
        }
        self.set(swap.name.clone(), swap.new.clone().map(Object::Document), changes);
        WriteOutcome::Landed
    }

    /// Takes all of `push` or none of it. The commits come from `clone`.
    pub(crate) fn push(
        &mut self,
        push: &RecordPush,
        clone: &WorkTree,
        changes: &mut Vec<RefChange>,
    ) -> PushOutcome {
        let targets: Option<Vec<_>> =
            push.tags.iter().map(|tag| clone.tags.get(&tag.name)).collect();
        let branch = push.branch.as_ref();
        let tip = branch.map_or(Some(&self.tip), |(_, commit)| clone.find(*commit)).cloned();
        let (Some(tip), Some(targets)) = (tip, targets) else {
            return PushOutcome::Refused("src refspec does not match any".into());
        };
        if !tip.reaches(self.tip.id) {
            return PushOutcome::BranchMoved;
        }
        let in_the_way = |force| {
            let differs =
                |name: &TagName, id| self.revision(&name.to_ref()).is_some_and(|old| old != id);
            let tags = push.tags.iter().zip(&targets);
            tags.filter(|(tag, target)| tag.force == force && differs(&tag.name, target.id))
                .map(|(tag, _)| tag.name.clone())
                .collect::<Vec<_>>()
        };
        let (kept, overwritten) = (in_the_way(false), in_the_way(true));
        if !kept.is_empty() {
            return PushOutcome::TagsExist(kept);
        }
        self.tip = tip;
        for (tag, target) in push.tags.iter().zip(targets) {
            self.set(tag.name.to_ref(), Some(Object::Commit(Arc::clone(target))), changes);
        }
        PushOutcome::Landed { overwritten }
    }

    fn set(&mut self, name: RefName, object: Option<Object>, changes: &mut Vec<RefChange>) {
        let new = object.as_ref().map(Object::id);
        let old = match object {
            Some(object) => self.refs.insert(name.clone(), object),
            None => self.refs.remove(&name),
        };
        let old = old.as_ref().map(Object::id);
        if old != new {
            changes.push(RefChange { name, old, new });
        }
    }
}
