//! The two requests of git's smart HTTP protocol. Neither is ever sent twice.

use std::io::{self, Read, Seek};
use std::sync::OnceLock;

use dispat_core::ports::RemoteError;
use ureq::http::{Response, Uri, header};
use ureq::tls::{PemItem, RootCerts, parse_pem};
use ureq::{Agent, Body, BodyReader, RequestBuilder, SendBody};

use super::needs_git;
use super::settings::Settings;
use crate::git::objects::unusable;
use crate::git::wire::verdict::quote;
use crate::http::AgentSettings;

/// Some forges serve the protocol only to agents whose name starts like git's.
const USER_AGENT: &str = concat!("git/2.0 (dispat ", env!("CARGO_PKG_VERSION"), ")");

const REDIRECTS: usize = 5;

/// Room for some millions of refs.
const ADVERTISEMENT_BYTES: u64 = 512 << 20;

const EXPLANATION_BYTES: u64 = 4 << 10;

/// The requests of one conversation.
pub(super) struct Client {
    pub(super) agent: Agent,
    settings: Settings,
    /// Where the advertisement was found, after redirects.
    base: OnceLock<String>,
    failure: OnceLock<RemoteError>,
}

impl Client {
    pub(super) fn new(settings: &Settings) -> Result<Self, RemoteError> {
        let agent = AgentSettings {
            user_agent: USER_AGENT.into(),
            proxy: settings.proxy.clone(),
            roots: root_certificates(settings)?,
            verifies: settings.verifies,
            timeout: None,
            silence: settings.silence,
            keeps_connections: true,
        };
        let (base, failure) = Default::default();
        Ok(Self { agent: agent.build(), settings: settings.clone(), base, failure })
    }

    /// Why a request failed. libgit2 passes on the text of an error, but not its kind.
    pub(super) fn failure(&self) -> Option<RemoteError> {
        self.failure.get().cloned()
    }

    /// The refs that `service` has.
    pub(super) fn advertisement(&self, service: &str) -> io::Result<Vec<u8>> {
        self.try_advertisement(service).map_err(|error| self.fail(error))
    }

    /// Sends all of `body` to `service`.
    pub(super) fn call(
        &self,
        service: &str,
        body: &mut (impl Read + Seek),
    ) -> io::Result<BodyReader<'static>> {
        let length = body.stream_position()?;
        body.rewind()?;
        let url = format!("{}/{service}", self.base.get().unwrap_or(&self.settings.url));
        let kind = format!("application/x-{service}-request");
        let request = self.with_headers(self.agent.post(url)).header(header::CONTENT_TYPE, kind);
        let request = request.header(header::CONTENT_LENGTH, length);
        let answer = request.send(SendBody::from_reader(body)).map_err(|error| self.broken(&error));
        let body = answer.and_then(|answer| self.accept(answer, &format!("{service}-result")));
        body.map(Body::into_reader).map_err(|error| self.fail(error))
    }

    fn try_advertisement(&self, service: &str) -> Result<Vec<u8>, RemoteError> {
        let suffix = format!("/info/refs?service={service}");
        let mut base = self.settings.url.clone();
        for _ in 0..=REDIRECTS {
            let request = self.with_headers(self.agent.get(format!("{base}{suffix}")));
            let answer = request.call().map_err(|error| self.broken(&error))?;
            let location = answer.headers().get(header::LOCATION).and_then(|to| to.to_str().ok());
            if let Some(location) = location.filter(|_| answer.status().is_redirection()) {
                base = redirected(&base, location, &suffix)?;
                continue;
            }
            self.base.get_or_init(|| base);
            let body = self.accept(answer, &format!("{service}-advertisement"))?;
            let bytes = body.into_with_config().limit(ADVERTISEMENT_BYTES).read_to_vec();
            return bytes.map_err(|error| self.broken(&error));
        }
        Err(RemoteError::Unreachable(format!("{} redirects without end", self.settings.url)))
    }

    fn with_headers<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        let headers = self.settings.headers.iter();
        headers.fold(request, |request, (name, value)| request.header(name, value))
    }

    /// The body of `answer`, if it is the `expected` message of the protocol.
    fn accept(&self, answer: Response<Body>, expected: &str) -> Result<Body, RemoteError> {
        let (status, body, url) = (answer.status(), answer.into_body(), &self.settings.url);
        if status.is_success() {
            return match body.mime_type() {
                Some(kind) if kind == format!("application/x-{expected}") => Ok(body),
                _ => Err(RemoteError::Unreachable(format!("{url} does not answer as git would"))),
            };
        }
        let mut explanation = Vec::new();
        if body.mime_type() == Some("text/plain") {
            // The status says enough if the rest does not arrive.
            let _ = body.into_reader().take(EXPLANATION_BYTES).read_to_end(&mut explanation);
        }
        let said = String::from_utf8_lossy(&explanation);
        let words = quote(&format!("{said}\n{url} answered HTTP {}", status.as_u16()));
        Err(match status.as_u16() {
            401 => RemoteError::Forbidden(format!(
                "{words}; libgit2 takes credentials from the URL or http.extraHeader only"
            )),
            403 | 404 | 413 => RemoteError::Forbidden(words),
            _ => RemoteError::Unreachable(words),
        })
    }

    fn broken(&self, error: &ureq::Error) -> RemoteError {
        RemoteError::Unreachable(quote(&format!("no answer from {}: {error}", self.settings.url)))
    }

    fn fail(&self, error: RemoteError) -> io::Error {
        io::Error::other(self.failure.get_or_init(|| error).clone())
    }
}

/// Where the repository at `base` has moved. Its credentials must not follow it to another server.
fn redirected(base: &str, location: &str, suffix: &str) -> Result<String, RemoteError> {
    let uri = base.parse::<Uri>().ok();
    let origin = uri.and_then(|uri| Some(format!("{}://{}", uri.scheme_str()?, uri.authority()?)));
    let moved = origin.and_then(|origin| {
        let path = location.strip_prefix(&origin).unwrap_or(location);
        let is_path = path.starts_with('/') && !path.starts_with("//");
        Some(origin + path.strip_suffix(suffix).filter(|_| is_path)?)
    });
    moved.ok_or_else(|| {
        // A query may hold a token.
        let place = quote(location.split('?').next().unwrap_or_default());
        needs_git(format_args!("does not follow the redirect from {base} to {place}"))
    })
}

fn root_certificates(settings: &Settings) -> Result<RootCerts, RemoteError> {
    let Some(file) = &settings.authorities else { return Ok(RootCerts::PlatformVerifier) };
    let pem = std::fs::read(file).map_err(|error| {
        let file = file.display();
        unusable(format_args!("cannot read {file}: {error}; correct http.sslCAInfo"))
    })?;
    Ok(RootCerts::from(parse_pem(&pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_is_followed_on_the_same_server_only() {
        let follow = |to: &str| redirected("https://host/old", &format!("{to}/refs"), "/refs").ok();
        for near in ["https://host/new", "/new"] {
            assert_eq!(follow(near).as_deref(), Some("https://host/new"));
        }
        for far in ["http://host/a", "https://host.example/a", "https://host:1/a", "//other/a"] {
            assert_eq!(follow(far), None, "{far}");
        }
        assert!(redirected("https://host/old", "/login", "/refs").is_err());
    }
}
