//! One footer: its form, its key, and what it asks of a release.

use std::borrow::Cow;

use semver::BuildMetadata;

use super::finding::GrammarError;
use super::request::Request;
use super::unit::{CorrectionKind, ReleaseAs};
use super::value::Setting;
use crate::base::{Bump, Code, Version, suggest};

pub(super) const BREAKING_KEYS: [&str; 3] =
    ["BREAKING CHANGE", "BREAKING-CHANGE", "BREAKING CHANGES"];

/// The text after the key, if `line` marks a breaking change.
pub(super) fn breaking_text(line: &str) -> Option<&str> {
    BREAKING_KEYS.iter().find_map(|key| line.strip_prefix(key)?.strip_prefix(':')).map(str::trim)
}

/// A footer with its continuation lines joined to its value.
pub(super) struct Footer<'a> {
    pub(super) key: &'a str,
    pub(super) value: Cow<'a, str>,
}

impl<'a> Footer<'a> {
    pub(super) fn starting(line: &'a str) -> Option<Self> {
        if let Some(text) = breaking_text(line) {
            return Some(Self { key: BREAKING_KEYS[0], value: text.into() });
        }
        let end = line.find(|c: char| !c.is_ascii_alphanumeric() && c != '-')?;
        let (key, rest) = line.split_at(end);
        let value = rest.strip_prefix(": ").or(rest.starts_with(" #").then_some(rest))?;
        (!key.is_empty()).then(|| Self { key, value: value.trim().into() })
    }

    /// `Release-As` or a typo for it, with one word. More words make it a sentence about the footer.
    pub(super) fn release_as(line: &'a str) -> Option<Self> {
        let (key, value) = line.split_once(':')?;
        let (key, value) = (key.trim_end(), value.trim());
        let is_word = !value.is_empty() && !value.contains(char::is_whitespace);
        (is_word && resembles_release_as(key)).then(|| Self { key, value: value.into() })
    }

    pub(super) fn is_channel(&self) -> bool {
        self.key.eq_ignore_ascii_case("Channel") && !is_address(&self.value)
    }

    /// Whether it is `Release-As` or a typo for it, with neither a sentence nor a link for a value.
    pub(super) fn is_release_as_word(&self) -> bool {
        resembles_release_as(self.key) && !self.value.contains([' ', '#'])
    }

    pub(super) fn is_breaking(&self) -> bool {
        self.key == BREAKING_KEYS[0]
    }

    pub(super) fn extend(&mut self, line: &str) {
        let value = self.value.to_mut();
        value.push(' ');
        value.push_str(line.trim());
    }
}

/// A key that the grammar reads, the breaking keys aside.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Setting(Setting),
    Scope,
    ChannelScope,
    ReleaseAs,
    Reverts,
    Correction(CorrectionKind),
}

impl Key {
    /// Whether a bad `value` voids a change that is not breaking, as one after `^`, `%` or `%%` does.
    pub(super) fn voids_change(self, value: &str) -> bool {
        match self {
            Self::Setting(Setting::Bump | Setting::OwnChannel | Setting::Channel) => true,
            // A word may have been meant as a hold.
            Self::ReleaseAs => !value.contains(|c: char| c.is_ascii_digit()),
            _ => false,
        }
    }
}

pub(super) fn known_keys() -> impl Iterator<Item = (&'static str, Key)> {
    Setting::ALL.into_iter().map(|setting| (setting.footer(), Key::Setting(setting))).chain([
        ("Propagate-Scope", Key::Scope),
        ("Propagate-Channel-Scope", Key::ChannelScope),
        ("Release-As", Key::ReleaseAs),
        ("Reverts", Key::Reverts),
        ("Edits", Key::Correction(CorrectionKind::Edits)),
        ("Deletes", Key::Correction(CorrectionKind::Deletes)),
    ])
}

pub(super) fn known_key(footer: &Footer) -> Option<(&'static str, Key)> {
    let found = known_keys().find(|(name, _)| name.eq_ignore_ascii_case(footer.key))?;
    // `Reverts #12` points to a pull request, as `Closes #12` does to an issue.
    let is_link = matches!(found.1, Key::Reverts) && footer.value.contains('#');
    let is_elsewhere = matches!(found.1, Key::Setting(Setting::OwnChannel)) && !footer.is_channel();
    (!is_link && !is_elsewhere).then_some(found)
}

/// Whether `footer` asks something of the release.
pub(super) fn is_known(footer: &Footer) -> bool {
    known_key(footer).is_some()
}

/// Whether `key` is `Release-As`, or a typo for it. `Release-Note` is neither.
pub(super) fn resembles_release_as(key: &str) -> bool {
    const OTHER_KEYS: [&str; 3] = ["releases", "releaseat", "releaseos"];
    if !key.starts_with(['R', 'r']) {
        return false;
    }
    let letters = key.to_ascii_lowercase().replace(['-', '_', ' '], "");
    let has_typo_in_release =
        letters.strip_suffix("as").is_some_and(|it| suggest::nearest(it, ["release"]).is_some());
    has_typo_in_release
        || strsim::osa_distance(&letters, "releaseas") <= 1 && !OTHER_KEYS.contains(&&*letters)
}

/// Whether `value` is a chat room, a link or a mailbox, which other tools call a channel too.
fn is_address(value: &str) -> bool {
    value.starts_with('#') || value.contains("://") || value.find('@').is_some_and(|at| at > 0)
}

/// What a release would ignore without `footer`, which may be misspelt or have a bad value.
/// It comes with the footer's text.
pub(super) fn request(footer: &Footer) -> Option<(Request, String)> {
    Some((kind_of_request(footer)?, format!("{}: {}", footer.key, footer.value)))
}

fn kind_of_request(footer: &Footer) -> Option<Request> {
    if resembles_release_as(footer.key) {
        return match Bump::parse(&footer.value) {
            _ if footer.value == "auto" => None,
            None | Some(Bump::None) => Some(Request::ReleaseAs),
            Some(bump) => Some(Request::Bump(bump)),
        };
    }
    // Two typos away are everyday words, such as `Changes`.
    let key = footer.key.to_ascii_lowercase();
    let is_channel = key == "propagate-channel" || strsim::osa_distance(&key, "channel") <= 1;
    (is_channel && !is_address(&footer.value)).then_some(Request::Channel)
}

pub(super) fn release_as(text: &str) -> Result<ReleaseAs, GrammarError> {
    match (text, Version::parse(text.strip_prefix(['v', 'V']).unwrap_or(text))) {
        ("none", _) => Ok(ReleaseAs::Hold),
        ("auto", _) => Ok(ReleaseAs::Auto),
        (_, Ok(version)) => Ok(ReleaseAs::Pin(Version { build: BuildMetadata::EMPTY, ..version })),
        (_, Err(_)) => {
            let problem = "is not a version; write one like `2.1.0`, `none` or `auto`";
            Err(GrammarError::new(Code::E151, text, problem))
        }
    }
}
