//! Bytes as text, and the same text as the same bytes again.

use super::{FileError, Result};

/// How a file spells its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Encoding {
    scheme: &'static encoding_rs::Encoding,
    has_mark: bool,
}

impl Encoding {
    /// The text of a file in UTF-8, or in UTF-16 with a byte order mark. Line ends stay as they are.
    pub(crate) fn decode(bytes: &[u8]) -> Result<(Self, String)> {
        let (scheme, mark) = encoding_rs::Encoding::for_bom(bytes)
            .or_else(|| Some((declared_by_xml(bytes)?, 0)))
            .unwrap_or((encoding_rs::UTF_8, 0));
        let (text, is_malformed) = scheme.decode_without_bom_handling(&bytes[mark..]);
        match text.find(|c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER)) {
            Some(offset) => {
                let cause = format!("this is not {} text; save the file as UTF-8", scheme.name());
                Err(FileError::at(&text, offset, cause))
            }
            None => Ok((Self { scheme, has_mark: mark > 0 }, text.into_owned())),
        }
    }

    pub(crate) fn encode(self, text: &str) -> Vec<u8> {
        let text = [if self.has_mark { "\u{feff}" } else { "" }, text].concat();
        if self.scheme == encoding_rs::UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.scheme == encoding_rs::UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            self.scheme.encode(&text).0.into_owned()
        }
    }
}

/// The code page that an XML declaration names, as old POMs do with ISO-8859-1. Only those of one
/// byte a character are sure to give the same bytes back.
fn declared_by_xml(bytes: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    let declaration = bytes.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    let (_, rest) = std::str::from_utf8(declaration).ok()?.split_once("encoding")?;
    let label = rest.split(['"', '\'']).nth(1)?;
    encoding_rs::Encoding::for_label(label.as_bytes()).filter(|scheme| scheme.is_single_byte())
}
