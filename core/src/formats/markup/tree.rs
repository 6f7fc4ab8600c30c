//! The one tree that JSON, TOML and YAML are read into.

use std::ops::{Index, Range};

use super::{FileError, Result, Scalar, ValueSpan};

/// The most levels of lists and maps. It keeps every walk of a tree within the stack.
pub(crate) const MAX_DEPTH: usize = 128;
pub(crate) const TOO_DEEP: &str = "the nesting reaches the limit of 128 levels";

/// A value and its bytes. Indexing by a key that it lacks gives a null, so look-ups chain.
#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub(crate) value: Value,
    pub(crate) span: Range<usize>,
    pub(crate) layout: Layout,
}

#[derive(Debug, Clone)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    /// A number or a date of JSON or TOML. YAML's are text.
    Other,
    Text(String, Option<ValueSpan>),
    List(Vec<Node>),
    Map(Vec<Member>),
}

/// How a value is written down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// As a scalar, or between brackets.
    Inline,
    /// As lines of its own: an indented block, or a table under its header.
    Block,
    /// Not in one place of its own: it is an alias, or is implied by dotted keys.
    Elsewhere,
}

#[derive(Debug, Clone)]
pub(crate) struct Member {
    pub(crate) key: String,
    pub(crate) key_span: Range<usize>,
    pub(crate) node: Node,
}

static ABSENT: Node = Node { value: Value::Null, span: 0..0, layout: Layout::Elsewhere };

impl Node {
    /// What stands for a key or a file that is not there.
    pub(crate) fn absent() -> &'static Self {
        &ABSENT
    }

    /// The items of a list that are text.
    pub(crate) fn texts(&self) -> Vec<&str> {
        self.items().iter().filter_map(Self::text).collect()
    }

    pub(crate) fn members(&self) -> &[Member] {
        if let Value::Map(members) = &self.value { members } else { &[] }
    }

    pub(crate) fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    /// The member called `key`. Of several, the last counts.
    pub(crate) fn member(&self, key: &str) -> Option<&Member> {
        self.members().iter().rfind(|member| member.key == key)
    }

    pub(crate) fn at(&self, keys: &[&str]) -> &Self {
        keys.iter().fold(self, |node, key| &node[*key])
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Value::Text(text, _) = &self.value { Some(text) } else { None }
    }

    pub(crate) fn value_span(&self) -> Option<&ValueSpan> {
        if let Value::Text(_, span) = &self.value { span.as_ref() } else { None }
    }

    pub(crate) fn flag(&self) -> Option<bool> {
        match &self.value {
            Value::Bool(flag) => Some(*flag),
            Value::Text(text, Some(span)) if span.is_plain_yaml() => match Scalar::of(text) {
                Scalar::Bool(flag) => Some(flag),
                _ => None,
            },
            _ => None,
        }
    }

    pub(crate) fn is_true(&self) -> bool {
        self.flag() == Some(true)
    }

    pub(crate) fn is_false(&self) -> bool {
        self.flag() == Some(false)
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// How many levels of values lie below it.
    pub(super) fn height(&self) -> usize {
        let children = self.items().iter().chain(self.members().iter().map(|it| &it.node));
        children.map(|child| 1 + child.height()).max().unwrap_or(0)
    }

    /// This node, if it is a map or an empty document.
    pub(crate) fn into_map(self) -> Result<Self> {
        if self.is_map() || self.is_null() {
            return Ok(self);
        }
        Err(FileError::new("the top level must be an object"))
    }
}

impl Member {
    /// From its key to the end of its value.
    pub(crate) fn span(&self) -> Range<usize> {
        self.key_span.start..self.node.span.end.max(self.key_span.end)
    }
}

impl Index<&str> for Node {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        self.member(key).map_or(&ABSENT, |member| &member.node)
    }
}
