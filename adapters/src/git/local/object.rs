//! The few fields that dispat needs of a commit and of a tag.
//!
//! Old histories hold authors without an address, dates that are no numbers and tags without a
//! tagger. Git reads them all, so this parser insists only on the ids, and like git takes a date
//! that it cannot read for 0.

use std::rc::Rc;

use dispat_core::formats::text::decode_labelled;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::Kind;

/// Any object, as it is stored.
#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) kind: Kind,
    pub(crate) data: Rc<Vec<u8>>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Commit {
    pub(crate) id: ObjectId,
    pub(crate) tree: ObjectId,
    pub(crate) parents: Vec<ObjectId>,
    /// The committer's date, in Unix seconds.
    pub(crate) time: i64,
    /// Converted to UTF-8 if the commit names its encoding and keeps to it, else as stored.
    pub(crate) message: Vec<u8>,
    /// The name of its author.
    pub(crate) author: Box<str>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Tag {
    pub(super) target: ObjectId,
    pub(super) kind: Kind,
    /// The tagger's date, in Unix seconds.
    pub(super) time: i64,
}

impl Commit {
    pub(super) fn parse(id: ObjectId, data: &[u8]) -> Option<Self> {
        let mut headers = Headers(data);
        let (b"tree", tree) = headers.next()? else { return None };
        let tree = ObjectId::from_hex(tree).ok()?;
        let (mut parents, mut time, mut encoding) = (Vec::new(), None, None);
        let mut author = None;
        for (key, value) in &mut headers {
            match key {
                b"parent" if time.is_none() => parents.push(ObjectId::from_hex(value).ok()?),
                b"author" => author = author.or(Some(split_at_byte(value, b'<').0.trim_ascii())),
                b"committer" => time = time.or(Some(seconds(value))),
                b"encoding" => encoding = encoding.or(Some(value)),
                _ => {}
            }
        }
        let stored = headers.0;
        let converted = encoding.and_then(|label| decode_labelled(label, stored));
        let message = converted.map_or_else(|| stored.to_vec(), String::into_bytes);
        let author = author.unwrap_or_default();
        let converted = encoding.and_then(|label| decode_labelled(label, author));
        let author = converted.map_or_else(|| author.to_str_lossy().into(), Into::into);
        Some(Self { id, tree, parents, time: time.unwrap_or(0), message, author })
    }
}

impl Tag {
    pub(super) fn parse(data: &[u8]) -> Option<Self> {
        let mut headers = Headers(data);
        let ((b"object", target), (b"type", kind)) = (headers.next()?, headers.next()?) else {
            return None;
        };
        let tagger = headers.find(|(key, _)| *key == b"tagger");
        Some(Self {
            target: ObjectId::from_hex(target).ok()?,
            kind: Kind::from_bytes(kind).ok()?,
            time: tagger.map_or(0, |(_, signature)| seconds(signature)),
        })
    }
}

/// The `key value` lines that open an object. Once they end, what is left is the message.
///
/// The further lines of a long value begin with a space, and so have an empty key.
struct Headers<'a>(&'a [u8]);

impl<'a> Iterator for Headers<'a> {
    type Item = (&'a [u8], &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let (line, rest) = split_at_byte(self.0, b'\n');
        self.0 = rest;
        (!line.is_empty()).then(|| split_at_byte(line, b' '))
    }
}

fn split_at_byte(bytes: &[u8], separator: u8) -> (&[u8], &[u8]) {
    bytes.find_byte(separator).map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + 1..]))
}

/// The date in `Name <address> 1700000000 +0100`.
fn seconds(signature: &[u8]) -> i64 {
    let date = signature.rfind_byte(b'>').map_or(&[][..], |at| &signature[at + 1..]);
    let digits = date.trim_ascii_start().iter().take_while(|byte| byte.is_ascii_digit());
    digits.fold(0, |sum: i64, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "1111111111111111111111111111111111111111";

    fn commit(headers: &str, message: &[u8]) -> Option<Commit> {
        let data = [format!("tree {ID}\n{headers}\n").as_bytes(), message].concat();
        Commit::parse(ID.parse().unwrap(), &data)
    }

    #[test]
    fn a_signature_is_not_read_as_headers_or_as_the_message() {
        let headers = format!("committer A <a> 7 +0000\ngpgsig begin\n \n parent {ID}\n end\n");
        let signed = commit(&headers, b"fix: a\n\nbody\n").unwrap();
        assert_eq!((signed.parents.len(), signed.time), (0, 7));
        assert_eq!(signed.message, b"fix: a\n\nbody\n");
    }

    #[test]
    fn the_author_is_a_name_in_the_encoding_of_the_commit() {
        assert_eq!(&*commit("author Zoë Q <z@x.test> 7 +0000\n", b"").unwrap().author, "Zoë Q");
        let tree = format!("tree {ID}\n");
        let old = [tree.as_bytes(), b"author Zo\xeb <z> 7\nencoding latin1\n\n"];
        assert_eq!(&*Commit::parse(ID.parse().unwrap(), &old.concat()).unwrap().author, "Zoë");
    }

    #[test]
    fn a_date_that_cannot_be_read_is_zero() {
        for (signature, time) in [
            ("A <a> 1700000000 +0100", 1_700_000_000),
            ("A <a> <b>  5 +051800", 5),
            ("A 12", 0),
            ("A <a> soon", 0),
            ("A <a> 99999999999999999999999 +0000", i64::MAX),
        ] {
            assert_eq!(commit(&format!("committer {signature}\n"), b"").unwrap().time, time);
        }
    }

    #[test]
    fn malformed_ids_are_refused() {
        assert_eq!(commit("parent 12\n", b""), None);
        assert_eq!(Commit::parse(ID.parse().unwrap(), b""), None);
        assert_eq!(Tag::parse(b"object 12\ntype commit\n"), None);
    }

    #[test]
    fn a_message_is_converted_from_the_encoding_it_names() {
        for (label, stored, read) in [
            ("ISO-8859-1", &b"caf\xe9"[..], "café"),
            ("windows-1252", b"\x80", "€"),
            ("KOI8-R", b"\xc4\xc1", "да"),
            ("Shift_JIS", b"\x93\xfa", "日"),
            ("EUC-JP", b"\xc6\xfc", "日"),
            ("ISO-2022-JP", b"\x1b$BF|\x1b(B", "日"),
        ] {
            let message = commit(&format!("encoding {label}\n"), stored).unwrap().message;
            assert_eq!(message.as_bstr(), read, "{label}");
        }
    }

    #[test]
    fn a_message_that_cannot_be_converted_stays_as_stored() {
        for headers in ["", "encoding klingon\n", "encoding UTF-8\n", "encoding EUC-JP\n"] {
            assert_eq!(commit(headers, b"caf\xe9").unwrap().message, b"caf\xe9", "{headers}");
        }
    }

    #[test]
    fn a_tag_needs_no_tagger() {
        let data = format!("object {ID}\ntype commit\ntag v1\n\ntagger A <a> 5 +0000\n");
        assert_eq!(Tag::parse(data.as_bytes()).unwrap().time, 0);
    }
}
