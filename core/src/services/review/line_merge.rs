//! Carrying a person's edits of a text over to its next generated version.
//!
//! Unlike git, this takes changes of neighbouring lines for no conflict. A new item goes right above the
//! newest one, which is the one that somebody has just reworded.

use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use crate::base::Digest;
use crate::formats::markup::lines::ending;

/// Stands for a line whose text is no longer at hand.
pub(super) type LineHash = String;

pub(super) fn hash_lines(text: &str) -> Vec<LineHash> {
    text.lines().map(|line| Digest::of(line.trim_end()).to_string()[..8].to_owned()).collect()
}

/// Lines that take the place of some lines of the original.
#[derive(Debug, PartialEq)]
struct Hunk<'a> {
    replaced: Range<usize>,
    lines: &'a [&'a str],
}

/// What the merged text has where the original had one line, in this order.
#[derive(Clone, Default)]
struct Place<'a> {
    /// The lines that a person has put in front of it.
    added: Vec<&'a str>,
    /// The new generated lines.
    generated: Vec<&'a str>,
    /// The line itself, or what a person has made of it.
    line: Vec<&'a str>,
}

/// The text with both the `edited` and the `generated` changes to the `original`, or else the first line
/// that they have both changed.
pub(super) fn merge(
    original: &[LineHash],
    edited: &str,
    generated: &str,
) -> Result<String, String> {
    let [edited_lines, generated_lines] =
        [edited, generated].map(|text| text.lines().collect::<Vec<_>>());
    let edits = hunks(original, edited, &edited_lines);
    let updates = hunks(original, generated, &generated_lines);

    // One place for each line of the original, and one for the end.
    let mut places = vec![Place::default(); original.len() + 1];
    let (mut rest, mut at) = (edited_lines.iter().copied(), 0);
    let end = Hunk { replaced: original.len()..original.len(), lines: &[] };
    for edit in edits.iter().chain([&end]) {
        for place in &mut places[at..edit.replaced.start] {
            place.line.extend(rest.next());
        }
        let place = &mut places[edit.replaced.start];
        let lines = if edit.replaced.is_empty() { &mut place.added } else { &mut place.line };
        lines.extend(rest.by_ref().take(edit.lines.len()));
        at = edit.replaced.end;
    }

    for update in updates.iter().filter(|update| !edits.contains(update)) {
        let Range { start, end } = update.replaced;
        let overlaps =
            |edit: &&Hunk<'_>| edit.replaced.start.max(start) < edit.replaced.end.min(end);
        if let Some(edit) = edits.iter().find(overlaps) {
            let mut lines = edit.lines.iter().chain(update.lines).copied();
            return Err(lines.find(|line| !line.trim().is_empty()).unwrap_or_default().into());
        }
        places[start..end].iter_mut().for_each(|place| place.line.clear());
        places[start].generated.extend(update.lines);
    }

    let newline = ending(generated);
    let lines = places.into_iter().flat_map(|it| [it.added, it.generated, it.line].concat());
    Ok(lines.flat_map(|line| [line, newline]).collect())
}

/// The changes from `original` to `text`, which has these `lines`.
///
/// A diff is free to attach new lines to a changed one above them, or to match any blank line with any
/// other. Here new lines always stand alone and below the blank line, so both sides agree on their place.
fn hunks<'a>(original: &[LineHash], text: &str, lines: &'a [&'a str]) -> Vec<Hunk<'a>> {
    let changes = capture_diff_slices(Algorithm::Patience, original, &hash_lines(text));
    let is_blank = |line: usize| lines.get(line).is_some_and(|it| it.trim().is_empty());
    let mut hunks = Vec::new();
    let (mut old, mut new) = (0..0, 0..0);
    let is_equal = |change: &DiffOp| change.tag() == DiffTag::Equal;
    for run in changes.chunk_by(|a, b| is_equal(a) == is_equal(b)) {
        // The library's own positions are off for the empty side of an insertion or a deletion.
        old = old.end..old.end + run.iter().map(|it| it.old_range().len()).sum::<usize>();
        new = new.end..new.end + run.iter().map(|it| it.new_range().len()).sum::<usize>();
        if is_equal(&run[0]) {
            continue;
        }
        let added = (new.start + old.len()).min(new.end)..new.end;
        if !old.is_empty() {
            hunks.push(Hunk { replaced: old.clone(), lines: &lines[new.start..added.start] });
        }
        if !added.is_empty() {
            let down = usize::from(is_blank(added.start) && is_blank(added.end));
            let lines = &lines[added.start + down..added.end + down];
            hunks.push(Hunk { replaced: old.end + down..old.end + down, lines });
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FIRST: &str = "## 1.0.1\n\n### Fixes\n\n- b\n- a\n";

    fn merged(edited: &str, generated: &str) -> Result<String, String> {
        merge(&hash_lines(FIRST), edited, generated)
    }

    #[test]
    fn a_new_item_goes_above_one_that_was_reworded() {
        let edited = FIRST.replace("- b", "- B, in plain words");
        let generated = "## 1.0.1\n\n### Fixes\n\n- c\n- b\n- a\n";
        assert_eq!(
            merged(&edited, generated).unwrap(),
            generated.replace("- b", "- B, in plain words")
        );
    }

    #[test]
    fn an_introduction_stays_on_top_when_the_version_and_the_sections_change() {
        let edited = "## 1.0.1\n\nRead this.\n\n### Fixes\n\n- b\n";
        let generated = "## 1.1.0\n\n### Features\n\n- c\n\n### Fixes\n\n- b\n- a\n";
        let expected = "## 1.1.0\n\nRead this.\n\n### Features\n\n- c\n\n### Fixes\n\n- b\n";
        assert_eq!(merged(edited, generated).unwrap(), expected);
    }

    #[test]
    fn an_introduction_stays_on_top_of_a_new_first_section() {
        let edited = FIRST.replace("###", "Read this.\n\n###");
        let generated = FIRST.replace("## 1.0.1\n", "## 2.0.0\n\n### Breaking\n\n- c\n");
        let expected = generated.replacen("###", "Read this.\n\n###", 1);
        assert_eq!(merged(&edited, &generated).unwrap(), expected);
    }

    #[test]
    fn an_edit_of_an_item_that_is_gone_is_a_conflict() {
        let edited = FIRST.replace("- b", "- B");
        assert_eq!(merged(&edited, &FIRST.replace("- b\n", "")), Err("- B".into()));
    }

    #[test]
    fn a_change_that_both_have_made_is_made_once() {
        let both = FIRST.replace("- b\n", "- c\n");
        assert_eq!(merged(&both, &both).unwrap(), both);
    }

    #[test]
    fn an_editor_that_changes_the_line_ends_has_edited_nothing() {
        let generated = FIRST.replace("- b", "- c\n- b");
        assert_eq!(merged(&FIRST.replace('\n', "\r\n"), &generated).unwrap(), generated);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn a_side_without_changes_leaves_the_other_as_it_is(
            original in "([a-d]?\n){0,12}",
            changed in "([a-d]?\n){0,12}",
        ) {
            let hashes = hash_lines(&original);
            prop_assert_eq!(merge(&hashes, &original, &changed), Ok(changed.clone()));
            prop_assert_eq!(merge(&hashes, &changed, &original), Ok(changed));
        }
    }
}
