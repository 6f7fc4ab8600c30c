//! Which recorded runs can be resumed, read from a store in memory.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::model::workspace::{Package, PackageId, Sequence, Workspace};
use crate::ports::Clock;
use crate::protocols::lease::{Acquired, Holder, StateStore};
use crate::runtime::turns::OnError;
use crate::testing::ports::{MemoryRefs, VirtualClock};

const TTL: Duration = Duration::from_mins(1);

fn workspace() -> Workspace {
    let mut workspace = Workspace::default();
    workspace.packages.extend(["core", "ui"].map(|name| Package::new(name.into(), name.into())));
    workspace.run.scripts = BTreeMap::from([("test".into(), Sequence::default())]).into();
    workspace
}

fn sweep(script: &str, arguments: &Value, package: &str) -> Value {
    json!({
        "kind": "sweep", "script": script, "arguments": arguments, "continues": true,
        "commits": [], "packages": [package],
    })
}

/// Has `check` look at a run of `job` whose lease was last renewed so long `ago`.
fn resuming(
    mut job: Value,
    ago: Duration,
    check: impl FnOnce(Result<Resumption<'_>, ResumeError>),
) {
    let facts = json!({
        "format": 1, "id": "1f", "status": "running", "actor": "bot", "host": "ci", "pid": 7,
        "attempt": 1, "startedAt": "1970-01-01T00:00:00Z", "tasks": {},
    });
    job.as_object_mut().unwrap().extend(facts.as_object().unwrap().clone());
    let refs = MemoryRefs::holding([("refs/runs/1f".into(), job.to_string())]);
    let clock = VirtualClock::default();
    let store = StateStore { remote: refs.remote(&clock), prefix: "refs/" };
    let run = clock.block_on(async {
        let lease = store.lease_of(&"1f".into()).acquire("1f/1", &Holder::default(), TTL).await;
        assert!(matches!(lease, Ok(Acquired::Taken(_))));
        clock.sleep(ago).await;
        find(RunStores { shared: store, local: None }, &"1f".into()).await.unwrap().unwrap()
    });
    check(run.resumption(&workspace()));
}

#[test]
fn a_run_is_resumed_only_once_its_lease_has_lapsed() {
    let release = || json!({ "kind": "release", "selected": ["ui"] });
    resuming(release(), TTL / 2, |it| assert!(matches!(it, Err(ResumeError::Alive(_)))));
    resuming(release(), TTL, |it| assert_eq!(it, Ok(Resumption::Release(&["ui".into()]))));
}

#[test]
fn a_sweep_goes_on_as_it_was_started() {
    let expected = Resumption::Sweep {
        script: "test",
        arguments: &["--fast".into()],
        covered: vec![PackageId(1)],
        on_error: OnError::Continue,
    };
    resuming(sweep("test", &json!(["--fast"]), "ui"), TTL, |it| assert_eq!(it, Ok(expected)));
}

#[test]
fn a_run_that_cannot_be_repeated_says_what_is_missing() {
    for (job, error) in [
        (json!({ "kind": "lock", "key": "k", "program": "true" }), ResumeError::CommandNotKept),
        (sweep("test", &Value::Null, "ui"), ResumeError::ArgumentsNotKept),
        (sweep("test", &json!([]), "old"), ResumeError::PackageGone("old".into())),
        (sweep("lint", &json!([]), "ui"), ResumeError::ScriptGone("lint".into())),
    ] {
        resuming(job, TTL, |it| assert_eq!(it, Err(error)));
    }
}
