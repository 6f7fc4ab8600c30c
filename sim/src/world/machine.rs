//! The files of one process, and the steps that work on them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use dispat_core::base::{ObjectId, RefName, RepoPath};
use dispat_core::model::workspace::ChangelogEntry;
use dispat_core::planning::notes::insert_entry;
use dispat_core::ports::{
    EntryOutcome, Head, LocalTag, MAX_SCRATCH_BYTES, Merged, NewCommit, NewContent, NewTag, Newer,
    Snapshot,
};

use crate::call::{CallId, FileChanges, Reply, Step};
use crate::git::{BRANCH, Files, WorkTree, differing};
use crate::project::is_ignored;
use crate::shared::{Shared, object_id};

#[derive(Clone, Hash)]
pub(super) struct Disk {
    pub(super) clone: WorkTree,
    scratch: Shared<BTreeMap<OsString, Arc<[u8]>>>,
    snapshots: Shared<BTreeMap<ObjectId, Files>>,
}

impl Disk {
    pub(super) fn new(clone: WorkTree) -> Self {
        Self { clone, scratch: Shared::default(), snapshots: Shared::default() }
    }

    /// Carries out `step`, which is not about a lease.
    pub(super) fn perform(&mut self, step: &Step, id: CallId, author: &str) -> Reply {
        let clone = &self.clone;
        match step {
            Step::Probe | Step::TakeLease(_) | Step::ReturnLease(_) => Reply::Done,
            Step::Head => {
                Reply::Head(Head { commit: Some(clone.head.id), branch: Some(BRANCH.into()) })
            }
            Step::Resolve(revision) => {
                let commit = match revision.strip_prefix(RefName::TAGS) {
                    Some(tag) => clone.tags.get(tag),
                    None => revision.parse().ok().and_then(|id| clone.find(id)),
                };
                Reply::Resolved(commit.map(|commit| commit.id))
            }
            Step::Tags => {
                let tags = clone.tags.iter();
                let tags = tags.map(|(name, it)| LocalTag { name: name.clone(), target: it.id });
                Reply::Tags(tags.collect())
            }
            Step::Reaches(commits) => {
                Reply::Reached(commits.iter().map(|id| clone.head.reaches(*id)).collect())
            }
            Step::Follow(commits) => {
                let follows = |id: &ObjectId| {
                    *id != clone.head.id
                        && clone.find(*id).is_some_and(|it| it.reaches(clone.head.id))
                };
                Reply::Reached(commits.iter().map(follows).collect())
            }
            Step::ChangedFiles(old, new) => self.changed_files(*old, *new),
            Step::Between(base, tip) => self.between(*base, *tip),
            Step::Merge(parents, message) => self.merge(*parents, message, author),
            Step::FastForward(commit) => {
                let tip = clone.find(*commit).filter(|tip| tip.reaches(clone.head.id)).cloned();
                let Some(tip) = tip else { return Reply::Failed("that is no fast-forward") };
                let is_clean = *clone.files == *clone.head.files;
                if is_clean {
                    self.clone.source = tip.id;
                    (self.clone.files, self.clone.head) = (tip.files.clone(), tip);
                }
                Reply::Reached(vec![is_clean])
            }
            Step::LoadHistory | Step::ReadFiles => Reply::History(clone.clone()),
            Step::CreateScratch(contents) => {
                let file = PathBuf::from(format!("/scratch/{}", id.0));
                self.scratch.edit().insert(file.clone().into(), Arc::clone(contents));
                Reply::Path(file)
            }
            Step::TakeScratch(file) => {
                let contents = self.scratch.edit().remove(file.as_os_str()).unwrap_or_default();
                if contents.len() > MAX_SCRATCH_BYTES {
                    return Reply::Failed("the file is too large");
                }
                Reply::Contents(contents)
            }
            Step::Snapshot(folder, except) => {
                let content = object_id(&clone.files);
                self.snapshots.edit().insert(content, clone.files.clone());
                let snapshot = Snapshot { folder: folder.clone(), except: except.clone(), content };
                Reply::Snapshot(snapshot)
            }
            Step::Revert(snapshot) => self.revert(snapshot),
            Step::Changelog(entry) => Reply::Changelog(self.write_changelog(entry)),
            Step::Commit(paths, message) => Reply::Committed(self.commit(paths, message, author)),
            Step::CommitAside(commit) => self.commit_aside(commit, author),
            Step::CheckOut(commit) => {
                let Some(commit) = clone.find(*commit).cloned() else {
                    return Reply::Failed("there is no such commit");
                };
                self.clone.source = commit.id;
                self.clone.files = commit.files.clone();
                let left = std::mem::replace(&mut self.clone.head, commit);
                self.clone.loose.push(left);
                Reply::Done
            }
            Step::Tag(tag) => self.tag(tag),
            Step::Write(FileChanges { removed, added }) => {
                let files = self.clone.files.edit();
                files.retain(|file, _| !removed.iter().any(|folder| is_below(file, folder)));
                files.extend(added.iter().cloned());
                Reply::Done
            }
        }
    }

    fn changed_files(&self, old: ObjectId, new: ObjectId) -> Reply {
        let Some((old, new)) = self.clone.find(old).zip(self.clone.find(new)) else {
            return Reply::Failed("there is no such commit");
        };
        Reply::Files(differing(&old.files, &new.files).cloned().collect())
    }

    fn between(&self, base: ObjectId, tip: ObjectId) -> Reply {
        let Some((base, tip)) = self.clone.find(base).zip(self.clone.find(tip)) else {
            return Reply::Failed("there is no such commit");
        };
        let newer = tip.lineage().filter(|commit| !base.reaches(commit.id));
        let newer = newer.map(|it| Newer {
            id: it.id,
            parents: it.parents().collect(),
            message: it.message.clone(),
        });
        Reply::Newer(newer.collect())
    }

    fn merge(&mut self, [theirs, ours]: [ObjectId; 2], message: &str, author: &str) -> Reply {
        let Some((theirs, ours)) = self.clone.find(theirs).zip(self.clone.find(ours)) else {
            return Reply::Failed("there is no such commit");
        };
        Reply::Merged(match theirs.merge(ours, author, message.into()) {
            Ok(merge) => {
                let id = merge.id;
                self.clone.loose.push(Arc::new(merge));
                Merged::Commit(id)
            }
            Err(file) => Merged::Conflict(vec![file.to_string()]),
        })
    }

    fn revert(&mut self, Snapshot { folder, except, content }: &Snapshot) -> Reply {
        let Some(before) = self.snapshots.get(content) else {
            return Reply::Failed("no such snapshot");
        };
        let is_covered = |file: &RepoPath| {
            is_below(file, folder) && !except.iter().any(|other| is_below(file, other))
        };
        copy(before, &mut self.clone.files, is_covered);
        Reply::Done
    }

    fn write_changelog(&mut self, entry: &ChangelogEntry) -> EntryOutcome {
        let old = self.clone.files.get(&entry.file).map_or(&[][..], |old| old);
        let old = str::from_utf8(old).expect("the simulator writes only UTF-8");
        let Some(new) = insert_entry(old, entry) else { return EntryOutcome::AlreadyThere };
        self.clone.files.edit().insert(entry.file.clone(), new.into_bytes().into());
        EntryOutcome::Written
    }

    fn commit(&mut self, paths: &[RepoPath], message: &str, author: &str) -> Option<ObjectId> {
        let WorkTree { head, files, .. } = &mut self.clone;
        let mut tree = head.files.clone();
        copy(files, &mut tree, |file| !is_ignored(file) && paths.contains(file));
        if *tree == *head.files {
            return None;
        }
        *head = Arc::new(head.child(author, message.into(), tree));
        Some(head.id)
    }

    fn commit_aside(&mut self, new: &NewCommit, author: &str) -> Reply {
        let Some((parent, like)) = self.clone.find(new.parent).zip(self.clone.find(new.like))
        else {
            return Reply::Failed("there is no such commit");
        };
        let mut files = like.files.clone();
        for (path, content) in &new.files {
            let content = match content {
                NewContent::WorkTree => self.clone.files.get(path).cloned(),
                NewContent::Stored(bytes) => Some(bytes[..].into()),
                NewContent::Removed => None,
            };
            match content {
                Some(content) => files.edit().insert(path.clone(), content),
                None => files.edit().remove(path),
            };
        }
        let commit = Arc::new(parent.child(author, new.message.clone(), files));
        let id = commit.id;
        self.clone.loose.push(commit);
        Reply::Committed(Some(id))
    }

    fn tag(&mut self, tag: &NewTag) -> Reply {
        match self.clone.find(tag.commit).cloned() {
            None => Reply::Failed("there is no such commit"),
            Some(_) if !tag.force && self.clone.tags.contains_key(&tag.name) => {
                Reply::Failed("the tag exists")
            }
            Some(commit) => {
                self.clone.tags.edit().insert(tag.name.clone(), commit);
                Reply::Done
            }
        }
    }
}

fn is_below(file: &RepoPath, folder: &RepoPath) -> bool {
    folder.relative(file.as_str()).is_some()
}

/// Makes `to` equal to `from` in the files that are covered.
fn copy(from: &Files, to: &mut Files, is_covered: impl Fn(&RepoPath) -> bool) {
    let to = to.edit();
    to.retain(|file, _| !is_covered(file));
    let covered = from.iter().filter(|(file, _)| is_covered(file));
    to.extend(covered.map(|(file, contents)| (file.clone(), Arc::clone(contents))));
}
