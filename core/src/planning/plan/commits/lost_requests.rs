//! Finds the holds, pins, channels and bumps that a faulty message asks for and does not get.

use super::changes::{Change, LostRequest};
use super::messages::Messages;
use super::scopes;
use super::scopes::ScopeSite;
use crate::formats::commit::{IgnoredRequest, Message, ReleaseAs, Request};
use crate::model::history::CommitIndex;
use crate::model::workspace::ScopeMeaning;
use crate::planning::plan::PackageSet;
use crate::planning::plan::releases::Windows;

/// Finds the lost requests of one commit.
pub(crate) struct LostRequestFinder<'f> {
    pub(crate) messages: &'f Messages<'f>,
    pub(crate) windows: &'f Windows,
    pub(crate) versioned: &'f PackageSet,
    /// The packages whose files the commit changes.
    pub(crate) touched: &'f PackageSet,
}

impl LostRequestFinder<'_> {
    pub(crate) fn find(
        &self,
        (commit, age): (CommitIndex, usize),
        message: &Message,
        changes: &[Change],
    ) -> Vec<LostRequest> {
        // Git and forges write merges, and nobody can be asked to correct those.
        if self.messages.history[commit].parents.len() > 1 {
            return Vec::new();
        }
        let of_grammar = message.ignored_requests.iter().map(|ignored| LostRequest {
            request: ignored.request,
            line: ignored.line.as_str().into(),
            unplaced_pin: None,
            commit,
            commit_id: self.messages.history[commit].id,
            age,
            position: ignored.unit,
            is_control: ignored.is_control,
            packages: self.packages(commit, ignored, changes),
        });
        let mut lost: Vec<_> = of_grammar.collect();
        for change in changes {
            // A void header may still have told which packages its footers were for.
            let is_placed =
                |it: &IgnoredRequest| it.unit == Some(change.position) && it.scope.is_some();
            if !message.ignored_requests.iter().any(is_placed) {
                lost.extend(self.misdirected(change));
            }
        }
        for lost in &mut lost {
            lost.packages = &lost.packages - self.windows.not_yet_there(commit);
        }
        lost
    }

    fn packages(
        &self,
        commit: CommitIndex,
        ignored: &IgnoredRequest,
        changes: &[Change],
    ) -> PackageSet {
        let Some(scope) = &ignored.scope else {
            let own = changes.iter().find(|change| Some(change.position) == ignored.unit);
            return own.map_or(self.touched, |change| &change.scope).clone();
        };
        let Messages { workspace, history, scopes, .. } = self.messages;
        let repository = history.repository_of(commit);
        let selector = scopes.selector(ScopeSite::of_header(repository), scope);
        let is_topic = workspace.rules(repository).parser.scopes == ScopeMeaning::Topics
            && matches!(ignored.request, Request::Bump(_));
        if is_topic || selector.explicit.overlaps(self.windows.not_yet_there(commit)) {
            return self.touched.clone();
        }
        selector.in_void_header(self.touched, self.versioned)
    }

    /// The requests of a valid unit whose scope has to name their packages, and fails to.
    fn misdirected(&self, change: &Change) -> Vec<LostRequest> {
        let Change { unit, repository, commit, .. } = *change;
        if !scopes::steers(unit) && unit.release_as.is_none() {
            return Vec::new();
        }
        let scopes = &self.messages.scopes;
        let selector = scopes.of_header(repository, unit);
        let is_strict = scopes::steers(unit) || matches!(unit.release_as, Some(ReleaseAs::Pin(_)));
        let mut meant = match selector.as_ref().filter(|it| is_strict && it.has_topic) {
            Some(selector) => scopes.probably_meant(selector) | self.touched,
            None => PackageSet::empty(self.windows.package_count),
        };
        if meant.is_empty() && change.is_unplaced() && !selector.is_some_and(|it| it.is_non_package)
        {
            // It may be meant for any package, until one of them has had a release in spite of it.
            let all = scopes.range(ScopeSite::of_header(repository)) & self.versioned;
            if all.is_subset(&self.windows.pending(commit, &all)) {
                meant = all;
            }
        }
        let mut lost = change.lost_requests(&(meant - &change.release_as_scope()));
        // A change keeps its bump and its channel under a topic.
        lost.retain(|it| it.is_control || it.request == Request::ReleaseAs);
        lost
    }
}
