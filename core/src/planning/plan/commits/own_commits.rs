//! Tells the commits that dispat makes itself.
//!
//! They change files in the packages. If they counted, each release would call for another.

use super::names::Names;
use crate::model::history::Commit;
use crate::model::proposal::is_proposal_message;
use crate::model::workspace::CommitSettings;

const TAGS: &str = "{tags}";
const PACKAGES: &str = "{packages}";

/// Whether `commit` has the message of a release in `format` or in the default one, or that of the
/// merge which a release makes when the branch has moved.
pub(crate) fn is_own(commit: &Commit, format: &str, names: &Names) -> bool {
    let Ok(message) = str::from_utf8(&commit.message) else { return false };
    if commit.parents.len() > 1 {
        return is_own_merge(message);
    }
    [format, CommitSettings::MESSAGE_FORMAT].iter().any(|it| fits(message, it.trim(), names))
}

/// Whether `commit` has come of a proposal. The forge may have put the notes in its message, and
/// nothing that those say is meant for the planner.
pub(crate) fn is_of_proposal(commit: &Commit) -> bool {
    let message = str::from_utf8(&commit.message);
    message.is_ok_and(|message| is_proposal_message(message, commit.parents.len() > 1))
}

fn is_own_merge(message: &str) -> bool {
    let is_hash = |text: &str| text.len() >= 7 && text.bytes().all(|b| b.is_ascii_hexdigit());
    let hashes = message.lines().next().and_then(|line| {
        let rest = line.strip_prefix("chore")?;
        rest.trim_start_matches("(release)").strip_prefix(": merge ")?.split_once(" into ")
    });
    hashes.is_some_and(|(ours, theirs)| is_hash(ours) && is_hash(theirs))
}

/// A placeholder fits only a list of tags or of packages, or `fix: {tags}` would fit every fix.
/// Further lines may follow, since hooks add trailers.
fn fits(message: &str, format: &str, names: &Names) -> bool {
    let (text, mut next) = cut(format);
    let Some(mut rest) = message.strip_prefix(text) else { return false };
    while let Some((placeholder, format)) = next {
        let (text, after) = cut(format);
        let line_end = rest.find('\n').unwrap_or(rest.len());
        let end = if text.is_empty() { Some(line_end) } else { rest.find(text) };
        let Some(end) = end else { return false };
        let mut items = rest[..end].split(", ");
        let is_list = if placeholder == TAGS {
            items.all(holds_version)
        } else {
            items.all(|name| names.package(name).is_some())
        };
        if !is_list {
            return false;
        }
        rest = &rest[end + text.len()..];
        next = after;
    }
    !format.is_empty() && (rest.is_empty() || rest.starts_with('\n'))
}

/// The text before the first placeholder, and that placeholder with all that follows it.
fn cut(format: &str) -> (&str, Option<(&'static str, &str)>) {
    let found = [TAGS, PACKAGES].into_iter().filter_map(|it| Some((format.find(it)?, it))).min();
    found.map_or((format, None), |(at, it)| (&format[..at], Some((it, &format[at + it.len()..]))))
}

/// Whether `word` has `1.2.3` in it.
fn holds_version(word: &str) -> bool {
    let mut runs = word.split(|c: char| !c.is_ascii_digit() && c != '.');
    !word.contains(char::is_whitespace)
        && runs.any(|run| run.split('.').filter(|number| !number.is_empty()).count() >= 3)
}
