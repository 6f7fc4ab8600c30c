//! TOML: reading it, adding and removing the lines of a table, and merging a value into it.

use serde_json::Value as Json;
use toml_edit::{Document, DocumentMut, Item, Key, TableLike, TomlError};

use super::{
    FileError, Layout, MAX_DEPTH, Member, Node, Quoting, Result, TOO_DEEP, Value, ValueSpan,
    double_quoted, lines,
};

pub(crate) fn parse(text: &str) -> Result<Node> {
    let document = Document::parse(text).map_err(|error| syntax_error(text, &error))?;
    table(text, document.as_table(), 0)
}

fn syntax_error(text: &str, error: &TomlError) -> FileError {
    FileError::at(text, error.span().map_or(0, |span| span.start), error.message().trim_end())
}

fn members(text: &str, parent: &dyn TableLike, depth: usize) -> Result<Vec<Member>> {
    let mut members = Vec::new();
    for (key, item) in parent.iter() {
        let key_span = parent.key(key).and_then(Key::span).unwrap_or_default();
        if depth > MAX_DEPTH {
            return Err(FileError::at(text, key_span.start, TOO_DEEP));
        }
        let node = match item {
            Item::Value(inner) => value(text, inner, depth + 1)?,
            Item::Table(inner) => table(text, inner, depth + 1)?,
            Item::ArrayOfTables(tables) => {
                let items = tables.iter().map(|inner| table(text, inner, depth + 1));
                let value = Value::List(items.collect::<Result<_>>()?);
                Node { value, span: tables.span().unwrap_or_default(), layout: Layout::Block }
            }
            Item::None => continue,
        };
        members.push(Member { key: key.to_owned(), key_span, node });
    }
    Ok(members)
}

/// The span of a table ends with its last own line. Those of its sub-tables may lie anywhere.
fn table(text: &str, table: &toml_edit::Table, depth: usize) -> Result<Node> {
    let members = members(text, table, depth)?;
    let has_header = !table.is_implicit() && !table.is_dotted();
    let header = table.span().filter(|_| has_header).unwrap_or_default();
    let own = members.iter().filter(|member| member.node.layout != Layout::Block);
    let end = own.map(|member| member.node.span.end).fold(header.start, usize::max);
    let layout = if has_header { Layout::Block } else { Layout::Elsewhere };
    Ok(Node { value: Value::Map(members), span: header.start..end, layout })
}

fn value(text: &str, read: &toml_edit::Value, depth: usize) -> Result<Node> {
    let span = read.span().unwrap_or_default();
    let value = match read {
        toml_edit::Value::String(string) => {
            let raw = &text[span.clone()];
            let quotes = if raw.starts_with("\"\"\"") || raw.starts_with("'''") { 3 } else { 1 };
            let quoting = if raw.starts_with('"') { Quoting::Backslashes } else { Quoting::None };
            let inner = span.start + quotes..span.end - quotes;
            let inner = ValueSpan::new(text, inner, string.value(), quoting);
            Value::Text(string.value().clone(), Some(inner))
        }
        toml_edit::Value::Boolean(boolean) => Value::Bool(*boolean.value()),
        toml_edit::Value::Array(array) => {
            let items = array.iter().map(|item| value(text, item, depth + 1));
            Value::List(items.collect::<Result<_>>()?)
        }
        toml_edit::Value::InlineTable(table) => Value::Map(members(text, table, depth)?),
        _ => Value::Other,
    };
    Ok(Node { value, span, layout: Layout::Inline })
}

/// Adds `key = value` to the table at `keys`, which is appended if it has no header yet.
pub(crate) fn add_line(text: &str, keys: &[&str], key: &str, value: &str) -> Result<String> {
    let top = parse(text)?;
    let table = top.at(keys);
    let is_bare = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let line = format!("{} = {value}", if is_bare { key.to_owned() } else { double_quoted(key) });
    Ok(match table.layout {
        Layout::Block => lines::insert_below(text, table.span.end, &line),
        Layout::Elsewhere => lines::append_block(text, &format!("[{}]\n{line}", keys.join("."))),
        Layout::Inline => return Err(needs_header(keys)),
    })
}

/// Removes `key` from the table at `keys`, and the header if no other line is under it.
pub(crate) fn remove_line(text: &str, keys: &[&str], key: &str) -> Result<String> {
    let top = parse(text)?;
    let table = top.at(keys);
    let Some(member) = table.member(key) else { return Ok(text.to_owned()) };
    if member.node.layout == Layout::Block {
        return Ok(lines::remove_block(text, member.node.span.clone()));
    }
    if table.layout == Layout::Inline {
        return Err(needs_header(keys));
    }
    let rest = lines::remove(text, member.span());
    let own = table.members().iter().filter(|other| other.node.layout != Layout::Block);
    if table.layout == Layout::Block && own.count() == 1 {
        return Ok(lines::remove_block(&rest, table.span.start..table.span.start));
    }
    Ok(rest)
}

fn needs_header(keys: &[&str]) -> FileError {
    let name = keys.join(".");
    FileError::new(format_args!("{name} is an inline table; write it under a [{name}] header"))
}

/// Gives the key at the end of `keys` this value. What is already right keeps its comments.
pub(crate) fn set(text: &str, keys: &[&str], value: &Json) -> Result<String> {
    let mut document: DocumentMut = text.parse().map_err(|error| syntax_error(text, &error))?;
    let mut item = document.as_item_mut();
    for key in keys {
        let misplaced = || FileError::new(format_args!("{key} must be in a table"));
        let table = item.as_table_like_mut().ok_or_else(misplaced)?;
        if !table.contains_key(key) {
            table.insert(key, toml_edit::table());
        }
        item = table.get_mut(key).expect("the key is there, or was just added");
    }
    merge(item, value);
    Ok(lines::patch(text, &document.to_string()))
}

fn merge(item: &mut Item, wanted: &Json) {
    if item.clone().into_value().is_ok_and(|value| to_json(&value) == *wanted) {
        return;
    }
    if let (Some(table), Json::Object(members)) = (item.as_table_like_mut(), wanted) {
        let keys: Vec<_> = table.iter().map(|(key, _)| key.to_owned()).collect();
        for key in keys.iter().filter(|key| !members.contains_key(*key)) {
            table.remove(key);
        }
        for (key, member) in members {
            match table.get_mut(key) {
                Some(item) => merge(item, member),
                None => drop(table.insert(key, toml_edit::value(from_json(member)))),
            }
        }
    } else if let (Some(array), Json::Array(items)) = (item.as_array_mut(), wanted) {
        array.retain(|item| items.contains(&to_json(item)));
        let kept: Vec<_> = array.iter().map(to_json).collect();
        for item in items.iter().filter(|item| !kept.contains(item)) {
            array.push(from_json(item));
        }
    } else {
        let mut value = from_json(wanted);
        if let Some(old) = item.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        *item = Item::Value(value);
    }
}

fn to_json(value: &toml_edit::Value) -> Json {
    match value {
        toml_edit::Value::String(string) => string.value().as_str().into(),
        toml_edit::Value::Boolean(boolean) => (*boolean.value()).into(),
        toml_edit::Value::Array(array) => array.iter().map(to_json).collect(),
        toml_edit::Value::InlineTable(table) => {
            table.iter().map(|(key, value)| (key, to_json(value))).collect()
        }
        _ => Json::Null,
    }
}

fn from_json(value: &Json) -> toml_edit::Value {
    match value {
        Json::Bool(boolean) => (*boolean).into(),
        Json::String(string) => string.into(),
        Json::Array(items) => items.iter().map(from_json).collect(),
        Json::Object(members) => {
            members.iter().map(|(key, value)| (key.as_str(), from_json(value))).collect()
        }
        Json::Null | Json::Number(_) => value.to_string().into(),
    }
}
