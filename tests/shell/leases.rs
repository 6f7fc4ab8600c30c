//! The lease that keeps two releases on one machine apart.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use dispat_adapters::platform;
use dispat_adapters::shell::LocalShell;
use dispat_core::base::Environment;
use dispat_core::model::workspace::Repository;
use dispat_core::ports::{Checkout, LocalLockOutcome, LocalLocks, Timestamp};

use super::{Twin, hermetic, line_in, repository};
use crate::support::{Monorepo, Repo, Sandbox};

fn shell_with(variables: &[(&str, &Path)]) -> LocalShell {
    let text = variables.iter().map(|(name, path)| (*name, path.to_str().unwrap()));
    LocalShell::new(&text.collect::<Environment>())
}

async fn takes(shell: &LocalShell, repository: &Repository) -> bool {
    shell.take_lease(repository).await.unwrap() == LocalLockOutcome::Taken
}

/// Whether a process that holds the lease of `held` keeps another from that of `wanted`.
async fn contend(held: &Repository, wanted: &Repository) -> bool {
    let [holder, rival] = [(); 2].map(|()| LocalShell::new(&platform::environment()));
    assert!(takes(&holder, held).await);
    !takes(&rival, wanted).await
}

/// The repository of the test that started this twin.
fn twin_repository() -> Repository {
    Repository { root: env::current_dir().unwrap().join("repo"), ..Repository::default() }
}

#[test]
fn the_lease_follows_the_remote_however_it_is_spelt() {
    hermetic(async |_| {
        let sandbox = Sandbox::new();
        let clone_of = |name, url| {
            let repo = Repo::init(&sandbox, name, &[]);
            repo.git(["remote", "add", "origin", url]);
            repository(&repo)
        };
        let https = clone_of("https", "https://ci:secret@Forge.invalid:443/acme/app.git/");
        assert!(contend(&https, &clone_of("ssh", "git@forge.invalid:acme/app")).await);
        assert!(!contend(&https, &clone_of("other", "git@forge.invalid:acme/site")).await);
    });
}

#[test]
fn without_a_remote_the_work_trees_of_one_repository_contend() {
    hermetic(async |_| {
        let sandbox = Sandbox::new();
        let [repo, other] = ["repo", "other"].map(|name| Repo::init(&sandbox, name, &[]));
        repo.git(["commit", "--allow-empty", "--message", "first"]);
        repo.git(["worktree", "add", "../linked"]);
        let linked = Repository { root: sandbox.path().join("linked"), ..Repository::default() };
        assert!(contend(&repository(&repo), &linked).await);
        assert!(!contend(&repository(&repo), &repository(&other)).await);
    });
}

#[test]
fn a_contended_run_is_turned_away_before_git_runs() {
    hermetic(async |shell| {
        if Twin::is_this_process() {
            shell.check_prerequisites(&twin_repository()).await.unwrap();
            return assert!(!takes(&shell, &twin_repository()).await);
        }
        let repo = Monorepo::new().build();
        repo.write_script("bin/git", r#"echo "$@" >>"$SANDBOX/calls""#);
        let state = ("DISPAT_STATE_DIR", &*repo.state_dir());
        let holder = shell_with(&[state]);
        assert!(takes(&holder, &repository(&repo)).await);

        let mut rival = Twin::start(repo.sandbox(), &[state, ("PATH", &repo.path("bin"))]);
        assert!(rival.0.wait().unwrap().success());
        assert_eq!(fs::read_to_string(repo.sandbox().path().join("calls")).ok(), None);
    });
}

#[test]
fn a_killed_holder_frees_the_lease_though_its_note_and_its_child_remain() {
    hermetic(async |shell| {
        if Twin::is_this_process() {
            assert!(takes(&shell, &twin_repository()).await);
            let until_the_test_ends = r#"echo >held; while [ -d "$SANDBOX" ]; do sleep 0.1; done"#;
            Command::new("sh").args(["-c", until_the_test_ends]).status().unwrap();
            return;
        }
        let (repo, started) = (Monorepo::new().build(), Timestamp::now());
        let state = [("DISPAT_STATE_DIR", &*repo.state_dir())];
        let (holder, rival) = (Twin::start(repo.sandbox(), &state), shell_with(&state));
        line_in(&repo.sandbox().path().join("held"));

        let outcome = rival.take_lease(&repository(&repo)).await.unwrap();
        let LocalLockOutcome::Held(Some(told)) = outcome else { panic!("{outcome:?}") };
        assert_eq!((told.pid, told.host), (holder.0.id(), platform::host_name()));
        assert!(
            (started.as_second()..=Timestamp::now().as_second()).contains(&told.since.as_second())
        );

        drop(holder);
        assert!(fs::read_to_string(&files_in(&repo.state_dir())[0]).unwrap().contains("pid"));
        assert!(takes(&rival, &repository(&repo)).await);
    });
}

#[test]
fn the_lease_lies_in_the_chosen_folder_else_the_users_else_the_git_directory() {
    hermetic(async |_| {
        let repo = Monorepo::new().build();
        let [chosen, home, file] = ["chosen", "home", "dispat.json"].map(|name| repo.path(name));
        let folders = [chosen.clone(), home.join(".local/state/dispat"), repo.path(".git/dispat")];
        for (variables, expected) in [
            (&[("DISPAT_STATE_DIR", &*chosen), ("HOME", &home)][..], [1, 0, 0]),
            (&[("HOME", &home)], [0, 1, 0]),
            (&[("HOME", &file)], [0, 0, 1]),
            (&[], [0, 0, 1]),
        ] {
            assert!(takes(&shell_with(variables), &repository(&repo)).await);
            assert_eq!(folders.each_ref().map(|folder| files_in(folder).len()), expected);
            for folder in folders.iter().filter(|folder| folder.exists()) {
                fs::remove_dir_all(folder).unwrap();
            }
        }
        let unusable = shell_with(&[("DISPAT_STATE_DIR", &file), ("HOME", &home)]);
        let error = unusable.take_lease(&repository(&repo)).await.unwrap_err();
        assert!(
            error.to_string().ends_with("point DISPAT_STATE_DIR at a writable folder"),
            "{error}"
        );
    });
}

fn files_in(state: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(state.join("leases")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}
