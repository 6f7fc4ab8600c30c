//! A store of which a part is in the process's own memory, where it adds no states to a search.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use dispat_core::base::RefName;
use dispat_core::ports::{Entry, Listed, Rejection, RemoteError, RemoteRefs, Swap, WriteOutcome};

use crate::refs::RefKind;
use crate::shared::object_id;

pub(crate) struct PrivateRefs<'a> {
    /// Where all other refs are.
    remote: &'a dyn RemoteRefs,
    kinds: &'static [RefKind],
    refs: Mutex<BTreeMap<RefName, Entry>>,
}

impl<'a> PrivateRefs<'a> {
    pub(crate) fn new(remote: &'a dyn RemoteRefs, kinds: &'static [RefKind]) -> Self {
        Self { remote, kinds, refs: Mutex::default() }
    }

    /// The private refs, if `name` is one of them.
    fn holding(&self, name: &RefName) -> Option<MutexGuard<'_, BTreeMap<RefName, Entry>>> {
        RefKind::of(name).filter(|kind| self.kinds.contains(kind))?;
        Some(self.refs.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn change(&self, swap: &Swap) -> Option<WriteOutcome> {
        let mut refs = self.holding(&swap.name)?;
        if !swap.is_admitted_by(refs.get(&swap.name).map(|entry| entry.revision)) {
            return Some(WriteOutcome::Rejected(Rejection::Stale));
        }
        match swap.new.clone() {
            Some(new) => refs.insert(swap.name.clone(), new),
            None => refs.remove(&swap.name),
        };
        Some(WriteOutcome::Landed)
    }
}

#[async_trait]
impl RemoteRefs for PrivateRefs<'_> {
    async fn stage(&self, name: &RefName, document: &str) -> Result<Entry, RemoteError> {
        if self.holding(name).is_some() {
            return Ok(Entry { revision: object_id(&(name, document)), document: document.into() });
        }
        self.remote.stage(name, document).await
    }

    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        match self.holding(name).map(|refs| refs.get(name).cloned()) {
            Some(found) => Ok(found),
            None => self.remote.read(name).await,
        }
    }

    async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        self.remote.list(prefixes).await
    }

    async fn read_all(&self, prefixes: &[&str]) -> Result<Vec<(RefName, Entry)>, RemoteError> {
        // One process has too few records to prune any.
        if prefixes.first().is_some_and(|prefix| self.holding(&RefName::from(*prefix)).is_some()) {
            return Ok(Vec::new());
        }
        self.remote.read_all(prefixes).await
    }

    async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
        match swaps.iter().map(|swap| self.change(swap)).collect() {
            Some(outcomes) => outcomes,
            None => self.remote.swap(swaps).await,
        }
    }
}
