//! The globs of names, branches and ranges: `*` is any text, `/` included, and nothing else is special.

/// Whether `pattern` matches the whole of `text`.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = tail.rsplit_once('*').unwrap_or(("", tail));
    let Some(between) = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail)) else {
        return false;
    };
    // Taking each piece at its first occurrence leaves the most room for the next.
    middle
        .split('*')
        .try_fold(between, |rest, piece| rest.split_once(piece).map(|(_, after)| after))
        .is_some()
}

/// [`matches()`], without regard to case.
pub fn matches_any_case(pattern: &str, text: &str) -> bool {
    matches(&pattern.to_lowercase(), &text.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_any_text() {
        for (pattern, text) in
            [("*", ""), ("a*", "a/b"), ("*b*b", "abab"), ("a**c", "ac"), ("a?", "a?")]
        {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in
            [("a*a", "a"), ("a?", "ab"), ("*b*c*", "cb"), ("A*", "a"), ("a", "ab")]
        {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
        assert!(matches_any_case("É*", "été"));
    }
}
