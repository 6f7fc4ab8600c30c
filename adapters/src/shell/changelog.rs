//! Reading and replacing a changelog. What goes where in it is the business of [`insert_entry`].

use std::path::Path;
use std::{fs, io};

use dispat_core::formats::text::{Decoded, decode};
use dispat_core::model::workspace::ChangelogEntry;
use dispat_core::planning::notes::insert_entry;
use dispat_core::ports::{EntryOutcome, ShellError};

use crate::files::{failed, read_at_most};
use crate::{atomic_file, platform};

const MAX_CHANGELOG_BYTES: usize = 256 << 20;

/// Fails where [`write()`] would, and changes nothing.
pub(super) fn check(file: &Path) -> Result<(), ShellError> {
    read(file)?;
    let target = atomic_file::follow_links(file).map_err(failed("write", file))?;
    let nearest = target.ancestors().skip(1).find(|above| above.symlink_metadata().is_ok());
    nearest.map_or(Ok(()), platform::check_writable).map_err(failed("write", file))
}

pub(super) fn write(file: &Path, entry: &ChangelogEntry) -> Result<EntryOutcome, ShellError> {
    let old = read(file)?;
    let Some(new) = insert_entry(&old.text, entry) else { return Ok(EntryOutcome::AlreadyThere) };
    let replace = || {
        atomic_file::follow_links(file)?.parent().map_or(Ok(()), fs::create_dir_all)?;
        atomic_file::replace(file, &old.encoding.encode(&new))
    };
    replace().map_err(failed("write", file))?;
    Ok(EntryOutcome::Written)
}

/// A changelog that does not exist is an empty one.
fn read(file: &Path) -> Result<Decoded, ShellError> {
    let bytes = read_at_most(file, MAX_CHANGELOG_BYTES)?.unwrap_or_default();
    decode(&bytes).map_err(io::Error::other).map_err(failed("read", file))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry() -> ChangelogEntry {
        ChangelogEntry {
            package: "ui".into(),
            file: "CHANGELOG.md".into(),
            title: String::new(),
            tag: "v2".into(),
            text: "## v2 (été)\n".into(),
            ..ChangelogEntry::default()
        }
    }

    #[test]
    fn a_changelog_keeps_its_encoding_and_its_byte_order_mark() {
        let encodings: [fn(&str) -> Vec<u8>; 3] = [
            |text| text.into(),
            |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        for encoded in encodings {
            fs::write(&file, encoded("\u{feff}## 1.0.0 é\r\n")).unwrap();
            assert_eq!(write(&file, &entry()).unwrap(), EntryOutcome::Written);
            assert_eq!(write(&file, &entry()).unwrap(), EntryOutcome::AlreadyThere);
            let expected = encoded("\u{feff}## v2 (été)\r\n\r\n## 1.0.0 é\r\n");
            assert_eq!(fs::read(&file).unwrap(), expected);
        }
    }

    #[test]
    fn a_changelog_that_is_not_text_fails_the_check_and_keeps_its_bytes() {
        let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        for (bytes, cause) in [
            (&b"# Log\n\xe9"[..], "line 2 is not UTF-8 text; save the file as UTF-8"),
            (b"#\0\n\0", "line 1 is not UTF-8 text"),
            (b"\xff\xfe#\0\n", "line 1 is not UTF-16LE text"),
        ] {
            fs::write(&file, bytes).unwrap();
            for error in [check(&file).unwrap_err(), write(&file, &entry()).unwrap_err()] {
                assert!(error.to_string().contains(cause), "{error}");
            }
            assert_eq!(fs::read(&file).unwrap(), bytes);
        }
    }
}
