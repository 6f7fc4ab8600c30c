//! `go.mod`: lines of words, which a block in parentheses gives a common first word.

use std::ops::Range;

use super::{Format, Linker};
use crate::base::Version;
use crate::formats::manifest::{Declaration, Link, Manifest, Role};
use crate::formats::markup::{FileError, Quoting, Result, ValueSpan, double_quoted, lines};
use crate::formats::range::Syntax;
use crate::model::workspace::DependencyKind;

pub(super) const FORMAT: Format = Format {
    syntax: Syntax::Go,
    check: check_version,
    linker: Some(&Replacements),
    ..Format::new("gomod", "gomod", |file| file == "go.mod", read)
};

fn read(_: &str, text: &str) -> Result<Manifest> {
    let mut manifest = Manifest::default();
    for directive in directives(text)? {
        match (directive.verb, directive.words.as_slice()) {
            ("module", [name]) => manifest.name = Some(unquoted(name).to_owned()),
            ("require", [name, version]) => {
                let is_indirect = directive.comment.split(';').next() == Some("indirect");
                let entry = Declaration {
                    role: if is_indirect { Role::Indirect } else { Role::Own },
                    ..Declaration::new(DependencyKind::Runtime, unquoted(name))
                };
                manifest.entries.push(entry.with_span(Some(span(text, version))));
            }
            ("replace", [name, .., "=>", path]) => manifest.links.push(Link {
                name: unquoted(name).to_owned(),
                path: unquoted(path).to_owned(),
                span: Some(span(text, path)),
            }),
            ("replace", [_, .., "=>", _, _]) => {}
            (verb @ ("module" | "require" | "replace"), _) => {
                let cause = format!("this {verb} has too few or too many words");
                return Err(FileError::at(text, directive.span.start, cause));
            }
            _ => {}
        }
    }
    for link in manifest.links.iter().filter(|link| link.path.starts_with('.')) {
        for entry in manifest.entries.iter_mut().filter(|entry| entry.name == link.name) {
            (entry.local_path, entry.role) = (Some(link.path.clone()), Role::Own);
        }
    }
    Ok(manifest)
}

fn check_version(value: &str) -> Result<()> {
    if value.strip_prefix('v').is_some_and(|rest| Version::parse(rest).is_ok()) {
        return Ok(());
    }
    let cause = format!("refusing to write {value:?} as a Go version, which is like v1.2.3");
    Err(FileError::new(cause))
}

struct Replacements;

impl Linker for Replacements {
    fn add(&self, text: &str, name: &str, path: &str) -> Result<Option<String>> {
        if directives(text)?.iter().any(|directive| directive.replaces(name)) {
            return Ok(None);
        }
        if !matches!(path.split(['/', '\\']).next(), Some("" | "." | "..")) && !path.contains(':') {
            return Err(FileError::new(format!("Go takes {path:?} for a module; write ./{path}")));
        }
        let path = if path.contains(' ') { double_quoted(path) } else { path.to_owned() };
        Ok(Some(lines::append_block(text, &format!("replace {name} => {path}"))))
    }

    fn remove(&self, text: &str, name: &str) -> Result<String> {
        let all = directives(text)?;
        let is_link = |found: &&Directive<'_>| {
            found.replaces(name) && matches!(found.words[..], [.., "=>", _])
        };
        let Some(link) = all.iter().find(is_link) else { return Ok(text.to_owned()) };
        let is_alone = all.iter().filter(|other| other.block == link.block).count() == 1;
        Ok(match &link.block {
            Some(block) if is_alone => lines::remove_block(text, block.clone()),
            _ => lines::remove_block(text, link.span.clone()),
        })
    }
}

/// The folders that a `go.work` uses. It has the syntax of a `go.mod`.
pub(crate) fn used_modules(text: &str) -> Result<Vec<&str>> {
    let uses = directives(text)?.into_iter().filter(|directive| directive.verb == "use");
    Ok(uses.flat_map(|directive| directive.words).map(unquoted).collect())
}

struct Directive<'a> {
    verb: &'a str,
    /// Slices of the file, with their quotes.
    words: Vec<&'a str>,
    comment: &'a str,
    span: Range<usize>,
    block: Option<Range<usize>>,
}

impl Directive<'_> {
    fn replaces(&self, name: &str) -> bool {
        self.verb == "replace" && self.words.first().is_some_and(|word| unquoted(word) == name)
    }
}

fn directives(text: &str) -> Result<Vec<Directive<'_>>> {
    let mut found: Vec<Directive<'_>> = Vec::new();
    // The verb of the open block, where it starts, and its first directive.
    let mut open = None;
    for line in text.lines() {
        let span = lines::span_of(text, line);
        let fail = |cause| FileError::at(text, span.start, cause);
        let (words, comment) = words(line).ok_or_else(|| fail("a quote is not closed"))?;
        let (verb, words) = match (open, words.as_slice()) {
            (_, []) | (None, [_, "(", ")"]) => continue,
            (None, [verb, "("]) => {
                open = Some((*verb, span.start, found.len()));
                continue;
            }
            (Some((_, start, first)), [")"]) => {
                found[first..].iter_mut().for_each(|inner| inner.block = Some(start..span.end));
                open = None;
                continue;
            }
            (Some((verb, ..)), words) => (verb, words.to_vec()),
            (None, [verb, words @ ..]) if verb.bytes().all(|byte| byte.is_ascii_lowercase()) => {
                (*verb, words.to_vec())
            }
            (None, _) => return Err(fail("this is no directive")),
        };
        found.push(Directive { verb, words, comment, span, block: None });
    }
    open.map_or(Ok(found), |(_, start, _)| {
        Err(FileError::at(text, start, "this block is not closed"))
    })
}

/// The words of `line`, and its comment.
fn words(line: &str) -> Option<(Vec<&str>, &str)> {
    let (mut words, mut rest) = (Vec::new(), line.trim());
    while !rest.is_empty() && !rest.starts_with("//") {
        let length = match rest.chars().next()? {
            '(' | ')' => 1,
            quote @ ('"' | '`') => rest[1..].find(quote)? + 2,
            _ => {
                let word = rest.split(|c: char| c.is_whitespace() || "()".contains(c)).next()?;
                word.find("//").unwrap_or(word.len())
            }
        };
        words.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    Some((words, rest.trim_start_matches('/').trim()))
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '`'])
}

fn span(text: &str, word: &str) -> ValueSpan {
    let quoting = if word.starts_with(['"', '`']) { Quoting::None } else { Quoting::Word };
    ValueSpan::of_slice(text, unquoted(word), quoting)
}
