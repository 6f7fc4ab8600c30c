//! Lengths of time as people write them: `500ms`, `90s`, `1.5h`, `2d`, `1h30m`.

use std::time::Duration;

const NANOS_PER_SECOND: u128 = 1_000_000_000;

/// Each unit in nanoseconds.
const UNITS: [(&str, u128); 5] = [
    ("ms", NANOS_PER_SECOND / 1000),
    ("s", NANOS_PER_SECOND),
    ("m", 60 * NANOS_PER_SECOND),
    ("h", 3600 * NANOS_PER_SECOND),
    ("d", 86_400 * NANOS_PER_SECOND),
];

/// Why a text is not a duration.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    /// A number stands without a unit, which is never guessed.
    #[error("needs a unit (ms, s, m, h or d), as in 90s or 1h30m")]
    NoUnit,
    /// It is something else than numbers with units.
    #[error("is not a duration such as 500ms, 90s, 1.5h, 2d or 1h30m")]
    Malformed,
    /// Its nanoseconds do not fit 64 bits, so adding it to a point in time could overflow.
    #[error("is longer than 584 years")]
    TooLong,
}

/// Reads one or more decimal numbers, each followed by its unit, and adds them up.
///
/// ```
/// # use std::time::Duration;
/// assert_eq!(dispat_core::base::duration::parse("1h30m"), Ok(Duration::from_mins(90)));
/// ```
pub fn parse(text: &str) -> Result<Duration, DurationError> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text;
    let mut total = 0_u64;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c)).unwrap_or(rest.len()));
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        total = total.checked_add(nanoseconds(number, unit)?).ok_or(DurationError::TooLong)?;
        if after.is_empty() {
            return Ok(Duration::from_nanos(total));
        }
        rest = after;
    }
}

fn nanoseconds(number: &str, unit: &str) -> Result<u64, DurationError> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    if whole.is_empty() || fraction.is_empty() || fraction.contains('.') {
        return Err(DurationError::Malformed);
    }
    let unknown = if unit.is_empty() { DurationError::NoUnit } else { DurationError::Malformed };
    let (_, scale) = UNITS.into_iter().find(|(name, _)| *name == unit).ok_or(unknown)?;
    let whole: u64 = whole.parse().map_err(|_| DurationError::TooLong)?;
    let fraction =
        fraction.bytes().rev().fold(0, |sum, digit| (sum + u128::from(digit - b'0') * scale) / 10);
    u64::try_from(u128::from(whole) * scale + fraction).map_err(|_| DurationError::TooLong)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_and_fractions_add_up() {
        for (text, millis) in [
            ("500ms", 500),
            ("90s", 90_000),
            ("1.5h", 5_400_000),
            ("2d", 172_800_000),
            ("1h30m", 5_400_000),
            ("0.025s", 25),
            ("0s", 0),
        ] {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn a_bare_number_is_never_given_a_unit() {
        for text in ["15", "0", "1h30"] {
            assert_eq!(parse(text), Err(DurationError::NoUnit), "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "s", "-1s", "1 s", "1S", "1.s", "1.2.3s", "1w", "1sé"] {
            assert_eq!(parse(text), Err(DurationError::Malformed), "{text}");
        }
        for text in ["999999d", "99999999999999999999999s", "200000d200000d"] {
            assert_eq!(parse(text), Err(DurationError::TooLong), "{text}");
        }
    }
}
