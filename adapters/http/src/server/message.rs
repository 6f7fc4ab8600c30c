//! Reading requests within bounds, and wording answers.

use std::fmt::Display;
use std::time::Duration;

use dispat_core::base::Code;
use dispat_core::ports::RemoteError;
use dispat_core::protocols::stored::StoreError;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Response, StatusCode};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use tracing::warn;

const BODY_DEADLINE: Duration = Duration::from_secs(30);

pub(super) type Answer = Response<Full<Bytes>>;

/// A request that is not carried out, and why.
pub(super) struct RequestError(pub(super) StatusCode, pub(super) String);

impl RequestError {
    pub(super) fn new(status: StatusCode, why: impl Display) -> Self {
        Self(status, why.to_string())
    }

    pub(super) fn bad(why: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, why)
    }

    pub(super) fn method(allowed: &str) -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, format_args!("this route takes {allowed}"))
    }

    /// The store has failed. Its words name paths and remotes, so they are for the operator alone.
    pub(super) fn unavailable(error: impl Display) -> Self {
        warn!(%error, code = Code::W351.as_str(), "the store failed a request");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the lock server's store failed; see its log")
    }
}

impl From<RemoteError> for RequestError {
    fn from(error: RemoteError) -> Self {
        Self::unavailable(error)
    }
}

impl From<StoreError> for RequestError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Forbidden(words) => Self(StatusCode::FORBIDDEN, words),
            other => Self::unavailable(other),
        }
    }
}

pub(super) fn empty(status: StatusCode) -> Answer {
    let mut answer = Answer::default();
    *answer.status_mut() = status;
    answer
}

pub(super) fn text(status: StatusCode, body: String) -> Answer {
    typed(status, "text/plain; charset=utf-8", body)
}

pub(super) fn json(status: StatusCode, body: &impl Serialize) -> Result<Answer, RequestError> {
    let body = serde_json::to_string(body).map_err(RequestError::unavailable)?;
    Ok(typed(status, "application/json", body))
}

fn typed(status: StatusCode, kind: &'static str, body: String) -> Answer {
    let mut answer = empty(status).map(|_| body.into());
    answer.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    answer
}

/// A part of a URL, as the text that it stands for.
pub(super) fn decode(part: &str) -> Result<String, RequestError> {
    let decoded = percent_decode_str(part).decode_utf8();
    decoded.map(String::from).map_err(|_| RequestError::bad("the address is not UTF-8"))
}

/// A body of at most `limit` bytes.
pub(super) async fn read(body: Incoming, limit: usize) -> Result<String, RequestError> {
    let why = format!("a body has at most {limit} bytes");
    let too_large = RequestError(StatusCode::PAYLOAD_TOO_LARGE, why);
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large);
    }
    match tokio::time::timeout(BODY_DEADLINE, Limited::new(body, limit).collect()).await {
        Ok(Ok(whole)) => String::from_utf8(whole.to_bytes().into())
            .map_err(|_| RequestError::bad("the body is not UTF-8")),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large),
        Ok(Err(error)) => Err(RequestError::bad(error)),
        Err(_) => Err(RequestError::new(StatusCode::REQUEST_TIMEOUT, "the body took too long")),
    }
}
