use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::*;
use crate::testing::seeded;

#[test]
fn yaml_may_be_indented_as_loosely_as_other_tools_allow() {
    for text in ["a: [\n  \"x y\",\n]\n", "a: [\nx y\n]", "a:\n  - \"x\n  y\"", "a:\n- |\n  x y"] {
        assert_eq!(yaml::parse_strictly(text).unwrap()["a"].texts(), ["x y"], "{text:?}");
    }
}

#[test]
fn only_the_strict_reader_refuses_what_is_meant_for_another_tool() {
    for (text, message) in [
        ("a: x\nb: !reset []", "line 2: YAML reads a leading ! as a tag"),
        ("a: x\nb: ! grep y", "line 2: YAML reads a leading ! as a tag"),
        ("a: y\na: x", "line 2: the key \"a\" is repeated"),
        ("a: x\n<<: y", "line 2: << wants an object"),
        ("a: x\nb: {{c}}", "line 2: a key must be text"),
        ("a: x\n---\na: y", "line 3: the file holds more than one document"),
    ] {
        assert_eq!(yaml::parse(text).unwrap()["a"].text(), Some("x"));
        let error = yaml::parse_strictly(text).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn a_no_break_space_in_a_yaml_value_is_text() {
    for text in ["a: Note:\u{a0}b", "a: |-\n  Note:\u{a0}b", "a:\n  'Note:\u{a0}b'"] {
        assert_eq!(yaml::parse_strictly(text).unwrap()["a"].text(), Some("Note:\u{a0}b"));
    }
}

#[test]
fn a_yaml_value_tagged_as_text_is_no_flag_and_no_null() {
    let top = yaml::parse_strictly("{a: !!str true, b: !!str null, c: true}").unwrap();
    assert_eq!(
        (top["a"].flag(), top["b"].text(), top["c"].flag()),
        (None, Some("null"), Some(true))
    );
}

#[test]
fn nesting_adds_up_through_aliases_and_through_dotted_keys() {
    let nested = |inside| format!("{}{inside}{}", "[".repeat(70), "]".repeat(70));
    let yaml = format!("a: &a {}\nb: {}", nested("x"), nested("*a"));
    let toml = format!("\n{0}a = {{ {0}a = 1 }}", "a.".repeat(70));
    for error in [yaml::parse(&yaml).unwrap_err(), toml::parse(&toml).unwrap_err()] {
        assert_eq!(error.to_string(), format!("line 2: {TOO_DEEP}"));
    }
}

#[test]
fn an_edit_of_toml_keeps_the_line_ends_around_it() {
    let new = Format::Toml.set("a = 1\r\nb = 2\nc = 'x'\nd = 3\ne = 4", &["c"], &json!("y"));
    assert_eq!(new.unwrap(), "a = 1\r\nb = 2\nc = \"y\"\r\nd = 3\ne = 4");
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn written_text_is_read_back_as_text(text in "(true|null|0x1|[-01.ea :#'\"!&*?|>~%@,{é\n\t]){0,4}") {
        let value = json!({ "a": { &text: [&text] } });
        for format in [Format::Json, Format::Yaml, Format::Toml] {
            let top = format.read(&format.write(&value).unwrap()).unwrap();
            let [item] = top["a"][text.as_str()].items() else { panic!("{format:?}: {top:?}") };
            prop_assert_eq!((item.text(), item.flag()), (Some(text.as_str()), None));
        }
        // An independent parser agrees.
        let read: Json = serde_yaml::from_str(&Format::Yaml.write(&value).unwrap()).unwrap();
        prop_assert_eq!(read, value);
    }
}
