//! `Release-As`: the newest live footer holds a package, pins its version, or lifts either.

use super::changes::{Change, Changes};
use super::control::Precedence;
use super::entry::{Entry, Pin};
use super::findings::Findings;
use super::liveness::Liveness;
use crate::base::code::Code;
use crate::formats::commit::ReleaseAs;
use crate::model::workspace::PackageId;

pub(super) fn apply(
    changes: &Changes,
    liveness: &Liveness,
    precedence: &Precedence,
    entries: &mut [Entry],
    findings: &mut Findings,
) {
    let mut asked: Vec<Vec<(&Change, &ReleaseAs)>> = vec![Vec::new(); entries.len()];
    for change in changes.iter() {
        if let Some(release_as) = &change.unit.release_as {
            let packages = liveness.live(change.commit, &change.release_as_scope());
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
    for (entry, mut asked) in entries.iter_mut().zip(asked) {
        // The pin of a group lifts no member's hold.
        let own = asked.iter().find(|(change, _)| !change.pins_group);
        if own.is_some_and(|(_, release_as)| **release_as == ReleaseAs::Hold) {
            asked.retain(|(change, _)| !change.pins_group);
        }
        let Some(((newest, release_as), older)) = asked.split_first() else { continue };
        let is_rival = |(other, asked): &&(&Change, &ReleaseAs)| {
            asked != release_as && !precedence.orders(newest.commit, other.commit)
        };
        if let Some((rival, _)) = older.iter().find(is_rival) {
            precedence.conflict(
                (newest.commit, rival.commit),
                "`Release-As`",
                &entry.name,
                findings,
            );
        } else if !older.is_empty() {
            let message = format!(
                "{} unreleased `Release-As` footers name the package, and this one, the newest, applies",
                asked.len()
            );
            findings.add(Code::W153, message).about(&entry.name).at(newest.commit_id);
        }
        match release_as {
            ReleaseAs::Hold => entry.is_held = true,
            ReleaseAs::Pin(version) => {
                entry.pin = Some(Pin {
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
                findings.add(Code::W158, message).about(&entry.name).at(newest.commit_id);
            }
        }
    }
}
