//! Requests to a forge, with their deadlines, retries and pages.
//!
//! A request that a rate limit has refused had no effect, so any is sent again. Otherwise only reads
//! are. A write that has failed may have landed, so it is looked for before it is repeated.
//!
//! Addresses are made from that of the target. No link in an answer is followed.

use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, select};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::target::Target;
use crate::base::Interrupt;
use crate::model::outcome::ForgeError;
use crate::model::workspace::ForgeKind;
use crate::ports::{BodyPart, Clock, Http, HttpAnswer, HttpRequest, within};
use crate::protocols::backoff::{Backoff, RetryPolicy};
use crate::runtime::event::ForgeEvent;

/// The bound on a request that carries no file.
const TIMEOUT: Duration = Duration::from_secs(30);

/// The bounds on waiting for a rate limit, for one request.
const LONGEST_WAIT: Duration = Duration::from_mins(5);
const MOST_WAITS: usize = 5;

/// What GitHub asks for when a secondary rate limit names no time.
const SECONDARY_WAIT: Duration = Duration::from_mins(1);

const PAGE_SIZE: usize = 100;
const MOST_PAGES: usize = 100;

/// How much of a forge's explanation is quoted.
const EXPLANATION_CHARS: usize = 300;

#[derive(Clone, Copy)]
pub(super) struct Client<'a> {
    pub(super) target: &'a Target,
    pub(super) http: &'a dyn Http,
    pub(super) clock: &'a dyn Clock,
    pub(super) interrupt: &'a Interrupt,
    pub(super) report: &'a dyn Fn(ForgeEvent<'_>),
}

/// A request that did not succeed.
#[derive(Debug)]
pub(super) struct Failed {
    pub(super) cause: Cause,
    pub(super) error: ForgeError,
    retry_after: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    NoAnswer,
    /// A rate limit has outlasted the wait for it.
    Limited,
    Status(u16),
    /// The request could not be made, or its answer makes no sense.
    Unusable,
}

impl Failed {
    pub(super) fn unusable(why: impl Into<String>) -> Self {
        Self { cause: Cause::Unusable, error: ForgeError(why.into()), retry_after: None }
    }
}

impl From<Failed> for ForgeError {
    fn from(failed: Failed) -> Self {
        failed.error
    }
}

/// Who has brought about what a write was for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Author {
    This,
    Other,
}

impl Client<'_> {
    /// The address of `path` below the repository.
    pub(super) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.target.url)
    }

    pub(super) fn request(&self, method: &'static str, url: String) -> HttpRequest {
        let token = self.target.token.expose_secret();
        let accepted = match self.target.kind {
            ForgeKind::GitHub => "application/vnd.github+json",
            ForgeKind::Gitea | ForgeKind::GitLab => "application/json",
        };
        let login = if self.target.is_job_token {
            ("JOB-TOKEN", token.to_owned())
        } else {
            ("Authorization", format!("Bearer {token}"))
        };
        let headers = [login, ("Accept", accepted.into()), ("User-Agent", "dispat".into())];
        let headers = headers.map(|(name, value)| (name.to_owned(), value)).into();
        HttpRequest { method, url, headers, body: Vec::new() }
    }

    pub(super) fn request_with(
        &self,
        method: &'static str,
        url: String,
        media_type: &str,
        body: Vec<BodyPart>,
    ) -> HttpRequest {
        let mut request = HttpRequest { body, ..self.request(method, url) };
        request.headers.push(("Content-Type".into(), media_type.into()));
        request
    }

    pub(super) async fn get(&self, path: &str) -> Result<Value, Failed> {
        self.read("GET", path).await
    }

    /// The document at `path`, unless there is none.
    pub(super) async fn find(&self, path: &str) -> Result<Option<Value>, Failed> {
        match self.get(path).await {
            Err(Failed { cause: Cause::Status(404), .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    pub(super) async fn read(&self, method: &'static str, path: &str) -> Result<Value, Failed> {
        let request = self.request(method, self.url(path));
        let mut backoff = Backoff::new(self.clock, RetryPolicy::HTTP);
        loop {
            match self.send(&request, TIMEOUT).await {
                Err(failed) if is_transient(failed.cause) && !backoff.is_over() => {
                    backoff.pause_at_least(failed.retry_after.unwrap_or_default()).await;
                }
                result => return result,
            }
        }
    }

    /// The items of the list at `path`.
    pub(super) async fn list(&self, path: &str) -> Result<Vec<Value>, Failed> {
        let mut all = Vec::new();
        for number in 1..=MOST_PAGES {
            let (items, is_last) = self.page(path, number).await?;
            all.extend(items);
            if is_last {
                return Ok(all);
            }
        }
        Err(Failed::unusable(format!("{} has more than {MOST_PAGES} pages", self.url(path))))
    }

    /// Page `number` of the list at `path`, and whether it is the last.
    pub(super) async fn page(
        &self,
        path: &str,
        number: usize,
    ) -> Result<(Vec<Value>, bool), Failed> {
        let is_gitea = self.target.kind == ForgeKind::Gitea;
        let size_key = if is_gitea { "limit" } else { "per_page" };
        let joint = if path.contains('?') { '&' } else { '?' };
        let page = format!("{path}{joint}{size_key}={PAGE_SIZE}&page={number}");
        let Value::Array(items) = self.get(&page).await? else {
            return Err(Failed::unusable(format!(
                "GET {}: the answer is no list",
                self.url(&page)
            )));
        };
        // Each Gitea has a largest page of its own, so a short one says nothing.
        let is_last = items.is_empty() || items.len() < PAGE_SIZE && !is_gitea;
        Ok((items, is_last))
    }

    /// Sends `document` to `path`.
    pub(super) async fn write(
        &self,
        method: &'static str,
        path: &str,
        document: &Value,
    ) -> Result<Value, Failed> {
        let body = vec![BodyPart::Text(document.to_string())];
        let request = self.request_with(method, self.url(path), "application/json", body);
        self.send(&request, TIMEOUT).await
    }

    /// Repeats `write` until it succeeds or `look` finds its effect, as long as that may help.
    pub(super) async fn land<T>(
        &self,
        write: impl AsyncFn() -> Result<T, Failed>,
        look: impl AsyncFn() -> Result<Option<T>, Failed>,
    ) -> Result<(T, Author), Failed> {
        let mut backoff = Backoff::new(self.clock, RetryPolicy::HTTP);
        loop {
            let failed = match write().await {
                Ok(made) => return Ok((made, Author::This)),
                Err(failed) => failed,
            };
            let (author, may_help) = match failed.cause {
                Cause::NoAnswer | Cause::Status(500..) => (Author::This, true),
                // Gitea says so too while it is still taking in a tag that has just been pushed.
                Cause::Status(409) => (Author::Other, true),
                Cause::Status(400 | 422) => (Author::Other, false),
                _ => return Err(failed),
            };
            let goes_on = may_help && !backoff.is_over();
            if goes_on {
                // This comes before the look, so that a write which is still under way can land.
                backoff.pause_at_least(failed.retry_after.unwrap_or_default()).await;
            }
            match look().await {
                Ok(Some(found)) => return Ok((found, author)),
                Ok(None) if goes_on => {}
                Ok(None) | Err(_) => return Err(failed),
            }
        }
    }

    /// Sends `request` until no rate limit refuses it, and gives the document of a success. An answer
    /// that is not JSON is one with no fields.
    pub(super) async fn send(
        &self,
        request: &HttpRequest,
        limit: Duration,
    ) -> Result<Value, Failed> {
        let fail = |cause, retry_after, words: String| {
            let error = ForgeError(format!("{} {}: {words}", request.method, request.url));
            Failed { cause, error, retry_after }
        };
        let mut waits = Vec::new();
        loop {
            let answer = self.send_once(request, limit).await;
            let answer = answer.map_err(|words| fail(Cause::NoAnswer, None, words))?;
            let document = serde_json::from_slice(&answer.body).unwrap_or_default();
            if (200..300).contains(&answer.status) {
                return Ok(document);
            }
            let words = format!("HTTP {}{}", answer.status, explanation(&document));
            let Some(wait) = rate_limit(&answer, &words, waits.len()) else {
                return Err(fail(Cause::Status(answer.status), answer.retry_after, words));
            };
            let time_left = LONGEST_WAIT.saturating_sub(waits.iter().sum());
            if wait > time_left || waits.len() == MOST_WAITS || !self.wait(wait).await {
                let words = format!("{words}; its rate limit lasts another {wait:?}");
                return Err(fail(Cause::Limited, None, words));
            }
            waits.push(wait);
        }
    }

    async fn send_once(
        &self,
        request: &HttpRequest,
        limit: Duration,
    ) -> Result<HttpAnswer, String> {
        let reply = match within(self.clock, limit, self.http.request(request)).await {
            Some(reply) => reply.map_err(|error| error.to_string()),
            None => Err(format!("no answer within {limit:?}")),
        };
        let outcome = reply.as_ref().map_or_else(Clone::clone, |answer| answer.status.to_string());
        (self.report)(ForgeEvent::Called(request.method, &request.url, &outcome));
        reply
    }

    /// Says whether `time` has passed without an interrupt.
    async fn wait(&self, time: Duration) -> bool {
        (self.report)(ForgeEvent::Waiting(time));
        let interrupted = pin!(self.interrupt.raised());
        matches!(select(interrupted, self.clock.sleep(time)).await, Either::Right(_))
    }
}

fn is_transient(cause: Cause) -> bool {
    matches!(cause, Cause::NoAnswer | Cause::Status(500 | 502..=504))
}

/// How long to wait after `earlier` waits, if `answer` is the refusal of a rate limit.
fn rate_limit(answer: &HttpAnswer, words: &str, earlier: usize) -> Option<Duration> {
    let least = Duration::from_secs(1);
    match (answer.status, answer.retry_after) {
        (403 | 429, Some(asked)) => Some(asked.max(least)),
        (403 | 429, None) if words.contains("secondary rate limit") => Some(SECONDARY_WAIT),
        (429, None) => Some(least * (1 << earlier)),
        _ => None,
    }
}

/// The words of an error document, such as `: Validation Failed, target_commitish, invalid`.
fn explanation(document: &Value) -> String {
    let details = document["errors"].as_array().into_iter().flatten();
    let details = details.flat_map(|detail| ["field", "code", "message"].map(|key| &detail[key]));
    let parts = ["message", "error", "error_description"].map(|key| &document[key]);
    // GitLab's message may be a list, or lists by field.
    let word = |part: &Value| part.as_str().map_or_else(|| part.to_string(), String::from);
    let words: Vec<_> =
        parts.into_iter().chain(details).filter(|part| !part.is_null()).map(word).collect();
    let quoted: String = words.join(", ").chars().take(EXPLANATION_CHARS).collect();
    if quoted.is_empty() { quoted } else { format!(": {quoted}") }
}
