//! Clearing away what earlier runs have left: the empty objects of deleted branches, which every poll
//! would otherwise list for good, and the files of a sender that died before its branch was made.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use dispat_core::ports::{MAILBOX_PREFIX, RemoteError};

use super::BRANCHES;
use crate::bucket::ListedObject;
use crate::bucket::client::Client;
use crate::bucket::files::FILES;
use crate::threads::locked;

/// How long a tombstone stays. It fences the writes that were under way at the deletion, and S3 takes no
/// request that was signed more than a quarter of an hour ago.
const TOMBSTONE_LIFE: Duration = Duration::from_hours(1);

/// How long files wait for their branch. No message is believed that is older.
const FILE_LIFE: Duration = Duration::from_hours(24);

/// The most objects that one deletion clears away.
const MAX_SWEPT: usize = 1000;

/// The last listing of all branches, until it has been swept.
///
/// If a branch is made under the name of an old tombstone just as that is swept, it goes too. That fails
/// its task, as a deletion by anybody else would, and frees nothing.
#[derive(Default)]
pub(super) struct Leftovers(Mutex<Option<Vec<ListedObject>>>);

impl Leftovers {
    pub(super) fn note(&self, all_branches: &[ListedObject]) {
        *locked(&self.0) = Some(all_branches.to_vec());
    }

    pub(super) async fn sweep(&self, client: &Client) {
        let Some(branches) = locked(&self.0).take() else { return };
        if let Err(error) = remove_old(client, &branches).await {
            tracing::debug!(%error, "old objects were left in the bucket");
        }
    }
}

async fn remove_old(client: &Client, branches: &[ListedObject]) -> Result<(), RemoteError> {
    // The store's own clock has come at least this far.
    let now = branches.iter().map(|object| object.modified).max().unwrap_or_default();
    let is_older = |object: &ListedObject, life| {
        object.modified < now && now.duration_since(object.modified).unsigned_abs() > life
    };
    let (deleted, live): (Vec<_>, Vec<_>) = branches.iter().partition(|object| object.size == 0);
    let live: BTreeSet<_> = live.iter().filter_map(|it| it.key.strip_prefix(BRANCHES)).collect();
    let files = client.list(&format!("{FILES}{MAILBOX_PREFIX}")).await?;
    let strays = files.iter().filter(|file| {
        let branch = file.key.split('/').nth(1).unwrap_or_default();
        !live.contains(branch) && is_older(file, FILE_LIFE)
    });
    let old = deleted.into_iter().filter(|it| is_older(it, TOMBSTONE_LIFE)).chain(strays);
    client.remove(&old.take(MAX_SWEPT).map(|it| it.key.clone()).collect::<Vec<_>>()).await
}
