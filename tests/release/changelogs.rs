//! Links in changelogs, and changelogs that packages share.

use serde_json::{Value, json};

use super::{single, statuses};
use crate::support::{Checkout, Monorepo, only_in};

#[test]
fn notes_link_to_the_remote_without_its_credentials() {
    let config = json!({ "changelog": { "dateFormat": "today", "authors": true } });
    let repo =
        single().tag("ui@1.0.0").change("ui", "fix(a11y): ask @ann for pa<ss-1234-word (#12)");
    let repo = repo.config(config).build();
    // Git goes to the folder, so nothing is sent to this address.
    let address = "https://ci:s3cret-t0ken@forge.invalid/acme/app.git";
    let folder = repo.git(["remote", "get-url", "origin"]);
    repo.git(["config", &format!("url.{folder}.insteadOf"), address]);
    repo.git(["remote", "set-url", "origin", address]);

    let (page, commit) = ("https://forge.invalid/acme/app", repo.commit_of("HEAD"));
    let author = repo.git(["log", "-1", "--format=%an"]);
    let item = format!(
        "- **a11y:** ask `@ann` for *** by {author} ([#12]({page}/issues/12)) ([{}]({page}/commit/{commit}))",
        &commit[..7]
    );
    let run = |command| repo.command([command]).env("NPM_TOKEN", "pa<ss-1234-word").run();
    run("preview").succeeds().says(&item);
    run("release").succeeds().never_says("s3cret");
    let heading = format!("## [ui@1.0.1]({page}/compare/ui@1.0.0...ui@1.0.1) (today)");
    assert_eq!(
        repo.read("packages/ui/CHANGELOG.md"),
        format!("# Changelog\n\n{heading}\n\n### Fixes\n\n{item}\n")
    );
}

/// `core` and `ui`, of which `ui` fails to publish after `before`, until the gate is open.
fn pair(tags: &[&str], config: Value, before: &str) -> Checkout {
    let repo = Monorepo::new().runs_in_a_folder().packages(["core", "ui"]).pushing();
    let fails = only_in("ui", r#"[ -e "$SANDBOX/open" ]"#);
    (tags.iter().fold(repo, |repo, tag| repo.tag(tag)))
        .change("core", "fix(core): leak")
        .change("ui", "fix(ui): focus")
        .commit("feat(core,ui): themes")
        .config(json!({ "changelog": { "dateFormat": "today" }, "concurrency": 1 }))
        .config(config)
        .stage("publish", &format!("{before}\n{fails}"))
        .build()
}

fn pushed_changelog(repo: &Checkout) -> String {
    repo.origin().git(["show", "main:CHANGELOG.md"])
}

fn per_group(tag_format: &str) -> Value {
    json!({ "versioning": "fixed", "tagFormat": tag_format, "changelog": { "perGroup": true } })
}

#[test]
fn a_later_run_makes_the_entry_of_a_group_whole() {
    for before in ["true", "dispat changelog"] {
        let repo = pair(&["v1.0.0"], per_group("v{version}"), before);
        let run = repo.command(["release"]).json().run();
        assert_eq!(statuses(run.exits(1)), ["core published", "ui failed"]);
        let top = "# Changelog\n\n## v1.1.0 (today)\n\n";
        let items = "### Features\n\n- **core, ui:** themes\n\n### Fixes\n\n- **core:** leak";
        assert_eq!(
            pushed_changelog(&repo),
            format!("{top}<!-- released without: ui -->\n\n{items}")
        );

        repo.open_gate();
        let other = repo.clone_as("other");
        other.dispat(["release"]).succeeds();
        assert_eq!(pushed_changelog(&repo), format!("{top}{items}\n- **ui:** focus"));
        assert_eq!(other.git(["status", "--short"]), "");
        assert!(!other.path("packages/ui/CHANGELOG.md").exists());
    }
}

#[test]
fn a_member_that_misses_a_version_has_its_changes_under_the_next() {
    let repo = pair(&["core@1.0.0", "ui@1.0.0"], per_group("{name}@{version}"), "true");
    repo.dispat(["release"]).exits(1);
    repo.open_gate();
    repo.change("core", "feat(core): retries");
    repo.dispat(["release"]).succeeds();
    let changelog = pushed_changelog(&repo);
    let (new, old) = changelog.split_once("## libs@1.1.0 (today)").unwrap();
    assert!(new.contains("## libs@1.2.0 (today)") && new.contains("focus"), "{changelog}");
    assert!(!new.contains("leak") && !new.contains("<!--"), "{changelog}");
    assert!(old.contains("leak") && !old.contains("focus"), "{changelog}");
}

#[test]
fn an_entry_written_ahead_for_a_package_that_fails_is_not_committed_with_that_of_another() {
    let shared = json!({ "changelog": { "file": "../../CHANGELOG.md" } });
    let repo = pair(&["core@1.0.0", "ui@1.0.0"], shared, "dispat changelog");
    repo.dispat(["release"]).exits(1);
    let changelog = pushed_changelog(&repo);
    assert!(changelog.contains("## core@1.1.0") && !changelog.contains("ui@"), "{changelog}");

    repo.commit("fix(ui): mend the upload");
    repo.open_gate();
    repo.dispat(["release"]).succeeds();
    let changelog = pushed_changelog(&repo);
    for text in ["## ui@1.1.0", "focus", "mend the upload"] {
        assert_eq!(changelog.matches(text).count(), 1, "{text} in {changelog}");
    }
}
