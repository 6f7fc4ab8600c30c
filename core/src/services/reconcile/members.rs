//! Packages that are members of one Cargo workspace.
//!
//! Cargo resolves a workspace as a whole. Once a crate has a version that some member's requirement
//! does not admit, nothing builds, not even that crate. So such requirements cannot wait for their own
//! package's turn, and move together with the version.

use std::collections::{BTreeMap, BTreeSet};

use semver::VersionReq;

use super::batch::{Batch, Draft};
use super::{Catalogue, Index, Reconciler, Source, paths};
use crate::base::Version;
use crate::formats::manifest::{Declaration, Document, FileError};
use crate::model::workspace::{PackageId, ScanDepth};
use crate::planning::plan::Planned;

#[derive(Default)]
pub(super) struct Members {
    /// By the path of a workspace's manifest, the packages that inherit its version.
    heirs: BTreeMap<String, Vec<PackageId>>,
    /// By workspace and package, the manifests that require the package by its path.
    requirers: BTreeMap<(String, PackageId), BTreeSet<String>>,
    /// The manifests that this run has written.
    pub(super) rewritten: BTreeSet<String>,
}

impl Members {
    pub(super) fn of(catalogue: &Catalogue, sources: &[Vec<Source>]) -> Self {
        let mut members = Self::default();
        let by_package = sources.iter().enumerate();
        for (at, source) in by_package.flat_map(|(at, all)| all.iter().map(move |it| (at, it))) {
            let Some(home) = &source.home else { continue };
            if source.document.manifest().inherits_version {
                members.heirs.entry(home.clone()).or_default().push(PackageId(at));
            }
            for need in &source.needs {
                let provider = need.target.as_deref().and_then(|it| catalogue.containing(it));
                if let Some(provider) = provider {
                    let files = members.requirers.entry((home.clone(), provider)).or_default();
                    files.insert(need.file.clone());
                }
            }
        }
        members
    }
}

impl Reconciler<'_> {
    /// Moves the requirements that the new version of `planned` has left behind. If that version
    /// `is_shared`, every crate that inherits it has moved, in sub-folders of the package too.
    pub(super) async fn follow(
        &self,
        batch: &mut Batch<'_>,
        Index { catalogue, members }: &Index,
        planned: &Planned,
        home: &str,
        is_shared: bool,
    ) -> Result<(), FileError> {
        let mut inner =
            catalogue.read(self.context, self.workspace, planned.id, ScanDepth::All).await;
        inner.retain(|source| source.home.as_deref() == Some(home));
        let inner = || inner.iter().map(|source| &source.document);
        let own = vec![planned.id];
        let moved = members.heirs.get(home).filter(|_| is_shared).unwrap_or(&own);
        let mut folders: BTreeSet<_> =
            moved.iter().map(|id| self.workspace[*id].dir.as_str()).collect();
        let heirs = inner().filter(|it| is_shared && it.manifest().inherits_version);
        folders.extend(heirs.map(Document::folder));
        let requirers =
            moved.iter().filter_map(|id| members.requirers.get(&(home.to_owned(), *id)));
        let mut files: BTreeSet<_> = requirers.flatten().map(String::as_str).collect();
        files.extend(inner().map(Document::path).chain([home]));
        for file in files {
            raise_requirements(batch.draft(file).await?, &folders, &planned.next)?;
        }
        Ok(())
    }

    /// One field cannot hold two versions, and the loser would be published under the wrong one.
    pub(super) fn check_heirs(
        &self,
        members: &Members,
        planned: &Planned,
        home: &str,
    ) -> Result<(), FileError> {
        let heirs = members.heirs.get(home).into_iter().flatten().map(|id| self.planned[id]);
        let other = heirs.filter(|it| it.is_releasing()).find(|it| it.next != planned.next);
        let Some(other) = other else { return Ok(()) };
        let [one, other] =
            [planned, other].map(|it| format!("{} {}", self.workspace[it.id].name, it.next));
        Err(FileError::new(format_args!(
            "{one} and {other} both inherit this version; give them `versioning: fixed`, or versions of their own"
        ))
        .of(home))
    }
}

/// Makes each requirement on a crate in one of `folders` admit `version`, and keeps its operator.
fn raise_requirements(
    draft: &mut Draft,
    folders: &BTreeSet<&str>,
    version: &Version,
) -> Result<(), FileError> {
    let folder = draft.document.folder().to_owned();
    let is_behind = |entry: &Declaration| {
        let target = entry.local_path.as_deref().and_then(|it| paths::resolve(&folder, it));
        target.is_some_and(|it| folders.contains(it.as_str()))
            && VersionReq::parse(&entry.range).is_ok_and(|it| !it.matches(version))
    };
    for operator in ["=", "~", "^", ""] {
        let is_chosen = |entry: &Declaration| is_behind(entry) && entry.range.starts_with(operator);
        draft.ranges += draft.document.manifest().entries.iter().filter(|it| is_chosen(it)).count();
        draft.document.set_ranges(&format!("{operator}{version}"), is_chosen)?;
    }
    Ok(())
}
