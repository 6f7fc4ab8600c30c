//! The modules of a Maven build.

use std::collections::BTreeSet;

use roxmltree::Node;

use super::{Member, Reader};
use crate::base::RepoPath;
use crate::formats::markup::{Result, xml};

pub(super) const MANIFEST: &str = "pom.xml";
/// How many properties may stand for one another in a row.
const MOST_REFERENCES: usize = 8;

/// The project in `top` and its modules at every depth, as a plain `mvn` lists them. A parent is a
/// package too, since its children cannot be used without it.
pub(super) fn folders(reader: &Reader<'_>, top: &RepoPath) -> Result<BTreeSet<RepoPath>> {
    super::reachable([top.clone()], |dir| {
        let all = |project: Node<'_, '_>| [modules(project, dir), profile_modules(project, dir)];
        let folders = with_project(reader, dir, all)?.into_iter().flatten().flatten();
        Ok(folders.filter(|folder| reader.has(&folder.join(MANIFEST))).collect())
    })
}

pub(super) fn complete(reader: &Reader<'_>, dir: &RepoPath, member: &mut Member) -> Result<()> {
    let shares_version = |project: Node<'_, '_>| {
        let own = xml::child(project, "version").and_then(xml::text);
        own.is_none_or(|text| text.contains("${"))
            || !modules(project, dir).is_empty()
            || !profile_modules(project, dir).is_empty()
    };
    if with_project(reader, dir, shares_version)? == Some(true) {
        member.version_home = dir.ancestors().filter(|it| reader.has(&it.join(MANIFEST))).last();
    }
    let mut skip = inherited(reader, dir, deploy_skip)?.unwrap_or("${maven.deploy.skip}".into());
    for _ in 0..MOST_REFERENCES {
        let Some(name) = skip.strip_prefix("${").and_then(|it| it.strip_suffix('}')) else { break };
        let property = |project: Node<'_, '_>| xml::text(at(project, &["properties", name])?);
        skip = inherited(reader, dir, property)?.unwrap_or_default();
    }
    member.is_private = matches!(skip.as_str(), "true" | "releases") || is_of_profile(reader, dir)?;
    Ok(())
}

/// Whether the POM in `dir` has its version from a property, and nothing takes that out of the
/// deployed POM. A parent from outside the repository may do that, and Maven 4 does.
pub(crate) fn is_unflattened(reader: &Reader<'_>, dir: &RepoPath) -> bool {
    let poms: Vec<_> =
        dir.ancestors().filter_map(|it| reader.text(&it.join(MANIFEST)).ok()?).collect();
    let flattens = |pom: &String| pom.contains("flatten") || pom.contains("<modelVersion>4.1");
    poms.first().is_some_and(|own| own.contains("<version>${revision}"))
        && poms.last().is_some_and(|top| !top.contains("<parent>"))
        && !poms.iter().any(flattens)
}

/// Whether only a profile brings in the module in `dir`. Releases often switch such a profile off, to
/// keep examples and tests out of the registry.
fn is_of_profile(reader: &Reader<'_>, dir: &RepoPath) -> Result<bool> {
    let leads_here = |folders: Vec<RepoPath>| dir.ancestors().any(|it| folders.contains(&it));
    for above in dir.ancestors().filter(|it| it != dir) {
        let only_by_profile = |project: Node<'_, '_>| {
            leads_here(profile_modules(project, &above)) && !leads_here(modules(project, &above))
        };
        if with_project(reader, &above, only_by_profile)? == Some(true) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What `read` finds in the project in `dir`, or else in the nearest project above.
fn inherited(
    reader: &Reader<'_>,
    dir: &RepoPath,
    read: impl Fn(Node<'_, '_>) -> Option<String>,
) -> Result<Option<String>> {
    for folder in dir.ancestors() {
        if let Some(found) = with_project(reader, &folder, &read)?.flatten() {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn with_project<T>(
    reader: &Reader<'_>,
    dir: &RepoPath,
    read: impl FnOnce(Node<'_, '_>) -> T,
) -> Result<Option<T>> {
    let file = dir.join(MANIFEST);
    let Some(text) = reader.text(&file)? else { return Ok(None) };
    let text = xml::without_html_entities(&text);
    let document = xml::parse(&text, "project").map_err(|error| error.of(&file))?;
    Ok(Some(read(document.root_element())))
}

/// The folders that a project or a profile in `dir` lists. Maven 4 calls them subprojects.
fn modules(parent: Node<'_, '_>, dir: &RepoPath) -> Vec<RepoPath> {
    let lists = ["modules", "subprojects"].into_iter().filter_map(|name| xml::child(parent, name));
    let paths =
        lists.flat_map(|list| list.children().filter(Node::is_element)).filter_map(xml::text);
    paths.filter_map(|path| dir.resolve(path.trim_end_matches(MANIFEST))).collect()
}

/// The modules below `dir` of the profiles that are active unless somebody switches them off.
fn profile_modules(project: Node<'_, '_>, dir: &RepoPath) -> Vec<RepoPath> {
    let is_active = |profile: &Node<'_, '_>| {
        let text = |path: &[&str]| at(*profile, path).and_then(xml::text).unwrap_or_default();
        text(&["activation", "activeByDefault"]) == "true"
            || text(&["activation", "property", "name"]).starts_with('!')
    };
    let profiles = xml::child(project, "profiles").into_iter().flat_map(|it| it.children());
    let folders = profiles.filter(is_active).flat_map(|profile| modules(profile, dir));
    folders.filter(|folder| folder.ancestors().any(|it| it == *dir)).collect()
}

/// The `skip` that the deploy plugin is configured with.
fn deploy_skip(project: Node<'_, '_>) -> Option<String> {
    let is_deploy = |plugin: &Node<'_, '_>| {
        let artifact = xml::child(*plugin, "artifactId").and_then(xml::text);
        artifact.as_deref() == Some("maven-deploy-plugin")
    };
    let lists = [&["build", "plugins"][..], &["build", "pluginManagement", "plugins"]];
    let plugins =
        lists.into_iter().filter_map(|path| at(project, path)?.children().find(is_deploy));
    plugins.filter_map(|plugin| at(plugin, &["configuration", "skip"])).find_map(xml::text)
}

fn at<'a, 'i>(from: Node<'a, 'i>, path: &[&str]) -> Option<Node<'a, 'i>> {
    path.iter().try_fold(from, |node, name| xml::child(node, name))
}
