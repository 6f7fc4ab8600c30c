//! What holds for every message.

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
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
    let Message { units, findings } = parse(text, &ParserOptions { lenient, ..default() });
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
    fn line_ends_change_nothing(text in messages(), end in select(&["\r\n", "\r", " \t\n"][..])) {
        let saved = text.replace('\n', end);
        prop_assert_eq!(parse(saved.as_bytes(), &default()), parse(text.as_bytes(), &default()));
    }
}
