//! Turns a scope list into the packages it selects.
//!
//! A list is its includes minus its excludes. `.` stands for the *derived* set: the packages whose
//! files the commit changes. A long history repeats few lists, so each is worked out once.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::set::PackageSet;
use crate::code::Code;
use crate::commit::{Scope, Term};
use crate::workspace::{PackageId, RepositoryId, Workspace};
use crate::{glob, suggest};

/// Each suggestion compares a name with every package. A history from before the repository used
/// dispat may have thousands of unknown scopes, and only the newest are worth correcting.
const MOST_SUGGESTIONS: usize = 64;

pub(super) struct Scopes<'a> {
    workspace: &'a Workspace,
    ids: BTreeMap<&'a str, PackageId>,
    known: BTreeMap<(Writer, &'a str), Selector>,
    suggestions_left: usize,
}

/// Where a list is written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Writer {
    pub(super) repository: RepositoryId,
    /// A footer limits propagation, which goes anywhere. A header has only its repository's packages,
    /// unless that is the control repository.
    pub(super) is_footer: bool,
}

impl Writer {
    pub(super) fn of_header(repository: RepositoryId) -> Self {
        Self { repository, is_footer: false }
    }

    /// The packages that it can name.
    pub(super) fn range(self, workspace: &Workspace) -> PackageSet {
        let count = workspace.packages.len();
        if self.is_footer
            || workspace.fleet.is_none()
            || workspace.control() == Some(self.repository)
        {
            return PackageSet::full(count);
        }
        let own = workspace.packages().filter(|(_, package)| package.repository == self.repository);
        PackageSet::of(count, own.map(|(id, _)| id))
    }
}

/// A scope list with its names looked up.
pub(super) struct Selector {
    /// What the includes name, less what the excludes name. Without an include, all that is left.
    named: Arc<PackageSet>,
    excluded: PackageSet,
    has_include: bool,
    dot: Dot,
    /// Whether a term is one of `nonPackageScopes`, so that selecting nothing is intended.
    pub(super) is_non_package: bool,
    /// The terms that select nothing.
    pub(super) faults: Vec<(Code, String)>,
}

/// What a list does with the derived set.
#[derive(Clone, Copy)]
enum Dot {
    Unnamed,
    Included,
    Excluded,
}

/// Whether what a header selects depends on the changed files.
pub(super) fn header_needs_paths(scope: Option<&Scope>) -> bool {
    scope.is_none_or(|scope| scope.includes().next().is_none() || names_derived(scope))
}

pub(super) fn names_derived(scope: &Scope) -> bool {
    scope.terms().any(|term| term.name == ".")
}

impl<'a> Scopes<'a> {
    pub(super) fn new(workspace: &'a Workspace) -> Self {
        let ids = workspace.packages().map(|(id, package)| (package.name.as_str(), id)).collect();
        Self { workspace, ids, known: BTreeMap::new(), suggestions_left: MOST_SUGGESTIONS }
    }

    pub(super) fn selector(&mut self, writer: Writer, scope: &'a Scope) -> &Selector {
        let key = (writer, scope.as_str());
        if !self.known.contains_key(&key) {
            let selector = self.look_up(writer, scope);
            self.known.insert(key, selector);
        }
        &self.known[&key]
    }

    fn look_up(&mut self, writer: Writer, scope: &Scope) -> Selector {
        let (range, rules) =
            (writer.range(self.workspace), self.workspace.rules(writer.repository));
        let count = self.workspace.packages.len();
        let has_include = scope.includes().next().is_some();
        let mut included = if has_include { PackageSet::empty(count) } else { range.clone() };
        let mut excluded = PackageSet::empty(count);
        let mut is_non_package = false;
        let mut faults = Vec::new();
        let mut dot = Dot::Unnamed;
        for term in scope.terms() {
            if term.name == "." {
                let is_excluded = term.is_exclude || matches!(dot, Dot::Excluded);
                dot = if is_excluded { Dot::Excluded } else { Dot::Included };
                continue;
            }
            let matching = self.matching(term.name) & &range;
            if !matching.is_empty() {
                *(if term.is_exclude { &mut excluded } else { &mut included }) |= &matching;
            } else if rules.non_package_scopes.iter().any(|name| name == term.name) {
                is_non_package = true;
            } else {
                faults.push(self.fault(term));
            }
        }
        Selector {
            named: Arc::new(included - &excluded),
            excluded,
            has_include,
            dot,
            is_non_package,
            faults,
        }
    }

    fn matching(&self, name: &str) -> PackageSet {
        let count = self.workspace.packages.len();
        if !name.contains('*') {
            return PackageSet::of(count, self.ids.get(name).copied());
        }
        let matching = self.ids.iter().filter(|(package, _)| glob::matches(name, package));
        PackageSet::of(count, matching.map(|(_, id)| *id))
    }

    fn fault(&mut self, Term { name, is_exclude }: Term) -> (Code, String) {
        let quoted = name.escape_debug();
        if name.contains('*') {
            return (Code::W134, format!("the scope `{quoted}` matches no package"));
        }
        let (code, verb) =
            if is_exclude { (Code::W130, "excludes") } else { (Code::E130, "names") };
        if let Some(id) = self.ids.get(name) {
            let owner = &self.workspace[self.workspace[*id].repository].name;
            let advice = "commit there, or reach it from a provider with `^`";
            return (code, format!("the scope {verb} `{quoted}` of repository {owner}; {advice}"));
        }
        let nearest = self.suggestions_left.checked_sub(1).and_then(|left| {
            self.suggestions_left = left;
            suggest::nearest(name, self.ids.keys().copied())
        });
        let advice = match nearest {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => "name a package, or list the name in `nonPackageScopes`".into(),
        };
        (code, format!("the scope {verb} `{quoted}`, which is not a package; {advice}"))
    }
}

impl Selector {
    /// What the list selects in a header, where excludes alone start from the derived set.
    pub(super) fn in_header(&self, derived: &PackageSet) -> Arc<PackageSet> {
        let selected = self.in_footer(derived);
        if self.has_include { selected } else { Arc::new(derived & &selected) }
    }

    /// What the list selects in a footer, where excludes alone start from all packages.
    pub(super) fn in_footer(&self, derived: &PackageSet) -> Arc<PackageSet> {
        match self.dot {
            Dot::Unnamed => Arc::clone(&self.named),
            Dot::Included => Arc::new((derived - &self.excluded) | &self.named),
            Dot::Excluded => Arc::new(&*self.named - derived),
        }
    }
}
