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
    /// The bump of each commit type, as in `feat: minor`.
    types: Option<Named<Bump>>,
    /// The bump of a commit that is not conventional, or whose type is unknown.
    other_commits: Bump,
    /// Whether a commit's scope chooses its packages. With `topics`, the changed files do.
    scopes: Option<ScopeMeaning>,
    /// Make an unknown commit type an error.
    strict_types: bool,
    /// Let a footer override a directive in the header.
    lenient: bool,
    /// Keep the errors and warnings about commit messages out of the log.
    quiet: bool,
    /// The line that separates several changes in one message.
    separator: Option<Spanned>,
    /// Warn if a description has more characters than this.
    max_description_length: i64,
    /// Footers that dispat skips altogether, such as `Signed-off-by`.
    #[schemars(extend("keepEmpty" = true))]
    message_level_trailers: Option<Vec<String>>,
    /// Footers that dispat never reports as misspelt, such as `Closes`.
    #[schemars(extend("keepEmpty" = true))]
    issue_trailers: Option<Vec<String>>,
    /// The prerelease channels that commits may name.
    allowed_channels: Option<Vec<Spanned>>,
    /// Limits on the size of one commit message.
    limits: LimitsKeys,
    /// What a change does to the packages that depend on it, if the commit does not say.
    propagation: PropagationKeys,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct LimitsKeys {
    /// The most changes that one message may describe.
    units_per_message: usize,
    /// The most names in one scope.
    scope_terms_per_unit: usize,
    /// The largest message, in bytes.
    message_bytes: usize,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PropagationKeys {
    /// The bump that dependent packages get.
    bump: Option<Spanned>,
    /// How many steps of dependency the bump travels: a number, or `all`.
    depth: Option<Spanned>,
    /// The channel that dependent packages move to.
    channel: Option<Spanned>,
    /// How many steps of dependency the channel travels: a number, or `all`.
    channel_depth: Option<Spanned>,
    /// The kinds of dependency that bumps and channels travel along.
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
