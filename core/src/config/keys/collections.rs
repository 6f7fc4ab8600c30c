//! Collections for keys. A plain `Vec` also takes one item alone, or text with commas.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::error::Result;
use crate::config::spanned::Spanned;

/// A list for which lone text is one item, even if it holds commas.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> OneOrMany<T> {
    pub(crate) fn into_vec(self) -> Vec<T> {
        match self {
            Self::One(item) => vec![item],
            Self::Many(items) => items,
        }
    }
}

/// An object whose keys are the user's own. The names keep their spelling, and sort in lower case.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(with = "BTreeMap<String, T>", bound = "T: JsonSchema")]
pub(crate) struct Named<T>(pub(crate) Vec<(Spanned, T)>);

impl<T> Named<T> {
    /// What `convert` makes of each member, by lower-case name.
    pub(crate) fn convert<U>(
        self,
        convert: impl Fn(Spanned, T) -> Result<U>,
    ) -> Result<BTreeMap<String, U>> {
        let member =
            |(name, value): (Spanned, T)| Ok((name.value.to_lowercase(), convert(name, value)?));
        self.0.into_iter().map(member).collect()
    }
}

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}
