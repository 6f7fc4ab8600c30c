//! How a version is spelt in a tag, and how a tag is read back as a version.

mod pattern;
mod template;

pub use pattern::TagPattern;
use template::{Part, Template};

use crate::base::{PackageName, TagName, Version, is_valid_ref_name};

/// Why a format cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// A release tag needs the version.
    #[error("must contain {{version}}")]
    NoVersion,
    /// An alias needs some part of the version.
    #[error("names no part of the version; use {{version}}, {{major}}, {{minor}} or {{patch}}")]
    NoVersionPart,
    /// A placeholder that may stand once stands twice.
    #[error("contains {0} more than once")]
    Repeated(&'static str),
    /// One of `{channel}` and `{counter}` stands without the other.
    #[error("must contain both {{channel}} and {{counter}}, or neither")]
    Unpaired,
    /// `{channel}` and `{counter}` are out of place.
    #[error(
        "must have {{version}}, then {{channel}}, then {{counter}}, the last two apart by plain text only"
    )]
    Misordered,
    /// A release tag uses a placeholder of aliases.
    #[error("cannot contain {0}, which only an entry of aliasTags may use")]
    AliasOnly(&'static str),
    /// An alias uses a placeholder of release tags.
    #[error("cannot contain {0}, which only tagFormat may use")]
    ReleaseOnly(&'static str),
    /// Git would refuse the tags.
    #[error("gives {0:?}, which git refuses as a tag name")]
    InvalidRef(TagName),
    /// The tags would not be recognised by the next run.
    #[error("gives {0:?}, which does not read back as the same version")]
    Ambiguous(TagName),
}

/// The format of a package's release tags, such as `{name}@{version}`.
///
/// ```
/// # use dispat_core::{base::Version, model::tag_format::TagFormat};
/// let tags = TagFormat::parse("{name}@v{version}-{channel}{counter}")?.for_package(&"ui".into());
/// let beta = Version::parse("1.2.0-beta.4")?;
/// assert_eq!(tags.render(&beta).as_str(), "ui@v1.2.0-beta4");
/// assert_eq!(tags.read("ui@v1.2.0-beta4"), Some(beta));
/// assert_eq!(tags.render(&Version::new(1, 2, 0)).as_str(), "ui@v1.2.0");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TagFormat(Template);

impl TagFormat {
    /// Checks `text` and proves on sample versions that its tags are valid and read back.
    pub fn parse(text: &str) -> Result<Self, FormatError> {
        let template = Template::parse(text)?;
        let alias_parts = [Part::Major, Part::Minor, Part::Patch];
        if let Some(part) = alias_parts.iter().find(|part| template.has(part)) {
            return Err(FormatError::AliasOnly(part.placeholder()));
        }
        if !template.has(&Part::Version) {
            return Err(FormatError::NoVersion);
        }
        if !template.is_in_release_order() {
            return Err(FormatError::Misordered);
        }
        let format = Self(template);
        let pattern = format.for_package(&SAMPLE_PACKAGE.into());
        sample_versions().iter().try_for_each(|version| pattern.check(version))?;
        Ok(format)
    }

    /// The tags of the package `name`.
    pub fn for_package(&self, name: &PackageName) -> TagPattern {
        self.for_names(name, name.as_str())
    }

    /// The same for a package that its manifest calls `manifest_name`.
    pub(crate) fn for_names(&self, name: &PackageName, manifest_name: &str) -> TagPattern {
        let fill = |part: &Part| match part {
            Part::ManifestName => Part::Text(manifest_name.to_owned()),
            other => other.clone(),
        };
        let Template(parts) = &self.0;
        TagPattern::new(&parts.iter().map(fill).collect::<Vec<_>>(), name)
    }
}

impl Default for TagFormat {
    fn default() -> Self {
        Self(Template([Part::Name, Part::Text("@".into()), Part::Version].into()))
    }
}

/// The format of an extra tag such as `v{major}`. It is written and never read.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct AliasFormat(Template);

impl AliasFormat {
    /// Checks `text` and proves on sample versions that git takes its tags.
    pub fn parse(text: &str) -> Result<Self, FormatError> {
        let template = Template::parse(text)?;
        if template.has(&Part::ManifestName) {
            return Err(FormatError::ReleaseOnly(Part::ManifestName.placeholder()));
        }
        let version_parts = [Part::Version, Part::Major, Part::Minor, Part::Patch];
        if !version_parts.iter().any(|part| template.has(part)) {
            return Err(FormatError::NoVersionPart);
        }
        let format = Self(template);
        let samples =
            sample_versions().map(|version| format.render(&SAMPLE_PACKAGE.into(), &version));
        match samples.into_iter().find(|tag| !is_valid_ref_name(tag.as_str())) {
            Some(tag) => Err(FormatError::InvalidRef(tag)),
            None => Ok(format),
        }
    }

    /// The alias of package `name` at `version`.
    pub fn render(&self, name: &PackageName, version: &Version) -> TagName {
        TagName::new(self.0.render(name, version))
    }
}

const SAMPLE_PACKAGE: &str = "package";

fn sample_versions() -> [Version; 2] {
    let stable = Version::new(0, 1, 0);
    let pre = semver::Prerelease::new("beta.4").unwrap_or_default();
    [stable.clone(), Version { pre, ..stable }]
}

#[cfg(test)]
mod tests;
