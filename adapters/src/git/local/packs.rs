//! A shortcut to packed objects, for reading thousands of versions of the same trees.
//!
//! A pack stores most objects as a delta on another, in chains that are 50 long and may run with
//! the history or against it. gix remembers only the object that was asked for, so a walk against a
//! chain unpacks all of it at every step. This reader remembers each link, as git does.
//!
//! It reports no errors. What it cannot read is left to gix, which reads it or says what is wrong.

use std::path::PathBuf;
use std::rc::Rc;

use gix::objs::Kind;
use gix::odb::pack::Bundle;
use gix::odb::pack::data::entry::Header;
use gix::odb::pack::data::{Entry, Offset};
use gix::zlib::Inflate;

use super::delta;
use super::object::Object;
use super::recent::{Place, Recent};

/// Git writes no longer chain. Only a damaged pack has one that loops.
const MAX_CHAIN: usize = 4095;
/// Sizes come from the pack and may be damaged, so none above this is allocated.
const MAX_OBJECT_BYTES: usize = 64 << 20;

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
            .filter_map(|index| Bundle::at(index, hash).ok())
            .collect();
        packs.sort_by_key(|pack| std::cmp::Reverse(pack.index.num_objects()));
        Self(packs)
    }

    pub(super) fn reader(&self) -> PackReader<'_> {
        PackReader {
            packs: &self.0,
            last_used: 0,
            inflate: Inflate::default(),
            recent: Recent::new(),
        }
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
    pub(super) fn read(&mut self, id: &gix::oid) -> Option<Object> {
        let mut order = (self.last_used..self.packs.len()).chain(0..self.last_used);
        let (pack, offset) = order.find_map(|at| Some((at, offset_of(&self.packs[at], id)?)))?;
        self.last_used = pack;

        let mut deltas = Vec::new();
        let mut object = self.nearest_whole((pack, offset), &mut deltas)?;
        for entry in deltas.iter().rev() {
            let data = delta::apply(&object.data, &self.unpack(pack, entry)?, MAX_OBJECT_BYTES)?;
            object.data = Rc::new(data);
            self.recent.put((pack, entry.pack_offset()), &object);
        }
        Some(object)
    }

    /// Follows a chain to an object that is remembered or stored whole, and lists the `deltas` passed.
    fn nearest_whole(&mut self, (pack, start): Place, deltas: &mut Vec<Entry>) -> Option<Object> {
        let (bundle, mut offset) = (&self.packs[pack], start);
        while deltas.len() <= MAX_CHAIN {
            if let Some(object) = self.recent.get((pack, offset)) {
                return Some(object);
            }
            let entry = bundle.pack.entry(offset).ok()?;
            offset = match entry.header {
                Header::OfsDelta { base_distance } => offset.checked_sub(base_distance)?,
                Header::RefDelta { base_id } => offset_of(bundle, &base_id)?,
                whole => {
                    let data = Rc::new(self.unpack(pack, &entry)?);
                    let object = Object { kind: whole.as_kind()?, data };
                    // A commit or a tag is wanted a second time only if a delta builds on it.
                    if object.kind == Kind::Tree || !deltas.is_empty() {
                        self.recent.put((pack, offset), &object);
                    }
                    return Some(object);
                }
            };
            deltas.push(entry);
        }
        None
    }

    fn unpack(&mut self, pack: usize, entry: &Entry) -> Option<Vec<u8>> {
        let size = usize::try_from(entry.decompressed_size).ok();
        let mut data = vec![0; size.filter(|size| *size <= MAX_OBJECT_BYTES)?];
        self.packs[pack].pack.decompress_entry(entry, &mut self.inflate, &mut data).ok()?;
        Some(data)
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
                    let Object { kind, data } = reader.read(&entry.oid).unwrap();
                    let hash = gix::objs::compute_hash(store.object_hash(), kind, &data);
                    assert_eq!(hash.unwrap(), entry.oid);
                    deltas +=
                        u32::from(bundle.pack.entry(entry.pack_offset).unwrap().header.is_delta());
                }
                assert!(deltas > 40, "{repack} left only {deltas} deltas");
            }
        }
    }
}
