//! What keeps a run from starting, and a worker from joining it.

use super::{Host, workspace};
use crate::base::Environment;
use crate::model::workspace::{Limits, Role, RunOnly, Workspace};
use crate::protocols::mail::{Capabilities, Machine, PROTOCOL, Report};
use crate::runtime::refusal::PoolConfigError;
use crate::services::pool::preflight::accept;
use crate::services::pool::{Purpose, check, check_without_workers};

/// What a release and a sweep are told once `change` is made to a sound workspace.
fn checked(change: impl FnOnce(&mut Workspace)) -> [Option<PoolConfigError>; 2] {
    let mut workspace = workspace();
    change(&mut workspace);
    let environment = Host::new().environment;
    [Purpose::Release, Purpose::Sweep].map(|purpose| check(&workspace, &environment, purpose).err())
}

#[test]
fn a_release_with_workers_needs_an_orchestrator_and_a_lock_that_is_read_again() {
    assert_eq!(checked(|_| {}), [None, None]);
    let as_worker = checked(|it| it.run.execution.as_mut().unwrap().role = Role::Worker);
    assert_eq!(as_worker, [Some(PoolConfigError::Worker), None]);
    let unverified = checked(|it| it.repositories[0].commit.verify = false);
    assert_eq!(unverified, [Some(PoolConfigError::Unverified), None]);
    let unlocked = checked(|it| it.repositories[0].unsafe_disable_lock = true);
    assert!(matches!(
        unlocked,
        [Some(PoolConfigError::Bypass(_)), Some(PoolConfigError::Bypass(_))]
    ));
}

#[test]
fn a_missing_secret_is_named_by_its_variable() {
    let missing = |variable: &str| Some(PoolConfigError::NoSecret(variable.into()));
    assert_eq!(
        check(&workspace(), &Environment::default(), Purpose::Sweep).err(),
        missing("POOL_SECRET")
    );
    let [release, _] = checked(|it| {
        it.run.execution.as_mut().unwrap().workers[0].secret_env = Some("OWN_SECRET".into());
    });
    assert_eq!(release, missing("OWN_SECRET"));
}

#[test]
fn without_workers_only_the_stages_that_would_run_are_refused() {
    let mut packages = workspace().packages;
    packages[1].placement.publish = RunOnly::Worker;
    packages[2].placement.build = RunOnly::Worker;
    let refused = |name: &str| Err(PoolConfigError::NoWorkers(name.into()));
    assert_eq!(check_without_workers(packages.iter(), Purpose::Release), refused("b"));
    assert_eq!(check_without_workers(packages.iter(), Purpose::Sweep), refused("c"));
    assert_eq!(check_without_workers(packages[..2].iter(), Purpose::Sweep), Ok(()));
}

#[test]
fn a_worker_joins_only_with_the_same_protocol_a_slot_and_limits_that_suffice() {
    let limits = Limits::default();
    let sound = Capabilities {
        protocol: PROTOCOL,
        machine: Machine::default(),
        capacity: 1,
        git_version: String::new(),
        limits,
    };
    let refusal = |report| accept(&Report { report, ..Report::default() }, &limits).err();
    assert_eq!(refusal(Some(sound.clone())), None);
    for (answer, cause) in [
        (None, "empty"),
        (Some(Capabilities { protocol: PROTOCOL + 1, ..sound.clone() }), "speaks protocol"),
        (Some(Capabilities { capacity: 0, ..sound.clone() }), "execution.concurrency"),
        (
            Some(Capabilities { limits: Limits { max_files: 1, ..limits }, ..sound }),
            "execution.transfer",
        ),
    ] {
        assert!(refusal(answer).unwrap().contains(cause), "{cause}");
    }
}
