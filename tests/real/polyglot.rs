//! One repository in five languages, released to real registries from the generated configuration.
//!
//! Each tool has a `core`, and an `app` that needs it. `core` has a level, which grows with its
//! features, and `app` fails to run beside a `core` below the level that it needs. Every step starts
//! from a fresh clone. After it, what was published is installed and run, and a fresh clone is built.
//!
//! `POLYGLOT=cargo,go` narrows the test to some of the tools.

mod tools;

use std::cell::Cell;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use serde_json::{Value, json};
use tools::{TOOLS, Tool};

use super::{Server, npm, output};
use crate::support::gitea::Gitea;
use crate::support::{Checkout, Dispat, Outcome};

struct Polyglot {
    /// The checkout that changes are made in.
    repo: Checkout,
    tools: Vec<&'static Tool>,
    variables: Vec<(&'static str, String)>,
    folders: Cell<usize>,
    _servers: (Server, Gitea),
}

impl Polyglot {
    fn new() -> Self {
        let repo = Checkout::empty();
        let servers = (npm::registry(&repo), Gitea::start(repo.sandbox(), "http"));
        let chosen = std::env::var("POLYGLOT").ok();
        let is_chosen = |tool: &&Tool| {
            chosen.as_ref().is_none_or(|it| it.split(',').any(|name| name == tool.name))
        };
        let tools: Vec<_> = TOOLS.iter().filter(is_chosen).collect();
        let variables = tools::set_up_machine(&repo, &servers.1);
        let project = Self { repo, tools, variables, folders: Cell::new(0), _servers: servers };
        project.repo.write(".gitignore", "node_modules\n.yarn\ndist\ntarget\n.venv\n__pycache__\n");
        for tool in &project.tools {
            project.shell(&project.repo.path(tool.name), tool, tool.create, &[]);
        }
        project.write("core", 1);
        project.write("app", 1);
        project.each(project.repo.root(), |tool| tool.lock, &[]);
        project.repo.commit("chore: start");
        project.repo.dispat(["init", "--detect"]).succeeds();
        project.configure(&json!({
            "initials": null,
            "scripts": {
                "outage": "case $OUTAGE:$DISPAT_PACKAGE in yes:*-core) exit 1; esac",
                "crash": "case $CRASH:$DISPAT_PACKAGE in yes:*-app) kill -s KILL $PPID; esac",
            },
            "flow": { "postBuild": "outage", "postPublish": "crash" },
            "concurrency": [2, 1],
        }));
        project
    }

    /// Replaces keys of the configuration, and commits that.
    fn configure(&self, keys: &Value) {
        let mut config: Value = serde_json::from_str(&self.repo.read("dispat.json")).unwrap();
        config.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        self.repo.write("dispat.json", config.to_string());
        self.repo.commit("chore: configure");
    }

    /// Settles a run that was killed after a publication. Maven's registry is not asked, so it is for the
    /// user to say that an upload of Maven's has arrived.
    fn recover(&self) {
        let clone = self.fresh_clone();
        let survey = self.dispat(&clone, &["recover", "--json"]).run();
        let survey: Value = serde_json::from_str(&survey.succeeds().stdout).unwrap();
        let entries = survey["repositories"][0]["entries"].as_array().unwrap().iter();
        let unknown = entries.filter(|it| it["state"] == "started" && it["inRegistry"].is_null());
        let mut line = vec!["recover", "--yes"];
        for package in unknown.map(|entry| entry["package"].as_str().unwrap()) {
            assert!(package.contains("maven"), "{survey}");
            line.extend(["--published", package]);
        }
        self.dispat(&clone, &line).run().succeeds();
    }

    fn shell(&self, dir: &Path, tool: &Tool, script: &str, variables: &[(&str, &str)]) -> String {
        fs::create_dir_all(dir).unwrap();
        let mut shell = self.repo.sandbox().command("sh");
        shell
            .args(["-ec", &[tools::FUNCTIONS, script].concat()])
            .current_dir(dir)
            .env("tool", tool.name);
        output(shell.envs(self.variables.clone()).envs(variables.iter().copied()))
    }

    /// Runs a script of each tool in its folder below `top`.
    fn each(&self, top: &Path, script: fn(&Tool) -> &'static str, variables: &[(&str, &str)]) {
        for tool in &self.tools {
            self.shell(&top.join(tool.name), tool, script(tool), variables);
        }
    }

    /// Gives each `core` this level, or has each `app` need it.
    fn write(&self, package: &str, level: u8) {
        let script = if package == "core" { |it: &Tool| it.core } else { |it: &Tool| it.app };
        self.each(self.repo.root(), script, &[("level", &level.to_string())]);
    }

    /// Go has its major version in its paths, so its authors have more to do than others.
    fn edit_go(&self, script: &str) {
        for tool in self.tools.iter().filter(|tool| tool.name == "go") {
            self.shell(&self.repo.path("go"), tool, script, &[]);
        }
    }

    fn fresh_clone(&self) -> Checkout {
        self.folders.update(|count| count + 1);
        let branch = format!("--branch={}", self.repo.git(["branch", "--show-current"]));
        self.repo.clone_with(&format!("clone-{}", self.folders.get()), &[&branch])
    }

    fn dispat(&self, clone: &Checkout, args: &[&str]) -> Dispat {
        let command = clone.command(args);
        self.variables.iter().fold(command, |command, (name, value)| command.env(name, value))
    }

    /// Pushes, and releases with `variables` on a machine that has built nothing.
    fn release(&self, variables: &[(&str, &str)]) -> Outcome {
        self.repo.git(["push", "--set-upstream", "origin", "HEAD"]);
        let _ = fs::remove_dir_all(self.repo.sandbox().home().join(".m2/repository/acme"));
        let clone = self.fresh_clone();
        let command = self.dispat(&clone, &["release"]);
        let run = variables.iter().fold(command, |it, (name, value)| it.env(name, value)).run();
        if run.status.success() {
            assert_eq!(
                clone.git(["ls-files", "--others", "--exclude-standard", ":!*/CHANGELOG.md"]),
                ""
            );
        }
        run
    }

    /// Releases, and checks that exactly these versions of each `core` and `app` are new.
    #[track_caller]
    fn releases(&self, core: &str, app: &str) {
        let before = self.repo.origin().tags().len();
        let run = self.release(&[]);
        run.succeeds().never_says("W354").never_says("W344");
        let count = [core, app].iter().filter(|version| !version.is_empty()).count();
        assert_eq!(
            self.repo.origin().tags().len(),
            before + count * self.tools.len(),
            "{}",
            run.stdout
        );
        self.check(core, app);
    }

    /// Checks that a dry run succeeds, names the new tags and lists files, and changes nothing.
    fn rehearses(&self, version: &str) {
        self.repo.git(["push"]);
        let (clone, before) = (self.fresh_clone(), self.repo.origin().git(["for-each-ref"]));
        let run = self.dispat(&clone, &["release", "--dry-run"]).run();
        let (_, tags) = run.succeeds().stdout.split_once("would write these tags:").unwrap();
        assert_eq!(tags.matches(version).count(), self.tools.len(), "{tags}");
        for tool in &self.tools {
            run.says(tool.packed);
        }
        assert_eq!(
            (clone.git(["status", "--porcelain"]), self.repo.origin().git(["for-each-ref"])),
            (String::new(), before)
        );
    }

    /// Installs and runs these versions, and builds the branch with its lock files frozen.
    fn check(&self, core: &str, app: &str) {
        let user = self.repo.shared(&format!("user-{}", self.folders.get()));
        for tool in self.tools.iter().filter(|_| !(core.is_empty() && app.is_empty())) {
            let said = self.shell(
                &user.join(tool.name),
                tool,
                tool.install,
                &[("core", core), ("app", app)],
            );
            let ran = ["core runs", "app runs"].map(|line| said.contains(line));
            assert_eq!(ran, [!core.is_empty(), !app.is_empty()], "{}: {said}", tool.name);
        }
        let clone = self.fresh_clone();
        self.each(clone.root(), |tool| tool.build, &[]);
        assert_eq!(clone.git(["status", "--porcelain"]), "");
        self.repo.git(["pull", "--ff-only", "--tags"]);
    }
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn every_step_of_a_project_publishes_what_installs_and_leaves_a_branch_that_builds() {
    let project = Polyglot::new();
    let repo = &project.repo;

    for (tool, package) in project.tools.iter().flat_map(|it| [(it.name, "core"), (it.name, "app")])
    {
        repo.commit(&format!("feat({tool}-{package}): the first release\n\nRelease-As: 1.0.0"));
    }
    project.releases("1.0.0", "1.0.0");

    repo.commit("fix(*-app): a consumer alone");
    project.releases("", "1.0.1");
    repo.git(["branch", "1.x"]);

    project.edit_go(r"sed -i 's|go-core v1.0.0|go-core/v2 v2.0.0|; s|go-core$|go-core/v2|; s|go-core.$|go-core/v2\x22|' */go.mod */*.go");
    repo.commit("chore(release): the next major version");
    project.write("core", 2);
    repo.commit("feat(*-core)!: a major version of the provider");
    project.rehearses("2.0.0");
    project.releases("2.0.0", "");

    project.write("core", 3);
    project.write("app", 3);
    repo.commit("feat(*-core,*-app): a provider that fails");
    let tags = repo.origin().tags();
    project.release(&[("OUTAGE", "yes")]).exits(1);
    assert_eq!(repo.origin().tags(), tags);
    project.check("", "");

    let killed = project.release(&[("CRASH", "yes")]);
    assert_eq!(killed.status.signal(), Some(9), "{}", killed.stdout);
    repo.origin().lapse_leases();
    project.recover();
    project.releases("2.1.0", "1.1.0");

    project.configure(&json!({ "commit": { "push": "tags" } }));
    project.write("core", 4);
    repo.commit("feat(*-core): only tags are pushed");
    project.releases("2.2.0", "");
    project.write("app", 4);
    project.edit_go("sed -i 's|v2.1.0|v2.2.0|' go-app/go.mod");
    repo.commit("fix(*-app): beside a manifest that is behind");
    project.releases("", "1.1.1");

    project.configure(&json!({ "commit": { "enabled": true, "push": true } }));
    project.write("core", 5);
    project.write("app", 5);
    repo.commit("feat(*-core,*-app)%beta: a train");
    project.releases("2.3.0-beta.0", "1.2.0-beta.0");
    repo.commit("fix(*-core,*-app)%stable: its end");
    project.releases("2.3.0", "1.2.0");

    repo.git(["switch", "1.x"]);
    repo.commit("fix(*-core): a backport");
    project.releases("1.0.1", "");
    for tool in project.tools.iter().filter(|tool| ["npm", "pnpm", "yarn"].contains(&tool.name)) {
        assert_eq!(
            project.shell(
                &repo.shared("home"),
                tool,
                "npm view @acme/$tool-core@latest version",
                &[]
            ),
            "2.3.0"
        );
    }
}
