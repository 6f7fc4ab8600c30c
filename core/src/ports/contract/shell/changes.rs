//! The rules of [`Changes`](crate::ports::Changes).

use futures::FutureExt;

use super::records::{Site, changelog};
use crate::model::workspace::Repository;
use crate::ports::contract::{Checked, Violation, enforce, ensure, same};
use crate::ports::{Change, Shell, Writing};

/// Checks a clone that has a commit.
pub async fn changes(shell: &dyn Shell, repository: &Repository) -> Result<(), Violation> {
    let site = Site { shell, repository };
    enforce([("what dispat writes is known as its own until it is committed", own(site).boxed())])
        .await
}

async fn own(site: Site<'_>) -> Checked {
    let (Site { shell, repository }, file) = (site, changelog("own"));
    let find = async || -> Checked<Option<Change>> {
        Ok(shell.changes(repository).await?.into_iter().find(|change| change.path == file))
    };
    for (version, is_tracked) in [("1.0", false), ("1.1", true)] {
        let committed = shell.committed_content(repository, &file, 1024).await?;
        same("having a committed version", &committed.is_some(), &is_tracked)?;
        let _ = site.write("own", version).await?;
        let _ = site.write("own", &format!("{version}.1")).await?;
        shell.forget_unchanged(repository).await?;
        let found = find().await?.map(|it| (it.is_tracked, it.is_dispats(), it.writing()));
        same("the change", &found, &Some((is_tracked, true, Some(Writing::Direct))))?;
        ensure(site.commit("own").await?.is_some(), "a change made no commit")?;
        same("the change after its commit", &find().await?, &None)?;
    }
    same("content over the limit", &shell.committed_content(repository, &file, 8).await?, &None)
}
