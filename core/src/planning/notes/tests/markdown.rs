//! Whatever a commit says, a Markdown parser finds nothing in the notes that acts.

use std::sync::LazyLock;

use proptest::prelude::*;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use regex::Regex;

use super::Repo;
use crate::planning::notes::inert::inert;
use crate::planning::notes::{entry_span, insert_entry};
use crate::testing::seeded;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "`", "``", "```", "~~~", "<!--", "-->", "<b>", "</details>", "<", ">", "&#64;", "&lt;", "&", "\\",
    "@", "@ann", "@acme/team", "a@x.test", "#", "## ", "## ui@9.0.0 (x)", "===", "---", "-", "- ", "* ",
    "1. ", "2) ", "*", "_", "[", "]", "](", ")", "(", "![", "[a](https://x.test)", "]: ", "[^", "|",
    "|-|", ":", "/close", "https://x.test/", "www.", "fixes", "Closes", "issue", "#12", "a/b#1", "AB-1",
    " ", " ", "  ", "    ", "\t", "\n", "\n", "\n", "\n\n", "\n\n", "\r", "\x1b", "a", "é", "$", "!",
    "<https://x.test/a>",
];

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..16).prop_map(|pieces| pieces.concat())
}

static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(^|[^A-Za-z0-9])@[A-Za-z0-9_]").unwrap());
static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(fixes|Closes):?\s+(issue +)?(\[?([\w/]+)?#\d|AB-\d|https://)").unwrap()
});
/// A forge takes a bare address up to the next space, with any backtick or backslash in it.
static SWALLOWED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(://|www\.)[^\s)]*(`|\\<)").unwrap());

/// The number of headings in `markdown`, or what acts in it.
fn headings(markdown: &str) -> Result<usize, String> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_STRIKETHROUGH;
    let parser = Parser::new_ext(markdown, options);
    if parser.reference_definitions().iter().next().is_some() {
        return Err("the definition of a link".into());
    }
    if CLOSING.is_match(markdown) || markdown.lines().any(|line| line.starts_with('/')) {
        return Err("a command".into());
    }
    let (mut count, mut is_code) = (0, false);
    for event in TextMergeStream::new(parser) {
        match &event {
            Event::Start(Tag::Heading { .. }) => count += 1,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(text) if is_code || !(MENTION.is_match(text) || CLOSING.is_match(text)) => {
            }
            Event::Start(Tag::Link { dest_url, .. }) if dest_url.starts_with("https://") => {}
            Event::Start(
                Tag::Paragraph
                | Tag::List(_)
                | Tag::Item
                | Tag::Emphasis
                | Tag::Strong
                | Tag::Strikethrough,
            )
            | Event::End(_)
            | Event::Code(_)
            | Event::SoftBreak
            | Event::HardBreak => {}
            _ => return Err(format!("{event:?}")),
        }
    }
    Ok(count)
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn no_part_of_a_commit_acts(
        (scope, description, author) in (text(), text(), text()),
        (body, footer) in (text(), text()),
        has_links: bool,
    ) {
        let line = |text: String| text.replace(['\n', '\r'], " ");
        let scope = line(scope).replace(['(', ')'], "");
        let message = format!("fix({scope})!: {}\n\n{body}\n\nBREAKING CHANGE: {footer}", line(description));
        let remote = if has_links { "git@github.com:acme/app" } else { "" };
        let mut repo = Repo::with(&["fix(ui)!: older", "fix(ui): last"]).on(remote);
        repo.history.commit(message, &["ui/a"]);
        repo.history.commits[0].author = author.into();
        repo.changelog().has_authors = true;
        repo.changelog().has_bodies = true;
        repo.workspace.packages[1].providers.clear();

        let entry = repo.entry();
        prop_assert_eq!(headings(&entry.text), Ok(3), "{}", entry.text);
        let file = insert_entry("## ui@1.0.0 (then)\n\n-->\n```\n", &entry).unwrap();
        let found = entry_span(&file, &entry.tag).map(|span| file[span].trim_end().to_owned());
        prop_assert_eq!(found.as_deref(), Some(entry.text.trim_end()));
    }

    #[test]
    fn a_line_acts_nowhere_in_a_paragraph(text in text()) {
        let line = inert(&text);
        for markdown in [format!("{line}\n\n# end"), format!("a | b\n{line}\n\n# end")] {
            prop_assert_eq!(headings(&markdown), Ok(1), "{}", markdown);
        }
        if !text.contains('`') {
            let outside_code = line.split('`').step_by(2).collect::<Vec<_>>().join("`");
            prop_assert!(!SWALLOWED.is_match(&outside_code), "{}", line);
        }
    }
}

#[test]
fn the_check_finds_what_acts() {
    for markdown in ["<!--", "a <b>", "```", "@ann", "&#64;ann", "/close", "fixes #1", "[a]: b"] {
        assert!(headings(markdown).is_err(), "{markdown}");
    }
}

#[test]
fn ordinary_text_stays_as_it_is() {
    for text in [
        "take `Vec<T>` and ``a`b`` and `@ann`",
        "write to ann@example.com & see [the guide](https://example.com/a_b?c=1#d)",
        "**really** fix the_thing if a < b > c, as in #12 or C:\\temp",
        "fix (#12) at https://example.com/a_b",
    ] {
        assert_eq!(inert(text), text);
    }
}

#[test]
fn what_would_act_stays_legible() {
    for (text, written) in [
        ("bump @types/node, thanks @ann.", "bump `@types/node`, thanks `@ann`."),
        ("close the <dialog> <!-- now", "close the &lt;dialog> &lt;!-- now"),
        ("/close", "\\/close"),
        ("see https://example.com/@ann", "see https://example.com/%40ann"),
        ("see https://example.com/`<b>`", "see https://example.com/ `<b>`"),
        ("Resolves: acme/app#12", "Resolves\u{2060}: acme/app#12"),
        ("a \u{202e}b", "a \\u{202e}b"),
    ] {
        assert_eq!(inert(text), written);
    }
}

#[test]
fn a_bracket_is_no_part_of_the_address_in_it() {
    for (text, written) in [
        ("follow <https://example.com/spec>.", "follow <https://example.com/spec>."),
        ("<http://x.test/a_(b)?c=1&d=2>", "<http://x.test/a_(b)?c=1&d=2>"),
        ("<https://x.test/@ann>", "<https://x.test/%40ann>"),
        ("<www.x.test>, <see https://x.test>", "&lt;www.x.test&gt;, &lt;see https://x.test&gt;"),
        ("<b>https://x.test</b>", "&lt;b>https://x.test &lt;/b>"),
        ("<javascript:a>", "&lt;javascript:a>"),
    ] {
        assert_eq!(inert(text), written);
    }
}

#[test]
fn a_huge_message_takes_no_quadratic_time() {
    for piece in ["[a](", "``` a\n", "fix ", "&a", "@a", "`` `", "<!--\n", "    a\n"] {
        let text = piece.repeat(200_000 / piece.len());
        let mut repo = Repo::with(&[&format!("fix(ui): a\n\n{text}")]);
        repo.changelog().has_bodies = true;
        assert!(repo.body().len() > 100_000, "{piece}");
        assert_eq!(entry_span(&text, &"ui@1.0.1".into()), None);
    }
}
