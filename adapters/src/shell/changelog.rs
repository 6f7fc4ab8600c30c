//! Reading and replacing a changelog. What goes where in it is the business of [`insert_entry`].

use std::fs;
use std::path::Path;

use dispat_core::model::workspace::ChangelogEntry;
use dispat_core::planning::notes::insert_entry;
use dispat_core::ports::{EntryOutcome, ShellError};

use crate::files::{failed, read_at_most};
use crate::{atomic_file, platform};

const MAX_CHANGELOG_BYTES: usize = 256 << 20;

/// Fails where [`write()`] would, and changes nothing.
pub(super) fn check(file: &Path) -> Result<(), ShellError> {
    read_at_most(file, MAX_CHANGELOG_BYTES)?;
    let target = atomic_file::follow_links(file).map_err(failed("write", file))?;
    let nearest = target.ancestors().skip(1).find(|above| above.symlink_metadata().is_ok());
    nearest.map_or(Ok(()), platform::check_writable).map_err(failed("write", file))
}

pub(super) fn write(file: &Path, entry: &ChangelogEntry) -> Result<EntryOutcome, ShellError> {
    let old = read_at_most(file, MAX_CHANGELOG_BYTES)?.unwrap_or_default();
    let Some(new) = insert_entry(&old, entry) else { return Ok(EntryOutcome::AlreadyThere) };
    let replace = || {
        atomic_file::follow_links(file)?.parent().map_or(Ok(()), fs::create_dir_all)?;
        atomic_file::replace(file, &new)
    };
    replace().map_err(failed("write", file))?;
    Ok(EntryOutcome::Written)
}
