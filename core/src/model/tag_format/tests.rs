use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::testing::seeded;

fn ui(format: &str) -> TagPattern {
    TagFormat::parse(format).unwrap().for_package(&"ui".into())
}

fn version(text: &str) -> Version {
    Version::parse(text).unwrap()
}

#[test]
fn each_shape_renders_and_reads_back() {
    for (format, text, tag) in [
        ("{name}@{version}", "1.2.0-rc.1", "ui@1.2.0-rc.1"),
        ("{name}/v{version}/{name}", "1.2.0", "ui/v1.2.0/ui"),
        ("v{version}-{channel}{counter}", "1.2.0-beta.10", "v1.2.0-beta10"),
        ("v{version}-{channel}{counter}", "1.2.0-beta", "v1.2.0-beta"),
        ("v{version}-{channel}.{counter}-x", "1.2.0-rc2.1.5", "v1.2.0-rc2.1.5-x"),
        ("v{version}-{channel}.{counter}-x", "1.2.0", "v1.2.0-x"),
        ("{version}{channel}{counter}", "1.2.10-a.3", "1.2.10a3"),
        ("{version}{channel}{counter}", "1.2.10", "1.2.10"),
        ("{version}{channel}{counter}", "1.2.100", "1.2.100"),
        ("{version}-{name}-{channel}{counter}", "1.2.0", "1.2.0-ui"),
        ("{version}-{name}-{channel}{counter}", "1.2.0-rc.1", "1.2.0-ui-rc1"),
    ] {
        let pattern = ui(format);
        assert_eq!(pattern.render(&version(text)).as_str(), tag);
        assert_eq!(pattern.read(tag), Some(version(text)), "{tag}");
    }
}

#[test]
fn build_metadata_is_forgotten() {
    assert_eq!(ui("{name}@{version}").read("ui@1.0.0+7"), Some(version("1.0.0")));
}

#[test]
fn a_tag_without_a_whole_version_is_not_read() {
    for tag in ["v", "vnext", "v2", "v2.1", "v2.1-beta4", "v2024.01.05", "v1.0.0x", "v1!2.0.0"] {
        assert_eq!(ui("v{version}").read(tag), None, "{tag}");
    }
}

#[test]
fn every_format_reads_the_spellings_of_python() {
    for format in ["v{version}", "v{version}{channel}{counter}", "v{version}.{channel}{counter}"] {
        for (tag, text) in [
            ("v1.5.0rc1", "1.5.0-rc.1"),
            ("v1.5rc1", "1.5.0-rc.1"),
            ("v1.5.0.dev3", "1.5.0-dev.3"),
            ("v1.4.0.post1", "1.4.0"),
        ] {
            assert_eq!(ui(format).read(tag), Some(version(text)), "{format} {tag}");
        }
    }
}

#[test]
fn a_channel_that_ends_in_a_digit_needs_a_joint() {
    let error = ui("v{version}-{channel}{counter}").check(&version("1.0.0-rc2.1"));
    assert_eq!(error, Err(FormatError::Ambiguous("v1.0.0-rc21".into())));
}

#[test]
fn unusable_formats_are_refused() {
    for (format, error) in [
        ("{name}", FormatError::NoVersion),
        ("{version}-{version}", FormatError::Repeated("{version}")),
        ("{version}-{channel}", FormatError::Unpaired),
        ("{channel}{counter}-{version}", FormatError::Misordered),
        ("{version}-{channel}{name}{counter}", FormatError::Misordered),
        ("v{major}/{version}", FormatError::AliasOnly("{major}")),
        ("v {version}", FormatError::InvalidRef("v 0.1.0".into())),
    ] {
        assert_eq!(TagFormat::parse(format), Err(error));
    }
    assert_eq!(AliasFormat::parse("{name}-latest"), Err(FormatError::NoVersionPart));
}

#[test]
fn an_alias_of_a_stable_version_drops_the_channel_with_its_separator() {
    let alias = AliasFormat::parse("v{major}-{channel}.{counter}").unwrap();
    let render = |text| alias.render(&"ui".into(), &version(text)).to_string();
    assert_eq!(
        [render("1.4.2"), render("1.4.2-beta"), render("1.4.2-beta.4")],
        ["v1", "v1-beta", "v1-beta.4"]
    );
}

/// Formats with and without `{channel}`, for packages whose names look like versions too.
fn patterns(joints: &'static [&'static str]) -> impl Strategy<Value = TagPattern> {
    let before = select(&["", "v", "{name}@", "{name}-", "{name}", "r/{name}/v", "2."][..]);
    let lead = select(&["", "-", ".", "_", "+", "/", "-{name}-", "-{name}"][..]);
    let after = select(&["", "-final", "/{name}", ".0", "7"][..]);
    let name = select(&["ui", "@acme/ui", "s3", "1.0.0", "café"][..]);
    (before, prop::option::weighted(0.8, (lead, select(joints))), after, name).prop_map(
        |(before, split, after, name)| {
            let split = split.map(|(lead, joint)| format!("{lead}{{channel}}{joint}{{counter}}"));
            let format = format!("{before}{{version}}{}{after}", split.unwrap_or_default());
            TagFormat::parse(&format).expect(&format).for_package(&name.into())
        },
    )
}

/// Stable versions, and prereleases on a channel that matches `channels`.
fn versions(channels: &'static str) -> impl Strategy<Value = Version> {
    let number = || prop_oneof![0..3_u64, 0..200_u64, any::<u64>()];
    (number(), number(), number(), prop::option::weighted(0.8, (channels, number()))).prop_map(
        |(major, minor, patch, pre)| {
            let pre = pre.map(|(channel, counter)| format!("-{channel}.{counter}"));
            version(&format!("{major}.{minor}.{patch}{}", pre.unwrap_or_default()))
        },
    )
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_format_reads_back_what_it_rendered(
        pattern in patterns(&["", ".", "-", "_", "/", "-build"]),
        version in versions("([a-c][a-c0-2-]{0,4})?[a-z]"),
    ) {
        let tag = pattern.render(&version);
        prop_assert_eq!(pattern.read(tag.as_str()), Some(version), "{}", tag);
    }

    #[test]
    fn a_joint_that_no_channel_holds_keeps_every_channel_apart_from_its_counter(
        pattern in patterns(&[".", "_", "/"]),
        version in versions("[a-c][a-c0-2-]{0,4}"),
    ) {
        prop_assert_eq!(pattern.read(pattern.render(&version).as_str()), Some(version));
    }

    #[test]
    fn any_format_and_any_tag_are_read_without_a_panic(
        format in r"(\{(name|version|channel|counter|major)\}|[{}é.v1-]){0,7}",
        pattern in patterns(&["", "."]),
        inside in "[0-9.]{0,7}[a1é.+_-]{0,6}",
    ) {
        prop_assert!(TagFormat::parse(&format).is_err() || format.contains("{version}"), "{format}");
        let tag = format!("{}{inside}", pattern.prefix());
        prop_assert!(pattern.read(&tag).is_none() || inside.contains('.') || !pattern.suffix().is_empty());
    }
}
