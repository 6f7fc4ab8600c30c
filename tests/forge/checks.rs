//! What a forge is asked before anything is published.

use serde_json::{Value, json};

use super::{PACK, TAG, both, for_all, hosted, release, release_command, shop};
use crate::support::forge::{Fault, READ_ONLY_TOKEN, StandIn, TOKEN, TOKEN_VARIABLE};
use crate::support::git_server::GitServer;
use crate::support::{Checkout, Monorepo, Outcome};

fn with_token(repo: &Checkout, arguments: &[&str], token: &str) -> Outcome {
    repo.command(arguments).env(TOKEN_VARIABLE, token).run()
}

/// Has `repo` reach its origin over HTTP as `acme/shop`, with `login` for a password.
fn served(forge: &StandIn, repo: Monorepo, login: &str) -> (Checkout, GitServer) {
    let repo = hosted(forge, repo);
    let server = GitServer::start(repo.origin().root());
    repo.git(["remote", "set-url", "origin", &server.url_as_on_a_forge()]);
    repo.git(["config", "http.extraHeader", &format!("Authorization: Bearer {login}")]);
    (repo, server)
}

#[test]
fn a_token_that_the_forge_refuses_publishes_nothing_and_no_token_asks_nothing() {
    let forge = StandIn::github();
    let repo = shop(&forge).build();
    let refused = with_token(&repo, &["release"], "expired");
    refused.exits(1).says("github verification failed").says("HTTP 401: Bad credentials");
    assert!(repo.journal().is_empty() && repo.origin().lock().is_none());

    repo.dispat(["release"]).succeeds().says("no token found in $FORGE_KEY");
    assert_eq!(forge.calls().len(), 1);
}

#[test]
fn a_token_that_cannot_write_is_found_before_publishing() {
    for (forge, asking) in
        both().into_iter().zip([for_all(), json!({ "flow": { "build": "pack" } })])
    {
        let repo = hosted(&forge, shop(&forge).script("pack", PACK).config(asking));
        with_token(&repo, &["release"], READ_ONLY_TOKEN).exits(1).says("E360").says("HTTP 403");
        with_token(&repo, &["doctor"], READ_ONLY_TOKEN).exits(1).says("FAIL  forge: the token");
        let rehearsal = with_token(&repo, &["release", "--dry-run"], READ_ONLY_TOKEN);
        rehearsal.succeeds().says("a release would be refused");
        with_token(&repo, &["doctor"], TOKEN).succeeds().says("ok    forge");
        assert!(repo.journal().is_empty() && repo.origin().tags().is_empty());
        assert!(forge.state().releases.is_empty());
    }
}

#[test]
fn a_token_that_cannot_write_stops_only_the_package_whose_build_asks_for_a_release() {
    let forge = StandIn::github();
    let repo = shop(&forge).package("cli").commit("feat(cli): flags");
    let repo = repo.file("packages/ui/build.sh", PACK).file("packages/cli/build.sh", "");
    let repo = repo.stage("build", "sh build.sh").build();
    let run = release_command(&repo).env(TOKEN_VARIABLE, READ_ONLY_TOKEN).run();
    run.exits(1).says("W360").says("E360");
    assert_eq!(repo.journal(), ["cli@0.1.0"]);
}

#[test]
fn a_run_with_nothing_to_release_does_not_ask_whether_it_may_write() {
    let forge = StandIn::github();
    let repo = shop(&forge).config(for_all()).tag(TAG).build();
    with_token(&repo, &["release"], READ_ONLY_TOKEN).succeeds();
    assert_eq!(forge.calls(), ["GET /"]);
}

#[test]
fn a_branch_that_takes_no_push_is_found_before_publishing() {
    let [github, gitlab] = both();
    github.state().ruleset = Some((vec!["deletion", "pull_request"], "never"));
    gitlab.state().protection = Some(false.into());
    for forge in [github, gitlab] {
        let (repo, _server) = served(&forge, shop(&forge).pushing(), TOKEN);
        release(&repo).exits(1).says("E361").says("review: true").says("commit.push: tags");
        with_token(&repo, &["doctor"], TOKEN).exits(1).says("FAIL  direct push to the branch");
        assert!(repo.journal().is_empty());

        let tags_only = repo.read("dispat.json").replace(r#""push": true"#, r#""push": "tags""#);
        repo.write("dispat.json", tags_only);
        assert!(release(&repo).succeeds().codes().is_empty());
    }
}

#[test]
fn only_a_definite_no_from_github_fails_the_check() {
    let forge = StandIn::github();
    let (repo, _server) = served(&forge, shop(&forge).pushing(), TOKEN);
    let verdict = |ruleset, protection: Option<&Value>, is_admin| {
        let mut state = forge.state();
        (state.ruleset, state.protection, state.is_admin) =
            (ruleset, protection.cloned(), is_admin);
        drop(state);
        let doctor = with_token(&repo, &["doctor"], TOKEN);
        let line = doctor.stdout.lines().find(|line| line.contains("direct push to the branch"));
        line.unwrap().split(' ').next().unwrap().to_owned()
    };
    assert_eq!(verdict(Some((vec!["non_fast_forward"], "never")), None, false), "ok");
    assert_eq!(verdict(Some((vec!["pull_request"], "always")), None, false), "ok");
    assert_eq!(verdict(Some((vec!["update"], "pull_requests_only")), None, false), "FAIL");

    let checks = json!({ "required_status_checks": { "contexts": ["ci"] } });
    assert_eq!(verdict(None, Some(&checks), false), "FAIL");
    assert_eq!(verdict(None, Some(&checks), true), "ok");
    let mut reviews =
        json!({ "required_pull_request_reviews": {}, "enforce_admins": { "enabled": true } });
    assert_eq!(verdict(None, Some(&reviews), false), "note");
    assert_eq!(verdict(None, Some(&reviews), true), "FAIL");
    reviews["required_pull_request_reviews"]["bypass_pull_request_allowances"] =
        json!({ "users": [{ "login": "bot" }] });
    assert_eq!(verdict(None, Some(&reviews), true), "note");

    forge.inject(Fault::Status(400), "GET /rules/branches/*", usize::MAX);
    assert!(release(&repo).succeeds().codes().is_empty());
}

#[test]
fn git_with_other_credentials_is_warned_and_not_refused() {
    let forge = StandIn::github();
    forge.state().ruleset = Some((vec!["pull_request"], "never"));
    let (repo, _server) = served(&forge, shop(&forge).pushing(), "forge-key-of-a-bot");
    assert_eq!(release(&repo).succeeds().codes(), ["W362"]);

    repo.commit("fix(ui): focus");
    repo.git(["config", "--unset", "http.extraHeader"]);
    let helper = format!("!f() {{ echo username=ci; echo password=${TOKEN_VARIABLE}; }}; f");
    repo.git(["config", "credential.helper", &helper]);
    release(&repo).exits(1).says("E361");

    let unchecked = repo.read("dispat.json").replace(r#""kind""#, r#""checkPush": false, "kind""#);
    repo.write("dispat.json", unchecked);
    assert!(release(&repo).succeeds().codes().is_empty());
}

#[test]
fn a_forge_that_is_down_fails_a_dry_run_only_if_a_release_is_due_there() {
    let forge = StandIn::github();
    forge.inject(Fault::Status(501), "GET /", usize::MAX);
    let (repo, asking) = (shop(&forge).build(), shop(&forge).config(for_all()).build());
    with_token(&repo, &["release", "--dry-run"], TOKEN).succeeds().says("would be refused");
    with_token(&repo, &["release"], TOKEN).exits(1).says("github verification failed");
    with_token(&asking, &["release", "--dry-run"], TOKEN).exits(1).says("HTTP 501");
}
