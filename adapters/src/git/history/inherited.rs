//! Which packages a commit changes through the entries that they inherit.

use std::collections::BTreeMap;

use dispat_core::base::name::RepoPath;
use dispat_core::model::workspace::PackageId;
use dispat_core::planning::folder_history::{InheritedValues, SharedFile};
use gix::ObjectId;

use super::reader::{Found, Reader, Step};
use crate::git::local::LocalError;

/// The versions of one shared file. Each is parsed once.
pub(super) struct Versions {
    file: SharedFile,
    /// The file's path from the top of the work tree.
    path: RepoPath,
    /// By blob. `None` is for a commit without the file.
    parsed: BTreeMap<Option<ObjectId>, InheritedValues>,
}

impl Versions {
    pub(super) fn new(file: SharedFile, path: RepoPath) -> Self {
        Self { file, path, parsed: BTreeMap::new() }
    }

    /// The heirs of the entries that differ between two top trees, each with its changed path.
    pub(super) fn changed(
        &mut self,
        reader: &mut Reader,
        trees: Step,
    ) -> Result<BTreeMap<PackageId, RepoPath>, LocalError> {
        let old = self.parse(reader, trees.old)?;
        let new = self.parse(reader, trees.new)?;
        Ok(self.file.changed(&self.parsed[&old], &self.parsed[&new]))
    }

    /// Parses the version in `tree` unless that is done, and returns its key in `parsed`.
    fn parse(
        &mut self,
        reader: &mut Reader,
        tree: Option<ObjectId>,
    ) -> Result<Option<ObjectId>, LocalError> {
        let blob = match tree.map(|tree| reader.find(tree, &self.path)).transpose()? {
            Some(Found::File(blob)) => Some(blob),
            _ => None,
        };
        if !self.parsed.contains_key(&blob) {
            let content = blob.map(|blob| reader.blob(blob)).transpose()?.flatten();
            self.parsed.insert(blob, self.file.read(&content.unwrap_or_default()));
        }
        Ok(blob)
    }
}
