//! What only a mailbox in a bucket does. Each test starts a `MinIO`.

use std::sync::Mutex;

use dispat::S3Bucket;
use dispat::bucket::{Bucket, Condition, Put};
use serde_json::json;

use super::{Farm, Mailbox, busy_chain, single, statuses};
use crate::support::minio::SECRET_KEY;
use crate::support::s3_proxy::Fate;
use crate::support::{Monorepo, Repo, S3, UPLOAD, block_on};

fn farm(repo: Monorepo) -> Farm {
    let settings =
        json!({ "buildOutputs": ["dist"], "runOnly": "worker", "state": { "store": S3::URL } });
    Farm::with(repo.stage("publish", UPLOAD).config(settings), Mailbox::in_bucket)
}

/// A build of three parts and more, which also checks what its provider has built.
const BUILD: &str = r"mkdir dist; head -c 5000000 /dev/urandom >dist/data
    cd dist; sha256sum data >sum; cd ../../core/dist; sha256sum --check sum";

#[test]
#[ignore = "needs the programs of .ci/install"]
fn behind_a_proxy_that_loses_answers_and_fails_requests_each_version_is_published_once() {
    for seed in 0..3 {
        let mut farm = farm(busy_chain().pushing().stage("build", BUILD));
        let rng = Mutex::new(fastrand::Rng::with_seed(seed));
        farm.mailbox.s3().proxy.obey(move |request| {
            // The writes that decide something fare worst.
            let is_conditional = request.header("if-match").or(request.header("if-none-match"));
            match rng.lock().unwrap().u8(..if is_conditional.is_some() { 8 } else { 24 }) {
                0 => Fate::Fail(503, "Slow down"),
                1 => Fate::FailAfterwards,
                2 => Fate::LoseAnswer,
                _ => Fate::Pass,
            }
        });
        let _workers = (farm.start("a"), farm.start("b"));
        // A run may give up on a store like this, and the next then goes on from there.
        let has_ended_well = (0..5).any(|_| farm.release().status.success());
        assert!(has_ended_well, "seed {seed}");
        assert_eq!(farm.journal(), ["core@1.0.1", "ui@1.0.1", "app@1.0.1"], "seed {seed}");
        assert_eq!(farm.origin().lock(), None);
    }
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn with_the_answer_to_every_move_lost_one_run_publishes_once() {
    let mut farm = farm(single().pushing().stage("build", "mkdir dist; touch dist/out"));
    farm.mailbox.s3().proxy.obey(|request| {
        let is_move = request.method == "PUT" && !request.target.contains("/files/");
        if is_move && !request.target.contains("/probes/") { Fate::LoseAnswer } else { Fate::Pass }
    });
    let _worker = farm.start("a");
    assert_eq!(statuses(farm.release().succeeds()), ["ui published"]);
    assert_eq!((farm.journal(), farm.branches()), (vec!["ui@0.1.0".into()], vec![]));
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_mailbox_that_ignores_conditions_gets_no_task() {
    let repo = single().stage("publish", UPLOAD).config(json!({ "runOnly": "worker" }));
    let mut farm = Farm::with(repo, Mailbox::in_bucket);
    let _worker = farm.start("a");
    farm.mailbox.s3().open_to_all();
    farm.mailbox
        .s3()
        .proxy
        .obey(|it| if it.method == "PUT" { Fate::Unconditional } else { Fate::Pass });
    for run in [farm.release(), farm.worker("b", &json!({})).run()] {
        run.exits(1).says("E225").says("does not keep the conditions of a write");
    }
    assert_eq!(
        (farm.journal(), farm.mailbox.s3().keys(""), farm.origin().lock()),
        (vec![], vec![], None)
    );
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_run_leaves_its_record_in_the_bucket_and_neither_files_nor_credentials() {
    let mut farm = farm(busy_chain().pushing().stage("build", BUILD));
    let worker = farm.start("a");
    farm.orchestrate(&["release", "--log-level", "trace"]).run().succeeds().never_says(SECRET_KEY);
    let keys = farm.mailbox.s3().keys("");
    assert!(matches!(&keys[..], [record] if record.starts_with("refs/dispat/runs/")), "{keys:?}");
    assert!(!(farm.mailbox.everything() + &worker.stdout()).contains(SECRET_KEY));
    // The lock and the ledger have stayed on the remote.
    let requests = farm.mailbox.s3().proxy.requests();
    assert!(requests.iter().all(|it| !it.target.contains("ledger") && !it.target.contains("tags")));
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn outputs_pass_from_a_bucket_to_a_repository_and_back() {
    // A worker dies when it is given another's package, so the chain has to change mailboxes twice.
    let build = format!(
        r"case $DISPAT_PACKAGE$DISPAT_EXECUTION_NODE in corea|uib|appc) ;; *) kill -9 $PPID; exit 1;; esac
        {BUILD}; [ $DISPAT_PACKAGE != app ] || {{ cd ../../ui/dist; sha256sum --check sum; }}"
    );
    let settings = json!({ "runOnly": ["worker", "both"], "execution": { "retries": 1, "timeouts": { "silence": 4 } } });
    let repo = busy_chain().stage("build", &build).config(json!({ "buildOutputs": ["dist"] }));
    let mut farm = Farm::with(repo.config(settings), Mailbox::in_bucket);
    let other = json!({ "endpoint": Repo::server(farm.sandbox(), "other.git").root() });
    let _workers = (farm.start("a"), farm.start_with("b", &other), farm.start("c"));
    let run = farm.release();
    assert_eq!(statuses(run.succeeds()), ["core published", "ui published", "app published"]);
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_part_that_is_changed_in_the_bucket_is_never_installed() {
    let mut farm = farm(single().stage("build", "mkdir dist; echo honest >dist/out"));
    let _worker = farm.start("a");
    let bucket = farm.mailbox.s3().connector();
    // The part is swapped for one of the same size, just before the orchestrator gets it.
    farm.mailbox.s3().proxy.obey(move |request| {
        if let ("GET", Some((_, key))) =
            (&*request.method, request.target.split_once("/dispat/files/"))
        {
            block_on(swap_word(&bucket(), &format!("files/{key}")));
        }
        Fate::Pass
    });
    farm.release().exits(1).says("E227").says("bytes-missing");
    assert!(farm.journal().is_empty() && !farm.path("packages/ui/dist").exists());
}

async fn swap_word(bucket: &S3Bucket, key: &str) {
    let object = bucket.get(key, usize::MAX).await.unwrap().unwrap();
    let Ok(content) = zstd::decode_all(&object.bytes[..]) else { return };
    if let Some(start) = content.strip_suffix(b"honest\n") {
        let forged = zstd::encode_all(&[start, b"forged\n"].concat()[..], 1).unwrap();
        assert_eq!(bucket.put(key, forged, Condition::Always).await, Ok(Put::Written));
    }
}
