//! Telling from the files that a commit changes whether it has moved a package, and from where.
//!
//! Git records no moves. A package counts as moved from a folder if its manifest has come from there
//! with its name, or if at least half of its files have left that folder for the same paths in its
//! own. Files that stay behind unchanged have not left, so a copy is no move.
//!
//! File ids settle nearly every case. Contents are read only for a move that also edits.

mod files;
mod likeness;

use std::collections::{BTreeMap, BTreeSet};

use crate::base::{ObjectId, RepoPath, folders_around};
use crate::formats::manifest::Document;
use crate::model::history::Places;
use crate::model::workspace::PackageId;
use files::{Files, Pair, Source};

/// A file that differs between two commits.
#[derive(Debug, Clone)]
pub struct FileChange {
    /// Its path from the top of the work tree.
    pub path: String,
    /// Its id in the earlier commit.
    pub old: Option<ObjectId>,
    /// Its id in the later commit.
    pub new: Option<ObjectId>,
    /// A submodule has ids, and no content to read.
    pub is_submodule: bool,
}

/// Reads the contents of files.
pub trait Blobs {
    /// Why one could not be read.
    type Error;

    /// The content of the file `id`.
    fn content(&mut self, id: ObjectId) -> Result<Vec<u8>, Self::Error>;
}

/// What is known of the packages in the later of two commits.
pub(super) struct MoveDetector<'a> {
    pub(super) places: &'a Places,
    /// The packages whose folder the earlier commit lacks.
    pub(super) added: &'a [PackageId],
    /// Whether the later commit lacks a package.
    pub(super) is_absent: &'a dyn Fn(PackageId) -> bool,
    /// Whether a package has been released, and so has been somewhere before.
    pub(super) is_released: &'a dyn Fn(PackageId) -> bool,
}

impl MoveDetector<'_> {
    /// The folder that each moved package had in the earlier commit. A package has none if its folder
    /// was another package's, and it was nowhere else.
    pub(super) fn moves<B: Blobs>(
        &self,
        changes: &[FileChange],
        blobs: &mut B,
    ) -> Result<BTreeMap<PackageId, Option<RepoPath>>, B::Error> {
        let files = Files::new(changes);
        let mut sources = BTreeMap::new();
        let added: BTreeSet<_> = self.added.iter().collect();
        for folder in files.changed_folders() {
            for &package in self.places.at(folder) {
                let source = if added.contains(&package) {
                    self.source_of_new_folder(package, files.sources(folder), blobs)?
                } else {
                    source_of_manifest(files.sources(folder), blobs)?
                };
                sources.extend(source.map(|source| (package, source)));
            }
        }

        // Whoever has a moved package's former folder now must have come from somewhere too.
        let mut moves: BTreeMap<_, _> =
            sources.iter().map(|(package, it)| (*package, Some(it.folder.into()))).collect();
        let mut vacated: Vec<Source> = sources.into_values().collect();
        while let Some(left) = vacated.pop() {
            for &package in self.places.at(left.folder) {
                if moves.contains_key(&package) {
                    continue;
                }
                let sources = files.sources(left.folder);
                if let Some(source) = self.source_of_new_folder(package, sources, blobs)? {
                    moves.insert(package, Some(source.folder.into()));
                    vacated.push(source);
                } else if (self.is_absent)(package)
                    || !(self.is_released)(package)
                    || carries_name(&left, blobs)?
                {
                    moves.insert(package, None);
                }
            }
        }
        Ok(moves)
    }

    fn source_of_new_folder<'f, B: Blobs>(
        &self,
        package: PackageId,
        sources: Vec<Source<'f>>,
        blobs: &mut B,
    ) -> Result<Option<Source<'f>>, B::Error> {
        for source in sources {
            // Files that are split off from another package leave their history with that package.
            let mut around = folders_around(source.folder).flat_map(|it| self.places.at(it));
            let may_be_split = around.any(|other| *other != package && !(self.is_absent)(*other))
                && !(self.is_released)(package)
                && !source.manifests.iter().any(|pair| pair.from.new.is_none());
            if !may_be_split && has_most_files(&source, blobs)? || carries_name(&source, blobs)? {
                return Ok(Some(source));
            }
        }
        Ok(None)
    }
}

/// Where a package has come from whose folder was there already, with something else in it.
fn source_of_manifest<'f, B: Blobs>(
    sources: Vec<Source<'f>>,
    blobs: &mut B,
) -> Result<Option<Source<'f>>, B::Error> {
    for source in sources {
        if carries_name(&source, blobs)? {
            return Ok(Some(source));
        }
    }
    Ok(None)
}

/// Whether at least half of the files that arrived have come from `source`.
fn has_most_files<B: Blobs>(source: &Source, blobs: &mut B) -> Result<bool, B::Error> {
    let needed = source.arrived.div_ceil(2);
    if source.intact >= needed || source.intact + source.edited.len() < needed {
        return Ok(source.intact >= needed);
    }
    let mut found = source.intact;
    for pair in &source.edited {
        let is_alike = pair.from.is_submodule
            || likeness::are_alike(&blobs.content(pair.old)?, &blobs.content(pair.new)?);
        found += usize::from(is_alike);
    }
    Ok(found >= needed)
}

/// Whether a manifest of `source` has handed its package's name to the new folder.
fn carries_name<B: Blobs>(source: &Source, blobs: &mut B) -> Result<bool, B::Error> {
    for Pair { from, to, old, new } in &source.manifests {
        let mut name_in = |id: Option<ObjectId>| {
            let content = id.map(|id| blobs.content(id)).transpose()?;
            let document = content.and_then(|content| Document::parse(&to.path, &content).ok());
            let manifest = document.as_ref().map(Document::manifest);
            Ok(manifest.filter(|it| !it.is_name_a_guess).and_then(|it| it.name.clone()))
        };
        // All are read before any is judged, so that a partial clone fetches them together.
        let (before, after) = (name_in(Some(*old))?, name_in(Some(*new))?);
        let (left_behind, replaced) = (name_in(from.new)?, name_in(to.old)?);
        if before.is_some() && before == after && before != left_behind && before != replaced {
            return Ok(true);
        }
    }
    Ok(false)
}
