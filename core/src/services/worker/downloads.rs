//! Fetching snapshots and outputs into the node's store, each only once.

use std::cell::RefCell;

use super::task::Task;
use crate::base::{BranchName, ObjectId};
use crate::model::outputs::InvalidOutputs;
use crate::ports::{ShellError, TransferError};
use crate::protocols::backoff::{Backoff, RetryPolicy};
use crate::protocols::mail::MailboxClient;

/// How many commits a node remembers having, and how many of those a fetch is told about.
const MAX_HELD: usize = 4096;
const MAX_KNOWN: usize = 16;

pub(super) struct Downloads<'n, 'a> {
    client: &'n MailboxClient<'a>,
    /// The commits that are in the store with all their files, oldest first.
    held: RefCell<Vec<ObjectId>>,
}

impl<'n, 'a> Downloads<'n, 'a> {
    pub(super) fn new(client: &'n MailboxClient<'a>) -> Self {
        Self { client, held: RefCell::default() }
    }

    /// Brings `commit`, which `branch` carries, into the store. It gives up on an outage that is
    /// longer than the silence that `task` allows, which has cost the node its place anyway.
    pub(super) async fn fetch(
        &self,
        task: &Task,
        branch: &BranchName,
        commit: ObjectId,
    ) -> Result<(), TransferError> {
        if self.held.borrow().contains(&commit) {
            return Ok(());
        }
        let known: Vec<_> = self.held.borrow().iter().rev().take(MAX_KNOWN).copied().collect();
        let policy = RetryPolicy { tries: u32::MAX, ..RetryPolicy::MAILBOX };
        let mut backoff = Backoff::new(self.client.clock(), policy).within(task.silence_limit());
        loop {
            match self.client.fetch_tip(branch, &known, task.transfer_limit()).await {
                Ok(Some(tip)) if tip == commit => break,
                Ok(_) => return Err(InvalidOutputs::BytesMissing.into()),
                Err(error) if backoff.is_over() => {
                    return Err(ShellError::Remote(error).into());
                }
                Err(_) => backoff.pause().await,
            }
        }
        self.note_held(commit);
        Ok(())
    }

    pub(super) fn note_held(&self, commit: ObjectId) {
        let mut held = self.held.borrow_mut();
        if held.len() == MAX_HELD {
            held.remove(0);
        }
        held.push(commit);
    }

    /// Call this before anything is removed from the store.
    pub(super) fn forget_all(&self) {
        self.held.take();
    }
}
