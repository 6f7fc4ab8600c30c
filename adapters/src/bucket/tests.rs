//! A bucket in memory, with the flaws that real stores have.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dispat_core::base::{BranchName, Digest, RefName};
use dispat_core::contract::mailbox::Node;
use dispat_core::ports::{Envelope, Move, Rejection, RemoteRefs, Swap, WriteOutcome};

use super::*;
use crate::parcels::memory::MemoryNode;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Flaw {
    /// As `MinIO` does.
    MatchesAnAbsentKey,
    IgnoresAbsent,
    IgnoresVersion,
    /// As some versions of `SeaweedFS` do.
    ChecksWithoutALock,
    RefusesEveryVersion,
}

type Objects = BTreeMap<String, (Vec<u8>, Timestamp)>;

#[derive(Clone, Default)]
struct Memory {
    objects: Arc<Mutex<Objects>>,
    now: Arc<Mutex<Timestamp>>,
    flaw: Option<Flaw>,
}

impl Memory {
    fn with(flaw: Flaw) -> Self {
        Self { flaw: Some(flaw), ..Self::default() }
    }

    fn keys(&self) -> Vec<String> {
        self.objects.lock().unwrap().keys().cloned().collect()
    }

    fn node(&self) -> MemoryNode<BucketMailbox> {
        MemoryNode::new(|store| BucketMailbox::new(self.clone(), store))
    }
}

fn version(bytes: &[u8]) -> String {
    Digest::of(bytes).to_string()
}

#[async_trait]
impl Bucket for Memory {
    async fn get(&self, key: &str, limit: usize) -> Result<Option<Object>, RemoteError> {
        let found = self.objects.lock().unwrap().get(key).cloned();
        // Rivals get their turn between this read and the write that follows it.
        tokio::task::yield_now().await;
        Ok(found.map(|(bytes, _)| Object {
            version: version(&bytes),
            bytes: bytes[..bytes.len().min(limit)].into(),
        }))
    }

    async fn put(&self, key: &str, bytes: Vec<u8>, on: Condition) -> Result<Put, RemoteError> {
        let held = self.objects.lock().unwrap().get(key).map(|(bytes, _)| version(bytes));
        let holds = match (on, self.flaw) {
            (Condition::Always, _)
            | (Condition::Absent, Some(Flaw::IgnoresAbsent))
            | (Condition::Version(_), Some(Flaw::IgnoresVersion)) => true,
            (Condition::Absent, _) => held.is_none(),
            (Condition::Version(_), Some(Flaw::RefusesEveryVersion)) => false,
            (Condition::Version(_), Some(Flaw::MatchesAnAbsentKey)) if held.is_none() => true,
            (Condition::Version(expected), _) => held == Some(expected),
        };
        if !holds {
            return Ok(Put::Refused);
        }
        if self.flaw == Some(Flaw::ChecksWithoutALock) {
            tokio::task::yield_now().await;
        }
        self.objects.lock().unwrap().insert(key.into(), (bytes, *self.now.lock().unwrap()));
        Ok(Put::Written)
    }

    async fn list(&self, prefix: &str) -> Result<Vec<ListedObject>, RemoteError> {
        let objects = self.objects.lock().unwrap();
        let listed = objects.iter().filter(|(key, _)| key.starts_with(prefix));
        let listed = listed.map(|(key, (bytes, modified))| ListedObject {
            key: key.clone(),
            version: version(bytes),
            size: bytes.len() as u64,
            modified: *modified,
        });
        Ok(listed.rev().collect())
    }

    async fn remove(&self, keys: &[String]) -> Result<(), RemoteError> {
        self.objects.lock().unwrap().retain(|key, _| !keys.contains(key));
        Ok(())
    }
}

async fn create(refs: &BucketRefs, name: &str) -> (Swap, WriteOutcome) {
    let name = RefName::new(name);
    let entry = refs.stage(&name, "held").await.unwrap();
    let delete = Swap::delete(name.clone(), entry.revision);
    (delete, refs.swap(&[Swap::create(name, entry)]).await.remove(0))
}

fn message(parent: Option<dispat_core::base::ObjectId>, name: &str) -> Envelope {
    Envelope { parent, name: name.into(), body: [].into(), signature: [].into(), outputs: None }
}

#[tokio::test]
async fn a_sound_bucket_keeps_both_contracts_and_so_does_one_that_matches_an_absent_key() {
    for bucket in [Memory::default(), Memory::with(Flaw::MatchesAnAbsentKey)] {
        contract::check(|| bucket.clone()).await.unwrap();
    }
}

#[tokio::test]
async fn a_bucket_that_breaks_a_condition_gets_no_write() {
    use Flaw::{ChecksWithoutALock, IgnoresAbsent, IgnoresVersion, RefusesEveryVersion};
    for flaw in [IgnoresAbsent, IgnoresVersion, ChecksWithoutALock, RefusesEveryVersion] {
        let bucket = Memory::with(flaw);
        let (_, outcome) = create(&BucketRefs::new(bucket.clone()), "refs/dispat/locks/a").await;
        assert!(matches!(outcome, WriteOutcome::Unknown(RemoteError::Unusable(_))), "{flaw:?}");
        let node = bucket.node();
        let state = node.capture("source").await.state;
        let sent = node.mailbox().swap(&[Move::create("dispat-worker-a".into(), state)]).await;
        assert!(matches!(sent[..], [WriteOutcome::Rejected(Rejection::Policy(_))]), "{flaw:?}");
        assert_eq!(bucket.keys(), [""; 0]);
    }
}

#[tokio::test]
async fn a_ref_is_stored_as_the_manual_says_and_its_tombstone_stays() {
    let bucket = Memory::default();
    let refs = BucketRefs::new(bucket.clone());
    for name in ["refs/leases/a", "refs/leases/b"] {
        let (delete, _) = create(&refs, name).await;
        assert_eq!(bucket.get(name, 99).await.unwrap().unwrap().bytes, b"#dispat\nheld");
        assert_eq!(refs.list(&["refs/"]).await.unwrap().len(), 1);
        assert_eq!(refs.swap(&[delete]).await, [WriteOutcome::Landed]);
        *bucket.now.lock().unwrap() += Duration::from_hours(100);
    }
    assert_eq!(bucket.keys(), ["refs/leases/a", "refs/leases/b"]);
}

#[tokio::test]
async fn the_tombstone_of_a_branch_goes_after_an_hour_and_a_live_branch_never() {
    let bucket = Memory::default();
    let node = bucket.node();
    let (mailbox, branch) =
        (node.mailbox(), |name| BranchName::new(format!("dispat-worker-{name}")));
    let first = mailbox.stage(&message(None, "assignment")).await.unwrap();
    let write_and_delete = async |name| {
        let _ = mailbox.swap(&[Move::create(branch(name), first)]).await;
        mailbox.list("dispat-worker-").await.unwrap();
        assert_eq!(
            mailbox.swap(&[Move::delete(branch(name), first)]).await,
            [WriteOutcome::Landed]
        );
        *bucket.now.lock().unwrap() += Duration::from_mins(40);
        bucket.keys().join(" ").replace("branches/dispat-worker-", "")
    };
    let _ = mailbox.swap(&[Move::create(branch("live"), first)]).await;
    assert_eq!(write_and_delete("a").await, "a live");
    assert_eq!(write_and_delete("b").await, "a b live");
    assert_eq!(write_and_delete("c").await, "b c live");
}

#[tokio::test]
async fn a_late_claim_neither_revives_a_deleted_branch_nor_leaves_its_files() {
    let (bucket, branch) =
        (Memory::with(Flaw::MatchesAnAbsentKey), BranchName::new("dispat-worker-a"));
    let [orchestrator, worker] = [(); 2].map(|()| bucket.node());
    let (orchestrator, worker) = (orchestrator.mailbox(), worker.mailbox());
    let first = orchestrator.stage(&message(None, "assignment")).await.unwrap();
    let _ = orchestrator.swap(&[Move::create(branch.clone(), first)]).await;
    worker.fetch(&branch, &[]).await.unwrap();
    let claim = worker.stage(&message(Some(first), "claim")).await.unwrap();
    let late = [Move::advance(branch.clone(), first, claim)];
    let stale = [WriteOutcome::Rejected(Rejection::Stale)];

    assert_eq!(orchestrator.swap(&[Move::delete(branch, first)]).await, [WriteOutcome::Landed]);
    assert_eq!(worker.swap(&late).await, stale);
    assert_eq!(bucket.keys(), ["branches/dispat-worker-a"]);
    // A rule of the bucket's has expired the tombstone.
    bucket.remove(&bucket.keys()).await.unwrap();
    assert_eq!(worker.swap(&late).await, stale);
    assert_eq!(bucket.keys(), [""; 0]);
}

#[tokio::test]
async fn whatever_is_changed_in_a_folder_does_not_arrive() {
    let (bucket, branch) = (Memory::default(), BranchName::new("dispat-worker-a"));
    let sender = bucket.node();
    let outputs = sender.capture("built").await.outputs;
    let body = vec![0; 100 << 10].into();
    let result = Envelope { outputs: Some(outputs), body, ..message(None, "result") };
    let digest = sender.mailbox().stage(&result).await.unwrap();
    let _ = sender.mailbox().swap(&[Move::create(branch.clone(), digest)]).await;
    let files: Vec<_> = bucket.keys().into_iter().filter(|key| key.starts_with("files/")).collect();
    assert_eq!(files.len(), 4, "the message, the parcel and its two parts");
    for key in files {
        let (honest, reader) = (bucket.get(&key, 1 << 20).await.unwrap().unwrap(), bucket.node());
        let _ = bucket.put(&key, b"{}".into(), Condition::Always).await;
        let fetched = reader.mailbox().fetch(&branch, &[]).await;
        assert_eq!(fetched.is_err(), key.ends_with(&digest.to_string()), "{key}");
        assert!(!reader.has(outputs).await, "{key}");
        let _ = bucket.put(&key, honest.bytes, Condition::Always).await;
        reader.mailbox().fetch(&branch, &[]).await.unwrap();
        assert!(reader.has(outputs).await, "{key}");
    }
}

#[tokio::test]
async fn a_long_chain_of_any_sizes_reaches_a_newcomer_whole_and_a_short_one_needs_no_folder() {
    let (bucket, branch) = (Memory::default(), BranchName::new("dispat-worker-a"));
    let (writers, mut rng) = ([bucket.node(), bucket.node()], fastrand::Rng::with_seed(1));
    let (mut chain, mut tip) = (Vec::new(), None);
    for at in 0..60 {
        let size = if at < 12 { 600 } else { [600, 600, 40 << 10, 100 << 10][rng.usize(..4)] };
        let writer = writers[rng.usize(..2)].mailbox();
        assert_eq!(writer.fetch_tip(&branch, &[]).await, Ok(tip));
        let envelope = Envelope { body: vec![at; size].into(), ..message(tip, "beat") };
        let digest = writer.stage(&envelope).await.unwrap();
        let one = Move { branch: branch.clone(), expected: tip, new: Some(digest) };
        assert_eq!(writer.swap(&[one]).await, [WriteOutcome::Landed]);
        tip = Some(digest);
        chain.push((digest, envelope));
        assert_eq!(bucket.keys().len() == 1, at < 8);

        let newcomer = bucket.node();
        assert_eq!(newcomer.mailbox().fetch(&branch, &[]).await, Ok(tip));
        for (digest, envelope) in &chain {
            assert_eq!(
                newcomer.mailbox().open(*digest, usize::MAX).await,
                Ok(Ok(envelope.clone()))
            );
        }
    }
}

#[tokio::test]
async fn files_without_a_branch_go_after_a_day_and_those_of_a_branch_stay() {
    let bucket = Memory::default();
    let node = bucket.node();
    let (mailbox, state) = (node.mailbox(), node.capture("source").await.state);
    let _ = mailbox.swap(&[Move::create("dispat-worker-kept".into(), state)]).await;
    for key in ["files/dispat-worker-killed/part", "files/of-somebody-else"] {
        let _ = bucket.put(key, b"source".into(), Condition::Always).await;
    }
    let mut expected = bucket.keys();
    let first = mailbox.stage(&message(None, "assignment")).await.unwrap();
    for is_over_a_day in [false, true] {
        *bucket.now.lock().unwrap() += Duration::from_hours(13);
        let _ = mailbox.swap(&[Move::create("dispat-worker-run".into(), first)]).await;
        mailbox.list("dispat-worker-").await.unwrap();
        let _ = mailbox.swap(&[Move::delete("dispat-worker-run".into(), first)]).await;
        expected.retain(|key| !(is_over_a_day && key.contains("killed")));
        let kept: Vec<_> = bucket.keys().into_iter().filter(|key| !key.ends_with("-run")).collect();
        assert_eq!(kept, expected);
    }
}
