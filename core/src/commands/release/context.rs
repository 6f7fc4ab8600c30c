//! What is settled by the time that a release runs its first script.

use super::policy::RecordPolicy;
use super::preparation::RepoState;
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::Plan;
use crate::protocols::lock::Locks;
use crate::runtime::context::Context;

/// The facts that every component of a running release reads, and none changes.
#[derive(Clone, Copy)]
pub(super) struct ReleaseContext<'a, 'l> {
    pub(super) context: Context<'a>,
    pub(super) workspace: &'a Workspace,
    pub(super) plan: &'a Plan,
    pub(super) policy: RecordPolicy,
    /// Whether the run stops short of publishing, and records nothing.
    pub(super) is_rehearsal: bool,
    pub(super) locks: &'a Locks<'l>,
    /// What the run has found in each repository.
    pub(super) repos: &'a [RepoState<'l>],
}

impl<'a, 'l> ReleaseContext<'a, 'l> {
    pub(super) fn repo_of(self, package: PackageId) -> &'a RepoState<'l> {
        &self.repos[self.workspace[package].repository.0]
    }
}
