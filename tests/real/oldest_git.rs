//! The oldest git that the manual allows, on the orchestrator, its worker and the remote.

use std::path::Path;
use std::{env, fs};

use serde_json::json;

use super::{SECRET, output};
use crate::support::{GATE, Monorepo, UPLOAD};

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_pooled_release_lands_on_a_branch_that_has_moved() {
    let pool = json!({
        "execution": { "secretEnv": SECRET.0 }, "runOnly": ["worker", "both"], "buildOutputs": ["dist"],
    });
    let build = format!("mkdir dist; git version >dist/git\n{GATE}");
    let repo = Monorepo::new().package("ui").file(".gitignore", "dist").config(pool).pushing();
    let repo =
        repo.stage("build", &build).stage("publish", UPLOAD).commit("feat(ui): tabs").build();

    let find = "dirname $(realpath $(command -v oldest-git))";
    let folder = output(repo.sandbox().command("sh").args(["-ec", find]));
    let path = format!("{folder}:{}", env::var("PATH").unwrap());
    let mailbox = repo.origin().root();
    let node = json!({ "role": "worker", "name": "w", "endpoint": mailbox, "secretEnv": SECRET.0 });
    fs::write(repo.shared("w.json"), json!({ "execution": node }).to_string()).unwrap();
    let [_worker, run] = [
        repo.sandbox().dispat(["worker", "--config", "w.json"]),
        repo.command(["release", "--worker", "w"]),
    ]
    .map(|dispat| dispat.env("PATH", &path).env(SECRET.0, SECRET.1).spawn());

    repo.wait_at_gate();
    let other = repo.clone_as("other");
    other.commit("docs: meanwhile");
    other.git(["push"]);
    repo.open_gate();
    run.wait().succeeds();
    assert_eq!(repo.origin().tags(), ["ui@0.1.0"]);
    assert_eq!(repo.origin().git(["rev-list", "--merges", "--count", "main"]), "1");
    for command in
        [&["doctor", "--worker", "w"][..], &["recover"], &["lock", "run", "db", "--", "true"]]
    {
        let dispat = repo.clone_as(command[0]).command(command);
        dispat.env("PATH", &path).env(SECRET.0, SECRET.1).run().succeeds();
    }

    let version = repo.read("packages/ui/dist/git");
    let (line, _patch) = version.trim_start_matches("git version ").rsplit_once('.').unwrap();
    let manual = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/guides/installing.md");
    assert!(
        fs::read_to_string(manual).unwrap().contains(&format!("git {line} or later")),
        "{line}"
    );
}
