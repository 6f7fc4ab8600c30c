//! The large files of a state, in parts. Hosted forges warn of a blob of 50 MB, and refuse one of 100 MB.
//!
//! Such a file travels as a folder of its name, which holds its parts in order.

use std::io::{self, BufRead, Read};

/// The size of every part but the last, and of the largest file that stays whole.
pub(super) const PART_BYTES: u64 = 32 << 20;

const PREFIX: &str = ":dispat-part-";

pub(super) fn name(number: usize) -> String {
    format!("{PREFIX}{number:06}")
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
