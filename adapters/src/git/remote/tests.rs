use std::fs;
use std::process::Command;

use tempfile::TempDir;

use super::*;

fn git(dir: &Path, args: &[&str]) -> String {
    let mut command = Command::new("git");
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(dir).args(args);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn repository(config: &str) -> TempDir {
    let dir = TempDir::new().unwrap();
    git(dir.path(), &["init", "-q"]);
    let path = dir.path().join(".git/config");
    fs::write(&path, fs::read_to_string(&path).unwrap() + config).unwrap();
    dir
}

fn resolve(dir: &TempDir, remote: &str) -> Result<Remote, ResolveError> {
    Remote::resolve(dir.path(), &remote.into())
}

#[test]
fn the_push_url_is_the_one_that_git_would_use() {
    let rules = "[url \"a:short/\"]\ninsteadOf = x:\n[url \"a:long/\"]\ninsteadOf = x:app\n\
                 [url \"a:push/\"]\npushInsteadOf = y:\n[url \"a:twice/\"]\ninsteadOf = a:\n";
    for (remote, url) in [
        ("url = h:app", "h:app"),
        ("url = h:app\npushurl = h:other", "h:other"),
        ("url = x:lib", "a:short/lib"),
        ("url = x:app1", "a:long/1"),
        ("url = y:app", "a:push/app"),
        ("url = y:app\nurl = h:app", "a:push/app"),
        ("url = h:app\npushurl = y:app", "y:app"),
        ("url = y:app\npushurl = x:lib", "a:short/lib"),
    ] {
        let dir = repository(&format!("{rules}[remote \"origin\"]\n{remote}\n"));
        assert_eq!(git(dir.path(), &["remote", "get-url", "--push", "--all", "origin"]), url);
        assert_eq!(resolve(&dir, "origin").unwrap().url(), url);
    }
}

#[test]
fn a_conditional_include_counts() {
    let dir = repository("[includeIf \"gitdir:**/.git\"]\npath = more\n");
    fs::write(dir.path().join(".git/more"), "[remote \"up.stream\"]\nurl = h:app\n").unwrap();
    assert_eq!(resolve(&dir, "up.stream").unwrap().identity(), "h/app");
}

#[test]
fn several_push_urls_are_refused_without_their_credentials() {
    let dir = repository("[remote \"origin\"]\nurl = https://ci:s3cret@a/x\nurl = b:y\n");
    let message = resolve(&dir, "origin").unwrap_err().to_string();
    assert!(message.starts_with("`origin` pushes to several URLs (https://a/x, b:y)"), "{message}");
}

#[test]
fn a_word_that_names_no_remote_is_refused_even_if_a_folder_has_that_name() {
    let dir = repository("");
    fs::create_dir(dir.path().join("origin")).unwrap();
    for name in ["origin", "", "--mirror"] {
        assert_eq!(resolve(&dir, name).unwrap_err(), ResolveError::NoSuchRemote(name.into()));
    }
}

#[test]
fn paths_to_one_repository_have_one_identity() {
    let dir = repository("[remote \"origin\"]\nurl = sub/../app.git/\n");
    fs::create_dir(dir.path().join("sub")).unwrap();
    git(dir.path(), &["init", "-q", "--bare", "app.git"]);
    let app = dir.path().canonicalize().unwrap().join("app").display().to_string();
    for remote in ["origin", "app.git", "./app", &app, &format!("file://{app}.git")] {
        assert_eq!(resolve(&dir, remote).unwrap().identity(), app, "{remote}");
    }
}

#[test]
fn work_trees_share_the_common_directory() {
    let dir = repository("[user]\nname = t\nemail = t@example.com\n");
    git(dir.path(), &["commit", "-q", "--allow-empty", "-m", "first"]);
    git(dir.path(), &["worktree", "add", "-q", "linked"]);
    let expected = dir.path().canonicalize().unwrap().join(".git");
    assert_eq!(common_dir(dir.path()).unwrap(), expected);
    assert_eq!(common_dir(&dir.path().join("linked")).unwrap(), expected);
}
