//! From a workspace and its history to a plan: the versions, their notes, and whether they may be released.

mod commit_graph;
pub mod folder_history;
pub mod notes;
pub mod plan;
pub mod plan_digest;
pub mod selection;
pub mod variables;
pub mod verdict;
