//! The messages from which a fleet reads back what each release has included.
//!
//! A commit that names a tag in the form of a release message vouches for the pins that it has. A
//! release that is recorded by a later run cannot rely on those, and spells its revisions out.

use crate::base::{PackageName, RepositoryName, TagName, glob};
use crate::model::workspace::{CommitSettings, RepositoryId, Workspace};

/// The words of `message` that stand where its form has the tags. A message of another form has none.
///
/// The default form always counts, so that choosing one of your own does not disown the past.
pub(crate) fn named_tags<'m>(message: &'m str, format: &str) -> Vec<&'m str> {
    let named = |format: &str| {
        let (before, after) = format.trim().split_once("{tags}")?;
        let pattern =
            format!("{before}*{after}*").replace("{packages}", "*").replace("{tags}", "*");
        let is_gap = |c: char| c.is_whitespace() || c == ',';
        let (opening, closing) = (before.rsplit(is_gap).next()?, after.split(is_gap).next()?);
        let bare = |word: &'m str| {
            let word = word.strip_prefix(opening).unwrap_or(word);
            word.strip_suffix(closing).unwrap_or(word)
        };
        glob::matches(&pattern, message).then(|| message.split(is_gap).map(bare).collect())
    };
    named(format).or_else(|| named(CommitSettings::MESSAGE_FORMAT)).unwrap_or_default()
}

/// The start of the line that ends in the revision of `repository` which a release has included.
pub(crate) fn inclusion(
    package: &PackageName,
    tag: &TagName,
    repository: &RepositoryName,
) -> String {
    format!("{tag} of {package} includes {repository} at ")
}

/// Whether dispat would give this message to a release commit in repository `id`.
pub(crate) fn is_release_message(workspace: &Workspace, id: RepositoryId, message: &str) -> bool {
    let format = workspace[id].commit.message_format.trim();
    if format.contains("{tags}") {
        let is_release_tag = |word: &&str| workspace.released_by(id, &(*word).into()).is_some();
        return named_tags(message, format).iter().any(is_release_tag);
    }
    format != "{packages}" && glob::matches(&format.replace("{packages}", "*"), message.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_release_message_names_tags() {
        let names = |message, format, tag| named_tags(message, format).contains(&tag);
        assert!(names("chore(release): a@1.0.0, @b/c@2.0.0\n", "ship {tags}", "@b/c@2.0.0"));
        assert!(names(
            "ship a (a@1.0.0) [skip ci]\n\nmore",
            "ship {packages} ({tags}) [skip ci]",
            "a@1.0.0"
        ));
        assert!(!names("chore(release): a@1.0.0-rc.1", "ship {tags}", "a@1.0.0"));
        assert!(!names("build: move to a@1.0.0", "ship {tags}", "a@1.0.0"));
    }
}
