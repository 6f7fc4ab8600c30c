//! Checking that a bucket keeps the conditions of writes, on an object that nobody else knows.
//!
//! Some stores ignore conditions. Others check them and then write without a lock, so that all rivals
//! win. A few rivals show most of those, and `dispat doctor` tries harder.

use dispat_core::ports::RemoteError;
use futures::future::join_all;

use super::client::{Client, retrying};
use super::{Condition, Put};
use crate::platform;

const RIVALS: usize = 4;

/// Whether the bucket can be trusted. It fails if that could not be found out.
pub(super) async fn keeps_conditions(client: &Client) -> Result<bool, RemoteError> {
    let id = platform::random_id().map_err(|error| RemoteError::Unusable(error.to_string()))?;
    let key = format!("probes/{id}");
    let verdict = async {
        let Some(created) = contest(client, &key, None).await? else { return Ok(false) };
        Ok(contest(client, &key, Some(created)).await?.is_some())
    };
    let verdict = verdict.await;
    // An object that stays does no harm.
    let _ = client.remove(&[key]).await;
    verdict
}

/// Lets rivals replace the version `old`, and then a latecomer. If no more than one of them is told that
/// it has won, this gives the new version.
async fn contest(
    client: &Client,
    key: &str,
    old: Option<String>,
) -> Result<Option<String>, RemoteError> {
    let condition = old.clone().map_or(Condition::Absent, Condition::Version);
    let offer = async |by: usize| {
        let text = format!("A test by dispat, which is safe to delete: {old:?} {by}\n");
        // A second copy of a write that has landed is one more rival.
        retrying(|| client.put_if(key, text.as_bytes(), condition.clone())).await
    };
    let answers = join_all((0..RIVALS).map(offer)).await;
    if answers.iter().filter(|answer| **answer == Ok(Put::Written)).count() > 1 {
        return Ok(None);
    }
    // Some stores refuse all writes that overlap.
    if answers.iter().all(|answer| *answer == Ok(Put::Refused)) {
        let _ = offer(0).await?;
    }
    let new = client.get(key, 1024).await?.map(|object| object.version);
    if new.is_none() || new == old {
        return answers.into_iter().find_map(Result::err).map_or(Ok(None), Err);
    }
    let late = offer(RIVALS).await?;
    Ok(new.filter(|_| late == Put::Refused))
}
