//! Servers that check whose address is on each commit and tag.

use serde_json::{Value, json};

use super::{Farm, single};
use crate::support::Repo;

/// Has `server` refuse any new commit or tag with another address, and note the refs that it takes.
fn insist_on(server: &Repo, address: &str) {
    let hook = format!(
        r#"while read old new ref; do
        case $new in *[!0]*) ;; *) continue ;; esac
        for object in $new $(git rev-list $new --not --all); do
            people=$(git cat-file -p $object | sed '/^$/q' | grep -E '^(author|committer|tagger) ')
            if echo "$people" | grep -vF '<{address}>'; then exit 1; fi
        done
        echo $ref >>"$SANDBOX/journal"
    done"#
    );
    server.write_script("hooks/pre-receive", &hook);
}

fn farm(commit: &Value) -> Farm {
    let settings = json!({ "buildOutputs": ["dist"], "runOnly": "worker", "commit": commit });
    let repo = single()
        .runs_on_the_remote()
        .stage("build", "mkdir dist; touch dist/a")
        .stage("publish", "true");
    Farm::on_git(repo.pushing().config(settings))
}

#[test]
fn all_that_a_release_and_its_workers_push_has_the_address_of_the_release_commit() {
    let address = "release@example.invalid";
    for source in ["dispat", "git", "variables"] {
        let mut farm = match source {
            "dispat" => farm(&json!({ "name": "Release Bot", "email": address })),
            _ => farm(&json!({})),
        };
        insist_on(farm.origin(), address);
        insist_on(farm.mailbox.repo(), address);
        let _worker = farm.start("a");
        let mut release = farm.orchestrate(&["release"]);
        if source == "git" {
            farm.git(["config", "user.email", address]);
        } else if source == "variables" {
            release = release.env("GIT_AUTHOR_EMAIL", address).env("GIT_COMMITTER_EMAIL", address);
        }
        release.run().succeeds().never_says("W35");
        let taken = farm.journal().join("\n");
        for name in ["release-lock", "/ledger", "/leases/", "/runs/", "snapshot", "ui@0.1.0"] {
            assert!(taken.contains(name), "{name} is missing from:\n{taken}");
        }
    }
}

#[test]
fn a_worker_with_an_address_of_its_own_answers_under_that() {
    let farm = farm(&json!({}));
    let log = r#"read old new ref; git log -1 --format='%s %ce' $new >>"$SANDBOX/journal"; true"#;
    farm.mailbox.repo().write_script("hooks/pre-receive", log);
    let worker = farm.worker("a", &json!({}));
    let mut config: Value = serde_json::from_str(&farm.read("../a.json")).unwrap();
    config["commit"] = json!({ "email": "worker@example.invalid" });
    farm.write("../a.json", config.to_string());
    let _worker = super::started(worker);
    let link = format!("--worker=a={}", farm.mailbox.endpoint());
    farm.orchestrate(&["release", &link]).run().succeeds();
    let own = farm.git(["config", "user.email"]);
    for message in ["claim worker@example.invalid".to_owned(), format!("go {own}")] {
        assert!(farm.journal().contains(&message), "{:?}", farm.journal());
    }
}

#[test]
fn without_any_identity_a_named_lock_is_still_taken() {
    let repo = single().runs_on_the_remote().build();
    std::fs::remove_file(repo.sandbox().home().join(".gitconfig")).unwrap();
    insist_on(repo.origin(), "dispat@localhost");
    repo.dispat(["lock", "run", "deploy", "--", "true"]).succeeds();
    assert!(!repo.journal().is_empty());
}
