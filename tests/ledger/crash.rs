//! Killing a release at every boundary between two of its effects.

use std::os::unix::process::ExitStatusExt;

use serde_json::json;

use super::{entries, headings, verified};
use crate::support::{Checkout, Monorepo, Outcome, UPLOAD};

const PACKAGES: [&str; 3] = ["core", "ui", "app"];

/// Counts a boundary, and at the one that `$CRASH_AT` names kills dispat and then its own caller.
const BOUNDARY: &str = r#"boundary() {
    [ -n "$CRASH_AT" ] || return 0
    echo "$1" >>"$SANDBOX/boundaries"
    [ "$(wc -l <"$SANDBOX/boundaries")" != "$CRASH_AT" ] || kill -s KILL $PPID $$
}"#;

fn monorepo() -> Checkout {
    let around = |stage: &str, work: &str| {
        format!(
            "{BOUNDARY}\nboundary \"before {stage} $DISPAT_PACKAGE\"\n{work}\nboundary \"after {stage} $DISPAT_PACKAGE\""
        )
    };
    let upload = format!(r#"git rev-parse HEAD >"$SANDBOX/source-$DISPAT_PACKAGE"; {UPLOAD}"#);
    let repo = Monorepo::new().packages(PACKAGES).depends("app", &["ui"]).depends("ui", &["core"]);
    let repo =
        repo.commit("feat(core,ui,app): start").pushing().config(json!({ "concurrency": 1 }));
    let repo = verified(
        repo.stage("build", &around("build", ":")).stage("publish", &around("publish", &upload)),
    )
    .build();
    let git = format!(
        r#"{BOUNDARY}
        PATH=${{PATH#*:}}
        case " $* " in *" push "*) ;; *) exec git "$@" ;; esac
        boundary "before push"; git "$@"; status=$?; boundary "after push"; exit $status"#
    );
    repo.write_script("../bin/git", &git);
    repo
}

fn release(repo: &Checkout, crash_at: usize) -> Outcome {
    let path = format!("{}:{}", repo.shared("bin").display(), std::env::var("PATH").unwrap());
    repo.command(["release"]).env("PATH", path).env("CRASH_AT", crash_at.to_string()).run()
}

fn boundaries(repo: &Checkout) -> Vec<String> {
    std::fs::read_to_string(repo.shared("boundaries")).unwrap().lines().map(String::from).collect()
}

/// Kills a release at its `nth` boundary, follows the runbook, and checks what has come of it.
fn survive(nth: usize) {
    let repo = monorepo();
    assert_eq!(release(&repo, nth).status.signal(), Some(9));
    let at = format!("boundary {nth}, {}", boundaries(&repo)[nth - 1]);

    let fresh = repo.clone_as("fresh");
    fresh.commit("chore(release): move the branch on");
    fresh.git(["push"]);
    repo.origin().lapse_leases();
    fresh.dispat(["recover", "--yes"]).succeeds();
    fresh.dispat(["release"]).succeeds();

    assert_eq!(repo.journal(), PACKAGES.map(|package| format!("{package}@0.1.0")), "{at}");
    for package in PACKAGES {
        let (tag, origin) = (format!("{package}@0.1.0"), repo.origin());
        let source = std::fs::read_to_string(repo.shared(&format!("source-{package}"))).unwrap();
        let added = origin.git(["log", "--format=%s", &format!("{}..{tag}", source.trim())]);
        assert!(
            added.is_empty()
                || added.starts_with("chore(release): core@0.1.0") && !added.contains('\n'),
            "{at}: {added}"
        );
        origin.git(["merge-base", "--is-ancestor", source.trim(), &tag]);
        origin.git(["merge-base", "--is-ancestor", &tag, "main"]);
        assert_eq!(headings(&repo, package), [tag], "{at}");
    }
    assert_eq!((entries(&repo), repo.origin().lock()), (Vec::new(), None), "{at}");
}

#[test]
#[ignore = "slow: forty releases, each killed and recovered"]
fn every_version_is_published_once_wherever_a_release_is_killed() {
    let repo = monorepo();
    release(&repo, usize::MAX).succeeds();
    // Two for each of six scripts and fourteen pushes, seven of them the ledger's.
    assert_eq!(boundaries(&repo).len(), 40);
    (1..=40).for_each(survive);
}
