//! `discover`: which packages there are, what they depend on, and which are private.

use super::*;
use crate::model::workspace::{DependencyKind, FlowKey, Versioning};

pub(super) fn tree(yaml: &str, files: &[(&str, &str)]) -> Tree {
    let start = Tree::default().with("dispat.yaml", yaml);
    files.iter().fold(start, |tree, (path, content)| tree.with(path, content))
}

/// A public npm package in `dir`, with further `fields`.
pub(super) fn npm(tree: Tree, dir: &str, name: &str, fields: &str) -> Tree {
    let manifest = format!(r#"{{"name": "{name}", "version": "1.0.0"{fields}}}"#);
    tree.with(&format!("{dir}/package.json"), manifest)
}

fn with_crate(tree: Tree, dir: &str, rest: &str) -> Tree {
    let name = dir.rsplit('/').next().unwrap();
    tree.with(&format!("{dir}/Cargo.toml"), format!("[package]\nname = '{name}'\n{rest}"))
}

fn listed(tree: &Tree, show: impl Fn(&Package) -> Option<String>) -> String {
    tree.workspace().packages.iter().filter_map(show).collect::<Vec<_>>().join(" ")
}

fn folders_of(tree: &Tree) -> String {
    listed(tree, |it| {
        Some(if it.dir.as_str().is_empty() { ".".into() } else { it.dir.to_string() })
    })
}

fn private(tree: &Tree) -> String {
    let is_private = |it: &Package| it.stated.is_private || it.versioning == Versioning::None;
    listed(tree, |it| is_private(it).then(|| it.name.to_string()))
}

fn edges(tree: &Tree) -> String {
    let workspace = tree.workspace();
    let mut edges = Vec::new();
    for package in &workspace.packages {
        for edge in &package.providers {
            let kind = if edge.kind == DependencyKind::Dev { "(dev)" } else { "" };
            edges.push(format!("{}>{}{kind}", package.name, workspace[edge.provider].name));
        }
    }
    edges.join(" ")
}

#[test]
fn patterns_have_braces_stars_and_negations() {
    let with_patterns = |patterns: &str| {
        let start =
            tree("discover: pnpm", &[("pnpm-workspace.yaml", &format!("packages: {patterns}"))]);
        let dirs =
            ["apps/web", "libs/a", "libs/a/test", "libs/b", "libs/.c", "libs/a/node_modules/x"];
        dirs.iter().fold(start, |tree, dir| npm(tree, dir, &dir.replace('/', "-"), ""))
    };
    for (patterns, folders) in [
        ("['{apps,libs}/*']", "apps/web libs/a libs/b"),
        ("['./libs/**/']", "libs/a libs/a/test libs/b"),
        ("['!**/test/**', 'libs/**']", "libs/a libs/b"),
        ("['libs/**', '!libs/a']", "libs/a/test libs/b"),
        ("['libs/[b-z]', 'libs/.c', '../elsewhere/*']", "libs/.c libs/b"),
    ] {
        assert_eq!(folders_of(&with_patterns(patterns)), folders, "{patterns}");
    }
    with_patterns("['libs/+(a|b)']").fails_to_discover("pnpm-workspace.yaml: the pattern");
    with_patterns("['libs/{a']").fails_to_discover("is not understood");
}

#[test]
fn a_root_is_a_package_if_it_is_public_or_alone() {
    let with_root =
        |root: &str| npm(tree("discover: npm", &[("package.json", root)]), "p/a", "a", "");
    let public = with_root(r#"{"name": "@acme/Top", "version": "1.0.0", "workspaces": ["p/*"]}"#);
    assert_eq!(listed(&public, |it| Some(it.name.to_string())), "top a");
    let private = r#"{"name": "top", "private": true, "workspaces": {"packages": ["p/*"]}}"#;
    assert_eq!(folders_of(&with_root(private)), "p/a");
    assert_eq!(folders_of(&with_root(r#"{"name": "top", "private": true}"#)), ".");
}

#[test]
fn npm_edges_are_by_name_and_never_close_a_cycle() {
    let mut repo = tree("discover: npm", &[("package.json", r#"{"workspaces": ["p/*"]}"#)]);
    repo =
        npm(repo, "p/core", "@acme/core", r#", "devDependencies": {"@acme/ui": "*", "kit": "*"}"#);
    repo = npm(repo, "p/kit", "kit", "");
    repo = npm(
        repo,
        "p/ui",
        "@acme/ui",
        r#", "dependencies": {"@acme/core": "^1", "kit": "npm:other@1"}"#,
    );
    repo = npm(
        repo,
        "p/web",
        "web",
        r#", "dependencies": {"x": "workspace:kit@*", "y": "file:../ui"}"#,
    );
    assert_eq!(edges(&repo), "core>kit(dev) ui>core web>kit web>ui");
}

#[test]
fn cargo_takes_path_members_and_judges_privacy_as_cargo_does() {
    let root = "[workspace]\nmembers = ['crates/*']\nexclude = ['crates/old', 'outside']\n\
                [workspace.package]\npublish = false\nversion = '2.0.0'\n\
                [workspace.dependencies]\nmacros = { path = 'support/macros', version = '1' }";
    let mut repo = tree("discover: cargo", &[("Cargo.toml", root)]);
    let needs = "version = '1.0.0'\n[dependencies]\nmacros.workspace = true\nlists = '1'\n\
                 outside = { path = '../../outside' }\n[dev-dependencies]\nbare = { path = '../bare' }";
    for (dir, rest) in [
        ("crates/kit", needs),
        ("crates/bare", ""),
        ("crates/heir", "version.workspace = true\npublish.workspace = true"),
        ("crates/lists", "version = '1.0.0'\npublish = []"),
        ("crates/own", "version = '1.0.0'\npublish = ['ours']"),
        ("crates/old", "version = '1.0.0'"),
        ("support/macros", "version = '1.0.0'"),
        ("outside", "version = '1.0.0'"),
    ] {
        repo = with_crate(repo, dir, rest);
    }
    assert_eq!(
        folders_of(&repo),
        "crates/bare crates/heir crates/kit crates/lists crates/own support/macros"
    );
    assert_eq!((&*private(&repo), &*edges(&repo)), ("bare heir lists", "kit>macros"));
    let inherited = &repo.package("kit").stated.inherited;
    assert_eq!(
        (inherited[0].file.as_str(), &*inherited[0].keys.join(".")),
        ("Cargo.toml", "workspace.dependencies.macros")
    );
    let version = repo.package("heir").stated.version.unwrap();
    assert_eq!((version.file.as_str(), version.text.as_str()), ("Cargo.toml", "2.0.0"));
}

#[test]
fn catalog_entries_are_found_where_each_tool_keeps_them() {
    let needs = r#", "dependencies": {"a": "catalog:", "b": "catalog:next"}"#;
    for (file, content, keys) in [
        (
            "pnpm-workspace.yaml",
            "{catalog: {a: '1'}, catalogs: {next: {b: '2'}}}",
            "catalog.a catalogs.next.b",
        ),
        (".yarnrc.yml", "catalogs: {default: {a: '1'}}", "catalogs.default.a"),
        ("package.json", r#"{"workspaces": {"catalog": {"a": "1"}}}"#, "workspaces.catalog.a"),
    ] {
        let repo = npm(tree("spaces: {p: {path: p}}", &[(file, content)]), "p/ui", "ui", needs);
        let inherited = repo.package("ui").stated.inherited;
        assert!(inherited.iter().all(|entry| entry.file.as_str() == file));
        assert_eq!(
            inherited.iter().map(|it| it.keys.join(".")).collect::<Vec<_>>().join(" "),
            keys
        );
    }
}

#[test]
fn go_modules_are_found_without_a_workspace_and_keep_the_tags_of_go() {
    let repo = tree(
        "discover: go\ntagFormat: '{name}-{version}'",
        &[
            (
                "go.mod",
                "module example.invalid/m/v2\nrequire example.invalid/m/db/v3 v3.0.0\nreplace example.invalid/m/db/v3 => ./db/v3",
            ),
            ("db/go.mod", "module example.invalid/m/db"),
            ("db/v3/go.mod", "module example.invalid/m/db/v3"),
            // Without a `replace` this means the published module.
            ("examples/go.mod", "module examples\nrequire example.invalid/m/v2 v2.0.0"),
            ("db/testdata/go.mod", "not a module"),
            ("_old/go.mod", "module example.invalid/m/old"),
        ],
    );
    assert_eq!(folders_of(&repo), ". db db/v3 examples");
    assert_eq!((&*private(&repo), &*edges(&repo)), ("go-db examples", "m>db"));
    assert_eq!(listed(&repo, |it| Some(it.tags.prefix().into())), "v db/v db/v examples/v");
}

#[test]
fn python_names_match_in_any_spelling() {
    let root =
        "[project]\nname = 'all'\n[tool.uv.workspace]\nmembers = ['py/*']\nexclude = ['py/s*']";
    let repo = tree(
        "discover: uv",
        &[
            ("pyproject.toml", root),
            (
                "py/app/pyproject.toml",
                "[project]\nname = 'app'\ndependencies = ['Acme_Core>=1']\nclassifiers = ['Private :: No']",
            ),
            ("py/core/pyproject.toml", "[project]\nname = 'acme.core'"),
            ("py/seed/pyproject.toml", "[project]\nname = 'seed'"),
        ],
    );
    assert_eq!(
        [folders_of(&repo), private(&repo), edges(&repo)],
        ["py/app py/core", "app", "app>core"]
    );
}

#[test]
fn maven_modules_follow_their_parent() {
    let module = |name: &str, rest: &str| {
        format!(
            "<project><parent><groupId>g</groupId><artifactId>top</artifactId><version>1.0.0</version></parent><artifactId>{name}</artifactId>{rest}</project>"
        )
    };
    let top = "<project><groupId>g</groupId><artifactId>top</artifactId><version>1.0.0</version><modules><module>api</module><module>it/pom.xml</module></modules></project>";
    let skip =
        "<properties><maven.deploy.skip>${off}</maven.deploy.skip><off>true</off></properties>";
    let repo = tree(
        "discover: maven",
        &[
            ("pom.xml", top),
            ("api/pom.xml", &module("api", "")),
            ("it/pom.xml", &module("it", skip)),
        ],
    );
    assert_eq!([private(&repo), edges(&repo)], ["", "api>top it>top"]);
    let publishes = |it: &Package| !it.flow.commands(FlowKey::Publish).is_empty();
    assert_eq!(listed(&repo, |it| publishes(it).then(|| it.name.to_string())), "top api");
    assert_eq!(
        listed(&repo, |it| it.versioning.group().map(ToString::to_string)),
        "maven maven maven"
    );
}

#[test]
fn maven_modules_of_an_active_profile_follow_their_parent_and_are_not_published() {
    let pom = |name: &str| {
        format!(
            "<project><parent><groupId>g</groupId><artifactId>top</artifactId><version>1.0.0</version></parent><artifactId>{name}</artifactId></project>"
        )
    };
    let profile = |activation: &str, name: &str| {
        format!(
            "<profile><activation>{activation}</activation><modules><module>api</module><module>{name}</module></modules></profile>"
        )
    };
    let profiles = [
        profile("<activeByDefault>true</activeByDefault>", "demo"),
        profile("<property><name>!quick</name></property>", "it"),
        profile("<property><name>native</name></property>", "native"),
    ];
    let top = format!(
        "<project><groupId>g</groupId><artifactId>top</artifactId><version>1.0.0</version><modules><module>api</module></modules><profiles>{}</profiles></project>",
        profiles.concat()
    );
    let repo = tree(
        "discover: maven",
        &[
            ("pom.xml", &top),
            ("api/pom.xml", &pom("api")),
            ("demo/pom.xml", &pom("demo")),
            ("it/pom.xml", &pom("it")),
            ("native/pom.xml", &pom("native")),
        ],
    );
    assert_eq!([private(&repo), edges(&repo)], ["", "api>top demo>top it>top"]);
    let publishes = |it: &Package| !it.flow.commands(FlowKey::Publish).is_empty();
    assert_eq!(listed(&repo, |it| publishes(it).then(|| it.name.to_string())), "top api");
}

#[test]
fn one_name_in_two_ecosystems_is_two_packages() {
    let files = [
        ("package.json", r#"{"workspaces": ["js/*"]}"#),
        ("Cargo.toml", "[workspace]\nmembers = ['rs/*']"),
        ("js/app/Dockerfile", "FROM kit:7\nFROM acme/base:1"),
    ];
    let with = |yaml: &str| {
        let repo = npm(
            npm(tree(yaml, &files), "js/kit", "kit", ""),
            "js/app",
            "app",
            r#", "dependencies": {"kit": "1"}"#,
        );
        with_crate(repo, "rs/kit", "version = '0.2.0'")
    };
    assert_eq!(edges(&with("discover: [npm, cargo]")), "app>js-kit");
    let crossing = "discover: [npm, cargo]\npackages: {rs-kit: {manifestNames: acme/base}}";
    assert_eq!(edges(&with(crossing)), "app>rs-kit app>js-kit");
    with("discover: [npm, cargo]\ntagFormat: '{manifestName}@{version}'")
        .fails_to_discover("have the same tags");
}

#[test]
fn entries_rename_refine_and_hide_what_is_found() {
    let yaml = "discover: npm\npackages: {engine: {path: p/core}, ui: {scopes: widgets, dependencies: cli}, cli: {path: cli}}";
    let mut repo = tree(
        yaml,
        &[
            ("package.json", r#"{"workspaces": ["p/*"]}"#),
            ("cli/main", ""),
            ("p/.dispatexclude", "old"),
            ("p/old/package.json", "{"),
        ],
    );
    repo = npm(
        npm(repo, "p/core", "core", ""),
        "p/ui",
        "@acme/ui",
        r#", "dependencies": {"core": "1"}"#,
    );
    assert_eq!(edges(&repo), "ui>cli ui>engine");
    assert_eq!(repo.package("ui").scopes, ["widgets", "@acme/ui"]);
    assert!(repo.package("engine").scripts.contains_key("npm-publish"));
}

#[test]
fn a_private_package_yields_a_name_to_a_public_one() {
    let repo = tree("discover: npm", &[("package.json", r#"{"workspaces": ["*/*"]}"#)]);
    let repo = npm(npm(repo, "libs/docs", "docs", ""), "apps/docs", "site", r#", "private": true"#);
    assert_eq!(listed(&repo, |it| Some(it.name.to_string())), "apps-docs docs");
}

#[test]
fn an_application_of_uv_is_private() {
    let project = |rest: &str| format!("[project]\nname = 'app'\n{rest}");
    for (rest, publishes) in [("", false), ("[build-system]\nrequires = []", true)] {
        let package = tree("discover: uv", &[("uv.lock", ""), ("pyproject.toml", &project(rest))])
            .package("app");
        assert_eq!(!package.flow.commands(FlowKey::Publish).is_empty(), publishes);
    }
}

#[test]
fn workspaces_are_found_one_folder_down() {
    let repo = with_crate(tree("discover: [cargo, npm]", &[]), "backend", "version = '1.0.0'");
    assert_eq!(folders_of(&npm(repo, "frontend", "web", "")), "backend frontend");
}

#[test]
fn a_broken_or_missing_manifest_is_an_error_that_names_it() {
    tree("discover: cargo", &[]).fails_to_discover("cargo lists no package");
    tree("discover: gradle", &[]).fails_to_load("gradle");
    let files = [("package.json", r#"{"workspaces": ["p/*"]}"#), ("p/a/package.json", "{,}")];
    tree("discover: npm", &files).fails_to_discover("p/a/package.json");
    tree("packages: {a: {path: p/a, preset: uv}}", &files)
        .fails_to_discover("needs p/a/pyproject.toml");
    // Without a tool, nothing depends on the manifest yet.
    assert_eq!(tree("packages: {a: {path: p/a}}", &files).package("a").stated.version, None);
}
