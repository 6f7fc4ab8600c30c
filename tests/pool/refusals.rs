//! Runs that do not start.

use serde_json::json;

use super::{Farm, SECRET_ENV, WHERE, single, started};
use crate::support::Outcome;

/// Checks that `run` was refused under `code` for `cause`, and left nothing behind.
#[track_caller]
fn assert_refused(farm: &Farm, run: &Outcome, code: &str, cause: &str) {
    run.exits(1).says(code).says(cause);
    assert_eq!((farm.journal(), farm.branches(), farm.origin().lock()), (vec![], vec![], None));
}

fn farm(settings: serde_json::Value) -> Farm {
    Farm::new(single().stage("beforeAll", WHERE).stage("build", WHERE).config(settings))
}

#[test]
fn a_configuration_that_no_pool_could_carry_is_refused_before_the_lock() {
    for (settings, variable, cause) in [
        (json!({ "unsafeDisableLock": true }), ("X", ""), "unsafeDisableLock is set"),
        (json!({}), ("DISPAT_UNSAFE_DISABLE_LOCK", "true"), "DISPAT_UNSAFE_DISABLE_LOCK is set"),
        (json!({ "commit": { "verify": false } }), ("X", ""), "commit.verify is off"),
        (json!({}), (SECRET_ENV, ""), "set POOL_SIGNING"),
        (json!({ "execution": { "concurrency": 0 } }), ("X", ""), "concurrency"),
    ] {
        let farm = farm(settings);
        let run = farm.orchestrate(&["release", "--worker", "w"]).env(variable.0, variable.1).run();
        assert_refused(
            &farm,
            run.never_says("lock acquired").says("execution-configuration"),
            "E225",
            cause,
        );
    }
}

#[test]
fn a_link_on_the_command_line_is_held_to_the_same_rules() {
    let farm = farm(json!({}));
    let run = farm
        .orchestrate(&["release", "--worker", "w=https://ci:hunter22@example.invalid/m.git"])
        .run();
    assert_refused(&farm, run.never_says("hunter22"), "E225", "endpoint");
    let run = farm.orchestrate(&["release", "--worker", "w", "--worker", "W"]).run();
    assert_refused(&farm, &run, "E225", "already a link");
    for link in ["=/mailbox", "w=", ""] {
        farm.dispat(["release", "--worker", link]).exits(2);
    }
}

#[test]
fn a_stage_that_must_leave_needs_a_worker() {
    let farm = farm(json!({ "runOnly": "worker" }));
    assert_refused(&farm, &farm.release(), "E225", "runOnly keeps package");
    assert_refused(
        &farm,
        &farm.orchestrate(&["run", "build"]).run(),
        "E225",
        "runOnly keeps package",
    );
}

#[test]
fn a_pool_that_fails_preflight_gets_no_task() {
    let mut small = farm(json!({}));
    let _w = small.start_with("w", &json!({ "transfer": { "maxFiles": 1 } }));
    assert_refused(
        &small,
        &small.release(),
        "E225",
        "worker w failed preflight: its execution.transfer",
    );

    let mut foreign = farm(json!({ "buildPlatforms": ["windows/arm64"] }));
    let _w = foreign.start("w");
    assert_refused(&foreign, &foreign.release(), "E225", "is windows/arm64");

    let deaf = farm(json!({ "execution": { "timeouts": { "preflight": 1 } } }));
    let _w = started(deaf.worker("w", &json!({})).env(SECRET_ENV, "another secret"));
    let link = format!("--worker=w={}", deaf.mailbox.endpoint());
    assert_refused(&deaf, &deaf.orchestrate(&["release", &link]).run(), "E225", "no answer in 1s");
}

#[test]
fn a_worker_starts_no_run() {
    let farm = farm(json!({ "execution": { "role": "worker" } }));
    assert_refused(&farm, &farm.release(), "E226", "execution.role is worker");
    assert_refused(
        &farm,
        &farm.orchestrate(&["run", "build", "--worker", "w"]).run(),
        "E226",
        "no links",
    );
}

#[test]
fn a_task_may_not_release_record_or_hand_out_work() {
    let farm = farm(json!({ "execution": { "workers": [{ "name": "w" }] } }));
    let as_task = |line: &str| {
        farm.command(line.split_whitespace())
            .env("DISPAT_INTERNAL_EXECUTION_AUTHORITY", "worker")
            .run()
    };
    for line in [
        "",
        "release",
        "commit",
        "github",
        "changelog",
        "autoversion",
        "compute",
        "worker",
        "run build",
        "status --worker x",
    ] {
        assert_refused(&farm, &as_task(line), "E226", "a task on a worker may not");
    }
    as_task("status").succeeds();
    as_task("release --help").succeeds();
}

#[test]
fn a_build_script_cannot_start_a_second_release() {
    let build = format!("'{}' release", env!("CARGO_BIN_EXE_dispat"));
    let mut farm = Farm::new(
        single().stage("build", &build).config(json!({ "execution": { "returnLogs": true } })),
    );
    let _w = farm.start("w");
    farm.release().exits(1).says("a task on a worker may not run `dispat release`");
}

#[test]
fn a_scheme_without_an_adapter_is_refused_before_the_lock() {
    let farm = farm(json!({}));
    for (flag, code, cause) in [
        (
            "--worker=w=ftp://host/box",
            "E225",
            "no adapter for ftp:// as a mailbox; use one of file, https, s3, ssh",
        ),
        (
            "--store=ssh://host/x",
            "E351",
            "no adapter for ssh:// as a state store; use one of http, https, s3",
        ),
    ] {
        let run = farm.orchestrate(&["release", flag]).run();
        assert_refused(&farm, run.never_says("lock acquired"), code, cause);
    }
}
