//! How long a server asks to be left alone.

use std::time::Duration;

use dispat_core::ports::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::http::HeaderMap;

/// The wait that an answer of `status` asks for. A moment is measured from the server's own `Date`,
/// and from `now` only without one, since the two clocks may differ.
pub(super) fn asked_wait(status: u16, headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let date = |name| DateTimeParser::new().parse_timestamp(text(name)?).ok();
    if let Some(seconds) = text("retry-after").and_then(|seconds| seconds.parse().ok()) {
        return Some(Duration::from_secs(seconds));
    }
    // Every answer says when the limit is renewed, so that counts only once nothing is left of it.
    let renewal = |prefix: &str| {
        let is_used_up =
            matches!(status, 403 | 429) && text(&format!("{prefix}-remaining"))? == "0";
        let second = text(&format!("{prefix}-reset")).filter(|_| is_used_up)?.parse().ok()?;
        Timestamp::from_second(second).ok()
    };
    let end =
        date("retry-after").or_else(|| renewal("x-ratelimit")).or_else(|| renewal("ratelimit"))?;
    Some(end.duration_since(date("date").unwrap_or(now)).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(status: u16, headers: &[(&'static str, &str)]) -> Option<u64> {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let now = Timestamp::from_second(100).unwrap();
        asked_wait(status, &headers.collect(), now).map(|wait| wait.as_secs())
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(seconds(429, &[("retry-after", " 7")]), Some(7));
        let later = ("retry-after", "Thu, 01 Jan 1970 00:02:00 GMT");
        assert_eq!(seconds(503, &[later]), Some(20));
        assert_eq!(seconds(503, &[later, ("date", "Thu, 01 Jan 1970 00:01:57 GMT")]), Some(3));
        assert_eq!(seconds(429, &[("retry-after", "soon")]), None);
    }

    #[test]
    fn the_end_of_a_rate_limit_counts_only_if_it_is_used_up() {
        let limit = |left, end| [("x-ratelimit-remaining", left), ("x-ratelimit-reset", end)];
        assert_eq!(seconds(403, &limit("0", "130")), Some(30));
        assert_eq!(seconds(403, &limit("0", "90")), Some(0));
        assert_eq!(seconds(403, &limit("1", "130")), None);
        assert_eq!(seconds(500, &limit("0", "130")), None);
        assert_eq!(seconds(403, &limit("0", "99999999999999999")), None);
        assert_eq!(
            seconds(429, &[("ratelimit-remaining", "0"), ("ratelimit-reset", "101")]),
            Some(1)
        );
    }
}
