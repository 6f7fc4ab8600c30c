//! First versions, for the packages that have a version in their manifests and none in the tags.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Suggestion};
use crate::base::{TagName, Version, read_stated};
use crate::model::workspace::{Package, Repository, Versioning, Workspace};
use crate::planning::selection::Selection;
use crate::ports::ShellError;
use crate::runtime::context::Context;
use crate::runtime::event::{Event, ManifestEvent, Place};
use crate::services::reconcile::Source;

pub(super) async fn suggest(
    context: Context<'_>,
    workspace: &Workspace,
    selection: &Selection,
    sources: &[Vec<Source>],
) -> Result<Vec<Suggestion>, ShellError> {
    let mut tags = Vec::new();
    for repository in &workspace.repositories {
        tags.push(reachable_tags(context, repository).await?);
    }
    let lacks_initial = |it: &Package| it.initial.is_none() && it.versioning != Versioning::None;
    let selected = workspace.packages().filter(|(id, _)| selection.contains(*id));
    let mut packages: Vec<_> = selected.filter(|(_, package)| lacks_initial(package)).collect();
    packages.sort_by_key(|(_, package)| &package.name);
    let suggestions = packages.into_iter().filter_map(|(id, package)| {
        let reason = match &tags[package.repository.0] {
            Some(tags) if has_stable_tag(package, tags) => return None,
            Some(_) => "no release tag yet",
            None => "the repository has no commits yet",
        };
        let (version, path) = stated(context, package, &sources[id.0])?;
        let line =
            format!("+ initial {} {version}  {path} declares {version}; {reason}", package.name);
        Some(Suggestion { change: Change::Initial(package.name.to_string(), version), line })
    });
    Ok(suggestions.collect())
}

/// The tags that a plan would see, unless there is no commit.
pub(crate) async fn reachable_tags(
    context: Context<'_>,
    repository: &Repository,
) -> Result<Option<BTreeSet<TagName>>, ShellError> {
    if context.step(context.shell.head(repository)).await?.commit.is_none() {
        return Ok(None);
    }
    let tags = context.step(context.shell.tags(repository)).await?;
    let targets: Vec<_> = tags.iter().map(|tag| tag.target).collect();
    let reached = context.step(context.shell.head_reaches(repository, &targets)).await?;
    Ok(Some(tags.into_iter().zip(reached).filter(|it| it.1).map(|(tag, _)| tag.name).collect()))
}

fn has_stable_tag(package: &Package, tags: &BTreeSet<TagName>) -> bool {
    package.tags.releases_in(tags).any(|(version, _)| version.pre.is_empty())
}

/// The one version that the manifests agree on, and the first that states it.
fn stated<'a>(
    context: Context<'_>,
    package: &Package,
    sources: &'a [Source],
) -> Option<(Version, &'a str)> {
    let versioned = || sources.iter().filter(|it| it.version.is_some() && it.is_about(package));
    let has_root = versioned().any(|source| source.is_root);
    let mut versions = BTreeMap::new();
    for source in versioned().filter(|source| source.is_root == has_root) {
        if let Some(version) = source.version.as_deref().and_then(read_stated) {
            versions.entry(version).or_insert(source.document.path());
        }
    }
    if versions.len() > 1 {
        let versions: Vec<_> = versions.keys().map(Version::to_string).collect();
        let event = Event::Manifest(ManifestEvent::Disagreement(&versions));
        context.emit(Place::Package(&package.name), event);
        return None;
    }
    let is_release = |it: &Version| it.pre.is_empty() && *it != Version::new(0, 0, 0);
    versions.pop_first().filter(|(version, _)| is_release(version))
}
