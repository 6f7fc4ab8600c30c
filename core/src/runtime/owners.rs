//! Which packages a file of a repository belongs to: those of the innermost folder around it.

use std::collections::BTreeMap;

use crate::base::{RepoPath, folders_around};
use crate::model::workspace::{PackageId, RepositoryId, Workspace};
use crate::ports::Changes;

/// The packages of one repository, by their folders as the repository knows them.
pub(crate) struct Owners(BTreeMap<RepoPath, Vec<PackageId>>);

impl Owners {
    pub(crate) fn new(workspace: &Workspace, id: RepositoryId) -> Self {
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for (package_id, package) in workspace.packages().filter(|(_, it)| it.repository == id) {
            folders.entry(workspace[id].local(&package.dir)).or_default().push(package_id);
        }
        Self(folders)
    }

    /// The same, where the folders of `packages` may be links. Git names a file by its real place.
    pub(crate) async fn following_links(
        changes: &dyn Changes,
        workspace: &Workspace,
        id: RepositoryId,
        packages: impl IntoIterator<Item = PackageId>,
    ) -> Self {
        let (mut owners, repository) = (Self::new(workspace, id), &workspace[id]);
        for package in packages {
            let folder = repository.local(&workspace[package].dir);
            let real = changes.real_path(repository, &folder).await;
            if let Some(real) = real.filter(|real| *real != folder) {
                owners.0.entry(real).or_default().push(package);
            }
        }
        owners
    }

    /// The packages that `file` belongs to. Several may share one folder.
    pub(crate) fn of(&self, file: &RepoPath) -> &[PackageId] {
        folders_around(file.as_str()).find_map(|it| self.0.get(it)).map_or(&[], Vec::as_slice)
    }

    /// The path of `file` within its package, or all of it if it lies in none.
    pub(crate) fn within<'f>(&self, file: &'f RepoPath) -> &'f str {
        let folder = folders_around(file.as_str()).find_map(|it| self.0.get_key_value(it));
        folder.and_then(|(folder, _)| folder.relative(file.as_str())).unwrap_or(file.as_str())
    }
}
