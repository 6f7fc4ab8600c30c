//! Reading the trees that tell where the folders of packages were.

use std::collections::BTreeMap;
use std::rc::Rc;

use dispat_core::base::ObjectId;
use dispat_core::formats::manifest::Document;
use dispat_core::model::history::Places;
use dispat_core::model::workspace::PackageId;
use dispat_core::planning::folder_history::{Blobs, Edge, FileChange, FolderChanges, Probe, Trees};

use super::reader::{File, Found, Reader, Step, TopTrees};
use crate::git::local::{LocalError, from_gix, to_gix};

/// Answers the questions of a folder tracker.
pub(super) struct Folders<'r, 'a> {
    pub(super) reader: &'r mut Reader<'a>,
    pub(super) trees: &'r TopTrees,
}

/// The folder of some packages in two commits.
struct PackageFolder<'a> {
    packages: &'a [PackageId],
    step: Step,
    /// Or a link. Either way, there is no tree to look into.
    is_submodule: bool,
}

impl Folders<'_, '_> {
    /// What `HEAD` has at the folder of each package. A folder that is not committed is left out.
    pub(super) fn at_head(
        &mut self,
        places: &Places,
    ) -> Result<BTreeMap<PackageId, Found>, LocalError> {
        let whole = Step { old: None, new: Some(self.trees.head()) };
        let mut found = BTreeMap::new();
        for PackageFolder { packages, step, is_submodule } in self.differing(whole, places)? {
            let Some(id) = step.new else { continue };
            let entry = if is_submodule { Found::File(id) } else { Found::Folder(id) };
            found.extend(packages.iter().map(|package| (*package, entry)));
        }
        Ok(found)
    }

    /// Whether the package of `probe`, whose folder holds `now`, may have moved or appeared since its
    /// last release.
    pub(super) fn is_in_doubt(&mut self, probe: &Probe, now: Found) -> Result<bool, LocalError> {
        let then = match probe.release {
            Some(release) => self.reader.find(self.trees.of(release), &probe.folder)?,
            None => Found::Nothing,
        };
        Ok(match (then, now) {
            (Found::Nothing, _) => true,
            (Found::Folder(old), Found::Folder(new)) => {
                let step = Step { old: Some(old), new: Some(new) };
                self.has_changed_manifest(step)? && !self.has_unchanged_folder(step)?
            }
            _ => false,
        })
    }

    /// The folders of packages that differ between two top trees.
    fn differing<'p>(
        &mut self,
        top: Step,
        places: &'p Places,
    ) -> Result<Vec<PackageFolder<'p>>, LocalError> {
        let (mut folders, mut submodules) = (Vec::new(), Vec::new());
        let enter = |folder: &str, step| {
            folders.push(PackageFolder { packages: places.at(folder), step, is_submodule: false });
            places.has_package_below(folder)
        };
        let file = |File { path, step, .. }| {
            submodules.push(PackageFolder { packages: places.at(&path), step, is_submodule: true });
        };
        self.reader.compare(top, enter, file)?;
        Ok(folders.into_iter().chain(submodules).filter(|it| !it.packages.is_empty()).collect())
    }

    fn has_changed_manifest(&mut self, folder: Step) -> Result<bool, LocalError> {
        let mut is_changed = false;
        let file = |file: File| is_changed |= Document::recognises(&file.path);
        self.reader.compare(folder, |below, _| below.is_empty(), file)?;
        Ok(is_changed)
    }

    fn has_unchanged_folder(&mut self, folder: Step) -> Result<bool, LocalError> {
        let all = self.count_differing_folders(Step { old: None, ..folder })?;
        Ok(self.count_differing_folders(folder)? < all)
    }

    /// How many of the folders directly in the new side of `folder` differ from the old side.
    fn count_differing_folders(&mut self, folder: Step) -> Result<usize, LocalError> {
        let mut count = 0;
        let enter = |below: &str, step: Step| {
            count += usize::from(!below.is_empty() && step.new.is_some());
            below.is_empty()
        };
        self.reader.compare(folder, enter, drop)?;
        Ok(count)
    }

    fn step(&self, edge: Edge) -> Step {
        Step { old: Some(self.trees.of(edge.parent)), new: Some(self.trees.of(edge.child)) }
    }
}

impl Trees for Folders<'_, '_> {
    fn compare_folders(
        &mut self,
        edge: Edge,
        places: &Places,
    ) -> Result<FolderChanges, LocalError> {
        let mut compared = FolderChanges::default();
        let top = self.step(edge);
        for PackageFolder { packages, step, is_submodule } in self.differing(top, places)? {
            if step.old.is_none() {
                compared.added.extend(packages);
            } else if step.new.is_none() {
                compared.deleted.extend(packages);
            } else if !is_submodule && !compared.has_changed_manifest {
                compared.has_changed_manifest = self.has_changed_manifest(step)?;
            }
        }
        // A folder that became a submodule is on both lists, and has neither come nor gone.
        let added = compared.added.clone();
        compared.added.retain(|package| !compared.deleted.contains(package));
        compared.deleted.retain(|package| !added.contains(package));
        Ok(compared)
    }

    fn compare_files(&mut self, edge: Edge) -> Result<Vec<FileChange>, LocalError> {
        let change = |File { path, step, is_submodule }| FileChange {
            path,
            old: step.old.map(|id| from_gix(&id)),
            new: step.new.map(|id| from_gix(&id)),
            is_submodule,
        };
        Ok(self.reader.files(self.step(edge))?.into_iter().map(change).collect())
    }
}

impl Blobs for Folders<'_, '_> {
    type Error = LocalError;

    /// A missing blob reads as empty. The reader has noted it, so the walk is done again.
    fn content(&mut self, id: ObjectId) -> Result<Vec<u8>, LocalError> {
        Ok(self.reader.blob(to_gix(&id))?.map(Rc::unwrap_or_clone).unwrap_or_default())
    }
}
