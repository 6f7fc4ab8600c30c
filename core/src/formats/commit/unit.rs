//! A valid unit, with its header, its footers and the configured defaults merged.

use std::borrow::Cow;

use super::request::Request;
use super::revert::Revert;
use super::scope::Scope;
use crate::base::{Bump, Version};
use crate::model::workspace::{ChannelMove, Depth, PropagatedChannel};

/// One change or instruction in a commit message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unit<'a> {
    /// Its type.
    pub kind: Kind<'a>,
    /// The header's scope list. Without one the changed files decide.
    pub scope: Option<Scope<'a>>,
    /// Whether `!` or a line below the header marks it as breaking.
    pub is_breaking: bool,
    /// Whether it has a directive, or a footer that steers the release.
    pub has_directives: bool,
    /// How far it raises its own packages.
    pub bump: Bump,
    /// The header's text after the colon.
    pub description: Cow<'a, str>,
    /// The text between the header and the footers, without blank lines around it.
    pub body: Cow<'a, str>,
    /// What its `BREAKING CHANGE` lines say.
    pub breaking: String,
    /// Its footers that are sentences for a reader, and no part of `breaking`.
    pub remarks: String,
    /// The channel it asks for its own packages.
    pub channel: Option<ChannelMove>,
    /// The bump that consumers take, where `inherit` has become the unit's own.
    pub propagated_bump: Bump,
    /// How far that bump goes.
    pub bump_depth: Depth,
    /// The channel that consumers take.
    pub propagated_channel: PropagatedChannel,
    /// How far that channel goes.
    pub channel_depth: Depth,
    /// `Propagate-Scope`, which limits the targets of the bump and of the channel.
    pub propagate_scope: Option<Scope<'a>>,
    /// `Propagate-Channel-Scope`, which takes the place of `propagate_scope` for the channel.
    pub propagate_channel_scope: Option<Scope<'a>>,
    /// `Release-As`.
    pub release_as: Option<ReleaseAs>,
    /// The hashes after `Reverts`, perhaps abbreviated.
    pub reverts: Vec<String>,
    /// What it undoes by the words of git or of a forge.
    pub revert: Option<Box<Revert>>,
    /// `Edits` and `Deletes` in written order.
    pub corrections: Vec<Correction>,
}

impl Unit<'_> {
    /// Whether it undoes a commit.
    pub(crate) fn is_revert(&self) -> bool {
        self.revert.is_some() || !self.reverts.is_empty()
    }

    /// Whether it leaves every plan as it is, whichever packages it is about.
    pub(crate) fn is_idle(&self) -> bool {
        self.bump == Bump::None
            && self.kind != Kind::Cancel
            && self.channel_depth == Depth::Edges(0)
            && !self.has_directives
            && !self.is_revert()
    }

    /// What would be ignored if the unit were.
    pub fn requests(&self) -> impl Iterator<Item = Request> + use<> {
        let holds_or_pins = self.release_as.as_ref().is_some_and(|it| *it != ReleaseAs::Auto);
        let requests = [
            holds_or_pins.then_some(Request::ReleaseAs),
            (self.kind == Kind::Cancel).then_some(Request::Cancel),
            self.channel.is_some().then_some(Request::Channel),
            self.is_breaking.then_some(Request::Bump(Bump::Major)),
        ];
        requests.into_iter().flatten()
    }

    pub(super) fn into_owned(self) -> Unit<'static> {
        Unit {
            kind: match self.kind {
                Kind::Change(name) => Kind::Change(name.into_owned().into()),
                Kind::Cancel => Kind::Cancel,
                Kind::Release => Kind::Release,
            },
            scope: self.scope.map(Scope::into_owned),
            is_breaking: self.is_breaking,
            has_directives: self.has_directives,
            bump: self.bump,
            description: self.description.into_owned().into(),
            body: self.body.into_owned().into(),
            breaking: self.breaking,
            remarks: self.remarks,
            channel: self.channel,
            propagated_bump: self.propagated_bump,
            bump_depth: self.bump_depth,
            propagated_channel: self.propagated_channel,
            channel_depth: self.channel_depth,
            propagate_scope: self.propagate_scope.map(Scope::into_owned),
            propagate_channel_scope: self.propagate_channel_scope.map(Scope::into_owned),
            release_as: self.release_as,
            reverts: self.reverts,
            revert: self.revert,
            corrections: self.corrections,
        }
    }
}

/// The type of a unit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind<'a> {
    /// A change of this type, such as `feat`, in lower case. A message that is not conventional has
    /// the empty type.
    Change(Cow<'a, str>),
    /// `cancel`: drops the unreleased work of its packages.
    Cancel,
    /// `release`: carries directives without being a change.
    Release,
}

impl Kind<'_> {
    /// The type as a header spells it.
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Change(name) => name,
            Self::Cancel => "cancel",
            Self::Release => "release",
        }
    }

    /// Whether it steers releases instead of describing a change.
    pub fn is_control(&self) -> bool {
        !matches!(self, Self::Change(_))
    }
}

/// The value of `Release-As`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ReleaseAs {
    /// `none`: keep the packages back.
    Hold,
    /// `auto`: lift a hold or a pin.
    Auto,
    /// Release exactly this version. It has no build metadata, as no tag's version does.
    Pin(Version),
}

/// One `Edits` or `Deletes` footer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Correction {
    /// Which of the two it is.
    pub kind: CorrectionKind,
    /// What it discards.
    pub target: Target,
}

/// The footers that discard earlier units.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CorrectionKind {
    /// `Edits`: the unit stands in for its target, and the notes say so.
    Edits,
    /// `Deletes`: the target is gone.
    Deletes,
}

/// The units that a correction discards.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    /// `*`: all that is unreleased in earlier commits.
    All,
    /// One unit of one commit.
    Commit {
        /// 7 to 64 lowercase hex digits.
        sha: String,
        /// The `n` of `sha#n`, which counts from 1.
        number: Option<usize>,
    },
}
