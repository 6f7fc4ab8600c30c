//! A set of outputs as a tree of git's, for a mailbox that is a repository.
//!
//! The tree holds the list of the parts in `parts.json`, and each part under its digest.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufWriter, Read, Write};

use dispat_core::base::ObjectId;
use dispat_core::ports::{RemoteError, ShellError};
use gix::objs::Kind;

use super::job::{self, Job};
use super::{ObjectStore, local_failure};
use crate::git::objects::{Objects, unusable};
use crate::parcels::{MAX_PARCEL_BYTES, MAX_PART_BYTES, MAX_PARTS, Parcel};

const LIST: &str = "parts.json";

/// An entry has a mode, a name and an id.
const MAX_TREE_BYTES: usize = (MAX_PARTS + 1) * 104;

/// The importer builds trees only for a commit on a branch. The branch is given up before the end.
const BRANCH: &str = "refs/dispat/capture";

/// A tree that anybody may have made, and the outputs that it claims to hold.
pub(in crate::git) struct OutputsTree {
    pub(in crate::git) parcel: Parcel,
    blobs: BTreeMap<String, ObjectId>,
}

impl OutputsTree {
    /// Reads the list in `tree`, if it has one.
    pub(in crate::git) fn read(
        objects: &Objects,
        tree: ObjectId,
    ) -> Result<Option<Self>, RemoteError> {
        let items = objects.read_tree_within(tree, MAX_TREE_BYTES)?.unwrap_or_default();
        let blobs: BTreeMap<_, _> = items.into_iter().map(|item| (item.name, item.id)).collect();
        let Some(&list) = blobs.get(LIST) else { return Ok(None) };
        let list = objects.read(list, Kind::Blob, MAX_PARCEL_BYTES)?;
        Ok(list.and_then(|list| Parcel::from_list(&list)).map(|parcel| Self { parcel, blobs }))
    }
}

impl ObjectStore {
    /// Writes the tree of `outputs`.
    pub(in crate::git) async fn to_tree(&self, outputs: ObjectId) -> Result<ObjectId, RemoteError> {
        job::run(self, move |job| write_tree(job, outputs)).await.map_err(unusable)
    }

    /// Takes in the outputs of `tree`, unless it lacks a part or has another in its place.
    pub(in crate::git) async fn take_tree(&self, tree: OutputsTree) -> Result<(), RemoteError> {
        if self.has_outputs(tree.parcel.digest) {
            return Ok(());
        }
        job::run(self, move |job| read_parts(job, &tree)).await.map_err(unusable)
    }
}

fn write_tree(job: &Job, outputs: ObjectId) -> Result<ObjectId, ShellError> {
    let lacking = || local_failure(format_args!("this node does not have the outputs {outputs}"));
    let parcel = job.store.outputs(outputs)?.ok_or_else(lacking)?;
    let git = job.store.git("fast-import").args(["--quiet", "--done", "--depth=0"]);
    // The parts are compressed already, and a push copies what is packed as it is.
    let git = git.setting("pack.compression", "0").setting("fastimport.unpackLimit", "0");
    let mut git = job.start(git, None)?;
    let mut stream = BufWriter::new(git.stdin.take().ok_or_else(|| git.failure("no input"))?);
    write!(stream, "commit {BRANCH}\ncommitter dispat <dispat@localhost> 0 +0000\ndata 0\n")
        .map_err(|error| git.failure(error))?;
    let mut add = |name: &str, bytes: &[u8]| {
        write!(stream, "M 100644 inline {name}\ndata {}\n", bytes.len())
            .and_then(|()| stream.write_all(bytes))
            .map_err(|error| git.failure(error))
    };
    add(LIST, &parcel.list())?;
    for &part in parcel.parts.iter().collect::<BTreeSet<_>>() {
        job.proceed()?;
        add(&part.to_string(), &job.store.part(part)?.ok_or_else(lacking)?)?;
    }
    let mut answer = String::new();
    write!(stream, "ls \"\"\n\nreset {BRANCH}\n\ndone\n")
        .and_then(|()| stream.flush())
        .and_then(|()| git.stdout.read_line(&mut answer))
        .map_err(|error| git.failure(error))?;
    drop(stream);
    git.finish()?;
    let tree = answer.split_ascii_whitespace().nth(2).and_then(|id| id.parse().ok());
    tree.ok_or_else(|| local_failure("git fast-import named no tree"))
}

/// The parts come through a pipe, so that no pack is mapped into this process.
fn read_parts(job: &Job, OutputsTree { parcel, blobs }: &OutputsTree) -> Result<(), ShellError> {
    let parts: BTreeSet<_> = parcel.parts.iter().copied().collect();
    let request = |part: &ObjectId| blobs.get(&part.to_string()).map(|blob| format!("{blob}\n"));
    let Some(requests) = parts.iter().map(request).collect::<Option<String>>() else {
        return Ok(());
    };
    let git = job.store.git("cat-file").args(["--batch", "--buffer"]);
    let mut git = job.start(git, Some(requests.as_bytes()))?;
    for part in parts {
        job.proceed()?;
        let mut header = String::new();
        git.stdout.read_line(&mut header).map_err(|error| git.failure(error))?;
        if header.is_empty() {
            return Err(git.failure("it ended early"));
        }
        let size = header.split_once(" blob ").and_then(|(_, size)| size.trim().parse().ok());
        let Some(size) = size.filter(|size| *size <= MAX_PART_BYTES) else { return Ok(()) };
        // A line break follows the content.
        let mut bytes = vec![0; size + 1];
        git.stdout.read_exact(&mut bytes).map_err(|error| git.failure(error))?;
        if job.store.keep_part(&bytes[..size])? != part {
            return Ok(());
        }
    }
    git.finish()?;
    job.store.keep_outputs(parcel).map(drop)
}
