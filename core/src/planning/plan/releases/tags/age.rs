//! Which tags and commits came before others.

use std::cmp::Ordering;

use crate::model::history::{CommitIndex, History, Tag};

/// Tells whether a commit is `tip` or one of its ancestors. Making it walks the history.
pub(crate) fn ancestors(history: &History, tip: CommitIndex) -> impl Fn(CommitIndex) -> bool {
    let (mut is_reached, mut open) = (vec![false; history.commits.len()], vec![tip]);
    while let Some(commit) = open.pop() {
        if !std::mem::replace(&mut is_reached[commit.0], true) {
            open.extend(history[commit].parents.iter().copied());
        }
    }
    move |commit| is_reached[commit.0]
}

pub(super) fn by_age(a: &Tag, b: &Tag) -> Ordering {
    a.created.cmp(&b.created).then_with(|| version_sort(a.name.as_ref(), b.name.as_ref()))
}

/// The order of `git tag --sort=version:refname`: bytewise, but a run of digits is a number, and one
/// with a leading zero is a fraction.
fn version_sort(a: &str, b: &str) -> Ordering {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let start = a[..shared].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |at| at + 1);
    let digits = |text: &[u8]| text[start..].iter().take_while(|b| b.is_ascii_digit()).count();
    let is_integer = |text: &[u8]| matches!(text.get(start), Some(b'1'..=b'9'));
    let goes_on = |text: &[u8]| text.get(shared).is_some_and(u8::is_ascii_digit);
    let by_number = if is_integer(a) && is_integer(b) {
        digits(a).cmp(&digits(b))
    } else if start < shared && a[start..shared].iter().all(|digit| *digit == b'0') {
        goes_on(b).cmp(&goes_on(a))
    } else {
        Ordering::Equal
    };
    by_number.then_with(|| a.cmp(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_sort_as_git_sorts_versions() {
        let names = [
            "v000", "v00", "v01", "v010", "v09", "v0", "v1", "v1.2", "v1.2-rc", "v1.10", "v9",
            "v10", "vx",
        ];
        for (at, a) in names.iter().enumerate() {
            for (other, b) in names.iter().enumerate() {
                assert_eq!(version_sort(a, b), at.cmp(&other), "{a} {b}");
            }
        }
    }
}
