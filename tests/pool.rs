//! Releases and sweeps on real worker processes.

mod bucket;
mod failures;
mod fleets;
mod identity;
mod locks;
pub(crate) mod mailbox;
mod messages;
mod outputs;
mod placement;
mod publishing;
mod refusals;
mod scripts;
mod secrets;
mod serving;
mod slots;
mod sources;
mod sweeps;
mod webhooks;

use std::ops::Deref;

use serde_json::{Value, json};

use self::mailbox::Mailbox;
use crate::support::{Checkout, Dispat, Monorepo, Outcome, Running, Sandbox, wait_until};

const SECRET: &str = "the secret of this pool";
const SECRET_ENV: &str = "POOL_SIGNING";

/// Writes the package, the stage and the node in the journal.
const WHERE: &str =
    r#"echo $DISPAT_PACKAGE $DISPAT_STAGE ${DISPAT_EXECUTION_NODE:-here} >>"$SANDBOX/journal""#;

/// One new package.
fn single() -> Monorepo {
    Monorepo::new()
        .runs_in_a_folder()
        .package("ui")
        .file(".gitignore", "dist\ncoverage\n")
        .commit("feat(ui): tabs")
}

/// `app` uses `ui`, which uses `core`. All are at 1.0.0.
fn chain() -> Monorepo {
    let packages = Monorepo::new()
        .runs_in_a_folder()
        .packages(["app", "core", "ui"])
        .file(".gitignore", "dist\ncoverage\n");
    let graph = packages.depends("app", &["ui"]).depends("ui", &["core"]);
    graph.tag("app@1.0.0").tag("core@1.0.0").tag("ui@1.0.0")
}

/// The [`chain`], where each package has a change of its own.
fn busy_chain() -> Monorepo {
    chain().commit("fix(core): a").commit("fix(ui): b").commit("fix(app): c")
}

/// A checkout whose runs use the workers that have been started beside it.
struct Farm {
    mailbox: Mailbox,
    repo: Checkout,
    links: Vec<String>,
}

impl Farm {
    /// With a mailbox of the kind that this run of the tests is for.
    fn new(monorepo: Monorepo) -> Self {
        Self::with(monorepo, Mailbox::new)
    }

    /// For a test of what only a repository does.
    fn on_git(monorepo: Monorepo) -> Self {
        Self::with(monorepo, Mailbox::on_git)
    }

    fn with(monorepo: Monorepo, mailbox: fn(&Sandbox) -> Mailbox) -> Self {
        let repo = monorepo.config(json!({ "execution": { "secretEnv": SECRET_ENV } })).build();
        Self { mailbox: mailbox(repo.sandbox()), repo, links: Vec::new() }
    }

    /// Starts a worker on the usual mailbox, and links it.
    fn start(&mut self, name: &str) -> Running {
        self.start_with(name, &json!({}))
    }

    fn start_with(&mut self, name: &str, settings: &Value) -> Running {
        let endpoint =
            settings.get("endpoint").map_or_else(|| json!(self.mailbox.endpoint()), Value::clone);
        self.links.push(format!("--worker={name}={}", endpoint.as_str().unwrap()));
        started(self.worker(name, settings))
    }

    /// Prepares a worker in a folder that is no repository. `settings` join its `execution`.
    fn worker(&self, name: &str, settings: &Value) -> Dispat {
        let mut execution = json!({ "role": "worker", "name": name, "endpoint": self.mailbox.endpoint(), "secretEnv": SECRET_ENV });
        execution.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        let file = format!("{name}.json");
        std::fs::write(self.shared(&file), json!({ "execution": execution }).to_string()).unwrap();
        let worker = self.sandbox().dispat(["worker", "--config", &file, "--state-dir", "workers"]);
        self.mailbox.reach(worker).env(SECRET_ENV, SECRET).json()
    }

    /// Prepares the orchestrator.
    fn orchestrate(&self, args: &[&str]) -> Dispat {
        let orchestrator = self.repo.command(args).args(&self.links);
        self.mailbox.reach(orchestrator).env(SECRET_ENV, SECRET).json()
    }

    fn release(&self) -> Outcome {
        self.orchestrate(&["release"]).run()
    }

    fn branches(&self) -> Vec<String> {
        self.mailbox.branches()
    }
}

impl Deref for Farm {
    type Target = Checkout;

    fn deref(&self) -> &Checkout {
        &self.repo
    }
}

fn started(worker: Dispat) -> Running {
    let mut worker = worker.spawn();
    wait_for_line(&mut worker, "worker started", 1);
    worker
}

/// Waits until `process` has said `text` so many `times`. Ending without that fails the test.
#[track_caller]
fn wait_for_line(process: &mut Running, text: &str, times: usize) {
    let has_said = |process: &Running| process.stdout().matches(text).count() >= times;
    wait_until(text, || process.has_ended() || has_said(process));
    assert!(has_said(process), "it never said {text:?}:\n{}", process.stdout());
}

/// The values of `fields` in each line with `message`, joined by spaces.
#[track_caller]
fn lines(run: &Outcome, message: &str, fields: &[&str]) -> Vec<String> {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let line = |event: &Value| {
        fields.iter().filter_map(|field| event.get(field).map(word)).collect::<Vec<_>>().join(" ")
    };
    run.events_with("message", message).iter().map(line).collect()
}

#[track_caller]
fn statuses(run: &Outcome) -> Vec<String> {
    lines(run, "summary", &["package", "status"])
}

#[track_caller]
fn outcomes(run: &Outcome) -> Vec<String> {
    let fields = [
        "package",
        "stage",
        "worker",
        "blockedBy",
        "computation",
        "outputs",
        "publication",
        "recording",
    ];
    lines(run, "task outcome", &fields)
}
