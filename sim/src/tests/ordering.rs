//! What a release does before what: in one repository, on workers and in a fleet.

use crate::git::Commit;
use dispat_core::model::workspace::{
    Awaited, Baseline, Dependency, DependencyKind, FlowKey, PackageId, RepositoryId, Workspace,
};
use dispat_core::protocols::mail::Work;
use dispat_core::runtime::event::{Event, PoolEvent};

use super::{CORE, break_core, chain, fleet, on_workers, one_package};
use crate::call::Topic::{Build, Message, Publish, PushRecords, Write};
use crate::fault::Fault;
use crate::mail::MessageKind;
use crate::project::Project;
use crate::refs::RefKind::Ledger;
use crate::setup::Setup;
use crate::testing::{Outcome, TestRelease};

fn unrelated_pair() -> Setup {
    Setup { project: Project::apart(2), ..chain(2) }
}

/// Adds that edge to a fleet, with how much of `core` the last release of `ui` has included.
fn ui_consumes_core(workspace: &mut Workspace) {
    workspace.packages[1]
        .providers
        .push(Dependency { provider: PackageId(0), kind: DependencyKind::Runtime });
    let revision = Commit::root().id.to_string();
    let baseline = Baseline {
        consumer: PackageId(1),
        tag: "ui@1.0.0".into(),
        repository: RepositoryId(0),
        revision,
    };
    workspace.fleet.as_mut().unwrap().baselines.push(baseline);
}

/// The versions in the order in which they reach the registry, from whichever node.
fn uploads(release: TestRelease) -> Vec<String> {
    let steps = release.run().steps;
    steps.iter().filter_map(|step| Some(step.split_once("registry has ")?.1.to_owned())).collect()
}

#[track_caller]
fn assert_only_core_failed(outcome: &Outcome) {
    assert_eq!(outcome.statuses(), ["failed", "skipped"]);
    assert!(
        outcome.published().is_empty() && outcome.pushed_tags().is_empty(),
        "{:#?}",
        outcome.steps
    );
    assert!(outcome.events.contains(&"ui skipped for core".into()), "{:#?}", outcome.events);
    assert!(!outcome.report.is_success() && !outcome.has_changed_locks());
}

#[test]
fn a_publication_lies_between_two_writes_of_the_ledger_and_all_under_the_lock() {
    let outcome = one_package().run();
    assert_eq!(
        outcome.steps,
        [
            "lock",
            "plan",
            "build core",
            "ledger: core started",
            "publish core",
            "registry has core@1.1.0",
            "changelog core@1.1.0",
            "ledger: core published",
            "commit",
            "tag core@1.1.0",
            "push core@1.1.0",
            "ledger: empty",
            "unlock",
        ]
    );
    assert_eq!(outcome.events, ["started", "published core@1.1.0", "finished"]);
    assert!(outcome.report.is_success());
}

#[test]
fn a_publication_that_the_ledger_cannot_record_does_not_start() {
    let outcome = one_package().failing(Write(Ledger), Fault::Refusal).run();
    assert_eq!(outcome.steps, ["lock", "plan", "build core", "unlock"]);
    assert_eq!(outcome.statuses(), ["failed"]);
}

#[test]
fn the_ledger_keeps_a_publication_whose_tag_was_not_pushed() {
    let outcome = one_package().failing(PushRecords, Fault::Refusal).run();
    let last_write = outcome.steps.iter().rfind(|step| step.starts_with("ledger"));
    assert_eq!(last_write.unwrap(), "ledger: core published");
    assert_eq!(outcome.statuses(), ["published"]);
    assert!(outcome.pushed_tags().is_empty() && !outcome.report.is_success());
    outcome.assert_order(&["tag core@1.1.0", "unlock"]);
}

#[test]
fn a_consumer_is_published_after_its_slow_provider() {
    let outcome = TestRelease::of(chain(3)).slow(Publish(CORE)).run();
    outcome.assert_order(&[
        "registry has core@1.1.0",
        "publish ui",
        "registry has ui@1.0.1",
        "publish app",
    ]);
    assert_eq!(outcome.pushed_tags(), ["app@1.1.0", "core@1.1.0", "ui@1.0.1"]);
}

#[test]
fn an_unrelated_package_overtakes_a_slow_one() {
    let outcome = TestRelease::of(unrelated_pair()).slow(Publish(CORE)).run();
    outcome.assert_order(&["registry has ui@1.1.0", "registry has core@1.1.0"]);
}

#[test]
fn a_consumer_builds_after_what_it_is_set_to_await() {
    let awaiting = |awaited, slow| {
        let mut setup = chain(2);
        setup.project.relation.build_awaits = awaited;
        TestRelease::of(setup).slow(slow).run()
    };
    awaiting(Awaited::Nothing, Build(CORE)).assert_order(&["build ui", "build core"]);
    awaiting(Awaited::Build, Build(CORE)).assert_order(&["build core", "build ui"]);
    awaiting(Awaited::Build, Publish(CORE)).assert_order(&["build ui", "publish core"]);
    awaiting(Awaited::Publish, Publish(CORE))
        .assert_order(&["registry has core@1.1.0", "build ui"]);
}

#[test]
fn a_failed_provider_keeps_its_consumer_back() {
    for key in [FlowKey::Build, FlowKey::Publish] {
        assert_only_core_failed(
            &TestRelease::of(chain(2)).configure(move |it| break_core(it, key)).run(),
        );
    }
}

#[test]
fn a_failed_package_does_not_keep_an_unrelated_one_back() {
    let outcome =
        TestRelease::of(unrelated_pair()).failing(Publish(CORE), Fault::FailedCommand).run();
    assert_eq!(outcome.statuses(), ["failed", "published"]);
    assert_eq!(outcome.published(), ["ui@1.1.0"]);
    assert_eq!(outcome.pushed_tags(), ["ui@1.1.0"]);
}

#[test]
fn a_worker_publishes_after_the_ledger_and_the_go_and_the_run_records_it() {
    let outcome = TestRelease::of(chain(1).delegating(1, true, true)).run();
    outcome.assert_order(&[
        "lock",
        "plan",
        "w1: build core",
        "ledger: core started",
        "go",
        "w1: publish core",
        "w1: registry has core@1.1.0",
        "ledger: core published",
        "tag core@1.1.0",
        "push core@1.1.0",
        "ledger: empty",
        "unlock",
    ]);
    assert!(outcome.report.is_success());
}

#[test]
fn every_worker_is_probed_before_any_task_is_assigned() {
    let watch = on_workers(chain(1)).watching(|_, event| match event {
        Event::Pool(PoolEvent::Probed(node, _)) => Some(format!("probed {node}")),
        Event::Started(_) => Some("started".into()),
        _ => None,
    });
    assert_eq!(watch.run().events, ["probed w1", "probed w2", "started"]);
}

#[test]
fn a_worker_claims_a_build_but_answers_a_probe_at_once() {
    let refusing_claims = |work| {
        on_workers(chain(1)).failing(Message(work, MessageKind::Claim), Fault::Refusal).run()
    };
    assert_eq!(refusing_claims(Work::Probe).statuses(), ["published"]);
    assert_eq!(refusing_claims(Work::Build).statuses(), ["failed"]);
}

#[test]
fn on_workers_a_consumer_is_published_after_its_slow_provider() {
    assert_eq!(uploads(on_workers(chain(2)).slow(Build(CORE))), ["core@1.1.0", "ui@1.0.1"]);
    assert_eq!(uploads(on_workers(unrelated_pair()).slow(Build(CORE))), ["ui@1.1.0", "core@1.1.0"]);
}

#[test]
fn on_workers_no_publication_overtakes_one_that_is_under_way() {
    assert_eq!(
        uploads(on_workers(unrelated_pair()).slow(Publish(CORE))),
        ["core@1.1.0", "ui@1.1.0"]
    );
}

#[test]
fn on_workers_a_failed_provider_keeps_its_consumer_back() {
    for key in [FlowKey::Build, FlowKey::Publish] {
        assert_only_core_failed(
            &on_workers(chain(2)).configure(move |it| break_core(it, key)).run(),
        );
    }
}

#[test]
fn a_fleet_is_locked_whole_before_it_is_planned_and_until_all_is_pushed() {
    let outcome = fleet().run();
    assert_eq!(outcome.steps[..3], ["lock core", "lock ui", "plan"]);
    let end = ["ledger: empty", "ledger: empty", "unlock ui", "unlock core"];
    assert_eq!(outcome.steps[outcome.steps.len() - end.len()..], end);
    for name in ["core", "ui"] {
        // A tag that arrives first says all that `published` would have.
        let steps = ["ledger: # started", "publish #", "tag #@1.1.0", "push #@1.1.0", "unlock ui"];
        outcome.assert_order(
            &steps.map(|step| step.replace('#', name)).each_ref().map(String::as_str),
        );
    }
    assert!(outcome.report.is_success());
}

#[test]
fn a_fleet_pushes_the_tag_of_a_provider_before_its_consumer_is_published() {
    let outcome = fleet().configure(ui_consumes_core).slow(Publish(CORE)).run();
    outcome.assert_order(&["push core@1.1.0", "publish ui", "push ui@1.1.0"]);
}

#[test]
fn one_repository_pushes_its_tags_once_all_is_published() {
    let outcome = TestRelease::of(chain(2)).run();
    outcome.assert_order(&["registry has ui@1.0.1", "commit", "push core@1.1.0"]);
}

#[test]
fn in_a_fleet_a_failed_provider_keeps_its_consumer_back() {
    let release = fleet().configure(|workspace| {
        ui_consumes_core(workspace);
        workspace.packages.iter_mut().for_each(|package| package.relation.is_blocking = true);
        break_core(workspace, FlowKey::Publish);
    });
    assert_only_core_failed(&release.run());
}
