//! Chooses each package's channel: the one its own units ask for, else one that a provider's unit
//! propagates, else the one it is on. Among units of a kind, the newest wins. A branch that
//! `branches` gives a channel overrules them all.

mod branch;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use branch::{Branch, stay_unless_due};

use super::changes::{Change, Changes};
use super::control::Precedence;
use super::entry::Entry;
use super::findings::{Findings, listed};
use super::liveness::Liveness;
use super::propagation::{Axis, Propagation, Route, by_channel};
use super::set::PackageSet;
use crate::base::code::Code;
use crate::base::version::Channel;
use crate::formats::commit::Kind;
use crate::model::history::CommitIndex;
use crate::model::workspace::{ChannelMove, ChannelSource, PackageId, PropagatedChannel};

pub(super) fn choose(
    changes: &Changes,
    propagation: &mut Propagation,
    precedence: &Precedence,
    entries: &mut [Entry],
    findings: &mut Findings,
) {
    for entry in entries.iter_mut() {
        entry.weigh_own(changes);
    }
    let none = PackageSet::empty(entries.len());
    let mut propagated = Propagated {
        old_channels: by_channel(entries, |entry| &entry.old_channel),
        winners: BTreeMap::new(),
        contested: none.clone(),
        refused: none,
        senders: BTreeMap::new(),
        conflicts: BTreeMap::new(),
        precedence,
        propagation,
        entries,
        findings,
    };
    for (_, change) in changes.latest_first() {
        propagated.send(change);
    }
    let conflicts = propagated.conflicts;
    choose_direct(changes, propagation.liveness, precedence, entries, findings);
    // A package's own choice makes those of its providers moot.
    for (id, commits) in
        conflicts.into_iter().filter(|(id, _)| entries[id.0].channel_origin.is_some())
    {
        precedence.conflict(commits, "the channel", &entries[id.0].name, findings);
    }
    for entry in entries {
        branch::follow(entry, findings);
    }
}

/// What a channel value means for one package.
#[derive(PartialEq)]
enum Answer {
    /// It is a transition that is not meant for the package.
    Silent,
    /// The package is there already.
    Redundant,
    Proposes,
}

fn answer(value: &ChannelMove, old: &Channel) -> Answer {
    let applies = match &value.from {
        None => true,
        Some(ChannelSource::AnyPrerelease) => *old != Channel::Stable,
        Some(ChannelSource::Only(from)) => from == old && *from != value.to,
    };
    match applies {
        false => Answer::Silent,
        true if value.to == *old => Answer::Redundant,
        true => Answer::Proposes,
    }
}

struct Propagated<'p, 'a> {
    propagation: &'p mut Propagation<'a>,
    entries: &'p mut [Entry],
    findings: &'p mut Findings,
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

impl Propagated<'_, '_> {
    fn send(&mut self, change: &Change) {
        let written = match &change.unit.propagated_channel {
            _ if change.unit.kind == Kind::Cancel => return,
            PropagatedChannel::None => return,
            PropagatedChannel::Inherit => None,
            PropagatedChannel::Move(value) => Some(value.clone()),
        };
        let Some(route) = self.propagation.route(change, Axis::Channel, self.findings) else {
            return;
        };
        let offer = self.offer(change, &route.sources);
        let value = written.unwrap_or(ChannelMove { from: None, to: offer });

        let live = self.propagation.liveness.live(change.commit, &route.targets);
        let movable =
            self.old_channels.iter().filter(|(old, _)| answer(&value, old) == Answer::Proposes);
        let none = PackageSet::empty(self.entries.len());
        let proposed = movable.fold(none, |all, (_, packages)| all | packages) & &live;
        if value.from.is_none() && value.to == Channel::Stable {
            self.refuse(change, &proposed);
        } else if !proposed.is_empty() {
            self.record(change, &route, &value.to, proposed);
        } else if value.from.is_some() && !route.targets.is_empty() {
            let message = format!(
                "the propagated transition to {} moves no consumer; check the channel on its left side",
                value.to
            );
            self.findings.add(Code::W206, message).at(change.commit_id);
        }
    }

    /// The channel that `inherit` stands for: that of the first source, once the unit has moved it.
    fn offer(&mut self, change: &Change, sources: &PackageSet) -> Channel {
        let offer_from = |old: &Channel| match &change.unit.channel {
            Some(own) if answer(own, old) == Answer::Proposes => own.to.clone(),
            _ => old.clone(),
        };
        let old_channels = self.old_channels.iter().filter(|(_, on_it)| on_it.overlaps(sources));
        let offers: BTreeSet<Channel> = old_channels.map(|(old, _)| offer_from(old)).collect();
        if offers.len() < 2 {
            return offers.into_iter().next().unwrap_or_default();
        }
        let first = &self.entries[self.propagation.graph.sorted(sources)[0].0];
        let offer = offer_from(&first.old_channel);
        let message = format!(
            "the unit's packages are on the channels {}, and `inherit` stands for {offer}, that of {}; give each channel a unit of its own",
            listed(&offers),
            first.name
        );
        self.findings.add(Code::W160, message).at(change.commit_id);
        offer
    }

    fn refuse(&mut self, change: &Change, packages: &PackageSet) {
        for id in self.refused.insert_all(packages).iter() {
            let Entry { name, old_channel, .. } = &self.entries[id.0];
            let message = format!(
                "a propagated `stable` does not end the package's {old_channel} prereleases; write `%%{old_channel}>stable` to end them"
            );
            self.findings.add(Code::W200, message).about(name).at(change.commit_id);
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
                    let name = &self.entries[id.0].name;
                    self.findings.add(Code::W160, message).about(name).at(change.commit_id);
                }
            }
            proposed = proposed - won;
        }
        if proposed.is_empty() {
            return;
        }
        for visit in self.propagation.graph.walk(&route.sources, route.depth) {
            if proposed.contains(visit.package) {
                let entry = &mut self.entries[visit.package.0];
                entry.channel = to.clone();
                entry.channel_origin = Some(visit.origin);
                self.senders.insert(visit.package, change.commit);
            }
        }
        self.winners.entry(to.clone()).and_modify(|won| *won |= &proposed).or_insert(proposed);
    }
}

fn choose_direct(
    changes: &Changes,
    liveness: &Liveness,
    precedence: &Precedence,
    entries: &mut [Entry],
    findings: &mut Findings,
) {
    let mut decided = BTreeMap::new();
    let mut contested = PackageSet::empty(entries.len());
    for (_, change) in changes.latest_first() {
        let Some(value) = &change.unit.channel else { continue };
        let to = &value.to;
        for id in liveness.live(change.commit, &change.scope).iter() {
            let entry = &mut entries[id.0];
            let (code, message) = match answer(value, &entry.old_channel) {
                Answer::Proposes if !decided.contains_key(&id) => {
                    decided.insert(id, change.commit);
                    entry.channel = to.clone();
                    entry.channel_origin = None;
                    continue;
                }
                Answer::Proposes
                    if *to != entry.channel && !precedence.orders(decided[&id], change.commit) =>
                {
                    let commits = (decided[&id], change.commit);
                    precedence.conflict(commits, "the channel", &entry.name, findings);
                    continue;
                }
                Answer::Proposes if contested.insert(id) => (
                    Code::W186,
                    format!(
                        "this commit asks for the channel {to}, but a newer unit's {} applies",
                        entry.channel
                    ),
                ),
                Answer::Redundant => (
                    if *to == Channel::Stable { Code::W185 } else { Code::W199 },
                    format!(
                        "the package is already on the channel {to}; the directive can be left out"
                    ),
                ),
                Answer::Proposes | Answer::Silent => continue,
            };
            findings.add(code, message).about(&entry.name).at(change.commit_id);
        }
    }
}
