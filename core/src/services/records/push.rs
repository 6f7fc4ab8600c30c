//! Getting the records to the remote, whose branch may have moved meanwhile.
//!
//! The tags stay where they are, over the source that was built. A newcomer's commit is merged and
//! never rebased under them, so it is still pending for the next run. No tag is pushed before the
//! branch that reaches it.

use std::collections::{BTreeMap, VecDeque};
use std::mem;

use super::error::{MergeError, RecordError};
use crate::base::{BranchName, ObjectId, RefName, TagName};
use crate::model::workspace::{RepositoryId, Rules, Workspace};
use crate::ports::{Git, Merged, NewTag, PushOutcome, RecordPush};
use crate::protocols::ledger::Ledger;
use crate::protocols::lock::Locks;
use crate::protocols::remote::Remote;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Place, RecordEvent};

/// How often a push is made again because the branch has moved, and how often for tags in the way.
const RETRIES: usize = 3;

/// What dispat says of its merge of the release commit `ours` into a branch at `theirs`.
pub(crate) fn merge_message(rules: Rules<'_>, theirs: ObjectId, ours: ObjectId) -> String {
    let has_scope = rules.non_package_scopes.iter().any(|scope| scope == "release");
    let scope = if has_scope { "(release)" } else { "" };
    format!("chore{scope}: merge {} into {}", ours.short(), theirs.short())
}

/// Gets records to the remote of one repository, for a release or for a step command.
pub(crate) struct Pusher<'a, 'l, 'k> {
    pub(crate) context: Context<'a, dyn Git>,
    pub(crate) workspace: &'a Workspace,
    pub(crate) id: RepositoryId,
    pub(crate) remote: Remote<'a>,
    /// Where the remote's branch was last seen. One that has lost this commit is not merged with.
    pub(crate) tip: Option<ObjectId>,
    /// The ledger that has the publications of these records.
    pub(crate) ledger: Option<&'a Ledger<'l>>,
    /// The locks that must still be this run's if it is to move a tag.
    pub(crate) locks: Option<&'a Locks<'k>>,
}

/// What becomes of a push that the server refuses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PushMode {
    /// It fails.
    Atomic,
    /// The branch and then each tag are offered alone.
    ApartIfRefused,
}

/// What has become of the tags of a push whose branch has landed.
#[derive(Default)]
pub(crate) struct Pushed {
    pub(crate) landed: Vec<TagName>,
    /// Those that the remote has on other commits, and keeps there.
    pub(crate) displaced: Vec<TagName>,
    /// Those that the server has refused, each with its words.
    pub(crate) refused: Vec<(TagName, RecordError)>,
}

enum Landing {
    /// These tags went with it.
    Landed(Vec<TagName>),
    Refused(String),
}

impl Pusher<'_, '_, '_> {
    /// Pushes `branch` and `tags`.
    pub(crate) async fn push(
        &self,
        branch: Option<(BranchName, ObjectId)>,
        tags: Vec<NewTag>,
        mode: PushMode,
    ) -> Result<Pushed, RecordError> {
        let mut queue = vec![RecordPush { branch, tags: Vec::new() }];
        match self.workspace[self.id].commit.tags_per_push {
            Some(size) => queue.extend(
                tags.chunks(size.get()).map(|tags| RecordPush { branch: None, tags: tags.into() }),
            ),
            None => queue[0].tags = tags,
        }
        let mut queue = VecDeque::from(queue);
        let mut pushed = Pushed::default();
        while let Some(push) = queue.pop_front() {
            let offered = names(&push.tags);
            let words = match self.land(push.clone()).await? {
                Landing::Landed(landed) => {
                    // Those that it has left out, the remote has already.
                    self.ledger.iter().for_each(|ledger| ledger.retire(&offered));
                    pushed.displaced.extend(offered.into_iter().filter(|it| !landed.contains(it)));
                    pushed.landed.extend(landed);
                    continue;
                }
                Landing::Refused(words) => RecordError::Refused(words),
            };
            match (mode, push.branch, &offered[..]) {
                (PushMode::Atomic, ..) | (_, _, []) => return Err(words),
                (_, None, [tag]) => pushed.refused.push((tag.clone(), words)),
                (_, branch, _) => {
                    for tag in push.tags.into_iter().rev() {
                        queue.push_front(RecordPush { branch: None, tags: vec![tag] });
                    }
                    queue.push_front(RecordPush { branch, tags: Vec::new() });
                }
            }
        }
        Ok(pushed)
    }

    /// Makes `push` until it lands or is refused.
    async fn land(&self, mut push: RecordPush) -> Result<Landing, RecordError> {
        let Self { context, workspace, id, .. } = *self;
        let repository = &workspace[id];
        let remote = self.remote.name;
        let own = push.branch.clone();
        let mut merges = 0;
        let mut omissions = 0;
        // A tag in the way may be that of a run that has had the lock since. Only a read of the lock
        // that comes after the sight of the tag rules that out, so force is held back until then.
        let mut forcible = Vec::new();
        for tag in push.tags.iter_mut().filter(|_| self.locks.is_some()) {
            forcible.extend(mem::take(&mut tag.force).then(|| tag.name.clone()));
        }
        while push.branch.is_some() || !push.tags.is_empty() {
            let pushing = async { Ok(context.shell.push_records(repository, &push).await) };
            let attempt = context.step(pushing).await;
            match (attempt, &own) {
                (Ok(PushOutcome::Landed { overwritten }), _) => {
                    for tag in &overwritten {
                        self.report(RecordEvent::RemoteTagOverwritten(remote, tag));
                    }
                }
                (Ok(PushOutcome::TagsExist(mut kept)), _) if omissions < RETRIES => {
                    if kept.iter().any(|tag| forcible.contains(tag)) && self.has_locks().await {
                        for tag in push.tags.iter_mut().filter(|tag| kept.contains(&tag.name)) {
                            tag.force = forcible.contains(&tag.name);
                        }
                        kept.retain(|tag| !forcible.contains(tag));
                    }
                    for tag in &kept {
                        self.report(RecordEvent::RemoteTagKept(remote, tag));
                    }
                    push.tags.retain(|tag| !kept.contains(&tag.name));
                    omissions += 1;
                    continue;
                }
                (Ok(PushOutcome::BranchMoved), Some((branch, ours))) if merges < RETRIES => {
                    let moved = |why| RecordError::BranchMoved(remote.clone(), branch.clone(), why);
                    let both = self.merge(branch, *ours).await.map_err(moved)?;
                    push.branch = Some((branch.clone(), both));
                    merges += 1;
                    continue;
                }
                (Ok(PushOutcome::TagsExist(_)), _) => {
                    return Err(RecordError::TagsKeepAppearing(remote.clone()));
                }
                (Ok(PushOutcome::BranchMoved), _) => {
                    return Err(RecordError::BranchKeepsMoving(remote.clone()));
                }
                (Ok(PushOutcome::Refused(words)), _) => return Ok(Landing::Refused(words)),
                (Ok(PushOutcome::Unknown(error)), _) => {
                    self.read_back(&push, error.to_string()).await?
                }
                (Err(error), _) => self.read_back(&push, error.to_string()).await?,
            }
            break;
        }
        Ok(Landing::Landed(names(&push.tags)))
    }

    async fn has_locks(&self) -> bool {
        let Some(locks) = self.locks else { return false };
        matches!(self.context.catch_panic(locks.authorize()).await, Ok(Ok(_)))
    }

    /// A commit that has both `ours` and the tip that `branch` has on the remote now.
    async fn merge(&self, branch: &BranchName, ours: ObjectId) -> Result<ObjectId, MergeError> {
        let (context, shell, repository) =
            (self.context, self.context.shell, &self.workspace[self.id]);
        let name = branch.to_ref();
        let unread = |why: &dyn std::fmt::Display| MergeError::Unreadable(why.to_string());
        let listed = context.catch_panic(self.remote.list(&[name.as_str()])).await;
        let listed = listed.map_err(|panic| unread(&panic))?.map_err(|error| unread(&error))?;
        let Some(theirs) = listed.into_iter().find(|it| it.name == name).map(|it| it.target) else {
            return Err(MergeError::Deleted);
        };
        context.step(shell.fetch(repository, &[name])).await.map_err(|error| unread(&error))?;
        let has = async |commit| {
            let beyond = context.step(shell.commits_between(repository, (theirs, commit), 1)).await;
            beyond.map(|commits| commits.is_empty())
        };
        if has(ours).await? {
            return Ok(theirs);
        }
        // A merge would bring back what somebody has taken out on purpose.
        if let Some(before) = self.tip
            && !has(before).await?
        {
            return Err(MergeError::Rewritten);
        }
        let message = merge_message(self.workspace.rules(self.id), theirs, ours);
        match context.step(shell.merge(repository, [theirs, ours], &message)).await? {
            Merged::Commit(merged) => {
                self.report(RecordEvent::Merged(self.remote.name, theirs));
                Ok(merged)
            }
            Merged::Conflict(files) => {
                Err(MergeError::Conflict(files.iter().map(ToString::to_string).collect()))
            }
        }
    }

    /// Succeeds if a push that ended in `failure` has landed after all.
    async fn read_back(&self, push: &RecordPush, failure: String) -> Result<(), RecordError> {
        let branch = push.branch.as_ref().map(|(branch, commit)| (branch.to_ref(), *commit));
        let prefixes: Vec<_> =
            branch.iter().map(|(name, _)| name.as_str()).chain([RefName::TAGS]).collect();
        let Ok(Ok(listed)) = self.context.catch_panic(self.remote.list(&prefixes)).await else {
            return Err(RecordError::MayHaveLanded(failure));
        };
        let targets: BTreeMap<_, _> =
            listed.into_iter().map(|listed| (listed.name, listed.target)).collect();
        let has_tags =
            push.tags.iter().all(|tag| targets.get(&tag.name.to_ref()) == Some(&tag.commit));
        // Someone may have pushed on top already. Tags never land before the branch, so they vouch for it.
        let has_branch = branch.is_none_or(|(name, commit)| {
            targets.get(&name) == Some(&commit) || !push.tags.is_empty()
        });
        if !(has_tags && has_branch) {
            return Err(RecordError::NotLanded(failure));
        }
        self.report(RecordEvent::PushReadBack(self.remote.name));
        Ok(())
    }

    fn report(&self, event: RecordEvent<'_>) {
        self.context.emit(Place::Repository(&self.workspace[self.id]), Event::Record(event));
    }
}

fn names(tags: &[NewTag]) -> Vec<TagName> {
    tags.iter().map(|tag| tag.name.clone()).collect()
}
