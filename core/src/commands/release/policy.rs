//! The one difference between releasing a lone repository and releasing a fleet.

use crate::model::workspace::{Package, Repository, Workspace};

/// When a release commits, tags and pushes what it has published.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum RecordPolicy {
    /// Once, after the last task, for all packages together. Nothing in the run builds on the records,
    /// so one that fails stops no other.
    AtEnd,
    /// After each package, because consumers in other repositories build on its commit and its tag.
    /// A repository then publishes one package at a time, nothing else may move it, and a missing
    /// record stops the package's consumers.
    AfterEachPackage,
}

impl RecordPolicy {
    pub(super) fn of(workspace: &Workspace) -> Self {
        if workspace.fleet.is_some() { Self::AfterEachPackage } else { Self::AtEnd }
    }

    /// Whether the versions of `package` are written in its own first task, and not before all tasks.
    /// The commit of another member of its workspace must not have them in its lock file.
    pub(super) fn prepares_alone(self, package: &Package) -> bool {
        self == Self::AfterEachPackage && package.preset.is_some() && package.auto_version.is_some()
    }

    /// Whether each package of `repository` gets a release commit of its own.
    pub(super) fn commits_each_package(self, repository: &Repository) -> bool {
        self == Self::AfterEachPackage && repository.commit.mode.commits()
    }
}
