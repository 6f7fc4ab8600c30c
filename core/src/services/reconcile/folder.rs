//! Finding, reading and storing the files below a folder.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::{RepoPath, last_segment};
use crate::formats::manifest::{
    Document, Edits, FileError, MAX_BYTES, Manifest, Replaced, Replacement, Written,
};
use crate::model::workspace::ScanDepth;
use crate::ports::{EntryKind, ShellError, Worktree};

/// A file is binary if it has a NUL this early.
const SNIFFED_BYTES: usize = 8 << 10;

/// Folders of installed dependencies and of build results.
#[rustfmt::skip]
const GENERATED: [&str; 16] = [
    "node_modules", "bower_components", "vendor", "target", "dist", "build", "out", "bin", "obj",
    "venv", "env", "__pycache__", "Pods", "Carthage", "DerivedData", "xcuserdata",
];
/// The caches of game engines. Their names are common, so only the search for manifests skips them.
#[rustfmt::skip]
const CACHES: [&str; 11] = [
    "Library", "PackageCache", "Temp", "Logs", "UserSettings", "MemoryCaptures", "Binaries",
    "Intermediate", "Saved", "DerivedDataCache", "Builds",
];

/// A folder on this machine. The paths of its methods and documents are relative to it.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    /// The way to the files.
    pub files: &'a dyn Worktree,
    /// Where it is.
    pub root: &'a Path,
}

/// The manifests of a folder.
#[derive(Debug, Default)]
pub struct Scan {
    /// Those that parse, by path.
    pub documents: Vec<Document>,
    /// What is wrong with the others, and with folders that cannot be read.
    pub faults: Vec<FileError>,
    /// The folders that have a lock file.
    pub(crate) locked: BTreeSet<RepoPath>,
}

impl Folder<'_> {
    /// Reads the manifests in `dir`, staying out of the folders that are `foreign`.
    pub async fn scan(
        self,
        dir: &RepoPath,
        depth: ScanDepth,
        foreign: &dyn Fn(&str) -> bool,
    ) -> Scan {
        let enters = |path: &str, name: &str| {
            depth == ScanDepth::All && !CACHES.contains(&name) && !foreign(path)
        };
        let (files, faults) = self.walk(dir, &enters).await;
        let is_lock =
            |path: &&RepoPath| last_segment(path.as_str()).split(['.', '-']).any(|it| it == "lock");
        let locked =
            files.iter().map(|(path, _)| path).filter(is_lock).filter_map(RepoPath::parent);
        let mut scan = Scan { documents: Vec::new(), faults, locked: locked.collect() };
        for (path, _) in files.iter().filter(|(path, _)| Document::recognises(path.as_str())) {
            match self.open(path.as_str()).await {
                Ok(document) => scan.documents.push(document),
                Err(fault) => scan.faults.push(fault),
            }
        }
        scan
    }

    /// The regular files below `dir` that a replace rule may select, by path.
    pub(crate) async fn regular_files(
        self,
        dir: &RepoPath,
        foreign: &dyn Fn(&str) -> bool,
    ) -> (Vec<RepoPath>, Vec<FileError>) {
        let (files, faults) = self.walk(dir, &|path, _| !foreign(path)).await;
        let regular = files.into_iter().filter(|(_, kind)| *kind == EntryKind::File);
        (regular.map(|(path, _)| path).collect(), faults)
    }

    /// Links to folders are not followed, so the walk ends.
    async fn walk(
        self,
        dir: &RepoPath,
        enters: &dyn Fn(&str, &str) -> bool,
    ) -> (Vec<(RepoPath, EntryKind)>, Vec<FileError>) {
        let (mut files, mut faults, mut pending) = (Vec::new(), Vec::new(), vec![dir.clone()]);
        while let Some(dir) = pending.pop() {
            let listed = self.files.list_folder(&dir.under(self.root)).await;
            let listed = listed.map_err(|error| faults.push(error.into()));
            for (name, kind) in listed.unwrap_or_default() {
                let path = dir.join(&name);
                if kind != EntryKind::Folder {
                    files.push((path, kind));
                } else if !name.starts_with('.')
                    && !GENERATED.contains(&name.as_str())
                    && enters(path.as_str(), &name)
                {
                    pending.push(path);
                }
            }
        }
        files.sort_by(|(one, _), (other, _)| one.cmp(other));
        (files, faults)
    }

    /// Reads one manifest.
    pub async fn open(self, path: &str) -> Result<Document, FileError> {
        Document::check_name(path)?;
        let bytes = self.read(path).await?;
        if bytes.len() > MAX_BYTES {
            return Err(FileError::new("the file is larger than the limit of 16 MiB").of(path));
        }
        Document::parse(path, &bytes)
    }

    /// The other manifests that `member` inherits from.
    pub(crate) async fn workspaces_of(self, member: &Document) -> Vec<Document> {
        let mut found = Vec::new();
        for paths in member.workspace_paths().iter().filter(|_| !member.manifest().is_workspace) {
            found.extend(self.first_of(paths, |it| it.is_workspace).await);
        }
        found
    }

    /// The first of `paths` that is a manifest and `is_wanted`.
    pub(crate) async fn first_of(
        self,
        paths: &[impl AsRef<str>],
        is_wanted: fn(&Manifest) -> bool,
    ) -> Option<Document> {
        for path in paths {
            if let Ok(document) = self.open(path.as_ref()).await
                && is_wanted(document.manifest())
            {
                return Some(document);
            }
        }
        None
    }

    /// Applies `edits` to one manifest. After an error the file is as it was.
    pub async fn edit(self, path: &str, edits: &Edits) -> Result<Written, FileError> {
        let mut document = self.open(path).await?;
        let written = edits.apply(&mut document)?;
        let mut linked = edits.links.iter().filter(|link| link.path.is_some());
        if let Some(link) = linked.find(|it| document.manifest().ignored_by_pnpm.contains(&it.name))
            && self
                .read(&format!("{}pnpm-lock.yaml", path.trim_end_matches("package.json")))
                .await
                .is_ok()
        {
            let message = format!(
                "pnpm would ignore a link of {} here: link it in pnpm-workspace.yaml",
                link.name
            );
            return Err(FileError::new(message).of(path));
        }
        self.store(&document).await?;
        Ok(written)
    }

    /// Writes `document` if it has changed.
    pub async fn store(self, document: &Document) -> Result<(), FileError> {
        if document.is_changed() {
            self.write(document.path(), &document.bytes()).await?;
        }
        Ok(())
    }

    /// Applies `replacements` to a text file, each to the result of the one before.
    pub async fn replace(
        self,
        path: &str,
        replacements: &[Replacement],
    ) -> Result<Vec<Replaced>, FileError> {
        let unfit = || FileError::new("the file is binary, or larger than 16 MiB").of(path);
        let mut bytes = self.read_text(path).await?.ok_or_else(unfit)?;
        let results: Result<Vec<_>, _> =
            replacements.iter().map(|pair| pair.apply(&mut bytes)).collect();
        let results = results.map_err(|fault| fault.of(path))?;
        if results.iter().any(|result| result.occurrences > 0) {
            self.write(path, &bytes).await?;
        }
        Ok(results)
    }

    /// The content of a file, unless it is binary or too large.
    pub(crate) async fn read_text(self, path: &str) -> Result<Option<Vec<u8>>, FileError> {
        let bytes = self.read(path).await?;
        let is_binary = bytes.iter().take(SNIFFED_BYTES).any(|byte| *byte == 0);
        Ok((!is_binary && bytes.len() <= MAX_BYTES).then_some(bytes))
    }

    pub(crate) async fn write(self, path: &str, bytes: &[u8]) -> Result<(), FileError> {
        Ok(self.files.replace_file(&self.root.join(path), bytes).await?)
    }

    async fn read(self, path: &str) -> Result<Vec<u8>, FileError> {
        Ok(self.files.read_file(&self.root.join(path), MAX_BYTES + 1).await?)
    }
}

impl From<ShellError> for FileError {
    fn from(error: ShellError) -> Self {
        Self::new(error)
    }
}
