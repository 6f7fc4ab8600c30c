//! Files as people and their editors save them.

use super::*;

pub(super) const SAMPLES: [(&str, &str); 3] = [
    (
        "dispat.json",
        r#"{
  "scripts": {"build": "echo café\necho done\n"},
  "spaces": {"bibliothèques": {"path": "mes libs", "flow": {"build": "build"}}},
  "dependencies": {"ui": ["cœur"]},
  "initials": {"cœur": "1.10.0"},
  "env": {"SINCE": "2024-02-01"}
}
"#,
    ),
    (
        "dispat.yaml",
        "scripts:
  build: |
    echo café
    echo done
spaces:
  bibliothèques:
    path: mes libs
    flow: {build: build}
dependencies:
  ui: [cœur]
initials:
  cœur: 1.10.0
env:
  SINCE: 2024-02-01
",
    ),
    (
        "dispat.toml",
        r#"dependencies.ui = ["cœur"]
initials."cœur" = "1.10.0"
env.SINCE = 2024-02-01
[scripts]
build = """
echo café
echo done
"""
[spaces."bibliothèques"]
path = "mes libs"
flow.build = "build"
"#,
    ),
];

pub(super) fn saved(file: &str, bytes: impl AsRef<[u8]>) -> Tree {
    Tree::default().with("mes libs/cœur/a", "").with("mes libs/ui/a", "").with(file, bytes)
}

pub(super) fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn format_encoding_and_line_ends_make_no_difference() {
    let clean = format!("{:?}", saved(SAMPLES[0].0, SAMPLES[0].1).workspace());
    assert!(
        clean.contains(r#"Build: (["echo café\necho done\n"]"#) && clean.contains("mes libs/cœur")
    );
    for (file, text) in SAMPLES {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let forms = [
            text.into(),
            format!("\n\n{text}\n  \n").into(),
            text.trim_end().into(),
            text.replace('\n', "\r").into(),
            text.replace('\n', "\r\n").into(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            marked.into_bytes(),
        ];
        for (at, form) in forms.iter().enumerate() {
            assert_eq!(format!("{:?}", saved(file, form).workspace()), clean, "{file}, form {at}");
        }
    }
}

#[test]
fn an_encoding_that_would_be_a_guess_is_named() {
    for (file, text) in SAMPLES {
        saved(file, encoding_rs::WINDOWS_1252.encode(text).0)
            .fails_to_load("is not UTF-8 text; save the file as UTF-8");
        saved(file, utf16(text, u16::to_le_bytes)).fails_to_load("line 1 is not UTF-8 text");
    }
}

#[test]
fn lists_of_patterns_are_decoded_as_configurations_are() {
    let tree = libs("")
        .with("libs/.dispatexclude", utf16("\u{feff}ui\r\n", u16::to_le_bytes))
        .with(".dispatignore", "\u{feff}docs/\r\n");
    let packages = tree.workspace().packages;
    let docs = crate::model::workspace::IgnorePattern::parse("docs/").unwrap();
    assert_eq!((packages.len(), packages[0].ignore[0].patterns.first()), (1, docs.as_ref()));
}

#[test]
fn a_common_slip_is_named_with_its_line() {
    let cases = [
        ("json", "", "the file is empty", ""),
        ("json", "[]", "the top level must be an object, not a list", ""),
        ("json", "{\n  // why\n}", "JSON has no comments", "line 2"),
        ("json", "{\n  \"a\": 1,\n}", "trailing comma", "line 3"),
        ("json", "{\n  'a': 1\n}", "JSON strings take double quotes", "line 2"),
        ("json", "{\n  “a”: 1\n}", "use plain quotes", "line 2"),
        ("json", "{\n\u{a0}\"a\": 1\n}", "no-break spaces", "line 2"),
        ("json", "{\n<<<<<<< HEAD\n}", "resolve the merge conflict", "line 2"),
        ("yaml", "spaces:\n\tlibs: {}", "indent YAML with spaces", "line 2"),
        ("json", "{\n\"concurrency\": NaN}", "JSON has no NaN", "line 2"),
        ("json", "```json\n{}\n```", "remove the Markdown code fence", "line 1"),
        ("yaml", "```yaml\nsrc: a\n```", "remove the Markdown code fence", "line 1"),
        ("toml", "```toml\nsrc = 'a'\n```", "remove the Markdown code fence", "line 1"),
        ("yaml", "src:\u{a0}a\nignore: b", "no-break spaces", "line 1"),
        ("yaml", "scripts:\n  a:\u{a0}b", "no-break spaces", "line 2"),
        ("toml", "src =\u{a0}'a'", "no-break spaces", "line 1"),
        ("yaml", "src: a\nsrc: b", "the key \"src\" is repeated", "line 2"),
        ("yaml", "ignore:\n  - *.md", "put quotes around text", "line 2"),
        ("yaml", "ignore:\n  - !README.md", "put quotes around the text", "line 2"),
        ("yaml", "\ntagFormat: {name}@{version}", "put quotes around text", "line 2"),
        ("yaml", "\ntagFormat: {version}", "put quotes around text", ":2"),
        ("yaml", "scripts:\n  a:\n    - echo done: ok", "put quotes around text", ":3"),
        ("yaml", "src: a\n---\nsrc: b", "more than one document", "line 3"),
        ("yaml", "src: a\n---\n---\nwords", "more than one document", "line 4"),
        ("yaml", "\ntagFormat: {name}/v{version}", "text that starts with { or [", "line 2"),
        ("yaml", "\ntagFormat: {name}@{version}", "text that starts with { or [", "line 2"),
        ("yaml", "scripts:\n  a: [ -f x ] && b", "text that starts with { or [", "line 2"),
        ("yaml", "scripts:\n  a: echo done: ok", "text that holds \": \"", "line 2"),
        ("yaml", "aliasTags:\n  - format: {major}", "put quotes around text", ":2"),
        ("yaml", "a: 1\n<<<<<<< HEAD\nsrc: a\n=======\n>>>>>>> b", "merge conflict", "line 2"),
        ("json", "{\n\"src\": \"a\\code\"}", "writes a backslash as two", "line 2"),
        ("toml", "[initials]\ncore = 1.0.0", "put quotes around a version", "line 2"),
        ("toml", "[spaces.libs]\npath = 'libs'\nlogLevel = 'warn'", "of the top level", "line 3"),
        ("yaml", "spaces:\n  a: {path: 'libs,apps'}", "several folders as a list", ":2"),
        ("toml", "src = 'a'\nsrc = 'b'", "duplicate key", "line 2"),
        ("toml", "\nsrc = source", "quote", "line 2"),
    ];
    for (extension, text, cause, line) in cases {
        let error = folders().with(&format!("dispat.{extension}"), text).error();
        assert_says(&error, cause);
        assert_says(&error, line);
    }
}

#[test]
fn a_mistyped_path_is_shown_as_typed_beside_the_right_one() {
    for path in ["LIBS", "libs.", " libs "] {
        let message = format!("path {path:?} does not exist in /repo; did you mean \"libs\"?");
        repo(&format!("spaces: {{libs: {{path: '{path}'}}}}")).fails_to_discover(&message);
    }
}

#[test]
fn a_syntax_error_does_not_quote_its_line() {
    for (file, text) in [
        ("dispat.json", "{\"a\": hunter2}"),
        ("dispat.yaml", "a: 'hunter2"),
        ("dispat.toml", "a = 'hunter2"),
    ] {
        let error = folders().with(file, text).error();
        assert!(error.contains("line 1") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn json_keeps_the_last_of_a_repeated_key() {
    let json = r#"{"spaces": {"libs": {"path": "gone", "path": "libs"}}}"#;
    assert_eq!(folders().with("dispat.json", json).workspace().packages.len(), 2);
}

#[test]
fn yaml_merges_give_way_to_own_keys_and_keys_stay_as_written() {
    let tree = libs(
        "custom: {a: &a {A: a, B: a, C: a}, b: &b {<<: *a, B: b}}\nenv: {C: own, <<: [*b, *a], 1.10: x, null: y}",
    );
    let pairs: Vec<_> =
        tree.workspace().run.env.iter().map(|(name, value)| format!("{name}={value}")).collect();
    assert_eq!(pairs, ["1.10=x", "A=a", "B=b", "C=own", "null=y"]);
}

#[test]
fn a_number_that_is_taken_as_text_stays_as_written() {
    let huge = "123456789012345678901234567890";
    let shared = ["3.10", "1e3", "1.0", "-0", "1E+2", "7", "true", huge];
    let yaml = ["0x10", "010", "0o7", "+1", ".5", "1_000", "True", ".inf"];
    let toml = ["0x10", "0o7", "+1", "1_000", "inf"];
    for (file, template, own) in [
        (
            "dispat.yaml",
            "spaces: {libs: {path: libs}}\ncustom: &n N\nenv: {V: *n}\nshell: [sh, N]",
            &yaml[..],
        ),
        (
            "dispat.json",
            r#"{"spaces": {"libs": {"path": "libs"}}, "env": {"V": N }, "shell": ["sh", N]}"#,
            &[],
        ),
        ("dispat.toml", "shell = ['sh', N]\nspaces.libs.path = 'libs'\n[env]\nV = N # why", &toml),
    ] {
        for number in shared.iter().chain(own).filter(|it| file != "dispat.toml" || **it != huge) {
            let run = folders().with(file, template.replace('N', number)).workspace().run;
            assert_eq!(run.env["V"], *number, "{file}");
            assert!(
                run.shell[1] == *number || number.eq_ignore_ascii_case("true"),
                "{file} {number}"
            );
        }
    }
}

#[test]
fn yaml_may_be_closed_with_a_document_marker() {
    for end in ["---", "---\n", "---\n# the end\n---\n", "...\n"] {
        assert_eq!(repo(&format!("---\n{LIBS}\n{end}")).workspace().packages.len(), 2, "{end:?}");
    }
}

#[test]
fn a_schema_is_ignored_in_any_case() {
    assert_eq!(libs("$Schema: dispat.schema.json").workspace().packages.len(), 2);
}
