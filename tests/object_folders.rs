//! Checkouts whose objects are not where git usually keeps them.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::support::git_server::GitServer;
use crate::support::{Checkout, Monorepo, UPLOAD};

const OWN: &str = "GIT_OBJECT_DIRECTORY";
const BORROWED: &str = "GIT_ALTERNATE_OBJECT_DIRECTORIES";

/// Its plan takes a tag and the files of a commit. Its older objects are packed, and the newest loose.
fn monorepo(repo: Monorepo) -> Checkout {
    let repo = repo.package("ui").tag("ui@1.0.0").stage("publish", UPLOAD).pushing().build();
    repo.git(["repack", "-ad"]);
    repo.change("ui", "feat: tabs");
    repo.push();
    repo
}

/// Moves every object to the folder `name` of the sandbox, and gives its path.
fn move_objects(repo: &Checkout, name: &str) -> String {
    fs::rename(repo.path(".git/objects"), repo.shared(name)).unwrap();
    fs::create_dir(repo.path(".git/objects")).unwrap();
    repo.shared(name).to_str().unwrap().into()
}

/// Under `variables` git finds every object, before a release and after it, and so does dispat.
#[track_caller]
fn releases(repo: &Checkout, variables: &[(&str, &str)], flags: &[&str]) {
    let git_reads_all = || {
        let mut git = repo.git_command();
        let output = git.args(["rev-list", "--objects", "--all"]).envs(variables.to_vec()).output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
    };
    let dispat = |name| {
        let command = repo.command([name]).args(flags).in_dir("packages/ui");
        variables.iter().fold(command, |command, (name, value)| command.env(name, value)).run()
    };
    git_reads_all();
    dispat("status").succeeds().says("1.0.0    1.1.0");
    dispat("release").succeeds().never_says("W35");
    assert_eq!(repo.journal(), ["ui@1.1.0"]);
    assert_eq!(repo.origin().tags(), ["ui@1.0.0", "ui@1.1.0"]);
    git_reads_all();
    dispat("release").succeeds().says("1 unchanged");
}

#[test]
fn the_environment_lends_objects_by_absolute_relative_and_quoted_paths() {
    for (folder, list) in [
        ("lent", "$SANDBOX/lent"),
        ("lent", "$SANDBOX/absent::../lent"),
        ("a:b é", r#"../absent:"$SANDBOX/a:b \303\251""#),
    ] {
        let repo = monorepo(Monorepo::new());
        move_objects(&repo, folder);
        let list = list.replace("$SANDBOX", repo.sandbox().path().to_str().unwrap());
        releases(&repo, &[(BORROWED, &list)], &[]);
    }
}

/// Git then downloads neither the lock nor the ledger, since it has them already.
#[test]
fn the_lender_may_be_the_remote_itself() {
    let repo = monorepo(Monorepo::new());
    let second = repo.clone_as("second");
    move_objects(&second, "unused");
    let variables = [(BORROWED, "../origin.git/objects")];
    repo.origin().hold_lock("host runner-9\n");
    let status = second.command(["lock", "status"]).env(BORROWED, variables[0].1).run();
    status.succeeds().says("runner-9");
    repo.origin().git(["tag", "--delete", "dispat-release-lock"]);
    releases(&second, &variables, &[]);
}

#[test]
fn the_environment_moves_the_objects() {
    for has_usual_folder in [true, false] {
        let repo = monorepo(Monorepo::new());
        let moved = move_objects(&repo, "moved");
        if !has_usual_folder {
            fs::remove_dir(repo.path(".git/objects")).unwrap();
        }
        releases(&repo, &[(OWN, if has_usual_folder { "../moved" } else { &moved })], &[]);
    }
}

#[test]
fn a_relative_alternate_of_an_alternate_is_found() {
    let repo = monorepo(Monorepo::new());
    move_objects(&repo, "far");
    repo.write(".git/objects/info/alternates", "# a cache\n../../../absent\n\"../../../near\"\n");
    repo.write("../near/info/alternates", "../far\n");
    releases(&repo, &[], &[]);
}

#[test]
fn libgit2_finds_moved_objects() {
    let repo = monorepo(Monorepo::new().config(json!({ "transport": "libgit2" })));
    let server = GitServer::start(repo.origin().root());
    repo.git(["remote", "set-url", "origin", &server.url()]);
    releases(&repo, &[(OWN, &move_objects(&repo, "moved"))], &[]);
}

#[test]
fn a_worker_gets_the_source_and_its_history_wherever_they_lie() {
    const SECRET: (&str, &str) = ("POOL_SECRET", "the secret of this pool");
    for variable in [OWN, BORROWED] {
        let execution = json!({ "secretEnv": SECRET.0, "transfer": { "history": "full" } });
        let pool = json!({ "execution": execution, "runOnly": ["worker", "both"] });
        let build = "grep tabs source.txt && git log ui@1.0.0";
        let repo = monorepo(Monorepo::new().config(pool).stage("build", build));
        let mailbox = repo.origin().root();
        let node =
            json!({ "role": "worker", "name": "w", "endpoint": mailbox, "secretEnv": SECRET.0 });
        fs::write(repo.shared("w.json"), json!({ "execution": node }).to_string()).unwrap();
        let worker = repo.sandbox().dispat(["worker", "--config", "w.json"]);
        let mut worker = worker.env(SECRET.0, SECRET.1).spawn();
        move_objects(&repo, "moved");
        releases(&repo, &[(variable, "../moved"), SECRET], &["--worker", "w"]);
        worker.signal(Signal::TERM);
        worker.wait().succeeds().says("ui:build");
    }
}
