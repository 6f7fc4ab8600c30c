//! `dispat lock serve`: checking the address and the store, and starting the lock server on them.

use std::net::{Ipv4Addr, SocketAddr};

use dispat_core::base::Code;
use dispat_core::model::key::Key;
use dispat_http::LockServer;
use tokio::net::TcpListener;
use tracing::info;

use crate::arguments::state::LockServeArgs;
use crate::failure::{Exit, Failure, Result};
use crate::registry::TOKEN_VARIABLE;
use crate::session::Setup;
use crate::stores::{Backing, StateStores, unusable};

const DEFAULT_PORT: u16 = 7411;

pub(super) async fn run(setup: &Setup, args: &LockServeArgs) -> Result<Exit> {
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

    crate::log::show_time();
    info!(%address, store = %store.remote.name, authenticated = token.is_some(), "lock server started");
    LockServer::new(store, scope, token).serve(listener, &process.interrupt).await;
    info!("lock server stopped");
    Ok(Exit::Success)
}

fn check_exposure(address: SocketAddr, token: Option<&str>) -> Result<()> {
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
