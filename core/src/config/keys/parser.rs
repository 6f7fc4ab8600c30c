//! `parser`.

use super::dependencies::KINDS;
use crate::base::version::Bump;
use crate::config::error::Result;
use crate::config::field::{Field, Table, set};
use crate::formats::commit::{
    ValueError, is_valid_separator, parse_channel, parse_depth, parse_propagated_bump,
    parse_propagated_channel,
};
use crate::model::workspace::{
    DependencyKind, MessageLimits, ParserOptions, Propagation, ScopeMeaning,
};

const BUMPS: &[(&str, Bump)] =
    &[("none", Bump::None), ("patch", Bump::Patch), ("minor", Bump::Minor), ("major", Bump::Major)];

pub(crate) fn read(table: &mut Table<'_>) -> ParserOptions {
    let mut options = ParserOptions::default();
    let longest = |field: &Field<'_>| Ok(usize::try_from(field.integer()?).ok());
    set(&mut options.separator, table.get("separator", separator));
    set(&mut options.types, table.get("types", |field| field.named(|_, bump| bump.choice(BUMPS))));
    set(&mut options.other_commits, table.get("otherCommits", |field| field.choice(BUMPS)));
    let meanings = [("packages", ScopeMeaning::Packages), ("topics", ScopeMeaning::Topics)];
    set(&mut options.scopes, table.get("scopes", |field| field.choice(&meanings)));
    set(&mut options.strict_types, table.boolean("strictTypes"));
    set(&mut options.lenient, table.boolean("lenient"));
    set(&mut options.quiet, table.boolean("quiet"));
    set(
        &mut options.max_description_length,
        table.get("maxDescriptionLength", longest).filter(|most| *most != Some(0)),
    );
    set(&mut options.message_level_trailers, table.texts("messageLevelTrailers"));
    set(&mut options.issue_trailers, table.texts("issueTrailers"));
    let channel =
        |field: &Field<'_>| value(field, |name| parse_channel(name, None).map(|_| name.to_owned()));
    options.allowed_channels = table.get("allowedChannels", |field| field.list(channel));
    table.table("limits", |table| limits(table, &mut options.limits));
    let allowed = options.allowed_channels.as_deref();
    set(&mut options.propagation, table.table("propagation", |table| propagation(table, allowed)));
    options
}

fn separator(field: &Field<'_>) -> Result<String> {
    let text = field.text()?;
    if !is_valid_separator(&text) {
        return Err(field.wants("3 or more visible ASCII characters that do not start with a-z"));
    }
    Ok(text)
}

fn limits(table: &mut Table<'_>, limits: &mut MessageLimits) {
    let mut limit = |key| table.get(key, Field::count).filter(|limit| *limit > 0);
    set(&mut limits.units_per_message, limit("unitsPerMessage"));
    set(&mut limits.scope_terms_per_unit, limit("scopeTermsPerUnit"));
    set(&mut limits.message_bytes, limit("messageBytes"));
}

fn propagation(table: &mut Table<'_>, allowed: Option<&[String]>) -> Propagation {
    let mut propagation = Propagation::default();
    let channel = |text: &str| parse_propagated_channel(text, allowed);
    set(&mut propagation.bump, table.get("bump", |field| value(field, parse_propagated_bump)));
    set(&mut propagation.depth, table.get("depth", |field| value(field, parse_depth)));
    set(&mut propagation.channel, table.get("channel", |field| value(field, channel)));
    set(
        &mut propagation.channel_depth,
        table.get("channelDepth", |field| value(field, parse_depth)),
    );
    set(&mut propagation.kinds, table.get_any("kinds", kinds));
    propagation
}

/// A value that is written as it is in a commit.
fn value<T>(field: &Field<'_>, parse: impl Fn(&str) -> Result<T, ValueError>) -> Result<T> {
    parse(&field.text()?).map_err(|error| field.error_in(error))
}

fn kinds(field: &Field<'_>) -> Result<Vec<DependencyKind>> {
    let named = field
        .list(|kind| if kind.text()? == "*" { Ok(None) } else { kind.choice(KINDS).map(Some) })?;
    let named: Option<Vec<_>> = named.into_iter().collect();
    Ok(named
        .filter(|kinds| !kinds.is_empty())
        .unwrap_or_else(|| KINDS.iter().map(|(_, kind)| *kind).collect()))
}
