//! The result of planning.

use std::sync::Arc;

use crate::base::{Bump, Channel, Code, GroupName, ObjectId, PackageName, TagName, Version};
use crate::formats::commit::PullRequest;
use crate::model::workspace::{PackageId, RepositoryId, SharedNumbers};

/// The next version of every package, and why.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Plan {
    /// Every package, providers before their consumers. Empty when an error stopped the planner.
    pub packages: Vec<Planned>,
    /// What the planner has to say.
    pub diagnostics: Vec<Diagnostic>,
}

impl Plan {
    /// The packages that get a new version, in plan order.
    pub fn releasing(&self) -> impl Iterator<Item = &Planned> + Clone {
        self.packages.iter().filter(|planned| planned.is_releasing())
    }

    /// The selected packages that are refused, in plan order. A run that has one fails.
    pub fn refused(&self) -> impl Iterator<Item = &Planned> {
        self.packages.iter().filter(|it| it.state == State::Refused { is_selected: true })
    }

    /// The first error under which nothing may be released.
    pub fn fatal(&self) -> Option<&Diagnostic> {
        use Code::{E182, E185, E191, E195, E196, E200, E330, E333, E334};
        self.diagnostics.iter().find(|found| {
            matches!(found.code, E182 | E185 | E191 | E195 | E196 | E200 | E330 | E333 | E334)
        })
    }

    /// How many diagnostics are errors.
    pub fn error_count(&self) -> usize {
        self.diagnostics.iter().filter(|found| found.code.is_error()).count()
    }
}

/// One package in a plan.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Planned {
    /// The package.
    pub id: PackageId,
    /// What happens to it.
    pub state: State,
    /// Its highest released version.
    pub baseline: Option<Version>,
    /// The version that its consumers may require unless this run releases it.
    ///
    /// This is [`previous`](Self::previous). There is none if the package has never been released, if
    /// its manifest is ahead of its tags, or if it shares tags that do not say when it was released.
    pub published: Option<Version>,
    /// Its highest stable version, else its initial one, else 0.0.0.
    pub base: Version,
    /// Whether `base` is the configured initial version.
    pub base_is_initial: bool,
    /// The version it is due. That of an unchanged package is [`previous`](Self::previous).
    pub next: Version,
    /// The highest bump among its own and those it takes from providers.
    pub bump: Bump,
    /// The channel of `next`.
    pub channel: Channel,
    /// The channel of `baseline`.
    pub old_channel: Channel,
    /// Why it changes.
    pub reason: Reason,
    /// Whether one of its own commits bumps it and was in no prerelease.
    pub has_fresh_commit: bool,
    /// Whether `Release-As` set `next`.
    pub is_pinned: bool,
    /// The packages whose commits propagate to it, by name.
    pub due_to: Vec<PackageName>,
    /// What its release notes list: newest commit first, a commit's units as written.
    pub notes: Vec<Note>,
    /// The changes that bump nothing, and that `changelog.sections` lists all the same.
    #[serde(skip)]
    pub notes_without_bump: Vec<Note>,
    /// The tag of the release after which its notes begin.
    #[serde(skip)]
    pub notes_since: Option<TagName>,
    /// Set if it has one changelog entry with other members of its group.
    #[serde(skip)]
    pub shared_entry: Option<Arc<SharedEntry>>,
    /// Set if it is due a tag that is also that of other packages.
    #[serde(skip)]
    pub shared_tag: Option<Arc<SharedTag>>,
    /// How many `Edits` units discarded something for it.
    pub corrected: usize,
    /// How many units are left out of the notes because they were reverted, or revert.
    pub suppressed: usize,
    /// The providers whose new versions it takes up.
    pub updates: Vec<ProviderUpdate>,
    /// Whether another branch has a stable release above `next`. Only a release finds that out.
    #[serde(skip)]
    pub is_backport: bool,
}

impl Planned {
    /// The package at the version that it has, whatever it is due.
    pub(crate) fn as_it_stands(&self) -> Self {
        let (next, channel) = (self.previous().clone(), self.old_channel.clone());
        let unmoved = Self { next, channel, notes_without_bump: Vec::new(), ..self.clone() };
        Self { bump: Bump::None, notes: Vec::new(), updates: Vec::new(), ..unmoved }
    }

    /// The packages that are due its tag, itself included, if that tag is a shared one.
    pub(crate) fn tag_members(&self) -> Option<&[Self]> {
        let members = self.shared_tag.as_ref()?.members.as_slice();
        // A release may have given it another version since the plan was made.
        members.iter().all(|member| member.next == self.next).then_some(members)
    }

    /// The same release, where the packages that share its tag have only the updates that `came_true`.
    pub(crate) fn with_member_updates(&self, came_true: impl Fn(&ProviderUpdate) -> bool) -> Self {
        let prune = |tag: &Arc<SharedTag>| {
            let mut members = tag.members.clone();
            for member in &mut members {
                member.updates.retain(&came_true);
            }
            Arc::new(SharedTag { members })
        };
        Self { shared_tag: self.shared_tag.as_ref().map(prune), ..self.clone() }
    }

    /// Its version before this run.
    pub fn previous(&self) -> &Version {
        self.baseline.as_ref().unwrap_or(&self.base)
    }

    /// Whether this run gives it a new version.
    pub fn is_releasing(&self) -> bool {
        self.state == State::Releasing
    }

    /// Whether a run would give it a new version, if nothing were refused or left out.
    pub fn is_due(&self) -> bool {
        !matches!(self.state, State::Unchanged | State::ScriptOnly | State::Held)
    }

    /// Its version once this run has succeeded.
    pub(crate) fn final_version(&self) -> &Version {
        if self.is_releasing() { &self.next } else { self.previous() }
    }
}

/// What a run does with a package. All but the first have changed.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub enum State {
    /// Nothing calls for a release.
    Unchanged,
    /// Its versioning is `none`, or it is private and has never been released.
    ScriptOnly,
    /// `Release-As: none` keeps it back.
    Held,
    /// Its next version, or that of a member of its group, must not be published.
    Refused {
        /// Whether the selection asks for it.
        is_selected: bool,
    },
    /// It is selected, but providers that would be released are not.
    Withheld {
        /// Those providers.
        waiting_for: Vec<PackageName>,
    },
    /// The selection leaves it out.
    Deselected,
    /// Under `review: true`, no merged proposal has it as it is now. Only a release finds that out.
    Unreviewed,
    /// It is released.
    Releasing,
}

/// The foremost cause of a change.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub enum Reason {
    /// Its group moved, and shares these numbers.
    Ride(SharedNumbers),
    /// The packages it is due to were released without it.
    CatchUp,
    /// Only its channel changes.
    ChannelOnly {
        /// The provider that the channel came from, if it was propagated.
        from: Option<PackageName>,
    },
    /// Its own commits.
    Direct,
    /// Commits of the packages it is due to.
    Propagated,
    /// `Release-As` with a version.
    Pinned,
    /// There is none.
    Unchanged,
}

/// One unit of a commit, as release notes show it.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Note {
    /// The section it belongs in.
    pub bump: Bump,
    /// The description in its header.
    pub description: Arc<str>,
    /// Its body, without footers or a final newline.
    pub body: Arc<str>,
    /// The units it replaces: a short hash with an optional `#n`, or `*`.
    pub corrects: Vec<String>,
    /// Where it comes from.
    #[serde(skip)]
    pub source: Arc<NoteSource>,
}

impl Note {
    /// What it says, whichever commit or pull request has brought it.
    pub(crate) fn content(&self) -> (Bump, &str, &str, &[String]) {
        (self.bump, &self.description, &self.body, &self.corrects)
    }
}

/// What only the text of release notes needs to know of a unit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NoteSource {
    /// The repository of its commit.
    pub repository: RepositoryId,
    /// Its commit.
    pub commit: ObjectId,
    /// The pull request that its commit came through.
    pub request: Option<PullRequest>,
    /// Its type.
    pub kind: String,
    /// The terms of its scope, without those that exclude.
    pub scope: Vec<String>,
    /// What its `BREAKING CHANGE` lines say.
    pub breaking: String,
    /// Its other footers that are sentences for a reader.
    pub remarks: String,
    /// The names of the author of its commit and of the co-authors.
    pub authors: Vec<String>,
}

/// The changelog entry that the members of a fixed group have between them.
#[derive(Debug, PartialEq, Eq)]
pub struct SharedEntry {
    /// The group, if the members have different tags, so that the heading has to name it.
    pub group: Option<GroupName>,
    /// The members that are due a version, selected or not, and that its channel gives an entry.
    pub due: Vec<PackageId>,
}

/// A tag that speaks for several packages, and has one release on the forge.
#[derive(Debug, PartialEq, Eq)]
pub struct SharedTag {
    /// The packages that are due its version, selected or not, in plan order.
    pub members: Vec<Planned>,
}

/// A provider's move from one version to another.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct ProviderUpdate {
    /// The provider.
    pub provider: PackageId,
    /// The version the consumer had, unless the provider shares tags that do not say.
    pub old: Option<Version>,
    /// The version it gets.
    pub new: Version,
}

impl ProviderUpdate {
    /// `<old> -> <new>`, or only the new version if the old one is not known.
    pub fn versions(&self) -> String {
        let Self { old, new, .. } = self;
        old.as_ref().map_or_else(|| new.to_string(), |old| format!("{old} -> {new}"))
    }
}

/// A finding of the planner.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    /// Its code.
    pub code: Code,
    /// What is wrong, and what to do about it.
    pub message: String,
    /// The package it is about, or `group:<name>`.
    pub package: Option<PackageName>,
    /// The commit it is about.
    pub commit: Option<ObjectId>,
}

/// A versioning group of which a selection releases only a part.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SplitGroup {
    /// The group.
    pub group: GroupName,
    /// The members that are released.
    pub releasing: Vec<PackageName>,
    /// The members that wait for a later run.
    pub left_behind: Vec<PackageName>,
}
