//! The modules of a Maven build.

use std::collections::BTreeSet;

use roxmltree::Node;

use super::{Member, Reader};
use crate::markup::{Result, xml};
use crate::name::RepoPath;

pub(super) const MANIFEST: &str = "pom.xml";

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
    // A module inherits the setting from the nearest project above that has it.
    for folder in dir.ancestors() {
        if let Some(is_skipped) = with_project(reader, &folder, skips_deploy)?.flatten() {
            member.is_private = is_skipped;
            break;
        }
    }
    Ok(())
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

/// What the deploy plugin's `skip` or its property says, if either is set.
fn skips_deploy(project: Node<'_, '_>) -> Option<bool> {
    let at = |from, path: &[&str]| path.iter().try_fold(from, |node, name| xml::child(node, name));
    let is_deploy = |plugin: &Node<'_, '_>| {
        let artifact = xml::child(*plugin, "artifactId").and_then(xml::text);
        artifact.as_deref() == Some("maven-deploy-plugin")
    };
    let plugin = at(project, &["build", "plugins"]).and_then(|it| it.children().find(is_deploy));
    let setting = plugin.and_then(|plugin| at(plugin, &["configuration", "skip"]));
    let stated = setting.or_else(|| at(project, &["properties", "maven.deploy.skip"]))?;
    Some(matches!(xml::text(stated)?.as_str(), "true" | "releases"))
}
