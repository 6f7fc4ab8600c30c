//! How far a group has got with the work of the members that a release has left behind.
//!
//! A run that fails half way, or releases a selection, tags only some members. The commits stay in the
//! windows of the others, but the group has already taken a version for them. They make such a member
//! due, and must not move the group again.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Group;
use crate::base::{Bump, Channel, Version, core_of};
use crate::formats::commit::ReleaseAs;
use crate::model::history::CommitIndex;
use crate::model::workspace::PackageId;
use crate::planning::plan::commits::{Change, Changes};
use crate::planning::plan::releases::tags::Releases;
use crate::planning::plan::releases::{GroupRelease, Windows};
use crate::planning::plan::{PackageDraft, PackageSet, Pin};

/// Which release of a group has contained a commit that one of its members has yet to release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reached {
    Stable,
    Prerelease,
    Nothing,
}

/// A kind of change in the window of a member.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Work {
    reached: Reached,
    bump: Bump,
    /// Whether no prerelease of the member itself has carried it.
    is_live: bool,
}

/// A version of a group that some members have and others lack.
struct Gap {
    version: Version,
    /// Whether those that lack it are brought up to this very version, and not only to its shared numbers.
    is_floor: bool,
    ahead: PackageSet,
    behind: PackageSet,
}

/// The gaps of all groups, and the work of the members that are behind.
pub(crate) struct Progress<'a> {
    windows: &'a Windows,
    releases: &'a [Arc<Releases<'a>>],
    changes: &'a Changes<'a>,
    /// At the highest stable version of each group.
    stable: Vec<Gap>,
    /// At the highest version of each group, which may be the stable one.
    newest: Vec<Gap>,
    work: BTreeMap<Work, PackageSet>,
}

/// What a member asks of its group, without what the group has already done.
#[derive(Debug)]
pub(super) struct Request {
    pub(super) bump: Bump,
    pub(super) fresh_bump: Bump,
    pub(super) has_new_work: bool,
    /// The channel that it wants to move to.
    pub(super) channel: Option<Channel>,
    /// Its pin, if the group has followed that or a newer one.
    pub(super) settled_pin: Option<Pin>,
}

/// The members that have a version of their group which others lack.
pub(crate) fn leaders(
    groups: &[Group],
    drafts: &[PackageDraft],
) -> BTreeMap<PackageId, GroupRelease> {
    let mut leaders = BTreeMap::new();
    for group in groups {
        let gaps = [Gap::at_stable(group, drafts), Gap::at_newest(group, drafts)];
        for Gap { ahead, behind, .. } in gaps.into_iter().flatten() {
            let is_owed = group.members.iter().any(|it| !it.is_sparse && behind.contains(it.id));
            let release = if is_owed { GroupRelease::Unfinished } else { GroupRelease::Sparse };
            leaders.extend(ahead.iter().map(|id| (id, release)));
        }
    }
    leaders
}

impl Gap {
    fn at_stable(group: &Group, drafts: &[PackageDraft]) -> Option<Self> {
        let tagged = group.ids().map(|id| &drafts[id.0]).filter(|it| it.has_stable_tag);
        let version = tagged.map(|it| it.base.clone()).max()?;
        let floor = group.shared_part(&version);
        let ahead = group.those(drafts, |it| it.has_stable_tag && it.base == version);
        let behind = group.those(drafts, |it| it.base < floor);
        (!behind.is_empty()).then(|| Self { is_floor: version == floor, version, ahead, behind })
    }

    fn at_newest(group: &Group, drafts: &[PackageDraft]) -> Option<Self> {
        let (version, floor) = (group.baseline(drafts)?, group.floor(drafts)?);
        let ahead = group.those(drafts, |it| it.baseline.as_ref() == Some(&version));
        let behind = group.those(drafts, |it| *it.previous() < floor);
        (!behind.is_empty()).then(|| Self { is_floor: version == floor, version, ahead, behind })
    }
}

impl<'a> Progress<'a> {
    /// `windows` say which commits the tags of the [`leaders`] have answered.
    pub(crate) fn new(
        groups: &[Group],
        windows: &'a Windows,
        releases: &'a [Arc<Releases<'a>>],
        changes: &'a Changes<'a>,
        drafts: &[PackageDraft],
    ) -> Self {
        let stable = groups.iter().filter_map(|it| Gap::at_stable(it, drafts)).collect();
        let newest = groups.iter().filter_map(|it| Gap::at_newest(it, drafts)).collect();
        Self { windows, releases, changes, stable, newest, work: BTreeMap::new() }
    }

    /// Takes note that `commit` bumps `packages`, and is new work for those in `live`.
    pub(crate) fn note(
        &mut self,
        commit: CommitIndex,
        bump: Bump,
        packages: &PackageSet,
        live: &PackageSet,
    ) {
        if self.stable.is_empty() && self.newest.is_empty() {
            return;
        }
        let mut in_stable = PackageSet::empty(self.windows.package_count);
        let mut in_newest = in_stable.clone();
        for gap in self.stable.iter().filter(|it| self.windows.released(commit).overlaps(&it.ahead))
        {
            in_stable |= &gap.behind;
        }
        for gap in self.newest.iter().filter(|gap| self.contains(gap, commit)) {
            in_newest |= &gap.behind;
        }
        for (reached, set) in [
            (Reached::Stable, packages & &in_stable),
            (Reached::Prerelease, (packages & &in_newest) - &in_stable),
            (Reached::Nothing, packages - &in_newest - &in_stable),
        ] {
            for (is_live, set) in [(true, &set & live), (false, &set - live)] {
                let work = Work { reached, bump, is_live };
                self.work.entry(work).and_modify(|all| *all |= &set).or_insert(set);
            }
        }
    }

    /// What each member of `group` still asks of it, in the order of the members.
    pub(super) fn requests(&self, group: &Group, drafts: &[PackageDraft]) -> Vec<Request> {
        let floor = group.floor(drafts);
        let request = |id| {
            let stable = self.stable.iter().find(|gap| gap.behind.contains(id));
            let draft = &drafts[id.0];
            // A member can only catch up with a version that its branch and its manifest allow.
            let newest = self.newest.iter().find(|gap| gap.behind.contains(id)).filter(|gap| {
                floor.as_ref().is_some_and(|floor| draft.is_on_branch_channel(floor))
                    && draft.first.as_ref().is_none_or(|first| *first <= core_of(&gap.version))
            });
            let work = self.work.iter().filter(|(_, packages)| packages.contains(id));
            let work = work.map(|(work, _)| Work { bump: draft.lowered(work.bump), ..*work });
            let mut request = Request::of(draft, work, stable, newest);
            if let Some(gap) = newest {
                if request.channel.is_some() && self.has_settled_channel(group, gap, draft) {
                    request.channel = None;
                }
                request.settled_pin =
                    draft.pin.clone().filter(|pin| self.has_settled_pin(group, gap, draft, pin));
            }
            request
        };
        group.ids().map(request).collect()
    }

    fn contains(&self, gap: &Gap, commit: CommitIndex) -> bool {
        self.windows.released(commit).overlaps(&gap.ahead)
            || self.windows.carried(commit).overlaps(&gap.ahead)
    }

    /// Whether a member has a tag whose version passes `is_wanted`.
    fn has_tagged(&self, group: &Group, is_wanted: impl Fn(&Version) -> bool) -> bool {
        group.ids().any(|id| self.releases[id.0].versions().any(&is_wanted))
    }

    /// Whether the group has chosen its channel in the knowledge of the one that `member` asks for.
    fn has_settled_channel(&self, group: &Group, gap: &Gap, member: &PackageDraft) -> bool {
        let Some(commit) = member.channel_asked_at.filter(|_| !member.was_held) else {
            return false;
        };
        if member.channel == Channel::Stable || !gap.version.pre.is_empty() && gap.is_floor {
            return self.contains(gap, commit);
        }
        // Work that is meant for a prerelease joins a stable release only after a train or a pin.
        let had_train = || self.has_tagged(group, |it| !it.pre.is_empty() && *it > member.base);
        let had_pin = || self.changes.iter().any(|it| self.is_followed_pin(group, gap, member, it));
        gap.is_floor
            && gap.ahead.is_subset(self.windows.released(commit))
            && (had_train() || had_pin())
    }

    /// Whether the group has released the version of `pin`, or that of a pin which overruled it.
    fn has_settled_pin(&self, group: &Group, gap: &Gap, member: &PackageDraft, pin: &Pin) -> bool {
        let mut since = self.changes.iter().filter(|change| change.age <= pin.age);
        self.contains(gap, pin.at) && since.any(|it| self.is_followed_pin(group, gap, member, it))
    }

    /// Whether `change` pins a version that the group has released without `member`.
    fn is_followed_pin(
        &self,
        group: &Group,
        gap: &Gap,
        member: &PackageDraft,
        change: &Change,
    ) -> bool {
        let Some(ReleaseAs::Pin(pinned)) = &change.unit.release_as else { return false };
        // On a listed branch, a pin gives only the numbers.
        let is_pinned = |version: &Version| {
            version == pinned || member.branch.is_some() && core_of(version) == core_of(pinned)
        };
        let scope = change.release_as_scope();
        group.ids().any(|id| scope.contains(id))
            && self.contains(gap, change.commit)
            && self.has_tagged(group, |version| version > member.previous() && is_pinned(version))
    }
}

impl Request {
    /// The bumps of `member`, which lacks the `stable` and the `newest` version of its group, if given.
    fn of(
        member: &PackageDraft,
        all_work: impl Iterator<Item = Work>,
        stable: Option<&Gap>,
        newest: Option<&Gap>,
    ) -> Self {
        let mut request = Self {
            bump: member.bump,
            fresh_bump: member.fresh_bump,
            has_new_work: member.has_new_work,
            channel: member.changes_channel().then(|| member.channel.clone()),
            settled_pin: None,
        };
        if stable.is_none() && newest.is_none() {
            return request;
        }
        let (mut bump, mut new_bump) = (Bump::None, Bump::None);
        for work in all_work {
            // A tag may contain a commit that did not count for it, such as that of a held member.
            let is_high_enough = |gap: &Gap| work.bump.raise(&member.base) <= core_of(&gap.version);
            // A prerelease is reckoned from the stable version, so the bumps of its train count on.
            let is_spent = work.reached == Reached::Stable && stable.is_some_and(is_high_enough);
            // If the group moves on, what the member has yet to publish is at least a patch.
            let left = match (is_spent, work.is_live) {
                (false, _) => work.bump,
                (true, true) => Bump::Patch,
                (true, false) => Bump::None,
            };
            bump = bump.max(left);
            let can_catch_up =
                work.reached != Reached::Nothing && newest.is_some_and(is_high_enough);
            if work.is_live && !can_catch_up {
                new_bump = new_bump.max(left);
            }
        }
        request.bump = member.bump.min(bump);
        request.fresh_bump = member.fresh_bump.min(new_bump);
        request.has_new_work = new_bump != Bump::None;
        request
    }
}
