//! Writing a file so that a reader, or a crash, finds the old content or the new and never a part.
//!
//! The content goes to a name that is unique to the writer, is synced, and is renamed into place.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::platform;

/// The longest chain of symbolic links that is followed, as in Linux.
const MAX_LINKS: usize = 40;

const DRAFT_PREFIX: &str = ".dispat-";
const DRAFT_SUFFIX: &str = ".tmp";

/// Gives `path` these contents. A file that exists keeps its mode, and a new one gets 0644. If
/// `path` is a symbolic link it stays one, and the file that it names is replaced.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = follow_links(path)?;
    let permissions = match fs::metadata(&path) {
        Ok(old) if old.is_file() => Some(old.permissions()),
        Ok(_) => return Err(io::Error::new(ErrorKind::InvalidInput, "not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    write_beside(&path, contents, permissions)?.persist(&path)?;
    sync_folder(&path)
}

/// Puts a file with these contents and the mode of `model` at `path`, so that a copy of a private
/// file is private too. Whatever was at `path` is replaced, a link included.
pub fn replace_like(path: &Path, contents: &[u8], model: &Path) -> io::Result<()> {
    write_beside(path, contents, Some(fs::metadata(model)?.permissions()))?.persist(path)?;
    sync_folder(path)
}

/// Makes `path` with these contents and mode 0644, or fails with [`ErrorKind::AlreadyExists`].
pub fn create_new(path: &Path, contents: &[u8]) -> io::Result<()> {
    write_beside(path, contents, None)?.persist_noclobber(path)?;
    sync_folder(path)
}

/// Gives `path` these contents, which are written in `drafts` first. That folder must be on the same
/// file system, and is the only place where a writer that is killed leaves anything.
pub(crate) fn replace_from(drafts: &Path, path: &Path, contents: &[u8]) -> io::Result<()> {
    write_beside(&drafts.join("draft"), contents, None)?.persist(path)?;
    sync_folder(path)
}

/// Removes `path` so that a crash does not bring it back.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)?;
    sync_folder(path)
}

/// The file that a write to `path` reaches, which need not exist.
pub(crate) fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = folder_of(&path).join(fs::read_link(&path)?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// The same without a link in any of its folders, which need not exist either.
pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    let path = follow_links(path)?;
    let folder =
        path.ancestors().skip(1).find(|above| above.exists()).ok_or(ErrorKind::NotFound)?;
    Ok(folder.canonicalize()?.join(path.strip_prefix(folder).map_err(io::Error::other)?))
}

/// An empty private file in the folder of `path`, from where a rename is atomic.
pub(crate) fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(DRAFT_PREFIX).suffix(DRAFT_SUFFIX).tempfile_in(folder_of(path))
}

/// Whether `path` has the name of such a file.
pub(crate) fn is_temporary(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(DRAFT_PREFIX) && name.ends_with(DRAFT_SUFFIX)
}

fn write_beside(
    path: &Path,
    contents: &[u8],
    permissions: Option<Permissions>,
) -> io::Result<NamedTempFile> {
    let mut file = temporary_beside(path)?;
    file.write_all(contents)?;
    file.as_file().set_permissions(permissions.unwrap_or_else(|| platform::permissions(0o644)))?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn sync_folder(path: &Path) -> io::Result<()> {
    match File::open(folder_of(path))?.sync_all() {
        // Some network and container file systems cannot sync a folder.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        result => result,
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::thread;

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o7777
    }

    #[test]
    fn a_new_file_gets_0644_and_an_old_one_keeps_its_mode() {
        let dir = tempfile::tempdir().unwrap();
        let file = dir.path().join("file");
        replace(&file, b"one").unwrap();
        assert_eq!(mode(&file), 0o644);
        fs::set_permissions(&file, Permissions::from_mode(0o750)).unwrap();
        replace(&file, b"two").unwrap();
        assert_eq!((mode(&file), fs::read(&file).unwrap()), (0o750, b"two".to_vec()));
    }

    #[test]
    fn a_link_is_written_through_even_if_it_dangles() {
        let dir = tempfile::tempdir().unwrap();
        let link = dir.path().join("link");
        symlink("target", &link).unwrap();
        for contents in ["one", "two"] {
            replace(&link, contents.as_bytes()).unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read_to_string(dir.path().join("target")).unwrap(), contents);
        }
    }

    #[test]
    fn a_folder_or_a_loop_of_links_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        symlink("loop", dir.path().join("loop")).unwrap();
        assert!(replace(&dir.path().join("loop"), b"").is_err());
        assert_eq!(replace(dir.path(), b"").unwrap_err().to_string(), "not a regular file");
    }

    #[test]
    fn concurrent_writers_never_collide_or_show_a_partial_file() {
        const SIZE: usize = 64 * 1024;
        let dir = tempfile::tempdir().unwrap();
        let file = &dir.path().join("state");
        thread::scope(|scope| {
            for writer in 0..8 {
                scope.spawn(move || {
                    for _ in 0..10 {
                        replace(file, &vec![writer; SIZE]).unwrap();
                        let seen = fs::read(file).unwrap();
                        assert!(seen == vec![seen[0]; SIZE]);
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn of_concurrent_creators_exactly_one_wins() {
        let dir = tempfile::tempdir().unwrap();
        let file = &dir.path().join("new");
        let results = thread::scope(|scope| {
            [0, 1, 2, 3, 4, 5]
                .map(|writer| scope.spawn(move || create_new(file, &[writer])))
                .map(|writer| writer.join().unwrap().map_err(|error| error.kind()))
        });
        let mut expected = [Err(ErrorKind::AlreadyExists); 6];
        expected[usize::from(fs::read(file).unwrap()[0])] = Ok(());
        assert_eq!(results, expected);
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }
}
