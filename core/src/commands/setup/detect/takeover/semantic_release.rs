//! The data files of semantic-release: `.releaserc` in JSON or YAML, or `release` in `package.json`.

use super::no_upload;
use crate::base::{Bump, RepoPath};
use crate::commands::setup::detect::draft::{Candidate, Draft};
use crate::config::members::{Reader, Tool};
use crate::formats::markup::{Node, Result, json, yaml};
use crate::model::workspace::BelowOne;

const DATA_FILES: [&str; 4] =
    [".releaserc", ".releaserc.json", ".releaserc.yaml", ".releaserc.yml"];
const PROGRAM_FILES: [&str; 8] = [
    ".releaserc.js",
    ".releaserc.cjs",
    ".releaserc.mjs",
    ".releaserc.ts",
    "release.config.js",
    "release.config.cjs",
    "release.config.mjs",
    "release.config.ts",
];
/// The versions that its users put into a manifest that it never writes back.
const PLACEHOLDERS: [&str; 3] =
    ["0.0.0-development", "0.0.0-semantically-released", "0.0.0-semantic-release"];
/// Its default for the branches of older lines, such as `1.x` and `1.2.x`.
const MAINTENANCE: &str = "+([0-9])?(.{+([0-9]),x}).x";
const SCOPE: &str = "@semantic-release/";
/// The plugins whose work dispat does anyway.
const COVERED: [&str; 6] =
    ["commit-analyzer", "release-notes-generator", "npm", "github", "changelog", "git"];

/// The settings of one folder.
struct Settings {
    file: RepoPath,
    top: Node,
}

impl Settings {
    /// Each plugin's name and options.
    fn plugins(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.top["plugins"].items().iter().map(|plugin| {
            let (name, options) = match plugin.items() {
                [name, options, ..] => (name, options),
                [name] => (name, Node::absent()),
                [] if plugin.is_map() => (&plugin["path"], plugin),
                [] => (plugin, Node::absent()),
            };
            (name.text().unwrap_or_default(), options)
        })
    }

    /// An option of one of the tool's own plugins, which may also stand at the top.
    fn option(&self, plugin: &str, key: &str) -> &Node {
        let options = self.plugins().filter(|(name, _)| name.strip_prefix(SCOPE) == Some(plugin));
        options.map(|(_, options)| &options[key]).find(|it| !it.is_null()).unwrap_or(&self.top[key])
    }

    /// Without a list of plugins, that for npm is among them.
    fn publishes_with_npm(&self) -> bool {
        let has_plugin = self.top["plugins"].is_null()
            || self.plugins().any(|(name, _)| name.strip_prefix(SCOPE) == Some("npm"));
        has_plugin && !self.option("npm", "npmPublish").is_false()
    }

    fn skip_rest(&self, draft: &mut Draft, taken: &str) {
        let file = self.file.as_str();
        for (name, options) in self.plugins() {
            match name.strip_prefix(SCOPE).filter(|it| COVERED.contains(it)) {
                Some("npm") => draft.skip_keys(file, [options], "npmPublish path"),
                Some(_) => {}
                None => draft.skip(file, format_args!("the plugin {name}")),
            }
        }
        draft.skip_keys(file, [&self.top], &format!("plugins npmPublish {taken}"));
    }
}

pub(super) fn apply(reader: &Reader<'_>, draft: &mut Draft) -> Result<bool> {
    let mut of_members = Vec::new();
    for at in 0..draft.packages.len() {
        if !draft.packages[at].is_root() {
            let dir = draft.packages[at].dir.clone();
            of_members.extend(find(reader, draft, &dir)?.map(|settings| (at, settings)));
        }
    }
    let of_root = find(reader, draft, &RepoPath::default())?;
    let defaults = Settings { file: "package.json".into(), top: Node::absent().clone() };
    let general = match (&of_root, of_members.first()) {
        (Some(settings), _) | (None, Some((_, settings))) => settings,
        (None, None) if is_installed(reader)? => &defaults,
        (None, None) => return Ok(false),
    };
    if draft.packages.is_empty() {
        draft.package_at(reader, &RepoPath::default(), None)?;
    }
    let file = general.file.as_str();
    draft.set_below_one(BelowOne::default());
    add_branches(draft, file, &general.top["branches"]);
    add_rules(draft, file, general.option("commit-analyzer", "releaseRules"));
    let preset = general.option("commit-analyzer", "preset").text();
    if let Some(name) = preset.filter(|it| !matches!(*it, "angular" | "conventionalcommits")) {
        draft.skip(file, format_args!("the preset {name}; dispat reads conventional commits"));
    }
    general.skip_rest(draft, "tagFormat branches preset releaseRules");

    if of_members.is_empty() {
        let format = general.top["tagFormat"].text().unwrap_or("v${version}");
        draft.whole_repository = Some(format.replace("${version}", "{version}"));
        draft.publishes_only_root = true;
        // A Go module has no upload to leave out.
        let is_left_out = |it: &Candidate| {
            let is_uploaded = it.member.ecosystem == "npm" && general.publishes_with_npm();
            it.is_public() && !is_uploaded && it.tool.is_some_and(|tool| tool != Tool::Go)
        };
        if draft.packages.iter().any(is_left_out) {
            draft.publish_nothing(file);
        }
    }
    for (at, settings) in &of_members {
        if !settings.publishes_with_npm() {
            draft.packages[*at].settings.insert("flow".into(), no_upload());
        }
        if settings.file != general.file {
            settings.skip_rest(draft, "");
        }
    }
    Ok(true)
}

/// The settings in `dir`. Those of a file that is a program are taken to be the defaults.
fn find(reader: &Reader<'_>, draft: &mut Draft, dir: &RepoPath) -> Result<Option<Settings>> {
    let file = dir.join("package.json");
    let stated = &reader.tree(&file)?["release"];
    if stated.is_map() {
        return Ok(Some(Settings { file, top: stated.clone() }));
    }
    for file in DATA_FILES.map(|name| dir.join(name)) {
        let Some(text) = reader.text(&file)? else { continue };
        let is_json = text.trim_start().starts_with('{');
        let top = if is_json { json::parse_with_comments(&text) } else { yaml::parse(&text) };
        return Ok(Some(Settings { top: top.map_err(|fault| fault.of(&file))?, file }));
    }
    let mut programs = PROGRAM_FILES.into_iter().map(|name| dir.join(name));
    let Some(file) = programs.find(|file| reader.has(file)) else { return Ok(None) };
    draft.skip(file.as_str(), "all of it, since it is a program; the tool's defaults were taken");
    Ok(Some(Settings { file, top: Node::absent().clone() }))
}

/// The tool needs no settings.
fn is_installed(reader: &Reader<'_>) -> Result<bool> {
    let manifest = reader.tree(&"package.json".into())?;
    Ok(!manifest["devDependencies"]["semantic-release"].is_null()
        || manifest["version"].text().is_some_and(|version| PLACEHOLDERS.contains(&version)))
}

/// Its second release branch, `next`, publishes stable versions under another dist-tag. Here that is a
/// prerelease channel, so that they do not become `latest`.
fn add_branches(draft: &mut Draft, file: &str, stated: &Node) {
    if stated.is_null() {
        for branch in ["main", "master", "*.x"] {
            draft.add_branch(file, branch, "stable");
        }
        for branch in ["next", "next-major", "beta", "alpha"] {
            draft.add_branch(file, branch, branch);
        }
        return;
    }
    let branches =
        if stated.items().is_empty() { std::slice::from_ref(stated) } else { stated.items() };
    let mut has_release_branch = false;
    for branch in branches {
        let Some(name) = branch.text().or(branch["name"].text()) else { continue };
        let is_maintenance = name.rsplit('.').next() == Some("x") || !branch["range"].is_null();
        let glob = if name == MAINTENANCE { "*.x" } else { name };
        let prerelease = &branch["prerelease"];
        let channel = match prerelease.text().filter(|_| prerelease.flag().is_none()) {
            Some(identifier) => identifier,
            None if prerelease.is_true() => name,
            None if is_maintenance => "stable",
            None if !has_release_branch || matches!(name, "main" | "master") => {
                has_release_branch = true;
                "stable"
            }
            None => branch["channel"].text().unwrap_or(name),
        };
        if glob.contains(['(', '[', '{', '?']) {
            draft.skip(file, format_args!("the branches {name}"));
        } else {
            draft.add_branch(file, glob, channel);
        }
    }
}

/// Rules that go by the type alone can be taken over. dispat has those for breaking changes and reverts.
fn add_rules(draft: &mut Draft, file: &str, rules: &Node) {
    let mut types = vec![("feat", Bump::Minor)];
    types.extend(["fix", "perf", "revert"].map(|name| (name, Bump::Patch)));
    let mut is_complete = rules.text().is_none();
    for rule in rules.items() {
        let release = &rule["release"];
        let bump =
            release.text().and_then(Bump::parse).or(release.is_false().then_some(Bump::None));
        match (rule["type"].text(), bump, rule.members().len()) {
            (Some(name), Some(bump), 2) if name.chars().all(char::is_alphabetic) => {
                types.push((name, bump))
            }
            (None, Some(Bump::Major), 2) if rule["breaking"].is_true() => {}
            (None, Some(Bump::Patch), 2) if rule["revert"].is_true() => {}
            _ => is_complete = false,
        }
    }
    draft.set_types(types);
    if !is_complete {
        draft.skip(file, "the releaseRules that go by more than a commit's type");
    }
}
