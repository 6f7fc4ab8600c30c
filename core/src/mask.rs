//! Keeping secrets out of whatever dispat writes: logs, errors, changelogs and locks.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock};

use aho_corasick::AhoCorasick;

use crate::environment::Environment;

/// What stands in for a secret.
const MASKED: &str = "***";

/// A variable with one of these in its name is taken to hold a secret.
const TELLING_WORDS: [&str; 3] = ["TOKEN", "SECRET", "PASSWORD"];

/// dispat's own variables that have a package in their name, such as `design-tokens`.
const ABOUT_PACKAGES: [&str; 4] =
    ["DISPAT_WORKSPACE_", "DISPAT_UPDATED_", "DISPAT_RESULT_", "DISPAT_OUTPUT_SOURCE_"];

/// The shortest value that is masked on the strength of its name. `TOKEN_TTL=3600` is no secret.
const SHORTEST_GUESSED: usize = 8;

/// The shortest value that is masked at all. Anything less would blot out ordinary words.
const SHORTEST_DECLARED: usize = 4;

/// The secrets that are known so far. Clones share them.
///
/// ```
/// # use dispat_core::mask::Mask;
/// let mask = Mask::new(&[("NPM_TOKEN", "npm_4f9a1c77")].into_iter().collect());
/// assert_eq!(mask.apply("sent npm_4f9a1c77"), "sent ***");
/// assert_eq!(mask.apply("https://ci:pw@example.com/a.git"), "https://example.com/a.git");
/// ```
#[derive(Clone, Default)]
pub struct Mask(Arc<RwLock<Secrets>>);

#[derive(Default)]
struct Secrets {
    values: BTreeSet<String>,
    /// Finds all of `values` in one pass. Without it they are searched for one by one.
    matcher: Option<AhoCorasick>,
}

impl Mask {
    /// Masks the variables of `environment` that are named like secrets.
    pub fn new(environment: &Environment) -> Self {
        let mask = Self::default();
        environment.iter().for_each(|(name, value)| mask.learn(name, value));
        mask
    }

    /// Masks `value` from now on, if `name` is that of a secret.
    pub fn learn(&self, name: &str, value: &str) {
        let name = name.to_ascii_uppercase();
        if TELLING_WORDS.iter().any(|word| name.contains(word))
            && !ABOUT_PACKAGES.iter().any(|prefix| name.starts_with(prefix))
        {
            self.add(value, SHORTEST_GUESSED);
        }
    }

    /// Masks `value` from now on, because the configuration says that it is a secret.
    pub fn hide(&self, value: &str) {
        self.add(value, SHORTEST_DECLARED);
    }

    /// `text` without secrets, and without the user information of any URL in it.
    pub fn apply<'t>(&self, text: &'t str) -> Cow<'t, str> {
        // Secrets go first: one may hold an `@` or a `/`, and cutting the URL would leave its rest.
        let secrets = self.0.read().unwrap_or_else(PoisonError::into_inner).find(text);
        let text = replace(text.into(), secrets, MASKED);
        let users = user_information(&text);
        replace(text, users, "")
    }

    /// Whether `text` has one of the secrets in it.
    pub(crate) fn finds_secret(&self, text: &str) -> bool {
        !self.0.read().unwrap_or_else(PoisonError::into_inner).find(text).is_empty()
    }

    fn add(&self, value: &str, shortest: usize) {
        // Output is logged line by line, so a key of several lines is never seen whole.
        let lines = value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_GUESSED);
        let whole = Some(value.trim()).filter(|whole| whole.chars().count() >= shortest);
        let Some(whole) = whole else { return };
        let mut secrets = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if secrets.values.insert(whole.to_owned()) {
            secrets.values.extend(lines.map(String::from));
            secrets.matcher = AhoCorasick::new(&secrets.values).ok();
        }
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mask").finish_non_exhaustive()
    }
}

impl Secrets {
    /// Where `text` has secrets. They may overlap, and each must go whole.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        if let Some(matcher) = &self.matcher {
            return matcher.find_overlapping_iter(text).map(|found| found.range()).collect();
        }
        let found = self.values.iter().flat_map(|value| text.match_indices(value.as_str()));
        found.map(|(start, value)| start..start + value.len()).collect()
    }
}

/// Where `text` has the `user:password@` of a URL.
fn user_information(text: &str) -> Vec<Range<usize>> {
    let ends_url = |c: char| c.is_whitespace() || matches!(c, '"' | '<' | '>');
    let spans = text.match_indices("://").filter_map(|(at, separator)| {
        let start = at + separator.len();
        let url = text[start..].split(ends_url).next()?;
        let authority = url.split('/').next()?;
        // A colon that starts no port starts a password, in which a slash was left unescaped.
        let is_cut_short = authority.rsplit_once(':').is_some_and(|(_, after)| {
            !after.bytes().all(|byte| byte.is_ascii_digit()) && !after.contains(['@', ']'])
        });
        Some(start..start + if is_cut_short { url } else { authority }.rfind('@')? + 1)
    });
    spans.collect()
}

/// Puts `filler` in place of each run of overlapping `spans`.
fn replace<'t>(text: Cow<'t, str>, mut spans: Vec<Range<usize>>, filler: &str) -> Cow<'t, str> {
    if spans.is_empty() {
        return text;
    }
    spans.sort_unstable_by_key(|span| span.start);
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for span in spans {
        if span.start >= done {
            out.extend([&text[done..span.start], filler]);
        }
        done = done.max(span.end);
    }
    (out + &text[done..]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(variables: &[(&str, &str)]) -> Mask {
        Mask::new(&variables.iter().copied().collect())
    }

    #[test]
    fn a_name_makes_a_secret_of_a_long_enough_value() {
        let mask = mask(&[
            ("db_password", "correct-horse"),
            ("TOKEN_TTL", "3600000"),
            ("REGISTRY", "registry.example"),
            ("DISPAT_WORKSPACE_DESIGN_TOKENS_NAME", "design-tokens"),
        ]);
        let text = "correct-horse 3600000 registry.example design-tokens";
        assert_eq!(mask.apply(text), "*** 3600000 registry.example design-tokens");
    }

    #[test]
    fn a_declared_secret_may_be_shorter_and_clones_learn_of_it() {
        let (mask, text) = (Mask::default(), "hunter2 is on");
        let clone = mask.clone();
        mask.hide("hunter2");
        mask.hide("on");
        assert_eq!(clone.apply(text), "*** is on");
    }

    #[test]
    fn secrets_that_overlap_leave_nothing_of_either() {
        let mask =
            mask(&[("A_TOKEN", "aaaa-bbbb"), ("B_TOKEN", "bbbb-cccc"), ("C_TOKEN", "a-bbbb-c")]);
        assert_eq!(mask.apply("<aaaa-bbbb-cccc> <aaaa-bbbb>"), "<***> <***>");
    }

    #[test]
    fn each_line_of_a_key_is_a_secret() {
        let mask = mask(&[("SIGNING_SECRET", "{\r\n  bGluZSBvbmU=\r\n  bGluZSB0d28=\r\n}\n")]);
        assert_eq!(mask.apply("{ bGluZSB0d28= }"), "{ *** }");
    }

    #[test]
    fn urls_lose_their_user_information_and_nothing_else() {
        let mask = mask(&[("GIT_PASSWORD", "p@ss/word")]);
        for (text, clean) in [
            ("'https://me:p@w@host/a@b' ssh://git@host:22", "'https://host/a@b' ssh://host:22"),
            ("https://me:p@ss/word@host/a", "https://host/a"),
            ("https://me:s3/cret@host/a", "https://host/a"),
            ("https://host:8443/@acme/ui", "https://host:8443/@acme/ui"),
            ("https://host/@acme/ui me@example.com", "https://host/@acme/ui me@example.com"),
        ] {
            assert_eq!(mask.apply(text), clean);
        }
    }
}
