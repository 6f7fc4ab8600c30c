//! Named locks around delegated tasks.

use serde_json::{Value, json};

use super::{Farm, single};
use crate::support::GATE;

#[test]
fn the_orchestrator_holds_the_lock_of_a_task_on_a_worker() {
    let script =
        format!("echo $DISPAT_EXECUTION_NODE $DISPAT_LOCK_FENCE >>\"$SANDBOX/journal\"\n{GATE}");
    let config = json!({ "runOnly": "worker", "locks": { "deploy": { "scripts": ["ship"] } } });
    let mut farm = Farm::new(single().runs_on_the_remote().script("ship", &script).config(config));
    let _w = farm.start("w");
    let sweep = farm.orchestrate(&["run", "ship"]).env("DISPAT_ACTOR", "orchestrator").spawn();
    farm.wait_at_gate();
    let lock = || -> Value {
        serde_json::from_str(&farm.origin().git(["show", "refs/dispat/locks/deploy:document"]))
            .unwrap()
    };
    assert_eq!(lock()["tenure"]["holder"]["actor"], "orchestrator");
    farm.open_gate();
    sweep.wait().succeeds();
    assert_eq!(farm.journal(), ["w 1"]);
    assert!(lock()["tenure"].is_null());
}
