//! What only YAML needs: documents, merge keys, and a guard for its scanner.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};

use super::{MAX_DEPTH, Node, NodeSeed, Object, Value};

const MANY_DOCUMENTS: &str = "the file holds more than one document; remove the --- above the text";

/// The text up to a little past the place where brackets, quoted or not, first pile up.
///
/// The YAML scanner reads a whole file before the visitor can refuse it, and takes the square of
/// the depth to do so. Trying this start alone first keeps the refusal quick.
pub(super) fn start_of_many_brackets(text: &str) -> Option<&str> {
    const SCANNER_LOOKAHEAD: usize = 2048;
    let mut depth = 0_usize;
    let at = text.bytes().position(|byte| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > 2 * MAX_DEPTH
    })?;
    Some(&text[..text.ceil_char_boundary(at + SCANNER_LOOKAHEAD)])
}

/// Reads the first YAML document. Empty ones may follow, since people close a file with `---`.
pub(super) fn only_document(seed: NodeSeed<'_>, text: &str) -> Result<Node, serde_yaml::Error> {
    let mut documents = serde_yaml::Deserializer::from_str(text);
    let node =
        documents.next().map_or_else(|| seed.visit_unit(), |first| seed.deserialize(first))?;
    documents.try_for_each(|later| later.deserialize_any(Nothing))?;
    Ok(node)
}

/// Accepts only an empty document.
struct Nothing;

impl<'de> Visitor<'de> for Nothing {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the end of the file")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<(), E> {
        Err(E::custom(MANY_DOCUMENTS))
    }

    fn visit_map<A: MapAccess<'de>>(self, _: A) -> Result<(), A::Error> {
        Err(de::Error::custom(MANY_DOCUMENTS))
    }
}

/// YAML's `<<`: an object's own keys win, then those of the earlier source.
pub(super) fn merge<E: de::Error>(members: &mut Object, source: Value) -> Result<(), E> {
    match source {
        Value::Object(source) => {
            for (key, node) in source {
                members.entry(key).or_insert(node);
            }
            Ok(())
        }
        Value::List(sources) => sources.into_iter().try_for_each(|node| merge(members, node.value)),
        _ => Err(E::custom("<< wants an object or a list of objects")),
    }
}
