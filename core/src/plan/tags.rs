//! Reads from the tags what each package has released.

use std::cell::LazyCell;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::findings::{Findings, Stopped};
use crate::code::Code;
use crate::history::{CommitIndex, History, Tag};
use crate::tag_format::TagPattern;
use crate::version::{Spelling, Version, core_of};
use crate::workspace::{PackageId, RepositoryId, Versioning, Workspace};

/// A tag that reads as a version.
#[derive(Debug)]
pub(super) struct Release<'a> {
    pub(super) spelling: Spelling,
    pub(super) tag: &'a Tag,
}

impl Release<'_> {
    pub(super) fn version(&self) -> &Version {
        &self.spelling.version
    }
}

/// The tags of one package. A tag that holds no version is not among them.
#[derive(Debug, Default)]
pub(super) struct Releases<'a> {
    /// Lowest version first.
    readable: Vec<Release<'a>>,
}

impl<'a> Releases<'a> {
    /// The highest version.
    pub(super) fn baseline(&self) -> Option<&Release<'a>> {
        self.readable.last()
    }

    /// The highest version that is no prerelease.
    pub(super) fn stable(&self) -> Option<&Release<'a>> {
        self.readable.iter().rfind(|release| release.version().pre.is_empty())
    }

    /// The tag that the package's window starts after.
    pub(super) fn window_start(&self) -> Option<&'a Tag> {
        self.stable().map(|stable| stable.tag)
    }

    /// The tag of the highest version, if that is a prerelease.
    pub(super) fn train(&self) -> Option<&'a Tag> {
        self.baseline().filter(|newest| !newest.version().pre.is_empty()).map(|newest| newest.tag)
    }

    /// The last release made among those whose commit passes `is_wanted`.
    pub(super) fn newest(&self, is_wanted: impl Fn(CommitIndex) -> bool) -> Option<&Release<'a>> {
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

/// The releases of each package. Packages with the same tag pattern share theirs.
pub(super) fn read<'a>(
    workspace: &Workspace,
    history: &'a History,
    findings: &mut Findings,
) -> Result<Vec<Arc<Releases<'a>>>, Stopped> {
    let of_repository = |id| {
        let own = workspace.packages.iter().filter(|package| package.repository == id);
        sort_out(own.map(|package| &package.tags), history.tags_of(id))
    };
    let by_pattern: Vec<_> =
        (0..history.parts.len().max(1)).map(RepositoryId).map(of_repository).collect();
    let releases_of = |id: PackageId| {
        let package = &workspace[id];
        if package.versioning == Versioning::None {
            return Ok(Arc::default());
        }
        let releases = &by_pattern[package.repository.0][&package.tags];
        let Some([a, b]) = releases.conflict() else { return Ok(Arc::clone(releases)) };
        let place = |tag: &Tag| format!("`{}` on {}", tag.name, history[tag.commit].id.short());
        let message = format!(
            "version {} is tagged on two commits, as {} and as {}; delete the wrong tag, here and on the remote",
            a.version(),
            place(a.tag),
            place(b.tag)
        );
        findings.add(Code::E191, message).about(&package.name);
        Err(Stopped)
    };
    workspace.packages().map(|(id, _)| id).map(releases_of).collect()
}

/// Gives each pattern its tags, looking only at those that start or end as the pattern does.
fn sort_out<'p, 'a>(
    patterns: impl Iterator<Item = &'p TagPattern>,
    tags: &'a [Tag],
) -> BTreeMap<&'p TagPattern, Arc<Releases<'a>>> {
    let name = |at: usize| tags[at].name.as_str();
    let by_start = Affixes::new((0..tags.len()).map(name));
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let by_end = LazyCell::new(|| Affixes::new((0..tags.len()).map(|at| reversed(name(at)))));

    let mut found: BTreeMap<_, Vec<Release>> =
        patterns.map(|pattern| (pattern, Vec::new())).collect();
    for (pattern, readable) in &mut found {
        let mut candidates = by_start.starting_with(pattern.prefix());
        if !pattern.suffix().is_empty() {
            let ending = by_end.starting_with(&reversed(pattern.suffix()));
            candidates = std::cmp::min_by_key(candidates, ending, |found| found.len());
        }
        let read =
            |&at: &usize| Some(Release { spelling: pattern.spelling(name(at))?, tag: &tags[at] });
        readable.extend(candidates.iter().filter_map(read));
        put_in_order(readable);
    }
    found
        .into_iter()
        .map(|(pattern, readable)| (pattern, Arc::new(Releases { readable })))
        .collect()
}

/// SemVer sorts `dev` after `beta`. So Python's `.devN` is dropped where a later prerelease follows it.
fn put_in_order(releases: &mut Vec<Release>) {
    if releases.iter().any(|release| release.spelling.is_development()) {
        let others = releases.iter().filter(|release| !release.spelling.is_development());
        let early = others.filter(|it| it.version().pre.starts_with(['a', 'b']));
        let passed: BTreeSet<_> = early.map(|release| core_of(release.version())).collect();
        releases
            .retain(|it| !it.spelling.is_development() || !passed.contains(&core_of(it.version())));
    }
    releases.sort_by(|a, b| a.spelling.cmp(&b.spelling));
}

/// Texts in sorted order, where those with a common start stand together.
struct Affixes<T> {
    texts: Vec<T>,
    sorted: Vec<usize>,
}

impl<T: AsRef<str>> Affixes<T> {
    fn new(texts: impl Iterator<Item = T>) -> Self {
        let texts: Vec<T> = texts.collect();
        let mut sorted: Vec<usize> = (0..texts.len()).collect();
        sorted.sort_by_key(|at| texts[*at].as_ref());
        Self { texts, sorted }
    }

    /// The positions that the matching texts were given in.
    fn starting_with(&self, prefix: &str) -> &[usize] {
        let text = |at: &usize| self.texts[*at].as_ref();
        let rest = &self.sorted[self.sorted.partition_point(|at| text(at) < prefix)..];
        &rest[..rest.partition_point(|at| text(at).starts_with(prefix))]
    }
}

fn by_age(a: &Tag, b: &Tag) -> Ordering {
    a.created.cmp(&b.created).then_with(|| version_sort(a.name.as_ref(), b.name.as_ref()))
}

/// The order of `git tag --sort=version:refname`: bytewise, but a run of digits is a number, and one
/// with a leading zero is a fraction.
fn version_sort(a: &str, b: &str) -> Ordering {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let start = a[..shared].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |at| at + 1);
    let digits = |text: &[u8]| text[start..].iter().take_while(|b| b.is_ascii_digit()).count();
    let is_integer = |text: &[u8]| matches!(text.get(start), Some(b'1'..=b'9'));
    let goes_on = |text: &[u8]| text.get(shared).is_some_and(u8::is_ascii_digit);
    let by_number = if is_integer(a) && is_integer(b) {
        digits(a).cmp(&digits(b))
    } else if start < shared && a[start..shared].iter().all(|digit| *digit == b'0') {
        goes_on(b).cmp(&goes_on(a))
    } else {
        Ordering::Equal
    };
    by_number.then_with(|| a.cmp(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_sort_as_git_sorts_versions() {
        let names = [
            "v000", "v00", "v01", "v010", "v09", "v0", "v1", "v1.2", "v1.2-rc", "v1.10", "v9",
            "v10", "vx",
        ];
        for (at, a) in names.iter().enumerate() {
            for (other, b) in names.iter().enumerate() {
                assert_eq!(version_sort(a, b), at.cmp(&other), "{a} {b}");
            }
        }
    }
}
