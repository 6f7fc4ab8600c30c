//! The files of a store that git knows nothing of. Each is named by its SHA-256.
//!
//! | Folder | Holds |
//! |---|---|
//! | `parts/` | the parts of parcels, and the messages of mailboxes that are no repository |
//! | `outputs/` | the list of parts of each set of outputs. It is written after those parts |

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use dispat_core::base::{Digest, ObjectId};
use dispat_core::ports::ShellError;
use tempfile::NamedTempFile;

use super::ObjectStore;
use crate::files::{failed, if_found, read_at_most, read_file_start};
use crate::parcels::{MAX_PARCEL_BYTES, Parcel};

pub(super) const PARTS: &str = "parts";
const OUTPUTS: &str = "outputs";

/// How the part of a parcel starts, which is a zstd frame.
const FRAME_START: [u8; 4] = zstd::zstd_safe::MAGICNUMBER.to_le_bytes();

impl ObjectStore {
    pub(super) fn part_path(&self, digest: ObjectId) -> PathBuf {
        self.0.dir.join(PARTS).join(digest.to_string())
    }

    pub(super) fn keep_part(&self, bytes: &[u8]) -> Result<ObjectId, ShellError> {
        self.keep_blob(PARTS, bytes)
    }

    pub(super) fn part(&self, digest: ObjectId) -> Result<Option<Vec<u8>>, ShellError> {
        let path = self.part_path(digest);
        if_found(fs::read(&path)).map_err(failed("read", &path))
    }

    /// Notes that the outputs of `parcel` are whole.
    pub(super) fn keep_outputs(&self, parcel: &Parcel) -> Result<ObjectId, ShellError> {
        self.keep_blob(OUTPUTS, &parcel.list())
    }

    pub(super) fn has_outputs(&self, digest: ObjectId) -> bool {
        self.0.dir.join(OUTPUTS).join(digest.to_string()).is_file()
    }

    /// The outputs of this `digest`, if they are here.
    pub(super) fn outputs(&self, digest: ObjectId) -> Result<Option<Parcel>, ShellError> {
        let path = self.0.dir.join(OUTPUTS).join(digest.to_string());
        let Some(list) = read_at_most(&path, MAX_PARCEL_BYTES)? else { return Ok(None) };
        let parcel = Parcel::from_list(&list).filter(|parcel| parcel.digest == digest);
        if parcel.is_none() {
            self.suspect();
        }
        Ok(parcel)
    }

    /// Removes the parts that no set of outputs has, which a capture or a fetch leaves if it fails.
    /// Messages stay. No other may be under way.
    pub(super) fn remove_stray_parts(&self) {
        let digests = |folder: &str| {
            let files = fs::read_dir(self.0.dir.join(folder)).into_iter().flatten().flatten();
            files.filter_map(|file| file.file_name().to_str()?.parse::<ObjectId>().ok())
        };
        let sets = digests(OUTPUTS).filter_map(|digest| self.outputs(digest).ok()?);
        let listed: BTreeSet<_> = sets.flat_map(|parcel| parcel.parts).collect();
        for digest in digests(PARTS).filter(|digest| !listed.contains(digest)) {
            let path = self.part_path(digest);
            if read_file_start(&path, FRAME_START.len()).is_ok_and(|start| start == FRAME_START) {
                let _ = fs::remove_file(path);
            }
        }
    }

    /// Nothing is synced. What a power cut damages fails its digest, and can be fetched again.
    fn keep_blob(&self, folder: &str, bytes: &[u8]) -> Result<ObjectId, ShellError> {
        let (folder, digest) = (self.0.dir.join(folder), Digest::of(bytes));
        let write = || -> io::Result<()> {
            fs::create_dir_all(&folder)?;
            let mut file = NamedTempFile::new_in(&folder)?;
            file.write_all(bytes)?;
            file.persist(folder.join(digest.to_string()))?;
            Ok(())
        };
        write().map_err(failed("write in", &folder))?;
        Ok(digest.into())
    }
}
