//! The rules of [`Submodules`](crate::ports::Submodules).

use futures::FutureExt;

use super::records::Site;
use crate::base::name::RepoPath;
use crate::model::workspace::Repository;
use crate::ports::Shell;
use crate::ports::contract::{Checked, Violation, enforce, same};

/// Checks a clone that has a commit.
pub async fn submodules(shell: &dyn Shell, repository: &Repository) -> Result<(), Violation> {
    let site = Site { shell, repository };
    enforce([("a pin is committed alone, once, and read back", pinning(site).boxed())]).await
}

async fn pinning(site: Site<'_>) -> Checked {
    let (Site { shell, repository }, base) = (site, site.head().await?);
    let (link, folder) = (RepoPath::new("contract/link"), [RepoPath::new("contract/edited")]);
    same("a clean folder", &shell.local_changes(repository, &folder).await?, &Vec::new())?;
    let _ = site.write("edited", "1.0").await?;
    let (pins, edited) = ([(link.clone(), base)], vec![folder[0].join("CHANGELOG.md")]);

    let commit = shell.commit_pins(repository, &pins, "chore(release): pin").await?;
    let head = site.head().await?;
    same("the commit", &commit.filter(|commit| *commit != base), &Some(head))?;
    same("the pin", &shell.pin(repository, head, &link).await?, &Some(base))?;
    same("the pin before", &shell.pin(repository, base, &link).await?, &None)?;
    same("the edit", &shell.local_changes(repository, &folder).await?, &edited)?;
    same("the same pin", &shell.commit_pins(repository, &pins, "chore: again").await?, &None)
}
