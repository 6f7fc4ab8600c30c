//! The commands of the example pipelines, run here in what their runners would have set up.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;
use serde_json::{Value, json};

use super::example;
use crate::support::git_server::GitServer;
use crate::support::minio::{self, Minio};
use crate::support::{Checkout, GATE, Monorepo, is_alive, wait_for};

/// The only credentials that the forge takes: `x:token`.
const AUTHORIZATION: &str = "Basic eDp0b2tlbg==";

/// The last document of an example.
fn read(name: &str) -> Value {
    let text = fs::read_to_string(example(name)).unwrap();
    Value::deserialize(serde_yaml::Deserializer::from_str(&text).last().unwrap()).unwrap()
}

/// A checkout whose origin is served over HTTPS, and is the mailbox as well.
pub(crate) struct Project {
    pub(crate) repo: Checkout,
    forge: GitServer,
}

/// A shell in the background. Dropping it kills the process.
struct Job(Child);

impl Drop for Job {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

impl Project {
    fn new(monorepo: Monorepo) -> Self {
        let pool =
            json!({ "execution": { "secretEnv": "POOL_SECRET" }, "runOnly": ["worker", "both"] });
        Self::serving(monorepo.config(pool).pushing())
    }

    fn reviewed() -> Self {
        Self::serving(Monorepo::new().config(json!({ "review": true })).runs_in_a_folder())
    }

    fn serving(monorepo: Monorepo) -> Self {
        let repo = monorepo.package("ui").commit("feat(ui): tabs").build();
        let forge = GitServer::start_tls(repo.origin().root(), &repo.shared("forge.pem"));
        forge.require_authorization(AUTHORIZATION);
        forge.keep_alive();
        fs::create_dir(repo.shared("no-certificates")).unwrap();
        repo.git(["remote", "set-url", "origin", &forge.url()]);
        Self { repo, forge }
    }

    /// Prepares `script` for a machine whose home folder is `name`. Runners hand it to bash as a file.
    fn shell(&self, name: &str, script: &str) -> Command {
        let (home, url) = (self.repo.shared(name), self.forge.url());
        fs::create_dir_all(&home).unwrap();
        fs::write(home.join("script"), script).unwrap();
        let log = File::create(home.join("log")).unwrap();
        let programs = Path::new(env!("CARGO_BIN_EXE_dispat")).parent().unwrap();
        let mut shell = self.repo.sandbox().command("bash");
        shell.arg("-e").arg(home.join("script")).stderr(log.try_clone().unwrap()).stdout(log);
        shell.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        shell.env("GIT_SSL_CAINFO", self.repo.shared("forge.pem"));
        // Otherwise git parses each of the system's certificates for every connection.
        shell.env("GIT_SSL_CAPATH", self.repo.shared("no-certificates"));
        shell.env("CI_PROJECT_DIR", self.repo.root()).env("HOME", &home).current_dir(home);
        shell.envs(
            ["GIT_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN", "MAILBOX_TOKEN"]
                .map(|name| (name, "token")),
        );
        shell.envs([
            ("MAILBOX", url.as_str()),
            ("POOL_SECRET", "the secret of this pool"),
            ("CI_PROJECT_URL", url.strip_suffix(".git").unwrap()),
            ("CI_PIPELINE_ID", "7"),
            ("CI_COMMIT_BRANCH", "main"),
            ("GITLAB_USER_NAME", "A"),
            ("GITLAB_USER_EMAIL", "a@example.invalid"),
        ]);
        shell
    }

    /// Runs `serve` twice, with 1 and 2 in the variable `index`.
    fn workers(&self, serve: &str, index: &str) -> [Job; 2] {
        ["1", "2"].map(|number| Job(self.shell(number, serve).env(index, number).spawn().unwrap()))
    }

    fn start_release(&self, script: &str) -> Job {
        Job(self.shell("release", script).current_dir(self.repo.root()).spawn().unwrap())
    }

    /// Waits for the release, and gives its exit code and its log.
    fn end_of(&self, mut job: Job) -> (Option<i32>, String) {
        let status = wait_for("the job to end", || job.0.try_wait().unwrap());
        (status.code(), self.repo.read("../release/log"))
    }

    #[track_caller]
    fn releases(&self, script: &str) {
        let (code, log) = self.end_of(self.start_release(script));
        assert!(code == Some(0) && log.matches(" is ready, with ").count() == 2, "{log}");
        assert_eq!(self.repo.origin().tags(), ["ui@0.1.0"]);
    }

    /// A project that is checked out as gitlab-runner does it, detached and with the job's `token`.
    pub(crate) fn on_gitlab(token: JobToken) -> Self {
        Self::new(Monorepo::new().stage("build", "true")).checked_out_with(token)
    }

    fn checked_out_with(self, token: JobToken) -> Self {
        let (repo, url) = (&self.repo, self.forge.url());
        let host = url.rsplit_once('/').unwrap().0;
        let signed = |url: &str| url.replace("://", "://gitlab-ci-token:job-token@");
        let settings = match token {
            JobToken::InUrl => {
                repo.git(["remote", "set-url", "origin", &signed(&url)]);
                None
            }
            JobToken::InsteadOf => {
                let rule = |url| format!("[url \"{}\"]\ninsteadOf = {url}\n", signed(url));
                Some(rule(&url) + &rule(host))
            }
            JobToken::Helper => Some(format!(
                "[credential \"{host}\"]\nhelper =\nhelper = !echo password=job-token && :\n\
                 username = gitlab-ci-token\n"
            )),
        };
        if let Some(settings) = settings {
            let file = repo.shared("repo.tmp/.gitlab-runner.ext.conf");
            repo.write(file.to_str().unwrap(), settings);
            repo.git(["config", "include.path", file.to_str().unwrap()]);
            if token == JobToken::Helper {
                let include = format!("[include]\npath = {}\n", file.display());
                for home in ["1", "2", "release"] {
                    repo.write(&format!("../{home}/.gitconfig"), &include);
                }
            }
        }
        repo.git(["checkout", "--detach"]);
        self
    }

    /// Runs the `steps` of a pipeline, each in a shell of its own, before and after the merge of its proposal.
    #[track_caller]
    fn releases_once_merged(&self, steps: &[String]) {
        let run = || {
            for step in steps {
                let (code, log) = self.end_of(self.start_release(step));
                assert_eq!(code, Some(0), "{log}");
            }
        };
        let origin = self.repo.origin();
        run();
        assert_eq!(origin.tags(), [""; 0]);
        origin.git(["branch", "--force", "main", "dispat/proposal/main"]);
        self.repo.git(["checkout", "--detach", &origin.commit_of("main")]);
        run();
        assert_eq!(origin.commit_of("ui@0.1.0"), origin.commit_of("main"));
        assert_eq!(origin.git(["branch", "--list", "dispat/*"]), "");
    }

    /// Runs the jobs of the GitLab example. `first` is a line before those of the release.
    #[track_caller]
    pub(crate) fn runs_the_gitlab_pipeline(&self, first: &str) {
        let _workers = self.workers(&gitlab_job("gitlab-ci.yaml", "worker"), "CI_NODE_INDEX");
        self.releases(&format!("{first}\n{}", gitlab_job("gitlab-ci.yaml", "release")));
    }
}

/// How gitlab-runner gives git the job's own token, which cannot push.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum JobToken {
    /// Older runners.
    InUrl,
    /// Rules for the project's URL and for its whole host, in a file that the checkout includes.
    InsteadOf,
    /// Under `FF_GIT_URLS_WITHOUT_TOKENS`. The global configuration includes the file too.
    Helper,
}

fn gitlab_job(file: &str, name: &str) -> String {
    let pipeline = read(file);
    let parts = [&pipeline["default"]["before_script"], &pipeline[name]["script"]];
    let lines = parts.into_iter().flat_map(|part| part.as_array().unwrap());
    lines.map(|line| line.as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

/// The commands of a job of the workflow.
fn workflow_job(name: &str) -> String {
    let workflow = read("github-actions.yaml");
    let steps = workflow["jobs"][name]["steps"].as_array().unwrap();
    let lines = steps.iter().filter_map(|step| step["run"].as_str()).flat_map(str::lines);
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn the_steps_of_the_workflow_release() {
    let project = Project::new(Monorepo::new().stage("build", "true"));
    let _workers = project.workers(&workflow_job("worker"), "INDEX");
    project.releases(&workflow_job("release"));
}

/// GitHub's runner signals the process that it has started for the step, and none of its children.
#[test]
fn cancelling_the_workflow_stops_the_release_and_returns_the_lock() {
    let project = Project::new(Monorepo::new().stage("beforePublish", GATE));
    let _workers = project.workers(&workflow_job("worker"), "INDEX");
    let job = project.start_release(&workflow_job("release"));
    let script = project.repo.wait_at_gate();
    assert!(project.repo.origin().lock().is_some());
    kill_process(Pid::from_child(&job.0), Signal::TERM).unwrap();
    let (code, log) = project.end_of(job);
    assert!(
        code == Some(1) && log.contains("0 published, 1 cancelled") && !is_alive(script),
        "{log}"
    );
    assert_eq!(project.repo.origin().lock(), None);
}

#[test]
fn the_gitlab_pipeline_releases_from_an_untrusted_checkout_past_the_job_token() {
    let project = Project::on_gitlab(JobToken::InsteadOf);
    project.runs_the_gitlab_pipeline("export GIT_TEST_ASSUME_DIFFERENT_OWNER=1");
}

#[test]
fn the_gitlab_pipeline_releases_past_a_job_token_in_a_credential_helper() {
    Project::on_gitlab(JobToken::Helper).runs_the_gitlab_pipeline("");
}

#[test]
fn the_workflow_with_review_proposes_and_then_releases() {
    let workflow = read("github-review.yaml");
    let steps = workflow["jobs"]["release"]["steps"].as_array().unwrap();
    let commands = steps.iter().filter_map(|step| step["run"].as_str()).map(String::from);
    let checkout = "git switch --force-create main".to_owned();
    Project::reviewed().releases_once_merged(&[vec![checkout], commands.collect()].concat());
}

#[test]
fn the_gitlab_pipeline_with_review_proposes_and_then_releases() {
    let jobs = ["release", "propose"].map(|job| gitlab_job("gitlab-review.yaml", job));
    Project::reviewed().checked_out_with(JobToken::InsteadOf).releases_once_merged(&jobs);
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn the_command_of_the_kubernetes_job_serves() {
    let job = read("kubernetes.yaml");
    let serve = job["spec"]["template"]["spec"]["containers"][0]["args"][2].as_str().unwrap();
    let project = Project::new(Monorepo::new().stage("build", "true"));
    let server = Minio::start(&project.repo.shared("minio"));
    let variables = minio::variables(server.address).map(|(name, it)| format!("{name}={it}"));
    let bucket = format!("export MAILBOX=s3://{}/dispat {}\n", minio::BUCKET, variables.join(" "));
    let _workers = project.workers(&(bucket.clone() + serve), "JOB_COMPLETION_INDEX");
    project.releases(&(bucket + &workflow_job("release")));
}

/// actionlint does not know the inputs of an action in another repository.
#[test]
fn the_workflows_install_dispat_with_inputs_that_its_action_has() {
    let action = read("../../action.yml");
    for workflow in ["github-actions.yaml", "github-review.yaml"].map(read) {
        for (name, job) in workflow["jobs"].as_object().unwrap() {
            let mut steps = job["steps"].as_array().unwrap().iter();
            let step = steps.find(|step| step["uses"] == "<owner>/dispat@v<version>").expect(name);
            for input in step["with"].as_object().unwrap().keys() {
                assert!(action["inputs"][input].is_object(), "{name}: {input}");
            }
        }
    }
}

#[test]
fn our_own_workflow_builds_with_the_rust_that_dispat_needs() {
    let workflow = read("../../.github/workflows/build.yaml");
    assert_eq!(workflow["env"]["RUSTUP_TOOLCHAIN"], env!("CARGO_PKG_RUST_VERSION"));
}
