//! The listing that a set of outputs starts with: one line of JSON, which the content of each file and
//! link follows in the same order. Anybody may have made it, so it is given up at the first limit.

use std::io::{self, BufRead, BufReader, Read, Write};

use dispat_core::base::ObjectId;
use dispat_core::model::outputs::{EntryKind, File, InvalidOutputs, Listed, Mode};
use dispat_core::model::workspace::Limits;
use dispat_core::ports::TransferError;
use serde::{Deserialize, Serialize};

use super::ObjectStore;
use super::stream::PartReader;

#[derive(Serialize, Deserialize)]
struct Entry {
    path: String,
    #[serde(rename = "type")]
    kind: EntryKind,
    mode: Mode,
    size: u64,
}

/// What is left of the limits.
pub(super) struct Budget(pub(super) Limits);

impl Budget {
    /// Takes one file off it. A manifest is longer than the paths in it.
    pub(super) fn spend(&mut self, path: &str, size: u64) -> Result<(), InvalidOutputs> {
        let Limits { max_files: files, max_bytes: bytes, max_manifest_bytes: room } = &mut self.0;
        *files = files.checked_sub(1).ok_or(InvalidOutputs::TooManyFiles)?;
        *room = room.checked_sub(path.len()).ok_or(InvalidOutputs::ManifestOversize)?;
        *bytes = bytes.checked_sub(size).ok_or(InvalidOutputs::TooManyBytes)?;
        Ok(())
    }
}

pub(super) fn write(stream: &mut impl Write, files: &[File]) -> io::Result<()> {
    stream.write_all(&line_of(files)?)
}

fn line_of(files: &[File]) -> io::Result<Vec<u8>> {
    let entry =
        |it: &File| Entry { path: it.path.clone(), kind: it.kind, mode: it.mode, size: it.size };
    let mut line = serde_json::to_vec(&files.iter().map(entry).collect::<Vec<_>>())?;
    line.push(b'\n');
    Ok(line)
}

/// The files and links of `outputs`.
pub(super) fn list(
    store: &ObjectStore,
    outputs: ObjectId,
    limits: &Limits,
) -> Result<Vec<Listed>, TransferError> {
    let parcel = store.outputs(outputs)?.ok_or(InvalidOutputs::BytesMissing)?;
    // A manifest says more of each file than a listing does.
    let line = read_line(&mut PartReader::new(store, &parcel.parts), limits.max_manifest_bytes)?;
    let entries: Vec<Entry> =
        serde_json::from_slice(&line).map_err(|_| InvalidOutputs::BytesMissing)?;
    let mut allowance = Budget(*limits);
    let listed = entries.into_iter().map(|Entry { path, kind, mode, size }| {
        allowance.spend(&path, size)?;
        Ok(Listed { path, kind, mode, size })
    });
    listed.collect()
}

/// The length of the listing that `stream` starts with, which has to be that of `files`.
pub(super) fn length(stream: &mut PartReader<'_>, files: &[File]) -> Result<u64, InvalidOutputs> {
    let expected = line_of(files).unwrap_or_default();
    let is_same = read_line(stream, expected.len()).is_ok_and(|line| line == expected);
    if is_same { Ok(expected.len() as u64) } else { Err(InvalidOutputs::TreeMissing) }
}

fn read_line(stream: &mut PartReader<'_>, limit: usize) -> Result<Vec<u8>, InvalidOutputs> {
    let mut line = Vec::new();
    let read = BufReader::new(stream.take(limit as u64)).read_until(b'\n', &mut line);
    match read {
        Ok(_) if line.ends_with(b"\n") => Ok(line),
        Ok(length) if length == limit => Err(InvalidOutputs::ManifestOversize),
        _ => Err(InvalidOutputs::BytesMissing),
    }
}
