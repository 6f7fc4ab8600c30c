//! One repository, as it was read for its [`History`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dispat_core::base::{RefName, RepoPath, TagName};
use dispat_core::model::history::{Commit, CommitIndex, History, Tag, Unreleased};
use dispat_core::model::workspace::{RepositoryId, Workspace};
use dispat_core::planning::folder_history::{FolderTracker, SharedFile};
use gix::ObjectId;
use gix::hashtable::HashMap;

use super::changes::{Changes, Comparison};
use super::outline::Outline;
use super::promisor;
use super::reader::{Reader, Step, TopTrees};
use crate::git::local::{LocalError, LocalRepo, StoredCommit, Walk, damaged, from_gix, to_gix};
use crate::threads::{joined, off_thread};

/// Its commits are counted from its own `HEAD`, wherever they stand in the history of a fleet.
pub(super) struct Loaded {
    dir: PathBuf,
    /// Where `dir` lies in the work tree.
    place: RepoPath,
    pub(super) store: LocalRepo,
    /// The tree of each commit.
    pub(super) trees: Vec<ObjectId>,
    /// The tags that lead to other commits.
    pub(super) other_tags: BTreeMap<TagName, dispat_core::base::ObjectId>,
}

/// The commit from which a history is read.
pub(super) enum Tip {
    /// The one that is checked out, if there is one.
    Head,
    Commit(ObjectId),
    /// One that has yet to be made.
    Unmade(StoredCommit),
}

impl Loaded {
    /// Reads every commit that `head`, or else `HEAD`, reaches in the repository around `dir`, and the
    /// tags on them.
    pub(super) async fn read(
        dir: &Path,
        head: Option<dispat_core::base::ObjectId>,
    ) -> Result<(Self, History), LocalError> {
        let store = LocalRepo::open(dir).await?;
        if store.is_cut_off() {
            let (place, dir) = (place_of(&store, dir)?, dir.to_owned());
            let history = History { is_shallow: true, ..History::default() };
            let (trees, other_tags) = Default::default();
            return Ok((Self { dir, place, store, trees, other_tags }, history));
        }
        Self::read_from(store, dir, head.as_ref().map(to_gix).map_or(Tip::Head, Tip::Commit)).await
    }

    /// The same from `tip`. A shallow clone is read as far as it goes, as if that were all.
    pub(super) async fn read_from(
        store: LocalRepo,
        dir: &Path,
        tip: Tip,
    ) -> Result<(Self, History), LocalError> {
        let (place, dir) = (place_of(&store, dir)?, dir.to_owned());
        let checked_out = store.refs().head().await?;
        let head = checked_out.commit.as_ref().map(to_gix);
        let branches = vec![checked_out.branch];
        let tags = store.refs().list(RefName::TAGS).await?;
        off_thread(move || {
            // A monorepo has about as many tags as commits, and each is an object to unpack.
            let (walked, peeled) = std::thread::scope(|scope| {
                let peeled = scope.spawn(|| {
                    let mut objects = store.objects();
                    tags.iter().map(|tag| objects.peel_tag(tag)).collect::<Result<Vec<_>, _>>()
                });
                let start = match tip {
                    Tip::Head => Walk::new(&store, head),
                    Tip::Commit(id) => Walk::new(&store, Some(id)),
                    Tip::Unmade(commit) => Ok(Walk::from_unstored(&store, commit)),
                };
                (start.and_then(walk), joined(peeled))
            });
            let Walked { commits, trees, positions } = walked?;
            let mut history = History { commits, branches, ..History::default() };
            let mut other_tags = BTreeMap::new();
            for (tag, peeled) in tags.into_iter().zip(peeled?) {
                let name = tag.name.as_str().into();
                match positions.get(&peeled.id) {
                    Some(&commit) => {
                        history.tags.push(Tag { name, commit, created: peeled.created })
                    }
                    None => drop(other_tags.insert(name, from_gix(&peeled.id))),
                }
            }
            Ok((Self { dir, place, store, trees, other_tags }, history))
        })
        .await
    }

    /// What each of `commits` changes in the packages of this repository, which is `id`, and which of
    /// those packages are new.
    pub(super) async fn changes(
        &self,
        (workspace, history): (&Workspace, &History),
        id: RepositoryId,
        commits: &[CommitIndex],
        unreleased: &Unreleased,
    ) -> Result<Changes, LocalError> {
        let needs_folders =
            unreleased.may_reach_new_packages || unreleased.names_released_packages();
        if self.trees.is_empty() || commits.is_empty() && !needs_folders {
            return Ok(Changes::default());
        }
        let trees = TopTrees { head: history.commits_of(id).start, trees: self.trees.clone() };
        let with_step = |&commit: &CommitIndex| {
            let old = history[commit].parents.first().map(|parent| trees.of(*parent));
            (commit, Step { old, new: Some(trees.of(commit)) })
        };
        let repository = workspace.repositories.get(id.0).cloned().unwrap_or_default();
        let locate = |file: SharedFile| {
            let path = self.place.join(repository.local(&file.path).as_str());
            (file, path)
        };
        let comparison = Comparison {
            commits: commits.iter().map(with_step).collect(),
            trees,
            outline: Outline::of(workspace, id, self.place.clone()),
            tracker: FolderTracker::new((workspace, history), id, &self.place, unreleased.clone()),
            shared: SharedFile::all(workspace, id).into_iter().map(locate).collect(),
        };
        self.compare(comparison).await
    }

    /// Runs `comparison` on another thread. If it misses objects, they are fetched and it runs again.
    ///
    /// What is fetched can show that more is missing. This ends, since nothing is asked for twice.
    async fn compare(&self, comparison: Comparison) -> Result<Changes, LocalError> {
        let comparison = Arc::new(comparison);
        let mut store = self.store.clone();
        let mut fetched = gix::hashtable::HashSet::default();
        loop {
            let comparison = Arc::clone(&comparison);
            let (done, mut missing) = off_thread(move || {
                let mut reader = Reader::new(&store);
                comparison.run(&mut reader).map(|done| (done, reader.missing))
            })
            .await?;
            missing.sort_unstable();
            missing.dedup();
            if missing.is_empty() {
                return Ok(done);
            }
            if let Some(id) = missing.iter().find(|id| !fetched.insert(**id)) {
                return Err(damaged(*id, "it is missing"));
            }
            promisor::fetch(&self.store, &self.dir, &missing).await?;
            store = LocalRepo::open(&self.dir).await?;
        }
    }

    /// The commits of `<start>..HEAD` in this repository, which is `id`, in the order of the history.
    pub(super) fn since(
        &self,
        history: &History,
        id: RepositoryId,
        start: Option<ObjectId>,
    ) -> Result<Vec<CommitIndex>, LocalError> {
        let positions: std::collections::HashMap<_, usize> =
            history.commits_of(id).map(|at| (history.commits[at].id, at)).collect();

        // The revision may lie on another branch. Only the commits of that one are read here.
        let mut objects = self.store.objects();
        let (mut aside, mut met) = (Vec::from_iter(start), gix::hashtable::HashSet::default());
        let mut behind = Vec::new();
        while let Some(id) = aside.pop() {
            if let Some(at) = positions.get(&from_gix(&id)) {
                behind.push(CommitIndex(*at));
            } else if met.insert(id) {
                aside.extend(objects.commit(id)?.parents);
            }
        }
        let mut is_behind = vec![false; history.commits.len()];
        while let Some(commit) = behind.pop() {
            if !std::mem::replace(&mut is_behind[commit.0], true) {
                behind.extend(&history[commit].parents);
            }
        }
        Ok(history.commits_of(id).filter(|at| !is_behind[*at]).map(CommitIndex).collect())
    }
}

/// The path of `folder` from the top of the work tree.
fn place_of(store: &LocalRepo, folder: &Path) -> Result<RepoPath, LocalError> {
    let real = |path: &Path| {
        path.canonicalize().map_err(|cause| LocalError::unreadable(path.display(), cause))
    };
    let outside = || LocalError::NotARepository(folder.to_owned());
    let top = real(store.repository().workdir().ok_or_else(outside)?)?;
    let folder = real(folder)?;
    let segments = folder.strip_prefix(top).map_err(|_| outside())?.iter();
    Ok(segments.fold(RepoPath::default(), |path, name| path.join(&name.to_string_lossy())))
}

struct Walked {
    commits: Vec<Commit>,
    trees: Vec<ObjectId>,
    positions: HashMap<ObjectId, CommitIndex>,
}

fn walk(mut walk: Walk) -> Result<Walked, LocalError> {
    let mut found = Vec::new();
    while let Some(commit) = walk.next_commit()? {
        found.push(commit);
    }
    let positions: HashMap<_, _> =
        found.iter().enumerate().map(|(at, commit)| (commit.id, CommitIndex(at))).collect();
    let trees: Vec<_> = found.iter().map(|commit| commit.tree).collect();
    let commits = found.into_iter().map(|commit| Commit {
        id: from_gix(&commit.id),
        parents: commit.parents.iter().map(|parent| positions[parent]).collect(),
        is_empty: match commit.parents.first() {
            Some(parent) => trees[positions[parent].0] == commit.tree,
            None => commit.tree.is_empty_tree(),
        },
        message: commit.message,
        author: commit.author,
        paths: Vec::new(),
    });
    Ok(Walked { commits: commits.collect(), trees, positions })
}
