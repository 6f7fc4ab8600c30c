//! Which branches may release.

use crate::base::{BranchName, glob};
use crate::commands::release::Release;
use crate::model::workspace::RepositoryId;
use crate::planning::plan::Plan;
use crate::ports::Head;
use crate::runtime::refusal::Refusal;

impl Release<'_> {
    /// Refuses to release `plan` from what repository `id` has checked out. A detached checkout stands
    /// for `commit.branch`.
    pub(crate) async fn check_branch(
        self,
        id: RepositoryId,
        head: &Head,
        plan: &Plan,
    ) -> Result<(), Refusal> {
        let workspace = self.workspace;
        let run = workspace.rules(id).run;
        let branch = head.branch.as_ref().or(workspace[id].commit.branch.as_ref());
        let admits = |glob: &String| branch.is_some_and(|it| glob::matches(glob, it.as_str()));
        let listed = run.branches.iter().map(|(glob, _)| glob.clone()).collect();
        for (key, allowed) in [("run.allowBranch", run.allow_branch.clone()), ("branches", listed)]
        {
            if !allowed.is_empty() && !allowed.iter().any(admits) {
                return Err(Refusal::Branch { branch: branch.cloned(), key, allowed });
            }
        }

        let is_configured = !run.allow_branch.is_empty() || !run.branches.is_empty();
        let mut own = plan.releasing().filter(|planned| workspace[planned.id].repository == id);
        let stable = own.find(|planned| planned.next.pre.is_empty());
        let Some((branch, stable)) = branch.zip(stable) else { return Ok(()) };
        if is_configured || is_named_for_releases(branch) {
            return Ok(());
        }
        match self.default_branch(id).await {
            Ok(Some(default)) if default == *branch => Ok(()),
            // Without the lock there need not be a remote to ask.
            Err(refusal) if self.is_locked(&workspace[id]) => Err(refusal),
            _ => {
                let tag = workspace[stable.id].tags.render(&stable.next);
                Err(Refusal::StableFromBranch(branch.clone(), tag))
            }
        }
    }

    pub(crate) async fn default_branch(
        self,
        id: RepositoryId,
    ) -> Result<Option<BranchName>, Refusal> {
        let (context, repository) = (self.context, &self.workspace[id]);
        let asked = context.step(context.shell.default_branch(repository)).await;
        asked.map_err(|error| Refusal::NotFetched(repository.commit.remote.clone(), error))
    }
}

/// `main`, `master`, `release/*`, or a line of versions such as `1.x` or `v1.2.x`.
fn is_named_for_releases(branch: &BranchName) -> bool {
    let name = branch.as_str();
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let parts: Vec<_> = name.strip_prefix('v').unwrap_or(name).split('.').collect();
    let is_line = match parts[..] {
        [major, "x"] | [major, "x", "x"] => is_number(major),
        [major, minor, "x"] => is_number(major) && is_number(minor),
        _ => false,
    };
    is_line || matches!(name, "main" | "master") || name.starts_with("release/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_name_makes_a_release_branch() {
        for name in ["main", "master", "release/2027-01", "1.x", "v1.x", "1.2.x", "10.x.x"] {
            assert!(is_named_for_releases(&name.into()), "{name}");
        }
        for name in
            ["mainly", "fix/node-20.x", "feature/release/notes", "release-notes", "x.x", "v.x"]
        {
            assert!(!is_named_for_releases(&name.into()), "{name}");
        }
    }
}
