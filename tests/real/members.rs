//! The packages that `discover` finds, held against the lists of the package managers themselves.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};

use super::{output, use_berry};
use crate::init::detect::repository;
use crate::support::Checkout;

type Folders = BTreeSet<String>;

/// Checks that `init --detect` chooses `tool`, and that `discover` then finds exactly `listed`.
#[track_caller]
fn assert_finds(repo: &Checkout, tool: &str, listed: &Folders) {
    assert!(listed.len() > 1, "{tool} lists only {listed:?}");
    repo.dispat(["init", "--detect"]).succeeds();
    let config: Value = serde_json::from_str(&repo.read("dispat.json")).unwrap();
    assert_eq!(config["discover"], json!([tool]));
    let plan: Value =
        serde_json::from_str(&repo.dispat(["status", "--json"]).succeeds().stdout).unwrap();
    let paths = plan["packages"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap());
    assert_eq!(&paths.map(String::from).collect::<Folders>(), listed, "{tool}");
}

fn run(repo: &Checkout, script: &str) -> String {
    output(repo.sandbox().command("sh").args(["-ec", script]).current_dir(repo.root()))
}

/// The folders that the first group of `pattern` finds in what `script` prints.
fn listed_by(repo: &Checkout, script: &str, pattern: &str) -> Folders {
    let (said, root) = (run(repo, script), repo.root().canonicalize().unwrap());
    let folder = |found: regex::Captures<'_>| {
        let path = found[1].strip_prefix(root.to_str().unwrap()).unwrap_or(&found[1]);
        Some(path.trim_matches('/')).filter(|it| !it.is_empty()).unwrap_or(".").to_owned()
    };
    Regex::new(pattern).unwrap().captures_iter(&said).map(folder).collect()
}

/// A public root with `fields`, and packages in all the places that patterns may or may not reach.
fn javascript(mut fields: Value) -> Checkout {
    let repo = repository(&[(".gitignore", "node_modules")], &[]);
    (fields["name"], fields["version"]) = (json!("top"), json!("1.0.0"));
    repo.write("package.json", fields.to_string());
    let folders = "apps/web apps/.hidden libs/a libs/a/nested libs/a/test/fixture libs/old \
                   libs/a/node_modules/x tools/one tools/two unlisted";
    for dir in folders.split_whitespace() {
        let manifest = json!({ "name": dir.replace(['/', '.'], "-"), "version": "1.0.0" });
        repo.write(&format!("{dir}/package.json"), manifest.to_string());
    }
    repo.write("libs/empty/README.md", "");
    repo
}

const PATTERNS: [&str; 5] = ["{apps,none}/*", "./libs/**", "tools/one", "!**/test/**", "!libs/old"];

#[test]
#[ignore = "needs the programs of .ci/install"]
fn npm_pnpm_and_bun_list_the_same_members() {
    let taken_back = ["libs/**", "!libs/a/**", "libs/a/nested"];
    for patterns in [&PATTERNS[..], &taken_back] {
        let repo = javascript(json!({ "workspaces": patterns }));
        let script = "npm exec --workspaces --include-workspace-root --offline --no-update-notifier --call pwd";
        assert_finds(&repo, "npm", &listed_by(&repo, script, "(?m)^(/.*)$"));
    }

    let repo = javascript(json!({}));
    repo.write("pnpm-workspace.yaml", json!({ "packages": PATTERNS }).to_string());
    let script = "pnpm --recursive list --depth -1 --parseable";
    assert_finds(&repo, "pnpm", &listed_by(&repo, script, "(?m)^(/.*)$"));

    let repo = javascript(json!({ "workspaces": PATTERNS }));
    let script = "bun install --lockfile-only >&2; cat bun.lock";
    assert_finds(&repo, "bun", &listed_by(&repo, script, r#"(?m)^    "(.*)": \{$"#));
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn both_yarns_list_the_same_members() {
    // Yarn 1 wants a private root, and has no negations.
    let repo = javascript(json!({ "private": true, "workspaces": { "packages": PATTERNS[..3] } }));
    repo.write("yarn.lock", "");
    let listed =
        listed_by(&repo, "yarn --silent --offline workspaces info", r#""location": "(.*)""#);
    assert_finds(&repo, "yarn", &listed);

    let repo = javascript(json!({ "workspaces": PATTERNS }));
    repo.write("tools/one/package.json", r#"{"name": "one", "workspaces": ["inner"]}"#);
    repo.write("tools/one/inner/package.json", r#"{"name": "inner"}"#);
    use_berry(&repo);
    let listed = listed_by(&repo, "yarn workspaces list --json", r#""location":"([^"]*)""#);
    assert_finds(&repo, "yarn", &listed);
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn cargo_lists_the_same_members_and_would_publish_the_same() {
    let root = "version = '1.0.0'\n[dependencies]\nmacros.workspace = true\n\
        [workspace]\nmembers = ['crates/*', 'attic/kept']\nexclude = ['crates/old', 'attic']\n\
        [workspace.package]\npublish = false\n\
        [workspace.dependencies]\nmacros = { path = 'support/macros' }";
    let repo = repository(&[], &[]);
    for (dir, rest) in [
        (".", root),
        ("crates/bare", ""),
        ("crates/heir", "version = '1.0.0'\npublish.workspace = true"),
        ("crates/none", "version = '1.0.0'\npublish = []"),
        ("crates/old", "version = '1.0.0'"),
        ("attic/kept", "version = '1.0.0'\n[dependencies]\ngone = { path = '../gone' }"),
        ("attic/gone", "version = '1.0.0'"),
        ("support/macros", "version = '1.0.0'\n[dev-dependencies]\nprobe = { path = '../probe' }"),
        ("support/probe", "version = '1.0.0'\npublish = ['ours']"),
        ("support/unused", "version = '1.0.0'"),
    ] {
        let name = dir.rsplit('/').next().unwrap().replace('.', "top");
        repo.write(&format!("{dir}/Cargo.toml"), format!("[package]\nname = '{name}'\n{rest}"));
        repo.write(&format!("{dir}/src/lib.rs"), "");
    }
    let script = format!("{} metadata --no-deps --offline --format-version 1", env!("CARGO"));
    assert_finds(
        &repo,
        "cargo",
        &listed_by(&repo, &script, r#""manifest_path":"([^"]*)/Cargo.toml""#),
    );

    let metadata: Value = serde_json::from_str(&run(&repo, &script)).unwrap();
    let crates = metadata["packages"].as_array().unwrap().iter();
    let public =
        crates.filter(|it| it["publish"] != json!([])).map(|it| it["name"].as_str().unwrap());
    repo.commit("fix(*): everything");
    let planned = crate::init::detect::planned(&repo);
    let released = planned.iter().map(|it| it.split(' ').next().unwrap());
    assert_eq!(released.collect::<BTreeSet<_>>(), public.collect());
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn uv_and_poetry_list_the_same_members() {
    let project = |name: &str, rest: &str| {
        format!("[project]\nname = '{name}'\nversion = '1.0.0'\nrequires-python = '>=3.9'\n{rest}")
    };
    let root = "[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n\
                [tool.uv.workspace]\nmembers = ['py/*', 'tools/cli']\nexclude = ['py/s*']";
    let repo = repository(&[("pyproject.toml", &project("top", root))], &[]);
    for dir in ["py/core", "py/seeds", "tools/cli", "tools/unlisted"] {
        repo.write(&format!("{dir}/pyproject.toml"), project(&dir.replace('/', "-"), ""));
    }
    repo.write("py/loose/pyproject.toml", project("loose", "[tool.uv]\nmanaged = false"));
    let script = "uv workspace list --paths --offline";
    assert_finds(&repo, "uv", &listed_by(&repo, script, "(?m)^(/.*)$"));

    let poetry = |name: &str, needs: &str| {
        format!(
            "[tool.poetry]\nname = '{name}'\nversion = '1.0.0'\n[tool.poetry.dependencies]\n{needs}\n\
                 [build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'"
        )
    };
    let files = [
        ("pyproject.toml", &*poetry("top", "a = { path = 'libs/a', develop = true }")),
        ("libs/a/pyproject.toml", &poetry("a", "b = { path = '../b' }")),
        ("libs/b/pyproject.toml", &poetry("b", "")),
        ("libs/unused/pyproject.toml", &poetry("unused", "")),
    ];
    let repo = repository(&files, &[]);
    let script =
        "POETRY_VIRTUALENVS_CREATE=false poetry lock >&2; cat poetry.lock; echo 'url = \".\"'";
    assert_finds(&repo, "poetry", &listed_by(&repo, script, r#"(?m)^url = "(.*)"$"#));
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn go_lists_the_same_modules_with_and_without_a_workspace() {
    let modules = || {
        let repo = repository(&[], &[]);
        for dir in [".", "db", "db/v2", "svc/api", "tools"] {
            let path = format!("example.invalid/m/{dir}");
            repo.write(
                &format!("{dir}/go.mod"),
                format!("module {}\ngo 1.21\n", path.trim_end_matches("/.")),
            );
        }
        repo
    };
    let list = "export GOPROXY=off GOTOOLCHAIN=local; go list -m -f '{{.Dir}}'";
    let repo = modules();
    repo.write("go.work", "go 1.21\nuse ./db // one\nuse (\n\t\"./svc/api\"\n\t./db/v2\n)\n");
    assert_finds(&repo, "go", &listed_by(&repo, list, "(?m)^(/.*)$"));

    let repo = modules();
    let script = format!("go work init; go work use -r .; {list}; rm go.work");
    assert_finds(&repo, "go", &listed_by(&repo, &script, "(?m)^(/.*)$"));
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn maven_lists_the_same_modules_and_takes_their_new_version() {
    let coordinates = |name: &str| {
        format!("<groupId>g</groupId><artifactId>{name}</artifactId><version>1.0.0</version>")
    };
    let pom =
        |inside: String| format!("<project><modelVersion>4.0.0</modelVersion>{inside}</project>");
    let child = |name: &str, parent: &str, rest: &str| {
        pom(format!(
            "<parent>{}</parent><artifactId>{name}</artifactId><name>in {name}</name>{rest}",
            coordinates(parent)
        ))
    };
    let modules = |names: &str| {
        format!("<packaging>pom</packaging><modules><module>{names}</module></modules>")
    };
    let profile = "<profiles><profile><id>x</id><modules><module>extra</module></modules></profile></profiles>";
    let top = pom(format!(
        "{}<name>in .</name>{}{profile}",
        coordinates("top"),
        modules("api</module><module>libs")
    ));
    let inner = child("inner", "libs", "").replace("in inner", "in libs/inner");
    let files = [
        ("pom.xml", &*top),
        ("api/pom.xml", &child("api", "top", "")),
        ("libs/pom.xml", &child("libs", "top", &modules("inner/pom.xml"))),
        ("libs/inner/pom.xml", &inner),
        ("extra/pom.xml", &child("extra", "top", "")),
    ];
    let repo = repository(&files, &["v1.0.0"]);
    let validate = "mvn --batch-mode --offline validate";
    assert_finds(&repo, "maven", &listed_by(&repo, validate, r"Building in (\S+) 1\.0\.0"));

    repo.commit("feat(api): more");
    repo.dispat(["autoversion"]).succeeds();
    assert_eq!(listed_by(&repo, validate, r"Building in (\S+) 1\.1\.0").len(), 4);
}
