//! One run's writes to the ledger of one repository.

use std::cell::{Cell, RefCell};

use futures::lock::Mutex;

use super::{Attempt, Change, Entry, LedgerDocument};
use crate::base::{ObjectId, Panic, RefName, RemoteName, RunId, TagName, catch_panic};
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
    /// The `started` entries of the latest write that has failed, and why it has.
    refused: RefCell<Vec<(Entry, StartRefused)>>,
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
            refused: RefCell::default(),
            is_overtaken: Cell::new(false),
            is_in_doubt: Cell::new(false),
        })
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        self.known.borrow().1.entries.clone()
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
        let tagged = entries.into_iter().filter(|entry| pushed.contains(&entry.tag));
        self.due.borrow_mut().extend(tagged.map(Change::Retire));
    }

    /// Leaves `change` to the next write, and asks for none. One that changes nothing costs nothing.
    pub(crate) fn defer(&self, change: Change) {
        self.due.borrow_mut().push(change);
    }

    /// Writes `started`. Only success allows the publication.
    pub(crate) async fn start(&self, attempt: &Attempt) -> Result<(), StartRefused> {
        let entry = &attempt.entry;
        self.defer(Change::Start(attempt.clone()));
        self.flush().await;
        if let Some((_, why)) = self.refused.borrow().iter().find(|(refused, _)| refused == entry) {
            return Err(why.clone());
        }
        if self.is_overtaken() {
            Err(StartRefused::Overtaken)
        } else if self.known.borrow().1.has_published(entry) {
            Err(StartRefused::Published)
        } else {
            Ok(())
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
        let changes = self.due.take();
        if changes.is_empty() {
            return;
        }
        let why = match catch_panic(self.push(&changes)).await {
            Ok(Ok(())) => return,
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
        let again = changes.into_iter().map(|change| match change {
            Change::Start(attempt) => {
                self.refused.borrow_mut().push((attempt.entry.clone(), why.clone()));
                Change::Withdraw(attempt)
            }
            other => other,
        });
        let again: Vec<_> = again.collect();
        self.due.borrow_mut().splice(..0, again);
    }

    async fn push(&self, changes: &[Change]) -> Result<(), StoreError> {
        for _ in 0..ROUNDS {
            let (revision, document) = self.known.borrow().clone();
            let next = if self.is_overtaken() {
                // One of these may have landed just before the other run's write.
                let withdrawn = changes.iter().map(|change| match change {
                    Change::Start(attempt) => Change::Withdraw(attempt.clone()),
                    other => other.clone(),
                });
                document.after(self.run, &withdrawn.collect::<Vec<_>>())
            } else {
                document.after(self.run, changes)
            };
            if next.entries == document.entries && !self.is_in_doubt.get() {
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
