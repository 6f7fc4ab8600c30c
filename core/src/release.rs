//! A release, from the lock to its return.

mod verdict;

pub use verdict::{Demands, Objection, verdict};
