//! The name of a lock, and the ref that it is kept under.

use std::cell::Cell;
use std::fmt;

use crate::base::{Digest, Mask, expand};

/// With what is added to it, the longest key still fits a file name.
const MAX_BYTES: usize = 200;

/// One to 200 of the characters `A-Za-z0-9._-`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Key(String);

/// Why a text is no key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    /// Nothing is left of it.
    #[error("is empty")]
    Empty,
    /// It would not fit a file name.
    #[error("is longer than {MAX_BYTES} characters")]
    TooLong,
    /// It has a character that a key may not.
    #[error(
        "may hold only letters, digits, `.`, `_` and `-`; give it as a list to have others replaced"
    )]
    Unsafe,
    /// A part has a secret in it. Masked, it would name another lock wherever that secret is not set.
    #[error(
        "holds the value of a secret variable, and anybody can read a key; leave that part out, or rename the variable if it is no secret"
    )]
    Secret,
}

fn is_safe(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._-".contains(c)
}

impl Key {
    /// `text` as it is.
    pub fn literal(text: &str) -> Result<Self, KeyError> {
        match text.len() {
            _ if !text.chars().all(is_safe) => Err(KeyError::Unsafe),
            0 => Err(KeyError::Empty),
            1..=MAX_BYTES => Ok(Self(text.into())),
            _ => Err(KeyError::TooLong),
        }
    }

    /// Joins the `parts` that are not empty with `-`, and puts `_` for each character that is not safe.
    ///
    /// ```
    /// # use dispat_core::{base::Mask, model::key::Key};
    /// let key = Key::from_parts(&["deploy", "", "@acme/ui"], &Mask::default());
    /// assert_eq!(key, Key::literal("deploy-_acme_ui"));
    /// ```
    pub fn from_parts(parts: &[impl AsRef<str>], mask: &Mask) -> Result<Self, KeyError> {
        if parts.iter().any(|part| mask.finds_secret(part.as_ref())) {
            return Err(KeyError::Secret);
        }
        // All that is left to mask is the user of a URL, which goes in the same way everywhere.
        Self::literal(&Self::join(parts.iter().map(|part| mask.apply_to_record(part.as_ref()))).0)
    }

    /// The same for parts in which `$NAME` stands for what `lookup` gives.
    pub(crate) fn from_templates<'v>(
        parts: &[String],
        lookup: impl Fn(&str) -> Option<&'v str>,
        mask: &Mask,
    ) -> Result<Self, KeyError> {
        // A password that is an ordinary word can be told only by the name of its variable.
        let names_secret = Cell::new(false);
        let lookup = |name: &str| {
            let value = lookup(name)?;
            names_secret.set(names_secret.get() || mask.is_secret_by_name(name, value));
            Some(value)
        };
        let parts: Vec<_> = parts.iter().map(|part| expand(part, lookup)).collect();
        if names_secret.get() {
            return Err(KeyError::Secret);
        }
        Self::from_parts(&parts, mask)
    }

    /// The same, whatever the length and the content.
    pub(crate) fn join(parts: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let safe = parts.into_iter().map(|part| part.as_ref().replace(|c| !is_safe(c), "_"));
        Self(safe.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-"))
    }

    /// The key as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The last part of its ref. Git forbids some places for a dot, and some file systems ignore
    /// case, so a key with either is told from the others by a hash.
    pub(crate) fn segment(&self) -> String {
        let mut plain = self.0.to_ascii_lowercase().replace('.', "_");
        plain.truncate(MAX_BYTES);
        if plain == self.0 && !plain.is_empty() {
            return plain;
        }
        format!("{plain}+{:.32}", Digest::of(&self.0).to_string())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
