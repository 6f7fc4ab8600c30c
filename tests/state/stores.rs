//! The folder and the lock server as stores, and what the client makes of other servers.

use dispat_adapters::folder::FolderRefs;
use dispat_core::contract::remote_refs::{check, race};
use dispat_core::ports::{Entry, RemoteError, RemoteRefs, Swap, WriteOutcome};
use dispat_http::HttpRefs;
use serde_json::json;

use super::{FENCE, Server, TOKEN_VARIABLE, lock_run};
use crate::support::web::{Reply, WebServer};
use crate::support::{Checkout, Sandbox};

async fn keeps_the_contract<S: RemoteRefs>(connect: impl Fn() -> S) {
    let clients = [(); 6].map(|()| connect());
    check(&clients[0], &clients[1]).await.unwrap();
    for _ in 0..3 {
        race(&clients.each_ref().map(|client| client as &dyn RemoteRefs)).await.unwrap();
    }
}

#[tokio::test]
async fn a_folder_keeps_the_contract() {
    let sandbox = Sandbox::new();
    keeps_the_contract(|| FolderRefs::new(sandbox.path().join("store"))).await;
}

#[tokio::test]
async fn the_lock_server_keeps_the_contract() {
    let server = Server::start(Server::prepare(&Sandbox::new()).env(TOKEN_VARIABLE, "open-sesame"));
    keeps_the_contract(|| HttpRefs::new(&server.url(), Some("open-sesame")).unwrap()).await;
}

#[tokio::test]
async fn only_the_lock_server_can_say_that_a_ref_is_absent_or_written() {
    let (name, server) =
        ("refs/dispat/locks/k".into(), Server::start(Server::prepare(&Sandbox::new())));
    let others = [200, 204, 302, 404]
        .map(|status| WebServer::start(move |_| Reply::Json(status, json!({}))));
    for url in others.iter().map(WebServer::url).chain([server.url() + "/wrong"]) {
        let refs = HttpRefs::new(&url, None).unwrap();
        assert!(matches!(refs.read(&name).await, Err(RemoteError::Unusable(_))), "{url}");
        let write =
            Swap { name: name.clone(), expected: None, new: Some(Entry::hashed(&name, "")) };
        assert!(matches!(refs.swap(&[write]).await[..], [WriteOutcome::Unknown(_)]), "{url}");
    }
}

#[test]
fn a_lock_on_a_server_of_this_machine_goes_through_no_proxy_and_shows_no_secret() {
    let repo = Checkout::empty();
    let server = Server::start(Server::prepare(repo.sandbox()).env(TOKEN_VARIABLE, "open-sesame"));
    let proxy = WebServer::start(|_| Reply::HangUp);
    let run = |url: &str| {
        let run = lock_run(&repo, "k --log-level trace", FENCE).env("DISPAT_STATE_URL", url);
        run.env(TOKEN_VARIABLE, "open-sesame").env("ALL_PROXY", proxy.url()).run()
    };
    run(&server.url()).succeeds().never_says("open-sesame");
    run(&format!("http://me:hunter2@{}", server.address))
        .exits(1)
        .says(TOKEN_VARIABLE)
        .never_says("hunter2");
    assert_eq!((repo.journal(), proxy.calls()), (vec!["1".to_owned()], Vec::new()));
}
