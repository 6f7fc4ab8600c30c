//! The lock server: a state store, served over HTTP.
//!
//! It remembers nothing between requests. So a restart loses no lock, and several servers may share
//! one store.

mod locks;
mod message;
mod refs;
mod routes;

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use dispat_core::base::{Code, Digest, Interrupt};
use dispat_core::protocols::lease::StateStore;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tracing::warn;

use self::refs::ServedRefs;

/// Further clients wait in the system's queue.
const MAX_CONNECTIONS: usize = 256;
const MAX_HEAD_BYTES: usize = 16 << 10;
/// It also ends a connection that is idle.
const HEAD_DEADLINE: Duration = Duration::from_secs(10);
/// A connection takes requests for this long, and then has as long again to finish the last.
const LIFETIME: Duration = Duration::from_mins(1);
/// What a request in progress is given once the server has been told to stop.
const DRAIN: Duration = Duration::from_secs(5);
const LINGER: Duration = Duration::from_secs(2);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Serves the refs and the named locks of one store. It needs a tokio runtime.
pub struct LockServer<'a> {
    refs: ServedRefs<'a>,
    /// The digest of the token that every request needs, if there is one.
    token: Option<Digest>,
}

impl<'a> LockServer<'a> {
    /// A server of the refs in `store` that start with `scope`, for clients that have `token`.
    pub fn new(store: StateStore<'a>, scope: &'a str, token: Option<&str>) -> Self {
        Self { refs: ServedRefs { store, scope }, token: token.map(Digest::of) }
    }

    /// Serves every client until `stop` is raised.
    pub async fn serve(&self, listener: TcpListener, stop: &Interrupt) {
        let mut open = FuturesUnordered::new();
        let mut stopped = stop.raised();
        loop {
            tokio::select! {
                () = &mut stopped => break,
                Some(()) = open.next() => {}
                client = listener.accept(), if open.len() < MAX_CONNECTIONS => match client {
                    Ok((stream, _)) => open.push(serve_connection(stream, self, stop)),
                    Err(error) => {
                        warn!(%error, code = Code::W351.as_str(), "cannot accept a connection");
                        // Most often there are no file descriptors left, so trying at once would fail too.
                        sleep(ACCEPT_PAUSE).await;
                    }
                },
            }
        }
        drop(listener);
        let _ = timeout(DRAIN, open.count()).await;
    }
}

/// Serves one connection. What goes wrong with it is its client's concern alone.
async fn serve_connection(mut stream: TcpStream, server: &LockServer<'_>, stop: &Interrupt) {
    let _ = stream.set_nodelay(true);
    {
        let answer = |request| async move { Ok::<_, Infallible>(server.answer(request).await) };
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEAD_DEADLINE)
                .max_buf_size(MAX_HEAD_BYTES)
                // A client that hangs up does not cut a write to the store short.
                .half_close(true)
                .serve_connection(TokioIo::new(&mut stream), service_fn(answer))
        );
        tokio::select! {
            _ = connection.as_mut() => {}
            _ = timeout(LIFETIME, stop.raised()) => {
                connection.as_mut().graceful_shutdown();
                let _ = timeout(LIFETIME, connection).await;
            }
        }
    }
    // Closing over unread bytes resets the connection, and the client would miss why it was refused.
    if !stop.is_raised() {
        let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
    }
}
