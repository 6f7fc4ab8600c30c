//! `changelog` and `github`. A nearer level overrides them field by field.

use crate::config::error::Result;
use crate::config::field::{Field, Table, set, text};
use crate::config::syntax::Value;
use crate::model::workspace::{Changelog, ChannelFilter, Forge, LineRule, NotesFormat};

#[derive(Debug)]
pub(crate) struct ChangelogKeys {
    enabled: Option<bool>,
    file: Option<String>,
    file_title: Option<Vec<LineRule>>,
    format: FormatKeys,
}

impl ChangelogKeys {
    pub(super) fn read(field: &Field<'_>) -> Result<Self> {
        field.as_owner().table(|table| {
            Ok(Self {
                enabled: table.boolean("enabled"),
                file: table.text("file"),
                file_title: lines(table, "fileTitle", false),
                format: FormatKeys::read(table),
            })
        })
    }

    pub(crate) fn apply(&self, changelog: &mut Changelog) {
        set(&mut changelog.enabled, self.enabled);
        set(&mut changelog.file, self.file.clone());
        set(&mut changelog.file_title, self.file_title.clone());
        self.format.apply(&mut changelog.format);
    }
}

#[derive(Debug)]
pub(crate) struct ForgeKeys {
    enabled: Option<bool>,
    all_packages: Option<bool>,
    owner: Option<String>,
    repo: Option<String>,
    api_url: Option<String>,
    token_env: Option<String>,
    format: FormatKeys,
}

impl ForgeKeys {
    pub(super) fn read(field: &Field<'_>, secret_variables: &mut Vec<String>) -> Result<Self> {
        field.as_owner().table(|table| {
            let token_env = table.text("tokenEnv");
            secret_variables.extend(token_env.clone());
            Ok(Self {
                enabled: table.boolean("enabled"),
                all_packages: table.boolean("allPackages"),
                owner: table.text("owner"),
                repo: table.text("repo"),
                api_url: table.get("apiUrl", web_address),
                token_env,
                format: FormatKeys::read(table),
            })
        })
    }

    pub(crate) fn apply(&self, forge: &mut Forge) {
        set(&mut forge.enabled, self.enabled);
        set(&mut forge.all_packages, self.all_packages);
        set(&mut forge.owner, self.owner.clone().map(Some));
        set(&mut forge.repo, self.repo.clone().map(Some));
        set(&mut forge.api_url, self.api_url.clone());
        set(&mut forge.token_env, self.token_env.clone());
        self.format.apply(&mut forge.format);
    }
}

/// An `http` or `https` address. It may hold a secret, so an error does not quote it.
pub(super) fn web_address(field: &Field<'_>) -> Result<String> {
    let url = field.text()?;
    check_web_address(&url).map_err(|problem| field.error(problem))?;
    Ok(url)
}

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

#[derive(Debug)]
struct FormatKeys {
    breaking_title: Option<String>,
    features_title: Option<String>,
    fixes_title: Option<String>,
    dependencies_title: Option<String>,
    date_format: Option<String>,
    release_name: Option<String>,
    header: Option<Vec<LineRule>>,
    footer: Option<Vec<LineRule>>,
    channels: Option<ChannelFilter>,
}

impl FormatKeys {
    fn read(table: &mut Table<'_>) -> Self {
        Self {
            breaking_title: table.text("breakingTitle"),
            features_title: table.text("featuresTitle"),
            fixes_title: table.text("fixesTitle"),
            dependencies_title: table.text("dependenciesTitle"),
            date_format: table.text("dateFormat"),
            release_name: table.text("releaseName"),
            header: lines(table, "header", true),
            footer: lines(table, "footer", true),
            channels: table.get("channels", channels).filter(|filter| !filter.0.is_empty()),
        }
    }

    fn apply(&self, format: &mut NotesFormat) {
        set(&mut format.breaking_title, self.breaking_title.clone());
        set(&mut format.features_title, self.features_title.clone());
        set(&mut format.fixes_title, self.fixes_title.clone());
        set(&mut format.dependencies_title, self.dependencies_title.clone());
        set(&mut format.date_format, self.date_format.clone());
        set(&mut format.release_name, self.release_name.clone());
        set(&mut format.header, self.header.clone());
        set(&mut format.footer, self.footer.clone());
        set(&mut format.channels, self.channels.clone());
    }
}

pub(super) fn channels(field: &Field<'_>) -> Result<ChannelFilter> {
    let names = field.texts()?;
    if names.iter().any(|name| name.trim().is_empty()) {
        return Err(field.error("must not contain an empty name"));
    }
    Ok(ChannelFilter(names))
}

/// The line list under `key`. An empty one inherits.
fn lines(table: &mut Table<'_>, key: &'static str, takes_channels: bool) -> Option<Vec<LineRule>> {
    table
        .get(key, |field| field.items(|item| line_rule(item, takes_channels)))
        .filter(|rules| !rules.is_empty())
}

fn line_rule(item: &Field<'_>, takes_channels: bool) -> Result<LineRule> {
    let rule = if matches!(item.value(), Value::Object(_)) {
        item.as_owner().table(|table| {
            if !takes_channels {
                table.refuse(
                    "channels",
                    "channels is not allowed here, because all releases share one title",
                );
            }
            Ok(LineRule {
                lines: table.get_any("line", |field| field.items(text)).unwrap_or_default(),
                packages: table.texts("package").unwrap_or_default(),
                spaces: table.texts("space").unwrap_or_default(),
                groups: table.texts("group").unwrap_or_default(),
                channels: table.get("channels", channels).unwrap_or_default(),
            })
        })?
    } else {
        LineRule { lines: item.items(text)?, ..LineRule::default() }
    };
    if rule.lines.is_empty() { Err(item.error_in("line is required")) } else { Ok(rule) }
}
