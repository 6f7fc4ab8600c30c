//! The changed files of a commit, arranged to find the folders that files may have come from.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use super::FileChange;
use crate::base::{ObjectId, folders_around, last_segment};
use crate::formats::manifest::Document;

/// A name or a content that more files share, as a licence does, points to no one folder.
const MAX_SHARING: usize = 16;
/// So many folders are weighed for one package, those that most files point to.
const MAX_SOURCES: usize = 4;

#[derive(Default)]
pub(super) struct Files<'a> {
    by_path: BTreeMap<&'a str, &'a FileChange>,
    /// The paths that each content is gone from.
    gone_by_id: BTreeMap<ObjectId, Vec<&'a str>>,
    deleted_by_name: BTreeMap<&'a str, Vec<&'a str>>,
    /// The folders that have lost a file, by their last name.
    shrunk_by_name: BTreeMap<&'a str, BTreeSet<&'a str>>,
}

/// A folder that some files of another have come from.
pub(super) struct Source<'a> {
    pub(super) folder: &'a str,
    /// How many files are new or changed in the other folder.
    pub(super) arrived: usize,
    /// How many of those were here with the same content.
    pub(super) intact: usize,
    /// Those that were here with another content, and are deleted here.
    pub(super) edited: Vec<Pair<'a>>,
    /// The manifests at the top of the other folder that are changed or deleted here.
    pub(super) manifests: Vec<Pair<'a>>,
}

/// A file that is gone from one folder, and the file that has arrived at the same path in another.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) from: &'a FileChange,
    pub(super) to: &'a FileChange,
    /// What `from` held.
    pub(super) old: ObjectId,
    /// What `to` holds.
    pub(super) new: ObjectId,
}

impl<'a> Files<'a> {
    pub(super) fn new(changes: &'a [FileChange]) -> Self {
        let by_path = changes.iter().map(|change| (&*change.path, change)).collect();
        let mut files = Self { by_path, ..Self::default() };
        for FileChange { path, old, new, .. } in changes {
            let Some(old) = old.filter(|old| Some(*old) != *new) else { continue };
            files.gone_by_id.entry(old).or_default().push(path);
            if new.is_none() {
                files.deleted_by_name.entry(last_segment(path)).or_default().push(path);
                for folder in folders_around(path) {
                    files.shrunk_by_name.entry(last_segment(folder)).or_default().insert(folder);
                }
            }
        }
        files
    }

    /// Each folder with a file that is new or changed. A submodule is such a folder itself.
    pub(super) fn changed_folders(&self) -> BTreeSet<&'a str> {
        let arrived = self.by_path.values().filter(|change| change.new.is_some());
        arrived.flat_map(|change| folders_around(&change.path)).collect()
    }

    /// The folders that the new and changed files of `folder` may have come from, the likeliest first.
    pub(super) fn sources(&self, folder: &str) -> Vec<Source<'a>> {
        let arrived = self.arrived_in(folder);
        let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
        for (inside, change) in &arrived {
            let same_content = change.new.and_then(|id| self.gone_by_id.get(&id));
            let same_name = self.deleted_by_name.get(last_segment(inside));
            let telling = [same_content, same_name].into_iter().flatten();
            for path in telling.filter(|paths| paths.len() <= MAX_SHARING).flatten() {
                if let Some(source) = folder_of(path, inside) {
                    *votes.entry(source).or_default() += 1;
                }
            }
        }
        let namesakes = self.shrunk_by_name.get(last_segment(folder)).into_iter().flatten();
        for namesake in namesakes.take(MAX_SHARING) {
            *votes.entry(namesake).or_default() += 1;
        }
        votes.remove(folder);

        let mut likeliest: Vec<_> = votes.into_iter().collect();
        likeliest.sort_by_key(|(_, votes)| Reverse(*votes));
        let likeliest = likeliest.into_iter().take(MAX_SOURCES);
        let mut sources: Vec<_> = likeliest.map(|(it, _)| self.source(it, &arrived)).collect();
        sources.retain(|source| source.intact + source.edited.len() > 0);
        sources.sort_by_key(|source| Reverse(source.intact));
        sources
    }

    /// The new and changed files of `folder`, each with its path inside it.
    fn arrived_in(&self, folder: &str) -> Vec<(&'a str, &'a FileChange)> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let from_prefix =
            self.by_path.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        let below = from_prefix.map_while(|(&path, &it)| Some((path.strip_prefix(&prefix)?, it)));
        let submodule = self.by_path.get(folder).map(|change| ("", *change));
        below.chain(submodule).filter(|(_, change)| change.new.is_some()).collect()
    }

    fn source(&self, folder: &'a str, arrived: &[(&str, &'a FileChange)]) -> Source<'a> {
        let (edited, manifests) = (Vec::new(), Vec::new());
        let mut source = Source { folder, arrived: arrived.len(), intact: 0, edited, manifests };
        for &(inside, to) in arrived {
            let path = [folder, inside].join("/");
            let Some(&from) = self.by_path.get(path.trim_matches('/')) else { continue };
            let (Some(old), Some(new)) = (from.old, to.new) else { continue };
            if from.new == from.old || from.is_submodule != to.is_submodule {
                continue;
            }
            let pair = Pair { from, to, old, new };
            if old == new {
                source.intact += 1;
            } else if from.new.is_none() {
                source.edited.push(pair);
            }
            if !inside.contains('/') && !to.is_submodule && Document::recognises(inside) {
                source.manifests.push(pair);
            }
        }
        source
    }
}

/// The folder that has `path` at the path `inside`.
fn folder_of<'a>(path: &'a str, inside: &str) -> Option<&'a str> {
    match path.strip_suffix(inside)? {
        folder if folder.is_empty() || inside.is_empty() => Some(folder),
        folder => folder.strip_suffix('/'),
    }
}
