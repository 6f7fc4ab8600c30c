//! The checks pass a sound store, and catch each flaw planted in it.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::task::Poll;

use async_trait::async_trait;
use futures::executor::block_on;

use super::*;
use crate::base::ObjectId;
use crate::ports::{Listed, RemoteError};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Flaw {
    TrimsDocuments,
    ForcesCreations,
    ForcesUpdates,
    ForcesDeletions,
    RefusesRepeats,
    StopsAtARejection,
    ListsEverything,
    TakesAnySize,
    ComparesThenWrites,
}

#[derive(Default)]
struct Store {
    refs: Mutex<BTreeMap<RefName, Entry>>,
    flaw: Option<Flaw>,
}

impl Store {
    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    fn admits(&self, swap: &Swap) -> bool {
        let held = self.refs.lock().unwrap().get(&swap.name).map(|entry| entry.revision);
        let Some(new) = &swap.new else {
            return held.is_some() && (held == swap.expected || self.has(Flaw::ForcesDeletions));
        };
        held == swap.expected
            || (held == Some(new.revision) && !self.has(Flaw::RefusesRepeats))
            || self.has(swap.expected.map_or(Flaw::ForcesCreations, |_| Flaw::ForcesUpdates))
    }
}

#[async_trait]
impl RemoteRefs for Store {
    async fn stage(&self, _: &RefName, document: &str) -> Result<Entry, RemoteError> {
        if document.len() > MAX_DOCUMENT_BYTES && !self.has(Flaw::TakesAnySize) {
            return Err(RemoteError::Unusable("too large".into()));
        }
        let mut hasher = DefaultHasher::new();
        document.hash(&mut hasher);
        let revision = ObjectId::from_bytes(&hasher.finish().to_le_bytes().repeat(4)).unwrap();
        Ok(Entry { revision, document: document.into() })
    }

    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        let mut entry = self.refs.lock().unwrap().get(name).cloned();
        if let Some(entry) = entry.as_mut().filter(|_| self.has(Flaw::TrimsDocuments)) {
            entry.document = entry.document.trim().into();
        }
        Ok(entry)
    }

    async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        let refs = self.refs.lock().unwrap();
        let wanted = refs.iter().filter(|(name, _)| {
            self.has(Flaw::ListsEverything)
                || prefixes.iter().any(|prefix| name.as_str().starts_with(prefix))
        });
        let listed = |(name, &Entry { revision, .. }): (&RefName, _)| Listed {
            name: name.clone(),
            revision,
            target: revision,
        };
        Ok(wanted.map(listed).collect())
    }

    async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
        let mut outcomes = Vec::new();
        for swap in swaps {
            let has_stopped = self.has(Flaw::StopsAtARejection) && outcomes.contains(&STALE);
            if has_stopped || !self.admits(swap) {
                outcomes.push(STALE);
                continue;
            }
            if self.has(Flaw::ComparesThenWrites) {
                let_others_run().await;
            }
            let mut refs = self.refs.lock().unwrap();
            match &swap.new {
                Some(new) => refs.insert(swap.name.clone(), new.clone()),
                None => refs.remove(&swap.name),
            };
            outcomes.push(LANDED);
        }
        outcomes
    }
}

async fn let_others_run() {
    let mut has_waited = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

fn broken_rule(flaw: Option<Flaw>) -> Option<&'static str> {
    let store = Store { flaw, ..Store::default() };
    let checked = block_on(check(&store, &store)).and_then(|()| block_on(race(&[&store, &store])));
    checked.err().map(|violation| violation.rule)
}

#[test]
fn a_sound_store_passes() {
    assert_eq!(broken_rule(None), None);
}

#[test]
fn each_flaw_breaks_its_rule() {
    for (flaw, rule) in [
        (Flaw::TrimsDocuments, "a document reads back as it was written"),
        (Flaw::ForcesCreations, "a creation needs an absent ref"),
        (Flaw::ForcesUpdates, "an update needs the expected revision"),
        (Flaw::ForcesDeletions, "a deletion needs the expected revision"),
        (Flaw::RefusesRepeats, "a repeated write has landed"),
        (Flaw::StopsAtARejection, "each swap of a call has its own outcome"),
        (Flaw::ListsEverything, "a name is matched whole, and a prefix as text"),
        (Flaw::TakesAnySize, "an oversized document is refused"),
        (Flaw::ComparesThenWrites, "of rival writes exactly one lands"),
    ] {
        assert_eq!(broken_rule(Some(flaw)), Some(rule), "{flaw:?}");
    }
}
