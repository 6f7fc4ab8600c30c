//! What a value without quotes means, and the quotes that keep text from meaning anything else.

use granit_parser::{Event, Parser, ScalarStyle};

/// The type of a value without quotes, by YAML's core schema. JSON spells its numbers the same way.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scalar {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    /// Anything else, which includes dates, `007` and numbers too large to hold.
    Text,
}

impl Scalar {
    pub(crate) fn of(written: &str) -> Self {
        match written {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "true" | "True" | "TRUE" => Self::Bool(true),
            "false" | "False" | "FALSE" => Self::Bool(false),
            _ => Self::number(written).unwrap_or(Self::Text),
        }
    }

    fn number(written: &str) -> Option<Self> {
        let integer = |digits, radix| i64::from_str_radix(digits, radix).ok().map(Self::Integer);
        let unsigned = written.trim_start_matches(['+', '-']);
        match written.split_at_checked(2) {
            Some(("0x", digits)) => integer(digits, 16),
            Some(("0o", digits)) => integer(digits, 8),
            Some(("0b", digits)) => integer(digits, 2),
            _ if written.contains(['.', 'e', 'E']) => written.parse().ok().map(Self::Float),
            _ if unsigned.len() > 1 && unsigned.starts_with('0') => None,
            _ => integer(written, 10),
        }
    }
}

/// `text` in double quotes, as JSON, TOML, YAML and Go read it.
pub(crate) fn double_quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// `text` as a YAML scalar, in quotes if it would be read as anything else, between brackets too.
pub(super) fn yaml_string(text: &str) -> String {
    if text.contains(char::is_control) {
        return double_quoted(text);
    }
    let first_node = Parser::new_from_str(text).map_while(Result::ok).find(|(it, _)| it.is_node());
    let reads_back = matches!(
        first_node,
        Some((Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. }, _)) if value == text
    );
    if reads_back && Scalar::of(text) == Scalar::Text && !text.contains([',', '[', ']', '{', '}']) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', "''"))
}
