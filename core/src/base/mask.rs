//! Keeping secrets out of whatever dispat writes: logs, errors, changelogs and locks.
//!
//! Scripts' output and errors lose every value that may be a secret. Records lose only those that are
//! not public anyway: with `POSTGRES_PASSWORD=postgres`, the tag `postgres-client@1.0.0` stays whole.

mod finder;
mod guess;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::base::{Environment, key_of};

use finder::Finder;

/// What stands in for a secret.
pub(crate) const MASKED: &str = "***";

/// The shortest value that is masked on the strength of its name. `TOKEN_TTL=3600` is no secret.
const SHORTEST_GUESSED: usize = 8;

/// The shortest value that is masked at all. Anything less would blot out ordinary words.
const SHORTEST_DECLARED: usize = 4;

/// The secrets that are known so far. Clones share them.
///
/// ```
/// # use dispat_core::base::Mask;
/// let mask = Mask::new(&[("NPM_TOKEN", "npm_4f9a1c77")].into_iter().collect());
/// assert_eq!(mask.apply("sent npm_4f9a1c77"), "sent ***");
/// assert_eq!(mask.apply("https://ci:pw@example.com/a.git"), "https://example.com/a.git");
/// ```
#[derive(Clone, Default)]
pub struct Mask(Arc<RwLock<Secrets>>);

/// What it means to come across a value in some text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// The secret has leaked.
    Private,
    /// Probably nothing: the value is an ordinary word.
    Word,
    /// Nothing: the value is part of a name that the repository shows to everybody.
    Name,
}

#[derive(Default)]
struct Secrets {
    values: BTreeMap<String, Kind>,
    finders: BTreeMap<Kind, Finder>,
    names: BTreeSet<String>,
    /// All of `names`, each followed by a NUL, so that one search covers them.
    joined_names: String,
    /// The exports that name a package's commit, such as `PACKAGE_DESIGN_TOKENS`.
    pins: BTreeSet<String>,
}

impl Mask {
    /// Masks the variables of `environment` that are named like secrets.
    pub fn new(environment: &Environment) -> Self {
        let mask = Self::default();
        if let Some(package) = environment.get("DISPAT_PACKAGE") {
            mask.admit_package(package, "");
        }
        environment.iter().for_each(|(name, value)| mask.learn(name, value));
        mask
    }

    /// Masks `value` from now on, if `name` is that of a secret, and the password of any URL in it.
    pub fn learn(&self, name: &str, value: &str) {
        if self.is_named_as_secret(name, value) {
            self.add(value, SHORTEST_GUESSED);
        }
        for span in user_information(value) {
            let (login, host) = (&value[span.start..span.end - 1], &value[span.end..]);
            match guess::password_of(login, host) {
                Some(password) if password.len() >= SHORTEST_GUESSED => {
                    self.add(password, SHORTEST_GUESSED);
                }
                // On its own, so short a password would be found where it is none.
                Some(password) if !guess::is_common_word(password) => {
                    self.add(login, SHORTEST_GUESSED);
                }
                _ => {}
            }
        }
    }

    /// Masks `value` from now on, because the configuration or a script says that it is a secret.
    pub fn hide(&self, value: &str) {
        self.add(value, SHORTEST_DECLARED);
    }

    /// Takes note that `names` are public, and that `packages` may have their commits exported.
    pub(crate) fn admit<'p>(&self, packages: impl Iterator<Item = &'p str>, names: Vec<String>) {
        let mut secrets = self.write();
        secrets.pins.extend(packages.map(pin_of));
        secrets.admit(names);
    }

    /// The same for one package, on a machine that has no workspace.
    pub(crate) fn admit_package(&self, name: &str, dir: &str) {
        self.admit([name].into_iter(), vec![name.to_owned(), dir.to_owned()]);
    }

    /// A script's output or an error, without secrets and without the user information of any URL.
    pub fn apply<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.blot(text, &[Kind::Private, Kind::Word, Kind::Name], &[])
    }

    /// The same for a record or a field, where a public word stays, and so does the user `git`.
    pub fn apply_to_record<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.blot(text, &[Kind::Private], &["git@"])
    }

    /// `text`, which has been cut short, without the start of a secret that it may end in.
    pub(crate) fn without_cut_secret<'t>(&self, text: &'t str) -> &'t str {
        let overlap = |secret: &String| {
            let mut lengths =
                (1..secret.len()).rev().filter(|length| secret.is_char_boundary(*length));
            lengths.find(|length| text.ends_with(&secret[..*length]))
        };
        let longest = self.read().values.keys().filter_map(overlap).max().unwrap_or(0);
        &text[..text.len() - longest]
    }

    /// Whether `text` has a secret in it that is not also a public word.
    pub(crate) fn finds_secret(&self, text: &str) -> bool {
        !self.read().find(text, Kind::Private).is_empty()
    }

    /// Whether a record or a mailbox must not get the variable `name` with this `value`.
    pub(crate) fn is_secret_variable(&self, name: &str, value: &str) -> bool {
        self.apply_to_record(value) != value || self.passes_on_word(name, value)
    }

    /// What a template gets for the variable `name`. Once a password that is an ordinary word stands in
    /// the text, [`Self::apply_to_record`] can no longer tell it from the words around it.
    pub fn in_template<'v>(&self, name: &str, value: &'v str) -> &'v str {
        if self.passes_on_word(name, value) { MASKED } else { value }
    }

    /// Whether the variable is a secret by its name, or has a word that is one on its own: as in
    /// `password=swordfish`, but not as in `dist/swordfish.tgz`.
    fn passes_on_word(&self, name: &str, value: &str) -> bool {
        if self.is_secret_by_name(name, value) {
            return true;
        }
        let joins = |c: char| c.is_alphanumeric() || "/._-@".contains(c);
        let stands_alone = |span: &Range<usize>| {
            !value[..span.start].ends_with(joins) && !value[span.end..].starts_with(joins)
        };
        self.read().find(value, Kind::Word).iter().any(stands_alone)
    }

    /// Whether the variable is named like a secret, and its value is masked.
    pub(crate) fn is_secret_by_name(&self, name: &str, value: &str) -> bool {
        self.is_named_as_secret(name, value) && self.read().values.contains_key(value.trim())
    }

    fn is_named_as_secret(&self, name: &str, value: &str) -> bool {
        let export = name.strip_prefix("DISPAT_OUTPUT_").unwrap_or(name);
        guess::is_secret(name, value) && !self.read().pins.contains(export)
    }

    fn blot<'t>(&self, text: &'t str, kinds: &[Kind], public_users: &[&str]) -> Cow<'t, str> {
        // Secrets go first: one may hold an `@` or a `/`, and cutting the URL would leave its rest.
        let spans = kinds.iter().flat_map(|kind| self.read().find(text, *kind)).collect();
        let text = replace(text.into(), spans, MASKED);
        let mut users = user_information(&text);
        users.retain(|span| !public_users.contains(&&text[span.clone()]));
        replace(text, users, "")
    }

    /// The secrets that `bytes` have in them, without those that are public words too.
    pub fn secrets_in<'t>(&self, bytes: &'t [u8]) -> BTreeSet<&'t [u8]> {
        self.read().find(bytes, Kind::Private).into_iter().map(|span| &bytes[span]).collect()
    }

    fn add(&self, value: &str, shortest: usize) {
        let whole = value.trim();
        if whole.chars().count() < shortest {
            return;
        }
        // Output is logged line by line, so a key of several lines is never seen whole.
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_GUESSED);
        let mut secrets = self.write();
        lines.chain([whole]).for_each(|part| secrets.insert(part));
    }

    fn read(&self) -> RwLockReadGuard<'_, Secrets> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Secrets> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mask").finish_non_exhaustive()
    }
}

impl Secrets {
    fn find(&self, text: impl AsRef<[u8]>, kind: Kind) -> Vec<Range<usize>> {
        self.finders.get(&kind).map(|finder| finder.find(text.as_ref())).unwrap_or_default()
    }

    fn insert(&mut self, value: &str) {
        if self.values.contains_key(value) {
            return;
        }
        let kind = if self.joined_names.contains(value) {
            Kind::Name
        } else if guess::is_common_word(value) {
            Kind::Word
        } else {
            Kind::Private
        };
        self.values.insert(value.to_owned(), kind);
        self.finders.entry(kind).or_default().add(value);
    }

    fn admit(&mut self, names: Vec<String>) {
        let mut added = String::new();
        for name in names {
            if !self.names.contains(&name) {
                added.extend([&name, "\0"]);
                self.names.insert(name);
            }
        }
        self.joined_names += &added;
        if self.values.iter().any(|(value, kind)| *kind != Kind::Name && added.contains(value)) {
            self.finders.clear();
            for value in std::mem::take(&mut self.values).keys() {
                self.insert(value);
            }
        }
    }
}

fn pin_of(package: &str) -> String {
    format!("PACKAGE_{}", key_of(&package))
}

/// Where `text` has the `user:password@` of a URL.
fn user_information(text: &str) -> Vec<Range<usize>> {
    let ends_url = |c: char| c.is_whitespace() || matches!(c, '"' | '<' | '>');
    let mut spans = Vec::new();
    // Many URLs may share one word. Its end and its last `@` are looked for only once.
    let mut word_end = 0;
    let mut last_at = None;
    for (at, separator) in text.match_indices("://") {
        let start = at + separator.len();
        if start > word_end {
            word_end = text[start..].find(ends_url).map_or(text.len(), |length| start + length);
            last_at = text[start..word_end].rfind('@').map(|at| start + at);
        }
        let url = &text[start..word_end];
        let authority = url.split_once('/').map_or(url, |(authority, _)| authority);
        // A colon that starts no port starts a password, in which a slash was left unescaped.
        let is_cut_short = authority.rsplit_once(':').is_some_and(|(_, after)| {
            !after.bytes().all(|byte| byte.is_ascii_digit()) && !after.contains(['@', ']'])
        });
        let end = if is_cut_short { last_at } else { authority.rfind('@').map(|at| start + at) };
        spans.extend(end.filter(|end| *end >= start).map(|end| start..end + 1));
    }
    spans
}

/// Puts `filler` in place of each run of overlapping `spans`.
fn replace<'t>(text: Cow<'t, str>, mut spans: Vec<Range<usize>>, filler: &str) -> Cow<'t, str> {
    if spans.is_empty() {
        return text;
    }
    // The spans come as a few sorted runs, which this sort only has to merge.
    spans.sort_by_key(|span| span.start);
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for span in spans {
        if span.start >= done {
            out.extend([&text[done..span.start], filler]);
        }
        done = done.max(span.end);
    }
    (out + &text[done..]).into()
}
