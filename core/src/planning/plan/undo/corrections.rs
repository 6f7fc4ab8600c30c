//! `Edits` and `Deletes`: a later unit discards an unreleased one, package by package.
//!
//! Corrections are resolved oldest first, because one without a scope takes that of its target, which
//! may be a correction too. They are applied newest first, so that correcting a correction voids it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::cancels::Cancels;
use super::references::References;
use crate::base::{Bump, Code};
use crate::formats::commit::{CorrectionKind, Target, Unit};
use crate::model::history::CommitIndex;
use crate::model::workspace::Workspace;
use crate::planning::plan::commits::{Change, Changes, ScopeSite};
use crate::planning::plan::{Diagnostics, PackageDraft, PackageSet};

/// What one footer points at.
enum ResolvedTarget<'a> {
    /// All that is live in the commits before.
    All,
    /// The change at this place.
    Change(usize),
    /// The unit at this position of this commit, which is invalid or steers in vain, and still reported.
    Invalid(CommitIndex, usize),
    /// The commit with this hash is released by every package, or the unit is invalid and not reported.
    Absent(&'a str),
}

/// For some changes, by place, the packages for which they are discarded.
type Discarded = BTreeMap<usize, PackageSet>;

/// Returns the commits whose errors a correction answers.
pub(crate) fn apply(
    workspace: &Workspace,
    changes: &mut Changes,
    references: &References,
    cancels: &Cancels,
    drafts: &mut [PackageDraft],
    diagnostics: &mut Diagnostics,
) -> BTreeSet<CommitIndex> {
    let is_correction = |(_, change): &(usize, &Change)| !change.unit.corrections.is_empty();
    let places: Vec<_> = changes.latest_first().filter(is_correction).map(|(at, _)| at).collect();
    let mut resolved = Vec::new();
    for &at in places.iter().rev() {
        let scope = match resolve(&changes[at], changes, references, workspace) {
            Ok((targets, scope)) => {
                withdraw_requests(changes, references, changes[at].commit, &targets, &scope);
                resolved.push((at, targets));
                scope
            }
            Err((code, message)) => {
                diagnostics.add(code, message).at(changes[at].commit_id);
                let lost = changes[at].lost_requests(&changes[at].scope);
                changes.lost.extend(lost);
                PackageSet::empty(drafts.len())
            }
        };
        changes[at].scope = Arc::new(scope);
    }

    let targets = resolved.iter().flat_map(|(_, targets)| targets);
    let answered = targets.filter_map(|target| answered_by(target, changes)).collect();

    let mut discarded = Discarded::new();
    for (at, targets) in resolved.into_iter().rev() {
        let (change, earlier) = (&changes[at], &discarded);
        let own = Discarded::new();
        let mut correction =
            Correction { change, changes, references, cancels, drafts, diagnostics, earlier, own };
        let corrects = correction.apply(at, &targets);
        for (target, packages) in correction.own {
            add(&mut discarded, target, packages);
        }
        let none = PackageSet::empty(drafts.len());
        let corrected = corrects.iter().fold(none, |all, (_, packages)| all | packages);
        for id in cancels.windows.pending(change.commit, &corrected).iter() {
            drafts[id.0].corrected += 1;
        }
        changes[at].corrects = corrects;
    }
    for (at, packages) in discarded {
        changes[at].scope = Arc::new(&*changes[at].scope - &packages);
    }
    answered
}

/// Drops what the targets of the correction in `commit` have asked for in vain.
fn withdraw_requests(
    changes: &mut Changes,
    references: &References,
    commit: CommitIndex,
    targets: &[ResolvedTarget],
    scope: &PackageSet,
) {
    for target in targets {
        let (in_commit, position) = match *target {
            ResolvedTarget::Change(at) => (changes[at].commit, changes[at].position),
            ResolvedTarget::Invalid(in_commit, position) => (in_commit, position),
            ResolvedTarget::Absent(_) => continue,
            ResolvedTarget::All => {
                for lost in changes.lost.iter_mut().filter(|it| !it.is_control) {
                    if references.precedes(lost.commit, commit) {
                        lost.packages = &lost.packages - scope;
                    }
                }
                continue;
            }
        };
        changes.lost.retain(|lost| !lost.is_in(in_commit, position));
    }
}

/// The packages for which the change at `at` has asked something in vain.
fn lost_packages<'c>(changes: &'c Changes, at: usize) -> impl Iterator<Item = &'c PackageSet> {
    let Change { commit, position, .. } = changes[at];
    changes.lost.iter().filter(move |lost| lost.is_in(commit, position)).map(|lost| &lost.packages)
}

/// Correcting a valid unit does not answer for an invalid one beside it.
fn answered_by(target: &ResolvedTarget, changes: &Changes) -> Option<CommitIndex> {
    match *target {
        ResolvedTarget::Invalid(commit, _) => Some(commit),
        ResolvedTarget::Change(at) => {
            let written = changes.units_of(changes[at].commit)?;
            (written.changes.len() == written.count).then_some(changes[at].commit)
        }
        ResolvedTarget::All | ResolvedTarget::Absent(_) => None,
    }
}

fn add(discarded: &mut Discarded, at: usize, packages: PackageSet) {
    discarded.entry(at).and_modify(|all| *all |= &packages).or_insert(packages);
}

/// What each footer of a correction points at, and the packages that the correction is for.
fn resolve<'a>(
    correction: &Change<'a>,
    changes: &Changes,
    references: &References,
    workspace: &Workspace,
) -> Result<(Vec<ResolvedTarget<'a>>, PackageSet), (Code, String)> {
    let is_scoped = correction.is_scoped;
    let mut targets = Vec::new();
    let mut of_targets = PackageSet::empty(workspace.packages.len());
    for footer in &correction.unit.corrections {
        let Target::Commit { sha, number } = &footer.target else {
            targets.push(ResolvedTarget::All);
            continue;
        };
        let target = find(sha, *number, correction, changes, references)?;
        if let ResolvedTarget::Change(at) = target {
            let own = PackageSet::clone(&changes[at].scope);
            let meant = lost_packages(changes, at).fold(own, |all, it| all | it);
            if is_scoped && !correction.scope.is_subset(&meant) && !changes[at].is_unplaced() {
                let message = format!(
                    "the correction names a package that {sha} does not; narrow its scope, or leave the scope out"
                );
                return Err((Code::E213, message));
            }
            of_targets |= &meant;
        }
        if let ResolvedTarget::Invalid(commit, _) = target
            && let Some(written) = changes.units_of(commit).filter(|it| it.changes.is_empty())
            && let Some(packages) = &written.reported_for
        {
            of_targets |= packages;
        }
        targets.push(target);
    }
    let scope = if is_scoped {
        PackageSet::clone(&correction.scope)
    } else if targets.iter().all(|target| matches!(target, ResolvedTarget::All)) {
        ScopeSite::of_header(correction.repository).range(workspace)
    } else {
        of_targets
    };
    Ok((targets, scope))
}

fn find<'a>(
    sha: &'a str,
    number: Option<usize>,
    correction: &Change,
    changes: &Changes,
    references: &References,
) -> Result<ResolvedTarget<'a>, (Code, String)> {
    let Some(commit) = references.find(sha, correction.commit) else {
        let message = format!(
            "{sha} does not name exactly one commit before the correction; a rebase or a squash may have changed its hash"
        );
        return Err((Code::E210, message));
    };
    let Some(mut written) = changes.units_of(commit) else {
        return Ok(ResolvedTarget::Absent(sha));
    };
    // A message that could not be read at all is one invalid unit.
    let count = written.count.max(1);
    let Some(number) = number.or((count == 1).then_some(1)).filter(|number| *number <= count)
    else {
        let message = format!("{sha} has {count} unit(s); name one of them, as in `{sha}#1`");
        return Err((Code::E211, message));
    };
    match written.changes.find(|at| changes[*at].position + 1 == number) {
        Some(at) if changes[at].unit.kind.is_control() => {
            if changes[at].is_unplaced() || lost_packages(changes, at).any(|it| !it.is_empty()) {
                return Ok(ResolvedTarget::Invalid(commit, number - 1));
            }
            let message = format!(
                "the target in {sha} is a `cancel` or `release` unit, which cannot be corrected; commit a newer one instead"
            );
            Err((Code::E212, message))
        }
        Some(at) => Ok(ResolvedTarget::Change(at)),
        None if written.reported_for.is_some() => Ok(ResolvedTarget::Invalid(commit, number - 1)),
        None => Ok(ResolvedTarget::Absent(sha)),
    }
}

/// One correction being applied.
struct Correction<'c, 'a> {
    change: &'c Change<'a>,
    changes: &'c Changes<'a>,
    references: &'c References<'c>,
    cancels: &'c Cancels<'c>,
    drafts: &'c [PackageDraft],
    diagnostics: &'c mut Diagnostics,
    /// What the corrections applied before it discarded.
    earlier: &'c Discarded,
    /// What it discards itself.
    own: Discarded,
}

impl Correction<'_, '_> {
    /// Returns the label of each target that an `Edits` footer discarded, and for which packages.
    fn apply(&mut self, at: usize, targets: &[ResolvedTarget]) -> Vec<(String, PackageSet)> {
        let mut corrects = Vec::new();
        let mut packages = PackageSet::clone(&self.change.scope);
        let only_clears_errors = self.change.unit.bump == Bump::None
            && targets.iter().all(|target| matches!(target, ResolvedTarget::Invalid(..)));
        if packages.is_empty() && !only_clears_errors {
            self.report(Code::W209, "the correction applies to no package: its target is released, invalid or about none");
        }
        if let Some(void) = self.earlier.get(&at) {
            self.report_each(void, Code::W215, "a newer correction discards this one");
            packages = packages - void;
        }
        if packages.is_empty() {
            return corrects;
        }
        for (footer, target) in self.change.unit.corrections.iter().zip(targets) {
            let is_edit = footer.kind == CorrectionKind::Edits;
            let (label, discarded) = match *target {
                ResolvedTarget::All => ("*".into(), self.discard_all(&packages)),
                ResolvedTarget::Change(at) => {
                    (self.label(at), self.discard(at, &packages, is_edit))
                }
                ResolvedTarget::Invalid(..) => continue,
                ResolvedTarget::Absent(sha) => {
                    let message =
                        format!("{sha} is released or invalid, so there is nothing to discard");
                    self.report(Code::W209, &message);
                    continue;
                }
            };
            if is_edit && !discarded.is_empty() {
                corrects.push((label, discarded));
            }
        }
        corrects
    }

    fn discard(&mut self, at: usize, packages: &PackageSet, is_edit: bool) -> PackageSet {
        let (target, label) = (&self.changes[at], self.label(at));
        let shared = packages & &target.scope;
        let live = self.cancels.undone_by_correction(target.commit, self.change.commit, &shared);
        let message = format!("{label} is released or cancelled, so there is nothing to discard");
        self.report_each(&(shared - &live), Code::W209, &message);
        if let Some(taken) = self.earlier.get(&at) {
            let message = format!("a newer correction has already discarded {label}");
            self.report_each(&(&live & taken), Code::W210, &message);
        }
        let discarded = self.take(at, live);
        if is_edit && !discarded.is_empty() && says_the_same(self.change.unit, target.unit) {
            let message = format!("the edit repeats the type and description of {label}");
            self.report(Code::W211, &message);
        }
        discarded
    }

    fn discard_all(&mut self, packages: &PackageSet) -> PackageSet {
        let mut discarded = PackageSet::empty(self.drafts.len());
        for (at, target) in self.changes.iter().enumerate() {
            if !target.unit.kind.is_control()
                && target.scope.overlaps(packages)
                && self.references.precedes(target.commit, self.change.commit)
            {
                let shared = packages & &target.scope;
                let live =
                    self.cancels.undone_by_correction(target.commit, self.change.commit, &shared);
                discarded |= &self.take(at, live);
            }
        }
        if discarded.is_empty() {
            self.report(Code::W209, "`*` finds nothing unreleased to discard");
        }
        discarded
    }

    /// Discards the change at `at` for those of `packages` that still have it, and returns them.
    fn take(&mut self, at: usize, packages: PackageSet) -> PackageSet {
        let gone = [self.earlier.get(&at), self.own.get(&at)];
        let taken = gone.into_iter().flatten().fold(packages, |left, gone| left - gone);
        if !taken.is_empty() {
            add(&mut self.own, at, taken.clone());
        }
        taken
    }

    fn label(&self, at: usize) -> String {
        let Change { commit, commit_id, position, .. } = self.changes[at];
        self.changes.label(commit, commit_id, position)
    }

    fn report(&mut self, code: Code, message: &str) {
        self.diagnostics.add(code, message).at(self.change.commit_id);
    }

    fn report_each(&mut self, packages: &PackageSet, code: Code, message: &str) {
        for id in self.cancels.windows.pending(self.change.commit, packages).iter() {
            let name = &self.drafts[id.0].name;
            self.diagnostics.add(code, message).about(name).at(self.change.commit_id);
        }
    }
}

fn says_the_same(a: &Unit, b: &Unit) -> bool {
    a.kind == b.kind && a.is_breaking == b.is_breaking && a.description == b.description
}
