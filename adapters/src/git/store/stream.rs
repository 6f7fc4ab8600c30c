//! A stream of bytes as the parts of a parcel.
//!
//! Each part is one zstd frame, so parts can be made, sent and checked side by side. zstd leaves a
//! block as it is where compressing it would gain nothing, and finds that out quickly.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Write};
use std::{mem, slice, thread};

use dispat_core::base::ObjectId;
use dispat_core::ports::ShellError;

use super::ObjectStore;
use crate::parcels::MAX_PARTS;

/// How much of the stream one part holds.
const CONTENT_BYTES: usize = 2 << 20;

/// The fastest of zstd's ordinary levels, which outruns most networks.
const LEVEL: i32 = 1;

/// How many parts are compressed while the next is filled.
const THREADS: usize = 3;

/// Stores what is written to it.
pub(super) struct PartWriter {
    store: ObjectStore,
    content: Vec<u8>,
    storing: VecDeque<thread::JoinHandle<Result<ObjectId, ShellError>>>,
    parts: Vec<ObjectId>,
}

impl PartWriter {
    pub(super) fn new(store: &ObjectStore) -> Self {
        let (content, storing, parts) = Default::default();
        Self { store: store.clone(), content, storing, parts }
    }

    /// The parts of all that was written.
    pub(super) fn finish(mut self) -> io::Result<Vec<ObjectId>> {
        if !self.content.is_empty() {
            self.start_part()?;
        }
        self.wait_until(0)?;
        Ok(mem::take(&mut self.parts))
    }

    fn start_part(&mut self) -> io::Result<()> {
        self.wait_until(THREADS - 1)?;
        if self.parts.len() + self.storing.len() == MAX_PARTS {
            return Err(io::Error::other("it is too large for a mailbox"));
        }
        let (store, content) = (self.store.clone(), mem::take(&mut self.content));
        let compress_and_store = move || {
            let frame = zstd::bulk::compress(&content, LEVEL);
            store.keep_part(&frame.map_err(|it| ShellError::file("write in", &store.0.dir, it))?)
        };
        self.storing.push_back(thread::Builder::new().spawn(compress_and_store)?);
        Ok(())
    }

    /// Waits until at most `left` parts are under way.
    fn wait_until(&mut self, left: usize) -> io::Result<()> {
        while self.storing.len() > left
            && let Some(oldest) = self.storing.pop_front()
        {
            let stored = oldest.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            self.parts.push(stored.map_err(io::Error::other)?);
        }
        Ok(())
    }
}

impl Write for PartWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.content.len() == CONTENT_BYTES {
            self.start_part()?;
        }
        let room = CONTENT_BYTES - self.content.len();
        let bytes = &bytes[..bytes.len().min(room)];
        self.content.reserve_exact(room);
        self.content.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for PartWriter {
    fn drop(&mut self) {
        // A part that arrived later could bring back a store that has been removed.
        self.storing.drain(..).for_each(|thread| drop(thread.join()));
    }
}

/// Reads the stream that some parts of a store hold. Anybody may have made them.
pub(super) struct PartReader<'a> {
    store: &'a ObjectStore,
    parts: slice::Iter<'a, ObjectId>,
    current: Box<dyn Read>,
}

impl<'a> PartReader<'a> {
    pub(super) fn new(store: &'a ObjectStore, parts: &'a [ObjectId]) -> Self {
        Self { store, parts: parts.iter(), current: Box::new(io::empty()) }
    }

    /// The same, from the byte at `offset`. Every part but the last is full, unless it is forged.
    pub(super) fn at(
        store: &'a ObjectStore,
        parts: &'a [ObjectId],
        offset: u64,
    ) -> io::Result<Self> {
        let before = usize::try_from(offset / CONTENT_BYTES as u64).unwrap_or(usize::MAX);
        let mut reader = Self::new(store, parts.get(before..).unwrap_or_default());
        io::copy(&mut reader.by_ref().take(offset % CONTENT_BYTES as u64), &mut io::sink())?;
        Ok(reader)
    }
}

impl Read for PartReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.current.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let Some(&digest) = self.parts.next() else { return Ok(0) };
            let mut frame = zstd::Decoder::new(File::open(self.store.part_path(digest))?)?;
            // A forged frame can ask for no more memory, and give no more bytes, than a part has.
            frame.window_log_max(CONTENT_BYTES.ilog2())?;
            self.current = Box::new(frame.take(CONTENT_BYTES as u64));
        }
    }
}
