//! The uncommitted files of a checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use async_trait::async_trait;
use dispat_core::base::{Mask, PackageName, RepoPath};
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{Change, Changes, Provenance, ShellError};

use super::LocalShell;
use super::provenance::{self, Note, Notes, content_of, time_of};
use super::suspects::Suspects;
use crate::files::failed;
use crate::git::local;
use crate::git::status::{self, Difference};
use crate::secrets::Found;
use crate::threads::off_thread;
use crate::{atomic_file, platform};

#[async_trait]
impl Changes for LocalShell {
    async fn changes(&self, repository: &Repository) -> Result<Vec<Change>, ShellError> {
        let root = repository.root.clone();
        let suspects = Suspects::read(&root)?;
        // The repositories of a fleet answer for their own files.
        let links = repository.links.iter().filter(|link| link.to.is_some());
        let of_fleet: Vec<_> = links.map(|link| &link.path).collect();
        let notes = Notes::of(&root)?;
        let mut files = status::differences_with_submodules(&root, &of_fleet).await?;
        // Another task may be in the middle of writing a changelog or a manifest.
        files.retain(|file| file.is_tracked || !atomic_file::is_temporary(&file.path));
        suspects.keep_only(&files);
        let describe = move |file: Difference| {
            let note = notes.read(&file.path).filter(|note| note.base == file.committed);
            let is_of_interest = file.is_tracked || note.is_some();
            let content = is_of_interest.then(|| content_of(&root.join(&file.path)));
            let matching = note.as_ref().filter(|note| Some(note.content) == content);
            Change {
                path: file.name(),
                is_tracked: file.is_tracked,
                content,
                is_as_remembered: matching.is_some(),
                is_untouched: matching.is_some_and(|it| it.time == time_of(&root.join(&file.path))),
                has_held_secret: suspects.has(&file),
                provenance: note.map(|note| note.provenance),
            }
        };
        Ok(off_thread(move || files.into_iter().map(describe).collect()).await)
    }

    async fn remember(
        &self,
        repository: &Repository,
        files: &[(RepoPath, Provenance)],
    ) -> Result<(), ShellError> {
        if files.is_empty() {
            return Ok(());
        }
        let (root, mut given) = (repository.root.clone(), BTreeMap::from_iter(files.to_vec()));
        let (notes, files) = (Notes::of(&root)?, status::differences(&root).await?);
        let _turn = self.turns.at_all().await;
        off_thread(move || {
            for file in files {
                let Some(provenance) = given.remove(&file.name()) else { continue };
                let path = root.join(&file.path);
                let (base, content, time) = (file.committed, content_of(&path), time_of(&path));
                notes.write(&file.path, &Note { base, content, time, provenance })?;
            }
            Ok(())
        })
        .await
    }

    async fn forget_unchanged(&self, repository: &Repository) -> Result<(), ShellError> {
        let notes = Notes::of(&repository.root)?;
        if notes.is_empty() {
            return Ok(());
        }
        let files = status::differences(&repository.root).await?;
        off_thread(move || notes.keep_only(&files)).await
    }

    async fn claim(&self, file: &Path, package: &PackageName) {
        let _turn = self.turns.at(file).await;
        let (file, package) = (file.to_owned(), package.clone());
        off_thread(move || provenance::claim(&file, package)).await;
    }

    async fn committed_content(
        &self,
        repository: &Repository,
        file: &RepoPath,
        limit: usize,
    ) -> Result<Option<Vec<u8>>, ShellError> {
        let committed = provenance::committed(&repository.root, file.as_str().as_ref(), limit);
        Ok(committed.await?.and_then(|committed| committed.content))
    }

    async fn adding_secrets(
        &self,
        repository: &Repository,
        files: &[RepoPath],
        mask: &Mask,
    ) -> Result<Vec<RepoPath>, ShellError> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let (root, mask, wanted) =
            (repository.root.clone(), mask.clone(), BTreeSet::from_iter(files));
        let mut files = status::differences(&root).await?;
        files.retain(|file| wanted.contains(&file.name()));
        off_thread(move || {
            let suspects = Suspects::read(&root)?;
            let search = |file: &Difference| {
                let path = root.join(&file.path);
                let found = secrets_of(&path, &mask).map_err(failed("read", &path))?;
                if found.is_empty() || !found.adds_to(&committed_secrets(&root, file, &mask)?) {
                    return Ok(None);
                }
                suspects.mark(file).map(|()| Some(file.name()))
            };
            // A file that cannot be read must not keep the others from being marked.
            let searched: Vec<_> = files.iter().map(search).collect();
            searched.into_iter().filter_map(Result::transpose).collect()
        })
        .await
    }

    async fn real_path(&self, repository: &Repository, path: &RepoPath) -> Option<RepoPath> {
        let place = path.under(&repository.root);
        place.symlink_metadata().ok()?;
        let real = || {
            let (real, root) = (place.canonicalize().ok()?, repository.root.canonicalize().ok()?);
            Some(RepoPath::new(real.strip_prefix(root).ok()?.to_string_lossy()))
        };
        Some(real().unwrap_or_else(|| path.clone()))
    }
}

/// The secrets in what git would store for `path`.
fn secrets_of(path: &Path, mask: &Mask) -> io::Result<Found> {
    match path.symlink_metadata() {
        Ok(found) if found.is_symlink() => {
            Found::of(mask, fs::read_link(path)?.as_os_str().as_encoded_bytes())
        }
        Ok(found) if found.is_file() => Found::of(mask, platform::open_regular(path)?),
        _ => Ok(Found::default()),
    }
}

fn committed_secrets(root: &Path, file: &Difference, mask: &Mask) -> Result<Found, ShellError> {
    let repository = local::open(root)?;
    let blob = file.committed.and_then(|id| repository.find_blob(local::to_gix(&id)).ok());
    Ok(blob.and_then(|blob| Found::of(mask, &blob.data[..]).ok()).unwrap_or_default())
}
