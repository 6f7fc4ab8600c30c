//! `dispat lock serve`: a store over HTTP.
//!
//! The server remembers nothing between requests. So a restart loses no lock, and several servers
//! may share one store.

mod locks;
mod message;
mod refs;
mod routes;

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::time::Duration;

use dispat_core::base::code::Code;
use dispat_core::base::digest::Digest;
use dispat_core::base::interrupt::Interrupt;
use dispat_core::model::key::Key;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use self::routes::Routes;
use crate::arguments::state::LockServeArgs;
use crate::failure::{Exit, Failure};
use crate::session::Setup;
use crate::stores::{Backing, StateStores, TOKEN_VARIABLE, unusable};

const DEFAULT_PORT: u16 = 7411;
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

pub(super) async fn run(setup: &Setup, args: &LockServeArgs) -> Result<Exit, Failure> {
    let (process, stores) = (&setup.process, StateStores::of_setup(setup, &args.store)?);
    let address = args.listen.unwrap_or(SocketAddr::from((Ipv4Addr::LOCALHOST, DEFAULT_PORT)));
    let token = process.environment.non_empty(TOKEN_VARIABLE);
    check_exposure(address, token)?;
    if stores.backing() == Backing::Server {
        return Err(unusable("a lock server cannot keep its state in a lock server")
            .hint("name a folder, local or remote with --store"));
    }
    let store = stores.shared();
    // A store that can never work is better found now than by the first client.
    if let Ok(key) = Key::literal("dispat-serve")
        && let Err(error) = process.unless_interrupted(store.lock(&key).inspect()).await?
        && !error.is_transient()
    {
        return Err(unusable(error));
    }
    let not_bound = |error| {
        refusal(format_args!("cannot listen on {address}: {error}"))
            .hint("choose another address with --listen; port 0 takes any that is free")
    };
    let listener = TcpListener::bind(address).await.map_err(not_bound)?;
    let address = listener.local_addr().map_err(not_bound)?;
    // The other refs of a git remote are the project's branches and tags.
    let scope = if stores.backing() == Backing::Git { store.prefix } else { "refs/" };
    let routes = Routes { store, scope, token: token.map(Digest::of) };
    info!(%address, store = %store.remote.name, authenticated = token.is_some(), "lock server started");
    accept(listener, &routes, &process.interrupt).await;
    info!("lock server stopped");
    Ok(Exit::Success)
}

fn check_exposure(address: SocketAddr, token: Option<&str>) -> Result<(), Failure> {
    match token {
        None if !address.ip().is_loopback() => {
            Err(refusal(format_args!("anybody who reaches {address} could take and free locks"))
                .hint(format!("set {TOKEN_VARIABLE}, or listen on loopback")))
        }
        Some(token) if !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(refusal(dispat_http::SetupError::Token))
        }
        _ => Ok(()),
    }
}

fn refusal(cause: impl std::fmt::Display) -> Failure {
    Failure::new("cannot start the lock server", cause).code(Code::E351)
}

/// Serves every client until `stop` is raised.
async fn accept(listener: TcpListener, routes: &Routes<'_>, stop: &Interrupt) {
    let (mut open, mut stopped) = (FuturesUnordered::new(), stop.raised());
    loop {
        tokio::select! {
            () = &mut stopped => break,
            Some(()) = open.next() => {}
            client = listener.accept(), if open.len() < MAX_CONNECTIONS => match client {
                Ok((stream, _)) => open.push(converse(stream, routes, stop)),
                Err(error) => {
                    warn!(%error, code = Code::W351.as_str(), "cannot accept a connection");
                    // Most often there are no file descriptors left, which trying at once cannot mend.
                    sleep(ACCEPT_PAUSE).await;
                }
            },
        }
    }
    drop(listener);
    let _ = timeout(DRAIN, open.count()).await;
}

/// Serves one connection. What goes wrong with it is its client's concern alone.
async fn converse(mut stream: TcpStream, routes: &Routes<'_>, stop: &Interrupt) {
    let _ = stream.set_nodelay(true);
    {
        let answer = |request| async move { Ok::<_, Infallible>(routes.answer(request).await) };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_may_go_without_a_token() {
        let allows = |address: &str, token| check_exposure(address.parse().unwrap(), token).is_ok();
        assert!(allows("127.0.0.1:0", None) && allows("[::1]:0", None));
        assert!(!allows("0.0.0.0:0", None) && !allows("[::]:0", None));
        assert!(allows("0.0.0.0:0", Some("secret")) && !allows("0.0.0.0:0", Some("secret\n")));
    }
}
