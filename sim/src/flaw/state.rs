//! The planted bugs of the ledger, the leases and the records.

use dispat_core::base::name::RefName;
use dispat_core::ports::{Entry, RemoteError, RemoteRefs, Swap, WriteOutcome};
use dispat_core::protocols::lease::Lease;
use dispat_core::protocols::ledger::{LedgerDocument, State};

use super::{Flaw, Flawed};
use crate::call::Kept;

impl Flawed {
    pub(super) async fn stage_kept(
        &self,
        name: &RefName,
        document: &str,
    ) -> Result<Entry, RemoteError> {
        if let (Flaw::FailureForgotten, Ok(mut book)) =
            (self.flaw, LedgerDocument::parse(name, document))
        {
            book.entries.retain(|entry| entry.state != State::Stopped);
            return self.ports.stage(name, &book.render()).await;
        }
        self.ports.stage(name, document).await
    }

    pub(super) async fn read_kept(
        &self,
        kind: Kept,
        name: &RefName,
    ) -> Result<Option<Entry>, RemoteError> {
        if (self.flaw, kind) == (Flaw::TagsBeforeLedger, Kept::Ledger) {
            let listed = self.ports.list(&[RefName::BRANCHES, RefName::TAGS]).await?;
            self.memory().early_listing = Some(listed);
        }
        let found = self.ports.read(name).await?;
        let has_written = self.memory().has_write_failed;
        match (self.flaw, kind) {
            (Flaw::IgnoredExpiry, Kept::NamedLock) => Ok(found.map(|entry| {
                let document = entry.document.replace(r#""expiresAt":"2"#, r#""expiresAt":"1"#);
                Entry { document: document.into(), ..entry }
            })),
            (Flaw::RefusalAsFailure, Kept::NamedLock) if has_written => Err(no_answer()),
            _ => Ok(found),
        }
    }

    pub(super) async fn swap_kept(&self, kind: Kept, mut swap: Swap) -> WriteOutcome {
        let document = swap.new.as_ref().map_or("", |new| &new.document);
        let (book, lease) =
            (LedgerDocument::parse(&swap.name, document), Lease::parse(&swap.name, document));
        let is_put_off = match (self.flaw, kind) {
            (Flaw::UnfencedTakeover, Kept::Ledger) if !self.memory().has_lock => {
                return WriteOutcome::Landed;
            }
            (Flaw::StartedAfterCommand, Kept::Ledger) => {
                book.as_ref().is_ok_and(|it| it.started().next().is_some())
            }
            (Flaw::RecordBeforeLease, Kept::RunLease) => swap.expected.is_none(),
            _ => false,
        };
        if is_put_off {
            self.memory().put_off = Some(swap);
            return WriteOutcome::Landed;
        }
        if self.flaw == Flaw::EmptyLedgerDeleted && book.is_ok_and(|book| book.entries.is_empty())
            || self.flaw == Flaw::FreeLockDeleted
                && lease.is_ok_and(|lease| lease.acquisition.is_none())
        {
            swap.new = None;
        }
        let put_off = self.memory().put_off.take();
        let (mut swaps, at) = (vec![swap], usize::from(self.flaw == Flaw::RecordBeforeLease));
        swaps.splice(at..at, put_off);
        let mut outcomes = Vec::new();
        for swap in swaps {
            outcomes.extend(self.ports.swap(&[swap]).await);
        }
        match outcomes.into_iter().find(|outcome| *outcome != WriteOutcome::Landed) {
            Some(_) if self.flaw == Flaw::RefusalAsFailure => {
                self.memory().has_write_failed = true;
                WriteOutcome::Unknown(no_answer())
            }
            Some(_) if (self.flaw, kind) == (Flaw::RefusedLedgerSkipped, Kept::Ledger) => {
                WriteOutcome::Landed
            }
            failure => failure.unwrap_or(WriteOutcome::Landed),
        }
    }
}

fn no_answer() -> RemoteError {
    RemoteError::Unreachable("no answer".into())
}
