//! The requirement lines that Python's formats share: `name[extras] specifier ; marker`.

use std::ops::Range;

use crate::formats::manifest::Declaration;
use crate::formats::markup::{ValueSpan, lines};
use crate::model::workspace::DependencyKind;

/// The spelling of PEP 503: lower case, with one `-` for each run of `-`, `_` and `.`.
pub(super) fn canonical(name: &str) -> String {
    let words: Vec<_> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    words.join("-").to_lowercase()
}

/// The dependency that `line` states. Its span is the specifier, or the place where one would go.
pub(super) fn declaration(
    kind: DependencyKind,
    line: &str,
    span: Option<&ValueSpan>,
) -> Option<Declaration> {
    let (name, specifier_range) = split(line)?;
    let range = &line[specifier_range.clone()];
    let url = range.strip_prefix('@').map(str::trim_start);
    Some(Declaration {
        range: range.to_owned(),
        local_path: url.and_then(local_path).map(str::to_owned),
        span: span.and_then(|span| span.part(specifier_range)),
        ..Declaration::new(kind, &canonical(name))
    })
}

pub(super) fn local_path(url: &str) -> Option<&str> {
    url.strip_prefix("file://").or_else(|| url.strip_prefix("file:"))
}

/// The name, and where the specifier lies.
fn split(line: &str) -> Option<(&str, Range<usize>)> {
    let rest = line.trim_start();
    let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let (name, mut rest) = rest.split_at(end.unwrap_or(rest.len()));
    if rest.trim_start().starts_with('[') {
        rest = rest.split_once(']')?.1;
    }
    let specifier = match rest.trim_start().chars().next() {
        None | Some(';') => &rest[..0],
        // A semicolon may be part of a URL, so a marker after one follows a space.
        Some('@') => rest.split(" ;").next()?.split("; ").next()?.trim(),
        Some('(') => rest.trim_start()[1..].split_once(')')?.0.trim(),
        Some('<' | '>' | '=' | '!' | '~') => rest.split(';').next()?.trim(),
        Some(_) => return None,
    };
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        .then(|| (name, lines::span_of(line, specifier)))
}
