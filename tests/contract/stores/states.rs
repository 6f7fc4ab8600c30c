//! What a prepared state holds, and what capturing one leaves alone.

use std::fs;
use std::path::Path;

use dispat_adapters::{ObjectStore, StateFolder, lacks_history};
use dispat_core::ports::{Lineage, Sources};

use super::{Pool, commit, contents, isolated, project};
use crate::support::{Checkout, Repo};

/// Runs git in a worker's checkout.
fn git(repo: &Repo, checkout: &Path, args: &str) -> String {
    repo.git(["-C", checkout.to_str().unwrap()].into_iter().chain(args.split(' ')))
}

#[test]
fn a_state_is_the_work_tree_and_costs_the_repository_nothing() {
    isolated(async {
        let repo = project(&[]);
        for file in ["removed", "dist/forced"] {
            repo.write(file, "old");
        }
        repo.git(["add", "--force", "dist"]);
        commit(&repo);
        repo.write("tracked", "staged\n");
        repo.git(["add", "tracked"]);
        for file in ["tracked", "new/file", "new/private", "dist/ignored"] {
            repo.write(file, "two\n");
        }
        fs::remove_file(repo.path("removed")).unwrap();
        for hook in ["post-index-change", "pre-push", "reference-transaction"] {
            repo.write_script(&format!(".git/hooks/{hook}"), "touch hooked");
        }
        for (key, value) in
            [("core.splitIndex", "true"), ("user.name", ""), ("commit.gpgSign", "true")]
        {
            repo.git(["config", key, value]);
        }
        let before = contents(repo.root());

        let pool = Pool::beside(&repo);
        let checkout = pool.deliver(pool.capture(Lineage::default()).await).await;
        assert_eq!(git(&repo, &checkout, "ls-files"), ".gitignore\ndist/forced\nnew/file\ntracked");
        assert_eq!(fs::read_to_string(checkout.join("tracked")).unwrap(), "two\n");
        assert_eq!(git(&repo, &checkout, "status --porcelain"), "");
        assert_eq!(
            git(&repo, &checkout, "log --format=%ct"),
            repo.git(["log", "-1", "--format=%ct"])
        );
        assert!(lacks_history(&checkout.join("new")) && !lacks_history(repo.root()));
        drop(pool);
        assert!(contents(repo.root()) == before);
    });
}

#[test]
fn history_and_its_tags_travel_when_asked_for() {
    isolated(async {
        let repo = project(&[]);
        repo.git(["tag", "--annotate", "--message", "notes", "ui@1.0.0"]);
        repo.git(["tag", "--annotate", "--message", "nested", "nested", "ui@1.0.0"]);
        let head = commit(&repo);
        repo.git(["tag", "light"]);
        let tags = repo.git(["show-ref", "--tags", "--dereference"]);
        repo.git(["tag", "dispat-release-lock"]);
        repo.git(["tag", "elsewhere", &repo.git(["commit-tree", "-m", "x", "HEAD^{tree}"])]);

        let pool = Pool::beside(&repo);
        let first = pool.capture(Lineage { previous: None, history: Some(head) }).await;
        repo.write("tracked", "two\n");
        let second = pool.capture(Lineage { previous: Some(first), history: Some(head) }).await;
        let checkout = pool.deliver(second).await;
        assert_eq!(git(&repo, &checkout, "log -1 --format=%P"), head.to_string());
        assert_eq!(git(&repo, &checkout, "show HEAD:tracked"), "two");
        assert_eq!(git(&repo, &checkout, "show-ref --tags --dereference"), tags);
        git(&repo, &checkout, "fsck --strict");
        assert!(!lacks_history(&checkout));
    });
}

#[test]
fn a_linked_work_tree_is_captured_as_it_is() {
    isolated(async {
        let repo = project(&[]);
        repo.git(["worktree", "add", "../linked"]);
        repo.write("../linked/tracked", "linked\n");
        let mut pool = Pool::beside(&repo);
        pool.repository.root = repo.sandbox().path().join("linked");
        pool.store = ObjectStore::temporary(&pool.repository.root).unwrap();
        let checkout = pool.deliver(pool.capture(Lineage::default()).await).await;
        assert_eq!(fs::read_to_string(checkout.join("tracked")).unwrap(), "linked\n");
    });
}

/// A clone with `options` of three commits, each of which changes `deep/file`.
fn clone(options: &[&str]) -> Checkout {
    let source = Checkout::empty();
    for version in ["1", "2", "3"] {
        source.write("deep/file", version);
        source.commit(version);
    }
    source.push();
    source.origin().git(["config", "uploadpack.allowFilter", "true"]);
    source.clone_with("clone", &[&["--no-local"], options].concat())
}

#[test]
fn a_sparse_partial_clone_sends_what_it_never_fetched() {
    isolated(async {
        let repo = clone(&["--filter=blob:none", "--sparse"]);
        repo.write("untracked/file", "new");
        let (pool, history) = (Pool::beside(&repo), repo.commit_of("HEAD").parse().ok());
        for history in [None, history] {
            let checkout =
                pool.deliver(pool.capture(Lineage { previous: None, history }).await).await;
            assert_eq!(fs::read_to_string(checkout.join("deep/file")).unwrap(), "3");
            assert!(checkout.join("untracked/file").exists());
            git(&repo, &checkout, "log --patch");
        }
    });
}

#[test]
fn a_shallow_clone_sends_a_state_but_no_history() {
    isolated(async {
        let repo = clone(&["--depth=1"]);
        let (pool, history) = (Pool::beside(&repo), repo.commit_of("HEAD").parse().ok());
        pool.deliver(pool.capture(Lineage::default()).await).await;
        let refused = pool.store.capture_state(
            &pool.repository,
            &[],
            &[],
            Lineage { previous: None, history },
        );
        assert!(refused.await.unwrap_err().to_string().contains("git fetch --unshallow"));
    });
}

#[test]
fn a_worker_in_a_shallow_clone_gets_all_of_the_history() {
    isolated(async {
        let shallow = clone(&["--depth=1"]);
        let (repo, endpoint) =
            (shallow.clone_as("whole"), shallow.origin().root().to_str().unwrap());
        let mut pool = Pool::new(&repo, endpoint);
        let state = repo.path("../state");
        pool.worker =
            StateFolder::open(&state, &"b".into(), endpoint, Some(shallow.root())).unwrap();
        let history = repo.commit_of("HEAD").parse().ok();
        let checkout = pool.deliver(pool.capture(Lineage { previous: None, history }).await).await;
        assert_eq!(git(&repo, &checkout, "rev-list --count HEAD"), "4");
    });
}

#[test]
fn the_store_of_a_killed_run_goes_with_the_next() {
    isolated(async {
        let repo = project(&[]);
        let before = contents(repo.root());
        repo.write(".git/dispat-store-0123456789ab/store.git/HEAD", "");
        drop(ObjectStore::temporary(repo.root()).unwrap());
        assert!(contents(repo.root()) == before);
    });
}
