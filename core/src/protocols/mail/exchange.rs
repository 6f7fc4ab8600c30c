//! One side's view of one attempt's branch.
//!
//! A write that reports a failure is read back, and then offered again as the same commit. So however
//! many copies of it are in flight, it lands at most once. Dropping a future of this module is safe
//! at any point: a write that lands unseen is found by the next read, like anybody else's.

use std::time::Duration;

use super::{
    Body, Chain, ChainEntry, Header, MailboxClient, MailboxError, Message, Rejected, Secret,
};
use crate::base::ObjectId;
use crate::ports::{Move, Rejection, RemoteError, WriteOutcome};
use crate::protocols::backoff::RetryPolicy;
use crate::protocols::remote::Known;

/// The most messages that one read accepts. Beats are the only ones that repeat.
const MAX_UNREAD: usize = 4096;

pub(crate) struct Exchange<'a, 'p> {
    client: &'p MailboxClient<'a>,
    secret: &'p Secret,
    max_bytes: usize,
    /// The messages that have been accepted so far. Only this module can add to it.
    pub(crate) chain: Chain,
}

impl<'a, 'p> Exchange<'a, 'p> {
    /// The exchange that `assignment`, the message of `commit`, opens.
    pub(crate) fn new(
        client: &'p MailboxClient<'a>,
        secret: &'p Secret,
        max_bytes: usize,
        commit: ObjectId,
        assignment: Message,
    ) -> Self {
        Self { client, secret, max_bytes, chain: Chain::new(commit, assignment) }
    }

    /// Makes the commit of `assignment`. Nothing is sent yet.
    pub(crate) async fn draft(
        client: &'p MailboxClient<'a>,
        secret: &'p Secret,
        max_bytes: usize,
        assignment: Message,
    ) -> Result<Self, MailboxError> {
        let envelope = assignment.seal(secret, None, None);
        if envelope.body.len() > max_bytes {
            return Err(MailboxError::Oversize(envelope.body.len()));
        }
        let commit = client.mailbox().stage(&envelope).await?;
        Ok(Self::new(client, secret, max_bytes, commit, assignment))
    }

    pub(crate) fn client(&self) -> &'p MailboxClient<'a> {
        self.client
    }

    /// Creates the branch with the assignment.
    pub(crate) async fn send(&mut self) -> Result<(), MailboxError> {
        let create = Move::create(self.chain.header().branch.clone(), self.chain.first().commit);
        let written = self.write(&create, MailboxClient::REQUEST).await;
        self.client.expect_mail();
        written.map(drop)
    }

    /// Adds the message that `body` makes of the last commit, after whatever has landed meanwhile
    /// that it may follow.
    pub(crate) fn append(
        &mut self,
        body: impl Fn(ObjectId) -> Body,
    ) -> impl Future<Output = Result<(), MailboxError>> {
        self.append_with(body, None, MailboxClient::REQUEST)
    }

    /// The same for a message that may carry a tree of `outputs`. It gives up after `limit`.
    pub(crate) async fn append_with(
        &mut self,
        body: impl Fn(ObjectId) -> Body,
        outputs: Option<ObjectId>,
        limit: Duration,
    ) -> Result<(), MailboxError> {
        for _ in 0..RetryPolicy::MAILBOX.tries {
            let parent = self.chain.last().commit;
            let message = Message {
                header: self.chain.header().clone(),
                issued_at: self.client.clock().now(),
                assignment: Some(self.chain.first().commit),
                body: body(parent),
            };
            if !self.chain.admits(&message.body) {
                break;
            }
            let envelope = message.seal(self.secret, Some(parent), outputs);
            if envelope.body.len() > self.max_bytes {
                return Err(MailboxError::Oversize(envelope.body.len()));
            }
            let commit = self.client.mailbox().stage(&envelope).await?;
            let advance = Move::advance(self.chain.header().branch.clone(), parent, commit);
            match self.write(&advance, limit).await {
                Ok(Known::ByAnswer) => return self.accept(commit, message, outputs),
                // It is in the chain already, perhaps with an answer after it.
                Ok(Known::ByReadingBack) => return Ok(()),
                Err(MailboxError::Overtaken) => {}
                Err(error) => return Err(error),
            }
        }
        Err(MailboxError::Overtaken)
    }

    /// Deletes the branch, unless something has been added to it.
    pub(crate) async fn delete(&mut self) -> Result<(), MailboxError> {
        let delete = Move::delete(self.chain.header().branch.clone(), self.chain.last().commit);
        match self.write(&delete, MailboxClient::REQUEST).await {
            Ok(_) | Err(MailboxError::Gone) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Makes `change`, which creates the branch or starts from the last entry.
    async fn write(&mut self, change: &Move, limit: Duration) -> Result<Known, MailboxError> {
        let mut backoff = self.client.backoff(limit);
        let mut may_land = None;
        loop {
            let failure = match self.client.swap(change.clone(), limit).await {
                WriteOutcome::Landed => return Ok(Known::ByAnswer),
                // It says nothing of an earlier copy that went unanswered.
                WriteOutcome::Rejected(Rejection::Policy(words)) => {
                    let refused = MailboxError::Refused(words);
                    return Err(may_land.map_or(refused, MailboxError::Unreachable));
                }
                WriteOutcome::Rejected(stale) => RemoteError::Unreachable(stale.to_string()),
                WriteOutcome::Unknown(error) => may_land.insert(error).clone(),
            };
            let is_new = |entry: &ChainEntry| Some(entry.commit) == change.new;
            match self.refresh(limit).await {
                Ok(()) if self.chain.entries().iter().any(is_new) => {
                    return Ok(Known::ByReadingBack);
                }
                Ok(()) if Some(self.chain.last().commit) != change.expected => {
                    return Err(MailboxError::Overtaken);
                }
                Err(MailboxError::Gone) if change.expected.is_none() => {}
                Ok(()) | Err(MailboxError::Unreachable(_)) => {}
                Err(error) => return Err(error),
            }
            if backoff.is_over() {
                return Err(failure.into());
            }
            backoff.pause().await;
        }
    }

    /// Ends when a listing shows the branch anywhere but at the last entry. It reads nothing.
    pub(crate) async fn moved(&self) {
        let (branch, known) = (&self.chain.header().branch, self.chain.last().commit);
        while !self.client.next_listing().await.is_ok_and(|tips| tips.get(branch) != Some(&known)) {
        }
    }

    /// Reads the branch afresh, and accepts what has been added to it if that is authentic.
    pub(crate) async fn refresh(&mut self, limit: Duration) -> Result<(), MailboxError> {
        let Header { node, branch, .. } = self.chain.header().clone();
        let known = self.chain.last().commit;
        let tip = self.client.fetch(&branch, &[known], limit).await?.ok_or(MailboxError::Gone)?;
        let mut unread = Vec::new();
        let mut commit = tip;
        while commit != known {
            let rejected = move |why| MailboxError::Rejected(commit, why);
            let opened = self.client.mailbox().open(commit, self.max_bytes).await?;
            let envelope = opened.map_err(|why| rejected(why.into()))?;
            let now = self.client.clock().now();
            let message =
                Message::open(&envelope, self.secret, &node, &branch, now).map_err(rejected)?;
            unread.push((commit, message, envelope.outputs));
            // A branch that does not lead back to what is known has been rewritten.
            let parent = envelope.parent.filter(|_| unread.len() < MAX_UNREAD);
            commit = parent.ok_or(MailboxError::Rejected(tip, Rejected::Chain))?;
        }
        for (commit, message, outputs) in unread.into_iter().rev() {
            self.accept(commit, message, outputs)?;
        }
        Ok(())
    }

    fn accept(
        &mut self,
        commit: ObjectId,
        message: Message,
        outputs: Option<ObjectId>,
    ) -> Result<(), MailboxError> {
        if !matches!(message.body, Body::Beat { sending: false, .. }) {
            self.client.expect_mail();
        }
        self.chain.push(commit, message, outputs)
    }
}
