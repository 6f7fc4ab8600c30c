//! `parser`.

use super::dependencies::KINDS;
use crate::config::error::Result;
use crate::config::field::{Field, Table, set};
use crate::version::{Bump, Channel};
use crate::workspace::{
    ChannelMove, DependencyKind, Depth, MessageLimits, ParserOptions, PropagatedBump,
    PropagatedChannel, Propagation,
};

const BUMPS: &[(&str, Bump)] =
    &[("none", Bump::None), ("patch", Bump::Patch), ("minor", Bump::Minor), ("major", Bump::Major)];

pub(crate) fn read(table: &mut Table<'_>) -> ParserOptions {
    let mut options = ParserOptions::default();
    let longest = |field: &Field<'_>| Ok(usize::try_from(field.integer()?).ok());
    set(&mut options.separator, table.get("separator", separator));
    set(&mut options.types, table.get("types", |field| field.named(|_, bump| bump.choice(BUMPS))));
    set(&mut options.strict_types, table.boolean("strictTypes"));
    set(&mut options.lenient, table.boolean("lenient"));
    set(&mut options.quiet, table.boolean("quiet"));
    set(
        &mut options.max_description_length,
        table.get("maxDescriptionLength", longest).filter(|most| *most != Some(0)),
    );
    set(&mut options.message_level_trailers, table.texts("messageLevelTrailers"));
    set(&mut options.issue_trailers, table.texts("issueTrailers"));
    options.allowed_channels = table.get("allowedChannels", |field| field.list(channel_name));
    table.table("limits", |table| limits(table, &mut options.limits));
    set(&mut options.propagation, table.table("propagation", propagation));
    options
}

fn separator(field: &Field<'_>) -> Result<String> {
    let text = field.text()?;
    let is_visible = text.bytes().all(|byte| byte.is_ascii_graphic());
    if text.len() < 3 || !is_visible || text.starts_with(|c: char| c.is_ascii_lowercase()) {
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

fn propagation(table: &mut Table<'_>) -> Propagation {
    let mut propagation = Propagation::default();
    set(&mut propagation.bump, table.get("bump", bump));
    set(&mut propagation.depth, table.get("depth", depth));
    set(&mut propagation.channel, table.get("channel", channel));
    set(&mut propagation.channel_depth, table.get("channelDepth", depth));
    set(&mut propagation.kinds, table.get_any("kinds", kinds));
    propagation
}

fn bump(field: &Field<'_>) -> Result<PropagatedBump> {
    let fixed = BUMPS.iter().map(|&(name, bump)| (name, PropagatedBump::Fixed(bump)));
    field.choice(&fixed.chain([("inherit", PropagatedBump::Inherit)]).collect::<Vec<_>>())
}

fn depth(field: &Field<'_>) -> Result<Depth> {
    match (field.text()?.as_str(), field.count()) {
        ("all" | "*", _) => Ok(Depth::All),
        ("direct", _) => Ok(Depth::Edges(1)),
        (_, Ok(edges)) => Ok(u16::try_from(edges)
            .ok()
            .filter(|edges| *edges <= 1024)
            .map_or(Depth::All, Depth::Edges)),
        _ => Err(field.wants("a number from 0, or all")),
    }
}

fn channel(field: &Field<'_>) -> Result<PropagatedChannel> {
    Ok(match channel_name(field)?.as_str() {
        "inherit" => PropagatedChannel::Inherit,
        "none" => PropagatedChannel::None,
        name => PropagatedChannel::Move(ChannelMove { from: None, to: Channel::named(name) }),
    })
}

fn channel_name(field: &Field<'_>) -> Result<String> {
    let name = field.text()?;
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if name == "latest" {
        return Err(
            field.error("cannot be \"latest\"; the channel of ordinary releases is \"stable\"")
        );
    }
    if !(is_plain && name.len() <= 32 && name.starts_with(|c: char| c.is_ascii_lowercase())) {
        return Err(
            field.wants("a channel name (up to 32 of a-z, 0-9 and -, starting with a letter)")
        );
    }
    Ok(name)
}

fn kinds(field: &Field<'_>) -> Result<Vec<DependencyKind>> {
    let named = field
        .list(|kind| if kind.text()? == "*" { Ok(None) } else { kind.choice(KINDS).map(Some) })?;
    let named: Option<Vec<_>> = named.into_iter().collect();
    Ok(named
        .filter(|kinds| !kinds.is_empty())
        .unwrap_or_else(|| KINDS.iter().map(|(_, kind)| *kind).collect()))
}
