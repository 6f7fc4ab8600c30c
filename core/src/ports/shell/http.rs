//! Requests to a forge, and the files that go with them.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;

use super::ShellError;
use crate::base::Digest;

/// HTTP, as this machine speaks it.
#[async_trait]
pub trait Http: Send + Sync {
    /// Sends `request` once, and follows no redirect. Any status is an answer. After an error, or once
    /// the future is dropped, the server may or may not have acted.
    async fn request(&self, request: &HttpRequest) -> Result<HttpAnswer, ShellError>;

    /// The length of a regular file that a request could carry, or why it could not.
    async fn file_size(&self, file: &Path) -> Result<u64, ShellError>;

    /// The hash of all that such a file holds.
    async fn file_digest(&self, file: &Path) -> Result<Digest, ShellError>;
}

/// One request. Its address and headers may hold secrets, so it has no `Debug`.
#[derive(Clone, PartialEq, Eq)]
pub struct HttpRequest {
    /// The method, in capitals.
    pub method: &'static str,
    /// An `http` or `https` address.
    pub url: String,
    /// Names and values. `Content-Length` is added.
    pub headers: Vec<(String, String)>,
    /// The pieces of the body, in order.
    pub body: Vec<BodyPart>,
}

/// A piece of a request's body.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BodyPart {
    /// This text.
    Text(String),
    /// What this file holds. It is streamed, however large it is.
    File(std::path::PathBuf),
}

/// What a server said.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HttpAnswer {
    /// The status code.
    pub status: u16,
    /// How long it asks to be left alone, by `Retry-After` or by the end of a rate limit that is used up.
    pub retry_after: Option<Duration>,
    /// The body, cut at 16 MiB.
    pub body: Vec<u8>,
}
