//! A token goes only to its own server.

use serde_json::json;

use super::{PACK, TAG, for_all, hosted, release, release_command, shop, unconfigured};
use crate::support::forge::{StandIn, TOKEN};
use crate::support::{Checkout, Outcome};

fn in_actions(repo: &Checkout, own: &StandIn) -> Outcome {
    let command = release_command(repo).env("GITHUB_API_URL", own.api_url());
    command.env("GITHUB_REPOSITORY", "acme/shop").env("GITHUB_TOKEN", TOKEN).run()
}

#[test]
fn a_workflow_releases_on_its_own_server() {
    let forge = StandIn::github();
    let github = json!({ "github": { "owner": "acme", "repo": "shop", "allPackages": true } });
    in_actions(&hosted(&forge, unconfigured().config(github)), &forge).succeeds();
    assert!(!forge.release(TAG).is_draft);
}

#[test]
fn the_token_of_a_workflow_does_not_follow_a_configured_address() {
    let (own, other) = (StandIn::github(), StandIn::github());
    let repo = unconfigured().config(json!({ "github": { "apiUrl": other.api_url() } })).build();
    in_actions(&repo, &own).exits(1).says("E362").says("forge.tokenEnv");
    assert!(other.calls().is_empty() && repo.journal().is_empty());
}

#[test]
fn an_address_without_a_kind_gets_no_token() {
    let forge = StandIn::gitlab();
    let repo = shop(&forge).config(json!({ "forge": { "kind": null } })).build();
    release(&repo).exits(1).says("E362").says("set forge.kind");
    assert!(forge.calls().is_empty());
}

#[test]
fn a_token_that_is_stated_for_two_servers_goes_to_neither() {
    let (own, other) = (StandIn::github(), StandIn::github());
    let forge = json!({ "apiUrl": other.api_url(), "tokenEnv": "FORGE_KEY" });
    let cli = json!({ "packages": { "cli": { "forge": forge } } });
    let repo = shop(&own).package("cli").config(cli).config(for_all()).build();
    release(&repo).exits(1).says("E362").says("one token would go to both");
    repo.command(["doctor"]).env("FORGE_KEY", TOKEN).run().exits(1).says("FAIL  forge: one token");
    repo.command(["github"]).env("FORGE_KEY", TOKEN).run().exits(1).says("one token");
    assert!(own.calls().is_empty() && other.calls().is_empty());
}

#[test]
fn an_upload_does_not_follow_the_forge_to_another_server() {
    let (own, other) = (StandIn::github(), StandIn::github());
    own.state().upload_server = Some(other.api_url());
    release(&shop(&own).stage("build", PACK).build()).exits(1).says("the token is not sent there");
    assert!(other.calls().is_empty() && own.release(TAG).is_draft);
}

#[test]
fn a_package_on_another_server_does_not_inherit_the_token() {
    let (own, other) = (StandIn::github(), StandIn::github());
    let ui = json!({ "packages": { "ui": { "forge": { "kind": "github", "apiUrl": other.api_url() } } } });
    let repo = shop(&own).config(ui.clone()).config(for_all()).build();
    release(&repo).exits(1).says("E362").says("$FORGE_KEY was stated for");
    for command in ["doctor", "github"] {
        let command =
            repo.command([command]).env("FORGE_KEY", TOKEN).env("GITHUB_TOKEN", "forge-key-0");
        command.run().exits(1).says("$FORGE_KEY was stated for");
    }

    let root = json!({ "forge": { "tokenEnv": "GITHUB_TOKEN" } });
    in_actions(&unconfigured().config(root).config(ui).build(), &own).exits(1).says("E362");

    let repo = shop(&own).config(for_all()).build();
    let step = repo.command(["github", "--api-url", &other.api_url()]);
    step.env("FORGE_KEY", TOKEN).run().exits(1).says("$FORGE_KEY was stated for");
    assert!(own.calls().is_empty() && other.calls().is_empty());
}

#[test]
fn the_token_of_the_github_key_does_not_go_to_the_gitlab_of_the_forge_key() {
    let (github, gitlab) = (StandIn::github(), StandIn::gitlab());
    for api_url in [github.api_url().into(), json!(null)] {
        let mut config = gitlab.config();
        config["forge"]["tokenEnv"] = json!(null);
        config["github"] = json!({ "apiUrl": api_url, "tokenEnv": "GH_PAT" });
        let repo = unconfigured().config(config).build();
        let command = || release_command(&repo).env("GH_PAT", "forge-key-0");
        command().run().exits(1).says("E362");
        command().env("GITLAB_TOKEN", TOKEN).run().succeeds();
    }
    let (requests, own) = (gitlab.requests(), format!("Bearer {TOKEN}"));
    assert!(!requests.is_empty() && github.calls().is_empty());
    assert!(requests.iter().all(|it| it.header("authorization") == Some(&own)));
}

#[test]
fn a_token_that_the_root_states_alone_belongs_to_the_first_server_below_it() {
    let (own, other) = (StandIn::github(), StandIn::github());
    let mut config = own.config();
    config["forge"]["tokenEnv"] = json!(null);
    let root = json!({ "forge": { "tokenEnv": "FORGE_KEY", "allPackages": true } });
    let repo =
        || unconfigured().config(root.clone()).config(json!({ "packages": { "ui": config } }));
    release(&hosted(&own, repo())).succeeds();
    assert!(!own.release(TAG).is_draft);

    let repo = repo().build();
    let step = repo.command(["github", "--api-url", &other.api_url()]);
    step.env("FORGE_KEY", TOKEN).run().exits(1).says("$FORGE_KEY was stated for");
    assert!(other.calls().is_empty());
}
