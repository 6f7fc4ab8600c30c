//! Files with secrets reach neither the remote nor a mailbox.

use serde_json::json;

use super::mailbox::everything_in;
use super::{Farm, lines, single};
use crate::support::Monorepo;

/// Only in `.env`, under a name that does not give it away.
const IN_ENV_FILE: &str = "planted-in-the-env-file";
/// Known by the name of its variable.
const KNOWN: &str = "planted-in-a-variable";
/// Only in files that git does not track.
const UNKNOWN: &str = "planted-in-an-untracked-file";

#[track_caller]
fn assert_no_secret(objects: &str) {
    assert!(objects.contains("committer") || objects.contains("preflight"), "nothing has arrived");
    for secret in [IN_ENV_FILE, KNOWN, UNKNOWN] {
        assert!(!objects.contains(secret), "{secret} has been sent");
    }
}

fn on_worker(repo: Monorepo) -> Monorepo {
    repo.config(json!({ "runOnly": ["worker", "orchestrator"] }))
}

/// A package whose scripts spread secrets, and whose `commit.include` asks for two of those files.
fn leaky() -> Farm {
    let spread = r#"echo "$NPM_TOKEN" | tee -a source.txt >made.txt; echo more >>example.txt
        cp .npmrc .netrc; echo 1 >stamp.txt"#;
    let farm = Farm::new(
        (single().runs_on_the_remote().pushing().stage("beforeAll", spread))
            .stage("build", r#"echo $(ls -A . && cat example.txt source.txt) >>"$SANDBOX/journal""#)
            .file("packages/ui/example.txt", "committed-on-purpose\n")
            .config(json!({ "commit": { "include": [".env", "packages/ui/made.txt"] } })),
    );
    let variables =
        format!("DATABASE={IN_ENV_FILE}\nNPM_TOKEN={KNOWN}\nDEMO_TOKEN=committed-on-purpose\n");
    farm.write(".env", variables);
    farm.write("packages/ui/.npmrc", UNKNOWN);
    farm.write("packages/ui/credentials.json", UNKNOWN);
    farm
}

#[test]
fn no_secret_is_committed() {
    let farm = leaky();
    let run = farm.release();
    let withheld = lines(run.succeeds(), "a file is withheld from the commit", &["code", "file"]);
    assert_eq!(withheld, ["W345 .env", "W345 packages/ui/made.txt", "W345 packages/ui/source.txt"]);
    let committed = farm.origin().git(["show", "--format=", "--name-only", "main"]);
    assert_eq!(committed, "packages/ui/CHANGELOG.md\npackages/ui/example.txt");
    assert_no_secret(&everything_in(farm.origin()));
}

#[test]
fn no_secret_is_sent_to_a_worker() {
    let mut farm = leaky();
    let _worker = farm.start("a");
    let run = farm.release();
    let withheld = lines(run.succeeds(), "a file is withheld from the mailbox", &["file"]);
    assert_eq!(withheld, [".env", "packages/ui/made.txt", "packages/ui/source.txt"]);
    let kept = ["packages/ui/.netrc", "packages/ui/.npmrc", "packages/ui/credentials.json"];
    assert_eq!(run.event("untracked files are not sent to the workers")["files"], json!(kept));
    assert_eq!(farm.journal(), ["example.txt source.txt stamp.txt committed-on-purpose more"]);
    assert_no_secret(&everything_in(farm.origin()));
    assert_no_secret(&farm.mailbox.everything());
}

#[test]
fn a_tracked_environment_file_is_not_sent_and_a_file_that_an_earlier_run_made_is() {
    let build = r#"test ! -e ../../.env && test -e stamp.txt && test -e "$SANDBOX/mended""#;
    let repo = on_worker(single().stage("beforeAll", "touch stamp.txt").stage("build", build));
    let mut farm = Farm::new(repo.file(".env", &format!("DATABASE={IN_ENV_FILE}\n")));
    let _worker = farm.start("a");
    farm.release().exits(1);
    farm.write("../mended", "");
    farm.release().succeeds().says("W345");
    assert_no_secret(&farm.mailbox.everything());
}

#[test]
fn neither_the_secrets_nor_the_leftovers_of_an_earlier_run_are_sent() {
    let spread = r#"echo "$NPM_TOKEN" | tee -a source.txt >>made.txt; test -e "$SANDBOX/mended" && exit
        echo stale | tee old.txt staged.txt >new.txt; git add staged.txt"#;
    let build = r#"test -e "$SANDBOX/mended" && echo $(ls && cat old.txt) >>"$SANDBOX/journal""#;
    let repo = on_worker(single().stage("beforeAll", spread).stage("build", build));
    let mut farm = Farm::new(repo.file("packages/ui/old.txt", "committed"));
    let _worker = farm.start("a");
    farm.orchestrate(&["release"]).env("NPM_TOKEN", KNOWN).run().exits(1);
    farm.write("../mended", "");
    let run = farm.release();
    let withheld = lines(run.succeeds(), "a file is withheld from the mailbox", &["file"]);
    assert_eq!(withheld, ["packages/ui/made.txt", "packages/ui/source.txt"]);
    let left = ["packages/ui/new.txt", "packages/ui/old.txt", "packages/ui/staged.txt"];
    let event = run.event("what an earlier run has left is not sent to the workers");
    assert_eq!(event["files"], json!(left));
    assert_eq!(farm.journal(), ["old.txt source.txt committed"]);
    assert_no_secret(&farm.mailbox.everything());
}

#[test]
fn outputs_with_a_secret_fail_their_task_on_either_node() {
    let build = r#"mkdir dist; echo fine >dist/a.js; echo "$NPM_TOKEN" >dist/b.js"#;
    for node in ["worker", "orchestrator"] {
        let settings = json!({ "buildOutputs": ["dist"], "runOnly": [node, "orchestrator"] });
        let mut farm = Farm::new(single().stage("build", build).config(settings));
        farm.links.push(format!("--worker=a={}", farm.mailbox.endpoint()));
        let _worker = super::started(farm.worker("a", &json!({})).env("NPM_TOKEN", KNOWN));
        let run = farm.orchestrate(&["release"]).env("NPM_TOKEN", KNOWN).run();
        run.exits(1).says("dist/b.js may not go to a mailbox");
        assert!(farm.tags().is_empty());
        assert_no_secret(&farm.mailbox.everything());
    }
}

#[test]
fn the_search_of_these_tests_sees_into_the_source_and_the_outputs() {
    let repo = single().file("packages/ui/a", &"in-the-source ".repeat(99));
    let repo = repo.stage("build", "mkdir dist; sed s/source/outputs/g a >dist/a");
    let mut farm = Farm::new(on_worker(repo).config(json!({ "buildOutputs": ["dist"] })));
    let _worker = farm.start("a");
    farm.release().succeeds();
    let sent = farm.mailbox.everything();
    assert_eq!(["in-the-source", "in-the-outputs"].map(|it| sent.matches(it).count()), [99, 99]);
}

#[test]
fn outputs_may_hold_a_committed_secret_and_no_environment_file() {
    let settings = json!({ "buildOutputs": ["docs"], "runOnly": "orchestrator" });
    let repo =
        single().stage("build", "true").file("packages/ui/docs/a.md", "committed-on-purpose");
    let mut farm = Farm::new(repo.config(settings));
    let _worker = farm.start("a");
    farm.write("packages/ui/docs/ci.env", format!("DATABASE={IN_ENV_FILE}\n"));
    let run = farm.orchestrate(&["release", "--env-file", "packages/ui/docs/ci.env"]).run();
    run.exits(1).says("docs/ci.env may not go to a mailbox");
    farm.orchestrate(&["release"]).env("DEMO_TOKEN", "committed-on-purpose").run().succeeds();
}

#[test]
fn a_build_does_not_go_ahead_without_the_manifest_that_has_its_version() {
    let repo = on_worker(single().stage("build", "true"))
        .file("packages/ui/package.json", r#"{ "name": "ui", "version": "0.0.0", "key": "KEY" }"#)
        .stage("postVersion", r#"sed -i "s/KEY/$NPM_TOKEN/" package.json"#)
        .config(json!({ "autoVersion": { "enabled": true } }));
    let mut farm = Farm::new(repo);
    let _worker = farm.start("a");
    let run = farm.orchestrate(&["release"]).env("NPM_TOKEN", KNOWN).run();
    run.exits(1).says("the workers need the versions in packages/ui/package.json");
    assert_no_secret(&farm.mailbox.everything());
}
