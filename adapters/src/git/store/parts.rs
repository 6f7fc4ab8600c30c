//! Large files in parts. Hosted forges warn of a blob of 50 MB, and refuse one of 100 MB.
//!
//! Such a file travels as a folder of its name, which holds its parts in order. Their names have a
//! colon, as no output may.

use std::io::{self, BufRead, Read, Write};

/// The size of every part but the last, and of the largest file that stays whole.
pub(super) const PART_BYTES: u64 = 32 << 20;

const PREFIX: &str = ":dispat-part-";

pub(super) fn name(number: usize) -> String {
    format!("{PREFIX}{number:06}")
}

/// The file that `path` is a part of, and the number of that part.
pub(super) fn parse(path: &str) -> Option<(&str, usize)> {
    let (file, part) = path.rsplit_once('/')?;
    let number = part.strip_prefix(PREFIX)?.parse().ok()?;
    (part == name(number)).then_some((file, number))
}

/// Gives `git fast-import` the content of one file, with the command for each blob before it.
pub(super) struct Importer<'a, W> {
    stream: &'a mut W,
    mode: &'a str,
    /// In the importer's quoting.
    path: String,
    size: u64,
    written: u64,
}

impl<'a, W: Write> Importer<'a, W> {
    /// `path` has been checked, and so holds no backslash.
    pub(super) fn start(
        stream: &'a mut W,
        mode: &'a str,
        path: &str,
        size: u64,
    ) -> io::Result<Self> {
        let path = path.replace('"', "\\\"").replace('\n', "\\n");
        let mut importer = Self { stream, mode, path, size, written: 0 };
        importer.start_blob().map(|()| importer)
    }

    fn start_blob(&mut self) -> io::Result<()> {
        let Self { mode, size, written, .. } = *self;
        let path = &self.path;
        let number = usize::try_from(written / PART_BYTES).map_err(io::Error::other)?;
        let part = if size > PART_BYTES { format!("/{}", name(number)) } else { String::new() };
        let length = PART_BYTES.min(size - written);
        write!(self.stream, "M {mode} inline \"{path}{part}\"\ndata {length}\n")
    }
}

impl<W: Write> Write for Importer<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = usize::try_from(PART_BYTES - self.written % PART_BYTES).unwrap_or(usize::MAX);
        let bytes = &bytes[..bytes.len().min(room)];
        self.stream.write_all(bytes)?;
        self.written += bytes.len() as u64;
        if bytes.len() == room && self.written < self.size {
            self.start_blob()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

/// Reads the next blobs that `git cat-file --batch` gives as one file.
pub(super) struct Joined<R> {
    batch: R,
    blobs_left: usize,
    bytes_left: u64,
}

impl<R: BufRead> Joined<R> {
    pub(super) fn new(batch: R, blobs: usize) -> Self {
        Self { batch, blobs_left: blobs, bytes_left: 0 }
    }
}

impl<R: BufRead> Read for Joined<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.bytes_left == 0 && self.blobs_left > 0 {
            // A line break follows the content of the blob before.
            let mut lines = self.batch.by_ref().lines();
            let header = lines.find(|line| !line.as_ref().is_ok_and(String::is_empty));
            let header = header.transpose()?.unwrap_or_default();
            let size = header.split_once(" blob ").and_then(|(_, size)| size.parse().ok());
            self.bytes_left = size.ok_or_else(|| io::Error::other("a blob is missing"))?;
            self.blobs_left -= 1;
        }
        let length = self.batch.by_ref().take(self.bytes_left).read(buffer)?;
        self.bytes_left -= length as u64;
        Ok(length)
    }
}
