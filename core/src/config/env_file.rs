//! `.env` files. They hold tokens, so no error and no `Debug` output here shows a value.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::error::{ConfigError, Result};
use super::files::{Files, MAX_BYTES, read_text};
use crate::base::{Environment, expand, name_length};
use crate::formats::text::{first_line, line_at};

/// What the environment files add to the process.
#[derive(Debug, Clone, Default)]
pub struct EnvFiles {
    /// The files that were read.
    pub files: Vec<PathBuf>,
    /// The variables that the process did not have.
    pub added: Environment,
    /// The names that the process already had, and keeps.
    pub kept: Vec<String>,
}

/// A line that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line} {error}")]
pub struct SyntaxError {
    line: usize,
    error: &'static str,
}

/// Reads the `named` files, later ones winning, or with none named the `.env` of `current_dir`.
pub fn read(
    files: &dyn Files,
    current_dir: &Path,
    named: &[PathBuf],
    process: &Environment,
) -> Result<EnvFiles> {
    let default = [PathBuf::from(".env")];
    let mut variables = BTreeMap::new();
    let mut read = Vec::new();
    for name in if named.is_empty() { &default[..] } else { named } {
        let path = current_dir.join(name);
        let fail = |cause: &dyn Display| {
            let file = name.display();
            ConfigError::new(format_args!("cannot read the environment file {file}: {cause}"))
        };
        // Python's virtual environments are often a folder called `.env`.
        let is_no_file = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::IsADirectory);
        let text = match read_text(files, &path) {
            Ok(text) => text,
            Err(error) if named.is_empty() && is_no_file(error.kind()) => continue,
            Err(error) => return Err(fail(&error)),
        };
        let parsed = parse(&text, process).map_err(|error| fail(&error))?;
        variables.extend(parsed.iter().map(|(name, value)| (name.to_owned(), value.to_owned())));
        read.push(name.clone());
    }
    let (kept, added): (Vec<_>, Vec<_>) =
        variables.into_iter().partition(|(name, _)| process.get(name).is_some());
    Ok(EnvFiles {
        files: read,
        added: added.into_iter().collect(),
        kept: kept.into_iter().map(|(name, _)| name).collect(),
    })
}

/// The variables of one file. `$NAME` comes from an earlier line, or else from `process`.
///
/// ```
/// # use dispat_core::{base::Environment, config::env_file};
/// let text = "export HOST=example.org # staging\nURL: \"https://$HOST/\"";
/// let variables = env_file::parse(text, &Environment::default())?;
/// assert_eq!(variables.get("URL"), Some("https://example.org/"));
/// # Ok::<(), env_file::SyntaxError>(())
/// ```
pub fn parse(text: &str, process: &Environment) -> Result<Environment, SyntaxError> {
    let mut variables = BTreeMap::<&str, String>::new();
    let expanded = Cell::new(0);
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let offset = text.len() - rest.len();
        let fail = |error| SyntaxError { line: line_at(text, offset), error };
        if rest.starts_with('#') {
            rest = first_line(rest).1.trim_start();
            continue;
        }
        let (name, after) = split_name(rest).ok_or_else(|| fail("is not NAME=value"))?;
        let (template, after) = split_value(after).map_err(fail)?;
        let lookup =
            |name: &str| variables.get(name).map(String::as_str).or_else(|| process.get(name));
        let template = escape_text_dollars(&template, |name| lookup(name).is_some());
        let value = expand(&template, |name| {
            let value = lookup(name)?;
            expanded.set(expanded.get() + value.len());
            (expanded.get() <= MAX_BYTES).then_some(value)
        });
        if expanded.get() > MAX_BYTES {
            return Err(fail("expands past the limit of 16 MiB"));
        }
        variables.insert(name, value);
        rest = after.trim_start();
    }
    Ok(variables.into_iter().collect())
}

/// Escapes each `$` that is part of a password, as in `pa$word` or `$ecret`.
///
/// A bare name that is not set counts as a variable only if it is in capitals and starts a word.
fn escape_text_dollars(template: &str, is_set: impl Fn(&str) -> bool) -> String {
    let mut out = String::with_capacity(template.len());
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('$') {
        let name = &after[..name_length(after)];
        let looks_like_variable =
            !name.contains(char::is_lowercase) && !before.ends_with(char::is_alphanumeric);
        let is_text = !name.is_empty() && !is_set(name) && !looks_like_variable;
        let after_escape = after.strip_prefix('$');
        out.extend([before, if is_text || after_escape.is_some() { "$$" } else { "$" }]);
        rest = after_escape.unwrap_or(after);
    }
    out + rest
}

const BLANKS: [char; 2] = [' ', '\t'];

/// The name at the start of `text`, and what follows its `=` or `:`.
fn split_name(text: &str) -> Option<(&str, &str)> {
    fn plain(text: &str) -> Option<(&str, &str)> {
        let end = text.find(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '.'))?;
        let rest = text[end..].trim_start_matches(BLANKS).strip_prefix(['=', ':'])?;
        (end > 0).then(|| (&text[..end], rest))
    }
    plain(text).or_else(|| plain(text.strip_prefix("export")?.trim_start_matches(BLANKS)))
}

/// The value at the start of `text`, with `$$` for each literal `$`, and the lines after it.
fn split_value(text: &str) -> Result<(String, &str), &'static str> {
    const UNCLOSED: &str = "opens a quote that is never closed";
    let start = text.trim_start_matches(BLANKS);
    let (value, after) = if let Some(inside) = start.strip_prefix('\'') {
        let (value, after) = inside.split_once('\'').ok_or(UNCLOSED)?;
        (value.replace('$', "$$"), after)
    } else if let Some(inside) = start.strip_prefix('"') {
        split_double_quoted(inside).ok_or(UNCLOSED)?
    } else {
        // As in a shell, only a `#` that starts a word starts a comment.
        let line = first_line(text).0;
        let mut marks = line.match_indices('#').map(|(at, _)| at);
        let comment = marks.find(|at| line[..*at].ends_with(BLANKS));
        let (value, after) = text.split_at(comment.unwrap_or(line.len()));
        (value.trim().to_owned(), after)
    };
    match first_line(after) {
        (tail, rest) if tail.trim().is_empty() || tail.trim_start().starts_with('#') => {
            Ok((value, rest))
        }
        _ => Err("has text after its closing quote"),
    }
}

fn split_double_quoted(text: &str) -> Option<(String, &str)> {
    let mut value = String::new();
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            '"' => return Some((value, chars.as_str())),
            '\\' => match chars.next()? {
                'n' => value.push('\n'),
                'r' => value.push('\r'),
                '$' => value.push_str("$$"),
                escaped @ ('"' | '\\') => value.push(escaped),
                other => value.extend(['\\', other]),
            },
            other => value.push(other),
        }
    }
}
