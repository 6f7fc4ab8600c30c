//! `/locks/:key`: named locks, for clients that leave the lease protocol to the server.
//!
//! Whoever has a lock's token may renew and return it. The store holds only its digest, so reading a
//! lock reveals nothing.

use std::time::Duration;

use dispat_adapters::platform::random_id;
use dispat_core::base::Digest;
use dispat_core::model::key::Key;
use dispat_core::model::workspace::LockRule;
use dispat_core::protocols::lease::{Acquired, Holder, LeaseRef, Reclaimed, Renewal, StateStore};
use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::message::{Answer, RequestError, decode, empty, json, read};

const MAX_BODY_BYTES: usize = 8 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Acquire {
    holder: Holder,
    ttl_ms: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Renew {
    token: String,
    ttl_ms: u64,
}

#[derive(Deserialize)]
struct Release {
    token: String,
}

pub(super) async fn answer(
    store: StateStore<'_>,
    key: &str,
    request: Request<Incoming>,
) -> Result<Answer, RequestError> {
    let key = Key::literal(&decode(key)?)
        .map_err(|_| RequestError::bad("a key is 1 to 200 letters, digits, `.`, `_` and `-`"))?;
    let (lock, (head, body)) = (&store.lock(&key), request.into_parts());
    match head.method {
        Method::POST => acquire(lock, parse(body).await?).await,
        Method::PUT => renew(lock, parse(body).await?).await,
        Method::DELETE => release(lock, parse(body).await?).await,
        _ => Err(RequestError::method("POST, PUT and DELETE")),
    }
}

async fn acquire(lock: &LeaseRef<'_>, body: Acquire) -> Result<Answer, RequestError> {
    let token = random_id().map_err(RequestError::unavailable)?;
    match lock.acquire(&claim(&token), &body.holder, ttl(body.ttl_ms)?).await? {
        Acquired::Taken(held) => {
            json(StatusCode::CREATED, &serde_json::json!({ "token": token, "fence": held.fence() }))
        }
        Acquired::Busy(other) => json(StatusCode::CONFLICT, &other.holder),
    }
}

async fn renew(lock: &LeaseRef<'_>, body: Renew) -> Result<Answer, RequestError> {
    let status = match lock.reclaim(&claim(&body.token), ttl(body.ttl_ms)?).await? {
        Reclaimed::Held(mut held) => match held.renew().await {
            Renewal::Renewed => StatusCode::NO_CONTENT,
            Renewal::Refused(_) => StatusCode::CONFLICT,
            Renewal::Failed(error) => return Err(error.into()),
        },
        Reclaimed::Superseded => StatusCode::CONFLICT,
        Reclaimed::Free => StatusCode::NOT_FOUND,
    };
    Ok(empty(status))
}

async fn release(lock: &LeaseRef<'_>, body: Release) -> Result<Answer, RequestError> {
    match lock.reclaim(&claim(&body.token), LockRule::TTL).await? {
        // Whether it is returned or lost, the lock is no longer this token's.
        Reclaimed::Held(held) => drop(held.release().await?),
        Reclaimed::Superseded => {}
        Reclaimed::Free => return Ok(empty(StatusCode::NOT_FOUND)),
    }
    Ok(empty(StatusCode::NO_CONTENT))
}

/// The claims of dispat's own runs have a `/` and no `:`, so no token stands for one of them.
fn claim(token: &str) -> String {
    format!("token:{}", Digest::of(token))
}

fn ttl(milliseconds: u64) -> Result<Duration, RequestError> {
    LockRule::check_ttl(Duration::from_millis(milliseconds))
        .map_err(|why| RequestError::bad(format_args!("ttlMs {why}")))
}

async fn parse<T: DeserializeOwned>(body: Incoming) -> Result<T, RequestError> {
    serde_json::from_str(&read(body, MAX_BODY_BYTES).await?).map_err(RequestError::bad)
}
