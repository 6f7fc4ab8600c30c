//! Finds the packages whose release would ignore what a pending commit has asked for.
//!
//! A request lapses when its commit is released, cancelled, corrected or reverted, and when a later
//! commit decides the same thing. `versions::refusals` refuses the packages for which one is left.

use std::collections::BTreeSet;

use super::changes::{Change, Changes};
use super::entry::Entry;
use super::liveness::Liveness;
use super::messages::Messages;
use super::scopes::{self, Writer};
use super::set::PackageSet;
use super::windows::Windows;
use crate::commit::{Message, ReleaseAs, Request, Unheeded};
use crate::history::CommitIndex;
use crate::object_id::ObjectId;
use crate::version::Bump;
use crate::workspace::ScopeMeaning;

/// A request that no valid unit carries, with the packages that it was meant for.
#[derive(Clone)]
pub(super) struct Lost {
    pub(super) request: Request,
    pub(super) commit: CommitIndex,
    pub(super) commit_id: ObjectId,
    /// How many unreleased commits are newer than its own.
    pub(super) age: usize,
    /// The position of its unit, from 0. `None` is the message as a whole.
    pub(super) position: Option<usize>,
    pub(super) is_control: bool,
    pub(super) packages: PackageSet,
}

impl Lost {
    /// Whether a correction of this unit of `commit` deals with it.
    pub(super) fn is_in(&self, commit: CommitIndex, position: usize) -> bool {
        self.commit == commit && self.position.is_none_or(|own| own == position)
    }
}

/// What `change` asks for, as lost for `packages`.
pub(super) fn of_change(change: &Change, packages: &PackageSet) -> Vec<Lost> {
    let lost = |request| Lost {
        request,
        commit: change.commit,
        commit_id: change.commit_id,
        age: change.age,
        position: Some(change.position),
        is_control: change.unit.kind.is_control(),
        packages: packages.clone(),
    };
    change.unit.requests().map(lost).collect()
}

/// Finds the lost requests of one commit.
pub(super) struct Finder<'f> {
    pub(super) messages: &'f Messages<'f>,
    pub(super) windows: &'f Windows,
    pub(super) versioned: &'f PackageSet,
    /// The packages whose files the commit changes.
    pub(super) derived: &'f PackageSet,
}

impl Finder<'_> {
    pub(super) fn find(
        &self,
        (commit, age): (CommitIndex, usize),
        message: &Message,
        changes: &[Change],
    ) -> Vec<Lost> {
        // Git and forges write merges, and nobody can be asked to correct those.
        if self.messages.history[commit].parents.len() > 1 {
            return Vec::new();
        }
        let of_grammar = message.unheeded.iter().map(|unheeded| Lost {
            request: unheeded.request,
            commit,
            commit_id: self.messages.history[commit].id,
            age,
            position: unheeded.unit,
            is_control: unheeded.is_control,
            packages: self.packages(commit, unheeded, changes),
        });
        let mut lost: Vec<_> = of_grammar.collect();
        for change in changes {
            // A void header may still have told which packages its footers were for.
            let is_placed = |it: &Unheeded| it.unit == Some(change.position) && it.scope.is_some();
            if !message.unheeded.iter().any(is_placed) {
                lost.extend(self.misdirected(change));
            }
        }
        for lost in &mut lost {
            lost.packages = &lost.packages - self.windows.not_yet_there(commit);
        }
        lost
    }

    fn packages(&self, commit: CommitIndex, unheeded: &Unheeded, changes: &[Change]) -> PackageSet {
        let Some(scope) = &unheeded.scope else {
            let own = changes.iter().find(|change| Some(change.position) == unheeded.unit);
            return own.map_or(self.derived, |change| &change.scope).clone();
        };
        let Messages { workspace, history, scopes, .. } = self.messages;
        let repository = history.repository_of(commit);
        let selector = scopes.selector(Writer::of_header(repository), scope);
        let is_topic = workspace.rules(repository).parser.scopes == ScopeMeaning::Topics
            && matches!(unheeded.request, Request::Bump(_));
        if is_topic || selector.outright.overlaps(self.windows.not_yet_there(commit)) {
            return self.derived.clone();
        }
        selector.in_void_header(self.derived, self.versioned)
    }

    /// The requests of a valid unit whose scope has to name their packages, and fails to.
    fn misdirected(&self, change: &Change) -> Vec<Lost> {
        let Change { unit, repository, commit, .. } = *change;
        if !scopes::steers(unit) && unit.release_as.is_none() {
            return Vec::new();
        }
        let scopes = &self.messages.scopes;
        let selector = scopes.of_header(repository, unit);
        let is_strict = scopes::steers(unit) || matches!(unit.release_as, Some(ReleaseAs::Pin(_)));
        let mut meant = match selector.as_ref().filter(|it| is_strict && it.has_topic) {
            Some(selector) => scopes.probably_meant(selector) | self.derived,
            None => PackageSet::empty(self.windows.package_count()),
        };
        let is_about_none = meant.is_empty()
            && change.scope.is_empty()
            && unit.corrections.is_empty()
            && !selector.is_some_and(|it| it.is_non_package);
        if is_about_none && unit.release_as == Some(ReleaseAs::Hold) {
            // It may be meant for any package, until one of them has had a release in spite of it.
            let all = scopes.range(Writer::of_header(repository)) & self.versioned;
            if all.is_subset(&self.windows.pending(commit, &all)) {
                meant = all;
            }
        }
        let mut lost = of_change(change, &(meant - &change.release_as_scope()));
        // A change keeps its bump and its channel under a topic.
        lost.retain(|it| it.is_control || it.request == Request::ReleaseAs);
        lost
    }
}

/// A request that is still open for one package.
#[derive(Debug, Clone)]
pub(super) struct Open {
    pub(super) request: Request,
    pub(super) commit: ObjectId,
    /// How `Edits` and `Deletes` name its unit.
    pub(super) target: String,
    pub(super) age: usize,
    pub(super) is_control: bool,
}

pub(super) fn apply(
    changes: &Changes,
    liveness: &Liveness,
    reverted: &BTreeSet<CommitIndex>,
    entries: &mut [Entry],
) {
    for lost in changes.lost.iter().filter(|lost| !reverted.contains(&lost.commit)) {
        let Lost { request, commit, commit_id, age, is_control, .. } = *lost;
        let mut packages = liveness.live(commit, &lost.packages);
        if packages.is_empty() {
            continue;
        }
        for later in changes.iter().take_while(|change| change.age <= age) {
            if request == Request::Channel && later.unit.channel.is_some() {
                packages = packages - &later.scope;
            } else if request == Request::ReleaseAs && later.unit.release_as.is_some() {
                packages = packages - &later.release_as_scope();
            }
        }
        let target = changes.label(commit, commit_id, lost.position.unwrap_or(0));
        let open = Open { request, commit: commit_id, target, age, is_control };
        for id in packages.iter() {
            entries[id.0].open_requests.push(open.clone());
        }
    }
}

impl Open {
    /// Whether the release that is planned for `entry` may differ from what was asked for.
    pub(super) fn is_ignored_by(&self, entry: &Entry) -> bool {
        let is_pinned_since =
            entry.is_pinned() && entry.pin.as_ref().is_some_and(|pin| pin.age < self.age);
        match self.request {
            Request::ReleaseAs | Request::Cancel => true,
            // A branch overrules every channel directive.
            Request::Channel => !is_pinned_since && entry.branch.is_none(),
            Request::Bump(bump) => {
                let is_first_release = entry.baseline.is_none() && !entry.base_is_initial;
                !is_pinned_since && !is_first_release && entry.bump < entry.lowered(bump)
            }
        }
    }

    /// The request in words, after "asks for".
    pub(super) fn what(&self) -> &'static str {
        match self.request {
            Request::ReleaseAs => "a hold or a pin",
            Request::Cancel => "pending work to be discarded",
            Request::Channel => "a channel",
            Request::Bump(Bump::Major) => "the bump of a breaking change",
            Request::Bump(_) => "a higher bump",
        }
    }
}
