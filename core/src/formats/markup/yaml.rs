//! YAML: writing a value in the style of its surroundings.

mod reader;

use serde_json::Value as Json;

pub(crate) use reader::{parse, parse_strictly};

use super::scalar::yaml_string;
use super::{FileError, Layout, Node, Result, lines};

/// A new file that holds `value`.
pub(super) fn document(value: &Json) -> String {
    block(value, "  ", "") + "\n"
}

/// Gives the key at the end of `keys` this value, and adds the maps that lead to it.
pub(crate) fn set(text: &str, keys: &[&str], value: &Json) -> Result<String> {
    let top = parse(text)?;
    let unit = indent_unit(text, &top);
    let Some((last, above)) = keys.split_last() else {
        return Ok(lines::splice(text, top.span, &block(value, unit, "")));
    };
    let parent = top.at(above);
    let entry = Json::from_iter([(*last, value.clone())]);
    if parent.is_null() && !above.is_empty() {
        return set(text, above, &entry);
    }
    let is_shared = |depth| {
        let member = top.at(&keys[..depth]).member(keys[depth]);
        member.is_some_and(|member| member.node.layout == Layout::Elsewhere)
    };
    if (0..keys.len()).any(is_shared) {
        let problem = "comes from a YAML alias and cannot be rewritten in place; write it out";
        return Err(FileError::new(format_args!("{} {problem}", keys.join("."))));
    }
    if let Some(member) = parent.member(last) {
        let node = &member.node;
        let is_flow = parent.layout == Layout::Inline
            || (node.layout == Layout::Inline && node.members().len() + node.items().len() > 0);
        let indent = lines::indent_at(text, member.key_span.start);
        let new = if is_flow { format!(" {}", flow(value)) } else { below(value, unit, indent) };
        return Ok(lines::splice(text, member.key_span.end..member.span().end, &format!(":{new}")));
    }
    let own = parent.members().iter().rfind(|member| member.node.layout != Layout::Elsewhere);
    Ok(match (parent.layout, own) {
        _ if parent.is_null() => lines::append_block(text, &block(&entry, unit, "")),
        (Layout::Block, _) => {
            let indent = lines::indent_at(text, parent.span.start);
            lines::insert_below(text, parent.span.end, &block(&entry, unit, indent))
        }
        (_, Some(own)) => {
            let end = own.span().end;
            lines::splice(text, end..end, &format!(", {}: {}", yaml_string(last), flow(value)))
        }
        (_, None) if parent.is_map() && parent.members().is_empty() => {
            lines::splice(text, parent.span.clone(), &flow(&entry))
        }
        (_, None) => {
            return Err(FileError::at(text, parent.span.start, "this must be a plain map"));
        }
    })
}

/// What the first nested map is indented by.
fn indent_unit<'a>(text: &'a str, top: &Node) -> &'a str {
    let mut nested = top.members().iter().map(|member| &member.node);
    let first = nested.find(|node| node.layout == Layout::Block && node.is_map());
    let outer = lines::indent_at(text, top.span.start);
    let inner = first.map(|node| lines::indent_at(text, node.span.start));
    inner.and_then(|indent| indent.strip_prefix(outer)).unwrap_or("  ")
}

fn flow(value: &Json) -> String {
    match value {
        Json::String(text) => yaml_string(text),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Json::Object(members) => {
            let pair =
                |(key, value): (&String, _)| format!("{}: {}", yaml_string(key), flow(value));
            format!("{{{}}}", members.iter().map(pair).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

fn has_lines(value: &Json) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|members| !members.is_empty())
}

/// What follows the colon of a key that is indented by `indent`.
fn below(value: &Json, unit: &str, indent: &str) -> String {
    if has_lines(value) {
        return format!("\n{}", block(value, unit, &[indent, unit].concat()));
    }
    format!(" {}", flow(value))
}

fn block(value: &Json, unit: &str, indent: &str) -> String {
    let item =
        |item| format!("{indent}- {}", block(item, unit, &format!("{indent}  ")).trim_start());
    let member = |(key, value): (&String, &Json)| {
        format!("{indent}{}:{}", yaml_string(key), below(value, unit, indent))
    };
    let lines: Vec<_> = match value {
        Json::Array(items) if has_lines(value) => items.iter().map(item).collect(),
        Json::Object(members) if has_lines(value) => members.iter().map(member).collect(),
        _ => vec![flow(value)],
    };
    lines.join("\n")
}
