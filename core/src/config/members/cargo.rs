//! Cargo workspaces.

use std::collections::BTreeSet;

use super::{Globs, Member, Reader, Requirement};
use crate::base::RepoPath;
use crate::formats::manifest::{Declaration, Document, Role};
use crate::formats::markup::{Node, Result};
use crate::formats::range::Syntax;
use crate::model::workspace::{DependencyKind, InheritedEntry, StatedVersion};

pub(super) const MANIFEST: &str = "Cargo.toml";

/// The root crate, those of `members`, and all that these depend on by a path inside the workspace.
pub(super) fn folders(reader: &Reader<'_>, top: &RepoPath) -> Result<BTreeSet<RepoPath>> {
    let file = &top.join(MANIFEST);
    let root = reader.tree(file)?;
    let workspace = &root["workspace"];
    let mut starts = Vec::from_iter(root["package"].is_map().then(|| top.clone()));
    if !workspace.is_map() {
        return Ok(starts.into_iter().collect());
    }
    let (members, excluded) = (workspace["members"].texts(), workspace["exclude"].texts());
    let lies_in = |paths: &[&str], dir: &RepoPath| {
        let mut folders = paths.iter().filter_map(|path| top.resolve(path));
        folders.any(|folder| folder.relative(dir.as_str()).is_some())
    };
    // `exclude` holds paths, not patterns, and yields to a member that is spelt out.
    let belongs = |dir: &RepoPath| {
        top.relative(dir.as_str()).is_some()
            && (!lies_in(&excluded, dir) || lies_in(&members, dir))
            && reader.has(&dir.join(MANIFEST))
    };
    for pattern in &members {
        let named = Globs { reader, file, manifest: MANIFEST }.expand(pattern)?;
        starts.extend(named.into_iter().filter(belongs));
    }
    let mut found = super::reachable(starts, |dir| {
        let Some(document) = reader.document(&dir.join(MANIFEST))? else { return Ok(Vec::new()) };
        let (needs, _) = dependencies(reader, dir, &document, Some(top))?;
        Ok(needs.into_iter().filter_map(|need| need.folder).filter(belongs).collect())
    })?;
    found.retain(|dir| dir != top || root["package"].is_map());
    Ok(found)
}

pub(super) fn complete(
    reader: &Reader<'_>,
    dir: &RepoPath,
    document: &Document,
    member: &mut Member,
) -> Result<()> {
    let home = workspace_around(reader, dir)?;
    let home_file = home.as_ref().unwrap_or(dir).join(MANIFEST);
    let (own, root) = (reader.tree(&member.file)?, reader.tree(&home_file)?);
    let setting = |key: &str| -> &Node {
        let stated = &own["package"][key];
        if stated["workspace"].is_true() { &root["workspace"]["package"][key] } else { stated }
    };
    if own["package"]["version"]["workspace"].is_true() {
        let text = setting("version").text().map(String::from);
        member.version = text.map(|text| StatedVersion { file: home_file, text });
        member.version_home.clone_from(&home);
    }
    let publish = setting("publish");
    let registries = publish.texts();
    let is_allowed = publish.is_null() || publish.is_true() || !registries.is_empty();
    member.is_private = !is_allowed || member.version.is_none();
    member.registry = registries.first().map(ToString::to_string);
    member.needs_link = true;

    (member.needs, member.inherited) = dependencies(reader, dir, document, home.as_ref())?;
    // Without a path a name means the registry's crate, and `cargo publish` leaves out a
    // dev-dependency that has no version.
    member.needs.retain(|need| {
        need.folder.is_some() && (need.kind != DependencyKind::Dev || !need.range.is_empty())
    });
    Ok(())
}

fn workspace_around(reader: &Reader<'_>, dir: &RepoPath) -> Result<Option<RepoPath>> {
    for folder in dir.ancestors() {
        if reader.tree(&folder.join(MANIFEST))?["workspace"].is_map() {
            return Ok(Some(folder));
        }
    }
    Ok(None)
}

/// The dependencies of the crate in `dir`, and the entries of the workspace in `home` that it takes.
fn dependencies(
    reader: &Reader<'_>,
    dir: &RepoPath,
    document: &Document,
    home: Option<&RepoPath>,
) -> Result<(Vec<Requirement>, Vec<InheritedEntry>)> {
    let home = home.unwrap_or(dir);
    let root = reader.document(&home.join(MANIFEST))?;
    let offered = |key: &str| {
        let is_it = |entry: &&Declaration| entry.role == Role::Shared && entry.key == key;
        root.as_ref()?.manifest().entries.iter().find(is_it)
    };
    let (mut needs, mut inherited) = (Vec::new(), Vec::new());
    for entry in &document.manifest().entries {
        match entry.role {
            Role::Own => needs.push(Requirement::of(dir, entry, Syntax::Cargo)),
            Role::Inherited => {
                let Some(shared) = offered(&entry.key) else { continue };
                needs.push(Requirement {
                    kind: entry.kind,
                    ..Requirement::of(home, shared, Syntax::Cargo)
                });
                let keys = ["workspace", "dependencies", &entry.key].map(String::from).into();
                inherited.push(InheritedEntry { file: home.join(MANIFEST), keys });
            }
            _ => {}
        }
    }
    Ok((needs, inherited))
}
