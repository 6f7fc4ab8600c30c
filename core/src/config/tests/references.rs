use super::*;

#[test]
fn a_fragment_may_be_of_any_format_and_kind_and_refers_from_its_own_folder() {
    let tree = libs("scripts: {$ref: conf/scripts.json}\ntagFormat: {$ref: [/shared/tag.yaml]}")
        .with(
            "conf/scripts.json",
            r#"{"$schema": "x", "a": {"$ref": "a.yaml"}, "$ref": "../more.toml"}"#,
        )
        .with("conf/a.yaml", "[one, two]")
        .with("more.toml", "b = 'three'")
        .with("/shared/tag.yaml", "'{name}-v{version}'");
    let ui = tree.package("ui");
    assert_eq!(ui.scripts["a"], ["one", "two"]);
    assert_eq!(ui.scripts["b"], ["three"]);
    assert_eq!((ui.scripts.len(), ui.tags.prefix()), (2, "ui-v"));
    let files = tree.load(&Overrides::default()).unwrap().files;
    assert_eq!((files.len(), &files[0]), (5, &PathBuf::from("/repo/dispat.yaml")));
}

#[test]
fn later_objects_and_then_siblings_replace_whole_keys_in_any_case() {
    let workspace = libs("$ref: [a.yaml, b.yaml]\nSCRIPTS: {own: own}")
        .with("a.yaml", "{scripts: {a: a}, env: {A: a}, nonPackageScopes: a}")
        .with("b.yaml", "Env: {B: b}")
        .workspace();
    assert_eq!(names(workspace.run.scripts.keys()), ["own"]);
    assert_eq!(names(workspace.run.env.keys()), ["B"]);
    assert_eq!(workspace.non_package_scopes, ["a"]);
}

#[test]
fn lists_are_joined_and_one_file_may_be_used_twice() {
    let tree = libs("nonPackageScopes: {$ref: [a.yaml, b.json, a.yaml]}")
        .with("a.yaml", "[a]")
        .with("b.json", r#"["b"]"#);
    assert_eq!(tree.workspace().non_package_scopes, ["a", "b", "a"]);
}

#[test]
fn a_bad_reference_names_its_file_and_key() {
    let cases = [
        (
            "$ref: ' '",
            "/repo/dispat.yaml: the document: $ref must name another config file, or a list of them (line 1)",
        ),
        ("custom: {a: [{$ref: 1}]}", "dispat.yaml: custom.a[0]: $ref must name"),
        ("env: {$ref: [object.yaml, {}]}", "env: $ref[1] must name another config file"),
        ("env: {$ref: []}", "env: $ref names no files"),
        ("env: {$ref: ./x.json}", r#"env: $ref "./x.json": cannot read /repo/x.json: "#),
        ("env: {$ref: empty.yaml}", r#"$ref "empty.yaml": the file is empty"#),
        ("env: {$ref: empty.toml}", r#"$ref "empty.toml": the file is empty"#),
        (
            "env: {$ref: [object.yaml, list.yaml]}",
            r#"$ref: "object.yaml" holds an object and "list.yaml" holds a list; the files of one $ref must all hold objects, or all hold lists"#,
        ),
        ("env: {$ref: [word.yaml, word.yaml]}", "holds a single value"),
        ("env: {$ref: list.yaml, A: b}", "the keys beside the $ref have nothing to override"),
        ("commit: {$ref: object.yaml}", "commit has invalid keys: a (/repo/object.yaml:2)"),
    ];
    for (yaml, message) in cases {
        let tree = libs(yaml)
            .with("object.yaml", "\na: b")
            .with("list.yaml", "[a]")
            .with("word.yaml", "a");
        tree.with("empty.yaml", "# nothing").with("empty.toml", "").fails_to_load(message);
    }
}

#[test]
fn a_cycle_is_spelt_out() {
    assert_eq!(
        repo("spaces: {$ref: b.yaml}")
            .with("b.yaml", "libs: {flow: {$ref: ./dispat.yaml}}")
            .error(),
        "config: $ref cycle: /repo/dispat.yaml (spaces) -> /repo/b.yaml (libs.flow) -> /repo/dispat.yaml; \
         a file cannot reference itself, directly or through another"
    );
}
