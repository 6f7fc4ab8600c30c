//! Cargo workspaces, with the `cargo` that built these tests for a judge.

use serde_json::json;

use crate::support::{Monorepo, UPLOAD};

const WORKSPACE: &str = r#"[workspace]
members = ["packages/*"]
resolver = "2"

[workspace.package]
version = "0.1.0" # of every crate

[workspace.dependencies]
acme-core = { version = "0.1.0", path = "packages/core" }
"#;

/// `app` inherits its dependency on `core`, and `tool` states its own.
fn workspace() -> Monorepo {
    let members = [
        ("core", "[dev-dependencies]\nacme-app = { path = '../app' }"),
        ("app", "[dependencies]\nacme-core.workspace = true"),
        (
            "tool",
            "[target.'cfg(unix)'.dependencies]\nbase = { package = 'acme-core', path = '../core', version = '=0.1.0' }",
        ),
    ];
    let repo = members.into_iter().fold(Monorepo::new().runs_in_a_folder(), |repo, (name, rest)| {
        let manifest = format!(
            "[package]\nname = 'acme-{name}'\nedition = '2021'\nversion.workspace = true\n{rest}\n"
        );
        repo.file(&format!("packages/{name}/Cargo.toml"), &manifest)
            .file(&format!("packages/{name}/src/lib.rs"), "")
    });
    repo.file("Cargo.toml", WORKSPACE)
        .file(".gitignore", "/target")
        .config(json!({ "autoVersion": { "syncLock": "lock" } }))
        .script("lock", &cargo("update --workspace --offline"))
}

/// The toolchain's own programs, since the sandbox has no home for rustup to look in.
fn cargo(arguments: &str) -> String {
    let (cargo, rustc) =
        (env!("CARGO"), std::path::Path::new(env!("CARGO")).with_file_name("rustc"));
    format!("RUSTC='{}' '{cargo}' {arguments}", rustc.display())
}

#[test]
fn a_workspace_with_inherited_versions_resolves_at_every_build_and_after_its_release() {
    let check = cargo("metadata --locked --offline --format-version 1");
    let repo = (workspace().pushing().stage("build", &format!("{check} >/dev/null")))
        .config(
            json!({ "versioning": "fixed", "commit": { "include": ["Cargo.toml", "Cargo.lock"] } }),
        )
        .build();
    let run = |root: &std::path::Path, command: &str| {
        let output =
            repo.sandbox().command("sh").args(["-c", command]).current_dir(root).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    run(repo.root(), &cargo("generate-lockfile --offline"));
    repo.dispat(["compute", "--write"])
        .succeeds()
        .says("applied 5 change(s)")
        .never_says("core -> app");
    repo.git(["add", "."]);
    repo.commit("feat(core)^: sort");
    repo.push();
    repo.dispat(["release"]).succeeds().never_says("outside the release commit");

    let clone = repo.clone_as("fresh");
    let metadata: serde_json::Value = serde_json::from_slice(&run(clone.root(), &check)).unwrap();
    let versions: Vec<_> =
        metadata["packages"].as_array().unwrap().iter().map(|it| &it["version"]).collect();
    assert_eq!(versions, ["0.2.0"; 3]);
    let expected = WORKSPACE.replace("0.1.0", "0.2.0");
    assert_eq!(clone.read("Cargo.toml"), expected);
}

#[test]
fn crates_that_inherit_one_version_are_not_released_under_two() {
    let repo = workspace()
        .stage("publish", UPLOAD)
        .tag("core@0.1.0")
        .tag("app@0.1.0")
        .commit("feat(core): sort")
        .commit("fix(app): start")
        .build();
    repo.dispat(["release"]).exits(1).says("auto-versioning failed").says("versioning: fixed");
    assert_eq!((repo.journal(), repo.read("Cargo.toml")), (vec![], WORKSPACE.into()));
}

#[test]
fn a_workspace_that_is_one_package_keeps_its_inner_requirements_met() {
    let repo = (workspace()
        .config(json!({ "spaces": null, "packages": { "acme": { "path": "." } } })))
    .stage("build", &cargo("metadata --locked --offline --format-version 1 >/dev/null"))
    .tag("acme@0.1.0")
    .commit("feat(acme): sort")
    .build();
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.read("Cargo.toml"), WORKSPACE.replace("0.1.0", "0.2.0"));
}
