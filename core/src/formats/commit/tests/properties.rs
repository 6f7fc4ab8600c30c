//! What holds for every message.

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::base::Bump;
use crate::testing::seeded;

#[rustfmt::skip]
const STARTS: &[&str] = &["feat", "fix(a)", "Fix(a, -b", "cancel(*)", "release", "\u{feff}docs", ""];
#[rustfmt::skip]
const MARKS: &[&str] = &[
    "^", "^^", "^minor", "+2", "++all", "+", "%rc", "%%rc>rc", "%", "!", "(", ")", ",", "é", " ",
];
#[rustfmt::skip]
const LINES: &[&str] = &[
    "", "", "", "prose 日本", "\tindented", "\\---", "--- ", "BREAKING CHANGE:", "breaking change: x",
    "BREAKING-CHANGE: \u{1b}", "Propagate: none", "Propagate-Depth: 0", "Propagate-Scope: a,",
    "Channel: *>stable", "Release-As: 1.0.0", "Edits: abcdef0#2", "Reverts: \u{85}", "Refs #1",
    "```", "<details>", "</details>", "> quoted", "* feat: listed", "This reverts commit abcdef0.",
];

/// Text that gets deep into the grammar, which random bytes hardly do.
fn messages() -> impl Strategy<Value = String> {
    let some = |words, most| prop::collection::vec(select(words), 0..most);
    let colon = select(&[": x", ": x", ": x", ":x", ":", ""][..]);
    let unit = (select(STARTS), some(MARKS, 3), colon, some(LINES, 6)).prop_map(
        |(start, marks, colon, lines)| {
            format!("{start}{}{colon}\n\n{}", marks.concat(), lines.join("\n"))
        },
    );
    prop::collection::vec(unit, 1..4).prop_map(|units| units.join("\n---\n"))
}

fn check_consistency(text: &[u8], lenient: bool) {
    let Message { units, findings, .. } = parse(text, &ParserOptions { lenient, ..default() });
    assert!(!units.is_empty() || !findings.is_empty(), "a message vanished without a word");
    for (at, unit) in units.iter().enumerate() {
        let has_error = findings.iter().any(|it| it.unit == Some(at) && it.code.is_error());
        assert_eq!(unit.is_none(), has_error);
    }
    for finding in &findings {
        assert!(is_grammar_code(finding.code), "{finding:?}");
        assert!(!finding.message.contains(char::is_control), "{finding:?}");
    }
}

/// Messages as people write them, with one or two units.
fn conventional() -> impl Strategy<Value = String> {
    const HEADERS: &[&str] = &[
        "feat: x",
        "fix(a): x",
        "Fix(a b):x",
        "docs: x",
        "chore(a)!: x",
        "feat(a)^%rc: x",
        "\u{2728} feat: x",
        "Revert \"feat: x\"",
        "BREAKING CHANGE: x",
    ];
    const BELOW: &[&str] = &[
        "",
        "",
        "",
        "prose",
        "  indented",
        "- a point",
        "* another",
        "BREAKING CHANGE: y",
        "BREAKING CHANGES:",
        "Refs: 7",
        "Release-As: none",
        "---",
        "> BREAKING CHANGE: theirs",
        "```\nBREAKING CHANGE: theirs\n```",
        "<details>\n\n</details>",
        "---\nfeat(b): y",
    ];
    (select(HEADERS), prop::collection::vec(select(BELOW), 0..7))
        .prop_map(|(header, below)| format!("{header}\n{}", below.join("\n")))
}

fn highest_bump(text: &str, is_merge: bool) -> Bump {
    let message = parse_from(text.as_bytes(), &default(), &Origin { is_merge, ..Origin::PLAIN });
    message.valid_units().map(|(_, unit)| unit.bump).max().unwrap_or(Bump::None)
}

const TRAILERS: &[&str] = &[
    "\nSigned-off-by: A <a@example.com>",
    "\n\nCo-authored-by: B <b@example.com>",
    "\n\n---------\n\nCo-authored-by: B <b@example.com>",
    "\n\n---\n\nReviewed-on: https://example.com/7",
    "\n(cherry picked from commit abcdef0)",
    "\n\nCloses #7",
];

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_bytes_are_read_without_a_panic(bytes: Vec<u8>, text: String, lenient: bool) {
        check_consistency(&bytes, lenient);
        check_consistency(text.as_bytes(), lenient);
    }

    #[test]
    fn a_unit_is_void_exactly_when_it_has_an_error(text in messages(), lenient: bool) {
        check_consistency(text.as_bytes(), lenient);
    }

    #[test]
    fn a_damaged_message_is_read_without_a_panic(
        text in messages(),
        at: prop::sample::Index,
        stray: char,
    ) {
        let mut chars: Vec<char> = text.chars().collect();
        let at = at.index(chars.len());
        chars[at] = stray;
        check_consistency(chars.iter().collect::<String>().as_bytes(), false);
        check_consistency(chars[..at].iter().collect::<String>().as_bytes(), true);
    }

    #[test]
    fn trailers_never_lower_the_bump(
        text in prop_oneof![conventional(), messages()],
        trailers in prop::collection::vec(select(TRAILERS), 1..4),
    ) {
        let longer = format!("{}{}", text.trim_end(), trailers.concat());
        prop_assert!(highest_bump(&longer, false) >= highest_bump(&text, false), "{longer}");
    }

    #[test]
    fn what_a_forge_wraps_around_a_message_never_lowers_its_bump(
        text in conventional(),
        trailer in select(TRAILERS),
    ) {
        for (wrapped, is_merge) in [
            (format!("Merge pull request #7 from acme/topic\n\n{text}"), true),
            (format!("Merge branch 'topic' into 'main'\n\n{text}\n\nSee merge request a/b!7"), true),
            (format!("Merged PR 7: {text}"), true),
            (format!("Merged PR 7: {text}"), false),
            (format!("Merged in topic (pull request #7)\n\n{text}"), false),
            (format!("Paging (#12)\n\n* wip\n\n* {text}\n\n* docs: z"), false),
            (text.replacen('\n', " (#12)\n", 1), false),
        ] {
            let wrapped = format!("{}{trailer}", wrapped.trim_end());
            for wrapped in [wrapped.replace('\n', "\r\n"), wrapped] {
                prop_assert!(highest_bump(&wrapped, is_merge) >= highest_bump(&text, false), "{wrapped}");
            }
        }
    }

    #[test]
    fn line_ends_change_nothing(text in messages(), end in select(&["\r\n", "\r", " \t\n"][..])) {
        let saved = text.replace('\n', end);
        prop_assert_eq!(parse(saved.as_bytes(), &default()), parse(text.as_bytes(), &default()));
    }
}
