//! How a revert names what it undoes, apart from the `Reverts` footer.

use super::lines::lines;
use super::subject::{self, Title};
use super::value::is_sha;

/// What a unit says that it undoes, in the words of git or of a forge.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Revert {
    /// The hashes after `This reverts commit`.
    pub hashes: Vec<String>,
    /// The title of the target, by which it is found when no hash does.
    pub title: Option<Title>,
    /// The pull request of the target.
    pub request: Option<u64>,
    /// Whether git wrote the header, so that its scope is only quoted from the target.
    pub has_git_header: bool,
}

impl Revert {
    /// Reads a unit whose header says that it is a revert.
    pub(super) fn of_header(line: &str, description: &str, below: &str) -> Self {
        let (title, _) = Title::read(line);
        let quoted = subject::quoted_by_revert(description).map(|(_, quoted)| quoted);
        let unquoted = || lines(below).filter(|line| !line.is_quoted).map(|line| line.text);
        let in_title = || subject::split_request_number(quoted?).1;
        Self {
            hashes: unquoted().filter_map(hash_in).map(|(hash, _)| hash.to_owned()).collect(),
            title: title.reverts.checked_sub(1).map(|reverts| Title { reverts, ..title }),
            request: unquoted().find_map(request_in).or_else(in_title),
            has_git_header: quoted.is_some(),
        }
    }

    /// Reads a unit whose author has replaced git's header and kept its sentence.
    ///
    /// Further down, the sentence may come from one of several squashed commits.
    pub(super) fn of_body(below: &str) -> Option<Self> {
        let (hash, rest) = hash_in(below.trim_start_matches('\n').lines().next()?)?;
        let is_untouched = matches!(rest, "" | "." | ", reversing") || rest.starts_with(" (");
        is_untouched.then(|| Self { hashes: vec![hash.to_owned()], ..Self::default() })
    }
}

/// The hash in git's sentence, and what follows it.
fn hash_in(line: &str) -> Option<(&str, &str)> {
    let rest = line.strip_prefix("This reverts commit ")?;
    let end = rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len());
    Some(rest.split_at(end)).filter(|(hash, _)| is_sha(hash))
}

/// The number in GitHub's `Reverts owner/repo#12`.
fn request_in(line: &str) -> Option<u64> {
    let rest = line.strip_prefix("Reverts")?.trim_start_matches([':', ' ']);
    let (repository, number) = rest.split_once('#')?;
    let digits = number.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok().filter(|_| !repository.contains(' '))
}
