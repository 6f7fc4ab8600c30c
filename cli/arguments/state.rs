//! The commands that look after locks, runs and the ledger.

use std::net::SocketAddr;
use std::time::Duration;

use clap::{Args, Subcommand};
use dispat_core::base::duration;
use dispat_core::model::workspace::{LockRule, StoreLocation};

#[derive(Debug, Default, Clone, Args)]
pub(crate) struct StoreArgs {
    /// Keep named locks and runs here: remote, local, a folder, or the URL of a bucket or a lock server
    #[arg(long, value_name = "store", value_parser = StoreLocation::parse)]
    pub(crate) store: Option<StoreLocation>,
}

/// The flags of a command that reports on a store.
#[derive(Debug, Args)]
pub(crate) struct ReportArgs {
    /// Print one JSON document, and move the log to stderr
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Debug, Subcommand)]
pub(crate) enum LockCommand {
    /// Run a command while holding a named lock, whose key is its parts joined with -
    Run(LockRunArgs),
    /// List the named locks that are held
    List(ReportArgs),
    /// Show who holds the release lock or a named lock, and whether that run is alive
    Status(LockStatusArgs),
    /// Remove the lock of a run that has died, and no other
    Break(LockBreakArgs),
    /// Offer a store to other machines over HTTP
    Serve(LockServeArgs),
}

#[derive(Debug, Args)]
pub(crate) struct LockServeArgs {
    /// Listen here; 127.0.0.1:7411 by default, and beyond loopback only with a token
    #[arg(long, value_name = "ip:port")]
    pub(crate) listen: Option<SocketAddr>,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Debug, Args)]
pub(crate) struct LockRunArgs {
    #[arg(value_name = "key", required = true)]
    pub(crate) key: Vec<String>,
    #[arg(value_name = "command", last = true, required = true)]
    pub(crate) command: Vec<String>,
    /// How long the lock outlasts a holder that has died; 60s by default
    #[arg(long, value_name = "duration", value_parser = ttl)]
    pub(crate) ttl: Option<Duration>,
    /// Wait this long for the lock, and do not fail at once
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
    #[arg(value_name = "key")]
    pub(crate) key: Vec<String>,
    #[command(flatten)]
    pub(crate) common: ReportArgs,
}

#[derive(Debug, Args)]
pub(crate) struct LockBreakArgs {
    #[arg(value_name = "key")]
    pub(crate) key: Vec<String>,
    /// The attempt or the run that holds the lock, as `dispat lock status` shows it; required
    #[arg(long, value_name = "id")]
    pub(crate) id: String,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Debug, Subcommand)]
pub(crate) enum RunsCommand {
    /// List the runs that the stores have a record of, the newest first
    List(ReportArgs),
    /// Show one run and its tasks
    Show(OneRunArgs),
    /// Stop a run, or close the record of a dead one and free its named locks
    Cancel(OneRunArgs),
    /// Do what a run that has ended or died has left undone
    Resume(ResumeArgs),
}

#[derive(Debug, Args)]
pub(crate) struct OneRunArgs {
    #[arg(value_name = "id")]
    pub(crate) run: String,
    #[command(flatten)]
    pub(crate) common: ReportArgs,
}

#[derive(Debug, Args)]
pub(crate) struct ResumeArgs {
    #[command(flatten)]
    pub(crate) which: OneRunArgs,
    /// Release packages whose tracked files have uncommitted edits
    #[arg(long)]
    pub(crate) allow_dirty: bool,
    /// Use this worker too; without an endpoint its mailbox is the release remote; may be repeated
    #[arg(long = "worker", value_name = "name[=endpoint]")]
    pub(crate) workers: Vec<String>,
}

#[derive(Debug, Args)]
pub(crate) struct RecoverArgs {
    /// Carry it out: your word that the runs it names, and their publishers, have stopped
    #[arg(long)]
    pub(crate) yes: bool,
    /// The registry has the open version of this package; may be repeated
    #[arg(long, value_name = "package", value_delimiter = ',')]
    pub(crate) published: Vec<String>,
    /// The registry does not have the open version of this package; may be repeated
    #[arg(long, value_name = "package", value_delimiter = ',')]
    pub(crate) not_published: Vec<String>,
    /// Look in this worker's mailbox too, as the run did; may be repeated
    #[arg(long = "worker", value_name = "name[=endpoint]")]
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
