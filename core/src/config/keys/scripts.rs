//! `scripts`, `flow`, `run`, `shell`, `env` and `timeout`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Map, json};

use super::collections::{Named, OneOrMany};
use crate::base::duration;
use crate::config::error::{Result, did_you_mean};
use crate::config::spanned::{Spanned, checked};
use crate::config::syntax::Value;
use crate::model::workspace::{RunHook, Sequence, Timeout};

/// `scripts`, by lower-case name.
#[derive(Debug, Default)]
pub(crate) struct ScriptMap(pub(crate) BTreeMap<String, Sequence>);

checked!(ScriptMap, Named<OneOrMany<Spanned>>, scripts);

fn scripts(Spanned { value, place }: Spanned<Named<OneOrMany<Spanned>>>) -> Result<ScriptMap> {
    let script = |name: Spanned, commands: OneOrMany<Spanned>| match commands.into_vec() {
        _ if name.value.trim().is_empty() => Err(place.invalid("contains an empty name")),
        commands if commands.is_empty() => Err(name.place.invalid("is empty")),
        commands => commands.into_iter().map(command).collect(),
    };
    value.convert(script).map(ScriptMap)
}

fn command(text: Spanned) -> Result<String> {
    if text.value.trim().is_empty() {
        Err(text.place.invalid("is empty"))
    } else {
        Ok(verbatim(text))
    }
}

/// Text, in which an unquoted `true` stays that word.
fn verbatim(Spanned { value, place }: Spanned) -> String {
    if let Value::Bool(_, word) = place.written { word } else { value }
}

/// The names of scripts, under keys that are the variants of `K`. Discovery looks them up.
#[derive(Debug, Deserialize)]
pub(crate) struct Hooks<K: Ord>(pub(crate) BTreeMap<K, Spanned<Vec<Spanned>>>);

impl<K: Ord> Default for Hooks<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + JsonSchema> JsonSchema for Hooks<K> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}s", K::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut properties = Map::new();
        let schema = K::json_schema(generator);
        for variant in schema.as_value()["oneOf"].as_array().into_iter().flatten() {
            let mut names = generator.subschema_for::<Spanned<Vec<Spanned>>>().to_value();
            names["description"] = variant["description"].clone();
            names["keepEmpty"] = json!(true);
            properties.insert(variant["const"].as_str().unwrap_or_default().into(), names);
        }
        json_schema!({ "properties": properties })
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RunKeys {
    /// Globs of the branches that may release.
    pub(crate) allow_branch: Vec<String>,
    #[serde(flatten)]
    pub(crate) hooks: Hooks<RunHook>,
}

/// The commands of the scripts that `names` refers to, for the key `<section>.<key>`.
pub(crate) fn commands(
    section: &str,
    key: &str,
    names: &[Spanned],
    scripts: &BTreeMap<String, Sequence>,
) -> Result<Sequence> {
    let mut commands = Sequence::new();
    for name in names {
        let text = name.value.as_str();
        if text.trim().is_empty() {
            let message = format_args!("{section}.{key} contains an empty script reference");
            return Err(name.error(message));
        }
        let Some(script) = scripts.get(&text.to_lowercase()) else {
            let mut remedy = did_you_mean(text, scripts.keys().map(String::as_str));
            if remedy.is_empty() {
                remedy = format!("; {section} takes the names of entries of scripts, not commands");
            }
            let message = format!("{section}.{key} references unknown script {text:?}{remedy}");
            return Err(name.error(message));
        };
        commands.extend_from_slice(script);
    }
    Ok(commands)
}

checked!(Timeout, String, |text: Spanned| match text.parse(duration::parse)? {
    length if length.is_zero() =>
        Err(text.place.invalid("must be longer than 0; for no practical limit, write 365d")),
    length => Ok(Timeout(length)),
});

/// `shell`. An empty list states nothing.
#[derive(Default)]
pub(crate) struct ShellCommand(pub(crate) Option<Vec<String>>);

checked!(ShellCommand, Vec<String>, |words: Spanned<Vec<String>>| match words.value.first() {
    None => Ok(ShellCommand(None)),
    Some(program) if program.trim().is_empty() => {
        Err(words.place.error_in("the first element names the program and must not be empty"))
    }
    Some(_) => Ok(ShellCommand(Some(words.value))),
});

/// `env`. The names keep their case.
#[derive(Debug, Default)]
pub(crate) struct Variables(pub(crate) BTreeMap<String, String>);

checked!(Variables, Named<Spanned>, variables);

fn variables(Spanned { value, place }: Spanned<Named<Spanned>>) -> Result<Variables> {
    let variable = |(name, value): (Spanned, Spanned)| {
        let problem = match name.value.as_str() {
            text if text.trim().is_empty() => return Err(place.invalid("contains an empty key")),
            text if text.contains('=') => "must not contain '='",
            text if text.contains('\0') => "must not contain a NUL character",
            text if text.to_ascii_uppercase().starts_with("DISPAT_") => {
                "uses the reserved DISPAT_ prefix"
            }
            _ => return Ok((name.value, verbatim(value))),
        };
        Err(name.place.error_of_owner(format_args!("env key {:?} {problem}", name.value)))
    };
    value.0.into_iter().map(variable).collect::<Result<_>>().map(Variables)
}
