//! The messages, and the checks that each must pass on its own.

use std::fmt;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Ack, Assignment, Export, Report, Secret};
use crate::base::{BranchName, Digest, NodeName, ObjectId, RunId, TaskName};
use crate::ports::{Envelope, Malformed, Timestamp};

/// The version of the protocol. Two nodes work together only if theirs are the same.
pub const PROTOCOL: u32 = 2;

/// A message with everything that it was signed with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Message {
    /// The attempt that it is about.
    #[serde(flatten)]
    pub header: Header,
    /// When it was written, by its writer's clock.
    #[serde(rename = "issuedAt", with = "time")]
    pub issued_at: Timestamp,
    /// The commit of the assignment, unless this is it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignment: Option<ObjectId>,
    /// What the message says, which differs by its kind.
    #[serde(flatten)]
    pub body: Body,
}

/// What every message of one attempt has in common.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    /// The writer's [`PROTOCOL`].
    pub protocol: u32,
    /// The kind of work.
    pub kind: Work,
    /// The run that has assigned the work.
    pub run: RunId,
    /// The plan that the run has fixed.
    pub plan_digest: Digest,
    /// The job, such as `ui:build`.
    pub task: TaskName,
    /// Which try of it, from 1.
    pub attempt: u32,
    /// The locks that the run holds.
    pub generation: Digest,
    /// The worker that the assignment is addressed to.
    pub node: NodeName,
    /// The only branch that the message may be found on.
    pub branch: BranchName,
}

/// The kinds of work, in the order in which a package's are reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    /// A node says what it can do.
    Probe,
    /// A provider that is not released is built for its consumers.
    Prepare,
    /// A package is built.
    Build,
    /// A package is published.
    Publish,
    /// A package's turn in a sweep.
    Run,
}

/// What a message says.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Body {
    /// The orchestrator offers work.
    Assignment(Box<Assignment>),
    /// The node has taken it.
    Claim {
        /// The process that did. Two that share a name must not both take one claim for their own.
        claimant: RunId,
    },
    /// The node is still at it.
    Beat {
        /// The commit that this follows.
        tip: ObjectId,
        /// Whether it is about to send outputs, and cannot be heard from until they are through.
        sending: bool,
    },
    /// The node has done everything that comes before the publish commands.
    Ready {
        /// The claim, or the beat that last renewed it.
        claim: ObjectId,
        /// What the hook has exported.
        hook_exports: Vec<Export>,
    },
    /// The orchestrator authorizes those commands, once.
    Go {
        /// The commit that this answers.
        ready: ObjectId,
        /// When the authorization lapses.
        #[serde(with = "time")]
        not_after: Timestamp,
    },
    /// How the attempt ended.
    Result(Box<Report>),
    /// The orchestrator withdraws the attempt.
    Cancel {
        /// The commit that this follows.
        tip: ObjectId,
    },
    /// The withdrawn attempt has stopped.
    Ack(Ack),
}

/// Why a message is rejected. Nothing of its content is kept, so none can reach a log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Rejected {
    /// It was not signed with this link's secret, or has been altered.
    #[error("signature")]
    Signature,
    /// It is of another protocol version.
    #[error("protocol")]
    Protocol,
    /// It is addressed to another node.
    #[error("node")]
    Node,
    /// It was written for another branch.
    #[error("branch")]
    Branch,
    /// It is more than a day older or younger than the reader's clock.
    #[error("issued-at")]
    IssuedAt,
    /// The node has taken this attempt before.
    #[error("replay")]
    Replay,
    /// It may not follow what it follows.
    #[error("chain")]
    Chain,
    /// It is larger than the reader allows.
    #[error("oversize")]
    Oversize,
    /// It is no message.
    #[error("unreadable")]
    Unreadable,
    /// It asks for an effect that it does not permit, or that no worker has.
    #[error("permit")]
    Permit,
}

impl Message {
    /// How far from the reader's clock a message may have been issued.
    pub(crate) const VALIDITY: Duration = Duration::from_hours(24);

    /// A message that follows no assignment.
    pub(crate) fn first(header: Header, issued_at: Timestamp, body: Body) -> Self {
        Self { header, issued_at, assignment: None, body }
    }

    /// Signs the message, to follow `parent` and carry `outputs`.
    pub fn seal(
        &self,
        secret: &Secret,
        parent: Option<ObjectId>,
        outputs: Option<ObjectId>,
    ) -> Envelope {
        let (name, body) = (self.body.name(), serde_json::to_vec(self).unwrap_or_default());
        let signature = secret.sign(name, &body).into_bytes().into();
        Envelope { parent, name: name.into(), body: body.into(), signature, outputs }
    }

    /// Reads what `node` found on `branch` at `now`. Nothing is parsed until the signature holds.
    pub fn open(
        envelope: &Envelope,
        secret: &Secret,
        node: &NodeName,
        branch: &BranchName,
        now: Timestamp,
    ) -> Result<Self, Rejected> {
        Rejected::Signature.unless(secret.has_signed(envelope))?;
        let message = Self::parse(envelope)?;
        Rejected::Node.unless(message.header.node == *node)?;
        Rejected::Branch.unless(message.header.branch == *branch)?;
        Rejected::IssuedAt
            .unless(now.duration_since(message.issued_at).unsigned_abs() <= Self::VALIDITY)?;
        Ok(message)
    }

    /// Whether `envelope` is a message of `run` on `branch`, however long ago it was sent.
    pub(crate) fn is_of(
        envelope: &Envelope,
        secret: &Secret,
        run: &RunId,
        branch: &BranchName,
    ) -> bool {
        let is_own = |it: Self| it.header.run == *run && it.header.branch == *branch;
        secret.has_signed(envelope) && Self::parse(envelope).is_ok_and(is_own)
    }

    /// Reads a message without checking its signature. Something else must vouch for whatever is used of it.
    pub fn parse(envelope: &Envelope) -> Result<Self, Rejected> {
        /// The fields that only some messages have, and that [`Body`] keeps in its variants.
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Fields {
            #[serde(with = "time")]
            issued_at: Timestamp,
            assignment: Option<ObjectId>,
            #[serde(default)]
            claimant: RunId,
            tip: Option<ObjectId>,
            #[serde(default)]
            sending: bool,
            claim: Option<ObjectId>,
            #[serde(default)]
            hook_exports: Vec<Export>,
            ready: Option<ObjectId>,
            not_after: Option<String>,
        }
        #[derive(Deserialize)]
        struct Version {
            protocol: u32,
        }
        fn read<T: DeserializeOwned>(envelope: &Envelope) -> Result<T, Rejected> {
            serde_json::from_slice(&envelope.body).map_err(|_| Rejected::Unreadable)
        }

        Rejected::Protocol.unless(read::<Version>(envelope)?.protocol == PROTOCOL)?;
        let fields: Fields = read(envelope)?;
        let needed = |commit: Option<ObjectId>| commit.ok_or(Rejected::Unreadable);
        let body = match &*envelope.name {
            "assignment" => Body::Assignment(read(envelope)?),
            "claim" => Body::Claim { claimant: fields.claimant },
            "beat" => Body::Beat { tip: needed(fields.tip)?, sending: fields.sending },
            "ready" => {
                Body::Ready { claim: needed(fields.claim)?, hook_exports: fields.hook_exports }
            }
            "go" => {
                let not_after = fields.not_after.and_then(|text| text.parse().ok());
                let not_after = not_after.ok_or(Rejected::Unreadable)?;
                Body::Go { ready: needed(fields.ready)?, not_after }
            }
            "result" => Body::Result(read(envelope)?),
            "cancel" => Body::Cancel { tip: needed(fields.tip)? },
            "ack" => Body::Ack(read(envelope)?),
            _ => return Err(Rejected::Unreadable),
        };
        let header = read(envelope)?;
        Ok(Self { header, issued_at: fields.issued_at, assignment: fields.assignment, body })
    }
}

impl Body {
    /// The name that it is filed and signed under.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Assignment(_) => "assignment",
            Self::Claim { .. } => "claim",
            Self::Beat { .. } => "beat",
            Self::Ready { .. } => "ready",
            Self::Go { .. } => "go",
            Self::Result(_) => "result",
            Self::Cancel { .. } => "cancel",
            Self::Ack(_) => "ack",
        }
    }
}

impl Work {
    /// The word in messages, branch names and task names.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Probe => "probe",
            Self::Prepare => "prepare",
            Self::Build => "build",
            Self::Publish => "publish",
            Self::Run => "run",
        }
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Rejected {
    pub(crate) fn unless(self, is_sound: bool) -> Result<(), Self> {
        if is_sound { Ok(()) } else { Err(self) }
    }
}

impl From<Malformed> for Rejected {
    fn from(malformed: Malformed) -> Self {
        match malformed {
            Malformed::Oversize => Self::Oversize,
            Malformed::Unreadable => Self::Unreadable,
        }
    }
}

/// A time as RFC 3339 text.
mod time {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::ports::Timestamp;

    pub(super) fn serialize<S: Serializer>(time: &Timestamp, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(time)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Timestamp, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}
