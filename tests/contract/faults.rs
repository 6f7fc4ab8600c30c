//! A server that refuses, fails or falls silent. No failure may pass for a yes, a no or an absence.

use std::time::Duration;

use dispat_core::base::RefName;
use dispat_core::ports::{Rejection, RemoteError, RemoteRefs, Swap, WriteOutcome};

use super::site::{LOCK, create, on};
use crate::support::git_server::{Fault, On, Request};

fn is_unknown(outcome: &WriteOutcome) -> bool {
    matches!(outcome, WriteOutcome::Unknown(RemoteError::Unreachable(_)))
}

fn refusal(outcome: WriteOutcome) -> String {
    let WriteOutcome::Rejected(Rejection::Policy(words)) = outcome else { panic!("{outcome:?}") };
    words
}

on!(http, libgit2; async fn a_lost_answer_is_unknown(site) {
    let refs = site.refs();
    site.server().inject(Fault::DropAnswer, On::writing(LOCK));
    site.server().inject(Fault::DropAnswer, On::deleting(LOCK));
    let (entry, outcome) = create(&refs, LOCK, "mine").await;
    assert!(is_unknown(&outcome), "{outcome:?}");
    assert_eq!(refs.read(&LOCK.into()).await, Ok(Some(entry.clone())));
    let outcome = refs.swap(&[Swap::delete(LOCK.into(), entry.revision)]).await.remove(0);
    assert!(is_unknown(&outcome), "{outcome:?}");
    assert_eq!(site.remote_refs(), [""; 0]);
});

on!(http, libgit2; async fn a_write_never_loses_to_its_own_repetition(site) {
    // On a connection that stays open, git repeats the request and is told that the ref exists.
    site.server().keep_alive();
    site.server().inject(Fault::DropAnswer, On::writing(LOCK).nth(1));
    let (_, outcome) = create(&site.refs(), LOCK, "mine").await;
    assert!(is_unknown(&outcome), "{outcome:?}");
    assert_eq!(site.remote_refs(), [LOCK]);
});

on!(http, libgit2; async fn a_request_that_fails_on_the_way_is_unknown(site) {
    for fault in [Fault::DropRequest, Fault::Status(502), Fault::Status(200)] {
        site.server().inject(fault, On::writing(LOCK));
        let (_, outcome) = create(&site.refs(), LOCK, "mine").await;
        assert!(is_unknown(&outcome), "{outcome:?}");
        site.server().heal();
    }
});

on!(http, libgit2; async fn a_failed_read_is_not_an_absent_ref(site) {
    for fault in [Fault::DropAnswer, Fault::Status(503), Fault::Status(404), Fault::Status(200)] {
        site.server().inject(fault, On::requests(Request::is_read));
        assert!(site.refs().read(&LOCK.into()).await.is_err());
        assert!(site.refs().list(&["refs/tags/"]).await.is_err());
        assert!(site.refs().list(&["refs/dispat/"]).await.is_err());
        site.server().heal();
    }
});

on!(http, libgit2; async fn a_push_that_is_turned_away_is_rejected(site) {
    for status in [403, 413] {
        site.server().inject(Fault::Status(status), On::writing(LOCK));
        let words = refusal(create(&site.refs(), LOCK, "mine").await.1);
        assert!(words.contains(&status.to_string()), "{words}");
        site.server().heal();
    }
});

on!(path, http, libgit2; async fn a_hook_refuses_one_ref_in_its_own_words(site) {
    let hook = "case $1 in refs/tags/*) echo tags are frozen; exit 1;; esac";
    site.origin().write_script("hooks/update", hook);
    let (refs, mut swaps) = (site.refs(), Vec::new());
    for name in [LOCK, "refs/dispat/free"].map(RefName::new) {
        swaps.push(Swap::create(name.clone(), refs.stage(&name, "mine").await.unwrap()));
    }
    let mut outcomes = refs.swap(&swaps).await;
    assert_eq!(outcomes.pop(), Some(WriteOutcome::Landed));
    assert!(refusal(outcomes.remove(0)).contains("tags are frozen"));
    assert_eq!(site.remote_refs(), ["refs/dispat/free"]);
});

on!(http, libgit2; async fn a_call_that_is_dropped_hangs_up(site) {
    site.server().inject(Fault::NeverAnswer, On::writing(LOCK));
    let refs = site.refs();
    let is_sent = async {
        while !site.server().requests().iter().any(|request| request.writes(LOCK)) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        site.server().wait_for_unanswered(1);
    };
    tokio::select! {
        (_, outcome) = create(&refs, LOCK, "mine") => panic!("{outcome:?}"),
        () = is_sent => site.server().wait_for_unanswered(0),
    }
});

on!(libgit2; async fn a_configured_timeout_ends_a_silence(site) {
    site.checkout.git(["config", "http.lowSpeedTime", "1"]);
    site.server().inject(Fault::NeverAnswer, On::requests(Request::is_read));
    let answer = site.refs().read(&LOCK.into()).await;
    assert!(matches!(answer, Err(RemoteError::Unreachable(_))), "{answer:?}");
});
