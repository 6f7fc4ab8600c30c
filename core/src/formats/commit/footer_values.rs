//! What each footer says. A bad value is reported and sets nothing.
//!
//! A breaking change always counts. Were it void, the next fix would ship it under too low a version.

use std::borrow::Cow;

use super::finding::{GrammarError, Quoted, Report};
use super::footer::{
    Footer, Key, known_key, known_keys, release_as, request, resembles_release_as,
};
use super::header::Header;
use super::paragraph::Paragraphs;
use super::request::Request;
use super::scope::{Scope, is_term_char};
use super::unit::{Correction, ReleaseAs, Target};
use super::value::{Setting, Settings, is_decimal, is_sha, parse_channel_move};
use crate::base::{Bump, Channel, Code, suggest};
use crate::model::workspace::ParserOptions;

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
        let mut ignored = Vec::new();
        if let Some(line) = paragraphs.breaking_line.filter(|_| is_change && !is_breaking) {
            ignored.push((Request::Bump(Bump::Major), line.to_owned()));
        }
        let is_meant = |it: &&Footer| !it.is_channel() || asks_for_prerelease(it, options);
        ignored.extend(paragraphs.misplaced.iter().filter(is_meant).filter_map(request));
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
                    ignored.extend(request);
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
                    ignored.extend(request);
                }
            }
        }
        report.add_ignored(ignored, !is_change);
        footers
    }

    fn set(
        &mut self,
        key: Key,
        value: Cow<'a, str>,
        options: &ParserOptions,
    ) -> Result<(), GrammarError> {
        match key {
            Key::Setting(setting) => {
                let read = self.settings.set(setting, &value, options.allowed_channels.as_deref());
                if matches!(setting, Setting::OwnChannel | Setting::Channel) {
                    return read;
                }
                read.map_err(|error| GrammarError { code: Code::E151, ..error })?;
            }
            Key::Scope => self.scope = Some(scope(value)?),
            Key::ChannelScope => self.channel_scope = Some(scope(value)?),
            Key::ReleaseAs => self.release_as = Some(release_as(&value)?),
            Key::Reverts if is_sha(&value) => self.reverts.push(value.into_owned()),
            Key::Reverts => {
                let problem = "is ignored; write a commit hash of 7 to 64 lowercase hex digits";
                return Err(GrammarError::new(Code::W214, &value, problem));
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

fn scope(list: Cow<'_, str>) -> Result<Scope<'_>, GrammarError> {
    let is_term = |term: &str| !term.is_empty() && term.chars().all(is_term_char);
    if list.split(',').map(str::trim).all(is_term) {
        return Ok(Scope::new(list));
    }
    let problem = "is not a scope list; write names or globs with commas between, as in `a, b-*`";
    Err(GrammarError::new(Code::E151, &list, problem))
}

fn target(text: &str) -> Result<Target, GrammarError> {
    let commit = |sha: &str, number| Ok(Target::Commit { sha: sha.into(), number });
    match text.split_once('#') {
        None if text == "*" => Ok(Target::All),
        None if is_sha(text) => commit(text, None),
        // A number too large to hold is past the last unit, like any other large one.
        Some((sha, number)) if is_sha(sha) && is_decimal(number) && number != "0" => {
            commit(sha, Some(number.parse().unwrap_or(usize::MAX)))
        }
        _ => {
            let problem = "is not a target; write a hash of 7 to 64 lowercase hex digits, \
                             `hash#2` for its second unit, or `*`";
            Err(GrammarError::new(Code::E151, text, problem))
        }
    }
}
