//! What a preset supplies, and how the keys of a configuration override it.

use super::discovery::{npm, tree};
use super::*;
use crate::model::workspace::{FlowKey, Versioning};

fn workspace_with(yaml: &str) -> Tree {
    let files = [("package.json", r#"{"workspaces": ["p/*"]}"#), ("package-lock.json", "{}")];
    let repo = tree(&format!("discover: npm\n{yaml}"), &files);
    let build = r#", "scripts": {"build": "tsc"}, "main": "./dist/a.js", "types": "src/a.ts""#;
    npm(
        npm(repo, "p/ui", "@acme/ui", build),
        "p/site",
        "site",
        &format!(r#"{build}, "private": true"#),
    )
}

/// The names of the scripts that build, pack, check the rights, publish and look up.
fn stages(tree: &Tree, name: &str) -> String {
    use FlowKey::{Build, CheckRights, Pack, Publish, VerifyPublish};
    let package = tree.package(name);
    let name_of =
        |command| package.scripts.iter().find(|(_, it)| it.contains(command)).unwrap().0.as_str();
    let commands =
        [Build, Pack, CheckRights, Publish, VerifyPublish].map(|key| package.flow.commands(key));
    commands.into_iter().flatten().map(name_of).collect::<Vec<_>>().join(" ").replace("npm-", "")
}

#[test]
fn any_key_overrides_its_part() {
    for (yaml, expected) in [
        ("", "build pack rights publish verify"),
        ("spaces: {npm: {flow: {build: []}}}", "pack rights publish verify"),
        ("scripts: {up: upload}\nflow: {publish: up}", "build up"),
        ("scripts: {npm-publish: upload}", "build pack publish"),
        ("scripts: {in: login}\nflow: {login: in}", "build pack publish verify"),
        (
            "scripts: {check: lint}\nflow: {build: [check, npm-build]}",
            "check build pack rights publish verify",
        ),
        ("packages: {ui: {preset: bun}}", "bun-build bun-pack bun-rights bun-publish bun-verify"),
        ("preset: none", ""),
    ] {
        assert_eq!(stages(&workspace_with(yaml), "ui"), expected, "{yaml}");
    }
    let own_build = workspace_with("scripts: {npm-build: make}").package("ui");
    assert_eq!(own_build.flow.commands(FlowKey::Build), ["make"]);
    assert_eq!(own_build.placement.outputs, ["dist"]);
    assert_eq!(workspace_with("").package("ui").env["MANIFEST_NAME"], "@acme/ui");
    assert!(workspace_with("autoVersion: {enabled: false}").package("ui").auto_version.is_none());
}

#[test]
fn a_build_on_a_worker_is_guarded_wherever_its_publication_may_read() {
    // The outputs, the guarded parts of the package, and whether the rest of the checkout is guarded.
    let listing = r#", "scripts": {"build": "tsc"}, "main": "dist/a.js", "files": ["a.css"]"#;
    for (yaml, expected) in [
        ("", r#"["dist"] ["a.css", "dist"] false"#),
        ("buildOutputs: []", r#"[] ["a.css", "dist"] false"#),
        ("buildOutputs: [a.css]", r#"["a.css"] ["a.css", "dist"] false"#),
        ("scripts: {b: x}\nflow: {build: [b, npm-build]}", r#"["dist"] ["a.css", "dist"] false"#),
        ("scripts: {b: x}\nflow: {build: b}", r#"[] ["a.css", "dist", ""] true"#),
        ("scripts: {npm-publish: x}", r#"["dist"] [""] true"#),
        ("scripts: {up: x}\nflow: {publish: up}", r#"["dist"] [""] true"#),
        ("scripts: {up: x}\nflow: {publish: up}\nbuildOutputs: []", "[] [] false"),
        ("flow: {publish: []}", r#"["dist"] [""] false"#),
    ] {
        let ui = npm(workspace_with(yaml), "p/ui", "@acme/ui", listing).package("ui").placement;
        let found = format!("{:?} {:?} {}", ui.outputs, ui.guarded, ui.guards_checkout);
        assert_eq!(found, expected, "{yaml}");
    }
}

#[test]
fn a_private_package_is_built_and_published_only_by_a_script_of_its_own() {
    for (yaml, expected) in [
        ("", "build"),
        ("flow: {publish: up}", "build"),
        ("spaces: {npm: {flow: {publish: up}}}", "build"),
        ("packages: {site: {flow: {publish: up}}}", "build up"),
    ] {
        let repo = workspace_with(&format!("scripts: {{up: upload}}\n{yaml}"));
        assert_eq!(stages(&repo, "site"), expected, "{yaml}");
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
fn a_lock_file_is_refreshed_from_its_own_folder_if_there_is_one() {
    let ui = workspace_with("").package("ui");
    assert!(ui.auto_version.unwrap().sync_lock[0].contains("npm install --package-lock-only"));
    assert_eq!((ui.preset.unwrap().home.as_str(), &*ui.env["MANIFEST_ROOT"]), ("", "./../../"));

    let files = [("Cargo.toml", "[package]\nname = 'a'\nversion = '1.0.0'")];
    assert!(
        tree("discover: cargo", &files).package("a").auto_version.unwrap().sync_lock.is_empty()
    );
}

#[test]
fn only_pnpm_and_the_later_yarns_take_their_entry_points_from_publish_config() {
    let manifest = r#"{"name": "a", "version": "1.0.0", "main": "src/a.js", "publishConfig": {"main": "dist/a.js"}}"#;
    for (tool, marker, file) in [
        ("npm", "", "src/a.js"),
        ("yarn", "", "src/a.js"),
        ("yarn", ".yarnrc.yml", "dist/a.js"),
        ("pnpm", "", "dist/a.js"),
    ] {
        let files =
            [("package.json", manifest), (if marker.is_empty() { "notes" } else { marker }, "")];
        assert_eq!(
            tree(&format!("discover: {tool}"), &files).package("a").env["MANIFEST_FILES"],
            file,
            "{tool}"
        );
    }
}

#[test]
fn a_plain_range_is_an_edge_only_where_pnpm_links_it() {
    for (settings, lock, edges) in [
        ("", "lockfileVersion: '9.0'", 0),
        ("linkWorkspacePackages: deep", "lockfileVersion: '9.0'", 1),
        ("", "lockfileVersion: '6.0'", 1),
    ] {
        let settings = format!("packages: [p/*]\n{settings}");
        let repo =
            tree("discover: pnpm", &[("pnpm-workspace.yaml", &settings), ("pnpm-lock.yaml", lock)]);
        let repo = npm(
            npm(repo, "p/core", "core", ""),
            "p/ui",
            "ui",
            r#", "dependencies": {"core": "*"}"#,
        );
        assert_eq!(repo.package("ui").providers.len(), edges, "{settings} {lock}");
    }
}
