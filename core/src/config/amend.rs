//! Giving keys of the configuration new values, and leaving the rest of their files as it is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::files::{Files, MAX_BYTES};
use crate::base::path::resolve;
use crate::formats::markup::{FileError, Format, Member, Node, Result};
use crate::formats::text::{Decoded, decode};

/// More `$ref`s than a configuration that loads can have on the way to a key.
const MAX_HOPS: usize = 64;

/// Where a value stands. The keys match in any case, and may lead through `$ref`s.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KeyLocation {
    pub(super) file: PathBuf,
    pub(super) keys: Vec<String>,
}

/// A configuration file with its new content. Nothing has been written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Amended {
    /// The file.
    pub path: PathBuf,
    /// What it holds.
    pub before: Vec<u8>,
    /// What it is to hold.
    pub after: Vec<u8>,
}

impl KeyLocation {
    pub(super) fn under(&self, keys: &[&str]) -> Self {
        let mut location = self.clone();
        location.keys.extend(keys.iter().map(|key| (*key).to_owned()));
        location
    }

    /// The file that really holds the value, and the keys as that spells them.
    fn locate(&self, files: &dyn Files) -> Result<Self> {
        let mut location = self.clone();
        for _ in 0..MAX_HOPS {
            let text = decode(&read(files, &location.file)?)?.text;
            let top = Format::of_or_yaml(&location.file).read(&text)?;
            let (mut node, mut depth) = (&top, 0);
            while let Some(member) = location.keys.get(depth).and_then(|key| member(node, key)) {
                location.keys[depth].clone_from(&member.key);
                (node, depth) = (&member.node, depth + 1);
            }
            let (reference, is_reached) = (&node["$ref"], depth == location.keys.len());
            let refuse = |why| {
                let keys = self.keys.join(".");
                Err(FileError::new(format_args!("{keys} cannot be rewritten in place: {why}")))
            };
            let target = match reference.items() {
                _ if reference.is_null() && is_reached && holds_reference(node) => {
                    return refuse("a part of it is a $ref; write that part out");
                }
                _ if reference.is_null() => return Ok(location),
                _ if is_reached && node.members().len() > 1 => {
                    let why = "it is a $ref with keys beside it; move those into the fragment";
                    return refuse(why);
                }
                [] => reference,
                [only] => only,
                _ => {
                    let why =
                        "it lies under a $ref of several files; point the $ref at a single file";
                    return refuse(why);
                }
            };
            let folder = location.file.parent().unwrap_or(&location.file);
            let file = resolve(folder, Path::new(target.text().unwrap_or_default()));
            location = Self { file, keys: location.keys.split_off(depth) };
        }
        Err(FileError::new("the $refs lead in a circle"))
    }
}

/// Prepares the files that give each location its value.
pub(crate) fn amend(files: &dyn Files, values: &[(&KeyLocation, Json)]) -> Result<Vec<Amended>> {
    let mut located = BTreeMap::new();
    for (location, value) in values {
        let found = location.locate(files).map_err(|error| error.of(location.file.display()))?;
        if located.insert(found.clone(), value).is_some_and(|other| other != value) {
            let cause =
                "this fragment cannot be rewritten in place: two keys share it, and would differ";
            return Err(FileError::new(cause).of(found.file.display()));
        }
    }
    let mut amended: Vec<Amended> = Vec::new();
    for (KeyLocation { file, keys }, value) in located {
        let mut draft = if let Some(draft) = amended.pop_if(|draft| draft.path == file) {
            draft
        } else {
            let before = read(files, &file)?;
            Amended { path: file.clone(), after: before.clone(), before }
        };
        draft.after =
            set(&file, &draft.after, &keys, value).map_err(|error| error.of(file.display()))?;
        amended.push(draft);
    }
    Ok(amended)
}

fn set(file: &Path, bytes: &[u8], keys: &[String], value: &Json) -> Result<Vec<u8>> {
    let Decoded { text, encoding } = decode(bytes)?;
    let keys: Vec<_> = keys.iter().map(String::as_str).collect();
    let format = Format::of_or_yaml(file);
    let text = format.set(&text, &keys, value)?;
    if format.read(&text).is_ok_and(|top| holds(top.at(&keys), value)) {
        return Ok(encoding.encode(&text));
    }
    let key = keys.join(".");
    Err(FileError::new(format_args!("{key} cannot be rewritten in place; edit it by hand")))
}

/// Whether `node` holds `value`, whatever the order of its lists.
fn holds(node: &Node, value: &Json) -> bool {
    match value {
        Json::Object(members) => {
            node.members().len() == members.len()
                && members.iter().all(|(key, it)| holds(&node[key.as_str()], it))
        }
        Json::Array(items) => {
            items.iter().all(|item| node.items().iter().any(|it| holds(it, item)))
        }
        Json::String(text) => node.text() == Some(text),
        _ => !node.is_null(),
    }
}

fn read(files: &dyn Files, file: &Path) -> Result<Vec<u8>> {
    let fail = |error| FileError::new(format_args!("cannot read {}: {error}", file.display()));
    files.read(file, MAX_BYTES).map_err(fail)
}

fn member<'a>(node: &'a Node, key: &str) -> Option<&'a Member> {
    node.members().iter().rfind(|member| member.key.to_lowercase() == key.to_lowercase())
}

fn holds_reference(node: &Node) -> bool {
    node.items().iter().any(holds_reference)
        || node.members().iter().any(|member| member.key == "$ref" || holds_reference(&member.node))
}
