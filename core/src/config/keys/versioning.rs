//! `versioning`, `versionGroup`, `versionGroups`, `initials`, `belowOne` and `branches`.

use crate::base::version::{Bump, Channel, Version};
use crate::config::error::{Result, Stated, did_you_mean};
use crate::config::field::{Field, Table};
use crate::config::syntax::Value;
use crate::formats::commit::parse_channel;
use crate::model::workspace::{BelowOne, SharedNumbers};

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

/// `versioning` and `versionGroup` are one setting: a level that states either replaces both.
#[derive(Debug, Clone)]
pub(crate) enum VersionRule {
    Mode(Mode),
    Group(Stated),
}

/// Reads both keys. Where they may stand together, the group wins.
pub(super) fn version_rule(table: &mut Table<'_>, is_exclusive: bool) -> Option<VersionRule> {
    let mode = table.get("versioning", |field| {
        let word = field.text()?;
        mode(&word).ok_or_else(|| {
            field.error_of_owner(format_args!("unknown versioning {word:?} {}", wanted(&word)))
        })
    });
    let group = table.get("versionGroup", |field| {
        if is_exclusive && mode.is_some() {
            return Err(field.error_of_owner(
                "versioning and versionGroup are mutually exclusive; a group brings its own mode",
            ));
        }
        field.stated()
    });
    group.map(VersionRule::Group).or(mode.map(VersionRule::Mode))
}

pub(super) fn root_mode(field: &Field<'_>) -> Result<Mode> {
    let word = field.text()?;
    mode(&word).ok_or_else(|| field.error(format_args!("{word:?} is invalid {}", wanted(&word))))
}

/// An entry of `versionGroups`.
pub(crate) fn group(field: &Field<'_>) -> Result<Sharing> {
    let word = field.table(|table| Ok(table.text("versioning").unwrap_or_default()))?;
    if let Some(Mode::Shared(sharing)) = mode(&word) {
        return Ok(sharing);
    }
    let shared = MODES.iter().filter(|(_, mode)| matches!(mode, Mode::Shared(_)));
    let names: Vec<_> = shared.map(|(name, _)| *name).collect();
    Err(field.error_in(format_args!(
        "versioning {word:?} is invalid (a group exists to share versions; want {})",
        names.join(", ")
    )))
}

fn mode(word: &str) -> Option<Mode> {
    MODES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, mode)| *mode)
}

fn wanted(word: &str) -> String {
    let names: Vec<_> = MODES.iter().map(|(name, _)| *name).collect();
    format!("(want {}){}", names.join(", "), did_you_mean(word, names.iter().copied()))
}

pub(super) fn below_one(table: &mut Table<'_>) -> BelowOne {
    let bumps = [("major", Bump::Major), ("minor", Bump::Minor), ("patch", Bump::Patch)];
    BelowOne {
        breaking: table.get("breaking", |field| field.choice(&bumps)),
        feature: table.get("feature", |field| field.choice(&bumps[1..])),
    }
}

/// Branches keep their case, as git's do.
pub(crate) fn branches(field: &Field<'_>) -> Result<Vec<(String, Channel)>> {
    let branch = |(glob, channel): (&str, Field<'_>)| {
        let parsed = parse_channel(&channel.text()?, None);
        Ok((glob.to_owned(), parsed.map_err(|error| channel.error_in(error))?))
    };
    field.members()?.map(branch).collect()
}

/// An entry of `initials`.
pub(crate) fn initial(field: &Field<'_>) -> Result<Version> {
    let problem = match field.value() {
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
    Err(field.error_in(format_args!("invalid version{problem}")))
}
