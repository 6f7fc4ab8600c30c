//! A tag format with the package's name filled in.

use std::collections::BTreeSet;

use semver::Prerelease;

use super::FormatError;
use super::template::Part;
use crate::base::{
    Channel, PackageName, Spelling, TagName, Version, core_of, counter_of, is_valid_ref_name,
};

/// The release tags of one package.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct TagPattern {
    prefix: String,
    split: Option<Split>,
    suffix: String,
}

/// The text around the placeholders of `{version}<kept><lead>{channel}<joint>{counter}`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
struct Split {
    /// Stays in a stable tag.
    kept: String,
    lead: String,
    joint: String,
}

impl TagPattern {
    pub(super) fn new(parts: &[Part], name: &PackageName) -> Self {
        let spell = |parts: &[Part]| -> String {
            parts
                .iter()
                .map(|part| if let Part::Text(text) = part { text } else { name.as_str() })
                .collect()
        };
        let is_value = |part: &Part| matches!(part, Part::Version | Part::Channel | Part::Counter);
        let gaps: Vec<&[Part]> = parts.split(is_value).collect();
        let split = match gaps[..] {
            [_, before_channel, joint, _] => {
                let lead = usize::from(matches!(before_channel.last(), Some(Part::Text(_))));
                let (kept, lead) = before_channel.split_at(before_channel.len() - lead);
                Some(Split { kept: spell(kept), lead: spell(lead), joint: spell(joint) })
            }
            _ => None,
        };
        Self { prefix: spell(gaps[0]), split, suffix: spell(gaps[gaps.len() - 1]) }
    }

    /// The text that every tag of the package starts with.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// The text that every tag of the package ends with.
    pub fn suffix(&self) -> &str {
        &self.suffix
    }

    /// The tag of `version`.
    pub fn render(&self, version: &Version) -> TagName {
        let kept = match &self.split {
            Some(split) if version.pre.is_empty() => &split.kept,
            _ => "",
        };
        TagName::new(format!("{}{}{kept}{}", self.prefix, self.version_text(version), self.suffix))
    }

    /// The part of the tag from `{version}` through `{counter}`.
    pub(crate) fn version_text(&self, version: &Version) -> String {
        match &self.split {
            Some(Split { kept, lead, joint }) if !version.pre.is_empty() => {
                let counter = counter_of(version).map(|counter| format!("{joint}{counter}"));
                let (core, channel) = (core_of(version), Channel::of(version));
                format!("{core}{kept}{lead}{channel}{}", counter.unwrap_or_default())
            }
            _ => version.to_string(),
        }
    }

    /// Proves that git takes the tag of `version` and that a later run reads it as that version.
    pub fn check(&self, version: &Version) -> Result<(), FormatError> {
        let tag = self.render(version);
        if !is_valid_ref_name(tag.as_str()) {
            return Err(FormatError::InvalidRef(tag));
        }
        match self.read(tag.as_str()) {
            Some(read) if read.cmp_precedence(version).is_eq() => Ok(()),
            _ => Err(FormatError::Ambiguous(tag)),
        }
    }

    /// The version that `tag` records, without build metadata.
    pub fn read(&self, tag: &str) -> Option<Version> {
        self.spelling(tag).filter(|spelling| spelling.epoch == 0).map(|spelling| spelling.version)
    }

    /// Whether one of `tags` records a stable version above `version`, which makes that a backport.
    pub(crate) fn has_stable_above<'a>(
        &self,
        version: &Version,
        tags: impl IntoIterator<Item = &'a TagName>,
    ) -> bool {
        let mut versions = tags.into_iter().filter_map(|tag| self.read(tag.as_str()));
        versions.any(|it| it.pre.is_empty() && it > *version)
    }

    /// Those of `tags` that record a version, each with that version.
    pub(crate) fn releases_in<'a>(
        &self,
        tags: &'a BTreeSet<TagName>,
    ) -> impl Iterator<Item = (Version, &'a TagName)> {
        let from_prefix = tags.range(TagName::new(self.prefix())..);
        let near = from_prefix.take_while(|tag| tag.as_str().starts_with(self.prefix()));
        near.filter_map(|tag| Some((self.read(tag.as_str())?, tag)))
    }

    /// The version in `tag`, whether the format spells it or Python does.
    pub(crate) fn spelling(&self, tag: &str) -> Option<Spelling> {
        let inside = self.inside(tag)?;
        let Some(split) = &self.split else {
            let semver = Version::parse(inside).ok().map(Spelling::from);
            return semver.or_else(|| Spelling::of_python_tag(inside));
        };
        let python = inside.strip_suffix(&split.kept).and_then(Spelling::of_python_tag);
        // The format would take `post` for a channel, and put 1.4.0.post1 below 1.4.0.
        // The same goes for Maven's 1.4.0.Final.
        let is_stable = |it: &Spelling| it.version.pre.is_empty();
        let is_maven = inside.contains(|c: char| c.is_ascii_uppercase());
        if python.as_ref().is_some_and(|it| inside.contains("post") || is_maven && is_stable(it)) {
            return python;
        }
        split.read(inside).map(Spelling::from).or(python)
    }

    /// The version that `tag` would record, but for a leading zero in one of its numbers.
    pub(crate) fn padded_spelling(&self, tag: &str) -> Option<Spelling> {
        let kept = self.split.as_ref().map_or("", |split| &split.kept);
        Spelling::of_padded_tag(self.inside(tag)?.strip_suffix(kept)?)
    }

    fn inside<'a>(&self, tag: &'a str) -> Option<&'a str> {
        tag.strip_prefix(&self.prefix)?.strip_suffix(&self.suffix)
    }
}

impl Split {
    /// Takes the longest `X.Y.Z` that the rest makes sense after. A shorter one would hand digits to
    /// the channel, and read `1.0.10` as `1.0.1-0` where no text stands between the two.
    fn read(&self, text: &str) -> Option<Version> {
        let digits = text.bytes().take_while(|b| b.is_ascii_digit() || *b == b'.').count();
        (1..=digits).rev().find_map(|end| {
            let core = Version::parse(&text[..end]).ok()?;
            Some(Version { pre: self.prerelease(text[end..].strip_prefix(&self.kept)?)?, ..core })
        })
    }

    /// Tries the shapes without a channel, with a counter and without one.
    fn prerelease(&self, text: &str) -> Option<Prerelease> {
        if text.is_empty() {
            return Some(Prerelease::EMPTY);
        }
        let text = text.strip_prefix(&self.lead)?;
        self.channel_and_counter(text)
            .or_else(|| Prerelease::new(text).ok().filter(|_| is_identifier(text)))
    }

    /// Takes the longest channel, preferring one that leaves its final digits to the counter.
    fn channel_and_counter(&self, text: &str) -> Option<Prerelease> {
        let readings = || {
            (1..text.len()).rev().filter_map(|end| {
                let (channel, rest) = text.split_at_checked(end)?;
                let counter = rest.strip_prefix(&self.joint)?;
                // With nothing between the two, only a digit shows where the counter starts.
                let is_marked =
                    !self.joint.is_empty() || counter.starts_with(|c: char| c.is_ascii_digit());
                let pre = Prerelease::new(&format!("{channel}.{counter}")).ok()?;
                (is_marked && is_identifier(channel)).then_some((channel, pre))
            })
        };
        let ends_in_word = |channel: &str| !channel.ends_with(|c: char| c.is_ascii_digit());
        let preferred = readings().find(|(channel, _)| ends_in_word(channel));
        preferred.or_else(|| readings().next()).map(|(_, pre)| pre)
    }
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
}
