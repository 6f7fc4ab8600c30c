//! Stage 4: the channel, the bump and the next version of each package.

pub(super) mod bumps;
pub(super) mod channels;
mod constraints;
pub(super) mod control;
pub(super) mod groups;
pub(super) mod holds;
mod next_version;
pub(super) mod open_requests;
mod propagation;
pub(super) mod refusals;

pub(super) use propagation::Propagation;
