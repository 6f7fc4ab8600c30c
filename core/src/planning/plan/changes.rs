//! The valid units of the unreleased commits, each with the packages it is about.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use super::findings::Findings;
use super::folders::Folders;
use super::merges;
use super::messages::Messages;
use super::scopes::{self, Selector, Writer};
use super::set::PackageSet;
use super::unheeded::{self, Lost};
use super::windows::Windows;
use crate::base::code::Code;
use crate::base::object_id::ObjectId;
use crate::base::version::Bump;
use crate::formats::commit::{Kind, Message, ReleaseAs, Scope, Target, Unit};
use crate::model::history::{ChangedPaths, CommitIndex, History};
use crate::model::workspace::{PackageId, RepositoryId, SharedNumbers, Versioning};

/// One valid unit.
pub(super) struct Change<'a> {
    pub(super) unit: &'a Unit<'a>,
    pub(super) commit: CommitIndex,
    pub(super) commit_id: ObjectId,
    pub(super) repository: RepositoryId,
    /// How many unreleased commits are newer than its own.
    pub(super) age: usize,
    /// Its place among the units of its message, valid or not, from 0.
    pub(super) position: usize,
    /// Its packages. A correction takes out those for which it discards the unit.
    pub(super) scope: Arc<PackageSet>,
    /// The packages that its header names without a glob.
    pub(super) outright: Arc<PackageSet>,
    /// Whether its header chooses packages, as opposed to having no scope or only topics.
    pub(super) is_scoped: bool,
    /// Whether neither its header nor its files gave it a package.
    pub(super) found_no_package: bool,
    /// Whether it names no package, and pins the one fixed group that there is.
    pub(super) pins_group: bool,
    /// The packages that its pin may apply to, if its files add others.
    pub(super) pin_limit: Option<Arc<PackageSet>>,
    /// The packages that its bump may propagate to, if a footer limits them.
    pub(super) bump_limit: Option<Arc<PackageSet>>,
    /// The same for its channel.
    pub(super) channel_limit: Option<Arc<PackageSet>>,
    /// How the notes name each unit that it edits, and for which packages it did.
    pub(super) corrects: Vec<(String, PackageSet)>,
    /// The packages whose notes leave it out, because another unit says the same.
    pub(super) suppressed: Option<PackageSet>,
    text: OnceCell<(Arc<str>, Arc<str>)>,
}

impl Change<'_> {
    /// Whether it has a hold or a pin, and no package to put it on.
    pub(super) fn is_stray(&self) -> bool {
        self.found_no_package
            && self.unit.corrections.is_empty()
            && matches!(self.unit.release_as, Some(ReleaseAs::Hold | ReleaseAs::Pin(_)))
    }

    /// The packages that its `Release-As` applies to.
    pub(super) fn release_as_scope(&self) -> PackageSet {
        match &self.pin_limit {
            Some(limit) => &*self.scope & limit,
            None => PackageSet::clone(&self.scope),
        }
    }

    /// Its description and body, in one copy for the notes of all its packages.
    pub(super) fn text(&self) -> &(Arc<str>, Arc<str>) {
        self.text.get_or_init(|| (Arc::from(&*self.unit.description), Arc::from(&*self.unit.body)))
    }
}

/// Newest commit first, and the units of a commit as written.
pub(super) struct Changes<'a> {
    list: Vec<Change<'a>>,
    /// For each commit of the history. One that every package has released has none.
    written: Vec<Option<Written>>,
    /// What the commits ask for, and no change carries.
    pub(super) lost: Vec<Lost>,
}

/// The units of one commit.
#[derive(Clone)]
pub(super) struct Written {
    /// How many there are, invalid ones included.
    pub(super) count: usize,
    /// Where the valid ones stand among the changes.
    pub(super) changes: Range<usize>,
    /// Set while what is wrong with the message is of use to anyone: the packages that the commit is
    /// about and that have yet to release it. It may be about none.
    pub(super) reported_for: Option<Arc<PackageSet>>,
}

impl<'a> Changes<'a> {
    /// Resolves every scope, and reports what is wrong with each message.
    pub(super) fn resolve(
        messages: &'a Messages<'a>,
        paths: &[ChangedPaths],
        windows: &Windows,
        versioned: &PackageSet,
        findings: &mut Findings,
    ) -> Self {
        let Messages { workspace, history, .. } = *messages;
        let folders = Folders::new(workspace);
        let none = Arc::new(PackageSet::empty(windows.package_count()));
        let mut list = Vec::with_capacity(messages.parsed.len());
        let mut written = vec![None; history.commits.len()];
        let mut in_vain = Vec::new();
        for (age, (commit, message)) in messages.parsed.iter().enumerate() {
            let (commit, start) = (*commit, list.len());
            let repository = history.repository_of(commit);
            let touched_by = |commit| messages.touched_by(commit, &folders, paths);
            let derived = merges::own_packages(commit, message, messages, windows, touched_by);
            let mut resolver = Resolver {
                messages,
                commit,
                age,
                repository,
                derived: Arc::new(derived),
                later: windows.not_yet_there(commit),
                versioned,
                none: &none,
                faults: Vec::new(),
            };
            list.extend(message.valid_units().map(|(at, unit)| resolver.change(at, unit)));

            let about = list[start..].iter().fold(None, |all: Option<PackageSet>, change| {
                Some(
                    all.map_or_else(|| PackageSet::clone(&change.scope), |all| all | &change.scope),
                )
            });
            let finder =
                unheeded::Finder { messages, windows, versioned, derived: &resolver.derived };
            let asked = finder.find((commit, age), message, &list[start..]);
            let about = about.unwrap_or_else(|| PackageSet::clone(&resolver.derived));
            let about = &asked.iter().fold(about, |all, it| all | &it.packages);
            in_vain.extend(asked);
            let pending = windows.pending(commit, about);
            let is_reported = if about.is_empty() {
                // A commit about no package stops mattering with the next release of any.
                let all = messages.scopes.range(Writer::of_header(repository)) & versioned;
                !all.is_empty() && all.is_subset(&windows.pending(commit, &all))
            } else {
                pending.overlaps(versioned)
            };
            if is_reported {
                resolver.report(message, findings);
            }
            let (count, changes) = (message.units.len(), start..list.len());
            let reported_for = is_reported.then(|| Arc::new(pending & versioned));
            written[commit.0] = Some(Written { count, changes, reported_for });
        }
        Self { list, written, lost: in_vain }
    }

    /// How `Edits` and `Deletes` name the unit at `position` of `commit`.
    pub(super) fn label(&self, commit: CommitIndex, id: ObjectId, position: usize) -> String {
        match &self.written[commit.0] {
            Some(written) if written.count > 1 => format!("{}#{}", id.short(), position + 1),
            _ => id.short(),
        }
    }

    /// Those of `commits` that are pending for no package that they are about and that has versions.
    pub(super) fn unreported(
        &self,
        history: &History,
        mut commits: BTreeSet<ObjectId>,
    ) -> BTreeSet<ObjectId> {
        for (commit, written) in history.commits.iter().zip(&self.written) {
            if written.as_ref().is_none_or(|written| written.reported_for.is_some()) {
                commits.remove(&commit.id);
            }
        }
        commits
    }

    pub(super) fn iter(&self) -> std::slice::Iter<'_, Change<'a>> {
        self.list.iter()
    }

    /// Each with its place: newest commit first, and within a commit the last unit first.
    pub(super) fn latest_first(&self) -> impl Iterator<Item = (usize, &Change<'a>)> {
        let commits = self.list.chunk_by(|a, b| a.commit == b.commit);
        let places = commits.filter_map(|units| self.written_in(units[0].commit));
        places.flat_map(|written| written.changes.rev()).map(|at| (at, &self.list[at]))
    }

    pub(super) fn written_in(&self, commit: CommitIndex) -> Option<Written> {
        self.written[commit.0].clone()
    }
}

impl<'a> Index<usize> for Changes<'a> {
    type Output = Change<'a>;

    fn index(&self, at: usize) -> &Change<'a> {
        &self.list[at]
    }
}

impl IndexMut<usize> for Changes<'_> {
    fn index_mut(&mut self, at: usize) -> &mut Self::Output {
        &mut self.list[at]
    }
}

/// Resolves the scope lists of one commit.
struct Resolver<'r, 'a> {
    messages: &'a Messages<'a>,
    commit: CommitIndex,
    age: usize,
    repository: RepositoryId,
    /// The packages whose files the commit changes.
    derived: Arc<PackageSet>,
    /// The packages whose folder came after the commit.
    later: &'r PackageSet,
    versioned: &'r PackageSet,
    none: &'r Arc<PackageSet>,
    faults: Vec<Fault<'a>>,
}

/// Something to report about a scope. Putting it into words is slow, and mostly not needed.
enum Fault<'a> {
    /// A list with terms that name no package. It is strict if every term has to name one.
    Terms {
        selector: Arc<Selector>,
        is_strict: bool,
    },
    NoPackage(&'a Unit<'a>),
}

impl<'a> Resolver<'_, 'a> {
    fn change(&mut self, position: usize, unit: &'a Unit<'a>) -> Change<'a> {
        let selector = self.messages.scopes.of_header(self.repository, unit);
        let mut scope = match &selector {
            Some(selector) => selector.in_header(unit, &self.derived),
            None => Arc::clone(&self.derived),
        };
        let mut is_scoped = selector.as_ref().is_some_and(|it| !it.has_only_topics);
        let is_pin = matches!(unit.release_as, Some(ReleaseAs::Pin(_)));
        let mut is_explained = !is_scoped && !unit.corrections.is_empty();
        let mut pin_limit = None;
        let mut pins_group = false;
        if let Some(packages) = self.implied_by_pin(unit, selector.as_deref()) {
            pins_group = packages.len() > 1;
            scope = Arc::new(packages);
        } else if let Some(selector) = &selector {
            let is_strict = scopes::steers(unit) || is_pin;
            is_explained |= selector.is_non_package || is_strict && selector.has_topic;
            if is_pin && selector.has_topic {
                pin_limit = Some(selector.without_topics(&self.derived));
            }
            if selector.falls_back_on_files(unit, self.later, self.versioned) {
                // As under any topic, a correction takes the scope of its target.
                let has_target = unit.corrections.iter().any(|it| it.target != Target::All);
                is_scoped &= !(has_target && scope.is_subset(self.later));
                pin_limit = pin_limit.or_else(|| is_pin.then(|| Arc::clone(&scope)));
                scope = selector.with_files(&self.derived, self.later);
            }
            if !unit.is_idle() {
                self.check(selector, is_strict);
            }
        }
        if scope.is_empty() && !is_explained && self.is_meant_to_release(unit) {
            self.faults.push(Fault::NoPackage(unit));
        }
        let bump_limit = self.footer(unit.propagate_scope.as_ref(), unit.bump != Bump::None);
        let channel_limit = self.footer(unit.propagate_channel_scope.as_ref(), true);
        Change {
            unit,
            commit: self.commit,
            commit_id: self.messages.history[self.commit].id,
            repository: self.repository,
            age: self.age,
            position,
            found_no_package: scope.is_empty(),
            scope,
            outright: Arc::clone(selector.as_ref().map_or(self.none, |it| &it.outright)),
            is_scoped,
            pins_group,
            pin_limit,
            channel_limit: channel_limit.or_else(|| bump_limit.clone()),
            bump_limit,
            corrects: Vec::new(),
            suppressed: None,
            text: OnceCell::new(),
        }
    }

    /// The packages of a pin that names none, where there is only one version that it can mean.
    ///
    /// release-please writes the branch as the scope. Any other topic may be a package that is gone.
    fn implied_by_pin(&self, unit: &Unit, selector: Option<&Selector>) -> Option<PackageSet> {
        let Messages { workspace, history, scopes, .. } = self.messages;
        let names_branch = selector.is_some_and(|it| it.has_only_topics)
            && unit.scope.as_ref().is_some_and(|it| matches!(it.as_str(), "main" | "master"));
        let names_nothing = selector.is_none() && self.derived.is_empty();
        if !matches!(unit.release_as, Some(ReleaseAs::Pin(_)))
            || !(names_branch || names_nothing)
            || !unit.corrections.is_empty()
            || history[self.commit].parents.len() > 1
        {
            return None;
        }
        let all = (scopes.range(Writer::of_header(self.repository)) & self.versioned) - self.later;
        let group = workspace.group_of(all.iter().next()?);
        let is_fixed = |id: PackageId| {
            let versioning = &workspace[id].versioning;
            workspace.group_of(id) == group
                && matches!(
                    versioning,
                    Versioning::Shared { numbers: SharedNumbers::All, is_sparse: false, .. }
                )
        };
        let has_one_version = all.len() == 1 || all.iter().all(is_fixed);
        (has_one_version && self.derived.is_subset(&all)).then_some(all)
    }

    /// A chore or a merge outside the packages is ordinary, even where every type has a bump.
    fn is_meant_to_release(&self, unit: &Unit) -> bool {
        let is_marked = match &unit.kind {
            Kind::Change(name) => unit.is_breaking || matches!(&**name, "feat" | "fix" | "perf"),
            Kind::Cancel | Kind::Release => false,
        };
        let is_merge = self.messages.history[self.commit].parents.len() > 1;
        unit.has_directives
            || unit.kind == Kind::Cancel
            || is_marked && unit.bump != Bump::None && !unit.is_revert() && !is_merge
    }

    fn footer(&mut self, scope: Option<&Scope>, is_checked: bool) -> Option<Arc<PackageSet>> {
        let writer = Writer { repository: self.repository, is_footer: true };
        let selector = self.messages.scopes.selector(writer, scope?);
        if is_checked {
            self.check(&selector, true);
        }
        Some(selector.in_footer(&self.derived))
    }

    fn check(&mut self, selector: &Arc<Selector>, is_strict: bool) {
        if selector.has_unknown_terms() {
            self.faults.push(Fault::Terms { selector: Arc::clone(selector), is_strict });
        }
    }

    fn report(&self, message: &Message, findings: &mut Findings) {
        let (commit, scopes) = (&self.messages.history[self.commit], &self.messages.scopes);
        let mut add = |code: Code, text: &str| {
            // Git and forges write merges, and nobody can be asked to correct those.
            let code = if code.is_error() && commit.parents.len() > 1 { Code::W137 } else { code };
            findings.add(code, text).at(commit.id);
        };
        let is_about_none = |(_, unit): (usize, &Unit)| {
            scopes.of_header(self.repository, unit).is_some_and(|it| it.is_only_non_package)
        };
        for finding in &message.findings {
            if finding.code.is_error() || !message.valid_units().any(is_about_none) {
                add(finding.code, &finding.message);
            }
        }
        for fault in &self.faults {
            match fault {
                Fault::Terms { selector, is_strict } => {
                    for (code, text) in scopes.faults(selector, *is_strict) {
                        add(code, &text);
                    }
                }
                Fault::NoPackage(unit) => {
                    add(Code::W131, &scopes.no_package(self.repository, unit))
                }
            }
        }
    }
}
