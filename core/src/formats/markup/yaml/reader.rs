//! The first document of a YAML file as a tree, with aliases and `<<` worked out.
//!
//! An alias is a copy of its anchor's node, so a write into an aliased map or list lands at the anchor.
//! A scalar with an anchor cannot be overwritten, because its aliases may mean other things.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, StrInput};

use crate::formats::markup::{
    FileError, Layout, MAX_DEPTH, Member, Node, Quoting, Result, Scalar, TOO_DEEP, Value, ValueSpan,
};

/// What anchors and aliases may copy in all, in bytes of text plus [`NODE_WEIGHT`] for each node.
const MAX_COPIED: usize = 16 << 20;
const NODE_WEIGHT: usize = 8;

/// Reads the file of another tool, which may have tags and further documents for that tool.
pub(crate) fn parse(text: &str) -> Result<Node> {
    Reader::new(text).first_document()
}

/// Refuses what [`parse`] passes over: tags, repeated keys, a bad `<<` and a second document.
pub(crate) fn parse_strictly(text: &str) -> Result<Node> {
    Reader { is_strict: true, ..Reader::new(text) }.first_document()
}

struct Reader<'a> {
    text: &'a str,
    is_strict: bool,
    events: Parser<'a, StrInput<'a>>,
    /// Each with its weight.
    anchors: BTreeMap<usize, (Node, usize)>,
    /// Of all the nodes so far.
    weight: usize,
    copied: usize,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Self {
        let options = granit_parser::options! { block_scalar_eof_without_line_feed: true };
        let events = Parser::new_from_str_with_options(text, options);
        Self { text, is_strict: false, events, anchors: BTreeMap::new(), weight: 0, copied: 0 }
    }

    fn first_document(mut self) -> Result<Node> {
        let mut first = None;
        loop {
            let (event, span) = self.next()?;
            if matches!(event, Event::StreamEnd { .. }) {
                let empty = Node { layout: Layout::Inline, ..Node::absent().clone() };
                return Ok(first.unwrap_or(empty));
            }
            if event.is_node() {
                let node = self.node(&event, span, 0)?;
                // An empty document may follow, since people close a file with `---`.
                if self.is_strict && first.is_some() && !node.is_null() {
                    let message =
                        "the file holds more than one document; remove the --- above the text";
                    return Err(self.error(node.span.start, message));
                }
                first.get_or_insert(node);
            }
        }
    }

    fn error(&self, offset: usize, message: &str) -> FileError {
        FileError::at(self.text, offset, message)
    }

    fn next(&mut self) -> Result<(Event<'a>, Range<usize>)> {
        let next = self.events.next().ok_or_else(|| FileError::new("the file ends too early"))?;
        let (event, span) = next.map_err(|error| {
            let offset = error.marker().byte_offset().unwrap_or_default();
            match error.kind() {
                ErrorKind::RecursionLimitExceeded => self.error(offset, TOO_DEEP),
                _ => self.error(offset, &error.info()),
            }
        })?;
        if self.is_strict && event.tag().is_some_and(|tag| !tag.is_yaml_core_schema()) {
            let offset = span.tag_start.and_then(|marker| marker.byte_offset()).unwrap_or_default();
            let message = "YAML reads a leading ! as a tag; put quotes around the text";
            return Err(self.error(offset, message));
        }
        let span = span.byte_range().unwrap_or_default();
        let is_plain = matches!(event, Event::Scalar { style: ScalarStyle::Plain { .. }, .. });
        if self.is_strict && is_plain && is_broken_key(self.text, &span) {
            return Err(self.error(span.start, "this key has no plain space after its colon"));
        }
        Ok((event, span))
    }

    fn node(&mut self, event: &Event<'a>, span: Range<usize>, depth: usize) -> Result<Node> {
        if depth > MAX_DEPTH {
            return Err(self.error(span.start, TOO_DEEP));
        }
        let before = self.weight;
        self.weight += NODE_WEIGHT;
        let node = match event {
            Event::Scalar { value, style, tag, .. } => {
                self.weight += value.len();
                let is_text = tag.as_ref().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let bare = if is_text { Quoting::None } else { Quoting::YamlPlain };
                let quoting = match style {
                    ScalarStyle::Plain { .. } => Some(bare),
                    ScalarStyle::SingleQuoted { .. } => Some(Quoting::YamlSingle),
                    ScalarStyle::DoubleQuoted { .. } => Some(Quoting::Backslashes),
                    _ => None,
                };
                let mut node = self.scalar(value, quoting, span);
                if let Value::Text(_, writable) = &mut node.value
                    && event.anchor_id().is_some()
                {
                    *writable = None;
                }
                node
            }
            Event::SequenceStart { .. } => self.list(span.start, depth)?,
            Event::MappingStart { .. } => self.map(span.start, depth)?,
            _ => self.alias(event.alias_id().unwrap_or_default(), span, depth)?,
        };
        if let Some(anchor) = event.anchor_id() {
            self.count_copy(self.weight - before)?;
            self.anchors.insert(anchor, (node.clone(), self.weight - before));
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, span: Range<usize>, depth: usize) -> Result<Node> {
        let Some(&(_, weight)) = self.anchors.get(&anchor) else {
            return Err(self.error(span.start, "an alias lies inside its own anchor"));
        };
        self.count_copy(weight)?;
        self.weight += weight;
        let (node, _) = &self.anchors[&anchor];
        if depth + node.height() > MAX_DEPTH {
            return Err(self.error(span.start, TOO_DEEP));
        }
        Ok(Node { value: node.value.clone(), span, layout: Layout::Elsewhere })
    }

    fn count_copy(&mut self, weight: usize) -> Result<()> {
        self.copied += weight;
        if self.copied > MAX_COPIED {
            let message = "the file expands past the limit of 16 MiB through its aliases";
            return Err(FileError::new(message));
        }
        Ok(())
    }

    /// A block scalar has no `quoting`. Neither it nor a folded plain one can be overwritten.
    fn scalar(&self, read: &str, quoting: Option<Quoting>, span: Range<usize>) -> Node {
        let raw = self.text.get(span.clone()).unwrap_or_default().trim_end();
        let mut span = span.start..span.start + raw.len();
        if quoting == Some(Quoting::YamlPlain) && Scalar::of(read) == Scalar::Null {
            span.end = if raw == read { span.end } else { span.start };
            return Node { value: Value::Null, span, layout: Layout::Inline };
        }
        let inner = quoting.and_then(|quoting| {
            let inner = match quoting {
                Quoting::YamlSingle | Quoting::Backslashes => span.start + 1..span.end - 1,
                _ if raw == read => span.clone(),
                _ => return None,
            };
            Some(ValueSpan::new(self.text, inner, read, quoting))
        });
        Node { value: Value::Text(read.to_owned(), inner), span, layout: Layout::Inline }
    }

    fn list(&mut self, start: usize, depth: usize) -> Result<Node> {
        let layout = self.layout(start, '[');
        let (items, end) = self.children(start, layout, depth)?;
        Ok(Node { value: Value::List(items), span: start..end, layout })
    }

    fn map(&mut self, start: usize, depth: usize) -> Result<Node> {
        let layout = self.layout(start, '{');
        let (nodes, end) = self.children(start, layout, depth)?;
        let first_key = nodes.first().filter(|_| layout == Layout::Block);
        let start = first_key.map_or(start, |key| key.span.start);
        Ok(Node { value: Value::Map(self.members(nodes)?), span: start..end.max(start), layout })
    }

    fn layout(&self, start: usize, bracket: char) -> Layout {
        if self.text[start..].starts_with(bracket) { Layout::Inline } else { Layout::Block }
    }

    /// The nodes up to the end of the open list or map, and the offset of that end.
    fn children(
        &mut self,
        start: usize,
        layout: Layout,
        depth: usize,
    ) -> Result<(Vec<Node>, usize)> {
        let mut nodes = Vec::new();
        let mut end = start;
        loop {
            let (event, span) = self.next()?;
            if !event.is_node() {
                if layout == Layout::Inline {
                    let closing = self.text[span.start..].find(['}', ']']);
                    end = closing.map_or(end, |at| span.start + at + 1);
                }
                return Ok((nodes, end.max(start)));
            }
            let mut node = self.node(&event, span, depth + 1)?;
            if node.span.is_empty() {
                // The parser puts a value that is left out at the next token, which may be lines away.
                let rest = &self.text[end..];
                let colon = rest.trim_start_matches([' ', '\t']).strip_prefix(':').unwrap_or(rest);
                node.span = self.text.len() - colon.len()..self.text.len() - colon.len();
            }
            end = node.span.end;
            nodes.push(node);
        }
    }

    /// Pairs up keys and values. Merged members go first, so that a look-up finds the map's own.
    fn members(&self, nodes: Vec<Node>) -> Result<Vec<Member>> {
        let mut nodes = nodes.into_iter();
        let mut seen = BTreeSet::new();
        let mut merged = Vec::new();
        let mut own = Vec::new();
        while let (Some(key), Some(node)) = (nodes.next(), nodes.next()) {
            let name = key.text().unwrap_or(&self.text[key.span.clone()]).to_owned();
            let sources = if node.is_map() { std::slice::from_ref(&node) } else { node.items() };
            if self.is_strict {
                let refuse = |message: &str| Err(self.error(key.span.start, message));
                if matches!(key.value, Value::List(_) | Value::Map(_)) {
                    return refuse(
                        "a key must be text; put quotes around text that starts with a brace",
                    );
                }
                if !seen.insert(name.clone()) {
                    return refuse(&format!("the key {name:?} is repeated"));
                }
                if name == "<<" && (sources.is_empty() || !sources.iter().all(Node::is_map)) {
                    return refuse("<< wants an object or a list of objects");
                }
            }
            if name == "<<" {
                merged.extend(sources.iter().rev().flat_map(Node::members).cloned());
            } else {
                own.push(Member { key: name, key_span: key.span, node });
            }
        }
        for member in &mut merged {
            member.node.layout = Layout::Elsewhere;
        }
        merged.append(&mut own);
        Ok(merged)
    }
}

/// Whether the scalar at `span` starts its line with a word, a colon and a no-break space.
fn is_broken_key(text: &str, span: &Range<usize>) -> bool {
    let is_word = |key: &str| key.chars().all(char::is_alphanumeric);
    text[span.clone()].split_once(":\u{a0}").is_some_and(|(key, _)| is_word(key))
        && text[..span.start].trim_end_matches(' ').chars().next_back().is_none_or(|c| c == '\n')
}
