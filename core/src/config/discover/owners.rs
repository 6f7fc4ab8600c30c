//! What only a fleet can get wrong: paths that cross repositories, and baselines.

use std::collections::BTreeSet;
use std::path::Path;

use super::graph::find;
use super::scan::Scan;
use crate::base::path::resolve;
use crate::base::{Code, RepoPath};
use crate::config::error::{ConfigError, Result, did_you_mean};
use crate::config::files::Files;
use crate::config::keys::fleet::{BaselineKeys, StatedBaseline};
use crate::model::workspace::{Baseline, RepositoryId, Workspace};

/// Proves that whatever is built, written or committed for a package lies in its repository.
pub(super) fn check(files: &dyn Files, workspace: &Workspace) -> Result<()> {
    let check = |owner: RepositoryId, what: &dyn std::fmt::Display, path: &RepoPath| {
        let tree = work_tree(files, &resolve(&workspace.root, Path::new(path.as_str())));
        if tree.as_ref() == Some(&workspace[owner].root) {
            return Ok(());
        }
        let place = tree.map_or("no repository".into(), |tree| tree.display().to_string());
        let name = &workspace[owner].name;
        let problem =
            format!("{what} ({path}) has to lie in repository {name:?}, and lies in {place}");
        Err(ConfigError::coded(Code::E331, problem))
    };
    for package in &workspace.packages {
        let (name, declarer) = (&package.name, workspace[package.space].declared_in);
        // Only a control repository may declare the packages of another.
        let owner =
            if workspace.control() == Some(declarer) { package.repository } else { declarer };
        check(owner, &format_args!("package {name:?}"), &package.dir)?;
        check(owner, &format_args!("the src of package {name:?}"), &package.scope_dir)?;
        let changelog = package.changelog_path();
        check(owner, &format_args!("the changelog of package {name:?}"), &changelog)?;
    }
    for (id, repository) in workspace.repositories() {
        for path in &repository.commit.include {
            check(id, &"a path of commit.include", &repository.path.join(path.as_str()))?;
        }
    }
    Ok(())
}

/// The top of the nearest work tree around where `path` is, or would be.
fn work_tree(files: &dyn Files, path: &Path) -> Option<std::path::PathBuf> {
    let real = path.ancestors().find_map(|existing| files.canonical(existing).ok())?;
    real.ancestors().find(|top| files.is_folder(&top.join(".git")).is_ok()).map(Path::to_owned)
}

/// The `repositoryBaselines` of the control repository, or those of all peers.
pub(super) fn baselines(scan: &Scan<'_>, workspace: &Workspace) -> Result<Vec<Baseline<String>>> {
    let roots = if workspace.control().is_some() { &scan.roots[..1] } else { &scan.roots };
    let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
    let entries = roots.iter().flat_map(|root| &root.config.fleet.baselines);
    for StatedBaseline { consumer: stated, keys } in entries {
        let BaselineKeys { release_tag: tag, repository: name, revision, .. } = keys;
        let fail = |problem: String| {
            stated.coded(Code::E332, format_args!("repositoryBaselines: {problem}"))
        };
        let consumer = find(&scan.names, stated, "consumer")
            .map_err(|error| error.of("repositoryBaselines").with_code(Some(Code::E332)))?;
        let found = workspace.repositories().find(|(_, it)| it.name.as_str() == name);
        let Some((repository, _)) = found else {
            let suggestion =
                did_you_mean(name, workspace.repositories.iter().map(|it| it.name.as_str()));
            return Err(fail(format!("{name:?} is no repository that takes part{suggestion}")));
        };
        if !seen.insert((consumer, tag, repository)) {
            return Err(fail(format!("{tag} has two entries for {name:?}; keep one")));
        }
        let revision = revision.clone();
        all.push(Baseline { consumer, tag: tag.as_str().into(), repository, revision });
    }
    Ok(all)
}
