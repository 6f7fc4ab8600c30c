//! A run from the inside: its lease, its heartbeat and its record.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc;
use futures::future::{Either, join, pending, select};
use futures::lock::Mutex;

use super::{Job, Record, RunStatus, RunStores, TaskRecord, Visibility, operator};
use crate::base::{Interrupt, ObjectId, RunId, Watched};
use crate::model::key::Key;
use crate::ports::Swap;
use crate::protocols::lease::{
    Acquired, HeldLease, Holder, LeaseLoss, Renewal, RunError, StateStore,
};
use crate::protocols::lock::Owner;
use crate::protocols::mail::Export;
use crate::protocols::stored::{Moment, StoreError};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, RunEvent};

/// The most characters of an error that are recorded.
const MAX_ERROR: usize = 1000;

pub(crate) struct Run<'a> {
    pub(super) context: Context<'a, ()>,
    pub(super) stores: RunStores<'a>,
    pub(super) owner: &'a Owner,
    ttl: Duration,
    /// Its store and its record, once it has its lease.
    begun: OnceCell<(StateStore<'a>, RefCell<Record>)>,
    has_lease: Interrupt,
    lease: Mutex<Option<HeldLease<'a>>>,
    /// The revision of the record in the store. Whoever has the lock is writing it.
    saved: Mutex<Option<ObjectId>>,
    is_dirty: Cell<bool>,
    /// How many renewals of its lease have been started.
    beats: Watched<u64>,
    /// The named locks that its tasks have, or are asking for.
    pub(super) turns: Watched<BTreeSet<Key>>,
    claims: Cell<u32>,
}

impl<'a> Run<'a> {
    /// A run that has not begun, and has written nothing.
    pub(crate) fn new(
        context: Context<'a, ()>,
        stores: RunStores<'a>,
        owner: &'a Owner,
        ttl: Duration,
    ) -> Self {
        Self {
            context,
            stores,
            owner,
            ttl,
            begun: OnceCell::new(),
            has_lease: Interrupt::default(),
            lease: Mutex::new(None),
            saved: Mutex::new(None),
            is_dirty: Cell::new(false),
            beats: Watched::default(),
            turns: Watched::default(),
            claims: Cell::new(0),
        }
    }

    /// What the leases that this process takes for the run `id` say of it.
    pub(super) fn holder(&self, id: &RunId) -> Holder {
        let Context { clock, environment, mask, .. } = self.context;
        self.owner.holder(id, clock.now(), environment, mask)
    }

    /// Takes the lease, and then writes the record.
    pub(crate) async fn begin(&self, job: Job, visibility: Visibility) -> Result<(), RunError> {
        let RunStores { shared, local } = self.stores;
        let id = &self.owner.run;
        let mut store = match visibility {
            Visibility::Shared => shared,
            Visibility::Local => local.unwrap_or(shared),
        };
        let mut taken = self.take_lease(store, id).await;
        if let (Err(RunError::Store(name, StoreError::Forbidden(words))), Some(local)) =
            (&taken, local)
        {
            self.emit(RunEvent::KeptHere(name, words));
            store = local;
            taken = self.take_lease(store, id).await;
        }
        taken?;
        let holder = self.holder(id);
        let record = Record {
            id: id.clone(),
            status: RunStatus::Running,
            job,
            actor: holder.actor,
            url: holder.run_url,
            host: self.owner.host.clone(),
            pid: self.owner.pid,
            attempt: 1,
            started_at: Moment(self.context.clock.now()),
            ended_at: None,
            tasks: BTreeMap::new(),
        };
        self.open(store, record).await;
        Ok(())
    }

    /// Takes over the run `id` of `store`, and gives the tasks that it has done.
    pub(crate) async fn resume(
        &self,
        store: StateStore<'a>,
        id: &RunId,
    ) -> Result<BTreeMap<String, TaskRecord>, RunError> {
        self.take_lease(store, id).await?;
        // Only now is the record sure to be final.
        let failed = |error| RunError::Store(store.remote.name.clone(), error);
        let found = operator::read(store, id).await.map_err(failed)?;
        let (revision, mut record) = found.ok_or_else(|| RunError::Unknown(id.clone()))?;
        if record.status == RunStatus::Running {
            // Its locks would stand in its own way for as long as their TTLs.
            if let Err(error) = self.stores.shared.free_locks_of(id).await {
                self.emit(RunEvent::NotReturned("the locks of its last attempt", &error));
            }
        }
        record.tasks.retain(|_, task| task.status == RunStatus::Succeeded);
        let (done, host, pid) = (record.tasks.clone(), self.owner.host.clone(), self.owner.pid);
        let (status, attempt) = (RunStatus::Running, record.attempt.saturating_add(1));
        *self.saved.lock().await = Some(revision);
        self.open(store, Record { status, attempt, host, pid, ended_at: None, ..record }).await;
        Ok(done)
    }

    async fn take_lease(&self, store: StateStore<'a>, id: &RunId) -> Result<(), RunError> {
        let holder = self.holder(id);
        match store.lease_of(id).acquire(&self.claim(), &holder, self.ttl).await {
            Ok(Acquired::Taken(lease)) => {
                *self.lease.lock().await = Some(lease);
                self.has_lease.raise();
            }
            Ok(Acquired::Busy(acquisition)) => return Err(RunError::Alive(acquisition.into())),
            Err(error) => return Err(RunError::Store(store.remote.name.clone(), error)),
        }
        Ok(())
    }

    async fn open(&self, store: StateStore<'a>, record: Record) {
        self.emit(RunEvent::Begun(&record.id, store.remote.name));
        self.begun.get_or_init(|| (store, record.into()));
        self.is_dirty.set(true);
        self.save().await;
    }

    /// The id that its record and its locks go by.
    pub(crate) fn id(&self) -> RunId {
        self.begun.get().map_or_else(|| self.owner.run.clone(), |(_, it)| it.borrow().id.clone())
    }

    /// A name for one acquisition.
    pub(super) fn claim(&self) -> String {
        self.claims.update(|claims| claims + 1);
        format!("{}/{}", self.owner.run, self.claims.get())
    }

    /// Runs `work`, and keeps the lease alive from when the run has one.
    pub(crate) async fn alongside<T>(&self, work: impl Future<Output = T>) -> T {
        let heartbeat = async {
            self.has_lease.raised().await;
            let _ = self.context.catch_panic(self.heartbeat()).await;
            pending::<Infallible>().await
        };
        // The heartbeat goes first, so that work which is ready too sees what that has learnt.
        match select(pin!(heartbeat), Box::pin(work)).await {
            Either::Right((result, _)) => result,
        }
    }

    async fn heartbeat(&self) {
        let mut lease = self.lease.lock().await;
        let Some(lease) = lease.as_mut() else { return };
        let (mut beats, saves) = mpsc::channel(0);
        let cancelled = lease.until_cancelled(self.context.bounds.cancel_poll);
        let renew = async move {
            loop {
                lease.until_due().await;
                // If one write is waiting already, that takes the changes along.
                let _ = beats.try_send(());
                self.beats.update(|beats| *beats += 1);
                match lease.renew().await {
                    Renewal::Renewed => {}
                    Renewal::Failed(error) => {
                        self.emit(RunEvent::NotRenewed("the run's lease", &error))
                    }
                    Renewal::Refused(loss) => return loss,
                }
            }
        };
        let keep = async {
            let loss = match select(pin!(renew), pin!(cancelled)).await {
                Either::Left((loss, _)) => loss,
                Either::Right(_) => LeaseLoss::Cancelled,
            };
            self.emit(RunEvent::Stopped(&loss));
            self.context.interrupt.raise();
        };
        // The record is written beside the renewals, so that a store can make one request of both.
        join(keep, saves.for_each(|()| self.save())).await;
    }

    /// Ends as the next renewal of the lease is sent. A write that starts then can share its push.
    pub(crate) async fn next_beat(&self) {
        let seen = self.beats.read(|beats| *beats);
        self.beats.until(|beats| (*beats != seen).then_some(())).await;
    }

    /// Notes how a task has ended. The next write of the record takes it along.
    pub(crate) fn note(
        &self,
        task: String,
        status: RunStatus,
        error: Option<&str>,
        exports: Vec<Export>,
    ) {
        let Some((_, record)) = self.begun.get() else { return };
        let error =
            error.map(|text| self.context.mask.apply(text).chars().take(MAX_ERROR).collect());
        record.borrow_mut().tasks.insert(task, TaskRecord { status, error, exports });
        self.is_dirty.set(true);
    }

    /// Writes the record if it has changed. Callers that meet here share one write.
    pub(crate) async fn save(&self) {
        let Some((store, record)) = self.begun.get() else { return };
        let mut saved = self.saved.lock().await;
        if !self.is_dirty.replace(false) {
            return;
        }
        let record = record.borrow().clone();
        let write = operator::write(*store, &record, &mut saved);
        if let Ok(Err(error)) = self.context.catch_panic(write).await {
            self.is_dirty.set(true);
            self.emit(RunEvent::NotRecorded(&error));
        }
    }

    /// Closes the record and returns the lease. An interrupt does not stop this.
    pub(crate) async fn finish(&self, status: RunStatus) {
        let store = self.begun.get().map(|(store, _)| *store);
        if let Some((_, record)) = self.begun.get() {
            let mut record = record.borrow_mut();
            (record.status, record.ended_at) = (status, Some(Moment(self.context.clock.now())));
            self.is_dirty.set(true);
        }
        let id = self.id();
        let outdated =
            async { self.context.catch_panic(operator::outdated(store?, &id)).await.ok()?.ok() };
        let is_release =
            self.begun.get().is_some_and(|(_, it)| matches!(it.borrow().job, Job::Release { .. }));
        if is_release {
            let outdated = outdated.await;
            join(self.save(), self.return_lease(outdated)).await;
        } else {
            // Whoever resumes the run takes its lease, and then goes by its record.
            let ((), outdated) = join(self.save(), outdated).await;
            self.return_lease(outdated).await;
        }
    }

    async fn return_lease(&self, outdated: Option<Vec<Swap>>) {
        let Some(lease) = self.lease.lock().await.take() else { return };
        // What this does not prune, the next run does.
        let release = lease.release_with(outdated.unwrap_or_default());
        if let Ok(Err(error)) = self.context.catch_panic(release).await {
            self.emit(RunEvent::NotReturned("the run's lease", &error));
        }
    }

    pub(super) fn emit(&self, event: RunEvent<'_>) {
        self.context.emit(Place::Run, Event::Run(event));
    }
}
