//! Untidy tags, versions below 1.0.0, and branches.

use serde_json::{Value, json};

use crate::support::{Checkout, Monorepo, UPLOAD};

/// Adds an npm package that requires `needs` exactly.
fn npm(repo: Monorepo, name: &str, version: &str, needs: &[(&str, &str)]) -> Monorepo {
    let ranges: serde_json::Map<_, _> =
        needs.iter().map(|(name, range)| ((*name).to_owned(), json!(range))).collect();
    let manifest = json!({ "name": name, "version": version, "dependencies": ranges });
    let providers: Vec<_> = needs.iter().map(|(name, _)| *name).collect();
    let repo = repo.file(&format!("packages/{name}/package.json"), &format!("{manifest:#}\n"));
    if providers.is_empty() { repo } else { repo.depends(name, &providers) }
}

fn manifest(repo: &Checkout, name: &str) -> Value {
    serde_json::from_str(&repo.read(&format!("packages/{name}/package.json"))).unwrap()
}

fn publishing() -> Monorepo {
    let writes = json!({ "concurrency": 1, "autoVersion": { "range": "exact" } });
    Monorepo::new().runs_in_a_folder().stage("publish", UPLOAD).pushing().config(writes)
}

fn with_branches() -> Monorepo {
    let branches = json!({ "branches": { "main": "stable", "*.x": "stable", "next": "beta" } });
    Monorepo::new()
        .runs_in_a_folder()
        .package("ui")
        .stage("publish", UPLOAD)
        .config(branches)
        .tag("ui@1.0.0")
}

#[test]
fn a_moving_alias_beside_the_release_tags_restarts_nothing() {
    let tags = json!({ "tagFormat": "v{version}", "aliasTags": [{ "format": "v{major}" }] });
    let repo = Monorepo::new()
        .runs_in_a_folder()
        .package("ui")
        .config(tags)
        .tag("v2.3.0")
        .tag("vnext")
        .build();
    for message in ["fix(ui): a", "fix(ui): b"] {
        repo.commit(message);
        repo.dispat(["release"]).succeeds();
    }
    assert_eq!(repo.tags(), ["v2", "v2.3.0", "v2.3.1", "v2.3.2", "vnext"]);
}

#[test]
fn a_package_below_its_manifest_is_refused_and_the_others_are_released() {
    let repo = npm(publishing(), "core", "2.3.0", &[]);
    let repo = npm(repo, "ui", "1.0.0", &[("core", "2.3.0")]).package("tool");
    let repo =
        repo.tag("core-v2.3.0").tag("ui@1.0.0").tag("tool@1.0.0").commit("fix(*): a").build();

    let status = repo.dispat(["status", "--json"]);
    let plan: Value = serde_json::from_str(&status.exits(1).stdout).unwrap();
    let packages = plan["packages"].as_array().unwrap().iter();
    assert_eq!(
        packages.map(|it| json!([it["state"], it["tag"]])).collect::<Value>(),
        json!([["refused", null], ["releasing", "tool@1.0.1"], ["withheld", "ui@1.0.1"]])
    );
    repo.dispat(["status", "--package", "tool"]).succeeds();
    repo.dispat(["release"]).exits(1).says("E197").says("packages/core/package.json states 2.3.0");
    repo.dispat(["release", "--require-release"]).exits(1);
    repo.dispat(["autoversion"]).succeeds();
    assert_eq!(manifest(&repo, "core")["version"], "2.3.0");
    assert_eq!(repo.journal(), ["tool@1.0.1"]);

    let message = plan["diagnostics"][0]["message"].as_str().unwrap();
    let command = message.split('`').find_map(|part| part.strip_prefix("git ")).unwrap();
    repo.git(command.split(' '));
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["tool@1.0.1", "core@2.3.1", "ui@1.0.1"]);
}

#[test]
fn a_consumer_keeps_its_range_for_a_provider_whose_manifest_is_ahead() {
    // No tag shows that 2.3.0 is published, so a range that needs it is refused.
    for (range, status, version) in [(">=0.9.0", 0, "1.0.1"), ("2.3.0", 1, "1.0.0")] {
        let repo = npm(npm(publishing(), "core", "2.3.0", &[]), "ui", "1.0.0", &[("core", range)]);
        let repo = repo.tag("core@1.0.0").tag("ui@1.0.0").commit("fix(ui): a").build();
        repo.dispat(["release"]).exits(status);
        let ui = manifest(&repo, "ui");
        assert_eq!(json!([ui["version"], ui["dependencies"]["core"]]), json!([version, range]));
    }
}

#[test]
fn a_branch_sets_the_channel_and_a_merge_graduates() {
    let repo = with_branches().build();
    repo.git(["switch", "-c", "topic"]);
    repo.commit("feat(ui): a");
    repo.command(["status"]).json().run().succeeds().says("1.0.0 -> 1.1.0");
    for command in ["release", "doctor"] {
        repo.dispat([command]).exits(1).says("is not allowed to release (branches: ");
    }
    for branch in ["next", "main", "main"] {
        repo.git(["switch", "-C", branch]);
        repo.dispat(["release"]).succeeds();
    }
    assert_eq!(repo.journal(), ["ui@1.1.0-beta.0", "ui@1.1.0"]);
}

#[test]
fn a_detached_checkout_stands_for_the_configured_branch() {
    let repo = with_branches().config(json!({ "commit": { "branch": "next" } }));
    let repo = repo.commit("fix(ui): a").build();
    repo.git(["switch", "--detach"]);
    repo.command(["status"]).json().run().succeeds().says("1.0.0 -> 1.0.1-beta.0");
}

#[test]
fn a_version_that_another_branch_has_released_is_refused() {
    let repo = with_branches().commit("feat(ui): a").build();
    repo.dispat(["release"]).succeeds();
    let released = repo.commit_of("ui@1.1.0");
    for branch in ["1.x", "next"] {
        repo.git(["switch", "-c", branch, "ui@1.0.0"]);
        repo.commit("feat(ui): b");
        repo.dispat(["release"]).exits(1).says("ui@1.1.0 has been released from another branch");
    }
    assert_eq!((repo.journal().len(), repo.commit_of("ui@1.1.0")), (1, released));
}

#[test]
fn a_sparse_group_with_one_tag_publishes_only_what_changed() {
    let repo = npm(publishing(), "log", "1.0.0", &[]);
    let repo = npm(npm(repo, "core", "1.2.0", &[("log", "1.0.0")]), "ui", "1.2.0", &[]);
    let repo = repo
        .config(json!({ "tagFormat": "v{version}", "versioning": "fixedSparse" }))
        .stage(
            "publish",
            r#"echo $DISPAT_PACKAGE $DISPAT_OLD_VERSION $DISPAT_TAG >>"$SANDBOX/journal""#,
        )
        .tag("v1.0.0")
        .commit("feat(core, ui): a")
        .tag("v1.2.0")
        .build();
    for (message, range) in [("fix(core): b", "1.0.0"), ("feat(log)^: c", "1.3.0")] {
        repo.commit(message);
        repo.dispat(["release"]).succeeds();
        repo.dispat(["release"]).succeeds();
        assert_eq!(manifest(&repo, "core")["dependencies"]["log"], range);
    }
    assert_eq!(repo.journal(), ["core 1.2.0 v1.2.1", "log 1.0.0 v1.3.0", "core 1.2.1 v1.3.0"]);
    assert!(repo.read("packages/core/CHANGELOG.md").contains("1.0.0 -> 1.3.0"));
}

#[test]
fn neither_a_selection_nor_a_hold_splits_a_shared_tag() {
    let repo = npm(npm(publishing(), "log", "1.0.0", &[]), "core", "1.0.0", &[]);
    let repo = repo
        .config(json!({ "tagFormat": "v{version}", "versioning": "fixedSparse" }))
        .stage("publish", r#"echo $DISPAT_PACKAGE $DISPAT_TAG >>"$SANDBOX/journal""#)
        .tag("v1.0.0")
        .commit("feat(log)!: a")
        .commit("fix(core): b")
        .build();
    for command in ["status", "release"] {
        repo.dispat([command, "--package", "core"]).exits(1).says("the selection leaves out log");
    }
    repo.commit("release(log): wait\n\nRelease-As: none");
    repo.dispat(["release"]).exits(1).says("E199");
    assert_eq!(repo.tags(), ["v1.0.0"]);

    repo.commit("release(log): go\n\nRelease-As: auto");
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.journal(), ["core v2.0.0", "log v2.0.0"]);
}
