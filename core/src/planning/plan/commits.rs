//! Stage 2: what the unreleased commits say, and about which packages.

mod back_merges;
mod changes;
mod folders;
mod lost_requests;
mod messages;
mod names;
pub(super) mod newcomers;
mod own_commits;
pub(super) mod paths;
mod resolve;
mod scopes;

pub(super) use changes::{Change, Changes, CommitUnits, LostRequest};
pub(super) use messages::{Messages, Strictness, titles};
pub(super) use resolve::resolve;
pub(super) use scopes::ScopeSite;
