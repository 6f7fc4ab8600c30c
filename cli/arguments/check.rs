//! The command that checks commit messages.
//!
//! `run` ignores none of its flags, so a line that names a message never starts a script called `check`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;

use super::heading;

#[derive(Debug, Args)]
pub(crate) struct CheckArgs {
    /// A range such as origin/main..HEAD, or one commit. Beside a message, the range supplies the
    /// changed files, as if it were squashed
    #[arg(value_name = "revisions")]
    pub(crate) revisions: Option<Revisions>,
    /// Check this text, such as the title of a pull request
    #[arg(long, short, value_name = "text", help_heading = heading::MESSAGE)]
    pub(crate) message: Option<OsString>,
    /// Check the message in this file, without git's comments; - is stdin
    #[arg(long, short = 'F', value_name = "file", help_heading = heading::MESSAGE)]
    pub(crate) message_file: Option<PathBuf>,
    /// Print the result as one JSON document
    #[arg(long, help_heading = heading::OUTPUT)]
    pub(crate) json: bool,
}

/// The commits that the command line names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Revisions {
    One(String),
    Range { base: String, tip: String },
}

impl FromStr for Revisions {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // As in git, an end that is left out is `HEAD`.
        let or_head = |end: &str| if end.is_empty() { "HEAD" } else { end }.to_owned();
        match text.split_once("..") {
            _ if text.is_empty() => Err("it must not be empty"),
            None => Ok(Self::One(text.into())),
            Some(("", "")) => Err("name at least one end of the range, as in origin/main..HEAD"),
            Some((_, tip)) if tip.starts_with('.') => {
                Err("write the range with two dots, as in origin/main..HEAD")
            }
            Some((base, tip)) => Ok(Self::Range { base: or_head(base), tip: or_head(tip) }),
        }
    }
}

impl CheckArgs {
    /// What is wrong with the arguments taken together, if anything is.
    pub(super) fn mistake(&self) -> Option<&'static str> {
        let has_message = self.message.is_some() || self.message_file.is_some();
        match &self.revisions {
            _ if self.message.is_some() && self.message_file.is_some() => {
                Some("give either --message or --message-file")
            }
            None if !has_message => Some(
                "dispat check needs a range such as origin/main..HEAD, --message or --message-file",
            ),
            Some(Revisions::One(_)) if has_message => Some(
                "a message takes its files from a range such as origin/main..HEAD, not from one commit",
            ),
            _ => None,
        }
    }
}
