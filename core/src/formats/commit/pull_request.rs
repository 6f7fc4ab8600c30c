//! The pull request that a forge names in the message of a squash or a merge.

use std::fmt;

/// A reference to a pull request, as the forge wrote it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PullRequest {
    /// `#12`. On GitLab this is an issue.
    Hash(u64),
    /// `!12`: that of GitLab, and of Gitea when its issues are kept elsewhere.
    Bang(u64),
}

impl PullRequest {
    /// The one that `message` came through.
    ///
    /// ```
    /// # use dispat_core::formats::commit::PullRequest;
    /// assert_eq!(PullRequest::of("fix: keep the focus (#12)"), Some(PullRequest::Hash(12)));
    /// assert_eq!(PullRequest::of("fix: keep the focus\n\nSee #12."), None);
    /// ```
    pub fn of(message: &str) -> Option<Self> {
        let title = message.lines().next()?.trim_end();
        let gitlab = || {
            let line =
                message.lines().rev().find_map(|it| it.strip_prefix("See merge request "))?;
            Self::parse(line[line.rfind('!')?..].trim_end())
        };
        let github = || Self::parse(title.strip_prefix("Merge pull request ")?.split(' ').next()?);
        let gitea = || {
            let (_, after_title) =
                title.strip_prefix("Merge pull request '")?.rsplit_once("' (")?;
            Self::parse(after_title.split_once(')')?.0)
        };
        let squash = || Self::parse(title.strip_suffix(')')?.rsplit_once(" (")?.1);
        gitlab().or_else(github).or_else(gitea).or_else(squash)
    }

    fn parse(text: &str) -> Option<Self> {
        let (mark, digits) = text.split_at_checked(1)?;
        let number = digits.parse().ok().filter(|_| !digits.starts_with('+'))?;
        match mark {
            "#" => Some(Self::Hash(number)),
            "!" => Some(Self::Bang(number)),
            _ => None,
        }
    }
}

impl fmt::Display for PullRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hash(number) => write!(f, "#{number}"),
            Self::Bang(number) => write!(f, "!{number}"),
        }
    }
}
