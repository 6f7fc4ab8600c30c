//! The version that a package's manifest states, and what the tags say about it.

use std::collections::BTreeMap;

use crate::history::{History, Tag};
use crate::name::{RepoPath, TagName};
use crate::object_id::ObjectId;
use crate::tag_format::TagFormat;
use crate::version::{Spelling, Version};
use crate::workspace::Package;

/// A manifest's version that could be read.
#[derive(Debug, Clone)]
pub(in crate::plan) struct Stated {
    pub(in crate::plan) file: RepoPath,
    pub(in crate::plan) text: String,
    pub(in crate::plan) spelling: Spelling,
    /// A tag that no package reads and that holds this version, unless the package has got that far.
    pub(in crate::plan) unread: Option<UnreadTag>,
}

/// A tag that looks like a release under another name or format.
#[derive(Debug, Clone)]
pub(in crate::plan) struct UnreadTag {
    pub(in crate::plan) name: TagName,
    pub(in crate::plan) commit: ObjectId,
    /// The `tagFormat` that would read it.
    pub(in crate::plan) format: Option<String>,
}

impl Stated {
    pub(super) fn of(package: &Package) -> Option<Self> {
        let stated = package.stated.version.as_ref()?;
        let spelling = Spelling::read(&stated.text)?;
        Some(Self { file: stated.file.clone(), text: stated.text.clone(), spelling, unread: None })
    }

    pub(in crate::plan) fn version(&self) -> &Version {
        &self.spelling.version
    }

    /// Whether this is a stable version above `version`. A placeholder is not stable.
    pub(in crate::plan) fn is_above(&self, version: &Version) -> bool {
        self.version().pre.is_empty() && self.spelling > Spelling::from(version.clone())
    }

    /// The lowest SemVer version that is not below this one.
    pub(in crate::plan) fn ceiling(&self) -> Version {
        let Version { major, minor, patch, .. } = *self.version();
        if self.spelling.is_post_release() && self.version().pre.is_empty() {
            return Version::new(major, minor, patch.saturating_add(1));
        }
        self.version().clone()
    }
}

/// The tags of one repository that no package reads, by the stable version in them.
pub(super) struct UnreadTags<'a>(BTreeMap<&'a str, Vec<&'a Tag>>);

impl<'a> UnreadTags<'a> {
    pub(super) fn new(tags: impl Iterator<Item = &'a Tag>) -> Self {
        let mut by_version = BTreeMap::<_, Vec<_>>::new();
        for tag in tags {
            if let Some(version) = stable_version_in(tag.name.as_str()) {
                by_version.entry(version).or_default().push(tag);
            }
        }
        Self(by_version)
    }

    /// The tag with the `stated` version that is most likely one of `package`.
    pub(super) fn holding(
        &self,
        stated: &Stated,
        package: &Package,
        history: &History,
    ) -> Option<UnreadTag> {
        let in_semver = stated.version().to_string();
        let (text, tags) = (self.0.get_key_value(stated.text.as_str()))
            .or_else(|| self.0.get_key_value(in_semver.as_str()))?;
        let tag = tags.iter().min_by_key(|tag| {
            let name = tag.name.as_str();
            (!name.contains(package.name.as_str()), name.len(), name)
        })?;
        let format = tag.name.as_str().replacen(text, "{version}", 1);
        let reads_it = TagFormat::parse(&format)
            .is_ok_and(|it| it.for_package(&package.name).read(tag.name.as_str()).is_some());
        let commit = history[tag.commit].id;
        Some(UnreadTag { name: tag.name.clone(), commit, format: reads_it.then_some(format) })
    }
}

/// The last run of dotted numbers in `tag`, unless a prerelease follows it.
fn stable_version_in(tag: &str) -> Option<&str> {
    let runs = tag.split(|c: char| !c.is_ascii_digit() && c != '.');
    let version = runs.map(|run| run.trim_matches('.')).rfind(|run| run.contains('.'))?;
    let (_, rest) = tag.rsplit_once(version)?;
    let ends_there = rest.is_empty() || rest.starts_with(['/', '_', '@', '+']);
    let has_name_after = rest.starts_with('-') && !rest.ends_with(|c: char| c.is_ascii_digit());
    (ends_there || has_name_after || rest.starts_with(".post")).then_some(version)
}
