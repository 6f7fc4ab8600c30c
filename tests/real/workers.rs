//! Real builds on two workers whose mailbox is on Gitea: pnpm with TypeScript, Cargo, and Git LFS.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs};

use serde_json::{Value, json};

use super::{SECRET, Server, named_worker, output};
use crate::support::gitea::Gitea;
use crate::support::{Checkout, Monorepo, Repo, wait_until};

const PROJECT: &str = r#"put() { mkdir -p "$(dirname "$1")"; cat >"$1"; }
printf 'dist\nnode_modules\ntarget\n' >.gitignore
printf 'on: push\njobs: {test: {runs-on: any, steps: [{run: "true"}]}}\n' | put .github/workflows/ci.yml
git lfs install; git lfs track '*.bin'

echo '{"name": "top", "private": true}' >package.json; echo "packages: ['js/*']" >pnpm-workspace.yaml
for name in core ui; do
    needs=; [ $name = core ] || needs='"@acme/core": "workspace:^"'
    put js/$name/package.json <<END
{"name": "@acme/$name", "version": "0.0.0", "main": "dist/index.js", "types": "dist/index.d.ts", "files": ["dist"],
 "scripts": {"build": "tsc --declaration --outDir dist index.ts && cp model.bin dist/"}, "dependencies": {$needs}}
END
    head -c 100000 /dev/urandom >js/$name/model.bin
done
echo 'export const level: number = 1' >js/core/index.ts
echo 'import { level } from "@acme/core"; export const next = level + 1' >js/ui/index.ts
pnpm install

printf '[workspace]\nmembers = ["rs/*"]\nresolver = "2"\n' >Cargo.toml
for name in base tool; do
    printf '[package]\nname = "%s"\nversion = "0.0.0"\nedition = "2021"\n' $name | put rs/$name/Cargo.toml
done
printf '[dependencies]\nbase = { path = "../base", version = "0.0.0" }\n' >>rs/tool/Cargo.toml
echo 'pub const VERSION: &str = env!("CARGO_PKG_VERSION");' | put rs/base/src/lib.rs
echo 'fn main() { println!("{} {}", base::VERSION, env!("CARGO_PKG_VERSION")) }' | put rs/tool/src/main.rs
cargo generate-lockfile"#;

const BUILD_TOOL: &str =
    "cargo build --release && mkdir -p dist && cp ../../target/release/tool dist/";

/// The presets' scripts that would reach a registry put the artefacts into `$OUT` instead.
fn configuration(detected: &str) -> Value {
    let mut config: Value = serde_json::from_str(detected).unwrap();
    config["scripts"] = json!({
        "pnpm-publish": r#"pnpm pack --pack-destination "$OUT""#,
        "cargo-publish": r#"[ ! -d dist ] || cp dist/tool "$OUT""#,
        "pnpm-verify": "exit 2",
        "cargo-verify": "exit 2",
        "pnpm-rights": "true",
        "cargo-rights": "true",
        "cargo-pack": "true",
        "tool": BUILD_TOOL,
    });
    config["packages"]["tool"] = json!({ "flow": { "build": "tool" }, "buildOutputs": ["dist"] });
    config["packages"]["base"] = json!({ "buildOutputs": [] });
    config["commit"] = json!({ "enabled": true, "push": true });
    config["github"] = json!({ "enabled": false });
    config["concurrency"] = json!(2);
    config["execution"] = json!({ "secretEnv": SECRET.0 });
    config
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn two_workers_give_the_artefacts_of_a_local_release() {
    let repo = Checkout::empty();
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let path = format!("{toolchain}:{}", env::var("PATH").unwrap());
    let sh = |script: &str| {
        let mut shell = repo.sandbox().command("sh");
        output(shell.args(["-ec", script]).current_dir(repo.root()).env("PATH", &path))
    };
    sh(PROJECT);
    sh("git add .; git commit -qm 'feat: start'");
    repo.dispat(["init", "--detect", "--format", "json"]).succeeds();
    repo.write("dispat.json", configuration(&repo.read("dispat.json")).to_string());
    sh("git add .; git commit -qm 'chore: configure'; git push -q origin main");
    assert!(repo.git(["show", "HEAD:js/core/model.bin"]).contains("git-lfs"));
    sh(
        "cp -R $(git remote get-url origin) ../alone.git; git clone -q ../alone.git ../alone; mkdir ../local ../pooled",
    );

    let gitea = Gitea::start(repo.sandbox(), "https");
    gitea
        .api("user/repos", Some(&json!({ "name": "mailbox", "private": true, "auto_init": true })));
    let mailbox = format!("{}/acme/mailbox.git", gitea.url);
    let _workers =
        ["w1", "w2"].map(|name| named_worker(&repo, name, &mailbox).env("PATH", &path).spawn());
    let release = |root: &str, out: &str, links: &[String]| {
        let release = repo.command(["release", "--root", root]).args(links).json();
        let release = release.env("OUT", repo.shared(out)).env("PATH", &path);
        release.env(SECRET.0, SECRET.1).run()
    };
    release("../alone", "local", &[]).succeeds();
    let links = ["w1", "w2"].map(|name| format!("--worker={name}={mailbox}"));
    let run = release(".", "pooled", &links);
    let outcomes = run.succeeds().events_with("message", "task outcome");
    let builders = outcomes.iter().filter(|it| it["stage"] == "build").map(|it| &it["worker"]);
    let builders: Vec<_> = builders.map(|worker| worker.as_str().unwrap_or("here")).collect();
    assert!(["w1", "w2"].iter().all(|it| builders.contains(it)) && !builders.contains(&"here"));

    let digests = |folder: &str| sh(&format!("cd ../{folder}; sha256sum *"));
    assert_eq!(digests("pooled"), digests("local"));
    assert_eq!(fs::read_dir(repo.shared("pooled")).unwrap().count(), 3);
    assert_eq!(sh("../pooled/tool"), "0.0.1 0.0.1");
    sh("tar -xOf ../pooled/acme-ui-0.1.0.tgz package/dist/model.bin | cmp - js/ui/model.bin");

    // Gitea takes pushes in order, so once the workflow of this one is queued, any other would be.
    repo.git(["push", "--no-verify", &mailbox, "main:plain"]);
    let queued = || gitea.api("repos/acme/mailbox/actions/runs", None)["workflow_runs"].clone();
    let branches = || {
        queued().as_array().unwrap().iter().map(|it| it["head_branch"].clone()).collect::<Vec<_>>()
    };
    wait_until("a workflow is queued", || branches().contains(&json!("plain")));
    assert_eq!(branches(), ["plain"]);
}

#[test]
#[ignore = "needs `unshare`, and the right to mount in a user namespace"]
fn a_full_disk_is_named_and_the_next_task_finds_room() {
    let build = "mkdir dist; head -c $(cat size) /dev/urandom >dist/blob";
    let config = json!({
        "buildOutputs": ["dist"],
        "runOnly": "worker",
        "execution": { "secretEnv": SECRET.0 },
    });
    let repo = Monorepo::new().package("ui").stage("build", build).config(config).build();
    let mailbox = Repo::server(repo.sandbox(), "mailbox.git").root().display().to_string();
    drop(named_worker(&repo, "w1", &mailbox));
    let serve = r#"mkdir small; mount -t tmpfs -o size=8m tmpfs small
        exec "$0" worker --config w1.json --state-dir small"#;
    let mut worker = repo.sandbox().command("unshare");
    worker.args(["-rm", "sh", "-ec", serve, env!("CARGO_BIN_EXE_dispat")]).env(SECRET.0, SECRET.1);
    let child = worker.stdout(Stdio::null()).spawn().unwrap();
    let _worker = Server { child, log: PathBuf::new() };

    // The build, the copy of its outputs and then neither runs out of room.
    for (size, is_full) in [("9000000", true), ("5000000", true), ("1000000", false)] {
        repo.write("packages/ui/size", size);
        repo.git(["add", "packages/ui/size"]);
        repo.commit("fix(ui): size");
        let release = repo.command(["release", &format!("--worker=w1={mailbox}")]);
        let run = release.env(SECRET.0, SECRET.1).run();
        let said = run.exits(i32::from(is_full)).stdout.clone();
        assert_eq!(said.contains("the worker's disk is full"), is_full, "{said}");
    }
}
