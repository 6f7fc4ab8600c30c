//! The choices of an execution, in a form that fits on a command line.

use std::fmt;
use std::str::FromStr;

use crate::execution::MAX_MOVES;

/// The position of the move that was chosen at each step. After them the first is always chosen.
///
/// A choice that is repeated is written with its count: `0x3,8,1x2` is 0, 0, 0, 8, 1, 1.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Choices(pub(crate) Vec<usize>);

impl FromIterator<usize> for Choices {
    fn from_iter<I: IntoIterator<Item = usize>>(choices: I) -> Self {
        let mut choices = Vec::from_iter(choices);
        while choices.pop_if(|last| *last == 0).is_some() {}
        Self(choices)
    }
}

impl fmt::Display for Choices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |same: &[usize]| match same.len() {
            1 => same[0].to_string(),
            count => format!("{}x{count}", same[0]),
        };
        let parts: Vec<_> = self.0.chunk_by(PartialEq::eq).map(spell).collect();
        // Never empty, because a case that is given no choices makes its own.
        if parts.is_empty() { f.write_str("0") } else { f.write_str(&parts.join(",")) }
    }
}

impl FromStr for Choices {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut choices = Vec::new();
        for part in text.split(',') {
            let (choice, count) = part.split_once('x').unwrap_or((part, "1"));
            let (Ok(choice), Ok(count)) = (choice.parse::<usize>(), count.parse()) else {
                return Err("expected the choices that a failure printed, such as 0x3,8,1".into());
            };
            if count > MAX_MOVES - choices.len() {
                return Err(format!("no execution has more than {MAX_MOVES} steps"));
            }
            choices.extend(std::iter::repeat_n(choice, count));
        }
        Ok(choices.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_read_back_as_they_are_written() {
        for (choices, text) in [(&[0, 0, 0, 8, 1, 1, 0][..], "0x3,8,1x2"), (&[0, 0], "0")] {
            let choices: Choices = choices.iter().copied().collect();
            assert_eq!(choices.to_string(), text);
            assert_eq!(text.parse(), Ok(choices));
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "3x", "x3", "3,", "-1", "a", "1x6000,2x6000", "1x99999999999"] {
            assert!(text.parse::<Choices>().is_err(), "{text:?}");
        }
    }
}
