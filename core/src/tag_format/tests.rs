use super::*;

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
        ("{version}-{name}-{channel}{counter}", "1.2.0", "1.2.0-ui"),
        ("{version}-{name}-{channel}{counter}", "1.2.0-rc.1", "1.2.0-ui-rc1"),
    ] {
        let pattern = ui(format);
        assert_eq!(pattern.render(&version(text)).as_str(), tag);
        assert_eq!(pattern.read(tag), Some(version(text)), "{tag}");
        assert!(pattern.fits(tag), "{tag}");
    }
}

#[test]
fn build_metadata_is_forgotten() {
    assert_eq!(ui("{name}@{version}").read("ui@1.0.0+7"), Some(version("1.0.0")));
}

#[test]
fn a_tag_can_fit_without_being_readable() {
    let pattern = ui("{name}@{version}");
    assert!(pattern.fits("ui@next") && pattern.read("ui@next").is_none());
    assert!(!pattern.fits("ui@"));
    assert!(!ui("{version}").fits("dispat-release-lock"));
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
