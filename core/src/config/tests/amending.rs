//! Rewriting a key in the file that holds it.

use serde_json::json;

use super::*;

/// Each file that changes, and its content, once the root's `dependencies` are `ui: [core]`.
fn amended(tree: &Tree) -> Result<Vec<String>, String> {
    let (_, declared) =
        discover_declared(tree, &tree.load(&Overrides::default()).unwrap()).unwrap();
    let value = json!({ "ui": ["core", { "provider": "x", "keep": true }] });
    let files =
        amend(tree, &[(&declared.lists[0].home, value)]).map_err(|fault| fault.to_string())?;
    let describe = |file: Amended| {
        format!(
            "{}: {}",
            file.path.file_name().unwrap().display(),
            String::from_utf8_lossy(&file.after)
        )
    };
    Ok(files.into_iter().map(describe).collect())
}

#[test]
fn only_the_value_changes_in_the_style_of_its_file() {
    for (name, before, after) in [
        (
            "dispat.yaml",
            "\u{feff}# é\r\nDependencies: # old\r\n    gone: ui\r\n\r\n# é\r\nspaces:\r\n    libs: {path: libs}\r\n",
            "\u{feff}# é\r\nDependencies:\r\n    ui:\r\n        - core\r\n        - provider: x\r\n          keep: true\r\n\r\n# é\r\nspaces:\r\n    libs: {path: libs}\r\n",
        ),
        (
            "dispat.yaml",
            "dependencies:\n# none\nspaces: {libs: {path: libs}}\n",
            "dependencies:\n  ui:\n    - core\n    - provider: x\n      keep: true\n# none\nspaces: {libs: {path: libs}}\n",
        ),
        (
            "dispat.yaml",
            "spaces: {libs: {path: libs}}\nscripts:\n  a: |\n    b\n    c\n\n# end\n",
            "spaces: {libs: {path: libs}}\nscripts:\n  a: |\n    b\n    c\ndependencies:\n  ui:\n    - core\n    - provider: x\n      keep: true\n\n# end\n",
        ),
        (
            "dispat.yml",
            "{spaces: {libs: {path: libs}}}",
            "{spaces: {libs: {path: libs}}, dependencies: {ui: [core, {provider: x, keep: true}]}}",
        ),
        (
            "dispat.json",
            r#"{"dependencies":{"a":"b"}, "spaces":{"libs":{"path":"libs"}}}"#,
            r#"{"dependencies":{"ui":["core",{"provider":"x","keep":true}]}, "spaces":{"libs":{"path":"libs"}}}"#,
        ),
        (
            "dispat.toml",
            "# top\r\n[dependencies] # edges\r\ngone = 'ui'\r\n# why\r\nui = ['core'] # so\r\n\r\n[spaces.libs]\r\npath = 'libs'\r\n",
            "# top\r\n[dependencies] # edges\r\n# why\r\nui = ['core', { provider = \"x\", keep = true }] # so\r\n\r\n[spaces.libs]\r\npath = 'libs'\r\n",
        ),
        (
            "dispat.toml",
            "[spaces.libs]\npath = 'libs' # here\n",
            "[spaces.libs]\npath = 'libs' # here\n\n[dependencies]\nui = [\"core\", { provider = \"x\", keep = true }]\n",
        ),
    ] {
        assert_eq!(amended(&folders().with(name, before)), Ok(vec![format!("{name}: {after}")]));
    }
}

#[test]
fn an_edit_follows_a_single_reference() {
    let edges = "ui:\n  - core\n  - provider: x\n    keep: true";
    let whole = libs("dependencies: {$ref: d.yaml}").with("d.yaml", "# edges\na: b\n");
    assert_eq!(amended(&whole), Ok(vec![format!("d.yaml: # edges\n{edges}\n")]));
    let under = libs("$ref: [d.yaml]").with("d.yaml", "dependencies: {a: b}\n");
    assert_eq!(
        amended(&under).unwrap(),
        ["d.yaml: dependencies: {ui: [core, {provider: x, keep: true}]}\n"]
    );
}

#[test]
fn a_value_that_has_no_one_place_is_refused() {
    for (yaml, hint) in [
        ("dependencies: {$ref: d.yaml, c: d}", "keys beside it"),
        ("dependencies: {$ref: [d.yaml, d.yaml]}", "point the $ref at a single file"),
        ("dependencies: {ui: {$ref: p.yaml}}", "a part of it"),
        ("custom: &d {a: b}\ndependencies: *d", "alias"),
        ("dependencies: &d {a: b}\ncustom: *d", "by hand"),
    ] {
        let error =
            amended(&libs(yaml).with("d.yaml", "a: b").with("p.yaml", "[core]")).unwrap_err();
        assert!(error.contains("cannot be rewritten in place") && error.contains(hint), "{error}");
    }
}
