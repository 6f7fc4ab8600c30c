//! A release as it should be.

use crate::base::{PackageName, TagName, Version};
use crate::model::workspace::Package;

#[derive(Debug, Clone)]
pub(super) struct Draft<'a> {
    pub(super) package: PackageName,
    pub(super) version: Version,
    pub(super) tag: TagName,
    pub(super) name: String,
    pub(super) text: String,
    /// Where the forge puts the tag if it has none yet.
    pub(super) commitish: String,
    /// Whether a higher stable version has been released.
    pub(super) is_backport: bool,
    /// Whether it may not be published yet.
    pub(super) is_held: bool,
    /// The packages whose tags the forge may have releases of.
    pub(super) packages: &'a [Package],
}

impl Draft<'_> {
    /// Whether `tag` is known to be that of a prerelease.
    pub(super) fn knows_as_prerelease(&self, tag: &str) -> bool {
        let mut versions = self.packages.iter().filter_map(|package| package.tags.read(tag));
        versions.next().is_some_and(|it| !it.pre.is_empty())
            && versions.all(|it| !it.pre.is_empty())
    }

    pub(super) fn is_prerelease(&self) -> bool {
        !self.version.pre.is_empty()
    }
}
