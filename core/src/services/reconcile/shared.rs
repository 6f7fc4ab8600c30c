//! Files that several packages write: the manifest of a workspace, and its lock file.

use std::collections::{BTreeMap, BTreeSet};

use super::ranges::{names, needs_planned};
use super::{Reconciler, Turn};
use crate::base::{PackageName, RepoPath};
use crate::formats::manifest::{Document, FileError, MAX_BYTES};
use crate::model::workspace::{PackageId, Repository};
use crate::planning::plan::Planned;
use crate::ports::{Author, Change, ShellError, Writing};
use crate::runtime::owners::Owners;

/// The largest lock file that is put back.
const MAX_LOCK_BYTES: usize = 64 << 20;

impl Reconciler<'_> {
    /// Notes that the file at `path` belongs in the release commit of package `id`.
    pub(super) async fn claim(&self, id: PackageId, path: &str) {
        let file = self.workspace.root.join(path);
        self.context.shell.claim(&file, &self.workspace[id].name).await;
    }

    /// Runs the `syncLock` scripts of package `id`, and notes the tracked files that they change as
    /// its own and those of `others`. Without a repository there is nothing to note.
    pub(crate) async fn noting_locks<T>(
        &self,
        id: PackageId,
        others: &[PackageId],
        sync: impl Future<Output = T>,
    ) -> T {
        let (context, repository) = (self.context, &self.workspace[self.workspace[id].repository]);
        let before = context.step(context.shell.changes(repository)).await;
        let result = sync.await;
        if let Ok(before) = before {
            let _ = context.step(self.note_locks(id, others, before)).await;
        }
        result
    }

    async fn note_locks(
        &self,
        id: PackageId,
        others: &[PackageId],
        before: Vec<Change>,
    ) -> Result<(), ShellError> {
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
            provenance
                .packages
                .extend(others.iter().chain([&id]).map(|it| self.workspace[*it].name.clone()));
            locks.push((change.path, provenance));
        }
        shell.remember(repository, &locks).await
    }

    /// The packages that have changed a lock file of `repository` which one of `published` needs too.
    pub(crate) async fn sharing_locks(
        &self,
        repository: &Repository,
        published: &[&Planned],
    ) -> BTreeSet<PackageName> {
        let names: BTreeSet<_> = published.iter().map(|it| &self.workspace[it.id].name).collect();
        let changes =
            self.context.step(self.context.shell.changes(repository)).await.unwrap_or_default();
        let is_shared = |it: &&Change| {
            it.writing() == Some(Writing::LockSync)
                && it.packages().any(|name| names.contains(name))
        };
        changes.iter().filter(is_shared).flat_map(Change::packages).cloned().collect()
    }

    /// Undoes the refresh of the lock files of `packages`, where nobody else has changed those.
    pub(crate) async fn restore_locks(
        &self,
        packages: &BTreeSet<PackageId>,
        repository: &Repository,
    ) -> Result<(), FileError> {
        let (context, shell) = (self.context, self.context.shell);
        let names: BTreeSet<_> = packages.iter().map(|id| &self.workspace[*id].name).collect();
        for change in context.step(shell.changes(repository)).await? {
            let is_theirs = change.is_dispats()
                && change.writing() == Some(Writing::LockSync)
                && change.packages().any(|name| names.contains(name));
            if !is_theirs {
                continue;
            }
            let committed = shell.committed_content(repository, &change.path, MAX_LOCK_BYTES);
            if let Some(content) = context.step(committed).await? {
                self.folder()
                    .write(repository.path.join(change.path.as_str()).as_str(), &content)
                    .await?;
            }
        }
        Ok(())
    }

    /// Takes the planned versions of `packages` out of the manifests of `repository` that only dispat
    /// has changed. What is left in those goes into the release commit of `published`.
    pub(crate) async fn withdraw(
        &self,
        packages: &BTreeSet<PackageId>,
        repository: &Repository,
        published: &[Turn<'_>],
    ) -> Result<(), FileError> {
        let changes = self.context.step(self.context.shell.changes(repository)).await?;
        for change in
            changes.iter().filter(|it| it.is_dispats() && it.writing() == Some(Writing::Direct))
        {
            let path = repository.path.join(change.path.as_str());
            if self.folder().open(path.as_str()).await.is_err() {
                continue;
            }
            if let Some(content) = self.without(packages, repository, &change.path, false).await? {
                self.folder().write(path.as_str(), &content).await?;
            }
            if let Some(turn) = published.first() {
                self.claim(turn.planned.id, path.as_str()).await;
            }
        }
        let index = &mut *self.index().await;
        for turn in published {
            for provider in
                self.workspace.providers_of(turn.planned.id, |_| true).intersection(packages)
            {
                self.restore_release(index, *turn, *provider).await?;
            }
        }
        Ok(())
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
        let syntax = document.syntax();
        let unpublished = |name: &str| {
            let id = index.catalogue.named(ecosystem, name).filter(|id| packages.contains(id))?;
            // A version that it shares with a published package stays, and so must the ranges on it.
            let is_published =
                |other: &PackageId| self.planned[other].is_releasing() && !packages.contains(other);
            (!index.members.fellow_heirs(id).any(is_published)).then(|| self.planned[&id])
        };
        for old in &committed.manifest().entries {
            document.set_ranges(&old.range, |entry| {
                (&entry.key, entry.kind, entry.role) == (&old.key, old.kind, old.role)
                    && unpublished(&entry.name)
                        .is_some_and(|it| needs_planned(syntax, &entry.range, it))
            })?;
        }
        let now = document.manifest();
        // A file that only holds a version, or one that several share, names no package.
        let owners = match &now.name {
            Some(name) => Vec::from_iter(index.catalogue.named(ecosystem, name)),
            None => Vec::from_iter(index.catalogue.containing(document.path())),
        };
        let heirs = index.members.heirs_of(document.path());
        let is_unpublished = |ids: &[PackageId], version: &str| {
            let has_it =
                |id: &PackageId| packages.contains(id) && names(version, &self.planned[id].next);
            ids.iter().any(has_it)
                && ids.iter().all(|id| has_it(id) || !self.planned[id].is_releasing())
        };
        let (own, shared) = (now.version.clone(), now.shared_version.clone());
        let old = committed.manifest();
        if let Some((shared, old)) = shared.zip(old.shared_version.as_ref())
            && is_unpublished(heirs, &shared.text)
        {
            document.set_shared_version(&old.text)?;
        }
        if let Some((own, old)) = own.zip(old.version.as_ref())
            && (heirs.is_empty() || !document.manifest().inherits_version)
            && is_unpublished(&owners, &own)
        {
            document.set_version(old)?;
        }
        Ok(())
    }
}
