//! Why a release does not start. `Outcome::refusal` asserts of each that nothing is published, written
//! or left locked.

use std::sync::Arc;

use dispat_core::base::RefName;
use dispat_core::commands::release::ConfirmedPlan;
use dispat_core::model::workspace::{
    CommitMode, Dependency, DependencyKind, Gitlink, OnUnknown, PackageId, Platform, RepositoryId,
    Role, RunHook, RunOnly, Workspace,
};
use dispat_core::planning::plan::Plan;
use dispat_core::planning::verdict::{PlanRejected, PlanRequirements};
use dispat_core::ports::{Entry, Head, Swap, WriteOutcome};
use dispat_core::protocols::lock::{LockErrorKind, lock_ref};
use dispat_core::runtime::refusal::{CannotRecord, PoolConfigError, Refusal};

use super::{CORE, UI, chain, fleet, on_workers, one_package};
use crate::call::{Reply, Request, Step, Topic};
use crate::fault::Fault;
use crate::git::{Commit, Origin, WorkTree};
use crate::project::Change;
use crate::refs::RefKind;
use crate::shared::object_id;
use crate::testing::TestRelease;

macro_rules! assert_refused {
    ($release:expr, $pattern:pat $(if $guard:expr)?) => {
        let refusal = $release.run().refusal();
        assert!(matches!(&refusal, $pattern $(if $guard)?), "{refusal:?}");
    };
}

/// A release of one package in which the local steps that `is_broken` picks fail.
fn with_broken_step(is_broken: fn(&Step) -> bool) -> TestRelease {
    one_package().answering(move |request| {
        matches!(request, Request::Step(step) if is_broken(step))
            .then_some(Reply::Failed("the disk failed"))
    })
}

/// A release of one package from a checkout that is on `branch`, or detached.
fn on_branch(branch: Option<&'static str>) -> TestRelease {
    let commit = Some(Commit::root().changed(chain(1).project.changes[0]).id);
    one_package().answering(move |request| {
        let head = Head { commit, branch: branch.map(Into::into) };
        matches!(request, Request::Step(Step::Head)).then_some(Reply::Head(head))
    })
}

/// A commit on top of the first, which the branch does not have.
fn side_commit() -> Arc<Commit> {
    Commit::root().changed(Change { package: UI, propagates: false })
}

fn write_ref(origin: &mut Origin, name: RefName, document: &str) {
    let entry = Entry { revision: object_id(&document), document: document.into() };
    assert_eq!(origin.swap(&Swap::create(name, entry), &mut Vec::new()), WriteOutcome::Landed);
}

fn tag_locally(clone: &mut WorkTree, name: &str, commit: Arc<Commit>) {
    clone.tags.edit().insert(name.into(), commit);
}

#[test]
fn a_machine_without_git() {
    assert_refused!(
        with_broken_step(|step| matches!(step, Step::Probe)),
        Refusal::Prerequisites(_)
    );
}

#[test]
fn a_checkout_that_cannot_be_read() {
    assert_refused!(with_broken_step(|step| matches!(step, Step::Tags)), Refusal::Unreadable(_));
}

#[test]
fn a_history_that_cannot_be_loaded() {
    assert_refused!(
        with_broken_step(|step| matches!(step, Step::LoadHistory)),
        Refusal::Unreadable(_)
    );
}

#[test]
fn a_lock_that_another_run_holds() {
    let release =
        one_package().after_clone(|origin, _| write_ref(origin, lock_ref(), "another run"));
    assert_refused!(release, Refusal::Lock(error) if matches!(*error.kind, LockErrorKind::Held(_)));
}

#[test]
fn a_lock_that_the_remote_forbids() {
    let release = one_package().failing(Topic::PushLock, Fault::Refusal);
    assert_refused!(release, Refusal::Lock(error) if matches!(*error.kind, LockErrorKind::Forbidden(_)));
}

#[test]
fn a_fleet_gives_back_its_first_lock_when_the_second_is_held() {
    let second = RefName::new(format!("{}/1", lock_ref()));
    let outcome = fleet().after_clone(|origin, _| write_ref(origin, second, "another run")).run();
    assert_eq!(outcome.steps, ["lock core", "unlock core"]);
    assert!(matches!(outcome.refusal(), Refusal::Lock(_)));
}

#[test]
fn a_detached_head_that_would_have_to_be_pushed() {
    assert_refused!(on_branch(None), Refusal::NoBranchToPush);
}

#[test]
fn a_commit_branch_that_the_remote_lacks() {
    let release =
        one_package().configure(|it| it.repositories[0].commit.branch = Some("master".into()));
    assert_refused!(release, Refusal::NoSuchBranch(_, branch) if branch.as_str() == "master");
}

#[test]
fn a_branch_that_is_not_allowed() {
    let release = one_package().configure(|it| it.run.allow_branch = vec!["release/*".into()]);
    assert_refused!(release, Refusal::Branch { key: "run.allowBranch", .. });
}

#[test]
fn a_stable_version_from_a_feature_branch() {
    assert_refused!(on_branch(Some("feature")), Refusal::StableFromBranch(_, tag) if tag.as_str() == "core@1.1.0");
}

#[test]
fn a_remote_that_cannot_be_listed() {
    assert_refused!(
        one_package().failing(Topic::ReadRefs, Fault::FailedRead),
        Refusal::Unverified(..)
    );
}

#[test]
fn a_higher_release_that_cannot_be_fetched() {
    let release =
        one_package().after_clone(|origin, _| origin.tag(&"core@2.0.0".into(), side_commit()));
    assert_refused!(release.failing(Topic::Download, Fault::FailedRead), Refusal::NotFetched(..));
}

#[test]
fn a_ledger_that_is_not_one() {
    let ledger = Workspace::default().run.state.ledger_ref();
    let release = one_package().after_clone(|origin, _| write_ref(origin, ledger, "no ledger"));
    assert_refused!(release, Refusal::UnreadLedger(..));
}

#[test]
fn refusing_unknown_outcomes_without_a_ledger() {
    let release = one_package().configure(|it| {
        it.run.state.on_unknown = OnUnknown::Refuse;
        it.run.state.keeps_ledger = false;
    });
    assert_refused!(release, Refusal::NoLedger);
}

#[test]
fn a_run_lease_that_cannot_be_written() {
    assert_refused!(
        one_package().failing(Topic::Write(RefKind::RunLease), Fault::LostWrite),
        Refusal::Run(_)
    );
}

#[test]
fn a_checkout_that_is_behind() {
    let release = one_package()
        .after_clone(|origin, _| origin.merge(Change { package: CORE, propagates: false }));
    assert_refused!(release, Refusal::Behind(..));
}

#[test]
fn a_checkout_that_lacks_a_release_tag() {
    let release = one_package().after_clone(|_, clone| clone.tags.edit().clear());
    assert_refused!(release, Refusal::MissingTags { tags, .. } if tags.join(" ") == "core@1.0.0");
}

#[test]
fn a_release_tag_that_differs_from_the_remote() {
    let release =
        one_package().after_clone(|_, clone| tag_locally(clone, "core@1.0.0", side_commit()));
    assert_refused!(release, Refusal::TagDiffers { here, .. } if *here == side_commit().id);
}

#[test]
fn a_version_that_was_released_from_another_history() {
    let release =
        one_package().after_clone(|origin, _| origin.tag(&"core@1.1.0".into(), side_commit()));
    assert_refused!(release, Refusal::TagTaken { there, .. } if *there == side_commit().id);
}

#[test]
fn a_planned_tag_that_is_on_another_local_commit() {
    let release = one_package().configure(|it| it.repositories[0].commit.force = false);
    let release = release.after_clone(|_, clone| tag_locally(clone, "core@1.1.0", side_commit()));
    assert_refused!(release, Refusal::Unrecordable(CannotRecord::Elsewhere(_)));
}

#[test]
fn a_planned_tag_that_is_the_folder_of_another() {
    let here =
        one_package().after_clone(|_, clone| tag_locally(clone, "core@1.1.0/x", side_commit()));
    assert_refused!(here, Refusal::Unrecordable(CannotRecord::Nested(..)));
    let there =
        one_package().after_clone(|origin, _| origin.tag(&"core@1.1.0/x".into(), side_commit()));
    assert_refused!(there, Refusal::Unrecordable(CannotRecord::NestedOnRemote(..)));
}

#[test]
fn a_dependency_cycle() {
    let release = TestRelease::of(chain(2)).configure(|it| {
        it.packages[0]
            .providers
            .push(Dependency { provider: PackageId(1), kind: DependencyKind::Runtime });
    });
    assert_refused!(release, Refusal::Plan(PlanRejected::Fatal(_)));
}

#[test]
fn a_required_release_with_nothing_due() {
    let requirements = PlanRequirements { require_release: true, ..PlanRequirements::default() };
    let release = TestRelease::of(chain(1).due_only(UI)).requiring(requirements);
    assert_refused!(release, Refusal::Plan(PlanRejected::NothingToRelease));
}

#[test]
fn a_due_package_with_uncommitted_edits() {
    let release = one_package().after_clone(|_, clone| {
        clone.files.edit().insert(CORE.source_file(), b"edited"[..].into());
    });
    assert_refused!(release, Refusal::Edits(edits) if edits.files == [CORE.source_file()]);
}

#[test]
fn a_plan_other_than_the_confirmed_one() {
    let release = one_package().confirmed(ConfirmedPlan::new(&[], &Plan::default()));
    assert_refused!(release, Refusal::NotAsShown);
}

#[test]
fn a_forge_that_cannot_be_reached() {
    let release = one_package().configure(|it| {
        let forge = Arc::make_mut(&mut it.packages[0].forge);
        forge.enabled = true;
        forge.token_env = Some("TOKEN".into());
    });
    let release = release.environment(&[("GITHUB_REPOSITORY", "acme/tools"), ("TOKEN", "made-up")]);
    assert_refused!(release, Refusal::Forge(_));
}

#[test]
fn a_before_all_hook_that_fails() {
    let release = one_package().configure(|it| {
        it.run.hooks = [(RunHook::BeforeAll, vec!["exit 1".to_owned()])].into_iter().collect();
    });
    assert_refused!(release, Refusal::BeforeAll(_));
}

#[test]
fn an_interrupt_before_the_first_task() {
    assert_refused!(one_package().failing(Topic::Process, Fault::Interrupt), Refusal::Interrupted);
}

#[test]
fn a_panic_under_the_lock() {
    let outcome = one_package().failing(Topic::Plan, Fault::Panic).run();
    outcome.assert_order(&["lock", "unlock"]);
    assert!(matches!(outcome.refusal(), Refusal::Panicked(_)));
}

#[test]
fn a_source_that_is_off_its_pin() {
    let release = fleet().configure(|it| {
        it.fleet.as_mut().unwrap().has_control = true;
        it.repositories[0].links.push(Gitlink { path: "ui".into(), to: Some(RepositoryId(1)) });
        it.repositories[1].path = "ui".into();
    });
    assert_refused!(release, Refusal::OffPin(off) if off.path.as_str() == "ui");
}

#[test]
fn a_repository_of_a_fleet_that_moves_after_the_plan() {
    let mut is_planned = false;
    let release = fleet().answering(move |request| {
        is_planned |= request.topic() == Topic::Plan;
        let moved = Head { commit: Some(side_commit().id), branch: Some("main".into()) };
        (is_planned && matches!(request, Request::Step(Step::Head))).then_some(Reply::Head(moved))
    });
    assert_refused!(release, Refusal::Moved(_));
}

#[test]
fn a_fleet_that_would_commit_two_packages_under_one_tag() {
    let release = fleet().configure(|it| {
        it.repositories[0].commit.mode = CommitMode::Commit;
        it.packages[1].repository = RepositoryId(0);
        it.packages[1].tags = it.packages[0].tags.clone();
    });
    assert_refused!(release, Refusal::Unrecordable(CannotRecord::Shared(_)));
}

#[test]
fn a_package_that_needs_workers_where_there_are_none() {
    let release = one_package().configure(|it| it.packages[0].placement.build = RunOnly::Worker);
    assert_refused!(release, Refusal::Pool(PoolConfigError::NoWorkers(_)));
}

#[test]
fn a_release_that_is_started_on_a_worker() {
    let release =
        on_workers(chain(1)).configure(|it| it.run.execution.as_mut().unwrap().role = Role::Worker);
    assert_refused!(release, Refusal::Pool(PoolConfigError::Worker));
}

#[test]
fn workers_without_a_lock_that_is_read_back() {
    let unlocked =
        on_workers(chain(1)).configure(|it| it.repositories[0].unsafe_disable_lock = true);
    assert_refused!(unlocked, Refusal::Pool(PoolConfigError::Bypass(_)));
    let unverified = on_workers(chain(1)).configure(|it| it.repositories[0].commit.verify = false);
    assert_refused!(unverified, Refusal::Pool(PoolConfigError::Unverified));
}

#[test]
fn workers_without_the_signing_secret() {
    assert_refused!(
        on_workers(chain(1)).environment(&[]),
        Refusal::Pool(PoolConfigError::NoSecret(_))
    );
}

#[test]
fn a_worker_that_does_not_answer() {
    let release = on_workers(chain(1)).configure(|it| {
        it.run.execution.as_mut().unwrap().workers[1].name = "absent".into();
    });
    assert_refused!(release, Refusal::Pool(PoolConfigError::Preflight(name, _)) if name.as_str() == "absent");
}

#[test]
fn a_platform_that_no_worker_has() {
    let release = on_workers(chain(1)).configure(|it| {
        it.packages[0].placement.platforms =
            vec![Platform { os: "plan9".into(), arch: "mips".into() }];
    });
    assert_refused!(release, Refusal::Pool(PoolConfigError::NoPlatform(..)));
}
