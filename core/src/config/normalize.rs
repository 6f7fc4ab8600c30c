//! The one pass between a document, in which every `$ref` is already replaced, and serde.
//!
//! It follows the [`Shape`] of a type and rewrites the spellings that dispat accepts to the one that
//! serde expects: keys in any case, nulls and empty text for an unset key, one item for a list, and
//! numbers, flags and text for each other. A bad value does not stop it. Unknown keys are reported
//! first, because a misspelt key is the usual cause of a missing one, and else the first error by key.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json, json};

use super::document::Document;
use super::error::{ConfigError, Result, did_you_mean};
use super::shape::{Key, Kind, Section, Shape, unknown_word};
use super::spanned::{self, Place};
use super::syntax::{Node, Object, Origin, Value, is_absent};

/// Finding a key's line takes a pass over its file, so only this many unknown keys get theirs.
const MOST_LINES: usize = 8;
const MOST_UNKNOWN_KEYS: usize = 100;
/// Each place below a name repeats it, so a longer one is cut short there.
const LONGEST_NAME: usize = 256;

/// Reads `document` as a `T`, whose shape is `shape`. Messages call its top level `label`.
pub(super) fn read<T: DeserializeOwned>(
    document: &Document,
    shape: &Shape,
    label: String,
) -> Result<T> {
    let mut pass = Normalizer::default();
    let top = Place {
        owner: String::new(),
        key: label,
        written: Value::Null,
        origin: document.top.origin.clone(),
        code: None,
    };
    let data = pass.value(&document.top, shape, top);
    if !pass.unknown_keys.is_empty() {
        let top_keys = if let Kind::Section(top) = &shape.kind { &top.keys[..] } else { &[] };
        return Err(unknown_keys_error(&pass.unknown_keys, document, top_keys));
    }
    match pass.first_error {
        Some(error) => Err(error),
        None => spanned::deserialize(data, pass.places),
    }
}

#[derive(Default)]
struct Normalizer {
    places: Vec<Place>,
    unknown_keys: Vec<UnknownKey>,
    first_error: Option<ConfigError>,
}

struct UnknownKey {
    parent: String,
    name: String,
    origin: Origin,
    suggestion: String,
}

impl Normalizer {
    /// The normal form of `node`, or null if it has an error.
    fn value(&mut self, node: &Node, shape: &Shape, mut place: Place) -> Json {
        place.code = shape.code.or(place.code);
        match self.convert(node, shape, &place) {
            Ok(value) if shape.is_spanned => self.spanned(value, place),
            Ok(value) => value,
            Err(error) => {
                self.first_error.get_or_insert(error);
                Json::Null
            }
        }
    }

    fn spanned(&mut self, value: Json, place: Place) -> Json {
        self.places.push(place);
        Json::from_iter([("value", value), ("place", json!(self.places.len() - 1))])
    }

    fn convert(&mut self, node: &Node, shape: &Shape, place: &Place) -> Result<Json> {
        Ok(match &shape.kind {
            Kind::Any => Json::Null,
            Kind::Text => text(place)?.into(),
            Kind::Flag => flag(place)?.into(),
            Kind::Number { least, most } => number(place, *least, *most)?.into(),
            Kind::Word(words) => match text(place)? {
                word if words.contains(&word) => word.into(),
                word => return Err(place.error_of_owner(unknown_word(&place.key, &word, words))),
            },
            Kind::List(item) => self.list(node, item, place),
            Kind::Map(value) => {
                let mut members = fold_case(object(node, shape, place)?.iter(), place)?;
                members.retain(|_, (_, node)| shape.keeps_null || !is_absent("", node));
                self.map(members, value, place)
            }
            Kind::Section(section) => self.section(object(node, shape, place)?, section, place)?,
            Kind::Either(choices) => {
                let choice = choices.iter().find(|choice| fits(&node.value, &choice.kind));
                self.value(node, choice.unwrap_or(&choices[0]), place.clone())
            }
        })
    }

    /// Lone text is split at commas if the items are single values.
    fn list(&mut self, node: &Node, item: &Shape, place: &Place) -> Json {
        let splits = matches!(item.kind, Kind::Text | Kind::Word(_) | Kind::Number { .. });
        let origin = &node.origin;
        let part =
            |text: &str| Node { value: Value::Text(text.trim().into()), origin: origin.clone() };
        let nodes: &[Node] = match &node.value {
            Value::List(nodes) => nodes,
            Value::Text(text) if splits && text.is_empty() => &[],
            Value::Text(text) if splits => &text.split(',').map(part).collect::<Vec<_>>(),
            _ => std::slice::from_ref(node),
        };
        let place_of = |node, index| child(place, node, format!("{}[{index}]", place.key));
        let value = |(index, node)| self.value(node, item, place_of(node, index));
        nodes.iter().enumerate().map(value).collect()
    }

    /// Pairs of a name and its value, as `Named` reads them.
    fn map(&mut self, members: Members<'_>, shape: &Shape, place: &Place) -> Json {
        let pair = |(name, node): (&str, &Node)| {
            let shown = &name[..name.floor_char_boundary(LONGEST_NAME)];
            let place = child(place, node, format!("{}[{shown:?}]", place.key));
            vec![self.spanned(name.into(), place.clone()), self.value(node, shape, place)]
        };
        members.into_values().map(pair).collect()
    }

    fn section(&mut self, object: &Object, section: &Section, place: &Place) -> Result<Json> {
        let present = object.iter().filter(|(name, node)| !is_absent(name, node));
        let place_of = |name: &str, node| match place.key.as_str() {
            "" => child(place, node, name.into()),
            _ if section.is_owner => {
                Place { owner: place.path() + ": ", ..child(place, node, name.into()) }
            }
            parent => child(place, node, format!("{parent}.{name}")),
        };
        let mut data = Map::new();
        let mut unknown = Vec::new();
        for (lower_case, (name, node)) in fold_case(present, place)? {
            let is_empty = matches!(&node.value, Value::Text(text) if text.is_empty());
            let key = section.keys.iter().find(|key| key.name.eq_ignore_ascii_case(&lower_case));
            match (key, section.refused.get(&lower_case).and_then(Json::as_str)) {
                (Some(key), _) if is_empty && !key.shape.keeps_empty => {}
                (Some(key), _) => {
                    let value = self.value(node, &key.shape, place_of(&key.name, node));
                    data.insert(key.name.clone(), value);
                }
                (None, Some(message)) => {
                    self.first_error.get_or_insert(place_of(name, node).error_of_owner(message));
                }
                (None, None) => unknown.push((name, node)),
            }
        }
        for (name, node) in unknown.into_iter().take(MOST_UNKNOWN_KEYS - self.unknown_keys.len()) {
            self.unknown_keys.push(UnknownKey {
                parent: place.label(),
                name: name.to_owned(),
                origin: node.origin.clone(),
                suggestion: did_you_mean(name, section.keys.iter().map(|key| key.name.as_str())),
            });
        }
        match section.keys.iter().find(|key| key.is_required && !data.contains_key(&key.name)) {
            Some(key) => Err(place.error_in(format_args!("{} is required", key.name))),
            None => Ok(data.into()),
        }
    }
}

/// The place of `node`, which has the same owner as `parent`.
fn child(parent: &Place, node: &Node, key: String) -> Place {
    let written = match &node.value {
        Value::List(_) => Value::List(Vec::new()),
        Value::Object(_) => Value::Object(Object::new()),
        single => single.clone(),
    };
    let origin = node.origin.clone();
    Place { owner: parent.owner.clone(), key, written, origin, code: parent.code }
}

/// Whether `value` is meant as this choice of an enum. If it fits none, the first one reads it.
fn fits(value: &Value, kind: &Kind) -> bool {
    match (value, kind) {
        (Value::Object(_), Kind::Section(_))
        | (Value::List(_), Kind::List(_))
        | (Value::Bool(..), Kind::Flag) => true,
        (Value::Text(text), Kind::Word(words)) => words.contains(text),
        _ => false,
    }
}

fn text(place: &Place) -> Result<String> {
    match &place.written {
        Value::Text(text) if text.contains('\0') => Err(place.invalid("must not contain a NUL character")),
        Value::Text(text) | Value::Integer(_, text) | Value::Float(_, text) => Ok(text.clone()),
        Value::Null => Ok(String::new()),
        Value::Bool(value, _) => Ok(u8::from(*value).to_string()),
        Value::List(_) => Err(place.wants("text")),
        Value::Object(_) => Err(place.invalid(
            "wants text, not an object; in YAML, put quotes around text that holds \": \" or starts with a brace",
        )),
    }
}

fn flag(place: &Place) -> Result<bool> {
    const TRUE: [&str; 6] = ["1", "t", "T", "true", "TRUE", "True"];
    const FALSE: [&str; 6] = ["0", "f", "F", "false", "FALSE", "False"];
    match &place.written {
        Value::Bool(value, _) => Ok(*value),
        Value::Integer(value, _) => Ok(*value != 0),
        Value::Float(value, _) => Ok(*value != 0.0),
        Value::Text(text) if TRUE.contains(&text.as_str()) => Ok(true),
        Value::Text(text) if FALSE.contains(&text.as_str()) => Ok(false),
        _ => Err(place.wants("true or false")),
    }
}

fn number(place: &Place, least: Option<i64>, most: Option<i64>) -> Result<i64> {
    let number = match &place.written {
        Value::Integer(value, _) => Some(*value),
        Value::Bool(value, _) => Some(i64::from(*value)),
        #[expect(clippy::cast_possible_truncation, reason = "a fraction is meant to be cut off")]
        Value::Float(value, _) if value.is_finite() => Some(*value as i64),
        Value::Text(text) => text.trim().parse().ok(),
        _ => None,
    };
    let number = number.ok_or_else(|| place.wants("a whole number"))?;
    match (least, most) {
        (Some(least), Some(most)) if !(least..=most).contains(&number) => {
            Err(place.invalid(format_args!("must be from {least} to {most}")))
        }
        (Some(least), _) if number < least => {
            Err(place.invalid(format_args!("must be >= {least}")))
        }
        _ => Ok(number),
    }
}

fn object<'a>(node: &'a Node, shape: &Shape, place: &Place) -> Result<&'a Object> {
    match (&node.value, &shape.wants) {
        (Value::Object(members), _) => Ok(members),
        (_, Some(wanted)) => Err(place.invalid(format_args!("wants {wanted}"))),
        // Text is not quoted here: it may be a header or a variable that holds a secret.
        (other, None) => Err(place.invalid(format_args!("wants an object, not {}", other.kind()))),
    }
}

/// Each key as it was spelt and its value, by lower-case key.
type Members<'a> = BTreeMap<String, (&'a str, &'a Node)>;

fn fold_case<'a>(
    members: impl Iterator<Item = (&'a String, &'a Node)>,
    place: &Place,
) -> Result<Members<'a>> {
    let mut folded = Members::new();
    for (key, node) in members {
        if let Some((other, _)) = folded.insert(key.to_lowercase(), (key, node)) {
            return Err(child(place, node, place.key.clone()).error_in(format_args!(
                "keys {other:?} and {key:?} collide case-insensitively; keep one of them"
            )));
        }
    }
    Ok(folded)
}

fn unknown_keys_error(keys: &[UnknownKey], document: &Document, top_keys: &[Key]) -> ConfigError {
    let file = document.path.display().to_string();
    let describe = |(index, key): (usize, &UnknownKey)| {
        let line = (index < MOST_LINES).then(|| format!(" ({})", key.origin.describe(&file)));
        let line = line.unwrap_or_default();
        let parent = key.parent.strip_prefix(&file).unwrap_or(&key.parent).trim_matches([':', ' ']);
        let parent = if parent.is_empty() { "the top level" } else { parent };
        // Indenting too far does this in YAML, and writing the key below a `[table]` in TOML.
        // No file has a `path` at its top, although the entries of spaces and packages do.
        let mut names = top_keys.iter().map(|known| &known.name).filter(|name| *name != "path");
        let is_too_deep = names.any(|name| name.eq_ignore_ascii_case(&key.name));
        let remedy = if is_too_deep && key.suggestion.is_empty() {
            ", which is a key of the top level"
        } else {
            &key.suggestion
        };
        format!("{parent} has invalid keys: {}{line}{remedy}", key.name.escape_debug())
    };
    let list = keys.iter().enumerate().map(describe).collect::<Vec<_>>().join("; ");
    let more = if keys.len() == MOST_UNKNOWN_KEYS { "; and perhaps more" } else { "" };
    ConfigError::new(format_args!("invalid format in {file}: {}{more}", list.replace("?; ", "? ")))
}
