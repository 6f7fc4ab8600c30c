//! `dispat changelog`, `commit` and `github`, on their own and inside a release.

mod nested;

use serde_json::{Value, json};

use crate::support::forge::StandIn;
use crate::support::{Monorepo, UPLOAD};

/// `app` uses `core`. Both are due, and `docs` is not.
fn pair() -> Monorepo {
    let repo = Monorepo::new()
        .runs_in_a_folder()
        .packages(["app", "core", "docs"])
        .depends("app", &["core"]);
    repo.commit("feat(core): sort").commit("fix(app): start")
}

fn counts(event: &Value) -> [&Value; 3] {
    ["ran", "failed", "skipped"].map(|field| &event[field])
}

#[test]
fn a_release_finds_the_entry_that_the_step_has_written() {
    let repo = pair().stage("publish", UPLOAD).build();
    let run = repo.command(["changelog", "--since", "all"]).json().run();
    assert_eq!(counts(&run.succeeds().event("changelog finished")), [2, 0, 0]);
    assert_eq!(run.event("package is not releasing, nothing to do")["package"], "docs");
    assert_eq!(run.events_with("message", "changelog written")[0]["tag"], "core@0.1.0");
    let entry = repo.read("packages/core/CHANGELOG.md");
    assert!(repo.tags().is_empty() && entry.contains("- sort"));

    let codes = repo.command(["release"]).json().run().succeeds().codes();
    assert_eq!(codes.iter().filter(|code| *code == "W226").count(), 2);
    assert_eq!(repo.read("packages/core/CHANGELOG.md"), entry);
}

#[test]
fn the_flags_of_changelog_override_the_configuration() {
    let repo = pair().config(json!({ "changelog": { "file": "OLD.md" } })).build();
    let flags = ["-f", "NEWS.md", "--file-title", "# News", "--date-format", "today"];
    let command = repo.command(["changelog", "--release-name", "v$DISPAT_VERSION"]).args(flags);
    command.in_dir("packages/core").run().succeeds();
    assert_eq!(repo.git(["status", "--porcelain"]), "?? packages/core/NEWS.md");
    assert_eq!(
        repo.read("packages/core/NEWS.md"),
        "# News\n\n## core@0.1.0 (today)\n\n### v0.1.0\n\n### Features\n\n- sort\n"
    );
}

#[test]
fn each_package_gets_a_commit_and_its_tags_and_one_push_takes_them_all() {
    let repo = pair().config(json!({ "aliasTags": [{ "format": "{name}-v{major}" }] })).build();
    repo.dispat(["changelog"]).succeeds();
    repo.write("LOCK", "both");
    repo.write("notes", "mine");
    std::fs::write(repo.shared("exports"), "A=1").unwrap();
    let command = repo.command(["commit", "--tag", "--push", "--include", "LOCK,absent"]);
    let command = command.args(["--name", "Bot", "--message-format", "chore: {packages} {tags}"]);
    let run = command.env("DISPAT_OUTPUT", repo.shared("exports")).json().run();
    let tags = json!(["core@0.1.0", "core-v0", "app@0.0.1", "app-v0"]);
    assert_eq!(run.succeeds().event("pushed")["tags"], tags);
    assert_eq!(run.codes(), ["W227", "W227"]);

    let log = repo.origin().git(["log", "-2", "--format=%an %s", "--name-only", "main"]);
    assert_eq!(
        log,
        "Bot chore: app app@0.0.1\n\npackages/app/CHANGELOG.md\n\
         Bot chore: core core@0.1.0\n\nLOCK\npackages/core/CHANGELOG.md"
    );
    let [core, app] = ["core@0.1.0", "app@0.0.1"].map(|tag| repo.origin().commit_of(tag));
    assert_eq!([&core, &app], [&repo.commit_of("HEAD~"), &repo.commit_of("HEAD")]);
    assert_eq!(repo.read("../exports"), format!("A=1\nPACKAGE_CORE={core}\nPACKAGE_APP={app}\n"));
}

#[test]
fn a_commit_that_fails_skips_its_consumers_and_the_push() {
    let repo = pair().build();
    let before = repo.commit_of("HEAD");
    repo.dispat(["changelog"]).succeeds();
    repo.write_script(".git/hooks/commit-msg", r#"! grep -q core "$1""#);
    for (policy, expected) in [("skip", [0, 1, 1]), ("continue", [1, 1, 0])] {
        let run = repo.command(["commit", "--tag", "--push", "--on-error", policy]).json().run();
        assert_eq!(counts(&run.exits(1).event("commit finished")), expected);
    }
    assert_eq!(repo.tags(), ["app@0.0.1"]);
    assert_eq!((repo.origin().commit_of("main"), repo.origin().tags()), (before, vec![]));
}

#[test]
fn a_tag_or_a_push_that_fails_is_critical_and_skips_nothing() {
    let repo = pair().build();
    let elsewhere = repo.git(["commit-tree", "-m", "elsewhere", "HEAD^{tree}"]);
    repo.git(["tag", "core@0.1.0/in-the-way", &elsewhere]);
    repo.origin().write_script("hooks/pre-receive", "echo closed; exit 1");
    let run = repo.command(["commit", "--tag", "--push"]).json().run();
    assert_eq!(counts(&run.exits(1).says("closed").event("commit finished")), [2, 0, 0]);
    assert_eq!(run.never_says("is published").codes(), ["E220", "E224"]);
}

#[test]
fn a_tag_name_is_for_one_package_and_no_force_replaces_no_tag() {
    let repo = pair().build();
    repo.dispat(["changelog"]).succeeds();
    let commit =
        |more: &[&str]| repo.command(["commit", "--tag", "--tag-name=one"]).args(more).run();
    commit(&[]).exits(1).says("--tag-name names one tag");
    assert_eq!(repo.git(["log", "-1", "--format=%s"]), "fix(app): start");

    let elsewhere = repo.git(["commit-tree", "-m", "elsewhere", "HEAD^{tree}"]);
    repo.git(["tag", "one", &elsewhere]);
    commit(&["-p", "core", "--no-force"]).exits(1).says("E220");
    assert_eq!(repo.commit_of("one"), elsewhere);
    commit(&["-p", "core"]).succeeds();
    assert_eq!(repo.git(["log", "-1", "--format=%s", "one"]), "chore(release): one");
}

#[test]
fn github_needs_a_target_and_makes_only_the_releases_that_are_asked_for() {
    let (forge, repo) = (StandIn::github(), pair().build());
    let github = || {
        let command = repo.command(["github", "--api-url", &forge.api_url(), "--token-env", "KEY"]);
        command.args(["--owner=acme", "--repo=shop", "--target=main", "--release-name=for $KEY"])
    };
    github().run().exits(1).says("no token found in $KEY").says("app  warning: skipped");
    github().env("KEY", "forge-key-1").run().succeeds().says("no script exported");
    assert_eq!(forge.calls(), ["GET /"]);

    let asking = || github().env("KEY", "forge-key-1").env("DISPAT_EXPORT_GITHUB", "").json().run();
    assert_eq!(counts(&asking().succeeds().event("github release finished")), [2, 0, 0]);
    assert_eq!(asking().succeeds().codes(), ["W224", "W224"]);
    let made = forge.state().releases.clone();
    let made = made.into_iter().map(|it| [it.tag, it.name, it.target, it.body].join(" "));
    assert_eq!(
        made.collect::<Vec<_>>(),
        [
            "core@0.1.0 for *** main ### Features\n\n- sort\n",
            "app@0.0.1 for *** main ### Fixes\n\n- start\n\n\
             ### Dependencies\n\n- core: 0.0.0 -> 0.1.0\n"
        ]
    );
}

#[test]
fn github_names_the_released_commit_and_keeps_a_backport_from_being_the_latest() {
    let forge = StandIn::github();
    let repo = pair().config(forge.config()).config(json!({ "forge": { "allPackages": true } }));
    let repo = repo.build();
    let built = repo.commit_of("HEAD");
    repo.git(["switch", "--create", "next", "HEAD~2"]);
    repo.commit("feat(core): elsewhere");
    repo.tag("core@1.0.0");
    repo.git(["switch", "main"]);
    repo.command(["github", "-p", "core"]).env("FORGE_KEY", "forge-key-1").run().succeeds();
    assert_eq!(forge.release("core@0.1.0").target, built);
    assert_eq!(forge.state().latest, None);
}
