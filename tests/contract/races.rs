//! Many writers at once: of those that expect the same value, one wins.

use std::env;
use std::io::{BufRead, BufReader, Read, Write, stdin, stdout};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;

use dispat::S3Bucket;
use dispat::bucket::{BucketMailbox, BucketRefs};
use dispat::contract::mailbox::Node;
use dispat::parcels::memory::MemoryNode;
use dispat_adapters::git::refs::GitRefs;
use dispat_core::base::RefName;
use dispat_core::contract::remote_refs;
use dispat_core::model::workspace::Transport;
use dispat_core::ports::{
    Envelope, Mailbox, Move, Rejection, RemoteError, RemoteRefs, Swap, WriteOutcome,
};

use super::site::{LOCK, Site, block_on, create, on, this_test};
use crate::support::git_server::{Fault, On};
use crate::support::{S3, Sandbox, minio};

const PROCESSES: usize = 8;
const ROUNDS: usize = 3;

const BRANCH: &str = "dispat-worker-race";

/// Makes a process a racer, and names its repository.
const RACER: &str = "CONTRACT_RACER";

on!(path, http, libgit2; async fn clients_of_one_checkout_have_one_winner(site) {
    let refs = site.refs();
    remote_refs::race(&[&refs as &dyn RemoteRefs; 4]).await.unwrap();
    assert_eq!(site.remote_refs(), [""; 0]);
});

on!(http, libgit2; async fn a_rival_between_the_advertisement_and_the_push_wins(site) {
    let (refs, name) = (site.refs(), RefName::new(LOCK));
    let (theirs, _) = create(&refs, "refs/dispat/theirs", "theirs").await;
    let (old, new) =
        (refs.stage(&name, "old").await.unwrap(), refs.stage(&name, "new").await.unwrap());
    let origin = site.origin().clone();
    let overtake = Fault::First(Arc::new(move || {
        origin.git(["update-ref", LOCK, "refs/dispat/theirs"]);
    }));
    for (expected, new) in [(None, Some(&new)), (Some(&old), Some(&new)), (Some(&old), None)] {
        if expected.is_some() {
            assert_eq!(create(&refs, LOCK, "old").await.1, WriteOutcome::Landed);
        }
        site.server().inject(overtake.clone(), On::requests(|r| r.writes(LOCK) || r.deletes(LOCK)));
        let swap =
            Swap { name: name.clone(), expected: expected.map(|e| e.revision), new: new.cloned() };
        let outcome = refs.swap(&[swap]).await.remove(0);
        assert!(has_lost(&outcome), "{outcome:?}");
        assert_eq!(site.origin().git(["rev-parse", LOCK]), theirs.revision.to_string());
        site.server().heal();
        site.origin().git(["update-ref", "-d", LOCK]);
    }
});

#[test]
fn processes_have_one_winner_on_a_path() {
    race(Site::path, Transport::Git);
}

#[test]
fn processes_have_one_winner_over_http() {
    race(Site::http, Transport::Git);
}

#[test]
fn processes_have_one_winner_over_libgit2() {
    race(Site::libgit2, Transport::Libgit2);
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn processes_have_one_winner_for_a_ref_in_a_bucket() {
    if env::var_os(RACER).is_some() {
        return block_on(obey(BucketRefs::new(own_bucket())));
    }
    let sandbox = Sandbox::new();
    let s3 = S3::start(&sandbox);
    hold_races(bucket_racers(&sandbox, &s3), || {
        let held = block_on(BucketRefs::new(s3.connect()).read(&LOCK.into())).unwrap();
        held.map(|entry| entry.revision.to_string()).unwrap_or_default()
    });
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn processes_have_one_winner_for_a_branch_in_a_bucket() {
    let node = |bucket| MemoryNode::new(|store| BucketMailbox::new(bucket, store));
    if env::var_os(RACER).is_some() {
        return block_on(obey_in_mailbox(node(own_bucket()).mailbox()));
    }
    let sandbox = Sandbox::new();
    let s3 = S3::start(&sandbox);
    hold_races(bucket_racers(&sandbox, &s3), || {
        let held = block_on(node(s3.connect()).mailbox().fetch(&BRANCH.into(), &[])).unwrap();
        held.map(|digest| digest.to_string()).unwrap_or_default()
    });
}

fn own_bucket() -> S3Bucket {
    S3Bucket::open(S3::URL, &env::vars().collect()).unwrap()
}

fn bucket_racers(sandbox: &Sandbox, s3: &S3) -> Vec<Racer> {
    let start = |_| {
        Racer::start(this_test(sandbox).env(RACER, "s3").envs(minio::variables(s3.server.address)))
    };
    (0..PROCESSES).map(start).collect()
}

fn has_lost(outcome: &WriteOutcome) -> bool {
    use WriteOutcome::{Rejected, Unknown};
    matches!(outcome, Rejected(Rejection::Stale) | Unknown(RemoteError::Unreachable(_)))
}

fn race(site: fn() -> Site, transport: Transport) {
    if let Some(root) = env::var_os(RACER) {
        return block_on(obey(GitRefs::new(Path::new(&root), &"origin".into(), transport)));
    }
    let site = site();
    let start = |at| {
        let machine = site.machine(&format!("racer-{at}"));
        Racer::start(this_test(site.checkout.sandbox()).env(RACER, machine.root()))
    };
    let held = || site.origin().git(["for-each-ref", "--format=%(objectname)", LOCK]);
    hold_races((0..PROCESSES).map(start).collect(), held);
}

/// Has all `racers` create, update and delete one thing, whose revision is `held`.
fn hold_races(mut racers: Vec<Racer>, held: impl Fn() -> String) {
    for round in 0..ROUNDS {
        for step in ["create", "update", "delete"] {
            let expected = held();
            for (at, racer) in racers.iter_mut().enumerate() {
                let document =
                    if step == "delete" { String::new() } else { format!("{step} {round} {at}") };
                writeln!(racer.child.stdin.as_ref().unwrap(), "{expected}|{document}").unwrap();
            }
            let winners: Vec<_> = racers.iter_mut().filter_map(Racer::won).collect();
            assert_eq!(winners, [held()], "{step} in round {round}");
        }
    }
    for mut racer in racers {
        assert!(racer.child.wait().unwrap().success());
    }
}

struct Racer {
    child: Child,
    reports: BufReader<ChildStdout>,
}

impl Racer {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { reports: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// The revision that it wrote, if its last swap landed. That of a deletion is empty.
    fn won(&mut self) -> Option<String> {
        let mut lines = self.reports.by_ref().lines().map(Result::unwrap);
        let report = lines.find_map(|line| Some(line.split_once("report: ")?.1.to_owned()));
        report.expect("a racer failed").strip_prefix("won ").map(Into::into)
    }
}

/// Makes a swap for each line `<expected revision>|<document>`, and reports on it.
async fn obey(refs: impl RemoteRefs) {
    let name = RefName::new(LOCK);
    for line in stdin().lines().map(Result::unwrap) {
        let (expected, document) = line.split_once('|').unwrap();
        let new = Some(refs.stage(&name, document).await.unwrap()).filter(|_| !document.is_empty());
        let revision = new.as_ref().map(|new| new.revision.to_string()).unwrap_or_default();
        let swap = Swap { name: name.clone(), expected: expected.parse().ok(), new };
        report(&refs.swap(&[swap]).await[0], &revision);
    }
}

/// The same with a message on a branch.
async fn obey_in_mailbox(mailbox: &dyn Mailbox) {
    for line in stdin().lines().map(Result::unwrap) {
        let (expected, text) = line.split_once('|').unwrap();
        let (name, body, signature) = ("claim".into(), text.as_bytes().into(), [].into());
        let envelope = Envelope { parent: None, name, body, signature, outputs: None };
        let new = Some(mailbox.stage(&envelope).await.unwrap()).filter(|_| !text.is_empty());
        let one = Move { branch: BRANCH.into(), expected: expected.parse().ok(), new };
        report(&mailbox.swap(&[one]).await[0], &new.map(|it| it.to_string()).unwrap_or_default());
    }
}

fn report(outcome: &WriteOutcome, revision: &str) {
    match outcome {
        WriteOutcome::Landed => writeln!(stdout(), "report: won {revision}").unwrap(),
        outcome if has_lost(outcome) => writeln!(stdout(), "report: lost").unwrap(),
        outcome => panic!("{outcome:?}"),
    }
}
