//! The rules of [`Mailbox`].
//!
//! The checks write branches named `dispat-worker-contract-*`, and leave some there. Give them a
//! mailbox made for the purpose, on which nothing fails.

#[cfg(test)]
mod tests;

use async_trait::async_trait;
use futures::future::join_all;

use super::{Checked, LANDED, STALE, Violation, ensure, rule, same, sole_winner};
use crate::base::{BranchName, ObjectId};
use crate::ports::{
    Envelope, MAILBOX_PREFIX, MAX_SIGNATURE_BYTES, Mailbox, Malformed, Move, Tip, WriteOutcome,
};

const LIMIT: usize = 1 << 20;

/// A machine with a store of its own, seen from outside the port.
#[async_trait]
pub trait Node: Sync {
    /// Its access to the mailbox.
    fn mailbox(&self) -> &dyn Mailbox;

    /// Stores a state and a set of outputs, each with one file that holds `content`.
    async fn capture(&self, content: &str) -> Captured;

    /// Whether the store has this state or these outputs, with all the files.
    async fn has(&self, files: ObjectId) -> bool;
}

/// What [`Node::capture`] stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Captured {
    /// The digest of the state.
    pub state: ObjectId,
    /// The digest of the outputs.
    pub outputs: ObjectId,
}

/// Checks two nodes that share a mailbox and nothing else, one call at a time.
pub async fn check(sender: &dyn Node, receiver: &dyn Node) -> Result<(), Violation> {
    let on = Nodes { sender, receiver };
    rule("a digest names one envelope and needs no mailbox", on.staging()).await?;
    rule("a chain arrives as it was sent, with its outputs", on.chains()).await?;
    rule("a state travels, and what was fetched can be passed on", on.states()).await?;
    rule("a body beyond the limit is refused", on.limits()).await?;
    rule("a move needs the expected tip", on.leases()).await?;
    rule("each move of a call has its own outcome", on.batch()).await?;
    rule("a listing matches a prefix and transfers nothing", on.listings()).await?;
    rule("other branches are out of reach", on.confinement()).await
}

/// Lets all `mailboxes` answer one message at the same time, and checks that one answer lands. It
/// may be run again and again on the same mailbox.
pub async fn race(mailboxes: &[&dyn Mailbox]) -> Result<(), Violation> {
    rule("of rival answers exactly one lands", races(mailboxes)).await
}

async fn races(mailboxes: &[&dyn Mailbox]) -> Checked {
    let Some(&first) = mailboxes.first() else { return ensure(false, "there is no rival") };
    let branch = branch("race");
    let assignment = post(first, &branch, &envelope(None, "assignment", "race")).await?;
    let mut claims = Vec::new();
    for (at, mailbox) in mailboxes.iter().enumerate() {
        mailbox.fetch(&branch, &[]).await?;
        claims.push(mailbox.stage(&envelope(Some(assignment), "claim", &at.to_string())).await?);
    }
    let moves = claims.iter().map(|&claim| Move::advance(branch.clone(), assignment, claim));
    let writes = mailboxes.iter().zip(moves).map(|(mailbox, one)| swap(*mailbox, one));
    let outcomes = join_all(writes).await.into_iter().collect::<Checked<Vec<_>>>()?;
    let won = claims[sole_winner(&outcomes)?];
    same("a fetch after the race", &first.fetch(&branch, &[]).await?, &Some(won))?;
    same("a deletion", &swap(first, Move::delete(branch, won)).await?, &LANDED)
}

fn branch(rest: &str) -> BranchName {
    BranchName::new(format!("{MAILBOX_PREFIX}contract-{rest}"))
}

fn envelope(parent: Option<ObjectId>, name: &str, body: &str) -> Envelope {
    let (body, signature) = (body.as_bytes().into(), b"signed"[..].into());
    Envelope { parent, name: name.into(), body, signature, outputs: None }
}

async fn swap(mailbox: &dyn Mailbox, one: Move) -> Checked<WriteOutcome> {
    let mut outcomes = mailbox.swap(&[one]).await;
    same("counting the outcomes of one move", &outcomes.len(), &1)?;
    Ok(outcomes.remove(0))
}

/// Appends `message` to a `branch` that is at its parent.
async fn post(mailbox: &dyn Mailbox, branch: &BranchName, message: &Envelope) -> Checked<ObjectId> {
    let id = mailbox.stage(message).await?;
    let append = Move { branch: branch.clone(), expected: message.parent, new: Some(id) };
    same(&format!("posting to {branch}"), &swap(mailbox, append).await?, &LANDED)?;
    Ok(id)
}

#[derive(Clone, Copy)]
struct Nodes<'a> {
    sender: &'a dyn Node,
    receiver: &'a dyn Node,
}

impl<'a> Nodes<'a> {
    fn mailboxes(self) -> (&'a dyn Mailbox, &'a dyn Mailbox) {
        (self.sender.mailbox(), self.receiver.mailbox())
    }

    async fn is_at(self, branch: &BranchName, id: Option<ObjectId>) -> Checked {
        let found = self.receiver.mailbox().fetch(branch, &[]).await?;
        same(&format!("fetching {branch}"), &found, &id)
    }

    async fn staging(self) -> Checked {
        let (sender, receiver) = self.mailboxes();
        let plain = envelope(None, "go", "staged");
        let id = sender.stage(&plain).await?;
        ensure(receiver.open(id, LIMIT).await.is_err(), "another node could open it")?;
        same("staging on another node", &receiver.stage(&plain).await?, &id)?;
        for other in [
            envelope(Some(id), "go", "staged"),
            envelope(None, "cancel", "staged"),
            envelope(None, "go", "staged\n"),
            Envelope { signature: b"other"[..].into(), ..plain.clone() },
            Envelope {
                outputs: Some(self.sender.capture("staged").await.outputs),
                ..plain.clone()
            },
        ] {
            ensure(sender.stage(&other).await? != id, format!("{other:?} has its digest"))?;
        }
        let elsewhere = self.receiver.capture("never sent").await;
        for unfit in [
            envelope(None, "../go", ""),
            envelope(Some(elsewhere.state), "go", ""),
            Envelope { outputs: Some(elsewhere.outputs), ..plain.clone() },
            Envelope { signature: vec![0; MAX_SIGNATURE_BYTES + 1].into(), ..plain },
        ] {
            ensure(sender.stage(&unfit).await.is_err(), format!("{unfit:?} was staged"))?;
        }
        Ok(())
    }

    async fn chains(self) -> Checked {
        let ((orchestrator, worker), branch) = (self.mailboxes(), branch("chain"));
        let body = b"\r\n\0\xff no line end "[..].into();
        let assignment = Envelope { body, ..envelope(None, "assignment", "") };
        let first = post(orchestrator, &branch, &assignment).await?;
        self.is_at(&branch, Some(first)).await?;
        same("opening the assignment", &worker.open(first, LIMIT).await?, &Ok(assignment))?;

        let claim = envelope(Some(first), "claim", "");
        let second = post(worker, &branch, &claim).await?;
        let files = self.receiver.capture("built").await.outputs;
        let result = Envelope { outputs: Some(files), ..envelope(Some(second), "result", "done") };
        let third = post(worker, &branch, &result).await?;
        same("fetching the result", &orchestrator.fetch(&branch, &[first]).await?, &Some(third))?;
        ensure(self.sender.has(files).await, "the outputs did not arrive")?;
        same("opening the result", &orchestrator.open(third, LIMIT).await?, &Ok(result))?;
        same("opening its parent", &orchestrator.open(second, LIMIT).await?, &Ok(claim))?;

        let (relay, files) = (self::branch("outputs"), self.sender.capture("here").await.outputs);
        let result = Envelope { outputs: Some(files), ..envelope(None, "result", "") };
        let alone = post(orchestrator, &relay, &result).await?;
        same("fetching a tip", &worker.fetch_tip(&relay, &[]).await?, &Some(alone))?;
        same("opening it", &worker.open(alone, LIMIT).await?, &Ok(result))?;
        ensure(self.receiver.has(files).await, "its outputs did not arrive")
    }

    async fn states(self) -> Checked {
        let ((sender, receiver), branch) = (self.mailboxes(), branch("state"));
        let id = self.sender.capture("source").await.state;
        same("sending it", &swap(sender, Move::create(branch.clone(), id)).await?, &LANDED)?;
        // What a caller believes that it has is only a hint.
        same("fetching it", &receiver.fetch(&branch, &[id]).await?, &Some(id))?;
        ensure(self.receiver.has(id).await, "its files did not arrive")?;
        same("opening it", &receiver.open(id, LIMIT).await?, &Err(Malformed::Unreadable))?;
        let relay = Move::create(self::branch("relay"), id);
        same("passing it on", &swap(receiver, relay).await?, &LANDED)
    }

    async fn limits(self) -> Checked {
        let mailbox = self.sender.mailbox();
        let message = envelope(None, "go", "12345");
        let id = mailbox.stage(&message).await?;
        same("a limit of its size", &mailbox.open(id, 5).await?, &Ok(message))?;
        same("a lower limit", &mailbox.open(id, 4).await?, &Err(Malformed::Oversize))
    }

    async fn leases(self) -> Checked {
        let ((orchestrator, worker), branch) = (self.mailboxes(), branch("lease"));
        let assignment = envelope(None, "assignment", "lease");
        let first = post(orchestrator, &branch, &assignment).await?;
        post(orchestrator, &branch, &assignment).await?;
        self.is_at(&branch, Some(first)).await?;
        let claim = post(worker, &branch, &envelope(Some(first), "claim", "")).await?;

        let cancel = orchestrator.stage(&envelope(Some(first), "cancel", "")).await?;
        let late = Move::advance(branch.clone(), first, cancel);
        let create = Move::create(branch.clone(), cancel);
        for one in [&late, &create, &Move::delete(branch.clone(), first)] {
            same(&format!("{one:?}"), &swap(orchestrator, one.clone()).await?, &STALE)?;
        }
        self.is_at(&branch, Some(claim)).await?;

        let revoke = Move::delete(branch.clone(), claim);
        same("a deletion", &swap(orchestrator, revoke.clone()).await?, &LANDED)?;
        same("a second deletion", &swap(orchestrator, revoke).await?, &STALE)?;
        same("answering on a deleted branch", &swap(orchestrator, late).await?, &STALE)?;
        self.is_at(&branch, None).await
    }

    async fn batch(self) -> Checked {
        let mailbox = self.sender.mailbox();
        same("a call without moves", &mailbox.swap(&[]).await, &Vec::new())?;
        let [taken, lost, free] = ["batch-z", "batch-m", "batch-a"].map(branch);
        post(mailbox, &taken, &envelope(None, "assignment", "kept")).await?;
        let id = mailbox.stage(&envelope(None, "assignment", "new")).await?;
        let moves = [
            Move::create(taken, id),
            Move::create(lost.clone(), self.receiver.capture("not the sender's").await.state),
            Move::create(free.clone(), id),
        ];
        let outcomes = mailbox.swap(&moves).await;
        let is_right = matches!(&outcomes[..], [STALE, missing, LANDED] if *missing != LANDED);
        ensure(is_right, format!("the outcomes were {outcomes:?}"))?;
        self.is_at(&lost, None).await?;
        self.is_at(&free, Some(id)).await
    }

    async fn listings(self) -> Checked {
        let (sender, receiver) = self.mailboxes();
        let id = self.sender.capture("listed").await.state;
        let tips =
            ["list-a-1", "list-a-2", "list-b"].map(|name| Tip { branch: branch(name), digest: id });
        let moves = tips.iter().rev().map(|tip| Move::create(tip.branch.clone(), id));
        same("creating", &sender.swap(&moves.collect::<Vec<_>>()).await, &vec![LANDED; 3])?;
        for (prefix, expected) in [("list-", &tips[..]), ("list-a", &tips[..2]), ("list-*", &[])] {
            let listed = receiver.list(branch(prefix).as_str()).await?;
            same(&format!("listing {prefix}"), &&listed[..], &expected)?;
        }
        ensure(!self.receiver.has(id).await, "a listing brought files")?;
        self.is_at(&branch("list-a"), None).await
    }

    async fn confinement(self) -> Checked {
        let mailbox = self.sender.mailbox();
        let id = self.sender.capture("stray").await.state;
        let outcome = swap(mailbox, Move::create("contract".into(), id)).await?;
        ensure(outcome != LANDED, "a branch outside the mailbox was written")?;
        ensure(mailbox.fetch(&"contract".into(), &[]).await.is_err(), "one could be fetched")
    }
}
