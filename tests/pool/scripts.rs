//! What scripts print and how they end, when they run on a worker.

use serde_json::json;

use super::{Farm, single, started};
use crate::support::Monorepo;

fn delegating(repo: Monorepo) -> Farm {
    Farm::new(repo.config(json!({ "runOnly": "worker", "execution": { "returnLogs": true } })))
}

#[test]
fn a_secret_that_a_script_names_reaches_the_workers_runner_and_no_mailbox() {
    let build = r#"t=short_lived_$((6*7)); echo "early $t"; echo "::add-mask::$t"; echo "late $t"
        echo "SESSION=$t" >>$DISPAT_OUTPUT; exit 1"#;
    let farm = delegating(single().stage("build", build));
    let mut worker = started(farm.worker("a", &json!({})).env("GITHUB_ACTIONS", "true"));
    let link = format!("--worker=a={}", farm.mailbox.endpoint());
    let run = farm.orchestrate(&["release", &link]).run();
    run.exits(1).says("early ***").says("late ***").says("W343").never_says("short_lived_42");

    let objects = farm.mailbox.everything();
    assert!(objects.contains("late ***") && !objects.contains("short_lived_42"));
    worker.signal(rustix::process::Signal::TERM);
    assert_eq!(worker.wait().stderr, "::add-mask::short_lived_42\n");
}

#[test]
fn a_password_that_is_also_a_name_spoils_no_variable_and_no_export() {
    let repo =
        (Monorepo::new().runs_in_a_folder().package("shop-db2-client").commit("feat(*): one"))
            .stage("build", r#"echo "ARCHIVE=dist/$DISPAT_TAG.tgz" >>$DISPAT_OUTPUT"#)
            .stage("publish", r#"echo "$DISPAT_OUTPUT_ARCHIVE" >>"$SANDBOX/journal""#);
    let farm = delegating(repo);
    let _a = started(farm.worker("a", &json!({})).env("DB_PASSWORD", "shop-db2"));
    let link = format!("--worker=a={}", farm.mailbox.endpoint());
    farm.orchestrate(&["release", &link]).env("DB_PASSWORD", "shop-db2").run().succeeds();
    assert_eq!(farm.journal(), ["dist/shop-db2-client@0.1.0.tgz"]);
}

#[test]
fn a_worker_keeps_the_timeout_and_says_whether_a_publication_was_cut_short() {
    for (publish, error, is_reported) in [
        ("exit 1", "exit status 1", true),
        ("exit 137", "exit status 137", false),
        ("sleep 600", "timed out after 2s", false),
    ] {
        let config = json!({ "timeout": "2s", "state": { "onUnknown": "publish" } });
        let mut farm = delegating(single().pushing().stage("publish", publish).config(config));
        let _a = farm.start("a");
        let run = farm.release();
        let failed = run.exits(1).event("publish script failed");
        assert!(failed["error"].as_str().unwrap().contains(error), "{failed}");
        assert_eq!(crate::timeouts::ledger(&farm).contains("ui@0.1.0"), !is_reported, "{publish}");
    }
}

#[test]
fn a_worker_whose_log_nobody_reads_does_its_work_and_ends_at_a_signal() {
    let farm = delegating(single().pushing().stage("publish", "seq 3000"));
    let mut worker = crate::stalls::Stalled::spawn(farm.worker("a", &json!({})));
    let link = format!("--worker=a={}", farm.mailbox.endpoint());
    farm.orchestrate(&["release", &link]).run().succeeds();
    assert_eq!(farm.origin().tags(), ["ui@0.1.0"]);
    assert!(worker.terminate().success());
}
