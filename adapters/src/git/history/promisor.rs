//! Fetching the objects that a partial clone left on its remote.
//!
//! `git log` would ask for them one commit at a time. This is the same request, made once for all.

use std::path::Path;
use std::time::Duration;

use gix::ObjectId;

use crate::git::local::{LocalError, LocalRepo, damaged};
use crate::git::program::Git;

const TIMEOUT: Duration = Duration::from_mins(10);

/// Gets the trees and blobs `ids`, with all trees below them, from the first promisor remote that has them.
pub(super) async fn fetch(
    store: &LocalRepo,
    dir: &Path,
    ids: &[ObjectId],
) -> Result<(), LocalError> {
    let mut failure = None;
    for remote in promisors(store) {
        let wanted: Vec<String> = ids.iter().map(|id| format!("{id}\n")).collect();
        let settings = ["fetch.negotiationAlgorithm=noop", "gc.auto=0", "maintenance.auto=false"];
        let fetch = Git::with_config(dir, &settings, "fetch")
            .args(["--no-tags", "--no-write-fetch-head", "--recurse-submodules=no"])
            .args(["--filter=blob:none", "--stdin", "--", &remote])
            .input(wanted.concat());
        let cause = match tokio::time::timeout(TIMEOUT, fetch.run()).await {
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no end after {} s", TIMEOUT.as_secs()),
        };
        failure.get_or_insert(LocalError::NotFetched { remote, cause });
    }
    let missing = ids.first().map(|id| damaged(*id, "it is missing"));
    failure.or(missing).map_or(Ok(()), Err)
}

/// The remotes that have promised to supply missing objects, in the order that git asks them.
fn promisors(store: &LocalRepo) -> Vec<String> {
    let repository = store.repository();
    let config = repository.config_snapshot();
    let promises =
        |name: &String| config.boolean(format!("remote.{name}.promisor").as_str()) == Some(true);
    let mut remotes: Vec<_> =
        repository.remote_names().iter().map(ToString::to_string).filter(promises).collect();
    // Before git 2.24, a clone named its one promisor here.
    let named = config.string("extensions.partialClone").map(|name| name.to_string());
    remotes.extend(named.filter(|name| !remotes.contains(name)));
    remotes
}
