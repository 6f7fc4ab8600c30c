//! The form of the tags that a repository's releases have had so far.
//!
//! A package takes the form of its highest release, since any other would have it go backwards.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::{Candidate, Draft, Start};
use crate::base::{RepoPath, TagName, Version, core_of, last_segment, read_stated};
use crate::config::members::{Reader, Tool, go_tag_format};
use crate::formats::markup::Result;
use crate::model::tag_format::{TagFormat, TagPattern};

/// The group of the packages that have always had one version.
pub(super) const GROUP: &str = "workspace";
pub(super) const DEFAULT_FORMAT: &str = "{name}@{version}";

/// What commonly stands between a name and its version.
const SEPARATORS: [&str; 8] = ["@", "-v", "/v", "@v", "_v", "-", "/", "_"];
/// What commonly stands before a version in a tag that names no package.
const BARE_PREFIXES: [&str; 8] =
    ["v", "", "V", "release-", "release/", "release-v", "rel/", "version-"];

/// The releases of one package in one form.
#[derive(Clone)]
struct TagLine {
    format: String,
    pattern: TagPattern,
    releases: BTreeMap<Version, TagName>,
}

impl TagLine {
    fn of(package: &Candidate, format: &str, tags: &BTreeSet<TagName>) -> Option<Self> {
        let pattern = pattern(package, format)?;
        let releases =
            pattern.releases_in(tags).map(|(version, tag)| (version, tag.clone())).collect();
        Some(Self { format: format.to_owned(), pattern, releases })
    }

    fn highest(&self) -> Option<&Version> {
        self.releases.keys().next_back()
    }

    fn has_version_of(&self, package: &Candidate) -> bool {
        stated_version(package).is_some_and(|version| self.releases.contains_key(&version))
    }

    /// Whether the package's manifest has the highest version, or the highest stable one.
    fn ends_at_version_of(&self, package: &Candidate) -> bool {
        let stable = self.releases.keys().rfind(|version| version.pre.is_empty());
        stated_version(package).is_some_and(|it| [self.highest(), stable].contains(&Some(&it)))
    }
}

/// Gives each package its tag format and its first version, and groups those that share their tags.
pub(super) fn assign(
    reader: &Reader<'_>,
    draft: &mut Draft,
    tags: &BTreeSet<TagName>,
) -> Result<()> {
    if draft.packages.iter().all(|package| package.tag_format.is_none()) {
        assign_bare_tags(reader, draft, tags)?;
    }
    let mut lines = own_lines(&draft.packages, tags);
    share_with_heirs(draft, &mut lines);
    let named = lines.iter().flatten().map(|line| line.format.as_str());
    let usual = most_common(named.filter(|format| names_package(format))).unwrap_or(DEFAULT_FORMAT);
    let is_alone = draft.packages.len() == 1;
    let mut taken = BTreeSet::new();
    for (package, line) in draft.packages.iter_mut().zip(&lines) {
        let format = match (line, go_format(package).or(package.tag_format.clone())) {
            (Some(line), _) => line.format.clone(),
            (None, Some(of_tool)) => of_tool,
            (None, None) if is_alone => "v{version}".into(),
            (None, None) => usual.into(),
        };
        // Two ecosystems may have one name, and only a group can share its tags.
        let must_differ = package.group.is_none() && package.is_public();
        let is_taken = must_differ && !taken.insert(pattern(package, &format));
        let format = if is_taken { DEFAULT_FORMAT.into() } else { format };
        let line = TagLine::of(package, &format, tags);
        package.last_tag =
            line.as_ref().and_then(|line| line.releases.values().next_back().cloned());
        if let (Start::After(released), Some(line)) = (&package.start, &line)
            && line.highest().is_some_and(|highest| highest < released)
        {
            let tag = line.pattern.render(released);
            draft.not_taken_over.push(format!(
                "{} is said to be at {released}, which no tag holds; run `git tag {tag} <commit>` before you release",
                package.name
            ));
        }
        package.start = start(package, line.as_ref());
        package.tag_format = Some(format);
    }
    Ok(())
}

/// Whether some tag names `package` with a version.
pub(super) fn has_release(package: &Candidate, tags: &BTreeSet<TagName>) -> bool {
    let formats = go_format(package).into_iter().chain(named_formats(package));
    formats.filter_map(|it| TagLine::of(package, &it, tags)).any(|line| line.highest().is_some())
}

fn go_format(package: &Candidate) -> Option<String> {
    (package.tool == Some(Tool::Go)).then(|| go_tag_format(&package.dir, &package.member))
}

/// Where packages inherit one version and only one of them has tags, those are the tags of all, as
/// with `parent-1.2.0` of a Maven build.
fn share_with_heirs(draft: &mut Draft, lines: &mut [Option<TagLine>]) {
    let mut heirs = BTreeMap::<_, Vec<usize>>::new();
    for (at, package) in draft.packages.iter().enumerate() {
        if package.tag_format.is_none() && package.is_public() {
            heirs.entry(package.member.version_home.clone()).or_default().push(at);
        }
    }
    heirs.remove(&None);
    for members in heirs.into_values().filter(|members| members.len() > 1) {
        let tagged: Vec<_> = members.iter().filter_map(|at| lines[*at].clone()).collect();
        let [line] = &tagged[..] else { continue };
        let format = format!("{}{{version}}", line.pattern.prefix());
        let number = draft.groups.len() + 1;
        let group = if number == 1 { GROUP.into() } else { format!("{GROUP}-{number}") };
        for at in members {
            lines[at] = Some(TagLine { format: format.clone(), ..line.clone() });
            draft.packages[at].group = Some(group.clone());
        }
        draft.groups.insert(group, "fixed");
    }
}

/// Decides whose the tags are that name no package: the root's, or those of a group.
fn assign_bare_tags(
    reader: &Reader<'_>,
    draft: &mut Draft,
    tags: &BTreeSet<TagName>,
) -> Result<()> {
    let Some(any) = draft.packages.first() else { return Ok(()) };
    let of_old_tool = draft.whole_repository.clone();
    let formats = of_old_tool.iter().cloned().chain(bare_formats());
    let lines = formats.filter_map(|format| TagLine::of(any, &format, tags)).collect();
    let bare = first_highest(without_dates(lines, &draft.packages).into_iter());
    let Some(bare) = bare.or_else(|| TagLine::of(any, of_old_tool.as_ref()?, tags)) else {
        return Ok(());
    };
    let highest =
        |it| first_highest(named_formats(it).filter_map(|form| TagLine::of(it, &form, tags)));
    let named: Vec<_> = draft.packages.iter().map(highest).collect();
    let has_named_tags = named.iter().any(Option::is_some);
    let packages = &draft.packages;
    let is_free = |at: &usize| {
        let is_go_submodule = packages[*at].tool == Some(Tool::Go) && !packages[*at].is_root();
        let is_ahead = named[*at].as_ref().is_some_and(|own| own.highest() >= bare.highest());
        packages[*at].is_public() && !is_go_submodule && !is_ahead
    };
    let free: Vec<_> = (0..packages.len()).filter(is_free).collect();
    let is_alone = draft.publishes_only_root && free.iter().any(|at| packages[*at].is_root());
    let has_them = |at: &usize| {
        packages[*at].is_root() || !is_alone && bare.ends_at_version_of(&packages[*at])
    };
    let mut owners: Vec<_> = free.iter().copied().filter(has_them).collect();
    // Manifests that only have placeholders, or all lag alike, do not tell the packages apart.
    let root = private_root(reader, draft)?;
    let is_of_root = root.member.name.is_some() && bare.ends_at_version_of(&root);
    let stated = free.iter().filter_map(|at| stated_version(&packages[*at]));
    let real: BTreeSet<_> =
        stated.filter(|it| it.pre.is_empty() && *it != Version::new(0, 0, 0)).collect();
    if owners.is_empty() && !has_named_tags && (real.is_empty() || real.len() == 1 && !is_of_root) {
        owners.clone_from(&free);
    }
    let homes: Vec<_> =
        owners.iter().filter_map(|at| packages[*at].member.version_home.clone()).collect();
    let shares_home = |at: &usize| {
        packages[*at].member.version_home.as_ref().is_some_and(|it| homes.contains(it))
    };
    let heirs: Vec<_> =
        free.iter().copied().filter(|at| shares_home(at) && !owners.contains(at)).collect();
    owners.extend(heirs);

    let is_whole = of_old_tool.is_some() || !packages.iter().any(Candidate::is_public);
    let only_root_has_them = owners.iter().all(|at| packages[*at].is_root());
    for &at in &owners {
        draft.packages[at].tag_format = Some(bare.format.clone());
        if owners.len() > 1 {
            draft.packages[at].group = Some(GROUP.into());
            draft.groups.insert(GROUP.into(), "fixed");
        }
    }
    if owners.is_empty() && (is_of_root || is_whole && !has_named_tags) {
        let below_one = draft.packages[0].below_one;
        let root = draft.package_at(reader, &root.dir, None)?;
        root.tag_format = Some(bare.format.clone());
        root.below_one = below_one;
    }
    if is_whole && only_root_has_them && !has_named_tags {
        draft.keep_only_root();
    }
    Ok(())
}

/// No tool lists a private root among the members, but the tags may well be its releases.
fn private_root(reader: &Reader<'_>, draft: &Draft) -> Result<Candidate> {
    let mut scratch = Draft { packages: draft.packages.clone(), ..Draft::default() };
    Ok(scratch.package_at(reader, &RepoPath::default(), None)?.clone())
}

/// Leaves out tags such as `2024.10.3`, which mark deployments, if a manifest agrees with other tags.
fn without_dates(mut lines: Vec<TagLine>, packages: &[Candidate]) -> Vec<TagLine> {
    let is_date = |line: &TagLine| line.highest().is_some_and(|version| version.major >= 1000);
    let agrees = |line: &TagLine| packages.iter().any(|package| line.ends_at_version_of(package));
    if lines.iter().any(is_date) && lines.iter().any(|line| !is_date(line) && agrees(line)) {
        lines.retain(|line| !is_date(line) || agrees(line));
    }
    lines
}

/// For each package, the line that has its highest release.
fn own_lines(packages: &[Candidate], tags: &BTreeSet<TagName>) -> Vec<Option<TagLine>> {
    let is_alone = packages.iter().filter(|package| package.is_released).count() == 1;
    let lines_of = |package: &Candidate| -> Vec<TagLine> {
        let of_go = go_format(package);
        let mut formats: Vec<_> = of_go.into_iter().chain(package.tag_format.clone()).collect();
        // Tags that a group shares are only of use if all its members have them.
        let shares_tags = package.group.is_some() && formats.iter().any(|it| !names_package(it));
        if !shares_tags {
            formats.extend(named_formats(package));
            formats.extend(bare_formats().filter(|_| is_alone && package.is_released));
        }
        let lines = formats.iter().filter_map(|format| TagLine::of(package, format, tags));
        without_dates(lines.filter(|line| line.highest().is_some()).collect(), packages)
    };
    let all: Vec<_> = packages.iter().map(lines_of).collect();
    let mut proven = BTreeSet::new();
    for (package, lines) in packages.iter().zip(&all) {
        let own = lines.iter().filter(|line| line.has_version_of(package));
        proven.extend(own.map(|line| line.pattern.clone()));
    }
    let choose = |(package, lines): (&Candidate, Vec<TagLine>)| {
        // Where two packages have one name, a line is that one's whose manifest has a version of it.
        let may_be_own = |line: &TagLine| {
            line.has_version_of(package)
                || !proven.contains(&line.pattern)
                || package.tag_format.as_ref() == Some(&line.format)
        };
        first_highest(lines.into_iter().filter(may_be_own))
    };
    packages.iter().zip(all).map(choose).collect()
}

fn first_highest(lines: impl Iterator<Item = TagLine>) -> Option<TagLine> {
    let used = lines.filter(|line| line.highest().is_some());
    used.reduce(|best, line| if line.highest() > best.highest() { line } else { best })
}

/// The forms that name `package`. A manifest's name comes first, since it outlasts a move of the folder.
pub(super) fn named_formats(package: &Candidate) -> impl Iterator<Item = String> {
    let stated = package.member.name_in_tags().unwrap_or_default();
    let names = [
        "{manifestName}",
        "{name}",
        last_segment(stated),
        &stated.replace('-', "_"),
        package.dir.as_str(),
        last_segment(package.dir.as_str()),
    ];
    let names: Vec<_> = names.into_iter().filter(|it| !it.is_empty()).map(String::from).collect();
    let forms = |name: String| SEPARATORS.map(|separator| format!("{name}{separator}{{version}}"));
    names.into_iter().flat_map(forms)
}

fn bare_formats() -> impl Iterator<Item = String> {
    BARE_PREFIXES.into_iter().map(|prefix| format!("{prefix}{{version}}"))
}

/// Whether `format` gives each package tags of its own.
pub(super) fn names_package(format: &str) -> bool {
    format.contains("{name}") || format.contains("{manifestName}")
}

pub(super) fn pattern(package: &Candidate, format: &str) -> Option<TagPattern> {
    let manifest_name = package.member.name_in_tags().unwrap_or(&package.name);
    Some(TagFormat::parse(format).ok()?.for_names(&package.name.as_str().into(), manifest_name))
}

/// The first of the values that occur most often.
pub(super) fn most_common<T: PartialEq + Copy>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut counts: Vec<(T, usize)> = Vec::new();
    for value in values {
        match counts.iter_mut().find(|(known, _)| *known == value) {
            Some((_, count)) => *count += 1,
            None => counts.push((value, 1)),
        }
    }
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(value, _)| value)
}

fn stated_version(package: &Candidate) -> Option<Version> {
    read_stated(&package.member.version.as_ref()?.text)
}

/// A package with tags starts from those. A private one without any is not released.
fn start(package: &Candidate, line: Option<&TagLine>) -> Start {
    let has_tags = line.is_some_and(|line| line.highest().is_some());
    let is_snapshot =
        package.member.version.as_ref().is_some_and(|it| it.text.ends_with("-SNAPSHOT"));
    let version = match &package.start {
        _ if has_tags || !package.is_released => None,
        Start::After(version) => Some(version.clone()),
        Start::AfterManifest if package.member.is_private => None,
        // The path of a Go module tells which major version is due, not that any was published.
        Start::AfterManifest if package.tool == Some(Tool::Go) => None,
        // Maven's word for a version that is still to be released.
        Start::AfterManifest if is_snapshot => None,
        Start::AfterManifest => stated_version(package).map(|it| core_of(&it)),
        Start::Unstated => None,
    };
    version.filter(|it| *it != Version::new(0, 0, 0)).map_or(Start::Unstated, Start::After)
}
