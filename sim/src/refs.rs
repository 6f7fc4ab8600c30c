//! What the name of a ref says about it.

use dispat_core::base::{LOCK_TAG, RefName};

/// What a ref of dispat's own is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum RefKind {
    Ledger,
    RunLease,
    NamedLock,
    Record,
}

impl RefKind {
    pub(crate) fn of(name: &RefName) -> Option<Self> {
        let rest = name.as_str().strip_prefix("refs/dispat/")?;
        match rest.split_once('/').map_or(rest, |(folder, _)| folder) {
            "ledger" => Some(Self::Ledger),
            "leases" => Some(Self::RunLease),
            "locks" => Some(Self::NamedLock),
            "runs" => Some(Self::Record),
            _ => None,
        }
    }
}

/// Whether `name` is the release lock of some repository.
pub(crate) fn is_lock(name: &RefName) -> bool {
    name.as_str().strip_prefix(RefName::TAGS).is_some_and(|tag| tag.starts_with(LOCK_TAG))
}

/// The repository of a fleet whose lock or ledger `name` is.
pub(crate) fn member_of(name: &RefName) -> usize {
    name.as_str().rsplit('/').next().and_then(|last| last.parse().ok()).unwrap_or(0)
}
