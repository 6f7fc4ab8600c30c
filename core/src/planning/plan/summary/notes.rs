//! The changes that the notes of each package list, and where each came from.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::base::{Bump, Version};
use crate::formats::commit::{PullRequest, Scope, co_authors, split_request_number};
use crate::model::history::CommitIndex;
use crate::model::workspace::PackageId;
use crate::planning::plan::commits::{Change, Changes, Messages};
use crate::planning::plan::undo::Cancels;
use crate::planning::plan::{Note, NoteSource, OwnChange};

/// Makes each note once, for all the packages that list it.
pub(crate) struct NoteMaker<'a> {
    changes: &'a Changes<'a>,
    messages: &'a Messages<'a>,
    made: Vec<OnceCell<Note>>,
    merged_by: OnceCell<BTreeMap<CommitIndex, PullRequest>>,
}

impl<'a> NoteMaker<'a> {
    pub(crate) fn new(changes: &'a Changes<'a>, messages: &'a Messages<'a>) -> Self {
        let made = changes.iter().map(|_| OnceCell::new()).collect();
        Self { changes, messages, made, merged_by: OnceCell::new() }
    }

    /// A prerelease lists what is new since the last one, and a stable release lists the whole train.
    pub(super) fn of(&self, id: PackageId, own: &[OwnChange], next: &Version) -> Vec<Note> {
        own.iter()
            .filter(|own| own.is_fresh || next.pre.is_empty())
            .map(|own| (&self.changes[own.change], &self.made[own.change]))
            .filter(|(change, _)| !change.suppressed.as_ref().is_some_and(|set| set.contains(id)))
            .map(|(change, made)| {
                let corrects = change.corrects.iter().filter(|(_, packages)| packages.contains(id));
                let corrects = corrects.map(|(label, _)| label.clone()).collect();
                Note { corrects, ..made.get_or_init(|| self.make(change)).clone() }
            })
            .collect()
    }

    fn make(&self, change: &Change) -> Note {
        let (unit, commit) = (change.unit, &self.messages.history[change.commit]);
        let message = String::from_utf8_lossy(&commit.message);
        let merged_by = self.merged_by.get_or_init(|| requests_of_merges(self.messages));
        let request = match (PullRequest::of(&message), merged_by.get(&change.commit)) {
            // Where requests have a `!`, a `#` in a title is an issue.
            (Some(PullRequest::Hash(_)), Some(merge @ PullRequest::Bang(_))) => Some(*merge),
            (own, merge) => own.or(merge.copied()),
        };
        let mut seen = BTreeSet::from([""]);
        let authors = [&*commit.author].into_iter().chain(co_authors(&message));
        let source = NoteSource {
            repository: change.repository,
            commit: change.commit_id,
            request,
            kind: unit.kind.name().into(),
            scope: unit.scope.iter().flat_map(Scope::includes).map(String::from).collect(),
            breaking: unit.breaking.clone(),
            remarks: unit.remarks.clone(),
            authors: authors.filter(|name| seen.insert(name)).map(String::from).collect(),
        };
        Note {
            bump: unit.bump,
            description: Arc::from(&*unit.description),
            body: Arc::from(&*unit.body),
            corrects: Vec::new(),
            source: Arc::new(source),
        }
    }
}

/// For each commit of a merged branch, the request of the first merge that brought it and names one.
fn requests_of_merges(messages: &Messages) -> BTreeMap<CommitIndex, PullRequest> {
    let history = messages.history;
    let mut commits: Vec<_> = messages.parsed.iter().map(|(commit, _)| *commit).collect();
    let mut found = BTreeMap::new();
    if commits.iter().all(|commit| history[*commit].parents.len() < 2) {
        return found;
    }
    let order = messages.commit_order();
    commits.sort_unstable_by_key(|commit| order.position(*commit));
    // The merges around the commit at hand, the innermost last, each with the start of its branch.
    let mut around: Vec<(usize, PullRequest)> = Vec::new();
    for commit in commits.into_iter().rev() {
        while around.pop_if(|(start, _)| *start > order.position(commit)).is_some() {}
        found.extend(around.last().map(|(_, request)| (commit, *request)));
        if history[commit].parents.len() > 1 {
            let request = PullRequest::of(&String::from_utf8_lossy(&history[commit].message));
            around.extend(request.map(|it| (order.positions_brought_by(commit).start, it)));
        }
    }
    found
}

/// For each package, the changes that bump nothing and that `changelog.sections` lists by their type.
pub(crate) fn without_bump(
    changes: &Changes,
    messages: &Messages,
    cancels: &Cancels,
) -> Vec<Vec<OwnChange>> {
    let workspace = messages.workspace;
    let is_listed = |change: &Change| change.unit.bump == Bump::None && messages.lists(change.unit);
    let is_title = |change: &Change| messages.history[change.commit].parents.len() > 1;
    let words = |change: &Change| split_request_number(&change.unit.description).0.to_lowercase();
    let of_commits = changes.iter().filter(|it| is_listed(it) && !is_title(it));
    let of_commits: BTreeSet<_> = of_commits.map(words).collect();

    let mut all: Vec<_> = workspace.packages.iter().map(|_| Vec::new()).collect();
    for (at, change) in changes.iter().enumerate().filter(|(_, change)| is_listed(change)) {
        if is_title(change) && of_commits.contains(&words(change)) {
            continue;
        }
        let Change { commit, scope, unit, .. } = change;
        let fresh = cancels.windows.pending(*commit, scope) - cancels.covered(*commit);
        for id in (cancels.shipped(*commit, scope) | &fresh).iter() {
            if workspace[id].changelog.section_of(unit.kind.name()).is_some() {
                all[id.0].push(OwnChange { change: at, is_fresh: fresh.contains(id) });
            }
        }
    }
    all
}
