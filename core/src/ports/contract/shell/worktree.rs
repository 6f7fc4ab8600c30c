//! The rules of [`Worktree`].

use std::path::Path;

use crate::ports::contract::{Checked, Violation, ensure, rule, same};
use crate::ports::{EntryKind, Worktree};

/// Checks the files of `folder`. The port cannot make everything that it lists, so the folder has
/// to hold just these: a regular `file`, an empty `folder`, and a `link` to the file.
pub async fn worktree(files: &dyn Worktree, folder: &Path) -> Result<(), Violation> {
    rule("a file is replaced whole, and read up to the limit", replacing(files, folder)).await?;
    rule("a link leads to its file", linking(files, folder)).await?;
    rule("what is missing or of another kind is an error", refusing(files, folder)).await?;
    rule("a listing has each name with its kind, and no leftovers", listing(files, folder)).await
}

async fn replacing(files: &dyn Worktree, folder: &Path) -> Checked {
    let file = &folder.join("file");
    for contents in [&b"\xef\xbb\xbfnot text:\r\n\0\xff"[..], b"", b"short"] {
        files.replace_file(file, contents).await?;
        same("reading it back", &files.read_file(file, 99).await?.as_slice(), &contents)?;
    }
    same("its start", &files.read_file(file, 2).await?.as_slice(), &&b"sh"[..])
}

async fn linking(files: &dyn Worktree, folder: &Path) -> Checked {
    files.replace_file(&folder.join("link"), b"linked").await?;
    for name in ["file", "link"] {
        same(name, &files.read_file(&folder.join(name), 99).await?.as_slice(), &&b"linked"[..])?;
    }
    Ok(())
}

async fn refusing(files: &dyn Worktree, folder: &Path) -> Checked {
    for name in ["absent", "folder"] {
        ensure(files.read_file(&folder.join(name), 99).await.is_err(), format!("{name} was read"))?;
    }
    for name in ["absent", "file"] {
        ensure(files.list_folder(&folder.join(name)).await.is_err(), format!("{name} was listed"))?;
    }
    ensure(files.replace_file(&folder.join("folder"), b"").await.is_err(), "a folder was replaced")
}

async fn listing(files: &dyn Worktree, folder: &Path) -> Checked {
    let mut listed = files.list_folder(folder).await?;
    listed.sort_by(|(one, _), (other, _)| one.cmp(other));
    let kinds =
        [("file", EntryKind::File), ("folder", EntryKind::Folder), ("link", EntryKind::Link)];
    same("the folder", &listed, &kinds.map(|(name, kind)| (name.to_owned(), kind)).into())?;
    same("an empty folder", &files.list_folder(&folder.join("folder")).await?, &Vec::new())
}
