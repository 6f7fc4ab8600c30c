//! Properties over seeded inputs. Each says which of its checks a case has reached, and fails if a
//! check is reached too rarely to mean anything.

use std::cell::RefCell;

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::spellings::{SAMPLES, saved, utf16};
use super::*;
use crate::base::Environment;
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

/// Keys that every level takes. Random ones alone would nearly all be refused.
fn valid_keys() -> impl Strategy<Value = Value> {
    let keys = vec![
        ("autoVersion", json!({"range": "exact", "kinds": "dependencies, devDependencies"})),
        ("changelog", json!({"footer": ["a: b", {"line": "#c"}], "enabled": 0})),
        ("concurrency", json!("4,2")),
        ("env", json!({"On": true, "N": 1.5, "EMPTY": null, "QUOTED": "null"})),
        ("ignore", json!(["*.md", "!README.md"])),
        ("scripts", json!({"Build": ["make\nmake test\n", true]})),
        ("tagFormat", json!("{name}/v{version}")),
        ("timeout", json!("90s")),
    ];
    subsequence(keys, 0..4).prop_map(Value::from_iter)
}

/// Runs `property` on 400 cases. It names the check that a case has reached, and `floors` has the
/// fewest cases for each check.
#[track_caller]
fn holds<S: Strategy>(
    cases: &S,
    floors: &[(&str, u32)],
    property: impl Fn(S::Value) -> Result<&'static str, TestCaseError>,
) {
    let counts = RefCell::new(BTreeMap::<&str, u32>::new());
    let result = TestRunner::new(seeded(400)).run(cases, |case| {
        let check = property(case)?;
        *counts.borrow_mut().entry(check).or_default() += 1;
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
    let counts = counts.into_inner();
    for (check, floor) in floors {
        assert!(counts.get(check) >= Some(floor), "too few cases reach {check:?}: {counts:?}");
    }
}

/// The workspace, or the message that there is instead.
fn outcome(tree: &Tree) -> Result<String, String> {
    let result = tree.discover().map_err(|error| error.to_string());
    result.map(|discovered| format!("{:?}", discovered.workspace))
}

#[test]
fn noise_is_refused_with_a_message_that_names_the_file() {
    let marks = prop::collection::vec(select(MARKS), 0..12).prop_map(|it| it.concat().into_bytes());
    let cases = (select(&SAMPLES[..]), prop_oneof![any::<Vec<u8>>(), marks]);
    holds(&cases, &[("not text", 100), ("text", 100)], |((file, _), bytes)| {
        let message = outcome(&saved(file, &bytes)).unwrap_err();
        prop_assert!(message.starts_with("config: ") && message.contains(file), "{message}");
        Ok(if str::from_utf8(&bytes).is_ok() { "text" } else { "not text" })
    });
}

#[test]
fn a_damaged_file_means_the_same_in_utf16_and_a_refusal_names_it() {
    let edit = (any::<Index>(), 0..3_usize, select(MARKS));
    let cases = (select(&SAMPLES[..]), prop::collection::vec(edit, 1..4));
    holds(&cases, &[("accepted", 20), ("refused", 200)], |((file, text), edits)| {
        let mut chars: Vec<_> = text.chars().collect();
        for (at, length, mark) in edits {
            let at = at.index(chars.len() - length);
            chars.splice(at..at + length, mark.chars());
        }
        let text = format!("\u{feff}{}", String::from_iter(chars));
        let result = outcome(&saved(file, &text));
        prop_assert_eq!(&result, &outcome(&saved(file, utf16(&text, u16::to_be_bytes))));
        let Err(message) = result else { return Ok("accepted") };
        prop_assert!(message.starts_with("config: ") && message.contains(file), "{message}");
        Ok("refused")
    });
}

#[test]
fn any_keys_mean_the_same_in_json_and_yaml() {
    let unconfigured = outcome(&libs(""));
    let cases = (select(&["", "libs/", "libs/ui/"][..]), valid_keys(), object(value()));
    holds(&cases, &[("with effect", 80), ("refused", 80)], |(folder, mut keys, random)| {
        keys.as_object_mut().unwrap().extend(random.as_object().unwrap().clone());
        if folder.is_empty() {
            keys["spaces"] = json!({"libs": {"path": "libs"}});
        }
        let with =
            |file: &str, text: String| outcome(&libs("").with(&format!("{folder}{file}"), text));
        let json = with("dispat.json", keys.to_string());
        let yaml = with("dispat.yaml", serde_yaml::to_string(&keys).unwrap());
        // A message has the file and the line, which differ.
        prop_assert_eq!(json.as_ref().ok(), yaml.as_ref().ok());
        Ok(match json {
            Err(_) => "refused",
            _ if json == unconfigured => "without effect",
            _ => "with effect",
        })
    });
}

#[test]
fn an_env_file_is_refused_at_one_of_its_lines_or_leaves_the_next_line_intact() {
    let text = "(export )?(A=|A=|é)(A|é|=|:|'|\"|\\\\|\\$|\\{|#| |\n){0,8}";
    holds(&text, &[("accepted", 80), ("refused", 80)], |text: String| {
        let parse = |text: &str| env_file::parse(text, &Environment::default());
        let variables = match parse(&text) {
            Ok(variables) => variables,
            Err(error) => {
                let message = error.to_string();
                let is_at = |line| message.starts_with(&format!("line {line} "));
                prop_assert!((1..=text.lines().count()).any(is_at), "{message}");
                return Ok("refused");
            }
        };
        let longer = parse(&format!("{text}\nNEXT=1")).unwrap();
        prop_assert_eq!((longer.get("A"), longer.get("NEXT")), (variables.get("A"), Some("1")));
        Ok("accepted")
    });
}

#[test]
fn single_quotes_keep_any_value() {
    holds(&"([^']|\\$A|[\\\\#\"\n]){0,16}", &[("special", 200)], |value: String| {
        let variables = env_file::parse(&format!("A='{value}'"), &Environment::default()).unwrap();
        prop_assert_eq!(variables.get("A"), Some(value.as_str()));
        Ok(if value.contains(['$', '\\', '#', '"', '\n']) { "special" } else { "plain" })
    });
}
