//! Chooses each package's channel: the one its own units ask for, else one that a provider's unit
//! propagates, else the one it is on. Among units of a kind, the newest wins. A branch that
//! `branches` gives a channel overrules them all.

use std::collections::{BTreeMap, BTreeSet};

use super::control::Precedence;
use super::propagation::{Axis, Propagation, Route, by_channel};
use crate::base::{Bump, Channel, Code};
use crate::formats::commit::Kind;
use crate::model::history::CommitIndex;
use crate::model::workspace::{ChannelMove, ChannelSource, PackageId, PropagatedChannel};
use crate::planning::plan::commits::{Change, Changes};
use crate::planning::plan::releases::Branch;
use crate::planning::plan::undo::Cancels;
use crate::planning::plan::{Diagnostics, PackageDraft, PackageSet, comma_list};

pub(crate) fn choose(
    changes: &Changes,
    propagation: &mut Propagation,
    precedence: &Precedence,
    drafts: &mut [PackageDraft],
    diagnostics: &mut Diagnostics,
) {
    let none = PackageSet::empty(drafts.len());
    let mut propagated = ChannelPropagation {
        old_channels: by_channel(drafts, |draft| &draft.old_channel),
        winners: BTreeMap::new(),
        contested: none.clone(),
        refused: none,
        senders: BTreeMap::new(),
        conflicts: BTreeMap::new(),
        precedence,
        propagation,
        drafts,
        diagnostics,
    };
    for (_, change) in changes.latest_first() {
        propagated.send(change);
    }
    let conflicts = propagated.conflicts;
    choose_direct(changes, propagation.cancels, precedence, drafts, diagnostics);
    // A package's own choice makes those of its providers moot.
    for (id, commits) in conflicts {
        if drafts[id.0].channel_origin.is_some() {
            precedence.conflict(commits, "the channel", &drafts[id.0].name, diagnostics);
        }
    }
    for draft in drafts {
        follow_branch(draft, diagnostics);
    }
}

/// Puts a package on the channel of its branch, whether it is due or not, so that the bumps of its
/// providers reach it. [`stay_unless_due`] takes that back.
fn follow_branch(draft: &mut PackageDraft, diagnostics: &mut Diagnostics) {
    let Some(Branch { channel, .. }) = &draft.branch else { return };
    if draft.channel == *channel {
        return;
    }
    if draft.changes_channel() && draft.is_versioned {
        let message = format!(
            "a commit asks for the channel {}, but `branches` puts this branch on {channel}, which applies",
            draft.channel
        );
        diagnostics.add(Code::W186, message).about(&draft.name);
    }
    draft.channel = channel.clone();
    draft.channel_origin = None;
    draft.channel_asked_at = None;
    draft.follows_branch = true;
}

/// A stable branch ends every train. A prerelease branch releases only what has changed.
pub(crate) fn stay_unless_due(draft: &mut PackageDraft) {
    let has_changed = draft.bump != Bump::None && draft.has_new_work;
    let ends_train = draft.channel == Channel::Stable && draft.is_on_train();
    if draft.follows_branch && !has_changed && !ends_train {
        draft.channel = draft.old_channel.clone();
    }
}

/// What a channel value means for one package.
#[derive(PartialEq)]
enum MoveEffect {
    /// It is a transition that is not meant for the package.
    NotMeant,
    /// The package is there already.
    Redundant,
    Proposes,
}

fn effect_of(value: &ChannelMove, old: &Channel) -> MoveEffect {
    let applies = match &value.from {
        None => true,
        Some(ChannelSource::AnyPrerelease) => *old != Channel::Stable,
        Some(ChannelSource::Only(from)) => from == old && *from != value.to,
    };
    match applies {
        false => MoveEffect::NotMeant,
        true if value.to == *old => MoveEffect::Redundant,
        true => MoveEffect::Proposes,
    }
}

struct ChannelPropagation<'p, 'a> {
    propagation: &'p mut Propagation<'a>,
    drafts: &'p mut [PackageDraft],
    diagnostics: &'p mut Diagnostics,
    old_channels: BTreeMap<Channel, PackageSet>,
    /// The packages that each channel has won so far.
    winners: BTreeMap<Channel, PackageSet>,
    /// The packages already warned about. A long train would repeat a warning for every commit.
    contested: PackageSet,
    refused: PackageSet,
    precedence: &'p Precedence<'p>,
    /// The commit that has won each package, and one that may as well have.
    senders: BTreeMap<PackageId, CommitIndex>,
    conflicts: BTreeMap<PackageId, (CommitIndex, CommitIndex)>,
}

impl ChannelPropagation<'_, '_> {
    fn send(&mut self, change: &Change) {
        let written = match &change.unit.propagated_channel {
            _ if change.unit.kind == Kind::Cancel => return,
            PropagatedChannel::None => return,
            PropagatedChannel::Inherit => None,
            PropagatedChannel::Move(value) => Some(value.clone()),
        };
        let Some(route) = self.propagation.route(change, Axis::Channel, self.diagnostics) else {
            return;
        };
        let offer = self.offer(change, &route.sources);
        let value = written.unwrap_or(ChannelMove { from: None, to: offer });

        let live = self.propagation.cancels.live(change.commit, &route.targets);
        let old_channels = self.old_channels.iter();
        let movable =
            old_channels.filter(|(old, _)| effect_of(&value, old) == MoveEffect::Proposes);
        let none = PackageSet::empty(self.drafts.len());
        let proposed = movable.fold(none, |all, (_, packages)| all | packages) & &live;
        if value.from.is_none() && value.to == Channel::Stable {
            self.refuse_stable(change, &proposed);
        } else if !proposed.is_empty() {
            self.record(change, &route, &value.to, proposed);
        } else if value.from.is_some() && !route.targets.is_empty() {
            let message = format!(
                "the propagated transition to {} moves no consumer; check the channel on its left side",
                value.to
            );
            self.diagnostics.add(Code::W206, message).at(change.commit_id);
        }
    }

    /// The channel that `inherit` stands for: that of the first source, once the unit has moved it.
    fn offer(&mut self, change: &Change, sources: &PackageSet) -> Channel {
        let offer_from = |old: &Channel| match &change.unit.channel {
            Some(own) if effect_of(own, old) == MoveEffect::Proposes => own.to.clone(),
            _ => old.clone(),
        };
        let old_channels = self.old_channels.iter().filter(|(_, on_it)| on_it.overlaps(sources));
        let offers: BTreeSet<Channel> = old_channels.map(|(old, _)| offer_from(old)).collect();
        if offers.len() < 2 {
            return offers.into_iter().next().unwrap_or_default();
        }
        let first = &self.drafts[self.propagation.graph.sorted(sources)[0].0];
        let offer = offer_from(&first.old_channel);
        let message = format!(
            "the unit's packages are on the channels {}, and `inherit` stands for {offer}, that of {}; give each channel a unit of its own",
            comma_list(&offers),
            first.name
        );
        self.diagnostics.add(Code::W160, message).at(change.commit_id);
        offer
    }

    fn refuse_stable(&mut self, change: &Change, packages: &PackageSet) {
        for id in self.refused.insert_all(packages).iter() {
            let PackageDraft { name, old_channel, .. } = &self.drafts[id.0];
            let message = format!(
                "a propagated `stable` does not end the package's {old_channel} prereleases; write `%%{old_channel}>stable` to end them"
            );
            self.diagnostics.add(Code::W200, message).about(name).at(change.commit_id);
        }
    }

    fn record(&mut self, change: &Change, route: &Route, to: &Channel, mut proposed: PackageSet) {
        for (winner, won) in &self.winners {
            if winner != to {
                for id in (&proposed & won).iter() {
                    let sender = self.senders.get(&id).copied().unwrap_or(change.commit);
                    if !self.precedence.orders(sender, change.commit) {
                        self.conflicts.entry(id).or_insert((sender, change.commit));
                    }
                }
                for id in self.contested.insert_all(&(&proposed & won)).iter() {
                    let message = format!(
                        "this commit propagates the channel {to}, but a newer unit's {winner} applies"
                    );
                    let name = &self.drafts[id.0].name;
                    self.diagnostics.add(Code::W160, message).about(name).at(change.commit_id);
                }
            }
            proposed = proposed - won;
        }
        if proposed.is_empty() {
            return;
        }
        for visit in self.propagation.graph.walk(&route.sources, route.depth) {
            if proposed.contains(visit.package) {
                let draft = &mut self.drafts[visit.package.0];
                draft.channel = to.clone();
                draft.channel_origin = Some(visit.origin);
                draft.channel_asked_at = Some(change.commit);
                self.senders.insert(visit.package, change.commit);
            }
        }
        self.winners.entry(to.clone()).and_modify(|won| *won |= &proposed).or_insert(proposed);
    }
}

fn choose_direct(
    changes: &Changes,
    cancels: &Cancels,
    precedence: &Precedence,
    drafts: &mut [PackageDraft],
    diagnostics: &mut Diagnostics,
) {
    let mut decided = BTreeMap::new();
    let mut contested = PackageSet::empty(drafts.len());
    for (_, change) in changes.latest_first() {
        let Some(value) = &change.unit.channel else { continue };
        let to = &value.to;
        for id in cancels.live(change.commit, &change.scope).iter() {
            let draft = &mut drafts[id.0];
            let (code, message) = match effect_of(value, &draft.old_channel) {
                MoveEffect::Proposes if !decided.contains_key(&id) => {
                    decided.insert(id, change.commit);
                    draft.channel = to.clone();
                    draft.channel_origin = None;
                    draft.channel_asked_at = Some(change.commit);
                    continue;
                }
                MoveEffect::Proposes
                    if *to != draft.channel && !precedence.orders(decided[&id], change.commit) =>
                {
                    let commits = (decided[&id], change.commit);
                    precedence.conflict(commits, "the channel", &draft.name, diagnostics);
                    continue;
                }
                MoveEffect::Proposes if contested.insert(id) => (
                    Code::W186,
                    format!(
                        "this commit asks for the channel {to}, but a newer unit's {} applies",
                        draft.channel
                    ),
                ),
                MoveEffect::Redundant => {
                    let code = if *to == Channel::Stable { Code::W185 } else { Code::W199 };
                    let advice = "the directive can be left out";
                    (code, format!("the package is already on the channel {to}; {advice}"))
                }
                MoveEffect::Proposes | MoveEffect::NotMeant => continue,
            };
            diagnostics.add(code, message).about(&draft.name).at(change.commit_id);
        }
    }
}
