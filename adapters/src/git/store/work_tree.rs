//! A work tree as a tree, with all that a build would find in it.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::Path;

use dispat_core::base::{ObjectId, RepoPath};
use dispat_core::ports::{Secrecy, ShellError, Withheld};
use gix::bstr::ByteSlice;

use super::trees::{self, Unfit};
use super::withholding::adding_secrets;
use super::{ObjectStore, filters, job};
use crate::files::{failed, if_found};
use crate::git::program::Git;
use crate::git::{local, staging, status};
use crate::platform;
use crate::threads::off_thread;

pub(super) struct WorkTree {
    pub(super) tree: ObjectId,
    pub(super) withheld: Vec<Withheld>,
    pub(super) filtered: Vec<RepoPath>,
}

impl ObjectStore {
    /// Stores the work tree at `root`. Each submodule that is checked out becomes a plain folder, unless
    /// it is one of those that travel `apart`.
    pub(super) async fn capture_work_tree(
        &self,
        root: &Path,
        untracked: &[RepoPath],
        kept_back: &[RepoPath],
        apart: &[RepoPath],
    ) -> Result<WorkTree, ShellError> {
        let mut captured = self.write_index(root, untracked, kept_back).await?;
        let (tree, mut folders) = (captured.tree, Vec::new());
        for (path, unfit) in job::run(self, move |job| trees::unfit_entries(job, tree)).await? {
            let (name, place) =
                (RepoPath::new(path.to_str_lossy()), root.join(platform::path_from_bytes(&path)));
            let folder = match unfit {
                Unfit::Large(blob, kind) => {
                    job::run(self, move |job| trees::split(job, blob, kind)).await?
                }
                Unfit::Submodule if apart.contains(&name) || !place.join(".git").exists() => {
                    continue;
                }
                Unfit::Submodule => {
                    self.borrow_from(&place)?;
                    let inner = Box::pin(self.capture_work_tree(&place, &[], &[], &[])).await?;
                    let outside = |file: &RepoPath| name.join(file.as_str());
                    let withheld =
                        inner.withheld.iter().map(|it| Withheld { file: outside(&it.file), ..*it });
                    captured.withheld.extend(withheld);
                    captured.filtered.extend(inner.filtered.iter().map(outside));
                    inner.tree
                }
            };
            folders.push((path, folder));
        }
        if !folders.is_empty() {
            captured.tree =
                job::run(self, move |job| trees::with_folders(job, tree, &folders)).await?;
        }
        Ok(captured)
    }

    /// Stages the changes in a copy of the index, and gives its tree. The copy knows which files are
    /// tracked although they are ignored or left out of a sparse checkout.
    async fn write_index(
        &self,
        root: &Path,
        untracked: &[RepoPath],
        kept_back: &[RepoPath],
    ) -> Result<WorkTree, ShellError> {
        let (real, dir) = (local::open(root)?.git_dir().join("index"), self.0.dir.clone());
        let scratch = off_thread(move || {
            let scratch = tempfile::tempdir_in(&dir).map_err(failed("write in", &dir))?;
            copy_index(&real, &scratch.path().join("index")).map_err(failed("copy", &real))?;
            Ok::<_, ShellError>(scratch)
        });
        let scratch = scratch.await?;
        let git = |subcommand| {
            let git = self.git_in(root, subcommand);
            let git = git.env("GIT_INDEX_FILE", scratch.path().join("index"));
            // These would write beside the real index, or refuse files that are there to be built.
            let off = ["core.splitIndex", "core.safecrlf", "core.sparseCheckout"];
            off.into_iter().fold(git, |git, key| git.setting(key, "false"))
        };
        let untracked: BTreeSet<_> = untracked.iter().collect();
        let kept_back: BTreeSet<_> = kept_back.iter().map(RepoPath::as_str).collect();
        let mut files = status::differences(root).await?;
        files.retain(|file| !kept_back.contains(file.name().as_str()));
        files.retain(|file| {
            file.is_unstaged && (file.is_tracked || untracked.contains(&file.name()))
        });
        let files: Vec<_> =
            files.into_iter().map(|it| it.path.into_os_string().into_encoded_bytes()).collect();
        staging::stage(git("update-index"), &files).await?;

        let (staged, checkout) = (staging::staged(git("diff")).await?, root.to_owned());
        let (kept, mut staged): (Vec<_>, Vec<_>) =
            staged.into_iter().partition(|it| kept_back.contains(&*it.path.to_str_lossy()));
        let filters::Filtered { mut of_lfs, mut others } = self.filtered(root, &git).await?;
        for change in &mut staged {
            of_lfs.get(&change.path).inspect(|content| change.new.clone_from(content));
        }
        let tainted = job::run(self, move |job| adding_secrets(job, &checkout, staged)).await?;
        let undone: Vec<_> =
            tainted.iter().chain(&kept).map(|it| (&it.path[..], &it.old)).collect();
        // All that the commit has of such a file is its pointer.
        let pointers = undone.iter().filter(|(path, _)| of_lfs.remove(*path).is_some());
        others.extend(pointers.map(|(path, _)| RepoPath::new(path.to_str_lossy())));
        let contents = of_lfs.iter().map(|(path, content)| (&path[..], content));
        staging::put(git("update-index"), contents.chain(undone).collect::<Vec<_>>()).await?;
        let mut withheld = self.unstage_env_files(root, &git).await?;
        withheld.extend(tainted.iter().map(|change| Withheld {
            file: RepoPath::new(change.path.to_str_lossy()),
            reason: Secrecy::AddedSecret,
        }));

        let tree = git("write-tree").run().await?.to_str_lossy().trim().parse();
        let tree = tree.map_err(|_| ShellError::Git("git write-tree named no tree".into()))?;
        Ok(WorkTree { tree, withheld, filtered: others })
    }

    /// Takes the environment files out of the index of `git`, and gives those that were in it.
    async fn unstage_env_files(
        &self,
        root: &Path,
        git: &(dyn Fn(&'static str) -> Git + Sync),
    ) -> Result<Vec<Withheld>, ShellError> {
        let (env_files, real) = (self.private().env_files, root.canonicalize());
        let real = real.map_err(failed("find", root))?;
        let inside: Vec<_> =
            env_files.iter().filter_map(|it| it.strip_prefix(&real).ok()).collect();
        if inside.is_empty() {
            return Ok(Vec::new());
        }
        let list = git("ls-files").env("GIT_LITERAL_PATHSPECS", "1").args(["-z", "--"]);
        let listing = list.args(inside).run().await?;
        let withheld = paths(&listing).map(|file| Withheld { file, reason: Secrecy::EnvFile });
        let withheld = withheld.collect();
        git("update-index").args(["--force-remove", "-z", "--stdin"]).input(listing).run().await?;
        Ok(withheld)
    }
}

/// The paths that git has listed with `-z`.
pub(super) fn paths(listing: &[u8]) -> impl Iterator<Item = RepoPath> {
    let paths = listing.split(|byte| *byte == 0).filter(|path| !path.is_empty());
    paths.map(|path| RepoPath::new(&*path.to_str_lossy()))
}

/// Git rereads the files that are no older than the index, so the copy must be as old as it is.
pub(super) fn copy_index(real: &Path, copy: &Path) -> io::Result<()> {
    let Some(mut real) = if_found(File::open(real))? else { return Ok(()) };
    let mut copy = File::create_new(copy)?;
    io::copy(&mut real, &mut copy)?;
    copy.set_modified(real.metadata()?.modified()?)
}
