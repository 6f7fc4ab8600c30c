//! The version that a package's manifest states, and what the tags say about it.

use std::collections::BTreeMap;

use crate::base::{ObjectId, RepoPath, Spelling, TagName, Version, core_of};
use crate::model::history::{CommitIndex, History, Tag};
use crate::model::tag_format::TagFormat;
use crate::model::workspace::Package;

/// A manifest's version that could be read.
#[derive(Debug, Clone)]
pub(crate) struct ManifestVersion {
    pub(crate) file: RepoPath,
    pub(crate) text: String,
    pub(crate) spelling: Spelling,
    /// A tag that no package reads and that holds this version, unless the package has got that far.
    pub(crate) unread: Option<UnreadTag>,
}

/// A tag that looks like a release under another name or format.
#[derive(Debug, Clone)]
pub(crate) struct UnreadTag {
    pub(crate) name: TagName,
    pub(crate) commit: ObjectId,
    pub(crate) at: CommitIndex,
    /// The `tagFormat` that would read it.
    pub(crate) format: Option<String>,
}

impl UnreadTag {
    pub(super) fn new(tag: &Tag, history: &History) -> Self {
        let (name, at) = (tag.name.clone(), tag.commit);
        Self { name, commit: history[at].id, at, format: None }
    }
}

impl ManifestVersion {
    /// What `package` states, if `highest` is the highest version that it has a tag of.
    pub(super) fn of(package: &Package, highest: Option<&Version>) -> Option<Self> {
        let stated = package.stated.version.as_ref()?;
        let text = package.stated.version_text(highest)?;
        let spelling = Spelling::read(text)?;
        Some(Self { file: stated.file.clone(), text: text.into(), spelling, unread: None })
    }

    pub(crate) fn version(&self) -> &Version {
        &self.spelling.version
    }

    /// Whether this is a stable version above `version`. A placeholder is not stable.
    pub(crate) fn is_above(&self, version: &Version) -> bool {
        self.version().pre.is_empty() && self.spelling > Spelling::from(version.clone())
    }

    /// The lowest SemVer version that is not below this one.
    pub(crate) fn ceiling(&self) -> Version {
        let Version { major, minor, patch, .. } = *self.version();
        if self.spelling.is_post_release() && self.version().pre.is_empty() {
            return Version::new(major, minor, patch.saturating_add(1));
        }
        self.version().clone()
    }
}

/// The tags of one repository that no package reads, by the [`key`] of each version in them.
///
/// Each comes with the part of its name that spells the version.
pub(super) struct UnreadTags<'a>(BTreeMap<String, Vec<(&'a Tag, &'a str)>>);

impl<'a> UnreadTags<'a> {
    pub(super) fn new(tags: impl Iterator<Item = &'a Tag>) -> Self {
        let mut by_version = BTreeMap::<_, Vec<_>>::new();
        for tag in tags {
            let name = tag.name.as_str();
            for text in stable_version_in(name).into_iter().chain(prereleases_in(name)) {
                // `v2.1` moves, and is a release only for a manifest that spells its version so.
                let spelling = Spelling::read(text).filter(|_| !is_two_numbers(text));
                let key = spelling.map_or_else(|| text.to_owned(), |it| key(&it.version));
                by_version.entry(key).or_default().push((tag, text));
            }
        }
        Self(by_version)
    }

    /// The tag with the `stated` version that is most likely one of `package`.
    pub(super) fn holding(
        &self,
        stated: &ManifestVersion,
        package: &Package,
        history: &History,
    ) -> Option<UnreadTag> {
        let tags = self.0.get(&stated.text).or_else(|| self.0.get(&key(stated.version())))?;
        let (tag, text) = tags.iter().min_by_key(|(tag, _)| {
            let name = tag.name.as_str();
            (!name.contains(package.name.as_str()), name.len(), name)
        })?;
        let format = tag.name.as_str().replacen(text, "{version}", 1);
        let reads_it = TagFormat::parse(&format)
            .is_ok_and(|it| it.for_package(&package.name).read(tag.name.as_str()).is_some());
        Some(UnreadTag { format: reads_it.then_some(format), ..UnreadTag::new(tag, history) })
    }
}

/// The same text for `1.2.0-beta.4` and `1.2.0-beta4`, which a `tagFormat` may make of it.
fn key(version: &Version) -> String {
    format!("{}-{}", core_of(version), version.pre.replace(['.', '-'], ""))
}

fn is_two_numbers(text: &str) -> bool {
    text.split_once('.').is_some_and(|(_, minor)| minor.bytes().all(|it| it.is_ascii_digit()))
}

/// The parts of `tag` that may spell a prerelease. A name may follow one, so there can be several.
fn prereleases_in(tag: &str) -> impl Iterator<Item = &str> {
    const MAX_PLACES: usize = 8;
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let digits = tag.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at);
    let starts = digits.filter(move |at| !tag[..*at].ends_with(is_numeric)).map(|at| &tag[at..]);
    let dotted =
        starts.filter(move |rest| rest.chars().take_while(|c| is_numeric(*c)).any(|c| c == '.'));
    let parts = dotted.take(MAX_PLACES).flat_map(|rest| {
        let ends = rest.match_indices(['-', '/', '_', '@']).map(|(at, _)| &rest[..at]);
        ends.take(MAX_PLACES).chain([rest])
    });
    parts.filter(|text| Spelling::read(text).is_some_and(|it| !it.version.pre.is_empty()))
}

/// The last run of dotted numbers in `tag`, unless a prerelease follows it.
fn stable_version_in(tag: &str) -> Option<&str> {
    let runs = tag.split(|c: char| !c.is_ascii_digit() && c != '.');
    let version = runs.map(|run| run.trim_matches('.')).rfind(|run| run.contains('.'))?;
    let (_, rest) = tag.rsplit_once(version)?;
    let ends_there = rest.is_empty() || rest.starts_with(['/', '_', '@', '+']);
    let has_name_after = rest.starts_with('-') && !rest.ends_with(|c: char| c.is_ascii_digit());
    let is_stable = || {
        let whole = &tag[tag.len() - rest.len() - version.len()..];
        Spelling::read(whole).is_some_and(|it| it.version.pre.is_empty())
    };
    (ends_there || has_name_after || is_stable()).then_some(version)
}
