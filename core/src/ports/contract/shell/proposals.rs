//! The rules of [`Proposals`](crate::ports::Proposals).

use super::records::Site;
use crate::base::{BranchName, ObjectId, RepoPath};
use crate::model::workspace::Repository;
use crate::ports::EntryOutcome::Written;
use crate::ports::contract::{Checked, Violation, ensure, rule, same};
use crate::ports::{BranchMove, NewCommit, NewContent, Rejection, Shell, WriteOutcome};

const RECORD: &str = "contract/records/a b.json";
const CONTENT: &[u8] = b"\r\nas it is\0\n";

/// Checks two clones that are both level with their remote, each with the shell of its machine.
pub async fn proposals(clones: [(&dyn Shell, &Repository); 2]) -> Result<(), Violation> {
    let [on, rival] = clones.map(|(shell, repository)| Site { shell, repository });
    rule("a commit aside has its files, and leaves the checkout alone", committing(on)).await?;
    rule("the last change of a folder is found with its parent", finding(on)).await?;
    rule("a branch moves only from where it is expected", moving(on, rival)).await
}

async fn aside(
    on: Site<'_>,
    parent: ObjectId,
    file: &str,
    content: NewContent,
) -> Checked<ObjectId> {
    let files = vec![(file.into(), content)];
    let commit = NewCommit { parent, like: parent, files, message: "chore: aside".into() };
    Ok(on.shell.commit_aside(on.repository, &commit).await?)
}

async fn committing(on: Site<'_>) -> Checked {
    let (Site { shell, repository }, head) = (on, on.head().await?);
    let changelog = "contract/aside/CHANGELOG.md";
    same("an entry", &on.write("aside", "1.0").await?, &Written)?;
    let first = aside(on, head, RECORD, NewContent::Stored(CONTENT.into())).await?;
    let second = aside(on, first, changelog, NewContent::WorkTree).await?;
    let third = aside(on, second, RECORD, NewContent::Removed).await?;
    same("HEAD", &on.head().await?, &head)?;
    ensure(on.commit("aside").await?.is_some(), "the work tree has lost its change")?;

    let files = [RECORD, "contract/none", "contract", RECORD].map(RepoPath::from);
    let stored = Some(CONTENT.to_vec());
    let read = shell.read_at(repository, second, &files, CONTENT.len()).await?;
    same("what is read", &read, &vec![stored.clone(), None, None, stored])?;
    let over = shell.read_at(repository, second, &files, CONTENT.len() - 1).await;
    ensure(over.is_err(), "it read a file that is over the limit")?;
    let expected = shell.files_at(repository, on.head().await?).await?;
    ensure(expected.iter().any(|it| it.path.as_str() == changelog), "a file is not listed")?;
    same("the same files", &shell.files_at(repository, third).await?, &expected)
}

async fn finding(on: Site<'_>) -> Checked {
    let (Site { shell, repository }, head) = (on, on.head().await?);
    let change = aside(on, head, RECORD, NewContent::Stored(CONTENT.into())).await?;
    let later = aside(on, change, "contract/records-too", NewContent::Stored(Vec::new())).await?;
    let folder = &"contract/records".into();
    same(
        "a change",
        &shell.last_change(repository, later, folder).await?,
        &Some((change, Some(head))),
    )?;
    same("no change", &shell.last_change(repository, head, folder).await?, &None)
}

async fn moving(on: Site<'_>, rival: Site<'_>) -> Checked {
    let branch = &BranchName::new("contract/proposal");
    let replace = async |site: Site<'_>, expected, new| {
        let update = BranchMove { branch: branch.clone(), expected, new };
        site.shell.replace_branch(site.repository, &update).await
    };
    let (landed, stale) = (WriteOutcome::Landed, WriteOutcome::Rejected(Rejection::Stale));
    let own = Some(aside(on, on.head().await?, RECORD, NewContent::Stored("a".into())).await?);
    let other =
        Some(aside(rival, rival.head().await?, RECORD, NewContent::Stored("b".into())).await?);
    same("a new branch", &replace(on, None, own).await, &landed)?;
    same("a second creation", &replace(rival, None, other).await, &stale)?;
    same("no fast-forward", &replace(rival, own, other).await, &landed)?;
    same("a stale delete", &replace(on, own, None).await, &stale)?;
    same("a delete", &replace(on, other, None).await, &landed)?;
    same("a move of what is gone", &replace(on, other, own).await, &stale)
}
