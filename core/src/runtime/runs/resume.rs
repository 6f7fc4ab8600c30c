//! Whether a recorded run can go on, and with what.

use super::{Job, RunInfo, SweepJob};
use crate::base::PackageName;
use crate::model::workspace::{PackageId, Workspace};
use crate::ports::Checkout;
use crate::protocols::lease::Acquisition;
use crate::runtime::turns::OnError;

/// What resuming a run means.
#[derive(Debug, PartialEq, Eq)]
pub enum Resumption<'a> {
    /// A new release of these packages, or of all if there are none. The release lock keeps it apart
    /// from every other release, and the ledger knows what is left.
    Release(&'a [PackageName]),
    /// The same sweep again, without the tasks that its record shows to be done.
    Sweep {
        /// The name of the script.
        script: &'a str,
        /// What the script is given.
        arguments: &'a [String],
        /// The packages that get a turn.
        covered: Vec<PackageId>,
        /// What becomes of the consumers of a package that fails.
        on_error: OnError,
    },
}

/// Why a run cannot be resumed.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ResumeError {
    /// Its lease has not lapsed.
    #[error("the run is still held by {}", .0.holder)]
    Alive(Box<Acquisition>),
    /// It is a release of another project.
    #[error(
        "it has released a commit that this repository does not have, so it may be another project's"
    )]
    OtherProject,
    /// It is a `lock run`.
    #[error("the record of a `lock run` does not keep its command")]
    CommandNotKept,
    /// It is a sweep that was given a secret.
    #[error("its arguments hold a secret, so they were not recorded")]
    ArgumentsNotKept,
    /// It covered a package that has been removed since.
    #[error("the configuration has no package {0:?} any more")]
    PackageGone(PackageName),
    /// Its script has been removed since.
    #[error("the configuration has no script {0:?} any more")]
    ScriptGone(String),
}

impl RunInfo<'_> {
    /// Whether it is a release of a commit that no repository of `workspace` has.
    pub async fn is_of_another_project(
        &self,
        checkout: &dyn Checkout,
        workspace: &Workspace,
    ) -> bool {
        let Job::Release { commit: Some(commit), .. } = self.record.job else { return false };
        for repository in &workspace.repositories {
            if matches!(checkout.resolve(repository, &commit.to_string()).await, Ok(Some(_))) {
                return false;
            }
        }
        true
    }

    /// How this run goes on in `workspace`.
    pub fn resumption(&self, workspace: &Workspace) -> Result<Resumption<'_>, ResumeError> {
        if let Some(lease) = self.live_lease() {
            return Err(ResumeError::Alive(lease.clone().into()));
        }
        match &self.record.job {
            Job::Release { selected, .. } => Ok(Resumption::Release(selected)),
            Job::Sweep(job) => resume_sweep(job, workspace),
            Job::Lock { .. } => Err(ResumeError::CommandNotKept),
        }
    }
}

fn resume_sweep<'a>(
    job: &'a SweepJob,
    workspace: &Workspace,
) -> Result<Resumption<'a>, ResumeError> {
    let arguments = job.arguments.as_deref().ok_or(ResumeError::ArgumentsNotKept)?;
    let find = |name: &PackageName| {
        let found = workspace.packages().find(|(_, package)| package.name == *name);
        found.map(|(id, _)| id).ok_or_else(|| ResumeError::PackageGone(name.clone()))
    };
    let covered = job.packages.iter().map(find).collect::<Result<_, _>>()?;
    if !workspace.script_names().any(|known| known == job.script) {
        return Err(ResumeError::ScriptGone(job.script.clone()));
    }
    let on_error = if job.continues { OnError::Continue } else { OnError::Skip };
    Ok(Resumption::Sweep { script: &job.script, arguments, covered, on_error })
}
