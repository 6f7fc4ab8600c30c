//! `autoversion`, `autowriter` and `autoreplacer`.

use insta::assert_snapshot;
use serde_json::json;

use super::{APP, CORE, app, core, pair};
use crate::support::{Checkout, NOTE, Outcome};

fn run(repo: &Checkout, line: &str) -> Outcome {
    repo.dispat(line.split(' '))
}

#[test]
fn autoversion_follows_the_block_or_the_flags_and_then_synchronises() {
    let repo = (pair().commit("feat(core)^: sort").script("lock", NOTE).stage("version", NOTE))
        .config(json!({ "packages": { "core": { "autoVersion": { "syncLock": "lock" } } } }))
        .build();
    run(&repo, "autoversion").succeeds().says("ran: 1");
    assert_eq!([repo.read(CORE), repo.read(APP)], [core("1.1.0"), app("1.0.0", "workspace:*")]);
    run(&repo, "autoversion --range tilde --write-version=false").succeeds().says("ran: 2");
    assert_eq!(repo.read(APP), app("1.0.0", "~1.1.0"));
    run(&repo, "autoversion --manifests none --sync-lock=false").succeeds();
    assert_eq!(repo.journal(), ["core syncLock"]);
}

#[test]
fn autowriter_derives_ranges_and_links_and_unlinking_restores_the_file() {
    let module = "module x/app\n\nrequire x/core v0.0.1 // indirect\n";
    let repo = (pair().commit("fix(app): start").file("packages/app/go.mod", module))
        .file("packages/core/go.mod", "module x/core\n")
        .build();
    assert_snapshot!(run(&repo, "autowriter --set-version {version} --set-local --link-local"), @r"
    --- stdout
    warning: local links must be removed before publishing
      hint: run `dispat autowriter --unlink-local`
    app  warning: package.json is passed over: npm refuses an override of a direct dependency
           hint: link npm packages with workspaces
    packages/app/go.mod
      applied  link     x/core  ../core
    packages/app/package.json
      version written
      applied  dependencies  @acme/core  ^1.0.0
    1 package(s): 2 applied, 0 skipped, 0 missing
    --- exit status: 0
    ");
    assert_eq!(repo.read(APP), app("1.0.1", "^1.0.0"));
    run(&repo, "autowriter --unlink-local").succeeds();
    assert_eq!(repo.read("packages/app/go.mod"), module);

    run(&repo, "autowriter --set @acme/core=={version} --only-updated")
        .succeeds()
        .says("nothing to write");
    run(&repo, "autowriter --set @acme/core=={version} --strict").succeeds();
    run(&repo, "autowriter --set-version 9 --set left-pad={version}")
        .exits(1)
        .says("names no package in this workspace");
    assert_eq!(repo.read(APP), app("1.0.1", "=1.0.0"));
    run(&repo, "autowriter --set left-pad=1 --strict").exits(1).says("edit matched no manifest");
}

#[test]
fn a_failed_edit_skips_the_consumers_unless_told_otherwise() {
    let compose = "services: {a: {image: 'core:1', build: .}}";
    let repo =
        pair().commit("feat(core)^: sort").file("packages/core/compose.yml", compose).build();
    run(&repo, "autowriter --set-version 2+2")
        .exits(1)
        .says("as a Docker tag")
        .says("app  warning: skipped");
    assert_eq!([repo.read(CORE), repo.read(APP)], [core("1.0.0"), app("1.0.0", "workspace:*")]);
    run(&repo, "autowriter --set-version 2+2 --on-error continue").exits(1);
    assert_eq!(repo.read(APP), app("2+2", "workspace:*"));
}

#[test]
fn autoreplacer_expands_for_declared_providers_and_leaves_a_nested_package_its_files() {
    let repo = (pair().commit("feat(core)^: sort"))
        .config(json!({ "dependencies": null, "packages": { "inner": { "path": "packages/app/inner" } } }))
        .file("packages/app/a.md", "core@1.0.0")
        .file("packages/app/inner/a.md", "core@1.0.0")
        .build();
    let line = "autoreplacer --since all --strict --files *.md --replace";
    let pair = "{provider}@{providerPrevious}=>{provider}@{providerVersion}";
    run(&repo, &format!("{line} {pair}"))
        .succeeds()
        .says("3 package(s): 1 file(s), 1 occurrence(s)");
    assert_eq!(
        ["packages/app/a.md", "packages/app/inner/a.md"].map(|it| repo.read(it)),
        ["core@1.1.0", "core@1.0.0"]
    );
    run(&repo, &format!("{line} {pair}")).succeeds().says("0 file(s)");
    run(&repo, &format!("{line} x=>y")).exits(1).says("replacement matched nothing");
}

#[test]
fn a_replacement_that_finds_nothing_is_named() {
    let repo = pair().commit("fix(app): start").build();
    let run =
        repo.command(["autoreplacer", "--files=*.json", "--replace=nowhere=>here"]).json().run();
    assert_eq!(run.codes(), ["W222"]);
}
