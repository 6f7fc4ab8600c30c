//! Steps that a script of a running release calls, while that run holds the lease and the lock.

use serde_json::json;

use super::pair;
use crate::support::forge::StandIn;
use crate::support::{Monorepo, UPLOAD};

const DISPAT: &str = concat!("'", env!("CARGO_BIN_EXE_dispat"), "'");

#[test]
fn a_release_finds_all_three_records_made_by_its_own_scripts() {
    let forge = StandIn::github();
    let steps = format!(
        r#"{UPLOAD}; cd "$SANDBOX/repo/packages/docs"; echo DISPAT_EXPORT_GITHUB= >>"$DISPAT_OUTPUT"
        {DISPAT} changelog && {DISPAT} commit --tag --push && {DISPAT} github"#
    );
    let repo = pair().commit("feat(core)^: filter").pushing().stage("publish", &steps);
    let github = json!({ "apiUrl": forge.api_url(), "owner": "acme", "repo": "shop" });
    let repo = repo.config(json!({ "github": github })).build();
    let run = repo.command(["release"]).env("GITHUB_TOKEN", "forge-key-1").json().run();
    assert_eq!(run.succeeds().codes(), ["W226", "W226", "W223", "W223", "W224", "W224"]);
    run.never_says("W228").never_says("W229").never_says("overwritten");

    let origin = repo.origin();
    assert_eq!(origin.tags(), ["app@0.0.1", "core@0.1.0"]);
    for (tag, revision) in [("core@0.1.0", "main~"), ("app@0.0.1", "main")] {
        assert_eq!(origin.commit_of(tag), origin.commit_of(revision));
    }
    assert!(origin.git(["show", "main:packages/app/CHANGELOG.md"]).contains("0.0.0 -> 0.1.0"));
    let made: Vec<_> = forge.state().releases.iter().map(|it| it.tag.clone()).collect();
    assert_eq!(made, ["core@0.1.0", "app@0.0.1"]);
    repo.clone_as("fresh").dispat(["release", "--require-release"]).exits(3);
}

#[test]
fn packages_that_publish_side_by_side_commit_in_turn_and_the_run_pushes_their_aliases() {
    // Each waits for the other, and the hook keeps the first commit open while the second starts.
    let steps = format!(
        r#"echo built >source.txt; touch "$SANDBOX/$DISPAT_PACKAGE"
        until [ -e "$SANDBOX/a" -a -e "$SANDBOX/b" ] || [ ! -d "$SANDBOX" ]; do sleep 0.02; done
        {DISPAT} changelog && {DISPAT} commit --tag"#
    );
    let repo = Monorepo::new()
        .runs_in_a_folder()
        .packages(["a", "b"])
        .commit("feat(a,b): start")
        .pushing();
    let config = json!({ "concurrency": 2, "aliasTags": [{ "format": "{name}-v{major}" }] });
    let repo = repo.stage("publish", &steps).config(config).build();
    repo.write_script(".git/hooks/pre-commit", "sleep 0.2");
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.origin().tags(), ["a-v0", "a@0.1.0", "b-v0", "b@0.1.0"]);
    for name in ["a", "b"] {
        let files = repo.git(["show", "--format=", "--name-only", &format!("{name}-v0^{{}}")]);
        assert_eq!(files, format!("packages/{name}/CHANGELOG.md\npackages/{name}/source.txt"));
    }
}

#[test]
fn a_step_follows_the_version_of_its_run_or_writes_nothing() {
    let repo = pair().build();
    let step = |word, package, tag| {
        let command = repo.command([word]).json().env("DISPAT_PACKAGE", package);
        command.env("DISPAT_NEW_VERSION", "2.0.0").env("DISPAT_TAG", tag).run()
    };
    assert_eq!(step("changelog", "docs", "docs@2.0.0").exits(1).codes(), ["E219"]);
    assert_eq!(step("changelog", "core", "v2.0.0").exits(1).codes(), ["E219"]);
    assert_eq!(repo.git(["status", "--porcelain"]), "");

    let run = step("changelog", "core", "core@2.0.0");
    let drift = &run.succeeds().events_with("code", "W228")[0];
    assert_eq!([&drift["stepPlanned"], &drift["run"]], ["0.1.0", "2.0.0"]);
    assert!(repo.read("packages/core/CHANGELOG.md").contains("## core@2.0.0 ("));
    assert_eq!(step("github", "core", "core@2.0.0").codes(), ["W228", "W229"]);
}
