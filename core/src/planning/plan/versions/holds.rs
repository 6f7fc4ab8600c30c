//! `Release-As`: the newest live footer holds a package, pins its version, or lifts either.

use super::control::Precedence;
use crate::base::{Code, core_of};
use crate::formats::commit::ReleaseAs;
use crate::model::workspace::PackageId;
use crate::planning::plan::commits::{Change, Changes};
use crate::planning::plan::undo::Cancels;
use crate::planning::plan::{Diagnostics, PackageDraft, Pin};

pub(crate) fn apply(
    changes: &Changes,
    cancels: &Cancels,
    precedence: &Precedence,
    drafts: &mut [PackageDraft],
    diagnostics: &mut Diagnostics,
) {
    note_pinned_trains(changes, cancels, drafts);
    let mut asked: Vec<Vec<(&Change, &ReleaseAs)>> = vec![Vec::new(); drafts.len()];
    for change in changes.iter() {
        if let Some(release_as) = &change.unit.release_as {
            let packages = cancels.live(change.commit, &change.release_as_scope());
            let is_decided =
                |id: PackageId| asked[id.0].iter().any(|(_, newer)| **newer != ReleaseAs::Hold);
            // A newer pin or `auto` for any member replaces the pin of a group.
            let is_replaced = change.pins_group && packages.iter().any(is_decided);
            let ids: Vec<_> =
                packages.iter().filter(|id| !is_replaced || is_decided(*id)).collect();
            for id in ids {
                asked[id.0].push((change, release_as));
            }
        }
    }
    for (draft, mut asked) in drafts.iter_mut().zip(asked) {
        // The pin of a group lifts no member's hold.
        let own = asked.iter().find(|(change, _)| !change.pins_group);
        if own.is_some_and(|(_, release_as)| **release_as == ReleaseAs::Hold) {
            asked.retain(|(change, _)| !change.pins_group);
        }
        draft.was_held = asked.iter().any(|(_, release_as)| **release_as == ReleaseAs::Hold);
        let Some(((newest, release_as), older)) = asked.split_first() else { continue };
        let is_rival = |(other, asked): &&(&Change, &ReleaseAs)| {
            asked != release_as && !precedence.orders(newest.commit, other.commit)
        };
        if let Some((rival, _)) = older.iter().find(is_rival) {
            let commits = (newest.commit, rival.commit);
            precedence.conflict(commits, "`Release-As`", &draft.name, diagnostics);
        } else if !older.is_empty() {
            let message = format!(
                "{} unreleased `Release-As` footers name the package, and this one, the newest, applies",
                asked.len()
            );
            diagnostics.add(Code::W153, message).about(&draft.name).at(newest.commit_id);
        }
        match release_as {
            ReleaseAs::Hold => draft.is_held = true,
            ReleaseAs::Pin(version) => {
                draft.pin = Some(Pin {
                    version: version.clone(),
                    commit: newest.commit_id,
                    at: newest.commit,
                    age: newest.age,
                    is_shared: newest.scope.len() > 1 && !newest.pins_group,
                });
            }
            ReleaseAs::Auto if older.iter().any(|(_, older)| **older != ReleaseAs::Auto) => {}
            ReleaseAs::Auto => {
                let message = "`Release-As: auto` finds no hold or pin to lift";
                diagnostics.add(Code::W158, message).about(&draft.name).at(newest.commit_id);
            }
        }
    }
}

/// Marks the packages whose prereleases have their numbers from a pin.
fn note_pinned_trains(changes: &Changes, cancels: &Cancels, drafts: &mut [PackageDraft]) {
    for change in changes.iter() {
        let Some(ReleaseAs::Pin(version)) = &change.unit.release_as else { continue };
        for id in cancels.shipped(change.commit, &change.release_as_scope()).iter() {
            let draft = &mut drafts[id.0];
            draft.is_train_pinned |= draft.train() == Some(core_of(version));
        }
    }
}
