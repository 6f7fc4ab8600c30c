//! A release is not published before it has its files, its packages and its tag.

use serde_json::{Value, json};

use super::failures::owed;
use super::{FILES, PACK, TAG, both, for_all, hosted, release, shop};
use crate::support::forge::{Fault, StandIn, TOKEN};
use crate::support::{Checkout, Monorepo, UPLOAD};

/// Makes one asset in the package's folder.
const PACK_OWN: &str = r#"printf $DISPAT_PACKAGE >$DISPAT_PACKAGE.bin
echo "DISPAT_EXPORT_GITHUB=$PWD/$DISPAT_PACKAGE.bin" >>"$DISPAT_OUTPUT""#;
const OWN_FILES: [(&str, &[u8]); 2] = [("cli.bin", b"cli"), ("ui.bin", b"ui")];
const SHARED: &str = "v0.1.0";

/// `cli` and `ui` under one tag. `ui` is not published while the sandbox has the file `fail`.
fn sharing(forge: &StandIn, config: Value) -> Monorepo {
    forge.state().has_immutable_releases = true;
    let publish =
        format!(r#"[ $DISPAT_PACKAGE = cli ] || [ ! -e "$SANDBOX/fail" ] || exit 1; {UPLOAD}"#);
    let shared = json!({ "versioning": "fixed", "tagFormat": "v{version}" });
    let repo = shop(forge).package("cli").file(".gitignore", "*.bin").config(shared).config(config);
    repo.stage("publish", &publish)
}

fn pushing() -> Value {
    json!({ "commit": { "enabled": true, "push": true } })
}

fn without_ui(repo: &Checkout) {
    std::fs::write(repo.shared("fail"), "").unwrap();
    release(repo).exits(1).says("E354");
    std::fs::remove_file(repo.shared("fail")).unwrap();
}

fn ledger(repo: &Checkout) -> String {
    repo.origin().git(["show", "refs/dispat/ledger:document"])
}

#[test]
fn the_run_that_finishes_a_shared_tag_gives_its_release_the_files_of_all() {
    for config in [pushing(), json!({ "commit": { "push": "tags" } }), json!({})] {
        for forge in both() {
            let repo = hosted(&forge, sharing(&forge, config.clone()).stage("build", PACK_OWN));
            without_ui(&repo);
            assert!(forge.state().releases.is_empty());
            release(&repo.clone_as("fresh")).succeeds().never_says("W361");
            let made = forge.release(SHARED);
            assert!(!made.is_draft && made.files() == OWN_FILES, "{config}: {made:?}");
        }
    }
}

#[test]
fn a_shared_tag_stays_a_draft_without_the_file_that_an_earlier_publish_has_made() {
    let forge = StandIn::github();
    let publish =
        format!(r#"[ $DISPAT_PACKAGE = cli ] || [ ! -e "$SANDBOX/fail" ] || exit 1; {PACK_OWN}"#);
    let repo = hosted(&forge, sharing(&forge, pushing()).stage("publish", &publish));
    without_ui(&repo);
    let second = release(&repo.clone_as("fresh"));
    second.exits(1).says("did not upload cli.bin, and");
    assert_eq!(second.codes().iter().filter(|code| **code == "E222").count(), 1);
    let made = forge.release(SHARED);
    assert!(made.is_draft && made.files() == [OWN_FILES[1]] && owed(&repo).is_empty());
}

#[test]
fn a_step_leaves_the_release_of_a_shared_tag_to_its_run() {
    let forge = StandIn::github();
    let step = concat!(
        "printf $DISPAT_PACKAGE >$DISPAT_PACKAGE.bin; DISPAT_EXPORT_GITHUB=$PWD/$DISPAT_PACKAGE.bin '",
        env!("CARGO_BIN_EXE_dispat"),
        "' github"
    );
    let repo =
        sharing(&forge, pushing()).config(json!({ "concurrency": 1 })).stage("publish", step);
    let repo = hosted(&forge, repo);
    release(&repo).succeeds();
    let made = forge.release(SHARED);
    assert!(!made.is_draft && made.files() == OWN_FILES, "{made:?}");
    assert_eq!(repo.origin().commit_of(SHARED), repo.commit_of("HEAD"));
}

#[test]
fn without_the_ledger_the_release_still_waits_for_all_packages_of_its_tag() {
    for commit in [pushing(), json!({})] {
        let config = json!({ "state": { "ledger": false }, "concurrency": 1 });
        let repo = |forge: &StandIn| sharing(forge, config.clone()).config(commit.clone());

        let forge = StandIn::github();
        release(&hosted(&forge, repo(&forge).stage("publish", PACK_OWN))).succeeds();
        let made = forge.release(SHARED);
        assert!(!made.is_draft && made.files() == OWN_FILES, "{commit}: {made:?}");

        let forge = StandIn::github();
        without_ui(&hosted(&forge, repo(&forge).stage("build", PACK_OWN)));
        assert!(forge.release(SHARED).is_draft, "{commit}");
    }
}

#[test]
fn the_next_run_uploads_the_files_that_are_still_in_its_checkout() {
    for forge in both() {
        let repo = shop(&forge).pushing().file(".gitignore", "*.bin").stage("build", PACK_OWN);
        let repo = hosted(&forge, repo);
        forge.inject(Fault::Status(400), "POST /releases/*/assets", 1);
        forge.inject(Fault::Status(400), "PUT /packages/generic/*/*/*", 1);
        release(&repo).exits(1);
        assert!(ledger(&repo).contains(r#""files":[{"path":"packages/ui/ui.bin","size":2,"#));

        assert!(release(&repo).succeeds().codes().is_empty());
        let made = forge.release(TAG);
        assert!(!made.is_draft && made.files() == [OWN_FILES[1]] && owed(&repo).is_empty());
    }
}

#[test]
fn a_clone_without_the_files_makes_a_draft_or_on_gitlab_a_release_with_a_warning() {
    let [github, gitlab] = both();
    github.inject(Fault::Status(422), "POST /releases", 1);
    gitlab.inject(Fault::Status(400), "PUT /packages/generic/*/*/*", 1);
    for (forge, code, status) in [(github, "E222", 1), (gitlab, "W361", 0)] {
        let repo = shop(&forge).pushing().file(".gitignore", "*.bin").stage("build", PACK_OWN);
        let repo = hosted(&forge, repo);
        release(&repo).exits(1);
        let fresh = repo.clone_as("fresh");
        release(&fresh).exits(status).says(code).says("ui.bin");
        assert!(release(&fresh).succeeds().codes().is_empty());
        assert_eq!(forge.release(TAG).is_draft, code == "E222");
    }
}

#[test]
fn a_path_with_a_secret_in_it_stays_out_of_the_ledger() {
    let forge = StandIn::github();
    let pack = format!(r#"mkdir "$SANDBOX/$FORGE_KEY"; cd "$SANDBOX/$FORGE_KEY"; {PACK_OWN}"#);
    let repo = hosted(&forge, shop(&forge).pushing().stage("build", &pack));
    forge.inject(Fault::Status(422), "POST /releases", 1);
    release(&repo).exits(1);
    let ledger = ledger(&repo);
    assert!(ledger.contains(r#""assets":["ui.bin"]"#) && !ledger.contains(TOKEN), "{ledger}");
}

#[test]
fn a_release_commit_that_is_not_pushed_keeps_its_release_waiting_for_the_tag() {
    for forge in both() {
        let commits = json!({ "commit": { "enabled": true } });
        let repo = hosted(&forge, shop(&forge).config(commits).stage("build", PACK));
        assert_eq!(release(&repo).succeeds().says("`dispat release` again").codes(), ["W363"]);
        release(&repo).succeeds();
        assert!(forge.state().releases.iter().all(|it| it.is_draft));
        assert!(repo.origin().tags().is_empty());

        repo.git(["push", "--follow-tags", "origin", "main"]);
        std::fs::remove_file(repo.shared("a.bin")).unwrap();
        let fresh = repo.clone_as("fresh");
        fresh.commit("fix(ui): focus");
        fresh.git(["push", "origin", "main"]);
        assert_eq!(release(&fresh).succeeds().event("github release created")["tag"], TAG);
        let (made, commit) = (forge.release(TAG), repo.commit_of("HEAD"));
        assert!(!made.is_draft && made.files() == FILES && made.body.contains(&commit));
        assert_eq!(repo.origin().commit_of(TAG), commit);
        assert_eq!(owed(&repo), ["ui@0.1.1"]);
    }
}

#[test]
fn a_tag_on_the_commit_of_a_script_is_waited_for_too() {
    let forge = StandIn::github();
    let build = "git commit --allow-empty -m 'chore: built'";
    let repo = hosted(&forge, shop(&forge).config(for_all()).stage("build", build));
    release(&repo).succeeds().says("W363");
    release(&repo).succeeds();
    assert!(forge.release(TAG).is_draft && repo.origin().tags().is_empty());
    repo.git(["push", "--follow-tags", "origin", "main"]);
    release(&repo).succeeds();
    assert!(!forge.release(TAG).is_draft);
    assert_eq!(repo.origin().commit_of(TAG), repo.commit_of(TAG));
}

#[test]
fn a_tag_that_a_hook_has_pushed_is_not_waited_for() {
    let forge = StandIn::github();
    let config = json!({
        "commit": { "enabled": true },
        "scripts": { "push": "git push --follow-tags origin main" },
        "run": { "postCommit": "push" },
    });
    let repo = hosted(&forge, shop(&forge).config(for_all()).config(config));
    assert!(release(&repo).succeeds().codes().is_empty());
    assert!(!forge.release(TAG).is_draft);
}
