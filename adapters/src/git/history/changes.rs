//! The paths that commits change.

use dispat_core::history::{ChangedPaths, SharedFile};
use dispat_core::name::RepoPath;

use super::inherited::Versions;
use super::outline::{Look, Outline};
use super::reader::{Reader, Step};
use crate::git::local::LocalError;

/// Compares the two sides of each of `steps`. Each of `shared` comes with its path in the work tree.
pub(super) fn compare(
    reader: &mut Reader,
    outline: &Outline,
    shared: &[(SharedFile, RepoPath)],
    steps: &[Step],
) -> Result<Vec<ChangedPaths>, LocalError> {
    let mut all = reader.in_parallel(steps, |reader, step| paths(reader, outline, *step))?;
    for (file, path) in shared {
        let mut versions = Versions::new(file.clone(), path.clone());
        for (step, paths) in steps.iter().zip(&mut all) {
            if paths.contains(&file.path) {
                paths.extend(versions.changed(reader, *step)?.into_values());
            }
        }
    }
    Ok(all)
}

fn paths(reader: &mut Reader, outline: &Outline, step: Step) -> Result<ChangedPaths, LocalError> {
    let (mut folders, mut files) = (Vec::new(), Vec::new());
    let enter = |folder: &str, _| {
        let look = outline.look(folder);
        if look == Look::AtFolder {
            folders.extend(outline.in_workspace(folder));
        }
        look == Look::Inside
    };
    reader.compare(step, enter, |path, _| files.extend(outline.in_workspace(&path)))?;
    files.append(&mut folders);
    Ok(files)
}
