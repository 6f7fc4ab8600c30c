//! Several repositories as one workspace: how they are linked, and whose settings hold where.

use std::collections::{BTreeSet, VecDeque};

use super::{
    Dependency, Gitlink, OwnFile, PackageId, ParserOptions, Repository, RepositoryId, RunSettings,
    Workspace,
};
use crate::base::{GroupName, RepoPath, TagName};

/// What makes a workspace a fleet.
#[derive(Debug, Clone, Default)]
pub struct Fleet {
    /// The repository that the run starts from.
    pub entry: RepositoryId,
    /// Whether that one controls the others. Otherwise they are its peers.
    pub has_control: bool,
    /// `repositoryBaselines`
    pub baselines: Vec<Baseline<String>>,
}

/// The revision of another repository that one release has included.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Baseline<Revision> {
    /// The package that was released.
    pub consumer: PackageId,
    /// The tag of that release.
    pub tag: TagName,
    /// The other repository.
    pub repository: RepositoryId,
    /// The last of its commits that the release took into account.
    pub revision: Revision,
}

/// The settings that hold in one repository: those of its own file, or else the entry's.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub(crate) parser: &'a ParserOptions,
    pub(crate) non_package_scopes: &'a [String],
    pub(crate) run: &'a RunSettings,
}

/// One link on the way from a repository to another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Hop<'a> {
    pub(crate) from: RepositoryId,
    pub(crate) to: RepositoryId,
    pub(crate) path: &'a RepoPath,
}

impl Workspace {
    /// The other repositories whose commits can call for a release of `id`.
    pub(crate) fn repositories_read_by(&self, id: PackageId) -> BTreeSet<RepositoryId> {
        if self.repositories.len() == 1 {
            return BTreeSet::new();
        }
        let providers = self.providers_of(id, |edge| self.propagates(edge));
        let owners = providers.into_iter().map(|it| self[it].repository).chain(self.control());
        owners.filter(|other| *other != self[id].repository).collect()
    }

    /// The repository that the run starts from.
    pub fn entry(&self) -> &Repository {
        &self[self.entry_id()]
    }

    /// The id of that repository.
    pub fn entry_id(&self) -> RepositoryId {
        self.fleet.as_ref().map(|fleet| fleet.entry).unwrap_or_default()
    }

    /// The repository whose submodules the others are, if there is one.
    pub(crate) fn control(&self) -> Option<RepositoryId> {
        self.fleet.as_ref().filter(|fleet| fleet.has_control).map(|fleet| fleet.entry)
    }

    pub(crate) fn rules(&self, id: RepositoryId) -> Rules<'_> {
        match self.repositories.get(id.0).and_then(|it| it.own_file.as_deref()) {
            Some(OwnFile { parser, non_package_scopes, run }) => {
                Rules { parser, non_package_scopes, run }
            }
            None => Rules {
                parser: &self.parser,
                non_package_scopes: &self.non_package_scopes,
                run: &self.run,
            },
        }
    }

    /// The program and the arguments that run the scripts of the folder `dir`.
    pub(crate) fn shell_in(&self, dir: &RepoPath) -> &[String] {
        &self.rules(self.owner_of(dir)).run.shell
    }

    /// The repository that `path` lies in.
    pub fn owner_of(&self, path: &RepoPath) -> RepositoryId {
        Repository::around(&self.repositories, path)
    }

    /// The links that lead from one repository to another, unless one on the way is missing.
    pub(crate) fn route(&self, from: RepositoryId, to: RepositoryId) -> Option<Vec<Hop<'_>>> {
        let (mut routes, mut seen) = (VecDeque::from([(from, Vec::new())]), BTreeSet::from([from]));
        while let Some((end, route)) = routes.pop_front() {
            if end == to {
                return Some(route);
            }
            for Gitlink { path, to } in &self[end].links {
                if let Some(to) = to.filter(|to| seen.insert(*to)) {
                    routes.push_back((to, [&route[..], &[Hop { from: end, to, path }]].concat()));
                }
            }
        }
        None
    }

    /// The versioning group of a package. Those of two root files are two, whatever they are called.
    pub(crate) fn group_of(&self, id: PackageId) -> Option<(&GroupName, RepositoryId)> {
        let space = self.spaces.get(self[id].space.0);
        Some((self[id].versioning.group()?, space.map(|it| it.declared_in).unwrap_or_default()))
    }

    /// Whether bumps and channels travel along `edge`.
    pub(crate) fn propagates(&self, edge: &Dependency) -> bool {
        self.rules(self[edge.provider].repository).parser.propagation.kinds.contains(&edge.kind)
    }

    /// The providers that `consumer` reaches over the edges that it `follows`.
    pub(crate) fn providers_of(
        &self,
        consumer: PackageId,
        follows: impl Fn(&Dependency) -> bool,
    ) -> BTreeSet<PackageId> {
        let (mut found, mut unvisited) = (BTreeSet::new(), vec![consumer]);
        while let Some(package) = unvisited.pop() {
            let edges = self[package].providers.iter().filter(|edge| follows(edge));
            unvisited.extend(edges.map(|edge| edge.provider).filter(|it| found.insert(*it)));
        }
        found
    }

    /// The packages whose sources bear on a release of `id`: itself, its providers and its group.
    pub(crate) fn bearing_on(&self, id: PackageId) -> BTreeSet<PackageId> {
        let (mut found, group) = (self.providers_of(id, |_| true), self.group_of(id));
        let all = self.packages().map(|(other, _)| other);
        found.extend(all.filter(|it| *it == id || group.is_some() && self.group_of(*it) == group));
        found
    }
}
