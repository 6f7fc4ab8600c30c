//! The parts of a release that several commands share.

pub mod forge;
pub mod pool;
pub mod reconcile;
pub(crate) mod records;
pub(crate) mod review;
pub(crate) mod verify;
pub mod webhook;
pub mod worker;
