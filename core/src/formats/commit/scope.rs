//! Scope lists, as text. The planner resolves them against the packages.

use std::borrow::Cow;

/// The terms of a header's parentheses or of a scope footer. There is at least one, and none is
/// empty.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope<'a> {
    text: Cow<'a, str>,
    /// False for text that is no list, such as `a,` or `a)(b`. All of it is then one term.
    is_list: bool,
}

/// One entry of a scope list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term<'a> {
    /// A package name, a glob, `.` or a topic, without the `-` of an exclusion.
    pub name: &'a str,
    /// Whether it takes packages out of the scope.
    pub is_exclude: bool,
}

impl<'a> Scope<'a> {
    /// Wraps a list whose terms have been checked.
    pub(super) fn new(list: impl Into<Cow<'a, str>>) -> Self {
        Self { text: list.into(), is_list: true }
    }

    /// Takes whatever stands between a header's parentheses, unless that is nothing.
    pub(super) fn of_header(text: &'a str) -> Option<Self> {
        let text = text.trim();
        let is_term = |term: &str| !term.is_empty() && !term.ends_with(char::is_whitespace);
        let is_list = text.split(',').all(is_term);
        (!text.is_empty()).then(|| Self { text: text.into(), is_list })
    }

    /// The list as written, which makes a cheap key for remembering what it selects.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The terms in written order.
    pub fn terms(&self) -> impl Iterator<Item = Term<'_>> + Clone {
        let terms = self.text.split(|c| c == ',' && self.is_list).map(str::trim);
        terms.map(|term| match term.strip_prefix('-') {
            Some(name) if !name.is_empty() => Term { name, is_exclude: true },
            _ => Term { name: term, is_exclude: false },
        })
    }

    /// The names of the terms that add packages.
    pub fn includes(&self) -> impl Iterator<Item = &str> + Clone {
        self.terms().filter(|term| !term.is_exclude).map(|term| term.name)
    }

    /// The names of the terms that take packages out.
    pub fn excludes(&self) -> impl Iterator<Item = &str> + Clone {
        self.terms().filter(|term| term.is_exclude).map(|term| term.name)
    }

    pub(super) fn into_owned(self) -> Scope<'static> {
        Scope { text: self.text.into_owned().into(), is_list: self.is_list }
    }
}

/// Whether `c` may stand inside a term of a footer.
pub(super) fn is_term_char(c: char) -> bool {
    !(c.is_whitespace() || c.is_control() || matches!(c, ',' | '(' | ')' | ':'))
}
