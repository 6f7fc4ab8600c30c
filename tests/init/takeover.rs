//! `dispat init --detect` in a repository that another release tool has served so far.

use serde_json::{Value, json};

use super::detect::{edit, init, planned, repository};
use crate::support::Checkout;

/// `ui` depends on `core`, and `cli` on nothing.
const WORKSPACE: &[(&str, &str)] = &[
    ("package.json", r#"{"private": true, "workspaces": ["packages/*"]}"#),
    ("packages/cli/package.json", r#"{"name": "@acme/cli", "version": "0.4.0"}"#),
    ("packages/core/package.json", r#"{"name": "@acme/core", "version": "0.4.0"}"#),
    (
        "packages/ui/package.json",
        r#"{"name": "@acme/ui", "version": "0.4.0", "dependencies": {"@acme/core": "^0.4.0"}}"#,
    ),
];

fn workspace(files: &[(&str, &str)], tags: &[&str]) -> Checkout {
    repository(&[WORKSPACE, files].concat(), tags)
}

fn config(repo: &Checkout) -> Value {
    serde_json::from_str(&repo.read("dispat.json")).unwrap()
}

#[test]
fn lerna_with_one_version_releases_what_changed_and_its_dependents() {
    let lerna = r#"{
        // Lerna allows comments.
        "version": "0.4.0",
        "ignoreChanges": ["**/__tests__/**", "**/*.md", "{a,b}/**"],
        "command": {"version": {"conventionalCommits": true, "allowBranch": "main", "exact": true}},
    }"#;
    let repo = workspace(&[("lerna.json", lerna)], &["v0.4.0"]);
    let said = init(&repo);
    assert!(said.contains("lerna.json: exact") && said.contains("{a,b}/**"), "{said}");
    assert_eq!(config(&repo)["run"], json!({ "allowBranch": ["main"] }));
    edit(&repo, "packages/cli/src/__tests__/a.js", "test: cover flags");
    edit(&repo, "packages/cli/README.md", "Explain flags");
    assert_eq!(planned(&repo), [""; 0]);
    edit(&repo, "packages/core/index.js", "refactor(cli): tidy up");
    assert_eq!(planned(&repo), ["core v0.4.1", "ui v0.4.1"]);
    edit(&repo, "packages/core/index.js", "feat!: drop callbacks");
    assert_eq!(planned(&repo), ["core v0.5.0", "ui v0.5.0"]);
}

#[test]
fn lerna_with_independent_versions_lists_its_own_packages() {
    let lerna = r#"{"version": "independent", "packages": ["packages/c*", "plugins/*"]}"#;
    let plugin = ("plugins/a/package.json", r#"{"name": "plugin-a", "version": "2.0.0"}"#);
    let repo = workspace(
        &[("lerna.json", lerna), plugin],
        &["@acme/cli@0.4.0", "@acme/core@0.4.0", "plugin-a@2.0.0"],
    );
    assert!(init(&repo).contains("versions were chosen by hand"));
    repo.write("plugins/a/index.js", "");
    repo.write("packages/ui/index.js", "");
    edit(&repo, "packages/core/index.js", "fix: round totals");
    assert_eq!(planned(&repo), ["a plugin-a@2.0.1", "core @acme/core@0.4.1"]);
}

#[test]
fn release_please_gives_packages_components_and_rules() {
    let settings = json!({
        "plugins": ["node-workspace", "sentence-case"],
        "bump-minor-pre-major": true,
        "changelog-sections": [
            { "type": "feat" }, { "type": "deps" }, { "type": "perf", "hidden": true },
        ],
        "packages": {
            "packages/core": { "exclude-paths": ["packages/core/docs"], "extra-files": ["a.js"] },
            "packages/ui": { "component": "widgets", "tag-separator": "/", "bump-minor-pre-major": false },
            "chart": { "release-type": "helm", "package-name": "chart", "include-v-in-tag": false },
        },
    });
    let files = [
        ("release-please-config.json", &*settings.to_string()),
        (".release-please-manifest.json", r#"{"chart": "3.1.0"}"#),
        ("chart/Chart.yaml", ""),
    ];
    let repo = workspace(&files, &["core-v0.4.0", "widgets/v0.4.0"]);
    let said = init(&repo);
    for left in ["extra-files", "the plugin sentence-case", "No preset fits chart"] {
        assert!(said.contains(left), "{said}");
    }
    edit(&repo, "packages/cli/index.js", "feat: it is not listed");
    edit(&repo, "packages/core/docs/a.md", "feat: it is excluded");
    edit(&repo, "packages/core/index.js", "perf: it is hidden");
    assert_eq!(planned(&repo), [""; 0]);
    edit(&repo, "chart/values.yaml", "deps: take a newer image");
    edit(&repo, "packages/core/index.js", "feat!: drop callbacks");
    assert_eq!(planned(&repo), ["chart chart-3.1.1", "core core-v0.5.0", "ui widgets/v0.4.1"]);
    edit(&repo, "packages/ui/index.js", "feat!: drop themes");
    assert_eq!(planned(&repo)[2], "ui widgets/v1.0.0");
}

#[test]
fn release_please_has_published_nothing_and_its_tags_may_start_workflows() {
    let settings = ("release-please-config.json", r#"{"packages": {"packages/core": {}}}"#);
    let workflow = (".github/workflows/publish.yml", "on: {push: {tags: ['*']}}");
    for (files, tags_per_push) in
        [(&[settings][..], json!(null)), (&[settings, workflow], json!(3))]
    {
        let repo = workspace(files, &["core-v0.4.0"]);
        let said = init(&repo);
        assert!(
            said.contains("remove that to have dispat publish") && !said.contains(" yes "),
            "{said}"
        );
        assert_eq!(config(&repo)["flow"], json!({ "publish": [] }));
        assert_eq!(config(&repo)["commit"]["tagsPerPush"], tags_per_push);
    }
    let publishing = workspace(&[workflow], &["core@0.4.0"]);
    init(&publishing);
    assert_eq!(config(&publishing)["commit"], json!({ "enabled": true, "push": true }));
}

#[test]
fn release_please_links_versions_or_releases_the_whole_repository() {
    let linked = json!({
        "plugins": [{ "type": "linked-versions", "groupName": "sdk", "components": ["cli", "core"] }],
        "packages": { "packages/cli": {}, "packages/core": {}, "packages/ui": {} },
    });
    let whole = json!({ "packages": { ".": { "release-type": "simple" } } });
    for (settings, tags, expected) in [
        (
            linked,
            &["cli-v0.4.0", "core-v0.4.0", "ui-v0.4.0"][..],
            &["cli cli-v0.4.1", "core core-v0.4.1"][..],
        ),
        (whole, &["v0.4.0"], &["cli v0.4.1", "core v0.4.1", "ui v0.4.1"]),
    ] {
        let repo = workspace(&[("release-please-config.json", &settings.to_string())], tags);
        init(&repo);
        edit(&repo, "packages/core/index.js", "fix: round totals");
        assert_eq!(planned(&repo), expected);
    }
}

#[test]
fn release_plz_releases_every_change_by_the_rules_of_cargo() {
    let settings = "[[package]]\nname = 'b'\nfeatures_always_increment_minor = true\n\
                    git_tag_name = 'b/{{ version }}'\n[[package]]\nname = 'c'\nrelease = false";
    let manifest =
        |name: &str, rest: &str| format!("[package]\nname = '{name}'\nversion = '0.3.0'\n{rest}");
    let files = [
        ("release-plz.toml", settings),
        ("Cargo.toml", "[workspace]\nmembers = ['a', 'b', 'c']"),
        ("a/Cargo.toml", &manifest("a", "")),
        ("b/Cargo.toml", &manifest("b", "[dependencies]\na = { path = '../a', version = '0.3' }")),
        ("c/Cargo.toml", &manifest("c", "")),
    ];
    let repo = repository(&files, &["a-v0.3.0", "b/0.3.0", "c-v0.3.0"]);
    init(&repo);
    edit(&repo, "c/lib.rs", "fix: it is not released");
    edit(&repo, "a/lib.rs", "Tidy up");
    assert_eq!(planned(&repo), ["a a-v0.3.1", "b b/0.3.1"]);
    repo.write("b/lib.rs", "");
    edit(&repo, "a/lib.rs", "feat: add paging");
    assert_eq!(planned(&repo), ["a a-v0.3.1", "b b/0.4.0"]);
}

#[test]
fn semantic_release_gives_branches_tags_and_rules() {
    let settings = "tagFormat: 'rel-${version}'\n\
        branches: ['+([0-9])?(.{+([0-9]),x}).x', main, {name: preview, prerelease: rc}]\n\
        plugins:\n\
        - ['@semantic-release/commit-analyzer', {releaseRules: [{type: docs, release: patch}, {scope: a, release: false}]}]\n\
        - '@semantic-release/npm'\n\
        - '@semantic-release/exec'";
    let manifest = ("package.json", r#"{"name": "widget", "version": "0.0.0-development"}"#);
    let repo = repository(&[manifest, (".releaserc", settings)], &["rel-0.9.0"]);
    let said = init(&repo);
    assert!(
        said.contains("plugin @semantic-release/exec") && said.contains("releaseRules"),
        "{said}"
    );
    assert_eq!(
        config(&repo)["branches"],
        json!({ "*.x": "stable", "main": "stable", "preview": "rc" })
    );
    edit(&repo, "README.md", "docs: explain flags");
    assert_eq!(planned(&repo), ["widget rel-0.9.1"]);
    repo.git(["checkout", "-b", "preview"]);
    edit(&repo, "index.js", "feat(api)!: drop callbacks");
    assert_eq!(planned(&repo), ["widget rel-1.0.0-rc.0"]);
}

#[test]
fn a_configuration_that_is_a_program_is_named_and_not_run() {
    let manifest = ("package.json", r#"{"name": "widget", "version": "1.0.0"}"#);
    let program = ("release.config.js", "require('fs').writeFileSync('ran', '')");
    let repo = repository(&[manifest, program], &["v1.0.0"]);
    assert!(init(&repo).contains("release.config.js: all of it"));
    assert_eq!(config(&repo)["branches"]["beta"], "beta");
    assert!(!repo.path("ran").exists());
}

#[test]
fn python_semantic_release_gives_branches_tags_and_rules() {
    let manifest = "[project]\nname = 'tool'\nversion = '0.2.0'\n\
        [tool.semantic_release]\ntag_format = '{version}'\nmajor_on_zero = false\nassets = []\n\
        commit_parser_options = { patch_tags = ['fix', 'build'] }\n\
        [tool.semantic_release.branches.main]\nmatch = '^(main|trunk)$'\n\
        [tool.semantic_release.branches.features]\nmatch = 'feat/.+'\nprerelease = true\n\
        [tool.semantic_release.branches.others]\nmatch = '.*'\nprerelease = true";
    let repo = repository(&[("pyproject.toml", manifest)], &["0.2.0"]);
    assert!(init(&repo).contains("pyproject.toml: assets"));
    assert_eq!(
        config(&repo)["branches"],
        json!({ "main": "stable", "trunk": "stable", "feat/*": "rc" })
    );
    edit(&repo, "tool.py", "build: take a newer backend");
    assert_eq!(planned(&repo), ["tool 0.2.1"]);
    edit(&repo, "tool.py", "feat!: drop callbacks");
    assert_eq!(planned(&repo), ["tool 0.3.0"]);
}

#[test]
fn settings_that_cannot_be_read_are_named_and_nothing_is_written() {
    for file in ["lerna.json", "release-please-config.json", "release-plz.toml", ".releaserc.json"]
    {
        let repo = workspace(&[(file, "{\"a\": [")], &[]);
        repo.dispat(["init", "--detect"]).exits(1).says(file);
        assert!(!repo.path("dispat.json").exists());
    }
    let misspelt = workspace(&[("lerna.json", r#"{"version": "Independent"}"#)], &[]);
    misspelt.dispat(["init", "--detect"]).exits(1).says("lerna.json: version must be");
}

/// The packages that the table of `init` shows as published.
fn uploaded(said: &str) -> Vec<&str> {
    let rows = said.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| row.get(2) == Some(&"yes")).map(|row| row[0]).collect()
}

#[test]
fn nothing_is_uploaded_that_the_old_tool_did_not_upload() {
    let widget = ("package.json", r#"{"name": "widget", "version": "1.0.0"}"#);
    let python = "[project]\nname = 'tool'\nversion = '1.0.0'\n";
    let yaml = "branches:\n- main\n- name: beta\n  prerelease: true\n\
                plugins:\n- - '@semantic-release/npm'\n  - npmPublish: false";
    let no_pypi = format!("{python}[tool.semantic_release]\nupload_to_pypi = false");
    for files in [
        &[widget, (".releaserc.yml", yaml)][..],
        &[widget, (".releaserc.json", r#"{"npmPublish": false}"#)],
        &[("pyproject.toml", python), (".releaserc.json", "{}")],
        &[("pyproject.toml", &no_pypi)],
    ] {
        let repo = repository(files, &["v1.0.0"]);
        assert_eq!(uploaded(&init(&repo)), [""; 0], "{files:?}");
        assert_eq!(config(&repo)["flow"], json!({ "publish": [] }));
        assert!(config(&repo)["branches"]["beta"].as_str().is_none_or(|channel| channel == "beta"));
    }

    let root = r#"{"name": "app", "version": "1.0.0", "workspaces": ["example"], "release": {}}"#;
    let example = ("example/package.json", r#"{"name": "example", "version": "1.0.0"}"#);
    assert_eq!(
        uploaded(&init(&repository(&[("package.json", root), example], &["v1.0.0"]))),
        ["app"]
    );

    let own = ("packages/cli/.releaserc.json", r#"{"npmPublish": false}"#);
    assert_eq!(uploaded(&init(&workspace(&[own], &["cli-v0.4.0"]))), ["core", "ui"]);
}

#[test]
fn the_defaults_of_release_plz_hold_for_crates_that_come_later() {
    let manifest = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.3.0'");
    for key in ["publish", "release"] {
        let settings = format!("[workspace]\n{key} = false\n[[package]]\nname = 'a'\n{key} = true");
        let files = [
            ("release-plz.toml", &*settings),
            ("Cargo.toml", "[workspace]\nmembers = ['crates/*']"),
            ("crates/a/Cargo.toml", &manifest("a")),
            ("crates/b/Cargo.toml", &manifest("b")),
        ];
        let repo = repository(&files, &["a-v0.3.0", "b-v0.3.0"]);
        assert_eq!(uploaded(&init(&repo)), ["a"]);
        repo.write("crates/later/Cargo.toml", manifest("later"));
        edit(&repo, "crates/a/lib.rs", "fix: round totals");
        repo.push();
        repo.write_script(
            "../bin/cargo",
            r#"[ "$1" != publish ] || echo "uploading $DISPAT_PACKAGE""#,
        );
        let path = format!("{}:{}", repo.path("../bin").display(), std::env::var("PATH").unwrap());
        repo.command(["propose"]).env("PATH", &path).run().succeeds();
        repo.git(["pull", "--ff-only", "origin", "dispat/proposal/main"]);
        repo.push();
        let run = repo.command(["release"]).env("PATH", path).run();
        run.succeeds().says("uploading a").never_says("uploading later");
    }
}

#[test]
fn release_please_with_a_private_root_releases_that_alone() {
    let files = [
        (
            "package.json",
            r#"{"name": "app", "version": "1.0.0", "private": true, "workspaces": ["a"]}"#,
        ),
        ("a/package.json", r#"{"name": "a", "version": "0.0.0", "private": true}"#),
        (
            "release-please-config.json",
            r#"{"include-component-in-tag": false, "packages": {".": {}}}"#,
        ),
    ];
    let repo = repository(&files, &["v1.0.0"]);
    init(&repo);
    edit(&repo, "a/index.js", "feat: add paging");
    assert_eq!(planned(&repo), ["app v1.1.0"]);
}

#[test]
fn a_release_without_its_tag_is_pointed_out() {
    let files = [
        ("go.mod", "module example.invalid/m"),
        ("release-please-config.json", r#"{"packages": {".": {"release-type": "go"}}}"#),
        (".release-please-manifest.json", r#"{".": "1.5.0"}"#),
    ];
    assert!(init(&repository(&files, &["v1.2.0"])).contains("git tag v1.5.0"));
}

#[test]
fn only_the_tools_that_release_through_a_pull_request_get_review() {
    for (file, settings, is_reviewed) in [
        ("release-please-config.json", r#"{"packages": {"packages/core": {}}}"#, true),
        ("release-plz.toml", "", true),
        ("lerna.json", r#"{"version": "independent"}"#, false),
    ] {
        let repo = workspace(&[(file, settings)], &[]);
        init(&repo);
        assert_eq!(config(&repo)["review"] == true, is_reviewed, "{file}");
        assert_eq!(config(&repo)["commit"]["push"] == true, !is_reviewed, "{file}");
    }
}
