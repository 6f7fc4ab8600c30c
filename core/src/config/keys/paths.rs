//! Keys that hold paths and patterns: `path`, `src` and `ignore`.
//!
//! A path leaves this module clean: relative, with `/` between its parts and no `.` or `..`.

use crate::base::RepoPath;
use crate::base::path::{OutsideFolder, clean};
use crate::config::error::Result;
use crate::config::spanned::{Spanned, checked};
use crate::model::workspace::IgnorePattern;

/// The path that `text` names in a repository, or what is wrong with it.
pub fn path_below_root(text: &str) -> Result<RepoPath, &'static str> {
    match clean(text) {
        _ if text.trim().is_empty() => Err("must not be empty"),
        Ok(path) => Ok(RepoPath::new(path)),
        Err(OutsideFolder::Absolute) => Err("must be a repository-relative path"),
        Err(OutsideFolder::Escaping) => Err("escapes the repository root"),
    }
}

/// A path below the root, or the root itself.
pub(super) fn folder(text: &Spanned) -> Result<Spanned> {
    if text.value.trim().is_empty() {
        return Err(text.place.invalid("must not be empty"));
    }
    Ok(Spanned { value: text.parse(path_below_root)?.to_string(), place: text.place.clone() })
}

/// The `path` of a space: folders of which none holds another.
pub(super) fn space_folders(paths: &[Spanned]) -> Result<Vec<Spanned>> {
    let folders = paths.iter().map(folder).collect::<Result<Vec<_>>>()?;
    // In this order a folder comes right before those inside it.
    let mut sorted: Vec<_> = folders.iter().collect();
    sorted.sort_by(|a, b| a.value.split('/').cmp(b.value.split('/')));
    for &[first, second] in sorted.array_windows() {
        let [outer, inner] =
            [first, second].map(|it| if it.value.is_empty() { "." } else { &it.value });
        let message = if outer == inner {
            format!("path {outer:?} is declared more than once")
        } else if RepoPath::new(first.value.as_str()).relative(&second.value).is_some() {
            format!("paths {outer:?} and {inner:?} overlap (one contains the other)")
        } else {
            continue;
        };
        return Err(second.place.error_of_owner(message));
    }
    Ok(folders)
}

/// `src`: a path inside a package's folder.
#[derive(Debug)]
pub(crate) struct SourceFolder(pub(crate) Spanned);

checked!(SourceFolder, String, source_folder);

fn source_folder(text: Spanned) -> Result<SourceFolder> {
    let value = text.parse(|text| match clean(text) {
        Ok(path) if path.is_empty() => Err("is the package folder itself; leave src out"),
        Ok(path) => Ok(path),
        Err(OutsideFolder::Absolute) => Err("must be a path relative to the package folder"),
        Err(OutsideFolder::Escaping) => Err("leaves the package folder"),
    })?;
    Ok(SourceFolder(Spanned { value, place: text.place }))
}

#[derive(Debug, Default)]
pub(crate) struct IgnorePatterns(pub(crate) Vec<IgnorePattern>);

checked!(IgnorePatterns, Vec<Spanned>, ignore_patterns);

fn ignore_patterns(Spanned { value: lines, .. }: Spanned<Vec<Spanned>>) -> Result<IgnorePatterns> {
    let mut patterns = Vec::new();
    for line in lines {
        patterns.extend(IgnorePattern::parse(&line.value).map_err(|why| line.place.error_in(why))?);
    }
    Ok(IgnorePatterns(patterns))
}
