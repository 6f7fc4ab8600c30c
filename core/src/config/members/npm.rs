//! Workspaces of npm, pnpm, Yarn and Bun.

use std::collections::BTreeSet;

use super::{Globs, Member, Reader, Requirement, Tool};
use crate::base::RepoPath;
use crate::formats::markup::{Node, Result};
use crate::model::workspace::InheritedEntry;

pub(super) const MANIFEST: &str = "package.json";
pub(super) const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";

const LOCK_FILES: [&str; 6] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "bun.lockb",
];

/// Where catalogs are kept: by pnpm, by Yarn, and in two places by Bun.
const CATALOG_HOMES: [(&str, &[&str]); 4] =
    [(PNPM_WORKSPACE, &[]), (".yarnrc.yml", &[]), (MANIFEST, &["workspaces"]), (MANIFEST, &[])];

/// The tool that `packageManager` names, else the one whose files are in `dir`.
pub(super) fn tool(reader: &Reader<'_>, dir: &RepoPath) -> Result<Tool> {
    let signs: [(_, &[_]); 4] = [
        (Tool::Pnpm, &[PNPM_WORKSPACE, "pnpm-lock.yaml"]),
        (Tool::Yarn, &["yarn.lock", ".yarnrc.yml"]),
        (Tool::Bun, &["bun.lock", "bun.lockb"]),
        (Tool::Npm, &[]),
    ];
    let top = reader.tree(&dir.join(MANIFEST))?;
    let stated = top["packageManager"].text().and_then(|text| text.split('@').next());
    let named = signs.iter().find(|(tool, _)| Some(tool.name()) == stated);
    let by_files =
        || signs.iter().find(|(_, files)| files.iter().any(|it| reader.has(&dir.join(it))));
    Ok(named.or_else(by_files).map_or(Tool::Npm, |(tool, _)| *tool))
}

/// Whether the files in `dir` show that it is handled with another tool than `own`.
pub(super) fn is_of_other_tool(reader: &Reader<'_>, dir: &RepoPath, own: Tool) -> Result<bool> {
    let shown = tool(reader, dir)?;
    Ok(shown != own && (shown != Tool::Npm || reader.has(&dir.join("package-lock.json"))))
}

/// The members, and the root if it is alone or can be published.
pub(super) fn folders(
    reader: &Reader<'_>,
    top: &RepoPath,
    tool: Tool,
) -> Result<BTreeSet<RepoPath>> {
    let mut found = if tool == Tool::Pnpm {
        let file = &top.join(PNPM_WORKSPACE);
        let patterns = reader.tree(file)?;
        Globs { reader, file, manifest: MANIFEST }.with_negations(&patterns["packages"].texts())?
    } else {
        listed_by_manifest(reader, top)?
    };
    // Only in Yarn can a member have workspaces of its own.
    if tool == Tool::Yarn {
        let nested = |dir: &RepoPath| Ok(Vec::from_iter(listed_by_manifest(reader, dir)?));
        found = super::reachable(found, nested)?;
    }
    found.remove(top);
    let root = reader.tree(&top.join(MANIFEST))?;
    let is_public = !is_marked_private(&root) && root["version"].text().is_some();
    if root["name"].text().is_some() && (is_public || found.is_empty()) {
        found.insert(top.clone());
    }
    Ok(found)
}

fn listed_by_manifest(reader: &Reader<'_>, dir: &RepoPath) -> Result<BTreeSet<RepoPath>> {
    let file = &dir.join(MANIFEST);
    let top = reader.tree(file)?;
    let listed = &top["workspaces"];
    let patterns = if listed.is_map() { &listed["packages"] } else { listed }.texts();
    // A later pattern that a negation matches takes that negation back.
    let globs = Globs { reader, file, manifest: MANIFEST };
    let is_taken_back = |at: usize| {
        let mut later = patterns[at + 1..].iter().filter(|it| !it.starts_with('!'));
        let negation = patterns[at].strip_prefix('!');
        negation.is_some_and(|it| later.any(|other| globs.matches(it, &dir.join(other))))
    };
    let standing = (0..patterns.len()).filter(|at| !is_taken_back(*at));
    globs.with_negations(&standing.map(|at| patterns[at]).collect::<Vec<_>>())
}

pub(super) fn complete(reader: &Reader<'_>, dir: &RepoPath, member: &mut Member) -> Result<()> {
    let top = reader.tree(&member.file)?;
    // A root without a version may be meant to get one when it is published, so that fails aloud.
    let lacks_version = member.version.is_none() && !dir.as_str().is_empty();
    member.is_private = is_marked_private(&top) || member.name.is_none() || lacks_version;
    member.registry = top["publishConfig"]["registry"].text().map(String::from);
    for need in &mut member.needs {
        if let Some(catalog) = need.range.strip_prefix("catalog:")
            && let Some((entry, range)) = catalog_entry(reader, dir, catalog, &need.name)?
        {
            member.inherited.push(entry);
            need.catalog_range = range;
        }
    }
    member.needs.retain_mut(|need| may_be_sibling(dir, need));
    let bundled = [&top["bundleDependencies"], &top["bundledDependencies"]];
    for need in &mut member.needs {
        need.is_bundled =
            bundled.iter().any(|it| it.is_true() || it.texts().contains(&&*need.name));
    }
    member.needs_link = needs_link(reader, dir)?;
    Ok(())
}

/// Whether a plain range takes a sibling from the registry. It does in a project of its own that has
/// a lock file, and in a pnpm workspace unless that is set otherwise.
fn needs_link(reader: &Reader<'_>, dir: &RepoPath) -> Result<bool> {
    let Some(file) = reader.nearest(dir, PNPM_WORKSPACE) else {
        let has_lock = LOCK_FILES.iter().any(|name| reader.has(&dir.join(name)));
        return Ok(has_lock && reader.tree(&dir.join(MANIFEST))?["workspaces"].is_null());
    };
    let (top, settings) = (file.parent().unwrap_or_default(), reader.tree(&file)?);
    let setting = &settings["linkWorkspacePackages"];
    let npmrc = reader.text(&top.join(".npmrc"))?.unwrap_or_default();
    let mut pairs = npmrc.lines().filter_map(|line| line.split_once('='));
    let in_npmrc = pairs.rfind(|(key, _)| key.trim() == "link-workspace-packages");
    // Before pnpm 9, whose lock files have that version too, members were linked by default.
    let lock = reader.text(&top.join("pnpm-lock.yaml"))?.unwrap_or_default();
    let version = lock.strip_prefix("lockfileVersion:").unwrap_or_default();
    let is_old = version.trim_start_matches([' ', '\'', '"']).starts_with(['5', '6']);
    Ok(match in_npmrc {
        _ if !setting.is_null() => setting.is_false(),
        Some((_, value)) => value.trim() == "false",
        None => !is_old,
    })
}

/// npm takes any value that JavaScript counts as true.
fn is_marked_private(top: &Node) -> bool {
    top["private"].is_true() || top["private"].text().is_some_and(|text| !text.is_empty())
}

/// Follows the `workspace:` protocol, and rules out aliases, URLs and git repositories.
fn may_be_sibling(dir: &RepoPath, need: &mut Requirement) -> bool {
    match need.range.split_once(':') {
        _ if need.folder.is_some() => {}
        Some(("workspace" | "portal", path)) if path.starts_with('.') => {
            need.folder = dir.resolve(path);
        }
        Some(("workspace" | "catalog", _)) => {}
        Some(_) => return false,
        None => return !need.range.contains('/'),
    }
    true
}

/// Where the catalog has the entry for `name`, and its range.
fn catalog_entry(
    reader: &Reader<'_>,
    dir: &RepoPath,
    catalog: &str,
    name: &str,
) -> Result<Option<(InheritedEntry, Option<String>)>> {
    let tables: &[&[&str]] = match catalog.trim() {
        "" | "default" => &[&["catalog"], &["catalogs", "default"]],
        named => &[&["catalogs", named]],
    };
    for folder in dir.ancestors() {
        for (file_name, outer) in CATALOG_HOMES {
            let file = folder.join(file_name);
            let top = reader.tree(&file)?;
            let mut places = tables.iter().map(|table| [outer, table, &[name]].concat());
            if let Some(keys) = places.find(|keys| !top.at(keys).is_null()) {
                let range = top.at(&keys).text().map(String::from);
                let keys = keys.into_iter().map(String::from).collect();
                return Ok(Some((InheritedEntry { file, keys }, range)));
            }
        }
    }
    Ok(None)
}
