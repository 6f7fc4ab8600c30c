//! Which commits are worth following a package's folder through.

use fixedbitset::FixedBitSet;

use super::CommitIndex;
use crate::model::workspace::PackageId;

/// For each package, the commits after its last stable release.
#[derive(Debug, Clone, Default)]
pub struct Unreleased {
    /// The commit of that release, for each package.
    pub(crate) starts: Vec<Option<CommitIndex>>,
    /// Sets of packages that have released a commit. Many commits share one.
    pub(crate) released: Vec<FixedBitSet>,
    pub(crate) set_of_commit: Vec<usize>,
    /// Whether one of the commits has a wildcard, propagates or names a package that may be new.
    /// If so, the plan depends on when the folder of each package appeared.
    pub may_reach_new_packages: bool,
    /// For each package, the earliest commit that names it and that only others have yet to release.
    pub(crate) first_named: Vec<Option<CommitIndex>>,
}

impl Unreleased {
    /// The commits of `range`, out of `commits`, for every one of `packages`.
    pub fn in_range(range: &[CommitIndex], commits: usize, packages: usize) -> Self {
        let none = FixedBitSet::with_capacity(packages);
        let mut all = none.clone();
        all.insert_range(..);
        let mut set_of_commit = vec![0; commits];
        for commit in range {
            set_of_commit[commit.0] = 1;
        }
        Self {
            first_named: vec![None; packages],
            starts: vec![None; packages],
            released: vec![all, none],
            set_of_commit,
            may_reach_new_packages: false,
        }
    }

    /// Whether a commit names a package that has released it, and that may be younger than the commit.
    pub fn names_released_packages(&self) -> bool {
        self.first_named.iter().any(Option::is_some)
    }

    /// Whether `commit` is unreleased for `package`.
    pub fn contains(&self, commit: CommitIndex, package: PackageId) -> bool {
        !self.released[self.set_of_commit[commit.0]].contains(package.0)
    }

    pub(crate) fn contains_for_any(&self, commit: CommitIndex, packages: &FixedBitSet) -> bool {
        !packages.is_subset(&self.released[self.set_of_commit[commit.0]])
    }
}
