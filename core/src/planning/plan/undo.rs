//! Stage 3: the changes that later commits cancel, correct, revert or repeat.

mod cancels;
pub(super) mod cleared_errors;
pub(super) mod corrections;
pub(super) mod merge_titles;
pub(super) mod picks;
mod references;
mod release_order;
mod reverts;

pub(super) use cancels::Cancels;
pub(super) use references::References;
pub(super) use reverts::Reverts;
