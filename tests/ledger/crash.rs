//! Killing a release at every boundary between two of its effects.

use std::os::unix::process::ExitStatusExt;

use serde_json::{Value, json};

use super::{entries, headings, verified};
use crate::support::{Checkout, Monorepo, Outcome, UPLOAD_VERSION};

const PACKAGES: [&str; 3] = ["core", "ui", "app"];

/// Counts a boundary, and at the one that `$CRASH_AT` names kills dispat and then its own caller.
///
/// A build and a push can reach theirs at the same moment, so each claims its number by creating a
/// file that must not exist yet.
const BOUNDARY: &str = r#"boundary() {
    [ -n "$CRASH_AT" ] || return 0
    nth=1
    set -o noclobber
    until echo "$1" 2>/dev/null >"$SANDBOX/boundaries/$nth"; do nth=$((nth + 1)); done
    set +o noclobber
    [ "$nth" != "$CRASH_AT" ] || kill -s KILL $PPID $$
}"#;

const MOVE_ON: &str = "chore(release): move the branch on";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Setting {
    Default,
    Verified,
    /// One tag for all packages, and no `verifyPublish`.
    SharedTag,
}

fn monorepo(setting: Setting) -> Checkout {
    let around = |stage: &str, work: &str| {
        format!(
            "{BOUNDARY}\nboundary \"before {stage} $DISPAT_PACKAGE\"\n{work}\nboundary \"after {stage} $DISPAT_PACKAGE\""
        )
    };
    let upload =
        format!(r#"git rev-parse HEAD >"$SANDBOX/source-$DISPAT_PACKAGE"; {UPLOAD_VERSION}"#);
    let repo = Monorepo::new().packages(PACKAGES).depends("app", &["ui"]).depends("ui", &["core"]);
    let repo =
        repo.commit("feat(core,ui,app): start").pushing().config(json!({ "concurrency": 1 }));
    let repo =
        repo.stage("build", &around("build", ":")).stage("publish", &around("publish", &upload));
    let shared =
        json!({ "tagFormat": "v{version}", "spaces": { "libs": { "versioning": "fixed" } } });
    let repo = match setting {
        Setting::Default => repo.build(),
        Setting::Verified => verified(repo).build(),
        Setting::SharedTag => repo.config(shared).build(),
    };
    let git = format!(
        r#"{BOUNDARY}
        PATH=${{PATH#*:}}
        case " $* " in *" push "*) ;; *) exec git "$@" ;; esac
        boundary "before push"; git "$@"; status=$?; boundary "after push"; exit $status"#
    );
    repo.write_script("../bin/git", &git);
    std::fs::create_dir(repo.shared("boundaries")).unwrap();
    repo
}

fn release(repo: &Checkout, crash_at: usize) -> Outcome {
    let path = format!("{}:{}", repo.shared("bin").display(), std::env::var("PATH").unwrap());
    repo.command(["release"]).env("PATH", path).env("CRASH_AT", crash_at.to_string()).run()
}

/// Does what the runbook says: looks in the registry for what `recover` cannot tell, and says so.
fn recover(repo: &Checkout) {
    let survey = repo.dispat(["recover", "--json"]);
    let survey: Value = serde_json::from_str(&survey.succeeds().stdout).unwrap();
    let mut line = vec!["recover", "--yes"];
    for entry in survey["repositories"][0]["entries"].as_array().unwrap() {
        if entry["inRegistry"].is_null() {
            let package = entry["package"].as_str().unwrap();
            let is_there = repo.journal().contains(&format!("{package}@0.1.0"));
            line.extend([if is_there { "--published" } else { "--not-published" }, package]);
        }
    }
    repo.dispat(line).succeeds();
}

/// Kills a release at its `nth` boundary, follows the runbook, and checks what has come of it. Says
/// whether the release had that many boundaries.
fn survive(setting: Setting, nth: usize) -> bool {
    let repo = monorepo(setting);
    let killed = release(&repo, nth);
    if !repo.shared(&format!("boundaries/{nth}")).exists() {
        killed.succeeds();
        return false;
    }
    assert_eq!(killed.status.signal(), Some(9), "boundary {nth}:\n{}", killed.stdout);
    let at = format!("boundary {nth}, {}", repo.read(&format!("../boundaries/{nth}")).trim());

    let fresh = repo.clone_as("fresh");
    fresh.commit(MOVE_ON);
    fresh.git(["push"]);
    repo.origin().lapse_leases();
    if setting == Setting::Verified {
        fresh.dispat(["recover", "--yes"]).succeeds();
    } else {
        recover(&fresh);
    }
    fresh.dispat(["release"]).succeeds();

    assert_eq!(repo.journal(), PACKAGES.map(|package| format!("{package}@0.1.0")), "{at}");
    for package in PACKAGES {
        let is_shared = setting == Setting::SharedTag;
        let tag = if is_shared { "v0.1.0".into() } else { format!("{package}@0.1.0") };
        let origin = repo.origin();
        let source = std::fs::read_to_string(repo.shared(&format!("source-{package}"))).unwrap();
        let added = origin.git(["log", "--format=%s", &format!("{}..{tag}", source.trim())]);
        // The rest of a shared tag is published from a later commit with the same files.
        let added: Vec<_> = added.lines().filter(|it| !(is_shared && *it == MOVE_ON)).collect();
        let is_its_release = |it: &&str| it.starts_with("chore(release): ") && it.contains(&tag);
        assert!(added.len() <= 1 && added.iter().all(is_its_release), "{at}: {added:?}");
        origin.git(["merge-base", "--is-ancestor", source.trim(), &tag]);
        origin.git(["merge-base", "--is-ancestor", &tag, "main"]);
        assert_eq!(headings(&repo, package), [tag], "{at}");
    }
    assert_eq!((entries(&repo), repo.origin().lock()), (Vec::new(), None), "{at}");
    true
}

/// Which writes share a push depends on timing, so `pushes` is the fewest that a release can have.
fn survive_everywhere(setting: Setting, pushes: usize) {
    const SCRIPTS: usize = 6;
    let boundaries = (1..=60).take_while(|&nth| survive(setting, nth)).count();
    assert!((2 * (SCRIPTS + pushes)..60).contains(&boundaries), "{boundaries} boundaries");
}

#[test]
#[ignore = "slow: some thirty releases, each killed and recovered"]
fn every_version_is_published_once_wherever_a_release_is_killed() {
    survive_everywhere(Setting::Verified, 9);
}

#[test]
#[ignore = "slow: some thirty releases, each killed and recovered"]
fn so_it_is_without_verify_publish() {
    survive_everywhere(Setting::Default, 11);
}

#[test]
#[ignore = "slow: some thirty releases, each killed and recovered"]
fn so_it_is_under_a_shared_tag() {
    survive_everywhere(Setting::SharedTag, 11);
}
