//! One package while it is being planned. Each pass fills in or adjusts its own fields.

use super::releases::tags::{LastRelease, ManifestVersion, PaddedTag, Release, Releases};
use super::releases::{Branch, Windows};
use crate::base::{Bump, Channel, ObjectId, PackageName, TagName, Version, core_of};
use crate::model::history::{CommitIndex, Tag};
use crate::model::workspace::{BelowOne, Package, PackageId, SharedNumbers, Versioning};

#[derive(Debug, Clone)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own, from another pass")]
pub(super) struct PackageDraft {
    pub(super) name: PackageName,
    /// False under `versioning: none`, and for a private package that has never been released.
    pub(super) is_versioned: bool,
    pub(super) baseline: Option<Version>,
    pub(super) base: Version,
    pub(super) base_is_initial: bool,
    pub(super) has_stable_tag: bool,
    pub(super) old_channel: Channel,
    pub(super) below_one: BelowOne,
    pub(super) shares_tags: bool,
    pub(super) last_release: LastRelease,
    /// Its highest tag, if that has an epoch.
    pub(super) epoch_tag: Option<TagName>,
    pub(super) padded: Option<PaddedTag>,
    pub(super) stated: Option<ManifestVersion>,
    /// The version that the manifest of a new package asks for as its first.
    pub(super) first: Option<Version>,
    pub(super) branch: Option<Branch>,

    /// How many `Edits` units discarded something for it.
    pub(super) corrected: usize,
    /// How many units a revert keeps out of its notes.
    pub(super) suppressed: usize,
    pub(super) is_held: bool,
    /// Whether a pending commit has held it, even if a later one has lifted the hold.
    pub(super) was_held: bool,
    /// The version that `Release-As` asks for. It may yet be rejected.
    pub(super) pin: Option<Pin>,
    /// That pin, if it was rejected, with the version that it would have given.
    pub(super) rejected_pin: Option<Pin>,
    /// The lost requests that still concern it, newest first, by their position among all.
    pub(super) open_requests: Vec<usize>,
    /// Whether its prereleases have carried a pin to the numbers of the baseline.
    pub(super) is_train_pinned: bool,
    /// Whether the baseline is a prerelease, and the stable tag is on a later commit.
    pub(super) is_train_left_behind: bool,

    /// The changes that bump it directly, newest first.
    pub(super) own: Vec<OwnChange>,
    pub(super) channel: Channel,
    /// The provider that `channel` was propagated from.
    pub(super) channel_origin: Option<PackageId>,
    /// The commit that has asked for `channel`.
    pub(super) channel_asked_at: Option<CommitIndex>,
    /// Whether `channel` is the branch's, and no commit asked for it.
    pub(super) follows_branch: bool,
    /// The packages whose live commits propagate a bump to it, by name.
    pub(super) due_to: Vec<PackageId>,
    pub(super) bump: Bump,
    /// The highest bump among its own changes that no prerelease has carried.
    pub(super) fresh_bump: Bump,
    /// Whether one of its own changes is a minor bump.
    pub(super) has_feature: bool,
    /// Whether some of what bumps it was in no prerelease yet.
    pub(super) has_new_work: bool,

    pub(super) next: Version,
    /// The commit of the accepted pin that set `next`.
    pub(super) pinned_at: Option<CommitIndex>,
    /// What its group shares, if it is released only to keep up with the group.
    pub(super) rides: Option<SharedNumbers>,
    /// Whether `next` must not be published.
    pub(super) is_refused: bool,
    /// The packages that are kept back, and that it cannot be released without.
    pub(super) waiting_for: Vec<PackageId>,
}

/// A change of the package itself.
#[derive(Debug, Clone, Copy)]
pub(super) struct OwnChange {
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

impl PackageDraft {
    /// A package as its tags leave it.
    pub(super) fn of(
        (id, package): (PackageId, &Package),
        releases: &Releases,
        windows: &Windows,
    ) -> Self {
        let baseline = releases.baseline().map(|baseline| baseline.version().clone());
        let is_unreleased = baseline.is_none() && package.initial.is_none();
        let is_versioned =
            package.versioning != Versioning::None && !(package.stated.is_private && is_unreleased);
        let stable = releases.stable().map(Release::version);
        let base = stable.or(package.initial.as_ref().filter(|_| is_versioned));
        let is_new = |stated: &&ManifestVersion| {
            package.stated.is_discovered && is_unreleased && stated.unread.is_none()
        };
        let with_epoch = releases.baseline().filter(|baseline| baseline.spelling.epoch > 0);
        let is_left_behind = |(train, stable): (&Tag, &Tag)| {
            train.commit != stable.commit && windows.released(train.commit).contains(id)
        };
        let train_and_stable = releases.train().zip(releases.window_start());
        Self {
            is_versioned,
            is_train_left_behind: train_and_stable.is_some_and(is_left_behind),
            base_is_initial: stable.is_none() && base.is_some(),
            has_stable_tag: stable.is_some(),
            below_one: package.below_one,
            shares_tags: releases.are_shared,
            last_release: releases.last.clone(),
            epoch_tag: with_epoch.map(|release| release.tag.name.clone()),
            padded: releases.padded.clone(),
            stated: releases.stated.clone(),
            first: releases.stated.as_ref().filter(is_new).map(ManifestVersion::ceiling),
            branch: releases.branch.clone(),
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
            shares_tags: false,
            last_release: LastRelease::Tagged,
            epoch_tag: None,
            padded: None,
            stated: None,
            first: None,
            branch: None,
            corrected: 0,
            suppressed: 0,
            is_held: false,
            was_held: false,
            pin: None,
            rejected_pin: None,
            open_requests: Vec::new(),
            is_train_pinned: false,
            is_train_left_behind: false,
            own: Vec::new(),
            channel_origin: None,
            channel_asked_at: None,
            follows_branch: false,
            due_to: Vec::new(),
            bump: Bump::None,
            fresh_bump: Bump::None,
            has_feature: false,
            has_new_work: false,
            pinned_at: None,
            rides: None,
            is_refused: false,
            waiting_for: Vec::new(),
        }
    }

    /// The version that its next one has to be above.
    pub(super) fn previous(&self) -> &Version {
        self.baseline.as_ref().unwrap_or(&self.base)
    }

    /// The `X.Y.Z` of the baseline, if that is a prerelease.
    pub(super) fn train(&self) -> Option<Version> {
        self.baseline.as_ref().filter(|baseline| !baseline.pre.is_empty()).map(core_of)
    }

    /// Its own version before the release, which a tag that it shares may have passed.
    pub(super) fn own_previous(&self) -> &Version {
        match &self.last_release {
            LastRelease::Stated(version) => version,
            LastRelease::Tagged | LastRelease::Unknown => self.previous(),
        }
    }

    /// Whether [`Self::own_previous`] may never have been published, or be below a version that has.
    pub(super) fn is_in_doubt(&self) -> bool {
        let is_ahead = |stated: &ManifestVersion| {
            stated.spelling.epoch > 0
                || stated.version().pre.is_empty() && *stated.version() > core_of(self.previous())
                || stated.unread.is_some() && stated.version() > self.previous()
        };
        let is_passed = self.padded.as_ref().is_some_and(|it| it.version > *self.previous());
        // The manifest of a package that is released may hold the next version already.
        let stays = !self.is_releasing() || self.is_refused;
        self.last_release == LastRelease::Unknown
            || self.epoch_tag.is_some()
            || stays && (is_passed || self.stated.as_ref().is_some_and(is_ahead))
    }

    /// Whether it took part in the prereleases since its last stable tag.
    pub(super) fn is_on_train(&self) -> bool {
        let took_part = match &self.last_release {
            LastRelease::Tagged => true,
            LastRelease::Stated(version) => !version.pre.is_empty() || self.bump != Bump::None,
            LastRelease::Unknown => self.bump != Bump::None,
        };
        self.old_channel != Channel::Stable && took_part
    }

    /// Whether its branch may release `version`. Under `branches`, no other channel is released.
    pub(super) fn is_on_branch_channel(&self, version: &Version) -> bool {
        self.branch.as_ref().is_none_or(|branch| branch.channel == Channel::of(version))
    }

    /// What `belowOne` makes of `bump`.
    pub(super) fn lowered(&self, bump: Bump) -> Bump {
        match bump {
            Bump::Major => self.below_one.breaking.unwrap_or(bump),
            Bump::Minor => self.below_one.feature.unwrap_or(bump),
            Bump::Patch | Bump::None => bump,
        }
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

    pub(super) fn is_pinned(&self) -> bool {
        self.pinned_at.is_some()
    }

    /// The branch's line of versions, in words, if the next version lies outside it.
    pub(super) fn line_left(&self) -> Option<String> {
        let line = self.branch.as_ref()?.line.as_ref()?;
        (!line.contains(&self.next)).then(|| line.to_string())
    }

    pub(super) fn is_changed(&self) -> bool {
        self.bump != Bump::None && self.has_new_work
            || self.changes_channel()
            || self.is_pinned()
            || self.rides.is_some()
    }

    pub(super) fn is_releasing(&self) -> bool {
        self.is_changed() && self.is_versioned && !self.is_held
    }

    /// Whether it is due, and a refusal keeps it out of the release.
    pub(super) fn is_kept_back(&self) -> bool {
        self.is_refused || !self.waiting_for.is_empty()
    }

    /// Its version after the release.
    pub(super) fn final_version(&self) -> &Version {
        if self.is_releasing() { &self.next } else { self.own_previous() }
    }

    /// Makes `version` the next one, and follows it to its channel.
    pub(super) fn move_to(&mut self, version: Version) {
        self.channel = Channel::of(&version);
        self.next = version;
    }
}
