//! From the text of a range to its comparators.

use semver::Prerelease;

use super::{Alternative, Comparator, Operator, Syntax};
use crate::base::{Version, read_stated};
use crate::formats::markup::lines::span_of;

/// A sign that starts another comes after it.
const SIGNS: [(&str, Operator); 12] = [
    ("===", Operator::Equal),
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    (">=", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("~=", Operator::Compatible),
    ("~>", Operator::Compatible),
    ("=", Operator::Equal),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("^", Operator::Caret),
    ("~", Operator::Tilde),
];

/// What stands between comparators. Ruby has each in a string of its own.
const GAPS: [char; 7] = [' ', '\t', '\r', '\n', ',', '"', '\''];

/// The alternatives of `text`, if it is a range.
pub(super) fn alternatives(syntax: Syntax, text: &str) -> Option<Vec<Alternative>> {
    let parts: Vec<_> = match syntax {
        Syntax::Tag => return None,
        Syntax::Maven | Syntax::NuGet if text.starts_with(['[', '(']) => {
            text.split_inclusive([']', ')']).map(|it| it.trim_start_matches(GAPS)).collect()
        }
        _ if text.contains('|') => text.split('|').filter(|it| !it.is_empty()).collect(),
        _ => vec![text],
    };
    let alternative = |part: &str| {
        let part = part.trim();
        let comparators = if part.starts_with(['[', '(']) {
            interval(syntax, text, part)?
        } else {
            comparators(syntax, text, part)?
        };
        Some(Alternative { span: span_of(text, part), comparators })
    };
    parts.into_iter().map(alternative).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
}

/// Those of `part`, such as `>=1.0 <2` or `1.0 - 2.0`.
fn comparators(syntax: Syntax, text: &str, part: &str) -> Option<Vec<Comparator>> {
    let mut found: Vec<Comparator> = Vec::new();
    let mut rest = part;
    while !rest.is_empty() {
        let mut sign = SIGNS.iter().find_map(|(sign, it)| Some((*it, rest.strip_prefix(sign)?)));
        if let Some(end) = rest.strip_prefix("- ") {
            found.last_mut()?.operator = Operator::AtLeast;
            sign = Some((Operator::AtMost, end));
        }
        let start = sign.map_or(rest, |(_, after)| after.trim_start());
        let word = start.split(GAPS).next()?;
        found.push(comparator(syntax, text, sign.map(|(operator, _)| operator), word)?);
        rest = start[word.len()..].trim_start_matches(GAPS);
    }
    Some(found)
}

/// Those of `part`, such as `[1.0,2.0)` or `[1.0]`.
fn interval(syntax: Syntax, text: &str, part: &str) -> Option<Vec<Comparator>> {
    let inside = part[1..].strip_suffix([']', ')'])?;
    let ends = match inside.split_once(',') {
        None => vec![(Operator::Equal, inside)],
        Some((lower, upper)) => vec![
            (if part.starts_with('[') { Operator::AtLeast } else { Operator::Above }, lower),
            (if part.ends_with(']') { Operator::AtMost } else { Operator::Below }, upper),
        ],
    };
    let stated = ends.into_iter().filter(|(_, word)| !word.trim().is_empty());
    stated.map(|(operator, word)| comparator(syntax, text, Some(operator), word.trim())).collect()
}

fn comparator(
    syntax: Syntax,
    text: &str,
    sign: Option<Operator>,
    word: &str,
) -> Option<Comparator> {
    let word = word.strip_prefix('v').unwrap_or(word);
    let (bound, mut numbers, stated) = version(word)?;
    let has_wildcard = stated.len() < word.len();
    let operator = match (sign, syntax) {
        (Some(Operator::Tilde), Syntax::Composer) => Operator::Compatible,
        (Some(Operator::Compatible), Syntax::Npm) => Operator::Tilde,
        (Some(operator), _) => operator,
        (None, _) if has_wildcard => Operator::Equal,
        (None, Syntax::Cargo) => Operator::Caret,
        (None, Syntax::NuGet | Syntax::Go) => Operator::AtLeast,
        (None, _) => Operator::Equal,
    };
    // Elsewhere `1.2` is 1.2.0, and not every 1.2.x.
    let is_short_form = !has_wildcard && !matches!(syntax, Syntax::Npm | Syntax::Cargo);
    let is_one_version = matches!(
        operator,
        Operator::Equal | Operator::NotEqual | Operator::Above | Operator::AtMost
    );
    if is_short_form && is_one_version {
        numbers = 3;
    }
    Some(Comparator { operator, bound, numbers, span: span_of(text, stated) })
}

/// The version that `word` spells, how many numbers it gives, and `word` without its wildcard.
pub(super) fn version(word: &str) -> Option<(Version, usize, &str)> {
    let is_wildcard = |part: &str| matches!(part, "*" | "x" | "X" | "+");
    let after_numbers = word.split('.').find(|part| part.parse::<u64>().is_err());
    let stated = match after_numbers.filter(|part| is_wildcard(part)) {
        Some(wildcard) => word[..span_of(word, wildcard).start].trim_end_matches('.'),
        None => word,
    };
    if stated.is_empty() {
        return (!word.is_empty()).then(|| (Version::new(0, 0, 0), 0, stated));
    }
    let suffix = stated.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let digits = stated[..stated.len() - suffix.len()].trim_end_matches('.').split('.');
    let numbers: Vec<u64> = digits.map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let number = |at: usize| numbers.get(at).copied().unwrap_or(0);
    let version = read_stated(stated).or_else(|| {
        let pre = Prerelease::new(suffix.trim_start_matches('-')).ok()?;
        Some(Version { pre, ..Version::new(number(0), number(1), number(2)) })
    });
    Some((version?, numbers.len().min(3), stated))
}
