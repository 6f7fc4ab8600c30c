//! `aliasTags`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::error::Result;
use crate::config::spanned::{Spanned, checked};
use crate::model::tag_format::AliasFormat;
use crate::model::workspace::{Alias, ChannelFilter};

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("owner" = true))]
pub(crate) struct AliasKeys {
    /// The form of the tag, which may have `{major}`, `{minor}` and `{patch}`.
    pub(crate) format: Spanned,
    /// The channels whose releases get this tag.
    channels: Option<ChannelFilter>,
    /// Replace an existing tag of that name.
    force: Option<bool>,
    /// Says that each release moves this tag, as with `v{major}`.
    moving: Option<bool>,
}

#[derive(Debug)]
pub(crate) struct AliasEntry {
    pub(crate) keys: AliasKeys,
    pub(crate) format: AliasFormat,
}

checked!(AliasEntry, AliasKeys, AliasEntry::new);

impl AliasEntry {
    fn new(Spanned { value: keys, place }: Spanned<AliasKeys>) -> Result<Self> {
        let format = keys.format.parse(AliasFormat::parse)?;
        if keys.moving == Some(true) && keys.force == Some(false) {
            return Err(place.error_in("a moving alias cannot set force: false"));
        }
        Ok(Self { keys, format })
    }

    /// The alias, with `commit.force` for its default.
    pub(crate) fn resolve(&self, force: bool) -> Alias {
        Alias {
            format: self.format.clone(),
            channels: self.keys.channels.clone().unwrap_or_default(),
            force: self.keys.force.unwrap_or(force),
        }
    }
}
