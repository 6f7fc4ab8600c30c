//! pip's `requirements.txt` and its relatives.

use super::{Format, pep508};
use crate::base::last_segment;
use crate::formats::manifest::{Declaration, Manifest};
use crate::formats::markup::{Quoting, Result, ValueSpan, lines};
use crate::formats::range::Syntax;
use crate::model::workspace::DependencyKind::{self, Dev, Runtime};

const DEV_WORDS: [&str; 5] = ["dev", "development", "test", "tests", "testing"];
/// A file of one of these types looks like a name.
const ARCHIVES: [&str; 4] = ["-whl", "-zip", "-tar-gz", "-tgz"];

pub(super) const FORMAT: Format = Format {
    syntax: Syntax::Python,
    canonical: pep508::canonical,
    keeps_kinds_apart: false,
    ..Format::new("python", "requirements", recognises, read)
};

fn recognises(file_name: &str) -> bool {
    let words = words(file_name);
    [words.first(), words.last()].into_iter().flatten().any(|word| word == "requirements")
}

#[expect(clippy::unnecessary_wraps, reason = "other formats can fail")]
fn read(path: &str, text: &str) -> Result<Manifest> {
    let is_dev = words(last_segment(path)).iter().any(|word| DEV_WORDS.contains(&word.as_str()));
    let kind = if is_dev { Dev } else { Runtime };
    // pip ends a line at a lone carriage return too.
    let joined = join_continued(text).replace('\r', "\n");
    let mut manifest = Manifest::default();
    for line in joined.lines().map(|line| before_word(line, "#").trim()) {
        if let Some(path) = line.strip_prefix("--editable").or_else(|| line.strip_prefix("-e")) {
            manifest.entries.extend(editable(kind, path));
            continue;
        }
        let line = before_word(line, "--");
        let span = ValueSpan::new(&joined, lines::span_of(&joined, line), line, Quoting::None);
        let is_name = |entry: &Declaration| !ARCHIVES.iter().any(|end| entry.name.ends_with(end));
        manifest.entries.extend(pep508::declaration(kind, line, Some(&span)).filter(is_name));
    }
    Ok(manifest)
}

fn words(file_name: &str) -> Vec<String> {
    let words = |stem: &str| stem.split(['-', '_', '.']).map(String::from).collect();
    file_name.to_lowercase().strip_suffix(".txt").map_or(Vec::new(), words)
}

/// `text` with spaces for each backslash that continues a line and for its line end, so that every
/// other byte stays where it is. A comment continues nothing.
fn join_continued(text: &str) -> String {
    let join = |line: &str| match line.trim_end_matches(['\r', '\n']).strip_suffix('\\') {
        Some(kept) if !kept.trim_start().starts_with('#') => {
            [kept, &" ".repeat(line.len() - kept.len())].concat()
        }
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(join).collect()
}

/// `line` up to the first word that starts with `mark`.
fn before_word<'a>(line: &'a str, mark: &str) -> &'a str {
    let word = line.split_whitespace().find(|word| word.starts_with(mark));
    word.map_or(line, |word| &line[..lines::span_of(line, word).start])
}

fn editable(kind: DependencyKind, argument: &str) -> Option<Declaration> {
    let argument = argument.trim_start_matches(['=', ' ', '\t']).split(['[', '#']).next()?;
    let path = pep508::local_path(argument).unwrap_or(argument);
    let name = pep508::canonical(path.trim_end_matches('/').rsplit('/').next()?);
    (!name.is_empty() && !path.contains(':'))
        .then(|| Declaration { local_path: Some(path.to_owned()), ..Declaration::new(kind, &name) })
}
