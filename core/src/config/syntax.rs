//! The tree that the keys of the configuration are read from.
//!
//! `markup` parses the file. Here each value gets its type and the file that it came from, so that
//! trees of several files and formats can be joined.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::formats::markup::{self, Format, Scalar, yaml};
use crate::formats::text::line_at;

/// What a node counts for besides its text, so that very many small ones reach the limit too.
const NODE_BYTES: usize = 8;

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
    fn typed(scalar: Scalar, written: String) -> Self {
        match scalar {
            Scalar::Null => Self::Null,
            Scalar::Bool(flag) => Self::Bool(flag, written),
            Scalar::Integer(number) => Self::Integer(number, written),
            Scalar::Float(number) => Self::Float(number, written),
            Scalar::Text => Self::Text(written),
        }
    }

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
    text: String,
}

/// A place in a file.
#[derive(Clone)]
pub(super) struct Origin {
    source: Arc<Source>,
    offset: usize,
}

impl Origin {
    /// `file:line`, or the line alone if `context` already names the file.
    pub(super) fn describe(&self, context: &str) -> String {
        let path = self.source.path.display().to_string();
        let line = line_at(&self.source.text, self.offset);
        if context.contains(&path) { format!("line {line}") } else { format!("{path}:{line}") }
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.source.path.display(), self.offset)
    }
}

/// The tree of a file and what it counts for against the size limit. An empty file is a null.
///
/// An error gives the line but never quotes it, since it could hold a secret.
pub(super) fn parse(path: &Path, format: Format, text: String) -> Result<(Node, usize), String> {
    let top = match format {
        _ if text.trim_ascii().is_empty() => Ok(markup::Node::absent().clone()),
        Format::Yaml => yaml::parse_strictly(&text),
        Format::Json | Format::Toml => format.read(&text),
    };
    let top = top.map_err(|error| error.explained(Some(format), &text).to_string())?;
    let source = Arc::new(Source { path: path.to_owned(), text });
    let mut builder = Builder { source, size: 0 };
    let node = builder.node(top.span.start, top);
    Ok((node, builder.size))
}

/// Turns the tree of `markup` into that of the configuration, and adds up its size.
struct Builder {
    source: Arc<Source>,
    size: usize,
}

impl Builder {
    fn node(&mut self, offset: usize, parsed: markup::Node) -> Node {
        self.size += NODE_BYTES + parsed.text().map_or(0, str::len);
        let value = match parsed.value {
            markup::Value::Null => Value::Null,
            markup::Value::Bool(flag) => Value::Bool(flag, flag.to_string()),
            markup::Value::Other => {
                let written = &self.source.text[parsed.span];
                self.size += written.len();
                // TOML groups digits with `_`.
                Value::typed(Scalar::of(&written.replace('_', "")), written.to_owned())
            }
            markup::Value::Text(text, Some(span)) if span.is_plain_yaml() => {
                Value::typed(Scalar::of(&text), text)
            }
            markup::Value::Text(text, _) => Value::Text(text),
            markup::Value::List(items) => {
                Value::List(items.into_iter().map(|it| self.node(it.span.start, it)).collect())
            }
            markup::Value::Map(members) => {
                let mut object = Object::new();
                for member in members {
                    self.size += NODE_BYTES + member.key.len();
                    object.insert(member.key, self.node(member.key_span.start, member.node));
                }
                Value::Object(object)
            }
        };
        Node { value, origin: Origin { source: Arc::clone(&self.source), offset } }
    }
}
