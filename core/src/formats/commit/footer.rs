//! What each footer says. A bad value is reported and sets nothing.
//!
//! A breaking change always counts. Were it void, the next fix would ship it under too low a version.

use std::borrow::Cow;

use semver::BuildMetadata;

use super::finding::{Quoted, Report};
use super::header::Header;
use super::paragraph::{Footer, Paragraphs};
use super::request::Request;
use super::scope::{Scope, is_term_char};
use super::unit::{Correction, CorrectionKind, ReleaseAs, Target};
use super::value::{Setting, Settings, ValueError, is_decimal, parse_channel_move};
use crate::base::code::Code;
use crate::base::suggest;
use crate::base::version::{Bump, Channel, Version};
use crate::model::workspace::ParserOptions;

/// A key that the grammar reads, the breaking keys aside.
#[derive(Clone, Copy)]
enum Key {
    Setting(Setting),
    Scope,
    ChannelScope,
    ReleaseAs,
    Reverts,
    Correction(CorrectionKind),
}

impl Key {
    /// Whether a bad `value` voids a change that is not breaking, as one after `^`, `%` or `%%` does.
    fn voids_change(self, value: &str) -> bool {
        match self {
            Self::Setting(Setting::Bump | Setting::OwnChannel | Setting::Channel) => true,
            // A word may have been meant as a hold.
            Self::ReleaseAs => !value.contains(|c: char| c.is_ascii_digit()),
            _ => false,
        }
    }
}

fn known_keys() -> impl Iterator<Item = (&'static str, Key)> {
    Setting::ALL.into_iter().map(|setting| (setting.footer(), Key::Setting(setting))).chain([
        ("Propagate-Scope", Key::Scope),
        ("Propagate-Channel-Scope", Key::ChannelScope),
        ("Release-As", Key::ReleaseAs),
        ("Reverts", Key::Reverts),
        ("Edits", Key::Correction(CorrectionKind::Edits)),
        ("Deletes", Key::Correction(CorrectionKind::Deletes)),
    ])
}

fn known_key(footer: &Footer) -> Option<(&'static str, Key)> {
    let found = known_keys().find(|(name, _)| name.eq_ignore_ascii_case(footer.key))?;
    // `Reverts #12` points to a pull request, as `Closes #12` does to an issue.
    let is_link = matches!(found.1, Key::Reverts) && footer.value.contains('#');
    let is_elsewhere = matches!(found.1, Key::Setting(Setting::OwnChannel)) && !footer.is_channel();
    (!is_link && !is_elsewhere).then_some(found)
}

/// Whether `footer` asks something of the release.
pub(super) fn steers(footer: &Footer) -> bool {
    known_key(footer).is_some()
}

/// Whether `key` is `Release-As`, or a slip of the hand for it. `Release-Note` is neither.
pub(super) fn resembles_release_as(key: &str) -> bool {
    const OTHER_KEYS: [&str; 3] = ["releases", "releaseat", "releaseos"];
    if !key.starts_with(['R', 'r']) {
        return false;
    }
    let letters = key.to_ascii_lowercase().replace(['-', '_', ' '], "");
    let has_slip_in_release =
        letters.strip_suffix("as").is_some_and(|it| suggest::nearest(it, ["release"]).is_some());
    has_slip_in_release
        || strsim::osa_distance(&letters, "releaseas") <= 1 && !OTHER_KEYS.contains(&&*letters)
}

/// Whether `value` is a chat room, a link or a mailbox, which other tools call a channel too.
pub(super) fn is_address(value: &str) -> bool {
    value.starts_with('#') || value.contains("://") || value.find('@').is_some_and(|at| at > 0)
}

pub(super) fn has_release_as_value(footer: &Footer) -> bool {
    release_as(&footer.value).is_ok()
}

/// What a release would ignore without `footer`, which may be misspelt or have a bad value.
/// It comes with the footer's text.
pub(super) fn request(footer: &Footer) -> Option<(Request, String)> {
    Some((kind_of_request(footer)?, format!("{}: {}", footer.key, footer.value)))
}

fn kind_of_request(footer: &Footer) -> Option<Request> {
    if resembles_release_as(footer.key) {
        return match &*footer.value {
            "auto" => None,
            value => Some(
                Bump::parse(value)
                    .filter(|it| *it != Bump::None)
                    .map_or(Request::ReleaseAs, Request::Bump),
            ),
        };
    }
    // Two slips away are everyday words, such as `Changes`.
    let key = footer.key.to_ascii_lowercase();
    let is_channel = key == "propagate-channel" || strsim::osa_distance(&key, "channel") <= 1;
    (is_channel && !is_address(&footer.value)).then_some(Request::Channel)
}

/// The footers of one unit.
#[derive(Default)]
pub(super) struct Footers<'a> {
    /// Whether any footer that was not dropped steers the release.
    pub(super) has_known: bool,
    pub(super) is_breaking: bool,
    pub(super) settings: Settings,
    pub(super) scope: Option<Scope<'a>>,
    pub(super) channel_scope: Option<Scope<'a>>,
    pub(super) release_as: Option<ReleaseAs>,
    pub(super) reverts: Vec<String>,
    pub(super) corrections: Vec<Correction>,
}

impl<'a> Footers<'a> {
    pub(super) fn read(
        paragraphs: Paragraphs<'a>,
        header: &Header,
        options: &ParserOptions,
        report: &mut Report,
    ) -> Self {
        let mut footers = Self { is_breaking: paragraphs.is_breaking, ..Self::default() };
        let is_breaking = footers.is_breaking || header.has_bang;
        let is_change = !matches!(&*header.type_name, "release" | "cancel");
        let mut unheeded = Vec::new();
        if let Some(line) = paragraphs.breaking_line.filter(|_| is_change && !is_breaking) {
            unheeded.push((Request::Bump(Bump::Major), line.to_owned()));
        }
        let is_meant = |it: &&Footer| !it.is_channel() || asks_for_prerelease(it, options);
        unheeded.extend(paragraphs.stranded.iter().filter(is_meant).filter_map(request));
        if let Some(key) = paragraphs.miscased.filter(|_| !is_breaking) {
            let advice = format!("start the line with `{}:` in capitals", key.to_ascii_uppercase());
            report.add(Code::W155, format!("`{key}` does not mark a breaking change; {advice}"));
        }
        for footer in paragraphs.footers {
            let is_key = |name: &String| name.eq_ignore_ascii_case(footer.key);
            if options.message_level_trailers.iter().any(is_key) {
                continue;
            }
            if footer.is_breaking() {
                if footer.value.is_empty() {
                    let advice = "say what breaks and how to migrate";
                    report.add(Code::W157, format!("`{}` has no text; {advice}", footer.key));
                }
            } else if let Some((name, key)) = known_key(&footer) {
                let voids_change = !is_breaking && key.voids_change(&footer.value);
                let request = request(&footer);
                if let Err(error) = footers.set(key, footer.value, options) {
                    unheeded.extend(request);
                    let message = format!("in the footer `{name}`, {error}");
                    if error.code.is_error() && is_change && !voids_change {
                        report.add_dropped_footer(error.code, &message);
                        continue;
                    }
                    report.add(error.code, message);
                }
                footers.has_known = true;
            } else if !options.issue_trailers.iter().any(is_key) {
                let request = request(&footer);
                if report_misspelt(footer, options, report) {
                    unheeded.extend(request);
                }
            }
        }
        report.add_unheeded(unheeded, !is_change);
        footers
    }

    fn set(
        &mut self,
        key: Key,
        value: Cow<'a, str>,
        options: &ParserOptions,
    ) -> Result<(), ValueError> {
        match key {
            Key::Setting(setting) => {
                let read = self.settings.set(setting, &value, options.allowed_channels.as_deref());
                let keeps_code = matches!(setting, Setting::OwnChannel | Setting::Channel);
                read.map_err(
                    |e| if keeps_code { e } else { ValueError { code: Code::E151, ..e } },
                )?;
            }
            Key::Scope => self.scope = Some(scope(value)?),
            Key::ChannelScope => self.channel_scope = Some(scope(value)?),
            Key::ReleaseAs => self.release_as = Some(release_as(&value)?),
            Key::Reverts if is_sha(&value) => self.reverts.push(value.into_owned()),
            Key::Reverts => {
                let complaint = "is ignored; write a commit hash of 7 to 64 lowercase hex digits";
                return Err(ValueError::new(Code::W214, &value, complaint));
            }
            Key::Correction(kind) => {
                self.corrections.push(Correction { kind, target: target(&value)? });
            }
        }
        Ok(())
    }
}

fn asks_for_prerelease(footer: &Footer, options: &ParserOptions) -> bool {
    let channel = parse_channel_move(&footer.value, options.allowed_channels.as_deref());
    channel.is_ok_and(|it| it.to != Channel::Stable)
        && !options.message_level_trailers.iter().any(|it| it.eq_ignore_ascii_case(footer.key))
}

/// Most unknown footers are meant for other tools. One is reported only if, under a similar key, it
/// would be a valid footer of dispat. Tells whether it was.
fn report_misspelt(footer: Footer, options: &ParserOptions, report: &mut Report) -> bool {
    let nearest = suggest::nearest(footer.key, known_keys().map(|(name, _)| name));
    if let Some((name, key)) = known_keys().find(|(name, _)| Some(*name) == nearest)
        && (!matches!(key, Key::ReleaseAs) || resembles_release_as(footer.key))
        && Footers::default().set(key, footer.value, options).is_ok()
    {
        let written = Quoted(footer.key);
        let message =
            format!("the footer {written} is unknown and ignored; did you mean `{name}`?");
        report.add(Code::W150, message);
        return true;
    }
    false
}

fn scope(list: Cow<'_, str>) -> Result<Scope<'_>, ValueError> {
    let is_term = |term: &str| !term.is_empty() && term.chars().all(is_term_char);
    if list.split(',').map(str::trim).all(is_term) {
        return Ok(Scope::new(list));
    }
    let complaint = "is not a scope list; write names or globs with commas between, as in `a, b-*`";
    Err(ValueError::new(Code::E151, &list, complaint))
}

fn release_as(text: &str) -> Result<ReleaseAs, ValueError> {
    match (text, Version::parse(text.strip_prefix(['v', 'V']).unwrap_or(text))) {
        ("none", _) => Ok(ReleaseAs::Hold),
        ("auto", _) => Ok(ReleaseAs::Auto),
        (_, Ok(version)) => Ok(ReleaseAs::Pin(Version { build: BuildMetadata::EMPTY, ..version })),
        (_, Err(_)) => {
            let complaint = "is not a version; write one like `2.1.0`, `none` or `auto`";
            Err(ValueError::new(Code::E151, text, complaint))
        }
    }
}

fn target(text: &str) -> Result<Target, ValueError> {
    let commit = |sha: &str, number| Ok(Target::Commit { sha: sha.into(), number });
    match text.split_once('#') {
        None if text == "*" => Ok(Target::All),
        None if is_sha(text) => commit(text, None),
        // A number too large to hold is past the last unit, like any other large one.
        Some((sha, number)) if is_sha(sha) && is_decimal(number) && number != "0" => {
            commit(sha, Some(number.parse().unwrap_or(usize::MAX)))
        }
        _ => {
            let complaint = "is not a target; write a hash of 7 to 64 lowercase hex digits, \
                             `hash#2` for its second unit, or `*`";
            Err(ValueError::new(Code::E151, text, complaint))
        }
    }
}

pub(super) fn is_sha(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}
