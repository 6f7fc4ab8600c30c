//! Changelogs, tags and the release commit.

use insta::assert_snapshot;
use serde_json::json;

use super::{chain, single};
use crate::support::{Monorepo, UPLOAD, only_in};

fn committing(repo: Monorepo) -> Monorepo {
    repo.config(json!({ "commit": { "enabled": true } }))
}

#[test]
fn without_commit_mode_the_tag_is_local_and_the_changelog_uncommitted() {
    let repo = single().config(json!({ "changelog": { "dateFormat": "today" } })).build();
    let head = repo.commit_of("HEAD");
    repo.dispat(["release"]).succeeds();
    assert_eq!(
        repo.git(["tag", "--format=%(objecttype) %(*objectname) %(subject)"]),
        format!("tag {head} release ui@0.1.0")
    );
    assert_eq!(repo.git(["status", "--short"]), "?? packages/ui/CHANGELOG.md");
    assert_eq!(
        repo.read("packages/ui/CHANGELOG.md"),
        "# Changelog\n\n## ui@0.1.0 (today)\n\n### Features\n\n- tabs\n"
    );
    assert_eq!(repo.origin().tags(), [""; 0]);
}

#[test]
fn a_changelog_keeps_its_introduction_and_its_line_ends() {
    let old = "# History\r\n\r\nAll changes.\r\n\r\n## 0.0.1\r\n";
    let repo = single()
        .file("packages/ui/CHANGELOG.md", old)
        .config(json!({ "changelog": { "dateFormat": "today" } }))
        .build();
    repo.dispat(["release"]).succeeds();
    let new = repo.read("packages/ui/CHANGELOG.md");
    assert!(
        new.starts_with("# History\r\n\r\nAll changes.\r\n\r\n## ui@0.1.0 (today)\r\n"),
        "{new:?}"
    );
    assert!(
        new.ends_with("\r\n## 0.0.1\r\n") && !new.replace("\r\n", "").contains('\n'),
        "{new:?}"
    );

    repo.git(["tag", "--delete", "ui@0.1.0"]);
    repo.dispat(["release"]).succeeds().says("W226");
    assert_eq!(repo.read("packages/ui/CHANGELOG.md"), new);
}

#[test]
fn the_release_commit_holds_the_published_folders_and_the_includes_alone() {
    let commit = json!({
        "include": ["lockfile", "absent"], "messageFormat": "release {packages} as {tags}",
        "name": "Release Bot", "email": "bot@example.invalid",
    });
    let repo = (committing(chain())
        .commit("fix(core)^^: keep the order")
        .config(json!({ "commit": commit })))
    .stage("build", "echo built >source.txt; touch ../../lockfile")
    .stage("publish", &only_in("app", "false"))
    .build();
    repo.write("unrelated.txt", "staged by the user");
    repo.git(["add", "unrelated.txt"]);
    repo.dispat(["release"]).exits(1).says("W227");
    assert_snapshot!(repo.git(["show", "--name-only", "--format=%an <%ae>%n%s"]), @"
    Release Bot <bot@example.invalid>
    release core, ui as core@1.0.1, ui@1.0.1

    lockfile
    packages/core/CHANGELOG.md
    packages/core/source.txt
    packages/ui/CHANGELOG.md
    packages/ui/source.txt
    ");
    assert_eq!(repo.git(["tag", "--points-at", "HEAD"]), "core@1.0.1\nui@1.0.1");
    assert_eq!(repo.git(["status", "--short"]), " M packages/app/source.txt\nA  unrelated.txt");
}

#[test]
fn nothing_to_commit_makes_no_commit_and_a_refused_commit_still_gets_its_tags() {
    let repo = committing(single()).config(json!({ "changelog": { "enabled": false } })).build();
    let head = repo.commit_of("HEAD");
    repo.dispat(["release"]).succeeds();
    assert_eq!([repo.commit_of("HEAD"), repo.commit_of("ui@0.1.0")], [&*head; 2]);

    let repo = committing(single()).build();
    repo.write_script(".git/hooks/pre-commit", "echo not on a Friday >&2; false");
    let run = repo.command(["release"]).json().run();
    assert_eq!(run.exits(1).says("not on a Friday").event("release commit failed")["code"], "E223");
    assert_eq!(repo.commit_of("ui@0.1.0"), repo.commit_of("origin/main"));
}

#[test]
fn aliases_follow_the_releases_of_their_channels() {
    let aliases = json!([{ "format": "v{major}", "moving": true, "channels": "stable" }]);
    let repo = single().pushing().config(json!({ "aliasTags": aliases })).build();
    for (message, aliased) in [
        ("fix(ui): focus", "ui@0.1.0"),
        ("fix(ui): blur", "ui@0.1.1"),
        ("feat(ui)%beta: menus", "ui@0.1.1"),
    ] {
        repo.commit(message);
        repo.dispat(["release"]).succeeds();
        assert_eq!(repo.origin().commit_of("v0"), repo.commit_of(aliased), "{message}");
    }
}

#[test]
fn a_script_can_name_the_commit_to_tag_and_must_name_one_that_exists() {
    let pin = |revision: &str| format!(r#"echo PACKAGE_UI={revision} >"$DISPAT_OUTPUT""#);
    let repo = committing(single()).stage("build", &pin("$(git rev-parse HEAD)")).build();
    repo.dispat(["release"]).succeeds();
    assert_eq!(repo.commit_of("ui@0.1.0"), repo.commit_of("HEAD~"));

    let repo = single().stage("build", &pin("--no-such-commit")).stage("publish", UPLOAD).build();
    repo.dispat(["release"]).exits(1).says("there is no such commit");
    assert_eq!(repo.journal(), [""; 0]);
}

#[test]
fn a_tag_that_a_script_has_made_is_kept_and_never_moved() {
    let repo = single().stage("publish", "git tag $DISPAT_TAG").build();
    repo.dispat(["release"]).succeeds().says("W223");

    let repo = single().stage("publish", "git tag $DISPAT_TAG HEAD~").build();
    let run = repo.command(["release"]).json().run();
    assert_eq!(run.exits(1).event("tagging failed")["code"], "E221");
    assert_eq!(repo.commit_of("ui@0.1.0"), repo.commit_of("HEAD~"));
}

#[test]
fn signing_is_honoured() {
    let repo = committing(single()).build();
    let sign = r"cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2
        printf -- '-----BEGIN PGP SIGNATURE-----\n\nsealed\n-----END PGP SIGNATURE-----\n'";
    repo.write_script(".git/sign", sign);
    repo.git(["config", "gpg.program", repo.path(".git/sign").to_str().unwrap()]);
    repo.git(["config", "commit.gpgSign", "true"]);
    repo.git(["config", "tag.gpgSign", "true"]);
    repo.command(["release"]).env("GIT_EDITOR", "false").run().succeeds();
    for object in ["HEAD", "ui@0.1.0"] {
        assert!(repo.git(["cat-file", "-p", object]).contains("sealed"), "{object}");
    }
}

#[test]
fn a_shared_tag_is_named_once_and_each_package_gets_its_aliases() {
    let shared = json!({
        "versioning": "fixed",
        "tagFormat": "v{version}",
        "aliasTags": [{ "format": "{name}-{major}" }],
    });
    let repo =
        Monorepo::new().runs_in_a_folder().package("api").package("ui").pushing().config(shared);
    let repo = repo.tag("v1.0.0").commit("fix(api, ui): a").build();
    repo.dispat(["release"]).succeeds().never_says("W223");
    assert_eq!(repo.git(["log", "-1", "--format=%s"]), "chore(release): v1.0.1");
    assert_eq!(repo.origin().tags(), ["api-1", "ui-1", "v1.0.0", "v1.0.1"]);
}
