//! `*.gemspec` and `Gemfile`. They are programs, of which only the literal values are read.

use super::Format;
use super::tokens::Token::{self, Mark, Text, Word};
use super::tokens::{Comments, literal, sole_literal, tokens};
use super::version_file::has_type;
use crate::formats::manifest::{Declaration, Manifest, VersionSource};
use crate::formats::markup::lines::span_of;
use crate::formats::range::Syntax;
use crate::model::workspace::DependencyKind::{self, Dev, Runtime};

pub(super) const GEMSPEC: Format = Format {
    syntax: Syntax::Ruby,
    ..Format::new(
        "rubygems",
        "gemspec",
        |file| has_type(file, "gemspec"),
        |_, text| Ok(gemspec(text)),
    )
};

pub(super) const GEMFILE: Format = Format {
    syntax: Syntax::Ruby,
    ..Format::new("rubygems", "gemfile", |file| file == "Gemfile", |_, text| Ok(gemfile(text)))
};

fn gemspec(text: &str) -> Manifest {
    let tokens = tokens(text, Comments::Hash);
    let mut manifest = Manifest::default();
    let mut files = Vec::new();
    let mut is_computed = false;
    for statement in statements(&tokens) {
        match statement {
            [Word("require_relative"), Text(path)] => files.push(format!("{path}.rb")),
            [Word("require"), Text(path)] => files.push(format!("lib/{path}.rb")),
            [Word(_), Mark('.'), Word("name"), Mark('='), value @ ..] => {
                manifest.name = sole_literal(text, value).map(|span| span.text);
            }
            [Word(_), Mark('.'), Word("version"), Mark('='), value @ ..] => {
                manifest.version_spans = sole_literal(text, value).into_iter().collect();
                manifest.version = manifest.version_spans.first().map(|span| span.text.clone());
                is_computed = manifest.version.is_none();
                // As in `File.read("VERSION")`.
                files.extend(value.iter().filter_map(text_of).map(String::from));
            }
            [Word(_), Mark('.'), Word(call), arguments @ ..] => {
                let kind = match *call {
                    "add_dependency" | "add_runtime_dependency" => Runtime,
                    "add_development_dependency" => Dev,
                    _ => continue,
                };
                manifest.entries.extend(dependency(text, kind, arguments));
            }
            _ => {}
        }
    }
    if is_computed {
        files.retain(|path| path.to_lowercase().contains("version"));
        files.extend(
            manifest.name.iter().map(|it| format!("lib/{}/version.rb", it.replace('-', "/"))),
        );
        manifest.version_source = VersionSource::Files(files);
    }
    manifest
}

fn gemfile(text: &str) -> Manifest {
    let is_for_development =
        |tokens: &[Token<'_>]| tokens.iter().any(|it| matches!(it, Word("development" | "test")));
    let tokens = tokens(text, Comments::Hash);
    let mut manifest = Manifest::default();
    // For each open block, whether it is a group for development.
    let mut blocks = Vec::new();
    for statement in statements(&tokens) {
        match statement {
            [Word("gem"), arguments @ ..] => {
                let is_dev = blocks.contains(&true) || is_for_development(arguments);
                let kind = if is_dev { Dev } else { Runtime };
                manifest.entries.extend(dependency(text, kind, arguments));
            }
            [Word("end"), ..] => drop(blocks.pop()),
            [Word("group"), groups @ ..] => blocks.push(is_for_development(groups)),
            [Word("if" | "unless" | "case" | "begin" | "def"), ..] => blocks.push(false),
            _ if statement.contains(&Word("do")) => blocks.push(false),
            _ => {}
        }
    }
    manifest
}

/// A line that ends in a comma goes on.
fn statements<'t>(tokens: &'t [Token<'t>]) -> impl Iterator<Item = &'t [Token<'t>]> {
    let mut last = Mark('\n');
    tokens.split(move |token| {
        std::mem::replace(&mut last, *token) != Mark(',') && *token == Mark('\n')
    })
}

fn text_of<'t>(token: &Token<'t>) -> Option<&'t str> {
    if let Text(text) = token { Some(text) } else { None }
}

/// The gem that `arguments` name. Its range runs from its first requirement to its last.
fn dependency(text: &str, kind: DependencyKind, arguments: &[Token<'_>]) -> Option<Declaration> {
    let is_leading = |it: &&Token<'_>| matches!(it, Text(_) | Mark('(' | '[' | ',' | '\n'));
    let mut strings = arguments.iter().take_while(is_leading).filter_map(text_of);
    let mut entry = Declaration::new(kind, strings.next()?);
    if let Some(first) = strings.next() {
        let last = strings.last().unwrap_or(first);
        let range = &text[span_of(text, first).start..span_of(text, last).end];
        entry = Declaration { range: range.into(), ..entry }.with_span(literal(text, range));
    }
    let option = arguments.iter().skip_while(|token| **token != Word("path"));
    entry.local_path = option.take(4).find_map(text_of).map(String::from);
    Some(entry)
}
