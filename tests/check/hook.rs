//! `dispat check` as the `commit-msg` hook of the real git.

use serde_json::json;

use super::shop;
use crate::support::{Checkout, Monorepo};

fn install_hook(repo: &Checkout) {
    let program = env!("CARGO_BIN_EXE_dispat");
    let hook = format!(r#"exec '{program}' check --message-file "$1""#);
    repo.write_script(".git/hooks/commit-msg", &hook);
}

fn with_hook() -> Checkout {
    let repo = shop().build();
    install_hook(&repo);
    repo
}

/// Runs git with an editor that types `typed` above what git has written. Gives what the hook said.
fn git(repo: &Checkout, args: &[&str], typed: &str) -> Result<String, String> {
    let editor = r#"f() { { printf %s "$TYPED"; cat "$1"; } >"$1.new"; mv "$1.new" "$1"; }; f"#;
    let mut git = repo.git_command();
    let output = git.args(args).env("GIT_EDITOR", editor).env("TYPED", typed).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    if output.status.success() { Ok(said) } else { Err(said) }
}

#[test]
fn the_files_are_those_that_the_commit_will_have() {
    let repo = with_hook();
    for package in ["core", "ui", "web"] {
        repo.write(&format!("packages/{package}/source.txt"), "edited");
    }
    repo.git(["add", "packages/core"]);
    for (how, package) in [("packages/web", "web"), ("--quiet", "core"), ("--all", "ui")] {
        let said = git(&repo, &["commit", "-m", "fix: x", how], "").unwrap();
        assert_eq!(said, format!("fix: x\n  releases {package} (patch)\n"));
    }
    assert_eq!(repo.git(["status", "--porcelain"]), "");
}

#[test]
fn a_reworded_commit_is_not_left_with_the_word_that_it_releases_nothing() {
    let said = git(&with_hook(), &["commit", "--amend", "--allow-empty", "-m", "feat: a"], "");
    assert!(said.unwrap().contains("Run `dispat check HEAD` afterwards"));
}

#[test]
fn a_faulty_message_makes_no_commit() {
    let repo = with_hook();
    let head = repo.commit_of("HEAD");
    let said = git(&repo, &["commit", "--allow-empty"], "Fixed the tabs").unwrap_err();
    assert!(said.contains("error[E101]") && said.contains("type(scope): description"), "{said}");
    assert_eq!(repo.commit_of("HEAD"), head);
}

#[test]
fn the_message_is_the_one_that_git_stores() {
    for setting in ["core.commentChar=#", "core.commentChar=;", "core.commentChar=auto"] {
        let repo = with_hook();
        repo.write("packages/ui/source.txt", "edited");
        // A footer counts only in the last paragraph, so not above comments or a diff.
        let typed = "feat: tabs\n\nChannel: beta\n";
        let said = git(&repo, &["-c", setting, "commit", "--all", "--verbose"], typed).unwrap();
        assert!(said.ends_with("feat: tabs\n  releases ui (minor, on beta)\n"), "{said}");
        repo.dispat(["check", "HEAD"]).succeeds().says("releases ui (minor, on beta)");
    }
    // Without an editor, git keeps the lines that look like comments.
    let repo = with_hook();
    let said = git(&repo, &["commit", "--allow-empty", "-m", "#12\nfix(ui): x"], "").unwrap_err();
    assert!(said.starts_with("#12\n  error["), "{said}");
}

#[test]
fn the_messages_that_git_writes_block_no_commit() {
    let repo = with_hook();
    repo.git(["switch", "--create", "topic"]);
    repo.change("ui", "feat: tabs");
    repo.git(["switch", "main"]);
    repo.change("web", "fix: load");
    let passes = |args: &[&str], expected: &str| {
        let said = git(&repo, args, "").unwrap();
        assert!(said.contains(expected) && !said.contains("error"), "{args:?}: {said}");
    };
    passes(&["commit", "--allow-empty", "--fixup=HEAD"], "fold it into an earlier commit");
    passes(&["commit", "--allow-empty", "--squash=HEAD^"], "fold it into an earlier commit");
    repo.git(["revert", "--no-commit", "HEAD~2"]);
    passes(&["commit"], "reverts a change that is not released yet");
    passes(&["merge", "--edit", "topic"], "it is a merge");
    passes(&["commit", "--amend"], "it is a merge");
    repo.git(["reset", "--hard", "HEAD^"]);
    passes(&["merge", "-m", "Bring in the tabs", "topic"], "it is a merge");
}

#[test]
fn the_commit_of_a_release_passes_whatever_its_format() {
    let format = json!({ "commit": { "messageFormat": "Publish {tags}" } });
    let repo = shop().pushing().config(format).change("ui", "feat: tabs").build();
    install_hook(&repo);
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.git(["log", "-1", "--format=%s"]), "Publish ui@1.1.0");
}

#[test]
fn the_first_commit_and_one_in_a_linked_work_tree_are_checked() {
    let repo = Checkout::empty();
    Monorepo::new().package("ui").write_history(&repo);
    repo.git(["update-ref", "-d", "HEAD"]);
    install_hook(&repo);
    let said = git(&repo, &["commit", "-m", "feat: start"], "").unwrap();
    assert_eq!(said, "feat: start\n  releases ui (minor)\n");

    repo.git(["worktree", "add", "../linked"]);
    repo.write("../linked/packages/ui/source.txt", "edited");
    let said = git(&repo, &["-C", "../linked", "commit", "--all", "-m", "fix: x"], "").unwrap();
    assert_eq!(said, "fix: x\n  releases ui (patch)\n");
}
