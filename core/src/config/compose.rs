//! The repositories of a workspace, and the root files that speak for them.
//!
//! `sources` finds those of a control repository, and `peers` those that link to each other.

mod peers;
mod sources;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::document::Document;
use super::error::{ConfigError, Result, did_you_mean};
use super::files::Files;
use super::keys::paths::path_below_root;
use super::locate::Location;
use super::root::{Overrides, RootConfig, load};
use crate::base::{Code, RepoPath, RepositoryName};
use crate::model::workspace::{
    CommitSettings, Fleet, Gitlink, OnUnknown, OwnFile, Repository, RepositoryId,
};

/// The repositories that take part, by name. A lone one is a list of one.
pub fn repositories(files: &dyn Files, config: &RootConfig) -> Result<Vec<Repository>> {
    Ok(compose(files, config)?.repositories)
}

/// What a workspace is made of, before any package is looked for.
#[derive(Default)]
pub(super) struct Composition {
    pub(super) repositories: Vec<Repository>,
    /// Its baselines wait for the packages.
    pub(super) fleet: Option<Fleet>,
    /// The root files besides the entry's.
    pub(super) imports: Vec<(RepositoryId, RootConfig)>,
    /// The repositories that take no part, each with its folder if it is known.
    pub(super) excluded: Vec<(RepositoryName, Option<RepoPath>)>,
    pub(super) warnings: Vec<(Option<Code>, String)>,
}

/// A repository that has been found, and has no id yet.
struct Member {
    name: String,
    path: RepoPath,
    commit: CommitSettings,
    unsafe_disable_lock: bool,
    config: Option<RootConfig>,
    submodules: Vec<Submodule>,
}

#[derive(Clone)]
struct Submodule {
    name: String,
    path: RepoPath,
    /// Whether it pins the member of its name.
    is_link: bool,
}

pub(super) fn compose(files: &dyn Files, entry: &RootConfig) -> Result<Composition> {
    let (keys, mut found) = (&entry.fleet, Composition::default());
    let members = match (&keys.identity, keys.peers.first()) {
        (Some(identity), _) => peers::find(files, entry, identity, &mut found)?,
        (None, Some(peer)) => {
            let problem = "repositories lists peers, so `repository` has to give this one's name";
            return Err(peer.name.coded(Code::E339, problem));
        }
        (None, None) if keys.has_control() => sources::find(files, entry, &mut found)?,
        (None, None) => vec![Member::entry("", entry)],
    };
    members.iter().try_for_each(|member| check_ledger(entry, member))?;
    found.assign_ids(entry, members);
    Ok(found)
}

/// A run follows the `state` of its entry. A member that is also released from its own file would
/// keep another ledger there, or lose the caution that it has asked for.
fn check_ledger(entry: &RootConfig, member: &Member) -> Result<()> {
    let Some(config) = &member.config else { return Ok(()) };
    let (run, own) = (&entry.run.state, &config.run.state);
    let key = if own.ref_prefix != run.ref_prefix {
        "refPrefix"
    } else if own.on_unknown == OnUnknown::Refuse && run.on_unknown != OnUnknown::Refuse {
        "onUnknown"
    } else {
        return Ok(());
    };
    let problem = format!(
        "repository {} has another state.{key} than the file that the run starts from; give both the same",
        member.name
    );
    Err(ConfigError::coded(Code::E332, problem))
}

impl Composition {
    fn assign_ids(&mut self, entry: &RootConfig, mut members: Vec<Member>) {
        members.sort_by(|a, b| a.name.cmp(&b.name));
        let names: Vec<_> = members.iter().map(|member| member.name.clone()).collect();
        let link = |Submodule { name, path, is_link }| Gitlink {
            path,
            to: names.binary_search(&name).ok().filter(|_| is_link).map(RepositoryId),
        };
        for (at, member) in members.into_iter().enumerate() {
            if member.path.as_str().is_empty() && entry.fleet.is_fleet() {
                let has_control = entry.fleet.has_control();
                self.fleet =
                    Some(Fleet { entry: RepositoryId(at), has_control, ..Fleet::default() });
            }
            let own_file = member.config.as_ref().map(|config| OwnFile {
                parser: config.parser.clone(),
                non_package_scopes: config.non_package_scopes.clone(),
                run: config.run.clone(),
            });
            self.repositories.push(Repository {
                name: RepositoryName::new(member.name),
                root: member.path.under(&entry.root),
                path: member.path,
                links: member.submodules.into_iter().map(link).collect(),
                own_file: own_file.map(Arc::new),
                commit: member.commit,
                forge: Arc::default(),
                unsafe_disable_lock: member.unsafe_disable_lock,
                website: None,
            });
            self.imports.extend(member.config.map(|config| (RepositoryId(at), config)));
        }
    }

    /// Whether `path` lies in a repository that takes no part.
    pub(super) fn excludes(&self, path: &RepoPath) -> bool {
        let mut folders = self.excluded.iter().filter_map(|(_, folder)| folder.as_ref());
        folders.any(|folder| folder.relative(path.as_str()).is_some())
    }

    /// The repository that `path` lies in, by its spelling.
    pub(super) fn owner_of(&self, path: &RepoPath) -> RepositoryId {
        Repository::around(&self.repositories, path)
    }

    pub(super) fn entry(&self) -> RepositoryId {
        self.fleet.as_ref().map(|fleet| fleet.entry).unwrap_or_default()
    }
}

impl Member {
    fn entry(name: &str, config: &RootConfig) -> Self {
        Self {
            name: name.into(),
            path: RepoPath::default(),
            commit: config.commit.clone(),
            unsafe_disable_lock: config.unsafe_disable_lock,
            config: None,
            submodules: Vec::new(),
        }
    }
}

/// The submodules of the repository at `root`, none of which is a link yet.
fn submodules(files: &dyn Files, root: &Path) -> Result<Vec<Submodule>> {
    let file = root.join(".gitmodules");
    let fail = |problem: &dyn std::fmt::Display| {
        ConfigError::coded(Code::E330, format_args!("{}: {problem}", file.display()))
    };
    let declared = match files.submodules(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        declared => declared.map_err(|error| fail(&error))?,
    };
    let mut found: Vec<Submodule> = Vec::new();
    for (name, path) in declared {
        let Some(path) = path_below_root(&path).ok().filter(|it| !it.as_str().is_empty()) else {
            return Err(fail(&format_args!("the path of {name:?} is no folder of the repository")));
        };
        if let Some(other) = found.iter().find(|other| other.path == path || other.name == name) {
            let problem = format!("{:?} and {name:?} are one submodule; remove one", other.name);
            return Err(fail(&problem));
        }
        found.push(Submodule { name, path, is_link: false });
    }
    Ok(found)
}

/// Refuses the member at `path` unless it has a work tree of its own there.
fn check_present(files: &dyn Files, entry: &RootConfig, name: &str, path: &RepoPath) -> Result<()> {
    let root = path.under(&entry.root);
    let problem = if files.is_folder(&root.join(".git")).is_err() {
        "is not checked out; run `git submodule update --init` in the repository that holds it, or exclude it with repositoryOverrides"
    } else if files.canonical(&root).is_ok_and(|real| real != root) {
        "is reached through a symbolic link; check it out in that very folder"
    } else {
        return Ok(());
    };
    Err(ConfigError::coded(Code::E330, format_args!("repository {name:?} at {path} {problem}")))
}

/// Reads the root `file` of the member at `root`.
fn import(
    files: &dyn Files,
    entry: &RootConfig,
    file: PathBuf,
    root: PathBuf,
) -> Result<RootConfig> {
    let location =
        Location { document: Document::read(files, &file), file, root, is_explicit: true };
    let mut config = load(&location, &Overrides::default())?;
    if let Some(nested) = config.fleet.configs.first() {
        return Err(nested.coded(Code::E332, "only the file of a control repository can import"));
    }
    config.layer.webhooks.clone_from(&entry.layer.webhooks);
    Ok(config)
}

/// Refuses an override of anything but one of `names`.
fn check_overrides(entry: &RootConfig, names: &[&str]) -> Result<()> {
    let mut overridden = entry.fleet.overrides.0.iter().map(|(name, _)| name);
    overridden.find(|name| !names.contains(&name.value.as_str())).map_or(Ok(()), |name| {
        let (text, suggestion) = (&name.value, did_you_mean(&name.value, names.iter().copied()));
        let known = if names.is_empty() { "none".into() } else { names.join(", ") };
        let problem =
            format!("repositoryOverrides: {text:?} is none of the other repositories ({known})");
        Err(name.coded(Code::E332, problem + &suggestion))
    })
}

fn is_excluded(entry: &RootConfig, name: &str) -> bool {
    entry.fleet.overrides.0.iter().any(|(of, keys)| of.value == name && keys.enabled == Some(false))
}
