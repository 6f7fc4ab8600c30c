//! What the person who started a release has agreed to.

use crate::base::{ObjectId, Version};
use crate::model::workspace::PackageId;
use crate::planning::plan::Plan;
use crate::ports::Head;
use crate::runtime::refusal::Refusal;

/// The default allows no edits and any plan.
#[derive(Debug, Clone, Copy, Default)]
pub struct Consent<'a> {
    /// Whether packages with uncommitted edits may be released.
    pub allows_edits: bool,
    /// The plan that was confirmed before the lock was taken, if the person was asked.
    pub shown: Option<&'a ConfirmedPlan>,
}

/// A plan that somebody has seen.
#[derive(Debug, Clone)]
pub struct ConfirmedPlan {
    commits: Vec<Option<ObjectId>>,
    versions: Vec<(PackageId, Version)>,
}

impl ConfirmedPlan {
    /// `plan`, as it was made from the `heads` of all repositories.
    pub fn new(heads: &[Head], plan: &Plan) -> Self {
        Self {
            commits: heads.iter().map(|head| head.commit).collect(),
            versions: plan.releasing().map(|it| (it.id, it.next.clone())).collect(),
        }
    }
}

impl Consent<'_> {
    /// Refuses to release from other commits than those that were shown.
    pub(super) fn check_heads(self, heads: &[Head]) -> Result<(), Refusal> {
        let commits = heads.iter().map(|head| &head.commit);
        match self.shown {
            Some(shown) if !commits.eq(&shown.commits) => Err(Refusal::NotAsShown),
            _ => Ok(()),
        }
    }

    /// Refuses a version that was not shown. A version that was shown may drop out, because the
    /// ledger says that it is published already.
    pub(super) fn check_plan(self, plan: &Plan) -> Result<(), Refusal> {
        let Some(shown) = self.shown else { return Ok(()) };
        if plan.releasing().all(|it| shown.versions.contains(&(it.id, it.next.clone()))) {
            Ok(())
        } else {
            Err(Refusal::NotAsShown)
        }
    }
}
