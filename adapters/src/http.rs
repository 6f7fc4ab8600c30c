//! Plain HTTP requests, for forges and webhooks.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use dispat_core::ports::{BodyPart, Http, HttpAnswer, HttpRequest, ShellError};
use ureq::http::{Request, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, SendBody};

use crate::git::local::off_thread;
use crate::shell::LocalShell;

const MAX_ANSWER_BYTES: u64 = 16 << 20;

/// Hanging up does not reach a connection that is still being made.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Trusts the system's certificates, and takes its proxy from the environment.
#[derive(Debug, Clone)]
pub(crate) struct Client(Agent);

/// Ends the requests of a [`Client`] when it is dropped, on whatever thread they block.
#[derive(Debug)]
pub(crate) struct HangUp(Agent);

impl Drop for HangUp {
    fn drop(&mut self) {
        self.0.clone().shutdown();
    }
}

impl Client {
    /// `timeout` bounds each request as a whole.
    pub(crate) fn new(timeout: Option<Duration>) -> (Self, HangUp) {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(provider))
            .root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            // A kept connection may have been closed meanwhile, and would cost the next request its try.
            .max_idle_connections(0)
            .tls_config(tls.build())
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(timeout);
        let agent: Agent = config.build().into();
        (Self(agent.clone()), HangUp(agent))
    }

    /// Sends `request` once. An error quotes neither its address nor its headers.
    pub(crate) fn send(&self, request: &HttpRequest) -> Result<HttpAnswer, ShellError> {
        self.try_send(request).map_err(|error| {
            ShellError(match error {
                ureq::Error::BadUri(_) => "the address is not a valid URL".into(),
                ureq::Error::Http(error) => format!("cannot make the request: {error}"),
                ureq::Error::Io(error) => error.to_string(),
                other => other.to_string(),
            })
        })
    }

    fn try_send(&self, request: &HttpRequest) -> Result<HttpAnswer, ureq::Error> {
        let head = Request::builder().method(request.method).uri(&request.url);
        let head =
            request.headers.iter().fold(head, |head, (name, value)| head.header(name, value));
        let answer = if request.body.is_empty() {
            self.0.run(head.body(())?)?
        } else {
            let (length, mut body) = open(&request.body)?;
            let head = head.header(header::CONTENT_LENGTH, length);
            self.0.run(head.body(SendBody::from_reader(&mut body))?)?
        };
        let status = answer.status().as_u16();
        let retry_after = (answer.headers().get(header::RETRY_AFTER))
            .and_then(|value| value.to_str().ok()?.trim().parse().ok())
            .map(Duration::from_secs);
        let mut body = Vec::new();
        // The server has acted as its status says, whether or not the rest arrives.
        let _ = answer.into_body().into_reader().take(MAX_ANSWER_BYTES).read_to_end(&mut body);
        Ok(HttpAnswer { status, retry_after, body })
    }
}

/// The length of a body, and its bytes.
fn open(parts: &[BodyPart]) -> io::Result<(u64, Box<dyn Read + '_>)> {
    let (mut length, mut body): (_, Box<dyn Read>) = (0, Box::new(io::empty()));
    for part in parts {
        let (size, part): (_, Box<dyn Read>) = match part {
            BodyPart::Text(text) => (text.len() as u64, Box::new(text.as_bytes())),
            BodyPart::File(path) => {
                let (size, file) = open_file(path)?;
                (size, Box::new(Exactly(file.take(size))))
            }
        };
        (length, body) = (length + size, Box::new(body.chain(part)));
    }
    Ok((length, body))
}

fn open_file(path: &Path) -> io::Result<(u64, File)> {
    // Opening a named pipe would wait for a writer.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let file = File::open(path)?;
    Ok((file.metadata()?.len(), file))
}

/// A file whose length has been promised to the server, which would wait for bytes that are missing.
struct Exactly(io::Take<File>);

impl Read for Exactly {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.limit() > 0 && !buffer.is_empty() => {
                Err(io::Error::other("the file shrank while it was being sent"))
            }
            length => Ok(length),
        }
    }
}

#[async_trait]
impl Http for LocalShell {
    async fn request(&self, request: &HttpRequest) -> Result<HttpAnswer, ShellError> {
        let ((client, _hang_up), request) = (Client::new(None), request.clone());
        off_thread(move || client.send(&request)).await
    }

    async fn file_size(&self, file: &Path) -> Result<u64, ShellError> {
        open_file(file).map(|(size, _)| size).map_err(|error| ShellError(error.to_string()))
    }
}
