//! Publications on a worker, and the lock that outlasts one in doubt.

use dispat::ports::Envelope;
use rustix::process::Signal;
use serde_json::json;

use super::{Farm, WHERE, busy_chain, lines, outcomes, single, statuses, wait_for_line};
use crate::support::{GATE, Monorepo, UPLOAD};

fn delegating(repo: Monorepo) -> Farm {
    let timeouts = json!({ "silence": 4, "cancel": 4 });
    Farm::new(repo.config(json!({ "runOnly": "worker", "execution": { "timeouts": timeouts } })))
}

#[test]
fn a_worker_publishes_its_build_and_the_run_records_it() {
    let repo = single()
        .stage("build", "mkdir dist; echo built >dist/out")
        .stage("beforePublish", "echo HOOK=hooked >>$DISPAT_OUTPUT")
        .stage(
            "publish",
            &format!(r#"{WHERE}; echo "URL=$(cat dist/out) $DISPAT_OUTPUT_HOOK" >>$DISPAT_OUTPUT"#),
        )
        .stage(
            "postPublish",
            &format!(r#"{WHERE}; echo "$DISPAT_OUTPUT_URL" >>"$SANDBOX/journal""#),
        );
    let mut farm = delegating(repo.pushing().config(json!({ "buildOutputs": ["dist"] })));
    let (_a, _b) = (farm.start("a"), farm.start("b"));
    let run = farm.release();
    assert_eq!(
        outcomes(run.succeeds()),
        [
            "ui build a completed admitted none none",
            "ui publish a completed none succeeded recorded"
        ]
    );
    assert_eq!(
        lines(&run, "publication authorized", &["task", "worker", "attempt"]),
        ["ui:publish a 1"]
    );
    assert_eq!(farm.journal(), ["ui publish a", "ui postPublish here", "built hooked"]);
    assert_eq!(farm.origin().tags(), ["ui@0.1.0"]);
}

#[test]
fn a_worker_that_is_killed_in_a_publication_leaves_the_lock_and_the_evidence() {
    let mut farm = delegating(busy_chain().runs_on_the_remote().stage("publish", GATE));
    let mut a = farm.start_with("a", &json!({ "concurrency": 2 }));
    let run = farm.orchestrate(&["release"]).spawn();
    farm.wait_at_gate();
    wait_for_line(&mut a, "task finished", 4);
    a.signal(Signal::KILL);
    let run = run.wait();
    run.exits(1);
    assert_eq!(
        lines(&run, "release lock retained", &["code", "category"]),
        ["E228 publication-unknown"]
    );
    assert!(farm.origin().lock().is_some());
    let [branch] = &farm.branches()[..] else { panic!("{:?}", farm.branches()) };
    assert_eq!(farm.mailbox.messages(branch)[0], "cancel");
    assert!(outcomes(&run).contains(&"core publish a unknown none unknown none".into()));
    assert_eq!(statuses(&run), ["core failed", "ui skipped", "app skipped"]);

    let id = run.event("release lock retained")["attempt"].as_str().unwrap().to_owned();
    farm.dispat(["lock", "break", "--id", &id]).exits(1);
    assert!(farm.origin().lock().is_some());

    farm.orchestrate(&["recover", "--yes"]).run().exits(1).says("started on a");
    let authentic = farm.mailbox.tip(branch);
    let (name, body, signature) = ("cancel".into(), b"{}"[..].into(), [].into());
    farm.mailbox.forge(branch, &Envelope { parent: None, name, body, signature, outputs: None });
    farm.orchestrate(&["recover"])
        .run()
        .succeeds()
        .says("is not authentic")
        .never_says("left in its mailbox");
    farm.mailbox.reset(branch, &authentic);
    farm.orchestrate(&["recover", "--yes", "--not-published", "core"]).run().succeeds();
    assert_eq!((farm.branches(), farm.origin().lock()), (Vec::new(), None));
}

#[test]
fn a_publication_that_is_stopped_half_way_is_unknown_and_frees_the_lock() {
    let mut farm = delegating(single().stage("publish", GATE));
    let _a = farm.start("a");
    let mut run = farm.orchestrate(&["release"]).spawn();
    farm.wait_at_gate();
    run.signal(Signal::TERM);
    let run = run.wait();
    assert_eq!(lines(run.exits(1), "publish outcome unknown", &["code"]), ["E228"]);
    assert_eq!(statuses(&run), ["ui failed"]);
    assert_eq!((farm.tags(), farm.branches(), farm.origin().lock()), (vec![], vec![], None));
}

#[test]
fn no_authorization_is_written_without_the_lock() {
    let repo = single().stage("beforePublish", &format!("echo WHY=hook >>$DISPAT_OUTPUT\n{GATE}"));
    let repo = repo
        .stage("publish", UPLOAD)
        .stage("onFail", r#"echo $DISPAT_OUTPUT_WHY >>"$SANDBOX/journal""#);
    let mut farm = delegating(repo);
    let _a = farm.start("a");
    let run = farm.orchestrate(&["release"]).spawn();
    farm.wait_at_gate();
    let other = farm.origin().hold_lock("host elsewhere");
    farm.open_gate();
    run.wait().exits(1).says("E336").never_says("publication authorized").never_says("E228");
    assert_eq!((farm.journal(), farm.origin().lock()), (vec!["hook".into()], Some(other)));
}

#[test]
fn a_commit_that_changes_what_was_built_withholds_the_publication() {
    for (path, place, status) in [
        ("packages/ui/file", "both", "ui failed"),
        ("packages/ui/file", "worker", "ui failed"),
        ("packages/ui/CHANGELOG.md", "worker", "ui published"),
        ("README.md", "both", "ui published"),
    ] {
        let mut farm = Farm::new(
            single().stage("build", GATE).config(json!({ "runOnly": ["worker", place] })),
        );
        let _a = farm.start("a");
        let run = farm.orchestrate(&["release"]).spawn();
        farm.wait_at_gate();
        farm.write(path, "changed\n");
        farm.commit("chore: meanwhile");
        farm.open_gate();
        let run = run.wait();
        assert_eq!(statuses(&run), [status], "{path} {place}");
        assert_eq!(run.codes().contains(&"E227".into()), status == "ui failed");
    }
}
