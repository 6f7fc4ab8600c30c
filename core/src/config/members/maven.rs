//! The modules of a Maven build.

use std::collections::BTreeSet;

use roxmltree::Node;

use super::{Member, Reader};
use crate::markup::{Result, xml};
use crate::name::RepoPath;

pub(super) const MANIFEST: &str = "pom.xml";
/// How many properties may stand for one another in a row.
const MOST_REFERENCES: usize = 8;

/// The project in `top` and its modules at every depth. Those of profiles are left out, as they are
/// from a plain `mvn`. A parent is a package too, since its children cannot be used without it.
pub(super) fn folders(reader: &Reader<'_>, top: &RepoPath) -> Result<BTreeSet<RepoPath>> {
    super::reachable([top.clone()], |dir| {
        let paths = with_project(reader, dir, modules)?.unwrap_or_default();
        let folders = paths.iter().filter_map(|it| dir.resolve(it.trim_end_matches(MANIFEST)));
        Ok(folders.filter(|folder| reader.has(&folder.join(MANIFEST))).collect())
    })
}

pub(super) fn complete(reader: &Reader<'_>, dir: &RepoPath, member: &mut Member) -> Result<()> {
    let shares_version = |project: Node<'_, '_>| {
        let own = xml::child(project, "version").and_then(xml::text);
        own.is_none_or(|text| text.contains("${")) || !modules(project).is_empty()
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
    member.is_private = matches!(skip.as_str(), "true" | "releases");
    Ok(())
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
    let document = xml::parse(&text, "project").map_err(|fault| fault.of(&file))?;
    Ok(Some(read(document.root_element())))
}

/// Maven 4 calls them subprojects.
fn modules(project: Node<'_, '_>) -> Vec<String> {
    let lists = ["modules", "subprojects"].into_iter().filter_map(|name| xml::child(project, name));
    lists.flat_map(|list| list.children().filter(Node::is_element)).filter_map(xml::text).collect()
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
