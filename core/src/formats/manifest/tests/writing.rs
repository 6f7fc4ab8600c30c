//! Which edits are applied, skipped, missing or refused, and how they are spelt.

use super::*;
use crate::base::Version;
use crate::model::workspace::DependencyKind::{Dev, Runtime};
use crate::model::workspace::RangePolicy;

#[test]
fn what_has_no_literal_is_skipped() {
    let pom = "<project><dependencies><dependency><artifactId>a</artifactId><version>${v}</version>\
        </dependency></dependencies></project>";
    for (path, text) in [
        ("Cargo.toml", "[package]\nversion.workspace = true\n[dependencies]\na.workspace = true"),
        ("Cargo.toml", "dependencies.a = { path = '../a' }"),
        ("pyproject.toml", "tool.poetry.dependencies.a = { path = '../a' }"),
        ("pom.xml", pom),
        ("pubspec.yaml", "dependencies:\n  a:\n    version: ^1.0.0"),
        ("pubspec.yaml", "version: &own 1.0.0\ndependencies:\n  a: &v ^1.0.0\n  other: *v"),
        ("pubspec.yaml", "dependencies:\n  other: &v '^1.0.0'\n  a: *v"),
        ("Dockerfile", "FROM a\nFROM a:1@sha256:00\nFROM a:$TAG"),
    ] {
        let mut document = parse(path, text);
        assert_eq!(document.set_range(Runtime, "a", "2"), Ok(Effect::Skipped), "{text}");
        assert_eq!(document.set_range(Runtime, "b", "2"), Ok(Effect::Missing));
        assert_eq!(document.set_version("2.0.0"), Ok(Effect::Skipped));
        assert_eq!(text_of(&document), text);
    }
}

#[test]
fn the_kind_matters_where_the_format_has_kinds() {
    let mut npm = parse("package.json", r#"{"dependencies": {"a": "1"}}"#);
    assert_eq!(npm.set_range(Dev, "a", "2"), Ok(Effect::Missing));
    assert_eq!(npm.set_range(Runtime, "a", "1"), Ok(Effect::Unchanged));
    let mut list = parse("requirements.txt", "A[x] ; os_name=='nt'\n");
    assert_eq!(list.set_range(Dev, "a", "==2"), Ok(Effect::Applied));
    assert_eq!(text_of(&list), "A[x]==2 ; os_name=='nt'\n");
}

#[test]
fn a_value_that_the_tools_would_reject_is_refused() {
    for (path, text, range, cause) in [
        ("Dockerfile", "FROM a:1", "^2", r#"refusing to write "^2" as a Docker tag"#),
        ("go.mod", "require a v1.0.0", "2.0.0", "as a Go version"),
        ("requirements.txt", "a==1", "2.0.0", "would be read as something else"),
        ("requirements.txt", "a==1", "${V}", "would be read as something else"),
    ] {
        let error = parse(path, text).set_range(Runtime, "a", range).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_pubspec_keeps_its_build_number_and_gets_quotes_where_needed() {
    let mut document = parse("pubspec.yaml", "version: 1.0.0\ndependencies:\n  a: any # why\n");
    assert_eq!([document.set_build("b7"), document.set_build("b7")], [Ok(true), Ok(false)]);
    document.set_version("2.0.0").unwrap();
    document.set_range(Runtime, "a", ">=1.0.0 <2.0.0").unwrap();
    assert_eq!(
        text_of(&document),
        "version: 2.0.0+b7\ndependencies:\n  a: '>=1.0.0 <2.0.0' # why\n"
    );
    document.set_version("2.0.0+8").unwrap();
    assert!(text_of(&document).starts_with("version: 2.0.0+8\n"));
    assert!(parse("go.mod", "").set_build("1").is_err());
}

#[test]
fn a_manifest_in_a_code_page_is_refused_and_not_rewritten() {
    let pom = b"<?xml version='1.0' encoding='ISO-8859-1'?>\n<project><name>\xe9</name></project>";
    let error = Document::parse("pom.xml", pom).unwrap_err().to_string();
    assert_eq!(error, "pom.xml: line 2 is not UTF-8 text; save the file as UTF-8");
}

#[test]
fn each_ecosystem_spells_a_policy_its_own_way() {
    let ranges = |path, text| {
        ["caret", "tilde", "exact", ">={version}"]
            .map(|policy| {
                parse(path, text).range(&RangePolicy::parse(policy), &Version::new(1, 2, 3))
            })
            .join(" ")
    };
    assert_eq!(ranges("package.json", "{}"), "^1.2.3 ~1.2.3 1.2.3 >=1.2.3");
    assert_eq!(ranges("pyproject.toml", ""), ">=1.2.3,<2 ~=1.2.3 ==1.2.3 >=1.2.3");
    assert_eq!(ranges("Dockerfile", ""), "1.2.3 1.2.3 1.2.3 >=1.2.3");
    assert_eq!(ranges("go.mod", ""), "v1.2.3 v1.2.3 v1.2.3 v1.2.3");
}

#[test]
fn a_link_takes_the_form_of_its_format() {
    for (path, before, after) in [
        (
            "package.json",
            r#"{"overrides":{"b":"1"}}"#,
            r#"{"overrides":{"b":"1","a":"file:../a"}}"#,
        ),
        (
            "package.json",
            "{\n\t\"packageManager\": \"pnpm@9\"\n}",
            "{\n\t\"packageManager\": \"pnpm@9\",\n\t\"pnpm\": {\n\t\t\"overrides\": {\n\t\t\t\"a\": \"file:../a\"\n\t\t}\n\t}\n}",
        ),
        ("Cargo.toml", "[lib]\n", "[lib]\n\n[patch.crates-io]\na = { path = \"../a\" }\n"),
        (
            "pyproject.toml",
            "[tool.uv]\n",
            "[tool.uv]\n\n[tool.uv.sources]\na = { path = \"../a\" }\n",
        ),
        ("go.mod", "module m\n", "module m\n\nreplace a => ../a\n"),
        ("pubspec.yaml", "name: m\n", "name: m\ndependency_overrides:\n  a:\n    path: ../a\n"),
    ] {
        let mut document = parse(path, before);
        assert_eq!(document.unlink("a"), Ok(Effect::Missing));
        assert_eq!(document.link("a", "../a"), Ok(Effect::Applied));
        assert_eq!(document.link("a", "../a"), Ok(Effect::Unchanged));
        assert_eq!(text_of(&document), after);
    }
}

#[test]
fn links_that_were_written_by_hand_are_dropped_and_other_redirects_stay() {
    for (path, before, after) in [
        ("go.mod", "module m\n\nreplace (\n\ta => ../a\n\tb v1.0.0 => ./b\n)\n", "module m\n"),
        (
            "go.mod",
            "replace (\n\ta => ../a\n\tc => d v1.0.0\n)\n",
            "replace (\n\tc => d v1.0.0\n)\n",
        ),
        ("Cargo.toml", "[lib]\n\n[patch.crates-io.a]\npath = '../a'\n\n[x]\n", "[lib]\n\n[x]\n"),
        (
            "Cargo.toml",
            "[patch.crates-io]\na.path = 'a'\nc.git = 'g'\n",
            "[patch.crates-io]\nc.git = 'g'\n",
        ),
        (
            "package.json",
            r#"{"resolutions":{"a":"link:a","c":"1"},"overrides":{"a":"file:a"}}"#,
            r#"{"resolutions":{"c":"1"}}"#,
        ),
    ] {
        let mut document = parse(path, before);
        Edits { drops_links: true, ..Edits::default() }.apply(&mut document).unwrap();
        assert_eq!(text_of(&document), after);
        if after.contains(['g', '1']) {
            assert_eq!(document.link("c", "../c"), Ok(Effect::Skipped), "{after}");
        }
    }
}
