//! What start-up says about itself. It names variables, and never shows their values.

use std::path::PathBuf;

use dispat_core::base::Code;
use dispat_core::base::suggest::nearest;
use dispat_core::config::env_file::EnvFiles;
use dispat_core::config::{Discovered, Location, RootConfig};
use dispat_core::model::workspace::{SharedNumbers, Versioning};
use tracing::{debug, info, trace, warn};

use crate::log;

pub(super) fn env_files(EnvFiles { files, added, kept }: &EnvFiles) {
    if files.is_empty() {
        return;
    }
    for (key, _) in added.iter() {
        trace!(key, "variable added from an environment file");
    }
    for key in kept {
        trace!(key, "the environment already sets this variable");
    }
    let files = log::list(files.iter().map(|file| file.to_string_lossy()));
    debug!(files, added = added.iter().count(), kept = kept.len(), "environment files read");
}

pub(super) fn configuration(location: &Location, config: &RootConfig) {
    files_read(&config.files);
    debug!(
        config = %location.file.display(),
        root = %config.root.display(),
        explicitConfig = location.is_explicit,
        configFiles = config.files.len(),
        spaces = config.space_count(),
        packages = config.package_count(),
        "configuration loaded"
    );
}

pub(super) fn discovery(found: &Discovered) {
    let Discovered { workspace, files, excluded, unmatched_initials, lints, .. } = found;
    log::batched(|| {
        fleet(found);
        files_read(files);
        for (space, folder) in excluded {
            debug!(%space, folder, "package folder excluded by .dispatexclude");
        }
        for space in workspace.spaces.iter().filter(|space| !space.is_standalone) {
            debug!(space = %space.name, paths = log::list(&space.paths), "space resolved");
        }
        for package in &workspace.packages {
            debug!(
                package = %package.name,
                scope = %package.scope_dir,
                space = %workspace[package.space].name,
                versioning = mode(&package.versioning),
                "package resolved"
            );
        }
        for package in unmatched_initials {
            let names = workspace.packages.iter().map(|known| known.name.as_str());
            let nearest = nearest(package, names);
            warn!(package, nearest, "initials entry matches no discovered package, ignoring");
        }
        for reason in lints {
            warn!(reason, "a setting is probably a mistake");
        }
    });
}

fn fleet(Discovered { workspace, excluded_repositories, warnings, .. }: &Discovered) {
    if workspace.fleet.is_some() {
        let repositories = log::list(workspace.repositories.iter().map(|it| &it.name));
        info!(root = %workspace.root.display(), repositories, "polyrepo workspace composed");
    }
    for repository in excluded_repositories {
        info!(%repository, "repository excluded from the release");
    }
    for (code, warning) in warnings {
        warn!(code = code.map(Code::as_str), "{warning}");
    }
}

fn files_read(files: &[PathBuf]) {
    for file in files {
        trace!(file = %file.display(), "configuration file read");
    }
}

fn mode(versioning: &Versioning) -> String {
    match versioning {
        Versioning::Independent => "independent".into(),
        Versioning::None => "none".into(),
        Versioning::Shared { numbers, is_sparse, .. } => {
            let numbers = match numbers {
                SharedNumbers::Major => "Major",
                SharedNumbers::MajorMinor => "MajorMinor",
                SharedNumbers::All => "",
            };
            format!("fixed{numbers}{}", if *is_sparse { "Sparse" } else { "" })
        }
    }
}
