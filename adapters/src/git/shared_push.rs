//! One push for the writes that are asked for at the same moment, such as a run's lease, its record and
//! the ledger. Each ref keeps its own lease and its own outcome.

use std::sync::Mutex;

use dispat_core::ports::{Rejection, RemoteError, WriteOutcome};
use tokio::sync::oneshot;

use super::wire::{Link, Update};
use crate::threads::locked;

type Updates = Vec<Result<Update, RemoteError>>;

#[derive(Debug, Default)]
pub(super) struct SharedPush {
    waiting: Mutex<Vec<(Updates, oneshot::Sender<Vec<WriteOutcome>>)>>,
}

impl SharedPush {
    /// Pushes `updates`. Of the calls that meet here, the first to go on pushes for all.
    pub(super) async fn push(&self, link: &Link, updates: Updates) -> Vec<WriteOutcome> {
        let (answer, answered) = oneshot::channel();
        locked(&self.waiting).push((updates.clone(), answer));
        tokio::task::yield_now().await;

        let mut calls = std::mem::take(&mut *locked(&self.waiting));
        calls.retain(|(_, answer)| !answer.is_closed());
        let all: Updates = calls.iter().flat_map(|(updates, _)| updates.clone()).collect();
        let (is_shared, mut outcomes) = (calls.len() > 1, link.push(all).await.into_iter());
        for (updates, answer) in calls {
            let own: Vec<_> = outcomes.by_ref().take(updates.len()).collect();
            // A hook that dislikes one ref turns the whole push down.
            let is_suspect = is_shared && own.iter().all(is_forbidden);
            let _ = answer.send(if is_suspect { link.push(updates).await } else { own });
        }
        answered.await.unwrap_or_else(|_| {
            let cut_short = RemoteError::Unreachable("the push was cut short".into());
            vec![WriteOutcome::Unknown(cut_short); updates.len()]
        })
    }
}

fn is_forbidden(outcome: &WriteOutcome) -> bool {
    matches!(outcome, WriteOutcome::Rejected(Rejection::Policy(_)))
}
