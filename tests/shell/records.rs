//! Changelogs, the release commit and tags, in the repositories that users have.

use std::fs;
use std::os::unix::fs::symlink;

use dispat_adapters::git::program;
use dispat_adapters::shell::LocalShell;
use dispat_core::base::{Environment, RepoPath};
use dispat_core::model::workspace::{ChangelogEntry, CommitMode, Repository};
use dispat_core::ports::{Changes, Checkout as _, Commands, NewTag, Records, ShellError};
use futures::future::try_join_all;

use super::{hermetic, repository};
use crate::support::{Checkout, Monorepo, Repo};

/// Signs anything, in the words that git expects of gpg.
const SIGNER: &str = r"cat >/dev/null
printf '\n[GNUPG:] SIG_CREATED \n' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\n\nsigned\n-----END PGP SIGNATURE-----\n'";

fn monorepo() -> Checkout {
    Monorepo::new().packages(["ui", "ui-kit"]).file(".gitignore", "*.log\n").build()
}

fn committing(repo: &Repo) -> Repository {
    let mut repository = repository(repo);
    repository.commit.mode = CommitMode::Commit;
    repository
}

fn tag_at_head(repo: &Repo, name: &str) -> NewTag {
    let commit = repo.commit_of("HEAD").parse().unwrap();
    NewTag { name: name.into(), commit, message: format!("release {name}"), force: false }
}

fn entry(file: &str, tag: &str) -> ChangelogEntry {
    let text = format!("## {tag} (2031-03-07)\n\nNo changes.\n");
    ChangelogEntry {
        file: file.into(),
        package: "ui".into(),
        title: "# Changelog\n".into(),
        tag: tag.into(),
        text,
        ..ChangelogEntry::default()
    }
}

/// Commits `paths`, and lists what the new commit changes.
async fn commit(shell: &LocalShell, repo: &Repo, paths: &[&str]) -> Vec<String> {
    let paths: Vec<_> = paths.iter().map(|path| RepoPath::from(*path).into()).collect();
    let committed = shell.commit(&repository(repo), &paths, "chore: release").await.unwrap();
    let Some(commit) = committed.map(|id| id.to_string()) else { return Vec::new() };
    let changes = repo.git(["show", "--format=", "--name-status", "--no-renames", &commit]);
    changes.lines().map(|line| line.replace('\t', " ")).collect()
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: Result<T, ShellError>, words: &str) {
    let error = result.unwrap_err();
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn a_release_needs_git_and_the_top_of_a_work_tree() {
    hermetic(async |shell| {
        let repo = monorepo();
        let below = Repository { root: repo.path("packages"), ..Repository::default() };
        let refused = shell.check_prerequisites(&below).await;
        assert_says(refused, "packages is not a git repository root (no .git)");
        let bare = LocalShell::new(&Environment::from_iter([("PATH", "absent")]));
        assert_says(bare.check_prerequisites(&repository(&repo)).await, "git is not on PATH");
    });
}

#[test]
fn what_the_user_has_staged_stays_staged_and_out_of_the_commit() {
    hermetic(async |shell| {
        let repo = monorepo();
        repo.write("packages/ui-kit/source.txt", "staged");
        repo.write("notes", "staged");
        repo.git(["add", "."]);
        repo.git(["rm", "dispat.json"]);
        repo.write("notes", "edited since");
        let before = repo.git(["status", "--porcelain"]);

        fs::remove_file(repo.path("packages/ui/source.txt")).unwrap();
        repo.write("packages/ui/source.txt/now a folder", "");
        repo.write("packages/ui/build.log", "");
        let files = [
            "packages/ui/source.txt",
            "packages/ui/source.txt/now a folder",
            "packages/ui/build.log",
        ];
        let expected = ["D packages/ui/source.txt", "A packages/ui/source.txt/now a folder"];
        assert_eq!(commit(&shell, &repo, &files).await, expected);
        assert_eq!(repo.git(["status", "--porcelain"]), before);
        assert!(commit(&shell, &repo, &files).await.is_empty());
    });
}

#[test]
fn paths_are_neither_patterns_nor_options_and_may_lead_through_links() {
    hermetic(async |shell| {
        let repo = monorepo();
        for file in ["*", "-a", ":(top)", "bystander", "real/lock", "real/other", "logs/a.log"] {
            repo.write(file, "");
        }
        symlink("real", repo.path("link")).unwrap();
        let lock = shell.real_path(&repository(&repo), &"link/lock".into()).await.unwrap();
        let changes = commit(&shell, &repo, &["*", "-a", ":(top)", lock.as_str(), "logs"]).await;
        assert_eq!(changes, ["A *", "A -a", "A :(top)", "A real/lock"]);
    });
}

#[test]
fn a_package_at_the_root_commits_no_scratch_file_and_no_stray_repository() {
    hermetic(async |_| {
        let repo = monorepo();
        let inside = Environment::from_iter([("TMPDIR", repo.root().to_str().unwrap())]);
        let shell = LocalShell::new(&inside);
        shell.create_scratch_file(b"TOKEN=secret").await.unwrap();
        repo.git(["clone", ".", "vendored"]);
        repo.write("CHANGELOG.md", "");
        let changes = shell.changes(&repository(&repo)).await.unwrap();
        let files: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
        assert_eq!(commit(&shell, &repo, &files).await, ["A CHANGELOG.md"]);
    });
}

#[test]
fn hooks_filters_and_the_configured_identity_apply() {
    hermetic(async |shell| {
        let repo = monorepo();
        repo.write(".git/info/attributes", "*.txt filter=shout\n");
        repo.git(["config", "filter.shout.clean", "tr a-z A-Z"]);
        repo.git(["config", "commit.cleanup", "strip"]);
        repo.write_script(".git/hooks/commit-msg", r#"echo hooked >>"$1""#);
        repo.write("packages/ui/source.txt", "quiet");
        let mut repository = repository(&repo);
        repository.commit.name = Some("Release = Bot".into());
        repository.commit.email = Some("bot@example.invalid".into());

        shell
            .commit(
                &repository,
                &[RepoPath::from("packages/ui/source.txt").into()],
                "--x $(y)\n\n#1\n",
            )
            .await
            .unwrap();
        shell.tag(&repository, &tag_at_head(&repo, "ui@1.0.0")).await.unwrap();
        assert_eq!(repo.git(["show", "HEAD:packages/ui/source.txt"]), "QUIET");
        assert_eq!(
            repo.git(["log", "-1", "--format=%an|%ce|%B"]),
            "Release = Bot|bot@example.invalid|--x $(y)\n\n#1\nhooked"
        );
        let tag = repo.git(["tag", "--format=%(objecttype)|%(taggername)|%(contents)"]);
        assert_eq!(tag, "tag|Release = Bot|release ui@1.0.0");
    });
}

#[test]
fn a_hook_that_refuses_is_quoted_and_one_that_lingers_holds_nothing_up() {
    hermetic(async |shell| {
        let repo = monorepo();
        repo.write("packages/ui/new", "");
        repo.write_script(".git/hooks/pre-commit", "echo not on a Friday; exit 1");
        let refused = shell
            .commit(&repository(&repo), &[RepoPath::from("packages/ui/new").into()], "release")
            .await;
        assert_says(refused, "not on a Friday");

        let linger =
            "for _ in $(seq 600); do [ -d \"$PWD\" ] || exit; sleep 0.1; done; touch ended";
        repo.write_script(".git/hooks/pre-commit", &format!("({linger}) &"));
        assert_eq!(commit(&shell, &repo, &["packages/ui/new"]).await, ["A packages/ui/new"]);
        assert!(!repo.path("ended").exists());
    });
}

#[test]
fn signing_is_tried_beforehand_without_a_trace_and_then_honoured() {
    hermetic(async |shell| {
        for (setting, signed) in
            [("commit.gpgSign", "HEAD"), ("tag.gpgSign", "v1"), ("tag.forceSignAnnotated", "v1")]
        {
            let repo = monorepo();
            repo.git(["config", setting, "yes"]);
            repo.git(["config", "gpg.program", repo.path(".git/sign").to_str().unwrap()]);
            repo.write_script(".git/sign", "cat >/dev/null; exit 2");
            let refused = shell.check_recording(&committing(&repo), &[]).await;
            assert_says(refused, &format!("{setting} is on, but git cannot sign"));
            let tags_only = shell.check_recording(&repository(&repo), &[]).await;
            assert_eq!(tags_only.is_ok(), signed == "HEAD");

            repo.write_script(".git/sign", SIGNER);
            let objects = repo.git(["count-objects"]);
            shell.check_recording(&committing(&repo), &[]).await.unwrap();
            assert_eq!(repo.git(["count-objects"]), objects);

            repo.write("new", "");
            assert_eq!(commit(&shell, &repo, &["new"]).await, ["A new"]);
            shell.tag(&repository(&repo), &tag_at_head(&repo, "v1")).await.unwrap();
            assert!(repo.git(["cat-file", "-p", signed]).contains("PGP SIGNATURE"), "{setting}");
        }
    });
}

#[test]
fn a_missing_identity_is_found_beforehand() {
    hermetic(async |shell| {
        let repo = monorepo();
        repo.git(["config", "user.name", ""]);
        let mut repository = repository(&repo);
        assert_says(shell.check_recording(&repository, &[]).await, "git has no identity");
        repository.commit.name = Some("Bot".into());
        shell.check_recording(&repository, &[]).await.unwrap();
    });
}

#[test]
fn what_would_stop_only_the_commit_is_found_only_in_commit_mode() {
    hermetic(async |shell| {
        let repo = monorepo();
        let stops_the_commit = async |words| {
            assert_says(shell.check_recording(&committing(&repo), &[]).await, words);
            shell.check_recording(&repository(&repo), &[]).await.unwrap();
        };
        repo.git(["switch", "--create", "side"]);
        repo.change("ui", "theirs");
        repo.git(["switch", "main"]);
        repo.change("ui", "ours");
        assert!(!repo.git_command().args(["merge", "side"]).output().unwrap().status.success());
        stops_the_commit("a merge is in progress").await;
        repo.git(["merge", "--quit"]);
        stops_the_commit(r#""packages/ui/source.txt" has conflicts"#).await;
        repo.git(["reset", "--hard"]);
        repo.write(".git/index.lock", "");
        stops_the_commit("index.lock exists").await;
    });
}

#[test]
fn a_changelog_that_cannot_be_written_is_found_beforehand() {
    hermetic(async |shell| {
        let repo = monorepo();
        symlink("loop", repo.path("loop")).unwrap();
        for file in ["packages", "dispat.json/CHANGELOG.md", "loop"] {
            assert_says(shell.check_recording(&repository(&repo), &[file.into()]).await, file);
            assert_says(shell.write_changelog(&repository(&repo), &entry(file, "v1")).await, file);
        }
    });
}

#[test]
fn packages_that_share_a_changelog_lose_no_entry() {
    hermetic(async |shell| {
        let repo = monorepo();
        repo.write("docs/NEWS.md", "# News\r\n\r\nWhat changed.\r\n");
        symlink("docs/NEWS.md", repo.path("CHANGELOG.md")).unwrap();
        let repository = repository(&repo);
        symlink("docs", repo.path("manual")).unwrap();
        let paths = ["CHANGELOG.md", "docs/NEWS.md", "manual/NEWS.md"];
        let entries: Vec<_> = (0..12).map(|at| entry(paths[at % 3], &format!("{at}.0"))).collect();
        try_join_all(entries.iter().map(|it| shell.write_changelog(&repository, it)))
            .await
            .unwrap();

        let text = repo.read("docs/NEWS.md");
        assert!(text.starts_with("# News\r\n\r\nWhat changed.\r\n\r\n## "), "{text:?}");
        assert_eq!(text.matches(" (2031-03-07)\r\n").count(), entries.len());
    });
}

#[test]
fn a_tag_takes_git_only_where_a_hook_or_another_ref_has_a_say() {
    hermetic(async |shell| {
        let repo = monorepo();
        let tag = async |name| {
            let before = program::invocations();
            let written = shell.tag(&repository(&repo), &tag_at_head(&repo, name)).await;
            (written.is_ok(), program::invocations() - before)
        };
        assert_eq!(tag("ui/1.0.0").await, (true, 0));
        repo.git(["fsck", "--strict"]);
        repo.git(["tag", "--message", "release ui/1.0.0", "by-git"]);
        let format = "--format=%(type) %(object) %(taggername) %(taggeremail) %(contents)";
        let [own, gits] = ["ui/1.0.0", "by-git"].map(|it| repo.git(["tag", "--list", format, it]));
        assert_eq!(own, gits);

        repo.git(["pack-refs", "--all"]);
        for in_the_way in ["ui", "ui/1.0.0", "ui/1.0.0/more"] {
            assert_eq!(tag(in_the_way).await, (false, 1), "{in_the_way}");
        }
        repo.write_script(".git/hooks/reference-transaction", "exit 1");
        assert_eq!(tag("ui/2.0.0").await, (false, 1));
    });
}
