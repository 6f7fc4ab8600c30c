//! One package while it is being planned. Each phase fills in or adjusts its own fields.

use super::tags::{Release, Releases};
use crate::history::CommitIndex;
use crate::name::PackageName;
use crate::object_id::ObjectId;
use crate::version::{Bump, Channel, Version};
use crate::workspace::{BelowOne, Package, PackageId, SharedNumbers, Versioning};

#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own, from another phase")]
pub(super) struct Entry {
    pub(super) name: PackageName,
    /// False under `versioning: none`, and for a private package that has never been released.
    pub(super) is_versioned: bool,
    pub(super) baseline: Option<Version>,
    pub(super) base: Version,
    pub(super) base_is_initial: bool,
    pub(super) has_stable_tag: bool,
    pub(super) old_channel: Channel,
    pub(super) below_one: BelowOne,

    /// How many `Edits` units discarded something for it.
    pub(super) corrected: usize,
    /// How many units a revert keeps out of its notes.
    pub(super) suppressed: usize,
    pub(super) is_held: bool,
    /// The version that `Release-As` asks for. It may yet be rejected.
    pub(super) pin: Option<Pin>,

    /// The changes that bump it directly, newest first.
    pub(super) own: Vec<Own>,
    pub(super) channel: Channel,
    /// The provider that `channel` was propagated from.
    pub(super) channel_origin: Option<PackageId>,
    /// The packages whose live commits propagate a bump to it, by name.
    pub(super) due_to: Vec<PackageId>,
    pub(super) bump: Bump,
    /// The highest bump among its own changes that no prerelease has carried.
    pub(super) fresh_bump: Bump,
    /// Whether some of what bumps it was in no prerelease yet.
    pub(super) has_new_work: bool,

    pub(super) next: Version,
    /// Whether an accepted pin set `next`.
    pub(super) is_pinned: bool,
    /// What its group shares, if it is released only to keep up with the group.
    pub(super) rides: Option<SharedNumbers>,
}

/// A change that bumps the package it names.
#[derive(Debug, Clone, Copy)]
pub(super) struct Own {
    /// Its position among the changes.
    pub(super) change: usize,
    /// Whether no prerelease has carried it.
    pub(super) is_fresh: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Pin {
    pub(super) version: Version,
    pub(super) commit: ObjectId,
    pub(super) at: CommitIndex,
    /// How many commits of the history are newer.
    pub(super) age: usize,
    /// Whether its unit names several packages.
    pub(super) is_shared: bool,
}

impl Entry {
    /// A package as its tags leave it.
    pub(super) fn of(package: &Package, releases: &Releases) -> Self {
        let baseline = releases.baseline().map(|baseline| baseline.version().clone());
        let is_unreleased = baseline.is_none() && package.initial.is_none();
        let is_versioned =
            package.versioning != Versioning::None && !(package.stated.is_private && is_unreleased);
        let stable = releases.stable().map(Release::version);
        let base = stable.or(package.initial.as_ref().filter(|_| is_versioned));
        Self {
            is_versioned,
            base_is_initial: stable.is_none() && base.is_some(),
            has_stable_tag: stable.is_some(),
            below_one: package.below_one,
            ..Self::new(package.name.clone(), baseline, base.cloned())
        }
    }

    pub(super) fn new(name: PackageName, baseline: Option<Version>, base: Option<Version>) -> Self {
        let base = base.unwrap_or(Version::new(0, 0, 0));
        let old_channel = baseline.as_ref().map(Channel::of).unwrap_or_default();
        Self {
            name,
            is_versioned: true,
            next: baseline.as_ref().unwrap_or(&base).clone(),
            channel: old_channel.clone(),
            baseline,
            base,
            base_is_initial: false,
            has_stable_tag: false,
            old_channel,
            below_one: BelowOne::default(),
            corrected: 0,
            suppressed: 0,
            is_held: false,
            pin: None,
            own: Vec::new(),
            channel_origin: None,
            due_to: Vec::new(),
            bump: Bump::None,
            fresh_bump: Bump::None,
            has_new_work: false,
            is_pinned: false,
            rides: None,
        }
    }

    pub(super) fn previous(&self) -> &Version {
        self.baseline.as_ref().unwrap_or(&self.base)
    }

    pub(super) fn has_fresh_commit(&self) -> bool {
        self.own.iter().any(|own| own.is_fresh)
    }

    pub(super) fn changes_channel(&self) -> bool {
        self.channel != self.old_channel
    }

    /// Whether it leaves a prerelease channel for the stable one.
    pub(super) fn graduates(&self) -> bool {
        self.changes_channel() && self.channel == Channel::Stable
    }

    pub(super) fn is_changed(&self) -> bool {
        self.bump != Bump::None && self.has_new_work
            || self.changes_channel()
            || self.is_pinned
            || self.rides.is_some()
    }

    pub(super) fn is_releasing(&self) -> bool {
        self.is_changed() && self.is_versioned && !self.is_held
    }

    /// Its version after the release.
    pub(super) fn final_version(&self) -> &Version {
        if self.is_releasing() { &self.next } else { self.previous() }
    }

    /// Makes `version` the next one, and follows it to its channel.
    pub(super) fn move_to(&mut self, version: Version) {
        self.channel = Channel::of(&version);
        self.next = version;
    }
}
