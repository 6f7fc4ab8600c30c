//! Turns a scope list into the packages it selects.
//!
//! A list is its includes minus its excludes. `.` stands for the *touched* set: the packages whose
//! files the commit changes. So does a *topic*, which is an include that names no package. A long
//! history repeats few lists, so each is worked out once.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::names::Names;
use crate::base::{Code, suggest};
use crate::formats::commit::{Kind, Scope, Unit};
use crate::model::workspace::{RepositoryId, ScopeMeaning, Workspace};
use crate::planning::plan::PackageSet;

/// Each suggestion compares a name with every package. A history from before the repository used
/// dispat may have thousands of unknown scopes, and only the newest are worth correcting.
const MAX_SUGGESTIONS: usize = 64;

pub(crate) struct Scopes<'a> {
    workspace: &'a Workspace,
    pub(super) names: Names,
    ranges: RefCell<BTreeMap<ScopeSite, PackageSet>>,
    known: RefCell<BTreeMap<ScopeSite, BTreeMap<String, Arc<Selector>>>>,
    suggestions_left: Cell<usize>,
}

/// Where a list is written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ScopeSite {
    pub(crate) repository: RepositoryId,
    /// A footer limits propagation, which goes anywhere. A header has only its repository's packages,
    /// unless that is the control repository.
    pub(crate) is_footer: bool,
}

impl ScopeSite {
    pub(crate) fn of_header(repository: RepositoryId) -> Self {
        Self { repository, is_footer: false }
    }

    /// The packages that it can name.
    pub(crate) fn range(self, workspace: &Workspace) -> PackageSet {
        let count = workspace.packages.len();
        let is_control = || workspace.control() == Some(self.repository);
        if self.is_footer || workspace.fleet.is_none() || is_control() {
            return PackageSet::full(count);
        }
        let own = workspace.packages().filter(|(_, package)| package.repository == self.repository);
        PackageSet::of(count, own.map(|(id, _)| id))
    }
}

/// A scope list with its names looked up.
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own about the terms")]
pub(crate) struct Selector {
    /// What the includes name, less what the excludes name. Without an include, all that is left.
    named: Arc<PackageSet>,
    /// What the includes name without a glob.
    pub(crate) explicit: Arc<PackageSet>,
    /// For each include that several packages answer to, those packages.
    ambiguous: Vec<PackageSet>,
    excluded: PackageSet,
    has_include: bool,
    files_term: FilesTerm,
    /// Whether a term names a package or is `.`.
    pub(crate) names_package: bool,
    pub(crate) has_topic: bool,
    pub(crate) has_only_topics: bool,
    /// Whether a term is one of `nonPackageScopes`, so that selecting nothing is intended.
    pub(crate) is_non_package: bool,
    pub(crate) is_only_non_package: bool,
    /// The includes and the excludes that name no package.
    topics: Vec<String>,
    idle_excludes: Vec<String>,
    /// The includes that name a package of another repository.
    foreign: Vec<String>,
}

/// What a list does with `.`, the term for the packages whose files the commit changes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FilesTerm {
    Absent,
    Included,
    Excluded,
}

/// Whether `unit` only steers releases. A slip in its scope must not turn it on other packages.
pub(crate) fn steers(unit: &Unit) -> bool {
    unit.kind == Kind::Cancel || unit.kind == Kind::Release && unit.has_directives
}

impl<'a> Scopes<'a> {
    pub(crate) fn new(workspace: &'a Workspace) -> Self {
        Self {
            workspace,
            names: Names::new(workspace),
            ranges: RefCell::default(),
            known: RefCell::default(),
            suggestions_left: Cell::new(MAX_SUGGESTIONS),
        }
    }

    pub(crate) fn range(&self, site: ScopeSite) -> PackageSet {
        let mut ranges = self.ranges.borrow_mut();
        ranges.entry(site).or_insert_with(|| site.range(self.workspace)).clone()
    }

    /// The scope of `unit`, unless the changed files alone choose its packages.
    pub(crate) fn of_header(&self, repository: RepositoryId, unit: &Unit) -> Option<Arc<Selector>> {
        let selector = self.selector(ScopeSite::of_header(repository), unit.scope.as_ref()?);
        let is_topic = self.workspace.rules(repository).parser.scopes == ScopeMeaning::Topics
            && !(unit.has_directives || unit.kind.is_control() || selector.is_only_non_package);
        (!is_topic).then_some(selector)
    }

    pub(crate) fn selector(&self, site: ScopeSite, scope: &Scope) -> Arc<Selector> {
        let mut known = self.known.borrow_mut();
        let known = known.entry(site).or_default();
        if let Some(selector) = known.get(scope.as_str()) {
            return Arc::clone(selector);
        }
        let selector = Arc::new(self.look_up(site, scope));
        known.insert(scope.as_str().to_owned(), Arc::clone(&selector));
        selector
    }

    fn look_up(&self, site: ScopeSite, scope: &Scope) -> Selector {
        let (range, rules) = (self.range(site), self.workspace.rules(site.repository));
        let none = PackageSet::empty(self.workspace.packages.len());
        let has_include = scope.includes().next().is_some();
        let mut included = if has_include { none.clone() } else { range.clone() };
        let mut explicit = none.clone();
        let mut excluded = none;
        let mut ambiguous = Vec::new();
        let (mut topics, mut idle_excludes) = (Vec::new(), Vec::new());
        let mut foreign = Vec::new();
        let mut non_package_terms = 0;
        let mut files_term = FilesTerm::Absent;
        for term in scope.terms() {
            if term.name == "." {
                let is_excluded = term.is_exclude || files_term == FilesTerm::Excluded;
                files_term = if is_excluded { FilesTerm::Excluded } else { FilesTerm::Included };
                continue;
            }
            let mut matching = self.names.exactly(term.name, &range);
            if matching.is_empty() {
                if rules.non_package_scopes.iter().any(|name| name.eq_ignore_ascii_case(term.name))
                {
                    non_package_terms += 1;
                    continue;
                }
                matching = self.names.loosely(term.name, &range);
            }
            match (matching.len(), term.is_exclude) {
                (0, true) => idle_excludes.push(term.name.to_owned()),
                (0, false) if self.names.package(term.name).is_some() => {
                    foreign.push(term.name.to_owned());
                }
                (0, false) => topics.push(term.name.to_owned()),
                (_, true) => excluded |= &matching,
                _ if term.name.contains('*') => included |= &matching,
                (1, _) => explicit |= &matching,
                _ => ambiguous.push(matching),
            }
        }
        let terms = scope.terms().count();
        Selector {
            named: Arc::new((included | &explicit) - &excluded),
            explicit: Arc::new(explicit),
            ambiguous,
            excluded,
            has_include,
            files_term,
            names_package: topics.len() + idle_excludes.len() + non_package_terms < terms,
            has_topic: !topics.is_empty(),
            has_only_topics: topics.len() == terms,
            is_non_package: non_package_terms > 0,
            is_only_non_package: non_package_terms == terms,
            topics,
            idle_excludes,
            foreign,
        }
    }

    /// What to say of the terms that name no package. A topic is a fault only if `is_strict`.
    pub(crate) fn problems(&self, selector: &Selector, is_strict: bool) -> Vec<(Code, String)> {
        let topics = selector.topics.iter().filter(|name| is_strict || name.contains('*'));
        let includes = topics.chain(&selector.foreign);
        let includes = includes.map(|name| self.problem(name, Code::E130, "names"));
        let excludes = selector.idle_excludes.iter();
        includes.chain(excludes.map(|name| self.problem(name, Code::W130, "excludes"))).collect()
    }

    fn problem(&self, name: &str, code: Code, verb: &str) -> (Code, String) {
        let quoted = name.escape_debug();
        if name.contains('*') {
            return (Code::W134, format!("the scope `{quoted}` matches no package"));
        }
        if let Some(id) = self.names.package(name) {
            let owner = &self.workspace[self.workspace[id].repository].name;
            let advice = "commit there, or reach it from a provider with `^`";
            return (code, format!("the scope {verb} `{quoted}` of repository {owner}; {advice}"));
        }
        let advice = self.suggest(name);
        let advice =
            advice.as_deref().unwrap_or("name a package, or list the name in `nonPackageScopes`");
        (code, format!("the scope {verb} `{quoted}`, which is not a package; {advice}"))
    }

    /// Why `unit` is about no package.
    pub(crate) fn no_package(&self, repository: RepositoryId, unit: &Unit) -> String {
        let selector = self.of_header(repository, unit);
        let reason = "the commit changes no package's files, so it releases nothing";
        match (&unit.scope, selector) {
            (Some(scope), Some(selector)) => {
                let scope = scope.as_str().escape_debug();
                if !selector.has_only_topics {
                    return format!(
                        "the scope `{scope}` selects no package, so the unit releases nothing"
                    );
                }
                let advice = self.suggest(&selector.topics[0]).map(|it| format!("; {it}"));
                format!("`{scope}` is not a package and {reason}{}", advice.unwrap_or_default())
            }
            _ if self.workspace.rules(repository).parser.scopes == ScopeMeaning::Topics => {
                reason.to_owned()
            }
            _ => format!("{reason}; name a package in the scope if it should release one"),
        }
    }

    /// The packages whose names the topics of `selector` may be slips for.
    pub(crate) fn probably_meant(&self, selector: &Selector) -> PackageSet {
        let nearest = |topic: &String| suggest::nearest(topic, self.names.all());
        let names = selector.topics.iter().filter_map(nearest);
        PackageSet::of(self.workspace.packages.len(), names.filter_map(|it| self.names.package(it)))
    }

    fn suggest(&self, name: &str) -> Option<String> {
        self.suggestions_left.set(self.suggestions_left.get().checked_sub(1)?);
        suggest::nearest(name, self.names.all()).map(|nearest| format!("did you mean `{nearest}`?"))
    }
}

impl Selector {
    pub(crate) fn has_unknown_terms(&self) -> bool {
        !(self.topics.is_empty() && self.idle_excludes.is_empty() && self.foreign.is_empty())
    }

    /// Whether what the list selects in the header of `unit` depends on the changed files.
    pub(crate) fn needs_paths_in_header(&self, unit: &Unit) -> bool {
        !self.has_include || self.needs_paths_in_footer() || self.adds_touched(unit)
    }

    pub(crate) fn needs_paths_in_footer(&self) -> bool {
        self.files_term != FilesTerm::Absent || !self.ambiguous.is_empty()
    }

    /// A header that git wrote has the scope of the target's first unit only, so the files count too.
    fn adds_touched(&self, unit: &Unit) -> bool {
        let has_git_header = unit.revert.as_ref().is_some_and(|revert| revert.has_git_header);
        self.has_topic && !steers(unit) || has_git_header && !self.is_non_package
    }

    /// What the list selects in a header, where excludes alone start from the touched set.
    pub(crate) fn in_header(&self, unit: &Unit, touched: &PackageSet) -> Arc<PackageSet> {
        let selected = self.select(touched, self.adds_touched(unit), !steers(unit));
        if self.has_include { selected } else { Arc::new(touched & &selected) }
    }

    /// Whether the names in the header of a change cannot be what it is about, so that its files count.
    ///
    /// A name was a topic if its package came `later` than the commit. And packages that are not
    /// `versioned` must not swallow a change to those that are.
    pub(crate) fn falls_back_on_files(
        &self,
        unit: &Unit,
        later: &PackageSet,
        versioned: &PackageSet,
    ) -> bool {
        let named = || self.ambiguous.iter().chain([&*self.named]);
        let names_only_unversioned = || {
            self.has_include
                && !named().any(|it| it.overlaps(versioned))
                && named().any(|it| !it.is_empty())
        };
        !unit.kind.is_control()
            && (self.explicit.overlaps(later)
                || unit.corrections.is_empty() && names_only_unversioned())
    }

    /// What a header that [falls back on its files](Self::falls_back_on_files) selects.
    pub(crate) fn with_files(&self, touched: &PackageSet, later: &PackageSet) -> Arc<PackageSet> {
        let selected = self.select(touched, true, true);
        if touched.is_subset(later) { selected } else { Arc::new(&*selected - later) }
    }

    /// What the list selects in a footer, where excludes alone start from all packages.
    pub(crate) fn in_footer(&self, touched: &PackageSet) -> Arc<PackageSet> {
        self.select(touched, false, true)
    }

    /// What the list would select in a header that is void. Its files count unless it names a package
    /// that can have a release.
    pub(crate) fn in_void_header(
        &self,
        touched: &PackageSet,
        versioned: &PackageSet,
    ) -> PackageSet {
        let adds_touched =
            self.has_topic || !self.is_non_package && !self.named.overlaps(versioned);
        let selected = self.select(touched, adds_touched, true);
        if self.has_include { Arc::unwrap_or_clone(selected) } else { touched & &selected }
    }

    /// What a header selects by its other terms.
    pub(crate) fn without_topics(&self, touched: &PackageSet) -> Arc<PackageSet> {
        self.select(touched, false, false)
    }

    /// The files decide among the packages of an ambiguous term. If the commit changes none of them,
    /// the term selects all or none, as `takes_undecided` says.
    fn select(
        &self,
        touched: &PackageSet,
        adds_touched: bool,
        takes_undecided: bool,
    ) -> Arc<PackageSet> {
        if !adds_touched && !self.needs_paths_in_footer() {
            return Arc::clone(&self.named);
        }
        let mut selected = PackageSet::clone(&self.named);
        for candidates in &self.ambiguous {
            if candidates.overlaps(touched) {
                selected |= &(candidates & touched);
            } else if takes_undecided {
                selected |= candidates;
            }
        }
        if self.files_term == FilesTerm::Excluded {
            selected = selected - touched;
        } else if adds_touched || self.files_term == FilesTerm::Included {
            selected |= touched;
        }
        Arc::new(selected - &self.excluded)
    }
}
