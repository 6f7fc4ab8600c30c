//! Versions, the bumps that raise them and the channels they are released on.

mod spelling;

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
pub use semver::Version;
use serde::{Deserialize, Serialize};
pub(crate) use spelling::Spelling;

/// How far a change raises a version.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all(deserialize = "camelCase"))]
pub enum Bump {
    /// Not at all.
    #[default]
    None,
    /// The third number.
    Patch,
    /// The second number.
    Minor,
    /// The first number, in 0.x too.
    Major,
}

impl Bump {
    /// The bump that `word` names.
    pub fn parse(word: &str) -> Option<Self> {
        [Self::None, Self::Patch, Self::Minor, Self::Major].into_iter().find(|b| b.as_str() == word)
    }

    /// The word for this bump.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Patch => "patch",
            Self::Minor => "minor",
            Self::Major => "major",
        }
    }

    /// The three numbers of `version`, raised by this bump.
    pub fn raise(self, version: &Version) -> Version {
        let Version { major, minor, patch, .. } = *version;
        match self {
            Self::None => Version::new(major, minor, patch),
            Self::Patch => Version::new(major, minor, patch.saturating_add(1)),
            Self::Minor => Version::new(major, minor.saturating_add(1), 0),
            Self::Major => Version::new(major.saturating_add(1), 0, 0),
        }
    }
}

impl fmt::Display for Bump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A line of releases: the stable one, or prereleases that share their first identifier.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Channel {
    /// Versions without a prerelease part.
    #[default]
    Stable,
    /// Prereleases such as `beta`.
    Prerelease(Arc<str>),
}

impl Channel {
    /// The channel that `name` spells.
    pub fn named(name: &str) -> Self {
        if name == "stable" { Self::Stable } else { Self::Prerelease(name.into()) }
    }

    /// The channel that `version` is on.
    pub fn of(version: &Version) -> Self {
        match version.pre.split('.').next() {
            None | Some("") => Self::Stable,
            Some(first) => Self::Prerelease(first.into()),
        }
    }

    /// The name of this channel.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Stable => "stable",
            Self::Prerelease(name) => name,
        }
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The version that a manifest states, in SemVer or in Python's spelling.
///
/// `1.4` and `1.4.0.post1` are 1.4.0, and `1.5.0rc1` is 1.5.0-rc.1. A version with an epoch has no
/// counterpart in SemVer.
pub(crate) fn read_stated(text: &str) -> Option<Version> {
    Spelling::read(text).filter(|spelling| spelling.epoch == 0).map(|spelling| spelling.version)
}

/// `X.Y.Z` of `version`, without its prerelease part.
pub(crate) fn core_of(version: &Version) -> Version {
    Bump::None.raise(version)
}

/// What follows the channel in a prerelease: `4` of `1.3.0-beta.4`.
pub(crate) fn counter_of(version: &Version) -> Option<&str> {
    version.pre.split_once('.').map(|(_, counter)| counter)
}
