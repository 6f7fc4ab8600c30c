//! Who may ask, and which route answers.

use dispat_core::base::Digest;
use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, HeaderValue, ORIGIN, WWW_AUTHENTICATE};
use hyper::{HeaderMap, Request, StatusCode};
use subtle::ConstantTimeEq;
use tracing::debug;

use super::message::{Answer, RequestError, text};
use super::{LockServer, locks};
use crate::protocol::{PROTOCOL, STORE_HEADER};

impl LockServer<'_> {
    pub(super) async fn answer(&self, request: Request<Incoming>) -> Answer {
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let path = uri.path();
        let result = if let Err(error) = self.admit(request.headers()) {
            Err(error)
        } else if let Some(key) = path.strip_prefix("/locks/") {
            locks::answer(self.refs.store, key, request).await
        } else if path == "/refs" {
            self.refs.list(&request).await
        } else if path.starts_with("/refs/") {
            self.refs.answer(request).await
        } else {
            // It is not signed, or a client with a wrong base path would find every lock free.
            return text(StatusCode::NOT_FOUND, "the routes are /locks and /refs\n".into());
        };
        let mut answer =
            result.unwrap_or_else(|RequestError(status, why)| text(status, why + "\n"));
        if answer.status() == StatusCode::UNAUTHORIZED {
            answer.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        answer.headers_mut().insert(STORE_HEADER, HeaderValue::from_static(PROTOCOL));
        debug!(%method, path, status = answer.status().as_u16(), "request answered");
        answer
    }

    fn admit(&self, headers: &HeaderMap) -> Result<(), RequestError> {
        let Some(token) = self.token else {
            // Any page in a browser on this machine can reach loopback.
            if headers.contains_key(ORIGIN) {
                return Err(RequestError::new(StatusCode::FORBIDDEN, "web pages are not served"));
            }
            return Ok(());
        };
        let given = headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
        // Digests have one length, so the time does not even tell that of the token.
        let is_right = given.is_some_and(|(scheme, given)| {
            let (given, token) = (Digest::of(given.trim()).to_string(), token.to_string());
            scheme.eq_ignore_ascii_case("bearer") && given.as_bytes().ct_eq(token.as_bytes()).into()
        });
        let why = "the lock server wants its token; set DISPAT_STATE_TOKEN";
        is_right.then_some(()).ok_or_else(|| RequestError::new(StatusCode::UNAUTHORIZED, why))
    }
}
