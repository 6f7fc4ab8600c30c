//! The one place where the bytes of a user's file become text, and that text the same bytes again.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

const BOM: &str = "\u{feff}";

/// The content of a file.
#[derive(Debug)]
pub struct Decoded {
    /// The text, without its byte order mark. Line ends are as in the file.
    pub text: String,
    /// How to write it back.
    pub encoding: Encoding,
}

/// How a file stores its text.
#[derive(Debug, Clone, Copy)]
pub struct Encoding {
    scheme: &'static encoding_rs::Encoding,
    has_bom: bool,
}

/// A file is binary, or is in an encoding that it does not name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not {expected} text; save the file as UTF-8")]
pub struct DecodeError {
    line: usize,
    expected: &'static str,
}

/// Reads a file in UTF-8, or in UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<Decoded, DecodeError> {
    decode_as(UTF_8, bytes)
}

/// Reads a commit message in the encoding that the `encoding` header of its commit names.
pub fn decode_labelled(label: &[u8], bytes: &[u8]) -> Option<String> {
    // Git cannot store UTF-16, and `output_encoding` takes that label for UTF-8.
    let scheme = encoding_rs::Encoding::for_label(label)?.output_encoding();
    Some(decode_as(scheme, bytes).ok()?.text)
}

fn decode_as(scheme: &'static encoding_rs::Encoding, bytes: &[u8]) -> Result<Decoded, DecodeError> {
    let (text, scheme, is_malformed) = scheme.decode(bytes);
    let is_not_text = |c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER);
    if let Some(offset) = text.find(is_not_text) {
        return Err(DecodeError { line: line_at(&text, offset), expected: scheme.name() });
    }
    let has_bom = bytes.starts_with(BOM.as_bytes());
    Ok(Decoded { text: text.into_owned(), encoding: Encoding { scheme, has_bom } })
}

impl Encoding {
    /// The bytes of `text` in this encoding.
    pub fn encode(self, text: &str) -> Vec<u8> {
        let utf16 = || BOM.encode_utf16().chain(text.encode_utf16());
        if self.scheme == UTF_16LE {
            utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.scheme == UTF_16BE {
            utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            [if self.has_bom { BOM } else { "" }, text].concat().into_bytes()
        }
    }
}

/// The number of the line that holds the byte at `offset`, from 1.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// The first line of `text`, and all below it.
pub(crate) fn first_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}
