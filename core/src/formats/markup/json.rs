//! JSON: reading it, and adding and removing members in the layout of their neighbours.

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::{
    FileError, Layout, Member, Node, Quoting, Result, Value, ValueSpan, double_quoted, lines,
};

pub(crate) fn parse(text: &str) -> Result<Node> {
    // The parser that knows positions forgives more than npm and Composer do.
    if let Err(vague) = serde_json::from_str::<IgnoredAny>(text) {
        // Only a full read has words for a trailing comma.
        let error = serde_json::from_str::<Json>(text).err().unwrap_or(vague);
        return Err(FileError { message: error.to_string(), line: Some(error.line()) });
    }
    parse_with_comments(text)
}

/// JSON as the settings of some tools have it, with comments and trailing commas.
pub(crate) fn parse_with_comments(text: &str) -> Result<Node> {
    let read =
        jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default());
    let top =
        read.map_err(FileError::new)?.value.ok_or_else(|| FileError::new("the file is empty"))?;
    Ok(node(text, &top))
}

fn node(text: &str, read: &ast::Value<'_>) -> Node {
    let span = read.start()..read.end();
    let value = match read {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(literal) => Value::Bool(literal.value),
        ast::Value::NumberLit(_) => Value::Other,
        ast::Value::StringLit(literal) => {
            let inner = span.start + 1..span.end - 1;
            let inner = ValueSpan::new(text, inner, &literal.value, Quoting::Backslashes);
            Value::Text(literal.value.to_string(), Some(inner))
        }
        ast::Value::Array(array) => {
            Value::List(array.elements.iter().map(|item| node(text, item)).collect())
        }
        ast::Value::Object(object) => {
            let member = |property: &ast::ObjectProp<'_>| Member {
                key: property.name.as_str().to_owned(),
                key_span: property.name.start()..property.name.end(),
                node: node(text, &property.value),
            };
            Value::Map(object.properties.iter().map(member).collect())
        }
    };
    Node { value, span, layout: Layout::Inline }
}

/// Gives the key at the end of `keys` this value, and adds the objects that lead to it.
pub(crate) fn set(text: &str, keys: &[&str], value: &Json) -> Result<String> {
    let top = parse(text)?;
    // A document on one line stays on one.
    let first = top.members().first().map(|member| member.key_span.start);
    let unit = match first {
        Some(start) if !text[top.span.start..start].contains('\n') => None,
        Some(start) => Some(lines::indent_at(text, start)),
        None => Some("  "),
    };
    let mut object = &top;
    for (depth, key) in keys.iter().enumerate() {
        if let Some(member) = object.member(key) {
            object = &member.node;
            continue;
        }
        let nest = |inner, key: &&str| serde_json::json!({ *key: inner });
        let value = keys[depth + 1..].iter().rev().fold(value.clone(), nest);
        if !object.is_map() {
            return Err(FileError::at(text, object.span.start, "this must be an object"));
        }
        return Ok(insert(text, object, key, &value, unit));
    }
    let indent = lines::indent_at(text, object.span.start);
    Ok(lines::splice(text, object.span.clone(), &render(value, unit, indent)))
}

fn insert(text: &str, object: &Node, key: &str, value: &Json, unit: Option<&str>) -> String {
    let Some(last) = object.members().last() else {
        let indent = lines::indent_at(text, object.span.start);
        let whole = render(&serde_json::json!({ key: value }), unit, indent);
        return lines::splice(text, object.span.clone(), &whole);
    };
    let before = &text[..last.key_span.start];
    let gap = before[before.trim_end().len()..].replace('\r', "");
    let colon = text[last.key_span.end..last.node.span.start].replace('\r', "");
    let unit = unit.filter(|_| gap.contains('\n'));
    let value = render(value, unit, lines::indent_at(text, last.key_span.start));
    let end = last.node.span.end;
    lines::splice(text, end..end, &format!(",{gap}{}{colon}{value}", double_quoted(key)))
}

fn render(value: &Json, unit: Option<&str>, indent: &str) -> String {
    let Some(unit) = unit else { return value.to_string() };
    let mut out = Vec::new();
    let formatter = PrettyFormatter::with_indent(unit.as_bytes());
    (value.serialize(&mut Serializer::with_formatter(&mut out, formatter)))
        .expect("a JSON value can be written to memory");
    String::from_utf8_lossy(&out).replace('\n', &format!("\n{indent}"))
}

/// Removes the key at the end of `keys`, and the objects that held nothing else.
pub(crate) fn remove(text: &str, keys: &[&str]) -> Result<String> {
    let top = parse(text)?;
    for depth in (0..keys.len()).rev() {
        let members = top.at(&keys[..depth]).members();
        let Some(at) = members.iter().rposition(|member| member.key == keys[depth]) else {
            return Ok(text.to_owned());
        };
        let span = match (at.checked_sub(1), members.get(at + 1)) {
            (Some(before), _) => members[before].node.span.end..members[at].node.span.end,
            (None, Some(next)) => members[at].key_span.start..next.key_span.start,
            (None, None) => continue,
        };
        return Ok(lines::splice(text, span, ""));
    }
    Ok(lines::splice(text, top.span, "{}"))
}
