//! Reads from the tags what each package has released.

mod age;
mod padded;
mod stated;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use age::ancestors;
use age::by_age;
pub(crate) use padded::PaddedTag;
use stated::UnreadTags;
pub(crate) use stated::{ManifestVersion, UnreadTag};

use super::branch::Branch;
use crate::base::{Code, Spelling, Version, core_of};
use crate::model::history::{CommitIndex, History, Tag};
use crate::model::tag_format::TagPattern;
use crate::model::workspace::{Package, RepositoryId, Versioning, Workspace};
use crate::planning::plan::{Diagnostics, Stopped};

/// A tag that reads as a version.
#[derive(Debug)]
pub(crate) struct Release<'a> {
    pub(crate) spelling: Spelling,
    pub(crate) tag: &'a Tag,
}

impl Release<'_> {
    pub(crate) fn version(&self) -> &Version {
        &self.spelling.version
    }
}

/// Where one package stands. A tag that holds no version is not among its releases.
#[derive(Debug, Default)]
pub(crate) struct Releases<'a> {
    /// Lowest version first.
    readable: Arc<[Release<'a>]>,
    /// Whether other packages read the same tags.
    pub(crate) are_shared: bool,
    pub(crate) last: LastRelease,
    pub(crate) stated: Option<ManifestVersion>,
    pub(crate) padded: Option<PaddedTag>,
    pub(crate) branch: Option<Branch>,
}

/// The last version that a package has been published as.
///
/// A sparse member of a group is left out of some releases, and tags that it shares do not say of which.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) enum LastRelease {
    /// That of its highest tag.
    #[default]
    Tagged,
    /// That of the shared tag which its manifest names.
    Stated(Version),
    /// Its manifest does not say.
    Unknown,
}

impl<'a> Releases<'a> {
    /// The highest version.
    pub(crate) fn baseline(&self) -> Option<&Release<'a>> {
        self.readable.last()
    }

    /// The highest version that is no prerelease.
    pub(crate) fn stable(&self) -> Option<&Release<'a>> {
        self.readable.iter().rfind(|release| release.version().pre.is_empty())
    }

    /// All its versions, the lowest first.
    pub(crate) fn versions(&self) -> impl Iterator<Item = &Version> {
        self.readable.iter().map(Release::version)
    }

    /// The tag that the package's window starts after.
    pub(crate) fn window_start(&self) -> Option<&'a Tag> {
        self.stable().map(|stable| stable.tag)
    }

    /// The tag of the highest version, if that is a prerelease.
    pub(crate) fn train(&self) -> Option<&'a Tag> {
        self.baseline().filter(|newest| !newest.version().pre.is_empty()).map(|newest| newest.tag)
    }

    /// The last release made among those whose commit passes `is_wanted`.
    pub(crate) fn newest(&self, is_wanted: impl Fn(CommitIndex) -> bool) -> Option<&Release<'a>> {
        let wanted = self.readable.iter().filter(|release| is_wanted(release.tag.commit));
        wanted.max_by(|a, b| by_age(a.tag, b.tag))
    }

    /// Two tags that put one version on different commits.
    fn conflict(&self) -> Option<&[Release<'a>; 2]> {
        let is_conflict =
            |[a, b]: &&[Release; 2]| a.spelling == b.spelling && a.tag.commit != b.tag.commit;
        self.readable.array_windows().find(is_conflict)
    }
}

/// The releases of each package.
pub(crate) fn read<'a>(
    workspace: &Workspace,
    history: &'a History,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Arc<Releases<'a>>>, Stopped> {
    let mut all: Vec<Arc<Releases>> = vec![Arc::default(); workspace.packages.len()];
    for repository in (0..history.parts.len().max(1)).map(RepositoryId) {
        let own = workspace.packages().filter(|(_, package)| {
            package.repository == repository && package.versioning != Versioning::None
        });
        let tags = history.tags_of(repository);
        let series = group_by_pattern(own.clone().map(|(_, package)| package), tags, history);
        let unread = LazyCell::new(|| {
            let read = series.values().flat_map(|series| series.readable.iter());
            let read: BTreeSet<_> = read.map(|release| &release.tag.name).collect();
            UnreadTags::new(tags.iter().filter(|tag| !read.contains(&tag.name)))
        });
        let branch = Branch::of(workspace, history, repository);
        for (id, package) in own {
            let mut releases = series[&package.tags].releases_of(package);
            check_conflict(package, &releases, history, diagnostics)?;
            let baseline = releases.baseline().map(|baseline| baseline.version().clone());
            if let Some(stated) = &mut releases.stated
                && stated.spelling > baseline.unwrap_or(Version::new(0, 0, 0)).into()
            {
                stated.unread = unread.holding(stated, package, history);
            }
            all[id.0] = Arc::new(Releases { branch: branch.clone(), ..releases });
        }
    }
    Ok(all)
}

fn check_conflict(
    package: &Package,
    releases: &Releases,
    history: &History,
    diagnostics: &mut Diagnostics,
) -> Result<(), Stopped> {
    let Some([a, b]) = releases.conflict() else { return Ok(()) };
    let place = |tag: &Tag| format!("`{}` on {}", tag.name, history[tag.commit].id.short());
    let message = format!(
        "version {} is tagged on two commits, as {} and as {}; delete the wrong tag, here and on the remote",
        a.version(),
        place(a.tag),
        place(b.tag)
    );
    diagnostics.add(Code::E191, message).about(&package.name);
    Err(Stopped)
}

/// The tags of one pattern.
struct Series<'a> {
    readable: Arc<[Release<'a>]>,
    padded: Option<PaddedTag>,
    readers: usize,
    /// Whether the manifest of a reader has got as far as the tags. If none has, then releases do not
    /// commit the manifests, and these say nothing about them.
    has_current_manifests: bool,
}

impl<'a> Series<'a> {
    fn new(readable: Vec<Release<'a>>, padded: Option<PaddedTag>, readers: &[&Package]) -> Self {
        let highest = readable.last().map(Release::version);
        let mut stated = readers.iter().filter_map(|package| ManifestVersion::of(package, highest));
        let has_current_manifests =
            highest.is_some_and(|highest| stated.any(|stated| stated.version() >= highest));
        Self { readable: readable.into(), padded, readers: readers.len(), has_current_manifests }
    }

    fn releases_of(&self, package: &Package) -> Releases<'a> {
        let stated = ManifestVersion::of(package, self.readable.last().map(Release::version));
        let are_shared = self.readers > 1;
        let is_sparse = matches!(package.versioning, Versioning::Shared { is_sparse: true, .. });
        let names_a_release = |stated: &&ManifestVersion| {
            let is_inherited = package.dir.relative(stated.file.as_str()).is_none();
            let tagged = self.readable.binary_search_by(|it| it.version().cmp(stated.version()));
            self.has_current_manifests && !is_inherited && tagged.is_ok()
        };
        let last = if !is_sparse || !are_shared || self.readable.is_empty() {
            LastRelease::Tagged
        } else if let Some(stated) = stated.as_ref().filter(names_a_release) {
            LastRelease::Stated(stated.version().clone())
        } else {
            LastRelease::Unknown
        };
        let readable = Arc::clone(&self.readable);
        Releases { readable, are_shared, last, stated, padded: self.padded.clone(), branch: None }
    }
}

/// Gives each pattern its tags, looking only at those that start or end as the pattern does.
fn group_by_pattern<'p, 'a>(
    packages: impl Iterator<Item = &'p Package>,
    tags: &'a [Tag],
    history: &History,
) -> BTreeMap<&'p TagPattern, Series<'a>> {
    let by_start = index(tags, Cow::Borrowed);
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let by_end = LazyCell::new(|| index(tags, |name| reversed(name).into()));

    let mut readers = BTreeMap::<_, Vec<_>>::new();
    for package in packages {
        readers.entry(&package.tags).or_default().push(package);
    }
    let mut series = BTreeMap::new();
    for (pattern, readers) in readers {
        let mut candidates = starting_with(&by_start, pattern.prefix());
        if !pattern.suffix().is_empty() {
            let ending = starting_with(&by_end, &reversed(pattern.suffix()));
            candidates = std::cmp::min_by_key(candidates, ending, |found| found.len());
        }
        let candidates = candidates.iter().map(|(_, tag)| *tag);
        let read =
            |tag: &'a Tag| Some(Release { spelling: pattern.spelling(tag.name.as_str())?, tag });
        let mut readable = candidates.clone().filter_map(read).collect();
        sort_releases(&mut readable);
        let padded = candidates.filter_map(|tag| {
            Some(Release { spelling: pattern.padded_spelling(tag.name.as_str())?, tag })
        });
        let padded = PaddedTag::in_doubt(padded, readable.last(), &readers, history);
        series.insert(pattern, Series::new(readable, padded, &readers));
    }
    series
}

/// SemVer sorts `dev` after `beta`. So Python's `.devN` is dropped where a later prerelease follows it.
fn sort_releases(releases: &mut Vec<Release>) {
    if releases.iter().any(|release| release.spelling.is_development()) {
        let others = releases.iter().filter(|release| !release.spelling.is_development());
        let early = others.filter(|it| it.version().pre.starts_with(['a', 'b']));
        let passed: BTreeSet<_> = early.map(|release| core_of(release.version())).collect();
        releases
            .retain(|it| !it.spelling.is_development() || !passed.contains(&core_of(it.version())));
    }
    releases.sort_by(|a, b| a.spelling.cmp(&b.spelling));
}

/// The tags sorted by the `key` of their names, so that those with a common start stand together.
fn index<'a>(
    tags: &'a [Tag],
    key: impl Fn(&'a str) -> Cow<'a, str>,
) -> Vec<(Cow<'a, str>, &'a Tag)> {
    let mut index: Vec<_> = tags.iter().map(|tag| (key(tag.name.as_str()), tag)).collect();
    index.sort_by(|(a, _), (b, _)| a.cmp(b));
    index
}

fn starting_with<'i, T>(index: &'i [(Cow<'i, str>, T)], prefix: &str) -> &'i [(Cow<'i, str>, T)] {
    let rest = &index[index.partition_point(|(key, _)| **key < *prefix)..];
    &rest[..rest.partition_point(|(key, _)| key.starts_with(prefix))]
}
