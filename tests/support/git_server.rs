//! A git server on loopback: smart HTTP over `git http-backend`, with faults on demand.
//!
//! ```ignore
//! let server = GitServer::start(&bare_repository);
//! server.inject(Fault::DropAnswer, On::writing(LOCK).nth(1));
//! // Release against `server.url()`, then look at `server.requests()`.
//! ```

mod http;

use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, thread};

use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub(crate) use self::http::Request;

/// How long a test waits for the server to see something before it fails.
const PATIENCE: Duration = Duration::from_mins(1);

/// Serves one repository until it is dropped.
///
/// It also poses as a proxy, which answers for every host itself, and redirects `/moved.git` to the
/// repository.
pub(crate) struct GitServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

/// What happens to a request in place of its answer.
#[derive(Clone)]
pub(crate) enum Fault {
    /// It takes effect, and the connection closes without an answer.
    DropAnswer,
    /// The connection closes, and nothing is done.
    DropRequest,
    /// Nothing is done or said for as long as the client waits.
    NeverAnswer,
    /// Nothing is done, and this status is the answer.
    Status(u16),
    /// This runs first, and then the request is served as usual.
    First(Arc<dyn Fn() + Send + Sync>),
}

/// The requests that a fault applies to.
pub(crate) struct On {
    matches: Box<dyn Fn(&Request) -> bool + Send>,
    nth: Option<usize>,
    matched: usize,
}

impl On {
    /// Every request that `matches`, such as [`Request::is_read`].
    pub(crate) fn requests(matches: impl Fn(&Request) -> bool + Send + 'static) -> Self {
        Self { matches: Box::new(matches), nth: None, matched: 0 }
    }

    /// Every push that creates or moves the ref `name`.
    pub(crate) fn writing(name: &str) -> Self {
        let name = name.to_owned();
        Self::requests(move |request| request.writes(&name))
    }

    /// Every push that deletes the ref `name`.
    pub(crate) fn deleting(name: &str) -> Self {
        let name = name.to_owned();
        Self::requests(move |request| request.deletes(&name))
    }

    /// Only the `nth` of them, counting from one.
    pub(crate) fn nth(self, nth: usize) -> Self {
        Self { nth: Some(nth), ..self }
    }

    fn fires(&mut self, request: &Request) -> bool {
        (self.matches)(request) && {
            self.matched += 1;
            self.nth.is_none_or(|nth| nth == self.matched)
        }
    }
}

struct Shared {
    repository: PathBuf,
    tls: Option<Arc<ServerConfig>>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    rules: Vec<(Fault, On)>,
    authorization: Option<String>,
    keeps_alive: bool,
    requests: Vec<Request>,
    waiting: usize,
    is_stopped: bool,
}

impl GitServer {
    /// Serves the bare repository at `repository`. Its hooks and its configuration apply.
    pub(crate) fn start(repository: &Path) -> Self {
        Self::listen(repository, None)
    }

    /// Serves it over HTTPS, under a new certificate that is written to the file `certificate`.
    pub(crate) fn start_tls(repository: &Path, certificate: &Path) -> Self {
        let made = rcgen::generate_simple_self_signed([Ipv4Addr::LOCALHOST.to_string()]).unwrap();
        fs::write(certificate, made.cert.pem()).unwrap();
        let (chain, key) = (vec![made.cert.der().clone()], made.signing_key.into());
        #[expect(deprecated, reason = "the build has only one provider to choose from")]
        let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key);
        Self::listen(repository, Some(Arc::new(config.unwrap())))
    }

    fn listen(repository: &Path, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a port on loopback");
        let address = listener.local_addr().expect("a bound listener");
        let (state, changed) = Default::default();
        let shared = Arc::new(Shared { repository: repository.to_owned(), tls, state, changed });
        let server = Self { address, shared: shared.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.state().is_stopped) {
                let shared = shared.clone();
                // An error is a client that went away, which tests cause on purpose.
                thread::spawn(move || match shared.tls.clone().map(ServerConnection::new) {
                    Some(tls) => shared.converse(StreamOwned::new(tls.unwrap(), stream)),
                    None => shared.converse(stream),
                });
            }
        });
        server
    }

    /// The URL of the repository.
    pub(crate) fn url(&self) -> String {
        let scheme = if self.shared.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}{}", self.address, http::REPOSITORY)
    }

    /// Its URL as the repository `acme/shop`.
    pub(crate) fn url_as_on_a_forge(&self) -> String {
        self.url().replace(http::REPOSITORY, http::ON_A_FORGE)
    }

    /// Adds a rule. Of several that fire on one request, the first applies.
    pub(crate) fn inject(&self, fault: Fault, on: On) {
        self.shared.state().rules.push((fault, on));
    }

    /// Removes every rule.
    pub(crate) fn heal(&self) {
        self.shared.state().rules.clear();
    }

    /// Answers 401 unless the `Authorization` header is exactly `value`.
    pub(crate) fn require_authorization(&self, value: &str) {
        self.shared.state().authorization = Some(value.to_owned());
    }

    /// Keeps connections open between requests. Git then sends a dropped request a second time.
    pub(crate) fn keep_alive(&self) {
        self.shared.state().keeps_alive = true;
    }

    /// Every request so far, in the order of arrival.
    pub(crate) fn requests(&self) -> Vec<Request> {
        self.shared.state().requests.clone()
    }

    /// Returns once exactly `count` clients are waiting under [`Fault::NeverAnswer`].
    pub(crate) fn wait_for_unanswered(&self, count: usize) {
        let Shared { changed, .. } = &*self.shared;
        let waited = changed
            .wait_timeout_while(self.shared.state(), PATIENCE, |state| state.waiting != count);
        let waiting = waited.unwrap_or_else(PoisonError::into_inner).0.waiting;
        assert_eq!(waiting, count, "clients waiting for an answer");
    }
}

impl Drop for GitServer {
    fn drop(&mut self) {
        self.shared.state().is_stopped = true;
        // The listener notices at its next connection.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn converse(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let request = Request::read(&mut stream)?;
            if request.is_tunnel() {
                stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                continue;
            }
            let (fault, keeps_alive) = self.admit(&request);
            let answer = match fault {
                None => request.serve(&self.repository)?,
                Some(Fault::First(action)) => {
                    action();
                    request.serve(&self.repository)?
                }
                Some(Fault::Status(status)) => http::Answer::status(status),
                Some(Fault::DropAnswer) => return request.serve(&self.repository).map(drop),
                Some(Fault::DropRequest) => return Ok(()),
                Some(Fault::NeverAnswer) => return self.outwait(&mut stream),
            };
            answer.write(stream.get_mut(), keeps_alive)?;
            if !keeps_alive {
                return Ok(());
            }
        }
    }

    /// Records `request`, and gives its fault and whether its connection stays open.
    fn admit(&self, request: &Request) -> (Option<Fault>, bool) {
        let mut state = self.state();
        state.requests.push(request.clone());
        let wanted = state.authorization.as_deref();
        if wanted.is_some() && wanted != request.header("authorization") {
            return (Some(Fault::Status(401)), state.keeps_alive);
        }
        let mut first = None;
        for (fault, on) in &mut state.rules {
            if on.fires(request) {
                first.get_or_insert_with(|| fault.clone());
            }
        }
        (first, state.keeps_alive)
    }

    fn outwait(&self, client: &mut impl Read) -> io::Result<()> {
        self.state().waiting += 1;
        self.changed.notify_all();
        let closed = io::copy(client, &mut io::sink());
        self.state().waiting -= 1;
        self.changed.notify_all();
        closed.map(drop)
    }
}
