//! Objects as `git log` sees them: through replace refs, and with the parents that grafts give.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use dispat_core::base::RepoPath;
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::hashtable::HashMap;
use gix::objs::tree::EntryKind;
use gix::objs::{Find, Kind, TreeRef};
use tracing::debug;

use super::object::{Commit, Object, Tag};
use super::packs::{PackReader, Packs};
use super::refs::{Ref, Refs};
use super::{Databases, LocalError, object_folders, open};
use crate::files::if_found;

/// How many replacements of a replacement git follows.
const MAX_REPLACE_DEPTH: usize = 5;
/// Tags of tags are rare, and only replace refs can make them loop.
const MAX_TAG_DEPTH: usize = 64;

/// An open repository. Clones share it, and each thread reads through [`Objects`] of its own.
#[derive(Clone)]
pub(crate) struct LocalRepo(Arc<Shared>);

struct Shared {
    databases: Databases,
    packs: Packs,
    refs: Refs,
    replacements: HashMap<ObjectId, ObjectId>,
    /// The parents to use in place of a commit's own. The edge of a shallow clone has none.
    grafts: HashMap<ObjectId, Vec<ObjectId>>,
}

/// What an object leads to, through any tag objects.
pub(crate) struct Peeled {
    pub(crate) id: ObjectId,
    pub(crate) kind: Kind,
    /// The date of the object that was peeled: its tagger's or its committer's, else 0.
    pub(crate) created: i64,
}

impl LocalRepo {
    /// Opens the repository that holds `dir`.
    pub(crate) async fn open(dir: &Path) -> Result<Self, LocalError> {
        let (packs, databases, refs, grafts, is_replacing) = {
            let local = open(dir)?;
            let (refs, grafts) = (Refs::of(&local, dir), grafts(&local)?);
            let is_replacing =
                local.config_snapshot().boolean("core.useReplaceRefs").unwrap_or(true);
            let packs = Packs::open(&object_folders(&local), local.object_hash());
            (packs, Databases::of_checkout(local), refs, grafts, is_replacing)
        };
        // gix would apply replacements itself, but only those in files, and only one level deep.
        let replaced = if is_replacing { refs.list("refs/replace/").await? } else { Vec::new() };
        let replacement = |by: Ref| Some((by.name.parse().ok()?, by.id));
        let replacements = replaced.into_iter().filter_map(replacement).collect();
        Ok(Self(Arc::new(Shared { databases, packs, refs, replacements, grafts })))
    }

    pub(crate) fn refs(&self) -> &Refs {
        &self.0.refs
    }

    /// Whether some commits are cut off from their parents, by a shallow clone or by grafts.
    pub(crate) fn is_cut_off(&self) -> bool {
        !self.0.grafts.is_empty()
    }

    /// The repository, for its layout and its configuration.
    pub(crate) fn repository(&self) -> gix::Repository {
        self.0.databases.own()
    }

    /// A reader for one thread.
    pub(crate) fn objects(&self) -> Objects<'_> {
        let handle = |view: &gix::ThreadSafeRepository| {
            let mut database = view.to_thread_local().objects.into_inner();
            database.ignore_replacements = true;
            database
        };
        let databases = self.0.databases.0.iter().map(handle).collect();
        Objects { store: &self.0, packed: self.0.packs.reader(), databases }
    }

    /// The commit that `revision` names, if it names one.
    pub(crate) async fn resolve(&self, revision: &str) -> Result<Option<ObjectId>, LocalError> {
        let named = match revision.parse::<ObjectId>() {
            Ok(id) if id.kind() == self.repository().object_hash() => Some(id),
            _ => self.refs().resolve(revision).await?,
        };
        let Some(id) = named else { return Ok(None) };
        let peeled = self.objects().peel(id)?;
        Ok(peeled.filter(|peeled| peeled.kind == Kind::Commit).map(|commit| commit.id))
    }
}

/// Reads objects on one thread.
pub(crate) struct Objects<'a> {
    store: &'a Shared,
    packed: PackReader<'a>,
    databases: Vec<gix::odb::Handle>,
}

impl Objects<'_> {
    /// The object `id`, unless it is missing.
    pub(crate) fn read(&mut self, id: ObjectId) -> Result<Option<Object>, LocalError> {
        let mut versions = std::iter::successors(Some(&id), |id| self.store.replacements.get(*id));
        let stored = *versions.by_ref().take(MAX_REPLACE_DEPTH).last().unwrap_or(&id);
        if versions.next().is_some() {
            return Err(damaged(id, "its replace refs form a loop"));
        }
        match self.packed.read(&stored) {
            Ok(Some(object)) => return Ok(Some(object)),
            // It is loose, in a pack that is newer than this reader, or missing.
            Ok(None) => {}
            Err(reason) => debug!(object = %stored, %reason, "packed object left to gix"),
        }
        let mut data = Vec::new();
        for database in &self.databases {
            let found = database.try_find(&stored, &mut data);
            if let Some(object) = found.map_err(|cause| damaged(stored, cause))? {
                return Ok(Some(Object { kind: object.kind, data: Rc::new(data) }));
            }
        }
        Ok(None)
    }

    /// The commit that `tree` pins at `path`, if it has a submodule there.
    pub(crate) fn pin(
        &mut self,
        tree: ObjectId,
        path: &RepoPath,
    ) -> Result<Option<ObjectId>, LocalError> {
        let (mut id, mut mode) = (tree, EntryKind::Tree);
        for name in path.as_str().split('/') {
            if mode != EntryKind::Tree || id.is_empty_tree() {
                return Ok(None);
            }
            let Object { data, .. } = self.read(id)?.ok_or_else(|| damaged(id, "it is missing"))?;
            let tree = TreeRef::from_bytes(&data, id.kind()).map_err(|_| malformed(id))?;
            let Some(entry) = tree.entries.iter().find(|entry| entry.filename == name) else {
                return Ok(None);
            };
            (id, mode) = (entry.oid.to_owned(), entry.mode.kind());
        }
        Ok((mode == EntryKind::Commit).then_some(id))
    }

    pub(crate) fn commit(&mut self, id: ObjectId) -> Result<Commit, LocalError> {
        let Object { kind, data } = self.read(id)?.ok_or_else(|| damaged(id, "it is missing"))?;
        if kind != Kind::Commit {
            return Err(damaged(id, format_args!("it is a {kind}, not a commit")));
        }
        let mut commit = Commit::parse(id, &data).ok_or_else(|| malformed(id))?;
        if let Some(parents) = self.store.grafts.get(&id) {
            commit.parents.clone_from(parents);
        }
        Ok(commit)
    }

    /// Follows `tag` to what it names.
    pub(crate) fn peel_tag(&mut self, tag: &Ref) -> Result<Peeled, LocalError> {
        self.peel(tag.id)?.ok_or_else(|| {
            let cause = format_args!("its object {} is missing", tag.id);
            LocalError::unreadable(format!("the tag {}", tag.name), cause)
        })
    }

    /// Follows `start` through tag objects, unless it is missing.
    ///
    /// What the last tag names is not read, since a partial clone need not have it.
    fn peel(&mut self, start: ObjectId) -> Result<Option<Peeled>, LocalError> {
        let (mut id, mut outer_date) = (start, None);
        for _ in 0..MAX_TAG_DEPTH {
            let (kind, date) = match self.read(id)? {
                None if id == start => return Ok(None),
                None => return Err(damaged(id, "it is missing")),
                Some(Object { kind: Kind::Tag, data }) => {
                    let tag = Tag::parse(&data).ok_or_else(|| malformed(id))?;
                    id = tag.target;
                    (tag.kind, tag.time)
                }
                Some(Object { kind: Kind::Commit, data }) => {
                    let commit = Commit::parse(id, &data).ok_or_else(|| malformed(id))?;
                    (Kind::Commit, commit.time)
                }
                Some(other) => (other.kind, 0),
            };
            let created = *outer_date.get_or_insert(date);
            if kind != Kind::Tag {
                return Ok(Some(Peeled { id, kind, created }));
            }
        }
        Err(damaged(start, format_args!("it leads through more than {MAX_TAG_DEPTH} tags")))
    }
}

/// The object `id` cannot be used.
pub(crate) fn damaged(id: ObjectId, cause: impl std::fmt::Display) -> LocalError {
    LocalError::unreadable(format!("the git object {id}"), cause)
}

fn malformed(id: ObjectId) -> LocalError {
    damaged(id, "its header is malformed")
}

/// Reads `info/grafts` and `shallow`. Each line of either is a commit, then the parents it is given.
fn grafts(repository: &gix::Repository) -> Result<HashMap<ObjectId, Vec<ObjectId>>, LocalError> {
    let shallow = repository.shallow_file();
    let shallow = shallow.map_err(|cause| LocalError::unreadable("the shallow file", cause))?;
    let mut grafts = HashMap::default();
    for file in [repository.common_dir().join("info/grafts"), shallow] {
        let name = file.display();
        let text = if_found(std::fs::read(&file));
        let text = text.map_err(|cause| LocalError::unreadable(&name, cause))?.unwrap_or_default();
        for line in text.lines().filter(|line| !line.starts_with(b"#")) {
            let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            let ids: Result<Vec<_>, _> = words.map(ObjectId::from_hex).collect();
            let ids = ids.map_err(|cause| LocalError::unreadable(&name, cause))?;
            if let [commit, parents @ ..] = &ids[..] {
                grafts.insert(*commit, parents.to_vec());
            }
        }
    }
    Ok(grafts)
}
