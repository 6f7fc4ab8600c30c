//! The data files of semantic-release: `.releaserc` in JSON or YAML, or `release` in `package.json`.

use std::rc::Rc;

use serde_json::json;

use crate::config::members::Reader;
use crate::detect::draft::Draft;
use crate::markup::{Node, Result, json, yaml};
use crate::name::RepoPath;
use crate::version::Bump;
use crate::workspace::BelowOne;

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
/// The plugins whose work dispat does anyway.
const COVERED: [&str; 6] =
    ["commit-analyzer", "release-notes-generator", "npm", "github", "changelog", "git"];

pub(super) fn apply(reader: &Reader<'_>, draft: &mut Draft) -> Result<bool> {
    let Some((file, top)) = find(reader, draft)? else { return Ok(false) };
    if draft.packages.is_empty() {
        draft.package_at(reader, &RepoPath::default(), None)?;
    }
    let format = top["tagFormat"].text().unwrap_or("v${version}");
    draft.whole_repository = Some(format.replace("${version}", "{version}"));
    draft.set_below_one(BelowOne::default());
    add_branches(draft, file, &top["branches"]);

    let mut rules = &top["releaseRules"];
    let mut preset = &top["preset"];
    let mut publishes = top["plugins"].is_null();
    for plugin in top["plugins"].items() {
        let (name, options) = match plugin.items() {
            [name, options, ..] => (name, options),
            [name] => (name, Node::absent()),
            [] if plugin.is_map() => (&plugin["path"], plugin),
            [] => (plugin, Node::absent()),
        };
        let name = name.text().unwrap_or_default();
        match name.strip_prefix("@semantic-release/").filter(|it| COVERED.contains(it)) {
            Some("commit-analyzer") => {
                rules = Some(&options["releaseRules"]).filter(|it| !it.is_null()).unwrap_or(rules);
                preset = Some(&options["preset"]).filter(|it| !it.is_null()).unwrap_or(preset);
            }
            Some("npm") => {
                publishes = !options["npmPublish"].is_false();
                draft.leave_keys(file, [options], "npmPublish path");
            }
            Some(_) => {}
            None => draft.leave(file, format_args!("the plugin {name}")),
        }
    }
    let has_npm_packages = draft.packages.iter().all(|package| package.member.ecosystem == "npm");
    let is_known = top["extends"].is_null() && !top["plugins"].items().is_empty();
    if has_npm_packages && is_known && !publishes {
        draft.settings.insert("flow".into(), json!({ "publish": [] }));
        draft.leave(file, "it does not publish with npm, so flow.publish is empty");
    }
    if let Some(name) = preset.text().filter(|it| !matches!(*it, "angular" | "conventionalcommits"))
    {
        draft.leave(file, format_args!("the preset {name}; dispat reads conventional commits"));
    }
    add_rules(draft, file, rules);
    draft.leave_keys(file, [&*top], "tagFormat branches plugins preset releaseRules");
    Ok(true)
}

/// The settings, which may be none at all, with the name of their file.
fn find(reader: &Reader<'_>, draft: &mut Draft) -> Result<Option<(&'static str, Rc<Node>)>> {
    let manifest = reader.tree(&"package.json".into())?;
    if manifest["release"].is_map() {
        return Ok(Some(("package.json", Rc::new(manifest["release"].clone()))));
    }
    for file in DATA_FILES {
        let Some(text) = reader.text(&file.into())? else { continue };
        let parse = if text.trim_start().starts_with('{') {
            json::parse_with_comments
        } else {
            yaml::parse
        };
        return Ok(Some((file, Rc::new(parse(&text).map_err(|fault| fault.of(file))?))));
    }
    let program = PROGRAM_FILES.into_iter().find(|file| reader.has(&RepoPath::from(*file)));
    if let Some(file) = program {
        draft.leave(file, "all of it, since it is a program; the tool's defaults were taken");
    }
    let is_in_use = program.is_some()
        || !manifest["devDependencies"]["semantic-release"].is_null()
        || manifest["version"].text().is_some_and(|version| PLACEHOLDERS.contains(&version));
    Ok(is_in_use.then(|| ("package.json", Rc::new(Node::absent().clone()))))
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
        let channel = match branch["prerelease"].text() {
            Some(identifier) => identifier,
            None if branch["prerelease"].is_true() => name,
            None if is_maintenance => "stable",
            None if !has_release_branch || matches!(name, "main" | "master") => {
                has_release_branch = true;
                "stable"
            }
            None => branch["channel"].text().unwrap_or(name),
        };
        if glob.contains(['(', '[', '{', '?']) {
            draft.leave(file, format_args!("the branches {name}"));
        } else {
            draft.add_branch(file, glob, channel);
        }
    }
}

/// Rules that go by the type alone can be taken over. dispat has those for breaking changes and reverts.
fn add_rules(draft: &mut Draft, file: &str, rules: &Node) {
    let mut types = vec![
        ("feat", Bump::Minor),
        ("fix", Bump::Patch),
        ("perf", Bump::Patch),
        ("revert", Bump::Patch),
    ];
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
        draft.leave(file, "the releaseRules that go by more than a commit's type");
    }
}
