//! What the planner knows of a repository: the commits that HEAD reaches and the tags on them.
//!
//! # Changed paths
//!
//! Comparing trees costs more than everything else in a plan, and only some commits need it: the
//! unreleased ones that leave their scope to the files they touch. So a loader leaves
//! [`Commit::paths`] empty, asks a `plan::Draft` which commits need theirs, and finishes the draft
//! with those alone.
//!
//! A history built in memory carries its paths, and goes to `plan::plan`.
//!
//! ```
//! # use dispat_core::model::history::History;
//! let mut history = History::default();
//! history.commit("feat: tabs", &["libs/ui/tabs.rs"]);
//! history.tag("ui@1.0.0");
//! history.commit("fix(ui): focus", &[]);
//! assert_eq!(history.commits[0].message, b"fix(ui): focus");
//! assert_eq!(history[history.tags[0].commit].message, b"feat: tabs");
//! ```

mod places;
mod unreleased;

use std::ops::{Index, Range};

pub use places::Places;
pub use unreleased::Unreleased;

use crate::base::{BranchName, ObjectId, RepoPath, TagName};
use crate::model::workspace::{Baseline, RepositoryId};

/// The commits and tags of one repository, or of a [fleet](Self::of_fleet). Every [`CommitIndex`] in it is in range.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct History {
    /// HEAD and its ancestors, as `git log` lists them. None in a repository without commits.
    ///
    /// HEAD is first, but the order is by date: a parent may stand before one of its children.
    pub commits: Vec<Commit>,
    /// The tags that lead to those commits, in any order.
    pub tags: Vec<Tag>,
    /// Whether the clone was cut off, at some depth or by grafts. Nothing else is read if it was.
    pub is_shallow: bool,
    /// The branch that is checked out in each repository. A detached `HEAD` has none.
    pub branches: Vec<Option<BranchName>>,
    /// In a fleet, the share of each repository.
    pub parts: Vec<Part>,
    /// In a fleet, the baselines that are known beforehand. One whose revision names nothing has none.
    pub baselines: Vec<Baseline<Option<ObjectId>>>,
}

/// One repository in the history of a fleet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    pub(crate) commits: Range<usize>,
    pub(crate) tags: Range<usize>,
    pub(crate) is_shallow: bool,
}

/// The commit that a commit of a fleet pins at a path of its repository, if it has a submodule there.
pub type Pins<'a> = dyn Fn(CommitIndex, &RepoPath) -> Option<ObjectId> + 'a;

/// A position in [`History::commits`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommitIndex(pub usize);

/// The files that a commit adds, changes or deletes against its first parent, in any order.
///
/// A root commit adds all its files, and a rename counts as both paths. Files outside the workspace
/// root are left out. So may be files outside every package, and a folder whose files all count for
/// one package may stand for them. A change to an entry of a `SharedFile` adds a path for each
/// package that inherits the entry. A file of a package that has moved since has the path that it
/// would have today, which a `FolderTracker` finds.
pub type ChangedPaths = Vec<RepoPath>;

/// One commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    /// Its hash.
    pub id: ObjectId,
    /// Its parents, the first one first.
    pub parents: Vec<CommitIndex>,
    /// Its message: converted to UTF-8 if the commit names another encoding, else as stored.
    pub message: Vec<u8>,
    /// The name of its author.
    pub author: Box<str>,
    /// Whether it changes no file at all against its first parent, in the workspace or outside.
    pub is_empty: bool,
    /// What it changes, in a history that carries its paths.
    pub paths: ChangedPaths,
}

/// One tag, annotated or lightweight.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tag {
    /// Its name.
    pub name: TagName,
    /// The commit it leads to.
    pub commit: CommitIndex,
    /// When it was made, in Unix seconds. A lightweight tag has its commit's committer date.
    pub created: i64,
}

/// A view of a repository other than that of its checkout.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HistoryView {
    /// The commit to take for the `HEAD` of one repository.
    pub head: Option<(RepositoryId, ObjectId)>,
    /// Tags that have yet to be written, the oldest first.
    pub tags: Vec<(RepositoryId, TagName, ObjectId)>,
    /// Tags of the checkout to leave out.
    pub hidden: Vec<(RepositoryId, TagName)>,
    /// What the releases of those tags have included of other repositories.
    pub baselines: Vec<Baseline<Option<ObjectId>>>,
}

impl HistoryView {
    /// The commit to take for the `HEAD` of `repository`, unless that is to be read.
    pub fn head_of(&self, repository: RepositoryId) -> Option<ObjectId> {
        self.head.filter(|(id, _)| *id == repository).map(|(_, commit)| commit)
    }
}

impl History {
    /// The histories of all repositories of a fleet, in the workspace's order, one after the other.
    pub fn of_fleet(members: Vec<Self>, baselines: Vec<Baseline<Option<ObjectId>>>) -> Self {
        let mut all = Self { baselines, ..Self::default() };
        all.commits.reserve(members.iter().map(|member| member.commits.len()).sum());
        for Self { mut commits, mut tags, is_shallow, branches, .. } in members {
            all.branches.push(branches.into_iter().next().flatten());
            let (first_commit, first_tag) = (all.commits.len(), all.tags.len());
            let parents = commits.iter_mut().flat_map(|commit| &mut commit.parents);
            for index in parents.chain(tags.iter_mut().map(|tag| &mut tag.commit)) {
                index.0 += first_commit;
            }
            all.commits.append(&mut commits);
            all.tags.append(&mut tags);
            let (commits, tags) = (first_commit..all.commits.len(), first_tag..all.tags.len());
            all.parts.push(Part { commits, tags, is_shallow });
            all.is_shallow |= is_shallow;
        }
        all
    }

    /// The repository that has `commit`.
    pub fn repository_of(&self, commit: CommitIndex) -> RepositoryId {
        RepositoryId(self.parts.partition_point(|part| part.commits.end <= commit.0))
    }

    /// Where the commits of `repository` stand, its HEAD first.
    pub fn commits_of(&self, repository: RepositoryId) -> Range<usize> {
        self.parts.get(repository.0).map_or(0..self.commits.len(), |part| part.commits.clone())
    }

    pub(crate) fn tags_of(&self, repository: RepositoryId) -> &[Tag] {
        self.parts.get(repository.0).map_or(&self.tags, |part| &self.tags[part.tags.clone()])
    }

    /// Gives the history of `repository` the tags that are seen from `view`.
    pub fn retag(&mut self, repository: RepositoryId, view: &HistoryView) {
        self.tags.retain(|tag| !view.hidden.contains(&(repository, tag.name.clone())));
        let mut created = self.tags.iter().map(|tag| tag.created).max().unwrap_or(0);
        for (_, name, commit) in view.tags.iter().filter(|(id, ..)| *id == repository) {
            created = created.saturating_add(1);
            let tag = self.find(*commit).map(|commit| Tag { name: name.clone(), commit, created });
            self.tags.extend(tag);
        }
    }
}

impl Index<CommitIndex> for History {
    type Output = Commit;

    fn index(&self, commit: CommitIndex) -> &Commit {
        &self.commits[commit.0]
    }
}

/// Building a small history in memory. Each commit shifts every index, and is as slow as that.
impl History {
    /// Puts a commit on top of HEAD, and returns the id made up for it.
    pub fn commit(&mut self, message: impl Into<Vec<u8>>, paths: &[&str]) -> ObjectId {
        let head = self.commits.first().map(|head| head.id);
        self.commit_on(head.as_slice(), message, paths)
    }

    /// Makes a child of `parents` the new HEAD. A branch left behind must be merged later.
    pub(crate) fn commit_on(
        &mut self,
        parents: &[ObjectId],
        message: impl Into<Vec<u8>>,
        paths: &[&str],
    ) -> ObjectId {
        let id = made_up_id(self.commits.len());
        let parents = parents.iter().filter_map(|parent| self.find(*parent)).collect();
        let is_empty = paths.is_empty();
        let paths = paths.iter().map(|path| RepoPath::new(*path)).collect();
        let (message, author) = (message.into(), Box::default());
        self.commits.insert(0, Commit { id, parents, message, author, is_empty, paths });
        let parents = self.commits.iter_mut().flat_map(|commit| &mut commit.parents);
        for index in parents.chain(self.tags.iter_mut().map(|tag| &mut tag.commit)) {
            index.0 += 1;
        }
        id
    }

    /// Puts a tag on HEAD, later than every other tag.
    ///
    /// # Panics
    ///
    /// If there is no commit yet.
    pub fn tag(&mut self, name: impl Into<TagName>) {
        assert!(!self.commits.is_empty(), "a tag needs a commit");
        let created = self.tags.iter().map(|tag| tag.created + 1).max().unwrap_or(0);
        self.tags.push(Tag { name: name.into(), commit: CommitIndex(0), created });
    }

    /// Where the commit `id` stands, if HEAD reaches it. This looks through all commits.
    pub fn find(&self, id: ObjectId) -> Option<CommitIndex> {
        self.commits.iter().position(|commit| commit.id == id).map(CommitIndex)
    }
}

/// An id whose first digits already tell it from its neighbours, as those of a real hash do.
fn made_up_id(number: usize) -> ObjectId {
    let scattered = (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes();
    ObjectId::from(std::array::from_fn(|at| scattered[at % scattered.len()]))
}
