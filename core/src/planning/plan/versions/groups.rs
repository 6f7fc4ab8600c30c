//! Versions the packages that share the leading numbers of their version.
//!
//! A group is planned as one combined package that sums up its members. If that changes a shared
//! number, the group *moves* and the members take its version. Otherwise each member is versioned on
//! its own, and those that lag are brought up to the shared numbers.
//!
//! What a release of some members has already answered does not move the group again: see `progress`.

mod catch_up;
mod progress;

use std::collections::{BTreeMap, BTreeSet};

use progress::Request;
pub(crate) use progress::{Progress, leaders};

use super::control::Precedence;
use super::{channels, next_version};
use crate::base::{Channel, Code, GroupName, PackageName, Version, core_of};
use crate::model::workspace::{BelowOne, PackageId, SharedNumbers, Versioning, Workspace};
use crate::planning::plan::releases::tags::LastRelease;
use crate::planning::plan::{Diagnostics, PackageDraft, PackageSet, Pin, comma_list};

#[derive(Debug, Clone, Copy)]
struct Member {
    id: PackageId,
    numbers: SharedNumbers,
    is_sparse: bool,
}

/// The versioned packages of one group.
pub(crate) struct Group<'a> {
    name: &'a GroupName,
    /// In plan order.
    members: Vec<Member>,
    /// The most that a member shares.
    numbers: SharedNumbers,
}

/// One group while its versions are chosen.
struct Choice<'a> {
    group: &'a Group<'a>,
    precedence: &'a Precedence<'a>,
    drafts: &'a mut [PackageDraft],
    diagnostics: &'a mut Diagnostics,
}

/// The groups that have a versioned member.
pub(crate) fn find<'a>(
    workspace: &'a Workspace,
    order: &[PackageId],
    drafts: &[PackageDraft],
) -> Vec<Group<'a>> {
    let mut groups = BTreeMap::new();
    for &id in order.iter().filter(|id| drafts[id.0].is_versioned) {
        let Versioning::Shared { group: name, numbers, is_sparse } = &workspace[id].versioning
        else {
            continue;
        };
        let empty = Group { name, members: Vec::new(), numbers: *numbers };
        let group = groups.entry(workspace.group_of(id)).or_insert(empty);
        group.members.push(Member { id, numbers: *numbers, is_sparse: *is_sparse });
        group.numbers = group.numbers.max(*numbers);
    }
    groups.into_values().collect()
}

/// Gives every package its next version, alone or with its group.
pub(crate) fn choose_versions(
    groups: &[Group],
    progress: &Progress,
    order: &[PackageId],
    precedence: &Precedence,
    drafts: &mut [PackageDraft],
    diagnostics: &mut Diagnostics,
) {
    let grouped = PackageSet::of(drafts.len(), groups.iter().flat_map(Group::ids));
    for &id in order {
        let draft = &mut drafts[id.0];
        channels::stay_unless_due(draft);
        if !grouped.contains(id) {
            next_version::lower_bumps(draft, &draft.previous().clone());
            choose_alone(draft, diagnostics);
        }
    }
    for group in groups {
        Choice { group, precedence, drafts, diagnostics }.choose(progress);
    }
}

fn choose_alone(draft: &mut PackageDraft, diagnostics: &mut Diagnostics) {
    // The failure is among the findings, and the rest of the plan is still worth showing.
    let _ = next_version::choose(draft, diagnostics);
}

impl Group<'_> {
    fn ids(&self) -> impl Iterator<Item = PackageId> {
        self.members.iter().map(|member| member.id)
    }

    fn those(
        &self,
        drafts: &[PackageDraft],
        is_wanted: impl Fn(&PackageDraft) -> bool,
    ) -> PackageSet {
        PackageSet::of(drafts.len(), self.ids().filter(|id| is_wanted(&drafts[id.0])))
    }

    /// The highest version that a member has released.
    fn baseline(&self, drafts: &[PackageDraft]) -> Option<Version> {
        self.ids().filter_map(|id| drafts[id.0].baseline.as_ref()).max().cloned()
    }

    /// The version that a member which lags is brought up to: the lowest with the group's numbers, or
    /// the current prerelease of a train that has opened those numbers.
    fn floor(&self, drafts: &[PackageDraft]) -> Option<Version> {
        let baseline = self.baseline(drafts)?;
        let shared = self.shared_part(&baseline);
        let is_on_train =
            !baseline.pre.is_empty() && self.ids().all(|id| drafts[id.0].base < shared);
        Some(if is_on_train { baseline } else { shared.min(baseline) })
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
}

impl Choice<'_> {
    fn choose(&mut self, progress: &Progress) {
        let previous = self.group.members.iter().map(|member| self.drafts[member.id.0].previous());
        if let Some(current) = previous.max().cloned() {
            for member in &self.group.members {
                next_version::lower_bumps(&mut self.drafts[member.id.0], &current);
            }
        }
        let requests = progress.requests(self.group, self.drafts);
        for (id, request) in self.group.ids().zip(&requests) {
            if let Some(pin) = &request.settled_pin {
                // The pin still makes the member due, but has no more to say to the group.
                self.drafts[id.0].pin = None;
                self.drafts[id.0].pinned_at = Some(pin.at);
            }
        }
        let (mut combined, channels) = self.combine(&requests);
        self.report_drift(&combined);
        combined.pin = self.pin(&combined);
        if self.cannot_move(&combined) {
            self.stay(&requests);
            return;
        }
        if next_version::choose(&mut combined, self.diagnostics).is_err() {
            return;
        }
        if !self.moves(&combined) {
            self.stay(&requests);
            return;
        }
        if channels.len() > 1 {
            let message = format!(
                "the members ask for the channels {}, and the group takes {}; name one channel for all of them",
                comma_list(&channels),
                combined.channel
            );
            self.diagnostics.add(Code::W236, message).about(&combined.name);
        }
        self.move_with(&combined);
    }

    /// The group as one package, and the channels that its members want to go to.
    fn combine(&self, requests: &[Request]) -> (PackageDraft, Vec<Channel>) {
        let members = || self.group.members.iter().map(|member| &self.drafts[member.id.0]);
        let mut combined = PackageDraft::new(
            PackageName::new(format!("group:{}", self.group.name)),
            self.group.baseline(self.drafts),
            members().map(|member| &member.base).max().cloned(),
        );
        combined.has_stable_tag = members().any(|member| member.has_stable_tag);
        let train = combined.train();
        let on_train = || members().filter(|member| member.train() == train);
        combined.is_train_pinned = on_train().any(|member| member.is_train_pinned);
        combined.is_train_left_behind = on_train().any(|member| member.is_train_left_behind);
        combined.epoch_tag = on_train().find_map(|member| member.epoch_tag.clone());
        let mut rules = members().map(|member| member.below_one);
        combined.below_one = rules.find(|rule| *rule != BelowOne::default()).unwrap_or_default();
        let mut channels = Vec::new();
        for (_, request) in members().zip(requests).filter(|(member, _)| !member.is_held) {
            combined.bump = combined.bump.max(request.bump);
            combined.fresh_bump = combined.fresh_bump.max(request.fresh_bump);
            combined.has_new_work |= request.has_new_work;
            if let Some(channel) = &request.channel
                && *channel != combined.old_channel
                && !channels.contains(channel)
            {
                channels.push(channel.clone());
            }
        }
        combined.channel = channels.first().unwrap_or(&combined.old_channel).clone();
        combined.branch = members().find_map(|member| member.branch.clone());
        if let Some(branch) = combined.branch.as_ref().filter(|_| combined.is_changed()) {
            combined.channel = branch.channel.clone();
        }
        let stated = members().filter_map(|member| member.stated.as_ref());
        combined.stated = stated.max_by_key(|stated| stated.version()).cloned();
        let taking_part =
            self.group.members.iter().zip(members()).filter(|(member, draft)| {
                !draft.is_held && (draft.is_changed() || !member.is_sparse)
            });
        combined.first = taking_part.filter_map(|(_, draft)| draft.first.clone()).max();
        (combined, channels)
    }

    fn report_drift(&mut self, combined: &PackageDraft) {
        if self.group.members.iter().any(|member| member.numbers != self.group.numbers) {
            let message = "the members share different parts of the version, and the longest applies to all; give them one versioning mode";
            self.diagnostics.add(Code::W237, message).about(&combined.name);
        }
        let highest = combined.previous();
        for member in self.group.members.iter().filter(|member| !member.is_sparse) {
            let draft = &self.drafts[member.id.0];
            if let Some(own) = draft.baseline.as_ref().filter(|own| own.major != highest.major) {
                let message = format!(
                    "the package is at {own} and its group `{}` at {highest}; check that it belongs in the group, which takes it to that major version",
                    self.group.name
                );
                self.diagnostics.add(Code::W233, message).about(&draft.name);
            }
        }
    }

    /// The newest of the members' pins that concern the shared numbers.
    fn pin(&mut self, combined: &PackageDraft) -> Option<Pin> {
        let pins =
            self.group.members.iter().filter_map(|member| self.drafts[member.id.0].pin.as_ref());
        let pins = pins.filter(|pin| self.concerns_all(&pin.version, combined));
        let newest = pins.clone().min_by_key(|pin| pin.age)?;
        let is_rival = |pin: &&Pin| {
            pin.version != newest.version && !self.precedence.orders(newest.at, pin.at)
        };
        let rival = pins.clone().find(is_rival);
        let versions: BTreeSet<&Version> = pins.map(|pin| &pin.version).collect();
        if let Some(rival) = rival {
            let commits = (newest.at, rival.at);
            self.precedence.conflict(commits, "the version", &combined.name, self.diagnostics);
        } else if versions.len() > 1 {
            let message = format!(
                "the members are pinned to {}, and the newest pin, {}, applies to all; one pin is enough for a group",
                comma_list(versions),
                newest.version
            );
            self.diagnostics.add(Code::W235, message).about(&combined.name).at(newest.commit);
        }
        Some(Pin { is_shared: false, ..newest.clone() })
    }

    /// Whether nothing touches a shared number. The channels of the members are then their own affair,
    /// and need not add up to a valid version of the group.
    fn cannot_move(&self, combined: &PackageDraft) -> bool {
        let goal = combined.bump.raise(&combined.base);
        let mut versions = [&combined.base, &goal].into_iter().chain(&combined.first);
        combined.pin.is_none() && !versions.any(|version| self.concerns_all(version, combined))
    }

    fn moves(&self, combined: &PackageDraft) -> bool {
        // A train that opened a new shared number is everybody's until it graduates.
        let is_on_train =
            combined.baseline.is_some() && self.concerns_all(&combined.base, combined);
        combined.is_changed() && (self.concerns_all(&combined.next, combined) || is_on_train)
    }

    /// Whether going from the group's baseline to `version` is more than one member's own affair.
    fn concerns_all(&self, version: &Version, combined: &PackageDraft) -> bool {
        let zero = Version::new(0, 0, 0);
        self.group.numbers == SharedNumbers::All
            || self.group.shared_part(version)
                != self.group.shared_part(combined.baseline.as_ref().unwrap_or(&zero))
    }

    fn move_with(&mut self, combined: &PackageDraft) {
        for member in &self.group.members {
            let draft = &mut self.drafts[member.id.0];
            if draft.is_held {
                draft.next = combined.next.clone();
                continue;
            }
            // The stable tag would mark the changes of a member that shares it as released.
            let graduates_too = combined.graduates()
                && draft.last_release != LastRelease::Tagged
                && draft.is_on_train();
            if !draft.is_changed() && draft.pin.is_none() && !graduates_too {
                if member.is_sparse {
                    continue;
                }
                self.ride(member.id, &combined.next);
            }
            let draft = &mut self.drafts[member.id.0];
            // Only another member's pin may overrule this one's.
            if !combined.is_pinned() {
                draft.rejected_pin = draft.pin.clone();
            }
            draft.move_to(combined.next.clone());
            draft.bump = draft.bump.max(combined.bump);
            draft.has_new_work |= combined.has_new_work;
            draft.pinned_at = combined.pinned_at.or(draft.pinned_at);
        }
    }

    /// Versions each member of a group that does not move.
    fn stay(&mut self, requests: &[Request]) {
        let floor = self.group.floor(self.drafts);
        for (id, request) in self.group.ids().zip(requests) {
            let draft = &mut self.drafts[id.0];
            match &floor {
                Some(floor) if draft.is_releasing() && draft.pin.is_none() => {
                    catch_up::choose(self.group, draft, request, floor, self.diagnostics);
                }
                _ => choose_alone(draft, self.diagnostics),
            }
        }
        if let Some(floor) = &floor {
            self.raise_to(floor);
        }
    }

    /// Brings the members that lag up to `floor`, the lowest version with the group's numbers.
    fn raise_to(&mut self, floor: &Version) {
        for member in &self.group.members {
            let draft = &mut self.drafts[member.id.0];
            let is_on_channel = draft.is_on_branch_channel(floor);
            if draft.is_releasing() {
                let reached = if is_on_channel { draft.next.clone() } else { core_of(&draft.next) };
                if reached < *floor
                    && self.group.numbers != SharedNumbers::All
                    && let Ok(version) = next_version::on_branch(draft, floor, self.diagnostics)
                {
                    draft.move_to(version);
                }
            } else if is_on_channel
                && !draft.is_held
                && !member.is_sparse
                && draft.baseline.as_ref().is_none_or(|own| own < floor)
            {
                draft.move_to(floor.clone());
                self.ride(member.id, floor);
            }
        }
    }

    fn ride(&mut self, id: PackageId, version: &Version) {
        let draft = &mut self.drafts[id.0];
        draft.rides = Some(self.group.numbers);
        let message = format!(
            "the package has no change of its own, and is released as {version} to keep up with the group `{}`",
            self.group.name
        );
        self.diagnostics.add(Code::W234, message).about(&draft.name);
    }
}
