//! What a server's refusal means, and its words made fit for a log.

use dispat_core::ports::{Rejection, RemoteError, WriteOutcome};

use crate::git::remote::without_credentials;

/// A hook may print any amount. Its reason comes last.
const QUOTED_CHARS: usize = 4000;

/// How servers say that a ref no longer holds what it held when they advertised it.
const MOVED: [&str; 7] = [
    "but expected",
    "reference already exists",
    "reference does not exist",
    "unable to resolve reference",
    "incorrect old value",
    ".lock': File exists",
    "stale info",
];

/// Reasons that say only that writing the ref failed.
const UNEXPLAINED: [&str; 3] = ["failed to update ref", "failed to delete", "failed to lock"];

/// Judges the server's refusal of the ref `name`, from its `reason` and all else that it `said`.
pub(in crate::git) fn judge(name: &str, reason: &str, said: &str) -> WriteOutcome {
    let moved = |text: &str| MOVED.iter().any(|sign| text.contains(sign));
    let cannot_lock = format!("cannot lock ref '{name}'");
    let detail = said.lines().find(|line| line.contains(&cannot_lock));
    let words = || quote(&format!("{said}\n({reason})"));
    let unexplained = UNEXPLAINED.iter().any(|sign| reason.starts_with(sign));

    if unexplained && detail.is_none() && said.contains("packed-refs.lock': File exists") {
        // Somebody is deleting another ref. This one is unchanged, and the next try may work.
        return WriteOutcome::Unknown(RemoteError::Unreachable(words()));
    }
    let stale = match detail {
        Some(line) => moved(line),
        None => moved(reason) || (unexplained && !said.contains("Permission denied")),
    };
    WriteOutcome::Rejected(if stale { Rejection::Stale } else { Rejection::Policy(words()) })
}

/// The last lines of `said`, without credentials, control characters and git's hints.
pub(in crate::git) fn quote(said: &str) -> String {
    let said = without_credentials(said);
    let lines = said.split(['\n', '\r']).map(|line| line.trim_start_matches("remote:").trim());
    let lines: Vec<String> = lines
        .filter(|line| !line.is_empty() && !line.starts_with("hint:"))
        .map(|line| line.replace(char::is_control, " "))
        .collect();
    let text = lines.join("\n");
    match text.char_indices().nth_back(QUOTED_CHARS) {
        // The log masks only a whole secret, so no word is cut in two.
        Some((cut, _)) => {
            format!("...{}", text[cut..].trim_start_matches(|c: char| c.is_ascii_graphic()))
        }
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STALE: WriteOutcome = WriteOutcome::Rejected(Rejection::Stale);

    fn is_policy(outcome: &WriteOutcome) -> bool {
        matches!(outcome, WriteOutcome::Rejected(Rejection::Policy(_)))
    }

    #[test]
    fn a_race_lost_on_the_server_is_stale() {
        for detail in [
            "reference already exists",
            "is at 11 but expected 22",
            "unable to resolve reference 'refs/a'",
            "Unable to create '/r/refs/a.lock': File exists.",
        ] {
            let line = format!("cannot lock ref 'refs/a': {detail}");
            let said = format!("remote: error: {line}");
            assert_eq!(judge("refs/a", "failed to update ref", &said), STALE, "{detail}");
            assert_eq!(judge("refs/a", "atomic transaction failed", &said), STALE, "{detail}");
            assert_eq!(judge("refs/a", &line, ""), STALE, "{detail}");
        }
        assert_eq!(judge("refs/a", "incorrect old value provided", ""), STALE);
        assert_eq!(judge("refs/a", "failed to update ref", ""), STALE);
    }

    #[test]
    fn a_ref_that_can_never_be_written_is_not_stale() {
        for detail in [
            "'refs/a/b' exists; cannot create 'refs/a'",
            "Unable to create '/r/refs/a.lock': Permission denied",
        ] {
            let said = format!("remote: error: cannot lock ref 'refs/a': {detail}");
            assert!(is_policy(&judge("refs/a", "failed to update ref", &said)), "{detail}");
        }
    }

    #[test]
    fn the_race_of_another_ref_does_not_excuse_a_hook() {
        let said = "remote: error: cannot lock ref 'refs/ab': reference already exists";
        assert!(is_policy(&judge("refs/a", "hook declined", said)));
    }

    #[test]
    fn a_busy_server_has_decided_nothing() {
        let said = "remote: error: Unable to create '/r/packed-refs.lock': File exists.";
        assert!(matches!(judge("refs/a", "failed to delete", said), WriteOutcome::Unknown(_)));
    }

    #[test]
    fn a_quotation_is_clean_and_bounded() {
        let said = "remote: no \u{1b}[1m   \nhint: pull\n\nfatal: https://ci:s3cret@host/a\n";
        assert_eq!(quote(said), "no  [1m\nfatal: https://host/a");
        let long = quote(&format!("{}\nthe reason", "é".repeat(100_000)));
        assert!(long.ends_with("the reason") && long.chars().count() < QUOTED_CHARS + 10);
    }
}
