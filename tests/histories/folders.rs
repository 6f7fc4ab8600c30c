//! Packages whose folders are new or moved, and changes that reach a package from outside its folder.

mod inherited;
mod moved;
mod new;

use crate::support::Checkout;

/// What the plan would release, as `name version` in the order of the names.
#[track_caller]
fn due(repo: &Checkout) -> String {
    let changed =
        repo.command(["status"]).json().run().succeeds().events_with("message", "● changed");
    let release = |event: &serde_json::Value| {
        let next = event["version"].as_str().unwrap().rsplit(' ').next().unwrap();
        format!("{} {next}", event["package"].as_str().unwrap())
    };
    let mut releases: Vec<_> = changed.iter().map(release).collect();
    releases.sort();
    releases.join(", ")
}

/// Runs git with arguments that hold no spaces.
fn git(repo: &Checkout, args: &str) {
    repo.git(args.split(' '));
}

/// Merges `branch` with a merge commit that releases nothing.
fn merge(repo: &Checkout, branch: &str) {
    repo.git(["merge", "--no-ff", "--message", "chore(release): merge", branch]);
}

/// Adds so many commits that those before them are not among the newest, which are always compared.
fn let_time_pass(repo: &Checkout) {
    let commit = "commit refs/heads/main\ncommitter T <t@example.com> 4000000000 +0000\n\
                  data <<.\nchore(release): wait\n.\n";
    let stream = format!("{commit}from refs/heads/main^0\n{}", commit.repeat(600));
    repo.write(".git/stream", stream);
    let input = std::fs::File::open(repo.path(".git/stream")).unwrap();
    assert!(
        repo.git_command()
            .args(["fast-import", "--quiet"])
            .stdin(input)
            .status()
            .unwrap()
            .success()
    );
}

fn partial_clone(repo: &Checkout, filter: &str) -> Checkout {
    repo.push();
    repo.origin().git(["config", "uploadpack.allowFilter", "true"]);
    repo.clone_with(&filter.replace(':', "-"), &["--no-local", &format!("--filter={filter}")])
}
