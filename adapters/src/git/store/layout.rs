//! The files of an empty repository. Writing them costs no process, and takes no template's hooks.

use std::path::{Path, PathBuf};
use std::{fs, io};

use dispat_core::base::ObjectId;
use gix::bstr::ByteSlice;
use gix::hash::Kind as Format;

use crate::atomic_file;
use crate::git::local::to_gix;

/// Makes a bare repository that may use the objects in the `borrowed` folders.
pub(super) fn create_store(
    dir: &Path,
    format: Format,
    borrowed: Option<&[PathBuf]>,
) -> io::Result<()> {
    create(dir, format, "[core]\n\tbare = true\n", "ref: refs/heads/main", borrowed)
}

/// Makes the git directory of a work tree that is detached at `head`, a commit of `store`.
pub(super) fn create_checkout(dir: &Path, head: ObjectId, store: &Path) -> io::Result<()> {
    // A task's `git commit` must not start a collection that outlives the folder.
    let upkeep = "[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";
    // A state has the content of the files under Git LFS, and not their pointers.
    let lfs = "[filter \"lfs\"]\n\tprocess =\n\tclean =\n\tsmudge =\n\trequired = false\n";
    let config = &format!("[core]\n\tbare = false\n{upkeep}{lfs}");
    create(dir, to_gix(&head).kind(), config, &head.to_string(), Some(&[store.join("objects")]))
}

fn create(
    dir: &Path,
    format: Format,
    config: &str,
    head: &str,
    borrowed: Option<&[PathBuf]>,
) -> io::Result<()> {
    for folder in ["objects/info", "objects/pack", "refs/heads", "refs/tags"] {
        fs::create_dir_all(dir.join(folder))?;
    }
    if let Some(borrowed) = borrowed {
        fs::write(dir.join(ALTERNATES), alternates(borrowed))?;
    }
    let format = match format {
        Format::Sha256 => "repositoryFormatVersion = 1\n[extensions]\n\tobjectFormat = sha256",
        _ => "repositoryFormatVersion = 0",
    };
    fs::write(dir.join("config"), format!("[core]\n\t{format}\n{config}"))?;
    // This comes last, because it is what makes the folder a repository.
    fs::write(dir.join("HEAD"), format!("{head}\n"))
}

const ALTERNATES: &str = "objects/info/alternates";

fn alternates(borrowed: &[PathBuf]) -> Vec<u8> {
    borrowed.iter().flat_map(|it| [it.as_os_str().as_encoded_bytes(), b"\n"].concat()).collect()
}

/// Lets the store at `dir` borrow from one more repository.
pub(super) fn add_alternates(dir: &Path, borrowed: &[PathBuf]) -> io::Result<()> {
    let file = dir.join(ALTERNATES);
    let (known, added) = (fs::read(&file)?, alternates(borrowed));
    if added.lines().all(|folder| known.lines().any(|it| it == folder)) {
        return Ok(());
    }
    atomic_file::replace(&file, &[known, added].concat())
}

pub(super) fn has_packs(dir: &Path) -> bool {
    fs::read_dir(dir.join("objects/pack")).is_ok_and(|mut packs| packs.next().is_some())
}

/// Whether the store at `dir` has its folders, and borrows from `borrowed` alone.
pub(super) fn is_intact(dir: &Path, borrowed: Option<&[PathBuf]>) -> bool {
    ["objects/pack", "refs"].iter().all(|folder| dir.join(folder).is_dir())
        && fs::read(dir.join(ALTERNATES)).ok() == borrowed.map(alternates)
}
