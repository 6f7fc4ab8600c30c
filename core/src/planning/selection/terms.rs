//! `--package`, `--space` and `--group`.
//!
//! Every term must match a package. A slip that selected nothing would look like a release with
//! nothing to do.

use std::collections::BTreeSet;
use std::fmt;

use crate::base::glob;
use crate::base::suggest;
use crate::model::workspace::{Package, PackageId, Space, SpaceId, Workspace};

/// Names or globs, in any case, already split at their commas.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Terms {
    /// The values of `--package`.
    pub packages: Vec<String>,
    /// The values of `--space`.
    pub spaces: Vec<String>,
    /// The values of `--group`.
    pub groups: Vec<String>,
}

/// A term that matches no package.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("--{kind} {term:?} matches no {explanation}")]
pub struct SelectionError {
    kind: Kind,
    term: String,
    /// What it does not match, what it could have, and what to write instead.
    explanation: String,
}

impl Terms {
    /// Whether there is no term at all.
    pub fn is_empty(&self) -> bool {
        self.lists().next().is_none()
    }

    /// Whether the terms are one package's name and nothing else.
    pub(super) fn is_one_name(&self) -> bool {
        matches!(&self.packages[..], [term] if !term.contains('*')) && self.lists().count() == 1
    }

    pub(super) fn packages_in(
        &self,
        workspace: &Workspace,
    ) -> Result<BTreeSet<PackageId>, SelectionError> {
        let mut all = BTreeSet::new();
        for (kind, terms) in self.lists() {
            for term in terms {
                all.extend(kind.select(workspace, term)?);
            }
        }
        Ok(all)
    }

    fn lists(&self) -> impl Iterator<Item = (Kind, &Vec<String>)> {
        let lists = Kind::ALL.into_iter().zip([&self.packages, &self.spaces, &self.groups]);
        lists.filter(|(_, terms)| !terms.is_empty())
    }
}

impl fmt::Display for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists: Vec<_> = self.lists().map(|(kind, terms)| kind.label(terms)).collect();
        f.pad(&lists.join(" and "))
    }
}

/// What a term names. It displays as the word of its flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Package,
    Space,
    Group,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Package, Self::Space, Self::Group];

    fn select(self, workspace: &Workspace, term: &str) -> Result<Vec<PackageId>, SelectionError> {
        let is_match = |name: &str| glob::matches_any_case(term, name);
        let packages: Vec<_> = (workspace.packages())
            .filter(|(_, package)| self.name_for(workspace, package).is_some_and(is_match))
            .map(|(id, _)| id)
            .collect();
        if packages.is_empty() {
            if let Some(id) = only_one_called(workspace, term).filter(|_| self == Self::Package) {
                return Ok(vec![id]);
            }
            let explanation = self.explain_mismatch(workspace, term);
            return Err(SelectionError { kind: self, term: term.into(), explanation });
        }
        Ok(packages)
    }

    /// The name of this kind that `package` can be selected by.
    fn name_for<'a>(self, workspace: &'a Workspace, package: &'a Package) -> Option<&'a str> {
        let space = || &workspace[package.space];
        match self {
            Self::Package => Some(package.name.as_str()),
            Self::Space => (!space().is_standalone).then(|| space().name.as_str()),
            Self::Group => package.versioning.group().map(AsRef::as_ref),
        }
    }

    fn names(self, workspace: &Workspace) -> Vec<&str> {
        match self {
            Self::Package => workspace.packages.iter().map(|found| found.name.as_str()).collect(),
            Self::Space => {
                configured_spaces(workspace).map(|(_, space)| space.name.as_str()).collect()
            }
            Self::Group => workspace.groups.iter().map(AsRef::as_ref).collect(),
        }
    }

    fn explain_mismatch(self, workspace: &Workspace, term: &str) -> String {
        let matching = |kind: Self| {
            kind.names(workspace).into_iter().filter(|name| glob::matches_any_case(term, name))
        };
        let memberless: Vec<_> = matching(self).map(String::from).collect();
        if !memberless.is_empty() {
            let verb = if memberless.len() == 1 { "holds" } else { "hold" };
            return format!("package ({} {verb} none)", self.label(&memberless));
        }

        let names = self.names(workspace);
        let listed = if names.is_empty() { "none".into() } else { names.join(", ") };
        let explanation = match self {
            Self::Package => format!("package (discovered: {listed})"),
            Self::Space => format!("configured space (configured: {listed})"),
            Self::Group => format!("versioning group (configured: {listed})"),
        };
        let other = Self::ALL.into_iter().find_map(|kind| Some((kind, matching(kind).next()?)));
        match (other, suggest::nearest(term, names)) {
            (Some((kind, name)), _) => {
                let versioning = if kind == Self::Group { "versioning " } else { "" };
                format!("{explanation}; {name} is a {versioning}{kind}, select it with --{kind}")
            }
            (None, Some(near)) => format!("{explanation}; did you mean {near:?}?"),
            (None, None) => explanation,
        }
    }

    fn label(self, names: &[String]) -> String {
        match names {
            [name] => format!("{self} {name:?}"),
            _ => format!("{self}s {}", names.join(", ")),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Package => "package",
            Self::Space => "space",
            Self::Group => "group",
        })
    }
}

/// The package that its manifest or its `scopes` call `name`, unless several answer to that.
fn only_one_called(workspace: &Workspace, name: &str) -> Option<PackageId> {
    let mut called = workspace.packages().filter(|(_, it)| it.scopes.iter().any(|it| it == name));
    called.next().filter(|_| called.next().is_none()).map(|(id, _)| id)
}

/// The spaces that do not merely stand in for a standalone package.
pub(super) fn configured_spaces(workspace: &Workspace) -> impl Iterator<Item = (SpaceId, &Space)> {
    let spaces = workspace.spaces.iter().enumerate();
    spaces.filter(|(_, space)| !space.is_standalone).map(|(at, space)| (SpaceId(at), space))
}
