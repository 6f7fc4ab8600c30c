//! A bucket of `MinIO` as the state store and as the mailbox.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, fs, thread};

use dispat::S3Bucket;
use dispat::bucket::{self, Bucket, Condition, Put};
use serde_json::json;

use super::{SECRET, named_worker, output};
use crate::examples::example;
use crate::pool::mailbox::KIND_VARIABLE;
use crate::support::minio::{self, BUCKET, SECRET_KEY};
use crate::support::s3_proxy::Fate;
use crate::support::web::{Reply, WebServer};
use crate::support::{Checkout, Dispat, Monorepo, S3, Sandbox, UPLOAD, block_on};

fn lock_run(repo: &Checkout, s3: &S3, store: &str, script: &str) -> Dispat {
    let words =
        ["lock", "run", "deploy", "--wait", "5m", "--store", store, "--", "sh", "-c", script];
    s3.reach(repo.command(words))
}

fn site() -> (Checkout, S3) {
    let repo = Checkout::empty();
    let s3 = S3::start(repo.sandbox());
    (repo, s3)
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn it_keeps_both_contracts() {
    let sandbox = Sandbox::new();
    let s3 = S3::start(&sandbox);
    block_on(bucket::contract::check(s3.connector())).unwrap();
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn every_test_of_the_pool_passes_with_it_as_the_mailbox() {
    let mut tests = Command::new(env::current_exe().unwrap());
    let report = output(tests.args(["pool::", "--test-threads=3"]).env(KIND_VARIABLE, "s3"));
    assert!(report.contains("test pool::publishing::"), "{report}");
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_listing_goes_on_past_its_first_page() {
    let sandbox = Sandbox::new();
    let s3 = S3::start(&sandbox);
    let bucket = s3.connect();
    let keys: Vec<_> = (0..1001).map(|at| format!("many/{at:04}")).collect();
    block_on(async {
        for key in &keys {
            assert_eq!(bucket.put(key, b"x".into(), Condition::Absent).await, Ok(Put::Written));
        }
    });
    assert_eq!(s3.keys("many/"), keys);
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn processes_take_turns_with_a_lock_even_behind_a_proxy_that_loses_answers() {
    let (repo, s3) = site();
    let count = AtomicUsize::new(0);
    s3.proxy.obey(move |_| match count.fetch_add(1, Ordering::Relaxed) % 23 {
        5 => Fate::LoseAnswer,
        11 => Fate::FailAfterwards,
        17 => Fate::Fail(503, "Slow down"),
        _ => Fate::Pass,
    });
    let script = r#"cd "$SANDBOX"; mkdir inside && echo $DISPAT_LOCK_FENCE >>journal && sleep 0.1 && rmdir inside"#;
    let runs: Vec<_> = (0..8).map(|_| lock_run(&repo, &s3, S3::URL, script).spawn()).collect();
    for run in runs {
        run.wait().succeeds();
    }
    let fences: Vec<u64> = repo.journal().iter().map(|fence| fence.parse().unwrap()).collect();
    assert!(fences.len() == 8 && fences.is_sorted_by(|a, b| a < b), "{fences:?}");
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_store_that_ignores_conditions_gives_no_lock() {
    let (repo, s3) = site();
    s3.open_to_all();
    s3.proxy.obey(|it| if it.method == "PUT" { Fate::Unconditional } else { Fate::Pass });
    let run = lock_run(&repo, &s3, S3::URL, "touch ran").run();
    run.exits(1).says("E351").says("does not keep the conditions of a write");
    assert!(!repo.path("ran").exists() && s3.keys("").is_empty());
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn each_mistake_in_the_settings_is_named_and_no_secret_is() {
    let (repo, s3) = site();
    let elsewhere = WebServer::start(|_| Reply::Json(404, json!({})));
    let proxy = WebServer::start(|_| Reply::HangUp);
    for (store, (name, value), cause) in [
        ("s3://absent/x", ("X", ""), "create the bucket"),
        (S3::URL, ("AWS_SECRET_ACCESS_KEY", "wrong-and-secret"), "check AWS_ACCESS_KEY_ID"),
        (S3::URL, ("AWS_SESSION_TOKEN", "wrong-and-secret"), "AWS_SESSION_TOKEN"),
        (S3::URL, ("AWS_ACCESS_KEY_ID", ""), "AWS_ACCESS_KEY_ID is not"),
        (S3::URL, ("AWS_ENDPOINT_URL", &elsewhere.url()), "the address of the S3 API"),
        ("s3://me:wrong-and-secret@releases", ("X", ""), "s3://bucket/prefix"),
        ("gs://releases", ("X", ""), "no adapter for gs://"),
    ] {
        let status = s3.reach(repo.command(["lock", "status", "deploy", "--store", store]));
        let run = status.env(name, value).env("ALL_PROXY", proxy.url()).run();
        run.exits(1).says(cause).never_says("wrong-and-secret").never_says(SECRET_KEY);
    }
    assert_eq!(proxy.calls(), [""; 0]);
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn doctor_races_the_store_and_the_mailbox() {
    let link = json!({ "name": "w1", "endpoint": S3::URL });
    let settings = json!({ "state": { "store": S3::URL }, "execution": { "secretEnv": SECRET.0, "workers": [link] } });
    let repo = Monorepo::new().package("ui").stage("publish", UPLOAD).config(settings).build();
    let s3 = S3::start(repo.sandbox());
    let _worker = s3.reach(named_worker(&repo, "w1", S3::URL)).spawn();
    let doctor = || s3.reach(repo.command(["doctor"])).env(SECRET.0, SECRET.1).run();
    let sound = "ok    rival writes to the ";
    assert_eq!(doctor().succeeds().stdout.matches(sound).count(), 2);
    assert_eq!(s3.keys(""), [""; 0]);

    // This store passes the check that each process makes, and loses its locking under more writers.
    s3.open_to_all();
    let under_way = AtomicUsize::new(0);
    s3.proxy.obey(move |request| {
        if request.method != "PUT"
            || !request.target.contains("race")
            || request.target.contains("/files/")
        {
            return Fate::Pass;
        }
        let rivals = under_way.fetch_add(1, Ordering::SeqCst);
        // This is how long the store takes over a write, and no wait of the test's.
        thread::sleep(Duration::from_millis(50));
        under_way.fetch_sub(1, Ordering::SeqCst);
        if rivals >= 4 { Fate::Unconditional } else { Fate::Pass }
    });
    let run = doctor();
    assert_eq!(run.exits(1).stdout.matches("writers have won one race").count(), 2, "{run}");
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn the_manuals_rules_of_expiry_cover_all_but_the_locks() {
    let sandbox = Sandbox::new();
    let s3 = S3::start(&sandbox);
    let rules: serde_json::Value =
        serde_json::from_slice(&fs::read(example("s3-lifecycle.json")).unwrap()).unwrap();
    let prefixes: Vec<_> = rules["Rules"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["Filter"]["Prefix"].as_str().unwrap())
        .collect();
    let repo = Checkout::empty();
    lock_run(&repo, &s3, "s3://releases/shop/state", "true").run().succeeds();
    let variables = minio::variables(s3.server.address).into_iter().collect();
    let whole = S3Bucket::open(&format!("s3://{BUCKET}"), &variables).unwrap();
    let mut kept = block_on(whole.list("")).unwrap();
    kept.retain(|object| !prefixes.iter().any(|prefix| object.key.starts_with(prefix)));
    // A lock's object has its fencing number, which must never start again.
    assert_eq!(
        kept.into_iter().map(|it| it.key).collect::<Vec<_>>(),
        ["shop/state/refs/dispat/locks/deploy"]
    );
}
