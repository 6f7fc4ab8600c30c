//! A test of one environment variable, as `dispat if` and a webhook's `env` take it.

use std::str::FromStr;

use crate::base::{Environment, glob, is_variable_name};

/// `NAME`, `!NAME`, `NAME=value`, `NAME!=value`, `NAME~glob` or `NAME!~glob`. Unset is the same as empty.
///
/// ```
/// # use dispat_core::model::condition::Condition;
/// let environment = [("BRANCH", "release/2.x")].into_iter().collect();
/// let holds = |text: &str| text.parse::<Condition>().unwrap().holds(&environment);
/// assert!(holds("BRANCH~release/*") && holds("!CI") && !holds("BRANCH=main"));
/// ```
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Condition {
    name: String,
    test: Test,
    is_negated: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Test {
    IsSet,
    Equals(String),
    Matches(String),
}

/// Text that is no [`Condition`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("want NAME, !NAME, NAME=value, NAME!=value, NAME~glob or NAME!~glob, without a $")]
pub struct InvalidCondition;

impl Condition {
    /// Whether it is true of `environment`.
    pub fn holds(&self, environment: &Environment) -> bool {
        let value = environment.get(&self.name).unwrap_or_default();
        let passes = match &self.test {
            Test::IsSet => !value.is_empty(),
            Test::Equals(wanted) => value == wanted,
            Test::Matches(pattern) => glob::matches(pattern, value),
        };
        passes != self.is_negated
    }
}

impl FromStr for Condition {
    type Err = InvalidCondition;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (left, rest) = text.split_at(text.find(['=', '~']).unwrap_or(text.len()));
        let (negated, kind) = match rest.split_at_checked(1) {
            None => (left.strip_prefix('!'), Test::IsSet),
            Some(("=", value)) => (left.strip_suffix('!'), Test::Equals(value.into())),
            Some((_, pattern)) => (left.strip_suffix('!'), Test::Matches(pattern.into())),
        };
        let name = Some(negated.unwrap_or(left)).filter(|name| is_variable_name(name));
        let name = name.ok_or(InvalidCondition)?.into();
        Ok(Self { name, test: kind, is_negated: negated.is_some() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_leftmost_operator_splits_and_the_rest_is_text() {
        let environment = [("A", "x!=y~"), ("EMPTY", "")].into_iter().collect();
        let holds = |text: &str| text.parse::<Condition>().unwrap().holds(&environment);
        for text in ["A", "!EMPTY", "NONE=", "A=x!=y~", "A!=x", "A~*=y*", "A!~X*", "NONE~*"] {
            assert!(holds(text), "{text}");
        }
        for text in ["!A", "EMPTY", "NONE", "EMPTY!=", "A=x*", "A!~*"] {
            assert!(!holds(text), "{text}");
        }
    }

    #[test]
    fn a_name_is_required_and_stands_alone() {
        for text in ["", "!", "=x", "!A=x", "!!A", "A!", "A!!=x", "1A", "$A", "A =x", "é~"] {
            assert_eq!(text.parse::<Condition>(), Err(InvalidCondition), "{text}");
        }
    }
}
