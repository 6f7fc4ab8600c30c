//! One package with every inherited setting filled in.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{
    Alias, AutoVersion, Changelog, Dependency, EnvMap, Flow, Forge, IgnoreLayer, IgnorePattern,
    ManifestFacts, PackageId, Placement, PresetUse, RepositoryId, Scripts, SpaceId, Timeout,
    Webhook,
};
use crate::base::{Bump, GroupName, PackageName, RepoPath, Version};
use crate::model::tag_format::{TagFormat, TagPattern};

/// A folder that is versioned and published as one.
#[derive(Debug, Clone)]
pub struct Package {
    /// Its name, unique in the workspace.
    pub name: PackageName,
    /// Its space.
    pub space: SpaceId,
    /// The repository that holds its commits and tags.
    pub repository: RepositoryId,
    /// Its folder.
    pub dir: RepoPath,
    /// The folder whose changes count as the package's: `dir`, or its `src`.
    pub scope_dir: RepoPath,
    /// Which changes do not count: the layers of the root, the space and the package.
    pub ignore: Vec<Arc<IgnoreLayer>>,
    /// Its providers as declared, each pair of provider and kind once.
    pub providers: Vec<Dependency>,
    /// How its version is chosen.
    pub versioning: Versioning,
    /// The version it starts from when no stable tag gives one.
    pub initial: Option<Version>,
    /// How far bumps are lowered while its version is below 1.0.0.
    pub below_one: BelowOne,
    /// What a commit's scope may call it besides its name: its `scopes`, then its manifests' names.
    pub scopes: Vec<String>,
    /// What its manifests say about its releases.
    pub stated: ManifestFacts,
    /// Its release tags.
    pub tags: TagPattern,
    /// The extra tags of each release.
    pub aliases: Arc<[Alias]>,
    /// The scripts that `dispat run` can name.
    pub scripts: Scripts,
    /// The names of those that it does not inherit.
    pub own_scripts: BTreeSet<String>,
    /// The commands of each stage and hook. The login is its space's.
    pub flow: Flow,
    /// The variables of its scripts.
    pub env: EnvMap,
    /// How long one command of its scripts may run.
    pub timeout: Timeout,
    /// What its consumers wait for.
    pub relation: Relation,
    /// Whether a failure undoes what the run changed in its folder.
    pub revert_on_fail: bool,
    /// The slots that one of its tasks takes. 0 stands for 1.
    pub weight: Concurrency,
    /// Where its stages may run.
    pub placement: Placement,
    /// `autoVersion`, when it is on.
    pub auto_version: Option<Arc<AutoVersion>>,
    /// Its preset, if it has one.
    pub preset: Option<PresetUse>,
    /// The names that it answers to in manifests, before those that its own manifests state.
    pub manifest_names: Vec<String>,
    /// Its changelog.
    pub changelog: Arc<Changelog>,
    /// Its releases on the forge.
    pub forge: Arc<Forge>,
    /// Who hears of its stages and its end.
    pub webhooks: Arc<[Webhook]>,
}

impl Package {
    /// A package at `dir` with every default.
    pub fn new(name: PackageName, dir: RepoPath) -> Self {
        Self {
            tags: TagFormat::default().for_package(&name),
            name,
            space: SpaceId::default(),
            repository: RepositoryId::default(),
            scope_dir: dir.clone(),
            dir,
            ignore: Vec::new(),
            providers: Vec::new(),
            versioning: Versioning::Independent,
            initial: None,
            below_one: BelowOne::default(),
            scopes: Vec::new(),
            stated: ManifestFacts::default(),
            aliases: Arc::default(),
            scripts: Scripts::default(),
            own_scripts: BTreeSet::new(),
            flow: Flow::default(),
            env: EnvMap::default(),
            timeout: Timeout::default(),
            relation: Relation::default(),
            revert_on_fail: false,
            weight: Concurrency::default(),
            placement: Placement::default(),
            auto_version: None,
            preset: None,
            manifest_names: Vec::new(),
            changelog: Arc::default(),
            forge: Arc::default(),
            webhooks: Arc::default(),
        }
    }

    /// The file that its changelog is, or would be, kept in.
    pub fn changelog_path(&self) -> RepoPath {
        let folder = self.changelog.group_folder.as_ref().unwrap_or(&self.dir);
        folder.resolve(&self.changelog.file).unwrap_or_else(|| folder.join(&self.changelog.file))
    }

    /// Whether a change to the file at `path` does not count. As in git, nothing inside an ignored
    /// folder can be made to count again.
    pub(crate) fn ignores(&self, path: &str) -> bool {
        if self.ignore.is_empty() {
            return false;
        }
        let excludes = |path: &str, is_folder| {
            let decided = self.ignore.iter().rev().find_map(|layer| {
                let path = layer.base.relative(path).filter(|path| !path.is_empty())?;
                IgnorePattern::decide(&layer.patterns, path, is_folder)
            });
            decided == Some(true)
        };
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        excludes(path, false) || folders.any(|folder| excludes(folder, true))
    }

    /// Where its tags are and what they look like. Packages that agree in this share their tags.
    pub(crate) fn tag_series(&self) -> (RepositoryId, &TagPattern) {
        (self.repository, &self.tags)
    }

    /// Its providers as declared, each once whatever the kinds.
    pub fn distinct_providers(&self) -> impl Iterator<Item = PackageId> {
        let edges = &self.providers;
        let is_first = |at: &usize| edges[..*at].iter().all(|e| e.provider != edges[*at].provider);
        (0..edges.len()).filter(is_first).map(|at| edges[at].provider)
    }
}

/// `belowOne`: the bump that each kind of change gives a version below 1.0.0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct BelowOne {
    /// What takes the place of a major bump.
    pub breaking: Option<Bump>,
    /// What takes the place of a minor bump.
    pub feature: Option<Bump>,
}

/// How a package's version is chosen.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub enum Versioning {
    /// From its own commits and its providers.
    Independent,
    /// It has scripts, and is never released.
    None,
    /// Together with a group.
    Shared {
        /// The group.
        group: GroupName,
        /// The numbers that the members have in common.
        numbers: SharedNumbers,
        /// Whether the package stays behind when the group moves without a change of its own.
        is_sparse: bool,
    },
}

impl Versioning {
    /// The group, if the version is shared.
    pub fn group(&self) -> Option<&GroupName> {
        match self {
            Self::Shared { group, .. } => Some(group),
            Self::Independent | Self::None => None,
        }
    }

    /// The group, if all of the version is shared.
    pub(crate) fn fixed_group(&self) -> Option<&GroupName> {
        self.group().filter(|_| matches!(self, Self::Shared { numbers: SharedNumbers::All, .. }))
    }
}

/// The leading numbers of a version that a group shares.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum SharedNumbers {
    /// `X`
    Major,
    /// `X.Y`
    MajorMinor,
    /// The whole version.
    All,
}

/// A number of slots for each of the two stages that share them out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Concurrency {
    /// For version and build tasks, and sweeps.
    pub build: usize,
    /// For publish tasks.
    pub publish: usize,
}

/// What a provider asks of its consumers. Their publish always waits for its publish.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Relation {
    /// What a consumer's first task waits for.
    pub build_awaits: Awaited,
    /// Whether its failure skips even the consumers that have other reasons to be released.
    pub is_blocking: bool,
}

/// How far a provider must be before a consumer starts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all(deserialize = "camelCase"))]
pub enum Awaited {
    /// The consumer does not wait.
    #[serde(rename(deserialize = "none"))]
    Nothing,
    /// The provider's build has ended.
    #[default]
    Build,
    /// The provider's publish has ended.
    Publish,
}
