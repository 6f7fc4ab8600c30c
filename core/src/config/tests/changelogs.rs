//! The keys of `changelog` that shape its items and its place.

use super::*;
use crate::model::workspace::Links;

#[test]
fn per_group_moves_only_the_changelogs_of_fixed_groups_to_the_root() {
    let keys = "changelog: {perGroup: true, file: docs/NEWS.md}";
    let paths = |more: &str| {
        let found = libs(&format!("{keys}\n{more}")).discover().unwrap();
        let paths = found.workspace.packages.iter().map(|it| it.changelog_path().to_string());
        (paths.collect::<Vec<_>>().join(" "), found.lints.join("\n"))
    };
    let mixed = paths("versioning: fixed\npackages: {ui: {versioning: independent}}");
    assert_eq!(mixed, ("docs/NEWS.md libs/ui/docs/NEWS.md".into(), String::new()));
    let (own, lint) = paths("versioning: fixedMajor");
    assert_eq!(own, "libs/core/docs/NEWS.md libs/ui/docs/NEWS.md");
    assert!(lint.starts_with("changelog.perGroup is set for no member of a fixed group"), "{lint}");
}

#[test]
fn links_are_a_switch_or_a_page() {
    let links = |value: &str| {
        let workspace = libs(&format!("changelog: {{links: {value}}}")).workspace();
        workspace.packages[0].changelog.links.clone()
    };
    assert_eq!([links("true"), links("false")], [Links::ToRemote, Links::Off]);
    let Links::To(page) = links("'https://ci:s3cret@x.test/acme/app/'") else { panic!("no page") };
    assert_eq!(page.url, "https://x.test/acme/app");
}

#[test]
fn a_bad_value_says_what_is_wanted_and_quotes_no_address() {
    for (keys, advice) in [
        ("links: 'ssh://ci:s3cret@x.test/a/b'", "want true, false or the page of a repository"),
        ("links: 'https://s3cret@x.test'", "want true, false or the page of a repository"),
        ("sections: [{types: perf}]", "title is required"),
        ("sections: [{title: Speed}]", "types must name types of commit"),
        ("sections: [{title: Speed, types: [perf, Release]}]", "`release` is no change"),
    ] {
        let error = libs(&format!("changelog: {{{keys}}}")).discover().err().unwrap().to_string();
        assert!(error.contains(advice) && !error.contains("s3cret"), "{error}");
    }
}

#[test]
fn an_empty_list_of_sections_replaces_the_inherited_one() {
    let keys = "changelog: {sections: [{title: Speed, types: Perf}]}";
    let tree = libs(&format!("{keys}\npackages: {{ui: {{changelog: {{sections: []}}}}}}"));
    let packages = tree.workspace().packages;
    assert_eq!([0, 1].map(|at| packages[at].changelog.section_of("perf")), [Some("Speed"), None]);
}
