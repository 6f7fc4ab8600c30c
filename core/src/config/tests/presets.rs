//! What a preset supplies, and how the keys of a configuration override it.

use super::discovery::{npm, tree};
use super::*;
use crate::model::workspace::{FlowKey, RunHook, Versioning};

fn workspace_with(yaml: &str) -> Tree {
    let files = [("package.json", r#"{"workspaces": ["p/*"]}"#), ("package-lock.json", "{}")];
    let repo = tree(&format!("discover: npm\n{yaml}"), &files);
    npm(npm(repo, "p/ui", "@acme/ui", ""), "p/site", "site", r#", "private": true"#)
}

/// The first word of the build, the publication and the look-up.
fn stages(tree: &Tree, name: &str) -> [String; 3] {
    let flow = tree.package(name).flow;
    let first_word = |slot| flow.commands(slot).concat().split([' ', '=']).next().map(String::from);
    [FlowKey::Build, FlowKey::Publish, FlowKey::VerifyPublish].map(|slot| first_word(slot).unwrap())
}

#[test]
fn any_key_overrides_its_part() {
    for (yaml, expected) in [
        ("", ["npm", "npm", "cache"]),
        ("scripts: {npm-build: make}", ["make", "npm", "cache"]),
        ("spaces: {npm: {flow: {build: []}}}", ["", "npm", "cache"]),
        ("scripts: {up: upload}\nflow: {publish: up}", ["npm", "upload", ""]),
        ("scripts: {check: lint}\nflow: {build: [check, npm-build]}", ["lintnpm", "npm", "cache"]),
        ("packages: {ui: {preset: bun}}", ["bun", "bun", ""]),
        ("preset: none", ["", "", ""]),
    ] {
        assert_eq!(stages(&workspace_with(yaml), "ui"), expected, "{yaml}");
    }
    assert_eq!(workspace_with("").package("ui").env["MANIFEST_NAME"], "@acme/ui");
    assert!(workspace_with("autoVersion: {enabled: false}").package("ui").auto_version.is_none());
}

#[test]
fn a_private_package_is_built_and_published_only_by_a_script_of_its_own() {
    for (yaml, publish) in [
        ("", ""),
        ("flow: {publish: up}", ""),
        ("spaces: {npm: {flow: {publish: up}}}", ""),
        ("packages: {site: {flow: {publish: up}}}", "upload"),
    ] {
        let repo = workspace_with(&format!("scripts: {{up: upload}}\n{yaml}"));
        assert_eq!(stages(&repo, "site"), ["npm", publish, ""], "{yaml}");
    }
}

#[test]
fn the_tags_of_a_public_package_are_not_those_of_a_private_one() {
    let shared = "tagFormat: 'v{version}'\nversioning: fixed";
    assert_eq!(workspace_with(shared).package("site").versioning, Versioning::None);
    let joined = workspace_with(&format!("{shared}\npackages: {{site: {{versioning: fixed}}}}"));
    assert_eq!(joined.package("site").versioning, joined.package("ui").versioning);
}

#[test]
fn lock_files_are_refreshed_and_committed() {
    let workspace = workspace_with("scripts: {docs: make}\nrun: {beforeCommit: docs}").workspace();
    assert_eq!(names(&workspace.entry().commit.include), ["package-lock.json"]);
    let commands = workspace.run.hooks.commands(RunHook::BeforeCommit);
    assert_eq!(commands, ["npm install --package-lock-only --ignore-scripts", "make"]);

    let files = [
        ("Cargo.toml", "[workspace]\nmembers = ['a']"),
        ("Cargo.lock", ""),
        ("a/Cargo.toml", "[package]\nname = 'a'\nversion = '1.0.0'"),
        ("it's/package.json", r#"{"name": "web", "version": "1.0.0"}"#),
        ("it's/pnpm-lock.yaml", ""),
    ];
    let workspace = tree("discover: [cargo, pnpm]", &files).workspace();
    let included = names(&workspace.entry().commit.include);
    assert_eq!(included, ["Cargo.lock", "Cargo.toml", "it's/pnpm-lock.yaml"]);
    let policy = workspace.packages[0].auto_version.as_ref().unwrap();
    assert_eq!(policy.sync_lock, ["cargo update --workspace"]);
    let commands = workspace.run.hooks.commands(RunHook::BeforeCommit);
    assert_eq!(commands, ["cd -- 'it'\\''s' || exit\npnpm install --lockfile-only"]);
}
