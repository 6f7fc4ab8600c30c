//! The name and the text of a release on a forge.

use super::sections::Section;
use super::{Notes, ReviewedNotes, blocks};
use crate::base::{ObjectId, expand};
use crate::model::workspace::Workspace;
use crate::planning::plan::{Planned, ProviderUpdate};

/// GitHub refuses a longer text.
const MAX_CHARS: usize = 125_000;

/// The name of the release of `planned`, and its text, which names `commit` if there is one.
///
/// A text that is too long loses its last items, and says where they are. Notes that were `reviewed`
/// stand in for the sections of their packages, and lose their last lines.
pub(crate) fn forge_text<'a>(
    workspace: &'a Workspace,
    planned: &'a Planned,
    updates: &'a [ProviderUpdate],
    commit: Option<ObjectId>,
    reviewed: Option<&ReviewedNotes>,
    lookup: &'a dyn Fn(&str) -> Option<&'a str>,
) -> (String, String) {
    let package = &workspace[planned.id];
    let (format, tag) = (&package.forge.format, package.tags.render(&planned.next));
    let notes = Notes { workspace, planned, updates, lookup };
    let (header, footer) = (notes.lines(&format.header), notes.lines(&format.footer));
    let origin = commit.map(|commit| format!("### Release\n\n- commit: {commit}\n- tag: {tag}\n"));
    let around = |middle: String| {
        blocks([header.clone(), middle, origin.clone().unwrap_or_default(), footer.clone()])
    };
    let fits = |text: &str| text.chars().count() <= MAX_CHARS;

    let sections = notes.forge_sections();
    let changes = notes.forge_changes(reviewed);
    let mut text = around(changes.clone());
    if reviewed.is_some() && !fits(&text) {
        let pointer = first_items(&notes, &sections, 0);
        let room = MAX_CHARS.saturating_sub(around(pointer.clone()).chars().count() + 1);
        let mut kept: String = changes.chars().take(room).collect();
        kept.truncate(kept.rfind('\n').map_or(0, |end| end + 1));
        text = around(blocks([kept, pointer])).chars().take(MAX_CHARS).collect();
    } else if !fits(&text) {
        let counts: Vec<_> = (1..sections.iter().map(|it| it.items.len()).sum()).collect();
        let shortened = |count| around(first_items(&notes, &sections, count));
        let kept = counts.partition_point(|count| fits(&shortened(*count)));
        // The configured lines may be too long by themselves.
        text = shortened(kept).chars().take(MAX_CHARS).collect();
    }
    let name = expand(&format.release_name, lookup);
    (if name.is_empty() { tag.to_string() } else { name }, text)
}

/// The sections up to item number `count`, and a pointer to the others.
fn first_items(notes: &Notes<'_>, sections: &[Section], mut count: usize) -> String {
    let Notes { workspace, planned, .. } = *notes;
    let package = &workspace[planned.id];
    let kept = blocks(sections.iter().map(|Section { title, items }| {
        let items = items[..count.min(items.len())].to_vec();
        count -= items.len();
        Section { title: title.clone(), items }.text()
    }));

    let changelog = &package.changelog;
    let source = if changelog.enabled && changelog.format.channels.admits(&planned.channel) {
        format!("`{}`", package.changelog_path())
    } else {
        "the commit history".into()
    };
    let pointer = format!("These notes are too long to show in full. The rest is in {source}.\n");
    blocks([kept, pointer])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::history::History;
    use crate::model::workspace::{Package, Space};
    use crate::planning::plan::plan;

    fn text_of(messages: impl IntoIterator<Item = String>) -> String {
        text_with(messages, None)
    }

    fn text_with(messages: impl IntoIterator<Item = String>, reviewed: Option<&str>) -> String {
        let mut packages = vec![Package::new("ui".into(), "libs/ui".into())];
        std::sync::Arc::make_mut(&mut packages[0].changelog).has_bodies = true;
        let workspace =
            Workspace { packages, spaces: vec![Space::default()], ..Workspace::default() };
        let mut history = History::default();
        for message in messages {
            history.commit(message.as_str(), &[]);
        }
        let commit = "1".repeat(40).parse().ok();
        let planned = &plan(&workspace, &history).packages[0];
        let reviewed =
            reviewed.map(|text| ReviewedNotes { text: text.into(), packages: vec![planned.id] });
        forge_text(&workspace, planned, &[], commit, reviewed.as_ref(), &|_| None).1
    }

    #[test]
    fn reviewed_notes_replace_the_sections_and_end_at_a_whole_line() {
        let text = |reviewed: &str| text_with(["feat(ui): tabs".to_owned()], Some(reviewed));
        assert!(text("By hand.").starts_with("By hand.\n\n### Release\n"));
        let long = text(&"- é\n".repeat(MAX_CHARS));
        assert!(long.chars().count() <= MAX_CHARS && long.ends_with("- tag: ui@0.1.0\n"));
        assert!(long.contains("- é\n\nThese notes are too long"));
    }

    #[test]
    fn long_notes_end_at_a_whole_item_and_keep_the_weightiest() {
        let body = "é".repeat(10_000);
        let fixes = (0..20).map(|number| format!("fix(ui): number {number}\n\n{body}"));
        let text = text_of(["feat(ui)!: oldest".to_owned()].into_iter().chain(fixes));
        assert!(text.starts_with("### Breaking Changes\n\n- oldest\n"));
        assert_eq!([text.matches("- number").count(), text.matches(&body).count()], [12, 12]);
        assert!(text.contains("The rest is in `libs/ui/CHANGELOG.md`.\n\n### Release\n"));
    }

    #[test]
    fn one_item_that_is_too_long_leaves_the_pointer() {
        let text = text_of([format!("fix(ui): a\n\n{}", "x".repeat(MAX_CHARS))]);
        assert!(text.starts_with("These notes are too long"), "{}", &text[..80]);
    }
}
