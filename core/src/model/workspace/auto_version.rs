//! `autoVersion`: what a package's release writes into its files.

use std::sync::Arc;

use super::{DependencyKind, LockRule, RangePolicy, Sequence};
use crate::base::PackageName;

/// How far a scan goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub enum ScanDepth {
    /// The files of the folder itself.
    Root,
    /// Those below it too, except in hidden and generated folders.
    All,
}

/// A package's policy. The default is that of a block that only says `enabled`.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a setting of its own")]
pub struct AutoVersion {
    /// Which manifests are rewritten, if any.
    pub manifests: Option<ScanDepth>,
    /// The kinds of dependency that are rewritten. Empty is all of them.
    pub kinds: Vec<DependencyKind>,
    /// The providers that are written. Empty is all of them.
    pub only: Vec<PackageName>,
    /// Whether a name that is otherwise unknown stands for the package that its last part names.
    pub matches_last_part: bool,
    /// Globs, one of which a range must match in order to be rewritten. Empty admits every range.
    pub matching: Vec<String>,
    /// How a provider's version is written.
    pub range: RangePolicy,
    /// Whether the package's own version is written.
    pub writes_version: bool,
    /// The rules for files of other formats.
    pub rules: Vec<ReplaceRule>,
    /// The commands that bring lock files up to date.
    pub sync_lock: Sequence,
    /// The named locks that those run under in a release.
    pub sync_guards: Vec<Arc<LockRule>>,
    /// How many packages may run them at once. 0 stands for 1.
    pub sync_lock_concurrency: usize,
    /// Whether the package manager takes a dependency from the registry unless the manifest leads
    /// it to a folder.
    pub needs_link: bool,
    /// Whether `workspace:` would be published as it stands, so that it has to go.
    pub replaces_protocols: bool,
    /// Whether the files are written only for the release commit. Go could not build with them sooner.
    pub is_written_last: bool,
}

/// Text to replace in some files. `find` and `write` may hold placeholders.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct ReplaceRule {
    /// Globs of paths, relative to the package.
    pub files: Vec<String>,
    /// What is looked for.
    pub find: String,
    /// What is written.
    pub write: String,
}

impl Default for AutoVersion {
    fn default() -> Self {
        Self {
            manifests: Some(ScanDepth::Root),
            kinds: Vec::new(),
            only: Vec::new(),
            matches_last_part: false,
            matching: Vec::new(),
            range: RangePolicy::default(),
            writes_version: true,
            rules: Vec::new(),
            sync_lock: Sequence::new(),
            sync_guards: Vec::new(),
            sync_lock_concurrency: 0,
            needs_link: false,
            replaces_protocols: false,
            is_written_last: false,
        }
    }
}

impl AutoVersion {
    /// Whether the policy rewrites manifests or has replace rules.
    pub(crate) fn rewrites_files(&self) -> bool {
        self.manifests.is_some() || !self.rules.is_empty()
    }
}
