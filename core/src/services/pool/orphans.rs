//! The branches that runs which have died have left in the mailboxes.

use std::collections::BTreeMap;

use super::workers::{Workers, secret};
use crate::base::{BranchName, RunId};
use crate::ports::{MAILBOX_PREFIX, Move, RemoteError};
use crate::protocols::mail::{MailboxClient, Message, Secret, branch};
use crate::runtime::context::Context;

/// More branches than any run makes. Their names are found by counting.
const MOST_BRANCHES: usize = 50_000;

#[derive(Default)]
pub(crate) struct OrphanedBranches<'a> {
    /// For each mailbox, the deletions of the branches that are provably the runs' own.
    deletions: Vec<(MailboxClient<'a>, Vec<Move>)>,
    /// The branches that have a name of the runs', and a tip that they did not sign.
    pub(crate) suspect: Vec<BranchName>,
}

impl<'a> OrphanedBranches<'a> {
    pub(crate) async fn find(
        context: Context<'a, ()>,
        workers: Workers<'a>,
        runs: &[RunId],
    ) -> Result<Self, RemoteError> {
        let secret = |link| secret(workers.settings, link, context.environment).ok();
        let secrets: Vec<Secret> = workers.settings.workers.iter().filter_map(secret).collect();
        let transfer = workers.settings.transfer;
        let mut orphans = Self::default();
        for mailbox in workers.mailboxes {
            let client = MailboxClient::new(*mailbox, context.clock, MAILBOX_PREFIX.into());
            let tips = client.list().await?;
            let mut deletions = Vec::new();
            for (name, run) in named_by(tips.keys(), runs) {
                if branch::carries_files(name) {
                    // It orders nothing, and only that run could have thought of the name.
                    deletions.push(Move::delete(name.clone(), tips[name]));
                    continue;
                }
                let Some(tip) = client.fetch_tip(name, &[], transfer.timeout).await? else {
                    continue;
                };
                let limit = transfer.limits.max_manifest_bytes;
                let envelope = mailbox.open(tip, limit.saturating_mul(2)).await?;
                let is_signed = |it| secrets.iter().any(|key| Message::is_of(&it, key, run, name));
                if envelope.is_ok_and(is_signed) {
                    deletions.push(Move::delete(name.clone(), tip));
                } else {
                    orphans.suspect.push(name.clone());
                }
            }
            orphans.deletions.push((client, deletions));
        }
        Ok(orphans)
    }

    pub(crate) fn branches(&self) -> Vec<BranchName> {
        self.deletions.iter().flat_map(|(_, moves)| moves).map(|it| it.branch.clone()).collect()
    }

    /// Deletes each branch that is still where it was found, and returns the others.
    pub(crate) async fn delete(&self) -> Vec<BranchName> {
        let mut left = Vec::new();
        for (client, deletions) in &self.deletions {
            left.extend(client.delete_all(deletions).await.into_iter().map(|(branch, _)| branch));
        }
        left
    }
}

/// Those of `branches` that one of `runs` has named.
fn named_by<'b>(
    branches: impl Iterator<Item = &'b BranchName>,
    runs: &'b [RunId],
) -> Vec<(&'b BranchName, &'b RunId)> {
    let ending = |name: &'b BranchName| Some((name.as_str().rsplit_once('-')?.1, name));
    let mut unknown: BTreeMap<_, _> = branches.filter_map(ending).collect();
    let mut found = Vec::new();
    let names = (1..=MOST_BRANCHES).flat_map(|number| runs.iter().map(move |run| (number, run)));
    for (number, run) in names {
        if unknown.is_empty() {
            break;
        }
        found.extend(unknown.remove(branch::ending(run, number).as_str()).map(|name| (name, run)));
    }
    found
}
