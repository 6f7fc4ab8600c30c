//! Scripts that hang, and publications that end without a word of their own.

use std::thread;

use serde_json::json;

use crate::support::{Checkout, Monorepo, is_alive};

/// Hangs with a child, and claims success when it is told to end.
const HANG: &str = r#"trap 'exit 0' TERM; sleep 600 & echo $! >"$SANDBOX/child"; wait"#;

fn single() -> Monorepo {
    Monorepo::new().runs_in_a_folder().package("ui").commit("feat(ui): tabs")
}

/// All that the remote's ledger holds.
pub(crate) fn ledger(repo: &Checkout) -> String {
    let refs = repo.origin().git(["for-each-ref", "--format=%(refname)"]);
    let ledger = refs.lines().find(|name| name.contains("ledger")).unwrap();
    repo.origin().git(["show", &format!("{ledger}:document")])
}

#[test]
fn the_timeout_ends_any_script_with_all_that_it_has_started() {
    let hook = json!({ "run": { "beforeAll": "hang" } });
    let cases = [
        (single().stage("build", HANG), &["release"][..]),
        (single().stage("beforePublish", HANG), &["release"]),
        (single().stage("login", HANG), &["release"]),
        (single().stage("publish", HANG), &["release"]),
        (single().script("hang", HANG).config(hook), &["release"]),
        (single().script("hang", HANG), &["run", "hang"]),
    ];
    let check = |repo: Monorepo, args: &[&str]| {
        let repo = repo.pushing().config(json!({ "timeout": "2s" })).build();
        repo.dispat(args).exits(1).says("timed out after 2s").says("the key `timeout`");
        assert!(!is_alive(repo.wait_for_pid("child")));
        assert_eq!(repo.origin().tags(), [""; 0]);
    };
    // Each case waits out its timeout, so they wait together.
    thread::scope(|scope| {
        for (repo, args) in cases {
            scope.spawn(move || check(repo, args));
        }
    });
}

#[test]
fn a_publication_is_tried_again_only_if_its_command_reported_failure() {
    for (publish, is_reported) in [
        ("exit 1", true),
        ("exit 124", false),
        ("exit 137", false),
        ("kill -9 $$", false),
        (HANG, false),
    ] {
        let repo = single().pushing().stage("publish", publish);
        let repo =
            repo.config(json!({ "timeout": "2s", "state": { "onUnknown": "publish" } })).build();
        repo.dispat(["release"]).exits(1).says("publish script failed");
        let entries = ledger(&repo);
        assert_eq!(entries.contains("ui@0.1.0"), !is_reported, "{publish}: {entries}");
    }
}
