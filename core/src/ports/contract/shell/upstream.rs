//! The rules of [`Upstream`](crate::ports::Upstream).

use super::records::{Site, stranger_to};
use crate::base::{BranchName, ObjectId, TagName};
use crate::model::workspace::Repository;
use crate::ports::EntryOutcome::{AlreadyThere, Written};
use crate::ports::contract::{Breach, Checked, Violation, ensure, rule, same};
use crate::ports::{Merged, Newer, PushOutcome, Shell};

/// Checks two clones that are both level with their remote, each with the shell of its machine.
pub async fn upstream(clones: [(&dyn Shell, &Repository); 2]) -> Result<(), Violation> {
    let [on, rival] = clones.map(|(shell, repository)| Site { shell, repository });
    rule("a fetch brings commits and tags, and moves no branch", fetching(on, rival)).await?;
    rule("a fast-forward brings the files, and spares edits", forwarding(on, rival)).await?;
    rule("a merge is a commit apart, or names its conflicts", merging(on, rival)).await
}

async fn fetching(on: Site<'_>, rival: Site<'_>) -> Checked {
    let Site { shell, repository } = on;
    let (base, first) = (on.head().await?, rival.change("fetched", "1.0").await?);
    let second = send(on, rival, "fetched", "1.1").await?;
    same("HEAD", &on.head().await?, &base)?;
    let tag = shell.resolve(repository, tag_of("fetched", "1.1").to_ref().as_str()).await?;
    same("the tag", &tag, &Some(second))?;

    let stranger = stranger_to(base)?;
    let follow = shell.follow_head(repository, &[first, second, base, stranger]).await?;
    same("the commits on top of HEAD", &follow, &vec![true, true, false, false])?;
    let changed = shell.changed_files(repository, base, second).await?;
    same("the changed files", &changed, &vec!["contract/fetched/CHANGELOG.md".into()])?;
    let unknown = shell.changed_files(repository, stranger, base).await;
    ensure(unknown.is_err(), "it compared a commit that is not here")?;
    let branch = shell.head(repository).await?.branch;
    same("the default branch", &shell.default_branch(repository).await?, &branch)?;

    let message = "chore(release): contract";
    let newer = |id, parent| Newer { id, parents: vec![parent], message: message.into() };
    let mut between = shell.commits_between(repository, (base, second), 9).await?;
    between.sort_by_key(|commit| commit.id != first);
    same("the newer commits", &between, &vec![newer(first, base), newer(second, first)])?;
    same("a limit", &shell.commits_between(repository, (base, second), 1).await?.len(), &1)?;
    same("the reverse", &shell.commits_between(repository, (second, base), 9).await?, &Vec::new())
}

async fn forwarding(on: Site<'_>, rival: Site<'_>) -> Checked {
    let Site { shell, repository } = on;
    let tip = rival.head().await?;
    same("a clean checkout", &shell.fast_forward(repository, tip).await?, &true)?;
    same("HEAD", &on.head().await?, &tip)?;
    same("the file", &on.write("fetched", "1.1").await?, &AlreadyThere)?;

    same("an edit", &on.write("fetched", "edit").await?, &Written)?;
    let later = send(on, rival, "later", "1.0").await?;
    same("an edited checkout", &shell.fast_forward(repository, later).await?, &false)?;
    same("HEAD after that", &on.head().await?, &tip)?;
    same("the edit after that", &on.write("fetched", "edit").await?, &AlreadyThere)
}

async fn merging(on: Site<'_>, rival: Site<'_>) -> Checked {
    let Site { shell, repository } = on;
    let ours = on.commit("fetched").await?;
    let ours = ours.ok_or_else(|| Breach("the edit made no commit".into()))?;
    let theirs = rival.head().await?;
    ensure(shell.fast_forward(repository, theirs).await.is_err(), "it left a commit behind")?;
    let Merged::Commit(id) = shell.merge(repository, [theirs, ours], "both").await? else {
        return Err(Breach("changes to different files conflict".into()));
    };
    let made = shell.commits_between(repository, (theirs, id), 9).await?;
    let merge = Newer { id, parents: vec![theirs, ours], message: "both".into() };
    ensure(made.contains(&merge), format!("the merge brought {made:?}"))?;

    let clashing = send(on, rival, "fetched", "1.2").await?;
    let conflict = Merged::Conflict(vec!["contract/fetched/CHANGELOG.md".into()]);
    same("a clash", &shell.merge(repository, [clashing, ours], "both").await?, &conflict)?;
    same("HEAD", &on.head().await?, &ours)?;
    same("a file of theirs", &on.write("later", "1.0").await?, &Written)
}

/// Has `rival` push a tagged change, and `on` fetch it.
async fn send(on: Site<'_>, rival: Site<'_>, name: &str, version: &str) -> Checked<ObjectId> {
    let (commit, tag) = (rival.change(name, version).await?, tag_of(name, version));
    let landed = PushOutcome::Landed { overwritten: Vec::new() };
    same("a push", &rival.push(&tag, commit, false).await?, &landed)?;
    let branch = rival.shell.head(rival.repository).await?.branch;
    let refs: Vec<_> = branch.iter().map(BranchName::to_ref).chain([tag.to_ref()]).collect();
    on.shell.fetch(on.repository, &refs).await?;
    Ok(commit)
}

fn tag_of(name: &str, version: &str) -> TagName {
    TagName::new(format!("contract-{name}-{version}"))
}
