//! `dispat init --detect`. `real::detect` runs the scripts that it writes with their own tools.

use serde_json::{Value, json};

use crate::support::Checkout;
use crate::support::web::{Reply, WebServer};

/// A repository with `files` in one commit, which has `tags`.
pub(crate) fn repository(files: &[(&str, &str)], tags: &[&str]) -> Checkout {
    let repo = Checkout::empty();
    for (path, content) in files {
        repo.write(path, content);
    }
    repo.commit("chore: start");
    for tag in tags {
        repo.tag(tag);
    }
    repo
}

/// The configuration that is written, and the tags that a fix in every package then leads to.
fn detect(repo: &Checkout) -> (Value, Vec<String>) {
    repo.dispat(["init", "--detect"]).succeeds().says("dispat doctor");
    repo.commit("fix(*): everything");
    let run = repo.dispat(["preview"]);
    let headings = run
        .succeeds()
        .never_says("WRN a setting")
        .stdout
        .lines()
        .filter_map(|it| it.strip_prefix("## "));
    let tags = headings.map(|heading| heading.trim_end_matches(" (stable)").to_owned());
    (serde_json::from_str(&repo.read("dispat.json")).unwrap(), tags.collect())
}

pub(crate) const NPM: &[(&str, &str)] = &[
    (
        "package.json",
        r#"{"name": "top", "private": true, "workspaces": ["packages/*", "apps/**", "!packages/old"]}"#,
    ),
    (".gitignore", "node_modules"),
    (
        "packages/core/package.json",
        r#"{"name": "@acme/core", "version": "1.2.0", "devDependencies": {"@acme/ui": "*"}}"#,
    ),
    (
        "packages/ui/package.json",
        r#"{"name": "@acme/ui", "version": "0.3.0", "dependencies": {"@acme/core": "^1.2.0"}}"#,
    ),
    ("packages/old/package.json", r#"{"name": "old", "version": "9.0.0"}"#),
    (
        "apps/web/site/package.json",
        r#"{"name": "site", "private": true, "dependencies": {"@acme/ui": "*"}}"#,
    ),
];

#[test]
fn an_npm_workspace_keeps_its_tags_and_gets_edges_without_a_cycle() {
    let (config, tags) = detect(&repository(NPM, &["@acme/core@1.2.0"]));
    assert_eq!(tags, ["@acme/core@1.2.1", "ui@0.3.1"]);
    assert_eq!(config["initials"], json!({ "ui": "0.3.0" }));
    assert_eq!(config["packages"]["ui"]["dependencies"], json!(["core"]));
    assert_eq!(config["packages"]["core"]["dependencies"], Value::Null);
    assert_eq!(config["packages"]["site"]["versioning"], "none");
    assert_eq!(config["flow"]["verifyPublish"], "npm-verify");
}

pub(crate) const CARGO: &[(&str, &str)] = &[
    (
        "Cargo.toml",
        "[workspace]\nmembers = ['crates/*']\nresolver = '2'\n[workspace.package]\nversion = '0.4.0'",
    ),
    (".gitignore", "target"),
    ("package.json", r#"{"name": "tooling"}"#),
    (
        "crates/base/Cargo.toml",
        "[package]\nname = 'acme-base'\nedition = '2021'\nversion.workspace = true",
    ),
    ("crates/base/src/lib.rs", ""),
    (
        "crates/cli/Cargo.toml",
        "[package]\nname = 'acme'\nedition = '2021'\nversion.workspace = true\n[dependencies]\nacme-base = { path = '../base', version = '0.4.0' }",
    ),
    ("crates/cli/src/lib.rs", ""),
];

#[test]
fn a_cargo_workspace_with_one_version_becomes_a_group() {
    let (config, tags) = detect(&repository(CARGO, &["v0.3.0", "v0.4.0"]));
    assert_eq!(tags, ["v0.4.1", "v0.4.1"]);
    assert_eq!(config["packages"]["cli"]["versionGroup"], "workspace");
    assert_eq!(config["commit"]["include"], json!(["Cargo.toml"]));
}

pub(crate) const GO: &[(&str, &str)] = &[
    ("go.work", "go 1.21\n\nuse (\n\t./lib // shared\n\t./svc/api\n)\n"),
    ("lib/go.mod", "module example.invalid/m/lib\n\ngo 1.21\n"),
    ("lib/lib.go", "package lib\n"),
    (
        "svc/api/go.mod",
        "module example.invalid/m/svc/api\n\ngo 1.21\n\nrequire example.invalid/m/lib v1.0.0\n\nreplace example.invalid/m/lib => ../../lib\n",
    ),
    ("svc/api/api.go", "package api\n\nimport _ \"example.invalid/m/lib\"\n"),
];

pub(crate) const UV: &[(&str, &str)] = &[
    (
        "pyproject.toml",
        "[tool.uv.workspace]\nmembers = ['py/*']\n[tool.uv.sources]\nacme-core = { workspace = true }",
    ),
    (
        "py/core/pyproject.toml",
        "[project]\nname = 'acme-core'\nversion = '2.0.0'\n[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'",
    ),
    ("py/core/src/acme_core/__init__.py", ""),
    (
        "py/app/pyproject.toml",
        "[project]\nname = 'acme-app'\nversion = '1.0.0'\ndependencies = ['acme-core>=2']\n[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'",
    ),
    ("py/app/src/acme_app/__init__.py", ""),
];

#[test]
fn several_workspaces_in_one_repository_each_keep_their_ways() {
    let pnpm = [
        ("pnpm-workspace.yaml", "packages: ['js/*']"),
        ("js/core/package.json", r#"{"name": "core"}"#),
    ];
    let repo = repository(&[GO, UV, &pnpm].concat(), &["lib/v1.0.0", "app-v1.0.0"]);
    let (config, tags) = detect(&repo);
    assert_eq!(
        tags,
        ["js-core-v0.0.1", "lib/v1.0.1", "svc/api/v0.0.1", "py-core-v2.0.1", "app-v1.0.1"]
    );
    assert_eq!(config["packages"]["api"]["flow"], json!({ "build": "go-build" }));
    assert_eq!(config["packages"]["js-core"]["flow"]["publish"], "pnpm-publish");
}

#[test]
fn a_single_package_is_written_in_each_format() {
    for format in ["json", "yaml", "toml"] {
        let repo =
            repository(&[("package.json", r#"{"name": "@acme/Tool", "version": "3.1.0"}"#)], &[]);
        repo.dispat(["init", "--detect", "--format", format]).succeeds();
        repo.commit("feat: configure");
        repo.dispat(["preview"]).succeeds().says("## v3.2.0");
    }
}

#[test]
fn nothing_is_written_without_a_package_or_past_a_broken_manifest() {
    for (files, said) in [(&[][..], "found no npm"), (&[("package.json", "{")], "package.json")] {
        let repo = repository(files, &[]);
        repo.dispat(["init", "--detect"]).exits(1).says(said);
        assert!(!repo.path("dispat.json").exists());
    }
}

#[test]
fn the_look_up_says_absent_only_on_the_word_of_the_registry() {
    let registry = WebServer::start(|request| match request.target.rsplit('/').next() {
        Some("1.0.0") => Reply::Json(200, json!({})),
        Some("2.0.0") => Reply::Json(404, json!({})),
        _ => Reply::Json(503, json!({})),
    });
    let repo = repository(CARGO, &[]);
    detect(&repo);
    for (version, status) in [("1.0.0", 0), ("2.0.0", 1), ("3.0.0", 2)] {
        let ask = repo.command(["exec", "cargo-verify", "--for", "pkg:base", "--fallback"]);
        ask.env("CRATES_URL", registry.url())
            .env("DISPAT_NEW_VERSION", version)
            .run()
            .exits(status);
    }
    assert_eq!(registry.calls()[0], "GET /api/v1/crates/acme-base/1.0.0");
}

#[test]
fn a_go_module_is_tagged_under_its_major_version() {
    let files = [
        ("go.work", "use (\n\t./b\n\t./b/v2\n\t./c\n)\n"),
        ("b/go.mod", "module example.invalid/m/b\n"),
        ("b/v2/go.mod", "module example.invalid/m/b/v2\n"),
        ("c/go.mod", "module example.invalid/m/c/v3\n"),
    ];
    let (config, tags) = detect(&repository(&files, &["b/v2.3.0"]));
    assert_eq!(tags, ["b/v2.3.1", "c/v3.0.1"]);
    assert_eq!(config["packages"]["b"]["versioning"], "none");
}

#[test]
fn a_version_that_is_no_stable_semver_gives_its_numbers() {
    for (version, next) in [("1.4", "v1.4.1"), ("0.4.0rc1", "v0.4.1"), ("2.0.0-beta.1", "v2.0.1")] {
        let manifest = format!("[project]\nname = 'tool'\nversion = '{version}'");
        assert_eq!(detect(&repository(&[("pyproject.toml", &manifest)], &[])).1, [next]);
    }
}

#[test]
fn a_configuration_in_another_format_is_not_shadowed() {
    let repo = repository(&[NPM, &[("dispat.yaml", "")]].concat(), &[]);
    repo.dispat(["init", "--detect"]).exits(1).says("dispat.yaml already exists");
    assert!(!repo.path("dispat.json").exists());
}
