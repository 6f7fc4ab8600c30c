//! What a worker has to say about an attempt, and about itself.

use serde::{Deserialize, Serialize};

use super::Export;
use crate::base::ObjectId;
use crate::model::outputs::{InvalidOutputs, OutputIndex};
use crate::model::workspace::{Limits, Platform};

/// How an attempt ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Whether it did its work.
    pub status: Ended,
    /// What went wrong.
    #[serde(flatten)]
    pub failure: Option<ReportedFailure>,
    /// Where it ran.
    #[serde(default)]
    pub platform: Machine,
    /// What its scripts exported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exports: Vec<Export>,
    /// The names of the exports that stay on the node, because they hold a secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    /// What the tree beside this message holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outputs: Option<OutputIndex>,
    /// How many tracked files it changed outside its outputs.
    #[serde(default)]
    pub stray_writes: usize,
    /// The answer to a probe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<Capabilities>,
}

impl Report {
    /// Whether it comes from a later process than the one that has run the attempt.
    pub(crate) fn is_of_restart(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.failed_part == Phase::Restart)
    }
}

/// The status of a result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ended {
    /// It did all of its work.
    Succeeded,
    /// It did not.
    #[default]
    Failed,
    /// It was stopped on its node.
    Cancelled,
}

/// Why an attempt did not do its work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReportedFailure {
    /// The phase that failed.
    pub failed_part: Phase,
    /// The rule that its inputs or outputs broke.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<InvalidOutputs>,
    /// The status that a command exited with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit: Option<i32>,
    /// The failure in words, with the node's secrets masked.
    #[serde(default)]
    pub error: String,
    /// Whether the stage's own commands had been started.
    #[serde(default)]
    pub command_started: bool,
    /// Whether a command has itself said that it failed, and was not cut short. Where a node leaves
    /// this out, it cannot be assumed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub command_reported: bool,
    /// The end of its output likewise, if the assignment asked for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
}

/// How far an attempt has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// Getting the source and the inputs in place.
    Inputs,
    /// The hook before.
    Before,
    /// Waiting to be authorized.
    AuthorizationWait,
    /// Not having been authorized in time.
    Authorization,
    /// The stage's own commands.
    Commands,
    /// The hook after.
    After,
    /// Capturing and sending the outputs.
    Outputs,
    /// Having run out of time, in whichever phase.
    Deadline,
    /// Having lost its worker's process, in whichever phase. It does not show that the commands have ended.
    Restart,
}

/// The answer to a withdrawal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ack {
    /// The commit that this answers.
    pub cancel: ObjectId,
    /// How far the attempt had come.
    pub phase: Phase,
    /// Whether the stage's own commands had been started.
    pub command_started: bool,
}

/// A node's platform and build of dispat.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    /// The kind of machine.
    #[serde(flatten)]
    pub platform: Platform,
    /// The version of dispat.
    pub dispat: String,
}

/// What a node can do, as it answers a probe.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    /// Its [`PROTOCOL`](super::PROTOCOL).
    pub protocol: u32,
    /// Its platform and its version of dispat.
    #[serde(flatten)]
    pub machine: Machine,
    /// How many tasks it takes at once, from all runs.
    pub capacity: usize,
    /// The version of its git.
    pub git_version: String,
    /// The most that it accepts.
    pub limits: Limits,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exit_status_alone_does_not_say_that_the_command_reported_failure() {
        let older = r#"{"status":"failed","failedPart":"commands","exit":1,"commandStarted":true}"#;
        let report: Report = serde_json::from_str(older).unwrap();
        assert!(!report.failure.unwrap().command_reported);
    }
}
