//! The publication ledger: what is being published, and what has been without its tag arriving.
//!
//! A tag is written after its publication, so a run that ends in between would leave no trace. The
//! ledger is written before. Each rule answers an execution in which a version is published twice:
//!
//! 1. The ledger is read before the remote's tags. An entry that has gone then has its tag there.
//! 2. `started` lands before a publish command or a `go`, by compare-and-swap on what was read. A run
//!    that is not alone fails here, whatever it believes of its lock. It may land long before, as a
//!    reservation, since no other run replaces a `started` entry that the registry may yet take.
//! 3. An entry without a tag is removed only when its version is known not to be in the registry, or
//!    under `onUnknown: publish`. One whose command has reported a failure may be replaced, by a try
//!    from the same files.
//! 4. After another run's write, `published` is still written, and anything else only over this run's
//!    own `started`.
//! 5. `published` goes only when its tag is on the remote. The ref is never deleted and the sequence
//!    never repeats, so a revision that was read once cannot come back.
//! 6. A tag that packages share is written only once all of them are `published`.

mod document;
mod owed;
mod unsettled;
mod writer;

pub(crate) use document::{Attempt, Change};
pub use document::{Entry, LedgerDocument, State};
pub use owed::{Fingerprint, OwedRelease};
pub use unsettled::{RegistryAnswer, UnsettledReason};
pub(crate) use writer::{Event, Ledger, StartRefused};
