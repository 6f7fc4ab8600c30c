//! Making a tree of source fit for a mailbox, and restoring it on a worker.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufRead, Read, Seek};
use std::sync::Arc;

use dispat_core::base::ObjectId;
use dispat_core::ports::ShellError;
use gix::bstr::{BString, ByteSlice};
use gix::objs::Tree;
use gix::objs::tree::{Editor, EntryKind};
use tempfile::NamedTempFile;

use super::job::Job;
use super::large_files::{self, Joined, PART_BYTES};
use super::local_failure;
use crate::files::failed;
use crate::git::local::{from_gix, to_gix};
use crate::git::objects::Item;
use crate::platform;
use crate::threads::locked;

/// An entry that cannot travel as it is.
#[derive(Debug, Clone, Copy)]
pub(super) enum Unfit {
    Submodule,
    Large(ObjectId, EntryKind),
}

/// What has been found out about trees and blobs. The states of one run differ in few of them.
#[derive(Debug, Default)]
pub(super) struct Known {
    unfit: BTreeMap<ObjectId, Arc<[(BString, Unfit)]>>,
    /// The folder of parts of each large blob.
    split: BTreeMap<(ObjectId, u16), ObjectId>,
    /// The blob of each folder of parts.
    joined: BTreeMap<ObjectId, ObjectId>,
}

/// The names in a folder that git tracks. A file has nothing below it.
#[derive(Debug, Default)]
pub(super) struct Tracked(pub(super) BTreeMap<OsString, Option<Self>>);

fn read(store: &gix::Repository, tree: ObjectId) -> Result<Tree, ShellError> {
    let found = store.find_tree(to_gix(&tree)).map_err(local_failure)?;
    Ok(found.decode().map_err(local_failure)?.into_owned())
}

/// The entries of `tree`, at any depth, that cannot travel as they are.
pub(super) fn unfit_entries(
    job: &Job,
    tree: ObjectId,
) -> Result<Vec<(BString, Unfit)>, ShellError> {
    Ok(find_unfit(job, &job.store.open().map_err(local_failure)?, tree)?.to_vec())
}

fn find_unfit(
    job: &Job,
    store: &gix::Repository,
    tree: ObjectId,
) -> Result<Arc<[(BString, Unfit)]>, ShellError> {
    if let Some(found) = locked(&job.store.0.known).unfit.get(&tree) {
        return Ok(Arc::clone(found));
    }
    job.proceed()?;
    let mut found = Vec::new();
    for entry in read(store, tree)?.entries {
        let (id, kind) = (from_gix(&entry.oid), entry.mode.kind());
        match kind {
            EntryKind::Commit => found.push((entry.filename, Unfit::Submodule)),
            // A partial clone may lack what its sparse checkout leaves out.
            _ if !store.has_object(entry.oid) => {}
            EntryKind::Tree => {
                let inside = |(path, unfit): &(BString, Unfit)| {
                    (BString::from([&entry.filename[..], b"/", path].concat()), *unfit)
                };
                found.extend(find_unfit(job, store, id)?.iter().map(inside));
            }
            _ if store.find_header(entry.oid).map_err(local_failure)?.size() > PART_BYTES => {
                found.push((entry.filename, Unfit::Large(id, kind)));
            }
            _ => {}
        }
    }
    Ok(Arc::clone(locked(&job.store.0.known).unfit.entry(tree).or_insert(found.into())))
}

/// Stores `blob` in parts, and gives their folder.
pub(super) fn split(job: &Job, blob: ObjectId, kind: EntryKind) -> Result<ObjectId, ShellError> {
    if let Some(folder) = locked(&job.store.0.known).split.get(&(blob, kind as u16)) {
        return Ok(*folder);
    }
    let mut whole = io::BufReader::new(to_file(job, &[blob])?);
    let (dir, mut items) = (&job.store.0.dir, Vec::new());
    while !whole.fill_buf().map_err(failed("read in", dir))?.is_empty() {
        let mut part = NamedTempFile::new_in(dir).map_err(failed("write in", dir))?;
        io::copy(&mut whole.by_ref().take(PART_BYTES), &mut part)
            .map_err(failed("write in", dir))?;
        items.push(Item { name: large_files::name(items.len()), kind, id: to_blob(job, &part)? });
    }
    let folder = job.store.objects().and_then(|it| it.write_tree(&items)).map_err(local_failure)?;
    locked(&job.store.0.known).split.insert((blob, kind as u16), folder);
    Ok(folder)
}

/// `tree` with each of `folders` in place of what it has at that path.
pub(super) fn with_folders(
    job: &Job,
    tree: ObjectId,
    folders: &[(BString, ObjectId)],
) -> Result<ObjectId, ShellError> {
    let store = job.store.open().map_err(local_failure)?;
    let mut editor = Editor::new(read(&store, tree)?, &store.objects, store.object_hash());
    for (path, folder) in folders {
        let names = path.split_str("/").map(ByteSlice::as_bstr);
        editor.upsert(names, EntryKind::Tree, to_gix(folder)).map_err(local_failure)?;
    }
    let written = editor.write(|tree| store.write_object(tree).map(gix::Id::detach));
    Ok(from_gix(&written.map_err(local_failure)?))
}

/// `tree` with its large files whole again, and the names in it.
pub(super) fn restore(job: &Job, tree: ObjectId) -> Result<(ObjectId, Tracked), ShellError> {
    let store = job.store.open().map_err(local_failure)?;
    restore_folder(job, &store, tree, read(&store, tree)?)
}

fn restore_folder(
    job: &Job,
    store: &gix::Repository,
    id: ObjectId,
    mut tree: Tree,
) -> Result<(ObjectId, Tracked), ShellError> {
    job.proceed()?;
    let (mut tracked, mut is_changed) = (Tracked::default(), false);
    for entry in &mut tree.entries {
        let mut below = entry.mode.is_commit().then(Tracked::default);
        if entry.mode.is_tree() {
            let (folder, inner) = (from_gix(&entry.oid), read(store, from_gix(&entry.oid))?);
            let restored = match inner.entries.first() {
                Some(first) if first.filename == large_files::name(0) => {
                    entry.mode = first.mode;
                    join(job, store, folder, &inner)?
                }
                _ => {
                    let (restored, names) = restore_folder(job, store, folder, inner)?;
                    below = Some(names);
                    restored
                }
            };
            is_changed |= restored != folder;
            entry.oid = to_gix(&restored);
        }
        tracked.0.insert(platform::path_from_bytes(&entry.filename).into(), below);
    }
    if !is_changed {
        return Ok((id, tracked));
    }
    // A folder sorts otherwise than a file of its name.
    tree.entries.sort();
    Ok((from_gix(&store.write_object(&tree).map_err(local_failure)?), tracked))
}

fn join(
    job: &Job,
    store: &gix::Repository,
    folder: ObjectId,
    parts: &Tree,
) -> Result<ObjectId, ShellError> {
    let known = locked(&job.store.0.known).joined.get(&folder).copied();
    if let Some(blob) = known.filter(|blob| store.has_object(to_gix(blob))) {
        return Ok(blob);
    }
    let parts: Vec<_> = parts.entries.iter().map(|part| from_gix(&part.oid)).collect();
    let blob = to_blob(job, &to_file(job, &parts)?)?;
    locked(&job.store.0.known).joined.insert(folder, blob);
    Ok(blob)
}

/// Writes `blobs` into one temporary file, which is ready to be read.
fn to_file(job: &Job, blobs: &[ObjectId]) -> Result<NamedTempFile, ShellError> {
    let dir = &job.store.0.dir;
    let mut file = NamedTempFile::new_in(dir).map_err(failed("write in", dir))?;
    let requests: Vec<_> = blobs.iter().map(|id| format!("{id}\n")).collect();
    let git = job.store.git("cat-file").args(["--batch", "--buffer"]);
    let mut git = job.start(git, Some(requests.concat().as_bytes()))?;
    let copied = io::copy(&mut Joined::new(&mut git.stdout, blobs.len()), &mut file);
    copied.and_then(|_| file.rewind()).map_err(|error| git.failure(error))?;
    git.finish().map(|()| file)
}

fn to_blob(job: &Job, file: &NamedTempFile) -> Result<ObjectId, ShellError> {
    let git = job.store.git("hash-object").setting("pack.compression", "0");
    let mut git =
        job.start(git.args(["-w", "--no-filters", "--"]).args([file.path()]), Some(b""))?;
    let mut id = String::new();
    git.stdout.read_line(&mut id).map_err(|error| git.failure(error))?;
    git.finish()?;
    id.trim().parse().map_err(|_| ShellError::Git("git hash-object named no blob".into()))
}
