//! Which ranges move, and where to.

use serde_json::json;

use super::{at_publication, fail, on_branch, pair, published, release, workspace};
use crate::support::Monorepo;

#[test]
fn a_major_moves_the_ranges_that_meant_the_sibling_and_no_others() {
    let needs = |range: &str| json!({ "dependencies": { "core": range } });
    let manifests = [
        ("alias", needs("npm:other@2.0.0")),
        ("core", json!({ "version": "2.0.0" })),
        ("demo", json!({ "private": true, "dependencies": { "core": "2.0.0" } })),
        ("legacy", needs("^1.4.0")),
        ("narrow", json!({ "peerDependencies": { "core": "^1.0.0 || ^2.0.0" } })),
        ("resting", needs(">=2.0.0 <3.0.0")),
        ("wide", json!({ "peerDependencies": { "core": ">=1" } })),
    ];
    let root = r#"{"workspaces": ["packages/*"], "devDependencies": {"core": "~2.0.0"}}"#;
    let repo = workspace("npm", &manifests).file("package.json", root);
    let repo = repo.commit("feat(core)!: three").commit("fix(alias,legacy,wide): own").build();
    release(&repo).succeeds();
    assert_eq!(published(&repo), ["alias@1.0.1", "core@3.0.0", "legacy@1.0.1", "wide@1.0.1"]);
    let range = |it: &serde_json::Value| {
        let range = it["dependencies"]["core"].as_str().or(it["peerDependencies"]["core"].as_str());
        range.map(String::from)
    };
    let ranges: Vec<_> = on_branch(&repo).iter().filter_map(range).collect();
    assert_eq!(ranges, ["npm:other@2.0.0", "3.0.0", "^1.4.0", "^3.0.0", ">=3.0.0 <4.0.0", ">=1"]);
    assert!(repo.origin().git(["show", "main:package.json"]).contains("~3.0.0"));
    assert!(!repo.read("packages/legacy/CHANGELOG.md").contains("core"));
}

#[test]
fn a_stable_consumer_keeps_its_stable_range_or_is_refused() {
    for (tool, range, exit) in [("npm", "^1.0.0", 0), ("pnpm", "workspace:^", 1)] {
        let repo =
            pair(tool, range).commit("feat(core)%beta!: two").commit("fix(ui): focus").build();
        let run = release(&repo);
        if run.exits(exit).status.success() {
            assert_eq!(at_publication(&repo, "ui@1.0.1", "ui")["dependencies"]["core"], range);
        } else {
            run.says("E205")
                .says("the stable 1.0.1 would need the prerelease 2.0.0-beta.0 of core");
            assert_eq!(published(&repo), ["core@2.0.0-beta.0"]);
        }
    }
}

#[test]
fn a_package_that_needs_a_private_one_is_refused_unless_it_bundles_that() {
    let ui =
        |bundled: bool| json!({ "dependencies": { "core": "*" }, "bundleDependencies": bundled });
    for (bundled, exit) in [(false, 1), (true, 0)] {
        let repo = workspace("npm", &[("core", json!({ "private": true })), ("ui", ui(bundled))]);
        let run = repo.commit("fix(ui): focus").build().dispat(["status"]);
        assert_eq!(run.exits(exit).stdout.contains("E205"), !bundled);
    }
}

#[test]
fn a_range_that_the_tool_fills_in_never_gets_a_failed_version() {
    let repo = pair("pnpm", "workspace:^")
        .config(json!({ "preset": "none", "autoVersion": { "enabled": true } }));
    let repo = repo.stage("publish", "pnpm publish").commit("feat(core,ui): more").build();
    fail(&repo, "publish-core");
    release(&repo).exits(1).says("W194");
    assert_eq!(published(&repo), [""; 0]);
}

#[test]
fn each_format_keeps_the_form_of_its_range() {
    let pom = |name: &str, rest: &str| {
        format!(
            "<project><groupId>g</groupId><artifactId>{name}</artifactId><version>1.0.0</version>{rest}</project>"
        )
    };
    let needs = "<dependencies><dependency><groupId>g</groupId><artifactId>core</artifactId><version>[1.0,2.0)</version></dependency></dependencies>";
    let project =
        |name: &str, rest: &str| format!("[project]\nname = '{name}'\nversion = '1.0.0'\n{rest}");
    let repo = Monorepo::new()
        .file("packages/core/pom.xml", &pom("core", ""))
        .file("packages/ui/pom.xml", &pom("ui", needs))
        .file("packages/core/pyproject.toml", &project("core", ""))
        .file("packages/ui/pyproject.toml", &project("ui", "dependencies = ['core>=1.0,<2']"))
        .file("packages/core/Core.csproj", "<Project/>")
        .file("packages/ui/Ui.csproj", r#"<Project><ItemGroup><PackageReference Include="CORE"/></ItemGroup></Project>"#)

        .file("Directory.Packages.props", r#"<Project><ItemGroup><PackageVersion Include="core" Version="1.0.0"/></ItemGroup></Project>"#)
        .file("packages/core/build.gradle", "group = 'g'\nversion = '1.0.0'")
        .file("packages/ui/build.gradle", "dependencies {\n api libs.acme.core\n}")
        .file("gradle/libs.versions.toml", "[libraries]\nacme-core = 'g:core:1.0.0'");
    let repo = repo
        .config(json!({ "autoVersion": { "enabled": true } }))
        .tag("core@1.0.0")
        .tag("ui@1.0.0");
    let repo = repo.commit("feat(core,ui): more").build();
    repo.dispat(["autoversion"]).succeeds();
    for (file, range) in [
        ("packages/ui/pom.xml", "[1.1.0,2.0)"),
        ("packages/ui/pyproject.toml", "core>=1.1.0,<2"),
        ("Directory.Packages.props", r#"Version="1.1.0""#),
        ("gradle/libs.versions.toml", "g:core:1.1.0"),
    ] {
        assert!(repo.read(file).contains(range), "{}", repo.read(file));
    }
}

#[test]
fn the_entry_of_a_catalog_and_an_alias_of_the_workspace_follow_their_sibling() {
    let needs = json!({ "dependencies": { "core": "catalog:", "other": "workspace:core@^1.0.0" } });
    let settings = "packages: [packages/*]\nlinkWorkspacePackages: true\ncatalog: {core: ^1.0.0}";
    let repo = workspace("pnpm", &[("core", json!({})), ("ui", needs)])
        .file("pnpm-workspace.yaml", settings);
    let repo = repo.commit("feat(core)!: two").build();
    release(&repo).succeeds();
    let expected = json!({ "core": "catalog:", "other": "workspace:core@^2.0.0" });
    assert_eq!(on_branch(&repo)[1]["dependencies"], expected);
    assert!(repo.origin().git(["show", "main:pnpm-workspace.yaml"]).ends_with("{core: ^2.0.0}"));
}

#[test]
fn of_two_packages_that_need_each_other_the_first_waits_for_the_build_of_the_second() {
    let core = json!({ "peerDependencies": { "ui": "workspace:^" } });
    let repo = workspace(
        "pnpm",
        &[("core", core), ("ui", json!({ "dependencies": { "core": "workspace:^" } }))],
    );
    let repo = repo.commit("feat(core,ui): more").build();
    fail(&repo, "pack-ui");
    release(&repo).exits(1);
    assert_eq!(published(&repo), [""; 0]);
}
