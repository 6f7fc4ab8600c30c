//! What the configuration has learnt from a package's manifests, for the planner and the release.

use std::collections::BTreeSet;

use super::{PackageId, Sequence};
use crate::base::{RepoPath, Version};

/// What the manifests in a package's own folder say, as they are in the checkout.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ManifestFacts {
    /// The package's version, if a manifest states or inherits one.
    pub version: Option<StatedVersion>,
    /// Set if a proposal has written that version.
    pub(crate) proposed: Option<ProposedVersion>,
    /// Whether `discover` or `preset` says which tool the package is handled with.
    pub is_discovered: bool,
    /// Whether that tool would refuse to publish it, and only release tags can show that it has releases.
    pub is_private: bool,
    /// The dependencies whose ranges it takes from a file of its workspace.
    pub inherited: Vec<InheritedEntry>,
    /// The names of the files from which that tool learns of the workspace and its members.
    pub(crate) workspace_files: &'static [&'static str],
    /// Those of its manifests, such as `npm`.
    pub(crate) ecosystems: Vec<&'static str>,
    /// What a lock file that holds the package may be called.
    pub(crate) lock_names: Vec<&'static str>,
    /// Whether it has a manifest in a format that dispat does not read.
    pub(crate) has_unread_manifest: bool,
    pub(crate) constraints: Vec<Constraint>,
    /// The packages that its users need and that are released after it, since they need it in turn.
    pub(crate) later_providers: Vec<PackageId>,
}

impl ManifestFacts {
    /// The packages of the workspace that its users have to install too.
    pub(crate) fn needed_providers(&self) -> BTreeSet<PackageId> {
        let provider = |constraint: &Constraint| match constraint {
            Constraint::NeedsRelease { provider, .. } => Some(*provider),
            _ => None,
        };
        self.constraints.iter().filter_map(provider).collect()
    }

    /// The version that the package states, leaving aside a proposal that is above its `highest` tag.
    pub(crate) fn version_text(&self, highest: Option<&Version>) -> Option<&str> {
        match &self.proposed {
            Some(proposed) if Some(&proposed.version) > highest => Some(&proposed.stated_before),
            _ => self.version.as_ref().map(|stated| stated.text.as_str()),
        }
    }
}

/// A version as a manifest spells it, which need not be SemVer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StatedVersion {
    /// The manifest that holds it.
    pub(crate) file: RepoPath,
    pub(crate) text: String,
}

/// A version that a proposal has put in a manifest. Until it is tagged, it says nothing of what has
/// been published, and the planner goes by what the manifest stated before.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ProposedVersion {
    pub(crate) version: Version,
    pub(crate) stated_before: String,
}

/// An entry of `[workspace.dependencies]` or of a catalog.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct InheritedEntry {
    /// The JSON, TOML or YAML file that holds it.
    pub file: RepoPath,
    /// The keys that lead to it from the top of that file.
    pub keys: Vec<String>,
}

/// Something that a release of the package has to satisfy if it is to install.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Constraint {
    /// This file decides its version in a way that neither dispat nor a script writes.
    UnwritableVersion(RepoPath),
    /// This POM would be deployed with `${revision}` in it.
    UnflattenedPom(RepoPath),
    /// Its version has to be one that PEP 440 can spell.
    PythonVersion,
    /// The path of its Go module, which has to end in the major version from 2 on.
    GoModule { path: String, major: Option<u64> },
    /// It needs a provider that is never published.
    PrivateProvider(PackageId),
    /// Its users get this provider from the registry, or in Go by its tag.
    NeedsRelease {
        provider: PackageId,
        /// The least that its range asks for. There is none for a folder, which has to be given a range.
        lowest: Option<Version>,
    },
    /// What it is published with follows the version in the provider's folder.
    FollowsFolder {
        provider: PackageId,
        /// Whether the package manager fills that version in, so that dispat cannot choose another.
        is_filled_in: bool,
    },
    /// Its range asks for a prerelease of the provider.
    AsksForPrerelease(PackageId),
    /// Its `go.mod` requires this version of the provider, and its tag will be on a commit that
    /// dispat has not edited.
    FixedRequirement(PackageId, Version),
}

/// How a package that has a preset shares the work on its checkout with others.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct PresetUse {
    /// The name of the package manager.
    pub tool: &'static str,
    /// The folder of its workspace, or its own.
    pub home: RepoPath,
    /// Whether its `syncLock` is the preset's, which serves the whole workspace.
    pub shares_lock: bool,
    /// What runs once for the workspace on each machine, before the first build.
    pub setup: Vec<Sequence>,
}
