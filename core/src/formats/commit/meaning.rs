//! What a header and its footers mean together.
//!
//! Every check runs even after one has failed, so that an author sees all the errors at once.

use std::borrow::Cow;

use super::finding::{Quoted, Report};
use super::footer_values::Footers;
use super::header::Header;
use super::request::Request;
use super::revert::Revert;
use super::scope::Scope;
use super::unit::{Kind, ReleaseAs, Unit};
use super::value::{Setting, Settings};
use crate::base::{Bump, Code, suggest};
use crate::model::workspace::{
    ChannelMove, ChannelSource, Depth, ParserOptions, PropagatedBump, PropagatedChannel,
};

const NOWHERE: Depth = Depth::Edges(0);

/// The result counts only if no error was reported. `other_bump` is that of a type that is not listed.
pub(super) fn resolve<'a>(
    header: Header<'a>,
    body: Cow<'a, str>,
    mut footers: Footers<'a>,
    other_bump: Bump,
    options: &ParserOptions,
    report: &mut Report,
) -> Unit<'a> {
    let is_breaking = header.has_bang || footers.is_breaking;
    let has_directives = !header.directives.is_empty() || footers.has_known;
    let is_revert = header.is_from_git || header.type_name == "revert";
    let (kind, mut bump) = classify(&header, &footers, other_bump, options, report);
    if is_revert || !footers.reverts.is_empty() && !kind.is_control() {
        bump = bump.max(revert_bump(options));
    }
    check_length(&header, options, report);

    let directives = header.directives;
    let depth = directives.settings.depth.or(footers.settings.depth);
    if let Some(error) = directives.check_depth(depth) {
        report.add(error.code, error.message);
    }
    let implied_channel_depth = directives.settings.channel.as_ref().map(|_| Depth::Edges(1));
    let written = merge(directives.settings, footers.settings, options.lenient, report);
    let bump_depth = written.depth.or(directives.caret_depth);
    let channel_depth = written.channel_depth.or(implied_channel_depth);

    let defaults = &options.propagation;
    let bump_axis = Axis::new(written.bump, &defaults.bump, bump_depth, defaults.depth);
    bump_axis.check(&PropagatedBump::Fixed(Bump::None), "bump", Setting::Depth, report);
    let channel_axis =
        Axis::new(written.channel, &defaults.channel, channel_depth, defaults.channel_depth);
    channel_axis.check(&PropagatedChannel::None, "channel", Setting::ChannelDepth, report);

    if let Some(own) = &written.own_channel {
        check_transition(own, report);
    }
    if let PropagatedChannel::Move(propagated) = &channel_axis.value {
        check_transition(propagated, report);
    }
    if let Some(scope) = &header.scope {
        check_scope(scope, is_breaking && !kind.is_control(), &mut footers.release_as, report);
    }

    Unit {
        kind,
        scope: header.scope,
        is_breaking,
        has_directives,
        bump,
        description: header.description.into(),
        body,
        breaking: String::new(),
        remarks: String::new(),
        channel: written.own_channel,
        propagated_bump: match bump_axis.value {
            PropagatedBump::Inherit => bump,
            PropagatedBump::Fixed(fixed) => fixed,
        },
        bump_depth: bump_axis.depth,
        propagated_channel: channel_axis.value,
        channel_depth: channel_axis.depth,
        propagate_scope: footers.scope,
        propagate_channel_scope: footers.channel_scope,
        release_as: footers.release_as,
        reverts: footers.reverts,
        revert: None,
        corrections: footers.corrections,
    }
}

/// Records what `unit` undoes. One that would bump nothing has no other purpose, and becomes a revert.
pub(super) fn add_revert(unit: &mut Unit, revert: Option<Revert>, options: &ParserOptions) {
    let Some(revert) = revert else { return };
    let is_other = matches!(&unit.kind, Kind::Change(name) if name.is_empty()) && !unit.is_breaking;
    if unit.bump == Bump::None || is_other {
        unit.kind = Kind::Change("revert".into());
        unit.bump = revert_bump(options);
    }
    unit.revert = Some(Box::new(revert));
}

fn revert_bump(options: &ParserOptions) -> Bump {
    options.types.get("revert").copied().unwrap_or(Bump::Patch)
}

fn check_length(header: &Header, options: &ParserOptions, report: &mut Report) {
    let Some(most) = options.max_description_length else { return };
    let length = header.description.chars().count();
    if length > most && !header.type_name.is_empty() && !header.is_from_git {
        let advice = format!("keep it to {most} and move the rest into the body");
        report.add(Code::W120, format!("the description has {length} characters; {advice}"));
    }
}

fn classify<'a>(
    header: &Header<'a>,
    footers: &Footers<'_>,
    other_bump: Bump,
    options: &ParserOptions,
    report: &mut Report,
) -> (Kind<'a>, Bump) {
    let is_breaking = header.has_bang || footers.is_breaking;
    let asks_something = !header.directives.is_empty() || footers.has_known;
    let mut refuse_if = |applies: bool, code, message: &str| {
        if applies {
            report.add(code, message);
        }
    };
    match header.type_name.as_ref() {
        "cancel" => {
            refuse_if(header.has_bang, Code::E170, "`cancel` cannot be breaking; drop the `!`");
            let message = "`cancel` takes only a scope; move its directives and footers to a \
                           later commit";
            refuse_if(asks_something || footers.is_breaking, Code::E171, message);
            (Kind::Cancel, Bump::None)
        }
        // Other tools and people call a change `release` too.
        "release" if is_breaking && !asks_something => {
            (Kind::Change(Cow::clone(&header.type_name)), Bump::Major)
        }
        "release" => {
            let message =
                "`release` cannot be breaking; mark the change itself, as in `feat!: ...`";
            refuse_if(is_breaking, Code::E141, message);
            let message = "`release` cannot carry `Edits` or `Deletes`; use a type such as `chore`";
            refuse_if(!footers.corrections.is_empty(), Code::E173, message);
            let message = "this `release` asks for nothing; add a directive such as `%stable` or \
                           a `Release-As` footer";
            // `release: v1.2.3` records a release of another tool.
            let has_version = header.description.contains(|c: char| c.is_ascii_digit());
            refuse_if(!asks_something && !has_version, Code::W141, message);
            (Kind::Release, Bump::None)
        }
        name => {
            let bump = match (name, options.types.get(name)) {
                (_, Some(bump)) => *bump,
                ("revert", None) => Bump::Patch,
                ("", None) => other_bump,
                (_, None) => {
                    let is_moot = is_breaking || options.other_commits != Bump::None;
                    if options.strict_types || !is_moot {
                        report_unknown_type(name, options, report);
                    }
                    other_bump
                }
            };
            let kind = Kind::Change(Cow::clone(&header.type_name));
            (kind, if is_breaking { Bump::Major } else { bump })
        }
    }
}

fn report_unknown_type(name: &str, options: &ParserOptions, report: &mut Report) {
    let known = || options.types.keys().map(String::as_str);
    let advice = if let Some(near) = suggest::nearest(name, known().chain(["cancel", "release"])) {
        format!("did you mean `{near}`?")
    } else {
        let types = known().collect::<Vec<_>>().join(", ");
        format!("use one of {types}, or add it to parser.types")
    };
    let code = if options.strict_types { Code::E140 } else { Code::W140 };
    report.add(code, format!("the type {} is unknown; {advice}", Quoted(name)));
}

/// Where both state a setting, the footer's value stands.
fn merge(inline: Settings, footer: Settings, lenient: bool, report: &mut Report) -> Settings {
    let mut both = Merger { lenient, report };
    Settings {
        bump: both.pick(Setting::Bump, inline.bump, footer.bump),
        depth: both.pick(Setting::Depth, inline.depth, footer.depth),
        own_channel: both.pick(Setting::OwnChannel, inline.own_channel, footer.own_channel),
        channel: both.pick(Setting::Channel, inline.channel, footer.channel),
        channel_depth: both.pick(Setting::ChannelDepth, inline.channel_depth, footer.channel_depth),
    }
}

struct Merger<'a> {
    lenient: bool,
    report: &'a mut Report,
}

impl Merger<'_> {
    fn pick<T: Eq>(&mut self, setting: Setting, inline: Option<T>, footer: Option<T>) -> Option<T> {
        if inline.is_some() && footer.is_some() {
            let (code, verb) = match (inline == footer, self.lenient) {
                (true, _) => (Code::W110, "repeats"),
                (false, true) => (Code::W112, "overrides"),
                (false, false) => (Code::E112, "contradicts"),
            };
            let (key, sigil) = (setting.footer(), setting.sigil());
            let message =
                format!("the footer `{key}` {verb} the header's `{sigil}`; keep only one");
            self.report.add(code, message);
        }
        footer.or(inline)
    }
}

/// What travels to consumers and how far, with the defaults filled in.
struct Axis<T> {
    value: T,
    depth: Depth,
    has_written_value: bool,
    has_written_depth: bool,
}

impl<T: Clone + Eq> Axis<T> {
    fn new(value: Option<T>, default: &T, depth: Option<Depth>, default_depth: Depth) -> Self {
        Self {
            has_written_value: value.is_some(),
            has_written_depth: depth.is_some(),
            value: value.unwrap_or_else(|| default.clone()),
            depth: depth.unwrap_or(default_depth),
        }
    }

    /// Reports an axis that the unit mentions although nothing travels along it.
    fn check(&self, none: &T, what: &str, depth_setting: Setting, report: &mut Report) {
        let is_none = self.value == *none;
        let is_mentioned = self.has_written_value || self.has_written_depth;
        if self.has_written_value && !is_none && self.depth == NOWHERE {
            let (sigil, key) = (depth_setting.sigil(), depth_setting.footer());
            let advice = format!("give it a depth, as in `{sigil}1` or `{key}: 1`");
            report.add(Code::W201, format!("the propagated {what} has depth 0; {advice}"));
        } else if is_mentioned && (is_none || self.depth == NOWHERE) {
            let why = if is_none { "is `none`" } else { "has depth 0" };
            let advice = format!("give it a {what} and a depth above 0 if consumers should follow");
            report.add(Code::W152, format!("the propagated {what} {why}; {advice}"));
        }
    }
}

fn check_transition(ChannelMove { from, to }: &ChannelMove, report: &mut Report) {
    if matches!(from, Some(ChannelSource::Only(from)) if from == to) {
        let advice = "name another channel on one side";
        report.add(Code::W207, format!("the transition `{to}>{to}` moves nothing; {advice}"));
    }
}

fn check_scope(
    scope: &Scope<'_>,
    is_breaking_change: bool,
    release_as: &mut Option<ReleaseAs>,
    report: &mut Report,
) {
    for name in scope.excludes().filter(|name| scope.includes().any(|other| other == *name)) {
        let advice = "the exclusion wins, so drop one of the two";
        report.add(Code::W133, format!("{} is included and excluded; {advice}", Quoted(name)));
    }
    if let Some(ReleaseAs::Pin(version)) = release_as
        && (scope.includes().count() > 1 || scope.includes().any(|name| name == "*"))
    {
        let advice = "write one unit for each package";
        let message = format!("{version} is pinned on several packages; {advice}");
        if is_breaking_change {
            report.add_dropped_footer(Code::E154, &message);
            report.add_ignored([(Request::ReleaseAs, format!("Release-As: {version}"))], false);
        } else {
            report.add(Code::E154, message);
        }
        *release_as = None;
    }
}
