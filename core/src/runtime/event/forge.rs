//! What is reported about releases on a forge.

use std::time::Duration;

use crate::base::{BranchName, Channel, TagName};
use crate::model::outcome::{ForgeError, ForgeUnconfigured};

/// One dealing with a forge.
#[derive(Debug, Clone, Copy)]
pub enum ForgeEvent<'a> {
    /// The run goes on without releases there.
    Disabled(&'a ForgeUnconfigured),
    /// The request of this method to this address ended so.
    Called(&'a str, &'a str, &'a str),
    /// A rate limit is waited out for this long.
    Waiting(Duration),
    /// The token cannot make releases, and no package is known to ask for one.
    ReadOnly(&'a ForgeError),
    /// The token may not push to this branch, for this reason, and git may have other credentials.
    PushInDoubt(&'a BranchName, &'a str),
    /// An earlier run has left the release of this tag unmade.
    Owed(&'a TagName),
    /// The release of this tag goes without these files, which only an earlier run had.
    AssetsLost(&'a TagName, &'a str),
    /// The release of this tag is not published until the tag is pushed.
    AwaitsTag {
        /// The tag.
        tag: &'a TagName,
        /// Whether the ledger has the release, so that a later run publishes it.
        is_remembered: bool,
    },
    /// The release of this tag is not published, since the tag lacks packages.
    AwaitsPackages(&'a TagName),
    /// The forge takes no releases on this channel.
    Filtered(&'a TagName, &'a Channel),
    /// Neither a script nor the configuration has asked for a release of this tag.
    NotAsked(&'a TagName),
    /// This tag has a new release.
    Created(&'a TagName),
    /// This tag had a release already.
    Exists(&'a TagName),
    /// The release of this tag goes without this path, for this reason.
    AssetSkipped(&'a TagName, &'a str, &'a str),
    /// The release of this tag has a new asset of this name.
    Uploaded(&'a TagName, &'a str),
}
