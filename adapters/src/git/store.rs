//! The one object store of a node in a pool: what its mailboxes send from and fetch into.
//!
//! It is a bare repository without refs. One that belongs to a checkout borrows the objects of that
//! checkout, and git then runs there with only its object folder swapped. So it finds the checkout's
//! credentials, attributes and promisor remotes, and leaves no object in it.
//!
//! Outputs are no objects of git's. They lie beside those, in compressed parts that any mailbox can carry.

mod blobs;
mod capture;
mod filters;
mod install;
mod job;
mod large_files;
mod layout;
mod listing;
mod outputs_tree;
mod packing;
mod slot;
mod state;
mod state_folder;
mod stream;
mod trees;
mod withholding;
mod work_tree;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use dispat_core::base::ObjectId;
use dispat_core::model::outputs::{Listed, Verified};
use dispat_core::model::workspace::{CommitSettings, Limits};
use dispat_core::ports::{Captured, Install, Outputs, RemoteError, ShellError, TransferError};
use gix::hash::Kind as Format;

pub(super) use self::outputs_tree::OutputsTree;
pub use self::state_folder::{StateError, StateFolder, lacks_history};
pub use self::withholding::Private;
use super::identity::{Identity, Writer};
use super::local::{self, to_gix};
use super::objects::{Objects, unusable};
use super::program::Git;
use crate::files::failed;
use crate::owned_folder::{OwnedFolder, remove_all};
use crate::platform;
use crate::threads::{locked, off_thread};

/// What keeps git's memory flat, and spares it work on objects that are only passing through.
const SETTINGS: [(&str, &str); 6] = [
    ("core.bigFileThreshold", "4m"),
    ("core.packedGitWindowSize", "16m"),
    ("core.packedGitLimit", "64m"),
    ("core.looseCompression", "0"),
    ("core.fsync", "none"),
    ("core.fsmonitor", "false"),
];

/// These would send git to the objects of whichever repository they were set for.
const INHERITED: [&str; 2] = ["GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/// A node's objects. Clones share them.
#[derive(Debug, Clone)]
pub struct ObjectStore(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    dir: PathBuf,
    source: Option<SourceRepo>,
    /// Whether git has failed to read or fill it.
    is_suspect: AtomicBool,
    private: Mutex<Private>,
    writer: Mutex<Writer>,
    hashed: Mutex<filters::Hashed>,
    known: Mutex<trees::Known>,
    bases: Mutex<packing::Bases>,
    /// An orchestrator's store goes with this folder. A worker's has none.
    temporary: Option<OwnedFolder>,
}

/// The checkout that a store belongs to.
#[derive(Debug)]
struct SourceRepo {
    root: PathBuf,
    git_dir: PathBuf,
    object_folders: Vec<PathBuf>,
    format: Format,
}

impl SourceRepo {
    fn at(root: &Path) -> Result<Self, ShellError> {
        let repository = local::open(root)?;
        let real = |path: &Path| path.canonicalize().map_err(failed("find", path));
        let git_dir = real(repository.common_dir())?;
        let object_folders = local::object_folders(&repository);
        Ok(Self { root: real(root)?, git_dir, object_folders, format: repository.object_hash() })
    }
}

impl ObjectStore {
    /// An orchestrator's store, for the checkout at `root`. It goes when the last clone and mailbox
    /// are dropped, and what a killed run has left goes when the next one is made.
    pub fn temporary(root: &Path) -> Result<Self, ShellError> {
        const PREFIX: &str = "dispat-store-";
        let source = SourceRepo::at(root)?;
        // The temporary folder comes second: it may be in memory, or in the work tree.
        let folder = OwnedFolder::new(&source.git_dir, PREFIX).or_else(|error| {
            let spare = platform::temporary_folder(&platform::environment()).canonicalize().ok();
            let spare = spare.filter(|spare| !spare.starts_with(&source.root));
            spare.and_then(|spare| OwnedFolder::new(&spare, PREFIX).ok()).ok_or(error)
        });
        let folder = folder.map_err(failed("make a store in", &source.git_dir))?;
        let store = Self::at(folder.path().join("store.git"), Some(source), Some(folder));
        store.start_afresh(Format::Sha1)?;
        Ok(store)
    }

    /// Lets an orchestrator's store capture the checkout at `root` too.
    pub fn borrow_from(&self, root: &Path) -> Result<(), ShellError> {
        let (dir, other) = (&self.0.dir, SourceRepo::at(root)?);
        if self.0.source.as_ref().is_none_or(|source| source.format != other.format) {
            let why = "has another hash function than the entry, and one mailbox cannot carry both";
            return Err(ShellError::Git(format!("{} {why}", root.display())));
        }
        layout::add_alternates(dir, &other.object_folders).map_err(failed("write in", dir))
    }

    fn at(dir: PathBuf, source: Option<SourceRepo>, temporary: Option<OwnedFolder>) -> Self {
        let is_suspect = AtomicBool::new(false);
        let (private, writer, hashed, known, bases) = Default::default();
        Self(Arc::new(Shared {
            dir,
            source,
            is_suspect,
            private,
            writer,
            hashed,
            known,
            bases,
            temporary,
        }))
    }

    /// Says what the node must not send, and in whose name it writes. Mailboxes come after this.
    pub fn set_up(&self, private: Private, commit: &CommitSettings) {
        *locked(&self.0.private) = private;
        *locked(&self.0.writer) = Writer::new(commit);
    }

    fn private(&self) -> Private {
        locked(&self.0.private).clone()
    }

    pub(super) fn identity(&self) -> Result<Identity, RemoteError> {
        locked(&self.0.writer).identity(|| self.open_home())
    }

    /// Whether the node answers a message in the name of its sender. A worker does, unless its own
    /// configuration gives it an address.
    pub(super) fn answers_as_sender(&self) -> bool {
        self.0.temporary.is_none() && !locked(&self.0.writer).is_stated()
    }

    /// Empties the store. One with a checkout takes the format of that, in place of `format`.
    fn start_afresh(&self, format: Format) -> Result<(), ShellError> {
        remove_all(&self.0.dir).map_err(failed("make the store", &self.0.dir))?;
        self.empty_objects(format)?;
        self.0.is_suspect.store(false, Ordering::Relaxed);
        Ok(())
    }

    /// The same for git's objects alone.
    fn empty_objects(&self, format: Format) -> Result<(), ShellError> {
        let Shared { dir, source, .. } = &*self.0;
        let format = source.as_ref().map_or(format, |source| source.format);
        let borrowed = source.as_ref().map(|source| &source.object_folders[..]);
        remove_all(&dir.join("objects"))
            .and_then(|()| layout::create_store(dir, format, borrowed))
            .map_err(failed("make the store", dir))
    }

    /// Gives a worker's store the hash function of its mailbox, which holds `sample`. A worker has
    /// nothing else to learn it from.
    pub(super) async fn match_format(&self, sample: ObjectId) -> Result<(), RemoteError> {
        let format = to_gix(&sample).kind();
        if self.0.source.is_some() || self.open()?.object_hash() == format {
            return Ok(());
        }
        let store = self.clone();
        off_thread(move || store.start_afresh(format)).await.map_err(unusable)
    }

    /// Notes a failure that damage to the store could explain.
    pub(super) fn suspect(&self) {
        self.0.is_suspect.store(true, Ordering::Relaxed);
    }

    /// The store, without the user's configuration. No folder above it is ever taken for it.
    fn open(&self) -> Result<gix::Repository, RemoteError> {
        self.open_with(gix::open::Options::isolated())
    }

    fn open_with(&self, options: gix::open::Options) -> Result<gix::Repository, RemoteError> {
        gix::open_opts(&self.0.dir, options.open_path_as_is(true)).map_err(|error| {
            unusable(format_args!("cannot open the store {}: {error:#}", self.0.dir.display()))
        })
    }

    pub(super) fn objects(&self) -> Result<Objects, RemoteError> {
        self.open().map(Objects::new)
    }

    /// Where git runs to reach a mailbox.
    pub(super) fn home(&self) -> &Path {
        self.0.source.as_ref().map_or(&self.0.dir, |source| &source.root)
    }

    /// The repository at [`Self::home`], for its configuration.
    pub(super) fn open_home(&self) -> Result<gix::Repository, RemoteError> {
        match &self.0.source {
            Some(source) => local::open(&source.root).map_err(unusable),
            None => self.open_with(gix::open::Options::default()),
        }
    }

    /// Prepares git to run at [`Self::home`], on the objects of the store.
    pub(super) fn git_at_home(&self, subcommand: &'static str) -> Git {
        match &self.0.source {
            // A mailbox that is told of a shallow checkout would keep back the history behind it.
            Some(source) => self.git_in(&source.root, subcommand).env("GIT_SHALLOW_FILE", ""),
            None => self.git(subcommand),
        }
    }

    /// Prepares git to run in the checkout at `root`, on the objects of the store.
    fn git_in(&self, root: &Path, subcommand: &'static str) -> Git {
        plain_git(root, subcommand).env("GIT_OBJECT_DIRECTORY", self.0.dir.join("objects"))
    }

    /// Prepares git to run in the store alone, where no missing object is fetched from anywhere.
    fn git(&self, subcommand: &'static str) -> Git {
        plain_git(&self.0.dir, subcommand).env("GIT_DIR", &self.0.dir)
    }
}

/// Prepares git to run in `dir` without hooks.
fn plain_git(dir: &Path, subcommand: &'static str) -> Git {
    let git = INHERITED.into_iter().fold(Git::new(dir, subcommand), Git::without_env);
    let git = git.setting("core.hooksPath", platform::NULL_DEVICE);
    SETTINGS.into_iter().fold(git, |git, (key, value)| git.setting(key, value))
}

fn local_failure(error: impl std::fmt::Display) -> ShellError {
    ShellError::Git(error.to_string())
}

#[async_trait]
impl Outputs for ObjectStore {
    async fn capture(
        &self,
        dir: &Path,
        roots: &[String],
        limits: &Limits,
    ) -> Result<Captured, TransferError> {
        let (dir, roots, limits) = (dir.to_owned(), roots.to_vec(), *limits);
        job::run(self, move |job| capture::capture(job, &dir, &roots, &limits)).await
    }

    async fn list(&self, tree: ObjectId, limits: &Limits) -> Result<Vec<Listed>, TransferError> {
        let limits = *limits;
        job::run(self, move |job| listing::list(&job.store, tree, &limits)).await
    }

    async fn install(&self, dir: &Path, set: &Verified, how: Install) -> Result<(), TransferError> {
        let (dir, set) = (dir.to_owned(), set.clone());
        job::run(self, move |job| install::install(job, &dir, set.manifest(), how)).await
    }
}
