use proptest::prelude::*;

use super::*;
use crate::planning::notes::entry_body;
use crate::testing::seeded;

const ENTRY: &str = "## ui@2.0.0 (today)\n\n- new\n";

fn entry() -> ChangelogEntry {
    ChangelogEntry {
        package: "ui".into(),
        file: "CHANGELOG.md".into(),
        title: "# Changelog\n".into(),
        tag: "ui@2.0.0".into(),
        text: ENTRY.into(),
        ..ChangelogEntry::default()
    }
}

fn added(old: &str, entry: &ChangelogEntry) -> String {
    insert_entry(old, entry).unwrap()
}

#[test]
fn a_file_with_nothing_above_its_releases_gets_the_title() {
    for old in ["", "\n \n", "# Changelog\n", "# Changelog", "# Changelog\n\n\n"] {
        assert_eq!(added(old, &entry()), format!("# Changelog\n\n{ENTRY}"), "{old:?}");
    }
    assert_eq!(added("\n## 1.0.0", &entry()), format!("# Changelog\n\n{ENTRY}\n## 1.0.0"));
    assert_eq!(added("", &ChangelogEntry { title: String::new(), ..entry() }), ENTRY);
}

#[test]
fn another_title_and_an_introduction_stay_on_top() {
    for top in [
        "# Changelog",
        "# What is new in ui 1.x",
        "History\n=======",
        "---\ntitle: Changes\n---",
        "---\ntitle: Changes\n\nversion: 1.0.0\n---",
        "# Changelog 2.0.0",
        "# Changelog\n\nIt follows\n2.0.0 of SemVer, see\n\nhttps://semver.org/spec/v2.0.0.html",
        "# Changelog\n\n## How to read this\n\nFrom the top.",
        "# Changelog\n\n## [Unreleased]\n\n### Updated to 3.0.0\n\n- soon",
        "# Changelog\n\n```md\n## 0.0.0 (a template)\n```",
        "<!--\n## 0.0.0 (a template)\n-->\n# Changelog",
        "# Changelog\n\n<!-- generated -->\n\n``` that nothing closes",
    ] {
        let old = "## ui@1.0.0 (then)\n\n- old -->\n";
        assert_eq!(added(&format!("{top}\n{old}"), &entry()), format!("{top}\n\n{ENTRY}\n{old}"));
    }
}

#[test]
fn the_entry_goes_above_the_releases_of_other_tools() {
    for old in [
        "## [1.2.0] - 2030-01-01\n",
        "## 2030-01-01\n",
        "## Version 1.2\n",
        "# [1.2.0](https://example.com/compare)\n\n## 1.1.1\n",
        "### [1.2.1](https://example.com/compare)\n\n## 1.2.0\n",
        "# ui-v1.2.0\n",
        "v1.2.0 / 2030-01-01\n===\n",
        "## First release\n",
    ] {
        let new = added(&format!("# Changes\n\n{old}"), &entry());
        assert_eq!(new, format!("# Changes\n\n{ENTRY}\n{old}"));
    }
}

/// Adds the entry between `top` and `releases`, and takes it out again.
fn assert_goes_between(top: &str, releases: &str, written: &str) {
    for newline in ["\n", "\r\n"] {
        let old = format!("{top}\n\n{releases}").replace('\n', newline);
        let mut new = added(&old, &entry());
        assert_eq!(new, format!("{top}\n\n{written}\n{releases}").replace('\n', newline));
        let span = entry_span(&new, &entry().tag).unwrap();
        assert_eq!(entry_body(&new[span.clone()]), format!("- new{newline}"));
        new.replace_range(span, "");
        assert_eq!(new, old);
    }
}

#[test]
fn an_unreleased_section_stays_on_top_whatever_its_heading_holds() {
    for heading in [
        "## [Unreleased](https://x.test/compare/v1.0.0...HEAD)",
        "# [Unreleased](https://x.test/compare/v1.0.0...HEAD)",
        "## [Unreleased] - 2031-01-01",
        "## Unreleased (since 1.0.0)",
        "<a name=\"unreleased\"></a>\n## [Unreleased]",
        "## [Next](https://x.test/compare/v1.0.0...HEAD)",
        "# ui (development version)\n\n## Bug fixes",
    ] {
        let top = format!("# Changelog\n\n{heading}\n\n- pending");
        assert_goes_between(&top, "## [1.0.0] - 2020-01-01\n\n- old\n", ENTRY);
    }
}

#[test]
fn a_release_may_have_a_name_a_label_or_an_anchor() {
    for heading in [
        "# ui 1.0.0 (2020-01-01)",
        "# ui 1.0.0",
        "# The UI Kit v1.0.0 - March 7, 2020",
        "Version 1.0.0\n-------------",
        "ui 1.0.0\n========",
        "2020-01-01\n----------",
        "### Version 1.0.0",
        "#### Release 1.0 (beta)",
        "**Version 1.0.0**",
        "<a name=\"1.0.0\"></a>\n## 1.0.0",
        "<a id=\"v1\"></a>\n<a name=\"1.0.0\"></a>\n\n# [1.0.0](https://x.test)",
        "<a name=\"1.0.0\"></a>\nVersion 1.0.0\n---",
        "## <a name=\"1.0.0\"></a>1.0.0",
    ] {
        let releases = format!("{heading}\n\n## Bug fixes\n\n- old\n");
        assert_goes_between("# Changelog", &releases, ENTRY);
        let ahead = releases.replace("1.0.0", "2.0.0");
        if ahead != releases && !heading.contains("Kit") {
            assert_eq!(insert_entry(&ahead, &entry()), None, "{heading}");
        }
    }
    assert!(added("# core 2.0.0 (2020-01-01)\n", &entry()).contains(ENTRY));
}

#[test]
fn a_comment_ends_an_entry_above_text_that_would_pass_for_its_own() {
    for releases in ["## Older changes\n\n- old\n", "## The big 1.0 rewrite\n\n## 0.9.0\n"] {
        assert_goes_between("# Changelog", releases, &format!("{ENTRY}\n{END_OF_ENTRY}\n"));
    }
    assert_goes_between("# Changelog", "## First release\n", ENTRY);
}

#[test]
fn the_first_entry_goes_below_everything_unreleased() {
    let old = "# Changes\n\n## Unreleased\n\n- soon";
    assert_eq!(added(old, &entry()), format!("{old}\n\n{ENTRY}"));
}

#[test]
fn headings_in_the_configured_title_are_no_releases() {
    let title = "# ui\n\n## Since 1.0.0\n";
    let new =
        added(&format!("{title}\n## 1.1.0\n"), &ChangelogEntry { title: title.into(), ..entry() });
    assert_eq!(new, format!("{title}\n{ENTRY}\n## 1.1.0\n"));
}

#[test]
fn only_the_heading_of_the_same_tag_counts_as_its_entry() {
    for old in ["## ui@2.0.0 (then)", "# Log\r\n## ui@2.0.0 (x)\r\n"] {
        assert_eq!(insert_entry(old, &entry()), None, "{old:?}");
    }
    for old in ["## ui@2.0.0-rc.1 (then)", "## gui@2.0.0 (then)", "see ## ui@2.0.0 (then)"] {
        assert!(added(old, &entry()).contains(ENTRY), "{old:?}");
    }
}

#[test]
fn line_ends_are_kept() {
    let new = added("# Changelog\r\n\r\n## 1.0.0\r\nmixed\n", &entry());
    let entry = ENTRY.replace('\n', "\r\n");
    assert_eq!(new, format!("# Changelog\r\n\r\n{entry}\r\n## 1.0.0\r\nmixed\n"));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn no_line_is_lost_or_moved_and_an_entry_is_added_once(
        old in "((# Changelog|# Log|## 1\\.0\\.0|## Notes|Version 1\\.0|---|<a id=a></a>|```|<!--|-->|é| |)\r?\n){0,8}(end)?",
    ) {
        let new = added(&old, &entry());
        let mut kept = new.lines();
        for line in old.lines().filter(|line| !line.trim().is_empty()) {
            prop_assert!(kept.any(|other| other == line), "{:?} is gone from {:?}", line, new);
        }
        prop_assert!(new.replace('\r', "").contains(ENTRY));
        if let Some(span) = entry_span(&new, &entry().tag) {
            prop_assert_eq!(entry_body(&new[span]).trim_end(), "- new", "{:?}", new);
        }
        prop_assert_eq!(insert_entry(&new, &entry()), None);
    }
}
