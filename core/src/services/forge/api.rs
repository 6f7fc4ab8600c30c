//! The calls of a forge's API, with their deadlines and retries.
//!
//! Only reads are tried again. A write whose answer was lost may have landed, so it is read back.

use std::time::Duration;

use secrecy::ExposeSecret;
use serde::Serialize;
use serde_json::Value;

use super::ForgeError;
use super::target::{Target, escape};
use crate::base::TagName;
use crate::ports::{BodyPart, Clock, Http, HttpAnswer, HttpRequest, within};
use crate::protocols::backoff::{Backoff, RetryPolicy};
use crate::runtime::event::ForgeEvent;

/// The bound on a request that carries no file.
pub(super) const TIMEOUT: Duration = Duration::from_secs(30);

/// How much of a forge's explanation is quoted.
const EXPLANATION_CHARS: usize = 300;

pub(super) struct Api<'a> {
    pub(super) target: &'a Target,
    pub(super) http: &'a dyn Http,
    pub(super) clock: &'a dyn Clock,
    pub(super) report: &'a dyn Fn(ForgeEvent<'_>),
}

/// A release, as the API takes it.
#[derive(Serialize)]
pub(super) struct Draft {
    pub(super) tag_name: TagName,
    pub(super) name: String,
    pub(super) body: String,
    pub(super) prerelease: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) target_commitish: Option<String>,
}

/// What the forge answered, or why it did not.
type Reply = Result<HttpAnswer, String>;

impl Api<'_> {
    pub(super) async fn verify(&self) -> Result<(), ForgeError> {
        let request = self.request("GET", self.target.url.clone());
        expect(200, &request, self.read(&request).await).map(drop)
    }

    /// The release of the draft's tag. A description that is not JSON is one with no fields, which
    /// matters only if there are assets.
    pub(super) async fn find_or_create(&self, draft: &Draft) -> Result<Value, ForgeError> {
        let tag = &draft.tag_name;
        if let Some(release) = self.find(tag).await? {
            (self.report)(ForgeEvent::Exists(tag));
            return Ok(release);
        }
        let document = serde_json::to_string(draft).expect("a draft is text and a flag");
        let url = format!("{}/releases", self.target.url);
        let request = self.post(url, "application/json", vec![BodyPart::Text(document)]);
        let reply = self.send(&request, TIMEOUT).await;
        let possible_creation = match reply.as_ref().map(|answer| answer.status) {
            Err(_) | Ok(500..) => Some(ForgeEvent::Created(tag)),
            // Somebody else may have been quicker.
            Ok(409 | 422) => Some(ForgeEvent::Exists(tag)),
            Ok(_) => None,
        };
        let (creation, release) = match (expect(201, &request, reply), possible_creation) {
            (Ok(answer), _) => (ForgeEvent::Created(tag), document_of(&answer)),
            (Err(error), None) => return Err(error),
            (Err(error), Some(creation)) => {
                (creation, self.find(tag).await.ok().flatten().ok_or(error)?)
            }
        };
        (self.report)(creation);
        Ok(release)
    }

    async fn find(&self, tag: &TagName) -> Result<Option<Value>, ForgeError> {
        let url = format!("{}/releases/tags/{}", self.target.url, escape(tag.as_str()));
        let request = self.request("GET", url);
        match self.read(&request).await {
            Ok(HttpAnswer { status: 404, .. }) => Ok(None),
            reply => expect(200, &request, reply).map(|answer| Some(document_of(&answer))),
        }
    }

    pub(super) fn request(&self, method: &'static str, url: String) -> HttpRequest {
        let headers = [
            ("Authorization", format!("Bearer {}", self.target.token.expose_secret())),
            ("Accept", "application/vnd.github+json".into()),
            ("User-Agent", "dispat".into()),
        ];
        let headers = headers.map(|(name, value)| (name.to_owned(), value)).into();
        HttpRequest { method, url, headers, body: Vec::new() }
    }

    pub(super) fn post(&self, url: String, kind: &str, body: Vec<BodyPart>) -> HttpRequest {
        let mut request = HttpRequest { body, ..self.request("POST", url) };
        request.headers.push(("Content-Type".into(), kind.into()));
        request
    }

    async fn read(&self, request: &HttpRequest) -> Reply {
        let mut backoff = Backoff::new(self.clock, RetryPolicy::HTTP);
        loop {
            let reply = self.send(request, TIMEOUT).await;
            if reply.as_ref().is_ok_and(|answer| !is_transient(answer)) || backoff.is_over() {
                return reply;
            }
            let asked = reply.ok().and_then(|answer| answer.retry_after);
            backoff.pause_at_least(asked.unwrap_or_default()).await;
        }
    }

    pub(super) async fn send(&self, request: &HttpRequest, limit: Duration) -> Reply {
        let reply = match within(self.clock, limit, self.http.request(request)).await {
            Some(reply) => reply.map_err(|error| error.to_string()),
            None => Err(format!("no answer within {limit:?}")),
        };
        let outcome = reply.as_ref().map_or_else(Clone::clone, |answer| answer.status.to_string());
        (self.report)(ForgeEvent::Called(request.method, &request.url, &outcome));
        reply
    }
}

/// Whether the same request may fare better later. GitHub's secondary rate limit is a 403.
fn is_transient(answer: &HttpAnswer) -> bool {
    matches!((answer.status, answer.retry_after), (429 | 500 | 502..=504, _) | (403, Some(_)))
}

/// The answer to `request`, if it has this `status`.
pub(super) fn expect(
    status: u16,
    request: &HttpRequest,
    reply: Reply,
) -> Result<HttpAnswer, ForgeError> {
    let cause = match reply {
        Ok(answer) if answer.status == status => return Ok(answer),
        Ok(answer) => format!("HTTP {}{}", answer.status, explanation(&document_of(&answer))),
        Err(cause) => cause,
    };
    Err(ForgeError(format!("{} {}: {cause}", request.method, request.url)))
}

fn document_of(answer: &HttpAnswer) -> Value {
    serde_json::from_slice(&answer.body).unwrap_or_default()
}

/// The words of an error document, such as `: Validation Failed, target_commitish, invalid`.
fn explanation(document: &Value) -> String {
    let details = document["errors"].as_array().into_iter().flatten();
    let details = details.flat_map(|detail| ["field", "code", "message"].map(|key| &detail[key]));
    let words: Vec<_> =
        [&document["message"]].into_iter().chain(details).filter_map(Value::as_str).collect();
    let quoted: String = words.join(", ").chars().take(EXPLANATION_CHARS).collect();
    if quoted.is_empty() { quoted } else { format!(": {quoted}") }
}
