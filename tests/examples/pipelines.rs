//! The commands of the example pipelines, run here with the variables that their platforms would set.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde::Deserialize;
use serde_json::{Value, json};

use super::example;
use crate::support::{Checkout, Monorepo, Repo, Sandbox};

/// The last document of an example.
fn read(name: &str) -> Value {
    let text = fs::read_to_string(example(name)).unwrap();
    Value::deserialize(serde_yaml::Deserializer::from_str(&text).last().unwrap()).unwrap()
}

fn script(lines: &Value) -> String {
    lines
        .as_array()
        .unwrap()
        .iter()
        .map(|line| line.as_str().unwrap())
        .collect::<Vec<_>>()
        .join("\n")
}

fn shell(repo: &Checkout, script: &str) -> Command {
    let programs = Path::new(env!("CARGO_BIN_EXE_dispat")).parent().unwrap();
    let mut shell = repo.sandbox().command("sh");
    shell
        .args(["-ec", script])
        .env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
    shell.env("MAILBOX", repo.shared("mailbox.git")).env("CI_PROJECT_URL", repo.shared("origin"));
    let user = [("GITLAB_USER_NAME", "A"), ("GITLAB_USER_EMAIL", "a@example.invalid")];
    shell
        .envs([
            ("POOL_SECRET", "the secret of this pool"),
            ("CI_PIPELINE_ID", "7"),
            ("CI_COMMIT_BRANCH", "main"),
        ])
        .envs(user);
    shell
}

struct Worker(Child);

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// Runs `serve` twice, with 1 and 2 in the variable `index`, and `release` beside them.
fn releases(serve: &str, index: &str, release: &str) {
    let pool =
        json!({ "execution": { "secretEnv": "POOL_SECRET" }, "runOnly": ["worker", "both"] });
    let repo = Monorepo::new().package("ui").config(pool).pushing().stage("build", "true");
    let repo = repo.commit("feat(ui): tabs").build();
    Repo::init(repo.sandbox(), "mailbox.git", &["--bare"]);
    let _workers = ["1", "2"].map(|number| {
        let home = repo.shared(number);
        fs::create_dir(&home).unwrap();
        let mut worker = shell(&repo, serve);
        Worker(
            worker
                .env(index, number)
                .env("HOME", &home)
                .current_dir(home)
                .stdout(Stdio::null())
                .spawn()
                .unwrap(),
        )
    });
    let output = shell(&repo, release).current_dir(repo.root()).output().unwrap();
    let log = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && log.matches("worker ready").count() == 2, "{output:?}");
    assert_eq!(repo.origin().tags(), ["ui@0.1.0"]);
}

fn workflow_step(job: &str) -> String {
    let workflow = read("github-actions.yaml");
    workflow["jobs"][job]["steps"].as_array().unwrap().last().unwrap()["run"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn the_steps_of_the_workflow_release() {
    releases(&workflow_step("worker"), "INDEX", &workflow_step("release"));
}

#[test]
fn the_jobs_of_the_gitlab_pipeline_release() {
    let pipeline = read("gitlab-ci.yaml");
    let job = |name: &str| {
        script(&pipeline["default"]["before_script"]) + "\n" + &script(&pipeline[name]["script"])
    };
    releases(&job("worker"), "CI_NODE_INDEX", &job("release"));
}

#[test]
fn the_command_of_the_kubernetes_job_serves() {
    let job = read("kubernetes.yaml");
    let serve = job["spec"]["template"]["spec"]["containers"][0]["args"][2].as_str().unwrap();
    releases(serve, "JOB_COMPLETION_INDEX", &workflow_step("release"));
}

#[test]
fn the_dockerfile_builds_with_the_rust_that_dispat_needs() {
    let run = Sandbox::new().dispat(["scanner", "--strict"]).args([example("")]).run();
    run.succeeds().says(concat!(env!("CARGO_PKG_RUST_VERSION"), "-bookworm"));
}
