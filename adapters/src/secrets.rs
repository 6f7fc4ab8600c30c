//! Looking for secrets in files of any size.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};

use dispat_core::base::Mask;

/// How much is searched at once.
const WINDOW_BYTES: usize = 1 << 20;
/// How much of one window starts the next. A secret of one longer line could go unnoticed.
const OVERLAP_BYTES: usize = 64 << 10;

/// Notes the secrets in what is written to it.
pub(crate) struct Search<'a> {
    mask: &'a Mask,
    window: Vec<u8>,
    found: Found,
}

/// The secrets that a file holds. It has no `Debug`, so that none is logged.
#[derive(Default)]
pub(crate) struct Found(BTreeSet<Vec<u8>>);

impl<'a> Search<'a> {
    pub(crate) fn new(mask: &'a Mask) -> Self {
        Self { mask, window: Vec::new(), found: Found::default() }
    }

    pub(crate) fn finish(mut self) -> Found {
        self.search();
        self.found
    }

    fn search(&mut self) {
        self.found.0.extend(self.mask.secrets_in(&self.window).into_iter().map(Vec::from));
    }
}

impl Write for Search<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.window.extend(bytes);
        if self.window.len() >= WINDOW_BYTES {
            self.search();
            self.window.drain(..self.window.len() - OVERLAP_BYTES);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Found {
    /// The secrets of `mask` in all that `source` gives.
    pub(crate) fn of(mask: &Mask, mut source: impl Read) -> io::Result<Self> {
        let mut search = Search::new(mask);
        io::copy(&mut source, &mut search)?;
        Ok(search.finish())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has a secret that the `committed` version of the file lacks.
    pub(crate) fn adds_to(&self, committed: &Self) -> bool {
        !self.0.is_subset(&committed.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_across_two_windows_and_between_binary_bytes() {
        let mask = Mask::new(&[("NPM_TOKEN", "npm_4f9a1c77")].into_iter().collect());
        let mut search = Search::new(&mask);
        search.write_all(&[&vec![0xff; WINDOW_BYTES][..], b"npm_4f"].concat()).unwrap();
        search.write_all(b"9a1c77\xff").unwrap();
        assert!(!search.finish().is_empty());
        assert!(Found::of(&mask, &b"npm_4f9a1c7"[..]).unwrap().is_empty());
    }
}
