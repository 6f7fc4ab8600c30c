//! The versions in manifests and lock files, after a whole, a partial and a recovered release.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{at_publication, command, fail, on_branch, pair, published, release, workspace};
use crate::support::{Checkout, GATE, Monorepo, only_in};

fn versions(manifests: &[Value]) -> Vec<&str> {
    manifests.iter().map(|it| it["version"].as_str().unwrap()).collect()
}

#[test]
fn a_provider_that_is_behind_its_tag_gets_that_version_before_a_consumer_is_built() {
    let repo = pair("pnpm", "workspace:*").commit("feat(core): more").tag("core@1.1.0");
    let repo = repo.commit("fix(ui): focus").build();
    release(&repo).succeeds();
    assert_eq!(at_publication(&repo, "ui@1.0.1", "core")["version"], "1.1.0");
    assert_eq!(versions(&on_branch(&repo)), ["1.1.0", "1.0.1"]);
}

#[test]
fn the_branch_has_no_version_of_a_package_that_has_failed() {
    let repo = pair("npm", "^1.0.0").commit("feat(core)^!: two").build();
    fail(&repo, "publish-ui");
    release(&repo).exits(1);
    let manifests = on_branch(&repo);
    assert_eq!(versions(&manifests), ["2.0.0", "1.0.0"]);
    assert_eq!(manifests[1]["dependencies"]["core"], "^2.0.0");
    assert_eq!(repo.git(["status", "--porcelain"]), "");
}

#[test]
fn an_interrupt_leaves_a_clean_checkout_and_a_branch_whose_lock_file_matches() {
    for (stopped, versions_left) in [("core", ["1.0.0", "1.0.0"]), ("ui", ["2.0.0", "1.0.0"])] {
        let repo = pair("npm", "^1.0.0").commit("feat(core)^!: two");
        let repo = repo.stage("beforePublish", &only_in(stopped, GATE)).build();
        let mut run = command(&repo, &["release"]).spawn();
        repo.wait_at_gate();
        run.signal(Signal::INT);
        run.wait().exits(1).never_says("E223").says("next: run `dispat release` again");
        assert_eq!(versions(&on_branch(&repo)), versions_left);
        assert_eq!(repo.git(["status", "--porcelain"]), "");

        repo.open_gate();
        release(&repo).succeeds();
        assert_eq!(versions(&on_branch(&repo)), ["2.0.0", "1.0.1"]);
    }
}

#[test]
fn an_edit_outside_the_due_packages_is_refused_if_it_would_reach_the_release_commit() {
    let members = [
        ("core", json!({})),
        ("other", json!({})),
        ("ui", json!({ "devDependencies": { "core": "^1.0.0" } })),
    ];
    let note = r#"{"note":"mine","#;
    for (file, is_refused) in [
        ("packages/ui/package.json", true),
        ("packages/other/package.json", true),
        ("package.json", true),
        ("package-lock.json", true),
        ("CHANGELOG.md", true),
        ("packages/other/settings.json", false),
        ("flake.lock", false),
    ] {
        let others = ["flake.lock", "CHANGELOG.md", "packages/other/settings.json"];
        let repo = others.iter().fold(workspace("npm", &members), |repo, it| repo.file(it, "{}"));
        let changelog = json!({ "changelog": { "file": "../../CHANGELOG.md" } });
        let repo = repo.config(json!({ "packages": { "core": changelog } }));
        let repo = repo.commit("feat(core)!: two").build();
        repo.write(file, repo.read(file).replacen('{', note, 1));
        let examined = command(&repo, &["doctor"]).run();
        if is_refused {
            examined.exits(1).says("FAIL  uncommitted edits").says(file);
            release(&repo).exits(1).says("E341").says(file);
            assert_eq!(published(&repo), [""; 0]);
        } else {
            examined.succeeds();
            release(&repo).succeeds();
            assert!(!repo.origin().git(["show", &format!("main:{file}")]).contains("mine"));
        }
    }
}

#[test]
fn a_member_that_is_deleted_or_an_edited_catalog_refuses_the_release() {
    let repo = pair("pnpm", "workspace:^").commit("fix(core): a").build();
    let file = "pnpm-workspace.yaml";
    repo.write(file, repo.read(file) + "\ncatalog: {left-pad: 1.1.0}");
    release(&repo).exits(1).says("E341").says(file);
    repo.git(["restore", file]);
    std::fs::remove_dir_all(repo.path("packages/ui")).unwrap();
    release(&repo).exits(1).says("E341").says("packages/ui/package.json");
    assert_eq!(published(&repo), [""; 0]);
}

#[test]
fn an_untracked_file_refuses_the_release_if_it_could_be_published_or_pushed() {
    for (file, is_refused) in [
        ("packages/core/draft.js", true),
        ("packages/core/CHANGELOG.md", true),
        ("packages/wip/package.json", true),
        ("packages/core/dist/ignored.js", false),
        ("packages/core/.npmrc", false),
        ("packages/ui/draft.js", false),
        ("release.log", false),
    ] {
        let repo = pair("npm", "^1.0.0").commit("fix(core): a").build();
        repo.write(file, r#"{"name": "wip", "version": "0.1.0"}"#);
        if is_refused {
            release(&repo).exits(1).says("E341").says(file);
        } else {
            release(&repo).succeeds();
        }
        assert_eq!(published(&repo).is_empty(), is_refused, "{file}");
    }
}

#[test]
fn a_package_at_the_root_is_refused_for_a_source_or_an_environment_file_but_not_for_a_cache() {
    for (file, status) in [("src/draft.js", 1), (".env", 1), (".npm/log", 0), ("release.log", 0)] {
        let repo = Monorepo::new().file("package.json", r#"{"name": "kit", "version": "0.1.0"}"#);
        let repo = repo.config(json!({ "discover": ["npm"], "spaces": null }));
        let repo = repo.commit("feat: start").build();
        repo.write(file, "A=1");
        let examined = command(&repo, &["doctor"]).run();
        assert_eq!(
            examined.exits(status).stdout.contains("FAIL  uncommitted"),
            status == 1,
            "{file}"
        );
    }
}

#[test]
fn the_untracked_files_of_a_failed_release_do_not_refuse_the_next() {
    let repo = pair("npm", "^1.0.0").script("npm-build", "touch report.txt");
    let repo = repo.commit("fix(core): a").build();
    fail(&repo, "publish");
    release(&repo).exits(1);
    std::fs::remove_file(repo.shared("fail-publish")).unwrap();
    release(&repo).succeeds();
    assert_eq!(published(&repo), ["core@1.0.1"]);
}

#[test]
fn a_lock_file_that_cannot_be_refreshed_stops_its_packages_before_any_is_published() {
    let repo = pair("npm", "^1.0.0").commit("feat(core,ui): more").build();
    fail(&repo, "install");
    release(&repo).exits(1).says("syncLock in core");
    assert_eq!(
        (published(&repo), repo.git(["status", "--porcelain"])),
        (Vec::new(), String::new())
    );
}

#[test]
fn a_run_that_records_the_publications_of_another_commits_their_files() {
    let repo = pair("npm", "^1.0.0").commit("feat(core)^!: two").build();
    repo.origin().write_script("hooks/update", r#"[ "$1" != refs/heads/main ]"#);
    release(&repo).exits(1).says("E224");
    repo.origin().write_script("hooks/update", "true");
    release(&repo.clone_as("fresh")).succeeds();
    let manifests = on_branch(&repo);
    assert_eq!(versions(&manifests), ["2.0.0", "1.0.1"]);
    assert_eq!(manifests[1]["dependencies"]["core"], "^2.0.0");
}

#[test]
fn what_an_earlier_run_has_written_for_a_package_that_is_left_out_stays_off_the_branch() {
    let repo = workspace("npm", &[("core", json!({})), ("ui", json!({}))]);
    let repo = repo.commit("feat(core,ui): more").build();
    repo.dispat(["autoversion", "--sync-lock=false"]).succeeds();
    command(&repo, &["release", "--package=ui"]).run().succeeds();
    assert_eq!(versions(&on_branch(&repo)), ["1.0.0", "1.1.0"]);
}

#[test]
fn each_commit_of_a_fleet_has_a_lock_file_that_matches() {
    let home = Checkout::empty();
    let members = ["a", "b", "c", "d"].map(|name| (name, json!({})));
    let source =
        workspace("npm", &members).config(json!({ "state": null, "commit": { "branch": "main" } }));
    let source = source.commit("feat(*): more").build_in(home.sibling("web"));
    home.add_submodule("web", "web", &source);
    let control = Monorepo::new().runs_in_a_folder().pushing();
    let control =
        control.config(json!({ "configs": ["web/dispat.json"], "spaces": null })).build_in(home);
    fail(&control, "publish-b");
    fail(&control, "publish-d");
    release(&control).exits(1);
    assert_eq!(versions(&on_branch(&source)), ["1.1.0", "1.0.0", "1.1.0", "1.0.0"]);
    assert_eq!(control.submodule("web", &source).git(["status", "--porcelain"]), "");
}

#[test]
fn dependencies_are_installed_once_and_a_resting_provider_is_built_first() {
    let built = json!({ "main": "dist/index.js", "scripts": { "build": "" } });
    let mut ui = built.clone();
    ui["dependencies"] = json!({ "core": "^1.0.0" });
    let repo = workspace("npm", &[("core", built), ("ui", ui)])
        .file("packages/core/build.sh", "mkdir dist && touch dist/index.js")
        .file("packages/ui/build.sh", "cp -r ../core/dist .");
    let repo = repo.commit("fix(ui): focus").build();
    release(&repo).succeeds();
    assert_eq!(repo.journal(), ["install", "build core", "build ui"]);
    assert_eq!(published(&repo), ["ui@1.0.1"]);
}

#[test]
fn a_workspace_that_builds_at_its_root_is_built_there_once() {
    let root = r#"{"workspaces": ["packages/*"], "scripts": {"build": ""}}"#;
    let repo = pair("npm", "*").file("package.json", root).file("build.sh", "");
    let repo = repo.commit("fix(core,ui): focus").build();
    release(&repo).succeeds();
    assert_eq!(repo.journal(), ["install", "build repo"]);
}

#[test]
fn a_version_is_written_into_the_file_that_the_manifest_leaves_it_to() {
    let project = "[project]\nname = 'a'\ndynamic = ['version']\n[tool.setuptools.dynamic]\nversion = {attr = 'a.__version__'}";
    let revision = "<project><artifactId>top</artifactId><properties><revision>1.0.0</revision></properties></project>";
    let pairs = [
        (
            "packages/a/pyproject.toml",
            project,
            "packages/a/src/a/__init__.py",
            "__version__ = '1.0.0'",
        ),
        (
            "packages/b/b.gemspec",
            "s.name = 'b'\ns.version = B::VERSION",
            "packages/b/lib/b/version.rb",
            "VERSION = '1.0.0'",
        ),
        (
            "packages/c/pom.xml",
            "<project><version>${revision}</version></project>",
            "pom.xml",
            revision,
        ),
        ("packages/d/build.gradle", "", "gradle.properties", "version=1.0.0"),
        (
            "packages/e/E.csproj",
            "<Project/>",
            "Directory.Build.props",
            "<Project><PropertyGroup><Version>1.0.0</Version></PropertyGroup></Project>",
        ),
    ];
    let mut repo = Monorepo::new().config(json!({ "autoVersion": { "enabled": true } }));
    for ((manifest, text, file, version), name) in pairs.iter().zip("abcde".chars()) {
        repo = repo.file(manifest, text).file(file, version).tag(&format!("{name}@1.0.0"));
    }
    let repo = repo.commit("feat(*): more").build();
    repo.dispat(["autoversion"]).succeeds();
    for (manifest, text, file, version) in pairs {
        assert_eq!(
            [repo.read(manifest), repo.read(file)],
            [text, &version.replace("1.0.0", "1.1.0")]
        );
    }
}

#[test]
fn a_go_module_requires_the_version_that_it_is_released_for_or_is_refused() {
    let modules = |commit: Value| {
        let config = json!({ "discover": ["go"], "spaces": null, "commit": commit, "scripts": { "go-build": "! grep v1.1.0 go.mod" } });
        Monorepo::new()
            .runs_in_a_folder()
            .config(config)
            .file("go.work", "use ./db\nuse ./log")
            .file("log/go.mod", "module a.test/log")
            .file("db/go.mod", "module a.test/db\nrequire a.test/log v1.0.0")
            .tag("db/v1.0.0")
            .tag("log/v1.0.0")
            .commit("feat(log)^: levels")
            .build()
    };
    let repo = modules(json!({ "enabled": true, "push": true }));
    // The first push is refused, so that the tags are left to another run.
    repo.origin().write_script("hooks/update", r#"[ "$1" != refs/heads/main ]"#);
    repo.dispat(["release"]).exits(1).says("E224");
    repo.origin().write_script("hooks/update", "true");
    repo.clone_as("fresh").dispat(["release"]).succeeds();
    assert!(repo.origin().git(["show", "db/v1.0.1:db/go.mod"]).ends_with("log v1.1.0"));
    modules(json!({ "push": "tags" }))
        .dispat(["status"])
        .exits(1)
        .says("E205")
        .says("requires v1.0.0");
}

#[test]
fn a_failed_crate_that_shares_a_published_version_is_required_at_that_version() {
    let top = |version: &str| {
        format!(
            "[workspace]\nmembers = ['a', 'b']\npackage.version = '{version}'\n[workspace.dependencies]\nb = {{ path = 'b', version = '{version}' }}"
        )
    };
    let scripts = json!({ "cargo-build": "true", "cargo-pack": "true", "cargo-publish": "[ $DISPAT_PACKAGE = a ]" });
    let mut repo = Monorepo::new().runs_in_a_folder().pushing().file("Cargo.toml", &top("1.0.0"));
    for name in ["a", "b"] {
        let manifest = format!("[package]\nname = '{name}'\nversion.workspace = true");
        repo = repo.file(&format!("{name}/Cargo.toml"), &manifest).tag(&format!("{name}@1.0.0"));
    }
    let repo = repo.config(json!({ "discover": ["cargo"], "spaces": null, "scripts": scripts }));
    let repo = repo.commit("feat(a,b)!: two").build();
    repo.dispat(["release"]).exits(1);
    assert_eq!(repo.origin().git(["show", "main:Cargo.toml"]), top("2.0.0"));
}
