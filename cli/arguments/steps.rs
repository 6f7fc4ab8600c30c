//! The commands that make one record of a release now.

use clap::{Args, Subcommand};
use dispat_core::base::{RemoteName, RepoPath, TagName, is_valid_ref_name};
use dispat_core::config;
use dispat_core::protocols::lock::lock_ref;

use super::manifests::non_empty;
use super::{SweepArgs, heading};

#[derive(Debug, Subcommand)]
pub(crate) enum StepCommand {
    /// Write the changelog entries of the planned versions
    Changelog(ChangelogArgs),
    /// Make the release commit of each changed package, and tag and push if asked
    Commit(CommitArgs),
    /// Create the releases of the planned versions on the forge, such as GitHub
    Github(GithubArgs),
}

#[derive(Debug, Args)]
pub(crate) struct ChangelogArgs {
    #[command(flatten)]
    pub(crate) sweep: SweepArgs,
    /// The changelog, relative to each package
    #[arg(long, short, value_name = "path", value_parser = non_empty)]
    #[arg(help_heading = heading::CHANGELOG)]
    pub(crate) file: Option<String>,
    /// The first line of the file
    #[arg(long, value_name = "line", help_heading = heading::CHANGELOG)]
    pub(crate) file_title: Option<String>,
    /// The format of the date, as in changelog.dateFormat
    #[arg(long, value_name = "layout", value_parser = non_empty)]
    #[arg(help_heading = heading::CHANGELOG)]
    pub(crate) date_format: Option<String>,
    /// A name for the release; variables such as $NAME are expanded
    #[arg(long, value_name = "text", help_heading = heading::CHANGELOG)]
    pub(crate) release_name: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct CommitArgs {
    #[command(flatten)]
    pub(crate) sweep: SweepArgs,
    /// Also make the release tag and its aliases
    #[arg(long, help_heading = heading::TAGGING)]
    pub(crate) tag: bool,
    /// Push the branch and those tags, unless a package has failed
    #[arg(long, help_heading = heading::TAGGING)]
    pub(crate) push: bool,
    /// Never replace a tag, here or on the remote
    #[arg(long, help_heading = heading::TAGGING)]
    pub(crate) no_force: bool,
    /// The name of the release tag, if there is one package
    #[arg(long, value_name = "name", value_parser = tag_name)]
    #[arg(help_heading = heading::TAGGING)]
    pub(crate) tag_name: Option<TagName>,
    /// The commit message, which may use {tags} and {packages}
    #[arg(long, value_name = "text", value_parser = non_empty)]
    pub(crate) message_format: Option<String>,
    /// Also commit these paths, in place of commit.include; repeat it, or use commas
    #[arg(long, value_name = "path", value_delimiter = ',', value_parser = config::path_below_root)]
    pub(crate) include: Vec<RepoPath>,
    /// The author's name
    #[arg(long, value_name = "name", value_parser = non_empty)]
    pub(crate) name: Option<String>,
    /// The author's email address
    #[arg(long, value_name = "address", value_parser = non_empty)]
    pub(crate) email: Option<String>,
    /// The remote to push to
    #[arg(long, value_name = "remote", value_parser = remote)]
    #[arg(help_heading = heading::TAGGING)]
    pub(crate) remote: Option<RemoteName>,
}

#[derive(Debug, Args)]
pub(crate) struct GithubArgs {
    #[command(flatten)]
    pub(crate) sweep: SweepArgs,
    /// The user or organization that owns the repository
    #[arg(long, value_name = "name", value_parser = non_empty)]
    #[arg(help_heading = heading::FORGE)]
    pub(crate) owner: Option<String>,
    /// The name of the repository
    #[arg(long, value_name = "name", value_parser = non_empty)]
    #[arg(help_heading = heading::FORGE)]
    pub(crate) repo: Option<String>,
    /// The URL of the forge's API
    #[arg(long, value_name = "url", help_heading = heading::FORGE)]
    pub(crate) api_url: Option<String>,
    /// The variable that holds the token
    #[arg(long, value_name = "name", value_parser = non_empty)]
    #[arg(help_heading = heading::FORGE)]
    pub(crate) token_env: Option<String>,
    /// The title of the release; variables such as $NAME are expanded
    #[arg(long, value_name = "text")]
    pub(crate) release_name: Option<String>,
    /// Where the forge puts the tag if it does not have it: a commit or a branch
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
