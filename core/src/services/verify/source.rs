//! Whether packages still have the files that an earlier run was publishing.

use crate::base::ObjectId;
use crate::model::checkpoint::is_release_message;
use crate::model::workspace::{PackageId, Workspace};
use crate::ports::{Git, ShellError};
use crate::protocols::ledger::Entry;
use crate::runtime::context::Context;
use crate::runtime::owners::Owners;

/// How many later commits are searched for the earlier run's release commits.
const MOST_COMMITS: usize = 1000;

/// Whether the version of `entry` may be tried again without asking the registry: its command has
/// reported a failure, and `package` still has the same files.
pub(crate) async fn may_retry(
    context: Context<'_, dyn Git>,
    workspace: &Workspace,
    package: PackageId,
    entry: &Entry,
) -> bool {
    entry.allows_retry(workspace.run.state.on_unknown)
        && !has_changed(context, workspace, &[package], entry.commit).await
}

/// Whether `HEAD` has other files in any of `packages` than the commit `built` has. They all lie in
/// one repository. What cannot be compared counts as changed.
///
/// The release commits directly on top of `built` are no change: they hold what its run had written
/// by the time that it published. Neither is a changelog, which is written only afterwards.
pub(crate) async fn has_changed(
    context: Context<'_, dyn Git>,
    workspace: &Workspace,
    packages: &[PackageId],
    built: ObjectId,
) -> bool {
    let Some(id) = packages.first().map(|first| workspace[*first].repository) else { return false };
    let (shell, repository) = (context.shell, &workspace[id]);
    let compare = async {
        let head = shell.head(repository).await?.commit;
        let Some(head) = head.filter(|head| *head != built) else { return Ok(false) };
        let later = shell.commits_between(repository, (built, head), MOST_COMMITS).await?;
        let mut base = built;
        let is_release = |message: &str| is_release_message(workspace, id, message);
        while let Some(release) =
            later.iter().find(|it| it.parents == [base] && is_release(&it.message))
        {
            base = release.id;
        }
        let changed = shell.changed_files(repository, base, head).await?;
        let owners =
            Owners::following_links(context.shell, workspace, id, packages.iter().copied()).await;
        let changelog = |id: &PackageId| repository.local(&workspace[*id].changelog_path());
        let is_theirs =
            |file| owners.of(file).iter().any(|it| packages.contains(it) && changelog(it) != *file);
        Ok::<_, ShellError>(changed.iter().any(is_theirs))
    };
    context.step(compare).await.unwrap_or(true)
}
