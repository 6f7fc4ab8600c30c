//! A worker's state folder.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use dispat_adapters::git::mailbox::GitMailbox;
use dispat_adapters::git::program;
use dispat_adapters::{StateError, StateFolder};
use dispat_core::base::ObjectId;
use dispat_core::ports::{Lineage, Mailbox, SlotContent, WorkerStateDir};

use super::{Pool, contents, isolated, project};
use crate::support::Sandbox;

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn content(states: &[(&str, ObjectId)]) -> SlotContent {
    let states = states.iter().map(|(path, state)| ((*path).into(), *state)).collect();
    SlotContent { states, ..SlotContent::default() }
}

#[test]
fn one_process_has_a_folder_and_the_next_finds_only_the_record() {
    isolated(async {
        let sandbox = Sandbox::new();
        let open = |name: &str| StateFolder::open(sandbox.path(), &name.into(), "abc", None);
        let first = open("a").unwrap();
        assert!(matches!(open("a"), Err(StateError::Occupied { holder: Some(_), .. })));
        assert!(open("b").is_ok() && open("..").is_err() && open("c/d").is_err());
        assert!(first.path().join("cache/ba7816bf8f01cfea.git/HEAD").is_file());
        first.write_record("{}").await.unwrap();
        fs::create_dir(first.path().join("tasks/left")).unwrap();
        drop(first);
        let second = open("a").unwrap();
        assert_eq!(fs::read_to_string(second.path().join("seen.json")).unwrap(), "{}");
        assert!(entries(&second.path().join("tasks")).is_empty());
    });
}

#[test]
fn a_checkout_takes_one_process_and_counts_what_a_task_has_committed() {
    isolated(async {
        let repo = project(&[]);
        let pool = Pool::beside(&repo);
        let state = pool.capture(Lineage::default()).await;
        pool.worker.vacate(&pool.deliver(state).await).await;
        let before = program::invocations();
        let top = pool.worker.check_out(&content(&[("in/ner", state), ("", state)])).await.unwrap();
        assert_eq!(program::invocations() - before, 2);
        assert!(
            repo.git(["version"]).ends_with(&format!(" {}", program::version().await.unwrap()))
        );

        let inner = top.join("in/ner");
        fs::rename(inner.join("tracked"), inner.join("added")).unwrap();
        for args in [&["add", "--all"][..], &["commit", "--message", "stray"]] {
            repo.git([&["-C", inner.to_str().unwrap()], args].concat());
        }
        fs::write(top.join("tracked"), "one\n").unwrap();
        let edited = async |except| pool.worker.changes(&top, except).await.unwrap().edited;
        let (outer, inner) = (["tracked".into()], ["in/ner/tracked".into()]);
        assert_eq!(edited(&outer).await, inner);
        assert!(edited(&inner).await.is_empty());
        assert_eq!(edited(&[]).await, inner);
    });
}

#[test]
fn no_repository_is_checked_out_beyond_the_folder_of_its_task() {
    isolated(async {
        let repo = project(&[]);
        let outside = repo.sandbox().path().join("outside");
        fs::create_dir(&outside).unwrap();
        symlink(&outside, repo.path("link")).unwrap();
        let pool = Pool::beside(&repo);
        let state = pool.capture(Lineage::default()).await;
        pool.worker.vacate(&pool.deliver(state).await).await;
        for path in ["link", "link/deep", "../up", ".git", "", outside.to_str().unwrap()] {
            let states = content(&[("", state), (path, state)]);
            assert!(pool.worker.check_out(&states).await.is_err(), "{path}");
        }
        assert!(contents(&outside).is_empty());
        assert_eq!(entries(&pool.worker.path().join("tasks")).len(), 1);
    });
}

#[test]
fn a_damaged_store_is_mended_and_a_sound_one_is_kept() {
    fn fill_objects(cache: &Path, bytes: &str) {
        for file in entries(&cache.join("objects")).iter().flat_map(|folder| entries(folder)) {
            fs::remove_file(&file).and_then(|()| fs::write(&file, bytes)).unwrap();
        }
    }
    isolated(async {
        let repo = project(&[]);
        let pool = Pool::beside(&repo);
        let state = pool.capture(Lineage::default()).await;
        let (states, cache) = (content(&[("", state)]), entries(&pool.worker.path().join("cache")));
        pool.deliver(state).await;
        pool.worker.tend(u64::MAX).await.unwrap();
        pool.worker.check_out(&states).await.unwrap();
        let damages: [fn(&Path); 4] = [
            |cache| fs::remove_dir_all(cache).unwrap(),
            |cache| fs::write(cache.join("config"), "[").unwrap(),
            |cache| fill_objects(cache, ""),
            |cache| fill_objects(cache, "garbage"),
        ];
        for damage in damages {
            damage(&cache[0]);
            assert!(pool.worker.check_out(&states).await.is_err());
            pool.worker.tend(u64::MAX).await.unwrap();
            let (mailbox, branch) = (
                GitMailbox::over(pool.worker.store(), &pool.endpoint),
                format!("dispat-worker-{state}"),
            );
            assert_eq!(mailbox.fetch(&branch.as_str().into(), &[]).await, Ok(Some(state)));
            pool.worker.check_out(&states).await.unwrap();
        }
    });
}
