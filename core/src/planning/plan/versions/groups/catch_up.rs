//! The version of a member that is due while its group stays where it is.
//!
//! A member that has missed the group's numbers cannot count on from its own last stable version.

use super::progress::Request;
use super::{Group, choose_alone};
use crate::base::{Bump, Channel, Version};
use crate::model::workspace::SharedNumbers;
use crate::planning::plan::{Diagnostics, PackageDraft};

/// `floor` is the version that members which lag are brought up to.
pub(super) fn choose(
    group: &Group,
    member: &mut PackageDraft,
    request: &Request,
    floor: &Version,
    diagnostics: &mut Diagnostics,
) {
    let lags = member.previous() < floor;
    let lacks_stable = floor.pre.is_empty() && member.base < *floor;
    // A prerelease branch gives a member that lags the numbers of `floor` on the branch's channel.
    let starts_train =
        member.branch.is_none() && matches!(request.channel, Some(Channel::Prerelease(_)));
    if lacks_stable && (starts_train || !lags) {
        count_on_from(floor, group.numbers, member, diagnostics);
    } else if lags && member.is_on_branch_channel(floor) {
        // A pin or a manifest may also have chosen the numbers that the members do not share.
        let pinned = request.settled_pin.iter().map(|pin| &pin.version);
        let is_in_line = |it: &&Version| it.pre.is_empty() && group.shared_part(it) == *floor;
        let missed = pinned.chain(&member.first).filter(is_in_line).fold(floor, Ord::max);
        member.move_to(missed.clone());
    } else {
        choose_alone(member, diagnostics);
    }
}

/// Versions a member's own train as if the member had released the stable version `floor`.
fn count_on_from(
    floor: &Version,
    numbers: SharedNumbers,
    member: &mut PackageDraft,
    diagnostics: &mut Diagnostics,
) {
    let baseline = member.previous().max(floor).clone();
    // As it has no stable tag, a train that is under way keeps its numbers.
    let mut released = PackageDraft::new(member.name.clone(), Some(baseline), Some(floor.clone()));
    // The group has taken the bumps of the shared numbers, and the others are the member's own.
    let has_minor = member.bump == Bump::Minor || member.has_feature && member.bump == Bump::Major;
    released.bump =
        if has_minor && numbers == SharedNumbers::Major { Bump::Minor } else { Bump::Patch };
    released.fresh_bump = released.bump;
    released.has_new_work = true;
    released.channel = member.channel.clone();
    choose_alone(&mut released, diagnostics);
    member.move_to(released.next);
}
