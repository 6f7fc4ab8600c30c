//! `branches`: the branch that is checked out sets the channel of every package.

use std::fmt;

use crate::base::{BranchName, Channel, Version, glob};
use crate::model::history::History;
use crate::model::workspace::{RepositoryId, Workspace};

/// What `branches` says about one checkout.
#[derive(Debug, Clone, Default)]
pub(crate) struct Branch {
    pub(crate) channel: Channel,
    pub(crate) line: Option<VersionLine>,
}

/// The versions that a branch such as `1.x` is named for.
#[derive(Debug, Clone)]
pub(crate) struct VersionLine {
    branch: BranchName,
    major: u64,
    minor: Option<u64>,
}

impl Branch {
    /// There is none without `branches`. A branch that is not listed is planned as a stable one, which
    /// shows what merging it would release.
    pub(crate) fn of(
        workspace: &Workspace,
        history: &History,
        repository: RepositoryId,
    ) -> Option<Self> {
        let listed = &workspace.rules(repository).run.branches;
        if listed.is_empty() {
            return None;
        }
        let checked_out = history.branches.get(repository.0).and_then(Option::as_ref);
        let configured = || workspace.repositories.get(repository.0)?.commit.branch.as_ref();
        let Some(name) = checked_out.or_else(configured) else { return Some(Self::default()) };
        let matching = listed.iter().filter(|(glob, _)| glob::matches(glob, name.as_str()));
        // Of equal ones the last is taken, which is the first that is listed.
        let best = matching.rev().max_by_key(|(glob, _)| specificity(glob));
        let Some((_, channel)) = best else { return Some(Self::default()) };
        Some(Self { channel: channel.clone(), line: VersionLine::of(name) })
    }
}

/// An exact name comes first, and then the glob that spells out most.
fn specificity(glob: &str) -> (bool, usize) {
    (!glob.contains('*'), glob.chars().filter(|c| *c != '*').count())
}

impl VersionLine {
    fn of(branch: &BranchName) -> Option<Self> {
        let last_word = branch.as_str().rsplit(['/', '-', '_']).next()?;
        let numbers = last_word.strip_prefix('v').unwrap_or(last_word).strip_suffix(".x")?;
        let (major, minor) = match numbers.split_once('.') {
            None => (numbers, None),
            Some((major, "x")) => (major, None),
            Some((major, minor)) => (major, Some(minor.parse().ok()?)),
        };
        Some(Self { branch: branch.clone(), major: major.parse().ok()?, minor })
    }

    pub(crate) fn contains(&self, version: &Version) -> bool {
        version.major == self.major && self.minor.is_none_or(|minor| version.minor == minor)
    }
}

impl fmt::Display for VersionLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let minor = self.minor.map(|minor| format!(".{minor}")).unwrap_or_default();
        write!(f, "{}{minor}.x, the line of the branch {}", self.major, self.branch)
    }
}
