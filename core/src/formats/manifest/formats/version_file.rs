//! Files that hold nothing of a package but its version. Its manifest says which one that is.

use super::Format;
use super::tokens::Token::{self, Mark, Word};
use super::tokens::{Comments, sole_literal, tokens};
use crate::formats::manifest::Manifest;
use crate::formats::markup::{Quoting, ValueSpan};

pub(super) const PYTHON: Format = Format {
    is_scanned: false,
    ..Format::new(
        "python",
        "python-module",
        |file| has_type(file, "py"),
        |_, text| Ok(assigned(text)),
    )
};

pub(super) const RUBY: Format = Format {
    is_scanned: false,
    ..Format::new(
        "rubygems",
        "ruby-module",
        |file| has_type(file, "rb"),
        |_, text| Ok(assigned(text)),
    )
};

pub(super) const PLAIN: Format = Format {
    is_scanned: false,
    ..Format::new("text", "version-file", is_plain, |_, text| Ok(whole(text)))
};

/// The names that a module may keep its version under, likeliest first.
const NAMES: [&str; 3] = ["__version__", "VERSION", "version"];

pub(super) fn has_type(file_name: &str, extension: &str) -> bool {
    file_name.rsplit_once('.').is_some_and(|(_, own)| own == extension)
}

fn is_plain(file_name: &str) -> bool {
    matches!(file_name.to_lowercase().trim_matches(['.', '_']), "version" | "version.txt")
}

fn whole(text: &str) -> Manifest {
    let version =
        Some(text.trim()).filter(|it| !it.is_empty() && !it.contains(char::is_whitespace));
    Manifest::versioned(version.map(|it| ValueSpan::of_slice(text, it, Quoting::None)))
}

/// A name that is assigned twice may get a literal only when some look-up has failed.
fn assigned(text: &str) -> Manifest {
    let tokens = tokens(text, Comments::Hash);
    let values = |name: &str| -> Vec<_> {
        let value = |statement: &[Token<'_>]| match statement {
            &[Word(own), Mark('='), ref value @ ..]
            | &[Word(own), Mark(':'), Word(_), Mark('='), ref value @ ..] => {
                // As in `__version__ = version = "1.0.0"`.
                let further =
                    value.chunks(2).take_while(|pair| matches!(pair, [Word(_), Mark('=')])).count();
                (own == name).then(|| sole_literal(text, &value[2 * further..]))
            }
            _ => None,
        };
        tokens.split(|token| *token == Mark('\n')).filter_map(value).collect()
    };
    let mut first = NAMES.into_iter().map(values).find(|it| !it.is_empty()).unwrap_or_default();
    Manifest::versioned(first.pop().flatten().filter(|_| first.is_empty()))
}

/// The files that may hold `attribute`, such as `acme.__version__`, in the usual layouts.
pub(super) fn of_attribute(attribute: &str) -> Vec<String> {
    let Some((module, _)) = attribute.trim().rsplit_once('.').filter(|it| NAMES.contains(&it.1))
    else {
        return Vec::new();
    };
    let module = module.replace('.', "/");
    // A package often imports the name from a module of its own.
    let ends = [".py", "/__init__.py", "/_version.py", "/__about__.py", "/version.py"];
    ends.iter().flat_map(|end| ["", "src/"].map(|top| [top, &module, end].concat())).collect()
}
