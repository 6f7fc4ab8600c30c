//! Where things are on this machine, and what may be done with them.

use std::ffi::OsStr;
use std::fs::{File, Metadata, OpenOptions, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use dispat_core::base::Environment;
use rustix::fs::{Access, OFlags, access};

/// Where programs are looked for when `PATH` is not set.
const DEFAULT_PATH: &str = "/usr/bin:/bin";

/// The file that is empty and takes any write.
pub(crate) const NULL_DEVICE: &str = "/dev/null";

/// What stands between the entries of `PATH`.
pub(crate) const PATH_LIST_SEPARATOR: u8 = b':';

/// The user's folder for dispat's state: `dispat` in `$XDG_STATE_HOME`, else in `~/.local/state`.
/// It may not exist yet.
pub(crate) fn state_folder(environment: &Environment) -> Option<PathBuf> {
    let folder = |name| environment.get(name).map(Path::new).filter(|path| path.is_absolute());
    folder("XDG_STATE_HOME")
        .map(|state| state.join("dispat"))
        .or_else(|| Some(folder("HOME")?.join(".local/state/dispat")))
}

/// Where workers keep their state unless they are told: `dispat/worker` in the user's cache folder.
/// It may not exist yet.
pub fn worker_state_folder(environment: &Environment) -> Option<PathBuf> {
    let folder = |name| environment.get(name).map(Path::new).filter(|path| path.is_absolute());
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let cache = folder("XDG_CACHE_HOME").map(Path::to_owned);
    Some(cache.or_else(|| Some(folder("HOME")?.join(in_home)))?.join("dispat/worker"))
}

/// The folder for temporary files: `$TMPDIR`, else `/tmp`.
pub(crate) fn temporary_folder(environment: &Environment) -> PathBuf {
    environment.non_empty("TMPDIR").unwrap_or("/tmp").into()
}

/// The first program called `name` on the `PATH` of `environment`.
pub(crate) fn find_program(name: &str, environment: &Environment) -> Option<PathBuf> {
    find_program_from(Path::new("."), name, environment.get("PATH"))
}

/// The program that a shell in `dir` would run for `name`, with `search` as its `PATH`.
pub(crate) fn find_program_from(dir: &Path, name: &str, search: Option<&str>) -> Option<PathBuf> {
    let search = if name.contains('/') { "" } else { search.unwrap_or(DEFAULT_PATH) };
    env::split_paths(search)
        .map(|folder| dir.join(folder).join(name))
        .find(|file| file.is_file() && access(file, Access::EXEC_OK).is_ok())
        .and_then(|file| std::path::absolute(file).ok())
}

/// The permissions that `chmod` calls `mode`.
pub(crate) fn permissions(mode: u32) -> Permissions {
    Permissions::from_mode(mode)
}

/// The permissions of a file, as `chmod` takes them.
pub(crate) fn mode(metadata: &Metadata) -> u32 {
    metadata.permissions().mode() & 0o7777
}

/// Fails unless this process may make files in `folder`. It makes none.
pub(crate) fn check_writable(folder: &Path) -> io::Result<()> {
    Ok(access(folder, Access::WRITE_OK | Access::EXEC_OK)?)
}

/// Opens `path` if it is a regular file. A symbolic link is not followed, nor a named pipe awaited.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    open_regular_with(path, File::options().read(true))
}

/// The same, for more than reading.
pub(crate) fn open_regular_with(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let file = options.custom_flags(flags).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
    }
    Ok(file)
}

/// Makes `link` a symbolic link to `target`.
pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// The path that git spells with these bytes.
pub(crate) fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Whether the file system of `path` has next to no room left, for bytes or for files.
pub(crate) fn is_disk_full(path: &Path) -> bool {
    rustix::fs::statvfs(path).is_ok_and(|disk| {
        let lacks_bytes =
            disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < 1 << 20;
        lacks_bytes || disk.f_files > 0 && disk.f_favail < 16
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_state_folder_ignores_relative_settings() {
        let folder = |xdg, home| {
            state_folder(&Environment::from_iter([("XDG_STATE_HOME", xdg), ("HOME", home)]))
        };
        assert_eq!(folder("/state", "/home"), Some("/state/dispat".into()));
        assert_eq!(folder("state", "/home"), Some("/home/.local/state/dispat".into()));
        assert_eq!(folder("", ""), None);
    }

    #[test]
    fn workers_keep_their_state_in_the_cache_folder() {
        let folder = |xdg, home| {
            worker_state_folder(&Environment::from_iter([("XDG_CACHE_HOME", xdg), ("HOME", home)]))
        };
        assert_eq!(folder("/cache", "/home"), Some("/cache/dispat/worker".into()));
        assert!(folder("cache", "/home").unwrap().starts_with("/home"));
        assert_eq!(folder("", ""), None);
    }

    #[test]
    fn only_an_executable_file_is_a_program() {
        let dir = tempfile::tempdir().unwrap();
        for folder in ["folder/tool", "plain", "bin"] {
            fs::create_dir_all(dir.path().join(folder)).unwrap();
        }
        let tool = dir.path().join("bin/tool");
        fs::write(dir.path().join("plain/tool"), "").unwrap();
        fs::write(&tool, "").unwrap();
        fs::set_permissions(&tool, permissions(0o755)).unwrap();
        let find = |name, search| find_program_from(dir.path(), name, Some(search));
        assert_eq!(find("tool", "folder:plain"), None);
        assert_eq!(find("tool", "folder:plain:bin"), Some(tool.clone()));
        assert_eq!(find("bin/tool", "plain"), Some(tool));
    }
}
