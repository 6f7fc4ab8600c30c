//! `RemoteRefs` on git, when nothing is in its way.

use dispat_core::contract::remote_refs;
use dispat_core::ports::{RemoteRefs, WriteOutcome};

use super::site::{create, on};
use crate::support::git_server::{Fault, On};

const LOCK: &str = "refs/tags/lock";

on!(path, http; async fn keeps_the_contract(site) {
    remote_refs::check(&site.refs(), &site.refs_of(&site.machine("rival"))).await.unwrap();
    site.origin().git(["fsck", "--no-dangling"]);
});

on!(path, http; async fn rival_clients_have_one_winner(site) {
    let clients: Vec<_> = (0..4).map(|at| site.refs_of(&site.machine(&format!("m{at}")))).collect();
    let clients: Vec<_> = clients.iter().map(|client| client as &dyn RemoteRefs).collect();
    remote_refs::race(&clients).await.unwrap();
    assert_eq!(site.remote_refs(), [""; 0]);
});

on!(http; async fn a_lost_answer_is_unknown(site) {
    // On a connection that stays open, git repeats the request and is told that the ref exists.
    site.server().keep_alive();
    site.server().inject(Fault::DropAnswer, On::writing(LOCK).nth(1));
    let (entry, outcome) = create(&site.refs(), LOCK, "mine").await;
    assert!(matches!(outcome, WriteOutcome::Unknown(_)), "{outcome:?}");
    assert_eq!(site.server().requests().iter().filter(|request| request.writes(LOCK)).count(), 2);
    assert_eq!(site.refs().read(&LOCK.into()).await.unwrap(), Some(entry));
});
