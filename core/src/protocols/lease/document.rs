//! What a store holds of a lease.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{RefName, RunId};
use crate::ports::Timestamp;
use crate::protocols::stored::{self, Moment, StoreError};

const FORMAT: u32 = 1;

/// A key, and who has it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    /// The key.
    pub key: String,
    /// How often it has been acquired.
    pub fence: u64,
    /// The latest acquisition, unless it has been returned.
    #[serde(rename = "tenure")]
    pub acquisition: Option<Acquisition>,
}

/// One acquisition.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Acquisition {
    /// Who made it.
    pub holder: Holder,
    /// What tells it from every other. Knowing it proves nothing.
    pub claim: String,
    /// When it lapses, by the holder's clock.
    pub expires_at: Moment,
    /// Makes each renewal a document of its own, whatever the clock does.
    pub renewals: u64,
    /// Whether somebody has asked its run to stop.
    #[serde(default, rename = "cancelled", skip_serializing_if = "std::ops::Not::not")]
    pub is_cancelled: bool,
}

/// Who holds a lease, for the person who finds it in the way.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    /// The person or bot.
    pub actor: String,
    /// The run.
    pub run_id: RunId,
    /// When it took the lease.
    pub since: String,
    /// The CI job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_url: Option<String>,
}

impl Lease {
    /// Reads the document of the ref `name`.
    pub fn parse(name: &RefName, document: &str) -> Result<Self, StoreError> {
        stored::parse(name, document, FORMAT)
    }

    pub(super) fn render(&self) -> String {
        stored::render(FORMAT, self)
    }

    /// The acquisition that has not lapsed at `now`.
    pub fn live(&self, now: Timestamp) -> Option<&Acquisition> {
        self.acquisition.as_ref().filter(|acquisition| !acquisition.has_lapsed(now))
    }

    pub(super) fn acquisition_of(&self, claim: &str) -> Option<&Acquisition> {
        self.acquisition.as_ref().filter(|acquisition| acquisition.claim == claim)
    }

    pub(super) fn with(&self, acquisition: Option<Acquisition>) -> Self {
        Self { key: self.key.clone(), fence: self.fence, acquisition }
    }
}

impl Acquisition {
    /// Whether anybody may take it over at `now`.
    pub fn has_lapsed(&self, now: Timestamp) -> bool {
        self.expires_at.0 <= now
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (run {}, since {}", self.actor, self.run_id, self.since)?;
        self.run_url.iter().try_for_each(|url| write!(f, ", {url}"))?;
        f.write_str(")")
    }
}
