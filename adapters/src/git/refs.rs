//! Documents in the refs of a git remote.
//!
//! Below `refs/tags/` a document is the message of an annotated tag, where `git show` finds it.
//! Elsewhere it is the one file of a commit. Neither has a parent or any of the project's files, so
//! writing one uploads no history and starts no workflow.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use dispat_core::base::{ObjectId, RefName, RemoteName};
use dispat_core::model::workspace::{CommitSettings, Transport};
use dispat_core::ports::{
    Entry, Listed, MAX_DOCUMENT_BYTES, RemoteError, RemoteRefs, Swap, WriteOutcome,
};
use gix::bstr::ByteSlice;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;

use super::identity::Identity;
use super::objects::{Date, FRAME_BYTES, Objects, unusable};
use super::shared_push::SharedPush;
use super::wire::{Common, Endpoint, Update, check_name, failed};

const FILE: &str = "document";

/// [`RemoteRefs`] on the push URL of a git remote. Clones share their pushes where they can.
#[derive(Debug, Clone)]
pub struct GitRefs {
    endpoint: Endpoint,
    pushes: Arc<SharedPush>,
}

impl GitRefs {
    /// The refs of `remote`, a name, URL or path as the repository at `root` understands it.
    ///
    /// Nothing is looked at yet. A remote that cannot be used fails each call with
    /// [`RemoteError::Unusable`].
    pub fn new(root: &Path, remote: &RemoteName, transport: Transport) -> Self {
        Self { endpoint: Endpoint::new(root, remote, transport), pushes: Arc::default() }
    }

    /// The same, with the name and address of `commit` in place of git's `user.name` and `user.email`.
    #[must_use]
    pub fn writing_as(self, commit: &CommitSettings) -> Self {
        Self { endpoint: self.endpoint.writing_as(commit), ..self }
    }
}

#[async_trait]
impl RemoteRefs for GitRefs {
    async fn stage(&self, name: &RefName, document: &str) -> Result<Entry, RemoteError> {
        let revision =
            store(&self.endpoint.open()?.objects, &self.endpoint.identity()?, name, document)?;
        Ok(Entry { revision, document: document.into() })
    }

    async fn read(&self, name: &RefName) -> Result<Option<Entry>, RemoteError> {
        let link = self.endpoint.open()?;
        let Some(revision) = link.fetch(name, Common::Refs).await? else { return Ok(None) };
        entry(&link.objects, revision).map(Some)
    }

    async fn list(&self, prefixes: &[&str]) -> Result<Vec<Listed>, RemoteError> {
        self.endpoint.open()?.list(prefixes).await
    }

    async fn read_all(&self, prefixes: &[&str]) -> Result<Vec<(RefName, Entry)>, RemoteError> {
        let (link, mut all) = (self.endpoint.open()?, Vec::new());
        for Listed { name, revision, .. } in link.list(prefixes).await? {
            // Listing a folder of documents has most often fetched them.
            let entry = match link.objects.header(revision)? {
                Some(_) => Some(entry(&link.objects, revision)?),
                None => self.read(&name).await?,
            };
            all.extend(entry.map(|entry| (name, entry)));
        }
        Ok(all)
    }

    async fn swap(&self, swaps: &[Swap]) -> Vec<WriteOutcome> {
        match self.endpoint.open() {
            Ok(link) => {
                let prepare = |swap| prepare(&link.objects, &self.endpoint.identity()?, swap);
                self.pushes.push(&link, swaps.iter().map(prepare).collect()).await
            }
            Err(error) => vec![failed(error); swaps.len()],
        }
    }
}

/// Stores the document of `swap` again, since nothing has kept its objects from being pruned.
fn prepare(objects: &Objects, by: &Identity, swap: &Swap) -> Result<Update, RemoteError> {
    let name = swap.name.clone();
    if let Some(new) = &swap.new
        && store(objects, by, &name, &new.document)? != new.revision
    {
        return Err(unusable(format_args!("{} was not staged for {name}", new.revision)));
    }
    Ok(Update { name, expected: swap.expected, new: swap.new.as_ref().map(|new| new.revision) })
}

fn store(
    objects: &Objects,
    by: &Identity,
    name: &RefName,
    document: &str,
) -> Result<ObjectId, RemoteError> {
    check_name(name)?;
    if document.len() > MAX_DOCUMENT_BYTES {
        return Err(unusable(format_args!(
            "the document for {name} has {} bytes, and a ref holds at most {MAX_DOCUMENT_BYTES}",
            document.len()
        )));
    }
    let commit = |files: &[_], date| {
        objects.write_commit(objects.write_tree(files)?, &[], "", "dispat", (by, date))
    };
    let Some(tag) = name.as_tag() else {
        return commit(&[objects.write_file(FILE, document.as_bytes())?], Date::LATEST);
    };
    // Clones keep the tags that they have fetched, and one from the future would stay their newest.
    let date = Date::mentioned_in(document);
    objects.write_tag(tag.as_str(), commit(&[], date)?, document, (by, date))
}

fn entry(objects: &Objects, revision: ObjectId) -> Result<Entry, RemoteError> {
    let document = load(objects, revision)?.unwrap_or_default();
    Ok(Entry { revision, document: String::from_utf8_lossy(&document).into() })
}

/// The document of `revision`. Somebody else's commit has none, nor has an oversized object.
fn load(objects: &Objects, revision: ObjectId) -> Result<Option<Vec<u8>>, RemoteError> {
    // gix would take a part of a tag's message that looks like a signature off it.
    let tag = objects.read(revision, Kind::Tag, MAX_DOCUMENT_BYTES + FRAME_BYTES)?;
    if let Some((_, message)) = tag.as_ref().and_then(|tag| tag.split_once_str("\n\n")) {
        return Ok((message.len() <= MAX_DOCUMENT_BYTES).then(|| message.to_vec()));
    }
    let commit = objects.read_commit(revision)?;
    // A partial clone may lack the tree of a commit of the project, so that is not asked for.
    let Some(commit) = commit.filter(|commit| commit.parents.is_empty()) else { return Ok(None) };
    if !objects.has(commit.tree, Kind::Tree)? {
        return Ok(None);
    }
    match objects.read_tree(commit.tree)?.as_deref() {
        Some([file]) if file.name == FILE && file.kind == EntryKind::Blob => {
            objects.read(file.id, Kind::Blob, MAX_DOCUMENT_BYTES)
        }
        _ => Ok(None),
    }
}
