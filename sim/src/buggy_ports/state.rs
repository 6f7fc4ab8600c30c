//! The planted bugs of the ledger, the leases and the records.

use dispat_core::base::RefName;
use dispat_core::ports::{Entry, RemoteError, RemoteRefs, Swap, WriteOutcome};
use dispat_core::protocols::lease::Lease;
use dispat_core::protocols::ledger::{LedgerDocument, State};

use super::BuggyPorts;
use crate::bug::Bug;
use crate::refs::RefKind;

impl BuggyPorts {
    pub(super) async fn stage_state(
        &self,
        name: &RefName,
        document: &str,
    ) -> Result<Entry, RemoteError> {
        let Ok(mut ledger) = LedgerDocument::parse(name, document) else {
            return self.ports.stage(name, document).await;
        };
        let started: Vec<_> = ledger.started().cloned().collect();
        ledger.entries.retain(|entry| match (self.bug, entry.state) {
            (Bug::FailureForgotten, State::Stopped) => false,
            (Bug::OneStartPerWrite, State::Started) => started.last() == Some(entry),
            (Bug::ReservationUnwritten, State::Started) => started.first() == Some(entry),
            (Bug::EndLostInGroup, State::Published) => started.is_empty(),
            _ => true,
        });
        self.ports.stage(name, &ledger.render()).await
    }

    pub(super) async fn read_state(
        &self,
        kind: RefKind,
        name: &RefName,
    ) -> Result<Option<Entry>, RemoteError> {
        if (self.bug, kind) == (Bug::TagsBeforeLedger, RefKind::Ledger) {
            let listed = self.ports.list(&[RefName::BRANCHES, RefName::TAGS]).await?;
            self.memory().early_listing = Some(listed);
        }
        let found = self.ports.read(name).await?;
        let has_written = self.memory().has_write_failed;
        match (self.bug, kind) {
            (Bug::IgnoredExpiry, RefKind::NamedLock) => Ok(found.map(|entry| {
                let document = entry.document.replace(r#""expiresAt":"2"#, r#""expiresAt":"1"#);
                Entry { document: document.into(), ..entry }
            })),
            (Bug::ReservationIgnored, RefKind::Ledger) => Ok(found.map(|found| {
                let mut ledger = LedgerDocument::parse(name, &found.document).unwrap_or_default();
                let first = ledger.started().next().cloned();
                ledger
                    .entries
                    .retain(|it| it.state != State::Started || Some(it) == first.as_ref());
                Entry { document: ledger.render().into(), ..found }
            })),
            (Bug::RefusalAsFailure, RefKind::NamedLock) if has_written => Err(no_answer()),
            _ => Ok(found),
        }
    }

    pub(super) async fn swap_state(&self, kind: RefKind, mut swap: Swap) -> WriteOutcome {
        let document = swap.new.as_ref().map_or("", |new| &new.document);
        let (ledger, lease) =
            (LedgerDocument::parse(&swap.name, document), Lease::parse(&swap.name, document));
        let is_deferred = match (self.bug, kind) {
            (Bug::UnfencedTakeover, RefKind::Ledger) if !self.memory().has_lock => {
                return WriteOutcome::Landed;
            }
            (Bug::StartedAfterCommand, RefKind::Ledger) => {
                ledger.as_ref().is_ok_and(|it| it.started().next().is_some())
            }
            (Bug::RecordBeforeLease, RefKind::RunLease) => swap.expected.is_none(),
            _ => false,
        };
        if is_deferred {
            self.memory().deferred = Some(swap);
            return WriteOutcome::Landed;
        }
        if self.bug == Bug::EmptyLedgerDeleted
            && ledger.is_ok_and(|ledger| ledger.entries.is_empty())
            || self.bug == Bug::FreeLockDeleted
                && lease.is_ok_and(|lease| lease.acquisition.is_none())
        {
            swap.new = None;
        }
        let deferred = self.memory().deferred.take();
        let (mut swaps, at) = (vec![swap], usize::from(self.bug == Bug::RecordBeforeLease));
        swaps.splice(at..at, deferred);
        let mut outcomes = Vec::new();
        for swap in swaps {
            outcomes.extend(self.ports.swap(&[swap]).await);
        }
        match outcomes.into_iter().find(|outcome| *outcome != WriteOutcome::Landed) {
            Some(_) if self.bug == Bug::RefusalAsFailure => {
                self.memory().has_write_failed = true;
                WriteOutcome::Unknown(no_answer())
            }
            Some(_) if (self.bug, kind) == (Bug::RefusedLedgerSkipped, RefKind::Ledger) => {
                WriteOutcome::Landed
            }
            failure => failure.unwrap_or(WriteOutcome::Landed),
        }
    }
}

fn no_answer() -> RemoteError {
    RemoteError::Unreachable("no answer".into())
}
