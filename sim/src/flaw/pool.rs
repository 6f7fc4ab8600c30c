//! The planted bugs of orchestrators and workers.

use async_trait::async_trait;
use dispat_core::base::name::BranchName;
use dispat_core::base::object_id::ObjectId;
use dispat_core::ports::{Envelope, Mailbox, Malformed, Move, RemoteError, Tip, WriteOutcome};
use dispat_core::protocols::mail::{Ack, Body, Failure, Message, Part, Report, Secret, Work};

use super::{Flaw, Flawed};
use crate::mail::{SECRET, Word};

impl Flawed {
    /// Behaves as if the worker had answered `tip` with `body`.
    async fn imagine(&self, tip: ObjectId, body: Body) -> Result<ObjectId, RemoteError> {
        let tip = self.ports.stored(tip).map_err(RemoteError::Unusable)?;
        let Some(said) = tip.said() else { return Ok(tip.id) };
        let answer = Message { body, ..said.clone() };
        self.ports.stage(&answer.seal(&Secret::new(SECRET), Some(tip.id), None)).await
    }

    fn word(&self, commit: ObjectId) -> Option<(Work, Word)> {
        self.ports.stored(commit).ok()?.word()
    }
}

#[async_trait]
impl Mailbox for Flawed {
    async fn list(&self, prefix: &str) -> Result<Vec<Tip>, RemoteError> {
        self.ports.list(prefix).await
    }

    async fn fetch(
        &self,
        branch: &BranchName,
        known: &[ObjectId],
    ) -> Result<Option<ObjectId>, RemoteError> {
        if let (Flaw::NoLastRead, &[go]) = (self.flaw, known)
            && let Some((_, Word::Go)) = self.word(go)
        {
            return Ok(Some(go));
        }
        let Some(tip) = self.ports.fetch(branch, known).await? else { return Ok(None) };
        let imagined = match (self.flaw, self.word(tip)) {
            (Flaw::UnlockWithoutAck, Some((_, Word::Cancel))) => {
                Body::Ack(Ack { cancel: tip, phase: Part::Commands, command_started: true })
            }
            // Only a timeout makes the run read a branch that has not moved.
            (Flaw::SlotFreedByTimeout, Some((Work::Build, Word::Claim))) if known == [tip] => {
                let failure = Failure {
                    failed_part: Part::Deadline,
                    reason: None,
                    exit: None,
                    command_reported: false,
                    error: String::new(),
                    command_started: true,
                    log: Vec::new(),
                };
                Body::Result(Box::new(Report { failure: Some(failure), ..Report::default() }))
            }
            _ => return Ok(Some(tip)),
        };
        self.imagine(tip, imagined).await.map(Some)
    }

    async fn open(
        &self,
        commit: ObjectId,
        limit: usize,
    ) -> Result<Result<Envelope, Malformed>, RemoteError> {
        let believed = |envelope: Envelope| match (self.flaw, Message::parse(&envelope)) {
            (Flaw::UncheckedSignature | Flaw::UncheckedResult, Ok(said)) => {
                said.seal(&Secret::new(SECRET), envelope.parent, envelope.outputs)
            }
            _ => envelope,
        };
        Ok(self.ports.open(commit, limit).await?.map(believed))
    }

    async fn stage(&self, envelope: &Envelope) -> Result<ObjectId, RemoteError> {
        self.ports.stage(envelope).await
    }

    async fn swap(&self, moves: &[Move]) -> Vec<WriteOutcome> {
        self.ports.swap(moves).await
    }
}
