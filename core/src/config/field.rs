//! Typed reading of a document.
//!
//! A [`Table`] hands out its members by key and remembers which keys were asked for; the others are
//! unknown. A bad value does not stop the reading. At the end the unknown keys are reported first,
//! because a misspelt key is the usual cause of a missing one, and else the error whose key sorts
//! first.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use super::document::Document;
use super::error::{ConfigError, Result, Stated, did_you_mean};
use super::syntax::{Node, Object, Origin, Value, is_absent};
use crate::base::code::Code;
use crate::base::duration;

/// Finding a key's line takes a pass over its file, so only this many unknown keys get theirs.
const MOST_LINES: usize = 8;
const MOST_UNKNOWN_KEYS: usize = 100;

/// Reads the top level of `document`. Messages start with `owner`, which is empty or ends in `: `.
pub(super) fn read<T>(
    document: &Document,
    owner: String,
    read: impl FnOnce(&mut Table<'_>) -> T,
) -> Result<T> {
    let errors = RefCell::default();
    let top = Field {
        node: Cow::Borrowed(&document.top),
        owner: owner.len(),
        label: owner,
        code: None,
        errors: &errors,
    };
    let mut top_keys = Vec::new();
    let value = top.table(|table| {
        let value = read(table);
        top_keys.clone_from(&table.known);
        Ok(value)
    });
    let Errors { unknown, first } = errors.into_inner();
    if unknown.is_empty() {
        return first.map_or(value, |(_, error)| Err(error));
    }
    let file = document.path.display().to_string();
    let describe = |(at, key): (usize, &UnknownKey)| {
        let place = if at < MOST_LINES {
            format!(" ({})", key.origin.describe(&file))
        } else {
            String::new()
        };
        let parent = key.parent.strip_prefix(&file).unwrap_or(&key.parent).trim_matches([':', ' ']);
        let parent = if parent.is_empty() { "the top level" } else { parent };
        // Indenting too far does this in YAML, and writing the key below a `[table]` in TOML.
        let is_too_deep = top_keys.iter().any(|known| known.eq_ignore_ascii_case(&key.name));
        let remedy = if is_too_deep && key.suggestion.is_empty() {
            ", which is a key of the top level"
        } else {
            &key.suggestion
        };
        format!("{parent} has invalid keys: {}{place}{remedy}", key.name.escape_debug())
    };
    let keys: Vec<_> = unknown.iter().enumerate().map(describe).collect();
    let more = if keys.len() == MOST_UNKNOWN_KEYS { "; and perhaps more" } else { "" };
    Err(ConfigError::new(format_args!(
        "invalid format in {file}: {}{more}",
        keys.join("; ").replace("?; ", "? ")
    )))
}

#[derive(Default)]
struct Errors {
    unknown: Vec<UnknownKey>,
    /// The error whose label sorts first, with that label.
    first: Option<(String, ConfigError)>,
}

struct UnknownKey {
    parent: String,
    name: String,
    origin: Origin,
    suggestion: String,
}

/// A value, and what messages call it.
pub(super) struct Field<'a> {
    node: Cow<'a, Node>,
    label: String,
    /// The length of the start of `label` that says whose key this is.
    owner: usize,
    /// The code of every error in this value.
    code: Option<Code>,
    errors: &'a RefCell<Errors>,
}

impl Field<'_> {
    pub(super) fn value(&self) -> &Value {
        &self.node.value
    }

    pub(super) fn label(&self) -> &str {
        self.label.trim_end_matches(": ")
    }

    /// Whose key this is: nothing at the top of the root file, else a prefix that ends in `: `.
    pub(super) fn owner(&self) -> &str {
        &self.label[..self.owner]
    }

    /// This value under another name. A name that ends in `: ` makes it the owner of its keys.
    pub(super) fn labelled(&self, label: String) -> Field<'_> {
        let owner = if label.ends_with(": ") { label.len() } else { 0 };
        Field { owner, ..self.child(&self.node, label) }
    }

    /// This value, with its keys named as in `changelog: footer`.
    pub(super) fn as_owner(&self) -> Field<'_> {
        self.labelled(format!("{}: ", self.label()))
    }

    /// Reads this value, giving `code` to every error in it.
    pub(super) fn coded<T>(
        &self,
        code: Code,
        read: impl FnOnce(&Field<'_>) -> Result<T>,
    ) -> Result<T> {
        let field = Field { code: Some(code), ..self.child(&self.node, self.label.clone()) };
        read(&field).map_err(|error| error.with_code(field.code))
    }

    /// `<label> <predicate>`
    pub(super) fn error(&self, predicate: impl Display) -> ConfigError {
        ConfigError::at(&self.node.origin, format_args!("{} {predicate}", self.label()))
    }

    /// `<label>: <sentence>`
    pub(super) fn error_in(&self, sentence: impl Display) -> ConfigError {
        ConfigError::at(&self.node.origin, format_args!("{}: {sentence}", self.label()))
    }

    /// `<owner>: <sentence>`, for a sentence that names the key itself.
    pub(super) fn error_of_owner(&self, sentence: impl Display) -> ConfigError {
        ConfigError::at(&self.node.origin, format_args!("{}{sentence}", self.owner()))
    }

    /// Notes an error of this value and lets the reading go on.
    pub(super) fn recover<T>(&self, result: Result<T>) -> Option<T> {
        let note = |error: ConfigError| {
            // An error inside this value stands: it is the cause of this one.
            let first = &mut self.errors.borrow_mut().first;
            if first
                .as_ref()
                .is_none_or(|(label, _)| self.label < *label && !label.starts_with(&self.label))
            {
                *first = Some((self.label.clone(), error.with_code(self.code)));
            }
        };
        result.map_err(note).ok()
    }

    pub(super) fn wants(&self, wanted: &str) -> ConfigError {
        let found = match self.value() {
            Value::Null => "null".into(),
            Value::Bool(_, written) => written.clone(),
            Value::Integer(_, written) | Value::Float(_, written) => {
                format!("the number {written}")
            }
            Value::Text(text) if text.len() <= 32 => format!("the text {text:?}"),
            Value::Text(_) => "text".into(),
            other => other.kind().into(),
        };
        self.error(format_args!("wants {wanted}, not {found}"))
    }

    pub(super) fn text(&self) -> Result<String> {
        match self.value() {
            Value::Text(text) if text.contains('\0') => Err(self.error("must not contain a NUL character")),
            Value::Text(text) | Value::Integer(_, text) | Value::Float(_, text) => Ok(text.clone()),
            Value::Null => Ok(String::new()),
            Value::Bool(value, _) => Ok(u8::from(*value).to_string()),
            Value::List(_) => Err(self.wants("text")),
            Value::Object(_) => Err(self.error(
                "wants text, not an object; in YAML, put quotes around text that holds \": \" or starts with a brace",
            )),
        }
    }

    /// `text`, as if it stood where this value does.
    pub(super) fn place(&self, text: impl Into<String>) -> Stated {
        Stated { text: text.into(), origin: self.node.origin.clone() }
    }

    pub(super) fn stated(&self) -> Result<Stated> {
        Ok(self.place(self.text()?))
    }

    pub(super) fn boolean(&self) -> Result<bool> {
        match self.value() {
            Value::Bool(value, _) => Ok(*value),
            Value::Integer(value, _) => Ok(*value != 0),
            Value::Float(value, _) => Ok(*value != 0.0),
            Value::Text(text) if ["1", "t", "T", "true", "TRUE", "True"].contains(&&**text) => {
                Ok(true)
            }
            Value::Text(text) if ["0", "f", "F", "false", "FALSE", "False"].contains(&&**text) => {
                Ok(false)
            }
            _ => Err(self.wants("true or false")),
        }
    }

    pub(super) fn integer(&self) -> Result<i64> {
        let number = match self.value() {
            Value::Integer(value, _) => Some(*value),
            Value::Bool(value, _) => Some(i64::from(*value)),
            #[expect(
                clippy::cast_possible_truncation,
                reason = "a fraction is meant to be cut off"
            )]
            Value::Float(value, _) if value.is_finite() => Some(*value as i64),
            Value::Text(text) => text.trim().parse().ok(),
            _ => None,
        };
        number.ok_or_else(|| self.wants("a whole number"))
    }

    pub(super) fn count(&self) -> Result<usize> {
        usize::try_from(self.integer()?).map_err(|_| self.error("must be >= 0"))
    }

    pub(super) fn duration(&self) -> Result<Duration> {
        let text = self.text()?;
        duration::parse(&text).map_err(|error| self.error(format_args!("{text:?} {error}")))
    }

    /// The option that this word names, in exact case.
    pub(super) fn choice<T: Copy>(&self, options: &[(&str, T)]) -> Result<T> {
        let key = &self.label[self.owner().len()..];
        choose(key, &self.text()?, options).map_err(|message| self.error_of_owner(message))
    }

    /// Reads each item of a list, or this value as its only item.
    pub(super) fn items<T>(&self, read: impl Fn(&Field<'_>) -> Result<T>) -> Result<Vec<T>> {
        let item = |(at, node)| read(&self.child(node, format!("{}[{at}]", self.label())));
        let nodes = match self.value() {
            Value::List(items) => items.as_slice(),
            _ => std::slice::from_ref(&*self.node),
        };
        // Every item is read before one may fail the list, so that no unknown key is missed.
        nodes.iter().enumerate().map(item).collect::<Vec<_>>().into_iter().collect()
    }

    /// [`Self::items`], where lone text is a list with commas between its items.
    pub(super) fn list<T>(&self, read: impl Fn(&Field<'_>) -> Result<T>) -> Result<Vec<T>> {
        let Value::Text(text) = self.value() else { return self.items(read) };
        let node = |value| Node { value, origin: self.node.origin.clone() };
        let parts = text.split(',').filter(|_| !text.is_empty());
        let list =
            node(Value::List(parts.map(|part| node(Value::Text(part.trim().into()))).collect()));
        Field { node: Cow::Owned(list), label: self.label.clone(), ..*self }.items(read)
    }

    pub(super) fn texts(&self) -> Result<Vec<String>> {
        self.list(text)
    }

    /// The members of an object whose keys are the user's own, by lower-case key, nulls included.
    pub(super) fn members(&self) -> Result<impl Iterator<Item = (&str, Field<'_>)>> {
        let members = self.fold_case(self.object()?, |_, _| true)?.into_values();
        Ok(members.map(|(key, node)| (key, self.child(node, format!("{}[{key:?}]", self.label())))))
    }

    /// Reads the members that are not absent, given each one's key as it was spelt.
    pub(super) fn named<T>(
        &self,
        read: impl Fn(&str, &Field<'_>) -> Result<T>,
    ) -> Result<BTreeMap<String, T>> {
        let present = self.members()?.filter(|(_, field)| !is_absent("", &field.node));
        Ok(present
            .filter_map(|(key, field)| {
                Some((key.to_lowercase(), field.recover(read(key, &field))?))
            })
            .collect())
    }

    /// Reads an object whose keys are dispat's.
    pub(super) fn table<T>(&self, read: impl FnOnce(&mut Table<'_>) -> Result<T>) -> Result<T> {
        let members = self.fold_case(self.object()?, |key, node| !is_absent(key, node))?;
        let mut table = Table { field: self, members, known: Vec::new() };
        let value = read(&mut table);
        #[cfg(test)]
        super::schema::tests::ASKED
            .with_borrow_mut(|all| all.insert(table.known.iter().copied().collect()));
        let unknown = &mut self.errors.borrow_mut().unknown;
        for (name, node) in table.members.into_values().take(MOST_UNKNOWN_KEYS - unknown.len()) {
            unknown.push(UnknownKey {
                parent: self.label.clone(),
                name: name.to_owned(),
                origin: node.origin.clone(),
                suggestion: did_you_mean(name, table.known.iter().copied()),
            });
        }
        value
    }

    fn child<'b>(&'b self, node: &'b Node, label: String) -> Field<'b> {
        Field { node: Cow::Borrowed(node), label, ..*self }
    }

    fn object(&self) -> Result<&Object> {
        if let Value::Object(members) = self.value() {
            Ok(members)
        } else {
            // Text is not quoted here: it may be a header or a variable that holds a secret.
            Err(self.error(format_args!("wants an object, not {}", self.value().kind())))
        }
    }

    fn fold_case<'b>(
        &self,
        object: &'b Object,
        keep: impl Fn(&str, &Node) -> bool,
    ) -> Result<Members<'b>> {
        let mut members = Members::new();
        for (key, node) in object.iter().filter(|(key, node)| keep(key, node)) {
            if let Some((other, _)) = members.insert(key.to_lowercase(), (key, node)) {
                let conflict = format!(
                    "keys {other:?} and {key:?} collide case-insensitively; keep one of them"
                );
                let error = ConfigError::at(&node.origin, conflict);
                return Err(if self.label.is_empty() { error } else { error.of(self.label()) });
            }
        }
        Ok(members)
    }
}

/// Each key as it was spelt and its value, by lower-case key.
type Members<'a> = BTreeMap<String, (&'a str, &'a Node)>;

/// [`Field::text`] in the shape that the readers of lists and tables take.
pub(super) fn text(field: &Field<'_>) -> Result<String> {
    field.text()
}

/// The option that `word` names, or a message that lists them all.
pub(super) fn choose<T: Copy>(key: &str, word: &str, options: &[(&str, T)]) -> Result<T, String> {
    let names = || options.iter().map(|(name, _)| *name);
    options.iter().find(|(name, _)| *name == word).map(|(_, value)| *value).ok_or_else(|| {
        let wanted = names().collect::<Vec<_>>().join(", ");
        format!("unknown {key} {word:?} (want {wanted}){}", did_you_mean(word, names()))
    })
}

/// An object whose keys are dispat's. Each getter gives `None` for a key that is absent or invalid.
pub(super) struct Table<'a> {
    field: &'a Field<'a>,
    /// Those not yet asked for.
    members: Members<'a>,
    known: Vec<&'static str>,
}

impl<'a> Table<'a> {
    /// Reads `key`, for which empty text is a value too.
    pub(super) fn get_any<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&Field<'a>) -> Result<T>,
    ) -> Option<T> {
        self.known.push(key);
        let field = self.take(key)?;
        field.recover(read(&field))
    }

    /// Reads `key`, which empty text leaves unset.
    pub(super) fn get<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&Field<'a>) -> Result<T>,
    ) -> Option<T> {
        self.get_any(key, |field| match field.value() {
            Value::Text(text) if text.is_empty() => Ok(None),
            _ => read(field).map(Some),
        })?
    }

    pub(super) fn text(&mut self, key: &'static str) -> Option<String> {
        self.get(key, Field::text)
    }

    pub(super) fn texts(&mut self, key: &'static str) -> Option<Vec<String>> {
        self.get_any(key, Field::texts)
    }

    pub(super) fn boolean(&mut self, key: &'static str) -> Option<bool> {
        self.get(key, Field::boolean)
    }

    /// Reads the object under `key`.
    pub(super) fn table<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&mut Table<'_>) -> T,
    ) -> Option<T> {
        self.get(key, |field| field.table(|table| Ok(read(table))))
    }

    /// Accepts `key` with any value, and tells whether it is there.
    pub(super) fn skip(&mut self, key: &'static str) -> bool {
        self.get(key, |_| Ok(())).is_some()
    }

    /// Refuses `key`, which belongs elsewhere, with `sentence`.
    pub(super) fn refuse(&mut self, key: &str, sentence: impl Display) {
        if let Some(field) = self.take(key) {
            field.recover::<()>(Err(field.error_of_owner(sentence)));
        }
    }

    fn take(&mut self, key: &str) -> Option<Field<'a>> {
        if self.members.is_empty() {
            return None;
        }
        let (_, node) = self.members.remove(&key.to_ascii_lowercase())?;
        let parent = &self.field.label;
        let dot = if parent.is_empty() || parent.ends_with(": ") { "" } else { "." };
        Some(self.field.child(node, format!("{parent}{dot}{key}")))
    }
}

/// Overwrites `target` if the configuration states a value.
pub(super) fn set<T>(target: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *target = value;
    }
}
