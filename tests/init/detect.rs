//! `dispat init --detect`. `real::detect` runs the presets that it chooses with their own tools.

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
        .never_says("a setting is probably")
        .stdout
        .lines()
        .filter_map(|it| it.strip_prefix("## "));
    let tags = headings.map(|heading| heading.split(" (stable)").next().unwrap().to_owned());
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
    assert_eq!(tags, ["@acme/core@1.2.1", "@acme/ui@0.3.1"]);
    let expected = json!({
        "discover": ["npm"],
        "tagFormat": "{manifestName}@{version}",
        "belowOne": { "breaking": "minor" },
        "initials": { "ui": "0.3.0" },
        "commit": { "enabled": true, "push": true },
    });
    assert_eq!(config, expected);
}

/// The tags that a release would make.
pub(crate) fn planned(repo: &Checkout) -> Vec<String> {
    let plan: Value =
        serde_json::from_str(&repo.dispat(["status", "--json"]).succeeds().stdout).unwrap();
    let due = plan["packages"].as_array().unwrap().iter().filter(|it| it["state"] == "releasing");
    due.map(|it| format!("{} {}", it["name"].as_str().unwrap(), it["tag"].as_str().unwrap()))
        .collect()
}

/// Commits a change to `file`.
pub(super) fn edit(repo: &Checkout, file: &str, message: &str) {
    repo.write(file, message);
    repo.commit(message);
}

/// Runs `init --detect`, commits the file, and gives what was printed.
pub(super) fn init(repo: &Checkout) -> String {
    let said = repo.dispat(["init", "--detect"]).succeeds().stdout.clone();
    repo.commit("chore(release): configure");
    said
}

#[test]
fn a_second_manifest_that_would_not_be_uploaded_is_named() {
    let project =
        "[project]\nname = 'kit'\nversion = '1.0.0'\n[build-system]\nrequires = ['maturin']";
    for (pyproject, is_named) in [(project, true), ("[tool.ruff]\nline-length = 100", false)] {
        let cargo = ("Cargo.toml", "[package]\nname = 'kit'\nversion = '1.0.0'");
        let said = init(&repository(&[cargo, ("pyproject.toml", pyproject)], &["v1.0.0"]));
        let line = "kit is handled with cargo, which does not upload pyproject.toml";
        assert_eq!(said.contains(line), is_named, "{said}");
    }
}

#[test]
fn a_new_package_and_its_edge_need_no_edit() {
    let repo = repository(NPM, &["core@1.2.0", "ui@0.3.0"]);
    init(&repo);
    let icons = r#"{"name": "icons", "version": "1.0.0", "dependencies": {"@acme/ui": "^0.3.0"}}"#;
    repo.write("packages/icons/package.json", icons);
    edit(&repo, "packages/ui/index.js", "feat: add icons");
    assert_eq!(planned(&repo), ["ui ui@0.4.0", "icons icons@1.0.0"]);
}

#[test]
fn the_form_of_the_highest_release_is_taken() {
    let core = ("packages/core/package.json", r#"{"name": "core", "version": "2.0.0"}"#);
    let ui = ("packages/ui/package.json", r#"{"name": "ui", "version": "2.0.0"}"#);
    for (tags, expected) in [
        (&["core-v1.0.0", "core-v1.1.0", "core@2.0.0"][..], &["core core@2.0.1"][..]),
        (&["v1.0.0", "v1.5.0", "core@2.0.0", "ui@2.0.0"], &["core core@2.0.1"]),
        (&["core@1.0.0", "ui@1.0.0", "v2.0.0"], &["core v2.0.1", "ui v2.0.1"]),
    ] {
        let repo = repository(&[NPM[0], core, ui], tags);
        init(&repo);
        edit(&repo, "packages/core/index.js", "fix: round totals");
        assert_eq!(planned(&repo), expected, "{tags:?}");
    }
}

#[test]
fn tags_without_a_name_belong_to_the_root_and_not_to_its_libraries() {
    let root = r#"{"name": "tool", "version": "5.0.0", "workspaces": ["libs/*"]}"#;
    let files = [
        ("package.json", root),
        ("libs/a/package.json", r#"{"name": "a", "version": "1.0.0"}"#),
        ("libs/app/package.json", r#"{"name": "app", "version": "0.7.0", "private": true}"#),
        ("libs/demo/package.json", r#"{"name": "demo", "version": "5.0.0", "private": true}"#),
    ];
    let repo = repository(&files, &["v1.0.0", "v5.0.0", "app/v0.7.0"]);
    init(&repo);
    repo.commit("fix(*): everything");
    assert_eq!(planned(&repo), ["a a/v1.0.1", "app app/v0.7.1", "tool v5.0.1"]);
}

#[test]
fn a_private_repository_with_one_line_of_tags_is_one_package() {
    let root = r#"{"name": "shop", "version": "3.0.0", "private": true, "workspaces": ["apps/*"]}"#;
    let web = r#"{"name": "web", "version": "0.0.0", "private": true}"#;
    let repo = repository(&[("package.json", root), ("apps/web/package.json", web)], &["v3.0.0"]);
    init(&repo);
    edit(&repo, "apps/web/index.js", "feat(cart): add coupons");
    assert_eq!(planned(&repo), ["shop v3.1.0"]);
}

#[test]
fn one_name_in_two_ecosystems_keeps_two_lines_of_tags() {
    let files = [
        NPM[0],
        ("packages/kit/package.json", r#"{"name": "kit", "version": "3.0.0"}"#),
        ("Cargo.toml", "[workspace]\nmembers = ['crates/*']"),
        ("crates/kit/Cargo.toml", "[package]\nname = 'kit'\nversion = '0.2.0'"),
    ];
    let repo = repository(&files, &["kit@3.0.0", "kit-v0.2.0"]);
    init(&repo);
    repo.commit("feat(*): everything");
    assert_eq!(planned(&repo), ["crates-kit kit-v0.2.1", "packages-kit kit@3.1.0"]);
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
    assert_eq!([&config["discover"], &config["versioning"]], [&json!(["cargo"]), &json!("fixed")]);
    assert_eq!(config["belowOne"], json!({ "breaking": "minor", "feature": "patch" }));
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
        ("js/core/package.json", r#"{"name": "core", "version": "0.0.0"}"#),
    ];
    let repo = repository(&[GO, UV, &pnpm].concat(), &["lib/v1.0.0", "app-v1.0.0"]);
    let (config, tags) = detect(&repo);
    assert_eq!(
        tags,
        ["js-core-v0.0.1", "lib/v1.0.1", "svc/api/v0.0.1", "py-core-v2.0.1", "app-v1.0.1"]
    );
    assert_eq!(config["discover"], json!(["go", "uv", "pnpm"]));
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
fn the_look_up_says_present_or_absent_only_on_the_word_of_the_index_that_is_uploaded_to() {
    let files = "acme_core-1.0.0.tar.gz acme_core-1.0.0-py3-none-any.whl acme_core-2.0.0b1-py3-none-any.whl";
    let index = WebServer::start(move |request| match request.target.split('/').nth(1) {
        Some("api") => Reply::Json(200, json!(files)),
        Some("empty") => Reply::Json(404, json!({})),
        _ => Reply::Json(503, json!({})),
    });
    let repo = repository(UV, &[]);
    detect(&repo);
    for (upload, version, status) in [
        ("api/packages/acme/pypi", "1.0.0", 0),
        // A wheel without its sdist.
        ("api/packages/acme/pypi", "2.0.0-beta.1", 1),
        ("empty/legacy/", "1.0.0", 1),
        ("down/legacy/", "1.0.0", 2),
        ("upload", "1.0.0", 2),
    ] {
        let ask = repo.command(["exec", "uv-verify", "--for", "pkg:core", "--fallback"]);
        let ask = ask.env("UV_PUBLISH_URL", format!("{}/{upload}", index.url()));
        ask.env("DISPAT_NEW_VERSION", version).run().exits(status);
    }
    let calls = index.calls();
    assert_eq!((&*calls[0], calls.len()), ("GET /api/packages/acme/pypi/simple/acme-core/", 4));
}

#[test]
fn a_go_module_is_tagged_under_its_major_version() {
    let files = [
        ("go.work", "use (\n\t./b\n\t./b/v2\n\t./c\n)\n"),
        ("b/go.mod", "module example.invalid/m/b\n"),
        ("b/v2/go.mod", "module example.invalid/m/b/v2\n"),
        ("c/go.mod", "module example.invalid/m/c/v3\n"),
    ];
    let (_, tags) = detect(&repository(&files, &["b/v2.3.0"]));
    assert_eq!(tags, ["b/v2.3.1", "c/v3.0.0"]);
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
