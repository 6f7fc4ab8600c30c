//! Environment variables as a value, and `$NAME` expansion.

use std::collections::BTreeMap;
use std::fmt;

/// Variables by their full name.
pub type Variables = BTreeMap<String, String>;

/// The part of a variable's name that stands for `package`.
pub(crate) fn key_of(package: &impl AsRef<str>) -> String {
    let spell = |byte: u8| {
        if byte.is_ascii_alphanumeric() { char::from(byte.to_ascii_uppercase()) } else { '_' }
    };
    package.as_ref().bytes().map(spell).collect()
}

/// The variables of the dispat process. They hold tokens, so `Debug` shows names only.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    /// The value of `name`, if it is set.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The value of `name`, if it is set and not empty.
    pub fn non_empty(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|value| !value.is_empty())
    }

    /// Every variable, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// Whether `text` is `[A-Za-z_][A-Za-z0-9_]*`.
pub fn is_variable_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// Replaces `$NAME` and `${NAME}` in `text`, once: what a value brings in is not expanded again.
///
/// An unknown name gives nothing, `$$` gives `$`, and a `$` that starts no name stays.
///
/// ```
/// # use dispat_core::base::expand;
/// let lookup = |name: &str| (name == "TAG").then_some("$v1");
/// assert_eq!(expand("${TAG}/$TAG/$NONE/$$TAG/$1/${a:-b}", lookup), "$v1/$v1//$TAG/$1/${a:-b}");
/// ```
pub fn expand<'a>(text: &str, lookup: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        out.push_str(before);
        let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, next) = braced
            .filter(|(name, _)| is_variable_name(name))
            .unwrap_or_else(|| after.split_at(name_length(after)));
        if name.is_empty() {
            out.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        } else {
            out.push_str(lookup(name).unwrap_or_default());
            rest = next;
        }
    }
    out + rest
}

/// The length of the variable's name at the start of `text`.
pub(crate) fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|b| b.is_ascii_alphanumeric() || *b == b'_').count()
}
