//! Reverts: work that is undone before its release leaves the plan, and so does the undoing.
//!
//! A revert is judged package by package. Where a release or a prerelease has carried the target
//! without the revert, the revert is a change like any other. The newest revert is applied first, so
//! that reverting a revert brings the original back.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::changes::{Change, Changes};
use super::entry::Entry;
use super::findings::Findings;
use super::liveness::Liveness;
use super::messages::Messages;
use super::references::References;
use super::set::PackageSet;
use crate::code::Code;
use crate::commit::{Kind, Message, Revert, Title, Unit};
use crate::history::{Commit, CommitIndex, Tag};
use crate::version::Bump;

/// Finding the original of a reapplied change looks through the whole history.
const MOST_SEARCHES: usize = 64;

/// Makes a reapplied change breaking if its original was so by a footer, which git does not quote.
pub(super) fn restore_bumps(parsed: &mut [(CommitIndex, Message)], messages: &Messages) {
    let units = parsed.iter_mut().flat_map(|(_, message)| message.units.iter_mut().flatten());
    let reapplied = units.filter_map(|unit| {
        let title = unit.revert.as_ref()?.title.as_ref().filter(|it| it.reverts % 2 == 1)?;
        Some((Title { text: title.text.clone(), reverts: 0 }, unit))
    });
    for (title, unit) in reapplied.take(MOST_SEARCHES) {
        let is_original = |commit: &Commit| {
            commit.message.starts_with(title.text.as_bytes())
                && titles(commit).any(|(it, _)| it == title)
        };
        let original = messages.history.commits.iter().position(is_original);
        let original = original.map(|at| messages.read(CommitIndex(at))).unwrap_or_default();
        if original.valid_units().next().is_some_and(|(_, unit)| unit.is_breaking) {
            unit.is_breaking = true;
            unit.bump = Bump::Major;
        }
    }
}

/// What a revert may quote of `commit`: its first line, and of a merge also the first of its body.
fn titles(commit: &Commit) -> impl Iterator<Item = (Title, Option<u64>)> {
    let lines = commit.message.split(|b| *b == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let lines = lines.take(if commit.parents.len() > 1 { 2 } else { 1 });
    lines.map(|line| Title::read(&String::from_utf8_lossy(line)))
}

pub(super) fn apply(
    changes: &mut Changes,
    messages: &Messages,
    references: &References,
    liveness: &Liveness,
    entries: &mut [Entry],
    findings: &mut Findings,
) {
    let is_revert = |at: &usize| changes[*at].unit.is_revert();
    let mut reverts: Vec<usize> = (0..changes.iter().len()).filter(is_revert).collect();
    reverts.sort_by_key(|at| Reverse(messages.merges().position(changes[*at].commit)));
    let judge =
        Judge { messages, references, liveness, titles: OnceCell::new(), tags: OnceCell::new() };
    // For each revert that is itself reverted, the packages for which it is.
    let mut undone: BTreeMap<usize, PackageSet> = BTreeMap::new();
    for at in reverts {
        let Change { unit, commit, found_no_package, .. } = changes[at];
        let (targets, are_all_found) = judge.targets(&changes[at], findings);
        let mut packages = PackageSet::clone(&changes[at].scope);
        if found_no_package {
            let written = targets.iter().filter_map(|target| changes.written_in(*target));
            let units = written.flat_map(|written| written.changes);
            packages = units.fold(packages, |all, at| all | &changes[at].scope);
        }
        if let Some(undone) = undone.get(&at) {
            packages = packages - undone;
        }

        // The packages for which nothing that it undoes is out.
        let mut settled = packages.clone();
        for &target in &targets {
            let brought = messages.merges().brought_by(target).iter().copied();
            for target in brought.chain([target]) {
                let unreleased = judge.never_released_apart(target, commit, &packages);
                settled = settled & &unreleased;
                for reverted in changes.written_in(target).into_iter().flat_map(|it| it.changes) {
                    let Unit { kind, corrections, .. } = changes[reverted].unit;
                    if !corrections.is_empty() {
                        // It has taken the place of its own target, which would be lost with it.
                        settled = settled - &changes[reverted].scope;
                    } else if !kind.is_control() {
                        take_out(&mut changes[reverted], &unreleased, liveness, entries);
                        let all = undone.entry(reverted).or_insert_with(|| unreleased.clone());
                        *all |= &unreleased;
                    }
                }
            }
        }
        if are_all_found && only_reverts(unit) {
            take_out(&mut changes[at], &settled, liveness, entries);
        }
    }
}

/// A `fix` or a `feat` that starts with git's sentence may well do more than revert. So does a unit
/// that also holds its packages, moves them to a channel or corrects a commit.
fn only_reverts(unit: &Unit) -> bool {
    let has_git_header = unit.revert.as_ref().is_some_and(|revert| revert.has_git_header);
    let has_type = matches!(&unit.kind, Kind::Change(name) if name == "revert");
    let steers = unit.kind.is_control()
        || unit.release_as.is_some()
        || !unit.corrections.is_empty()
        || unit.channel.is_some() && !has_git_header;
    (has_git_header || has_type || !unit.reverts.is_empty()) && !steers
}

fn take_out(
    change: &mut Change,
    packages: &PackageSet,
    liveness: &Liveness,
    entries: &mut [Entry],
) {
    if change.unit.bump != Bump::None {
        for id in liveness.windows.pending(change.commit, &(packages & &change.scope)).iter() {
            entries[id.0].suppressed += 1;
        }
    }
    change.scope = Arc::new(&*change.scope - packages);
}

/// The commits that have a title, each with the number of its pull request.
type Titles = BTreeMap<Title, Vec<(CommitIndex, Option<u64>)>>;

/// Finds the targets of reverts, and tells what has been released of them.
struct Judge<'j> {
    messages: &'j Messages<'j>,
    references: &'j References<'j>,
    liveness: &'j Liveness<'j>,
    titles: OnceCell<Titles>,
    /// Each with the position of its commit, in that order.
    tags: OnceCell<Vec<(usize, &'j Tag)>>,
}

impl Judge<'_> {
    /// The commits that `change` reverts, and whether those are all that it names.
    fn targets(&self, change: &Change, findings: &mut Findings) -> (Vec<CommitIndex>, bool) {
        let Change { unit, commit, commit_id, .. } = *change;
        let mut found = Vec::new();
        for sha in &unit.reverts {
            let target = self.references.find(sha, commit);
            if target.is_none() {
                let message = format!(
                    "`Reverts: {sha}` does not name exactly one commit before this one, so it undoes nothing in the plan"
                );
                findings.add(Code::W213, message).at(commit_id);
            }
            found.push(target);
        }
        if let Some(revert) = &unit.revert {
            let mut named: Vec<_> =
                revert.hashes.iter().map(|sha| self.references.find(sha, commit)).collect();
            // A forge names no hash, and a rebase makes one stale.
            if found.is_empty() && matches!(named[..], [] | [None]) {
                named = vec![self.find_by_title(revert, commit)];
            }
            found.extend(named);
        }
        let are_all_found = !found.contains(&None);
        (found.into_iter().flatten().collect(), are_all_found)
    }

    /// The newest commit before `referrer` that has the title, and no other pull request.
    fn find_by_title(&self, revert: &Revert, referrer: CommitIndex) -> Option<CommitIndex> {
        let Messages { history, parsed, .. } = self.messages;
        let title = revert.title.as_ref()?;
        let index = self.titles.get_or_init(|| {
            let mut index = Titles::new();
            for (commit, _) in parsed {
                for (title, request) in titles(&history[*commit]) {
                    index.entry(title).or_default().push((*commit, request));
                }
            }
            index
        });
        let fits = |(commit, request): &&(CommitIndex, Option<u64>)| {
            request.zip(revert.request).is_none_or(|(own, wanted)| own == wanted)
                && history.repository_of(*commit) == history.repository_of(referrer)
                && self.references.precedes(*commit, referrer)
        };
        let candidates = index.get(title)?.iter().filter(fits).map(|(commit, _)| *commit);
        candidates.max_by_key(|commit| self.messages.merges().position(*commit))
    }

    /// Those of `packages` that have no release with `target` and without `revert`.
    ///
    /// A release that carried both must not bring them back: not into the version that its prerelease
    /// graduates to, and not into the plan of a consumer.
    fn never_released_apart(
        &self,
        target: CommitIndex,
        revert: CommitIndex,
        packages: &PackageSet,
    ) -> PackageSet {
        let Messages { workspace, history, .. } = self.messages;
        let mut together = self.liveness.live(target, packages);
        let out = packages - &self.liveness.windows.pending(revert, packages);
        if out.is_empty() {
            return together;
        }
        let merges = self.messages.merges();
        let tags = self.tags.get_or_init(|| {
            let mut tags: Vec<_> =
                history.tags.iter().map(|tag| (merges.position(tag.commit), tag)).collect();
            tags.sort_by_key(|(position, _)| *position);
            tags
        });
        let from =
            |commit| tags.partition_point(|(position, _)| *position < merges.position(commit));
        let between = tags.get(from(target)..from(revert)).unwrap_or_default();
        for id in out.iter() {
            if !between.iter().any(|(_, tag)| workspace[id].tags.read(tag.name.as_str()).is_some())
            {
                together.insert(id);
            }
        }
        together
    }
}
