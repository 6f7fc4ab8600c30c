//! Reaching a lock server, so that its token goes nowhere else and nobody else's answer passes for its.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use dispat_adapters::http::AgentSettings;
use dispat_core::ports::RemoteError;
use ureq::Agent;
use ureq::http::request::Builder;
use ureq::http::{HeaderValue, Method, Request, Uri, header};

use crate::protocol::{PROTOCOL, STORE_HEADER};

/// The core has deadlines of its own. This one ends the thread of a request that it has given up.
const TIMEOUT: Duration = Duration::from_mins(1);
const MAX_ANSWER_BYTES: u64 = 256 << 20;

/// Why a server cannot be used. The text quotes neither the address nor the token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum SetupError {
    /// The address is no plain URL.
    #[error("the address of a lock server is http(s)://host[:port][/path], with nothing after it")]
    Malformed,
    /// The address holds credentials, which would reach logs and records.
    #[error("the address of a lock server holds no user or password; set DISPAT_STATE_TOKEN")]
    Credentials,
    /// The token and the locks would cross a network in the clear.
    #[error("plain http is for this machine only; give the lock server an https address")]
    Unencrypted,
    /// The token does not fit a header.
    #[error("DISPAT_STATE_TOKEN may hold only visible ASCII characters")]
    Token,
}

#[derive(Debug, Clone)]
pub(super) struct Connection {
    agent: Agent,
    base: String,
    authorization: Option<HeaderValue>,
}

pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) body: String,
}

impl Connection {
    pub(super) fn new(url: &str, token: Option<&str>) -> Result<Self, SetupError> {
        let is_loopback = is_loopback(url)?;
        let mut agent = AgentSettings { timeout: Some(TIMEOUT), ..AgentSettings::default() };
        if is_loopback {
            agent.proxy = None;
        }
        let authorization = token.map(bearer).transpose()?;
        Ok(Self { agent: agent.build(), base: url.trim_end_matches('/').into(), authorization })
    }

    pub(super) fn request(&self, method: Method, target: &str) -> Builder {
        let request = Request::builder().method(method).uri(format!("{}{target}", self.base));
        self.authorization.iter().fold(request, |it, value| it.header(header::AUTHORIZATION, value))
    }

    /// Sends `request` once, and gives the answer only if it is a lock server's.
    pub(super) async fn send(
        &self,
        request: Builder,
        body: Option<Arc<str>>,
    ) -> Result<Answer, RemoteError> {
        let agent = self.agent.clone();
        let exchange = move || -> Result<_, ureq::Error> {
            let mut answer = match body {
                Some(body) => agent.run(request.body(body.as_bytes())?)?,
                None => agent.run(request.body(())?)?,
            };
            let status = answer.status().as_u16();
            if answer.headers().get(STORE_HEADER).is_none_or(|version| version != PROTOCOL) {
                // Its page is not quoted, since that may repeat the request's headers.
                let why = "not from a lock server of this version; check the address";
                return Ok(Err(Answer { status, body: why.into() }.failure()));
            }
            let body = answer.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_string()?;
            Ok(Ok(Answer { status, body }))
        };
        let unreachable =
            |why| RemoteError::Unreachable(format!("no answer from the lock server: {why}"));
        let ended = tokio::task::spawn_blocking(exchange).await;
        let answered = ended.map_err(|error| unreachable(error.to_string()))?;
        answered.map_err(|error| unreachable(error.to_string()))?
    }
}

impl Answer {
    /// The start of what the server says.
    pub(super) fn reason(&self) -> String {
        format!("{:.300}", self.body.trim())
    }

    /// What an answer means that the request did not hope for.
    pub(super) fn failure(&self) -> RemoteError {
        let text = format!("HTTP {}: {}", self.status, self.reason());
        match self.status {
            401 => RemoteError::Forbidden(text),
            408 | 429 | 500.. => RemoteError::Unreachable(text),
            _ => RemoteError::Unusable(text),
        }
    }
}

/// Checks `url`, and says whether it leads to this machine.
fn is_loopback(url: &str) -> Result<bool, SetupError> {
    let uri: Uri = url.parse().map_err(|_| SetupError::Malformed)?;
    let authority = uri.authority().filter(|it| !it.host().is_empty() && !url.contains(['?', '#']));
    let host = authority.ok_or(SetupError::Malformed)?.host().trim_matches(['[', ']']);
    let is_loopback = host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    match uri.scheme_str() {
        _ if url.contains('@') => Err(SetupError::Credentials),
        Some("http") if !is_loopback => Err(SetupError::Unencrypted),
        Some("http" | "https") => Ok(is_loopback),
        _ => Err(SetupError::Malformed),
    }
}

fn bearer(token: &str) -> Result<HeaderValue, SetupError> {
    let value = HeaderValue::try_from(format!("Bearer {token}")).ok();
    let value = value.filter(|_| token.bytes().all(|byte| byte.is_ascii_graphic()));
    let mut value = value.ok_or(SetupError::Token)?;
    // Keeps it out of `Debug`.
    value.set_sensitive(true);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_and_an_address_holds_no_secret() {
        for (url, verdict) in [
            ("http://127.0.0.1:7411", Ok(true)),
            ("HTTP://LOCALHOST/state/", Ok(true)),
            ("http://[::1]:7411", Ok(true)),
            ("https://locks.example", Ok(false)),
            ("http://locks.example", Err(SetupError::Unencrypted)),
            ("http://localhost.example", Err(SetupError::Unencrypted)),
            ("https://me:secret@locks.example", Err(SetupError::Credentials)),
            ("https://locks.example/?token=secret", Err(SetupError::Malformed)),
            ("https://", Err(SetupError::Malformed)),
        ] {
            assert_eq!(is_loopback(url), verdict, "{url}");
        }
    }

    #[test]
    fn a_token_is_one_word_and_is_never_shown() {
        assert_eq!(bearer("two\nlines"), Err(SetupError::Token));
        assert!(!format!("{:?}", bearer("hunter2")).contains("hunter2"));
    }
}
