//! `lerna.json`, of Lerna and Lerna-Lite.

use std::collections::BTreeSet;

use serde_json::json;

use super::{one_or_more, read_json};
use crate::base::{RepoPath, Version};
use crate::commands::setup::detect::draft::Draft;
use crate::commands::setup::detect::tags::GROUP;
use crate::config::members::{Globs, Reader, Tool};
use crate::formats::markup::{FileError, Node, Result};

const FILE: &str = "lerna.json";
const TAKEN: &str = "version packages command ignoreChanges tagVersionPrefix tagVersionSeparator \
    forcePublish allowBranch registry conventionalCommits npmClient useWorkspaces";

pub(super) fn apply(reader: &Reader<'_>, draft: &mut Draft) -> Result<bool> {
    let Some(top) = read_json(reader, &FILE.into())? else { return Ok(false) };
    let levels = [&top["command"]["publish"], &top["command"]["version"], &top];
    let option = |key: &str| levels.iter().map(|it| &it[key]).find(|it| !it.is_null());
    let option = |key: &str| option(key).unwrap_or(Node::absent());

    let folders = folders(reader, draft, &top)?;
    for dir in &folders {
        draft.package_at(reader, dir, Some(Tool::Npm.manifest()))?;
    }
    let is_fixed = match top["version"].text() {
        Some("independent") => false,
        Some(text) if Version::parse(text).is_err() => {
            return Err(FileError::new("version must be \"independent\" or a version").of(FILE));
        }
        _ => true,
    };
    let tag_format = if is_fixed {
        let is_forced =
            option("forcePublish").is_true() || option("forcePublish").text() == Some("*");
        draft.groups.insert(GROUP.into(), if is_forced { "fixed" } else { "fixedSparse" });
        format!("{}{{version}}", option("tagVersionPrefix").text().unwrap_or("v"))
    } else {
        let separator = option("tagVersionSeparator").text().unwrap_or("@");
        format!("{{manifestName}}{separator}{{version}}")
    };
    let has_public = draft.packages.iter().any(|it| it.is_public() && folders.contains(&it.dir));
    for package in draft.packages.iter_mut().filter(|it| it.member.ecosystem == "npm") {
        package.is_released = folders.contains(&package.dir);
        if package.is_released && (package.is_public() || !is_fixed || !has_public) {
            package.tag_format = Some(tag_format.clone());
            package.group = is_fixed.then(|| GROUP.into());
        }
    }
    let npm = || draft.packages.iter().filter(|it| it.member.ecosystem == "npm" && !it.is_root());
    if npm().any(|it| !it.is_listed || !it.is_released && !it.member.is_private) {
        let what = "the patterns of packages; a new package is released if the package manager lists it and it is not private";
        draft.skip(FILE, what);
    }
    draft.release_every_change();
    draft.release_dependents();

    let mut ignored = Vec::new();
    for pattern in one_or_more(option("ignoreChanges")) {
        // `ignore` has no words for these parts of a minimatch pattern.
        if pattern.contains(['{', '(', '!']) {
            draft.skip(FILE, format_args!("the pattern {pattern} of ignoreChanges"));
        } else {
            ignored.push(pattern);
        }
    }
    if !ignored.is_empty() {
        draft.settings.insert("ignore".into(), json!(ignored));
    }
    let branches = one_or_more(option("allowBranch"));
    if !branches.is_empty() {
        draft.settings.insert("run".into(), json!({ "allowBranch": branches }));
    }
    if let Some(registry) = option("registry").text() {
        let mut env = json!({ "npm_config_registry": registry });
        if draft.tools().contains(&Tool::Yarn) {
            env["YARN_NPM_PUBLISH_REGISTRY"] = json!(registry);
        }
        draft.settings.insert("env".into(), env);
    }
    if !option("conventionalCommits").is_true() {
        draft.skip(FILE, "versions were chosen by hand, and now follow from the commit messages");
    }
    if !one_or_more(option("forcePublish")).iter().all(|name| *name == "*") {
        draft.skip(FILE, "forcePublish of single packages");
    }
    draft.skip_keys(FILE, levels, TAKEN);
    Ok(true)
}

/// Those of `packages`, else the package manager's members, else `packages/*`.
fn folders(reader: &Reader<'_>, draft: &Draft, top: &Node) -> Result<BTreeSet<RepoPath>> {
    let members = draft.packages.iter().filter(|it| it.member.ecosystem == "npm" && !it.is_root());
    let members: BTreeSet<_> = members.map(|package| package.dir.clone()).collect();
    let stated = top["packages"].texts();
    if !members.is_empty() && (stated.is_empty() || top["useWorkspaces"].is_true()) {
        return Ok(members);
    }
    let patterns = if stated.is_empty() { vec!["packages/*"] } else { stated };
    Globs { reader, file: &FILE.into(), manifest: Tool::Npm.manifest() }.with_negations(&patterns)
}
