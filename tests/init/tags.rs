//! Whose the tags are, as `dispat init --detect` judges it.

use super::detect::{edit, init, planned, repository};

#[test]
fn the_tags_of_a_private_root_are_not_given_to_its_members() {
    let files = [
        (
            "package.json",
            r#"{"name": "app", "version": "5.0.0", "private": true, "workspaces": ["p/*"]}"#,
        ),
        ("p/a/package.json", r#"{"name": "a", "version": "0.1.0"}"#),
        ("p/b/package.json", r#"{"name": "b", "version": "1.2.0"}"#),
    ];
    let repo = repository(&files, &["v5.0.0"]);
    init(&repo);
    repo.write("index.js", "");
    edit(&repo, "p/a/index.js", "fix: round totals");
    assert_eq!(planned(&repo), ["a a@0.1.1", "app v5.0.1"]);
}

#[test]
fn maven_modules_share_the_tags_of_their_parent() {
    let coordinates =
        "<groupId>g</groupId><artifactId>parent</artifactId><version>1.2.1-SNAPSHOT</version>";
    let top = format!("<project>{coordinates}<modules><module>core</module></modules></project>");
    let core =
        format!("<project><parent>{coordinates}</parent><artifactId>core</artifactId></project>");
    for (tags, tag) in [(&["parent-1.2.0"][..], "parent-1.2.1"), (&["v1.2.0"], "v1.2.1")] {
        let repo = repository(&[("pom.xml", &top), ("core/pom.xml", &core)], tags);
        init(&repo);
        edit(&repo, "core/Main.java", "fix: round totals");
        assert_eq!(planned(&repo), [format!("parent {tag}"), format!("core {tag}")]);
    }
}

#[test]
fn a_later_member_joins_the_group_that_has_most_of_the_others() {
    let manifest =
        |name: &str, version: &str| format!("[package]\nname = '{name}'\nversion{version}");
    let heir = |name: &str| manifest(name, ".workspace = true");
    let files = [
        ("Cargo.toml", "[workspace]\nmembers = ['c/*']\n[workspace.package]\nversion = '2.0.0'"),
        ("c/a/Cargo.toml", &heir("a")),
        ("c/b/Cargo.toml", &heir("b")),
        ("c/own/Cargo.toml", &manifest("own", " = '0.1.0'")),
    ];
    let repo = repository(&files, &["v2.0.0", "own-v0.1.0"]);
    init(&repo);
    repo.write("c/new/Cargo.toml", heir("new"));
    edit(&repo, "c/own/lib.rs", "feat: add paging");
    assert_eq!(planned(&repo), ["a v2.1.0", "b v2.1.0", "new v2.1.0", "own own-v0.1.1"]);
}

#[test]
fn a_date_does_not_outrank_the_tags_that_the_manifest_agrees_with() {
    for (version, expected) in [("1.2.0", "widget v1.2.1"), ("2024.10.3", "widget 2024.10.4")] {
        let manifest = format!(r#"{{"name": "widget", "version": "{version}"}}"#);
        let repo = repository(&[("package.json", &manifest)], &["v1.2.0", "2024.10.3"]);
        init(&repo);
        edit(&repo, "index.js", "fix: round totals");
        assert_eq!(planned(&repo), [expected]);
    }
}

#[test]
fn projects_beside_a_workspace_are_taken_if_they_have_had_releases() {
    let files = [
        ("package.json", r#"{"private": true, "workspaces": ["p/*"]}"#),
        ("p/a/package.json", r#"{"name": "a", "version": "1.0.0"}"#),
        ("python/pyproject.toml", "[project]\nname = 'kit'\nversion = '3.0.0'"),
        ("go/go.mod", "module example.invalid/m/go"),
        ("probe/Cargo.toml", "[package]\nname = 'probe'\nversion = '0.1.0'"),
    ];
    let repo = repository(&files, &["a@1.0.0", "go/v0.1.0", "kit@3.0.0"]);
    assert!(init(&repo).contains("probe has no release tag and was left out; add cargo"));
    repo.commit("fix(*): everything");
    assert_eq!(planned(&repo), ["a a@1.0.1", "go go/v0.1.1", "python kit@3.0.1"]);
}
