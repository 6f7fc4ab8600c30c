//! A mailbox that is a folder, which a node reads without git where it can.

use std::fs;

use dispat_adapters::git::mailbox::GitMailbox;
use dispat_core::ports::{Envelope, Mailbox, Move, Tip, WriteOutcome};

use super::{Pool, isolated, project};

/// Sends `count` messages of `bytes` each on one branch, and reads them at the other end.
async fn carry(count: u8, bytes: usize, is_packed: bool) {
    let repo = project(&[]);
    let pool = Pool::beside(&repo);
    let [from, to] =
        [&pool.store, pool.worker.store()].map(|it| GitMailbox::over(it, &pool.endpoint));
    let (mut sent, mut parent) = (Vec::new(), None);
    for at in 0..count {
        let (name, body, signature) = ("beat".into(), vec![at; bytes].into(), [at].into());
        let envelope = Envelope { parent, name, body, signature, outputs: None };
        let commit = from.stage(&envelope).await.unwrap();
        sent.push((commit, envelope));
        parent = Some(commit);
    }
    let tip = Tip { branch: "dispat-worker-a-1".into(), digest: parent.unwrap() };
    let creation = Move::create(tip.branch.clone(), tip.digest);
    assert_eq!(from.swap(&[creation]).await, [WriteOutcome::Landed]);
    if is_packed {
        repo.git(["-C", &pool.endpoint, "gc", "--quiet"]);
    }

    assert_eq!(to.list("dispat-worker-b-").await, Ok(Vec::new()));
    assert_eq!(to.fetch(&"dispat-worker-a".into(), &[]).await, Ok(None));
    assert_eq!(to.fetch(&tip.branch, &[]).await, Ok(Some(tip.digest)));
    assert_eq!(to.list("dispat-worker-a-").await, Ok(vec![tip]));
    for (commit, envelope) in sent {
        assert!(to.open(commit, bytes).await == Ok(Ok(envelope)), "{count} of {bytes}");
    }
}

#[test]
fn every_message_arrives_whole_whatever_its_size_and_however_the_folder_holds_it() {
    isolated(async {
        carry(3, 9, false).await;
        carry(20, 9, false).await;
        carry(2, 1 << 20, false).await;
        carry(3, 9, true).await;
    });
}

#[test]
fn a_folder_that_has_gone_is_not_taken_for_an_empty_mailbox() {
    isolated(async {
        let repo = project(&[]);
        let pool = Pool::beside(&repo);
        let mailbox = GitMailbox::over(pool.worker.store(), &pool.endpoint);
        assert_eq!(mailbox.list("dispat-worker-").await, Ok(Vec::new()));

        fs::remove_dir_all(&pool.endpoint).unwrap();

        assert!(mailbox.list("dispat-worker-").await.is_err());
        assert!(mailbox.fetch(&"dispat-worker-a".into(), &[]).await.is_err());
    });
}
