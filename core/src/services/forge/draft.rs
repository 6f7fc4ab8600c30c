//! A release as it should be.

use crate::base::{PackageName, TagName, Version};

#[derive(Debug, Clone)]
pub(super) struct Draft {
    pub(super) package: PackageName,
    pub(super) version: Version,
    pub(super) tag: TagName,
    pub(super) name: String,
    pub(super) text: String,
    /// Where the forge puts the tag if it has none yet.
    pub(super) commitish: String,
    /// Whether a higher stable version has been released.
    pub(super) is_backport: bool,
}

impl Draft {
    pub(super) fn is_prerelease(&self) -> bool {
        !self.version.pre.is_empty()
    }
}
