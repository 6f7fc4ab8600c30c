//! `Reverts`: work that is undone before its release stays out of the notes, and so does the undoing.
//!
//! Both bumps still count, since nothing proves that the revert is complete.

use super::changes::{Change, Changes};
use super::entry::Entry;
use super::findings::Findings;
use super::liveness::Liveness;
use super::references::References;
use super::set::PackageSet;
use crate::code::Code;

pub(super) fn apply(
    changes: &mut Changes,
    references: &References,
    liveness: &Liveness,
    entries: &mut [Entry],
    findings: &mut Findings,
) {
    for at in 0..changes.iter().len() {
        let Change { unit, commit, commit_id, .. } = changes[at];
        for sha in &unit.reverts {
            let Some(target) = references.find(sha, commit) else {
                let message = format!(
                    "`Reverts: {sha}` does not name exactly one commit before this one, so the notes keep both"
                );
                findings.add(Code::W213, message).at(commit_id);
                continue;
            };
            let Some(written) = changes.written_in(target) else { continue };
            let live = liveness.live(target, &liveness.live(commit, &changes[at].scope));
            let mut reverted = PackageSet::empty(entries.len());
            for undone in written.changes {
                if !changes[undone].unit.kind.is_control() {
                    let packages = &live & &changes[undone].scope;
                    suppress(&mut changes[undone], &packages, entries);
                    reverted |= &packages;
                }
            }
            suppress(&mut changes[at], &reverted, entries);
            for id in reverted.iter() {
                let message = format!(
                    "{sha} is reverted before its release, so the notes leave out both commits; their bumps still count"
                );
                findings.add(Code::W212, message).about(&entries[id.0].name).at(commit_id);
            }
        }
    }
}

fn suppress(change: &mut Change, packages: &PackageSet, entries: &mut [Entry]) {
    let suppressed = change.suppressed.get_or_insert_with(|| PackageSet::empty(entries.len()));
    for id in suppressed.insert_all(packages).iter() {
        entries[id.0].suppressed += 1;
    }
}
