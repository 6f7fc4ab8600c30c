//! Which message may follow which. Both sides hold every entry to this, their own too.

use super::{Body, Ended, Header, MailboxError, Message, Rejected, Work};
use crate::base::ObjectId;

/// The messages of one attempt that have been accepted so far. It starts with the assignment.
#[derive(Debug, Clone)]
pub(crate) struct Chain {
    header: Header,
    entries: Vec<ChainEntry>,
}

/// One message in a chain.
#[derive(Debug, Clone)]
pub(crate) struct ChainEntry {
    pub(crate) commit: ObjectId,
    pub(crate) body: Body,
    /// The tree that came with it. The signature does not cover this; a manifest does.
    pub(crate) outputs: Option<ObjectId>,
}

impl Chain {
    pub(super) fn new(commit: ObjectId, Message { header, body, .. }: Message) -> Self {
        Self { header, entries: vec![ChainEntry { commit, body, outputs: None }] }
    }

    pub(crate) fn header(&self) -> &Header {
        &self.header
    }

    pub(crate) fn entries(&self) -> &[ChainEntry] {
        &self.entries
    }

    pub(super) fn first(&self) -> &ChainEntry {
        &self.entries[0]
    }

    pub(crate) fn last(&self) -> &ChainEntry {
        &self.entries[self.entries.len() - 1]
    }

    /// Whether it has a `go`.
    pub(crate) fn is_authorized(&self) -> bool {
        self.find(|body| matches!(body, Body::Go { .. })).is_some()
    }

    pub(crate) fn was_claimed(&self) -> bool {
        self.find(|body| matches!(body, Body::Claim { .. })).is_some()
    }

    /// The commit of the first message that `is_wanted`.
    pub(crate) fn find(&self, is_wanted: impl Fn(&Body) -> bool) -> Option<ObjectId> {
        self.entries.iter().find(|entry| is_wanted(&entry.body)).map(|entry| entry.commit)
    }

    /// Adds `message`, whose commit is a child of the last.
    pub(super) fn push(
        &mut self,
        commit: ObjectId,
        message: Message,
        outputs: Option<ObjectId>,
    ) -> Result<(), MailboxError> {
        let belongs =
            message.header == self.header && message.assignment == Some(self.first().commit);
        if !belongs || !self.admits(&message.body) {
            return Err(MailboxError::Rejected(commit, Rejected::Chain));
        }
        self.entries.push(ChainEntry { commit, body: message.body, outputs });
        Ok(())
    }

    /// Whether `next` may follow the last entry.
    pub(super) fn admits(&self, next: &Body) -> bool {
        let last = self.last();
        let is_running =
            matches!(last.body, Body::Claim { .. } | Body::Beat { .. } | Body::Go { .. });
        let is_waiting = matches!(last.body, Body::Ready { .. });
        let is_offered = matches!(last.body, Body::Assignment(_));
        let needs_go = self.header.kind == Work::Publish && !self.is_authorized();
        match next {
            Body::Assignment(_) => false,
            Body::Claim { .. } => is_offered,
            Body::Beat { tip, .. } => is_running && *tip == last.commit,
            Body::Ready { claim, .. } => is_running && needs_go && *claim == last.commit,
            Body::Go { ready, .. } => is_waiting && *ready == last.commit,
            Body::Result(report) => {
                // A probe runs nothing, so its answer needs no claim before it.
                let is_probed = is_offered && self.header.kind == Work::Probe;
                (is_running || is_waiting || is_probed)
                    && !(needs_go && report.status == Ended::Succeeded)
            }
            Body::Cancel { tip } => (is_offered || is_running || is_waiting) && *tip == last.commit,
            Body::Ack(ack) => matches!(last.body, Body::Cancel { .. }) && ack.cancel == last.commit,
        }
    }
}
