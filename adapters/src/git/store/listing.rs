//! Reading a tree that anybody may have made. A few objects can spell billions of paths, so it is
//! read as a stream, and given up at the first limit.

use std::io::{BufRead, Read};

use dispat_core::base::ObjectId;
use dispat_core::model::outputs::{EntryKind, InvalidOutputs, Listed, Mode};
use dispat_core::model::workspace::Limits;
use dispat_core::ports::TransferError;
use gix::bstr::ByteSlice;
use gix::objs::Kind;

use super::job::Job;
use super::local_failure;
use super::parts::{self, PART_BYTES};
use crate::git::local::to_gix;

/// Far more than any file system takes for a path.
const MAX_RECORD_BYTES: u64 = 64 << 10;

/// What is left of the limits.
pub(super) struct Budget(pub(super) Limits);

impl Budget {
    /// Takes one file off it. A manifest is longer than the paths in it.
    pub(super) fn spend(&mut self, path: &str, size: u64) -> Result<(), InvalidOutputs> {
        let Limits { max_files: files, max_manifest_bytes: room, .. } = &mut self.0;
        *files = files.checked_sub(1).ok_or(InvalidOutputs::TooManyFiles)?;
        *room = room.checked_sub(path.len()).ok_or(InvalidOutputs::ManifestOversize)?;
        self.spend_bytes(size)
    }

    fn spend_bytes(&mut self, size: u64) -> Result<(), InvalidOutputs> {
        self.0.max_bytes =
            self.0.max_bytes.checked_sub(size).ok_or(InvalidOutputs::TooManyBytes)?;
        Ok(())
    }
}

/// The files and links of `tree`, each with its blob or those of its parts.
pub(super) fn list(
    job: &Job,
    tree: ObjectId,
    limits: &Limits,
) -> Result<Vec<(Listed, Vec<ObjectId>)>, TransferError> {
    if to_gix(&tree).is_empty_tree() {
        return Ok(Vec::new());
    }
    let has_tree = job.store.objects().and_then(|objects| objects.has(tree, Kind::Tree));
    if !has_tree.map_err(local_failure)? {
        return Err(InvalidOutputs::BytesMissing.into());
    }
    let git = job.store.git("ls-tree").args(["-r", "-t", "--long", "-z", &tree.to_string()]);
    let mut git = job.start(git, Some(b""))?;
    let (mut found, mut allowance, mut record) = (Vec::new(), Budget(*limits), Vec::new());
    // The folder that was just entered. Empty ones cost no allowance, so there must be none.
    let mut entered: Option<String> = None;
    loop {
        record.clear();
        let read = git.stdout.by_ref().take(MAX_RECORD_BYTES).read_until(0, &mut record);
        let length = read.map_err(|error| git.failure(error))?;
        let Some(record) = record.strip_suffix(b"\0") else {
            if length as u64 == MAX_RECORD_BYTES {
                return Err(InvalidOutputs::PathComponent.into());
            }
            break;
        };
        let (fields, path) = record.split_once_str("\t").ok_or(InvalidOutputs::EntryType)?;
        let path = str::from_utf8(path).map_err(|_| InvalidOutputs::PathComponent)?;
        if entered.take().is_some_and(|folder| !path.starts_with(&folder)) {
            return Err(InvalidOutputs::TreeExtra.into());
        }
        match parse(&fields.to_str_lossy(), path)? {
            Some((listed, blob)) => add(&mut found, &mut allowance, listed, blob)?,
            None => entered = Some(format!("{path}/")),
        }
    }
    job.proceed()?;
    // Git names the paths that it could not read, and refused content is never logged.
    git.finish().map_err(|_| InvalidOutputs::BytesMissing)?;
    if entered.is_some() { Err(InvalidOutputs::TreeExtra.into()) } else { Ok(found) }
}

/// Adds an entry to `found`, as a file of its own or as the next part of the last.
fn add(
    found: &mut Vec<(Listed, Vec<ObjectId>)>,
    allowance: &mut Budget,
    mut listed: Listed,
    blob: ObjectId,
) -> Result<(), InvalidOutputs> {
    match (parts::parse(&listed.path), found.last_mut()) {
        (Some((file, 0)), _) => listed.path.truncate(file.len()),
        (Some((file, number)), Some((whole, blobs)))
            if (file, number, listed.mode) == (&whole.path, blobs.len(), whole.mode)
                && whole.size == PART_BYTES * number as u64 =>
        {
            allowance.spend_bytes(listed.size)?;
            whole.size += listed.size;
            blobs.push(blob);
            return Ok(());
        }
        _ => {}
    }
    allowance.spend(&listed.path, listed.size)?;
    found.push((listed, vec![blob]));
    Ok(())
}

/// The entry with these `fields`, unless it is a folder.
fn parse(fields: &str, path: &str) -> Result<Option<(Listed, ObjectId)>, InvalidOutputs> {
    let fields: Vec<_> = fields.split_ascii_whitespace().collect();
    let [mode, _, blob, size] = fields[..] else { return Err(InvalidOutputs::EntryType) };
    let (kind, mode) = match mode {
        "040000" => return Ok(None),
        "100644" => (EntryKind::File, Mode::Plain),
        "100755" => (EntryKind::File, Mode::Executable),
        "120000" => (EntryKind::Symlink, Mode::Plain),
        "160000" => return Err(InvalidOutputs::Gitlink),
        _ => return Err(InvalidOutputs::Mode),
    };
    // Git gives no size for a blob that it lacks.
    let (Ok(size), Ok(blob)) = (size.parse(), blob.parse()) else {
        return Err(InvalidOutputs::BytesMissing);
    };
    Ok(Some((Listed { path: path.to_owned(), kind, mode, size }, blob)))
}
