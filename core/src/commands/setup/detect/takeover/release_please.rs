//! `release-please-config.json` and its manifest of versions.

use serde_json::json;

use super::read_json;
use crate::base::{Bump, RepoPath, Version};
use crate::commands::setup::detect::draft::{Candidate, Draft, Start};
use crate::config::members::{Reader, Tool};
use crate::formats::markup::{Node, Result};
use crate::model::workspace::BelowOne;

const TAKEN: &str = "packages plugins release-type package-name component tag-separator \
    include-component-in-tag include-v-in-tag bump-minor-pre-major bump-patch-for-minor-pre-major \
    changelog-sections changelog-path skip-changelog exclude-paths versioning";

/// The settings of one package, which has those of the top where it says nothing.
#[derive(Clone, Copy)]
struct Settings<'a> {
    own: &'a Node,
    top: &'a Node,
}

impl<'a> Settings<'a> {
    fn get(self, key: &str) -> &'a Node {
        if self.own[key].is_null() { &self.top[key] } else { &self.own[key] }
    }

    fn release_type(self) -> &'a str {
        self.get("release-type").text().unwrap_or("node")
    }

    fn manifest(self) -> Option<&'static str> {
        let tool = match self.release_type() {
            "node" => Tool::Npm,
            "python" => Tool::Uv,
            "rust" => Tool::Cargo,
            "go" => Tool::Go,
            "maven" => Tool::Maven,
            _ => return None,
        };
        Some(tool.manifest())
    }

    /// The name in its tags. Only some release types look for one in a manifest.
    fn component(self, package: &'a Candidate) -> Option<&'a str> {
        let release_type = self.release_type();
        let reads_manifest = matches!(release_type, "node" | "rust" | "python");
        let stated = package.member.name.as_deref().filter(|_| reads_manifest);
        let name =
            self.get("package-name").text().or(stated).map(|name| match name.split_once('/') {
                Some((scope, bare)) if release_type == "node" && scope.starts_with('@') => bare,
                _ => name,
            });
        self.get("component").text().or(name).filter(|name| !name.is_empty())
    }

    fn tag_format(self, package: &Candidate) -> String {
        let component =
            self.component(package).filter(|_| !self.get("include-component-in-tag").is_false());
        let separator = self.get("tag-separator").text().unwrap_or("-");
        let start = component.map(|name| format!("{name}{separator}")).unwrap_or_default();
        let v = if self.get("include-v-in-tag").is_false() { "" } else { "v" };
        format!("{start}{v}{{version}}")
    }

    /// A commit calls for a release if the changelog would show it.
    fn releasing_types(self) -> Vec<&'a str> {
        let sections = self.get("changelog-sections").items();
        if !sections.is_empty() {
            let shown = sections.iter().filter(|section| !section["hidden"].is_true());
            return shown.filter_map(|section| section["type"].text()).collect();
        }
        let further: &[_] = match self.release_type() {
            "python" | "java" | "maven" => &["deps", "docs"],
            "php" => &["chore"],
            _ => &[],
        };
        [&["feat", "fix", "perf", "revert"], further].concat()
    }
}

pub(super) fn apply(reader: &Reader<'_>, draft: &mut Draft) -> Result<bool> {
    let Some((file, top)) = find(reader, "config.json")? else { return Ok(false) };
    let versions = find(reader, "manifest.json")?.map(|(_, versions)| versions);
    let (file, versions) = (file.as_str(), versions.as_ref().unwrap_or(Node::absent()));
    let entries = top["packages"].members();
    let is_whole = matches!(entries, [only] if only.key == ".") && draft.has_members();
    draft.packages.iter_mut().for_each(|package| package.is_released = is_whole);

    let mut types = Vec::new();
    let mut components = Vec::new();
    for entry in entries {
        let settings = Settings { own: &entry.node, top: &top };
        let Some(dir) = RepoPath::default().resolve(&entry.key).filter(|dir| reader.has(dir))
        else {
            draft.skip(file, format_args!("the package {}, which is no folder", entry.key));
            continue;
        };
        types.extend(settings.releasing_types());
        let is_on = |key: &str| settings.get(key).is_true();
        let below_one = BelowOne {
            breaking: is_on("bump-minor-pre-major").then_some(Bump::Minor),
            feature: is_on("bump-patch-for-minor-pre-major").then_some(Bump::Patch),
        };
        if let Some(strategy) = settings.get("versioning").text().filter(|it| *it != "default") {
            draft.skip(file, format_args!("the versioning {strategy} of {}", entry.key));
        }
        if is_whole {
            let mut alone = Draft::default();
            let root = alone.package_at(reader, &dir, settings.manifest())?;
            draft.whole_repository = Some(settings.tag_format(root));
            draft.set_below_one(below_one);
            draft.settings.extend(own_keys(settings, &dir));
            continue;
        }
        let package = draft.package_at(reader, &dir, settings.manifest())?;
        package.is_released = true;
        package.tag_format = Some(settings.tag_format(package));
        package.below_one = below_one;
        package.settings = own_keys(settings, &dir);
        let released = versions[entry.key.as_str()].text().and_then(|it| Version::parse(it).ok());
        package.start = released.map_or(Start::Unstated, Start::After);
        components.extend(settings.component(package).map(|name| (name.to_owned(), dir)));
    }
    let bump = |name| if matches!(name, "feat" | "feature") { Bump::Minor } else { Bump::Patch };
    draft.set_types(types.into_iter().map(|name| (name, bump(name))));
    for plugin in top["plugins"].items() {
        apply_plugin(draft, file, plugin, &components);
    }
    draft.publish_nothing(file);
    draft.skip_keys(file, entries.iter().map(|entry| &entry.node).chain([&top]), TAKEN);
    draft.is_reviewed = true;
    Ok(true)
}

/// The file's name is an input of the workflow, and these are the usual ones.
fn find(reader: &Reader<'_>, ending: &str) -> Result<Option<(RepoPath, Node)>> {
    for folder in ["", ".github", ".config", ".github/release-please"] {
        for start in ["release-please-", ".release-please-", "release-please."] {
            let path = RepoPath::from(folder).join(&format!("{start}{ending}"));
            if let Some(top) = read_json(reader, &path)? {
                return Ok(Some((path, top)));
            }
        }
    }
    Ok(None)
}

fn own_keys(settings: Settings<'_>, dir: &RepoPath) -> serde_json::Map<String, serde_json::Value> {
    let mut keys = serde_json::Map::new();
    let excluded = settings.get("exclude-paths").texts().into_iter();
    let excluded = excluded.filter_map(|path| RepoPath::default().resolve(path));
    let inside = excluded.filter_map(|path| Some(format!("{}/*", dir.relative(path.as_str())?)));
    let ignored: Vec<_> = inside.filter(|pattern| pattern != "/*").collect();
    if !ignored.is_empty() {
        keys.insert("ignore".into(), json!(ignored));
    }
    let changelog = settings.get("changelog-path").text();
    let changelog = changelog.filter(|it| *it != "CHANGELOG.md" && !it.starts_with(['/', '.']));
    if settings.get("skip-changelog").is_true() {
        keys.insert("changelog".into(), json!({ "enabled": false }));
    } else if let Some(path) = changelog {
        keys.insert("changelog".into(), json!({ "file": path }));
    }
    keys
}

fn apply_plugin(draft: &mut Draft, file: &str, plugin: &Node, components: &[(String, RepoPath)]) {
    match plugin.text().or(plugin["type"].text()).unwrap_or_default() {
        "node-workspace" | "cargo-workspace" | "maven-workspace" => draft.release_dependents(),
        "linked-versions" => {
            // A group may not be called like the space of a tool.
            let name = format!("{}-versions", plugin["groupName"].text().unwrap_or("linked"));
            let linked = plugin["components"].texts();
            for (_, dir) in components.iter().filter(|(name, _)| linked.contains(&name.as_str())) {
                let members = draft.packages.iter_mut().filter(|package| package.dir == *dir);
                members.for_each(|package| package.group = Some(name.clone()));
                draft.groups.insert(name.clone(), "fixed");
            }
        }
        other => draft.skip(file, format_args!("the plugin {other}")),
    }
}
