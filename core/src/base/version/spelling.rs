//! Versions as tags and manifests spell them: in SemVer, as Python does (PEP 440), or with Maven's
//! qualifiers.

use semver::{BuildMetadata, Prerelease};

use super::Version;

/// Python's and Maven's words for a prerelease, each before those that it starts with, and their channels.
const CHANNELS: [(&str, &str); 11] = [
    ("alpha", "alpha"),
    ("a", "alpha"),
    ("beta", "beta"),
    ("b", "beta"),
    ("milestone", "milestone"),
    ("m", "milestone"),
    ("rc", "rc"),
    ("cr", "rc"),
    ("c", "rc"),
    ("preview", "rc"),
    ("pre", "rc"),
];

/// Maven's words for a stable version.
const STABLE: [&str; 3] = [".final", ".release", ".ga"];

/// A version, with the parts of its spelling that SemVer has no place for.
///
/// Spellings are ordered by their version first. So 1.4.0.post1 lies between 1.4.0 and 1.4.1.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Spelling {
    /// The `1` of `1!2.0.0`. Python puts such a version above every version without an epoch.
    pub(crate) epoch: u64,
    /// The nearest SemVer version, without build metadata.
    pub(crate) version: Version,
    /// The numbers after the third, without final zeros.
    further: Vec<u64>,
    post: Option<u64>,
    stage: Stage,
}

/// Whether a spelling ends in `.devN`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Development(u64),
    Final,
}

impl Spelling {
    /// Reads a version as a manifest may spell it.
    pub(crate) fn read(text: &str) -> Option<Self> {
        let text = text.trim();
        let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
        Version::parse(text).ok().map(Self::from).or_else(|| Self::python(text))
    }

    /// Reads the version in a tag that does not spell it in SemVer.
    ///
    /// This is stricter than Python, since `v2.1` is usually a tag that moves and `2024.01.05` may be a
    /// date.
    pub(crate) fn of_python_tag(text: &str) -> Option<Self> {
        let (numbers, rest) = split_numbers(text);
        let has_mark = rest.starts_with(|c: char| c.is_ascii_alphabetic());
        let is_complete = numbers.len() >= 3 || numbers.len() == 2 && has_mark;
        if !is_complete || is_padded(&numbers) || Version::parse(text).is_ok() {
            return None;
        }
        Self::python(text)
    }

    /// Reads a tag of three or more numbers that only a leading zero keeps from being a version.
    pub(crate) fn of_padded_tag(text: &str) -> Option<Self> {
        let (numbers, _) = split_numbers(text);
        (numbers.len() >= 3 && is_padded(&numbers)).then(|| Self::python(text))?
    }

    /// Whether it comes after [`version`](Self::version), as a post-release does.
    pub(crate) fn is_post_release(&self) -> bool {
        self.post.is_some() || !self.further.is_empty()
    }

    /// Whether it is Python's `X.Y.Z.devN`, which comes before the alphas and betas of `X.Y.Z`.
    pub(crate) fn is_development(&self) -> bool {
        self.stage != Stage::Final && self.version.pre.starts_with("dev.")
    }

    fn python(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let public = text.split_once('+').map_or(&*text, |(public, _)| public);
        let public = STABLE.iter().find_map(|word| public.strip_suffix(word)).unwrap_or(public);
        let (epoch, release) = public.split_once('!').unwrap_or(("0", public));
        let mut rest = Rest(release);
        let mut numbers = vec![rest.number()?];
        while let Some(number) = rest.number_after(&['.']) {
            numbers.push(number);
        }
        let pre = CHANNELS.iter().find_map(|(word, channel)| Some((*channel, rest.mark(word)?)));
        let post = ["post", "rev", "r", "sp"].iter().find_map(|word| rest.mark(word));
        let dev = rest.mark("dev");
        if !rest.0.is_empty() {
            return None;
        }

        numbers.resize(numbers.len().max(3), 0);
        let mut further = numbers.split_off(3);
        while further.last() == Some(&0) {
            further.pop();
        }
        let mut version = Version::new(numbers[0], numbers[1], numbers[2]);
        let dev_channel = dev.filter(|_| post.is_none()).map(|counter| ("dev", counter));
        // 1.4.0.1rc1 is above 1.4.0, so it is no prerelease of that version.
        if let Some((channel, counter)) = pre.or(dev_channel).filter(|_| further.is_empty()) {
            version.pre = Prerelease::new(&format!("{channel}.{counter}")).ok()?;
        }
        let stage = match (dev, pre) {
            (Some(counter), _) => Stage::Development(counter),
            (None, Some((_, counter))) if !further.is_empty() => Stage::Development(counter),
            (None, _) => Stage::Final,
        };
        Some(Self { epoch: epoch.parse().ok()?, version, further, post, stage })
    }
}

/// The dotted numbers that `text` starts with after its epoch, and what follows them.
fn split_numbers(text: &str) -> (Vec<&str>, &str) {
    let release = text.split_once('!').map_or(text, |(_, release)| release);
    let end = release.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(release.len());
    (release[..end].trim_end_matches('.').split('.').collect(), &release[end..])
}

fn is_padded(numbers: &[&str]) -> bool {
    numbers.iter().any(|number| number.len() > 1 && number.starts_with('0'))
}

impl From<Version> for Spelling {
    fn from(version: Version) -> Self {
        let version = Version { build: BuildMetadata::EMPTY, ..version };
        Self { epoch: 0, version, further: Vec::new(), post: None, stage: Stage::Final }
    }
}

/// What is left of a text. A method that finds nothing takes nothing off.
struct Rest<'a>(&'a str);

impl Rest<'_> {
    const SEPARATORS: [char; 3] = ['.', '-', '_'];

    fn number(&mut self) -> Option<u64> {
        let (digits, rest) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        let number = digits.parse().ok()?;
        self.0 = rest;
        Some(number)
    }

    fn number_after(&mut self, separators: &[char]) -> Option<u64> {
        let mut rest = Self(self.0.strip_prefix(separators)?);
        let number = rest.number()?;
        self.0 = rest.0;
        Some(number)
    }

    /// Takes `word` and its counter, which is 0 if it is left out.
    fn mark(&mut self, word: &str) -> Option<u64> {
        self.0 = self.0.strip_prefix(Self::SEPARATORS).unwrap_or(self.0).strip_prefix(word)?;
        Some(self.number().or_else(|| self.number_after(&Self::SEPARATORS)).unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::base::read_stated;
    use crate::testing::seeded;

    #[test]
    fn a_manifest_may_spell_a_version_as_python_does() {
        for (text, version) in [
            ("1.5.0-rc.1+7", "1.5.0-rc.1"),
            ("0.0.0-development", "0.0.0-development"),
            ("v1.4", "1.4.0"),
            ("2024.01.5", "2024.1.5"),
            ("1.5.0rc1", "1.5.0-rc.1"),
            ("1.5a1", "1.5.0-alpha.1"),
            ("1.5.0.Beta-2", "1.5.0-beta.2"),
            ("1.5.0.dev3+g12ab", "1.5.0-dev.3"),
            ("1.5.0rc1.dev3", "1.5.0-rc.1"),
            ("1.4.0.post1", "1.4.0"),
            ("1.4.0.2", "1.4.0"),
        ] {
            assert_eq!(read_stated(text).map(|it| it.to_string()).as_deref(), Some(version));
        }
        for text in ["", "1.", "1.0-SNAPSHOT", "${revision}", "1!2.0.0", "99999999999999999999"] {
            assert_eq!(read_stated(text), None, "{text}");
        }
    }

    #[test]
    fn spellings_are_ordered_as_python_orders_them() {
        let texts = "1.4a1 1.4b1 1.4rc1.dev2 1.4rc1 1.4rc1.post1 1.4 1.4.post1.dev1 1.4.post1 \
                     1.4.post2 1.4.0.1rc1 1.4.0.1 1.4.1.dev1 1.4.1 1!0.1";
        let spellings: Vec<_> = texts.split(' ').map(|it| Spelling::read(it).unwrap()).collect();
        assert!(spellings.is_sorted_by(|a, b| a < b), "{spellings:#?}");
    }

    proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn a_tag_is_read_as_a_manifest_would_be(text in r"[0-2.!]{0,7}(rc|a|\.post|\.dev|é|[-+.1]){0,4}") {
            if let Some(spelling) = Spelling::of_python_tag(&text) {
                prop_assert_eq!(Spelling::read(&text), Some(spelling));
            }
        }
    }
}
