//! Which messages raise which codes.

use std::collections::BTreeSet;

use super::*;
use crate::model::workspace::MessageLimits;

/// Messages, each with all of its codes.
type Examples = &'static [(&'static [u8], &'static str)];

const MESSAGES: Examples = &[
    (b"fix: caf\xe9", ""),
    (b"", "E002"),
    (b"\xef\xbb\xbf \t\r\n\n", "E002"),
    (b"---", "E100"),
    (b"fix(a): x\n---\n\n---\nfix(b): y", ""),
    (b"fix: x\n---", ""),
    (b"fix(a): x\n---\nfix: y", "W136"),
    (b"fix(a): x\n---\nupdated-dependencies:\n- dependency-name: y", ""),
    (b"fix(a): x\n---\nWIP(b): y", "W140"),
    (b"fix(a): x\n---\nfix(b) y", "E120"),
    (b"fix: x\nmore", ""),
];

const HEADERS: Examples = &[
    (b"BREAKING CHANGE: x", ""),
    (b": x", "E100"),
    (b"1.2.0", "E100"),
    (b"i18n: x", "W140"),
    (b"fix the build", "E101"),
    (b"Merge branch x", "E101"),
    (b"C++: add bindings", "E101"),
    (b"https://example.com", "E101"),
    (b"Cancel: orders on logout", "E101"),
    (b"fix(a,  b): x", ""),
    (b"fix(a: x", "E103"),
    (b"fix!!(a): x", "E120"),
    (b"fix^(a): x", "E111"),
    (b"fix(a,-a): x", "W133"),
    (b"fix", "E120"),
    (b"fix(a) x", "E120"),
    (b"fix!^: x", "E120"),
    (b"fix!!: x", "E120"),
    (b"fix:", "E121"),
    (b"fix:   ", "E121"),
    (b"faet: x", "W140"),
];

const DIRECTIVES: Examples = &[
    (b"fix^minor^: x", "E110"),
    (b"fix^+1^^: x", "E110"),
    (b"fix^^^: x", "E110"),
    (b"fix+1+2: x", "E110"),
    (b"fix%%%rc: x", "E110"),
    (b"fix+1++1%rc%%rc^: x", ""),
    (b"fix^huge: x", "E111"),
    (b"fix+: x", "E111"),
    (b"fix%%: x", "E111"),
    (b"fix+01: x", "E111"),
    (b"fix+-1: x", "E111"),
    (b"fix%>rc: x", "E111"),
    (b"fix%rc>: x", "E111"),
    (b"fix%a>b>c: x", "E111"),
    (b"fix%rc>*: x", "E111"),
    (b"fix%inherit: x", "E111"),
    (b"fix%%none>rc: x", "E111"),
    (b"fix%latest: x", "E180"),
    (b"fix%%latest>rc: x", "E180"),
    (b"fix%RC: x", "E181"),
    (b"fix%2nd: x", "E181"),
    (b"fix%abcdefghijklmnopqrstuvwxyz-12345: x", ""),
    (b"fix%abcdefghijklmnopqrstuvwxyz-123456: x", "E181"),
    (b"fix%rc>rc: x", "W207"),
    (b"fix%%stable>stable: x", "W207"),
    (b"fix^^+2: x", "E113"),
    (b"fix+2^^: x", "E113"),
    (b"fix^^: x\n\nPropagate-Depth: 2", "E113"),
    (b"fix^^+*: x", "W110"),
    (b"fix^^: x\n\nPropagate-Depth: all", "W110"),
    (b"fix+1: x\n\nPropagate-Depth: direct", "W110"),
    (b"fix^minor: x\n\nPropagate: major", "E112"),
    (b"fix%rc: x\n\nChannel: beta", "E112"),
    (b"fix^: x\n\nPropagate: major\nPropagate-Depth: 3", ""),
    (b"fix^minor+0: x", "W201"),
    (b"fix%%rc++0: x", "W201"),
    (b"fix: x\n\nPropagate: minor", "W201"),
    (b"fix: x\n\nPropagate-Channel: rc", "W201"),
    (b"fix^none: x", "W152"),
    (b"fix^+0: x", "W152"),
    (b"fix%%none: x", "W152"),
    (b"fix++0: x", "W152"),
];

const FOOTERS: Examples = &[
    (b"fix: x\n\nTicket: 7", ""),
    (b"fix: x\n\nChanel: rc", "W150"),
    (b"fix: x\n\nChanges: some words", ""),
    (b"fix: x\n\nReverts #12", ""),
    (b"fix: x\n\ncloses #7\nSIGNED-OFF-BY: A <a@example.com>", ""),
    (b"fix: x\n\nChannel: rc\n\nOnly the last paragraphs count.", "W151"),
    (b"fix: x\n\nChannel: rc\nand some prose", "W151"),
    (b"fix: x\n\nSome prose\nChannel: rc", "W151"),
    (b"fix: x\n\nRelease-As: none\n\nThis one counts in any paragraph.", ""),
    (b"fix: x\n\nRefs: 7\nand some prose", ""),
    (b"fix: x\n\nSome prose\nTicket: 7", ""),
    (b"fix: x\n\nBreaking-Change: y", "W155"),
    (b"fix: x\n\nBreaking change: y", "W155"),
    (b"fix: x\n\nRefs: 7\nbreaking change: y", "W155"),
    (b"fix: x\n\nBREAKING CHANGE: y\nbreaking change: and z", ""),
    (b"fix: x\n\nBREAKING CHANGE: y\n\nMore.", ""),
    (b"fix: x\n\nProse\nBREAKING-CHANGE: y", ""),
    (b"fix: x\n\nBREAKING CHANGE:", "W157"),
    (b"fix: x\n\nBREAKING CHANGE:\nthe text is below", ""),
    (b"fix: x\n\nPropagate: lots", "E151"),
    (b"fix: x\n\nPropagate-Channel-Depth: far", "E151"),
    (b"fix: x\n\nPropagate-Scope: a,,b", "E151"),
    (b"fix: x\n\nRelease-As: v1.0.0", ""),
    (b"fix: x\n\nRelease-As: 1.0", "E151"),
    (b"fix: x\n\nEdits: abc123", "E151"),
    (b"fix: x\n\nEdits: abc1234#0", "E151"),
    (b"fix: x\n\nDeletes: abc1234#01", "E151"),
    (b"fix: x\n\nChannel: none", "E111"),
    (b"fix: x\n\nPropagate-Channel: latest", "E180"),
    (b"fix: x\n\nReverts: ABC1234", "W214"),
    (b"fix(a,b): x\n\nRelease-As: 2.0.0", "E154"),
    (b"fix(*): x\n\nRelease-As: 2.0.0", "E154"),
    (b"fix(a*,-b): x\n\nRelease-As: 2.0.0", ""),
    (b"fix(*): x\n\nRelease-As: none", ""),
];

const CONTROLS: Examples = &[
    (b"cancel(a): x\n\nRefs: 7", ""),
    (b"cancel!: x", "E170"),
    (b"cancel^: x", "E171"),
    (b"cancel: x\n\nRelease-As: none", "E171"),
    (b"cancel: x\n\nBREAKING CHANGE: y", "E171"),
    (b"cancel%rc>rc!: x", "E170 E171 W207"),
    (b"release%rc!: x", "E141"),
    (b"release%rc: x\n\nBREAKING CHANGE: y", "E141"),
    (b"release!: x", ""),
    (b"Release(foo): v1.2.3", ""),
    (b"release: x\n\nDeletes: *", "E173"),
    (b"release: x", "W141"),
    (b"release: x\n\nRelease-As: auto", ""),
];

const LENIENT: Examples = &[(b"fix%rc: x\n\nChannel: beta", "W112"), (b"fix^^+2: x", "E113")];

const STRICT: Examples = &[
    (b"faet: x", "E140"),
    (b"cancel: x", ""),
    (b"fix%rc: x", ""),
    (b"fix%rc>stable: x", ""),
    (b"fix%beta: x", "E181"),
    (b"fix%%beta>rc: x", "E181"),
    (b"fix: \xc3\xa9t\xc3\xa9", ""),
    (b"fix: four", "W120"),
    (b"fix(a,b): x", ""),
    (b"fix(a,b,c): x", "E158"),
    (b"fix(a): x\n---\nfix(a): y\n---", ""),
    (b"a\n---\nb(b)\n---\nc(c)\n---", "E158"),
    (b"\nfix: x\n\n12345678901234567890123456789012\n\n", ""),
    (b"fix: x\n\n123456789012345678901234567890123", "E158"),
];

fn strict() -> ParserOptions {
    ParserOptions {
        strict_types: true,
        max_description_length: Some(3),
        allowed_channels: Some(vec!["rc".into()]),
        limits: MessageLimits { units_per_message: 2, scope_terms_per_unit: 2, message_bytes: 40 },
        ..default()
    }
}

#[track_caller]
fn check(examples: Examples, options: &ParserOptions) {
    for (text, wanted) in examples {
        assert_eq!(codes(text, options), *wanted, "{}", text.escape_ascii());
    }
}

#[test]
fn a_message_is_utf8_text_cut_into_units() {
    check(MESSAGES, &default());
}

#[test]
fn a_header_is_read_up_to_its_first_error() {
    check(HEADERS, &default());
}

#[test]
fn directives_must_be_well_formed_agree_and_have_an_effect() {
    check(DIRECTIVES, &default());
}

#[test]
fn footers_are_the_last_paragraphs_and_near_misses_are_reported() {
    check(FOOTERS, &default());
}

#[test]
fn control_types_take_only_what_they_can_act_on() {
    check(CONTROLS, &default());
}

#[test]
fn leniency_lets_a_footer_override_the_header() {
    check(LENIENT, &lenient());
}

#[test]
fn configured_limits_are_inclusive() {
    check(STRICT, &strict());
}

#[test]
fn the_grammar_codes_are_those_that_have_an_example() {
    let examples = [MESSAGES, HEADERS, DIRECTIVES, FOOTERS, CONTROLS, LENIENT, STRICT].concat();
    let raised: BTreeSet<_> =
        examples.iter().flat_map(|(_, codes)| codes.split_whitespace()).collect();
    let listed = Code::ALL.iter().filter(|code| is_grammar_code(**code)).map(|code| code.as_str());
    assert_eq!(raised, listed.collect());
}

#[test]
fn too_many_scopes_void_the_other_units_too() {
    assert_eq!(parse(b"fix(a): x\n---\nfix(a,b,c): y", &strict()).units, [None, None]);
}

#[test]
fn configured_trailers_replace_the_usual_ones() {
    let options = ParserOptions {
        issue_trailers: vec!["Edit".into()],
        message_level_trailers: vec!["Channel".into()],
        ..default()
    };
    assert_eq!(codes("cancel: x\n\nedit: *\nChannel: releases", &options), "");
    assert_eq!(codes("fix: x\n\nDelete: *", &options), "W150");
}

#[test]
fn a_finding_names_its_unit_and_what_was_probably_meant() {
    let text = b"faet(a): x\n---\nfix(b): y\n\nRelase-As: 1.0.0";
    let findings = parse(text, &default()).findings;
    assert_eq!(
        findings.iter().map(|found| (found.unit, found.message.as_str())).collect::<Vec<_>>(),
        [
            (Some(0), "unit 1: the type `faet` is unknown; did you mean `feat`?"),
            (
                Some(1),
                "unit 2: the footer `Relase-As` is unknown and ignored; did you mean `Release-As`?"
            ),
        ]
    );
}

#[test]
fn quoted_text_is_cut_short_and_cannot_steer_a_terminal() {
    let text = format!("\x1b[2Jxx {}", "x".repeat(5000));
    let message = &parse(text.as_bytes(), &default()).findings[0].message;
    assert!(message.starts_with("the header `\\u{1b}[2Jxx") && message.len() < 200, "{message}");
}
