//! The valid units of the unreleased commits, each with the packages it is about.

use std::cell::OnceCell;
use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use super::findings::Findings;
use super::folders::Folders;
use super::messages::Messages;
use super::scopes::{self, Scopes, Selector, Writer};
use super::set::PackageSet;
use crate::code::Code;
use crate::commit::{Scope, Unit};
use crate::history::{ChangedPaths, CommitIndex, History};
use crate::object_id::ObjectId;
use crate::version::Bump;
use crate::workspace::{RepositoryId, Workspace};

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
    /// The packages that its bump may propagate to, if a footer limits them.
    pub(super) bump_limit: Option<Arc<PackageSet>>,
    /// The same for its channel.
    pub(super) channel_limit: Option<Arc<PackageSet>>,
    /// How the notes name each unit that it edits, and for which packages it did.
    pub(super) corrects: Vec<(String, PackageSet)>,
    /// The packages whose notes leave it out because of a revert.
    pub(super) suppressed: Option<PackageSet>,
    text: OnceCell<(Arc<str>, Arc<str>)>,
}

impl Change<'_> {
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
}

/// The units of one commit.
#[derive(Clone)]
pub(super) struct Written {
    /// How many there are, invalid ones included.
    pub(super) count: usize,
    /// Where the valid ones stand among the changes.
    pub(super) changes: Range<usize>,
}

/// Whether planning `unit` takes the changed files of its commit.
pub(super) fn needs_paths(unit: &Unit) -> bool {
    let footers = [&unit.propagate_scope, &unit.propagate_channel_scope];
    !takes_scope_of_targets(unit) && scopes::header_needs_paths(unit.scope.as_ref())
        || footers.into_iter().flatten().any(scopes::names_derived)
}

fn takes_scope_of_targets(unit: &Unit) -> bool {
    unit.scope.is_none() && !unit.corrections.is_empty()
}

impl<'a> Changes<'a> {
    /// Resolves every scope, and reports what is wrong with each message.
    pub(super) fn resolve(
        workspace: &'a Workspace,
        history: &History,
        messages: &'a Messages<'a>,
        paths: &'a [ChangedPaths],
        findings: &mut Findings,
    ) -> Self {
        let folders = Folders::new(workspace);
        let mut scopes = Scopes::new(workspace);
        let mut list = Vec::with_capacity(messages.parsed.len());
        let mut written = vec![None; history.commits.len()];
        for (age, (commit, message, paths)) in messages.with_paths(paths).enumerate() {
            let commit_id = history[commit].id;
            for finding in &message.findings {
                findings.add(finding.code, &finding.message).at(commit_id);
            }
            let repository = history.repository_of(commit);
            let derived = Arc::new(folders.touched_by(repository, paths));
            let mut resolver =
                Resolver { scopes: &mut scopes, repository, derived, commit_id, findings };
            let start = list.len();
            for (position, unit) in message.valid_units() {
                let scope = resolver.header(unit);
                let bump_limit =
                    resolver.footer(unit.propagate_scope.as_ref(), unit.bump != Bump::None);
                let channel_limit = resolver.footer(unit.propagate_channel_scope.as_ref(), true);
                list.push(Change {
                    unit,
                    commit,
                    commit_id,
                    repository,
                    age,
                    position,
                    scope,
                    channel_limit: channel_limit.or_else(|| bump_limit.clone()),
                    bump_limit,
                    corrects: Vec::new(),
                    suppressed: None,
                    text: OnceCell::new(),
                });
            }
            written[commit.0] =
                Some(Written { count: message.units.len(), changes: start..list.len() });
        }
        Self { list, written }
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
    scopes: &'r mut Scopes<'a>,
    repository: RepositoryId,
    derived: Arc<PackageSet>,
    commit_id: ObjectId,
    findings: &'r mut Findings,
}

impl<'a> Resolver<'_, 'a> {
    fn header(&mut self, unit: &'a Unit) -> Arc<PackageSet> {
        let Some(scope) = &unit.scope else {
            if self.derived.is_empty() && !takes_scope_of_targets(unit) {
                let message = "the unit has no scope and its commit changes no package's files; name a package if it should release one";
                self.findings.add(Code::W131, message).at(self.commit_id);
            }
            return Arc::clone(&self.derived);
        };
        let selector = self.scopes.selector(Writer::of_header(self.repository), scope);
        report(selector, self.commit_id, self.findings);
        let selected = selector.in_header(&self.derived);
        if selected.is_empty() && !selector.is_non_package {
            let scope = scope.as_str().escape_debug();
            let message =
                format!("the scope `{scope}` selects no package, so the unit releases nothing");
            self.findings.add(Code::W131, message).at(self.commit_id);
        }
        selected
    }

    fn footer(&mut self, scope: Option<&'a Scope>, is_checked: bool) -> Option<Arc<PackageSet>> {
        let selector =
            self.scopes.selector(Writer { repository: self.repository, is_footer: true }, scope?);
        if is_checked {
            report(selector, self.commit_id, self.findings);
        }
        Some(selector.in_footer(&self.derived))
    }
}

fn report(selector: &Selector, commit: ObjectId, findings: &mut Findings) {
    for (code, message) in &selector.faults {
        findings.add(*code, message).at(commit);
    }
}
