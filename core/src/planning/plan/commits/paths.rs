//! Which commits need their changed files, and which packages those files count for.
//!
//! Comparing trees is the slow part of reading a repository, so few commits are asked for.

use super::back_merges;
use super::folders::Folders;
use super::messages::Messages;
use super::scopes::{ScopeSite, Scopes};
use crate::formats::commit::{Scope, Unit};
use crate::model::history::{ChangedPaths, CommitIndex};
use crate::model::workspace::{PackageId, RepositoryId, Workspace};
use crate::planning::plan::PackageSet;
use crate::planning::plan::releases::Windows;

/// The commits whose files say what their headers are about, in ascending order.
pub(crate) fn needed_for_headers(messages: &Messages) -> Vec<CommitIndex> {
    let needing = messages.parsed.iter().filter(|(commit, message)| {
        let repository = messages.history.repository_of(*commit);
        let mut units = message.valid_units();
        units.any(|(_, unit)| header_needs_paths(&messages.scopes, repository, unit))
    });
    let mut needed: Vec<_> = needing.map(|(commit, _)| *commit).collect();
    needed.sort_unstable();
    needed
}

/// The `picked` commits, and those whose files bear on the plan or its diagnostics, in ascending order.
pub(crate) fn needed_for_plan(
    messages: &Messages,
    picked: impl Iterator<Item = CommitIndex>,
    windows: &Windows,
    versioned: &PackageSet,
) -> Vec<CommitIndex> {
    let Messages { history, scopes, parsed, .. } = messages;
    // A correction takes the packages of its target, even of one that does nothing.
    let mut units = parsed.iter().flat_map(|(_, message)| message.valid_units());
    let has_corrections = units.any(|(_, unit)| !unit.corrections.is_empty());
    let mut needed: Vec<_> = picked.collect();
    for (commit, message) in parsed {
        let repository = history.repository_of(*commit);
        let has_findings = !message.findings.is_empty();
        let falls_back_on_files = |unit: &Unit| {
            let later = windows.not_yet_there(*commit);
            let selector = scopes.of_header(repository, unit);
            selector.is_some_and(|it| it.falls_back_on_files(unit, later, versioned))
        };
        let needs_paths = |(_, unit): (usize, &Unit)| {
            (has_corrections || has_findings || !unit.is_idle() || messages.lists(unit))
                && (unit_needs_paths(scopes, repository, unit) || falls_back_on_files(unit))
        };
        let is_void = has_findings && message.valid_units().next().is_none();
        if is_void || !message.ignored_requests.is_empty() || message.valid_units().any(needs_paths)
        {
            needed.push(*commit);
            needed.extend(back_merges::commits_to_compare(*commit, message, messages, windows));
        }
    }
    needed.sort_unstable();
    needed.dedup();
    needed
}

fn unit_needs_paths(scopes: &Scopes, repository: RepositoryId, unit: &Unit) -> bool {
    // If its scope or its target is wrong, the files say which packages its requests were for.
    let has_requests = unit.requests().next().is_some();
    if has_requests && scopes.of_header(repository, unit).is_none_or(|it| it.has_topic) {
        return true;
    }
    let takes_scope_of_targets = unit.scope.is_none() && !unit.corrections.is_empty();
    let footer_needs_paths = |scope: &Scope| {
        scopes.selector(ScopeSite { repository, is_footer: true }, scope).needs_paths_in_footer()
    };
    let footers = [&unit.propagate_scope, &unit.propagate_channel_scope];
    !takes_scope_of_targets && header_needs_paths(scopes, repository, unit)
        || footers.into_iter().flatten().any(footer_needs_paths)
}

fn header_needs_paths(scopes: &Scopes, repository: RepositoryId, unit: &Unit) -> bool {
    scopes.of_header(repository, unit).is_none_or(|it| it.needs_paths_in_header(unit))
}

/// The changed files of the commits that were asked for.
pub(crate) struct ChangedFiles<'a> {
    messages: &'a Messages<'a>,
    folders: Folders<'a>,
    commits: &'a [CommitIndex],
    paths: &'a [ChangedPaths],
}

impl<'a> ChangedFiles<'a> {
    /// `paths` has one item for each of `commits`, which are in ascending order.
    pub(crate) fn new(
        messages: &'a Messages,
        commits: &'a [CommitIndex],
        paths: &'a [ChangedPaths],
    ) -> Self {
        assert_eq!(paths.len(), commits.len(), "each commit asked for has its paths");
        Self { messages, folders: Folders::new(messages.workspace), commits, paths }
    }

    /// The packages whose files `commit` changes. They are none if its paths were not asked for.
    pub(crate) fn touched_by(&self, commit: CommitIndex) -> PackageSet {
        let Messages { workspace, history, .. } = self.messages;
        let count = workspace.packages.len();
        let Ok(at) = self.commits.binary_search(&commit) else { return PackageSet::empty(count) };
        let repository = history.repository_of(commit);
        let is_merge = history[commit].parents.len() > 1;
        if is_merge && self.messages.commit_order().brought_by(commit).is_empty() {
            // It only caught up with the main line, whose changes have commits of their own.
            PackageSet::empty(count)
        } else if history[commit].is_empty && self.paths[at].is_empty() {
            PackageSet::of(count, sole_package(workspace, repository))
        } else {
            self.folders.touched_by(repository, &self.paths[at])
        }
    }
}

/// The package that is all of `repository`, if it has no other.
fn sole_package(workspace: &Workspace, repository: RepositoryId) -> Option<PackageId> {
    let mut own = workspace.packages().filter(|(_, it)| it.repository == repository);
    let (id, package) = own.next()?;
    let root = workspace.repositories.get(repository.0).map_or("", |it| it.path.as_str());
    (package.dir.as_str() == root && own.next().is_none()).then_some(id)
}
