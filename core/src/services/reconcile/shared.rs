//! Files that several packages write: the manifest of a workspace, and its lock file.

use std::collections::{BTreeMap, BTreeSet};

use super::{Reconciler, names};
use crate::base::RepoPath;
use crate::formats::manifest::{Document, FileError, MAX_BYTES};
use crate::model::workspace::{PackageId, Repository};
use crate::ports::{Author, Change, ShellError, Writing};
use crate::runtime::owners::Owners;

impl Reconciler<'_> {
    /// Notes that the file at `path` belongs in the release commit of package `id`.
    pub(super) async fn claim(&self, id: PackageId, path: &str) {
        let file = self.workspace.root.join(path);
        self.context.shell.claim(&file, &self.workspace[id].name).await;
    }

    /// Runs the `syncLock` scripts of package `id`, and notes the tracked files that they change.
    /// Without a repository there is nothing to note.
    pub(crate) async fn noting_locks<T>(&self, id: PackageId, sync: impl Future<Output = T>) -> T {
        let (context, repository) = (self.context, &self.workspace[self.workspace[id].repository]);
        let before = context.step(context.shell.changes(repository)).await;
        let result = sync.await;
        if let Ok(before) = before {
            let _ = context.step(self.note_locks(id, before)).await;
        }
        result
    }

    async fn note_locks(&self, id: PackageId, before: Vec<Change>) -> Result<(), ShellError> {
        let (shell, package) = (self.context.shell, &self.workspace[id]);
        let repository = &self.workspace[package.repository];
        let before: BTreeMap<_, _> = before.into_iter().map(|it| (it.path.clone(), it)).collect();
        let owners = Owners::new(self.workspace, package.repository);
        let folder = repository.local(&package.dir);
        let mut locks = Vec::new();
        for change in shell.changes(repository).await?.into_iter().filter(|it| it.is_tracked) {
            let earlier = before.get(&change.path);
            let parent = change.path.parent().unwrap_or_default();
            let is_above = parent.relative(folder.as_str()).is_some();
            let is_lock = if earlier.is_some_and(|it| it.content == change.content) {
                // The sync of another package may have done the work for this one too.
                is_above && change.writing() == Some(Writing::LockSync)
            } else {
                // Other packages are being built and rewritten meanwhile.
                let owners = owners.of(&change.path);
                let is_rewritten =
                    change.is_as_remembered && change.writing() == Some(Writing::Direct);
                !is_rewritten && (is_above || owners.is_empty() || owners.contains(&id))
            };
            if !is_lock {
                continue;
            }
            let mut provenance = change.provenance.unwrap_or_default();
            provenance.author = match earlier {
                None => Author::Dispat,
                Some(earlier) if earlier.is_dispats() => Author::Dispat,
                Some(_) if provenance.author == Author::User => Author::User,
                Some(_) => Author::Unknown,
            };
            provenance.writing.get_or_insert(Writing::LockSync);
            provenance.is_leftover = false;
            provenance.packages.insert(package.name.clone());
            locks.push((change.path, provenance));
        }
        shell.remember(repository, &locks).await
    }

    /// The manifest `file` of `repository` with the committed value wherever it states the planned
    /// version of one of `packages`. There is none if it states no such version.
    ///
    /// A manifest that `is_released` stays as it was published, unless it is that of a workspace.
    pub(crate) async fn without(
        &self,
        packages: &BTreeSet<PackageId>,
        repository: &Repository,
        file: &RepoPath,
        is_released: bool,
    ) -> Result<Option<Vec<u8>>, ShellError> {
        let path = repository.path.join(file.as_str());
        let Ok(mut document) = self.folder().open(path.as_str()).await else { return Ok(None) };
        if is_released && !document.manifest().is_workspace {
            return Ok(None);
        }
        let committed = self.context.shell.committed_content(repository, file, MAX_BYTES).await?;
        let committed = committed.and_then(|it| Document::parse(path.as_str(), &it).ok());
        let Some(committed) = committed else { return Ok(None) };
        let taken_back = self.take_back(packages, &mut document, &committed).await;
        taken_back
            .map_err(|fault| ShellError::file("take versions out of", path.as_str(), fault))?;
        Ok(document.is_changed().then(|| document.bytes()))
    }

    async fn take_back(
        &self,
        packages: &BTreeSet<PackageId>,
        document: &mut Document,
        committed: &Document,
    ) -> Result<(), FileError> {
        let (index, ecosystem) = (self.index().await, document.ecosystem());
        let is_unpublished = |name: &str, text: &str| {
            let package = index.catalogue.named(ecosystem, name);
            package.is_some_and(|id| packages.contains(&id) && names(text, &self.planned[&id].next))
        };
        for old in &committed.manifest().entries {
            document.set_ranges(&old.range, |entry| {
                (&entry.key, entry.kind, entry.role) == (&old.key, old.kind, old.role)
                    && is_unpublished(&entry.name, &entry.range)
            })?;
        }
        let now = document.manifest();
        if let (Some(name), Some(version)) = (&now.name, &now.version)
            && let Some(old) = &committed.manifest().version
            && is_unpublished(name, version)
        {
            document.set_version(old)?;
        }
        Ok(())
    }
}
