//! The configuration's view of the real file system.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use dispat_core::config::{Entry, Files};

use crate::files::read_start;

const MAX_GITMODULES_BYTES: usize = 16 << 20;

/// [`Files`] on this machine's disks.
#[derive(Debug, Clone, Copy, Default)]
pub struct DiskFiles;

impl Files for DiskFiles {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        // No size is asked for, so that a pipe such as `--env-file <(...)` works.
        read_start(File::open(path)?, limit)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let entry = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok(Entry { is_folder: entry.file_type()?.is_dir(), name: entry.file_name() })
        };
        fs::read_dir(path)?.map(entry).collect()
    }

    fn is_folder(&self, path: &Path) -> io::Result<bool> {
        Ok(fs::metadata(path)?.is_dir())
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(path)
    }

    fn submodules(&self, path: &Path) -> io::Result<Vec<(String, String)>> {
        let file = gix::config::File::from_bytes_no_includes(
            &self.read(path, MAX_GITMODULES_BYTES)?,
            gix::config::file::Metadata::default(),
            gix::config::file::init::Options::default(),
        );
        let file = file.map_err(|error| io::Error::other(format!("{error:#}")))?;
        let sections = file.sections_by_name("submodule").into_iter().flatten();
        let declared = sections.filter_map(|section| {
            let name = section.header().subsection_name()?;
            Some((name.to_string(), section.value("path")?.to_string()))
        });
        Ok(declared.collect())
    }
}
