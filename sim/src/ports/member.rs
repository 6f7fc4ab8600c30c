//! The remote of one repository of a fleet.
//!
//! All repositories share the world's one remote and its line of commits. Each has a package, a lock
//! and a ledger of its own there, and the names of the last two end in its number.

use async_trait::async_trait;
use dispat_core::base::RefName;
use dispat_core::ports::{Entry, Listed, RemoteError, RemoteRefs, Swap, WriteOutcome};

use crate::refs::{RefKind, is_lock};

pub(crate) struct MemberRemote<'a> {
    pub(crate) remote: &'a dyn RemoteRefs,
    pub(crate) number: usize,
}

impl MemberRemote<'_> {
    fn own(&self, name: &RefName) -> RefName {
        match self.number {
            number @ 1.. if is_lock(name) || RefKind::of(name) == Some(RefKind::Ledger) => {
                RefName::new(format!("{name}/{number}"))
            }
            _ => name.clone(),
        }
    }
}

#[async_trait]
impl RemoteRefs for MemberRemote<'_> {
    async fn stage(&self, name: &RefName, document: &str) -> Result<Entry, RemoteError> {
        self.remote.stage(&self.own(name), document).await
    }

    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        self.remote.read(&self.own(name)).await
    }

    async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        self.remote.list(prefixes).await
    }

    async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
        let own = |swap: &Swap| Swap { name: self.own(&swap.name), ..swap.clone() };
        self.remote.swap(&swaps.iter().map(own).collect::<Vec<_>>()).await
    }
}
