//! Values that know where they are written, so that a message can name the key, file and line.
//!
//! Serde hands a type nothing but data. While [`deserialize`] runs, the places are therefore kept
//! beside the data, on this thread, and the data refers to each by its index.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt::Display;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

use super::error::{ConfigError, Result};
use super::syntax::{Origin, Value};
use crate::base::Code;

thread_local! {
    static PLACES: RefCell<Vec<Place>> = const { RefCell::new(Vec::new()) };
    /// The error of the check that has failed. Serde's own error could only carry its text.
    static FAILED_CHECK: RefCell<Option<ConfigError>> = const { RefCell::new(None) };
}

/// Reads `data`, in which the place of each [`Spanned`] is an index into `places`.
pub(super) fn deserialize<T: DeserializeOwned>(
    data: serde_json::Value,
    places: Vec<Place>,
) -> Result<T> {
    PLACES.set(places);
    let result = serde_json::from_value(data);
    PLACES.take();
    result.map_err(|error| FAILED_CHECK.take().unwrap_or_else(|| ConfigError::new(error)))
}

/// Ends [`deserialize`] with `error`.
pub(super) fn fail<E: Error>(error: ConfigError) -> E {
    FAILED_CHECK.set(Some(error));
    E::custom("a check has failed")
}

/// Lets a key have the type `$checked`. Users write a `$written`, which `$check` converts or refuses.
macro_rules! checked {
    ($checked:ty, $written:ty, $check:expr) => {
        const _: () = {
            use schemars::{JsonSchema, Schema, SchemaGenerator};
            use $crate::config::spanned::{Spanned, fail};

            impl<'de> serde::Deserialize<'de> for $checked {
                fn deserialize<D: serde::Deserializer<'de>>(data: D) -> Result<Self, D::Error> {
                    $check(Spanned::<$written>::deserialize(data)?).map_err(fail)
                }
            }

            impl JsonSchema for $checked {
                fn schema_name() -> std::borrow::Cow<'static, str> {
                    "Checked".into()
                }

                fn inline_schema() -> bool {
                    true
                }

                fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                    Spanned::<$written>::json_schema(generator)
                }
            }
        };
    };
}
pub(super) use checked;

/// A value and its place. Text is the usual case.
#[derive(Debug, Clone, Deserialize)]
pub(super) struct Spanned<T = String> {
    pub(super) value: T,
    pub(super) place: Place,
}

impl<T> Spanned<T> {
    /// An error at its file and line, whose message names the key itself.
    pub(super) fn error(&self, message: impl Display) -> ConfigError {
        self.place.error(message)
    }

    pub(super) fn coded(&self, code: Code, message: impl Display) -> ConfigError {
        self.error(message).with_code(Some(code))
    }
}

impl Spanned {
    /// Parses the text. An error quotes it, so this is not for text that may hold a secret.
    pub(super) fn parse<T, E: Display>(
        &self,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T> {
        parse(&self.value).map_err(|why| self.place.invalid(format_args!("{:?} {why}", self.value)))
    }
}

impl<T: JsonSchema> JsonSchema for Spanned<T> {
    fn schema_name() -> Cow<'static, str> {
        "Spanned".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = generator.subschema_for::<T>();
        schema.insert("spanned".into(), true.into());
        schema
    }
}

/// Where a value is written.
#[derive(Debug, Clone)]
pub(super) struct Place {
    /// Whose key it is, such as `spaces["libs"]: `. Empty at the top of the root file.
    pub(super) owner: String,
    /// The path from the owner, such as `flow.build[0]`.
    pub(super) key: String,
    /// The value before any conversion. A list or an object is left empty.
    pub(super) written: Value,
    pub(super) origin: Origin,
    /// The code of every error in the value.
    pub(super) code: Option<Code>,
}

impl Place {
    pub(super) fn path(&self) -> String {
        format!("{}{}", self.owner, self.key)
    }

    /// What messages call the value.
    pub(super) fn label(&self) -> String {
        in_words(self.path())
    }

    pub(super) fn error(&self, message: impl Display) -> ConfigError {
        ConfigError::at(&self.origin, message).with_code(self.code)
    }

    /// `<label> <predicate>`
    pub(super) fn invalid(&self, predicate: impl Display) -> ConfigError {
        self.error(format_args!("{} {predicate}", self.label()))
    }

    /// `<label>: <sentence>`
    pub(super) fn error_in(&self, sentence: impl Display) -> ConfigError {
        let error = self.error(sentence);
        if self.key.is_empty() { error } else { error.of(self.label()) }
    }

    /// `<owner>: <sentence>`, for a sentence that names the key itself.
    pub(super) fn error_of_owner(&self, sentence: impl Display) -> ConfigError {
        self.error(format_args!("{}{sentence}", in_words(self.owner.clone())))
    }

    /// `<label> wants <wanted>, not <what is written>`
    pub(super) fn wants(&self, wanted: &str) -> ConfigError {
        let found = match &self.written {
            Value::Null => "null".into(),
            Value::Bool(_, word) => word.clone(),
            Value::Integer(_, digits) | Value::Float(_, digits) => format!("the number {digits}"),
            Value::Text(text) if text.len() <= 32 => format!("the text {text:?}"),
            Value::Text(_) => "text".into(),
            other => other.kind().into(),
        };
        self.invalid(format_args!("wants {wanted}, not {found}"))
    }
}

/// Turns `spaces["libs"]: packages["ui"]` into `space "libs": package "ui"`. A dependency keeps its
/// path, which is how `dispat compute` cites it too.
fn in_words(path: String) -> String {
    if !path.starts_with("spaces[") || path.contains("]: dependencies") {
        return path;
    }
    let path = path.replacen("spaces[", "space ", 1).replacen("]: packages[", ": package ", 1);
    path.replacen("\"]", "\"", 1)
}

impl<'de> Deserialize<'de> for Place {
    fn deserialize<D: Deserializer<'de>>(data: D) -> Result<Self, D::Error> {
        let index = usize::deserialize(data)?;
        let place = PLACES.with_borrow(|places| places.get(index).cloned());
        place.ok_or_else(|| D::Error::custom("no configuration is being read"))
    }
}
