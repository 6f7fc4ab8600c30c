//! A configuration file with every `$ref` replaced by the files that it names.
//!
//! Each use of a fragment counts against one size limit, so no web of references can take long.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::mem;
use std::path::{Path, PathBuf};

use super::error::{ConfigError, Result};
use super::files::{self, Files, MAX_BYTES};
use super::syntax::{self, Node, Object, Origin, Value};
use crate::base::path::resolve;
use crate::formats::markup::{Format, MAX_DEPTH, TOO_DEEP};

const MAX_FILES_DEEP: usize = 32;

#[derive(Debug, Clone)]
pub(super) struct Document {
    pub(super) path: PathBuf,
    /// Always an object.
    pub(super) top: Node,
    /// The file and its fragments, each once.
    pub(super) files: Vec<PathBuf>,
}

impl Document {
    pub(super) fn read(files: &dyn Files, path: &Path) -> Result<Self> {
        let mut reader = Reader { files, parsed: BTreeMap::new(), chain: Vec::new(), size: 0 };
        let (node, place) = reader.parse(path)?;
        let mut top = reader.expand_file(node, place, 0)?;
        match top.value {
            Value::Object(_) => {}
            Value::Null if Format::of(path) == Some(Format::Json) => {
                let cause = "the file is empty; a JSON configuration is at least {}";
                return Err(ConfigError::unreadable(path, cause));
            }
            Value::Null => top.value = Value::Object(Object::new()),
            other => {
                let cause = format!("the top level must be an object, not {}", other.kind());
                return Err(ConfigError::unreadable(path, cause));
            }
        }
        let fragments = reader.parsed.into_keys().filter(|file| file != path);
        let files = [path.to_owned()].into_iter().chain(fragments).collect();
        Ok(Self { path: path.to_owned(), top, files })
    }
}

struct Reader<'a> {
    files: &'a dyn Files,
    parsed: BTreeMap<PathBuf, Parsed>,
    /// The files that wait for the one being expanded, outermost first.
    chain: Vec<Link>,
    size: usize,
}

struct Parsed {
    node: Node,
    size: usize,
    identity: PathBuf,
}

/// A file and the place in it that is being expanded.
struct Place<'a> {
    path: &'a Path,
    identity: PathBuf,
    key: String,
}

impl Place<'_> {
    fn key(&self) -> &str {
        if self.key.is_empty() { "the document" } else { self.key.trim_start_matches('.') }
    }

    fn error(&self, origin: &Origin, message: impl Display) -> ConfigError {
        ConfigError::at(origin, format_args!("{}: {}: {message}", self.path.display(), self.key()))
    }
}

struct Link {
    identity: PathBuf,
    label: String,
}

impl Reader<'_> {
    /// The tree of the file at `path` as it is written, and the place of its top.
    fn parse<'p>(&mut self, path: &'p Path) -> Result<(Node, Place<'p>)> {
        if !self.parsed.contains_key(path) {
            let fail = |cause: &dyn Display| ConfigError::unreadable(path, cause);
            let format = Format::of(path)
                .ok_or_else(|| fail(&"dispat reads json, yaml and toml config files"))?;
            let text = files::read_text(self.files, path).map_err(|error| fail(&error))?;
            let identity = self.files.canonical(path).map_err(|error| fail(&error))?;
            let (mut node, size) =
                syntax::parse(path, format, text).map_err(|error| fail(&error))?;
            match &mut node.value {
                Value::Object(members) if members.is_empty() && format == Format::Toml => {
                    node.value = Value::Null;
                }
                Value::Object(members) => {
                    members.retain(|key, _| !key.eq_ignore_ascii_case("$schema"))
                }
                _ => {}
            }
            self.parsed.insert(path.to_owned(), Parsed { node, size, identity });
        }
        let parsed = &self.parsed[path];
        self.size += parsed.size;
        if self.size > MAX_BYTES {
            return Err(ConfigError::new("the configuration expands past the limit of 16 MiB"));
        }
        let place = Place { path, identity: parsed.identity.clone(), key: String::new() };
        Ok((parsed.node.clone(), place))
    }

    fn expand_file(&mut self, mut node: Node, mut place: Place<'_>, depth: usize) -> Result<Node> {
        if let Some(start) = self.chain.iter().position(|link| link.identity == place.identity) {
            let links: Vec<_> =
                self.chain[start..].iter().map(|link| link.label.as_str()).collect();
            return Err(ConfigError::new(format_args!(
                "$ref cycle: {} -> {}; a file cannot reference itself, directly or through another",
                links.join(" -> "),
                place.path.display()
            )));
        }
        if self.chain.len() > MAX_FILES_DEEP {
            let message = format!("$ref nesting is more than {MAX_FILES_DEEP} files deep");
            return Err(ConfigError::new(message));
        }
        self.expand(&mut node, &mut place, depth)?;
        Ok(node)
    }

    fn expand(&mut self, node: &mut Node, place: &mut Place<'_>, depth: usize) -> Result<()> {
        let length = place.key.len();
        match &mut node.value {
            Value::List(_) | Value::Object(_) if depth == MAX_DEPTH => {
                return Err(ConfigError::at(&node.origin, TOO_DEEP));
            }
            Value::List(items) => {
                for (at, item) in items.iter_mut().enumerate() {
                    place.key.extend(["[", &at.to_string(), "]"]);
                    self.expand(item, place, depth + 1)?;
                    place.key.truncate(length);
                }
            }
            Value::Object(members) => {
                let reference = members.remove("$ref");
                for (key, member) in &mut *members {
                    place.key.extend([".", key]);
                    self.expand(member, place, depth + 1)?;
                    place.key.truncate(length);
                }
                if let Some(reference) = reference {
                    let siblings = mem::take(members);
                    node.value = self.follow(&reference, siblings, place, depth)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// What stands in place of an object with `reference` under `$ref`.
    fn follow(
        &mut self,
        reference: &Node,
        siblings: Object,
        place: &Place<'_>,
        depth: usize,
    ) -> Result<Value> {
        let fail = |message: &dyn Display| place.error(&reference.origin, message);
        let targets = targets(reference).map_err(|message| fail(&message))?;
        let Some((first, rest)) = targets.split_first() else {
            return Err(fail(&"$ref names no files"));
        };
        let mut value = self.fragment(first, reference, place, depth)?;
        for target in rest {
            match (&mut value, self.fragment(target, reference, place, depth)?) {
                (Value::Object(members), Value::Object(more)) => overlay(members, more),
                (Value::List(items), Value::List(more)) => items.extend(more),
                (one, other) => {
                    return Err(fail(&format_args!(
                        "$ref: {first:?} holds {} and {target:?} holds {}; the files of one $ref must all hold objects, or all hold lists",
                        one.kind(),
                        other.kind()
                    )));
                }
            }
        }
        match &mut value {
            Value::Object(members) => overlay(members, siblings),
            _ if siblings.is_empty() => {}
            other => {
                return Err(fail(&format_args!(
                    "$ref {first:?} holds {}, so the keys beside the $ref have nothing to override",
                    other.kind()
                )));
            }
        }
        Ok(value)
    }

    fn fragment(
        &mut self,
        target: &str,
        reference: &Node,
        place: &Place<'_>,
        depth: usize,
    ) -> Result<Value> {
        let fail =
            |cause: &str| place.error(&reference.origin, format_args!("$ref {target:?}: {cause}"));
        let path = resolve(place.path.parent().unwrap_or(place.path), Path::new(target));
        let (node, top) = self.parse(&path).map_err(|error| fail(error.message()))?;
        if matches!(node.value, Value::Null) {
            return Err(fail("the file is empty"));
        }
        let label = format!("{} ({})", place.path.display(), place.key());
        self.chain.push(Link { identity: place.identity.clone(), label });
        let node = self.expand_file(node, top, depth)?;
        self.chain.pop();
        Ok(node.value)
    }
}

fn targets(reference: &Node) -> Result<Vec<&str>, String> {
    fn name(node: &Node) -> Option<&str> {
        match &node.value {
            Value::Text(text) if !text.trim().is_empty() => Some(text),
            _ => None,
        }
    }
    let Value::List(items) = &reference.value else {
        let target =
            name(reference).ok_or("$ref must name another config file, or a list of them")?;
        return Ok(vec![target]);
    };
    let unnamed = |at: usize| format!("$ref[{at}] must name another config file");
    items.iter().enumerate().map(|(at, item)| name(item).ok_or_else(|| unnamed(at))).collect()
}

/// Adds `more` to `members`, replacing the keys that match in any case.
fn overlay(members: &mut Object, more: Object) {
    let replaced: BTreeSet<_> = more.keys().map(|key| key.to_lowercase()).collect();
    members.retain(|key, _| !replaced.contains(&key.to_lowercase()));
    members.extend(more);
}
