//! A shortcut to packed objects, for reading thousands of versions of the same trees.
//!
//! A pack stores most objects as a delta on another, in chains that are 50 long and may run with
//! the history or against it. gix remembers only the object that was asked for, so a walk against a
//! chain unpacks all of it at every step. This reader remembers each link, as git does.
//! `docs/reference/performance.md` has what that saves.
//!
//! It is only a shortcut. What it [declines](Declined) is logged and left to gix, which reads it or
//! says what is wrong.

use std::path::PathBuf;
use std::rc::Rc;

use gix::objs::Kind;
use gix::odb::pack::Bundle;
use gix::odb::pack::data::entry::Header;
use gix::odb::pack::data::{Entry, Offset};
use gix::zlib::Inflate;
use tracing::debug;

use super::delta;
use super::object::Object;
use super::recent::{Place, Recent};

/// Git writes no longer chain. Only a damaged pack has one that loops.
const MAX_CHAIN: usize = 4095;
/// Sizes come from the pack and may be damaged, so none above this is allocated.
const MAX_OBJECT_BYTES: usize = 64 << 20;

/// Why an object that a pack lists was not read from it.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Declined {
    #[error("its entry cannot be unpacked")]
    Entry,
    #[error("it is larger than {MAX_OBJECT_BYTES} bytes")]
    Size,
    #[error("its chain of deltas is broken, too long or makes too large an object")]
    Chain,
}

/// The packs of a repository and of its alternates, as they were when it was opened.
pub(super) struct Packs(Vec<Bundle>);

impl Packs {
    pub(super) fn open(folders: &[PathBuf], hash: gix::hash::Kind) -> Self {
        let mut packs: Vec<Bundle> = folders
            .iter()
            .filter_map(|folder| folder.join("pack").read_dir().ok())
            .flatten()
            .filter_map(|file| Some(file.ok()?.path()))
            .filter(|path| path.extension().is_some_and(|extension| extension == "idx"))
            .filter_map(|index| {
                let log = |error: &_| debug!(index = %index.display(), %error, "pack left to gix");
                Bundle::at(&index, hash).inspect_err(log).ok()
            })
            .collect();
        packs.sort_by_key(|pack| std::cmp::Reverse(pack.index.num_objects()));
        Self(packs)
    }

    pub(super) fn reader(&self) -> PackReader<'_> {
        let inflate = Inflate::default();
        PackReader { packs: &self.0, last_used: 0, inflate, recent: Recent::new() }
    }
}

/// Reads [`Packs`] on one thread.
pub(super) struct PackReader<'a> {
    packs: &'a [Bundle],
    /// Neighbours in history tend to share a pack, so this one is searched first.
    last_used: usize,
    inflate: Inflate,
    recent: Recent,
}

impl PackReader<'_> {
    /// The object `id`, unless no pack lists it.
    pub(super) fn read(&mut self, id: &gix::oid) -> Result<Option<Object>, Declined> {
        let mut order = (self.last_used..self.packs.len()).chain(0..self.last_used);
        let found = order.find_map(|at| Some((at, offset_of(&self.packs[at], id)?)));
        let Some((pack, offset)) = found else { return Ok(None) };
        self.last_used = pack;

        let mut deltas = Vec::new();
        let mut object = self.nearest_whole((pack, offset), &mut deltas)?;
        for entry in deltas.iter().rev() {
            let data = delta::apply(&object.data, &self.unpack(pack, entry)?, MAX_OBJECT_BYTES);
            object.data = Rc::new(data.ok_or(Declined::Chain)?);
            self.recent.put((pack, entry.pack_offset()), &object);
        }
        Ok(Some(object))
    }

    /// Follows a chain to an object that is remembered or stored whole, and lists the `deltas` passed.
    fn nearest_whole(
        &mut self,
        (pack, start): Place,
        deltas: &mut Vec<Entry>,
    ) -> Result<Object, Declined> {
        let bundle = &self.packs[pack];
        let mut offset = start;
        while deltas.len() <= MAX_CHAIN {
            if let Some(object) = self.recent.get((pack, offset)) {
                return Ok(object);
            }
            let entry = bundle.pack.entry(offset).map_err(|_| Declined::Entry)?;
            let base = match entry.header {
                Header::OfsDelta { base_distance } => offset.checked_sub(base_distance),
                Header::RefDelta { base_id } => offset_of(bundle, &base_id),
                whole => {
                    let data = Rc::new(self.unpack(pack, &entry)?);
                    let object = Object { kind: whole.as_kind().ok_or(Declined::Entry)?, data };
                    // A commit or a tag is wanted a second time only if a delta builds on it.
                    if object.kind == Kind::Tree || !deltas.is_empty() {
                        self.recent.put((pack, offset), &object);
                    }
                    return Ok(object);
                }
            };
            offset = base.ok_or(Declined::Chain)?;
            deltas.push(entry);
        }
        Err(Declined::Chain)
    }

    fn unpack(&mut self, pack: usize, entry: &Entry) -> Result<Vec<u8>, Declined> {
        let size = usize::try_from(entry.decompressed_size).ok();
        let mut data =
            vec![0; size.filter(|size| *size <= MAX_OBJECT_BYTES).ok_or(Declined::Size)?];
        let file = &self.packs[pack].pack;
        file.decompress_entry(entry, &mut self.inflate, &mut data).map_err(|_| Declined::Entry)?;
        Ok(data)
    }
}

fn offset_of(pack: &Bundle, id: &gix::oid) -> Option<Offset> {
    Some(pack.index.pack_offset_at_index(pack.index.lookup(id)?))
}

#[cfg(test)]
mod tests {
    use super::super::testing::Scratch;
    use super::*;

    #[test]
    fn every_packed_object_reads_as_git_hashed_it() {
        for repo in Scratch::in_every_format() {
            repo.import((0..60).map(|step| {
                let files = (0..=step).map(|file| (format!("dir/file-{file}"), "same".into()));
                (format!("fix: one more of a long row of files, {step}"), files.collect())
            }));
            // The import's deltas run with the history. A repack turns them, and can name bases by id.
            for repack in
                ["count-objects", "repack -adf", "-c repack.useDeltaBaseOffset=no repack -adf"]
            {
                repo.git(repack);
                let store = super::super::open(repo.root()).unwrap().into_sync().objects;
                let packs = Packs::open(&[store.path().to_owned()], store.object_hash());
                let (mut reader, bundle) = (packs.reader(), &packs.0[0]);
                let mut deltas = 0;
                for entry in bundle.index.iter() {
                    let Object { kind, data } = reader.read(&entry.oid).unwrap().unwrap();
                    let hash = gix::objs::compute_hash(store.object_hash(), kind, &data);
                    assert_eq!(hash.unwrap(), entry.oid);
                    deltas +=
                        u32::from(bundle.pack.entry(entry.pack_offset).unwrap().header.is_delta());
                }
                assert!(deltas > 40, "{repack} left only {deltas} deltas");
            }
        }
    }

    #[test]
    fn a_damaged_entry_is_declined_and_an_absent_object_is_not() {
        let repo = Scratch::new();
        let commit = super::super::to_gix(&repo.commit("one"));
        repo.git("repack -ad");
        let open = || Packs::open(&[repo.root().join(".git/objects")], commit.kind());
        let whole = open();
        assert!(matches!(whole.reader().read(&commit.kind().null()), Ok(None)));

        let pack = &whole.0[0].pack;
        let entry = pack.entry(offset_of(&whole.0[0], &commit).unwrap()).unwrap();
        let mut bytes = std::fs::read(pack.path()).unwrap();
        bytes[usize::try_from(entry.data_offset).unwrap()] ^= 0xff;
        std::fs::remove_file(pack.path()).unwrap();
        std::fs::write(pack.path(), bytes).unwrap();
        assert_eq!(open().reader().read(&commit).err(), Some(Declined::Entry));
    }
}
