//! The repository lease and the release lock, between real processes.

mod answers;
mod lease;
mod operator;
mod ownership;
mod race;

use serde_json::json;

use crate::support::git_server::GitServer;
use crate::support::{Checkout, Monorepo, UPLOAD};

const LOCK: &str = "refs/tags/dispat-release-lock";
const REFUSED: &str = "unable to create the release lock tag";
const NOT_RETURNED: &str = "could not remove the release lock tag from the remote";

/// One new package, whose publications go into the journal.
fn single() -> Monorepo {
    Monorepo::new().package("ui").commit("feat(ui): tabs").stage("publish", UPLOAD).pushing()
}

/// The ways in which a checkout reaches its origin.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Route {
    Path,
    Http,
    HttpInProcess,
}

impl Route {
    const ALL: [Self; 3] = [Self::Path, Self::Http, Self::HttpInProcess];
    const HTTP: [Self; 2] = [Self::Http, Self::HttpInProcess];

    /// Builds `repo` with its origin on this route. The server sees nothing of the path route.
    fn build(self, repo: Monorepo) -> (Checkout, GitServer) {
        let transport = if self == Self::HttpInProcess { "libgit2" } else { "git" };
        let repo = repo.config(json!({ "transport": transport })).build();
        let server = GitServer::start(repo.origin().root());
        self.point(&repo, &server);
        (repo, server)
    }

    fn point(self, repo: &Checkout, server: &GitServer) {
        if self != Self::Path {
            repo.git(["remote", "set-url", "origin", &server.url()]);
        }
    }
}
