//! The lease that keeps two releases of a repository on one machine apart.

use async_trait::async_trait;

use super::ShellError;
use crate::model::workspace::Repository;
use crate::ports::Timestamp;

/// Locks that the operating system frees when their process ends.
#[async_trait]
pub trait LocalLocks: Send + Sync {
    /// Takes the lease of `repository` if it is free. It never waits, starts a process or makes a
    /// request. Clones of one repository share a lease.
    async fn take_lease(&self, repository: &Repository) -> Result<LocalLockOutcome, ShellError>;

    /// Frees the lease of `repository`, if this shell holds it.
    async fn return_lease(&self, repository: &Repository);
}

/// The answer to a request for a lease.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[must_use]
pub enum LocalLockOutcome {
    /// This process has it.
    Taken,
    /// A live process has it, and may have said who it is.
    Held(Option<LocalLockHolder>),
}

/// Who has a lease. This is for people to read, and decides nothing.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct LocalLockHolder {
    /// The name of its machine.
    pub host: String,
    /// Its process.
    pub pid: u32,
    /// When it took the lease.
    pub since: Timestamp,
}
