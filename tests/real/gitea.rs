//! Gitea, over HTTPS with a token: the lock, the ledger, a mailbox, a protected branch and releases.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{SECRET, worker};
use crate::support::gitea::Gitea;
use crate::support::s3_proxy::{Fate, S3Proxy};
use crate::support::{Checkout, Dispat, Monorepo, Running, UPLOAD, wait_until};

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_pool_releases_to_a_protected_branch_with_assets() {
    let repo = Checkout::empty();
    let gitea = Gitea::start(repo.sandbox(), "https");
    let (origin, mailbox) = (gitea.repository("shop"), gitea.repository("mailbox"));
    repo.git(["remote", "set-url", "origin", &origin]);
    let publish =
        format!(r#"{UPLOAD}; echo "DISPAT_EXPORT_GITHUB=$PWD/dist/ui.txt" >>"$DISPAT_OUTPUT""#);
    let config = json!({
        "github": { "owner": "acme", "repo": "shop", "apiUrl": format!("{}/api/v1", gitea.url) },
        "execution": { "secretEnv": SECRET.0, "workers": [{ "name": "w1", "endpoint": mailbox }] },
        "runOnly": ["worker", "orchestrator"],
        "buildOutputs": ["dist"],
    });
    let monorepo =
        Monorepo::new().package("ui").file(".gitignore", "dist").pushing().config(config);
    let monorepo = monorepo
        .stage("build", "mkdir dist; echo $DISPAT_TAG on $DISPAT_EXECUTION_NODE >dist/ui.txt");
    monorepo.stage("publish", &publish).commit("feat(ui): tabs").write_history(&repo);
    repo.push();
    let start = |repo: &Checkout, command| {
        let command =
            repo.command([command]).env(SECRET.0, SECRET.1).env("GITHUB_TOKEN", &gitea.token);
        command.env("SSL_CERT_FILE", repo.shared("gitea/cert.pem")).spawn()
    };
    let finish = |running: Running| {
        let run = running.wait();
        run.never_says(&gitea.token).never_says("W350").never_says("W244");
        run
    };
    let dispat = |repo: &Checkout, command| finish(start(repo, command));
    // The first branch of an empty repository becomes its default one, and stays. Gitea sees to that
    // some time after the push, so the probe is answered only then.
    let doctor = start(&repo, "doctor");
    wait_until("the mailbox has a default branch", || {
        let default = &gitea.api("repos/acme/mailbox", None)["default_branch"];
        default.as_str().is_some_and(|branch| branch.starts_with("dispat-worker-"))
    });
    let _worker = worker(&repo, &mailbox);
    finish(doctor).succeeds().says("ok    worker w1").says("default branch");
    let first_branch = repo.git(["ls-remote", "--heads", &mailbox]);
    dispat(&repo, "doctor").succeeds().says("ok    forge").never_says("default branch");
    dispat(&repo, "release").succeeds();
    let release = gitea.api("repos/acme/shop/releases/tags/ui@0.1.0", None);
    assert!(release["body"].as_str().unwrap().contains("- tabs"));
    let asset = release["assets"][0]["browser_download_url"].as_str().unwrap();
    assert_eq!(gitea.request(asset, None), "ui@0.1.0 on w1");

    repo.commit("fix(ui): focus");
    repo.push();
    let source = repo.commit_of("HEAD");
    gitea.api("repos/acme/shop/branch_protections", Some(&json!({ "rule_name": "main" })));
    dispat(&repo, "doctor").exits(1).says("FAIL  direct push to the branch");
    dispat(&repo, "release").exits(1).says("E361").says("review: true");
    assert_eq!(repo.journal(), ["ui@0.1.0"]);
    let unchecked = r#""forge": {"checkPush": false}, "github""#;
    repo.write("dispat.json", repo.read("dispat.json").replace(r#""github""#, unchecked));
    dispat(&repo, "release").exits(1).says("E224").says("protected branch");
    repo.git(["reset", "--hard", &source]);
    repo.git(["tag", "--delete", "ui@0.1.1"]);
    repo.write(
        "dispat.json",
        repo.read("dispat.json").replace(r#""push": true"#, r#""push": "tags""#),
    );
    dispat(&repo, "release").succeeds().says("W352");

    assert_eq!(repo.journal(), ["ui@0.1.0", "ui@0.1.1"]);
    let refs = repo.git(["ls-remote", "origin"]);
    assert!(refs.contains(&format!("{source}\trefs/tags/ui@0.1.1")), "{refs}");
    assert!(refs.contains("refs/dispat/ledger") && !refs.contains("release-lock"), "{refs}");
    let releases = gitea.api("repos/acme/shop/releases", None);
    assert_eq!(releases.as_array().unwrap().len(), 2);
    // The first run has left a draft with its file, for a commit that never arrived.
    let finished = gitea.api("repos/acme/shop/releases/tags/ui@0.1.1", None);
    assert!(finished["draft"] == false && finished["body"].as_str().unwrap().contains(&source));
    assert_eq!(finished["assets"][0]["name"], "ui.txt");
    assert_eq!(repo.git(["ls-remote", "--heads", &mailbox]), first_branch);
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_workflow_checks_its_token_and_makes_the_release_of_a_dead_run() {
    let repo = Checkout::empty();
    let gitea = Gitea::start(repo.sandbox(), "http");
    let origin = gitea.repository("shop");
    repo.git(["remote", "set-url", "origin", &origin]);
    let config = json!({
        "tagFormat": "web/{name}@{version}",
        "forge": { "allPackages": true },
        "scripts": { "die": r#"[ -z "$DIE" ] || kill -s KILL $PPID"# },
        "run": { "afterPush": "die" },
    });
    let monorepo = Monorepo::new().package("ui").pushing().config(config).stage("publish", UPLOAD);
    monorepo.commit("feat(ui): tabs").write_history(&repo);
    repo.push();
    let release = |token: &str| {
        let command = repo.command(["release"]).env("GITEA_ACTIONS", "true");
        let command = command.env("GITHUB_API_URL", format!("{}/api/v1", gitea.url));
        command.env("GITHUB_REPOSITORY", "acme/shop").env("GITEA_TOKEN", token)
    };
    release(&gitea.token_for("read:repository")).run().exits(1).says("E360");
    assert!(repo.journal().is_empty());

    assert_eq!(release(&gitea.token).env("DIE", "1").run().status.code(), None);
    assert_eq!(gitea.api("repos/acme/shop/releases", None), json!([]));
    repo.git(["push", "origin", "--delete", "dispat-release-lock"]);
    release(&gitea.token).json().run().succeeds().says("github release created");
    release(&gitea.token).json().run().succeeds().never_says("github release");
    let releases = gitea.api("repos/acme/shop/releases", None);
    assert_eq!(releases.as_array().unwrap().len(), 1);
    assert!(releases[0]["tag_name"] == "web/ui@0.1.0" && releases[0]["draft"] == false);
    assert_eq!(repo.journal().len(), 1);
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_release_without_a_push_tags_the_commit_that_was_built() {
    let (repo, gitea) = hosted(json!({}));
    let built = repo.commit_of("HEAD");
    repo.commit("docs: later");
    repo.push();
    repo.git(["reset", "--hard", &built]);

    repo.command(["release"]).env("GITEA_TOKEN", &gitea.token).run().succeeds();
    let release = gitea.api("repos/acme/shop/releases/tags/ui@0.1.0", None);
    assert!(release["draft"] == false && release["assets"][0]["name"] == "ui.txt");
    assert_eq!(gitea.api("repos/acme/shop/tags/ui@0.1.0", None)["commit"]["sha"], built);
}

/// A checkout of `ui`, whose build makes an asset, with its origin and its releases on a Gitea.
fn hosted(config: Value) -> (Checkout, Gitea) {
    let repo = Checkout::empty();
    let gitea = Gitea::start(repo.sandbox(), "http");
    repo.git(["remote", "set-url", "origin", &gitea.repository("shop")]);
    let url = format!("{}/api/v1", gitea.url);
    let forge = json!({ "kind": "gitea", "apiUrl": url, "owner": "acme", "repo": "shop" });
    let pack = r#"echo built >"$SANDBOX/ui.txt"; echo "DISPAT_EXPORT_GITHUB=$SANDBOX/ui.txt" >>"$DISPAT_OUTPUT""#;
    let monorepo = Monorepo::new().package("ui").config(json!({ "forge": forge })).config(config);
    monorepo.stage("build", pack).commit("feat(ui): tabs").write_history(&repo);
    repo.push();
    (repo, gitea)
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_release_commit_that_is_pushed_later_gets_the_tag_and_the_release() {
    let (repo, gitea) = hosted(json!({ "commit": { "enabled": true } }));
    let release = || repo.command(["release"]).env("GITEA_TOKEN", &gitea.token).run();
    let made = || gitea.api("repos/acme/shop/releases/tags/ui@0.1.0", None);
    release().succeeds().says("W363");
    assert!(made()["draft"] == true && repo.git(["ls-remote", "--tags", "origin"]).is_empty());

    repo.git(["push", "--follow-tags", "origin", "main"]);
    release().succeeds();
    assert!(made()["draft"] == false && made()["assets"][0]["name"] == "ui.txt");
    let tag = gitea.api("repos/acme/shop/tags/ui@0.1.0", None);
    assert_eq!(tag["commit"]["sha"], repo.commit_of("HEAD"));
}

const RELEASES: &str = "repos/acme/shop/releases";

/// `ui` 0.1.0 and 0.2.0 are released, and the branch that is checked out has a fix for 0.1.
fn with_a_backport_due() -> (Checkout, Gitea) {
    let (repo, gitea) = hosted(json!({ "commit": { "enabled": true, "push": true } }));
    releasing(&repo, &gitea).run().succeeds();
    repo.commit("feat(ui): menus");
    repo.push();
    releasing(&repo, &gitea).run().succeeds();
    repo.git(["switch", "--create", "0.1.x", "ui@0.1.0"]);
    repo.commit("fix(ui): focus");
    repo.git(["push", "origin", "0.1.x"]);
    (repo, gitea)
}

fn releasing(repo: &Checkout, gitea: &Gitea) -> Dispat {
    repo.command(["release"]).env("GITEA_TOKEN", &gitea.token)
}

/// Checks that the backport is published, and that the latest release is still all that it was `before`.
#[track_caller]
fn assert_latest_is_kept(gitea: &Gitea, before: &Value) {
    let backport = gitea.api(&format!("{RELEASES}/tags/ui@0.1.1"), None);
    assert!(backport["draft"] == false && backport["prerelease"] == false, "{backport}");
    let latest = gitea.api(&format!("{RELEASES}/latest"), None);
    assert_eq!(latest["tag_name"], "ui@0.2.0");
    for key in ["id", "name", "body", "target_commitish", "assets"] {
        assert_eq!(latest[key], before[key], "{key}");
    }
    let asset = latest["assets"][0]["browser_download_url"].as_str().unwrap();
    assert_eq!(gitea.request(asset, None), "built");
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_backport_does_not_become_the_latest_release() {
    let (repo, gitea) = with_a_backport_due();
    let before = gitea.api(&format!("{RELEASES}/latest"), None);
    let draft = json!({ "tag_name": "ui@0.3.0", "name": "next", "body": "Soon.", "draft": true });
    gitea.api(RELEASES, Some(&draft));
    releasing(&repo, &gitea).run().succeeds();
    assert_latest_is_kept(&gitea, &before);
    assert_eq!(gitea.api(&format!("{RELEASES}/tags/ui@0.3.0"), None)["draft"], true);
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn the_latest_release_comes_back_after_a_kill_while_it_is_hidden() {
    let (repo, gitea) = with_a_backport_due();
    let before = gitea.api(&format!("{RELEASES}/latest"), None);
    let path = format!("{RELEASES}/{}", before["id"]);

    // The proxy passes on the edit that hides the release, and never the one that would publish it.
    let proxy = S3Proxy::start(gitea.url.trim_start_matches("http://").parse().unwrap());
    let (edits, killed) = (AtomicUsize::new(0), Arc::new(OnceLock::new()));
    let (target, is_killed) = (format!("/api/v1/{path}"), Arc::clone(&killed));
    proxy.obey(move |request| {
        let is_edit = request.method == "PATCH" && request.target == target;
        if is_edit && edits.fetch_add(1, Ordering::SeqCst) > 0 {
            is_killed.wait();
            return Fate::Fail(503, "too late");
        }
        Fate::Pass
    });
    let proxied = format!("http://{}", proxy.address);
    repo.write("dispat.json", repo.read("dispat.json").replace(&gitea.url, &proxied));
    let mut run = releasing(&repo, &gitea).spawn();
    wait_until("the latest release is hidden", || gitea.api(&path, None)["draft"] == true);
    run.signal(Signal::KILL);
    assert_eq!(run.wait().status.code(), None);
    killed.set(()).unwrap();

    repo.git(["push", "origin", "--delete", "dispat-release-lock"]);
    repo.git(["switch", "--discard-changes", "main"]);
    releasing(&repo, &gitea).run().succeeds();
    assert_latest_is_kept(&gitea, &before);
}
