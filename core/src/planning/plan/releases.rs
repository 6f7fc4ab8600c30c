//! Stage 1: what each package has released, and so which commits it has yet to release.

mod ancestry;
mod boundaries;
mod branch;
mod commit_order;
pub(super) mod tags;
mod windows;

pub(super) use ancestry::{Ancestry, Reachability};
pub(super) use boundaries::{Boundaries, FleetHistory, GroupRelease, NoBoundary};
pub(super) use branch::Branch;
pub(super) use commit_order::CommitOrder;
pub(super) use windows::Windows;
