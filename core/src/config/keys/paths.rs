//! Keys that hold paths and patterns: `path`, `src` and `ignore`.
//!
//! A path leaves this module clean: relative, with `/` between its parts and no `.` or `..`.

use crate::base::name::RepoPath;
use crate::base::path::{OutsideFolder, clean};
use crate::config::error::{Result, Stated};
use crate::config::field::Field;
use crate::config::syntax::Value;
use crate::model::workspace::IgnorePattern;

/// A path below the root, or the root itself.
pub(super) fn folder(field: &Field<'_>) -> Result<Stated> {
    let text = field.text()?;
    match path_below_root(&text) {
        Ok(path) => Ok(field.place(path.as_str().to_owned())),
        Err(problem) if text.trim().is_empty() => Err(field.error(problem)),
        Err(problem) => Err(field.error(format_args!("{text:?} {problem}"))),
    }
}

/// The path that `text` names in a repository, or what is wrong with it.
pub fn path_below_root(text: &str) -> Result<RepoPath, &'static str> {
    match clean(text) {
        _ if text.trim().is_empty() => Err("must not be empty"),
        Ok(path) => Ok(RepoPath::new(path)),
        Err(OutsideFolder::Absolute) => Err("must be a repository-relative path"),
        Err(OutsideFolder::Escaping) => Err("escapes the repository root"),
    }
}

pub(super) fn repository_path(field: &Field<'_>) -> Result<RepoPath> {
    Ok(RepoPath::new(folder(field)?.text))
}

/// The `path` of a space: folders of which none holds another.
pub(crate) fn space_folders(field: &Field<'_>) -> Result<Vec<Stated>> {
    let folders = if matches!(field.value(), Value::List(_)) {
        field.items(folder)?
    } else {
        vec![folder(field)?]
    };
    // In this order a folder comes right before those inside it.
    let mut sorted: Vec<_> = folders.iter().map(|folder| folder.text.as_str()).collect();
    sorted.sort_by(|a, b| a.split('/').cmp(b.split('/')));
    for pair in sorted.windows(2) {
        let [outer, inner] =
            [pair[0], pair[1]].map(|path| if path.is_empty() { "." } else { path });
        if outer == inner {
            return Err(field.error(format_args!("{outer:?} is declared more than once")));
        }
        if RepoPath::new(pair[0]).relative(pair[1]).is_some() {
            return Err(field.error_of_owner(format_args!(
                "paths {outer:?} and {inner:?} overlap (one contains the other)"
            )));
        }
    }
    Ok(folders)
}

pub(super) fn src(field: &Field<'_>) -> Result<Stated> {
    let text = field.text()?;
    let problem = match clean(&text) {
        Ok(path) if path.is_empty() => "is the package folder itself; leave src out",
        Ok(path) => return Ok(field.place(path)),
        Err(OutsideFolder::Absolute) => "must be a path relative to the package folder",
        Err(OutsideFolder::Escaping) => "leaves the package folder",
    };
    Err(field.error(format_args!("{text:?} {problem}")))
}

pub(super) fn ignore(field: &Field<'_>) -> Result<Vec<IgnorePattern>> {
    let patterns = field.list(|item| {
        IgnorePattern::parse(&item.text()?).map_err(|problem| item.error_in(problem))
    })?;
    Ok(patterns.into_iter().flatten().collect())
}
