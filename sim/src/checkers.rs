//! The invariants. They are judged from what happened in the world, never from what a run believes.
//!
//! A checker is part of a search's state. It forgets what can no longer matter, so that executions
//! with the same future are explored once.

mod deadlock;
mod exclusion;
mod leases;
mod ledger;
mod pool;
mod promise;
mod publication;
mod recovery;
mod review;

use crate::effect::Effect;
use crate::named_enum::named_enum;
use crate::setup::{Role, Setup};
use crate::shared::Shared;
use crate::world::World;

named_enum! {
    /// A promise.
    Invariant {
        /// No run deletes or replaces another's lock.
        OwnLockOnly = "own-lock-only",
        /// A lock that is left behind has been reported, unless its owner died.
        LeftLockReported = "left-lock-reported",
        /// A run makes no request while another on its machine has the lease.
        LeaseFirst = "lease-first",
        /// A run plans, runs commands and pushes records only between taking the lock and returning it.
        LockFirst = "lock-first",
        /// Each publication follows a read of its own that found the run's lock.
        OwnershipRead = "ownership-read",
        /// No two runs publish at once, unless an operator has cleared the lock of one.
        OnePublisher = "one-publisher",
        /// No two runs that name their repositories in one order each want a lock that the other has.
        NoDeadlock = "no-deadlock",
        /// A run holds no lock while it waits for one.
        WaitsWithoutLocks = "waits-without-locks",
        /// Providers are published before their consumers.
        ProvidersFirst = "providers-first",
        /// No tag exists without its publication.
        TagFollowsPublication = "tag-follows-publication",
        /// A tag that packages share has the version of each of them in the registry.
        TagCoversMembers = "tag-covers-members",
        /// A run starts the publication of a version at most once.
        OneAttempt = "one-attempt",
        /// No run publishes a version whose tag the remote had when the run took the lock.
        TaggedStaysPublished = "tagged-stays-published",
        /// A run that ends has recorded each publication that it saw succeed, or says that it has not.
        RecordedOrReported = "recorded-or-reported",
        /// Every run that is not killed ends, and with a report.
        RunsEnd = "runs-end",
        /// After recovery a fresh run succeeds, and all that is owed has been published.
        OwedIsPublished = "owed-is-published",
        /// A worker publishes only on a `go` that is unused, unexpired and has just been read again.
        LiveGo = "live-go",
        /// No node runs more than its capacity, and no run gives it more.
        WithinCapacity = "within-capacity",
        /// A run does not unlock while a worker that it has authorized may yet publish.
        UnfencedKeepsLock = "unfenced-keeps-lock",
        /// No node installs a file that no build has written.
        VerifiedInstall = "verified-install",
        /// A tag on the remote is on the source that was built, or on the release commit over that.
        TagOnSource = "tag-on-source",
        /// A run moves no tag that another has pushed since it lost its lock.
        TagStays = "tag-stays",
        /// No run writes `started` for a version that the ledger has held as `published`.
        NeverStartedAgain = "never-started-again",
        /// A run whose lock has been taken over has no `started` entry from then on.
        TakeoverFences = "takeover-fences",
        /// No run replaces or frees a lease of another's that has not lapsed by its own clock.
        OneOwner = "one-owner",
        /// Each acquisition of a named lock has a larger fencing number than all before.
        FenceGrows = "fence-grows",
        /// A record says `running` only once its run has had a lease.
        LeaseBeforeRecord = "lease-before-record",
        /// A holder that has been refused starts nothing more.
        RefusedStops = "refused-stops",
        /// No version reaches the registry twice. It takes the ledger, and `verifyPublish` or `onUnknown: refuse`.
        SinglePublication = "single-publication",
        /// No publication is started again while its outcome is unknown.
        NoRetryInDoubt = "no-retry-in-doubt",
        /// No version is published from two different sources.
        OneSource = "one-source",
        /// Under review, a version is published only from the commit that merged it, with the source that its proposal had.
        OnlyReviewed = "only-reviewed",
        /// No run publishes a merged version that a later merge had replaced when the run took the lock.
        ReplacedStaysOut = "replaced-stays-out",
        /// No run replaces a proposal with one that was planned from an older commit.
        NewerProposalStays = "newer-proposal-stays",
    }
}

/// A broken promise.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    /// Which.
    pub invariant: Invariant,
    /// How.
    pub detail: String,
}

impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.invariant, self.detail)
    }
}

pub(crate) type Verdict = Result<(), Violation>;

/// Ends the function with a violation of `$invariant` unless `$holds`.
macro_rules! require {
    ($holds:expr, $invariant:ident, $($detail:tt)*) => {
        if !$holds {
            let invariant = $crate::checkers::Invariant::$invariant;
            return Err($crate::checkers::Violation { invariant, detail: format!($($detail)*) });
        }
    };
}

use require;

/// The surroundings of an effect.
#[derive(Clone, Copy)]
pub(crate) struct Situation<'a> {
    pub(crate) setup: &'a Setup,
    /// The world once the move that had the effect is made.
    pub(crate) world: &'a World,
}

#[derive(Clone, Hash)]
pub(crate) struct Checkers {
    /// One for the lock of each repository.
    exclusion: Vec<exclusion::Exclusion>,
    deadlock: Shared<deadlock::Waits>,
    publication: publication::Publications,
    pool: Shared<pool::Pool>,
    ledger: ledger::Ledger,
    promise: promise::Promise,
    leases: leases::Leases,
    review: review::Review,
}

impl Checkers {
    pub(crate) fn new(setup: &Setup) -> Self {
        let exclusion = setup.repositories().map(|it| exclusion::Exclusion::new(setup, it));
        Self {
            exclusion: exclusion.collect(),
            deadlock: Shared::default(),
            publication: publication::Publications::new(setup),
            pool: Shared::default(),
            ledger: ledger::Ledger::default(),
            promise: promise::Promise::default(),
            leases: leases::Leases::default(),
            review: review::Review::default(),
        }
    }

    pub(crate) fn observe(&mut self, situation: Situation<'_>, effect: &Effect) -> Verdict {
        let setup = situation.setup;
        if setup.remote_state.has_heartbeats() {
            self.leases.observe(situation, effect)?;
        }
        if !setup.releases() {
            return recovery::observe(situation, effect);
        }
        if setup.review.is_some() {
            self.review.observe(situation, effect)?;
        }
        self.ledger.observe(situation, effect)?;
        if setup.keeps_the_promise() {
            self.promise.observe(situation, effect)?;
        }
        if setup.pool.is_some() {
            if let Effect::Asked(pid, request) = effect
                && let Some(package) = self.pool.authorizes(request)
            {
                self.exclusion[0].authorize(setup, *pid, package)?;
            }
            self.pool.edit().observe(situation, effect)?;
            if effect.pid().is_some_and(|pid| setup.role(pid) == Role::Worker) {
                // What a worker publishes counts as its run's.
                let theirs = effect.on_behalf(|pid, request| self.pool.principal(pid, request));
                return theirs
                    .map_or(Ok(()), |effect| self.publication.observe(situation, &effect));
            }
        }
        self.publication.observe(situation, effect)?;
        self.exclusion.iter_mut().try_for_each(|lock| lock.observe(situation, effect))?;
        if !setup.fleets.is_empty() {
            self.deadlock.edit().observe(setup, effect)?;
        }
        recovery::observe(situation, effect)
    }
}

pub(crate) use recovery::conclude;
