//! Why an entry of the ledger cannot be settled, and what to do about it.

use super::Entry;
use crate::base::quote;
use crate::model::workspace::{FlowKey, Package};
use crate::protocols::stored::{Moment, StoreError};

/// What a registry says of a version.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RegistryAnswer {
    /// It has it.
    Present,
    /// It does not.
    Absent,
    /// The script could not tell.
    Unknown,
}

/// Why an entry cannot be settled.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum UnsettledReason {
    /// Its run's lease lasts until then.
    #[error("that run may still be publishing it: its lease ends at {0} unless it is renewed")]
    Alive(Moment),
    /// Its run's lease could not be read.
    #[error("that run may still be publishing it, and its lease cannot be read ({0})")]
    NoLease(StoreError),
    /// The registry lacks it, and its commands were never seen to end.
    #[error("the registry does not have it yet, and its publisher may still be running")]
    MayArrive,
    /// `verifyPublish` gave no answer.
    #[error("verifyPublish cannot tell whether the registry has it")]
    Unanswered,
    /// There is no `verifyPublish`.
    #[error("nothing can tell whether the registry has it")]
    Unverifiable,
    /// Its command reported a failure, and a retry would now publish other files.
    #[error(
        "its publish command may have uploaded it before it failed, and the package's files have changed since"
    )]
    Changed,
    /// The same, where a retry would build on other versions of its providers.
    #[error(
        "its publish command may have uploaded it before it failed, and it would now be built with other versions of its providers"
    )]
    OtherProviders,
    /// The registry has it, which shows only that one of several commands has done its work.
    #[error("the registry has it, but not all of its publish commands were seen to succeed")]
    Partial,
    /// The registry has it, and may have had it before the attempt.
    #[error("the registry has it, but was not seen to lack it before, so it may be another upload")]
    Unchecked,
    /// It was published from a commit that is not part of this history.
    #[error("it was published from a commit that HEAD does not reach")]
    Elsewhere,
    /// Nothing says whether it was published, from a commit that is not part of this history.
    #[error("it may have been published from a commit that HEAD does not reach")]
    MaybeElsewhere,
    /// This checkout has its tag on another history.
    #[error("it was published, and this checkout has its tag on a commit that HEAD does not reach")]
    TaggedElsewhere,
    /// The workspace has no such package, or cannot read the version.
    #[error("the configuration has no such package")]
    Foreign,
}

impl UnsettledReason {
    /// Why finding the version of `entry` in the registry does not show that it has been published.
    pub(crate) fn of_presence(package: &Package, entry: &Entry) -> Option<Self> {
        if package.flow.commands(FlowKey::Publish).len() > 1 {
            Some(Self::Partial)
        } else {
            entry.is_unchecked.then_some(Self::Unchecked)
        }
    }

    /// The entry, what is in doubt about it, and what to do.
    pub fn explain(&self, entry: &Entry) -> String {
        let package = quote(entry.package.as_str());
        let published = format!("`dispat recover --yes --published {package}`");
        let unpublished = format!("`dispat recover --yes --not-published {package}`");
        let decide = format!("run {published} if it is there, or {unpublished} if it is not");
        let tag_it = "release from a branch that has that commit; only if none has it any more, tag it on a \
            commit that HEAD reaches and push the tag, or pin a higher version with Release-As";
        let remedy = match self {
            Self::Alive(_) => "release again after that".into(),
            Self::NoLease(_) => "release again".into(),
            Self::MayArrive => format!("once that has stopped, look in the registry and {decide}"),
            Self::Unanswered => {
                format!("release again once it can, or look in the registry and {decide}")
            }
            Self::Unverifiable | Self::Changed | Self::OtherProviders => {
                format!("look in the registry, then {decide}")
            }
            Self::Partial => format!(
                "do the rest by hand and run {published}, or take the version out of the registry and run {unpublished}"
            ),
            Self::Unchecked => format!(
                "run {published} if it was built from that commit, or {unpublished} if it was not"
            ),
            Self::Elsewhere => tag_it.into(),
            Self::MaybeElsewhere => {
                format!("if the registry lacks it, run {unpublished}; otherwise {tag_it}")
            }
            Self::TaggedElsewhere => "merge that commit, or delete the tag here".into(),
            Self::Foreign => "push its tag to take it out of the ledger".into(),
        };
        format!("{entry}, and {self}; {remedy}")
    }
}
