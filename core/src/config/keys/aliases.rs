//! `aliasTags`.

use super::records::channels;
use crate::config::error::{Result, Stated};
use crate::config::field::Field;
use crate::model::tag_format::AliasFormat;
use crate::model::workspace::{Alias, ChannelFilter};

#[derive(Debug, Clone)]
pub(crate) struct AliasEntry {
    pub(crate) stated: Stated,
    pub(crate) format: AliasFormat,
    channels: ChannelFilter,
    force: Option<bool>,
}

impl AliasEntry {
    pub(super) fn read(field: &Field<'_>) -> Result<Self> {
        field.as_owner().table(|table| {
            let stated = table.get("format", Field::stated);
            let is_moving = table.boolean("moving") == Some(true);
            let channels = table.get("channels", channels).unwrap_or_default();
            let force = table.boolean("force");
            let stated = stated.ok_or_else(|| field.error_in("format is required"))?;
            let format = AliasFormat::parse(&stated.text).map_err(|error| {
                stated.error(format_args!("format {:?} {error}", stated.text)).of(field.label())
            })?;
            if is_moving && force == Some(false) {
                return Err(field.error_in("a moving alias cannot set force: false"));
            }
            Ok(Self { stated, format, channels, force })
        })
    }

    /// The alias, with `commit.force` for its default.
    pub(crate) fn resolve(&self, force: bool) -> Alias {
        Alias {
            format: self.format.clone(),
            channels: self.channels.clone(),
            force: self.force.unwrap_or(force),
        }
    }
}
