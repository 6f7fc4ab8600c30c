//! The commands that look after locks, runs and the ledger.

use std::net::SocketAddr;
use std::time::Duration;

use clap::{Args, Subcommand};
use dispat_core::base::duration;
use dispat_core::model::workspace::{LockRule, StoreLocation};

use super::heading;

#[derive(Debug, Default, Clone, Args)]
pub(crate) struct StoreArgs {
    /// Where named locks and runs are kept: remote, local, a folder, or the URL of a bucket or a
    /// lock server
    #[arg(long, value_name = "store", value_parser = StoreLocation::parse)]
    #[arg(help_heading = heading::MACHINES)]
    pub(crate) store: Option<StoreLocation>,
}

/// The flags of a command that reports on a store.
#[derive(Debug, Args)]
pub(crate) struct ReportArgs {
    /// Print one JSON document, and move the log to stderr
    #[arg(long, help_heading = heading::OUTPUT)]
    pub(crate) json: bool,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Debug, Subcommand)]
pub(crate) enum LockCommand {
    /// Run a command while holding a named lock
    Run(LockRunArgs),
    /// List the named locks that are held
    List(ReportArgs),
    /// Show who holds a lock, and whether that run is alive
    Status(LockStatusArgs),
    /// Remove the lock of a run that has died
    Break(LockBreakArgs),
    /// Serve locks and runs to other machines over HTTP
    Serve(LockServeArgs),
}

#[derive(Debug, Args)]
pub(crate) struct LockServeArgs {
    /// Listen here (default 127.0.0.1:7411); an address that is not loopback needs
    /// `DISPAT_STATE_TOKEN`
    #[arg(long, value_name = "ip:port")]
    pub(crate) listen: Option<SocketAddr>,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Debug, Args)]
pub(crate) struct LockRunArgs {
    /// The name of the lock; several words are joined with -
    #[arg(value_name = "key", required = true)]
    pub(crate) key: Vec<String>,
    /// The command to run, and its arguments
    #[arg(value_name = "command", last = true, required = true)]
    pub(crate) command: Vec<String>,
    /// How long the lock stays if its holder dies (default 60s)
    #[arg(long, value_name = "duration", value_parser = ttl)]
    pub(crate) ttl: Option<Duration>,
    /// If the lock is held, wait this long for it
    #[arg(long, value_name = "duration", value_parser = duration::parse)]
    pub(crate) wait: Option<Duration>,
    /// What to say if the lock is held, with `{key}`, `{actor}`, `{runId}`, `{since}` and `{runUrl}`
    #[arg(long, value_name = "text")]
    pub(crate) on_conflict: Option<String>,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Debug, Args)]
pub(crate) struct LockStatusArgs {
    /// The name of a lock; without one, the release lock
    #[arg(value_name = "key")]
    pub(crate) key: Vec<String>,
    #[command(flatten)]
    pub(crate) common: ReportArgs,
}

#[derive(Debug, Args)]
pub(crate) struct LockBreakArgs {
    /// The name of a lock; without one, the release lock
    #[arg(value_name = "key")]
    pub(crate) key: Vec<String>,
    /// The id of the holder, as `dispat lock status` shows it; required
    #[arg(long, value_name = "id")]
    pub(crate) id: String,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Debug, Subcommand)]
pub(crate) enum RunsCommand {
    /// List recent runs, the newest first
    List(ReportArgs),
    /// Show one run and its tasks
    Show(OneRunArgs),
    /// Stop a run, or free the named locks of one that has died
    Cancel(OneRunArgs),
    /// Finish the work of a run that has failed or died
    Resume(ResumeArgs),
}

#[derive(Debug, Args)]
pub(crate) struct OneRunArgs {
    /// The id of the run, or its first four or more characters
    #[arg(value_name = "id")]
    pub(crate) run: String,
    #[command(flatten)]
    pub(crate) common: ReportArgs,
}

#[derive(Debug, Args)]
pub(crate) struct ResumeArgs {
    #[command(flatten)]
    pub(crate) which: OneRunArgs,
    /// Release packages even if their files have uncommitted edits
    #[arg(long)]
    pub(crate) allow_dirty: bool,
    /// Also use this worker, through the git remote or the endpoint; may be repeated
    #[arg(long = "worker", value_name = "name[=endpoint]")]
    #[arg(help_heading = heading::MACHINES)]
    pub(crate) workers: Vec<String>,
}

#[derive(Debug, Args)]
pub(crate) struct RecoverArgs {
    /// Make the changes; you confirm that the runs and their publish commands have stopped
    #[arg(long)]
    pub(crate) yes: bool,
    /// Say that the registry has the version that is in doubt; may be repeated
    #[arg(long, value_name = "package", value_delimiter = ',')]
    pub(crate) published: Vec<String>,
    /// Say that the registry does not have that version; may be repeated
    #[arg(long, value_name = "package", value_delimiter = ',')]
    pub(crate) not_published: Vec<String>,
    /// A worker that the run was given with --worker; may be repeated
    #[arg(long = "worker", value_name = "name[=endpoint]")]
    #[arg(help_heading = heading::MACHINES)]
    pub(crate) workers: Vec<String>,
    #[command(flatten)]
    pub(crate) common: ReportArgs,
}

impl LockCommand {
    pub(super) fn keeps_stdout(&self) -> bool {
        match self {
            Self::Run(_) => true,
            Self::List(common) | Self::Status(LockStatusArgs { common, .. }) => common.json,
            Self::Break(_) | Self::Serve(_) => false,
        }
    }

    /// Whether it is about the release lock, which only a configuration can say where to find.
    pub(crate) fn is_of_releases(&self) -> bool {
        matches!(self, Self::Status(LockStatusArgs { key, .. }) | Self::Break(LockBreakArgs { key, .. }) if key.is_empty())
    }
}

impl RunsCommand {
    pub(crate) fn common(&self) -> &ReportArgs {
        match self {
            Self::List(common) => common,
            Self::Show(which) | Self::Cancel(which) | Self::Resume(ResumeArgs { which, .. }) => {
                &which.common
            }
        }
    }
}

fn ttl(text: &str) -> Result<Duration, String> {
    Ok(LockRule::check_ttl(duration::parse(text).map_err(|error| error.to_string())?)?)
}
