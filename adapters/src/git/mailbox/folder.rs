//! A mailbox that is a folder of this machine, read without starting a process.
//!
//! Git starts six processes to fetch one message. Whatever is not plain here, such as outputs, a
//! packed branch or a folder that cannot be read, is left to git, which also says what is wrong.

use std::path::PathBuf;

use dispat_core::base::{ObjectId, RefName};
use dispat_core::ports::Tip;
use gix::objs::Kind;

use super::Frame;
use crate::git::local::{self, from_gix};
use crate::git::objects::{FRAME_BYTES, Objects};

/// More than one exchange has without its beats.
const MAX_MESSAGES: usize = 8;

#[derive(Debug, Clone)]
pub(super) struct Folder(pub(super) PathBuf);

impl Folder {
    /// Its branches. One that git is packing may be missing or out of date, which costs a fetch.
    pub(super) async fn branches(&self) -> Option<Vec<Tip>> {
        let refs = local::Refs::of(&self.open()?, &self.0);
        let branches = refs.list(RefName::BRANCHES).await.ok()?.into_iter();
        let tips =
            branches.map(|it| Tip { branch: it.name.as_str().into(), digest: from_gix(&it.id) });
        Some(tips.collect())
    }

    /// Copies the messages of `branch` into `store`, back to one of `known`, and gives its tip.
    pub(super) fn fetch(
        &self,
        branch: &RefName,
        known: &[ObjectId],
        store: &Objects,
    ) -> Option<ObjectId> {
        let repository = self.open()?;
        // A branch's own file is never out of date.
        let found = repository.refs.try_find_loose(branch.as_str()).ok()??;
        let tip =
            from_gix(found.target.try_id().filter(|_| found.name.as_bstr() == branch.as_str())?);
        let mailbox = Objects::new(repository);

        let (mut messages, mut next) = (Vec::new(), Some(tip));
        while let Some(commit) = next.filter(|commit| !known.contains(commit)) {
            let frame = Frame::read(&mailbox, commit).ok()??;
            if frame.outputs.is_some() || messages.len() == MAX_MESSAGES {
                return None;
            }
            next = frame.parent;
            messages.push((commit, frame));
        }
        if next.is_some_and(|commit| store.has(commit, Kind::Commit) != Ok(true)) {
            return None;
        }
        // As in any repository, no object arrives before those that it leads to.
        for (commit, Frame { body, signature, trees, .. }) in messages.into_iter().rev() {
            let blobs = [body, signature].map(|id| (Kind::Blob, id));
            let trees = trees.map(|id| (Kind::Tree, id));
            for (kind, id) in blobs.into_iter().chain(trees).chain([(Kind::Commit, commit)]) {
                let bytes = mailbox.read(id, kind, FRAME_BYTES).ok()??;
                if store.write(kind, &bytes).ok()? != id {
                    return None;
                }
            }
        }
        Some(tip)
    }

    fn open(&self) -> Option<gix::Repository> {
        gix::open_opts(&self.0, gix::open::Options::isolated()).ok()
    }
}
