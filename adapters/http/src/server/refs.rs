//! `/refs`: compare-and-swap on documents.
//!
//! On the wire a revision is [`Entry::hashed`], which a client can work out by itself. A write is
//! judged by that, and then made on condition of the store's own revision of what was judged.

use dispat_core::base::{ObjectId, RefName, is_valid_ref_name};
use dispat_core::ports::{Entry, MAX_DOCUMENT_BYTES, Rejection, Swap, WriteOutcome};
use dispat_core::protocols::lease::StateStore;
use hyper::body::Incoming;
use hyper::header::{CACHE_CONTROL, ETAG, HeaderValue, IF_MATCH, IF_NONE_MATCH};
use hyper::{HeaderMap, Method, Request, StatusCode};

use super::message::{Answer, RequestError, decode, empty, json, read, text};
use crate::protocol::{ListedRef, Listing};

const MAX_NAME_BYTES: usize = 512;
/// Each part of a name may become the name of a file, and git adds `.lock` to it.
const MAX_PART_BYTES: usize = 250;
const MAX_PREFIXES: usize = 16;

/// The part of a store that clients may reach.
pub(super) struct ServedRefs<'a> {
    pub(super) store: StateStore<'a>,
    /// What the name of every ref that is served starts with.
    pub(super) scope: &'a str,
}

impl ServedRefs<'_> {
    pub(super) async fn list(&self, request: &Request<Incoming>) -> Result<Answer, RequestError> {
        if request.method() != Method::GET {
            return Err(RequestError::method("GET"));
        }
        let pairs = request.uri().query().unwrap_or_default().split('&');
        let prefixes = pairs.filter_map(|pair| pair.strip_prefix("prefix=")).map(decode);
        let prefixes = prefixes.collect::<Result<Vec<_>, _>>()?;
        if prefixes.len() > MAX_PREFIXES {
            let why = format!("a listing has at most {MAX_PREFIXES} prefixes");
            return Err(RequestError::bad(why));
        }
        let prefixes: Vec<_> = prefixes.iter().map(String::as_str).collect();
        prefixes.iter().try_for_each(|prefix| self.check_scope(prefix))?;
        let found = self.bounded(self.store.remote.refs.read_all(&prefixes)).await??;
        let listed = |(name, it): (_, Entry)| ListedRef { name, document: it.document.to_string() };
        let refs = found.into_iter().map(listed).collect();
        json(StatusCode::OK, &Listing { refs }).map(uncached)
    }

    pub(super) async fn answer(&self, request: Request<Incoming>) -> Result<Answer, RequestError> {
        let (head, body) = request.into_parts();
        let name = decode(head.uri.path().trim_start_matches('/'))?;
        let has_long_part = name.split('/').any(|part| part.len() > MAX_PART_BYTES);
        if name.len() > MAX_NAME_BYTES || has_long_part || !is_valid_ref_name(&name) {
            return Err(RequestError::bad("that is not the name of a ref"));
        }
        self.check_scope(&name)?;
        let name = RefName::new(name);
        let new = match head.method {
            Method::GET => return self.get(&name).await.map(uncached),
            Method::PUT => Some(Entry::hashed(&name, &read(body, MAX_DOCUMENT_BYTES).await?)),
            Method::DELETE => None,
            _ => return Err(RequestError::method("GET, PUT and DELETE")),
        };
        let revision = new.as_ref().map(|new| new.revision);
        let swap = Swap { name, expected: condition(&head.headers)?, new };
        match self.bounded(self.write(swap)).await?? {
            WriteOutcome::Landed => Ok(tagged(empty(StatusCode::NO_CONTENT), revision)),
            WriteOutcome::Rejected(Rejection::Stale) => {
                Err(RequestError::new(StatusCode::PRECONDITION_FAILED, Rejection::Stale))
            }
            WriteOutcome::Rejected(Rejection::Policy(why)) => {
                Err(RequestError(StatusCode::FORBIDDEN, why))
            }
            WriteOutcome::Unknown(error) => Err(error.into()),
        }
    }

    async fn get(&self, name: &RefName) -> Result<Answer, RequestError> {
        let Some(entry) = self.bounded(self.store.remote.refs.read(name)).await?? else {
            return Ok(empty(StatusCode::NOT_FOUND));
        };
        let revision = Entry::hashed(name, &entry.document).revision;
        Ok(tagged(text(StatusCode::OK, entry.document.to_string()), Some(revision)))
    }

    async fn write(&self, wire: Swap) -> Result<WriteOutcome, RequestError> {
        let (refs, name) = (self.store.remote.refs, &wire.name);
        let held = refs.read(name).await?;
        let revision = held.as_ref().map(|it| Entry::hashed(name, &it.document).revision);
        if !wire.is_admitted_by(revision) {
            return Ok(WriteOutcome::Rejected(Rejection::Stale));
        }
        let new = match &wire.new {
            Some(new) => Some(refs.stage(name, &new.document).await?),
            None => None,
        };
        let own = Swap { name: name.clone(), expected: held.map(|held| held.revision), new };
        let outcome = refs.swap(&[own]).await.pop();
        outcome.ok_or_else(|| RequestError::unavailable("a write had no outcome"))
    }

    fn check_scope(&self, name: &str) -> Result<(), RequestError> {
        let why = || format!("only refs below {} are served; check state.refPrefix", self.scope);
        let is_served = name.starts_with(self.scope);
        is_served.then_some(()).ok_or_else(|| RequestError(StatusCode::FORBIDDEN, why()))
    }

    async fn bounded<T>(&self, work: impl Future<Output = T>) -> Result<T, RequestError> {
        let limit = self.store.remote.timeout.saturating_mul(2);
        tokio::time::timeout(limit, work).await.map_err(RequestError::unavailable)
    }
}

/// The revision that a write expects. There is no write without a condition.
fn condition(headers: &HeaderMap) -> Result<Option<ObjectId>, RequestError> {
    match (headers.get(IF_MATCH), headers.get(IF_NONE_MATCH)) {
        (Some(tag), None) => (tag.to_str().ok())
            .and_then(|tag| tag.strip_prefix('"')?.strip_suffix('"')?.parse().ok().map(Some))
            .ok_or_else(|| RequestError::bad("If-Match takes one ETag of this server's")),
        (None, Some(any)) if any == "*" => Ok(None),
        _ => Err(RequestError::new(
            StatusCode::PRECONDITION_REQUIRED,
            "a write needs either If-Match, or If-None-Match: *",
        )),
    }
}

fn tagged(mut answer: Answer, revision: Option<ObjectId>) -> Answer {
    let tag = revision.and_then(|it| HeaderValue::try_from(format!("\"{it}\"")).ok());
    answer.headers_mut().extend(tag.map(|tag| (ETAG, tag)));
    answer
}

/// A proxy that kept a read would show a lock as it once was.
fn uncached(mut answer: Answer) -> Answer {
    answer.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    answer
}
