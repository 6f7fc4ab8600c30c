//! Staying in touch while an attempt runs: saying that it does, and hearing that it should not.

use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, pending, select};

use crate::base::interrupt::Interrupt;
use crate::ports::{Clock, within};
use crate::protocols::mail::{Body, Exchange, MailboxClient, MailboxError};

/// How many beats in a row may be lost, plus one, before the orchestrator gives the node up.
const BEATS_PER_SILENCE: u32 = 4;
const SHORTEST_BEAT: Duration = Duration::from_millis(250);

pub(super) struct Line<'a, 'n> {
    pub(super) exchange: Exchange<'a, 'n>,
    clock: &'a dyn Clock,
    /// Raised at a [`Halt`]. The attempt's commands run under it.
    stop: &'n Interrupt,
    deadline: Duration,
    between_beats: Duration,
    next_beat: Duration,
    pub(super) halt: Option<Halt>,
}

/// Why an attempt goes no further.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Halt {
    Withdrawn,
    Deadline,
    /// Its branch is gone or forged, so nothing can be said on it.
    Severed(MailboxError),
}

impl<'a, 'n> Line<'a, 'n> {
    pub(super) fn new(
        exchange: Exchange<'a, 'n>,
        clock: &'a dyn Clock,
        stop: &'n Interrupt,
        limit: Duration,
        silence: Duration,
    ) -> Self {
        let (now, between_beats) =
            (clock.elapsed(), (silence / BEATS_PER_SILENCE).max(SHORTEST_BEAT));
        let (deadline, next_beat) = (now.saturating_add(limit), now.saturating_add(between_beats));
        Self { exchange, clock, stop, deadline, between_beats, next_beat, halt: None }
    }

    pub(super) fn is_withdrawn(&self) -> bool {
        matches!(self.exchange.last().body, Body::Cancel { .. })
    }

    /// Runs `work` to its end, which a halt only hastens.
    pub(super) async fn attend<T>(&mut self, work: impl Future<Output = T>) -> T {
        let watch = async {
            let left = self.deadline.saturating_sub(self.clock.elapsed());
            let halt = within(self.clock, left, self.listen()).await.unwrap_or(Halt::Deadline);
            let is_publishing = self.exchange.is_authorized();
            // Nobody with the secret has asked for it, and half a publication is worse than a whole.
            if is_publishing && matches!(halt, Halt::Severed(_)) {
                self.clock.sleep(self.deadline.saturating_sub(self.clock.elapsed())).await;
            }
            self.halt.get_or_insert(halt);
            self.stop.raise();
            pending().await
        };
        // Polled first, so that work which has been withdrawn already does not start.
        match select(Box::pin(watch), Box::pin(work)).await {
            Either::Left((never, _)) => never,
            Either::Right((result, _)) => result,
        }
    }

    async fn listen(&mut self) -> Halt {
        while !self.is_withdrawn() {
            let left = self.next_beat.saturating_sub(self.clock.elapsed());
            let result = if within(self.clock, left, self.exchange.moved()).await.is_some() {
                self.exchange.refresh(MailboxClient::REQUEST).await
            } else {
                self.beat(false).await
            };
            if let Err(error @ (MailboxError::Gone | MailboxError::Rejected(..))) = result {
                return Halt::Severed(error);
            }
        }
        Halt::Withdrawn
    }

    pub(super) async fn beat(&mut self, sending: bool) -> Result<(), MailboxError> {
        let said = self
            .exchange
            .say(|tip| Body::Beat { tip, sending }, None, MailboxClient::REQUEST)
            .await;
        self.next_beat = self.clock.elapsed().saturating_add(self.between_beats);
        said
    }

    /// Waits for `limit` at most until the `ready` at the end of the chain has an answer.
    pub(super) async fn await_answer(&mut self, limit: Duration) -> Result<(), MailboxError> {
        let limit = limit.min(self.deadline.saturating_sub(self.clock.elapsed()));
        let wait = async {
            while let Body::Ready { .. } = self.exchange.last().body {
                self.exchange.moved().await;
                match self.exchange.refresh(MailboxClient::REQUEST).await {
                    Ok(()) | Err(MailboxError::Unreachable(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(())
        };
        let answered = within(self.clock, limit, pin!(wait)).await;
        self.next_beat = self.clock.elapsed().saturating_add(self.between_beats);
        answered.unwrap_or(Ok(()))
    }
}
