//! Which packages a command acts on.
//!
//! The whole workspace is planned first, and a selection only decides what is done about the plan. It
//! never changes a version, so what one run leaves out the next releases as it was planned.

mod cover;
mod level;
mod narrow;
mod terms;

use std::collections::BTreeSet;
use std::fmt;

pub use cover::{Coverage, Window};
pub use level::{Level, NotFound};
pub use terms::{SelectionError, Terms};

use crate::base::RepoPath;
use crate::model::workspace::{PackageId, Workspace};

/// Some packages of a workspace. The default is all of them, with nothing asked for.
///
/// It displays as what was asked for: `ui`, `packages ui, api-*` or `space "libs"`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selection(Option<Chosen>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Chosen {
    packages: BTreeSet<PackageId>,
    description: String,
}

impl Selection {
    /// The packages that any of `terms` matches. Without terms, the package or the space that holds
    /// `folder`, which is where the command was given; without one of those, every package.
    pub fn resolve(
        workspace: &Workspace,
        terms: &Terms,
        folder: &RepoPath,
    ) -> Result<Self, SelectionError> {
        if terms.is_empty() {
            return Ok(Self(around(workspace, folder)));
        }
        let packages = terms.packages_in(workspace)?;
        let description = match packages.first() {
            Some(id) if terms.is_one_name() => workspace[*id].name.to_string(),
            _ => terms.to_string(),
        };
        Ok(Self(Some(Chosen { packages, description })))
    }

    /// One package, as if a term had named it.
    pub fn only(workspace: &Workspace, package: PackageId) -> Self {
        let description = workspace[package].name.to_string();
        Self(Some(Chosen { packages: BTreeSet::from([package]), description }))
    }

    /// Whether neither a term nor the folder asked for anything.
    pub fn is_everything(&self) -> bool {
        self.0.is_none()
    }

    /// Whether `package` is selected.
    pub fn contains(&self, package: PackageId) -> bool {
        self.0.as_ref().is_none_or(|chosen| chosen.packages.contains(&package))
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.as_ref().map_or("every package", |chosen| &chosen.description))
    }
}

fn around(workspace: &Workspace, folder: &RepoPath) -> Option<Chosen> {
    let (packages, description) = match Level::around(workspace, folder)? {
        Level::Root => return None,
        Level::Package(id) => ([id].into(), workspace[id].name.to_string()),
        Level::Space(space) => {
            let members = workspace.packages().filter(|(_, package)| package.space == space);
            (members.map(|(id, _)| id).collect(), format!("space {:?}", workspace[space].name))
        }
    };
    Some(Chosen { packages, description })
}

#[cfg(test)]
mod tests;
