//! Finds the packages whose release would ignore what a pending commit has asked for.
//!
//! A request lapses when its commit is released, cancelled, corrected or reverted, and when a later
//! commit decides the same thing. `versions::refusals` refuses the packages for which one is left.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::changes::{Change, Changes};
use super::entry::Entry;
use super::liveness::Liveness;
use super::messages::Messages;
use super::scopes::{self, Writer};
use super::set::PackageSet;
use super::windows::Windows;
use crate::base::name::PackageName;
use crate::base::object_id::ObjectId;
use crate::base::quote::quote;
use crate::base::version::{Bump, Version};
use crate::formats::commit::{IgnoredRequest, Message, ReleaseAs, Request, Unit, quote_line};
use crate::model::history::{CommitIndex, History};
use crate::model::workspace::ScopeMeaning;

/// A request that no valid unit carries, with the packages that it was meant for.
#[derive(Clone)]
pub(super) struct Lost {
    pub(super) request: Request,
    /// The line that asks, or the end of it.
    line: Arc<str>,
    /// The version, if it is a pin that selects no package.
    stray_pin: Option<Version>,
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
    let stray_pin = match &change.unit.release_as {
        Some(ReleaseAs::Pin(version)) if change.is_stray() => Some(version),
        _ => None,
    };
    let lost = |request| Lost {
        request,
        line: line_of(change.unit, request).into(),
        stray_pin: stray_pin.cloned(),
        commit: change.commit,
        commit_id: change.commit_id,
        age: change.age,
        position: Some(change.position),
        is_control: change.unit.kind.is_control(),
        packages: packages.clone(),
    };
    change.unit.requests().map(lost).collect()
}

/// How the line ends in which the valid `unit` makes `request`.
fn line_of(unit: &Unit, request: Request) -> String {
    match (request, &unit.release_as) {
        (Request::ReleaseAs, Some(ReleaseAs::Pin(version))) => format!("Release-As: {version}"),
        (Request::ReleaseAs, _) => "Release-As: none".to_owned(),
        _ => unit.description.to_string(),
    }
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
            line: unheeded.line.as_str().into(),
            stray_pin: None,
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
            let is_placed =
                |it: &IgnoredRequest| it.unit == Some(change.position) && it.scope.is_some();
            if !message.unheeded.iter().any(is_placed) {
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
        unheeded: &IgnoredRequest,
        changes: &[Change],
    ) -> PackageSet {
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
        if meant.is_empty() && change.is_stray() && !selector.is_some_and(|it| it.is_non_package) {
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
    line: Arc<str>,
    stray_pin: Option<Version>,
    at: CommitIndex,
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
        let open = Open {
            request,
            line: Arc::clone(&lost.line),
            stray_pin: lost.stray_pin.clone(),
            at: commit,
            commit: commit_id,
            target,
            age,
            is_control,
        };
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

    /// Why `next` of `package` is not released, and what settles it.
    pub(super) fn explain(
        &self,
        package: &PackageName,
        next: &Version,
        history: &History,
    ) -> String {
        let line = quote_line(&history[self.at].message, &self.line);
        let target = &self.target;
        if let Some(version) = &self.stray_pin {
            let header = quote(&format!("chore({package}): pin the version")).to_string();
            return format!(
                "the commit has {line} and selects no package, so {next} is not released. If the pin is for {package}, run `git commit --allow-empty -m {header} -m 'Release-As: {version}' -m 'Edits: {target}'`. To release without the pin, run that without `Release-As`"
            );
        }
        let advice = if self.is_control {
            format!(
                "Commit that again as it was meant. To release without it, run `git commit --allow-empty -m 'chore: withdraw a request' -m 'Deletes: {target}'`"
            )
        } else {
            format!(
                "State the change again as it was meant, in an empty commit with the footer `Edits: {target}`. To release without the request, leave it out of that commit"
            )
        };
        format!(
            "the commit asks for {} in {line}, and a fault in its message keeps that from counting, so {next} is not released. {advice}",
            self.what()
        )
    }

    /// The request in words, after "asks for".
    fn what(&self) -> &'static str {
        match self.request {
            Request::ReleaseAs => "a hold or a pin",
            Request::Cancel => "pending work to be discarded",
            Request::Channel => "a channel",
            Request::Bump(Bump::Major) => "the bump of a breaking change",
            Request::Bump(_) => "a higher bump",
        }
    }
}
