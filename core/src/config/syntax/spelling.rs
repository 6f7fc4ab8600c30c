//! How a number or a flag is written. Parsers hand over its value, and `3.10` must not become `3.1`.

use serde::de::{Deserialize, Deserializer, IgnoredAny};
use serde_json::value::RawValue;

use super::{Format, Source};

/// Reads the next value of `source`, which is known to be a number or a flag, as its text.
pub(super) fn read<'de, D: Deserializer<'de>>(
    source: &Source,
    from: D,
) -> Result<String, D::Error> {
    Ok(match source.format {
        Format::Yaml => String::deserialize(from)?,
        Format::Json => Box::<RawValue>::deserialize(from)?.get().to_owned(),
        Format::Toml => source.text[toml::Spanned::<IgnoredAny>::deserialize(from)?.span()].into(),
    })
}
