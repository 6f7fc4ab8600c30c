//! The requests that each answer leads to. Races between runs are the simulator's part.

#![expect(clippy::result_large_err, reason = "unboxed faults read better in an assertion")]

use std::cell::RefCell;
use std::time::Duration;

use async_trait::async_trait;
use futures::executor::block_on;
use mockall::{Sequence, mock};

use super::claim::Claim;
use super::operator::break_lock;
use super::*;
use crate::base::{Environment, Mask, ObjectId, RemoteName, RepositoryName};
use crate::model::workspace::Repository;
use crate::ports::{
    Clock, Entry, Listed, LocalLockOutcome, LocalLocks, Rejection, RemoteError, RemoteRefs,
    ShellError, Swap, Timestamp, WriteOutcome,
};
use crate::protocols::remote::{Known, Remote};

mock! {
    Store {
        fn read(&self) -> Result<Option<Entry>, RemoteError>;
        fn swap(&self, swap: &Swap) -> WriteOutcome;
    }
}

#[async_trait]
impl RemoteRefs for MockStore {
    async fn stage(&self, _: &RefName, _: &str) -> Result<Entry, RemoteError> {
        Ok(own())
    }

    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        assert_eq!(*name, lock_ref());
        self.read()
    }

    async fn list(&self, _: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        unreachable!("the lock is read by name")
    }

    async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
        swaps.iter().map(|swap| self.swap(swap)).collect()
    }
}

/// A machine where no time passes and every lease is free.
struct Machine;

#[async_trait]
impl Clock for Machine {
    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }

    async fn sleep(&self, _: Duration) {}
}

#[async_trait]
impl LocalLocks for Machine {
    async fn take_lease(&self, _: &Repository) -> Result<LocalLockOutcome, ShellError> {
        Ok(LocalLockOutcome::Taken)
    }

    async fn return_lease(&self, _: &Repository) {}
}

/// A request that must come next, with its answer.
enum Call {
    Create(WriteOutcome),
    /// A delete under a lease on this entry.
    Delete(Entry, WriteOutcome),
    Read(Option<Entry>),
    FailedRead,
}

use Call::{Create, Delete, FailedRead, Read};
use WriteOutcome::Landed;

const STALE: WriteOutcome = WriteOutcome::Rejected(Rejection::Stale);

fn lost() -> WriteOutcome {
    WriteOutcome::Unknown(RemoteError::Unreachable("reset".into()))
}

fn entry(byte: u8, document: &str) -> Entry {
    Entry { revision: ObjectId::from([byte; 32]), document: document.into() }
}

fn own() -> Entry {
    entry(1, "attempt mine")
}

fn other() -> Entry {
    entry(2, "host ci-2\nattempt theirs")
}

/// A store that expects exactly `calls`, in order.
fn store(calls: impl IntoIterator<Item = Call>) -> MockStore {
    let (mut store, mut order) = (MockStore::new(), Sequence::new());
    for call in calls {
        let (swap, outcome) = match call {
            Create(outcome) => (Swap::create(lock_ref(), own()), outcome),
            Delete(entry, outcome) => (Swap::delete(lock_ref(), entry.revision), outcome),
            Read(found) => {
                store.expect_read().once().in_sequence(&mut order).return_const(Ok(found));
                continue;
            }
            FailedRead => {
                let failure = Err(RemoteError::Unreachable("timed out".into()));
                store.expect_read().once().in_sequence(&mut order).return_const(failure);
                continue;
            }
        };
        store
            .expect_swap()
            .withf(move |sent| *sent == swap)
            .once()
            .in_sequence(&mut order)
            .return_const(outcome);
    }
    store
}

fn remote<'a>(name: &'a RemoteName, refs: &'a MockStore) -> Remote<'a> {
    Remote { name, refs, clock: &Machine, timeout: Duration::from_secs(15) }
}

/// Runs `step` on a claim, and reduces a fault to its kind and whether it strands the lock.
fn with_claim<T>(
    calls: impl IntoIterator<Item = Call>,
    step: impl AsyncFnOnce(&Claim<'_>) -> Result<T, LockError>,
) -> Result<T, (LockErrorKind, bool)> {
    let (name, store) = ("origin".into(), store(calls));
    let result = block_on(async {
        step(&Claim::stage(remote(&name, &store), "mine".into(), "").await?).await
    });
    result.map_err(|error| (*error.kind, error.stranded.is_some()))
}

fn take(calls: impl IntoIterator<Item = Call>) -> Result<Known, (LockErrorKind, bool)> {
    with_claim(calls, async |claim| claim.take(None).await)
}

fn give_back(calls: impl IntoIterator<Item = Call>) -> Result<Known, (LockErrorKind, bool)> {
    with_claim(calls, async |claim| {
        let mut claim = claim.clone();
        claim.has_landed = true;
        claim.give_back().await
    })
}

fn owner() -> Owner {
    Owner { run: "5eed".into(), host: "ci-1".into(), pid: 42, is_distributed: false }
}

#[test]
fn a_claim_that_reads_back_as_its_own_has_landed_whatever_was_answered() {
    assert_eq!(take([Create(Landed)]), Ok(Known::ByAnswer));
    assert_eq!(
        take([Create(lost()), FailedRead, FailedRead, Read(Some(own()))]),
        Ok(Known::ByReadingBack)
    );
    assert_eq!(take([Create(STALE), Read(Some(own()))]), Ok(Known::ByReadingBack));
}

#[test]
fn another_lock_is_named_and_left_alone() {
    let held = LockErrorKind::Held(Some(Holder::of(&other())));
    assert_eq!(take([Create(STALE), Read(Some(other()))]), Err((held.clone(), false)));
    assert_eq!(take([Create(lost()), Read(Some(other()))]), Err((held, true)));
}

#[test]
fn a_claim_of_unknown_fate_is_withdrawn_under_a_lease_and_named_unless_that_worked() {
    let unreachable = || LockErrorKind::Unreachable("reset".into());
    assert_eq!(
        take([Create(lost()), Read(None), Delete(own(), STALE)]),
        Err((unreachable(), true))
    );
    assert_eq!(
        take([Create(lost()), Read(None), Delete(own(), Landed)]),
        Err((unreachable(), false))
    );
    assert_eq!(
        take([Create(lost()), FailedRead, FailedRead, FailedRead, Delete(own(), lost())]),
        Err((unreachable(), true))
    );
}

#[test]
fn a_refusal_by_policy_is_not_called_held() {
    let no = || WriteOutcome::Rejected(Rejection::Policy("read-only token".into()));
    let forbidden = LockErrorKind::Forbidden("read-only token".into());
    assert_eq!(take([Create(no()), Read(None), Delete(own(), no())]), Err((forbidden, false)));
    assert_eq!(
        take([Create(STALE), Read(None), Delete(own(), STALE)]),
        Err((LockErrorKind::JustReturned, false))
    );
}

#[test]
fn a_failed_delete_is_read_back_once() {
    let left = || Err((LockErrorKind::NotReturned("reset".into()), true));
    assert_eq!(give_back([Delete(own(), lost()), Read(None)]), Ok(Known::ByReadingBack));
    assert_eq!(give_back([Delete(own(), lost()), Read(Some(own()))]), left());
    assert_eq!(give_back([Delete(own(), lost()), FailedRead]), left());
    let replaced = LockErrorKind::Lost(Some(Holder::of(&other())));
    assert_eq!(give_back([Delete(own(), STALE), Read(Some(other()))]), Err((replaced, false)));
}

#[test]
fn a_claim_that_was_cut_short_is_in_doubt_unless_its_delete_lands() {
    let give_back =
        |outcome| with_claim([Delete(own(), outcome)], async |claim| claim.give_back().await);
    assert_eq!(give_back(Landed), Ok(Known::ByAnswer));
    assert!(matches!(give_back(STALE), Err((LockErrorKind::NotReturned(_), true))));
}

#[test]
fn each_publication_needs_a_read_of_its_own_until_one_fails() {
    let calls =
        [Create(Landed), Read(Some(own())), Read(Some(own())), FailedRead, FailedRead, FailedRead];
    let (repository, store) = (Repository::default(), store(calls));
    let (locks, remote) =
        (Locks::new(&Machine, &|_, _| {}), remote(&repository.commit.remote, &store));
    block_on(locks.lock(&repository, remote, (&owner(), ""), None)).unwrap();
    let answers = [(); 4].map(|()| block_on(locks.authorize()).is_ok());
    assert_eq!(answers, [true, true, false, false]);
}

#[test]
fn locks_go_back_in_reverse_and_past_one_that_fails() {
    let repositories = ["a", "b", "c"].map(|name| {
        let mut repository =
            Repository { name: RepositoryName::new(name), ..Repository::default() };
        repository.commit.remote = name.into();
        repository
    });
    let stores = [
        store([Create(Landed), Delete(own(), Landed)]),
        store([Create(Landed), Delete(own(), lost()), FailedRead]),
        store([Create(STALE), Read(Some(other()))]),
    ];
    let seen = RefCell::new(Vec::new());
    let note = |_: Option<&Repository>, event: Event<'_>| match event {
        Event::Returned(remote) => seen.borrow_mut().push(format!("returned {remote}")),
        Event::NotReturned(error) => seen.borrow_mut().push(format!("stranded {}", error.remote)),
        _ => {}
    };
    let locks = Locks::new(&Machine, &note);
    let refusal = repositories.iter().zip(&stores).try_for_each(|(repository, store)| {
        block_on(locks.lock(
            repository,
            remote(&repository.commit.remote, store),
            (&owner(), ""),
            None,
        ))
    });
    let refusal = refusal.unwrap_err();
    assert_eq!(refusal.remote.as_str(), "c");
    assert_eq!(block_on(locks.give_back()).len(), 1);
    assert_eq!(*seen.borrow(), ["stranded b", "returned a"]);
}

#[test]
fn the_message_keeps_one_fact_to_a_line_and_no_credentials() {
    let environment = Environment::from_iter([
        ("GITHUB_ACTOR", "bot\nrun forged"),
        ("CI_JOB_URL", "https://ci:pw@ci.example/jobs/7"),
    ]);
    let message =
        owner().message(Timestamp::UNIX_EPOCH, None, &environment, &Mask::new(&environment));
    insta::assert_snapshot!(message, @"
    dispat release lock

    host ci-1
    pid 42
    at 1970-01-01T00:00:00.000000Z
    attempt dispat-release-lock-attempt-5eed
    lease 5eed
    actor bot run forged
    url https://ci.example/jobs/7
    format 1
    ");
    let holder = Holder::of(&entry(1, &message));
    assert_eq!(
        (holder.pid, holder.since, holder.distributed_run),
        (Some(42), Some(Timestamp::UNIX_EPOCH), None)
    );
}

#[test]
fn an_id_that_is_not_safe_to_paste_gives_way_to_the_object() {
    assert_eq!(Holder::of(&other()).id(), "theirs");
    assert_eq!(Holder::of(&entry(0xab, "attempt $(reboot)")).id(), "ab".repeat(32));
}

#[test]
fn only_the_named_lock_is_broken() {
    let broken =
        |id, calls: Vec<Call>| block_on(break_lock(&remote(&"origin".into(), &store(calls)), id));
    let holder = || Box::new(Holder::of(&other()));
    assert_eq!(broken("theirs", vec![Read(None)]), Ok(Broken::AlreadyFree));
    assert_eq!(broken("mine", vec![Read(Some(other()))]), Err(BreakError::Different(holder())));
    let replaced_meanwhile = vec![Read(Some(other())), Delete(other(), STALE), Read(Some(own()))];
    assert_eq!(broken("theirs", replaced_meanwhile), Ok(Broken::Deleted(holder())));
    let still_there = vec![Read(Some(other())), Delete(other(), lost()), Read(Some(other()))];
    assert_eq!(broken("theirs", still_there), Err(BreakError::NotDeleted("reset".into())));
    assert_eq!(
        broken("a", vec![Read(Some(entry(3, "attempt a\nrun 77")))]),
        Err(BreakError::Retained("77".into()))
    );
    assert_eq!(
        broken("a", vec![Read(Some(entry(3, "attempt a\nformat 2")))]),
        Err(BreakError::NewerFormat(2))
    );
}
