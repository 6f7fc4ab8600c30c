//! `versioning`, `versionGroup`, `versionGroups`, `initials`, `belowOne` and `branches`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::{Bump, Channel, Version};
use crate::config::error::{Result, did_you_mean};
use crate::config::shape::unknown_word;
use crate::config::spanned::Spanned;
use crate::config::syntax::Value;
use crate::formats::commit::parse_channel;
use crate::model::workspace::SharedNumbers;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    #[default]
    Independent,
    None,
    Shared(Sharing),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Sharing {
    pub(crate) numbers: SharedNumbers,
    pub(crate) is_sparse: bool,
}

const fn shared(numbers: SharedNumbers, is_sparse: bool) -> Mode {
    Mode::Shared(Sharing { numbers, is_sparse })
}

const MODES: &[(&str, Mode)] = &[
    ("independent", Mode::Independent),
    ("none", Mode::None),
    ("fixed", shared(SharedNumbers::All, false)),
    ("fixedSparse", shared(SharedNumbers::All, true)),
    ("fixedMajorMinor", shared(SharedNumbers::MajorMinor, false)),
    ("fixedMajorMinorSparse", shared(SharedNumbers::MajorMinor, true)),
    ("fixedMajor", shared(SharedNumbers::Major, false)),
    ("fixedMajorSparse", shared(SharedNumbers::Major, true)),
];

pub(super) fn mode_names() -> Vec<String> {
    MODES.iter().map(|(name, _)| (*name).to_owned()).collect()
}

/// Unlike other words, a mode matches in any case.
fn mode(word: &str) -> Option<Mode> {
    MODES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, mode)| *mode)
}

pub(super) fn root_mode(word: &Spanned) -> Result<Mode> {
    let suggestion = did_you_mean(&word.value, MODES.iter().map(|(name, _)| *name));
    let problem = format!("is invalid (want {}){suggestion}", mode_names().join(", "));
    word.parse(|word| mode(word).ok_or(problem))
}

/// `versioning` and `versionGroup` are one setting: a level that states either replaces both.
#[derive(Debug, Clone)]
pub(crate) enum VersionRule {
    Mode(Mode),
    Group(Spanned),
}

impl VersionRule {
    /// The rule of a level that may state only one of the two keys.
    pub(super) fn either(mode: Option<&Spanned>, group: Option<Spanned>) -> Result<Option<Self>> {
        match (mode, &group) {
            (Some(_), Some(group)) => Err(group.place.error_of_owner(
                "versioning and versionGroup are mutually exclusive; a group brings its own mode",
            )),
            _ => Self::group_or_mode(mode, group),
        }
    }

    pub(super) fn group_or_mode(
        word: Option<&Spanned>,
        group: Option<Spanned>,
    ) -> Result<Option<Self>> {
        let parse = |Spanned { value, place }: &Spanned| {
            let unknown = || place.error_of_owner(unknown_word("versioning", value, &mode_names()));
            mode(value).map(Self::Mode).ok_or_else(unknown)
        };
        Ok(group.map(Self::Group).or(word.map(parse).transpose()?))
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct GroupKeys {
    /// How much of the version the members share.
    #[schemars(extend("examples" = shared_mode_names()))]
    versioning: String,
}

impl GroupKeys {
    pub(crate) fn sharing(&self, name: &Spanned) -> Result<Sharing> {
        if name.value.trim().is_empty() {
            return Err(name.place.error_in("a group needs a name"));
        }
        let Some(Mode::Shared(sharing)) = mode(&self.versioning) else {
            return Err(name.place.error_in(format_args!(
                "versioning {:?} is invalid (a group exists to share versions; want {})",
                self.versioning,
                shared_mode_names().join(", ")
            )));
        };
        Ok(sharing)
    }
}

fn shared_mode_names() -> Vec<&'static str> {
    let shared = MODES.iter().filter(|(_, mode)| matches!(mode, Mode::Shared(_)));
    shared.map(|(name, _)| *name).collect()
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub(crate) struct BelowOneKeys {
    /// The bump of a breaking change.
    #[schemars(extend("enum" = ["major", "minor", "patch"]))]
    pub(crate) breaking: Option<Bump>,
    /// The bump of a feature.
    #[schemars(extend("enum" = ["minor", "patch"]))]
    pub(crate) feature: Option<Bump>,
}

/// An entry of `branches`. Its glob keeps its case, as git's branches do.
pub(crate) fn branch((glob, channel): (Spanned, Spanned)) -> Result<(String, Channel)> {
    let parsed =
        parse_channel(&channel.value, None).map_err(|error| channel.place.error_in(error))?;
    Ok((glob.value, parsed))
}

/// The value of an entry of `initials`.
pub(crate) fn initial(Spanned { place, .. }: Spanned) -> Result<Version> {
    let problem = match &place.written {
        Value::Integer(..) | Value::Float(..) => {
            ": it was read as a number; write all three parts in quotes, as in \"1.10.0\"".into()
        }
        Value::Text(text) => match Version::parse(text) {
            Ok(version) => return Ok(Version { build: semver::BuildMetadata::EMPTY, ..version }),
            Err(_) if text.starts_with(['v', 'V']) => format!(" {text:?}; leave out the v"),
            Err(error) => format!(" {text:?}: {error}; write it as in \"1.10.0\""),
        },
        _ => ": want text such as \"1.10.0\"".into(),
    };
    Err(place.error_in(format_args!("invalid version{problem}")))
}
