//! The commands that make one record of a release now.

use clap::{Args, Subcommand};
use dispat_core::base::{RemoteName, RepoPath, TagName, is_valid_ref_name};
use dispat_core::config;
use dispat_core::protocols::lock::lock_ref;

use super::SweepArgs;
use super::manifests::non_empty;

#[derive(Debug, Subcommand)]
pub(crate) enum StepCommand {
    /// Write the changelog entries of the planned versions now
    Changelog(ChangelogArgs),
    /// Commit each package that is due now, and tag and push on request
    Commit(CommitArgs),
    /// Make the releases of the planned versions on the forge now
    Github(GithubArgs),
}

#[derive(Debug, Args)]
pub(crate) struct ChangelogArgs {
    #[command(flatten)]
    pub(crate) sweep: SweepArgs,
    /// The changelog, relative to each package
    #[arg(long, short, value_name = "path", value_parser = non_empty)]
    pub(crate) file: Option<String>,
    /// The first line of the file
    #[arg(long, value_name = "line")]
    pub(crate) file_title: Option<String>,
    /// The form of the date, like changelog.dateFormat
    #[arg(long, value_name = "layout", value_parser = non_empty)]
    pub(crate) date_format: Option<String>,
    /// A name for the release, in which $NAME is expanded
    #[arg(long, value_name = "text")]
    pub(crate) release_name: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct CommitArgs {
    #[command(flatten)]
    pub(crate) sweep: SweepArgs,
    /// Write the release tag and its aliases too
    #[arg(long)]
    pub(crate) tag: bool,
    /// Push the branch and those tags, unless a package has failed
    #[arg(long)]
    pub(crate) push: bool,
    /// Replace no tag, here or on the remote
    #[arg(long)]
    pub(crate) no_force: bool,
    /// The name of the release tag, for one package
    #[arg(long, value_name = "name", value_parser = tag_name)]
    pub(crate) tag_name: Option<TagName>,
    /// The message, with {tags} and {packages}
    #[arg(long, value_name = "text", value_parser = non_empty)]
    pub(crate) message_format: Option<String>,
    /// Commit these paths too, in place of commit.include; may be repeated or list several with commas
    #[arg(long, value_name = "path", value_delimiter = ',', value_parser = config::path_below_root)]
    pub(crate) include: Vec<RepoPath>,
    /// The author's name
    #[arg(long, value_name = "name", value_parser = non_empty)]
    pub(crate) name: Option<String>,
    /// The author's address
    #[arg(long, value_name = "address", value_parser = non_empty)]
    pub(crate) email: Option<String>,
    /// The remote to push to
    #[arg(long, value_name = "remote", value_parser = remote)]
    pub(crate) remote: Option<RemoteName>,
}

#[derive(Debug, Args)]
pub(crate) struct GithubArgs {
    #[command(flatten)]
    pub(crate) sweep: SweepArgs,
    /// Whose repository it is
    #[arg(long, value_name = "name", value_parser = non_empty)]
    pub(crate) owner: Option<String>,
    /// The name of the repository
    #[arg(long, value_name = "name", value_parser = non_empty)]
    pub(crate) repo: Option<String>,
    /// The root of the API
    #[arg(long, value_name = "url")]
    pub(crate) api_url: Option<String>,
    /// The variable that holds the token
    #[arg(long, value_name = "name", value_parser = non_empty)]
    pub(crate) token_env: Option<String>,
    /// The title of the release, in which $NAME is expanded
    #[arg(long, value_name = "text")]
    pub(crate) release_name: Option<String>,
    /// The commit or branch on which the forge puts a tag that it lacks
    #[arg(long, value_name = "rev", value_parser = non_empty)]
    pub(crate) target: Option<String>,
}

impl StepCommand {
    pub(crate) fn sweep(&self) -> &SweepArgs {
        match self {
            Self::Changelog(args) => &args.sweep,
            Self::Commit(args) => &args.sweep,
            Self::Github(args) => &args.sweep,
        }
    }

    /// What is wrong with a value that clap must not quote, since it may hold a secret.
    pub(super) fn mistake(&self) -> Option<String> {
        let Self::Github(GithubArgs { api_url: Some(url), .. }) = self else { return None };
        config::check_web_address(url).err().map(|fault| format!("--api-url {fault}"))
    }
}

fn tag_name(text: &str) -> Result<TagName, &'static str> {
    match TagName::new(text) {
        _ if !is_valid_ref_name(text) => Err("git takes no such name for a tag"),
        tag if tag.to_ref() == lock_ref() => Err("that is the tag of the release lock"),
        tag => Ok(tag),
    }
}

fn remote(text: &str) -> Result<RemoteName, &'static str> {
    if text.starts_with('-') {
        return Err("it must not start with a dash");
    }
    non_empty(text).map(RemoteName::new)
}
