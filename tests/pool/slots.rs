//! What a slot keeps between tasks, and what a build may leave in it.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Farm, busy_chain, single, started, statuses};
use crate::support::{GATE, Monorepo, UPLOAD, is_alive, only_in, wait_until};

fn on_a_worker(repo: Monorepo, config: Value) -> Farm {
    let repo = repo.stage("publish", UPLOAD).config(json!({ "runOnly": ["worker", "both"] }));
    Farm::new(repo.config(config))
}

#[test]
fn a_slot_keeps_its_path_its_caches_and_the_times_of_its_files_and_nothing_else() {
    let build = r#"cd ../..
        echo $PWD $(stat -c %y dispat.json) $(cat packages/core/source.txt) $(stat -c %a .gitignore packages/ui) >>"$SANDBOX/same"
        echo $(find . -name .git -prune -o -name 'by-*' -print | sort) >>"$SANDBOX/found"
        for dir in modules .next/cache .next/server coverage/modules packages/app/modules; do
            mkdir -p $dir; touch $dir/by-$DISPAT_PACKAGE
        done
        echo edited >packages/core/source.txt; chmod 500 coverage; chmod 600 .gitignore; chmod 700 packages/ui
        git config by.task yes
        sleep 600 >/dev/null 2>&1 & echo $! >"$SANDBOX/background""#;
    let caches =
        json!({ "buildOutputs": [], "execution": { "caches": ["modules", ".next/cache"] } });
    let repo = busy_chain().stage("build", &format!("! git config by.task || exit 1\n{build}"));
    let mut farm = on_a_worker(repo, caches);
    let _a = farm.start("a");
    farm.release().succeeds();

    let read = |name| fs::read_to_string(farm.shared(name)).unwrap();
    let same = read("same");
    assert_eq!(same, format!("{}\n", same.lines().next().unwrap()).repeat(3));
    let kept = "./.next/cache/by-core ./modules/by-core ./packages/app/modules/by-core";
    assert_eq!(read("found").lines().take(2).collect::<Vec<_>>(), ["", kept]);
    let background = farm.wait_for_pid("background");
    wait_until("the task's last process to end", || !is_alive(background));
}

#[test]
fn an_output_inside_a_cache_is_never_that_of_an_earlier_task() {
    let build =
        "mkdir -p target/out; touch target/out/$DISPAT_NEW_VERSION target/kept-$DISPAT_NEW_VERSION
        ls target >target/out/listing";
    let config = json!({ "buildOutputs": ["target/out"], "execution": { "caches": ["target"] } });
    let repo = single().file(".gitignore", "target").pushing().stage("build", build);
    let mut farm = on_a_worker(repo, config);
    let _a = farm.start("a");
    farm.release().succeeds();
    farm.commit("fix(ui): focus");
    farm.release().succeeds();
    assert_eq!(farm.read("packages/ui/target/out/listing"), "kept-0.1.0\nkept-0.1.1\nout\n");
    assert!(!farm.path("packages/ui/target/out/0.1.0").exists());
}

#[test]
fn caches_beyond_the_limit_are_removed() {
    let build = r#"ls cache >>"$SANDBOX/found"; mkdir -p cache; head -c 2000000 /dev/zero >cache/$DISPAT_TAG"#;
    let repo = single().pushing().stage("build", build);
    let mut farm =
        on_a_worker(repo, json!({ "buildOutputs": [], "execution": { "caches": ["cache"] } }));
    let mut worker = farm.start("a");
    for limit in [3_000_000, 3_000_000, 0] {
        farm.commit("fix(ui): focus");
        farm.release().succeeds();
        worker.signal(Signal::TERM);
        worker.wait().succeeds();
        worker = started(farm.worker("a", &json!({ "maxCacheBytes": limit })));
    }
    assert_eq!(fs::read_to_string(farm.shared("found")).unwrap(), "ui@0.1.0\n");
}

#[test]
fn a_build_that_leaves_files_without_build_outputs_fails_unless_none_are_wanted() {
    for (build, left) in [
        ("mkdir -p dist empty; touch dist/index.js", "packages/ui/dist,"),
        ("mkdir -p target node_modules; touch target/app node_modules/a", "packages/ui/target,"),
        ("echo 1.0 >source.txt; touch a b", "packages/ui/a and 2 more,"),
        ("mkdir -p ../../dist/ui; touch ../../dist/ui/index.js", "has left dist,"),
        ("echo >>../../dispat.json", "has left dispat.json,"),
    ] {
        let mut farm = on_a_worker(
            single().stage("build", build),
            json!({ "execution": { "caches": ["target"] } }),
        );
        let _a = farm.start("a");
        farm.release().exits(1).says(left).says("buildOutputs");
        assert!(farm.journal().is_empty());

        let stated = farm.read("dispat.json").replacen('{', r#"{"buildOutputs": [],"#, 1);
        farm.write("dispat.json", stated);
        assert_eq!(statuses(farm.release().succeeds()), ["ui published"]);
    }
}

#[test]
fn caches_outside_a_package_are_not_taken_for_its_lost_outputs() {
    let build = "cd ../..; for dir in target .next/cache node_modules; do mkdir -p $dir; touch $dir/a; done";
    let caches = json!({ "execution": { "caches": ["target", ".next/cache"] } });
    let mut farm = on_a_worker(single().stage("build", build), caches);
    let _a = farm.start("a");
    assert_eq!(statuses(farm.release().succeeds()), ["ui published"]);
}

#[test]
fn an_own_publish_script_might_miss_what_cargo_has_built_at_the_top_of_its_workspace() {
    let manifest = "[package]\nname = \"ui\"\nversion = \"0.0.0\"\n";
    let repo = single()
        .file("Cargo.toml", "[workspace]\nmembers = [\"packages/ui\"]\n")
        .file("packages/ui/Cargo.toml", manifest)
        .script("cargo-build", "mkdir -p ../../target; touch ../../target/ui");
    let mut farm = on_a_worker(repo, json!({ "preset": "cargo" }));
    let _a = farm.start("a");
    farm.release().exits(1).says("has left target,").says("buildOutputs");
    assert!(farm.journal().is_empty());
}

#[test]
fn a_file_that_the_preset_would_pack_is_never_left_behind() {
    let inside = json!({ "files": ["dist", "a.css"] });
    let outside = json!({ "publishConfig": { "directory": "../../dist/ui" } });
    for (mut manifest, outputs, advice) in [
        (inside.clone(), json!(["dist"]), "`buildOutputs: [dist, a.css]`"),
        (inside, json!([]), "`buildOutputs: [a.css, dist]`"),
        (outside, json!(["a.css", "dist"]), "`runOnly: orchestrator`"),
    ] {
        (manifest["name"], manifest["version"]) = (json!("ui"), json!("0.0.0"));
        let build = "mkdir -p dist ../../dist/ui; touch dist/a.js a.css ../../dist/ui/a.js";
        let repo = single().file("packages/ui/package.json", &manifest.to_string());
        let repo = ["install", "rights", "pack"]
            .iter()
            .fold(repo, |repo, step| repo.script(&format!("npm-{step}"), "true"));
        // Should the build pass, this keeps the preset from publishing.
        let repo = repo.stage("build", build).stage("beforePublish", "false");
        let config =
            json!({ "preset": "npm", "runOnly": ["worker", "both"], "buildOutputs": outputs });
        let mut farm = Farm::new(repo.script("npm-verify", "exit 1").config(config));
        let _a = farm.start("a");
        farm.release().exits(1).says(advice);
    }
}

#[test]
fn a_cache_forgets_what_the_typescript_compiler_has_written() {
    let build = r#"[ ! -d node_modules ] || find node_modules -type f | sort >"$SANDBOX/journal"
        mkdir -p node_modules/.cache/ts node_modules/lib; cd node_modules
        touch .cache/ts/a.tsbuildinfo .cache/other tsconfig.tsbuildinfo lib/shipped.tsbuildinfo"#;
    let repo = single().pushing().stage("build", build);
    let mut farm = Farm::new(repo.config(
        json!({ "runOnly": ["worker", "both"], "execution": { "caches": ["node_modules"] } }),
    ));
    let _a = farm.start("a");
    farm.release().succeeds();
    farm.commit("fix(ui): focus");
    farm.release().succeeds();
    assert_eq!(
        farm.journal(),
        ["node_modules/.cache/other", "node_modules/lib/shipped.tsbuildinfo"]
    );
}

#[test]
fn a_failed_task_shows_its_last_lines_and_a_refused_file_is_named() {
    for (build, said) in [
        ("echo $((6 * 7)) errors; exit 1", "42 errors"),
        ("mkdir dist; touch dist/ok dist/a:$((6 * 7))", "dist/a:42"),
        ("mkdir dist; touch dist/A$((6 * 7)) dist/a$((6 * 7))", "dist/a42"),
        ("mkdir dist; ln -s /etc dist/link$((6 * 7))", "dist/link42"),
        ("mkdir dist; mkfifo dist/pipe$((6 * 7))", "dist/pipe42"),
    ] {
        let repo = single().stage("build", build);
        let mut farm = on_a_worker(repo, json!({ "buildOutputs": ["dist"] }));
        let _a = farm.start("a");
        farm.release().exits(1).says(said);
    }
}

#[test]
fn a_restarted_worker_reports_its_lost_task_and_starts_from_an_empty_slot() {
    let torn = only_in(
        "ui",
        &format!("test ! -e cache/torn || exit 1; mkdir cache; touch cache/torn\n{GATE}"),
    );
    // Only the worker's word can end the wait.
    let execution = json!({ "retries": 1, "caches": ["cache"], "timeouts": { "silence": 3600 } });
    let mut farm = on_a_worker(
        single().stage("build", &torn),
        json!({ "buildOutputs": [], "execution": execution }),
    );
    let mut first = farm.start("a");
    let run = farm.orchestrate(&["release"]).spawn();
    let script = farm.wait_at_gate();
    first.signal(Signal::KILL);
    drop(first.wait());
    wait_until("the script to die", || !is_alive(script));
    farm.open_gate();
    let _second = started(farm.worker("a", &json!({})));
    assert_eq!(statuses(run.wait().succeeds()), ["ui published"]);
}
