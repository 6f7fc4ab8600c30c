//! The values that directives, footers and the configuration have in common.

use super::finding::GrammarError;
use crate::base::{Bump, Channel, Code};
use crate::model::workspace::{
    ChannelMove, ChannelSource, Depth, PropagatedBump, PropagatedChannel,
};

/// A number above this is another way to write `all`.
const DEEPEST: u16 = 1024;
const LONGEST_CHANNEL: usize = 32;

/// Reads a bump or `inherit`.
pub(crate) fn parse_propagated_bump(text: &str) -> Result<PropagatedBump, GrammarError> {
    if text == "inherit" {
        return Ok(PropagatedBump::Inherit);
    }
    Bump::parse(text).map(PropagatedBump::Fixed).ok_or_else(|| {
        let problem = "is not a bump; write `none`, `patch`, `minor`, `major` or `inherit`";
        GrammarError::new(Code::E111, text, problem)
    })
}

/// Reads `direct`, `all`, `*` or a number without leading zeros.
pub(crate) fn parse_depth(text: &str) -> Result<Depth, GrammarError> {
    match text {
        "direct" => Ok(Depth::Edges(1)),
        "all" | "*" => Ok(Depth::All),
        _ if is_decimal(text) => {
            Ok(text.parse().ok().filter(|edges| *edges <= DEEPEST).map_or(Depth::All, Depth::Edges))
        }
        _ => {
            let problem =
                "is not a depth; write `direct`, `all`, `*` or a number without leading zeros";
            Err(GrammarError::new(Code::E111, text, problem))
        }
    }
}

/// Reads `inherit`, `none` or what [`parse_channel_move`] takes.
pub(crate) fn parse_propagated_channel(
    text: &str,
    allowed: Option<&[String]>,
) -> Result<PropagatedChannel, GrammarError> {
    match text {
        "inherit" => Ok(PropagatedChannel::Inherit),
        "none" => Ok(PropagatedChannel::None),
        _ => parse_channel_move(text, allowed).map(PropagatedChannel::Move),
    }
}

/// Reads `to` or `from>to`, where `from` may be `*`.
pub(crate) fn parse_channel_move(
    text: &str,
    allowed: Option<&[String]>,
) -> Result<ChannelMove, GrammarError> {
    let Some((from, to)) = text.split_once('>') else {
        return Ok(ChannelMove { from: None, to: parse_channel(text, allowed)? });
    };
    if from.is_empty() || to.is_empty() || to.contains('>') {
        let problem = "is not a transition; write two channels, as in `beta>stable`";
        return Err(GrammarError::new(Code::E111, text, problem));
    }
    let from = match from {
        "*" => ChannelSource::AnyPrerelease,
        _ => ChannelSource::Only(parse_channel(from, allowed)?),
    };
    Ok(ChannelMove { from: Some(from), to: parse_channel(to, allowed)? })
}

/// Reads `stable` or the name of a prerelease channel, which must be in `allowed` if that is given.
pub(crate) fn parse_channel(
    text: &str,
    allowed: Option<&[String]>,
) -> Result<Channel, GrammarError> {
    let refuse = |code, problem: &str| Err(GrammarError::new(code, text, problem));
    match (text, allowed) {
        ("stable", _) => Ok(Channel::Stable),
        ("" | "*" | "inherit" | "none", _) => {
            refuse(Code::E111, "names no channel here; write `stable` or a name such as `beta`")
        }
        ("latest", _) => {
            refuse(Code::E180, "is what registries call the stable channel; write `stable`")
        }
        _ if !is_channel_name(text) => refuse(
            Code::E181,
            "is not a channel name; write up to 32 of `a-z`, `0-9` and `-`, starting with a letter",
        ),
        (_, Some(names)) if !names.iter().any(|name| name == text) => {
            let others = names.iter().map(String::as_str).filter(|name| *name != "stable");
            let choices = ["stable"].into_iter().chain(others).collect::<Vec<_>>().join(", ");
            refuse(Code::E181, &format!("is not in parser.allowedChannels; use one of: {choices}"))
        }
        _ => Ok(Channel::named(text)),
    }
}

/// Whether `text` is a number without a sign or leading zeros.
pub(super) fn is_decimal(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0'] | [b'1'..=b'9', ..])
        && text.bytes().all(|b| b.is_ascii_digit())
}

fn is_channel_name(text: &str) -> bool {
    text.len() <= LONGEST_CHANNEL
        && text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// The settings that a header and the footers can both state. `None` is unwritten.
#[derive(Default)]
pub(super) struct Settings {
    pub(super) bump: Option<PropagatedBump>,
    pub(super) depth: Option<Depth>,
    pub(super) own_channel: Option<ChannelMove>,
    pub(super) channel: Option<PropagatedChannel>,
    pub(super) channel_depth: Option<Depth>,
}

/// One of the [`Settings`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Setting {
    Bump,
    Depth,
    OwnChannel,
    Channel,
    ChannelDepth,
}

impl Setting {
    pub(super) const ALL: [Self; 5] =
        [Self::Bump, Self::Depth, Self::OwnChannel, Self::Channel, Self::ChannelDepth];

    pub(super) fn sigil(self) -> &'static str {
        match self {
            Self::Bump => "^",
            Self::Depth => "+",
            Self::OwnChannel => "%",
            Self::Channel => "%%",
            Self::ChannelDepth => "++",
        }
    }

    pub(super) fn footer(self) -> &'static str {
        match self {
            Self::Bump => "Propagate",
            Self::Depth => "Propagate-Depth",
            Self::OwnChannel => "Channel",
            Self::Channel => "Propagate-Channel",
            Self::ChannelDepth => "Propagate-Channel-Depth",
        }
    }
}

impl Settings {
    /// Reads `text` as the value of `setting`. A bad value changes nothing.
    pub(super) fn set(
        &mut self,
        setting: Setting,
        text: &str,
        allowed: Option<&[String]>,
    ) -> Result<(), GrammarError> {
        match setting {
            Setting::Bump => self.bump = Some(parse_propagated_bump(text)?),
            Setting::Depth => self.depth = Some(parse_depth(text)?),
            Setting::OwnChannel => self.own_channel = Some(parse_channel_move(text, allowed)?),
            Setting::Channel => self.channel = Some(parse_propagated_channel(text, allowed)?),
            Setting::ChannelDepth => self.channel_depth = Some(parse_depth(text)?),
        }
        Ok(())
    }
}

pub(super) fn is_sha(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}
