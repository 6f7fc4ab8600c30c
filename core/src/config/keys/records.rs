//! `changelog`, and the keys of notes. A nearer level overrides them field by field, and an empty list inherits.

use schemars::JsonSchema;
use serde::Deserialize;

use super::collections::OneOrMany;
use super::{non_default, set};
use crate::config::error::Result;
use crate::config::spanned::{Spanned, checked};
use crate::model::workspace::{
    Changelog, ChannelFilter, LineRule, Links, NotesFormat, TypeSection, Website,
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("owner" = true))]
pub(crate) struct ChangelogKeys {
    /// Whether a changelog is written.
    enabled: Option<bool>,
    /// The changelog's path, relative to the package, or to the root with `perGroup`.
    file: Option<String>,
    /// The lines that a new file starts with.
    file_title: Vec<TitleLine>,
    /// Give a fixed group one changelog, at the root of the repository.
    per_group: Option<bool>,
    /// Whether notes link to commits and pull requests, or the web address of the repository.
    links: Option<Links>,
    /// Show the body of each commit.
    bodies: Option<bool>,
    /// Name the authors of each commit.
    authors: Option<bool>,
    /// More sections, each for some types of commit.
    sections: Option<Vec<TypeSection>>,
    #[serde(flatten)]
    notes: NotesKeys,
}

impl ChangelogKeys {
    pub(crate) fn apply(&self, changelog: &mut Changelog) {
        set(&mut changelog.enabled, self.enabled);
        set(&mut changelog.file, self.file.clone());
        let title = self.file_title.iter().map(|line| line.0.clone()).collect();
        set(&mut changelog.file_title, non_default(title));
        set(&mut changelog.is_per_group, self.per_group);
        set(&mut changelog.links, self.links.clone());
        set(&mut changelog.has_bodies, self.bodies);
        set(&mut changelog.has_authors, self.authors);
        set(&mut changelog.sections, self.sections.clone());
        self.notes.apply(&mut changelog.format);
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum LinksValue {
    Address(String),
    Switch(bool),
}

checked!(Links, LinksValue, links);

/// The address may hold a secret, so an error does not quote it.
fn links(Spanned { value, place }: Spanned<LinksValue>) -> Result<Links> {
    let want = "want true, false or the page of a repository, as in https://example.com/acme/app";
    match value {
        LinksValue::Switch(false) => Ok(Links::Off),
        LinksValue::Switch(true) => Ok(Links::ToRemote),
        LinksValue::Address(word) if word == "false" => Ok(Links::Off),
        LinksValue::Address(word) if word == "true" => Ok(Links::ToRemote),
        LinksValue::Address(url) => {
            Website::stated(&url).map(Links::To).ok_or_else(|| place.error_in(want))
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("owner" = true))]
struct SectionKeys {
    /// The heading of the section.
    title: String,
    /// The types of commit that the section lists, such as `perf` or `docs`.
    types: Vec<String>,
}

checked!(TypeSection, SectionKeys, section);

fn section(Spanned { value, place }: Spanned<SectionKeys>) -> Result<TypeSection> {
    let title = value.title.trim();
    let types: Vec<_> = value.types.iter().map(|name| name.trim().to_lowercase()).collect();
    if title.is_empty() || title.contains(char::is_control) {
        return Err(place.error_in("title is required, and must be one line"));
    }
    if types.is_empty() || types.iter().any(String::is_empty) {
        return Err(place.error_in("types must name types of commit, as in [perf]"));
    }
    if let Some(name) = types.iter().find(|name| matches!(name.as_str(), "cancel" | "release")) {
        return Err(place.error_in(format_args!("`{name}` is no change; take it out of types")));
    }
    Ok(TypeSection { title: title.into(), types })
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct NotesKeys {
    /// The heading of breaking changes.
    breaking_title: Option<String>,
    /// The heading of features.
    features_title: Option<String>,
    /// The heading of fixes.
    fixes_title: Option<String>,
    /// The heading of updated dependencies.
    dependencies_title: Option<String>,
    /// The form of the date, written as 2 January 2006 would be, such as `2006-01-02`.
    date_format: Option<String>,
    /// A name for the release.
    release_name: Option<String>,
    /// Lines before the sections.
    header: Vec<LineRule>,
    /// Lines after the sections.
    footer: Vec<LineRule>,
    /// The channels whose releases get these notes.
    channels: ChannelFilter,
}

impl NotesKeys {
    pub(super) fn apply(&self, format: &mut NotesFormat) {
        set(&mut format.breaking_title, self.breaking_title.clone());
        set(&mut format.features_title, self.features_title.clone());
        set(&mut format.fixes_title, self.fixes_title.clone());
        set(&mut format.dependencies_title, self.dependencies_title.clone());
        set(&mut format.date_format, self.date_format.clone());
        set(&mut format.release_name, self.release_name.clone());
        set(&mut format.header, non_default(self.header.clone()));
        set(&mut format.footer, non_default(self.footer.clone()));
        set(&mut format.channels, non_default(self.channels.clone()));
    }
}

checked!(ChannelFilter, Vec<String>, channels);

fn channels(Spanned { value: names, place }: Spanned<Vec<String>>) -> Result<ChannelFilter> {
    if names.iter().any(|name| name.trim().is_empty()) {
        return Err(place.invalid("must not contain an empty name"));
    }
    Ok(ChannelFilter(names))
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Line {
    One(String),
    Many(Vec<String>),
    Object(Box<LineKeys>),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("owner" = true))]
struct LineKeys {
    /// The text to show.
    #[schemars(extend("keepEmpty" = true))]
    line: Option<OneOrMany<String>>,
    /// Show the line only for these packages.
    package: Vec<String>,
    /// Show the line only for the packages of these spaces.
    space: Vec<String>,
    /// Show the line only for the packages of these groups.
    group: Vec<String>,
    /// Show the line only for releases on these channels.
    channels: Option<Spanned<Vec<String>>>,
}

checked!(LineRule, Line, line_rule);

fn line_rule(Spanned { value, place }: Spanned<Line>) -> Result<LineRule> {
    let rule = match value {
        Line::One(line) => LineRule { lines: vec![line], ..LineRule::default() },
        Line::Many(lines) => LineRule { lines, ..LineRule::default() },
        Line::Object(keys) => LineRule {
            lines: keys.line.map(OneOrMany::into_vec).unwrap_or_default(),
            packages: keys.package,
            spaces: keys.space,
            groups: keys.group,
            channels: keys.channels.map(channels).transpose()?.unwrap_or_default(),
        },
    };
    if rule.lines.is_empty() { Err(place.error_in("line is required")) } else { Ok(rule) }
}

/// An item of `fileTitle`.
#[derive(Debug)]
struct TitleLine(LineRule);

checked!(TitleLine, Line, |line: Spanned<Line>| match &line.value {
    Line::Object(keys) if keys.channels.is_some() => {
        let message = "channels is not allowed here, because all releases share one title";
        Err(line.place.error_in(message))
    }
    _ => line_rule(line).map(TitleLine),
});

/// An `http` or `https` address. It may hold a secret, so an error does not quote it.
#[derive(Debug)]
pub(super) struct WebAddress(pub(super) String);

checked!(WebAddress, String, |Spanned { value, place }: Spanned| {
    check_web_address(&value).map(|()| WebAddress(value)).map_err(|why| place.invalid(why))
});

/// Says what keeps `url` from being an `http` or `https` address, without quoting it.
pub fn check_web_address(url: &str) -> Result<(), &'static str> {
    if host_of(url).is_none() || !url.chars().all(|c| c.is_ascii_graphic()) {
        return Err(
            "must start with http:// or https:// and a host, and hold only ASCII and no spaces",
        );
    }
    Ok(())
}

/// The host of a web address, with its port.
pub(super) fn host_of(url: &str) -> Option<&str> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
    let host = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    Some(host).filter(|host| !host.is_empty() && !host.starts_with(':'))
}
