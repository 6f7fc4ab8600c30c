//! Comparing two versions of one tree.
//!
//! A tree is a sorted row of `<mode> <name>\0<id>`. In a folder of thousands of packages a commit
//! changes one or two, so what both versions share byte for byte is stepped over undecoded.

use std::cmp::Ordering;

use gix::bstr::ByteSlice;

/// A name that two versions of a tree disagree on.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Difference<'a> {
    pub(super) name: &'a [u8],
    /// Anything else is a file, a link or a submodule.
    pub(super) is_folder: bool,
    /// On either side.
    pub(super) is_submodule: bool,
    /// Its object on each side that has it.
    pub(super) old: Option<&'a gix::oid>,
    pub(super) new: Option<&'a gix::oid>,
}

/// What differs between the trees `old` and `new`, unless one is malformed.
///
/// A file that became a folder is two differences, as it is two entries in git's order.
pub(super) fn differences<'a>(
    mut old: &'a [u8],
    mut new: &'a [u8],
    hash: gix::hash::Kind,
) -> Option<Vec<Difference<'a>>> {
    let id_len = hash.len_in_bytes();
    let first = |tree: &'a [u8]| match tree {
        [] => Some(None),
        _ => Entry::parse(tree, id_len).map(Some),
    };
    let mut found = Vec::new();
    loop {
        let shared = common_prefix(old, new);
        if shared == old.len().max(new.len()) {
            return Some(found);
        }
        let skipped = whole_entries(&old[..shared], id_len);
        (old, new) = (&old[skipped..], &new[skipped..]);
        let (before, after) = match (first(old)?, first(new)?) {
            (Some(a), Some(b)) => match a.order(&b) {
                Ordering::Less => (Some(a), None),
                Ordering::Equal => (Some(a), Some(b)),
                Ordering::Greater => (None, Some(b)),
            },
            one_sided => one_sided,
        };
        old = before.map_or(old, |entry| entry.rest);
        new = after.map_or(new, |entry| entry.rest);
        if before.map(Entry::content) != after.map(Entry::content) {
            let entry = before.or(after)?;
            let (old, new) = (before.map(|it| it.id), after.map(|it| it.id));
            let is_submodule = before.iter().chain(&after).any(|it| it.mode == SUBMODULE);
            let (name, is_folder) = (entry.name, entry.is_folder());
            found.push(Difference { name, is_folder, is_submodule, old, new });
        }
    }
}

/// The entry of `tree` that is called `name`. The others are stepped over undecoded.
pub(super) fn find<'a>(
    mut tree: &'a [u8],
    name: &[u8],
    hash: gix::hash::Kind,
) -> Option<Entry<'a>> {
    let id_len = hash.len_in_bytes();
    loop {
        let name_end = tree.find_byte(0)?;
        if tree[..name_end].ends_with(name)
            && let Some(entry) = Entry::parse(tree, id_len).filter(|entry| entry.name == name)
        {
            return Some(entry);
        }
        tree = tree.get(name_end + 1 + id_len..)?;
    }
}

const FOLDER: u32 = 0o040_000;
const FILE: u32 = 0o100_000;
const SUBMODULE: u32 = 0o160_000;
const KIND_BITS: u32 = 0o170_000;
const EXECUTABLE_BIT: u32 = 0o100;

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    /// Only the bits that git heeds. Old trees have others, such as a file's group permissions.
    mode: u32,
    name: &'a [u8],
    pub(super) id: &'a gix::oid,
    /// The entries after this one.
    rest: &'a [u8],
}

impl<'a> Entry<'a> {
    fn parse(tree: &'a [u8], id_len: usize) -> Option<Self> {
        let (head, tail) = tree.split_at(tree.find_byte(0)?);
        let (mode, name) = head.split_at(head.find_byte(b' ')?);
        let (id, rest) = tail[1..].split_at_checked(id_len)?;
        let mode = u32::from_str_radix(mode.to_str().ok()?, 8).ok()?;
        let heeded = if mode & KIND_BITS == FILE { KIND_BITS | EXECUTABLE_BIT } else { KIND_BITS };
        let id = gix::oid::from_bytes_unchecked(id);
        Some(Self { mode: mode & heeded, name: &name[1..], id, rest })
    }

    pub(super) fn is_folder(&self) -> bool {
        self.mode == FOLDER
    }

    fn content(self) -> (u32, &'a gix::oid) {
        (self.mode, self.id)
    }

    /// Git sorts a folder as if its name ended in a slash.
    fn order(&self, other: &Self) -> Ordering {
        let key = |entry: &Self| entry.name.iter().chain(entry.is_folder().then_some(&b'/'));
        key(self).cmp(key(other))
    }
}

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    fn in_blocks<const N: usize>(a: &[u8], b: &[u8]) -> usize {
        let pairs = a.as_chunks::<N>().0.iter().zip(b.as_chunks::<N>().0);
        N * pairs.take_while(|(a, b)| a == b).count()
    }
    let mut at = in_blocks::<1024>(a, b);
    at += in_blocks::<32>(&a[at..], &b[at..]);
    at + in_blocks::<1>(&a[at..], &b[at..])
}

/// The length of the entries that `start` holds completely.
fn whole_entries(start: &[u8], id_len: usize) -> usize {
    let mut at = 0;
    while let Some(name_end) = start[at..].find_byte(0)
        && at + name_end + id_len < start.len()
    {
        at += name_end + 1 + id_len;
    }
    at
}

#[cfg(test)]
mod tests {
    use gix::hash::Kind::Sha1;

    use super::*;

    fn tree(entries: &[(&str, u8)]) -> Vec<u8> {
        let entry = |(head, id): &(&str, u8)| [head.as_bytes(), &[0], &[*id; 20]].concat();
        entries.iter().flat_map(entry).collect()
    }

    fn differing<'a>(old: &'a [u8], new: &'a [u8]) -> Vec<&'a [u8]> {
        differences(old, new, Sha1).unwrap().iter().map(|it| it.name).collect()
    }

    #[test]
    fn an_entry_is_found_by_its_whole_name() {
        let tree = tree(&[("100644 a ui", 0), ("100644 gui", 0), ("40000 ui", 3)]);
        let found = find(&tree, b"ui", Sha1).unwrap();
        assert_eq!((found.is_folder(), found.id.as_bytes()), (true, &[3; 20][..]));
        assert!(find(&tree, b"i", Sha1).is_none());
    }

    #[test]
    fn modes_that_git_reads_alike_do_not_differ() {
        let old = tree(&[("100664 a", 1), ("040000 b", 2), ("100644 c", 3)]);
        let new = tree(&[("100644 a", 1), ("40000 b", 2), ("100755 c", 3)]);
        assert_eq!(differing(&old, &new), [b"c"]);
    }

    #[test]
    fn zero_bytes_in_an_id_do_not_end_an_entry() {
        let names: Vec<_> = (100..300).map(|n| format!("100644 file-{n}")).collect();
        let old: Vec<_> = names.iter().map(|name| (name.as_str(), 0)).collect();
        for changed in 0..old.len() {
            let mut new = old.clone();
            new[changed].1 = 1;
            let (old, new, name) = (tree(&old), tree(&new), &names[changed].as_bytes()[7..]);
            assert_eq!(differing(&old, &new), [name]);
        }
    }

    #[test]
    fn a_malformed_tree_is_refused() {
        let good = tree(&[("100644 a", 1)]);
        for bad in
            [&good[..good.len() - 1], b"100644 a", &tree(&[("file a", 1)]), &tree(&[("a", 1)])]
        {
            assert_eq!(differences(&good, bad, Sha1), None, "{}", bad.as_bstr());
        }
    }
}
