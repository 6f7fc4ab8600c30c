//! `deno.json` and `jsr.json`, with or without comments.

use super::Format;
use crate::formats::manifest::{Declaration, Manifest};
use crate::formats::markup::{Member, Result, json, lines};
use crate::model::workspace::DependencyKind::Runtime;

pub(super) const FORMAT: Format = Format::new(
    "jsr",
    "jsr",
    |file| matches!(file, "deno.json" | "deno.jsonc" | "jsr.json" | "jsr.jsonc"),
    read,
);

fn read(_: &str, text: &str) -> Result<Manifest> {
    let top = json::parse_with_comments(text)?.into_map()?;
    let entries = top["imports"].members().iter().filter_map(import).collect();
    Ok(Manifest { entries, ..Manifest::identified(&top["name"], &top["version"]) })
}

/// The package of a specifier such as `jsr:@acme/core@^1.0.0/sub`.
fn import(Member { node, .. }: &Member) -> Option<Declaration> {
    let specifier = node.text()?;
    let package = specifier.strip_prefix("jsr:")?.trim_start_matches('/');
    let (scope, rest) = package.split_once('/')?;
    let versioned = rest.split('/').next()?;
    let Some((name, range)) = versioned.split_once('@') else {
        return Some(Declaration::new(Runtime, &format!("{scope}/{versioned}")));
    };
    let span = node.value_span().and_then(|span| span.part(lines::span_of(specifier, range)));
    let entry = Declaration::new(Runtime, &format!("{scope}/{name}"));
    Some(Declaration { range: range.into(), span, ..entry })
}
