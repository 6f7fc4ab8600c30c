//! The first document of a YAML file as a tree, with aliases and `<<` worked out.
//!
//! An alias is a copy of its anchor's node, so a write through it lands at the anchor.

use std::collections::BTreeMap;
use std::ops::Range;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span, StrInput};

use crate::formats::markup::{FileError, Layout, Member, Node, Quoting, Result, Value, ValueSpan};

const MAX_DEPTH: usize = 128;
/// What anchors and aliases may copy in all, in bytes of text plus [`NODE_WEIGHT`] for each node.
const MAX_COPIED: usize = 16 << 20;
const NODE_WEIGHT: usize = 128;

pub(crate) fn parse(text: &str) -> Result<Node> {
    let breaks =
        text.match_indices(['\r', '\n']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
    let mut reader = Reader {
        text,
        line_starts: [0].into_iter().chain(breaks.map(|(at, _)| at + 1)).collect(),
        is_ascii: text.is_ascii(),
        events: Parser::new_from_str(text),
        anchors: BTreeMap::new(),
        weight: 0,
        copied: 0,
    };
    let mut first = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => break,
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => drop(first.get_or_insert(reader.node(event, span, 0)?)),
        }
    }
    Ok(first.unwrap_or(Node { value: Value::Null, span: 0..0, layout: Layout::Inline }))
}

struct Reader<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
    is_ascii: bool,
    events: Parser<'a, StrInput<'a>>,
    /// Each with its weight.
    anchors: BTreeMap<usize, (Node, usize)>,
    /// Of all the nodes so far.
    weight: usize,
    copied: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>)> {
        match self.events.next() {
            Some(Ok((event, Span { start, end, .. }))) => {
                Ok((event, self.offset(start)..self.offset(end)))
            }
            Some(Err(error)) => {
                Err(FileError::at(self.text, self.offset(*error.marker()), error.info()))
            }
            None => Err(FileError::new("the file ends too early")),
        }
    }

    /// The parser counts characters.
    fn offset(&self, marker: Marker) -> usize {
        let text = self.text;
        let start =
            self.line_starts.get(marker.line().saturating_sub(1)).map_or(text.len(), |at| *at);
        if self.is_ascii {
            return text.len().min(start + marker.col());
        }
        text[start..].char_indices().nth(marker.col()).map_or(text.len(), |(at, _)| start + at)
    }

    fn node(&mut self, event: Event<'a>, span: Range<usize>, depth: usize) -> Result<Node> {
        if depth > MAX_DEPTH {
            return Err(FileError::at(
                self.text,
                span.start,
                "the nesting passes the limit of 128 levels",
            ));
        }
        let before = self.weight;
        self.weight += NODE_WEIGHT;
        let (node, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => {
                self.weight += text.len();
                (self.scalar(&text, style, span), anchor)
            }
            Event::SequenceStart(anchor, _) => (self.collection(span.start, depth, false)?, anchor),
            Event::MappingStart(anchor, _) => (self.collection(span.start, depth, true)?, anchor),
            Event::Alias(anchor) if self.anchors.contains_key(&anchor) => {
                let weight = self.anchors[&anchor].1;
                self.copy(weight)?;
                self.weight += weight;
                let value = self.anchors[&anchor].0.value.clone();
                (Node { value, span, layout: Layout::Elsewhere }, 0)
            }
            _ => {
                return Err(FileError::at(
                    self.text,
                    span.start,
                    "an alias lies inside its own anchor",
                ));
            }
        };
        if anchor != 0 {
            self.copy(self.weight - before)?;
            self.anchors.insert(anchor, (node.clone(), self.weight - before));
        }
        Ok(node)
    }

    fn copy(&mut self, weight: usize) -> Result<()> {
        self.copied += weight;
        if self.copied > MAX_COPIED {
            return Err(FileError::new("the aliases expand past the limit of 16 MiB"));
        }
        Ok(())
    }

    fn scalar(&self, read: &str, style: ScalarStyle, span: Range<usize>) -> Node {
        let (start, rest) = (span.start, &self.text[span.start..]);
        let slot = |span, quoting| Some(ValueSpan::new(self.text, span, read, quoting));
        let (length, slot) = match style {
            ScalarStyle::Plain if matches!(read, "" | "~" | "null") => {
                let length = if rest.starts_with(read) { read.len() } else { 0 };
                return Node {
                    value: Value::Null,
                    span: start..start + length,
                    layout: Layout::Inline,
                };
            }
            ScalarStyle::Plain if rest.starts_with(read) => {
                (read.len(), slot(start..start + read.len(), Quoting::YamlPlain))
            }
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => {
                let is_single = style == ScalarStyle::SingleQuoted;
                let quoting = if is_single { Quoting::YamlSingle } else { Quoting::Backslashes };
                quoted_length(rest).map_or((0, None), |length| {
                    (length, slot(start + 1..start + length - 1, quoting))
                })
            }
            _ => (self.text.get(span).map_or(0, |raw| raw.trim_end().len()), None),
        };
        let value = Value::Text(read.to_owned(), slot);
        Node { value, span: start..start + length, layout: Layout::Inline }
    }

    fn collection(&mut self, start: usize, depth: usize, is_map: bool) -> Result<Node> {
        let is_flow = self.text[start..].starts_with(if is_map { '{' } else { '[' });
        let (mut nodes, mut end) = (Vec::new(), start);
        loop {
            let (event, span) = self.next()?;
            if matches!(event, Event::SequenceEnd | Event::MappingEnd) {
                if is_flow {
                    let closing = self.text[span.start..].find(['}', ']']);
                    end = closing.map_or(end, |at| span.start + at + 1);
                }
                break;
            }
            let mut node = self.node(event, span, depth + 1)?;
            if node.span.is_empty() {
                // The parser puts a value that is left out at the next token, which may be lines away.
                let rest = &self.text[end..];
                let colon = rest.trim_start_matches([' ', '\t']).strip_prefix(':').unwrap_or(rest);
                node.span = self.text.len() - colon.len()..self.text.len() - colon.len();
            }
            end = node.span.end;
            nodes.push(node);
        }
        let start =
            nodes.first().filter(|_| is_map && !is_flow).map_or(start, |key| key.span.start);
        let value = if is_map { Value::Map(members(nodes)) } else { Value::List(nodes) };
        let layout = if is_flow { Layout::Inline } else { Layout::Block };
        Ok(Node { value, span: start..end.max(start), layout })
    }
}

/// Pairs up keys and values. Merged members go first, so that a look-up finds the map's own.
fn members(nodes: Vec<Node>) -> Vec<Member> {
    let (mut nodes, mut merged, mut own) = (nodes.into_iter(), Vec::new(), Vec::new());
    while let (Some(key), Some(node)) = (nodes.next(), nodes.next()) {
        if key.text() == Some("<<") {
            let sources = node.items().iter().rev().chain([&node]);
            merged.extend(sources.flat_map(Node::members).cloned());
        } else {
            own.push(Member {
                key: key.text().unwrap_or_default().into(),
                key_span: key.span,
                node,
            });
        }
    }
    for member in &mut merged {
        member.node.layout = Layout::Elsewhere;
    }
    merged.append(&mut own);
    merged
}

/// The length of the quoted scalar that `text` starts with, quotes included.
fn quoted_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let (quote, mut at) = (*bytes.first().filter(|first| b"'\"".contains(first))?, 1);
    loop {
        match (quote, *bytes.get(at)?, bytes.get(at + 1)) {
            (b'"', b'\\', _) | (b'\'', b'\'', Some(b'\'')) => at += 2,
            (_, byte, _) if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}
