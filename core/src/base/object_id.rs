//! The digest that names a commit, a stored document, a message or a set of files.

use std::fmt;
use std::str::FromStr;

/// A SHA-1 or SHA-256 hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    bytes: [u8; 32],
    len: u8,
}

/// Text that is not 40 or 64 hex digits.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("an object id is 40 or 64 hex digits")]
pub struct InvalidObjectId;

impl ObjectId {
    /// Takes a hash of 20 or 32 bytes.
    pub fn from_bytes(hash: &[u8]) -> Result<Self, InvalidObjectId> {
        let Ok(len @ (20 | 32)) = u8::try_from(hash.len()) else { return Err(InvalidObjectId) };
        let mut bytes = [0; 32];
        bytes[..hash.len()].copy_from_slice(hash);
        Ok(Self { bytes, len })
    }

    /// The raw hash.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }

    /// The first twelve digits, which is how logs and notes name a commit.
    pub fn short(&self) -> String {
        format!("{self:.12}")
    }
}

impl From<[u8; 32]> for ObjectId {
    fn from(bytes: [u8; 32]) -> Self {
        Self { bytes, len: 32 }
    }
}

impl FromStr for ObjectId {
    type Err = InvalidObjectId;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        let Ok(digits @ (40 | 64)) = u8::try_from(hex.len()) else { return Err(InvalidObjectId) };
        let mut bytes = [0; 32];
        for (at, digit) in hex.chars().enumerate() {
            let value = digit.to_digit(16).and_then(|value| u8::try_from(value).ok());
            bytes[at / 2] = bytes[at / 2] << 4 | value.ok_or(InvalidObjectId)?;
        }
        Ok(Self { bytes, len: digits / 2 })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
        let hex: String =
            self.as_bytes().iter().flat_map(|b| [digit(b >> 4), digit(b & 15)]).collect();
        f.pad(&hex)
    }
}

impl serde::Serialize for ObjectId {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for ObjectId {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}

impl fmt::Debug for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_hash_sizes_read_back() {
        for hex in ["0123456789abcdef0123".repeat(2), "0123456789abcdef".repeat(4)] {
            let id: ObjectId = hex.parse().unwrap();
            assert_eq!(id.to_string(), hex);
            assert_eq!(id.short(), "0123456789ab");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in [String::new(), "a".repeat(39), "g".repeat(40), "é".repeat(20)] {
            assert_eq!(text.parse::<ObjectId>(), Err(InvalidObjectId));
        }
    }
}
