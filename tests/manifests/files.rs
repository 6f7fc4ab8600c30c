//! `scanner`, `writer` and `replacer`, which need neither a configuration nor git.

use std::fs;
use std::os::unix::fs::symlink;

use insta::assert_snapshot;
use serde_json::json;

use super::{app, core};
use crate::support::{Outcome, Sandbox};

fn folder(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (path, content) in files {
        let path = sandbox.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    sandbox
}

fn run(sandbox: &Sandbox, line: &str) -> Outcome {
    sandbox.dispat(line.split(' ')).run()
}

fn read(sandbox: &Sandbox, path: &str) -> String {
    fs::read_to_string(sandbox.path().join(path)).unwrap()
}

#[test]
fn the_scanner_lists_manifests_and_gates_on_them() {
    let sandbox = folder(&[
        ("w/package.json", &app("1.0.0", "workspace:*")),
        (
            "w/api/go.mod",
            "module x/api\nrequire x/db v1.0.0\nrequire x/other v0.1.0\nreplace x/db => ../db",
        ),
        ("w/bad/pom.xml", "<project>"),
        ("w/node_modules/a/package.json", "{}"),
        ("w/.cache/package.json", "{}"),
    ]);
    symlink("..", sandbox.path().join("w/api/loop")).unwrap();
    assert_snapshot!(run(&sandbox, "scanner w"), @r"
    --- stdout
    warning: manifest failed to parse: bad/pom.xml: the root node was opened but never closed
    api/go.mod  gomod  x/api
      dependencies  x/db     v1.0.0  -> ../db
      dependencies  x/other  v0.1.0
    package.json  npm  @acme/app@1.0.0
      dependencies  @acme/core  workspace:*
    2 manifest(s), 3 dependency declaration(s)
    --- exit status: 0
    ");
    run(&sandbox, "scanner w --strict").exits(1);
    run(&sandbox, "scanner w --strict --root-only --require-range workspace:*").succeeds();
    run(&sandbox, "scanner nowhere").exits(1).says("nowhere");

    let gated = run(
        &sandbox,
        "scanner w --log-format json --verify-unlinked --forbid-range work* --require-range ^*",
    );
    assert_eq!(gated.exits(1).codes(), ["E215", "E217", "E218"]);
    let go = &gated.events_with("message", "manifest")[0];
    assert_eq!(
        go["deps"][0],
        json!({ "kind": "dependencies", "name": "x/db", "range": "v1.0.0", "localPath": "../db" })
    );
    assert_eq!(
        run(&sandbox, "scanner w --log-format json --root-only --verify-linked").exits(1).codes(),
        ["E216"]
    );
}

#[test]
fn a_link_that_pnpm_would_ignore_is_refused() {
    let old = r#"{"packageManager": "pnpm@9.15.0"}"#;
    let sandbox = folder(&[
        ("new/package.json", "{}"),
        ("new/pnpm-lock.yaml", ""),
        ("new/pnpm-workspace.yaml", "packages: []\n"),
        ("old/package.json", old),
        ("old/pnpm-lock.yaml", ""),
    ]);
    let link = |path: &str| run(&sandbox, &format!("writer {path} --link deep=../deep"));
    assert!(link("new/package.json").exits(1).stdout.contains("link it in pnpm-workspace.yaml"));
    assert_eq!(read(&sandbox, "new/package.json"), "{}");

    for path in ["new/pnpm-workspace.yaml", "old/package.json"] {
        link(path).succeeds();
        assert!(read(&sandbox, path).contains("file:../deep"), "{path}");
    }
}

#[test]
fn the_writer_keeps_a_link_and_leaves_a_broken_manifest_alone() {
    let sandbox = folder(&[
        ("real", &app("1.0.0", "*")),
        ("bad/package.json", "{\"version\": \"1\",}"),
        ("a.txt", ""),
    ]);
    symlink("real", sandbox.path().join("package.json")).unwrap();
    let edits = "--set-version 2.0.0 --set @acme/core=>=2 --set devDependencies:g:a=1";
    assert_snapshot!(run(&sandbox, &format!("writer bad/package.json a.txt package.json {edits}")), @r"
    --- stdout
    error: manifest edit failed: bad/package.json: trailing comma at line 1 column 17 (path: bad/package.json)
    error: manifest edit failed: a.txt: no writer for this manifest (path: a.txt)
    package.json
      version written
      applied  dependencies  @acme/core  >=2
      missing  devDependencies  g:a  1
    1 manifest(s): 1 applied, 0 skipped, 1 missing
    --- exit status: 1
    ");
    assert!(sandbox.path().join("package.json").is_symlink());
    assert_eq!(read(&sandbox, "real"), app("2.0.0", ">=2"));
    assert_eq!(read(&sandbox, "bad/package.json"), "{\"version\": \"1\",}");

    let again = run(&sandbox, &format!("writer package.json --strict --log-format json {edits}"));
    let missing =
        json!({ "missing": [{ "kind": "devDependencies", "name": "g:a", "range": "1" }] });
    assert_eq!(again.exits(1).event("manifest unchanged")["edits"], missing);
}

#[test]
fn the_replacer_applies_pairs_in_order_and_refuses_a_binary_file() {
    let sandbox = folder(&[("a", "one one\r\n"), ("b", "\0one")]);
    let pairs = "--replace one=>two=> --replace two=>two --replace three=>3";
    assert_snapshot!(run(&sandbox, &format!("replacer b a --strict {pairs}")), @r"
    --- stdout
    error: replacement failed: b: the file is binary, or larger than 16 MiB (path: b)
    a
      applied  one -> two=>
      skipped  two -> two
      missing  three -> 3
    1 file(s), 2 occurrence(s): 1 applied, 1 skipped, 1 missing
    error: replacement matched nothing (find: three)
    --- exit status: 1
    ");
    assert_eq!([read(&sandbox, "a"), read(&sandbox, "b")], ["two=> two=>\r\n", "\0one"]);
    run(&sandbox, "replacer a --replace two=>").succeeds();
    assert_eq!(read(&sandbox, "a"), "=> =>\r\n");
}

#[test]
fn a_line_that_asks_for_nothing_or_for_opposites_is_a_usage_error() {
    let sandbox = folder(&[("package.json", &core("1.0.0"))]);
    for line in [
        "writer --set-version 1",
        "writer package.json",
        "writer package.json --set a=",
        "writer package.json --link a=b --drop-links",
        "replacer package.json",
        "replacer package.json --replace =>a",
        "scanner --verify-linked --verify-unlinked",
        "scanner --forbid-range a --require-range a",
        "autoversion --manifests some",
        "autowriter",
        "autowriter --set-local --manifests none",
        "autowriter --link-local --unlink-local",
        "autoreplacer --replace a=>b",
    ] {
        run(&sandbox, line).exits(2);
    }
}
