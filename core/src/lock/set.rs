//! The leases and locks of one run, over all of its repositories.
//!
//! They are taken in the order of the repositories' names and returned in reverse, so that two runs
//! with repositories in common cannot each hold what the other needs.

use std::cell::{Cell, OnceCell, RefCell};
use std::time::Duration;

use super::claim::{Claim, Known};
use super::{Fault, FaultKind, Owner};
use crate::digest::Digest;
use crate::environment::Environment;
use crate::interrupt::Interrupt;
use crate::mask::Mask;
use crate::name::RemoteName;
use crate::panic::contained;
use crate::ports::{Clock, LeaseOutcome, Leases};
use crate::remote::Remote;
use crate::workspace::Repository;

/// How long one read of the locks vouches for new assignments. A publication always has its own.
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
        let by_variable = matches!(
            environment.get(Self::Environment.setting()),
            Some("true" | "True" | "TRUE" | "1")
        );
        let settings = [
            (Self::Configuration, repository.unsafe_disable_lock),
            (Self::Environment, by_variable),
        ];
        settings.into_iter().filter_map(|(bypass, is_set)| is_set.then_some(bypass)).collect()
    }
}

/// What happens to a run's locks.
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    /// These repositories are released without a lock, because of these settings.
    Bypassed(&'a [&'a Repository], &'a [Bypass]),
    /// The claim reported a failure, and the remote has it all the same.
    ClaimReadBack(&'a RemoteName),
    /// The lock is this run's.
    Acquired(&'a RemoteName),
    /// `commit.verify` is off, so the lock will not be read before a publication.
    Unverified(&'a RemoteName),
    /// The lock could not be confirmed, and nothing more will be published.
    Lost(&'a Fault),
    /// The delete reported a failure, and the lock is gone all the same.
    ReturnReadBack(&'a RemoteName),
    /// The lock has been given back.
    Returned(&'a RemoteName),
    /// The lock could not be given back, or was no longer this run's.
    NotReturned(&'a Fault),
}

/// Leave to start one publication.
#[must_use]
pub(crate) struct Authorization(());

/// A publication on another machine. Until that is known to have stopped, the locks are not returned,
/// so a run that loses track of it in any way keeps them.
#[must_use]
pub(crate) struct Publisher<'l>(&'l Cell<usize>);

impl Publisher<'_> {
    pub(crate) fn has_stopped(self) {
        self.0.update(|publishers| publishers - 1);
    }
}

pub(crate) struct Locks<'a> {
    leases: &'a dyn Leases,
    emit: &'a dyn Fn(Event<'_>),
    leased: RefCell<Vec<&'a Repository>>,
    claimed: RefCell<Vec<(&'a Repository, Claim<'a>)>>,
    loss: OnceCell<Fault>,
    lost: Interrupt,
    /// When the last successful read for an assignment was started.
    confirmed: futures::lock::Mutex<Option<Duration>>,
    publishers: Cell<usize>,
}

impl<'a> Locks<'a> {
    pub(crate) fn new(leases: &'a dyn Leases, emit: &'a dyn Fn(Event<'_>)) -> Self {
        Self {
            leases,
            emit,
            leased: RefCell::default(),
            claimed: RefCell::default(),
            loss: OnceCell::new(),
            lost: Interrupt::default(),
            confirmed: futures::lock::Mutex::default(),
            publishers: Cell::new(0),
        }
    }

    /// Keeps other runs on this machine out, whether or not the lock is bypassed.
    pub(crate) async fn lease(&self, repository: &'a Repository) -> Result<(), Fault> {
        let kind = match self.leases.take_lease(repository).await {
            Ok(LeaseOutcome::Taken) => {
                self.leased.borrow_mut().push(repository);
                return Ok(());
            }
            Ok(LeaseOutcome::Held(holder)) => FaultKind::ActiveHere(holder),
            Err(error) => FaultKind::NoLease(error),
        };
        Err(Fault::new(&repository.commit.remote, kind))
    }

    /// Keeps every other run out of the repositories that do not bypass the lock.
    pub(crate) async fn lock(
        &self,
        repositories: impl Iterator<Item = (&'a Repository, Remote<'a>)>,
        owner: &Owner,
        environment: &Environment,
        mask: &Mask,
    ) -> Result<(), Fault> {
        let (mut bypassed, mut settings) = (Vec::new(), Vec::new());
        for (repository, remote) in repositories {
            let in_force = Bypass::in_force(repository, environment);
            if in_force.is_empty() {
                let message = owner.message(remote.clock.now(), environment, mask);
                self.take(repository, Claim::stage(remote, owner.attempt(), &message).await?)
                    .await?;
            } else {
                bypassed.push(repository);
                settings = std::cmp::max_by_key(settings, in_force, Vec::len);
            }
        }
        if !bypassed.is_empty() {
            (self.emit)(Event::Bypassed(&bypassed, &settings));
        }
        Ok(())
    }

    async fn take(&self, repository: &'a Repository, mut claim: Claim<'a>) -> Result<(), Fault> {
        // Noted before it is sent, so that it is given back even if sending it panics.
        self.claimed.borrow_mut().push((repository, claim.clone()));
        let taken = claim.take().await;
        self.claimed.borrow_mut().pop();
        let known = taken?;
        claim.has_landed = true;
        self.claimed.borrow_mut().push((repository, claim.clone()));
        if known == Known::ByReadingBack {
            (self.emit)(Event::ClaimReadBack(claim.remote.name));
        }
        (self.emit)(Event::Acquired(claim.remote.name));
        if !repository.commit.verify {
            (self.emit)(Event::Unverified(claim.remote.name));
        }
        Ok(())
    }

    /// Whether this run took the lock of `repository`.
    pub(crate) fn covers(&self, repository: &Repository) -> bool {
        self.claimed.borrow().iter().any(|(locked, _)| locked.name == repository.name)
    }

    /// Why this run may publish nothing more, once that is so.
    pub(crate) fn loss(&self) -> Option<&Fault> {
        self.loss.get()
    }

    /// Ends when there is a [loss](Self::loss).
    pub(crate) async fn lost(&self) {
        self.lost.raised().await;
    }

    /// What tells this tenure of the locks from every other.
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
    pub(crate) async fn confirm_recently(&self, clock: &dyn Clock) -> Result<(), &Fault> {
        let mut confirmed = self.confirmed.lock().await;
        let now = clock.elapsed();
        if confirmed.is_none_or(|at| now.saturating_sub(at) > RECENTLY) {
            let Authorization(()) = self.authorize().await?;
            *confirmed = Some(now);
        }
        self.loss().map_or(Ok(()), Err)
    }

    /// Hands `_leave` to another machine.
    pub(crate) fn delegate(&self, _leave: Authorization) -> Publisher<'_> {
        self.publishers.update(|publishers| publishers + 1);
        Publisher(&self.publishers)
    }

    /// Reads every lock from its remote. One failure refuses this publication and all later ones.
    pub(crate) async fn authorize(&self) -> Result<Authorization, &Fault> {
        let claimed = self.claimed.borrow().clone();
        for (_, claim) in claimed.iter().filter(|(repository, _)| repository.commit.verify) {
            if self.loss().is_none()
                && let Err(fault) = claim.confirm().await
                && self.loss().is_none()
            {
                (self.emit)(Event::Lost(self.loss.get_or_init(|| fault)));
                self.lost.raise();
            }
        }
        // Asked last: another publication may have found a loss while this one was reading.
        self.loss().map_or(Ok(Authorization(())), Err)
    }

    /// Gives back whatever was taken. One lock that fails does not strand the others.
    pub(crate) async fn give_back(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        for (_, claim) in self.claimed.take().into_iter().rev() {
            let returned = match self.publishers.get() {
                0 => contained(claim.give_back()).await,
                _ => Ok(Err(claim.retained())),
            };
            match returned.unwrap_or_else(|panic| Err(claim.not_returned(panic.to_string()))) {
                Ok(Known::ByAnswer) => (self.emit)(Event::Returned(claim.remote.name)),
                Ok(Known::ByReadingBack) => (self.emit)(Event::ReturnReadBack(claim.remote.name)),
                Err(fault) => {
                    (self.emit)(Event::NotReturned(&fault));
                    faults.push(fault);
                }
            }
        }
        for repository in self.leased.take().into_iter().rev() {
            // The end of the process frees it in any case.
            let _ = contained(self.leases.return_lease(repository)).await;
        }
        faults
    }
}
