//! References to container images: `repository:tag@digest`.

use crate::formats::manifest::Declaration;
use crate::formats::markup::{FileError, Result, ValueSpan};
use crate::model::workspace::DependencyKind;

/// The dependency on the image `reference`. A tag beside a digest or a variable has no span, since
/// changing it would not change the image, or not to a known one.
pub(super) fn declaration(reference: &str, span: Option<&ValueSpan>) -> Declaration {
    let tagged = reference.split('@').next().unwrap_or_default();
    let last_segment = tagged.rfind('/').map_or(0, |at| at + 1);
    // The colon of `${NAME:-default}` starts no tag.
    let is_outside = |at: &usize| tagged[..*at].rfind('{') <= tagged[..*at].rfind('}');
    let colons = tagged.match_indices(':').map(|(at, _)| at);
    let Some(colon) = colons.filter(|at| *at >= last_segment).find(is_outside) else {
        return Declaration::new(DependencyKind::Runtime, tagged);
    };
    let span = span.filter(|_| !reference.contains(['@', '$']));
    Declaration {
        range: tagged[colon + 1..].to_owned(),
        span: span.and_then(|span| span.part(colon + 1..tagged.len())),
        ..Declaration::new(DependencyKind::Runtime, &tagged[..colon])
    }
}

pub(super) fn check_tag(tag: &str) -> Result<()> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_allowed = |c: char| is_word(c) || ".-".contains(c);
    if tag.len() <= 128 && tag.starts_with(is_word) && tag.chars().all(is_allowed) {
        return Ok(());
    }
    Err(FileError::new(format_args!(
        "refusing to write {tag:?} as a Docker tag, which holds only letters, digits, _, . and -"
    )))
}
