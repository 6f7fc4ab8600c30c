//! What is reported about releases on a forge.

use crate::base::{Channel, TagName};
use crate::model::outcome::ForgeUnconfigured;

/// One dealing with a forge.
#[derive(Debug, Clone, Copy)]
pub enum ForgeEvent<'a> {
    /// The run goes on without releases there.
    Disabled(&'a ForgeUnconfigured),
    /// The request of this method to this address ended so.
    Called(&'a str, &'a str, &'a str),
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
