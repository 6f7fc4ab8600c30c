//! A remote with clones, reached over one of the wires.

use std::process::Command;
use std::{env, thread};

use dispat_adapters::git::refs::GitRefs;
use dispat_core::base::RefName;
use dispat_core::model::workspace::Transport;
use dispat_core::ports::{Entry, RemoteRefs, Swap, WriteOutcome};

pub(super) use crate::support::block_on;
use crate::support::git_server::GitServer;
use crate::support::{Checkout, Repo, Sandbox};

/// A ref of the kind that a lock is.
pub(super) const LOCK: &str = "refs/tags/lock";

const ISOLATED: &str = "CONTRACT_ISOLATED";

/// Declares a test for each of the named routes, in a module named for the rule.
macro_rules! on {
    ($($route:ident),+; async fn $rule:ident($site:ident) $body:block) => {
        mod $rule {
            use super::*;
            use crate::contract::site::{Site, isolated};

            async fn check($site: &Site) $body

            $(
                #[test]
                fn $route() {
                    isolated(async { check(&Site::$route()).await });
                }
            )+
        }
    };
}
pub(super) use on;

/// Runs the calling test in a process of its own. The adapters read git's configuration and the
/// environment, and there they find only a sandbox's.
pub(super) fn isolated(test: impl Future<Output = ()>) {
    if env::var_os(ISOLATED).is_some() {
        return block_on(test);
    }
    let sandbox = Sandbox::new();
    passes(&mut this_test(&sandbox));
}

/// Prepares another process that runs the calling test.
pub(super) fn this_test(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(env::current_exe().unwrap());
    command
        .args(["--exact", "--nocapture", "--include-ignored", thread::current().name().unwrap()])
        .env(ISOLATED, "1");
    command
}

pub(super) fn passes(test: &mut Command) {
    let output = test.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{stdout}{stderr}");
}

pub(super) struct Site {
    pub(super) checkout: Checkout,
    pub(super) transport: Transport,
    server: Option<GitServer>,
}

impl Site {
    /// The `git` program and a folder.
    pub(super) fn path() -> Self {
        Self { checkout: Checkout::empty(), transport: Transport::Git, server: None }
    }

    /// The `git` program and an HTTP server.
    pub(super) fn http() -> Self {
        let checkout = Checkout::empty();
        let server = GitServer::start(checkout.origin().root());
        checkout.git(["remote", "set-url", "origin", &server.url()]);
        Self { checkout, transport: Transport::Git, server: Some(server) }
    }

    /// libgit2 and an HTTP server.
    pub(super) fn libgit2() -> Self {
        Self { transport: Transport::Libgit2, ..Self::http() }
    }

    pub(super) fn origin(&self) -> &Repo {
        self.checkout.origin()
    }

    pub(super) fn server(&self) -> &GitServer {
        self.server.as_ref().unwrap()
    }

    pub(super) fn url(&self) -> String {
        self.checkout.git(["remote", "get-url", "origin"])
    }

    /// Another repository with the same remote, and none of the first one's objects.
    pub(super) fn machine(&self, name: &str) -> Repo {
        let repo = Repo::init(self.checkout.sandbox(), name, &[]);
        repo.git(["remote", "add", "origin", &self.url()]);
        repo
    }

    pub(super) fn refs(&self) -> GitRefs {
        self.refs_of(&self.checkout)
    }

    pub(super) fn refs_of(&self, repo: &Repo) -> GitRefs {
        GitRefs::new(repo.root(), &"origin".into(), self.transport)
    }

    /// The names of the remote's refs.
    pub(super) fn remote_refs(&self) -> Vec<String> {
        self.origin().git(["for-each-ref", "--format=%(refname)"]).lines().map(Into::into).collect()
    }
}

/// Offers `document` for the absent ref `name`.
pub(super) async fn create(refs: &GitRefs, name: &str, document: &str) -> (Entry, WriteOutcome) {
    let name = RefName::new(name);
    let entry = refs.stage(&name, document).await.unwrap();
    (entry.clone(), refs.swap(&[Swap::create(name, entry)]).await.remove(0))
}

/// Takes [`LOCK`], reads it back and returns it.
pub(super) async fn round_trip(refs: &GitRefs) {
    let (entry, outcome) = create(refs, LOCK, "mine").await;
    assert_eq!(outcome, WriteOutcome::Landed);
    assert_eq!(refs.read(&LOCK.into()).await, Ok(Some(entry.clone())));
    let outcomes = refs.swap(&[Swap::delete(LOCK.into(), entry.revision)]).await;
    assert_eq!(outcomes, [WriteOutcome::Landed]);
}
