//! Whether one file is an edited version of another.

use std::collections::BTreeMap;

/// Larger files are not compared. They are hardly ever edited by hand.
const MAX_BYTES: usize = 1 << 20;

/// Whether the two have at least half of the larger one in common, which is git's measure for a rename.
pub(super) fn are_alike(old: &[u8], new: &[u8]) -> bool {
    if old.len().max(new.len()) > MAX_BYTES {
        return false;
    }
    let mut unmatched: BTreeMap<&[u8], usize> = BTreeMap::new();
    for piece in pieces(old) {
        *unmatched.entry(piece).or_default() += 1;
    }
    let mut shared = 0;
    for piece in pieces(new) {
        if let Some(count) = unmatched.get_mut(piece).filter(|count| **count > 0) {
            *count -= 1;
            shared += piece.len();
        }
    }
    let size = |content| pieces(content).map(<[u8]>::len).sum::<usize>();
    2 * shared >= size(old).max(size(new))
}

/// Lines without their indentation. A comma ends one too, for JSON that is written on one line.
fn pieces(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split(|byte| matches!(byte, b'\n' | b',')).map(<[u8]>::trim_ascii)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_alike_while_half_of_the_larger_is_shared() {
        assert!(are_alike(b"one\ntwo\n", b"  two\r\n  six\r\n"));
        assert!(are_alike(br#"{"name": "ui", "a": 1}"#, br#"{"name": "ui", "a": 2}"#));
        assert!(!are_alike(b"one\n", b"one\none\none\n"));
        assert!(!are_alike(b"", b"one\n"));
    }
}
