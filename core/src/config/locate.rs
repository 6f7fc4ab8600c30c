//! Which file is the root of the configuration.
//!
//! Spaces and packages may have files of their own, so the nearest file is not always the root.
//! Only a root declares `spaces`. A file with `packages` alone is a root too, unless a root above
//! it has its folder for a space.

use std::path::{Path, PathBuf};

use super::document::Document;
use super::error::{ConfigError, Result};
use super::files::{Entry, Files};
use super::folder::{CONFIG_NAMES, Folder};
use super::syntax::{Node, Value, is_absent};
use crate::base::path::resolve;

/// The keys besides `spaces` that no package's file has.
const ROOT_KEYS: [&str; 5] = ["packages", "discover", "configs", "polyrepo", "repository"];

/// The root file, already read. An error inside it is for [`load`](super::load) to report.
#[derive(Debug)]
pub struct Location {
    /// The file.
    pub file: PathBuf,
    /// The monorepo root, which configured paths are relative to.
    pub root: PathBuf,
    /// Whether the user named the file.
    pub is_explicit: bool,
    pub(super) document: Result<Document>,
}

/// Finds the root file from the absolute path `start` upwards, or takes `explicit` relative to it.
pub fn locate(files: &dyn Files, start: &Path, explicit: Option<&Path>) -> Result<Location> {
    let start = files.canonical(start).map_err(|error| ConfigError::unreadable(start, error))?;
    let read = |file: PathBuf, root: &Path| Location {
        document: Document::read(files, &file),
        file,
        root: root.to_owned(),
        is_explicit: explicit.is_some(),
    };
    if let Some(file) = explicit {
        return Ok(read(resolve(&start, file), &start));
    }
    let (mut candidate, mut fallback) = (None::<Location>, None);
    for folder in start.ancestors() {
        let Some(file) = config_file(files, folder)? else { continue };
        let location = read(file, folder);
        let Ok(Document { top, .. }) = &location.document else { return Ok(location) };
        if let Some(spaces) = member(top, "spaces") {
            let own_root =
                candidate.filter(|inner| !has_space_at(files, spaces, folder, &inner.root));
            return Ok(own_root.unwrap_or(location));
        }
        let is_root = ROOT_KEYS.iter().any(|key| member(top, key).is_some());
        let remembered = if is_root { &mut candidate } else { &mut fallback };
        remembered.get_or_insert(location);
    }
    candidate.or(fallback).ok_or_else(|| {
        ConfigError::new(format_args!(
            "no dispat config file found in {} or above it (looked for {}); run `dispat init --detect` to create one",
            start.display(),
            CONFIG_NAMES.join(", ")
        ))
    })
}

/// Asks for each name rather than for a listing: a folder above the repository may be huge, or not
/// ours to list.
pub(super) fn config_file(files: &dyn Files, folder: &Path) -> Result<Option<PathBuf>> {
    let entry = |name: &str| {
        Some(Entry { is_folder: files.is_folder(&folder.join(name)).ok()?, name: name.into() })
    };
    let mut entries: Vec<_> = CONFIG_NAMES.into_iter().filter_map(entry).collect();
    if entries.is_empty() {
        return Ok(None);
    }
    entries.extend(entry(".dispatexclude"));
    Ok(Folder::with_entries(files, folder.to_owned(), entries)?.config_file())
}

/// The value of the key `name`, in any case, unless it counts as absent.
pub(super) fn member<'a>(node: &'a Node, name: &str) -> Option<&'a Node> {
    let Value::Object(members) = &node.value else { return None };
    let declares =
        |(key, node): &(&String, &Node)| key.eq_ignore_ascii_case(name) && !is_absent(key, node);
    members.iter().find(declares).map(|(_, node)| node)
}

fn has_space_at(files: &dyn Files, spaces: &Node, root: &Path, folder: &Path) -> bool {
    let Value::Object(spaces) = &spaces.value else { return false };
    let paths = spaces.values().filter_map(|space| member(space, "path"));
    let mut paths = paths.flat_map(|path| match &path.value {
        Value::List(items) => items.as_slice(),
        _ => std::slice::from_ref(path),
    });
    paths.any(|path| {
        matches!(&path.value, Value::Text(path) if files.canonical(&root.join(path)).is_ok_and(|path| path == folder))
    })
}
