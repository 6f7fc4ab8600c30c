//! Packages by name, in any case.

use std::collections::BTreeMap;

use crate::base::PackageName;
use crate::config::error::did_you_mean;
use crate::model::workspace::PackageId;

#[derive(Default)]
pub(super) struct Names(BTreeMap<String, Vec<(PackageId, PackageName)>>);

impl Names {
    pub(super) fn insert(&mut self, id: PackageId, name: PackageName) {
        self.0.entry(name.as_str().to_lowercase()).or_default().push((id, name));
    }

    /// The packages called `name`. Folders that differ in case alone make several.
    pub(super) fn matching(&self, name: &str) -> &[(PackageId, PackageName)] {
        self.0.get(&name.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    pub(super) fn did_you_mean(&self, name: &str) -> String {
        did_you_mean(name, self.0.values().flatten().map(|(_, name)| name.as_str()))
    }
}

/// `A, a`
pub(super) fn spellings(matches: &[(PackageId, PackageName)]) -> String {
    matches.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(", ")
}
