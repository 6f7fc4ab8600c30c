//! The configuration as a JSON Schema, for editors, and as a page of the manual.
//!
//! `sections` says what each key is. A test holds it against the keys that the readers ask for.

mod sections;
#[cfg(test)]
pub(super) mod tests;

use std::fmt::Write;

use sections::SECTIONS;
use serde_json::{Map, Value, json};

/// What a key takes. The readers also convert between text, numbers and flags.
#[derive(Clone, Copy)]
enum Kind {
    Any,
    Text,
    Flag,
    Number,
    /// One of these words, with spaces between them.
    Word(&'static str),
    /// The keys of the section of this name.
    Section(&'static str),
    /// A list, or one item alone.
    List(&'static Kind),
    /// An object whose keys are the user's own.
    Map(&'static Kind),
    Either(&'static [Kind]),
}

/// A name, its kind and what it means.
type Key = (&'static str, Kind, &'static str);

/// An object's name, and its keys in groups that other objects share.
type Section = (&'static str, &'static [&'static [Key]]);

/// The JSON Schema of a root file.
pub fn json_schema() -> Value {
    let section = |(name, groups): &Section| {
        let property = |(key, kind, meaning): &Key| {
            let mut schema = kind.schema();
            schema["description"] = json!(meaning);
            ((*key).to_owned(), schema)
        };
        let schema = json!({
            "type": ["object", "null"],
            "properties": groups.iter().copied().flatten().map(property).collect::<Map<_, _>>(),
            "patternProperties": { "^\\$(ref|schema)$": {} },
            "additionalProperties": false,
        });
        ((*name).to_owned(), schema)
    };
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "dispat configuration",
        "allOf": [Kind::Section(SECTIONS[0].0).schema()],
        "definitions": SECTIONS.iter().map(section).collect::<Map<_, _>>(),
    })
}

/// Every key in Markdown tables. A group that sections share is shown with the first.
pub fn key_tables() -> String {
    let (mut text, mut shown) = (String::new(), Vec::<(&str, &str)>::new());
    for (name, groups) in SECTIONS {
        let (mut rows, mut shared) = (String::new(), String::new());
        for group in *groups {
            let (first, last) = (group[0].0, group[group.len() - 1].0);
            if let Some((_, owner)) = shown.iter().find(|(meaning, _)| *meaning == group[0].2) {
                let _ = writeln!(
                    shared,
                    "It also has the keys from `{first}` to `{last}` of [{owner}](#{}).\n",
                    owner.to_lowercase()
                );
                continue;
            }
            shown.push((group[0].2, name));
            for (key, kind, meaning) in *group {
                let _ = writeln!(rows, "| `{key}` | {} | {meaning} |", kind.describe());
            }
        }
        let _ =
            write!(text, "## {name}\n\n{shared}| Key | Takes | Meaning |\n|---|---|---|\n{rows}\n");
    }
    text.trim_end().to_owned() + "\n"
}

impl Kind {
    fn schema(self) -> Value {
        let reference = json!({ "type": "object", "required": ["$ref"] });
        match self {
            Self::Any => json!({}),
            Self::Text => json!({ "type": ["string", "number", "boolean", "null"] }),
            Self::Flag => json!({ "type": "boolean" }),
            Self::Number => json!({ "type": "integer" }),
            Self::Word(words) => json!({ "enum": words.split(' ').collect::<Vec<_>>() }),
            Self::Section(name) => {
                json!({ "allOf": [{ "$ref": format!("#/definitions/{name}") }] })
            }
            Self::List(item) => {
                json!({ "anyOf": [{ "type": "array", "items": item.schema() }, item.schema(), reference] })
            }
            Self::Map(value) => json!({
                "type": ["object", "null"],
                "patternProperties": { "^\\$ref$": {} },
                "additionalProperties": value.schema(),
            }),
            Self::Either(kinds) => {
                json!({ "anyOf": kinds.iter().map(|it| it.schema()).collect::<Value>() })
            }
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Any => "anything".into(),
            Self::Text => "text".into(),
            Self::Flag => "true or false".into(),
            Self::Number => "a number".into(),
            Self::Word(words) => format!("`{}`", words.replace(' ', "`, `")),
            Self::Section(name) => format!("[{name}](#{})", name.to_lowercase()),
            Self::List(item) => format!("a list: {}", item.describe()),
            Self::Map(value) => format!("by name: {}", value.describe()),
            Self::Either(kinds) => {
                kinds.iter().map(|it| it.describe()).collect::<Vec<_>>().join(", or ")
            }
        }
    }
}
