use super::*;
use crate::model::workspace::*;

/// Each level from the weakest up to `top` sets `LEVEL`, and a variable of its own.
fn levels_up_to(top: usize) -> Tree {
    let keys = |level: usize| {
        if level <= top {
            format!("env: {{LEVEL: {level}, L{level}: x}}")
        } else {
            "env: {}".into()
        }
    };
    let entry = |level: usize| format!("packages: {{UI: {{{}}}}}", keys(level));
    repo(&format!(
        "{}\n{}\nspaces: {{libs: {{path: [libs, apps], {}, {}}}}}",
        keys(1),
        entry(5),
        keys(2),
        entry(6)
    ))
    .with("libs/dispat.yaml", format!("{}\n{}", keys(3), entry(7)))
    .with("apps/dispat.yaml", format!("{}\n{}", keys(4), entry(8)))
    .with("libs/ui/dispat.yaml", keys(9))
}

#[test]
fn each_level_overrides_all_before_it() {
    for top in 1..=9 {
        let env = levels_up_to(top).package("ui").env;
        assert_eq!((&env["LEVEL"], env.len()), (&top.to_string(), top + 1));
    }
    let workspace = levels_up_to(9).workspace();
    assert_eq!(
        [&workspace.run.env, &workspace.spaces[0].env, &workspace.packages[0].env]
            .map(|env| &env["LEVEL"]),
        ["1", "4", "4"]
    );
}

#[test]
fn flow_merges_by_slot_and_resolves_in_each_package() {
    let tree = libs(
        "scripts: {build: make, push: [a, b]}\nflow: {build: Build, publish: 'push,build', onFail: push}\n\
         packages: {ui: {scripts: {BUILD: vite}, flow: {onFail: []}}}",
    );
    let [core, ui] = ["core", "ui"].map(|name| tree.package(name).flow);
    assert_eq!(core.commands(FlowKey::Publish), ["a", "b", "make"]);
    assert_eq!(ui.commands(FlowKey::Publish), ["a", "b", "vite"]);
    assert_eq!((core.commands(FlowKey::OnFail).len(), ui.commands(FlowKey::OnFail).len()), (2, 0));
}

#[test]
fn a_package_cannot_change_the_login_of_its_space() {
    let tree = libs(
        "scripts: {auth: shared}\nflow: {login: auth}\npackages: {ui: {scripts: {auth: own}}}",
    );
    assert_eq!(tree.package("ui").flow.commands(FlowKey::Login), ["shared"]);
}

#[test]
fn a_script_must_exist_in_every_package_that_names_it() {
    assert_eq!(
        libs("flow: {build: biuld}\npackages: {core: {scripts: {biuld: a}}, ui: {scripts: {build: a}}}").error(),
        r#"config: space "libs": package "ui": flow.build references unknown script "biuld"; did you mean "build"? (/repo/dispat.yaml:1)"#
    );
    libs("flow: {build: npm run build}")
        .fails_to_discover("flow takes the names of entries of scripts, not commands");
    libs("flow: {build: ['']}").fails_to_discover("flow.build contains an empty script reference");
    libs("autoVersion: {syncLock: x}")
        .fails_to_discover(r#"autoVersion.syncLock references unknown script "x""#);
}

#[test]
fn an_explicit_false_and_an_empty_list_override() {
    let tree = libs(
        "revertOnFail: true\nisBuildWaitingPublish: true\naliasTags: {format: '{name}-v{major}'}\ncommit: {force: false}\n\
         packages: {ui: {revertOnFail: false, isBuildWaitingPublish: false, aliasTags: [], concurrency: [2, 3]}}",
    );
    let summary = |package: Package| {
        (package.revert_on_fail, package.relation.is_blocking, package.aliases.len())
    };
    assert_eq!(summary(tree.package("core")), (true, true, 1));
    assert_eq!(summary(tree.package("ui")), (false, false, 0));
    assert!(!tree.package("core").aliases[0].force);
    assert_eq!(tree.package("ui").weight, Concurrency { build: 2, publish: 3 });
}

#[test]
fn forge_overrides_github_on_one_level_and_a_nearer_level_overrides_both() {
    use crate::model::workspace::ForgeKind::{GitLab, Gitea};
    let tree = libs(
        "github: {repo: a, owner: o}\nforge: {kind: gitlab, repo: b, tokenEnv: LAB}\n\
         packages: {ui: {github: {apiUrl: 'http://tea/api/v1'}}}",
    );
    let (core, ui) = (tree.package("core").forge, tree.package("ui").forge);
    assert_eq!([core.owner.as_deref(), core.repo.as_deref()], [Some("o"), Some("b")]);
    assert_eq!([core.kind, ui.kind], [Some(GitLab), Some(Gitea)]);
    assert_eq!(tree.workspace().entry().forge, core);
    assert_eq!(tree.workspace().run.secret_variables, ["LAB"]);
    assert_says(&libs("forge: {kind: bitbucket}").error(), "gitlab");
}

#[test]
fn records_merge_by_field_and_an_empty_list_inherits() {
    let ui = libs(
        "changelog: {file: NEWS.md, header: a, footer: a, channels: stable}\ngithub: {fixesTitle: Bugs}\n\
         packages: {ui: {changelog: {header: [], footer: b, channels: []}, github: {enabled: false}}}",
    )
    .package("ui");
    let format = &ui.changelog.format;
    assert_eq!(
        [
            &ui.changelog.file,
            &format.header[0].lines[0],
            &format.footer[0].lines[0],
            &format.channels.0[0]
        ],
        ["NEWS.md", "a", "b", "stable"]
    );
    assert_eq!((ui.forge.enabled, ui.forge.format.fixes_title.as_str()), (false, "Bugs"));
}

#[test]
fn auto_version_is_replaced_whole() {
    let policy = |keys: &str| {
        let root = "scripts: {lock: relock}\nautoVersion: {syncLock: lock, manifests: none}";
        libs(&format!("{root}\npackages: {{ui: {{autoVersion: {{{keys}}}}}}}"))
            .package("ui")
            .auto_version
            .map(|policy| (policy.rewrites_files(), policy.sync_lock.len()))
    };
    assert_eq!(policy(""), Some((false, 1)));
    assert_eq!(policy("range: exact"), Some((true, 0)));
    assert_eq!(policy("manifests: none, replace: {files: a, find: b, write: c}"), Some((true, 0)));
    assert_eq!(policy("enabled: false"), None);
    libs("autoVersion: {only: Core}")
        .fails_to_discover(r#"autoVersion.only: unknown package "Core"; did you mean "core"?"#);
}

fn shared(group: &str, numbers: SharedNumbers, is_sparse: bool) -> Versioning {
    Versioning::Shared { group: group.into(), numbers, is_sparse }
}

#[test]
fn a_shared_mode_at_the_root_makes_a_group_of_each_space() {
    let tree =
        libs("versioning: FIXED\npackages: {cli: {path: tools/cli}, ui: {versioning: none}}");
    assert_eq!(tree.package("core").versioning, shared("libs", SharedNumbers::All, false));
    assert_eq!(tree.package("cli").versioning, shared("cli", SharedNumbers::All, false));
    assert_eq!(tree.package("ui").versioning, Versioning::None);
}

#[test]
fn a_mode_and_a_group_replace_each_other() {
    let tree = repo(
        "versionGroups: {Suite: {versioning: fixedMajorSparse}, idle: {versioning: fixed}}\n\
         spaces: {libs: {path: libs, versionGroup: SUITE}, apps: {path: apps, versioning: fixedMajorMinor}}\n\
         packages: {ui: {versioning: fixed}, cli: {path: tools/cli, versionGroup: apps}}",
    );
    assert_eq!(tree.package("core").versioning, shared("suite", SharedNumbers::Major, true));
    assert_eq!(tree.package("ui").versioning, shared("libs", SharedNumbers::All, false));
    assert_eq!(tree.package("cli").versioning, shared("apps", SharedNumbers::MajorMinor, false));
    assert_eq!(names(tree.workspace().groups), ["apps", "idle", "libs", "suite"]);
}

#[test]
fn a_version_group_names_a_group_or_a_space_that_is_one() {
    let joining = |name: &str| {
        repo(&format!(
            "versionGroups: {{suite: {{versioning: fixed}}}}\npackages: {{ui: {{versionGroup: {name}}}}}\n\
             spaces: {{libs: {{path: libs}}, apps: {{path: apps, versionGroup: suite}}}}"
        ))
    };
    joining("suit").fails_to_load(
        r#"versionGroup "suit" matches no versionGroups entry and no space; did you mean "suite"?"#,
    );
    joining("apps")
        .fails_to_load(r#"is itself a member of group "suite"; name that group directly"#);
    joining("libs").fails_to_load("does not version as a group");
    joining("suite")
        .with("libs/core/dispat.yaml", "versionGroup: x")
        .fails_to_discover("(/repo/libs/core/dispat.yaml:1)");
}

#[test]
fn the_nearest_timeout_holds_and_the_default_is_six_hours() {
    let timeouts = |text: &str| {
        let workspace = repo(text).workspace();
        let packages = workspace.packages.iter().map(|package| package.timeout);
        let all = [workspace.run.timeout, workspace.spaces[0].timeout].into_iter().chain(packages);
        all.map(|timeout| timeout.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(timeouts("spaces: {libs: {path: libs}}"), ["6h"; 4]);
    assert_eq!(timeouts("timeout: 90s\nspaces: {libs: {path: libs}}"), ["1m 30s"; 4]);
    let nested =
        "timeout: 1h\nspaces: {libs: {path: libs, timeout: 2h}}\npackages: {ui: {timeout: 3h}}";
    assert_eq!(timeouts(nested), ["1h", "2h", "2h", "3h"]);
}

#[test]
fn ignore_forms_a_layer_for_each_base_with_keys_before_the_file() {
    let ui = repo("ignore: '*.md, ./docs/'\nspaces: {libs: {path: libs, ignore: [s]}}\npackages: {ui: {ignore: [p], src: src}}")
        .with(".dispatignore", "# comment\n\n !/README.md \n")
        .with("libs/dispat.yaml", "ignore: [f]")
        .with("libs/ui/dispat.yaml", "ignore: [k]")
        .with("libs/ui/.dispatignore", "\\!odd")
        .package("ui");
    let layer = |base: &str, patterns: &str| {
        let patterns = patterns.split(' ').map(|it| IgnorePattern::parse(it).unwrap().unwrap());
        std::sync::Arc::new(IgnoreLayer { base: base.into(), patterns: patterns.collect() })
    };
    let layers = [
        layer("", "*.md /docs/ !/README.md"),
        layer("libs", "s f"),
        layer("libs/ui", r"p k \!odd"),
    ];
    assert_eq!(ui.ignore, layers);
    assert_eq!(ui.scope_dir.as_str(), "libs/ui/src");
    libs("")
        .with("libs/.dispatignore", "a\n!")
        .fails_to_discover(r#"/repo/libs/.dispatignore: pattern "!" re-includes nothing (line 2)"#);
}
