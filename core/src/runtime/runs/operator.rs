//! The records of a store from the outside: finding them, cancelling a run, and renewing them few.

use std::collections::BTreeMap;

use super::{Record, RunStatus, RunStores};
use crate::base::{ObjectId, RefName, RunId};
use crate::model::key::Key;
use crate::ports::{Entry, Swap};
use crate::protocols::lease::{Acquisition, Lease, StateStore};
use crate::protocols::remote::Written;
use crate::protocols::stored::{Moment, StoreError};

/// How many records of finished runs a store keeps.
const KEPT: usize = 50;
/// How often a record is written anew over a change of somebody else's.
const ROUNDS: usize = 3;

/// A run as it is now.
#[derive(Clone)]
pub struct RunInfo<'a> {
    /// Where it is kept.
    pub store: StateStore<'a>,
    /// Its record, which says `dead` where the store's says `running` without a live lease.
    pub record: Record,
    /// Its lease, unless that has been returned.
    pub lease: Option<Acquisition>,
}

impl<'a> RunInfo<'a> {
    fn new(store: StateStore<'a>, record: Record, lease: Option<Acquisition>) -> Self {
        let mut run = Self { store, record, lease };
        if run.record.status == RunStatus::Running && run.live_lease().is_none() {
            run.record.status = RunStatus::Dead;
        }
        run
    }

    pub(super) fn live_lease(&self) -> Option<&Acquisition> {
        self.lease.as_ref().filter(|lease| !lease.has_lapsed(self.store.remote.clock.now()))
    }
}

/// The runs of `store`, the newest first, and what is wrong with those that cannot be read.
pub async fn list(
    store: StateStore<'_>,
) -> Result<(Vec<RunInfo<'_>>, Vec<StoreError>), StoreError> {
    let contents = Contents::read(store).await?;
    let mut runs = Vec::new();
    let mut errors = Vec::new();
    for (name, entry) in contents.records() {
        match Record::parse(name, &entry.document) {
            Ok(record) => {
                let lease = contents.lease_of(&record.id);
                let lease = lease.and_then(|(name, it)| Lease::parse(name, &it.document).ok());
                runs.push(RunInfo::new(store, record, lease.and_then(|lease| lease.acquisition)));
            }
            Err(error) => errors.push(error),
        }
    }
    runs.sort_by_key(|run| std::cmp::Reverse(run.record.started_at));
    Ok((runs, errors))
}

/// The run `id`, from whichever of `stores` has it.
pub async fn find<'a>(
    stores: RunStores<'a>,
    id: &RunId,
) -> Result<Option<RunInfo<'a>>, StoreError> {
    for store in stores.local.into_iter().chain([stores.shared]) {
        // In this order, a run that ends in between is not taken for dead.
        let mut lease = store.lease_of(id).inspect().await?.acquisition;
        let Some((_, record)) = read(store, id).await? else { continue };
        if lease.is_none() && record.status == RunStatus::Running {
            lease = store.lease_of(id).inspect().await?.acquisition;
        }
        return Ok(Some(RunInfo::new(store, record, lease)));
    }
    Ok(None)
}

/// Why some text does not single out a run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unmatched {
    /// No id starts with it.
    Unknown,
    /// It has fewer characters than this, which is too few to rule out a slip.
    TooShort(usize),
    /// The ids of the runs at these positions all start with it.
    Ambiguous(Vec<usize>),
}

/// The position of the run among `runs` whose id is `text`, or else the only one that starts with it.
pub fn pick(runs: &[RunInfo<'_>], text: &str) -> Result<usize, Unmatched> {
    const FEWEST_CHARACTERS: usize = 4;
    let id = |at: &usize| runs[*at].record.id.as_str();
    let matching: Vec<_> = (0..runs.len()).filter(|at| id(at).starts_with(text)).collect();
    if let Some(exact) = matching.iter().find(|at| id(at) == text) {
        return Ok(*exact);
    }
    match matching[..] {
        [] => Err(Unmatched::Unknown),
        _ if text.len() < FEWEST_CHARACTERS => Err(Unmatched::TooShort(FEWEST_CHARACTERS)),
        [only] => Ok(only),
        _ => Err(Unmatched::Ambiguous(matching)),
    }
}

/// What cancelling a run has come to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cancelled {
    /// It is alive, and stops when it next reads or renews its lease.
    Asked,
    /// It was dead. Its record is closed, and these locks of its own are free.
    Closed(Vec<Key>),
    /// It had ended already. These locks, which it had failed to return, are free.
    Ended(Vec<Key>),
}

/// Stops `run`, whose named locks are in `locks`.
pub async fn cancel(run: &RunInfo<'_>, locks: StateStore<'_>) -> Result<Cancelled, StoreError> {
    let (store, id) = (run.store, &run.record.id);
    if !matches!(run.record.status, RunStatus::Running | RunStatus::Dead) {
        // With a live lease it is being resumed, and its locks are in use.
        if run.live_lease().is_some() {
            return Ok(Cancelled::Ended(Vec::new()));
        }
        return Ok(Cancelled::Ended(locks.free_locks_of(id).await?));
    }
    // A lapsed lease is marked too, and stays: its holder may only be slow, and a takeover of the
    // release lock needs to see it.
    let (lease, now) = (store.lease_of(id).cancel().await?, store.remote.clock.now());
    if lease.is_some_and(|lease| !lease.has_lapsed(now)) {
        return Ok(Cancelled::Asked);
    }
    let found = read(store, id).await?.filter(|(_, record)| record.status == RunStatus::Running);
    let Some((revision, record)) = found else { return Ok(Cancelled::Ended(Vec::new())) };
    let freed = locks.free_locks_of(id).await?;
    let record = Record { status: RunStatus::Cancelled, ended_at: Some(Moment(now)), ..record };
    write(store, &record, &mut Some(revision)).await?;
    Ok(Cancelled::Closed(freed))
}

pub(super) async fn read(
    store: StateStore<'_>,
    id: &RunId,
) -> Result<Option<(ObjectId, Record)>, StoreError> {
    let name = Record::name(store, id);
    let Some(entry) = store.remote.read(&name).await? else { return Ok(None) };
    Ok(Some((entry.revision, Record::parse(&name, &entry.document)?)))
}

/// Writes `record` over the revision `saved`, or any other that is not a later attempt's.
pub(super) async fn write(
    store: StateStore<'_>,
    record: &Record,
    saved: &mut Option<ObjectId>,
) -> Result<(), StoreError> {
    let (name, document) = (Record::name(store, &record.id), record.render());
    for _ in 0..ROUNDS {
        match store.remote.put(&name, *saved, Some(&document)).await? {
            Written::Landed(revision) => {
                *saved = revision;
                return Ok(());
            }
            Written::Overtaken { found: None, .. } => *saved = None,
            Written::Overtaken { found: Some(other), .. } => {
                if Record::parse(&name, &other.document)?.attempt > record.attempt {
                    return Ok(());
                }
                *saved = Some(other.revision);
            }
        }
    }
    Err(StoreError::Contended(name))
}

/// The deletions that leave the newest finished runs, of which `newest` is about to be one.
pub(super) async fn outdated(
    store: StateStore<'_>,
    newest: &RunId,
) -> Result<Vec<Swap>, StoreError> {
    let contents = Contents::read(store).await?;
    let finished = contents.records().filter_map(|(name, entry)| {
        let record = Record::parse(name, &entry.document).ok().filter(|it| it.id != *newest)?;
        Some((record.ended_at?, record.id, (name, entry)))
    });
    let mut finished: Vec<_> = finished.collect();
    finished.sort_by_key(|(ended, ..)| std::cmp::Reverse(*ended));
    let old = finished.iter().skip(KEPT - 1);
    let refs = old.flat_map(|(_, id, record)| [Some(*record), contents.lease_of(id)]).flatten();
    Ok(refs.map(|(name, entry)| Swap::delete(name.clone(), entry.revision)).collect())
}

/// The records and the run leases of a store, from one request.
struct Contents<'a> {
    store: StateStore<'a>,
    refs: BTreeMap<RefName, Entry>,
}

impl<'a> Contents<'a> {
    async fn read(store: StateStore<'a>) -> Result<Self, StoreError> {
        let folders = [Record::FOLDER, StateStore::LEASES].map(|folder| store.name(folder, ""));
        let refs = store.remote.read_all(&folders.each_ref().map(RefName::as_str)).await?;
        Ok(Self { store, refs: refs.into_iter().collect() })
    }

    fn records(&self) -> impl Iterator<Item = (&RefName, &Entry)> {
        let folder = self.store.name(Record::FOLDER, "");
        self.refs.iter().filter(move |(name, _)| name.as_str().starts_with(folder.as_str()))
    }

    fn lease_of(&self, run: &RunId) -> Option<(&RefName, &Entry)> {
        self.refs.get_key_value(self.store.lease_of(run).name())
    }
}
