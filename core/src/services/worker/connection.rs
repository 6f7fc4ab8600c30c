//! The worker's end of an attempt's branch: heartbeats, withdrawals, and the messages that it sends.

use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, pending, select};

use super::task::Task;
use crate::base::ObjectId;
use crate::ports::{Clock, within};
use crate::protocols::mail::{
    Ack, Body, ChainEntry, Exchange, Export, MailboxClient, MailboxError, Phase, Report,
};

/// How many beats in a row may be lost, plus one, before the orchestrator gives the node up.
const BEATS_PER_SILENCE: u32 = 4;
const SHORTEST_BEAT: Duration = Duration::from_millis(250);
/// How long a publisher waits for its `go`. An orchestrator that is alive answers well within this.
const AUTHORIZATION_WAIT: Duration = Duration::from_mins(5);
/// Outputs of more bytes than this are announced, since no beat can be sent beside them.
const QUICKLY_SENT: u64 = 1 << 20;

pub(super) struct Connection<'n, 'a> {
    exchange: Exchange<'a, 'n>,
    clock: &'a dyn Clock,
    task: &'n Task,
    deadline: Duration,
    /// When the time until the next beat started to run.
    last_beat: Duration,
    halt: Option<Halt>,
}

/// Why an attempt goes no further.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Halt {
    Withdrawn,
    Deadline,
    /// Its branch is gone or forged, so nothing can be sent on it.
    Broken(MailboxError),
}

impl<'n, 'a> Connection<'n, 'a> {
    pub(super) fn new(exchange: Exchange<'a, 'n>, clock: &'a dyn Clock, task: &'n Task) -> Self {
        let now = clock.elapsed();
        let deadline = now.saturating_add(task.time_limit());
        Self { exchange, clock, task, deadline, last_beat: now, halt: None }
    }

    pub(super) fn last(&self) -> &ChainEntry {
        self.exchange.chain.last()
    }

    pub(super) fn halt(&self) -> Option<&Halt> {
        self.halt.as_ref()
    }

    pub(super) fn is_withdrawn(&self) -> bool {
        matches!(self.last().body, Body::Cancel { .. })
    }

    /// Runs `work` to its end, and sends beats meanwhile. A [`Halt`] raises the task's `stop`.
    pub(super) async fn watch<T>(&mut self, work: impl Future<Output = T>) -> T {
        let _at_work = self.exchange.client().at_work();
        let watch = async {
            let halt = within(self.clock, self.time_left(), self.listen()).await;
            let halt = halt.unwrap_or(Halt::Deadline);
            // Nobody with the secret has asked for it, and half a publication is worse than a whole.
            if self.exchange.chain.is_authorized() && matches!(halt, Halt::Broken(_)) {
                self.clock.sleep(self.time_left()).await;
            }
            self.halt.get_or_insert(halt);
            self.task.stop.raise();
            pending().await
        };
        // Polled first, so that work which has been withdrawn already does not start.
        match select(Box::pin(watch), Box::pin(work)).await {
            Either::Left((never, _)) => never,
            Either::Right((result, _)) => result,
        }
    }

    async fn listen(&mut self) -> Halt {
        let interval = (self.task.silence_limit() / BEATS_PER_SILENCE).max(SHORTEST_BEAT);
        while !self.is_withdrawn() {
            let left = self.last_beat.saturating_add(interval).saturating_sub(self.clock.elapsed());
            let result = match within(self.clock, left, self.exchange.moved()).await {
                Some(()) => self.exchange.refresh(MailboxClient::REQUEST).await,
                None => self.beat(|tip| Body::Beat { tip, sending: false }).await,
            };
            if let Some(error) = result.err().filter(MailboxError::is_broken_branch) {
                return Halt::Broken(error);
            }
        }
        Halt::Withdrawn
    }

    async fn beat(&mut self, beat: fn(ObjectId) -> Body) -> Result<(), MailboxError> {
        let appended = self.exchange.append(beat).await;
        self.last_beat = self.clock.elapsed();
        appended
    }

    /// Sends `ready` and waits for a while. The answer, if one has come, is then the last entry.
    pub(super) async fn ask_to_publish(&mut self, exports: &[Export]) -> Result<(), MailboxError> {
        self.exchange.append(|claim| Body::Ready { claim, hook_exports: exports.to_vec() }).await?;
        let limit = AUTHORIZATION_WAIT.min(self.time_left());
        let wait = async {
            while let Body::Ready { .. } = self.exchange.chain.last().body {
                self.exchange.moved().await;
                match self.exchange.refresh(MailboxClient::REQUEST).await {
                    Ok(()) | Err(MailboxError::Unreachable(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(())
        };
        let answered = within(self.clock, limit, pin!(wait)).await;
        self.last_beat = self.clock.elapsed();
        answered.unwrap_or(Ok(()))?;
        // A withdrawal may have followed the `go`, and this process may have stood still since.
        if self.exchange.chain.is_authorized() {
            self.exchange.refresh(MailboxClient::REQUEST).await?;
        }
        Ok(())
    }

    pub(super) async fn send_result(&mut self, report: &Report) -> Result<(), MailboxError> {
        if let Some(Halt::Broken(error)) = &self.halt {
            return Err(error.clone());
        }
        let outputs = report.outputs.as_ref();
        if outputs.is_some_and(|outputs| outputs.bytes > QUICKLY_SENT) {
            self.beat(|tip| Body::Beat { tip, sending: true }).await?;
        }
        let tree = outputs.map(|outputs| outputs.output_tree);
        let limit =
            if tree.is_some() { self.task.transfer_limit() } else { MailboxClient::REQUEST };
        self.exchange.append_with(|_| Body::Result(Box::new(report.clone())), tree, limit).await
    }

    /// Answers the `cancel` at the end of the chain.
    pub(super) async fn acknowledge(
        &mut self,
        phase: Phase,
        command_started: bool,
    ) -> Result<(), MailboxError> {
        self.exchange.append(|cancel| Body::Ack(Ack { cancel, phase, command_started })).await
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_sub(self.clock.elapsed())
    }
}
