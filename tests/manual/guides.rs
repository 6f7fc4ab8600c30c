//! Each guide is followed from top to bottom, with the real dispat, git and npm.
//!
//! [`page`] says how a guide is written. Its outputs are compared with the real ones, and each test
//! also checks what the guide promises. The registry and the forge are stand-ins on loopback.

mod output;
mod page;
mod reader;
mod registry;
mod shop;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::json;

use self::reader::Reader;
use self::shop::Shop;
use crate::support::forge::{StandIn, TOKEN};
use crate::support::{Repo, wait_until};

fn path_of(guide: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/guides/{guide}.md"))
}

#[test]
fn no_guide_shows_a_command_that_is_not_run() {
    for guide in ["first-release", "migrating", "review", "prereleases", "workers", "recovery"] {
        let steps = page::steps(&fs::read_to_string(path_of(guide)).unwrap());
        assert!(steps.as_ref().is_ok_and(|steps| !steps.is_empty()), "{guide}.md: {steps:?}");
    }
}

#[test]
#[ignore = "needs npm"]
fn a_first_release() {
    let shop = Shop::new();
    let mut reader = Reader::open("first-release", &shop);
    reader.read_until("nothing is published yet");
    shop.has_released(&[]);
    assert_eq!(shop.repo.git(["status", "--porcelain"]), "");

    reader.read_to_end();
    shop.has_released(&["@acme/core@1.1.0", "@acme/ui@1.0.1"]);
    let ui = shop.registry.package("@acme/ui");
    assert_eq!(ui["versions"]["1.0.1"]["dependencies"], json!({ "@acme/core": "^1.1.0" }));
    let changelog = shop.repo.origin().git(["show", "main:packages/core/CHANGELOG.md"]);
    assert!(changelog.contains("add retries"), "{changelog}");
    reader.close();
}

#[test]
#[ignore = "needs npm"]
fn moving_from_another_tool() {
    let shop = Shop::new();
    let lerna = r#"{
  "version": "independent",
  "ignoreChanges": ["**/*.md"],
  "command": {
    "version": { "conventionalCommits": true, "allowBranch": "main", "message": "chore: publish" }
  }
}
"#;
    shop.repo.write("lerna.json", lerna);
    shop.repo.commit("chore: configure Lerna");
    shop.push("core", "perf(cache): keep parsed prices");
    let mut reader = Reader::open("migrating", &shop);
    reader.read_to_end();
    shop.has_released(&["@acme/core@1.0.1", "@acme/ui@1.0.1"]);
    reader.close();
}

#[test]
#[ignore = "needs npm"]
fn review_by_pull_request() {
    let shop = Shop::with_dispat();
    let origin = shop.repo.origin();
    let forge = StandIn::github();
    forge.host(origin);
    let mut reader = Reader::open("review", &shop);
    reader.stand_in("https://github.com", &forge.api_url());
    reader.export("GITHUB_API_URL", &forge.api_url());
    reader.export("GITHUB_REPOSITORY", "acme/shop");
    reader.export("GITHUB_TOKEN", TOKEN);

    reader.read_until("a feature lands on main");
    shop.push("ui", "feat(ui): add tabs");
    reader.read_until("a fix lands on main");
    shop.push("ui", "fix(ui): keep the focus in a tab");
    reader.read_until("the request is merged");
    shop.has_released(&[]);
    let pulls = forge.state().pulls.clone();
    assert_eq!(pulls.len(), 1, "{pulls:#?}");
    assert!(pulls[0].body.contains("keep the focus"), "{pulls:#?}");
    let merger = shop.repo.clone_as("merger");
    merger.git(["merge", "--squash", &format!("origin/{}", pulls[0].head)]);
    merger.commit(&format!("{} (#1)", pulls[0].title));
    merger.git(["push"]);
    forge.state().pulls[0].is_closed = true;

    reader.read_to_end();
    shop.has_released(&["@acme/ui@1.1.0"]);
    assert_eq!(origin.commit_of("main"), merger.commit_of("HEAD"));
    assert_eq!(origin.commit_of("@acme/ui@1.1.0"), merger.commit_of("HEAD"));
    let changelog = merger.read("packages/ui/CHANGELOG.md");
    assert!(changelog.contains("add tabs to every panel"), "{changelog}");
    assert_eq!(forge.state().pulls.len(), 1);
    reader.close();
}

#[test]
#[ignore = "needs npm"]
fn prereleases_and_backports() {
    let shop = Shop::with_dispat();
    let mut reader = Reader::open("prereleases", &shop);
    reader.read_to_end();
    shop.has_released(&["@acme/ui@2.0.0-beta.0", "@acme/ui@2.0.0", "@acme/ui@1.0.1"]);
    let tags = json!({ "latest": "2.0.0", "beta": "2.0.0-beta.0", "release-1.x": "1.0.1" });
    assert_eq!(shop.registry.package("@acme/ui")["dist-tags"], tags);
    reader.close();
}

#[test]
#[ignore = "needs npm"]
fn building_on_workers() {
    let shop = Shop::with_dispat();
    shop.push("core", "feat(core)^: add retries");
    let mailbox = Repo::server(shop.repo.sandbox(), "mailbox.git");
    let mut reader = Reader::open("workers", &shop);
    reader.stand_in("git@example.com:acme/mailbox.git", mailbox.root().to_str().unwrap());
    reader.read_to_end();
    shop.has_released(&["@acme/core@1.1.0", "@acme/ui@1.0.1"]);
    assert_eq!(shop.repo.journal(), ["@acme/core builder-1", "@acme/ui builder-1"]);
    assert_eq!(mailbox.git(["branch", "--list"]), "");
    reader.close();
}

#[test]
#[ignore = "needs npm"]
fn recovering() {
    let shop = Shop::with_dispat();
    shop.push("core", "feat(core)^: add retries");
    shop.registry.turn_away(Some("@acme/ui"));
    let mut reader = Reader::open("recovery", &shop);
    reader.read_until("the registry is back");
    shop.has_released(&["@acme/core@1.1.0"]);
    shop.registry.turn_away(None);

    reader.read_until("a release dies in its upload");
    shop.has_released(&["@acme/core@1.1.0", "@acme/ui@1.0.1"]);
    shop.push("ui", "feat(ui): add tabs");
    kill_a_release_in_its_upload(&shop);

    reader.read_until("nothing has changed yet");
    assert!(shop.repo.origin().lock().is_some());
    reader.read_to_end();
    shop.has_released(&["@acme/core@1.1.0", "@acme/ui@1.0.1", "@acme/ui@1.1.0"]);
    reader.close();
}

/// The registry has stored the version, and the release, in a clone of its own, never hears of that.
fn kill_a_release_in_its_upload(shop: &Shop) {
    let (arrived, has_arrived) = mpsc::channel();
    let (answer, may_answer) = mpsc::channel::<()>();
    shop.registry.on_next_upload(move || {
        arrived.send(()).unwrap();
        let _ = may_answer.recv();
    });
    let runner = shop.repo.clone_as("runner");
    let mut release = runner.command(["release"]).env("DISPAT_ACTOR", "release-bot").spawn();
    wait_until("the upload arrives", || release.has_ended() || has_arrived.try_recv().is_ok());
    release.signal(Signal::KILL);
    drop(release.wait());
    drop(answer);
    shop.repo.origin().lapse_leases_at(Timestamp::now());
}
