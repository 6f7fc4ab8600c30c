//! What the records of a release have in common: the form of their notes, channels, and alias tags.

use crate::base::Channel;
use crate::model::tag_format::AliasFormat;

/// The form of release notes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NotesFormat {
    /// The heading of major changes.
    pub breaking_title: String,
    /// The heading of minor changes.
    pub features_title: String,
    /// The heading of patches.
    pub fixes_title: String,
    /// The heading of provider updates.
    pub dependencies_title: String,
    /// The date of an entry, as a Go reference-time layout.
    pub date_format: String,
    /// A name for the release. Empty gives none.
    pub release_name: String,
    /// Lines before the sections.
    pub header: Vec<LineRule>,
    /// Lines after the sections.
    pub footer: Vec<LineRule>,
    /// The releases that get this record.
    pub channels: ChannelFilter,
}

impl Default for NotesFormat {
    fn default() -> Self {
        Self {
            breaking_title: "Breaking Changes".into(),
            features_title: "Features".into(),
            fixes_title: "Fixes".into(),
            dependencies_title: "Dependencies".into(),
            date_format: "2006-01-02".into(),
            release_name: String::new(),
            header: Vec::new(),
            footer: Vec::new(),
            channels: ChannelFilter::default(),
        }
    }
}

/// Lines that are written when every filter matches. An empty filter matches everything.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LineRule {
    /// The lines, with `$NAME` not yet expanded.
    pub lines: Vec<String>,
    /// Globs of package names.
    pub packages: Vec<String>,
    /// Globs of space names.
    pub spaces: Vec<String>,
    /// Globs of group names.
    pub groups: Vec<String>,
    /// Channels.
    pub channels: ChannelFilter,
}

/// Channel names in any case, where `*` is any prerelease. No names admit every channel.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub struct ChannelFilter(pub Vec<String>);

impl ChannelFilter {
    /// Whether a release on `channel` passes.
    pub fn admits(&self, channel: &Channel) -> bool {
        let names = |name: &String| match name.as_str() {
            "*" => *channel != Channel::Stable,
            name => name.eq_ignore_ascii_case(channel.as_str()),
        };
        self.0.is_empty() || self.0.iter().any(names)
    }
}

/// An entry of `aliasTags`.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Alias {
    /// Its name.
    pub format: AliasFormat,
    /// The releases that write it.
    pub channels: ChannelFilter,
    /// Whether it may replace a tag of the same name.
    pub force: bool,
}
