//! One run's writes to the ledger of one repository.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use futures::lock::Mutex;

use super::{Attempt, Change, Entry, LedgerDocument, OwedRelease};
use crate::base::{ObjectId, PackageName, Panic, RefName, RemoteName, RunId, TagName, catch_panic};
use crate::model::workspace::StateSettings;
use crate::protocols::remote::{Remote, Written};
use crate::protocols::stored::StoreError;

/// How often a write is made anew over one of another run's.
const ROUNDS: usize = 8;

/// Why a publication may not start.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum StartRefused {
    #[error("another run has written to the ledger")]
    Overtaken,
    #[error("the ledger has that version as published")]
    Published,
    #[error(
        "cannot write the ledger: {0}; nothing is published without it, unless state.ledger is false"
    )]
    Failed(StoreError),
    #[error("the write of the ledger was cut short")]
    CutShort,
}

/// What a ledger reports of its writes.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Event<'a> {
    /// This remote has the ledger of this sequence number.
    Written(&'a RemoteName, u64),
    /// The ledger of this remote lacks the end of a publication.
    NotWritten(&'a RemoteName, &'a StoreError),
    /// A bug has cut a write short.
    Panicked(&'a Panic),
}

pub(crate) struct Ledger<'a> {
    listener: Box<dyn Fn(Event<'_>) + 'a>,
    remote: Remote<'a>,
    name: RefName,
    run: &'a RunId,
    /// Whoever has this lock is writing.
    turn: Mutex<()>,
    /// The ledger as it was last read or written.
    known: RefCell<(Option<ObjectId>, LedgerDocument)>,
    /// The changes that the next write makes.
    due: RefCell<Vec<Change>>,
    /// The `started` entries that have landed ahead of their publications.
    reserved: RefCell<BTreeMap<PackageName, Attempt>>,
    /// Whether a change is due that has to land before the next publication, even a reserved one.
    holds_back_starts: Cell<bool>,
    is_overtaken: Cell<bool>,
    /// Whether a write has had no answer, and nothing has landed since that would keep it out.
    is_in_doubt: Cell<bool>,
}

impl<'a> Ledger<'a> {
    /// Reads the ledger of `remote` for `run`.
    pub(crate) async fn open(
        listener: impl Fn(Event<'_>) + 'a,
        remote: Remote<'a>,
        settings: &StateSettings,
        run: &'a RunId,
    ) -> Result<Self, StoreError> {
        let name = settings.ledger_ref();
        let known = LedgerDocument::read(&remote, &name).await?.into();
        Ok(Self {
            listener: Box::new(listener),
            remote,
            name,
            run,
            turn: Mutex::default(),
            known,
            due: RefCell::default(),
            reserved: RefCell::default(),
            holds_back_starts: Cell::new(false),
            is_overtaken: Cell::new(false),
            is_in_doubt: Cell::new(false),
        })
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        self.known.borrow().1.entries.clone()
    }

    pub(crate) fn owed_releases(&self) -> Vec<OwedRelease> {
        self.known.borrow().1.owed_releases.clone()
    }

    /// Whether another run has been seen to write. This one must then start nothing more.
    pub(crate) fn is_overtaken(&self) -> bool {
        self.is_overtaken.get()
    }

    /// Whether the remote has every publication that this run has written.
    pub(crate) fn is_whole(&self) -> bool {
        let is_publication =
            |change: &Change| matches!(change, Change::Publish(entry) if entry.run == *self.run);
        !self.due.borrow().iter().any(is_publication)
    }

    /// Has the next write take out the publications whose tags are among `pushed`.
    pub(crate) fn retire(&self, pushed: &[TagName]) {
        let mut entries = self.entries();
        entries.extend(self.due.borrow().iter().filter_map(|change| match change {
            Change::Publish(entry) => Some(entry.clone()),
            _ => None,
        }));
        let pushed: BTreeSet<_> = pushed.iter().collect();
        let tagged = entries.into_iter().filter(|entry| pushed.contains(&entry.tag));
        self.due.borrow_mut().extend(tagged.map(Change::Retire));
    }

    /// Leaves `change` to the next write, and asks for none. One that changes nothing costs nothing.
    pub(crate) fn defer(&self, change: Change) {
        self.due.borrow_mut().push(change);
    }

    /// The same for a change that no later publication may overtake.
    pub(crate) fn defer_until_next_start(&self, change: Change) {
        self.defer(change);
        self.holds_back_starts.set(true);
    }

    /// Sees to it that each of `attempts` is `started`, which alone allows its publication. That takes
    /// one write, which also reserves the attempts `ahead`, or none if they are all reserved.
    pub(crate) async fn start(
        &self,
        attempts: &[&Attempt],
        ahead: Vec<Attempt>,
    ) -> Vec<Result<(), StartRefused>> {
        let is_reserved = |attempt: &Attempt| {
            let reservation = self.reserved.borrow_mut().remove(&attempt.entry.package);
            reservation.is_some_and(|it| it.entry == attempt.entry)
        };
        let unreserved = attempts.iter().filter(|it| !is_reserved(it)).count();
        let mut written = Ok(());
        if unreserved > 0 || self.holds_back_starts.get() {
            let _turn = self.turn.lock().await;
            let was_held_back = self.holds_back_starts.take();
            let starts = attempts.iter().copied().chain(&ahead).cloned().map(Change::Start);
            self.due.borrow_mut().extend(starts);
            written = self.write_due().await;
            if written.is_ok() {
                let by_package = ahead.into_iter().map(|it| (it.entry.package.clone(), it));
                self.reserved.borrow_mut().extend(by_package);
            } else {
                self.holds_back_starts.update(|holds| holds || was_held_back);
            }
        }
        let verdict = |attempt: &&Attempt| match &written {
            Err(why) => Err(why.clone()),
            Ok(()) if self.is_overtaken() => Err(StartRefused::Overtaken),
            Ok(()) if self.known.borrow().1.has_published(&attempt.entry) => {
                Err(StartRefused::Published)
            }
            Ok(()) => Ok(()),
        };
        attempts.iter().map(verdict).collect()
    }

    /// Takes back the reservation of `package` now, if it has one.
    pub(crate) async fn cancel_reservation(&self, package: &PackageName) {
        let reservation = self.reserved.borrow_mut().remove(package);
        if let Some(attempt) = reservation {
            self.write(Change::Withdraw(attempt)).await;
        }
    }

    /// Takes back the reservations that were not used, and writes how the other publications have ended.
    pub(crate) async fn close_started(&self) {
        let unused = self.reserved.take().into_values().map(Change::Withdraw);
        self.due.borrow_mut().extend(unused);
        self.flush_ends().await;
    }

    /// Writes all that is due, if the remote has a publication of this run's as `started`.
    pub(crate) async fn flush_ends(&self) {
        let has_started = self.known.borrow().1.started().any(|entry| entry.run == *self.run);
        if has_started || self.is_in_doubt.get() {
            self.flush().await;
        }
    }

    /// Writes `change` now. If that fails it is reported, and goes with the next write.
    pub(crate) async fn write(&self, change: Change) {
        self.defer(change);
        self.flush().await;
    }

    /// Writes all that is due, in one push. An interrupt does not stop this.
    pub(crate) async fn flush(&self) {
        let _turn = self.turn.lock().await;
        // The listener has heard of a failure, and the changes are due again.
        let _ = self.write_due().await;
    }

    /// The caller has the turn.
    async fn write_due(&self) -> Result<(), StartRefused> {
        let changes = self.due.take();
        if changes.is_empty() {
            return Ok(());
        }
        let why = match catch_panic(self.push(&changes)).await {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => {
                (self.listener)(Event::NotWritten(self.remote.name, &error));
                StartRefused::Failed(error)
            }
            Err(panic) => {
                (self.listener)(Event::Panicked(&panic));
                StartRefused::CutShort
            }
        };
        // A start that has failed never happens. Should it have landed, the next write takes it back.
        self.due.borrow_mut().splice(..0, changes.into_iter().map(Change::without_starting));
        Err(why)
    }

    async fn push(&self, changes: &[Change]) -> Result<(), StoreError> {
        for _ in 0..ROUNDS {
            let (revision, document) = self.known.borrow().clone();
            let next = if self.is_overtaken() {
                // One of these may have landed just before the other run's write.
                let withdrawn = changes.iter().cloned().map(Change::without_starting);
                document.after(self.run, &withdrawn.collect::<Vec<_>>())
            } else {
                document.after(self.run, changes)
            };
            let is_same =
                next.entries == document.entries && next.owed_releases == document.owed_releases;
            if is_same && !self.is_in_doubt.get() {
                return Ok(());
            }
            self.is_in_doubt.set(true);
            let written = self.remote.put(&self.name, revision, Some(&next.render())).await?;
            let known = match written {
                Written::Landed(revision) => (revision, next.clone()),
                Written::Overtaken { found, .. } => LedgerDocument::of(&self.name, found)?,
            };
            self.is_in_doubt.set(false);
            // A run never writes over another's without knowing, so its own late write is no news.
            if known.1.writer != *self.run {
                self.is_overtaken.set(true);
            }
            let has_landed = known.1 == next;
            self.known.replace(known);
            if has_landed {
                (self.listener)(Event::Written(self.remote.name, next.sequence));
                return Ok(());
            }
        }
        Err(StoreError::Contended(self.name.clone()))
    }
}
