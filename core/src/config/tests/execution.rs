//! `execution`, and the keys that say where stages run and what they leave behind.

use std::time::Duration;

use super::*;
use crate::base::Code;
use crate::model::workspace::{Execution, Limits, Role, RunOnly, Timeouts, Transfer, WorkerLink};

/// Checks that `tree` is refused with E225 and `text`.
#[track_caller]
fn is_refused(tree: &Tree, text: &str) {
    let error = tree.discover().map(drop).unwrap_err();
    assert_says(&error.to_string(), text);
    assert_eq!(error.code(), Some(Code::E225), "{error}");
    assert!(!error.to_string().contains("s3cret"), "{error}");
}

#[test]
fn every_key_of_execution_is_read() {
    let tree = libs(
        "execution: {concurrency: 3, name: hub, endpoint: /box, secretEnv: POOL, retries: 2, returnLogs: false,\n \
         caches: [target], maxCacheBytes: 7,\n \
         workers: [{name: a}, {name: b, endpoint: 'git@h:box', secretEnv: B}],\n \
         timeouts: {preflight: 1, task: 2, cancel: 3, silence: 4},\n \
         transfer: {maxFiles: 5, maxBytes: 6, maxManifestBytes: 7, timeout: 8, history: full}}",
    );
    let [preflight, task, cancel, silence, timeout] = [1, 2, 3, 4, 8].map(Duration::from_secs);
    let limits = Limits { max_files: 5, max_bytes: 6, max_manifest_bytes: 7 };
    let expected = Execution {
        role: Role::Orchestrator,
        concurrency: 3,
        name: Some("hub".into()),
        endpoint: Some("/box".into()),
        secret_env: Some("POOL".into()),
        workers: vec![
            WorkerLink { name: "a".into(), endpoint: None, secret_env: None },
            WorkerLink {
                name: "b".into(),
                endpoint: Some("git@h:box".into()),
                secret_env: Some("B".into()),
            },
        ],
        timeouts: Timeouts { preflight, task, cancel, silence },
        transfer: Transfer { limits, timeout, with_history: true },
        retries: 2,
        return_logs: false,
        caches: vec!["target".into()],
        max_cache_bytes: 7,
    };
    let workspace = tree.workspace();
    assert_eq!(workspace.run.execution, Some(expected));
    assert_eq!(workspace.run.secret_variables, ["B", "POOL"]);
}

#[test]
fn zero_selects_a_default_and_a_link_may_bring_the_only_secret() {
    assert_eq!(libs("").workspace().run.execution, None);
    let zeros = "execution: {workers: [], timeouts: {task: 0}, transfer: {maxFiles: 0, maxBytes: 0, timeout: 0}}";
    assert_eq!(libs(zeros).workspace().run.execution, Some(Execution::default()));
    libs("execution: {workers: [{name: a, secretEnv: A}]}").workspace();
}

#[test]
fn a_worker_needs_no_packages_and_its_secret_is_known_from_the_file_alone() {
    let tree = repo("execution: {role: worker, name: a, secretEnv: POOL}");
    let run = tree.load(&Overrides::default()).unwrap().run;
    assert_eq!(
        (run.execution.unwrap().role, run.secret_variables),
        (Role::Worker, names(["POOL"]))
    );
    tree.fails_to_discover("at least one space or package is required");
}

#[test]
fn a_bad_value_of_execution_is_e225_and_shows_no_secret() {
    for (keys, text) in [
        ("role: Worker", "unknown execution.role \"Worker\""),
        ("concurrency: 0", "execution.concurrency must be from 1"),
        ("concurrency: many", "wants a whole number"),
        ("retries: -1", "execution.retries must be from 0"),
        ("returnLogs: maybe", "wants true or false"),
        ("name: a..b", "execution.name: a node's name is"),
        ("endpoint: 'https://s3cret@h/p'", "execution.endpoint holds credentials"),
        ("secretEnv: s3cret+/=", "wants the name of the variable"),
        ("secretEnv: $S, workers: [{name: a}]", "wants the name of the variable"),
        ("timeouts: {silence: -1}", "execution.timeouts.silence must be from 0"),
        ("timeouts: {task: 9223372036854775807}", "execution.timeouts.task must be from 0"),
        ("transfer: {maxBytes: -1}", "execution.transfer.maxBytes must be >= 0"),
        ("transfer: {history: all}", "(want none, full)"),
        ("workers: [{name: a}]", "the link \"a\" has no signing secret"),
        ("secretEnv: S, workers: [{endpoint: /box}]", "workers[0]: name is required"),
        ("secretEnv: S, workers: ['https://s3cret@h/p']", "wants an object"),
        ("secretEnv: S, workers: [{name: 'https://s3cret@h/p'}]", "workers[0].name: a node's name"),
        ("secretEnv: S, workers: [{name: a, endpoint: 'h:p?s3cret'}]", "endpoint has a query"),
        ("secretEnv: S, workers: [{name: a}, {name: A}]", "already a link named \"a\""),
        ("secretEnv: S, role: worker, workers: [{name: a}]", "a worker has no links"),
    ] {
        is_refused(&libs(&format!("execution: {{{keys}}}")), text);
    }
    assert_eq!(libs("concurrency: many").discover().unwrap_err().code(), None);
}

#[test]
fn only_the_root_file_has_execution_and_run_outputs() {
    for (key, value) in [("execution", "{name: a}"), ("runOutputs", "{test: [out]}")] {
        let tree = libs("").with("libs/ui/dispat.yaml", format!("{key}: {value}"));
        tree.fails_to_discover(&format!("has invalid keys: {key}"));
    }
}

#[test]
fn each_key_of_placement_replaces_the_level_before_it_whole() {
    let tree = libs("runOnly: [worker, orchestrator]\nbuildOutputs: [./dist/, gen/types]\nbuildPlatforms: [linux/arm64]")
        .with("libs/dispat.yaml", "buildPlatforms: [linux/amd64, darwin/arm64]")
        .with("libs/ui/dispat.yaml", "runOnly: both\nbuildOutputs: [out]\nbuildPlatforms: []");
    let [core, ui] = ["core", "ui"].map(|name| tree.package(name).placement);
    assert_eq!((core.build, core.publish), (RunOnly::Worker, RunOnly::Orchestrator));
    assert_eq!(core.outputs, ["dist", "gen/types"]);
    assert_eq!(
        names(core.platforms.iter().map(ToString::to_string)),
        ["linux/amd64", "darwin/arm64"]
    );
    assert_eq!((ui.build, ui.publish, ui.platforms.len()), (RunOnly::Both, RunOnly::Both, 0));
    assert_eq!(ui.outputs, ["out"]);
}

#[test]
fn a_bad_placement_is_e225_at_any_level() {
    for (keys, text) in [
        ("runOnly: workers", "did you mean \"worker\"?"),
        ("runOnly: [both, both, both]", "at most two values"),
        ("buildPlatforms: [linux]", "is not os/arch"),
        ("buildPlatforms: [linux/arm/v7]", "is not os/arch"),
        ("buildPlatforms: [macOS/x86_64]", "write \"darwin/amd64\""),
        ("buildOutputs: ['']", "must not be empty"),
        ("buildOutputs: [.]", "is the whole folder"),
        ("buildOutputs: [/dist]", "must be relative"),
        ("buildOutputs: [../dist]", "path-escape"),
        ("buildOutputs: [.git/x]", "path-git-folder"),
        ("buildOutputs: ['a\\b']", "path-backslash"),
        ("buildOutputs: ['a:b']", "path-colon"),
        ("buildOutputs: [dist, Dist]", "overlap"),
        ("buildOutputs: [dist/a, dist-b, dist]", "\"dist/a\" and \"dist\" overlap"),
    ] {
        is_refused(&libs(keys), text);
        is_refused(&libs("").with("libs/ui/dispat.yaml", keys), text);
    }
}

#[test]
fn no_output_root_takes_in_a_package_or_another_root() {
    let with_top = |root| {
        libs(&format!(
            "buildOutputs: [dist]\npackages: {{top: {{path: ., buildOutputs: [{root}]}}}}"
        ))
    };
    is_refused(&with_top("libs"), "is or holds the folder of package \"core\"");
    is_refused(&with_top("libs/ui/dist/types"), "overlaps the buildOutputs of package");
    with_top("libs/ui/dist-types").workspace();

    let sweeping =
        |roots| libs(&format!("buildOutputs: [out/dist]\nrunOutputs: {{Test: [{roots}]}}"));
    for (roots, text) in [
        ("libs", "runOutputs[\"test\"] \"libs\" is or holds the folder"),
        ("libs/ui", "is or holds the folder of package \"ui\""),
        ("libs/ui/out", "overlaps the buildOutputs of package \"ui\""),
        ("libs/ui/out/dist/a", "overlaps the buildOutputs of package \"ui\""),
        ("a, a/b", "overlap"),
        ("..", "path-escape"),
        (".", "is the whole folder"),
    ] {
        is_refused(&sweeping(roots), text);
    }
    let tree = sweeping("coverage/, libs/ui/reports");
    let found = tree.discover().unwrap();
    assert_eq!(found.workspace.run.sweep_outputs["test"], ["coverage", "libs/ui/reports"]);
    assert!(found.lints[0].contains("runOutputs names \"test\""), "{:?}", found.lints);
    let defined = tree.with("libs/ui/dispat.yaml", "scripts: {test: check}");
    assert!(defined.discover().unwrap().lints.is_empty());
}
