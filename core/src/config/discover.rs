//! Finding the packages, and making a [`Workspace`] of them.
//!
//! `survey` does all the reading. `ladder` then settles each package's inherited keys, and `graph`,
//! `clashes` and `outputs` check what concerns several packages at once. `doubts` finds what is only
//! suspect.

mod clashes;
pub(super) mod declared;
mod doubts;
mod graph;
mod ladder;
mod names;
mod outputs;
mod survey;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::error::{Result, did_you_mean};
use super::files::Files;
use super::keys::layer::Layer;
use super::keys::versioning::{Axis, Mode};
use super::root::RootConfig;
use crate::name::{GroupName, RepositoryName, SpaceName};
use crate::workspace::{Package, Repository, Space, Workspace};
use ladder::Settings;
use survey::Survey;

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
    pub doubts: Vec<String>,
}

/// Finds the packages that `config` describes and settles all their settings.
pub fn discover(files: &dyn Files, config: &RootConfig) -> Result<Discovered> {
    discover_with(files, config, graph::connect)
}

/// [`discover`], with `connect` to deal with the dependencies.
fn discover_with(
    files: &dyn Files,
    config: &RootConfig,
    connect: impl FnOnce(&Survey<'_>, &mut [Package]) -> Result<()>,
) -> Result<Discovered> {
    config.check_has_packages()?;
    let survey = Survey::take(files, config)?;
    let mut workspace = bare_workspace(config);
    let mut groups: BTreeSet<_> =
        config.groups.keys().map(|name| GroupName::from(name.as_str())).collect();
    let root = Settings::default().under([&config.layer]);
    let mut of_spaces = Vec::new();
    for space in &survey.spaces {
        let settings = root.under(space.layers());
        if !space.is_standalone() && matches!(settings.axis, Some(Axis::Mode(Mode::Shared(_)))) {
            groups.insert(space.name.as_str().into());
        }
        workspace.spaces.push(Space {
            name: space.name.clone(),
            paths: space.paths.clone(),
            is_standalone: space.is_standalone(),
            scripts: Arc::clone(&settings.scripts),
            own_scripts: space.layers().flat_map(Layer::script_names).collect(),
            env: Arc::clone(&settings.env),
        });
        of_spaces.push(settings);
    }

    let mut of_packages = Vec::new();
    for found in &survey.packages {
        let space = &mut workspace.spaces[found.space.0];
        let settings = of_spaces[found.space.0].under(survey.layers_of(found));
        if space.is_standalone {
            space.scripts = Arc::clone(&settings.scripts);
            space.env = Arc::clone(&settings.env);
        }
        let package = settings
            .package(files, &survey, found, space)
            .map_err(|error| error.of(survey.owner(found)))?;
        groups.extend(package.versioning.group().cloned());
        workspace.packages.push(package);
        of_packages.push(settings);
    }
    workspace.groups = groups.into_iter().collect();
    connect(&survey, &mut workspace.packages)?;
    clashes::check_manifest_names(&workspace.packages, &of_packages)?;
    clashes::check_aliases(&workspace.packages, &of_packages)?;
    outputs::check(config, &workspace.packages, &of_packages)?;
    check_locked_scripts(config, &workspace)?;

    let secrets = survey.layers().flat_map(|layer| &layer.secret_variables);
    let secrets: BTreeSet<_> = secrets.chain(&config.run.secret_variables).cloned().collect();
    workspace.run.secret_variables = secrets.into_iter().collect();
    let unmatched = config.initials.iter().filter(|(key, _)| survey.names.matching(key).is_empty());
    let unmatched_initials = unmatched.map(|(_, (spelling, _))| spelling.clone()).collect();
    Ok(Discovered {
        doubts: doubts::find(files, &survey, &workspace),
        workspace,
        files: survey.files_read,
        excluded: survey.excluded,
        unmatched_initials,
    })
}

/// A lock on a misspelt script would guard nothing, and nobody would notice.
fn check_locked_scripts(config: &RootConfig, workspace: &Workspace) -> Result<()> {
    for name in &config.locked_scripts {
        let key = name.text.to_lowercase();
        if !workspace.script_names().any(|known| known == key) {
            let suggestion = did_you_mean(&name.text, workspace.script_names());
            return Err(
                name.error(format_args!("locks names unknown script {:?}{suggestion}", name.text))
            );
        }
    }
    Ok(())
}

fn bare_workspace(config: &RootConfig) -> Workspace {
    let repository = Repository {
        name: RepositoryName::default(),
        root: config.root.clone(),
        commit: config.commit.clone(),
        unsafe_disable_lock: config.unsafe_disable_lock,
    };
    Workspace {
        root: config.root.clone(),
        repositories: vec![repository],
        parser: config.parser.clone(),
        commit_errors: config.commit_errors,
        non_package_scopes: config.non_package_scopes.clone(),
        run: config.run.clone(),
        ..Workspace::default()
    }
}
