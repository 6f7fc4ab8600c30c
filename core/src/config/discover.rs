//! Finding the packages, and making a [`Workspace`] of them.
//!
//! `scan` and `listed` find the folders, and `manifests` reads their manifests. `inherit` then settles
//! each package's inherited keys, `graph` and `edges` connect the packages, and `collisions`, `outputs`
//! and `owners` check what concerns several at once. `constraints` notes what a release has to satisfy,
//! and `lints` finds what is only suspect.

mod collisions;
mod constraints;
pub(super) mod declared;
mod edges;
mod graph;
mod inherit;
mod lints;
mod listed;
mod manifests;
mod names;
mod outputs;
mod owners;
mod review;
mod scan;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::compose::{Composition, compose};
use super::error::{Result, did_you_mean};
use super::files::Files;
use super::keys::layer::Layer;
use super::keys::versioning::{Mode, VersionRule};
use super::root::RootConfig;
use crate::base::{Code, GroupName, RepositoryName, SpaceName};
use crate::model::workspace::{Fleet, Forge, Package, RepositoryId, Space, Workspace};
use inherit::Settings;
use manifests::Manifests;
use scan::Scan;

/// A workspace, and what is worth logging about how it was found.
#[derive(Debug)]
pub struct Discovered {
    /// The workspace.
    pub workspace: Workspace,
    /// The configuration files of spaces and packages, fragments included.
    pub files: Vec<PathBuf>,
    /// The folders that a `.dispatexclude` keeps from being packages, each with its space.
    pub excluded: Vec<(SpaceName, String)>,
    /// The keys of `initials` that match no package. Each deserves a warning.
    pub unmatched_initials: Vec<String>,
    /// Settings that are valid and hardly what was meant, each as a cause with its remedy.
    pub lints: Vec<String>,
    /// The repositories that `repositoryOverrides` keeps out.
    pub excluded_repositories: Vec<RepositoryName>,
    /// What is wrong in a fleet, or with an edge that leads out of the workspace.
    pub warnings: Vec<(Option<Code>, String)>,
}

/// Finds the packages that `config` describes and settles all their settings.
pub fn discover(files: &dyn Files, config: &RootConfig) -> Result<Discovered> {
    discover_with(files, config, graph::connect)
}

/// [`discover`], with `connect` to deal with the dependencies.
fn discover_with(
    files: &dyn Files,
    config: &RootConfig,
    connect: impl FnOnce(&Scan<'_>, &mut [Package]) -> Result<Vec<String>>,
) -> Result<Discovered> {
    config.check_has_packages()?;
    let composition = compose(files, config)?;
    let scan = Scan::run(files, config, &composition)?;
    let mut workspace = bare_workspace(config, &composition);
    let configs = || scan.roots.iter().map(|root| root.config);
    let mut groups: BTreeSet<_> =
        configs().flat_map(|it| it.groups.keys()).map(|it| GroupName::from(it.as_str())).collect();
    let mut root_settings = BTreeMap::new();
    for root in &scan.roots {
        let settings = Settings::default().overridden_by([&root.config.layer]);
        root_settings.insert(root.repository, settings);
    }
    settle_forges(&mut workspace, composition.entry(), &root_settings);
    let mut space_settings = Vec::new();
    for space in &scan.spaces {
        let settings = root_settings[&space.root.repository].overridden_by(space.layers());
        if !space.is_standalone
            && matches!(settings.version_rule, Some(VersionRule::Mode(Mode::Shared(_))))
        {
            groups.insert(space.name.as_str().into());
        }
        workspace.spaces.push(Space {
            name: space.name.clone(),
            paths: space.paths.clone(),
            declared_in: space.root.repository,
            is_standalone: space.is_standalone,
            scripts: Arc::clone(&settings.scripts),
            own_scripts: space.layers().flat_map(Layer::script_names).collect(),
            env: Arc::clone(&settings.env),
            timeout: settings.timeout,
        });
        space_settings.push(settings);
    }

    let mut package_settings = Vec::new();
    let mut package_manifests = Vec::new();
    for found in &scan.packages {
        let space = &mut workspace.spaces[found.space.0];
        let of_package = |error: super::ConfigError| error.of(scan.owner(found));
        let mut settings = space_settings[found.space.0].overridden_by(scan.layers_of(found));
        let own = Manifests::read(&scan, found, settings.preset).map_err(of_package)?;
        settings.fill_in_preset(&scan, found, &own);
        if space.is_standalone {
            space.scripts = Arc::clone(&settings.scripts);
            space.env = Arc::clone(&settings.env);
            space.timeout = settings.timeout;
        }
        let package = settings.package(&scan, found, space, &own).map_err(of_package)?;
        groups.extend(package.versioning.group().cloned());
        workspace.packages.push(package);
        package_settings.push(settings);
        package_manifests.push(own);
    }
    workspace.groups = groups.into_iter().collect();
    manifests::resolve_private_packages(&scan, &mut workspace);

    let absent = connect(&scan, &mut workspace.packages)?;
    let absent = absent.into_iter().map(|edge| (Some(Code::W330), edge));
    let siblings = edges::siblings(&workspace.packages, &package_manifests);
    edges::connect(&mut workspace.packages, &package_manifests, &siblings);
    constraints::note(&scan, &mut workspace, &package_manifests, &siblings);
    review::note(files, &mut workspace)?;
    lints::refuse_shared_tags(&workspace.packages)?;
    collisions::check_manifest_names(&workspace.packages, &package_settings)?;
    collisions::check_aliases(&workspace.packages, &package_settings)?;
    outputs::check(config, &workspace.packages, &package_settings)?;
    configs().try_for_each(|config| check_locked_scripts(config, &workspace))?;
    if let Some(fleet) = composition.fleet.clone() {
        owners::check(files, &workspace)?;
        workspace.fleet = Some(Fleet { baselines: owners::baselines(&scan, &workspace)?, ..fleet });
    }

    let secrets = scan.layers().into_iter().flat_map(|(_, layer)| layer.secret_variables());
    let secrets: BTreeSet<_> =
        secrets.chain(configs().flat_map(|it| &it.run.secret_variables)).cloned().collect();
    workspace.run.secret_variables = secrets.into_iter().collect();
    let initials = configs().flat_map(|it| &it.initials);
    let unmatched = initials.filter(|(key, _)| scan.names.matching(key).is_empty());
    let unmatched_initials = unmatched.map(|(_, (spelling, _))| spelling.clone()).collect();
    Ok(Discovered {
        lints: lints::find(files, &workspace),
        workspace,
        files: scan.files_read,
        excluded: scan.excluded,
        unmatched_initials,
        excluded_repositories: composition.excluded.iter().map(|(name, _)| name.clone()).collect(),
        warnings: composition.warnings.iter().cloned().chain(absent).collect(),
    })
}

/// Gives each repository the forge of its root file. One without such a file gets the entry's server.
fn settle_forges(
    workspace: &mut Workspace,
    entry: RepositoryId,
    roots: &BTreeMap<RepositoryId, Settings<'_>>,
) {
    for (at, repository) in workspace.repositories.iter_mut().enumerate() {
        let mut forge = match roots.get(&RepositoryId(at)) {
            Some(own) => Forge::clone(&own.forge),
            None => Forge { repo: None, ..Forge::clone(&roots[&entry].forge) },
        };
        forge.is_foreign = RepositoryId(at) != entry;
        repository.forge = Arc::new(forge);
    }
}

/// A lock on a misspelt script would guard nothing, and nobody would notice.
fn check_locked_scripts(config: &RootConfig, workspace: &Workspace) -> Result<()> {
    for name in &config.locked_scripts {
        let key = name.value.to_lowercase();
        if !workspace.script_names().any(|known| known == key) {
            let suggestion = did_you_mean(&name.value, workspace.script_names());
            let message = format_args!("locks names unknown script {:?}{suggestion}", name.value);
            return Err(name.error(message));
        }
    }
    Ok(())
}

fn bare_workspace(config: &RootConfig, composition: &Composition) -> Workspace {
    let mut run = config.run.clone();
    run.locks.extend(composition.imports.iter().flat_map(|(_, import)| import.run.locks.clone()));
    Workspace {
        root: config.root.clone(),
        repositories: composition.repositories.clone(),
        fleet: composition.fleet.clone(),
        parser: config.parser.clone(),
        commit_errors: config.commit_errors,
        non_package_scopes: config.non_package_scopes.clone(),
        run,
        ..Workspace::default()
    }
}
