//! Versions the packages that share the leading numbers of their version.
//!
//! A group is planned as one stand-in package that sums up its members. If that changes a shared
//! number, the group *moves* and the members take its version. Otherwise each member is versioned on
//! its own, and those that lag are brought up to the shared numbers.

use std::collections::{BTreeMap, BTreeSet};

use super::control::Precedence;
use super::entry::{Entry, Pin};
use super::findings::{Findings, listed};
use super::tags::LastRelease;
use super::{channels, versions};
use crate::base::code::Code;
use crate::base::name::{GroupName, PackageName};
use crate::base::version::{Channel, Version, core_of};
use crate::model::workspace::{BelowOne, PackageId, SharedNumbers, Versioning, Workspace};

#[derive(Debug, Clone, Copy)]
struct Member {
    id: PackageId,
    numbers: SharedNumbers,
    is_sparse: bool,
}

struct Group<'a> {
    name: &'a GroupName,
    precedence: &'a Precedence<'a>,
    /// In plan order.
    members: Vec<Member>,
    /// The most that a member shares.
    numbers: SharedNumbers,
}

/// Gives every package its next version, alone or with its group.
pub(super) fn choose_versions(
    workspace: &Workspace,
    order: &[PackageId],
    precedence: &Precedence,
    entries: &mut [Entry],
    findings: &mut Findings,
) {
    let mut groups = BTreeMap::new();
    for &id in order {
        let entry = &mut entries[id.0];
        channels::stay_unless_due(entry);
        let (Versioning::Shared { group: name, numbers, is_sparse }, true) =
            (&workspace[id].versioning, entry.is_versioned)
        else {
            versions::lower_bumps(entry, &entry.previous().clone());
            choose_alone(entry, findings);
            continue;
        };
        let (numbers, is_sparse) = (*numbers, *is_sparse);
        let group = groups.entry(workspace.group_of(id)).or_insert(Group {
            name,
            precedence,
            members: Vec::new(),
            numbers,
        });
        group.members.push(Member { id, numbers, is_sparse });
        group.numbers = group.numbers.max(numbers);
    }
    for group in groups.values() {
        group.choose(entries, findings);
    }
}

fn choose_alone(entry: &mut Entry, findings: &mut Findings) {
    // The failure is among the findings, and the rest of the plan is still worth showing.
    let _ = versions::choose(entry, findings);
}

impl Group<'_> {
    fn choose(&self, entries: &mut [Entry], findings: &mut Findings) {
        let previous = self.members.iter().map(|member| entries[member.id.0].previous());
        if let Some(current) = previous.max().cloned() {
            for member in &self.members {
                versions::lower_bumps(&mut entries[member.id.0], &current);
            }
        }
        let (mut whole, channels) = self.stand_in(entries);
        self.report_drift(&whole, entries, findings);
        whole.pin = self.pin(&whole, entries, findings);
        if versions::choose(&mut whole, findings).is_err() {
            return;
        }
        if !self.moves(&whole) {
            for member in &self.members {
                choose_alone(&mut entries[member.id.0], findings);
            }
            if let Some(baseline) = &whole.baseline {
                self.raise_to(&self.shared_part(baseline).min(baseline.clone()), entries, findings);
            }
            return;
        }
        if channels.len() > 1 {
            let message = format!(
                "the members ask for the channels {}, and the group takes {}; name one channel for all of them",
                listed(&channels),
                whole.channel
            );
            findings.add(Code::W236, message).about(&whole.name);
        }
        self.move_with(&whole, entries, findings);
    }

    /// The group as one package, and the channels that its members want to go to.
    fn stand_in(&self, entries: &[Entry]) -> (Entry, Vec<Channel>) {
        let members = || self.members.iter().map(|member| &entries[member.id.0]);
        let mut whole = Entry::new(
            PackageName::new(format!("group:{}", self.name)),
            members().filter_map(|member| member.baseline.as_ref()).max().cloned(),
            members().map(|member| &member.base).max().cloned(),
        );
        whole.has_stable_tag = members().any(|member| member.has_stable_tag);
        whole.has_carried_correction = members().any(|member| member.has_carried_correction);
        let mut rules = members().map(|member| member.below_one);
        whole.below_one = rules.find(|rule| *rule != BelowOne::default()).unwrap_or_default();
        let mut channels = Vec::new();
        for member in members().filter(|member| !member.is_held) {
            whole.bump = whole.bump.max(member.bump);
            whole.fresh_bump = whole.fresh_bump.max(member.fresh_bump);
            whole.has_new_work |= member.has_new_work;
            let is_new = member.changes_channel() && member.channel != whole.old_channel;
            if is_new && !channels.contains(&member.channel) {
                channels.push(member.channel.clone());
            }
        }
        whole.channel = channels.first().unwrap_or(&whole.old_channel).clone();
        whole.branch = members().find_map(|member| member.branch.clone());
        if let Some(branch) = whole.branch.as_ref().filter(|_| whole.is_changed()) {
            whole.channel = branch.channel.clone();
        }
        let stated = members().filter_map(|member| member.stated.as_ref());
        whole.stated = stated.max_by_key(|stated| stated.version()).cloned();
        let taking_part =
            self.members.iter().zip(members()).filter(|(member, entry)| {
                !entry.is_held && (entry.is_changed() || !member.is_sparse)
            });
        whole.first = taking_part.filter_map(|(_, entry)| entry.first.clone()).max();
        (whole, channels)
    }

    fn report_drift(&self, whole: &Entry, entries: &[Entry], findings: &mut Findings) {
        if self.members.iter().any(|member| member.numbers != self.numbers) {
            let message = "the members share different parts of the version, and the longest applies to all; give them one versioning mode";
            findings.add(Code::W237, message).about(&whole.name);
        }
        let highest = whole.previous();
        for member in self.members.iter().filter(|member| !member.is_sparse) {
            let entry = &entries[member.id.0];
            if let Some(own) = entry.baseline.as_ref().filter(|own| own.major != highest.major) {
                let message = format!(
                    "the package is at {own} and its group `{}` at {highest}; check that it belongs in the group, which takes it to that major version",
                    self.name
                );
                findings.add(Code::W233, message).about(&entry.name);
            }
        }
    }

    /// The newest of the members' pins that concern the shared numbers.
    fn pin(&self, whole: &Entry, entries: &[Entry], findings: &mut Findings) -> Option<Pin> {
        let pins = self.members.iter().filter_map(|member| entries[member.id.0].pin.as_ref());
        let pins = pins.filter(|pin| self.concerns_all(&pin.version, whole));
        let newest = pins.clone().min_by_key(|pin| pin.age)?;
        let is_rival = |pin: &&Pin| {
            pin.version != newest.version && !self.precedence.orders(newest.at, pin.at)
        };
        let rival = pins.clone().find(is_rival);
        let versions: BTreeSet<&Version> = pins.map(|pin| &pin.version).collect();
        if let Some(rival) = rival {
            self.precedence.conflict((newest.at, rival.at), "the version", &whole.name, findings);
        } else if versions.len() > 1 {
            let message = format!(
                "the members are pinned to {}, and the newest pin, {}, applies to all; one pin is enough for a group",
                listed(versions),
                newest.version
            );
            findings.add(Code::W235, message).about(&whole.name).at(newest.commit);
        }
        Some(Pin { is_shared: false, ..newest.clone() })
    }

    fn moves(&self, whole: &Entry) -> bool {
        // A train that opened a new shared number is everybody's until it graduates.
        let is_on_train = whole.baseline.is_some() && self.concerns_all(&whole.base, whole);
        whole.is_changed() && (self.concerns_all(&whole.next, whole) || is_on_train)
    }

    /// Whether going from the group's baseline to `version` is more than one member's own affair.
    fn concerns_all(&self, version: &Version, whole: &Entry) -> bool {
        let zero = Version::new(0, 0, 0);
        self.numbers == SharedNumbers::All
            || self.shared_part(version)
                != self.shared_part(whole.baseline.as_ref().unwrap_or(&zero))
    }

    /// The shared numbers of `version`, followed by zeros.
    fn shared_part(&self, version: &Version) -> Version {
        let Version { major, minor, patch, .. } = *version;
        match self.numbers {
            SharedNumbers::Major => Version::new(major, 0, 0),
            SharedNumbers::MajorMinor => Version::new(major, minor, 0),
            SharedNumbers::All => Version::new(major, minor, patch),
        }
    }

    fn move_with(&self, whole: &Entry, entries: &mut [Entry], findings: &mut Findings) {
        for member in &self.members {
            let entry = &mut entries[member.id.0];
            if entry.is_held {
                entry.next = whole.next.clone();
                continue;
            }
            // The stable tag would mark the changes of a member that shares it as released.
            let graduates_too = whole.graduates()
                && entry.last_release != LastRelease::Tagged
                && entry.is_on_train();
            if !entry.is_changed() && entry.pin.is_none() && !graduates_too {
                if member.is_sparse {
                    continue;
                }
                self.ride(entry, &whole.next, findings);
            }
            // Only another member's pin may overrule this one's.
            if !whole.is_pinned() {
                entry.rejected_pin = entry.pin.clone();
            }
            entry.move_to(whole.next.clone());
            entry.bump = whole.bump;
            entry.has_new_work |= whole.has_new_work;
            entry.pinned_at = whole.pinned_at.or(entry.pinned_at);
        }
    }

    /// Brings the members that lag up to `floor`, the lowest version with the group's numbers.
    fn raise_to(&self, floor: &Version, entries: &mut [Entry], findings: &mut Findings) {
        for member in &self.members {
            let entry = &mut entries[member.id.0];
            // Under `branches`, no version of another channel is released.
            let is_on_channel =
                entry.branch.as_ref().is_none_or(|branch| branch.channel == Channel::of(floor));
            if entry.is_releasing() {
                let reached = if is_on_channel { entry.next.clone() } else { core_of(&entry.next) };
                if reached < *floor
                    && self.numbers != SharedNumbers::All
                    && let Ok(version) = versions::on_branch(entry, floor, findings)
                {
                    entry.move_to(version);
                }
            } else if is_on_channel
                && !entry.is_held
                && !member.is_sparse
                && entry.baseline.as_ref().is_none_or(|own| own < floor)
            {
                self.ride(entry, floor, findings);
                entry.move_to(floor.clone());
            }
        }
    }

    fn ride(&self, entry: &mut Entry, version: &Version, findings: &mut Findings) {
        entry.rides = Some(self.numbers);
        let message = format!(
            "the package has no change of its own, and is released as {version} to keep up with the group `{}`",
            self.name
        );
        findings.add(Code::W234, message).about(&entry.name);
    }
}
