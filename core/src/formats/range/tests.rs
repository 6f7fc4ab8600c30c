use proptest::prelude::*;

use super::Syntax::{Cargo, Composer, Go, Maven, Npm, NuGet, Python, Ruby};
use super::*;
use crate::testing::seeded;

#[track_caller]
fn range(syntax: Syntax, text: &str) -> VersionRange<'_> {
    match syntax.read(text) {
        Reference::Versions(range) => range,
        other => panic!("{text} is read as {other:?}"),
    }
}

#[test]
fn a_range_keeps_its_form_as_it_moves() {
    for (syntax, old, version, new) in [
        (Npm, "^1.0.0", "1.1.0", "^1.1.0"),
        (Npm, "~1.0", "1.1.2", "~1.1.2"),
        (Npm, "1.0.0", "2.0.0-beta.0", "2.0.0-beta.0"),
        (Npm, ">=1.0.0 <2.0.0", "2.0.0", ">=2.0.0 <3.0.0"),
        (Npm, "> 1.0.0", "1.1.0", ">= 1.1.0"),
        (Npm, "1.x", "1.4.0", "1.x"),
        (Npm, "1.x", "2.0.0", "2.x"),
        (Npm, "1.x", "2.0.0-rc.1", "^2.0.0-rc.1"),
        (Npm, "1.0.0 - 1.5.0", "2.0.0", "2.0.0 - 2.0.0"),
        (Npm, "^1.0.0 || ^2.0.0", "3.0.0", "^3.0.0"),
        (Npm, "*", "2.0.0", "*"),
        (Npm, "workspace:^1.0.0", "2.0.0", "workspace:^2.0.0"),
        (Npm, "workspace:@a/b@~1.0.0", "2.0.0", "workspace:@a/b@~2.0.0"),
        (Cargo, "0.3", "0.4.0", "0.4.0"),
        (Cargo, "=1.0.0", "1.1.0", "=1.1.0"),
        (Cargo, ">=0.3, <0.4", "0.4.0", ">=0.4.0, <0.5"),
        (Composer, "~1.2", "1.3.4", "~1.3"),
        (Python, ">=1.0,<2", "1.1.0", ">=1.1.0,<2"),
        (Python, "<2,>=1.0", "2.0.0-beta.0", "<3,>=2.0.0-beta.0"),
        (Python, "~=1.0", "1.1.3", "~=1.1"),
        (Python, "==1.0", "1.1.3", "==1.1.3"),
        (Python, "==1.*", "2.0.0", "==2.*"),
        (Python, ">=1,!=1.1.0", "1.1.0", ">=1.1.0"),
        (Python, "", "2.0.0", ""),
        (Ruby, r#"~> 1.0", ">= 1.0.3"#, "1.2.1", r#"~> 1.2", ">= 1.2.1"#),
        (Maven, "1.0-SNAPSHOT", "1.1.0", "1.1.0"),
        (Maven, "(1.0,2.0)", "2.0.0", "[2.0.0,3.0)"),
        (Maven, "[1.0,1.2),[1.3,)", "1.4.0", "[1.4.0,)"),
        (Maven, "1.+", "2.0.0", "2.+"),
        (NuGet, "[1.0.0]", "1.1.0", "[1.1.0]"),
        (NuGet, "1.0.0", "1.1.0", "1.1.0"),
        (Go, "v0.0.0-00010101000000-000000000000", "1.1.0", "v1.1.0"),
    ] {
        assert_eq!(range(syntax, old).moved_to(&version.parse().unwrap()), new, "{old}");
    }
}

#[test]
fn a_bare_version_means_what_its_ecosystem_says() {
    let admitting = |version: &str| -> Vec<_> {
        let all = [Npm, Cargo, Python, Ruby, Maven, NuGet].into_iter();
        all.filter(|it| range(*it, "1.2").admits_stated(version)).collect()
    };
    assert_eq!(admitting("1.2.0").len(), 6);
    assert_eq!(admitting("1.2.1"), [Npm, Cargo, NuGet]);
    assert_eq!(admitting("1.3.0"), [Cargo, NuGet]);
    assert_eq!(admitting("2.0.0"), [NuGet]);
}

#[test]
fn what_is_no_range_is_told_apart() {
    use Reference::{Alias, FilledIn, Folder, Other};
    for (reference, texts) in [
        (
            FilledIn,
            "workspace:* workspace:@a/b@* workspace:^ workspace:../a catalog: catalog:x ${project.version}",
        ),
        (Folder, "file:../a link:../a portal:../a"),
        (Alias, "npm:other@1"),
        (Other, "latest github:a/b a/b https://a.test/b.tgz | [ é 1.é"),
    ] {
        texts.split(' ').for_each(|text| assert_eq!(Npm.read(text), reference, "{text}"));
    }
}

#[test]
fn only_a_range_of_older_releases_is_behind_a_manifest() {
    for (text, stated, is_behind) in [
        ("^1.4.0", "2.0.0", true),
        ("^1.4.0", "2.0.0-beta.0", false),
        ("^1.4.0", "3.0.0-beta.0", true),
        ("^1.4.0", "0.0.0-development", false),
        ("^1.4.0", "1.0.0", false),
        ("^1.4.0", "1.5.0", false),
    ] {
        assert_eq!(range(Npm, text).is_behind(stated), is_behind, "{text} {stated}");
    }
}

#[test]
fn a_keyword_is_written_in_the_syntax_of_the_ecosystem() {
    let written = |syntax: Syntax, version: &str| {
        let render = |it| syntax.render(&RangePolicy::parse(it), &version.parse().unwrap());
        ["caret", "tilde", "exact"].map(render).join(" ")
    };
    assert_eq!(written(Npm, "1.2.3"), "^1.2.3 ~1.2.3 1.2.3");
    assert_eq!(written(Cargo, "1.2.3"), "^1.2.3 ~1.2.3 =1.2.3");
    assert_eq!(written(Python, "1.2.3"), ">=1.2.3,<2 ~=1.2.3 ==1.2.3");
    assert_eq!(written(Python, "0.2.3"), ">=0.2.3,<0.3 ~=0.2.3 ==0.2.3");
    assert_eq!(written(Ruby, "1.2.3"), "~> 1.2 ~> 1.2.3 1.2.3");
    assert_eq!(written(Maven, "1.2.3"), "1.2.3 1.2.3 1.2.3");
    assert_eq!(written(NuGet, "1.2.3"), "1.2.3 1.2.3 [1.2.3]");
}

const VERSION: &str = r"[0-2]\.[0-2]\.[0-2](-rc\.[12])?";
const COMPARATOR: &str = r"(\^|~|=|>|>=|<|<=|)[0-2](\.[0-2](\.[0-2](-rc\.1)?)?)?";

proptest! {
    #![proptest_config(seeded(2048))]

    #[test]
    fn a_requirement_admits_what_it_does_for_cargo_before_and_after_it_moves(
        parts in prop::collection::vec(COMPARATOR, 1..3), version in VERSION,
    ) {
        let (text, version) = (parts.join(", "), version.parse().unwrap());
        let cargo = |text: &str| semver::VersionReq::parse(text).unwrap().matches(&version);
        let (ours, moved) = (range(Cargo, &text), range(Cargo, &text).moved_to(&version));
        // Cargo and npm differ over a short bound beside a prerelease, so that is left open.
        if version.pre.is_empty() || parts.len() == 1 {
            prop_assert_eq!(ours.admits(&version), cargo(&text));
        }
        prop_assert!(cargo(&moved), "{moved}");
    }

    #[test]
    fn any_text_that_is_read_as_a_range_can_move(text in r#"[\[\]()|,.^~<>=! "*xv+é012-]{0,9}"#, version in VERSION) {
        let version = version.parse().unwrap();
        for syntax in [Npm, Cargo, Composer, Python, Ruby, Maven, NuGet, Go] {
            if let Reference::Versions(old) = syntax.read(&text) {
                prop_assert!(range(syntax, &old.moved_to(&version)).admits(&version));
            }
        }
    }
}
