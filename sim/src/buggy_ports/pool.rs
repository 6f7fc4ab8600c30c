//! The planted bugs of orchestrators and workers.

use async_trait::async_trait;
use dispat_core::base::{BranchName, ObjectId};
use dispat_core::ports::{Envelope, Mailbox, Malformed, Move, RemoteError, Tip, WriteOutcome};
use dispat_core::protocols::mail::{
    Ack, Body, Message, Phase, Report, ReportedFailure, Secret, Work,
};

use super::{BuggyPorts, wrap};
use crate::bug::Bug;
use crate::mail::{MessageKind, SECRET};

impl BuggyPorts {
    /// Behaves as if the worker had answered `tip` with `body`.
    async fn fake_answer(&self, tip: ObjectId, body: Body) -> Result<ObjectId, RemoteError> {
        let tip = self.ports.stored(tip).map_err(RemoteError::Unusable)?;
        let Some(message) = tip.as_message() else { return Ok(tip.id) };
        let answer = Message { body, ..message.clone() };
        self.ports.stage(&answer.seal(&Secret::new(SECRET), Some(tip.id), None)).await
    }

    fn kind(&self, commit: ObjectId) -> Option<(Work, MessageKind)> {
        self.ports.stored(commit).ok()?.kind()
    }
}

wrap! {
    Mailbox {
        async fn list(prefix: &str) -> Result<Vec<Tip>, RemoteError>;
        async fn stage(envelope: &Envelope) -> Result<ObjectId, RemoteError>;
        async fn swap(moves: &[Move]) -> Vec<WriteOutcome>;
    }

    async fn fetch(
        &self,
        branch: &BranchName,
        known: &[ObjectId],
    ) -> Result<Option<ObjectId>, RemoteError> {
        if let (Bug::NoLastRead, &[go]) = (self.bug, known)
            && let Some((_, MessageKind::Go)) = self.kind(go)
        {
            return Ok(Some(go));
        }
        let Some(tip) = self.ports.fetch(branch, known).await? else { return Ok(None) };
        let faked = match (self.bug, self.kind(tip)) {
            (Bug::UnlockWithoutAck, Some((_, MessageKind::Cancel))) => {
                Body::Ack(Ack { cancel: tip, phase: Phase::Commands, command_started: true })
            }
            // Only a timeout makes the run read a branch that has not moved.
            (Bug::SlotFreedByTimeout, Some((Work::Build, MessageKind::Claim)))
                if known == [tip] =>
            {
                let failure = ReportedFailure {
                    failed_part: Phase::Deadline,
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
        self.fake_answer(tip, faked).await.map(Some)
    }

    async fn open(
        &self,
        commit: ObjectId,
        limit: usize,
    ) -> Result<Result<Envelope, Malformed>, RemoteError> {
        let believed = |envelope: Envelope| match (self.bug, Message::parse(&envelope)) {
            (Bug::UncheckedSignature | Bug::UncheckedResult, Ok(message)) => {
                message.seal(&Secret::new(SECRET), envelope.parent, envelope.outputs)
            }
            _ => envelope,
        };
        Ok(self.ports.open(commit, limit).await?.map(believed))
    }
}
