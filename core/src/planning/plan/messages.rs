//! The parsed messages of some commits, and which of those commits need their changed files.

use std::cell::OnceCell;

use super::folders::Folders;
use super::merges::{self, Merges};
use super::picks::Pick;
use super::scopes::{Scopes, Writer};
use super::set::PackageSet;
use super::windows::Windows;
use super::{own_commits, reverts};
use crate::formats::commit::{self, Message, Origin, Scope, Unit};
use crate::model::history::{ChangedPaths, CommitIndex, History};
use crate::model::workspace::{CommitErrors, CommitSettings, PackageId, RepositoryId, Workspace};

pub(super) struct Messages<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) history: &'a History,
    pub(super) scopes: Scopes<'a>,
    /// In the order the commits were given. A commit of dispat's own has no units.
    pub(super) parsed: Vec<(CommitIndex, Message<'a>)>,
    /// Ascending.
    pub(super) needing_paths: Vec<CommitIndex>,
    /// The cherry-picks that bear on the plan.
    pub(super) picks: Vec<Pick>,
    merges: OnceCell<Merges>,
}

impl<'a> Messages<'a> {
    pub(super) fn parse(
        workspace: &'a Workspace,
        history: &'a History,
        commits: impl IntoIterator<Item = CommitIndex>,
    ) -> Self {
        let mut messages = Self {
            workspace,
            history,
            scopes: Scopes::new(workspace),
            parsed: Vec::new(),
            needing_paths: Vec::new(),
            picks: Vec::new(),
            merges: OnceCell::new(),
        };
        let mut parsed: Vec<_> = commits.into_iter().map(|at| (at, messages.read(at))).collect();
        reverts::restore_bumps(&mut parsed, &messages);
        messages.parsed = parsed;
        messages
    }

    /// The message of any commit of the history.
    pub(super) fn read(&self, at: CommitIndex) -> Message<'a> {
        let (commit, repository) = (&self.history[at], self.history.repository_of(at));
        let writer = Writer::of_header(repository);
        let origin = Origin {
            is_merge: commit.parents.len() > 1,
            must_be_conventional: self.workspace.commit_errors == CommitErrors::Error,
            names_package: &|scope| self.scopes.selector(writer, scope).names_package,
        };
        let options = self.workspace.rules(repository).parser;
        let message = commit::parse_from(&commit.message, options, &origin);

        let settings = self.workspace.repositories.get(repository.0).map(|it| &it.commit);
        let format = settings.map_or(CommitSettings::MESSAGE_FORMAT, |it| &it.message_format);
        // A person may use the same words, but only a person steers with them.
        let is_own = own_commits::is_own(commit, format, self.scopes.names())
            && !message.valid_units().any(|(_, unit)| unit.has_directives);
        if is_own { Message::default() } else { message }
    }

    pub(super) fn merges(&self) -> &Merges {
        self.merges.get_or_init(|| Merges::new(self.history))
    }

    /// Asks for the files that say what the headers are about.
    pub(super) fn ask_for_paths_of_headers(&mut self) {
        let needing = self.parsed.iter().filter(|(commit, message)| {
            let repository = self.history.repository_of(*commit);
            message.valid_units().any(|(_, unit)| self.header_needs_paths(repository, unit))
        });
        self.needing_paths = needing.map(|(commit, _)| *commit).collect();
        self.needing_paths.sort_unstable();
    }

    /// Asks for the files that bear on the plan or on its diagnostics.
    pub(super) fn ask_for_paths_of_plan(&mut self, windows: &Windows, versioned: &PackageSet) {
        // A correction takes the packages of its target, even of one that does nothing.
        let mut units = self.parsed.iter().flat_map(|(_, message)| message.valid_units());
        let has_corrections = units.any(|(_, unit)| !unit.corrections.is_empty());
        let mut needing: Vec<_> = self.picks.iter().map(|pick| pick.released).collect();
        for (commit, message) in &self.parsed {
            let repository = self.history.repository_of(*commit);
            let has_findings = !message.findings.is_empty();
            let falls_back_on_files = |unit: &Unit| {
                let later = windows.not_yet_there(*commit);
                let selector = self.scopes.of_header(repository, unit);
                selector.is_some_and(|it| it.falls_back_on_files(unit, later, versioned))
            };
            let needs_paths = |(_, unit): (usize, &Unit)| {
                (has_corrections || has_findings || !unit.is_idle())
                    && (self.unit_needs_paths(repository, unit) || falls_back_on_files(unit))
            };
            let is_void = has_findings && message.valid_units().next().is_none();
            if is_void || !message.unheeded.is_empty() || message.valid_units().any(needs_paths) {
                needing.push(*commit);
                needing.extend(merges::witnesses(*commit, message, self, windows));
            }
        }
        needing.sort_unstable();
        needing.dedup();
        self.needing_paths = needing;
    }

    fn unit_needs_paths(&self, repository: RepositoryId, unit: &Unit) -> bool {
        // If its scope or its target is wrong, the files say which packages its requests were for.
        let has_requests = unit.requests().next().is_some();
        if has_requests && self.scopes.of_header(repository, unit).is_none_or(|it| it.has_topic) {
            return true;
        }
        let takes_scope_of_targets = unit.scope.is_none() && !unit.corrections.is_empty();
        let footer_needs_paths = |scope: &Scope| {
            let writer = Writer { repository, is_footer: true };
            self.scopes.selector(writer, scope).needs_paths_in_footer()
        };
        let footers = [&unit.propagate_scope, &unit.propagate_channel_scope];
        !takes_scope_of_targets && self.header_needs_paths(repository, unit)
            || footers.into_iter().flatten().any(footer_needs_paths)
    }

    fn header_needs_paths(&self, repository: RepositoryId, unit: &Unit) -> bool {
        self.scopes.of_header(repository, unit).is_none_or(|it| it.needs_paths_in_header(unit))
    }

    /// The packages whose files `commit` changes. They are none if its paths were not asked for.
    pub(super) fn touched_by(
        &self,
        commit: CommitIndex,
        folders: &Folders,
        paths: &[ChangedPaths],
    ) -> PackageSet {
        assert_eq!(paths.len(), self.needing_paths.len(), "each commit asked for has its paths");
        let count = self.workspace.packages.len();
        let Ok(at) = self.needing_paths.binary_search(&commit) else {
            return PackageSet::empty(count);
        };
        let repository = self.history.repository_of(commit);
        if self.history[commit].parents.len() > 1 && self.merges().brought_by(commit).is_empty() {
            // It only caught up with the main line, whose changes have commits of their own.
            PackageSet::empty(count)
        } else if self.history[commit].is_empty && paths[at].is_empty() {
            PackageSet::of(count, self.sole_package(repository))
        } else {
            folders.touched_by(repository, &paths[at])
        }
    }

    /// The package that is all of `repository`, if it has no other.
    fn sole_package(&self, repository: RepositoryId) -> Option<PackageId> {
        let mut own = self.workspace.packages().filter(|(_, it)| it.repository == repository);
        let (id, package) = own.next()?;
        let root = self.workspace.repositories.get(repository.0).map_or("", |it| it.path.as_str());
        (package.dir.as_str() == root && own.next().is_none()).then_some(id)
    }
}
