//! The parts of the protocols that are searched apart, since each multiplies the states of the others.

/// What a scope is about, and what it takes to reach a mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    /// The release lock and the records.
    Lock,
    /// The ledger, named locks and run leases.
    State,
    /// A pool.
    Workers,
}
