//! A format cut into text and placeholders.

use std::sync::Arc;

use super::FormatError;
use crate::base::{Channel, PackageName, Version, core_of, counter_of};

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub(super) enum Part {
    Text(String),
    Name,
    ManifestName,
    Version,
    Channel,
    Counter,
    Major,
    Minor,
    Patch,
}

impl Part {
    const PLACEHOLDERS: [Self; 8] = [
        Self::Name,
        Self::ManifestName,
        Self::Version,
        Self::Channel,
        Self::Counter,
        Self::Major,
        Self::Minor,
        Self::Patch,
    ];

    pub(super) fn placeholder(&self) -> &'static str {
        match self {
            Self::Text(_) => "",
            Self::Name => "{name}",
            Self::ManifestName => "{manifestName}",
            Self::Version => "{version}",
            Self::Channel => "{channel}",
            Self::Counter => "{counter}",
            Self::Major => "{major}",
            Self::Minor => "{minor}",
            Self::Patch => "{patch}",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub(super) struct Template(pub(super) Arc<[Part]>);

impl Template {
    /// Applies the rules that release tags and aliases share.
    pub(super) fn parse(mut text: &str) -> Result<Self, FormatError> {
        let mut parts = Vec::new();
        while let Some(first) = text.chars().next() {
            let next = Part::PLACEHOLDERS.into_iter().find(|p| text.starts_with(p.placeholder()));
            if let Some(part) = next {
                text = &text[part.placeholder().len()..];
                parts.push(part);
                continue;
            }
            text = &text[first.len_utf8()..];
            match parts.last_mut() {
                Some(Part::Text(literal)) => literal.push(first),
                _ => parts.push(Part::Text(first.into())),
            }
        }
        for once in [Part::Version, Part::Channel, Part::Counter] {
            if parts.iter().filter(|part| **part == once).count() > 1 {
                return Err(FormatError::Repeated(once.placeholder()));
            }
        }
        if parts.contains(&Part::Channel) != parts.contains(&Part::Counter) {
            return Err(FormatError::Unpaired);
        }
        Ok(Self(parts.into()))
    }

    pub(super) fn has(&self, part: &Part) -> bool {
        self.0.contains(part)
    }

    pub(super) fn is_in_release_order(&self) -> bool {
        let channel = self.0.iter().position(|part| *part == Part::Channel);
        let Some(channel) = channel else { return true };
        let after = &self.0[channel + 1..];
        self.0[..channel].contains(&Part::Version)
            && matches!(after, [Part::Counter, ..] | [Part::Text(_), Part::Counter, ..])
    }

    pub(super) fn render(&self, name: &PackageName, version: &Version) -> String {
        let channel = Channel::of(version);
        let counter = counter_of(version);
        // A placeholder without a value takes the text just before it along.
        let is_void = |part: &Part| match part {
            Part::Channel => channel == Channel::Stable,
            Part::Counter => counter.is_none(),
            _ => false,
        };
        let spell = |(at, part): (usize, &Part)| match part {
            _ if is_void(part) => String::new(),
            Part::Text(_) if self.0.get(at + 1).is_some_and(is_void) => String::new(),
            Part::Text(text) => text.clone(),
            Part::Name | Part::ManifestName => name.to_string(),
            Part::Version if self.has(&Part::Channel) => core_of(version).to_string(),
            Part::Version => version.to_string(),
            Part::Channel => channel.to_string(),
            Part::Counter => counter.unwrap_or_default().to_owned(),
            Part::Major => version.major.to_string(),
            Part::Minor => version.minor.to_string(),
            Part::Patch => version.patch.to_string(),
        };
        self.0.iter().enumerate().map(spell).collect()
    }
}
