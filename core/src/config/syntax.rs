//! JSON, YAML and TOML as one tree, of bounded size and depth.
//!
//! Serde tells a visitor no positions, but it does put one on the visitor's errors. So each node
//! only remembers its number in reading order. When a message needs a line, the file is read again
//! with a visitor that fails at that number.

mod fault;
mod spelling;
mod yaml;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, Visitor};

use super::files::MAX_BYTES;
use crate::formats::text::line_at;
use fault::Fault;
use yaml::{merge, only_document, start_of_many_brackets};

pub(super) const MAX_DEPTH: usize = 128;
pub(super) const TOO_DEEP: &str = "the nesting reaches the limit of 128 levels";
pub(super) const TOO_LARGE: &str = "the configuration expands past the limit of 16 MiB";

/// What a node counts for besides its text, so that very many small ones reach the limit too.
const NODE_BYTES: usize = 8;

/// The key under which the `toml` crate hands over a date.
const TOML_DATE: &str = "$__toml_private_datetime";

/// A language that configuration files are written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Strict JSON.
    Json,
    /// YAML, with anchors and `<<`.
    Yaml,
    /// TOML.
    Toml,
}

impl Format {
    /// The format called `json`, `yaml` or `toml`.
    pub fn parse(name: &str) -> Option<Self> {
        [Self::Json, Self::Yaml, Self::Toml].into_iter().find(|format| format.as_str() == name)
    }

    /// The name of the format, which is also its usual extension.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Yaml => "yaml",
            Self::Toml => "toml",
        }
    }

    pub(super) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "yml" => Some(Self::Yaml),
            name => Self::parse(name),
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub(super) value: Value,
    /// Where its key stands, or where it stands itself if it has no key.
    pub(super) origin: Origin,
}

#[derive(Debug, Clone)]
pub(super) enum Value {
    Null,
    /// A flag or a number comes with its spelling, which is what counts where text is wanted.
    Bool(bool, String),
    Integer(i64, String),
    Float(f64, String),
    Text(String),
    List(Vec<Node>),
    Object(Object),
}

/// Members by their key as it was spelt.
pub(super) type Object = BTreeMap<String, Node>;

impl Value {
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Object(_) => "an object",
            Self::List(_) => "a list",
            _ => "a single value",
        }
    }
}

/// A null in `env` is an empty variable. Under the other keys it is a slip that must not pass for
/// the default: YAML reads an unquoted `{version}` as an object with one null.
const NULLS_COUNT: [&str; 5] = ["env", "format", "messageFormat", "range", "tagFormat"];

/// Whether a member counts as absent: a null, or an object with nothing else in it.
pub(super) fn is_absent(key: &str, node: &Node) -> bool {
    match &node.value {
        Value::Null => true,
        Value::Object(members) if NULLS_COUNT.iter().any(|name| name.eq_ignore_ascii_case(key)) => {
            members.is_empty()
        }
        Value::Object(members) => members.iter().all(|(key, node)| is_absent(key, node)),
        _ => false,
    }
}

struct Source {
    path: PathBuf,
    format: Format,
    text: String,
}

/// A place in a file.
#[derive(Clone)]
pub(super) struct Origin {
    source: Arc<Source>,
    ordinal: usize,
}

impl Origin {
    /// `file:line`, or the line alone if `context` already names the file.
    pub(super) fn describe(&self, context: &str) -> String {
        let path = self.source.path.display().to_string();
        let line = Reading::new(&self.source, Some(self.ordinal)).run().err().and_then(|e| e.line);
        match line {
            Some(line) if context.contains(&path) => format!("line {line}"),
            Some(line) => format!("{path}:{line}"),
            None => path,
        }
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.source.path.display(), self.ordinal)
    }
}

/// The tree of a file and what it counts for against the size limit. An empty file is a null.
///
/// An error gives the line but never quotes it, since it could hold a secret.
pub(super) fn parse(path: &Path, format: Format, text: String) -> Result<(Node, usize), String> {
    if format == Format::Yaml
        && let Some(start) = start_of_many_brackets(&text)
    {
        let source = Arc::new(Source { path: path.to_owned(), format, text: start.to_owned() });
        if let Err(fault) = Reading::new(&source, None).run()
            && fault.is_too_deep()
        {
            return Err(fault.explain(&source));
        }
    }
    let source = Arc::new(Source { path: path.to_owned(), format, text });
    let reading = Reading::new(&source, None);
    match reading.run_with_spellings() {
        Ok(node) => Ok((node, reading.size.get())),
        Err(fault) => Err(fault.explain(&source)),
    }
}

/// One pass over a file.
struct Reading<'a> {
    source: &'a Arc<Source>,
    /// The number of the node to fail at.
    stop: Option<usize>,
    count: Cell<usize>,
    size: Cell<usize>,
    /// The numbers and flags whose spelling is still to be read, by the number of their node.
    unspelt: RefCell<BTreeMap<usize, Value>>,
}

impl<'a> Reading<'a> {
    fn new(source: &'a Arc<Source>, stop: Option<usize>) -> Self {
        Self { source, stop, count: Cell::new(0), size: Cell::new(0), unspelt: RefCell::default() }
    }

    /// A parser gives a value's type or its text, but not both, so numbers take a second pass.
    fn run_with_spellings(&self) -> Result<Node, Fault> {
        let node = self.run()?;
        if self.unspelt.borrow().is_empty() {
            return Ok(node);
        }
        self.count.set(0);
        self.size.set(0);
        self.run()
    }

    fn run(&self) -> Result<Node, Fault> {
        let text = self.source.text.as_str();
        let seed = NodeSeed { reading: self, depth: 0 };
        match self.source.format {
            Format::Json => {
                let mut json = serde_json::Deserializer::from_str(text);
                let node = if text.trim().is_empty() {
                    seed.visit_unit()
                } else {
                    seed.deserialize(&mut json).and_then(|node| json.end().map(|()| node))
                };
                node.map_err(|error| Fault { message: error.to_string(), line: Some(error.line()) })
            }
            Format::Yaml => only_document(seed, text).map_err(|error| Fault {
                message: error.to_string(),
                line: error.location().map(|at| at.line()),
            }),
            Format::Toml => toml::Deserializer::parse(text)
                .and_then(|toml| seed.deserialize(toml))
                .map_err(|error| {
                    let line = error.span().map(|span| line_at(text, span.start));
                    Fault { message: error.message().trim_end().into(), line }
                }),
        }
    }

    /// Counts a key or a value with `length` bytes of text.
    fn step<E: de::Error>(&self, length: usize) -> Result<Origin, E> {
        let ordinal = self.count.replace(self.count.get() + 1);
        self.size.set(self.size.get() + NODE_BYTES + length);
        if self.stop == Some(ordinal) {
            return Err(E::custom("found"));
        }
        if self.size.get() > MAX_BYTES {
            return Err(E::custom(TOO_LARGE));
        }
        Ok(Origin { source: Arc::clone(self.source), ordinal })
    }
}

#[derive(Clone, Copy)]
struct NodeSeed<'a> {
    reading: &'a Reading<'a>,
    depth: usize,
}

impl NodeSeed<'_> {
    fn scalar<E: de::Error>(self, value: Value) -> Result<Node, E> {
        let length = if let Value::Text(text) = &value { text.len() } else { 0 };
        Ok(Node { origin: self.reading.step(length)?, value })
    }

    /// A number or a flag, whose spelling the next pass will fill in.
    fn unspelt<E: de::Error>(self, value: Value) -> Result<Node, E> {
        self.reading.unspelt.borrow_mut().insert(self.reading.count.get(), value.clone());
        self.scalar(value)
    }

    fn descend<E: de::Error>(self) -> Result<(Origin, Self), E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(TOO_DEEP));
        }
        Ok((self.reading.step(0)?, Self { depth: self.depth + 1, ..self }))
    }
}

impl<'de> DeserializeSeed<'de> for NodeSeed<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Node, D::Error> {
        let known = self.reading.unspelt.borrow_mut().remove(&self.reading.count.get());
        let Some(value) = known else { return from.deserialize_any(self) };
        let written = spelling::read(self.reading.source, from)?;
        let origin = self.reading.step(written.len())?;
        let value = match value {
            Value::Bool(flag, _) => Value::Bool(flag, written),
            Value::Integer(number, _) => Value::Integer(number, written),
            Value::Float(number, _) => Value::Float(number, written),
            _ => Value::Text(written),
        };
        Ok(Node { value, origin })
    }
}

impl<'de> Visitor<'de> for NodeSeed<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        self.scalar(Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.scalar(Value::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Node, E> {
        self.unspelt(Value::Bool(value, String::new()))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Node, E> {
        self.unspelt(Value::Integer(value, String::new()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Node, E> {
        self.visit_i128(value.into())
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Node, E> {
        match value.try_into() {
            Ok(value) => self.visit_i64(value),
            Err(_) => self.unspelt(Value::Text(String::new())),
        }
    }

    fn visit_u128<E: de::Error>(self, _: u128) -> Result<Node, E> {
        self.unspelt(Value::Text(String::new()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        self.unspelt(Value::Float(value, String::new()))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        self.scalar(Value::Text(text.to_owned()))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, _: A) -> Result<Node, A::Error> {
        Err(de::Error::custom("YAML reads a leading ! as a tag; put quotes around the text"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> Result<Node, A::Error> {
        let (origin, inner) = self.descend()?;
        let mut items = Vec::new();
        while let Some(item) = from.next_element_seed(inner)? {
            items.push(item);
        }
        Ok(Node { value: Value::List(items), origin })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Node, A::Error> {
        let (origin, inner) = self.descend()?;
        let format = self.reading.source.format;
        let mut members = Object::new();
        while let Some((key, origin)) = from.next_key_seed(KeySeed(self.reading, &members))? {
            let node = Node { origin, ..from.next_value_seed(inner)? };
            if format == Format::Toml && key == TOML_DATE {
                return Ok(node);
            }
            members.insert(key, node);
        }
        if format == Format::Yaml
            && let Some(merged) = members.remove("<<")
        {
            merge(&mut members, merged.value)?;
        }
        Ok(Node { value: Value::Object(members), origin })
    }
}

/// Reads the next key of an object that has the given members so far.
struct KeySeed<'a>(&'a Reading<'a>, &'a Object);

impl<'de> DeserializeSeed<'de> for KeySeed<'_> {
    type Value = (String, Origin);

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_str(self)
    }
}

impl Visitor<'_> for KeySeed<'_> {
    type Value = (String, Origin);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key (put quotes around text that starts with a brace)")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<Self::Value, E> {
        let Self(reading, members) = self;
        if reading.source.format == Format::Yaml && members.contains_key(key) {
            return Err(E::custom(format_args!("the key {key:?} is repeated")));
        }
        Ok((key.to_owned(), reading.step(key.len())?))
    }
}
