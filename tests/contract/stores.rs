//! The stores of an orchestrator and a worker, on real files and git.

mod folders;
mod outputs;
mod parcels;
mod properties;
#[cfg(target_os = "linux")]
mod scale;
mod states;
mod workers;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use dispat_adapters::git::mailbox::GitMailbox;
use dispat_adapters::shell::LocalShell;
use dispat_adapters::{ObjectStore, StateFolder, platform};
use dispat_core::base::{BranchName, ObjectId};
use dispat_core::contract::transfers::{self, Node, Pair, origin};
use dispat_core::model::outputs::{OutputIndex, Verified};
use dispat_core::model::workspace::{Limits, Repository};
use dispat_core::ports::{
    Lineage, Mailbox, Move, Outputs, SlotContent, Sources, TransferError, WorkerStateDir,
    WriteOutcome,
};

use super::site::{Site, isolated, on};
use crate::support::{Repo, Sandbox};

/// An orchestrator in a checkout, and a worker that shares nothing with it but a mailbox.
struct Pool {
    repository: Repository,
    store: ObjectStore,
    worker: StateFolder,
    endpoint: String,
}

impl Pool {
    fn new(repo: &Repo, endpoint: &str) -> Self {
        let state = repo.sandbox().path().join("state");
        Self {
            repository: Repository { root: repo.root().to_owned(), ..Repository::default() },
            store: ObjectStore::temporary(repo.root()).unwrap(),
            worker: StateFolder::open(&state, &"a".into(), endpoint, None).unwrap(),
            endpoint: endpoint.into(),
        }
    }

    /// With a new mailbox beside `repo`.
    fn beside(repo: &Repo) -> Self {
        let format = format!("--object-format={}", repo.git(["rev-parse", "--show-object-format"]));
        let mailbox = Repo::init(repo.sandbox(), "mailbox.git", &["--bare", &format]);
        Self::new(repo, mailbox.root().to_str().unwrap())
    }

    async fn capture(&self, after: Lineage) -> ObjectId {
        let untracked = ["new/file", "untracked/file", "link"].map(Into::into);
        self.store.capture_state(&self.repository, &untracked, &[], after).await.unwrap().commit
    }

    async fn send(&self, commit: ObjectId, from: &ObjectStore, to: &ObjectStore) {
        let branch = BranchName::new(format!("dispat-worker-{commit}"));
        let [from, to] = [from, to].map(|store| GitMailbox::over(store, &self.endpoint));
        assert_eq!(
            from.swap(&[Move::create(branch.clone(), commit)]).await,
            [WriteOutcome::Landed]
        );
        to.list("dispat-worker-").await.unwrap();
        assert_eq!(to.fetch(&branch, &[]).await, Ok(Some(commit)));
    }

    /// Sends `state` to the worker, and checks it out there.
    async fn deliver(&self, state: ObjectId) -> PathBuf {
        self.send(state, &self.store, self.worker.store()).await;
        let content = SlotContent { states: vec![("".into(), state)], ..SlotContent::default() };
        self.worker.check_out(&content).await.unwrap()
    }

    async fn keeps_the_contract(&self) {
        let (records, away) = (&LocalShell::new(&platform::environment()), self.worker.store());
        let mailboxes = [&self.store, away].map(|store| GitMailbox::over(store, &self.endpoint));
        let pair = Pair {
            repository: &self.repository,
            orchestrator: Node { records, outputs: &self.store, mailbox: &mailboxes[0] },
            sources: &self.store,
            worker: Node { records, outputs: away, mailbox: &mailboxes[1] },
            state_dir: &self.worker,
        };
        transfers::check(pair).await.unwrap();
    }
}

/// A repository with one commit, of `tracked` and a `.gitignore` for `dist`.
fn project(options: &[&str]) -> Repo {
    let repo = Repo::init(&Sandbox::new(), "project", options);
    repo.write("tracked", "one\n");
    repo.write(".gitignore", "dist\n");
    commit(&repo);
    repo
}

fn commit(repo: &Repo) -> ObjectId {
    repo.git(["add", "--all"]);
    repo.git(["commit", "--allow-empty", "--message", "a commit"]);
    repo.commit_of("HEAD").parse().unwrap()
}

/// Captures and verifies `roots` below `dir`, as a node does after a build.
async fn set_of(
    store: &ObjectStore,
    dir: &Path,
    roots: &[&str],
) -> Result<Verified, TransferError> {
    let (origin, limits) = (origin(roots), Limits::default());
    let captured = store.capture(dir, &origin.roots, &limits).await?;
    let listed = store.list(captured.tree, &limits).await?;
    let manifest = OutputIndex::new(origin, captured.tree, captured.entries);
    Ok(Verified::new(manifest, captured.tree, &listed, &limits)?)
}

/// Everything below `dir`, by path: its mode, and its content or target.
fn contents(dir: &Path) -> BTreeMap<String, (u32, Vec<u8>)> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![dir.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let metadata = path.symlink_metadata().unwrap();
            let content = if metadata.is_dir() {
                folders.push(path.clone());
                Vec::new()
            } else if metadata.is_symlink() {
                fs::read_link(&path).unwrap().into_os_string().into_encoded_bytes()
            } else {
                fs::read(&path).unwrap()
            };
            let name = path.strip_prefix(dir).unwrap().display().to_string();
            found.insert(name, (metadata.permissions().mode(), content));
        }
    }
    found
}

on!(path, http; async fn stores_keep_the_contract(site) {
    site.checkout.commit("first");
    Pool::new(&site.checkout, &site.url()).keeps_the_contract().await;
});

#[test]
fn a_worker_learns_from_its_mailbox_that_it_is_sha256() {
    isolated(async {
        Pool::beside(&project(&["--object-format=sha256"])).keeps_the_contract().await
    });
}

#[test]
fn the_credentials_of_a_checkout_reach_its_remote_from_either_role() {
    isolated(async {
        let site = Site::http();
        site.server().require_authorization("Bearer s3cret");
        let header =
            format!("[http \"{}\"]\nextraheader = AUTHORIZATION: Bearer s3cret\n", site.url());
        site.checkout.write("../credentials", header);
        let other = site.machine("other");
        for repo in [&*site.checkout, &other] {
            let condition = format!("includeIf.gitdir:{}.path", repo.path(".git").display());
            repo.git(["config", &condition, "../../credentials"]);
            commit(repo);
        }
        let mut pool = Pool::new(&site.checkout, &site.url());
        assert!(
            GitMailbox::over(pool.worker.store(), &site.url())
                .list("dispat-worker-")
                .await
                .is_err()
        );
        let state = other.path("../state");
        pool.worker =
            StateFolder::open(&state, &"b".into(), &site.url(), Some(other.root())).unwrap();
        let before = contents(other.root());
        pool.keeps_the_contract().await;
        assert!(contents(other.root()) == before);
    });
}
