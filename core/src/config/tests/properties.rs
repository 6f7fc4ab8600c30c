use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::spellings::{SAMPLES, saved};
use super::*;
use crate::base::environment::Environment;
use crate::testing::seeded;

#[rustfmt::skip]
const MARKS: &[&str] = &[
    "{", "}", "[", "]", "\"", "'", ":", "=", ",", ".", "#", "\n", "\r", "\t", " ", "\\", "&a ", "*a", "!",
    "<<: ", "---\n", "? ", "- ", "|", "$ref", "é", "\u{feff}", "\u{85}", "\u{2028}", "1e999", "-0", "\"\"\"",
];

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "$ref", "aliasTags", "autoVersion", "build", "changelog", "commit", "concurrency", "core", "dependencies",
    "env", "flow", "footer", "format", "ignore", "include", "initials", "isBuildWaitingPublish", "line", "lock",
    "packages", "parser", "path", "provider", "run", "scripts", "spaces", "src", "tagFormat", "timeout", "ui",
    "UI", "versionGroup", "versionGroups", "versioning", "",
];

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "", " ", ".", "..", "/", "!", "a,b", "é: ", "libs", "src", "core", "ui", "build", "fixed", "none", "1.0.0",
    "v{major}", "{name}-{version}", "dispat.json", "\0",
];

fn object(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    prop::collection::vec((select(KEYS), values), 0..3).prop_map(Value::from_iter)
}

fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        6 => select(WORDS).prop_map(Value::from),
        1 => select(vec![json!(null), json!(true), json!(2), json!(-1), json!(1e300), json!(u64::MAX)]),
    ];
    scalar.prop_recursive(3, 12, 3, |inner| prop_oneof![1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from), 2 => object(inner)])
}

/// The workspace, or nothing if there is a message instead.
fn outcome(tree: &Tree) -> Option<String> {
    let result = tree.discover().inspect_err(|error| assert_says(&error.to_string(), ""));
    result.ok().map(|discovered| format!("{:?}", discovered.workspace))
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_bytes_are_read_without_a_panic(bytes: Vec<u8>, marks in prop::collection::vec(select(MARKS), 0..12)) {
        for (file, _) in SAMPLES {
            prop_assert_eq!(outcome(&saved(file, &bytes)), None);
            prop_assert_eq!(outcome(&saved(file, marks.concat())), None);
        }
    }

    #[test]
    fn a_damaged_file_gives_a_workspace_or_a_message(
        (file, text) in select(&SAMPLES[..]),
        edits in prop::collection::vec((any::<Index>(), 0..3_usize, select(MARKS)), 1..4),
    ) {
        let mut chars: Vec<_> = text.chars().collect();
        for (at, length, mark) in edits {
            let at = at.index(chars.len() - length);
            chars.splice(at..at + length, mark.chars());
        }
        outcome(&saved(file, String::from_iter(chars)));
    }

    #[test]
    fn any_keys_mean_the_same_in_json_and_yaml(
        folder in select(&["", "libs/", "libs/ui/"][..]),
        mut keys in object(value()),
    ) {
        if folder.is_empty() {
            keys["spaces"] = json!({"libs": {"path": "libs"}});
        }
        let with = |file: &str, text: String| outcome(&libs("").with(&format!("{folder}{file}"), text));
        prop_assert_eq!(with("dispat.json", keys.to_string()), with("dispat.yaml", serde_yaml::to_string(&keys).unwrap()));
    }

    #[test]
    fn an_env_file_is_read_without_a_panic(text in "(export |A|é|=|:|'|\"|\\\\|\\$|\\{|#| |\n){0,16}") {
        if let Err(error) = env_file::parse(&text, &Environment::default()) {
            prop_assert!(error.to_string().starts_with("line "));
        }
    }

    #[test]
    fn single_quotes_keep_any_value(value in "[^']{0,16}") {
        let variables = env_file::parse(&format!("A='{value}'"), &Environment::default()).unwrap();
        prop_assert_eq!(variables.get("A"), Some(value.as_str()));
    }
}
