//! The packages that one term of a scope stands for.

use std::collections::BTreeMap;

use crate::base::glob;
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::PackageSet;

type Index = BTreeMap<String, Vec<PackageId>>;

/// All that the packages can be called.
pub(crate) struct Names {
    count: usize,
    own: Index,
    /// Each package's `scopes`, and the names in its manifests.
    aliases: Index,
    lowercase_own: Index,
    lowercase_aliases: Index,
}

impl Names {
    pub(crate) fn new(workspace: &Workspace) -> Self {
        let (mut own, mut lowercase_own) = (Index::new(), Index::new());
        let (mut aliases, mut lowercase_aliases) = (Index::new(), Index::new());
        for (id, package) in workspace.packages() {
            own.entry(package.name.to_string()).or_default().push(id);
            lowercase_own.entry(package.name.as_str().to_lowercase()).or_default().push(id);
            for alias in &package.scopes {
                aliases.entry(alias.clone()).or_default().push(id);
                lowercase_aliases.entry(alias.to_lowercase()).or_default().push(id);
            }
        }
        Self { count: workspace.packages.len(), own, aliases, lowercase_own, lowercase_aliases }
    }

    pub(crate) fn package(&self, name: &str) -> Option<PackageId> {
        self.own.get(name).map(|ids| ids[0])
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &str> {
        self.own.keys().map(String::as_str)
    }

    /// The packages in `range` whose own name is `term`, or matches it as a glob.
    pub(crate) fn exactly(&self, term: &str, range: &PackageSet) -> PackageSet {
        self.look_up(&self.own, term) & range
    }

    /// The packages in `range` that answer to `term` by an alias, or else in another case.
    pub(crate) fn loosely(&self, term: &str, range: &PackageSet) -> PackageSet {
        let lowercase = term.to_lowercase();
        let tries = [
            (&self.aliases, term),
            (&self.lowercase_own, &lowercase),
            (&self.lowercase_aliases, &lowercase),
        ];
        let mut found = tries.into_iter().map(|(index, term)| self.look_up(index, term) & range);
        found.find(|found| !found.is_empty()).unwrap_or_else(|| PackageSet::empty(self.count))
    }

    fn look_up(&self, index: &Index, term: &str) -> PackageSet {
        if !term.contains('*') {
            return PackageSet::of(self.count, index.get(term).into_iter().flatten().copied());
        }
        let matching = index.iter().filter(|(name, _)| glob::matches(term, name));
        PackageSet::of(self.count, matching.flat_map(|(_, ids)| ids).copied())
    }
}
