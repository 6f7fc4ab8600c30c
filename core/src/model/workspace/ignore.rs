//! The changes that do not count, as patterns that mean what they do in a `.gitignore`.

use gix_glob::pattern::Case;
use gix_glob::{Pattern, wildmatch};

use crate::base::RepoPath;

/// The ignore patterns of one level.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct IgnoreLayer {
    /// The folder that the patterns are relative to.
    pub base: RepoPath,
    /// The patterns. The last one that matches decides.
    pub patterns: Vec<IgnorePattern>,
}

/// One line of a `.dispatignore`, or one item of `ignore`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IgnorePattern(Pattern);

impl IgnorePattern {
    /// The pattern that `line` holds, unless it is blank or a comment.
    ///
    /// Git would match nothing with an indented line or with a leading `./`. Here the first is trimmed
    /// and the second is a leading `/`.
    pub fn parse(line: &str) -> Result<Option<Self>, String> {
        let mut text = line.trim().to_owned();
        if text.is_empty() || text.starts_with('#') {
            return Ok(None);
        }
        let backslashes = text.len() - text.trim_end_matches('\\').len();
        if backslashes % 2 == 1 && line.ends_with(' ') {
            text.push(' ');
        }
        let (negation, glob) = text.split_at(usize::from(text.starts_with('!')));
        if glob.is_empty() {
            return Err("pattern \"!\" re-includes nothing".into());
        }
        let glob = if glob.starts_with("./") { &glob[1..] } else { glob };
        match Pattern::from_bytes(format!("{negation}{glob}").as_bytes()) {
            Some(pattern) if !glob.trim_matches('/').is_empty() => Ok(Some(Self(pattern))),
            _ => Err(format!("pattern {text:?} names nothing")),
        }
    }

    /// Whether it can match only below the folder that it is relative to.
    pub(crate) fn has_folders(&self) -> bool {
        let glob = &self.0.text[..];
        glob.strip_prefix(b"**/").unwrap_or(glob).contains(&b'/')
    }

    /// Whether the last of `patterns` that matches `path` leaves it out, if any does match.
    pub(crate) fn decide(patterns: &[Self], path: &str, is_folder: bool) -> Option<bool> {
        let name_start = path.rfind('/').map(|slash| slash + 1);
        let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
        let is_dir = Some(is_folder);
        let Self(decisive) = patterns.iter().rfind(|Self(it)| {
            it.matches_repo_relative_path(path.into(), name_start, is_dir, Case::Sensitive, mode)
        })?;
        Some(!decisive.is_negative())
    }
}
