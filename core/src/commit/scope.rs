//! Scope lists, as text. The planner resolves them against the packages.

use std::borrow::Cow;

/// The terms of a header's parentheses or of a scope footer. There is at least one, and none is
/// empty.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope<'a>(Cow<'a, str>);

/// One entry of a scope list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term<'a> {
    /// A package name, a glob or `.`, without the `-` of an exclusion.
    pub name: &'a str,
    /// Whether it takes packages out of the scope.
    pub is_exclude: bool,
}

impl<'a> Scope<'a> {
    /// Wraps a list whose terms have been checked.
    pub(super) fn new(list: impl Into<Cow<'a, str>>) -> Self {
        Self(list.into())
    }

    /// The list as written, which makes a cheap key for remembering what it selects.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The terms in written order.
    pub fn terms(&self) -> impl Iterator<Item = Term<'_>> + Clone {
        self.0.split(',').map(str::trim).map(|term| match term.strip_prefix('-') {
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
        Scope::new(self.0.into_owned())
    }
}

/// Whether `c` may stand inside a term.
pub(super) fn is_term_char(c: char) -> bool {
    !(c.is_whitespace() || c.is_control() || matches!(c, ',' | '(' | ')' | ':'))
}
