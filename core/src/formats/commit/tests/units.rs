//! What a valid unit means.

use super::*;
use crate::base::{Bump, Channel, Version};
use crate::model::workspace::{
    ChannelMove, ChannelSource, Depth, PropagatedBump, PropagatedChannel, Propagation,
};

fn descriptions(text: &str, options: &ParserOptions) -> Vec<(usize, String)> {
    let message = parse(text.as_bytes(), options);
    message.valid_units().map(|(at, unit)| (at, unit.description.to_string())).collect()
}

fn to(channel: &str) -> ChannelMove {
    ChannelMove { from: None, to: Channel::named(channel) }
}

#[test]
fn the_type_gives_the_bump_unless_the_unit_is_breaking() {
    for (text, bump) in [
        ("feat: x", Bump::Minor),
        ("perf: x", Bump::Patch),
        ("docs: x", Bump::None),
        ("unheard: x", Bump::None),
        ("release%rc: x", Bump::None),
        ("docs!: x", Bump::Major),
        ("unheard!: x", Bump::Major),
        ("fix: x\n\nBREAKING CHANGE: y", Bump::Major),
        ("fix: x\n\nRefs: 7\nBREAKING-CHANGE:", Bump::Major),
        ("fix: x\n\nbreaking-change: y", Bump::Patch),
        ("fix: x\n\nBREAKING CHANGE: y\n\nProse.", Bump::Major),
    ] {
        assert_eq!(unit(text).bump, bump, "{text:?}");
    }
}

#[test]
fn configured_types_replace_all_but_the_control_types() {
    let types = [("docs".into(), Bump::Patch), ("cancel".into(), Bump::Major)].into();
    let options = ParserOptions { types, ..default() };
    assert_eq!(unit_under("docs: x", &options).bump, Bump::Patch);
    assert_eq!(codes("feat: x", &options), "W140");
    let cancel = unit_under("cancel: x", &options);
    assert_eq!((cancel.kind, cancel.bump), (Kind::Cancel, Bump::None));
}

#[test]
fn under_leniency_the_footer_wins() {
    let slipped = unit_under("FEAT%rc:tabs\n\nChannel: beta", &lenient());
    assert_eq!(slipped, unit("feat%beta: tabs"));
}

#[test]
fn an_invalid_unit_keeps_its_position_and_an_empty_one_has_none() {
    let text = "---\nfix(a): one\n---\nfix(b) invalid\n---\n\n---\nfix(c): three";
    assert_eq!(descriptions(text, &default()), [(0, "one".into()), (2, "three".into())]);
}

#[test]
fn only_a_whole_line_separates() {
    let text = "fix: a --- b\n\n----\n ---\n--- x\n\\---\n\\\\---";
    assert_eq!(unit(text).body, "----\n ---\n--- x\n---\n\\\\---");

    let options = ParserOptions { separator: "===".into(), ..default() };
    let text = "fix(a): one\n\n---\n=== \t\rfix(b): two";
    assert_eq!(descriptions(text, &options), [(0, "one".into()), (1, "two".into())]);
}

#[test]
fn a_separator_cannot_be_taken_for_a_header_or_missed_by_the_eye() {
    assert!(["---", "%%%%", "NEXT"].into_iter().all(is_valid_separator));
    assert!(!["--", "next", "- -", "———"].into_iter().any(is_valid_separator));
}

#[test]
fn a_bom_line_ends_and_trailing_blanks_change_nothing() {
    let saved = "\u{feff}\r\nfix(a): x \r\n\t\r\none\rtwo\r\n\r\nRelease-As: none\t\r\n\r\n";
    assert_eq!(unit(saved), unit("fix(a): x\n\none\ntwo\n\nRelease-As: none"));
}

#[test]
fn clean_text_is_borrowed() {
    let unit = unit("fix(a): x\n\nBody.\n\nSigned-off-by: A\n");
    assert!(matches!((unit.description, unit.body), (Cow::Borrowed(_), Cow::Borrowed(_))));
}

#[test]
fn the_body_is_what_lies_between_the_header_and_the_footers() {
    for (text, body) in [
        ("fix: x\n\n\n  one\n\n\ntwo\n\n\nRefs: 7\n", "  one\n\n\ntwo"),
        ("fix: x\n\nRefs #7\n  and #8", ""),
        ("fix: x\n\nRefs: 7\nprose", "Refs: 7\nprose"),
        ("fix: x\n\nhttps://example.com", "https://example.com"),
        ("fix: x\n\na\x1eb\x1fc", "a\x1eb\x1fc"),
    ] {
        assert_eq!(unit(text).body, body, "{text:?}");
    }
}

#[test]
fn a_dash_excludes_unless_it_is_the_whole_term() {
    let scope = unit("fix(@acme/ui, ., -, -é*, --x): x").scope.unwrap();
    assert_eq!(scope.includes().collect::<Vec<_>>(), ["@acme/ui", ".", "-"]);
    assert_eq!(scope.excludes().collect::<Vec<_>>(), ["é*", "-x"]);
    assert_eq!(unit("fix: x").scope, None);
}

#[test]
fn a_caret_implies_a_depth_that_a_written_one_replaces() {
    for (text, bump, depth) in [
        ("feat: x", Bump::Patch, Depth::Edges(0)),
        ("feat^: x", Bump::Patch, Depth::Edges(1)),
        ("feat^^major: x", Bump::Major, Depth::All),
        ("feat^inherit: x", Bump::Minor, Depth::Edges(1)),
        ("feat^inherit!: x", Bump::Major, Depth::Edges(1)),
        ("feat+3^minor: x", Bump::Minor, Depth::Edges(3)),
        ("feat^: x\n\npropagate-depth: *", Bump::Patch, Depth::All),
        ("feat+direct: x", Bump::Patch, Depth::Edges(1)),
        ("feat+1024: x", Bump::Patch, Depth::Edges(1024)),
        ("feat+1025: x", Bump::Patch, Depth::All),
        ("feat+99999999999999999999999: x", Bump::Patch, Depth::All),
    ] {
        let unit = unit(text);
        assert_eq!((unit.propagated_bump, unit.bump_depth), (bump, depth), "{text:?}");
    }
}

#[test]
fn the_own_channel_and_the_propagated_one_are_apart() {
    let own = unit("fix%rc: x");
    assert_eq!((own.channel, own.channel_depth), (Some(to("rc")), Depth::Edges(0)));

    let handed = unit("fix%%*>stable: x");
    let graduation = ChannelMove { from: Some(ChannelSource::AnyPrerelease), ..to("stable") };
    assert_eq!(handed.propagated_channel, PropagatedChannel::Move(graduation));
    assert_eq!((handed.channel, handed.channel_depth), (None, Depth::Edges(1)));
    assert_eq!(handed.bump_depth, Depth::Edges(0));

    assert_eq!(unit("fix%%rc++all: x").channel_depth, Depth::All);
}

#[test]
fn what_is_not_written_comes_from_the_configuration() {
    let propagation = Propagation {
        bump: PropagatedBump::Inherit,
        depth: Depth::All,
        channel: PropagatedChannel::Move(to("rc")),
        channel_depth: Depth::Edges(2),
        ..Propagation::default()
    };
    let options = ParserOptions { propagation, ..default() };
    let written = Unit { has_directives: false, ..unit("feat^^minor%%rc++2: x") };
    assert_eq!(unit_under("feat: x", &options), written);
    assert_eq!(unit_under("feat^: x", &options), unit("feat^minor%%rc++2: x"));
    assert_eq!(codes("feat: x\n\nPropagate: major", &options), "");
}

#[test]
fn the_last_value_of_a_footer_wins() {
    assert_eq!(unit("fix: x\n\nChannel: rc\nCHANNEL: beta").channel, Some(to("beta")));
}

#[test]
fn an_indented_line_continues_a_footer() {
    let unit = unit("fix^: x\n\nPropagate-Scope: a ,\n\t-b\nPropagate-Channel-Scope: c");
    assert_eq!(unit.propagate_scope.unwrap().as_str(), "a , -b");
    assert_eq!(unit.propagate_channel_scope.unwrap().as_str(), "c");
}

#[test]
fn release_as_holds_lifts_or_pins() {
    let pin = ReleaseAs::Pin(Version::parse("2.0.0-rc.1").unwrap());
    for (value, meaning) in
        [("none", ReleaseAs::Hold), ("auto", ReleaseAs::Auto), ("2.0.0-rc.1+build", pin)]
    {
        assert_eq!(unit(&format!("fix: x\n\nRelease-As: {value}")).release_as, Some(meaning));
    }
}

#[test]
fn reverts_and_corrections_add_up_in_written_order() {
    let unit = unit(
        "fix: x\n\nReverts: 1111111\nDeletes: 2222222#12\nReverts: HEAD\nEdits: *\nReverts: 3333333",
    );
    assert_eq!(unit.reverts, ["1111111", "3333333"]);
    let twelfth = Target::Commit { sha: "2222222".into(), number: Some(12) };
    assert_eq!(
        unit.corrections,
        [
            Correction { kind: CorrectionKind::Deletes, target: twelfth },
            Correction { kind: CorrectionKind::Edits, target: Target::All },
        ]
    );
}

#[test]
fn the_examples_of_the_manual_raise_nothing() {
    let manual = include_str!("../../../../../docs/reference/commits.md");
    let blocks = manual.split("```gitcommit").skip(1);
    let examples: Vec<_> = blocks.map(|block| block.split_once("```").unwrap().0).collect();
    assert!(!examples.is_empty());
    for example in examples {
        assert_eq!(codes(example, &default()), "", "{example}");
    }
}
