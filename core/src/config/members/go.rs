//! Go modules, with or without a `go.work`.

use std::collections::BTreeSet;

use super::{Member, Reader};
use crate::base::{RepoPath, last_segment};
use crate::formats::manifest::used_modules;
use crate::formats::markup::Result;
use crate::model::workspace::StatedVersion;

pub(super) const MANIFEST: &str = "go.mod";
pub(super) const WORKSPACE: &str = "go.work";

/// The modules that `go.work` uses. Without one, every module where `./...` would look.
pub(super) fn folders(reader: &Reader<'_>, top: &RepoPath) -> Result<BTreeSet<RepoPath>> {
    let file = top.join(WORKSPACE);
    let mut found = if let Some(text) = reader.text(&file)? {
        let used = used_modules(&text).map_err(|error| error.of(&file))?;
        used.into_iter().filter_map(|path| top.resolve(path)).collect()
    } else {
        super::reachable([top.clone()], |dir| reader.source_folders(dir))?
    };
    found.retain(|dir| reader.has(&dir.join(MANIFEST)));
    Ok(found)
}

pub(super) fn complete(reader: &Reader<'_>, dir: &RepoPath, member: &mut Member) -> Result<()> {
    let (module, major) = split_major(member.name.as_deref().unwrap_or_default());
    let line = line_of_versions(dir, major);
    // The major versions of a module share their tags, so only the newest can be released.
    let is_newer =
        |name: &String| major_of(name) > major && reader.has(&line.join(name).join(MANIFEST));
    let is_superseded = reader.folder_names(&line)?.iter().any(is_newer);
    let has_host = module.split('/').next().is_some_and(|first| first.contains('.'));
    member.is_private = is_superseded || !has_host;
    member.needs_link = reader.nearest(dir, WORKSPACE).is_none();
    // A path that ends in `/v3` says as much as a version of 3.0.0.
    member.version = major
        .map(|major| StatedVersion { file: member.file.clone(), text: format!("{major}.0.0") });
    Ok(())
}

/// The only form of tag by which Go finds a version of `module`, which lies in `dir` of its repository.
pub(crate) fn tag_format(dir: &RepoPath, module: &Member) -> String {
    let (_, major) = split_major(module.name.as_deref().unwrap_or_default());
    line_of_versions(dir, major).join("v{version}").to_string()
}

/// `dir`, without its last part if that only repeats the module's major version.
fn line_of_versions(dir: &RepoPath, major: Option<u64>) -> RepoPath {
    let last = major_of(last_segment(dir.as_str()));
    dir.parent().filter(|_| last.is_some() && last == major).unwrap_or_else(|| dir.clone())
}

/// A module's path without its `/vN`, and that number.
pub(super) fn split_major(path: &str) -> (&str, Option<u64>) {
    match path.rsplit_once('/').map(|(start, last)| (start, major_of(last))) {
        Some((start, Some(major))) => (start, Some(major)),
        _ => (path, None),
    }
}

/// The major version that the path of a module stands for. Without one, that is 0 or 1.
pub(crate) fn module_major(path: &str) -> Option<u64> {
    let of_gopkg = path.strip_prefix("gopkg.in/").and_then(|it| it.rsplit_once('.'));
    of_gopkg.map_or(split_major(path).1, |(_, last)| major_of(last))
}

fn major_of(part: &str) -> Option<u64> {
    part.strip_prefix('v')?.parse().ok().filter(|major| *major >= 2)
}
