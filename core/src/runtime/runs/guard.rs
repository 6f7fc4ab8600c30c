//! Work under named locks.

use std::cell::OnceCell;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{Either, join, join_all, pending, select};

use super::Run;
use crate::base::{Interrupt, Variables, key_of};
use crate::model::key::Key;
use crate::model::workspace::{KeyRule, LockRule};
use crate::protocols::backoff::{Backoff, RetryPolicy};
use crate::protocols::lease::{
    Acquired, HeldLease, Holder, LeaseLoss, LeaseRequest, NamedLockError, Renewal, Returned,
};
use crate::runtime::event::{Event, Place, RunEvent};

/// Tells a command which run it is part of.
const RUN_VARIABLE: &str = "DISPAT_RUN_ID";
/// The runs that that one is part of in turn, with spaces between them.
const OUTER_VARIABLE: &str = "DISPAT_OUTER_RUN_IDS";
const FENCE_VARIABLE: &str = "DISPAT_LOCK_FENCE";

/// A named lock that some work needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LockRequest {
    /// The lock.
    pub key: Key,
    /// How long it outlasts a holder that has died.
    pub ttl: Duration,
    /// How long to wait for it.
    pub wait: Duration,
    /// What to say when somebody else has it, with `{key}`, `{actor}`, `{runId}`, `{since}` and `{runUrl}`.
    pub on_conflict: Option<String>,
    /// The entries of `locks` that ask for it.
    pub names: Vec<String>,
}

/// What work under named locks is handed.
#[derive(Debug, Clone)]
pub struct Guard {
    /// Raised when the run is interrupted or one of the locks is lost.
    pub stop: Interrupt,
    /// The fencing numbers, for its commands.
    pub variables: Variables,
}

impl LockRequest {
    fn conflict(&self, holder: &Holder) -> NamedLockError {
        let Some(text) = &self.on_conflict else {
            return NamedLockError::Conflict(format!("the lock {} is held by {holder}", self.key));
        };
        let values = [
            ("key}", self.key.as_str()),
            ("actor}", &holder.actor),
            ("runId}", holder.run_id.as_str()),
            ("since}", &holder.since),
            ("runUrl}", holder.run_url.as_deref().unwrap_or_default()),
        ];
        // Piece by piece, so that what a holder says is never searched for a placeholder.
        let fill = |piece: &str| {
            let filled = values
                .iter()
                .find_map(|(name, value)| Some(format!("{value}{}", piece.strip_prefix(name)?)));
            filled.unwrap_or_else(|| format!("{{{piece}"))
        };
        let mut pieces = text.split('{');
        let text: String =
            pieces.next().map(String::from).into_iter().chain(pieces.map(fill)).collect();
        NamedLockError::Conflict(text.trim_end().into())
    }
}

impl<'a> Run<'a> {
    /// Runs `work` under the locks that `rules` ask for, which are most often none.
    pub(crate) async fn under<T>(
        &self,
        place: Place<'_>,
        rules: &[Arc<LockRule>],
        variables: impl FnOnce() -> Variables,
        work: impl AsyncFnOnce(Option<&Guard>) -> T,
    ) -> Result<(T, Option<NamedLockError>), NamedLockError> {
        if rules.is_empty() {
            return Ok((work(None).await, None));
        }
        let wanted = self.lock_requests(rules, &variables())?;
        Box::pin(self.guarded(place, &wanted, async move |guard| work(Some(guard)).await)).await
    }

    /// The locks that `rules` ask for, where a script has these `variables`. They are in the order of
    /// their keys, so that two runs cannot each wait for what the other has.
    fn lock_requests(
        &self,
        rules: &[Arc<LockRule>],
        variables: &Variables,
    ) -> Result<Vec<LockRequest>, NamedLockError> {
        let context = self.context;
        let lookup = |name: &str| {
            variables.get(name).map(String::as_str).or_else(|| context.environment.get(name))
        };
        let mut wanted = Vec::<LockRequest>::new();
        for LockRule { name, key, ttl, wait, on_conflict, .. } in rules.iter().map(|rule| &**rule) {
            let key = match key {
                KeyRule::Literal(key) => key.clone(),
                KeyRule::Parts(parts) => Key::from_templates(parts, lookup, context.mask)
                    .map_err(|error| NamedLockError::Key(name.clone(), error))?,
            };
            match wanted.binary_search_by(|other| other.key.cmp(&key)) {
                Ok(at) => wanted[at].names.push(name.clone()),
                Err(at) => {
                    let (on_conflict, names) = (on_conflict.clone(), vec![name.clone()]);
                    let request = LockRequest { key, ttl: *ttl, wait: *wait, on_conflict, names };
                    wanted.insert(at, request);
                }
            }
        }
        Ok(wanted)
    }

    /// Runs `work` under the locks that it wants, and returns them on every way out. Beside its
    /// result is the loss of one, if there was any.
    pub(super) async fn guarded<T>(
        &self,
        place: Place<'_>,
        wanted: &[LockRequest],
        work: impl AsyncFnOnce(&Guard) -> T,
    ) -> Result<(T, Option<NamedLockError>), NamedLockError> {
        let (context, keys) = (self.context, || wanted.iter().map(|lock| &lock.key));
        // The tasks of one run take turns, where they would otherwise conflict with each other.
        let free = self.turns.until(|taken| keys().all(|key| !taken.contains(key)).then_some(()));
        context.unless_interrupted(free).await.map_err(|_| NamedLockError::Interrupted)?;
        let _turn = self.turns.hold(
            |taken| taken.extend(keys().cloned()),
            |taken| taken.retain(|key| keys().all(|own| own != key)),
        );

        let (mut held, loss) = (Vec::new(), OnceCell::new());
        let result = context.catch_panic(async {
            for lock in wanted {
                let taking = self.take(place, lock);
                let next =
                    self.renewing(place, &mut held, &loss, &Interrupt::default(), taking).await?;
                held.push((&lock.key, next));
            }
            if let Some(loss) = loss.get() {
                return Err(NamedLockError::clone(loss));
            }
            let guard =
                Guard { stop: Interrupt::default(), variables: self.variables(wanted, &held) };
            Ok(self.renewing(place, &mut held, &loss, &guard.stop, work(&guard)).await)
        });
        let result = result.await;
        for (key, lock) in held.into_iter().rev() {
            match context.catch_panic(lock.release()).await {
                Ok(Ok(Returned::Freed)) => self.emit_at(place, RunEvent::Unlocked(key)),
                Ok(Ok(Returned::Lost(why))) => self.note_loss(place, &loss, key, why),
                Ok(Err(error)) => self.emit_at(place, RunEvent::NotReturned(key.as_str(), &error)),
                Err(_) => {}
            }
        }
        Ok((result??, loss.into_inner()))
    }

    async fn take(
        &self,
        place: Place<'_>,
        lock: &LockRequest,
    ) -> Result<HeldLease<'a>, NamedLockError> {
        let mut request = LeaseRequest::new(self.stores.shared.lock(&lock.key), self.claim());
        let taken = self.request_until_taken(place, lock, &mut request).await;
        if let Err(error) = request.withdraw().await {
            self.emit_at(place, RunEvent::NotReturned(lock.key.as_str(), &error));
        }
        taken
    }

    async fn request_until_taken(
        &self,
        place: Place<'_>,
        lock: &LockRequest,
        request: &mut LeaseRequest<'a>,
    ) -> Result<HeldLease<'a>, NamedLockError> {
        let (context, key) = (self.context, &lock.key);
        let mut backoff = Backoff::new(context.clock, RetryPolicy::LOCK_WAIT)
            .within(lock.wait)
            .with_jitter(&self.owner.run);
        loop {
            if context.is_interrupted() {
                return Err(NamedLockError::Interrupted);
            }
            let holder = self.holder(&self.id());
            let is_own_run =
                |other: &Holder| self.outer_runs().any(|id| id == other.run_id.as_str());
            match request.try_acquire(&holder, lock.ttl).await {
                Ok(Acquired::Taken(mut held)) => {
                    // If that took long, the lock may be somebody else's before the work starts.
                    if held.is_due()
                        && let Renewal::Refused(stop) = held.renew().await
                    {
                        return Err(NamedLockError::Lost(key.clone(), stop));
                    }
                    self.emit_at(place, RunEvent::Locked(key, held.fence()));
                    return Ok(held);
                }
                // The run that this command is part of waits for it, and will not let go.
                Ok(Acquired::Busy(other)) if backoff.is_over() || is_own_run(&other.holder) => {
                    return Err(lock.conflict(&other.holder));
                }
                Ok(Acquired::Busy(other)) if !backoff.has_paused() => {
                    self.emit_at(place, RunEvent::Waiting(key, &other.holder));
                }
                Err(error) if backoff.is_over() || !error.is_transient() => {
                    return Err(NamedLockError::Store(key.clone(), error));
                }
                Ok(Acquired::Busy(_)) | Err(_) => {}
            }
            let _ = context.unless_interrupted(backoff.pause()).await;
        }
    }

    /// Runs `work` to its end, renews `held` meanwhile, and raises `stop` when it should end early.
    async fn renewing<T>(
        &self,
        place: Place<'_>,
        held: &mut [(&Key, HeldLease<'a>)],
        loss: &OnceCell<NamedLockError>,
        stop: &Interrupt,
        work: impl Future<Output = T>,
    ) -> T {
        let keep = async |(key, lock): &mut (&Key, HeldLease<'a>)| {
            loop {
                match self.context.catch_panic(lock.renew_when_due()).await {
                    Ok(Renewal::Renewed) => {}
                    Ok(Renewal::Failed(error)) => {
                        self.emit_at(place, RunEvent::NotRenewed(key.as_str(), &error))
                    }
                    Ok(Renewal::Refused(why)) => break self.note_loss(place, loss, key, why),
                    Err(_) => break,
                }
            }
            stop.raise();
        };
        let watch = async {
            let interrupted = async {
                self.context.interrupt.raised().await;
                stop.raise();
            };
            join(interrupted, join_all(held.iter_mut().map(&keep))).await;
            pending::<Infallible>().await
        };
        match select(pin!(watch), Box::pin(work)).await {
            Either::Right((result, _)) => result,
        }
    }

    fn note_loss(
        &self,
        place: Place<'_>,
        loss: &OnceCell<NamedLockError>,
        key: &Key,
        why: LeaseLoss,
    ) {
        if loss.get().is_none() {
            let error = loss.get_or_init(|| NamedLockError::Lost(key.clone(), why));
            self.emit_at(place, RunEvent::LockLost(error));
        }
    }

    fn variables(&self, wanted: &[LockRequest], held: &[(&Key, HeldLease<'_>)]) -> Variables {
        let mut variables = Variables::from([(RUN_VARIABLE.into(), self.id().to_string())]);
        let outer: Vec<_> = self.outer_runs().collect();
        variables.extend((!outer.is_empty()).then(|| (OUTER_VARIABLE.into(), outer.join(" "))));
        for (lock, (_, held)) in wanted.iter().zip(held) {
            let named = lock.names.iter().map(|name| format!("{FENCE_VARIABLE}_{}", key_of(name)));
            for name in named.chain([FENCE_VARIABLE.into()]) {
                variables.entry(name).or_insert_with(|| held.fence().to_string());
            }
        }
        variables
    }

    /// The runs whose commands this process is part of, from the innermost.
    fn outer_runs(&self) -> impl Iterator<Item = &str> {
        let lists = [RUN_VARIABLE, OUTER_VARIABLE].map(|name| self.context.environment.get(name));
        lists.into_iter().flatten().flat_map(str::split_whitespace)
    }

    fn emit_at(&self, place: Place<'_>, event: RunEvent<'_>) {
        self.context.emit(place, Event::Run(event));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_holder_says_stays_text_in_the_conflict() {
        let wanted = LockRequest {
            key: Key::literal("api").unwrap(),
            ttl: Duration::ZERO,
            wait: Duration::ZERO,
            on_conflict: Some("key} {key}: {actor} {{runId}} {other} {runUrl}".into()),
            names: Vec::new(),
        };
        let holder = Holder { actor: "{key}".into(), run_id: "1f".into(), ..Holder::default() };
        assert_eq!(wanted.conflict(&holder).to_string(), "key} api: {key} {1f} {other}");
    }
}
