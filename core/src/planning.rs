//! From a workspace and its history to a plan: the versions, their notes, and whether they may be released.

pub mod notes;
pub mod plan;
pub mod plan_digest;
pub mod selection;
pub mod trail;
pub mod variables;
pub mod verdict;
