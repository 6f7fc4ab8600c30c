//! Undoing what a failed package's scripts did, and nothing else.

use std::fs;

use dispat_adapters::shell::LocalShell;
use dispat_core::ports::{Checkout as _, Commands, Snapshot};

use super::{hermetic, repository};
use crate::support::{Checkout, Monorepo, Repo};

/// Every path outside `.git`, with its kind, mode, link target and checksum.
const LIST: &str =
    r"find . -name .git -prune -o -printf '%p %y %m %l\n' -type f -exec cksum {} \; | sort";

fn monorepo() -> Checkout {
    Monorepo::new()
        .file(".gitignore", "*.log\nbuild/\n")
        .file(".gitattributes", "* text=auto\n")
        .file("ui/.gitignore", ".env\n")
        .file("ui/index.js", "committed\n")
        .file("ui/src/app.js", "committed\n")
        .file("other/app.js", "other\n")
        .build()
}

#[track_caller]
fn sh(repo: &Repo, script: &str) -> String {
    let mut sh = repo.sandbox().command("sh");
    let output = sh.current_dir(repo.root()).args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

async fn snapshot(shell: &LocalShell, repo: &Repo, folder: &str) -> Snapshot {
    shell.snapshot(&repository(repo), &folder.into(), &[]).await.unwrap()
}

#[test]
fn whatever_a_script_does_the_users_own_work_comes_back_byte_for_byte() {
    hermetic(async |shell| {
        let repo = monorepo();
        sh(
            &repo,
            r"cd ui; echo staged >index.js; git add .; printf 'edited\r\n' >index.js
              echo draft >draft; chmod 600 draft; mkdir empty; ln -s ../other link
              echo odd >$(printf '\377')",
        );
        let look =
            || [sh(&repo, LIST), repo.git(["ls-files", "--stage"]), repo.git(["count-objects"])];
        let before = look();
        let snapshot = snapshot(&shell, &repo, "ui").await;
        for script in [
            "cd ui; echo new | tee index.js draft new; rm src/app.js; mkdir -p a/b; touch a/b/c",
            "cd ui; chmod 755 draft; chmod 700 src; rmdir empty; ln -sfn src link",
            "cd ui; rm -r draft src; mkdir draft; touch draft/file src",
            "cd ui; rm -r src index.js; ln -s ../other src; ln -s ../other/app.js index.js",
            "cd ui; echo hidden >src/.gitignore; echo new >>.gitignore; touch src/hidden new",
            "rm -r ui",
            "rm -r ui; ln -s other ui",
        ] {
            sh(&repo, script);
            shell.revert(&repository(&repo), &snapshot).await.unwrap();
            assert_eq!(look(), before, "{script}");
        }
    });
}

#[test]
fn ignored_files_and_other_repositories_stay_as_they_are() {
    hermetic(async |shell| {
        let repo = monorepo();
        sh(&repo, "cd ui; mkdir logs; touch .env logs/old.log; git init -q vendor; mkfifo pipe");
        let snapshot = snapshot(&shell, &repo, "ui").await;
        sh(&repo, "cd ui; mkdir build out; echo new | tee .env build/a out/a.log vendor/a ../new");
        let expected = sh(&repo, LIST);

        sh(&repo, "cd ui; touch logs/new out/new; rm .gitignore");
        shell.revert(&repository(&repo), &snapshot).await.unwrap();
        assert_eq!(sh(&repo, LIST), expected);
    });
}

#[test]
fn a_file_that_was_ignored_survives_the_loss_of_its_rule() {
    hermetic(async |shell| {
        let repo = monorepo();
        sh(&repo, "mkdir ui/build; touch ui/mine.log ui/build/mine");
        let snapshot = snapshot(&shell, &repo, "ui").await;
        sh(&repo, "rm .gitignore");
        let expected = sh(&repo, LIST);
        shell.revert(&repository(&repo), &snapshot).await.unwrap();
        assert_eq!(sh(&repo, LIST), expected);
    });
}

#[test]
fn a_package_may_be_the_root_a_link_or_ignored_whole() {
    hermetic(async |shell| {
        let repo = monorepo();
        sh(&repo, "ln -s ui linked; mkdir -p build/generated");
        for (folder, is_undone) in [("", true), ("linked", true), ("build/generated", false)] {
            let snapshot = snapshot(&shell, &repo, folder).await;
            sh(&repo, &format!("touch ./{folder}/new ./{folder}/new.log; git tag -f kept"));
            shell.revert(&repository(&repo), &snapshot).await.unwrap();
            let has = |file| repo.path(folder).join(file).exists();
            assert_eq!([has("new"), has("new.log")], [!is_undone, true], "{folder}");
            assert_eq!(repo.tags(), ["kept"]);
        }
    });
}

#[test]
fn an_unchanged_file_is_not_rewritten() {
    hermetic(async |shell| {
        let repo = monorepo();
        sh(&repo, "touch -t 200101010000 ui/index.js");
        let modified = || fs::metadata(repo.path("ui/index.js")).unwrap().modified().unwrap();
        let (before, snapshot) = (modified(), snapshot(&shell, &repo, "ui").await);
        shell.revert(&repository(&repo), &snapshot).await.unwrap();
        assert_eq!(modified(), before);
    });
}

#[test]
fn a_revert_that_has_lost_its_copies_says_so_and_removes_nothing() {
    hermetic(async |shell| {
        let repo = monorepo();
        let snapshot = snapshot(&shell, &repo, "ui").await;
        sh(&repo, "mv ui/index.js ui/moved.js");
        let beside_the_copies = shell.create_scratch_file(b"").await.unwrap();
        fs::remove_dir_all(beside_the_copies.parent().unwrap()).unwrap();
        let error = shell.revert(&repository(&repo), &snapshot).await.unwrap_err();
        assert!(error.to_string().contains("index.js: its copy"), "{error}");
        assert!(repo.path("ui/moved.js").exists());
    });
}
