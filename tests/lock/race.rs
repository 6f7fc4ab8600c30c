//! Many machines release one repository at once.

use super::{Route, single};
use crate::support::Running;

fn twelve_clones_publish_each_version_once(route: Route) {
    let (author, server) = route.build(single());
    let clones: Vec<_> = (0..12).map(|n| author.clone_as(&format!("clone-{n}"))).collect();
    for clone in &clones {
        route.point(clone, &server);
    }
    let mut released = Vec::new();
    for patch in 0..4 {
        let runs: Vec<_> = clones.iter().map(|clone| clone.command(["release"]).spawn()).collect();
        let (winners, losers): (Vec<_>, Vec<_>) =
            runs.into_iter().map(Running::wait).partition(|run| run.status.success());
        assert_eq!(winners.len(), 1);
        for run in losers {
            // One that gets the lock after the winner finds that its checkout is out of date.
            let reasons = ["another release", "the checkout is behind"];
            assert!(reasons.iter().any(|reason| run.exits(1).stdout.contains(reason)), "{run}");
        }
        released.push(format!("ui@0.1.{patch}"));
        assert_eq!(author.journal(), released);
        assert_eq!(author.origin().tags(), released);

        let pull =
            ["pull", "--ff-only", "--tags", author.origin().root().to_str().unwrap(), "main"];
        author.git(pull);
        author.commit("fix(ui): focus");
        author.push();
        for clone in &clones {
            clone.git(pull);
        }
    }
}

#[test]
fn twelve_clones_publish_each_version_once_on_a_path() {
    twelve_clones_publish_each_version_once(Route::Path);
}

#[test]
#[ignore = "slow"]
fn twelve_clones_publish_each_version_once_over_http() {
    twelve_clones_publish_each_version_once(Route::Http);
}

#[test]
#[ignore = "slow"]
fn twelve_clones_publish_each_version_once_with_libgit2() {
    twelve_clones_publish_each_version_once(Route::HttpInProcess);
}
