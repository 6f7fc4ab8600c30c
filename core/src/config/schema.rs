//! The keys as a JSON Schema, for editors, and as a page of the manual.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Map, Value, json};

use super::keys::root::ROOT_SHAPE;
use super::shape::{Key, Kind, Section, Shape};

/// The JSON Schema of a root file.
pub fn json_schema() -> Value {
    let property = |key: &Key| {
        let mut schema = schema_of(&key.shape);
        schema["description"] = json!(key.meaning);
        (key.name.clone(), schema)
    };
    // No key is required here, because it may come from a `$ref`.
    let definition = |section: &Section| {
        let schema = json!({
            "type": ["object", "null"],
            "properties": section.keys.iter().map(property).collect::<Map<_, _>>(),
            "patternProperties": { "^\\$(ref|schema)$": {} },
            "additionalProperties": false,
        });
        (section.name.clone(), schema)
    };
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "dispat configuration",
        "allOf": [schema_of(&ROOT_SHAPE)],
        "definitions": sections().into_iter().map(definition).collect::<Map<_, _>>(),
    })
}

/// Every key in Markdown tables. A key that sections share is shown with the first.
pub fn key_tables() -> String {
    let mut text = String::new();
    let mut first_section = BTreeMap::new();
    for Section { name, keys, .. } in sections() {
        let mut rows = String::new();
        let mut shared = BTreeMap::<_, Vec<_>>::new();
        for key in keys {
            let first = *first_section.entry((&key.name, &key.meaning)).or_insert(name);
            if first == name {
                let meaning = key.meaning.trim_end_matches('.');
                let _ = writeln!(rows, "| `{}` | {} | {meaning} |", key.name, describe(&key.shape));
            } else {
                shared.entry(first).or_default().push(key.name.clone());
            }
        }
        let _ = writeln!(text, "## {name}\n");
        if !rows.is_empty() {
            let _ = writeln!(text, "| Key | Takes | Meaning |\n|---|---|---|\n{rows}");
        }
        let has = if rows.is_empty() { "has" } else { "also has" };
        for (first, keys) in shared {
            let _ = writeln!(text, "It {has} these keys of {}: {}.\n", link(first), quoted(&keys));
        }
    }
    text.trim_end().to_owned() + "\n"
}

/// Each section once, the root first.
fn sections() -> Vec<&'static Section> {
    let mut sections: Vec<&Section> = Vec::new();
    let mut unvisited: Vec<&Shape> = vec![&ROOT_SHAPE];
    while let Some(shape) = unvisited.pop() {
        match &shape.kind {
            Kind::Section(section) if sections.iter().all(|it| it.name != section.name) => {
                sections.push(section);
                unvisited.extend(section.keys.iter().rev().map(|key| &key.shape));
            }
            Kind::List(inner) | Kind::Map(inner) => unvisited.push(inner),
            Kind::Either(choices) => unvisited.extend(choices),
            _ => {}
        }
    }
    sections
}

/// Admits the usual spellings too: one item for a list, a number for text, and a `$ref`.
fn schema_of(shape: &Shape) -> Value {
    match &shape.kind {
        _ if !shape.examples.is_empty() => json!({ "enum": shape.examples }),
        Kind::Any => json!({}),
        Kind::Text => json!({ "type": ["string", "number", "boolean", "null"] }),
        Kind::Flag => json!({ "type": "boolean" }),
        Kind::Number { .. } => json!({ "type": "integer" }),
        Kind::Word(words) => json!({ "enum": words }),
        Kind::Section(section) => {
            let name = &section.name;
            json!({ "allOf": [{ "$ref": format!("#/definitions/{name}") }] })
        }
        Kind::List(item) => {
            let item = schema_of(item);
            let reference = json!({ "type": "object", "required": ["$ref"] });
            json!({ "anyOf": [{ "type": "array", "items": item }, item, reference] })
        }
        Kind::Map(value) => json!({
            "type": ["object", "null"],
            "patternProperties": { "^\\$ref$": {} },
            "additionalProperties": schema_of(value),
        }),
        Kind::Either(choices) => {
            json!({ "anyOf": choices.iter().map(schema_of).collect::<Value>() })
        }
    }
}

fn describe(shape: &Shape) -> String {
    match &shape.kind {
        _ if !shape.examples.is_empty() => quoted(&shape.examples),
        Kind::Any => "anything".into(),
        Kind::Text => "text".into(),
        Kind::Flag => "true or false".into(),
        Kind::Number { .. } => "a number".into(),
        Kind::Word(words) => quoted(words),
        Kind::Section(section) => link(&section.name),
        Kind::List(item) => format!("a list: {}", describe(item)),
        Kind::Map(value) => format!("by name: {}", describe(value)),
        Kind::Either(choices) => choices.iter().map(describe).collect::<Vec<_>>().join(", or "),
    }
}

fn quoted(words: &[String]) -> String {
    format!("`{}`", words.join("`, `"))
}

fn link(section: &str) -> String {
    format!("[{section}](#{})", section.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `normalize` drops the value of a key whose type it does not understand.
    #[test]
    fn every_key_has_a_doc_comment_and_a_type_that_is_understood() {
        let keys: Vec<_> = sections().into_iter().flat_map(|section| &section.keys).collect();
        assert!(keys.len() > 200, "{}", keys.len());
        for key in keys {
            assert!(key.meaning.ends_with('.'), "{}", key.name);
            let is_dropped = describe(&key.shape).contains("anything");
            assert_eq!(is_dropped, key.name == "custom", "{}", key.name);
        }
    }
}
