//! What a checkout remembers of its uncommitted files: one small note for each, in its git directory.
//!
//! A note holds no content. One that is lost or damaged makes its file count as somebody's edit.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use dispat_core::base::{Digest, ObjectId, PackageName};
use dispat_core::ports::{Author, Provenance, ShellError, Writing};
use gix::bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::files::{failed, read_at_most};
use crate::git::local::{self, from_gix, to_gix};
use crate::git::status::Difference;
use crate::threads::off_thread;
use crate::{atomic_file, platform};

/// Room for the names of some ten thousand packages.
const MAX_NOTE_BYTES: usize = 1 << 20;
/// The largest file that is compared with its committed version before dispat writes to it.
const MAX_COMPARED_BYTES: usize = 256 << 20;

/// What is remembered of one file.
#[derive(Serialize, Deserialize)]
pub(super) struct Note {
    /// What `HEAD` had for the file. The note is void once that is no longer so.
    pub(super) base: Option<ObjectId>,
    /// The content that the provenance was given for.
    pub(super) content: Digest,
    /// When that content was written. It shows that a script has written the same again.
    pub(super) time: Option<Duration>,
    pub(super) provenance: Provenance,
}

/// The notes of one work tree. Files are named from its root.
pub(super) struct Notes(PathBuf);

impl Notes {
    pub(super) fn of(root: &Path) -> Result<Self, ShellError> {
        Ok(Self::in_git_dir(local::open(root)?.git_dir()))
    }

    fn in_git_dir(git_dir: &Path) -> Self {
        Self(git_dir.join("dispat/changes"))
    }

    pub(super) fn is_empty(&self) -> bool {
        !fs::read_dir(&self.0).is_ok_and(|mut entries| entries.next().is_some())
    }

    pub(super) fn read(&self, file: &Path) -> Option<Note> {
        serde_json::from_slice(&read_at_most(&self.place(file), MAX_NOTE_BYTES).ok()??).ok()
    }

    pub(super) fn write(&self, file: &Path, note: &Note) -> Result<(), ShellError> {
        let place = self.place(file);
        let write = || {
            fs::create_dir_all(&self.0)?;
            let mut draft = atomic_file::temporary_beside(&place)?;
            draft.write_all(&serde_json::to_vec(note)?)?;
            draft.as_file().set_permissions(platform::permissions(0o644))?;
            draft.persist(&place)?;
            Ok(())
        };
        write().map_err(failed("write in", &self.0))
    }

    pub(super) fn keep_only(&self, changed: &[Difference]) -> Result<(), ShellError> {
        let kept: BTreeSet<_> = changed.iter().map(|file| self.place(&file.path)).collect();
        for entry in fs::read_dir(&self.0).map_err(failed("read", &self.0))?.flatten() {
            if !kept.contains(&entry.path()) {
                fs::remove_file(entry.path()).map_err(failed("remove", &entry.path()))?;
            }
        }
        Ok(())
    }

    fn place(&self, file: &Path) -> PathBuf {
        self.0.join(Digest::of(file.as_os_str().as_encoded_bytes()).to_string())
    }
}

/// Names what git would store for `path`. All that cannot be read has one name.
pub(super) fn content_of(path: &Path) -> Digest {
    let mut hash = Sha256::new();
    let mut read = || {
        let found = path.symlink_metadata()?;
        if found.is_symlink() {
            return write!(hash, "link {}", fs::read_link(path)?.display());
        }
        if path.join(".git").exists() {
            let commit = local::open(path).ok().and_then(|it| Some(it.head_id().ok()?.detach()));
            return write!(hash, "submodule {commit:?}");
        }
        let mut file = platform::open_regular(path)?;
        write!(hash, "file {} ", platform::mode(&found) & 0o100)?;
        io::copy(&mut file, &mut hash).map(drop)
    };
    match read() {
        Ok(()) => <[u8; 32]>::from(hash.finalize()).into(),
        Err(_) => Digest::of(""),
    }
}

/// When `path` was last written, if it is there.
pub(super) fn time_of(path: &Path) -> Option<Duration> {
    path.symlink_metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()
}

/// A file of `HEAD`.
pub(super) struct Committed {
    id: ObjectId,
    /// There is none if it is too large, or if a partial clone lacks it.
    pub(super) content: Option<Vec<u8>>,
}

/// What `HEAD` has for `file`, with at most `limit` bytes of content.
pub(super) async fn committed(
    root: &Path,
    file: &Path,
    limit: usize,
) -> Result<Option<Committed>, ShellError> {
    let Some(head) = local::head(root).await?.commit else { return Ok(None) };
    let (root, file) = (root.to_owned(), file.to_owned());
    off_thread(move || {
        let repository = local::reopen(&root)?;
        let find = || {
            let tree = repository.find_commit(to_gix(&head)).ok()?.tree().ok()?;
            Some(tree.lookup_entry_by_path(&file).ok()??.object_id())
        };
        Ok(find().map(|id| {
            let is_small = repository.find_header(id).is_ok_and(|it| it.size() <= limit as u64);
            let blob = is_small.then(|| repository.find_blob(id).ok()).flatten();
            Committed { id: from_gix(&id), content: blob.map(|mut blob| blob.take_data()) }
        }))
    })
    .await
}

/// A file of a work tree, found by any path that leads to it.
struct Located {
    root: PathBuf,
    file: PathBuf,
    notes: Notes,
}

fn locate(path: &Path) -> Option<Located> {
    let path = atomic_file::real_path(path).ok()?;
    let top = path.ancestors().skip(1).find(|above| above.join(".git").exists())?;
    let repository = local::reopen(top).ok()?;
    let root = repository.workdir()?.canonicalize().ok()?;
    let file = path.strip_prefix(&root).ok()?.to_owned();
    Some(Located { root, file, notes: Notes::in_git_dir(repository.git_dir()) })
}

/// Adds `package` to the note of a file that dispat has written.
pub(super) fn claim(path: &Path, package: PackageName) {
    if let Some(place) = locate(path) {
        place.claim(package);
    }
}

impl Located {
    fn claim(&self, package: PackageName) {
        let Some(mut note) = self.notes.read(&self.file) else { return };
        if note.provenance.writing.is_some() && note.provenance.packages.insert(package) {
            log_failure(self.notes.write(&self.file, &note));
        }
    }
}

/// A write of dispat's that is about to happen.
pub(super) struct PendingWrite {
    place: Located,
    /// The note that the file is to get, with its content before the write.
    note: Note,
}

impl PendingWrite {
    /// Looks at the file before it is written. There is nothing to note outside a work tree.
    pub(super) async fn begin(path: &Path) -> Option<Self> {
        let path = path.to_owned();
        let place = off_thread(move || locate(&path)).await?;
        let committed = committed(&place.root, &place.file, MAX_COMPARED_BYTES).await.ok()?;
        Some(off_thread(move || Self::over(place, committed)).await)
    }

    fn over(place: Located, committed: Option<Committed>) -> Self {
        let path = place.root.join(&place.file);
        let (base, content) = (committed.as_ref().map(|it| it.id), content_of(&path));
        let is_unchanged = match (read_at_most(&path, MAX_COMPARED_BYTES), committed) {
            (Ok(None), None) => true,
            // Git may have checked the file out with other line ends.
            (Ok(Some(now)), Some(Committed { content: Some(then), .. })) => {
                now.lines().eq(then.lines())
            }
            _ => false,
        };
        let mut provenance = match place.notes.read(&place.file).filter(|it| it.base == base) {
            _ if is_unchanged => Provenance::default(),
            Some(note) if note.content == content || note.provenance.author == Author::User => {
                note.provenance
            }
            Some(note) => Provenance { author: Author::Unknown, ..note.provenance },
            None => Provenance { author: Author::Unknown, ..Provenance::default() },
        };
        provenance.writing = Some(Writing::Direct);
        provenance.is_leftover = false;
        Self { place, note: Note { base, content, time: None, provenance } }
    }

    /// Notes the write, if it has changed the file, and [`claim`]s the file for `package`.
    pub(super) fn end(self, package: Option<PackageName>) {
        let Self { place, mut note } = self;
        let content = content_of(&place.root.join(&place.file));
        if content != note.content {
            note.provenance.packages.extend(package);
            log_failure(place.notes.write(&place.file, &Note { content, ..note }));
        } else if let Some(package) = package {
            place.claim(package);
        }
    }
}

/// The file itself is written, and a command such as `dispat writer` needs no git directory.
fn log_failure(noted: Result<(), ShellError>) {
    if let Err(error) = noted {
        tracing::warn!(%error, "cannot remember that dispat has written a file");
    }
}
