//! What each key takes, as schemars derives it from the types in `keys`.
//!
//! Besides serde's attributes and `#[schemars(range(..))]`, a field or a struct can set some of
//! [`Shape`]'s fields with `#[schemars(extend("keyword" = ..))]`.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::did_you_mean;
use crate::base::Code;

/// The schema of each named type, and its shape once that is read. Many keys share a type.
type Definitions<'a> = BTreeMap<&'a str, (&'a Value, OnceCell<Shape>)>;

#[derive(Clone, Default)]
pub(super) struct Shape {
    pub(super) kind: Kind,
    /// Whether the type is a `Spanned`.
    pub(super) is_spanned: bool,
    /// `keepEmpty`: empty text is a value of this key, and does not leave it unset.
    pub(super) keeps_empty: bool,
    /// `keepNull`: a null in this map is a value.
    pub(super) keeps_null: bool,
    /// `code`: that of every error in the value.
    pub(super) code: Option<Code>,
    /// `wants`: what to ask for in place of a value that is no object.
    pub(super) wants: Option<String>,
    /// `examples`: the words that an editor offers, for text that is checked later.
    pub(super) examples: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) enum Kind {
    #[default]
    Any,
    Text,
    Flag,
    Number {
        least: Option<i64>,
        most: Option<i64>,
    },
    Word(Vec<String>),
    /// A list, or one item alone.
    List(Box<Shape>),
    /// An object whose keys are the user's own.
    Map(Box<Shape>),
    Section(Arc<Section>),
    Either(Vec<Shape>),
}

/// An object whose keys are dispat's.
pub(super) struct Section {
    /// `autoVersion` for the struct `AutoVersionKeys`.
    pub(super) name: String,
    pub(super) keys: Vec<Key>,
    /// `owner`: messages name its keys as in `changelog: footer`, and not with a dot.
    pub(super) is_owner: bool,
    /// `refused`: keys that belong elsewhere, each with its message.
    pub(super) refused: Map<String, Value>,
}

pub(super) struct Key {
    pub(super) name: String,
    /// Its doc comment, on one line.
    pub(super) meaning: String,
    pub(super) is_required: bool,
    pub(super) shape: Shape,
}

impl Shape {
    pub(super) fn of<T: JsonSchema>() -> Self {
        let mut generator = SchemaGenerator::default();
        let schema = generator.subschema_for::<T>();
        let definitions = generator.definitions().iter();
        let definitions = definitions.map(|(name, it)| (name.as_str(), (it, OnceCell::new())));
        Self::read(schema.as_value(), "", &definitions.collect())
    }

    /// `name` is that of the definition that `schema` is, if it is one.
    fn read(schema: &Value, name: &str, definitions: &Definitions<'_>) -> Self {
        let read = |inner: &Value| Self::read(inner, "", definitions);
        let reference = schema["$ref"].as_str().and_then(|path| path.strip_prefix("#/$defs/"));
        let choices = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
        let mut shape = match (reference, choices) {
            _ if schema["enum"].is_array() => Kind::Word(texts(&schema["enum"])).into(),
            (Some(name), _) => {
                let (schema, shape) = &definitions[name];
                shape.get_or_init(|| Self::read(schema, name, definitions)).clone()
            }
            (_, Some(all)) => Self::either(all.iter().filter(|it| it["type"] != "null").map(read)),
            (None, None) => Kind::read(schema, name, read).into(),
        };
        shape.is_spanned |= schema["spanned"] == true;
        shape.keeps_empty |= schema["keepEmpty"] == true;
        shape.keeps_null |= schema["keepNull"] == true;
        shape.code = schema["code"].as_str().and_then(Code::parse).or(shape.code);
        shape.wants = schema["wants"].as_str().map(String::from).or(shape.wants);
        shape.examples.extend(texts(&schema["examples"]));
        shape
    }

    /// The variants of an enum, with those that are words joined into one.
    fn either(variants: impl Iterator<Item = Self>) -> Self {
        let mut choices: Vec<Self> = Vec::new();
        for variant in variants {
            match (choices.last_mut().map(|last| &mut last.kind), variant.kind) {
                (Some(Kind::Word(words)), Kind::Word(more)) => words.extend(more),
                (_, kind) => choices.push(Self { kind, ..variant }),
            }
        }
        if choices.len() == 1 { choices.remove(0) } else { Kind::Either(choices).into() }
    }
}

impl From<Kind> for Shape {
    fn from(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }
}

impl Kind {
    fn read(schema: &Value, name: &str, read: impl Fn(&Value) -> Shape) -> Self {
        if let Some(word) = schema["const"].as_str() {
            return Self::Word(vec![word.into()]);
        }
        if let Some(properties) = schema["properties"].as_object() {
            let required = texts(&schema["required"]);
            let key = |(name, property): (&String, &Value)| Key {
                name: name.clone(),
                meaning: property["description"].as_str().unwrap_or_default().replace('\n', " "),
                is_required: required.contains(name),
                shape: read(property),
            };
            let (initial, rest) = name.trim_end_matches("Keys").split_at(name.len().min(1));
            return Self::Section(Arc::new(Section {
                name: initial.to_lowercase() + rest,
                keys: properties.iter().map(key).collect(),
                is_owner: schema["owner"] == true,
                refused: schema["refused"].as_object().cloned().unwrap_or_default(),
            }));
        }
        // The type of an `Option` is a list that ends in null.
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("string") => Self::Text,
            Some("boolean") => Self::Flag,
            Some("integer") => {
                Self::Number { least: schema["minimum"].as_i64(), most: schema["maximum"].as_i64() }
            }
            Some("array") => Self::List(read(&schema["items"]).into()),
            Some("object") => Self::Map(read(&schema["additionalProperties"]).into()),
            _ => Self::Any,
        }
    }
}

fn texts(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
}

/// The words that name the variants of `T`.
pub(super) fn words<T: JsonSchema>() -> Vec<String> {
    if let Kind::Word(words) = Shape::of::<T>().kind { words } else { Vec::new() }
}

/// The variant of `T` that `word` names, or a message about `key` that lists them all.
pub(super) fn parse_word<T>(key: &str, word: &str) -> Result<T, String>
where
    T: JsonSchema + DeserializeOwned,
{
    serde_json::from_value(word.into()).map_err(|_| unknown_word(key, word, &words::<T>()))
}

pub(super) fn unknown_word(key: &str, word: &str, words: &[String]) -> String {
    let suggestion = did_you_mean(word, words.iter().map(String::as_str));
    format!("unknown {key} {word:?} (want {}){suggestion}", words.join(", "))
}
