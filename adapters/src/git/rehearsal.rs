//! Showing what a rehearsal has done to the tracked files of a checkout, and undoing it.
//!
//! Somebody may edit a file while the rehearsal runs, and that cannot be told from a script's work. So
//! all that is undone is first kept as a patch in the git directory.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use dispat_core::ports::ShellError;

use super::program::Git;
use super::{local, status};
use crate::files::{failed, read_at_most};
use crate::platform::NULL_DEVICE;

/// The largest file with uncommitted changes that is saved.
const MAX_SAVED_BYTES: usize = 256 << 20;

/// The files of a checkout that git could not bring back.
#[derive(Debug)]
pub struct SavedCheckout {
    root: PathBuf,
    /// By their paths from the root. One without content was not there.
    files: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl SavedCheckout {
    /// Saves the tracked files at `root` that differ from the index, and `others`, which may be new.
    pub async fn save(root: &Path, others: Vec<PathBuf>) -> Result<Self, ShellError> {
        let mut files = BTreeMap::new();
        for path in unstaged(root).await?.into_iter().chain(others) {
            files.insert(path.clone(), read_at_most(&root.join(path), MAX_SAVED_BYTES)?);
        }
        Ok(Self { root: root.to_owned(), files })
    }

    /// Puts the files back, and gives the diff that this has undone.
    pub async fn restore(self) -> Result<String, ShellError> {
        let root = &self.root;
        let diff = || {
            let options =
                ["--no-color", "--no-ext-diff", "--no-textconv", "--binary", "--ignore-submodules"];
            Git::new(root, "diff").args(options).args(["--src-prefix=a/", "--dst-prefix=b/"])
        };
        let mut patch = diff().run().await?;
        for (path, _) in
            self.files.iter().filter(|(path, old)| old.is_none() && root.join(path).exists())
        {
            // Git exits with 1 for a difference.
            patch.extend(
                diff().args(["--no-index", "--", NULL_DEVICE]).args([path]).output().await?.stdout,
            );
        }
        let folder = local::open(root)?.git_dir().join("dispat");
        let kept = fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join("dry-run.patch"), &patch));
        kept.map_err(failed("write in", &folder))?;

        let changed = unstaged(root).await?.into_iter().filter(|it| !self.files.contains_key(it));
        let names = changed.map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"].concat());
        let checkout =
            Git::new(root, "checkout-index").args(["--force", "--index", "-z", "--stdin"]);
        checkout.input(names.collect::<Vec<_>>().concat()).run().await?;
        for (file, old) in &self.files {
            let file = root.join(file);
            match old {
                _ if read_at_most(&file, MAX_SAVED_BYTES).as_ref() == Ok(old) => {}
                Some(content) => fs::write(&file, content).map_err(failed("restore", &file))?,
                None => fs::remove_file(&file).map_err(failed("remove", &file))?,
            }
        }
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }
}

/// The tracked files whose content differs from the index. A submodule is none.
async fn unstaged(root: &Path) -> Result<Vec<PathBuf>, ShellError> {
    let changed =
        status::differences(root).await?.into_iter().filter(|it| it.is_tracked && it.is_unstaged);
    Ok(changed.map(|it| it.path).filter(|path| !root.join(path).is_dir()).collect())
}
