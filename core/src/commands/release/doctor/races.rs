//! Racing a store or a mailbox. Some servers check a write's condition and then write without a lock,
//! which no single writer can tell.

use futures::future::{join_all, try_join_all};

use super::{DoctorProblem, Finding};
use crate::base::{BranchName, ObjectId, RefName};
use crate::commands::release::Release;
use crate::ports::{
    Envelope, MAILBOX_PREFIX, Mailbox, Move, Rejection, RemoteError, Swap, WriteOutcome,
};
use crate::protocols::mail::MailboxClient;
use crate::protocols::remote::Remote;

const RIVALS: usize = 8;
const ROUNDS: usize = 20;

impl Release<'_> {
    /// Races writers for a scratch ref of the state store.
    pub async fn race_store(self) -> Finding {
        let store = self.stores.shared;
        let name = store.name("doctor/", &format!("{}-race", self.owner.run));
        self.race(&RefTrack { remote: store.remote, name }).await.into()
    }

    /// Races writers for a scratch branch of `mailbox`, which is addressed to no worker.
    pub async fn race_mailbox(self, mailbox: &dyn Mailbox) -> Finding {
        let branch = BranchName::new(format!("{MAILBOX_PREFIX}doctor-race-{}", self.owner.run));
        let client = MailboxClient::new(mailbox, self.context.clock, branch.to_string());
        self.race(&BranchTrack { client, branch }).await.into()
    }

    /// The first round creates the place, and each later one replaces what the last has left there.
    async fn race(self, track: &impl Track) -> Result<(), DoctorProblem> {
        let rounds = async {
            for round in (0..ROUNDS).take_while(|_| !self.context.is_interrupted()) {
                let expected = track.read().await.map_err(no_race)?;
                let texts: Vec<_> = (0..RIVALS)
                    .map(|at| format!("A test by dispat doctor: {round} {at}"))
                    .collect();
                judge(track.write_all(expected, &texts).await.map_err(no_race)?)?;
            }
            Ok(())
        };
        let raced = rounds.await;
        // A deletion that fails is the finding of another check.
        if let Ok(Some(last)) = track.read().await {
            let _ = track.delete(last).await;
        }
        raced
    }
}

fn no_race(error: RemoteError) -> DoctorProblem {
    DoctorProblem::NoRace(error.into())
}

/// A round without a winner has shown nothing, so it fails too.
fn judge(outcomes: Vec<WriteOutcome>) -> Result<(), DoctorProblem> {
    match outcomes.iter().filter(|outcome| **outcome == WriteOutcome::Landed).count() {
        0 => {}
        1 => return Ok(()),
        winners => return Err(DoctorProblem::ManyWinners(winners)),
    }
    let failure = outcomes.into_iter().find_map(|outcome| match outcome {
        WriteOutcome::Unknown(error) => Some(error),
        WriteOutcome::Rejected(Rejection::Policy(words)) => Some(RemoteError::Forbidden(words)),
        _ => None,
    });
    Err(no_race(failure.unwrap_or(RemoteError::Unusable("every rival was refused".into()))))
}

/// The place that the rivals write to.
trait Track {
    async fn read(&self) -> Result<Option<ObjectId>, RemoteError>;

    /// Offers all `texts` at once, each in a request of its own.
    async fn write_all(
        &self,
        expected: Option<ObjectId>,
        texts: &[String],
    ) -> Result<Vec<WriteOutcome>, RemoteError>;

    async fn delete(&self, expected: ObjectId) -> WriteOutcome;
}

struct RefTrack<'a> {
    remote: Remote<'a>,
    name: RefName,
}

impl Track for RefTrack<'_> {
    async fn read(&self) -> Result<Option<ObjectId>, RemoteError> {
        Ok(self.remote.read(&self.name).await?.map(|entry| entry.revision))
    }

    async fn write_all(
        &self,
        expected: Option<ObjectId>,
        texts: &[String],
    ) -> Result<Vec<WriteOutcome>, RemoteError> {
        let Self { remote, name } = self;
        let staged = try_join_all(texts.iter().map(|text| remote.refs.stage(name, text))).await?;
        let swaps =
            staged.into_iter().map(|it| Swap { name: name.clone(), expected, new: Some(it) });
        Ok(join_all(swaps.map(|swap| remote.swap(swap))).await)
    }

    async fn delete(&self, expected: ObjectId) -> WriteOutcome {
        self.remote.swap(Swap::delete(self.name.clone(), expected)).await
    }
}

struct BranchTrack<'a> {
    client: MailboxClient<'a>,
    branch: BranchName,
}

impl Track for BranchTrack<'_> {
    async fn read(&self) -> Result<Option<ObjectId>, RemoteError> {
        self.client.fetch_tip(&self.branch, &[], MailboxClient::REQUEST).await
    }

    async fn write_all(
        &self,
        expected: Option<ObjectId>,
        texts: &[String],
    ) -> Result<Vec<WriteOutcome>, RemoteError> {
        let mut moves = Vec::new();
        for text in texts {
            let (name, body, signature) = ("race".into(), text.as_bytes().into(), [].into());
            let envelope = Envelope { parent: None, name, body, signature, outputs: None };
            let new = Some(self.client.mailbox().stage(&envelope).await?);
            moves.push(Move { branch: self.branch.clone(), expected, new });
        }
        Ok(join_all(moves.into_iter().map(|it| self.client.swap(it, MailboxClient::REQUEST))).await)
    }

    async fn delete(&self, expected: ObjectId) -> WriteOutcome {
        self.client.swap(Move::delete(self.branch.clone(), expected), MailboxClient::REQUEST).await
    }
}
