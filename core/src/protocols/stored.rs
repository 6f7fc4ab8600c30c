//! Documents that outlive the run which wrote them. Each is JSON with a `format` number, and one that
//! this version cannot read whole is never overwritten.

use std::fmt;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::RefName;
use crate::ports::{RemoteError, Timestamp};

/// Why a document was not read or written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// The store gave no answer. A write may have landed, and may yet.
    #[error(transparent)]
    Remote(#[from] RemoteError),
    /// The server's policy refuses the write, in these words.
    #[error("the store refuses the write: {0}")]
    Forbidden(String),
    /// The ref holds something else than was expected, and could not be read.
    #[error("somebody else has changed the ref, and it cannot be read: {0}")]
    Changed(RemoteError),
    /// Others kept changing the ref.
    #[error("{0} keeps changing; try again")]
    Contended(RefName),
    /// A later version of dispat wrote the document, in this format.
    #[error("{0} has format {1}, which is newer than this version of dispat; upgrade it")]
    Newer(RefName, u32),
    /// The ref holds something else than dispat keeps there.
    #[error("{0} is not a document of dispat's ({1}); find out who wrote it, then delete the ref")]
    Malformed(RefName, String),
}

impl StoreError {
    /// Whether another try may fare better.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Remote(RemoteError::Unreachable(_)) | Self::Changed(_) | Self::Contended(_)
        )
    }
}

/// Reads the document that `name` holds, unless its format is above `newest`.
pub(crate) fn parse<T: DeserializeOwned>(
    name: &RefName,
    document: &str,
    newest: u32,
) -> Result<T, StoreError> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let malformed =
        |error: serde_json::Error| StoreError::Malformed(name.clone(), error.to_string());
    match serde_json::from_str(document).map_err(malformed)? {
        Head { format } if format > newest => Err(StoreError::Newer(name.clone(), format)),
        Head { .. } => serde_json::from_str(document).map_err(malformed),
    }
}

/// The text of `body`, led by its `format`.
pub(crate) fn render(format: u32, body: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Document<'a, T> {
        format: u32,
        #[serde(flatten)]
        body: &'a T,
    }
    serde_json::to_string(&Document { format, body }).unwrap_or_default() + "\n"
}

/// A time of day in a document: RFC 3339, to the millisecond.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub Timestamp);

impl Moment {
    pub(crate) fn after(now: Timestamp, duration: Duration) -> Self {
        Self(now.checked_add(duration).unwrap_or(Timestamp::MAX))
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.0)
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map(Self).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Note {
        text: String,
    }

    #[test]
    fn a_newer_format_is_named_even_if_its_layout_is_unknown() {
        let (name, note) = (RefName::from("refs/x"), Note { text: "a".into() });
        assert_eq!(render(1, &note), "{\"format\":1,\"text\":\"a\"}\n");
        assert_eq!(parse(&name, &render(1, &note), 1), Ok(note));
        let newer = parse::<Note>(&name, r#"{"format":2,"text":[]}"#, 1);
        assert_eq!(newer, Err(StoreError::Newer(name.clone(), 2)));
        for foreign in ["", "{}", r#"{"format":1}"#] {
            assert!(matches!(parse::<Note>(&name, foreign, 1), Err(StoreError::Malformed(..))));
        }
    }
}
