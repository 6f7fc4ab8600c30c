//! What only GitLab has: nested groups, the token of a job, and files in a package registry.

use serde_json::json;

use super::{FILES, PACK, TAG, for_all, hosted, release, release_command, shop, unconfigured};
use crate::support::forge::{Fault, JOB_TOKEN, StandIn, TOKEN};
use crate::support::{Checkout, Outcome};

fn in_a_job(repo: &Checkout, forge: &StandIn, token: &str) -> Outcome {
    let command = release_command(repo).env("CI_API_V4_URL", forge.api_url());
    command.env("CI_PROJECT_PATH", "acme/web/shop").env("CI_JOB_TOKEN", token).run()
}

#[test]
fn a_job_in_a_nested_group_needs_no_settings_and_uploads_before_it_creates() {
    let forge = StandIn::gitlab();
    let repo = hosted(&forge, unconfigured().pushing().stage("build", PACK));
    in_a_job(&repo, &forge, JOB_TOKEN).succeeds().never_says(JOB_TOKEN);
    let uploads = ["a.bin", "b.bin"].map(|name| format!("PUT /packages/generic/ui/0.1.0/{name}"));
    assert_eq!(forge.writes(), ["POST /releases", &uploads[0], &uploads[1], "POST /releases"]);
    let made = forge.release(TAG);
    assert!(made.body.contains("- tabs") && made.files() == FILES);
    assert_eq!(forge.state().releases.len(), 1);
    assert!(forge.requests().iter().all(|it| it.target.contains("/projects/acme%2Fweb%2Fshop/")));
}

#[test]
fn the_token_of_a_job_stops_no_release_that_has_no_use_for_it() {
    let forge = StandIn::gitlab();
    let run = in_a_job(&unconfigured().build(), &forge, "forge-key-0");
    assert_eq!(run.succeeds().codes(), ["W360"]);
}

#[test]
fn names_that_the_registry_refuses_are_respelt() {
    let forge = StandIn::gitlab();
    let pack = r#"cd "$SANDBOX"; printf 1 >'a&b'; printf 2 >'a:b'; printf 3 >c_
    echo "DISPAT_EXPORT_GITHUB=$PWD/a&b $PWD/a:b $PWD/c_" >>"$DISPAT_OUTPUT""#;
    let repo = shop(&forge).stage("build", pack).config(json!({ "tagFormat": "web/v{version}" }));
    release(&hosted(&forge, repo)).succeeds();
    assert_eq!(
        forge.release("web/v0.1.0").files(),
        [("a&b", &b"1"[..]), ("a:b", b"2"), ("c_", b"3")]
    );
}

#[test]
fn the_next_run_links_the_files_that_an_earlier_one_has_uploaded() {
    let forge = StandIn::gitlab();
    forge.inject(Fault::Status(500), "POST /releases", usize::MAX);
    let repo = hosted(&forge, shop(&forge).pushing().stage("build", PACK));
    release(&repo).exits(1);
    forge.heal();
    assert!(release(&repo.clone_as("fresh")).succeeds().codes().is_empty());
    assert_eq!(forge.release(TAG).files(), FILES);
}

#[test]
fn a_token_that_can_only_push_stops_only_a_package_that_asks_for_a_release() {
    let forge = StandIn::gitlab();
    forge.inject(Fault::Status(403), "GET /", usize::MAX);
    let run = |repo: &Checkout, command| {
        let command = repo.command([command]).env("CI_API_V4_URL", forge.api_url());
        command.env("CI_PROJECT_PATH", "acme/shop").env("GITLAB_TOKEN", TOKEN).run()
    };
    let repo = unconfigured().pushing().build();
    run(&repo, "doctor").succeeds().says("note  forge");
    run(&repo, "release").succeeds().says("W360");
    assert_eq!(repo.journal(), [TAG]);

    let stated = unconfigured().stage("build", PACK).build();
    run(&stated, "release").exits(1).says("github verification failed");
    let unforeseen =
        unconfigured().file("packages/ui/pack", PACK).stage("build", "sh pack").build();
    run(&unforeseen, "release").exits(1).says("E360");
    assert!(stated.journal().is_empty() && unforeseen.journal().is_empty());
}

#[test]
fn a_prerelease_takes_the_place_of_a_prerelease_as_the_latest_and_not_of_a_stable_one() {
    let forge = StandIn::gitlab();
    let repo = shop(&forge).config(for_all()).pushing().commit("feat(ui)%beta: menus");
    let repo = hosted(&forge, repo);
    let latest_after = |message: &str| {
        repo.commit(message);
        repo.push();
        release(&repo).succeeds();
        forge.state().latest.clone().unwrap()
    };
    assert_eq!(latest_after("fix(ui)%beta: a"), "ui@0.1.0-beta.0");
    assert_eq!(latest_after("fix(ui)%beta: b"), "ui@0.1.0-beta.1");
    assert_eq!(latest_after("fix(ui)%stable: c"), TAG);
    assert_eq!(latest_after("feat(ui)%beta: d"), TAG);
    assert_eq!(forge.state().releases[3].tag, "ui@0.2.0-beta.0");
}
