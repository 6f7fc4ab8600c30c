//! [`RemoteRefs`] on a `dispat lock serve`.
//!
//! A ref is a resource, its revision is its `ETag`, and a swap is a conditional request. Nothing is
//! tried twice here: the core repeats reads, and reads back a write whose answer was lost.

mod connection;

use async_trait::async_trait;
use dispat_core::base::{RefName, is_valid_ref_name};
use dispat_core::ports::{Entry, Listed, Rejection, RemoteError, RemoteRefs, Swap, WriteOutcome};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::{Method, header};

use self::connection::Connection;
pub use self::connection::SetupError;
use crate::protocol::{ListedRef, Listing};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

/// The refs of one lock server. Its calls need a tokio runtime.
#[derive(Debug, Clone)]
pub struct HttpRefs(Connection);

impl HttpRefs {
    /// The server at `url`, which gets `token` with every request. Nothing is sent yet.
    pub fn new(url: &str, token: Option<&str>) -> Result<Self, SetupError> {
        Connection::new(url, token).map(Self)
    }

    async fn change(&self, swap: &Swap) -> Result<WriteOutcome, RemoteError> {
        let condition = match (swap.expected, &swap.new) {
            (Some(revision), _) => (header::IF_MATCH, format!("\"{revision}\"")),
            (None, Some(_)) => (header::IF_NONE_MATCH, "*".into()),
            (None, None) => return Ok(WriteOutcome::Rejected(Rejection::Stale)),
        };
        let method = if swap.new.is_some() { Method::PUT } else { Method::DELETE };
        let request = self.0.request(method, &path(&swap.name)?).header(condition.0, condition.1);
        let document = swap.new.as_ref().map(|new| new.document.clone());
        let answer = self.0.send(request, document).await?;
        match answer.status {
            204 => Ok(WriteOutcome::Landed),
            412 => Ok(WriteOutcome::Rejected(Rejection::Stale)),
            403 => Ok(WriteOutcome::Rejected(Rejection::Policy(answer.reason()))),
            _ => Err(answer.failure()),
        }
    }
}

#[async_trait]
impl RemoteRefs for HttpRefs {
    async fn stage(&self, name: &RefName, document: &str) -> Result<Entry, RemoteError> {
        Entry::staged(name, document)
    }

    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        let answer = self.0.send(self.0.request(Method::GET, &path(name)?), None).await?;
        match answer.status {
            200 => Ok(Some(Entry::hashed(name, &answer.body))),
            404 => Ok(None),
            _ => Err(answer.failure()),
        }
    }

    async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        let listed = |(name, Entry { revision, .. })| Listed { name, revision, target: revision };
        Ok(self.read_all(prefixes).await?.into_iter().map(listed).collect())
    }

    async fn read_all(&self, prefixes: &[&str]) -> Result<Vec<(RefName, Entry)>, RemoteError> {
        let pair = |prefix: &&str| format!("prefix={}", utf8_percent_encode(prefix, ESCAPED));
        let target = format!("/refs?{}", prefixes.iter().map(pair).collect::<Vec<_>>().join("&"));
        let answer = self.0.send(self.0.request(Method::GET, &target), None).await?;
        if answer.status != 200 {
            return Err(answer.failure());
        }
        let Listing { refs } = serde_json::from_str(&answer.body).map_err(|error| {
            RemoteError::Unreachable(format!("the lock server's listing is broken: {error}"))
        })?;
        let entry = |it: ListedRef| (it.name.clone(), Entry::hashed(&it.name, &it.document));
        Ok(refs.into_iter().map(entry).collect())
    }

    async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
        let mut outcomes = Vec::new();
        for swap in swaps {
            outcomes.push(self.change(swap).await.unwrap_or_else(WriteOutcome::Unknown));
        }
        outcomes
    }
}

/// A name that git would take has no `..`, so it cannot lead to another route.
fn path(name: &RefName) -> Result<String, RemoteError> {
    if name.as_str().starts_with("refs/") && is_valid_ref_name(name.as_str()) {
        return Ok(format!("/{}", utf8_percent_encode(name.as_str(), ESCAPED)));
    }
    Err(RemoteError::Unusable(format!("{name:?} is not the name of a ref; choose another")))
}
