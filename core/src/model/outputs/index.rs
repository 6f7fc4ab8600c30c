//! The description of a set of outputs, and of the one attempt that it can have come from.

use serde::{Deserialize, Serialize};

use super::{File, InvalidOutputs, paths};
use crate::base::{Digest, NodeName, ObjectId, PackageName, RepositoryName, RunId, TaskName};
use crate::model::workspace::{Limits, Platform};

/// The layout of a manifest.
const PROTOCOL: u32 = 1;

/// Everything in one set of outputs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OutputIndex {
    /// Its layout.
    pub protocol: u32,
    /// Where the set came from.
    #[serde(flatten)]
    pub origin: Origin,
    /// The files and links, by path.
    pub entries: Vec<File>,
    /// How many there are.
    pub files: usize,
    /// The sum of their sizes.
    pub bytes: u64,
    /// The tree that holds them.
    pub output_tree: ObjectId,
    /// The hash of this manifest with this field empty.
    pub manifest_digest: String,
}

/// What binds a set to one attempt, so that it cannot be passed off as another's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// The run.
    pub run: RunId,
    /// Its plan.
    pub plan_digest: Digest,
    /// The task.
    pub task: TaskName,
    /// Which try of it, from 1.
    pub attempt: u32,
    /// The locks that the run held.
    pub generation: Digest,
    /// The node that ran it.
    pub node: NodeName,
    /// The package.
    pub package: PackageName,
    /// The version that was built.
    pub version: String,
    /// The source that it was built from.
    pub repositories: Vec<Source>,
    /// The kind of machine that it was built on.
    pub platform: Platform,
    /// The declared paths that the set lies under.
    pub roots: Vec<String>,
    /// The sets that went into it.
    pub inputs: Vec<Consumed>,
}

/// The state of one repository.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// The repository.
    pub name: RepositoryName,
    /// The commit that holds its work tree.
    pub snapshot: ObjectId,
}

/// A set that a build read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Consumed {
    pub(crate) package: PackageName,
    pub(crate) output_tree: ObjectId,
    pub(crate) manifest_digest: String,
}

impl OutputIndex {
    /// Describes `entries`, which `output_tree` holds.
    pub fn new(origin: Origin, output_tree: ObjectId, mut entries: Vec<File>) -> Self {
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        let (files, bytes) = (entries.len(), total(&entries));
        let manifest_digest = String::new();
        Self { protocol: PROTOCOL, origin, entries, files, bytes, output_tree, manifest_digest }
            .sealed()
    }

    /// This manifest with the digest that its other fields call for.
    #[must_use]
    pub fn sealed(mut self) -> Self {
        self.manifest_digest.clear();
        self.manifest_digest = Digest::of(self.to_json()).to_string();
        self
    }

    /// Everything that can be said against the manifest without its tree.
    pub(crate) fn check(&self, limits: &Limits) -> Result<(), InvalidOutputs> {
        InvalidOutputs::OutputProtocol.unless(self.protocol == PROTOCOL)?;
        InvalidOutputs::TooManyFiles.unless(self.entries.len() <= limits.max_files)?;
        InvalidOutputs::TooManyBytes.unless(total(&self.entries) <= limits.max_bytes)?;
        InvalidOutputs::ManifestOversize
            .unless(self.to_json().len() <= limits.max_manifest_bytes)?;
        InvalidOutputs::ManifestDigest
            .unless(self.clone().sealed().manifest_digest == self.manifest_digest)?;
        InvalidOutputs::TreeTotals
            .unless((self.files, self.bytes) == (self.entries.len(), total(&self.entries)))?;
        paths::check_entries(&self.origin.roots, &self.entries)
    }

    /// How a build that reads this set names it.
    pub(crate) fn as_input(&self) -> Consumed {
        Consumed {
            package: self.origin.package.clone(),
            output_tree: self.output_tree,
            manifest_digest: self.manifest_digest.clone(),
        }
    }

    fn to_json(&self) -> Vec<u8> {
        // It fails only for a map whose keys are not strings.
        serde_json::to_vec(self).unwrap_or_default()
    }
}

fn total(entries: &[File]) -> u64 {
    entries.iter().fold(0, |sum, file| sum.saturating_add(file.size))
}
