//! Working out `.` and `..` from the text of a path, without a file system.

use std::path::{Component, Path, PathBuf};

/// Why a path does not lie in the folder that it is relative to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OutsideFolder {
    Absolute,
    Escaping,
}

/// `path` as seen from `folder`. Only a relative result can still start with `..`.
pub(crate) fn resolve(folder: &Path, path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in folder.join(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if resolved.file_name().is_some() || resolved.has_root() => {
                resolved.pop();
            }
            _ => resolved.push(component),
        }
    }
    resolved
}

/// A relative `path` that stays in its folder, with `/` between its parts and no `.` or `..`.
pub(crate) fn clean(path: &str) -> Result<String, OutsideFolder> {
    let resolved = resolve(Path::new(""), Path::new(path));
    if resolved.has_root() {
        return Err(OutsideFolder::Absolute);
    }
    if resolved.starts_with("..") {
        return Err(OutsideFolder::Escaping);
    }
    let parts: Vec<_> = resolved.iter().map(|part| part.to_string_lossy()).collect();
    Ok(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_may_not_leave_its_folder_even_to_come_back() {
        for (path, expected) in [
            ("./a//b/../c/", Ok("a/c")),
            ("a/..", Ok("")),
            ("..a/b..", Ok("..a/b..")),
            ("a/../../a", Err(OutsideFolder::Escaping)),
            ("../../a/..", Err(OutsideFolder::Escaping)),
            ("/a/..", Err(OutsideFolder::Absolute)),
        ] {
            assert_eq!(clean(path), expected.map(String::from), "{path}");
        }
    }

    #[test]
    fn an_absolute_path_stops_climbing_at_the_root() {
        assert_eq!(resolve(Path::new("/a/b"), Path::new("../../../c")), Path::new("/c"));
        assert_eq!(resolve(Path::new("/a"), Path::new("/b/./c/..")), Path::new("/b"));
    }
}
