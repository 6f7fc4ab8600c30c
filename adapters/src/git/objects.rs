//! The objects that travel on a wire, written so that equal contents under one identity give equal ids.

use dispat_core::base::ObjectId;
use dispat_core::ports::{RemoteError, Timestamp};
use gix::objs::tree::EntryKind;
use gix::objs::{Kind, Write, WriteTo};

use super::identity::Identity;
use crate::git::local::{Databases, from_gix, to_gix};

/// More than any commit or tree around a message or a document, or the headers of a tag, can need.
pub(super) const FRAME_BYTES: usize = 64 << 10;

/// The time on a commit, in Unix seconds. It never comes from a clock, which would change the id.
///
/// Git walks commits newest first, so to transfer one that is older than the project, both sides
/// would walk all of the project's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Date(i64);

impl Date {
    /// Later than any real commit: a day in 2096.
    pub(super) const LATEST: Self = Self(4_000_000_000);

    /// The first word of `text` that is an RFC 3339 time, else the earliest date.
    pub(super) fn mentioned_in(text: &str) -> Self {
        let time = text.split_whitespace().find_map(|word| word.parse::<Timestamp>().ok());
        Self(time.map_or(0, |time| time.as_second().clamp(0, Self::LATEST.0)))
    }

    fn signature(self, person: &str) -> String {
        format!("{person} {} +0000", self.0)
    }
}

/// The object database of one repository.
#[derive(Clone)]
pub(super) struct Objects(Databases);

/// An entry of a tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Item {
    pub(super) name: String,
    pub(super) kind: EntryKind,
    pub(super) id: ObjectId,
}

/// The links of a commit.
#[derive(Debug)]
pub(super) struct Commit {
    pub(super) tree: ObjectId,
    pub(super) parents: Vec<ObjectId>,
}

impl Objects {
    pub(super) fn new(repository: gix::Repository) -> Self {
        Self(Databases::of_store(repository))
    }

    pub(super) fn of_checkout(repository: gix::Repository) -> Self {
        Self(Databases::of_checkout(repository))
    }

    pub(super) fn write_file(&self, name: &str, bytes: &[u8]) -> Result<Item, RemoteError> {
        Ok(Item { name: name.into(), kind: EntryKind::Blob, id: self.write(Kind::Blob, bytes)? })
    }

    pub(super) fn write_tree(&self, items: &[Item]) -> Result<ObjectId, RemoteError> {
        let entry = |item: &Item| gix::objs::tree::Entry {
            mode: item.kind.into(),
            filename: item.name.as_str().into(),
            oid: to_gix(&item.id),
        };
        let mut tree = gix::objs::Tree { entries: items.iter().map(entry).collect() };
        tree.entries.sort();
        let mut bytes = Vec::new();
        tree.write_to(&mut bytes).map_err(damaged)?;
        self.write(Kind::Tree, &bytes)
    }

    /// Writes a commit with more `headers`, each of which ends in a line break.
    pub(super) fn write_commit(
        &self,
        tree: ObjectId,
        parents: &[ObjectId],
        headers: &str,
        subject: &str,
        (by, date): (&Identity, Date),
    ) -> Result<ObjectId, RemoteError> {
        let parents: Vec<_> = parents.iter().map(|id| format!("parent {id}\n")).collect();
        let (author, committer) = (date.signature(&by.author), date.signature(&by.committer));
        let people = format!("author {author}\ncommitter {committer}\n");
        let text = format!("tree {tree}\n{}{people}{headers}\n{subject}\n", parents.concat());
        self.write(Kind::Commit, text.as_bytes())
    }

    /// Who made `commit`, if it is of at most [`FRAME_BYTES`] and they had an address.
    pub(super) fn identity_of(&self, commit: ObjectId) -> Option<Identity> {
        let bytes = self.read(commit, Kind::Commit, FRAME_BYTES).ok()??;
        Identity::of(&gix::objs::CommitRef::from_bytes(&bytes, to_gix(&commit).kind()).ok()?)
    }

    /// When `commit` was made.
    pub(super) fn date_of(&self, commit: ObjectId) -> Result<Date, RemoteError> {
        let repository = self.0.holding(to_gix(&commit));
        let commit = repository.find_commit(to_gix(&commit)).map_err(damaged)?;
        Ok(Date(commit.time().map_or(0, |time| time.seconds.clamp(0, Date::LATEST.0))))
    }

    /// Writes an object unless it is there.
    pub(super) fn keep(&self, kind: Kind, bytes: &[u8]) -> Result<(), RemoteError> {
        let repository = self.0.own();
        let id = gix::objs::compute_hash(repository.object_hash(), kind, bytes).map_err(damaged)?;
        if repository.has_object(id) { Ok(()) } else { self.write(kind, bytes).map(drop) }
    }

    /// Writes an annotated tag whose message is exactly `message`.
    pub(super) fn write_tag(
        &self,
        name: &str,
        commit: ObjectId,
        message: &str,
        (by, date): (&Identity, Date),
    ) -> Result<ObjectId, RemoteError> {
        let by = date.signature(&by.committer);
        let text = format!("object {commit}\ntype commit\ntag {name}\ntagger {by}\n\n{message}");
        self.write(Kind::Tag, text.as_bytes())
    }

    pub(super) fn write(&self, kind: Kind, bytes: &[u8]) -> Result<ObjectId, RemoteError> {
        Ok(from_gix(&self.0.own().objects.write_buf(kind, bytes).map_err(damaged)?))
    }

    /// The kind and size of `id`, if the repository has it. The object is not loaded.
    pub(super) fn header(&self, id: ObjectId) -> Result<Option<(Kind, u64)>, RemoteError> {
        let repository = self.0.holding(to_gix(&id));
        if to_gix(&id).kind() != repository.object_hash() {
            return Ok(None);
        }
        let header = repository.try_find_header(to_gix(&id)).map_err(damaged)?;
        Ok(header.map(|header| (header.kind(), header.size())))
    }

    /// Whether the repository has `id`, and it is of this `kind`.
    pub(super) fn has(&self, id: ObjectId, kind: Kind) -> Result<bool, RemoteError> {
        Ok(self.header(id)?.is_some_and(|(found, _)| found == kind))
    }

    /// The bytes of `id`, unless it is of another kind or larger than `limit`.
    pub(super) fn read(
        &self,
        id: ObjectId,
        kind: Kind,
        limit: usize,
    ) -> Result<Option<Vec<u8>>, RemoteError> {
        let missing = || format!("object {id} has not been fetched, or has been pruned");
        let (found, size) = self.header(id)?.ok_or_else(|| RemoteError::Unreachable(missing()))?;
        if found != kind || size > limit as u64 {
            return Ok(None);
        }
        let repository = self.0.holding(to_gix(&id));
        Ok(Some(repository.find_object(to_gix(&id)).map_err(damaged)?.detach().data))
    }

    /// The links of `id`, if it is a well-formed commit of at most [`FRAME_BYTES`].
    pub(super) fn read_commit(&self, id: ObjectId) -> Result<Option<Commit>, RemoteError> {
        Ok(self.read(id, Kind::Commit, FRAME_BYTES)?.and_then(|bytes| {
            let commit = gix::objs::CommitRef::from_bytes(&bytes, to_gix(&id).kind()).ok()?;
            let parents = commit.parents().map(|parent| from_gix(&parent));
            Some(Commit { tree: from_gix(&commit.tree()), parents: parents.collect() })
        }))
    }

    /// The entries of `id`, if it is a well-formed tree of at most [`FRAME_BYTES`].
    pub(super) fn read_tree(&self, id: ObjectId) -> Result<Option<Vec<Item>>, RemoteError> {
        self.read_tree_within(id, FRAME_BYTES)
    }

    /// The same for a tree of at most `limit` bytes.
    pub(super) fn read_tree_within(
        &self,
        id: ObjectId,
        limit: usize,
    ) -> Result<Option<Vec<Item>>, RemoteError> {
        Ok(self.read(id, Kind::Tree, limit)?.and_then(|bytes| {
            let tree = gix::objs::TreeRef::from_bytes(&bytes, to_gix(&id).kind()).ok()?;
            let items = tree.entries.iter().map(|entry| Item {
                name: entry.filename.to_string(),
                kind: entry.mode.kind(),
                id: from_gix(entry.oid),
            });
            Some(items.collect())
        }))
    }
}

fn damaged(error: impl std::fmt::Display) -> RemoteError {
    RemoteError::Unusable(format!(
        "cannot use the objects of this repository: {error:#}; check that its git directory is \
         writable and that the disk has room"
    ))
}

/// A failure at this end, which no further try can overcome.
pub(super) fn unusable(reason: impl std::fmt::Display) -> RemoteError {
    RemoteError::Unusable(reason.to_string())
}
