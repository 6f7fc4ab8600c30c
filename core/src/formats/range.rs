//! Ranges of versions, in the syntax of each ecosystem: what one admits, and how it moves to another
//! version without changing its form.

mod parser;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::base::{Version, core_of};
use crate::formats::markup::lines;
use crate::model::workspace::RangePolicy;

/// How an ecosystem writes a range.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// Also that of JSR, Helm and pub.
    #[default]
    Npm,
    Cargo,
    Composer,
    /// PEP 440, and what Poetry adds to it.
    Python,
    Ruby,
    /// Also that of Gradle.
    Maven,
    NuGet,
    Go,
    /// The tag of an image, which is a name and no range.
    Tag,
}

/// What the range of a dependency stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Reference<'a> {
    Versions(VersionRange<'a>),
    /// The package manager or the build puts a version in its place, as for `workspace:*`.
    FilledIn,
    /// A folder, which nobody who installs the package has.
    Folder,
    /// Another package under this name, as in `npm:other@1`.
    Alias,
    /// A URL, a dist-tag or anything else.
    Other,
}

/// A range that has been understood.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct VersionRange<'a> {
    syntax: Syntax,
    /// `workspace:`, `workspace:name@`, or nothing.
    protocol: &'a str,
    /// The rest. The spans below are parts of it.
    text: &'a str,
    /// A version has to satisfy one of them. There is at least one.
    alternatives: Vec<Alternative>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Alternative {
    span: Range<usize>,
    comparators: Vec<Comparator>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Comparator {
    operator: Operator,
    /// Numbers that are left out are 0.
    bound: Version,
    /// How many numbers count. `1.2` and `1.2.x` have two, and `*` has none.
    numbers: usize,
    /// Where the bound stands, without a wildcard that follows it.
    span: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    AtLeast,
    Below,
    AtMost,
    Caret,
    Tilde,
    /// `~=` and `~>`: only the last of the numbers may grow.
    Compatible,
}

impl Syntax {
    pub(crate) fn read(self, range: &str) -> Reference<'_> {
        let end = range.rfind([':', '@']).filter(|_| range.starts_with("workspace:"));
        let (protocol, text) = range.split_at(end.map_or(0, |at| at + 1));
        let has_prefix = |prefixes: &[&str]| prefixes.iter().any(|it| range.starts_with(it));
        match parser::alternatives(self, text) {
            _ if has_prefix(&["npm:", "jsr:"]) => Reference::Alias,

            _ if has_prefix(&["file:", "link:", "portal:", "@ file:", "@file:"]) => {
                Reference::Folder
            }
            _ if has_prefix(&["catalog:", "$"]) || !protocol.is_empty() && text == "*" => {
                Reference::FilledIn
            }
            Some(alternatives) => {
                Reference::Versions(VersionRange { syntax: self, protocol, text, alternatives })
            }
            None if !protocol.is_empty() => Reference::FilledIn,
            None => Reference::Other,
        }
    }

    /// A new range for `version`. Under `keep` it is the one that the ecosystem's own tools write.
    pub(crate) fn render(self, policy: &RangePolicy, version: &Version) -> String {
        use RangePolicy::{Caret, Exact, Keep, Template, Tilde};
        match (self, policy) {
            (Self::Go, _) => format!("v{version}"),
            (_, Template(text)) => text.replace("{version}", &version.to_string()),
            (Self::Python, Keep) => format!(">={version}"),
            (Self::Python, Caret) => {
                let kept =
                    numbers_of(version).iter().take(2).take_while(|it| **it == 0).count() + 1;
                format!(">={version},<{}", spell(&next_at(version, kept), kept))
            }
            (Self::Python, Tilde) => format!("~={version}"),
            (Self::Python, Exact) => format!("=={version}"),
            (Self::Ruby, Keep | Caret) if version.major > 0 => format!("~> {}", spell(version, 2)),
            (Self::Ruby, Keep | Caret | Tilde) => format!("~> {version}"),
            (Self::NuGet, Exact) => format!("[{version}]"),
            (Self::Cargo, Exact) => format!("={version}"),
            (Self::Maven | Self::NuGet | Self::Tag, _) | (_, Exact) => version.to_string(),
            (_, Keep | Caret) => format!("^{version}"),
            (_, Tilde) => format!("~{version}"),
        }
    }
}

impl VersionRange<'_> {
    pub(crate) fn admits(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|it| it.admits(self.syntax, version))
    }

    /// Whether it admits the version that a manifest states as `text`, such as `1.0-SNAPSHOT`.
    pub(crate) fn admits_stated(&self, text: &str) -> bool {
        parser::version(text).is_some_and(|(version, ..)| self.admits(&version))
    }

    /// Whether all that it admits is older than the release that a manifest with the version `text`
    /// stands at. A manifest on a prerelease may still be needed at the release before that.
    pub(crate) fn is_behind(&self, text: &str) -> bool {
        let Some((stated, ..)) = parser::version(text) else { return false };
        let release = match numbers_of(&stated) {
            _ if stated.pre.is_empty() => stated.clone(),
            [major, 0, 0] => Version::new(major.saturating_sub(1), 0, 0),
            [major, minor, 0] => Version::new(major, minor - 1, 0),
            [major, minor, patch] => Version::new(major, minor, patch - 1),
        };
        let is_lower = |it: &Comparator| it.is_upper() || it.bound < release;
        !self.admits(&release) && self.comparators().all(is_lower)
    }

    /// A version below which it admits none.
    pub(crate) fn lower_bound(&self) -> Version {
        let of_alternative = |alternative: &Alternative| {
            let lower = alternative.comparators.iter().filter(|it| !it.is_upper());
            lower.map(|it| it.bound.clone()).max()
        };
        self.alternatives
            .iter()
            .map(of_alternative)
            .min()
            .flatten()
            .unwrap_or(Version::new(0, 0, 0))
    }

    /// Whether it asks for a prerelease.
    pub(crate) fn names_prerelease(&self) -> bool {
        self.comparators().any(|it| !it.is_upper() && !it.bound.pre.is_empty())
    }

    /// The same form with `version` as its lower bound, and an upper bound that admits it. Of several
    /// alternatives only one is left.
    pub(crate) fn moved_to(&self, version: &Version) -> String {
        let admitting = self.alternatives.iter().find(|it| it.admits(self.syntax, version));
        let Some(chosen) = admitting.or(self.alternatives.last()) else { return String::new() };
        let mut text = self.text[..chosen.span.end].to_owned();
        for comparator in chosen.comparators.iter().rev() {
            let Some(bound) = comparator.moved_to(version) else { continue };
            text = lines::splice(&text, comparator.span.clone(), &bound);
            if comparator.operator == Operator::Above {
                text = inclusive(&text, comparator.span.start);
            }
        }
        let mut moved = text.split_off(chosen.span.start);
        let is_right =
            matches!(self.syntax.read(&moved), Reference::Versions(it) if it.admits(version));
        // A wildcard admits no prerelease, and a `!=` may name this very version.
        if !is_right {
            moved = self.syntax.render(&RangePolicy::Keep, version);
        }
        [self.protocol, &moved].concat()
    }

    fn comparators(&self) -> impl Iterator<Item = &Comparator> {
        self.alternatives.iter().flat_map(|alternative| &alternative.comparators)
    }
}

/// `text` with the exclusive sign before the lower bound at `start` made inclusive.
fn inclusive(text: &str, start: usize) -> String {
    match text[..start].rfind(['>', '(']) {
        Some(at) if text[at..].starts_with('>') => lines::splice(text, at..at + 1, ">="),
        Some(at) => lines::splice(text, at..at + 1, "["),
        None => text.to_owned(),
    }
}

impl Alternative {
    fn admits(&self, syntax: Syntax, version: &Version) -> bool {
        // A workspace takes any version of a member for `*`.
        let is_open = self.comparators.iter().all(|it| it.numbers == 0);
        let asks_for_it =
            |it: &Comparator| !it.bound.pre.is_empty() && core_of(&it.bound) == core_of(version);
        let takes_prerelease = matches!(syntax, Syntax::Maven | Syntax::NuGet | Syntax::Go)
            || self.comparators.iter().any(asks_for_it);
        is_open
            || (version.pre.is_empty() || takes_prerelease)
                && self.comparators.iter().all(|it| it.admits(version))
    }
}

impl Comparator {
    fn admits(&self, version: &Version) -> bool {
        let (bound, numbers) = (&self.bound, self.numbers);
        let shares = |count: usize| numbers_of(version)[..count] == numbers_of(bound)[..count];
        let order = version.cmp_precedence(bound);
        let is_equal =
            if numbers < 3 && bound.pre.is_empty() { shares(numbers) } else { order.is_eq() };
        match self.operator {
            Operator::Equal => is_equal,
            Operator::NotEqual => !is_equal,
            Operator::Above => order.is_gt() && !is_equal,
            Operator::AtLeast => order.is_ge(),
            Operator::Below => order.is_lt(),
            Operator::AtMost if is_equal && !order.is_eq() => version.pre.is_empty(),
            Operator::AtMost => order.is_le(),
            Operator::Caret => {
                let zeros = numbers_of(bound).iter().take_while(|it| **it == 0).count();
                order.is_ge() && shares((zeros + 1).min(numbers))
            }
            Operator::Tilde => order.is_ge() && shares(numbers.min(2)),
            Operator::Compatible => order.is_ge() && shares(numbers.saturating_sub(1).max(1)),
        }
    }

    fn is_upper(&self) -> bool {
        matches!(self.operator, Operator::Below | Operator::AtMost | Operator::NotEqual)
    }

    /// Its bound in a range that starts at `version`, if that is another.
    fn moved_to(&self, version: &Version) -> Option<String> {
        // Where the count of the numbers says how wide the range is, it stays.
        let has_width = match self.operator {
            _ if self.numbers == 0 => return None,
            Operator::NotEqual => return None,
            Operator::Below | Operator::AtMost if self.admits(&core_of(version)) => return None,
            Operator::Below => {
                let significant = numbers_of(&self.bound).iter().rposition(|it| *it > 0);
                return Some(spell(&next_at(version, significant.unwrap_or(0) + 1), self.numbers));
            }
            Operator::Equal | Operator::AtMost | Operator::Compatible => true,
            Operator::Tilde => self.numbers == 1,
            Operator::Caret => self.numbers == 1 && version.major == 0,
            Operator::Above | Operator::AtLeast => false,
        };
        Some(spell(version, if has_width { self.numbers } else { 3 }))
    }
}

fn numbers_of(version: &Version) -> [u64; 3] {
    [version.major, version.minor, version.patch]
}

/// The first version that differs from `version` in its first `numbers` numbers.
fn next_at(version: &Version, numbers: usize) -> Version {
    match numbers {
        1 => Version::new(version.major.saturating_add(1), 0, 0),
        2 => Version::new(version.major, version.minor.saturating_add(1), 0),
        _ => Version::new(version.major, version.minor, version.patch.saturating_add(1)),
    }
}

/// The first `numbers` numbers of `version`, or all of a prerelease.
fn spell(version: &Version, numbers: usize) -> String {
    match numbers {
        1 if version.pre.is_empty() => version.major.to_string(),
        2 if version.pre.is_empty() => format!("{}.{}", version.major, version.minor),
        _ => version.to_string(),
    }
}
