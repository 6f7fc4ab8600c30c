//! Where a checkout keeps its objects, as git sees it.
//!
//! gix follows `objects/info/alternates`, but it reads neither of git's two variables, and it misplaces
//! a relative entry in the alternates of an alternate. So the folders are listed here, and each one
//! that gix does not know is opened as a database of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, iter};

use gix::ThreadSafeRepository;
use gix::bstr::ByteSlice;
use gix::odb::store::init::Options;

use crate::platform;

const OWN: &str = "GIT_OBJECT_DIRECTORY";
const BORROWED: &str = "GIT_ALTERNATE_OBJECT_DIRECTORIES";

/// Every folder that holds objects of `repository`, by its real path. New objects go into the first.
pub(crate) fn object_folders(repository: &gix::Repository) -> Vec<PathBuf> {
    // Git changes to this folder before it reads any object.
    let top = repository.workdir().unwrap_or_else(|| repository.git_dir());
    let listed = env::var_os(BORROWED).unwrap_or_default();
    let named = moved_folder().into_iter().map(|own| top.join(own));
    // The usual folder is read even when another is named, since libgit2 downloads into it.
    let named = named.chain([repository.common_dir().join("objects")]);
    let borrowed = entries(listed.as_encoded_bytes()).into_iter().map(|entry| top.join(entry));

    let mut folders = Vec::new();
    let mut unread: Vec<_> = named.chain(borrowed).rev().collect();
    while let Some(folder) = unread.pop() {
        // Like git, this passes over a folder that is not there.
        let Ok(folder) = folder.canonicalize() else { continue };
        if folder.is_dir() && !folders.contains(&folder) {
            let alternates = fs::read(folder.join("info/alternates")).unwrap_or_default();
            let alternates = gix::odb::alternate::parse(&alternates).unwrap_or_default();
            unread.extend(alternates.iter().map(|entry| folder.join(entry)));
            folders.push(folder);
        }
    }
    folders
}

/// Views of one repository that together reach all its objects. There is at least one.
#[derive(Clone)]
pub(crate) struct Databases(pub(super) Arc<[ThreadSafeRepository]>);

impl Databases {
    /// Those of a user's checkout, to which git's variables apply.
    pub(crate) fn of_checkout(repository: gix::Repository) -> Self {
        let folders = object_folders(&repository);
        let repository = repository.into_sync();
        let usual = repository.objects.path().canonicalize().ok();
        let (mut views, mut reached) = (Vec::new(), Vec::new());
        for folder in folders {
            if reached.contains(&folder) {
                continue;
            }
            let mut view = repository.clone();
            if usual.as_ref() != Some(&folder) {
                let (hash, options) = (view.objects.object_hash(), Options::default());
                // An object that only this folder has is reported as missing when it is needed.
                let opened = gix::odb::Store::at_opts(folder, hash, &mut iter::empty(), options);
                let Ok(objects) = opened else { continue };
                view.objects = Arc::new(objects);
            }
            let alternates = view.objects.alternate_db_paths().unwrap_or_default();
            reached.extend(alternates.iter().filter_map(|path| path.canonicalize().ok()));
            views.push(view);
        }
        Self(if views.is_empty() { [repository].into() } else { views.into() })
    }

    /// That of a repository which dispat has made.
    pub(crate) fn of_store(repository: gix::Repository) -> Self {
        Self([repository.into_sync()].into())
    }

    /// The view that takes new objects.
    pub(crate) fn own(&self) -> gix::Repository {
        self.0[0].to_thread_local()
    }

    /// The view that has `id`, or else the one that takes new objects.
    pub(crate) fn holding(&self, id: gix::ObjectId) -> gix::Repository {
        let mut others = self.0[1..].iter().map(ThreadSafeRepository::to_thread_local);
        let has = |view: &gix::Repository| view.object_hash() == id.kind() && view.has_object(id);
        others.find(has).unwrap_or_else(|| self.own())
    }
}

/// A repository that was made under `GIT_OBJECT_DIRECTORY` has no `objects` folder, and gix takes no
/// such folder for a repository. This adds an empty one to the nearest `.git` above `dir`.
pub(super) fn add_usual_folder(dir: &Path) {
    if moved_folder().is_none() {
        return;
    }
    let mut git_dirs = dir.ancestors().map(|folder| folder.join(".git"));
    if let Some(git_dir) = git_dirs.find(|it| it.exists()).filter(|it| it.join("HEAD").is_file()) {
        // It is there already, or opening the repository will say what is wrong.
        let _ = fs::create_dir(git_dir.join("objects"));
    }
}

fn moved_folder() -> Option<PathBuf> {
    env::var_os(OWN).filter(|name| !name.is_empty()).map(PathBuf::from)
}

/// The paths in a list like `PATH`, where an entry may be quoted as in C, or be a comment.
fn entries(mut list: &[u8]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    while !list.is_empty() {
        let quoted = list.starts_with(b"\"").then(|| gix::quote::ansi_c::undo(list.as_bstr()).ok());
        let (path, length) = quoted.flatten().unwrap_or_else(|| {
            let length = list.find_byte(platform::PATH_LIST_SEPARATOR).unwrap_or(list.len());
            (list[..length].as_bstr().into(), length)
        });
        if !path.is_empty() && !list.starts_with(b"#") {
            paths.push(platform::path_from_bytes(&path).to_owned());
        }
        list = list.get(length + 1..).unwrap_or_default();
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_split_as_git_splits_it() {
        for (list, paths) in [
            ("", &[][..]),
            ("/a::../b:", &["/a", "../b"]),
            (r#""/a:b":"tab\t\303\251":c"#, &["/a:b", "tab\té", "c"]),
            (r#""open:a"#, &["\"open", "a"]),
            ("#note:a", &["a"]),
        ] {
            let paths: Vec<_> = paths.iter().map(PathBuf::from).collect();
            assert_eq!(entries(list.as_bytes()), paths, "{list}");
        }
    }
}
