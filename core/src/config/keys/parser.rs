//! `parser`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::collections::Named;
use super::{non_default, set};
use crate::base::Bump;
use crate::config::error::Result;
use crate::config::spanned::{Spanned, checked};
use crate::formats::commit::{
    GrammarError, is_valid_separator, parse_channel, parse_depth, parse_propagated_bump,
    parse_propagated_channel,
};
use crate::model::workspace::{DependencyKind, ParserOptions, Propagation, ScopeMeaning};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct ParserKeys {
    /// The bump of each type.
    types: Option<Named<Bump>>,
    /// The bump of a commit that has none of those types.
    other_commits: Bump,
    /// Whether a scope chooses packages, or leaves that to the changed files.
    scopes: Option<ScopeMeaning>,
    /// An unknown type is an error.
    strict_types: bool,
    /// Let a footer override a directive in the header.
    lenient: bool,
    /// Hide what the grammar has to say.
    quiet: bool,
    /// The line between the units of a message.
    separator: Option<Spanned>,
    /// The longest description without a warning.
    max_description_length: i64,
    /// Footers that belong to the whole message.
    #[schemars(extend("keepEmpty" = true))]
    message_level_trailers: Option<Vec<String>>,
    /// Footers that are never taken for misspelt ones.
    #[schemars(extend("keepEmpty" = true))]
    issue_trailers: Option<Vec<String>>,
    /// The prerelease channels that may be used.
    allowed_channels: Option<Vec<Spanned>>,
    /// Bounds on one message.
    limits: LimitsKeys,
    /// What travels to consumers unless a commit says.
    propagation: PropagationKeys,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct LimitsKeys {
    /// The most units.
    units_per_message: usize,
    /// The most terms in a scope.
    scope_terms_per_unit: usize,
    /// The largest message.
    message_bytes: usize,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PropagationKeys {
    /// The bump that consumers take.
    bump: Option<Spanned>,
    /// How many edges it travels.
    depth: Option<Spanned>,
    /// The channel that they take.
    channel: Option<Spanned>,
    /// How many edges that travels.
    channel_depth: Option<Spanned>,
    /// The kinds of edge that carry both.
    #[schemars(extend("keepEmpty" = true))]
    kinds: Option<Vec<EdgeKind>>,
}

#[derive(Deserialize, JsonSchema)]
enum EdgeKind {
    #[serde(rename = "*")]
    All,
    #[serde(untagged)]
    One(DependencyKind),
}

checked!(ParserOptions, ParserKeys, options);

fn options(Spanned { value: keys, .. }: Spanned<ParserKeys>) -> Result<ParserOptions> {
    if let Some(separator) = keys.separator.as_ref().filter(|it| !is_valid_separator(&it.value)) {
        let wanted = "3 or more visible ASCII characters that do not start with a-z";
        return Err(separator.place.wants(wanted));
    }
    for channel in keys.allowed_channels.iter().flatten() {
        directive(Some(channel), |name| parse_channel(name, None))?;
    }
    let allowed_channels: Option<Vec<_>> =
        keys.allowed_channels.map(|names| names.into_iter().map(|name| name.value).collect());
    let longest = usize::try_from(keys.max_description_length).unwrap_or(0);
    let mut options = ParserOptions {
        other_commits: keys.other_commits,
        strict_types: keys.strict_types,
        lenient: keys.lenient,
        quiet: keys.quiet,
        max_description_length: non_default(longest),
        propagation: propagation(&keys.propagation, allowed_channels.as_deref())?,
        allowed_channels,
        ..ParserOptions::default()
    };
    set(&mut options.separator, keys.separator.map(|separator| separator.value));
    set(&mut options.types, keys.types.map(|it| it.convert(|_, bump| Ok(bump))).transpose()?);
    set(&mut options.scopes, keys.scopes);
    set(&mut options.limits.units_per_message, non_default(keys.limits.units_per_message));
    set(&mut options.limits.scope_terms_per_unit, non_default(keys.limits.scope_terms_per_unit));
    set(&mut options.limits.message_bytes, non_default(keys.limits.message_bytes));
    set(&mut options.message_level_trailers, keys.message_level_trailers);
    set(&mut options.issue_trailers, keys.issue_trailers);
    Ok(options)
}

fn propagation(keys: &PropagationKeys, allowed: Option<&[String]>) -> Result<Propagation> {
    let channel = |text: &str| parse_propagated_channel(text, allowed);
    let mut propagation = Propagation::default();
    set(&mut propagation.bump, directive(keys.bump.as_ref(), parse_propagated_bump)?);
    set(&mut propagation.depth, directive(keys.depth.as_ref(), parse_depth)?);
    set(&mut propagation.channel, directive(keys.channel.as_ref(), channel)?);
    set(&mut propagation.channel_depth, directive(keys.channel_depth.as_ref(), parse_depth)?);
    set(&mut propagation.kinds, keys.kinds.as_deref().map(kinds));
    Ok(propagation)
}

/// A value that is written as it is in a commit.
fn directive<T>(
    text: Option<&Spanned>,
    parse: impl Fn(&str) -> Result<T, GrammarError>,
) -> Result<Option<T>> {
    text.map(|text| parse(&text.value).map_err(|error| text.place.error_in(error))).transpose()
}

/// `*` and an empty list both mean every kind.
fn kinds(listed: &[EdgeKind]) -> Vec<DependencyKind> {
    let one = |kind: &EdgeKind| if let EdgeKind::One(kind) = kind { Some(*kind) } else { None };
    let named: Option<Vec<_>> = listed.iter().map(one).collect();
    named.and_then(non_default).unwrap_or_else(|| DependencyKind::ALL.into())
}
