//! `dispat propose`, and releases under `review: true`. Git stands in for the forge, and merges as it would.

mod notes;
mod proposing;
mod pulls;
mod releasing;
mod requests;
mod shared_files;
mod slips;
mod withdrawals;

use std::cell::Cell;

use serde_json::{Value, json};

use crate::support::{Checkout, Monorepo, Outcome};

pub(crate) const BRANCH: &str = "dispat/proposal/main";

/// Writes in the journal the tag, the version of the manifest and the last line of the source.
const PUBLISH: &str = r#"echo $DISPAT_TAG $(sed -n 's/.*"version": *"\([^"]*\)".*/\1/p' package.json) \
    $(tail -n 1 source.txt) >>"$SANDBOX/journal""#;

/// `ui` uses `core`, and `cli` stands alone. All are at 1.0.0.
pub(crate) fn monorepo() -> Monorepo {
    let manifest = |name: &str, needs: Value| {
        format!("{:#}\n", json!({ "name": name, "version": "1.0.0", "dependencies": needs }))
    };
    Monorepo::new()
        .runs_in_a_folder()
        .packages(["cli", "core", "ui"])
        .file("packages/cli/package.json", &manifest("cli", json!({})))
        .file("packages/core/package.json", &manifest("core", json!({})))
        .file("packages/ui/package.json", &manifest("ui", json!({ "core": "^1.0.0" })))
        .depends("ui", &["core"])
        .stage("publish", PUBLISH)
        .config(json!({ "review": true, "concurrency": 1, "autoVersion": { "enabled": true } }))
        .tag("cli@1.0.0")
        .tag("core@1.0.0")
        .tag("ui@1.0.0")
}

#[derive(Debug, Clone, Copy)]
enum Style {
    Merge,
    Squash,
    Rebase,
}

/// A developer's clone, and the pipelines that run on its origin.
struct Project {
    repo: Checkout,
    clones: Cell<usize>,
}

impl Project {
    fn new(monorepo: Monorepo) -> Self {
        Self { repo: monorepo.build(), clones: Cell::new(0) }
    }

    /// `core` has a feature that `ui` takes up, and that is proposed.
    fn proposed() -> Self {
        let project = Self::new(monorepo().change("core", "feat(core)^: paging"));
        project.run("propose").succeeds();
        project
    }

    fn fresh_clone(&self) -> Checkout {
        self.repo.clone_as(&format!("clone-{}", self.clones.replace(self.clones.get() + 1)))
    }

    /// Runs a command in a fresh clone, as a pipeline does.
    fn run(&self, line: &str) -> Outcome {
        self.fresh_clone().command(line.split(' ')).json().run()
    }

    /// Pushes a change of `package` to `main`.
    fn push(&self, package: &str, message: &str) {
        self.on_main(|repo| repo.change(package, message));
    }

    fn on_main(&self, work: impl FnOnce(&Checkout)) {
        self.repo.git(["pull", "--quiet", "--ff-only", "--tags"]);
        work(&self.repo);
        self.repo.git(["push", "--quiet", "origin", "main"]);
    }

    fn on_proposal(&self, work: impl FnOnce(&Checkout)) {
        let repo = self.fresh_clone();
        repo.git(["switch", BRANCH]);
        work(&repo);
        repo.git(["push", "--quiet", "--force", "origin", BRANCH]);
    }

    /// Replaces `old` in the changelog of `core`, in a commit on the proposal's branch.
    fn reword(&self, old: &str, new: &str) {
        self.on_proposal(|repo| {
            replace(repo, "packages/core/CHANGELOG.md", old, new);
            repo.commit("fix: reword the notes");
        });
    }

    /// Merges the proposal, and gives the new tip of `main`.
    fn merge(&self, style: Style) -> String {
        self.merge_branch(BRANCH, style)
    }

    fn merge_branch(&self, branch: &str, style: Style) -> String {
        let branch = format!("origin/{branch}");
        self.on_main(|repo| match style {
            Style::Merge => drop(repo.git(["merge", "--no-ff", "--no-edit", &branch])),
            Style::Squash => {
                let title =
                    repo.git(["log", "--reverse", "--format=%s", &format!("HEAD..{branch}")]);
                repo.git(["merge", "--squash", &branch]);
                repo.commit(&format!("{} (#1)", title.lines().next().unwrap()));
            }
            Style::Rebase => drop(repo.git(["cherry-pick", &format!("HEAD..{branch}")])),
        });
        self.repo.commit_of("HEAD")
    }

    /// What the origin has in `file` at `revision`.
    fn show(&self, revision: &str, file: &str) -> String {
        self.repo.origin().git(["show", &format!("{revision}:{file}")])
    }

    fn branches(&self) -> String {
        self.repo
            .origin()
            .git(["branch", "--format=%(refname:short)"])
            .replace('\n', " ")
            .trim()
            .to_owned()
    }
}

#[track_caller]
fn replace(repo: &Checkout, file: &str, old: &str, new: &str) {
    let text = repo.read(file);
    assert!(text.contains(old), "{old:?} is missing from:\n{text}");
    repo.write(file, text.replacen(old, new, 1));
}
