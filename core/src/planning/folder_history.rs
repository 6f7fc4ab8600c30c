//! Following the folders of packages back through the unreleased commits.
//!
//! The walk goes from children to parents, and hands each parent the places that the packages had in
//! it. Comparing every commit with its parents would take too long in a long history, so only these
//! are compared:
//!
//! - the newest `RECENT` commits,
//! - the commits after one that names a package whose folder it lacks, and
//! - the unreleased commits of the *followed* packages: those that had no release yet, and those whose
//!   folder at their last release was absent or held something else.

mod inherited;
mod moves;

use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

pub(crate) use inherited::inherited_path;
pub use inherited::{InheritedValues, SharedFile};
use moves::MoveDetector;
pub use moves::{Blobs, FileChange};

use crate::base::RepoPath;
use crate::model::history::{CommitIndex, History, Places, Unreleased};
use crate::model::workspace::{PackageId, RepositoryId, Versioning, Workspace};
use crate::planning::commit_graph::children_first;

/// In so many commits, even a move that was undone later is found.
const RECENT: usize = 500;

/// Reads a repository for a [`FolderTracker`].
pub trait Trees: Blobs {
    /// Compares the folders of `places` in the two commits of `edge`.
    fn compare_folders(
        &mut self,
        edge: Edge,
        places: &Places,
    ) -> Result<FolderChanges, Self::Error>;

    /// Every file that differs between the two commits of `edge`.
    fn compare_files(&mut self, edge: Edge) -> Result<Vec<FileChange>, Self::Error>;
}

/// A commit and one of its parents.
#[derive(Debug, Clone, Copy)]
pub struct Edge {
    /// The later commit.
    pub child: CommitIndex,
    /// The earlier commit.
    pub parent: CommitIndex,
}

/// How the folders of the packages differ along an [`Edge`].
#[derive(Debug, Default)]
pub struct FolderChanges {
    /// The packages whose folder only the child has.
    pub added: Vec<PackageId>,
    /// The packages whose folder only the parent has.
    pub deleted: Vec<PackageId>,
    /// Whether a manifest differs in a folder that both have, as it does if the folder changed hands.
    pub has_changed_manifest: bool,
}

/// A package whose folder is to be looked at before the walk, to see whether it must be followed.
#[derive(Debug, Clone)]
pub struct Probe {
    /// The package.
    pub package: PackageId,
    /// Its folder in the checkout, from the top of the work tree.
    pub folder: RepoPath,
    /// Its last stable release.
    pub release: Option<CommitIndex>,
    /// The earliest commit that names it, and that only other packages have yet to release.
    pub first_named: Option<CommitIndex>,
}

/// What is needed to follow the packages of one repository. It borrows nothing, so that another
/// thread can do the walk.
pub struct FolderTracker {
    /// Where the repository's `HEAD` stands in the history. Its other commits follow.
    head: usize,
    parents: Vec<Vec<CommitIndex>>,
    unreleased: Unreleased,
    today: Arc<Places>,
    own: FixedBitSet,
    probes: Vec<Probe>,
}

/// Where the packages were at each commit, as a walk has found it.
pub struct FolderHistory {
    head: usize,
    layouts: Vec<Arc<Layout>>,
    /// Each new package with the last commit before its folder. It may have one on several branches.
    pub new_packages: Vec<(CommitIndex, PackageId)>,
}

/// The packages at one commit.
#[derive(Clone)]
struct Layout {
    places: Arc<Places>,
    /// The packages that the commit does not have.
    absent: FixedBitSet,
}

impl FolderTracker {
    /// The tracker of the repository `id`, whose root lies at `root` in its work tree.
    pub fn new(
        (workspace, history): (&Workspace, &History),
        id: RepositoryId,
        root: &RepoPath,
        unreleased: Unreleased,
    ) -> Self {
        let commits = history.commits_of(id);
        let today = Places::today(workspace, id, root);
        let mut own = FixedBitSet::with_capacity(workspace.packages.len());
        let mut probes = Vec::new();
        for (folder, packages) in today.folders() {
            for &package in packages {
                own.insert(package.0);
                // All commits stay unreleased for a package that is never released.
                if workspace[package].versioning != Versioning::None {
                    let release = unreleased.starts[package.0];
                    let first_named =
                        unreleased.first_named[package.0].filter(|it| commits.contains(&it.0));
                    probes.push(Probe { package, folder: folder.clone(), release, first_named });
                }
            }
        }
        let parents =
            history.commits[commits.clone()].iter().map(|it| it.parents.clone()).collect();
        Self { head: commits.start, parents, unreleased, today: Arc::new(today), own, probes }
    }

    /// Where the packages are in the checkout.
    pub fn today(&self) -> &Places {
        &self.today
    }

    /// The packages to look at first.
    pub fn probes(&self) -> &[Probe] {
        &self.probes
    }

    /// The commits that each package has yet to release.
    pub fn unreleased(&self) -> &Unreleased {
        &self.unreleased
    }

    /// Finds where the packages were. `followed` are those that their [`Probe`] has left in doubt.
    /// Those that are `named_early` have no folder at [`Probe::first_named`].
    pub fn walk<T: Trees>(
        &self,
        followed: &[PackageId],
        named_early: &[PackageId],
        trees: &mut T,
    ) -> Result<FolderHistory, T::Error> {
        let mut walk = Walk::new(self, followed, named_early);
        let parents = |at: usize| self.parents[at].iter().map(|parent| parent.0 - self.head);
        for at in children_first(self.parents.len(), parents) {
            walk.visit(at, trees)?;
        }
        Ok(walk.finish())
    }
}

impl FolderHistory {
    /// Where the packages were at `commit`.
    pub fn places(&self, commit: CommitIndex) -> &Places {
        &self.layouts[commit.0 - self.head].places
    }

    /// Whether `package` is new, and `commit` does not have it yet.
    pub fn lacks(&self, commit: CommitIndex, package: PackageId) -> bool {
        self.layouts[commit.0 - self.head].absent.contains(package.0)
            && self.new_packages.iter().any(|(_, new)| *new == package)
    }
}

struct Walk<'a> {
    tracker: &'a FolderTracker,
    followed: FixedBitSet,
    named_early: &'a [PackageId],
    /// The followed packages without a release. Their history ends where their folder does.
    never_released: FixedBitSet,
    /// The layout of `HEAD`, which also stands for a commit that the walk has not reached.
    today: Arc<Layout>,
    layouts: Vec<Arc<Layout>>,
    /// The commit that first parents lead to next from `HEAD`.
    main_line: CommitIndex,
    appearances: Vec<(CommitIndex, PackageId)>,
}

impl<'a> Walk<'a> {
    fn new(
        tracker: &'a FolderTracker,
        packages: &[PackageId],
        named_early: &'a [PackageId],
    ) -> Self {
        let none = FixedBitSet::with_capacity(tracker.own.len());
        let (mut followed, mut never_released) = (none.clone(), none.clone());
        for package in packages {
            followed.insert(package.0);
            never_released.set(package.0, tracker.unreleased.starts[package.0].is_none());
        }
        let today = Arc::new(Layout { places: Arc::clone(&tracker.today), absent: none });
        Self {
            tracker,
            followed,
            named_early,
            never_released,
            layouts: vec![Arc::clone(&today); tracker.parents.len()],
            today,
            main_line: CommitIndex(tracker.head),
            appearances: Vec::new(),
        }
    }

    /// Hands the layout of the commit `at`, whose children have been visited, to its parents.
    fn visit<T: Trees>(&mut self, at: usize, trees: &mut T) -> Result<(), T::Error> {
        let (tracker, layout) = (self.tracker, Arc::clone(&self.layouts[at]));
        let (child, parents) = (CommitIndex(tracker.head + at), &tracker.parents[at]);
        let is_on_main_line = child == self.main_line;
        if is_on_main_line && let Some(first) = parents.first() {
            self.main_line = *first;
        }
        let is_compared = self.is_compared(child, &layout);
        for (position, &parent) in parents.iter().enumerate() {
            let mut earlier = Arc::clone(&layout);
            if is_compared {
                let edge = Edge { child, parent };
                let mut compared = trees.compare_folders(edge, &layout.places)?;
                // Against a merged branch, many manifests differ merely because the branch is behind.
                compared.has_changed_manifest &= position == 0;
                let appeared = self.step_back(edge, &compared, &mut earlier, trees)?;
                // A branch that was started before the folder and merged after it is not earlier.
                if parents.len() == 1 || is_on_main_line && position == 0 {
                    self.appearances.extend(appeared.into_iter().map(|package| (parent, package)));
                }
            }
            let known = &mut self.layouts[parent.0 - tracker.head];
            *known = if Arc::ptr_eq(known, &self.today) { earlier } else { join(known, &earlier) };
        }
        Ok(())
    }

    fn is_compared(&self, commit: CommitIndex, layout: &Layout) -> bool {
        let FolderTracker { head, unreleased, own, .. } = self.tracker;
        if commit.0 - head < RECENT {
            return unreleased.contains_for_any(commit, own);
        }
        let may_appear = |package: &PackageId| {
            !layout.absent.contains(package.0)
                && unreleased.first_named[package.0].is_some_and(|named| commit <= named)
        };
        if self.named_early.iter().any(may_appear) {
            return true;
        }
        if !unreleased.contains_for_any(commit, &self.followed) {
            return false;
        }
        let mut followed = self.followed.clone();
        followed.difference_with(&(&self.never_released & &layout.absent));
        unreleased.contains_for_any(commit, &followed)
    }

    /// Turns the `layout` of the child into that of the parent, and returns the packages that are new.
    fn step_back<T: Trees>(
        &mut self,
        edge: Edge,
        compared: &FolderChanges,
        layout: &mut Arc<Layout>,
        trees: &mut T,
    ) -> Result<Vec<PackageId>, T::Error> {
        for package in &compared.deleted {
            // A folder that was deleted and brought back is not new.
            self.appearances.retain(|(_, appeared)| appeared != package);
            Arc::make_mut(layout).absent.remove(package.0);
        }
        if compared.added.is_empty() && !compared.has_changed_manifest {
            return Ok(Vec::new());
        }
        let mut moves = self.moves(edge, &compared.added, layout, trees)?;
        for &package in &compared.added {
            if !moves.contains_key(&package)
                && let Some(folder) = self.moved_in_steps(package, edge, layout, trees)?
            {
                moves.insert(package, Some(folder));
            }
        }
        let added = compared.added.iter().filter(|package| !moves.contains_key(package));
        let displaced = moves.iter().filter(|(_, from)| from.is_none()).map(|(package, _)| package);
        let mut appeared: Vec<PackageId> = added.chain(displaced).copied().collect();
        appeared.retain(|package| !layout.absent.contains(package.0));
        if !appeared.is_empty() || !moves.is_empty() {
            let layout = Arc::make_mut(layout);
            layout.absent.extend(appeared.iter().map(|package| package.0));
            if !moves.is_empty() {
                layout.places = Arc::new(layout.places.with(moves));
            }
        }
        Ok(appeared)
    }

    /// The former folder of each package that has moved along `edge`, whose child has `layout`.
    fn moves<T: Trees>(
        &self,
        edge: Edge,
        added: &[PackageId],
        layout: &Layout,
        trees: &mut T,
    ) -> Result<BTreeMap<PackageId, Option<RepoPath>>, T::Error> {
        let files = trees.compare_files(edge)?;
        let detector = MoveDetector {
            places: &layout.places,
            added,
            is_absent: &|package| layout.absent.contains(package.0),
            is_released: &|package| self.tracker.unreleased.starts[package.0].is_some(),
        };
        detector.moves(&files, trees)
    }

    /// Where a released package was whose folder `edge` adds, if another commit removes the old one.
    ///
    /// That commit is later if the package was copied first, and earlier if it was removed first.
    fn moved_in_steps<T: Trees>(
        &self,
        package: PackageId,
        edge: Edge,
        layout: &Layout,
        trees: &mut T,
    ) -> Result<Option<RepoPath>, T::Error> {
        let FolderTracker { head, unreleased, .. } = self.tracker;
        let Some(release) = unreleased.starts[package.0] else { return Ok(None) };
        if !self.followed.contains(package.0) || !unreleased.contains(edge.child, package) {
            return Ok(None);
        }
        let until_today = (Edge { child: CommitIndex(*head), ..edge }, &*self.today);
        let since_release = (Edge { parent: release, ..edge }, layout);
        for (span, later) in [until_today, since_release] {
            let folder = self.moves(span, &[package], later, trees)?.remove(&package).flatten();
            if let Some(folder) = folder.filter(|it| layout.places.at(it.as_str()).is_empty()) {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }

    fn finish(self) -> FolderHistory {
        let Self { tracker, followed, named_early, layouts, mut appearances, .. } = self;
        // A package that was there at its last release is not new, whatever happened to it since.
        appearances.retain(|(before, package)| {
            if named_early.contains(package) && !tracker.unreleased.contains(*before, *package) {
                // It was new once, which still matters to the commits that other packages have pending.
                return true;
            }
            tracker.unreleased.starts[package.0].is_none_or(|release| {
                let Layout { places, absent } = &*layouts[release.0 - tracker.head];
                let is_known = followed.contains(package.0) || places.moved().contains_key(package);
                is_known && absent.contains(package.0)
            })
        });
        FolderHistory { head: tracker.head, layouts, new_packages: appearances }
    }
}

/// The layout of a commit that two of its children have each worked out.
///
/// They differ only where one of them has missed something, such as a move among the many changes
/// that a merged branch is behind by.
fn join(one: &Arc<Layout>, other: &Arc<Layout>) -> Arc<Layout> {
    let has_same_places = Arc::ptr_eq(&one.places, &other.places);
    if has_same_places && other.absent.is_subset(&one.absent) {
        return Arc::clone(one);
    }
    let mut absent = &one.absent | &other.absent;
    let mut learnt = BTreeMap::new();
    if !has_same_places {
        for (package, folder) in other.places.moved() {
            let is_lost = one.absent.contains(package.0) && !other.absent.contains(package.0);
            if is_lost || !one.places.moved().contains_key(package) {
                learnt.insert(*package, folder.clone());
                absent.set(package.0, other.absent.contains(package.0));
            }
        }
        for package in one.places.moved().keys().filter(|it| !one.absent.contains(it.0)) {
            if other.places.moved().get(package) != one.places.moved().get(package) {
                absent.remove(package.0);
            }
        }
    }
    let places =
        if learnt.is_empty() { Arc::clone(&one.places) } else { Arc::new(one.places.with(learnt)) };
    Arc::new(Layout { places, absent })
}
