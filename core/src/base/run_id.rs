//! The short form of a run's id.

use super::name::RunId;

/// How many hex digits the id of a run of dispat has.
const WHOLE: usize = 32;
/// How many of them people are shown.
const SHORT: usize = 12;

impl RunId {
    /// Whether it is a whole id as dispat makes them. Other clients of a lock server choose their own.
    pub fn is_whole(&self) -> bool {
        self.as_str().len() == WHOLE && self.as_str().bytes().all(|it| it.is_ascii_hexdigit())
    }

    /// The start of an id that dispat has made, and all of any other.
    pub fn short(&self) -> &str {
        if self.is_whole() { &self.as_str()[..SHORT] } else { self.as_str() }
    }

    /// Whether `text` is this id, its short form, or anything between the two.
    ///
    /// ```
    /// # use dispat_core::base::RunId;
    /// let id = RunId::new("69d0bddc29f98fc9a896f88ede62cc1b");
    /// assert!(id.answers_to("69d0bddc29f9") && !id.answers_to("69d0"));
    /// assert!(!RunId::new("build-1234567890").answers_to("build-123456789"));
    /// ```
    pub fn answers_to(&self, text: &str) -> bool {
        self.as_str().starts_with(text) && text.starts_with(self.short())
    }
}
