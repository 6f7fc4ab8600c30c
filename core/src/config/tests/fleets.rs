//! Composing a workspace of several repositories.

use super::*;
use crate::base::Code::{self, E330, E331, E332, E338, E339, W330, W332, W333};

/// A control repository with the sources `sdk` and `web`, of which the second has a root file.
fn control(yaml: &str) -> Tree {
    let files = [".git", "s/sdk/.git", "s/sdk/libs/core/a", "s/web/.git", "s/web/apps/shop/a"];
    (files.into_iter().fold(Tree::default(), |tree, file| tree.with(file, "")))
        .with(".gitmodules", "sdk s/sdk\nweb s/web")
        .with("s/web/dispat.yaml", "spaces: {libs: {path: apps, versioning: fixed}}")
        .with("dispat.yaml", format!("{yaml}\n{SDK}"))
}

const SDK: &str = "spaces: {libs: {path: s/sdk/libs, versioning: fixed}}";
const IMPORT: &str = "configs: [s/web/dispat.yaml]";

/// The peer `name` in `folder`, with one package, and links to `linked`.
fn peer(tree: Tree, folder: &str, name: &str, linked: &[&str]) -> Tree {
    let others = ["a", "b", "c"].into_iter().filter(|other| *other != name);
    let others: Vec<_> = others.map(|other| format!("{{name: {other}}}")).collect();
    let links: Vec<_> = linked.iter().map(|to| format!("{to} .links/{to}")).collect();
    let yaml = format!(
        "repository: {name}\nrepositories: [{}]\npackages: {{{name}: {{path: lib}}}}",
        others.join(", ")
    );
    tree.with(&format!("{folder}.git"), "")
        .with(&format!("{folder}lib/file"), "")
        .with(&format!("{folder}.gitmodules"), links.join("\n"))
        .with(&format!("{folder}dispat.yaml"), yaml)
}

/// `b` is the entry, and links to `a`, which links to `c`.
fn peers() -> Tree {
    let tree = peer(peer(Tree::default(), "", "b", &["a"]), ".links/a/", "a", &["b", "c"]);
    peer(tree, ".links/a/.links/c/", "c", &["a"])
}

fn owners(workspace: &Workspace) -> Vec<String> {
    let line = |it: &Package| format!("{} {} {}", workspace[it.repository].name, it.name, it.dir);
    workspace.packages.iter().map(line).collect()
}

fn warnings(tree: &Tree) -> Vec<Option<Code>> {
    tree.discover().unwrap().warnings.into_iter().map(|(code, _)| code).collect()
}

#[test]
fn sources_are_declared_by_the_control_file_or_by_their_own() {
    let tree =
        control(&format!("{IMPORT}\ndependencies: {{shop: [core]}}\ncommit: {{remote: hub}}"));
    let workspace = tree.with("s/sdk/libs/core/dispat.yaml", "not: read").workspace();
    assert_eq!(owners(&workspace), ["sdk core s/sdk/libs/core", "web shop s/web/apps/shop"]);
    let remotes =
        workspace.repositories.iter().map(|it| format!("{} {}", it.name, it.commit.remote));
    assert_eq!(names(remotes), ["control hub", "sdk hub", "web origin"]);
    assert_eq!(workspace.packages[1].providers.len(), 1);
    let [core, shop] =
        [0, 1].map(|at| workspace.group_of(crate::model::workspace::PackageId(at)).unwrap());
    assert!(core.0 == shop.0 && core != shop);
}

#[test]
fn an_override_replaces_the_commit_settings_whole() {
    let overrides = "repositoryOverrides: {sdk: {commit: {branch: main}}}";
    let workspace =
        control(&format!("polyrepo: true\ncommit: {{remote: hub}}\n{overrides}")).workspace();
    let sdk = &workspace.repositories[1].commit;
    assert_eq!((sdk.remote.as_str(), sdk.branch.clone()), ("origin", Some("main".into())));
}

#[test]
fn an_excluded_source_need_not_be_there_and_only_external_edges_may_lead_to_it() {
    let without_sdk = |edge: &str| {
        let overrides = "repositoryOverrides: {sdk: {enabled: false}}";
        let mut tree = control(&format!("{IMPORT}\n{overrides}\ndependencies: {{shop: [{edge}]}}"));
        tree.0.retain(|file, _| !file.starts_with("/repo/s/sdk"));
        tree
    };
    let tree = without_sdk("{provider: core, external: true}");
    assert_eq!(owners(&tree.workspace()), ["web shop s/web/apps/shop"]);
    assert_eq!(warnings(&tree), [Some(W330)]);
    without_sdk("core").fails_to_discover("unknown provider package");
}

#[test]
fn only_the_control_file_switches_locks_off() {
    let tree = control(IMPORT)
        .with("s/web/dispat.yaml", "unsafeDisableLock: true\nspaces: {a: {path: apps}}");
    assert!(tree.workspace().repositories.iter().all(|it| !it.unsafe_disable_lock));
    assert_eq!(warnings(&tree), [None]);
    let workspace = control(&format!("{IMPORT}\nunsafeDisableLock: true")).workspace();
    assert!(workspace.repositories.iter().all(|it| it.unsafe_disable_lock));
}

#[test]
fn peers_are_found_along_their_links_and_the_flag_leaves_the_entry_alone() {
    let found = ["b b lib", "a a .links/a/lib", "c c .links/a/.links/c/lib"];
    assert_eq!(owners(&peers().workspace()), found);
    assert_eq!(warnings(&peers()), []);
    let alone = peers().load(&Overrides { polyrepo: Some(false), ..Overrides::default() }).unwrap();
    assert_eq!(owners(&discover(&peers(), &alone).unwrap().workspace), [" b lib"]);

    let lonely = "repository: c\npackages: {c: {path: lib}}";
    let tree = peers().with(".links/a/.links/c/dispat.yaml", lonely);
    assert_eq!(warnings(&tree), [Some(W332), Some(W333)]);
}

#[test]
fn each_fault_of_a_fleet_has_its_code() {
    let on = |yaml: &str| control(&format!("polyrepo: true\n{yaml}"));
    let web = |yaml: &str| control(IMPORT).with("s/web/dispat.yaml", yaml);
    let baseline = |to| format!("{{consumer: core, releaseTag: t, repository: {to}, revision: r}}");
    let b = |yaml: &str| peers().with("dispat.yaml", format!("repository: b\n{yaml}"));
    for (tree, code, text) in [
        (on("").with(".gitmodules", "sdk s/sdk\nnew s/new"), E330, "git submodule update --init"),
        (on("").with(".gitmodules", "Control s/sdk"), E330, "name of the control repository"),
        (on("").with(".gitmodules", "sdk s/sdk\nweb s/sdk"), E330, "are one submodule"),
        (on("").with(".gitmodules", "sdk ../sdk"), E330, "no folder of the repository"),
        (on("").with("s/sdk/libs/core/.git", ""), E331, "lies in /repo/s/sdk/libs/core"),
        (on("packages: {all: {path: s, src: web}}"), E331, "the src of package"),
        (on("changelog: {file: ../../../NEWS.md}"), E331, "the changelog of package"),
        (on("commit: {include: [s/web/lock]}"), E331, "commit.include"),
        (control("configs: [other.yaml]"), E331, "lies in no submodule"),
        (
            on("repositoryOverrides: {SDK: {enabled: false}}"),
            E332,
            "none of the other repositories",
        ),
        (web("packages: {core: {path: apps/shop}}"), E332, "declared by both"),
        (control(&format!("{IMPORT}\npackages: {{shop: {{src: a}}}}")), E332, "declared by both"),
        (web("configs: [more.yaml]"), E332, "can import"),
        (
            control(&format!("{IMPORT}\nrepositoryOverrides: {{web: {{commit: {{push: true}}}}}}")),
            E332,
            "its own file decides",
        ),
        (on(&format!("repositoryBaselines: [{}]", baseline("wbe"))), E332, "no repository that"),
        (on(&format!("repositoryBaselines: [{0}, {0}]", baseline("web"))), E332, "two entries"),
        (peers().with(".gitmodules", "a .links/a\nc .links/a/.links/c"), E338, "closes a cycle"),
        (peers().with(".links/a/dispat.yaml", "repository: z"), E339, "`repository: a`"),
        (b("repositories: [{name: b}]"), E339, "lists \"b\" itself"),
        (b("repositories: [{name: a}, {name: A}]"), E339, "twice"),
        (on("repositories: [{name: a}]"), E339, "has to give this one's name"),
        (b("repositories: [{name: a}, {name: d}]"), E330, "no link leads to \"d\""),
        (b("repositoryOverrides: {b: {enabled: false}}"), E332, "none of the other"),
        (b("configs: [a.yaml]"), E332, "a peer imports no files"),
        (
            b("repositories: [{name: a}]\npackages: {x: {path: .links/a/lib}}"),
            E331,
            "has to lie in",
        ),
    ] {
        let error = tree.discover().map(drop).unwrap_err();
        assert_says(&error.to_string(), text);
        assert_eq!(error.code(), Some(code), "{error}");
    }
}

#[test]
fn the_entry_lends_a_source_its_server_and_never_its_repository() {
    let forge = "forge: {kind: gitlab, owner: acme, repo: control}";
    let workspace = control(&format!("{IMPORT}\n{forge}")).workspace();
    let forges = workspace.repositories.iter().map(|it| {
        (it.name.as_str(), it.forge.kind.is_some(), it.forge.repo.as_deref(), it.forge.is_foreign)
    });
    assert_eq!(
        forges.collect::<Vec<_>>(),
        [
            ("control", true, Some("control"), false),
            ("sdk", true, None, true),
            ("web", false, None, true)
        ]
    );
}
