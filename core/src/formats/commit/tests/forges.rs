//! Messages as people, forges and bots really write them.

use super::*;
use crate::base::Bump;

fn patching() -> ParserOptions {
    ParserOptions { other_commits: Bump::Patch, ..default() }
}

/// Each valid unit as `bump description`.
fn read(text: &str, options: &ParserOptions, origin: &Origin) -> Vec<String> {
    let message = parse_from(text.as_bytes(), options, origin);
    let line = |(_, unit): (usize, &Unit)| format!("{} {}", unit.bump.as_str(), unit.description);
    message.valid_units().map(line).collect()
}

const MERGE: Origin = Origin { is_merge: true, ..Origin::PLAIN };

#[test]
fn a_slip_with_one_reading_is_read_as_the_clean_form() {
    for text in [
        "FEAT(ui)!: tabs",
        "feat(ui)!:tabs",
        "feat(ui)!:   tabs",
        "feat (ui)! : tabs",
        "feat!(ui): tabs",
        "feat( ui )!: tabs",
        "\t feat(ui)!: tabs",
        "\u{267b}\u{fe0f} feat(ui)!: tabs",
        ":sparkles: :boom:Feat(ui)!: tabs",
        "[SHOP-12] feat(ui)!: tabs",
        "Merged PR 7: \u{2728} feat(ui)!: tabs",
        "Pull request #7: feat(ui)!: tabs",
    ] {
        assert_eq!((unit(text), codes(text, &default())), (unit("feat(ui)!: tabs"), String::new()));
    }
    assert_eq!(unit("fix(): x"), unit("fix: x"));
    assert_eq!(unit("fix: x\nbody\n\nChannel: rc"), unit("fix: x\n\nbody\n\nChannel: rc"));
}

#[test]
fn a_scope_may_hold_any_text() {
    for (list, terms) in [
        ("deps dev", &["deps dev"][..]),
        ("a/b: c, ui", &["a/b: c", "ui"]),
        ("parse(text)", &["parse(text)"]),
        ("a)(b", &["a)(b"]),
        ("a,", &["a,"]),
    ] {
        let text = format!("fix({list}): x");
        assert_eq!(unit(&text).scope.unwrap().includes().collect::<Vec<_>>(), terms);
    }
}

#[test]
fn a_breaking_change_is_marked_in_any_paragraph_outside_quotes() {
    for (body, is_breaking) in [
        ("BREAKING CHANGE: y\n\nProse.", true),
        ("Prose\nBREAKING-CHANGE:y", true),
        ("BREAKING CHANGES:\n- y\n\nCo-authored-by: A", true),
        ("See BREAKING CHANGE: y", false),
        ("> BREAKING CHANGE: y", false),
        ("```text\nBREAKING CHANGE: y\n```", false),
        ("~~~\n```\n\nBREAKING CHANGE: y\n~~~", false),
        ("````\n```\nBREAKING CHANGE: y\n```\n````", false),
        ("```\ncode\n```\nBREAKING CHANGE: y", true),
        ("```\nnever closed\n\nBREAKING CHANGE: y", true),
        ("<details>\n<details open></details>\n\nBREAKING CHANGE: y\n</details>", false),
        ("<details><summary>Cut short</summary>\n\nBREAKING CHANGE: y", false),
        ("<details>\n\n<summary>Cut short</summary>\n\nBREAKING CHANGE: y", false),
        ("<details> is now the root.\n\nBREAKING CHANGE: y", true),
        ("<details>\n\nBREAKING CHANGE: y\n\n<details><summary>Log</summary></details>", true),
        ("<details> is gone.\n<details>\n<summary>Theirs</summary>\nBREAKING CHANGE: y", false),
        ("<DETAILS>\ntheirs</DETAILS>\nBREAKING CHANGE: y", true),
        ("Style the <details> element.\n\nBREAKING CHANGE: y", true),
    ] {
        assert_eq!(unit(&format!("fix: x\n\n{body}")).is_breaking, is_breaking, "{body}");
    }
}

#[test]
fn a_breaking_change_needs_no_conventional_header_and_no_valid_encoding() {
    for text in [
        &b"Rework ids\n\nBREAKING CHANGE: strings"[..],
        b"BREAKING CHANGE: ids are strings",
        b"feat!: caf\xe9",
        b"fix: x\n\nBREAKING CHANGE: caf\xe9",
        b"Release: 2.0\n\nBREAKING CHANGE: y",
    ] {
        for origin in [Origin::PLAIN, MERGE] {
            let Message { units, findings, .. } = parse_from(text, &default(), &origin);
            assert_eq!((units[0].as_ref().unwrap().bump, findings), (Bump::Major, Vec::new()));
        }
    }
}

#[test]
fn footers_may_fill_several_last_paragraphs() {
    let text = "fix: x\n\nBody.\n\nChannel: rc\n(cherry picked from commit abcdef0)\n\nRefs: 7\n\n\
                ---------\n\nCo-authored-by: A";
    assert_eq!(unit(text), unit("fix: x\n\nBody.\n\nChannel: rc"));
    assert_eq!(unit("fix: x\n\nChannel: rc\n\n\\---").channel, None);
    assert_eq!(unit("fix: x\n\n<details><summary>\n\nChannel: rc").channel, None);
}

#[test]
fn the_separator_cuts_only_above_a_header_that_names_a_package() {
    let origin = Origin { names_package: &|scope| scope.as_str() == "ui", ..Origin::PLAIN };
    let read = |below: &str| read(&format!("fix: x\n\n{below}"), &default(), &origin);
    assert_eq!(read("---\n\nfeat(ui): y"), ["patch x", "minor y"]);
    for text in ["---\nfeat(deps): y", "---\nfeat: y", "```\n---\nfeat(ui): y\n```", "---\nNotes"] {
        assert_eq!(read(text), ["patch x"], "{text}");
    }
    assert!(unit("fix: x\n\n---\nNotes\n\nBREAKING CHANGE: y").is_breaking);
}

#[test]
fn a_squash_counts_the_conventional_subjects_that_it_lists() {
    let text = "Paging (#12)\n\n* feat(api): cursors\n\nThey are opaque.\n\n* wip\n\n* Fix: typo\n\n\
                * Fix: typo\n\n* cancel: all\n\n> feat!: theirs\n\n* perf: index\n\n\
                BREAKING CHANGE: reindex\n\n---------\n\nTest: by hand\nCo-authored-by: A";
    let listed = read(text, &default(), &Origin::PLAIN);
    assert_eq!(listed, ["minor cursors", "patch typo", "major index"]);
    assert_eq!(
        parse(text.as_bytes(), &default()).units[0].as_ref().unwrap().body,
        "They are opaque."
    );
    assert_eq!(codes(text, &default()), "");

    let by_git = "Squashed commit of the following:\n\ncommit abcdef0\nDate:   today\n\n    \
                  fix: ids\n\n    BREAKING CHANGE: strings";
    assert_eq!(read(by_git, &default(), &Origin::PLAIN), ["major ids"]);
    assert_eq!(read("fix: title\n\n* feat: a step", &default(), &Origin::PLAIN), ["patch title"]);
}

#[test]
fn other_commits_take_the_configured_bump_without_a_word() {
    for (text, units) in [
        ("Merged PR 7: Update things", &["patch Update things"][..]),
        ("deps: update", &["patch update"]),
        ("", &["patch (no message)"]),
        ("Docs (#1)\n\n* docs: a", &["none a", "patch Docs (#1)"]),
        ("Tabs (#1)\n\n* feat: a", &["minor a"]),
        ("release: v1.2.3", &["none v1.2.3"]),
    ] {
        assert_eq!(read(text, &patching(), &Origin::PLAIN), units);
        assert_eq!(codes(text, &patching()), "");
    }
    assert_eq!(read("feat%Beta: x", &patching(), &Origin::PLAIN), [""; 0]);
}

#[test]
fn where_messages_must_be_conventional_a_bump_does_not_excuse_the_header() {
    let origin = Origin { must_be_conventional: true, ..Origin::PLAIN };
    for text in ["Update things", "Some tabs\n\n* feat: a"] {
        let message = parse_from(text.as_bytes(), &patching(), &origin);
        assert_eq!((message.valid_units().count(), message.findings[0].code), (1, Code::E101));
    }
}

#[test]
fn a_merge_counts_only_a_conventional_title() {
    for (text, units) in [
        ("feat: tabs (#7)\n\n* fix: a step", &["minor tabs (#7)"][..]),
        ("Merge pull request #7 from acme/tabs\n\nfeat: tabs", &["minor tabs"]),
        ("Merge pull request 'feat: tabs' (#7) from tabs into main", &["minor tabs"]),
        ("Merge \"feat: tabs\" into main", &["minor tabs"]),
        ("Merge pull request #7 from acme/tabs\n\nTabs\n\nfeat: further down", &[]),
        ("Merge branch 'main'\n\nConflicts: a.rs", &[]),
        ("Tabs (#7)\n\n* feat: listed", &[]),
    ] {
        assert_eq!(read(text, &patching(), &MERGE), units, "{text}");
        assert_eq!(parse_from(text.as_bytes(), &patching(), &MERGE).findings, []);
    }
}

#[test]
fn what_git_writes_for_a_revert_is_a_patch_that_names_its_target() {
    let revert = unit("Revert \"feat(ui)!: tabs (#12)\" (#13)\n\nThis reverts commit abcdef0.");
    assert_eq!((revert.bump, revert.scope.unwrap().as_str()), (Bump::Patch, "ui"));
    let Revert { hashes, title, request, .. } = *revert.revert.unwrap();
    assert_eq!((hashes, request), (vec!["abcdef0".to_owned()], Some(12)));
    assert_eq!(title, Some(Title { text: "feat(ui)!: tabs".into(), reverts: 0 }));

    assert_eq!(unit("Reapply \"feat: tabs\"").bump, Bump::Minor);
    assert_eq!(unit("Revert \"Revert \"fix!: ids\"\"").bump, Bump::Major);
    assert_eq!(unit("Revert \"Reapply \"fix!: ids\"\"").bump, Bump::Patch);
    assert_eq!(unit("Undo it\n\nThis reverts commit abcdef0.").bump, Bump::Patch);
}
