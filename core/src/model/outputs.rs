//! What a task leaves behind, on its way to another machine.
//!
//! The files travel as a tree: a listing with their contents, which is named by a digest and is no object
//! of git's. A signed [`OutputIndex`] says what that tree must hold. Installing takes
//! a [`Verified`] set, and only checking a manifest against its tree makes one.

mod entry;
mod error;
mod index;
mod paths;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use entry::{EntryKind, File, Listed, Mode};
pub use error::InvalidOutputs;
pub use index::{Consumed, Origin, OutputIndex, Source};
pub use paths::check_path;
pub(crate) use paths::first_refused;

use crate::base::{Digest, ObjectId, TaskName};
use crate::model::workspace::Limits;

/// A manifest that is whole, stays inside its roots and agrees with its tree.
///
/// The content of the files is not checked yet. That is done as they are written, in the same pass.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verified(OutputIndex);

impl Verified {
    /// Checks `manifest`, which came with `tree`, whose files are `listed`.
    pub fn new(
        manifest: OutputIndex,
        tree: ObjectId,
        listed: &[Listed],
        limits: &Limits,
    ) -> Result<Self, InvalidOutputs> {
        manifest.check(limits)?;
        if manifest.output_tree != tree {
            return Err(InvalidOutputs::OutputIdentity);
        }
        let mut unclaimed = BTreeMap::new();
        for found in listed {
            if unclaimed.insert(found.path.as_str(), found).is_some() {
                return Err(InvalidOutputs::DuplicatePath);
            }
        }
        for file in &manifest.entries {
            let found = unclaimed.remove(file.path.as_str()).ok_or(InvalidOutputs::TreeMissing)?;
            InvalidOutputs::TreeType.unless(found.kind == file.kind)?;
            InvalidOutputs::TreeMode.unless(found.mode == file.mode)?;
            InvalidOutputs::TreeSize.unless(found.size == file.size)?;
        }
        InvalidOutputs::TreeExtra.unless(unclaimed.is_empty())?;
        Ok(Self(manifest))
    }

    /// What the set holds.
    pub fn manifest(&self) -> &OutputIndex {
        &self.0
    }
}

/// Two tasks of one sweep that disagree about a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conflict {
    /// The path.
    pub path: String,
    /// The tasks.
    pub tasks: [TaskName; 2],
}

/// Where `sets` cannot all be merged into one folder. Each set that takes part in a disagreement is
/// named at least once, and at most one conflict is given for each pair.
pub fn conflicts<'a>(sets: impl IntoIterator<Item = &'a Verified>) -> Vec<Conflict> {
    /// A folder has no content, and so differs from any file of its name.
    type Content = Option<(EntryKind, Digest)>;
    let mut claims: BTreeMap<&str, Vec<(&TaskName, Content)>> = BTreeMap::new();
    for Verified(manifest) in sets {
        for file in &manifest.entries {
            let folders = paths::folders_of(&file.path).map(|folder| (folder, None));
            let own = (file.path.as_str(), Some((file.kind, file.sha256)));
            for (path, content) in folders.chain([own]) {
                let claim = (&manifest.origin.task, content);
                let known = claims.entry(path).or_default();
                if known.last() != Some(&claim) {
                    known.push(claim);
                }
            }
        }
    }
    let mut found = BTreeMap::new();
    claims.retain(|_, claims| claims.iter().any(|claim| claim.1 != claims[0].1));
    for (path, claims) in &claims {
        for (task, content) in claims {
            if let Some((rival, _)) = claims.iter().find(|(_, other)| other != content) {
                found.entry([*task.min(rival), *task.max(rival)]).or_insert(*path);
            }
        }
    }
    found
        .into_iter()
        .map(|(tasks, path)| Conflict { path: path.to_owned(), tasks: tasks.map(Clone::clone) })
        .collect()
}
