//! Replacing literal text, in files of no known format and of any encoding that ASCII is part of.

use memchr::memmem;

use super::{Effect, FileError, MAX_BYTES};

/// Text to find, and text to put in its place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Replacement {
    /// What is looked for.
    pub find: String,
    /// What is written.
    pub write: String,
}

/// What came of one [`Replacement`] in one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Replaced {
    /// Whether it was found, and differs from what is written.
    pub effect: Effect,
    /// How many occurrences changed.
    pub occurrences: usize,
}

impl Replacement {
    /// Replaces every occurrence in `bytes`.
    pub(crate) fn apply(&self, bytes: &mut Vec<u8>) -> Result<Replaced, FileError> {
        let idle = |effect| Ok(Replaced { effect, occurrences: 0 });
        if self.find.is_empty() || memmem::find(bytes, self.find.as_bytes()).is_none() {
            return idle(Effect::Missing);
        }
        if self.find == self.write {
            return idle(Effect::Skipped);
        }
        let (mut result, mut done, mut occurrences) = (Vec::with_capacity(bytes.len()), 0, 0);
        for at in memmem::find_iter(bytes, self.find.as_bytes()) {
            result.extend_from_slice(&bytes[done..at]);
            result.extend_from_slice(self.write.as_bytes());
            (done, occurrences) = (at + self.find.len(), occurrences + 1);
            if result.len() > MAX_BYTES {
                return Err(FileError::new("the replacements would grow the file past 16 MiB"));
            }
        }
        result.extend_from_slice(&bytes[done..]);
        *bytes = result;
        Ok(Replaced { effect: Effect::Applied, occurrences })
    }

    /// Whether `bytes` hold what this writes.
    pub(crate) fn is_done_in(&self, bytes: &[u8]) -> bool {
        !self.write.is_empty() && memmem::find(bytes, self.write.as_bytes()).is_some()
    }
}
