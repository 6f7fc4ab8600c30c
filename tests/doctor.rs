//! `dispat doctor`, and the commands that describe dispat itself.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::web::{Reply, WebServer};
use crate::support::{Monorepo, Sandbox, UPLOAD, VERIFY};

fn ready() -> Monorepo {
    Monorepo::new().package("ui").pushing().stage("publish", UPLOAD).commit("feat(ui): tabs")
}

#[test]
fn a_sound_repository_passes_and_is_left_as_it_was() {
    let repo = ready().stage("verifyPublish", VERIFY).build();
    let before = repo.origin().git(["for-each-ref"]);
    assert_snapshot!(repo.dispat(["doctor"]), @r"
    --- stdout
    ok    git and the work tree
    ok    history and plan
    ok    uncommitted edits
    ok    branch
    ok    identity and signing
    ok    lock on origin
    ok    up to date with origin
    ok    ledger on origin
    ok    recovery after a killed publish command
    ok    state store origin
    note  forge: no forge releases are made: no repository configured
    ok    the release that is due

    ready to release
    --- exit status: 0
    ");
    assert_eq!((repo.origin().git(["for-each-ref"]), repo.journal().len()), (before, 0));
}

#[test]
fn a_server_that_takes_new_refs_and_refuses_their_updates_fails_the_check_of_the_ledger() {
    let repo = ready().build();
    repo.origin().write_script("hooks/update", "case $2:$3 in 0000*|*:0000*) ;; *) exit 1; esac");
    repo.dispat(["doctor"])
        .exits(1)
        .says("FAIL  ledger on origin: cannot update")
        .says("force-push");
    assert_eq!(repo.origin().git(["for-each-ref", "refs/dispat"]), "");
}

#[test]
fn the_real_ledger_is_read() {
    let repo = ready().stage("publish", "false").build();
    repo.dispat(["release"]).exits(1);
    repo.dispat(["doctor"]).succeeds().says("the ledger has ui 0.1.0 as stopped");
    repo.origin().git(["update-ref", "refs/dispat/ledger", "main"]);
    repo.dispat(["doctor"]).exits(1).says("FAIL  ledger on origin");
}

#[test]
fn every_failure_has_its_fix_and_stops_no_other_check() {
    let forge = WebServer::start(|_| Reply::Json(401, json!({})));
    let github = json!({ "owner": "acme", "repo": "shop", "apiUrl": forge.url() });
    let pool = json!({ "secretEnv": "POOL", "timeouts": { "preflight": 1 } });
    let repo = ready().config(json!({ "github": github, "execution": pool })).build();
    let repo = repo.clone_with("shallow", &["--no-local", "--depth=1"]);
    repo.git(["config", "user.name", ""]);
    repo.origin().write_script("hooks/update", "case $1 in refs/heads/*) ;; *) exit 1 ;; esac");
    let doctor = repo.command(["doctor", "--worker", "idle"]).env("GITHUB_TOKEN", "a-stale-token");
    let run = doctor.env("POOL", "the secret of this pool").run();
    let failed = run
        .exits(1)
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix("FAIL  ")?.split(':').next());
    assert_eq!(
        failed.collect::<Vec<_>>(),
        [
            "history and plan",
            "identity and signing",
            "lock on origin",
            "ledger on origin",
            "state store origin",
            "forge",
            "worker idle"
        ]
    );
    for fix in [
        "git fetch --unshallow",
        "set commit.name",
        "create and delete tags",
        "check the token",
        "add flow.verifyPublish",
    ] {
        run.says(fix);
    }
}

#[test]
fn a_code_is_explained_without_a_configuration() {
    let sandbox = Sandbox::new();
    sandbox
        .dispat(["explain", "e336"])
        .run()
        .succeeds()
        .says("E336: A lock")
        .says("dispat recover");
    sandbox.dispat(["explain", "E999"]).run().exits(2).says("there is no code");
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let sandbox = Sandbox::new();
    let script = sandbox.dispat(["completions", "bash"]).run().succeeds().stdout.clone();
    let complete = |words: &str| {
        let ask = format!(
            r#"{script}
            COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _dispat dispat "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}""#
        );
        std::fs::write(sandbox.path().join("ask"), ask).unwrap();
        String::from_utf8(sandbox.command("bash").arg("ask").output().unwrap().stdout).unwrap()
    };
    assert_eq!(complete("dispat doc"), "doctor\n");
    assert_eq!(complete("dispat status --gr"), "--group --graph\n");
    assert_eq!(complete("dispat lock run --log-l"), "--log-level\n");
}

#[test]
fn a_script_keeps_a_name_that_is_also_a_command() {
    let repo = ready().script("schema", "echo from the script").build();
    repo.dispat(["schema"]).succeeds().says("from the script");
    let schema: Value =
        serde_json::from_str(&Sandbox::new().dispat(["schema"]).run().stdout).unwrap();
    assert_eq!(schema["definitions"]["commit"]["properties"]["enabled"]["type"], "boolean");
}

#[test]
fn it_quotes_the_tool_that_has_refused_the_credentials() {
    let check = r#"echo "npm error 401 Unauthorized: $NPM_TOKEN" >&2; exit 1"#;
    let repo = Monorepo::new().package("ui").stage("checkRights", check).commit("feat(ui): tabs");
    let run = repo.build().command(["doctor"]).env("NPM_TOKEN", "npm_4f9a1c77").run();
    run.exits(1).says("\n      | npm error 401 Unauthorized: ***\n      fix: ");
    run.says("\n1 problem to fix before a release\n");
}
