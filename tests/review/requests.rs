//! The pull request of a proposal, on the stand-ins for GitHub and GitLab.

use serde_json::json;

use super::{BRANCH, Project, Style, monorepo};
use crate::support::Outcome;
use crate::support::forge::{Fault, StandIn, TOKEN, TOKEN_VARIABLE};

struct Hosted {
    project: Project,
    forge: StandIn,
    /// The route that opens a request.
    opening: &'static str,
}

fn on_both_forges() -> [Hosted; 2] {
    let forges = [(StandIn::github(), "POST /pulls"), (StandIn::gitlab(), "POST /merge_requests")];
    forges.map(|(forge, opening)| {
        let monorepo =
            monorepo().config(forge.config()).config(json!({ "forge": { "allPackages": true } }));
        let project = Project::new(monorepo.change("core", "feat(core)^: paging"));
        forge.host(project.repo.origin());
        Hosted { project, forge, opening }
    })
}

impl Hosted {
    fn run(&self, command: &str) -> Outcome {
        self.project.fresh_clone().command([command]).env(TOKEN_VARIABLE, TOKEN).json().run()
    }

    /// The title of each request, and whether it is closed.
    fn requests(&self) -> Vec<(String, bool)> {
        self.forge.state().pulls.iter().map(|it| (it.title.clone(), it.is_closed)).collect()
    }
}

#[test]
fn one_request_is_opened_updated_and_closed() {
    for hosted in on_both_forges() {
        hosted.run("propose").succeeds().says("proposal opened").never_says(TOKEN);
        let writes = hosted.forge.writes();
        hosted.run("propose").succeeds().says("proposal unchanged");
        assert_eq!(hosted.forge.writes(), writes);

        hosted.project.push("core", "feat(core)!: cursors");
        hosted.run("propose").succeeds().says("proposal updated");
        let title = "chore(release): core@2.0.0, ui@1.0.1".to_owned();
        assert_eq!(hosted.requests(), [(title.clone(), false)]);
        let (head, body) = {
            let state = hosted.forge.state();
            (state.pulls[0].head.clone(), state.pulls[0].body.clone())
        };
        assert!(
            head == BRANCH
                && body.contains("| `core` | 1.0.0 | 2.0.0 |")
                && body.contains("- cursors"),
            "{body}"
        );

        hosted.project.on_main(|repo| repo.commit("cancel(core,ui): not yet"));
        hosted.run("propose").succeeds().says("proposal closed");
        assert_eq!(hosted.requests(), [(title, true)]);
    }
}

#[test]
fn a_request_that_could_not_be_opened_is_opened_by_the_next_run() {
    for hosted in on_both_forges() {
        hosted.forge.inject(Fault::Status(403), hosted.opening, usize::MAX);
        hosted.run("propose").exits(1).says("E356").says("HTTP 403");
        hosted.forge.heal();
        hosted.run("propose").succeeds().says("proposal opened");
        assert_eq!(hosted.requests().len(), 1);
    }
}

#[test]
fn a_forge_without_a_token_is_refused_before_anything_is_pushed() {
    for Hosted { project, .. } in &on_both_forges() {
        project.run("propose").exits(1).says(TOKEN_VARIABLE);
        assert_eq!(project.branches(), "main");
        let doctor = || project.repo.command(["doctor"]);
        doctor().run().exits(1).says("cannot open the pull request");
        doctor().env(TOKEN_VARIABLE, TOKEN).run().succeeds().says("ok    pull requests");
    }
}

#[test]
fn the_release_on_the_forge_has_the_notes_as_they_were_reviewed() {
    for hosted in on_both_forges() {
        hosted.run("propose").succeeds();
        hosted.project.reword("paging", "pages of any size");
        let merge = hosted.project.merge(Style::Rebase);
        hosted.run("release").succeeds();
        let release = hosted.forge.release("core@1.1.0");
        assert!(
            release.body.contains("pages of any size") && !release.body.contains("paging"),
            "{}",
            release.body
        );
        assert_eq!(release.target, merge);
    }
}

#[test]
fn a_squash_that_takes_the_description_for_its_message_releases_the_same() {
    let [hosted, _] = on_both_forges();
    let project = &hosted.project;
    project.push("core", "feat(core)!: cursors\n\nBREAKING CHANGE: offsets are gone");
    hosted.run("propose").succeeds();
    let message = {
        let state = hosted.forge.state();
        format!("{} (#1)\n\n{}\n\nRelease-As: 9.0.0", state.pulls[0].title, state.pulls[0].body)
    };
    project.on_main(|repo| {
        repo.git(["merge", "--squash", &format!("origin/{BRANCH}")]);
        repo.commit(&message);
    });
    assert_eq!(hosted.run("release").succeeds().codes(), [""; 0]);
    assert_eq!(project.repo.journal()[0], "core@2.0.0 2.0.0 BREAKING CHANGE: offsets are gone");
}

#[test]
fn the_release_of_a_shared_tag_has_the_edits_of_any_member() {
    let forge = StandIn::github();
    let shared = json!({ "versioning": "fixed", "tagFormat": "v{version}", "forge": { "allPackages": true } });
    let monorepo = monorepo().config(forge.config()).config(shared).tag("v1.0.0");
    let project = Project::new(
        monorepo.change("core", "feat(core): paging").change("cli", "fix(cli): flags"),
    );
    forge.host(project.repo.origin());
    let hosted = Hosted { project, forge, opening: "" };
    hosted.run("propose").succeeds();
    hosted.project.reword("paging", "pages of any size");
    hosted.project.merge(Style::Squash);
    hosted.run("release").succeeds();
    let body = hosted.forge.release("v1.1.0").body;
    assert_eq!(
        ["pages of any size", "flags", "paging"].map(|it| body.matches(it).count()),
        [1, 1, 0],
        "{body}"
    );
}
