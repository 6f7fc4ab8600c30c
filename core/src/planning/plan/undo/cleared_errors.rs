//! Clears the errors of the commits that later ones have dealt with.
//!
//! A pushed message cannot be changed. Under `commitErrors: error` it would refuse every release, and
//! only a release would take it out of the window.

use std::collections::BTreeSet;

use super::cancels::Cancels;
use crate::base::Code;
use crate::formats::commit::Kind;
use crate::model::history::{CommitIndex, History};
use crate::planning::plan::commits::{Changes, CommitUnits};
use crate::planning::plan::{Diagnostics, PackageSet};

/// Drops the errors of the commits that are `answered` by a correction or a revert, or are cancelled.
pub(crate) fn apply(
    history: &History,
    changes: &Changes,
    cancels: &Cancels,
    answered: &BTreeSet<CommitIndex>,
    diagnostics: &mut Diagnostics,
) {
    let faulty = diagnostics.commits_with(Code::is_error);
    // Nobody knows which packages a message over the limits names, so no cancel is sure to cover it.
    let unread = diagnostics.commits_with(|code| code == Code::E158);
    let commits = (0..history.commits.len()).map(CommitIndex);
    let cleared = commits.filter(|commit| {
        let id = &history[*commit].id;
        faulty.contains(id)
            && (answered.contains(commit)
                || !unread.contains(id) && is_cancelled(*commit, history, changes, cancels))
    });
    diagnostics.clear_errors(&cleared.map(|commit| history[commit].id).collect());
}

/// Whether later cancels cover `commit` for all its packages. If it is about none, any cancel will do.
fn is_cancelled(
    commit: CommitIndex,
    history: &History,
    changes: &Changes,
    cancels: &Cancels,
) -> bool {
    let Some(CommitUnits { changes: mut units, reported_for: Some(packages), .. }) =
        changes.units_of(commit)
    else {
        return false;
    };
    let mut covered = cancels.covered(commit).clone();
    // A cancel covers its own commit, but must not hide its own faults.
    if units.any(|at| changes[at].unit.kind == Kind::Cancel) {
        covered = PackageSet::empty(cancels.windows.package_count);
        let commits = history.commits.iter().enumerate();
        for (child, _) in commits.filter(|(_, it)| it.parents.contains(&commit)) {
            covered |= cancels.covered(CommitIndex(child));
        }
    }
    let is_cancelled = !covered.is_empty() && packages.is_subset(&covered);
    if is_cancelled {
        // Asking credits the cancel, so that it is not reported as idle.
        cancels.live(commit, if packages.is_empty() { &covered } else { &packages });
    }
    is_cancelled
}
