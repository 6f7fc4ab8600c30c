//! Releases on stand-ins for the APIs of GitHub and GitLab.

mod checks;
mod drafts;
mod failures;
mod gitlab;
mod tokens;

use serde_json::{Value, json};

use crate::support::forge::{Release, StandIn, TOKEN, TOKEN_VARIABLE};
use crate::support::web::{OK, Reply, WebServer};
use crate::support::{Checkout, Dispat, Monorepo, Outcome, UPLOAD};

const TAG: &str = "ui@0.1.0";

/// Makes the assets `a.bin` and `b.bin`.
const PACK: &str = r#"cd "$SANDBOX"; printf 'A\0\377' >a.bin; printf B >b.bin
echo "DISPAT_EXPORT_GITHUB=$PWD/a.bin $PWD/b.bin $PWD" >>"$DISPAT_OUTPUT""#;
const FILES: [(&str, &[u8]); 2] = [("a.bin", b"A\0\xff"), ("b.bin", b"B")];

fn both() -> [StandIn; 2] {
    [StandIn::github(), StandIn::gitlab()]
}

fn unconfigured() -> Monorepo {
    let repo = Monorepo::new().runs_in_a_folder().package("ui");
    repo.commit("feat(ui): tabs for ${FORGE_KEY}").stage("publish", UPLOAD)
}

fn shop(forge: &StandIn) -> Monorepo {
    unconfigured().config(forge.config())
}

fn for_all() -> Value {
    json!({ "forge": { "allPackages": true } })
}

fn hosted(forge: &StandIn, repo: Monorepo) -> Checkout {
    let repo = repo.build();
    forge.host(repo.origin());
    repo
}

fn release_command(repo: &Checkout) -> Dispat {
    repo.command(["release", "--log-level", "debug"]).json()
}

fn release(repo: &Checkout) -> Outcome {
    let outcome = release_command(repo).env(TOKEN_VARIABLE, TOKEN).run();
    outcome.never_says(TOKEN);
    outcome
}

#[test]
fn an_immutable_release_is_a_draft_until_it_has_its_assets() {
    let forge = StandIn::github();
    forge.state().has_immutable_releases = true;
    let notes =
        json!({ "forge": { "releaseName": "UI $DISPAT_VERSION", "footer": "by $FORGE_KEY" } });
    let repo = hosted(&forge, shop(&forge).pushing().stage("build", PACK).config(notes));
    let run = release(&repo);
    assert_eq!(run.succeeds().event("github release created")["package"], "ui");
    let skipped = run.event("github release asset skipped: invalid DISPAT_EXPORT_GITHUB entry");
    assert_eq!(skipped["reason"], "not a regular file");
    let upload = "POST /releases/1/assets";
    let writes =
        ["POST /releases/generate-notes", "POST /releases", upload, upload, "PATCH /releases/1"];
    assert_eq!(forge.writes(), writes);

    let (made, commit) = (forge.release(TAG), repo.origin().commit_of("main"));
    let body = format!(
        "### Features\n\n- tabs for ${{FORGE_KEY}}\n\n### Release\n\n- commit: {commit}\n- tag: ui@0.1.0\n\nby ***\n"
    );
    assert_eq!([&made.name, &made.body, &made.target], ["UI 0.1.0", &body, &commit]);
    assert!(made.is_immutable && !made.is_draft && !made.is_prerelease);
    assert_eq!(made.files(), FILES);
    assert_eq!(forge.state().latest.as_deref(), Some(TAG));
}

#[test]
fn the_release_of_a_shared_tag_waits_for_the_assets_of_all_its_packages() {
    let forge = StandIn::github();
    forge.state().has_immutable_releases = true;
    let pack = r#"printf $DISPAT_PACKAGE >"$SANDBOX/$DISPAT_PACKAGE.bin"
    echo "DISPAT_EXPORT_GITHUB=$SANDBOX/$DISPAT_PACKAGE.bin" >>"$DISPAT_OUTPUT""#;
    let shared = json!({ "versioning": "fixed", "tagFormat": "v{version}" });
    let repo = shop(&forge).package("cli").pushing().stage("build", pack).config(shared);
    release(&hosted(&forge, repo)).succeeds();
    assert_eq!(forge.release("v0.1.0").files(), [("cli.bin", &b"cli"[..]), ("ui.bin", b"ui")]);
}

#[test]
fn the_tag_goes_on_the_commit_that_was_built_though_the_branch_has_moved_on() {
    let modes = [json!({}), json!({ "push": "tags" })];
    for (forge, commit) in modes.iter().flat_map(|mode| both().map(|forge| (forge, mode))) {
        let repo =
            hosted(&forge, shop(&forge).config(for_all()).config(json!({ "commit": commit })));
        let (built, other) = (repo.commit_of("HEAD"), repo.clone_as("other"));
        other.commit("docs: later");
        other.push();
        release(&repo).succeeds();
        let made = forge.release(TAG);
        assert_eq!([&made.target, &repo.origin().commit_of(TAG)], [&built; 2], "{commit}");
        assert_eq!(made.body.contains("### Release"), *commit != json!({}));
    }
}

#[test]
fn a_backport_does_not_become_the_latest_release() {
    for forge in both() {
        let repo = shop(&forge).tag(TAG).commit("feat(ui): menus").pushing().stage("build", PACK);
        let repo = hosted(&forge, repo);
        release(&repo).succeeds();
        repo.git(["switch", "--create", "0.1.x", TAG]);
        repo.commit("fix(ui): focus");
        repo.git(["push", "origin", "0.1.x"]);
        release(&repo).succeeds();
        assert!(!forge.release("ui@0.1.1").is_draft);
        assert_eq!(forge.state().latest.as_deref(), Some("ui@0.2.0"));
    }
}

#[test]
fn a_release_that_exists_keeps_its_text_and_gets_the_assets_that_it_lacks() {
    for forge in both() {
        let made = Release { tag: TAG.into(), body: "By hand.".into(), ..Release::default() };
        forge.state().releases.push(made);
        let repo = hosted(&forge, shop(&forge).pushing().stage("build", PACK));
        assert_eq!(release(&repo).succeeds().codes(), ["W224"]);
        let made = forge.release(TAG);
        assert_eq!((&*made.body, made.files()), ("By hand.", FILES.into()));
    }
}

#[test]
fn a_package_that_does_not_ask_or_is_on_another_channel_gets_no_release() {
    let forge = StandIn::github();
    let repo = (shop(&forge).package("cli").commit("feat(cli): flags"))
        .config(json!({ "packages": { "cli": { "github": { "allPackages": true, "channels": "*" } } } }))
        .build();
    release(&repo).succeeds().says("no script exported").says("is not in github.channels");
    assert_eq!(forge.calls(), ["GET /", "POST /releases/generate-notes"]);
}

#[test]
fn the_github_key_takes_an_address_that_ends_in_api_v1_for_gitea() {
    let forge = WebServer::start(|request| match request.method.as_str() {
        "GET" if request.target.ends_with("/shop") => OK,
        "GET" => Reply::Json(404, Value::Null),
        _ => Reply::Json(201, json!({ "id": 1 })),
    });
    let github =
        json!({ "apiUrl": format!("{}/api/v1/", forge.url()), "owner": "acme", "repo": "shop" });
    let repo = unconfigured().config(json!({ "github": github })).stage("build", PACK).build();
    repo.command(["release"]).env("GITHUB_TOKEN", TOKEN).run().succeeds();
    let upload = forge.requests().into_iter().rfind(|it| it.method == "POST").unwrap();
    assert_eq!(upload.target, "/api/v1/repos/acme/shop/releases/1/assets?name=b.bin");
    let (_, boundary) = upload.header("content-type").unwrap().split_once("boundary=").unwrap();
    let form = String::from_utf8_lossy(upload.body()).replace(boundary, "X");
    assert!(form.starts_with("--X\r\nContent-Disposition: form-data; name=\"attachment\";"));
    assert!(form.ends_with("\r\n\r\nB\r\n--X--\r\n"), "{form}");
}

#[test]
fn the_release_of_a_shared_tag_does_not_list_a_provider_that_has_failed() {
    let forge = StandIn::github();
    let group =
        json!({ "spaces": { "libs": { "versioning": "fixed", "tagFormat": "v{version}" } } });
    let repo = (shop(&forge).config(for_all()).config(group).package("zeta"))
        .file("tools/gen/source.txt", "")
        .config(json!({ "spaces": { "tools": { "path": "tools" } } }))
        .depends("zeta", &["gen"])
        .stage("build", "[ $DISPAT_PACKAGE != gen ]")
        .commit("feat(gen)^: more")
        .commit("feat(zeta): its own");
    release(&hosted(&forge, repo)).exits(1);
    let body = forge.release("v0.1.0").body;
    assert!(body.contains("its own") && !body.contains("Dependencies"), "{body}");
}
