//! The bytes of one value, and how another value is spelt in their place.

use std::ops::Range;

use super::lines;
use super::scalar::{double_quoted, yaml_string};

/// A value that can be overwritten.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ValueSpan {
    /// What it says now.
    pub(crate) text: String,
    /// Its bytes, without any quotes.
    span: Range<usize>,
    quoting: Quoting,
    /// How many leading bytes of `text` stand in the source as they are.
    verbatim: usize,
}

/// What surrounds a value, and so what must be escaped in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quoting {
    /// Nothing can be escaped.
    None,
    /// The double quotes of JSON, TOML and YAML.
    Backslashes,
    YamlSingle,
    /// A bare YAML scalar, which gets quotes when it needs them.
    YamlPlain,
    XmlText,
    XmlAttribute,
    /// A bare word, which gets double quotes when it holds a space.
    Word,
}

impl ValueSpan {
    pub(crate) fn new(source: &str, span: Range<usize>, text: &str, quoting: Quoting) -> Self {
        let pairs = source.as_bytes()[span.clone()].iter().zip(text.as_bytes());
        let verbatim = pairs.take_while(|(raw, read)| raw == read).count();
        Self { text: text.to_owned(), span, quoting, verbatim }
    }

    /// The span of `word`, which is a slice of `source`.
    pub(crate) fn of_slice(source: &str, word: &str, quoting: Quoting) -> Self {
        Self::new(source, lines::span_of(source, word), word, quoting)
    }

    /// The span of `text[range]`, unless an escape before its end hides where that lies.
    pub(crate) fn part(&self, range: Range<usize>) -> Option<Self> {
        let quoting = if self.quoting == Quoting::YamlPlain { Quoting::None } else { self.quoting };
        (range.end <= self.verbatim).then(|| Self {
            span: self.span.start + range.start..self.span.start + range.end,
            verbatim: range.len(),
            text: self.text[range].to_owned(),
            quoting,
        })
    }

    /// Whether it is a YAML scalar without quotes, which may stand for a flag or a number.
    pub(crate) fn is_plain_yaml(&self) -> bool {
        self.quoting == Quoting::YamlPlain
    }

    fn spell(&self, value: &str) -> String {
        let markup = || value.replace('&', "&amp;").replace('<', "&lt;");
        match self.quoting {
            Quoting::Word if value.contains(' ') => double_quoted(value),
            Quoting::None | Quoting::Word => value.to_owned(),
            Quoting::Backslashes => {
                let quoted = double_quoted(value);
                quoted[1..quoted.len() - 1].to_owned()
            }
            Quoting::YamlSingle => value.replace('\'', "''"),
            Quoting::YamlPlain => yaml_string(value),
            Quoting::XmlText => markup(),
            Quoting::XmlAttribute => markup().replace('"', "&quot;").replace('\'', "&apos;"),
        }
    }
}

/// `source` with `value` in each of `targets`. Aliases may name one span several times.
pub(crate) fn fill<'a>(
    source: &str,
    targets: impl IntoIterator<Item = &'a ValueSpan>,
    value: &str,
) -> String {
    let mut targets: Vec<_> = targets.into_iter().collect();
    targets.sort_by_key(|target| target.span.start);
    targets.dedup_by_key(|target| target.span.start);
    let mut filled = source.to_owned();
    for target in targets.into_iter().rev() {
        filled.replace_range(target.span.clone(), &target.spell(value));
    }
    filled
}
