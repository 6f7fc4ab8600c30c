//! The leases and locks of one run, over all of its repositories.
//!
//! They are taken in the order of the repositories' names and returned in reverse.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use super::authorization::Publishers;
use super::claim::Claim;
use super::{Authorization, Holder, LockError, LockErrorKind, Owner, Publisher};
use crate::base::{
    Digest, Environment, Interrupt, ObjectId, RemoteName, RepositoryName, catch_panic,
};
use crate::model::workspace::Repository;
use crate::ports::{Clock, LocalLockOutcome, LocalLocks};
use crate::protocols::remote::{Known, Remote};

/// How long one read of the locks vouches for new assignments. A publication waits for a new one.
const RECENTLY: Duration = Duration::from_secs(5);

/// The settings that switch the release lock off. Either is enough.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bypass {
    /// The key in the root configuration file.
    Configuration,
    /// The environment variable.
    Environment,
}

impl Bypass {
    /// The name of the setting.
    pub fn setting(self) -> &'static str {
        match self {
            Self::Configuration => "unsafeDisableLock",
            Self::Environment => "DISPAT_UNSAFE_DISABLE_LOCK",
        }
    }

    /// Those in force for `repository`. Only a value that plainly says so switches the lock off.
    pub(crate) fn in_force(repository: &Repository, environment: &Environment) -> Vec<Self> {
        let variable = environment.get(Self::Environment.setting());
        let is_set = matches!(variable, Some("true" | "True" | "TRUE" | "1"));
        let configured = repository.unsafe_disable_lock.then_some(Self::Configuration);
        configured.into_iter().chain(is_set.then_some(Self::Environment)).collect()
    }
}

/// What happens to a run's locks.
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    /// These repositories are released without a lock, because of these settings.
    Bypassed(&'a [&'a Repository], &'a [Bypass]),
    /// This is in the way, and the run waits for it to go.
    Waiting(&'a LockError),
    /// The lock of this holder, whose run has died, is about to be replaced.
    TakingOver(&'a RemoteName, &'a Holder),
    /// The lock may not be taken over, for this reason.
    NoTakeover(&'a RemoteName, &'a str),
    /// The claim reported a failure, and the remote has it all the same.
    ClaimReadBack(&'a RemoteName),
    /// The lock is this run's.
    Acquired(&'a RemoteName),
    /// `commit.verify` is off, so the lock will not be read before a publication.
    Unverified(&'a RemoteName),
    /// The lock could not be confirmed, and nothing more will be published.
    Lost(&'a LockError),
    /// The delete reported a failure, and the lock is gone all the same.
    ReturnReadBack(&'a RemoteName),
    /// The lock has been given back.
    Returned(&'a RemoteName),
    /// The lock could not be given back, or was no longer this run's.
    NotReturned(&'a LockError),
}

/// Hears each event, with the repository that it concerns if it concerns one.
type Listener<'a> = dyn Fn(Option<&Repository>, Event<'_>) + 'a;

pub(crate) struct Locks<'a> {
    leases: &'a dyn LocalLocks,
    emit: &'a Listener<'a>,
    leased: RefCell<Vec<&'a Repository>>,
    claimed: RefCell<Vec<(&'a Repository, Claim<'a>)>>,
    unreturned: RefCell<Vec<LockError>>,
    loss: OnceCell<LockError>,
    lost: Interrupt,
    /// When the last successful read for an assignment was started.
    confirmed: futures::lock::Mutex<Option<Duration>>,
    publishers: RefCell<BTreeMap<RepositoryName, Publishers>>,
}

impl<'a> Locks<'a> {
    pub(crate) fn new(leases: &'a dyn LocalLocks, emit: &'a Listener<'a>) -> Self {
        Self {
            leases,
            emit,
            leased: RefCell::default(),
            claimed: RefCell::default(),
            unreturned: RefCell::default(),
            loss: OnceCell::new(),
            lost: Interrupt::default(),
            confirmed: futures::lock::Mutex::default(),
            publishers: RefCell::default(),
        }
    }

    /// Keeps other runs on this machine out, whether or not the lock is bypassed.
    pub(crate) async fn lease(&self, repository: &'a Repository) -> Result<(), LockError> {
        let kind = match self.leases.take_lease(repository).await {
            Ok(LocalLockOutcome::Taken) => {
                self.leased.borrow_mut().push(repository);
                return Ok(());
            }
            Ok(LocalLockOutcome::Held(holder)) => LockErrorKind::ActiveHere(holder),
            Err(error) => LockErrorKind::NoLease(error),
        };
        Err(LockError::new(&repository.commit.remote, kind))
    }

    /// Says once which of `repositories` go without a lock.
    pub(crate) fn warn_of_bypass(&self, repositories: &[Repository], environment: &Environment) {
        let in_force = |repository| Bypass::in_force(repository, environment);
        let bypassed: Vec<_> = repositories.iter().filter(|it| !in_force(it).is_empty()).collect();
        if let Some(settings) = bypassed.iter().copied().map(in_force).max_by_key(Vec::len) {
            (self.emit)(None, Event::Bypassed(&bypassed, &settings));
        }
    }

    /// Keeps every other run out of `repository`, with a lock that says `message`. It replaces the
    /// lock `over`, and no other.
    pub(crate) async fn lock(
        &self,
        repository: &'a Repository,
        remote: Remote<'a>,
        (owner, message): (&Owner, &str),
        over: Option<ObjectId>,
    ) -> Result<(), LockError> {
        let mut claim = Claim::stage(remote, owner.attempt(), message).await?;
        // Noted before it is sent, so that it is given back even if sending it panics.
        self.claimed.borrow_mut().push((repository, claim.clone()));
        let taken = claim.take(over).await;
        self.claimed.borrow_mut().pop();
        let known = taken?;
        claim.has_landed = true;
        self.claimed.borrow_mut().push((repository, claim.clone()));
        if known == Known::ByReadingBack {
            (self.emit)(Some(repository), Event::ClaimReadBack(claim.remote.name));
        }
        (self.emit)(Some(repository), Event::Acquired(claim.remote.name));
        if !repository.commit.verify {
            (self.emit)(Some(repository), Event::Unverified(claim.remote.name));
        }
        Ok(())
    }

    /// Whether this run took the lock of `repository`.
    pub(crate) fn covers(&self, repository: &Repository) -> bool {
        self.claimed.borrow().iter().any(|(locked, _)| locked.name == repository.name)
    }

    /// Why this run may publish nothing more, once that is so.
    pub(crate) fn loss(&self) -> Option<&LockError> {
        self.loss.get()
    }

    /// Ends when there is a [loss](Self::loss).
    pub(crate) async fn lost(&self) {
        self.lost.raised().await;
    }

    /// Identifies this acquisition of the locks among all others.
    pub(crate) fn generation(&self) -> Digest {
        let claimed = self.claimed.borrow();
        let line = |(repository, claim): &(&Repository, Claim<'_>)| {
            format!("{}={}\n", repository.name, claim.object())
        };
        let mut lines: Vec<_> = claimed.iter().map(line).collect();
        lines.sort();
        Digest::of(lines.concat())
    }

    /// Reads the locks unless that has just been done. It is enough for work that can be thrown away.
    pub(crate) async fn confirm_recently(&self, clock: &dyn Clock) -> Result<(), &LockError> {
        let mut confirmed = self.confirmed.lock().await;
        let now = clock.elapsed();
        if confirmed.is_none_or(|at| now.saturating_sub(at) > RECENTLY) {
            drop(self.authorize().await?);
            *confirmed = Some(now);
        }
        self.loss().map_or(Ok(()), Err)
    }

    /// Hands `authorization` to another machine.
    pub(crate) fn delegate(
        &self,
        authorization: Authorization,
        repository: &Repository,
    ) -> Publisher {
        Publisher::new(authorization, self.publishers_into(repository))
    }

    fn publishers_into(&self, repository: &Repository) -> Publishers {
        self.publishers.borrow_mut().entry(repository.name.clone()).or_default().clone()
    }

    /// Notes that another run has written to the ledger of `repository`. It is as good as a lost lock.
    pub(crate) fn give_way(&self, repository: &Repository) {
        self.lose(repository, LockError::new(&repository.commit.remote, LockErrorKind::Overtaken));
    }

    fn lose(&self, repository: &Repository, error: LockError) {
        if self.loss().is_none() {
            (self.emit)(Some(repository), Event::Lost(self.loss.get_or_init(|| error)));
            self.lost.raise();
        }
    }

    /// Reads every lock from its remote. One failure refuses this publication and all later ones.
    pub(crate) async fn authorize(&self) -> Result<Authorization, &LockError> {
        let claimed = self.claimed.borrow().clone();
        for (repository, claim) in claimed.iter().filter(|(repository, _)| repository.commit.verify)
        {
            if self.loss().is_none()
                && let Err(error) = claim.confirm().await
            {
                self.lose(repository, error);
            }
        }
        // Asked last: another publication may have found a loss while this one was reading.
        self.loss().map_or_else(|| Ok(Authorization::new()), Err)
    }

    /// The same for `count` publications, all of which were waiting before this call.
    pub(crate) async fn authorize_each(
        &self,
        count: usize,
    ) -> Result<Vec<Authorization>, &LockError> {
        drop(self.authorize().await?);
        Ok(std::iter::repeat_with(Authorization::new).take(count).collect())
    }

    /// Gives back the locks, and says which of those that the run has ever had could not be returned.
    /// One that fails does not strand the others.
    pub(crate) async fn give_back(&self) -> Vec<LockError> {
        for (repository, claim) in self.claimed.take().into_iter().rev() {
            let returned = match self.publishers_into(repository).get() {
                0 => catch_panic(claim.give_back()).await,
                _ => Ok(Err(claim.retained())),
            };
            let emit = |event: Event<'_>| (self.emit)(Some(repository), event);
            match returned.unwrap_or_else(|panic| Err(claim.not_returned(panic.to_string()))) {
                Ok(Known::ByAnswer) => emit(Event::Returned(claim.remote.name)),
                Ok(Known::ByReadingBack) => emit(Event::ReturnReadBack(claim.remote.name)),
                Err(error) => {
                    emit(Event::NotReturned(&error));
                    self.unreturned.borrow_mut().push(error);
                }
            }
        }
        self.unreturned.borrow().clone()
    }

    /// Lets other runs on this machine in.
    pub(crate) async fn return_leases(&self) {
        for repository in self.leased.take().into_iter().rev() {
            // The end of the process frees it in any case.
            let _ = catch_panic(self.leases.return_lease(repository)).await;
        }
    }
}
