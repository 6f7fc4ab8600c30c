//! Releases on a stand-in for the API of GitHub.

use serde_json::{Value, json};

use crate::support::web::{OK, Reply, Request, WebServer};
use crate::support::{Checkout, Monorepo, Outcome, UPLOAD};

const TOKEN: &str = "forge-key-1";
const LOOK_UP: &str = "GET /repos/acme/shop/releases/tags/ui%400.1.0";
const CREATE: &str = "POST /repos/acme/shop/releases";

/// Makes the assets `a.bin` and `b.bin`.
const PACK: &str = r#"cd "$SANDBOX"; printf 'A\0\377' >a.bin; printf B >b.bin
echo "DISPAT_EXPORT_GITHUB=$PWD/a.bin $PWD/b.bin $PWD" >>"$DISPAT_OUTPUT""#;

fn shop(api_url: &str) -> Monorepo {
    let repo = Monorepo::new().package("ui").commit("feat(ui): tabs for ${FORGE_KEY}");
    repo.stage("publish", UPLOAD)
        .config(json!({ "github": { "apiUrl": api_url, "tokenEnv": "FORGE_KEY" } }))
}

fn release(repo: &Checkout) -> Outcome {
    let command = repo.command(["release", "--log-level", "debug"]).json();
    let outcome = command.env("GITHUB_REPOSITORY", "acme/shop").env("FORGE_KEY", TOKEN).run();
    outcome.never_says(TOKEN);
    outcome
}

/// A forge with room for one release. `fault` answers in its place, after the forge has acted.
fn github(mut fault: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> WebServer {
    let (mut is_created, mut assets) = (false, Vec::<Value>::new());
    WebServer::start(move |request| {
        let (fault, target) = (fault(request), request.target.as_str());
        let uploads = format!("http://{}/up{{?name,label}}", request.header("host").unwrap());
        let release = json!({ "id": 1, "upload_url": uploads, "assets": assets });
        let reply = match (request.method.as_str(), target.split_once("?name=")) {
            _ if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) => {
                Reply::Json(401, json!({ "message": "Bad credentials" }))
            }
            ("GET", _) if target.ends_with("/shop") => OK,
            ("GET", _) => Reply::Json(if is_created { 200 } else { 404 }, release),
            ("DELETE", _) => {
                assets.retain(|asset| !target.ends_with(&format!("/assets/{}", asset["id"])));
                Reply::Json(204, Value::Null)
            }
            (_, Some((_, name))) if assets.iter().all(|asset| asset["name"] != name) => {
                let state = if fault.is_some() { "starter" } else { "uploaded" };
                assets.push(json!({ "id": assets.len(), "name": name, "state": state }));
                Reply::Json(201, Value::Null)
            }
            (_, None) if !std::mem::replace(&mut is_created, true) => Reply::Json(201, release),
            _ => Reply::Json(422, json!({ "errors": [{ "code": "already_exists" }] })),
        };
        fault.unwrap_or(reply)
    })
}

#[test]
fn a_pushed_release_gets_its_notes_and_its_assets() {
    let forge = github(|_| None);
    let repo = (shop(&format!("{}/", forge.url())).pushing().stage("build", PACK))
        .config(
            json!({ "github": { "releaseName": "UI $DISPAT_VERSION", "footer": "by $FORGE_KEY" } }),
        )
        .build();
    let run = release(&repo);
    assert_eq!(run.succeeds().event("github release created")["package"], "ui");
    let skipped = run.event("github release asset skipped: invalid DISPAT_EXPORT_GITHUB entry");
    assert_eq!(skipped["reason"], "not a regular file");
    let uploads = ["POST /up?name=a.bin", "POST /up?name=b.bin"];
    assert_eq!(forge.calls(), [&["GET /repos/acme/shop", LOOK_UP, CREATE][..], &uploads].concat());

    let commit = repo.origin().commit_of("main");
    let body = format!(
        "### Features\n\n- tabs for ${{FORGE_KEY}}\n\n### Release\n\n- commit: {commit}\n- tag: ui@0.1.0\n\nby ***\n"
    );
    let draft = json!({ "tag_name": "ui@0.1.0", "name": "UI 0.1.0", "body": body, "prerelease": false, "target_commitish": commit });
    assert_eq!(forge.documents(), [draft]);
    let upload = &forge.requests()[3];
    assert_eq!((upload.body(), upload.header("content-length")), (&b"A\0\xff"[..], Some("3")));
}

#[test]
fn a_second_run_finishes_an_upload_that_broke_off() {
    let mut breaks = Some(Reply::HangUp);
    let forge = github(move |request| breaks.take_if(|_| request.target.ends_with("a.bin")));
    let repo = shop(&forge.url())
        .stage("build", PACK)
        .config(json!({ "state": { "ledger": false } }))
        .build();
    let first = release(&repo);
    assert_eq!(first.exits(1).event("release recording failed")["code"], "E222");
    assert_eq!(first.event("github release asset uploaded")["asset"], "b.bin");
    assert_eq!(repo.tags(), ["ui@0.1.0"]);

    // As if the tag had never left that machine.
    repo.git(["tag", "--delete", "ui@0.1.0"]);
    let before = forge.calls().len();
    assert!(release(&repo).succeeds().codes().contains(&"W224".into()));
    let repair = [LOOK_UP, "DELETE /repos/acme/shop/releases/assets/0", "POST /up?name=a.bin"];
    assert_eq!(forge.calls()[before + 1..], repair);
}

#[test]
fn settling_creates_the_release_that_a_dead_run_has_left_out() {
    let forge = github(|_| None);
    let repo = shop(&forge.url()).pushing().stage("build", PACK);
    let repo = repo
        .script("die", "kill -s KILL $PPID")
        .config(json!({ "run": { "afterCommit": "die" } }))
        .build();
    assert_eq!(release(&repo).status.code(), None);
    assert!(!forge.calls().contains(&CREATE.into()));

    let fresh = repo.clone_as("fresh");
    fresh.write("dispat.json", fresh.read("dispat.json").replace("kill -s KILL $PPID", "true"));
    fresh.git(["push", "origin", "--delete", "dispat-release-lock"]);
    assert_eq!(release(&fresh).succeeds().event("github release created")["tag"], "ui@0.1.0");
    assert_eq!(repo.journal(), ["ui@0.1.0"]);
}

#[test]
fn a_rate_limit_an_outage_and_a_lost_answer_still_make_one_release() {
    let outage = Reply::Json(503, Value::Null);
    let mut faults =
        [Some(Reply::Limited), None, Some(outage), None, Some(Reply::HangUp)].into_iter();
    let forge = github(move |_| faults.next().flatten());
    let repo = shop(&forge.url()).config(json!({ "github": { "allPackages": true } })).build();
    release(&repo).succeeds().event("github release created");
    assert_eq!(forge.calls()[2..], [LOOK_UP, LOOK_UP, CREATE, LOOK_UP]);
    let draft = &forge.documents()[0];
    assert!(draft.get("target_commitish").is_none() && !draft.to_string().contains("### Release"));
}

#[test]
fn a_token_that_the_forge_refuses_publishes_nothing_and_no_token_asks_nothing() {
    let forge = github(|_| None);
    let repo =
        shop(&forge.url()).config(json!({ "github": { "owner": "acme", "repo": "shop" } })).build();
    let refused = repo.command(["release"]).env("FORGE_KEY", "expired").run();
    refused.exits(1).says("github verification failed").says("HTTP 401: Bad credentials");
    assert!(repo.journal().is_empty() && repo.origin().lock().is_none());

    repo.dispat(["release"]).succeeds().says("no token found in $FORGE_KEY");
    assert_eq!(forge.calls().len(), 1);
}

#[test]
fn a_package_that_does_not_ask_or_is_on_another_channel_gets_no_release() {
    let forge = github(|_| None);
    let repo = (shop(&forge.url()).package("cli").commit("feat(cli): flags"))
        .config(json!({ "packages": { "cli": { "github": { "allPackages": true, "channels": "*" } } } }))
        .build();
    release(&repo).succeeds().says("no script exported").says("is not in github.channels");
    assert_eq!(forge.calls(), ["GET /repos/acme/shop"]);
}

#[test]
fn gitea_takes_an_asset_as_a_form() {
    let forge = github(|_| None);
    let repo = shop(&format!("{}/api/v1", forge.url())).stage("build", PACK).build();
    release(&repo).succeeds();
    let upload = forge.requests().pop().unwrap();
    assert_eq!(upload.target, "/api/v1/repos/acme/shop/releases/1/assets?name=b.bin");
    let (_, boundary) = upload.header("content-type").unwrap().split_once("boundary=").unwrap();
    let form = String::from_utf8_lossy(upload.body()).replace(boundary, "X");
    assert!(form.starts_with("--X\r\nContent-Disposition: form-data; name=\"attachment\";"));
    assert!(form.ends_with("\r\n\r\nB\r\n--X--\r\n"), "{form}");
}
