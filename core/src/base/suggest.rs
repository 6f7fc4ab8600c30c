//! The name that someone probably meant when they wrote one that does not exist.

/// Words longer than this are not typing slips, and comparing them costs their length squared.
const LONGEST_WORD: usize = 128;

/// The candidate closest to `word`, if one is close enough to be a slip of the hand.
///
/// Case is free, and a third of the letters may be wrong, missing, extra or swapped. Among equally
/// close candidates the first wins.
///
/// ```
/// # use dispat_core::base::suggest::nearest;
/// assert_eq!(nearest("biuld", ["publish", "build"]), Some("build"));
/// assert_eq!(nearest("deploy", ["publish", "build"]), None);
/// ```
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let length = word.chars().count();
    if length > LONGEST_WORD {
        return None;
    }
    // A word of one letter is one edit from every other, so at least one letter must survive.
    let tolerance = (length / 3).max(1).min(length.saturating_sub(1));
    candidates
        .into_iter()
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_candidate_wins_and_the_first_breaks_a_tie() {
        assert_eq!(nearest("scripst", ["scraps", "scripts"]), Some("scripts"));
        assert_eq!(nearest("cor", ["car", "core"]), Some("car"));
    }

    #[test]
    fn case_costs_nothing() {
        assert_eq!(nearest("TAGFORMAT", ["tagFormat"]), Some("tagFormat"));
    }

    #[test]
    fn a_distant_or_tiny_word_suggests_nothing() {
        assert_eq!(nearest("web", ["api"]), None);
        assert_eq!(nearest("x", ["y"]), None);
        assert_eq!(nearest("", ["a"]), None);
    }
}
