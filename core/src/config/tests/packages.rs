use super::*;
use crate::model::workspace::DependencyKind;

const TWO_SPACES: &str = "spaces: {libs: {path: libs}, Apps: {path: apps}}";

fn listing(tree: &Tree) -> Vec<String> {
    let workspace = tree.workspace();
    let line = |package: &Package| {
        format!("{} {} {}", workspace[package.space].name, package.name, package.dir)
    };
    workspace.packages.iter().map(line).collect()
}

#[test]
fn packages_come_by_space_then_folder_with_standalone_ones_last() {
    let tree = repo(&format!("{TWO_SPACES}\npackages: {{CLI: {{path: tools/cli}}}}"))
        .with("libs/Zed/a", "")
        .with("libs/.cache/a", "")
        .with("libs/README.md", "");
    assert_eq!(
        listing(&tree),
        [
            "apps web apps/web",
            "libs Zed libs/Zed",
            "libs core libs/core",
            "libs ui libs/ui",
            "cli cli tools/cli"
        ]
    );
}

#[test]
fn an_excluded_folder_is_no_package_but_can_hold_a_standalone_one() {
    let tree = libs("packages: {kit: {path: libs/ui}}")
        .with("libs/.dispatexclude", "u*\n")
        .with("libs/ui/dispat.json", "{}");
    assert_eq!(listing(&tree), ["libs core libs/core", "kit kit libs/ui"]);
    let Discovered { excluded, files, .. } = tree.discover().unwrap();
    assert_eq!(
        (excluded, files),
        (vec![("libs".into(), "ui".into())], vec!["/repo/libs/ui/dispat.json".into()])
    );
}

#[test]
fn the_root_can_be_a_package_or_a_space() {
    assert_eq!(listing(&repo("packages: {app: {path: .}}")), ["app app "]);
    assert_eq!(
        listing(&repo("spaces: {all: {path: .}}")),
        ["all apps apps", "all libs libs", "all tools tools"]
    );
}

#[test]
fn a_standalone_package_logs_in_with_its_own_settings() {
    let workspace = repo(
        "flow: {login: auth}\npackages: {cli: {path: tools/cli, scripts: {auth: a}, env: {A: b}}}",
    )
    .workspace();
    let space = &workspace.spaces[0];
    assert!(
        space.is_standalone && space.env.contains_key("A") && space.scripts.contains_key("auth")
    );
    assert_eq!(names(&space.paths), ["tools/cli"]);
}

#[test]
fn a_name_belongs_to_one_package() {
    repo(TWO_SPACES)
        .with("apps/ui/a", "")
        .fails_to_discover(r#"package "ui" exists in both space "apps" and space "libs""#);
    repo("spaces: {libs: {path: [libs, apps]}}")
        .with("apps/ui/a", "")
        .fails_to_discover(r#"package "ui" exists in two folders of space "libs""#);
    libs("packages: {UI: {path: tools/cli}}").fails_to_discover(
        r#"belongs to space "libs", its location is the space folder, so path cannot be set"#,
    );
    libs("packages: {ui: {manifestNames: kit}, core: {manifestNames: [kit, kit]}}")
        .fails_to_discover(r#""kit" is stated by both package "core" and package "ui""#);
}

#[test]
fn an_entry_configures_exactly_one_folder() {
    libs("packages: {Coer: {src: src}}").fails_to_discover(
        r#"packages["Coer"] matches no package folder (a standalone package needs a path); did you mean "core"? (/repo/dispat.yaml:1)"#,
    );
    repo(TWO_SPACES).with("libs/dispat.yaml", "packages: {web: {src: src}}").fails_to_discover(
        r#"/repo/libs/dispat.yaml: packages["web"] matches no folder of space "libs""#,
    );
    let entry = libs("packages: {ui: {src: src}}");
    entry.clone().with("libs/UI/a", "").fails_to_discover("matches folders UI, ui ambiguously");
    entry
        .with("libs/.dispatexclude", "ui")
        .fails_to_discover(r#"folder "ui" in space "libs" is excluded by .dispatexclude"#);
}

#[test]
fn a_path_that_leads_nowhere_says_why() {
    let cases = [
        (
            "spaces: {libs: {path: lib}}",
            r#"space "libs": path "lib" does not exist in /repo; did you mean "libs"?"#,
        ),
        ("spaces: {libs: {path: libs/*}}", "name the folder itself, not a pattern"),
        (r"packages: {cli: {path: tools\cli}}", "write / between folders"),
        (
            "packages: {cli: {path: tools/cli/main}}",
            r#"packages["cli"]: path "tools/cli/main" is not a folder"#,
        ),
        (
            "packages: {cli: {path: tools/cli, src: lib}}",
            r#"src "lib" names no folder inside the package"#,
        ),
        ("packages: {cli: {path: tools/cli, src: main}}", "names a file, want a folder"),
    ];
    for (yaml, message) in cases {
        repo(yaml).fails_to_discover(message);
    }
}

#[test]
fn a_folder_file_cannot_hold_what_belongs_above_it() {
    let cases = [
        ("libs", LIBS, "declares spaces, so the folder looks like a monorepo root of its own"),
        ("libs", "path: a", "path cannot be set in a space folder's config file"),
        ("libs", "packages: {ui: {path: a}}", "path cannot be set in a space's packages entry"),
        (
            "libs",
            "logLevel: info",
            "invalid format in /repo/libs/dispat.yml: the top level has invalid keys: logLevel (line 1)",
        ),
        ("libs/ui", "packages: {a: {path: a}}", ".dispatexclude"),
        (
            "libs/ui",
            "path: a",
            "/repo/libs/ui/dispat.yml: path cannot be set in a package folder's config file (line 1)",
        ),
        ("libs/ui", "flow: {login: a}", "flow.login cannot be overridden per package"),
        ("libs/ui", "{", "cannot read /repo/libs/ui/dispat.yml: "),
    ];
    for (folder, yaml, message) in cases {
        libs("").with(&format!("{folder}/dispat.yml"), yaml).fails_to_discover(message);
    }
}

#[test]
fn declarations_of_every_level_join_one_graph() {
    let workspace = repo(&format!(
        "{TWO_SPACES}\ndependencies: {{WEB: UI}}\npackages: {{web: {{dependencies: [ui, core]}}}}"
    ))
    .with(
        "libs/dispat.yaml",
        "dependencies: {web: {provider: ui, kind: peerDependencies, keep: true}}",
    )
    .with("apps/web/dispat.yaml", "dependencies: core")
    .workspace();
    let edges: Vec<_> = workspace.packages[0]
        .providers
        .iter()
        .map(|edge| (workspace[edge.provider].name.as_str(), edge.kind))
        .collect();
    assert_eq!(
        edges,
        [
            ("ui", DependencyKind::Runtime),
            ("ui", DependencyKind::Peer),
            ("core", DependencyKind::Runtime)
        ]
    );
}

#[test]
fn a_bad_edge_is_cited_by_its_label() {
    let cases = [
        (
            "dependencies: {Uii: core}",
            r#"dependencies["Uii"][0]: unknown consumer package "Uii"; did you mean "ui"?"#,
        ),
        ("dependencies: {ui: [core, x]}", r#"dependencies["ui"][1]: unknown provider package "x""#),
        ("dependencies: {ui: 'core,web'}", "write several as a list"),
        ("dependencies: {ui: {provider: core, kind: dev}}", r#"unknown dependency kind "dev""#),
        (
            "packages: {ui: {dependencies: ui}}",
            r#"packages["ui"]: dependencies[0]: package "ui" cannot depend on itself"#,
        ),
        (
            "dependencies: {ui: core}\npackages: {core: {versioning: none}}",
            r#"package "ui" cannot depend on "core": a space with versioning "none" is never released"#,
        ),
    ];
    for (yaml, message) in cases {
        libs(yaml).fails_to_discover(message);
    }
    repo("spaces: {libs: {path: libs, packages: {ui: {dependencies: x}}}}").fails_to_discover(
        r#"config: spaces["libs"]: packages["ui"]: dependencies[0]: unknown provider"#,
    );
    repo(TWO_SPACES).with("apps/dispat.yaml", "dependencies: {ui: core}").fails_to_discover(
        r#"/repo/apps/dispat.yaml: dependencies["ui"][0]: neither consumer "ui" nor provider "core" is a package of space "apps""#,
    );
    libs("dependencies: {core: ui}")
        .with("libs/UI/a", "")
        .fails_to_discover("matches packages UI, ui ambiguously");
    assert_eq!(libs("versioning: none\ndependencies: {ui: core}").package("ui").providers.len(), 1);
}

#[test]
fn an_alias_belongs_to_one_package_and_looks_like_no_release() {
    libs("aliasTags: {format: 'v{major}'}")
        .fails_to_discover(r#"packages "core" and "ui" both write the alias tag "v1""#);
    let beside = |alias: &str| {
        libs(&format!(
            "packages: {{ui: {{aliasTags: {{format: '{alias}'}}}}, core: {{tagFormat: 'v{{version}}'}}}}"
        ))
    };
    beside("v{major}.{minor}.{patch}").fails_to_discover(
        r#"package "ui": alias tag "v1.4.2" would be read back as a release tag of package "core""#,
    );
    for alias in ["v{major}", "v{major}.{minor}", "v{major}.{minor}-{channel}{counter}"] {
        assert_eq!(beside(alias).package("ui").aliases.len(), 1);
    }
    assert_eq!(
        libs("aliasTags: [{format: '{name}-v{major}'}, {format: '{name}-v{major}.{minor}'}]")
            .package("ui")
            .aliases
            .len(),
        2
    );
}
