//! The command line, as types. Their doc comments are the help and the manual's page of commands.

mod help;
pub(crate) mod manifests;
mod parse;
mod scan;
pub(crate) mod scripting;
pub(crate) mod state;
pub(crate) mod steps;

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Args, CommandFactory, Parser, Subcommand, ValueEnum};
use dispat_core::base::duration;
use dispat_core::planning::selection::Terms;
use dispat_core::planning::verdict::PlanRequirements;
use dispat_core::runtime::turns;

pub(crate) use parse::{Parsed, Request, parse};
use state::{LockCommand, RecoverArgs, RunsCommand, StoreArgs};

/// Releases the packages of a monorepo from its conventional commits
#[derive(Debug, Parser)]
#[command(name = "dispat", args_override_self = true)]
#[command(disable_help_flag = true, disable_help_subcommand = true)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) global: Global,
    #[command(subcommand)]
    pub(crate) command: Command,
}

/// The flags of every command.
#[derive(Debug, Args)]
pub(crate) struct Global {
    /// The folder where the search for a configuration starts, and that selects packages
    #[arg(long, value_name = "dir", default_value = ".")]
    pub(crate) root: PathBuf,
    /// Read this configuration file, relative to --root, and search for none
    #[arg(long, value_name = "file")]
    pub(crate) config: Option<PathBuf>,
    /// Read variables from this file instead of .env; may be repeated
    #[arg(long = "env-file", value_name = "file")]
    pub(crate) env_files: Vec<PathBuf>,
    /// Slots for builds and for publishes; 0 is one for each processor
    #[arg(long, value_name = "n[,n]", value_delimiter = ',')]
    pub(crate) concurrency: Vec<i64>,
    /// One of trace, debug, info, warn and error
    #[arg(long, value_name = "level")]
    pub(crate) log_level: Option<String>,
    /// Either pretty or json
    #[arg(long, value_name = "format")]
    pub(crate) log_format: Option<String>,
    /// Hide what the commit grammar has to say; =false overrides parser.quiet
    #[arg(long, action = ArgAction::SetTrue, default_value = None)]
    pub(crate) quiet_parser: Option<bool>,
    /// Release the submodules as repositories of their own; =false leaves this repository alone
    #[arg(long, action = ArgAction::SetTrue, default_value = None)]
    pub(crate) polyrepo: Option<bool>,
    /// Import the root file of a submodule, relative to the root; may be repeated
    #[arg(long, value_name = "file")]
    pub(crate) configs: Vec<PathBuf>,
    /// Print the version
    #[arg(long)]
    version: bool,
    /// Print help
    #[arg(long, short)]
    help: bool,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Plan, build, publish and record a release (the default)
    Release(ReleaseArgs),
    /// Open or update the pull request that a release waits for under review: true
    Propose(ProposeArgs),
    /// Show what a release would do, without a script, a write or the network
    Status(StatusArgs),
    /// Print the release notes of the pending changes
    Preview(PreviewArgs),
    /// Run a script in the changed packages, providers first
    Run(RunArgs),
    #[command(flatten)]
    Scripting(scripting::Scripting),
    #[command(flatten)]
    Step(steps::StepCommand),
    #[command(flatten)]
    Manifests(manifests::ManifestCommand),
    /// Run the tasks that an orchestrator puts in a mailbox
    Worker(WorkerArgs),
    /// Write a first configuration file
    Init(InitArgs),
    /// Hold a named lock around a command, or look after the locks
    #[command(subcommand)]
    Lock(LockCommand),
    /// Look at runs, cancel one or resume one
    #[command(subcommand)]
    Runs(RunsCommand),
    /// Clear up after a release that has died
    Recover(RecoverArgs),
    /// Try all that a release needs, without releasing
    Doctor(DoctorArgs),
    /// Print the settings that are in force for a package, those of its preset included
    Config {
        #[arg(value_name = "package")]
        package: String,
    },
    /// Say what a code means and what to do about it
    Explain {
        #[arg(value_name = "code")]
        code: String,
    },
    /// Print the completions for bash, elvish, fish, powershell or zsh
    Completions {
        #[arg(value_name = "shell")]
        shell: clap_complete::Shell,
    },
    /// Print the JSON Schema of the configuration, for an editor
    Schema,
}

/// The flags that select packages.
#[derive(Debug, Default, Args)]
pub(crate) struct SelectionArgs {
    /// Select packages by name or glob; may be repeated or list several with commas
    #[arg(long = "package", short = 'p', value_name = "name", value_delimiter = ',')]
    pub(crate) packages: Vec<String>,
    /// Select the packages of spaces, likewise
    #[arg(long = "space", short = 's', value_name = "name", value_delimiter = ',')]
    pub(crate) spaces: Vec<String>,
    /// Select the members of versioning groups, likewise
    #[arg(long = "group", short = 'g', value_name = "name", value_delimiter = ',')]
    pub(crate) groups: Vec<String>,
}

/// The flags that say which packages get a turn.
#[derive(Debug, Args)]
pub(crate) struct SweepArgs {
    #[command(flatten)]
    pub(crate) selection: SelectionArgs,
    /// Cover the packages that the commits after this revision address; `all` covers every one
    #[arg(long, value_name = "rev")]
    pub(crate) since: Option<String>,
    /// Also cover whatever depends on a covered package
    #[arg(long)]
    pub(crate) consumers: bool,
    /// What becomes of the consumers of a package that failed: skip (the default) or continue
    #[arg(long, value_name = "policy", default_value = "skip")]
    pub(crate) on_error: OnError,
}

#[derive(Debug, Default, Args)]
pub(crate) struct ReleaseArgs {
    #[command(flatten)]
    pub(crate) plan: PlanArgs,
    /// Release packages whose tracked files have uncommitted edits
    #[arg(long)]
    pub(crate) allow_dirty: bool,
    /// Write the versions, build and pack; show the diff and the tags, then put the files back
    #[arg(long, conflicts_with_all = ["wait", "trace"])]
    pub(crate) dry_run: bool,
    /// Whether the command line names no command.
    #[arg(skip)]
    pub(crate) is_implied: bool,
    /// Wait this long for another release to end, then take up its records
    #[arg(long, value_name = "duration", value_parser = duration::parse)]
    pub(crate) wait: Option<Duration>,
    /// Write the timeline of the run to this file, in the Chrome trace format
    #[arg(long, value_name = "file")]
    pub(crate) trace: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Debug, Args)]
pub(crate) struct ProposeArgs {
    #[command(flatten)]
    pub(crate) selection: SelectionArgs,
    /// Refuse a selection that withholds a package or splits a versioning group
    #[arg(long)]
    pub(crate) strict: bool,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

/// The flags that shape a plan.
#[derive(Debug, Default, Args)]
pub(crate) struct PlanArgs {
    #[command(flatten)]
    pub(crate) selection: SelectionArgs,
    /// Refuse a selection that withholds a package or splits a versioning group
    #[arg(long)]
    pub(crate) strict: bool,
    /// Exit with 3 if no package is due
    #[arg(long)]
    pub(crate) require_release: bool,
    /// Use this worker too; without an endpoint its mailbox is the release remote; may be repeated
    #[arg(long = "worker", value_name = "name[=endpoint]")]
    pub(crate) workers: Vec<String>,
}

#[derive(Debug, Args)]
pub(crate) struct StatusArgs {
    #[command(flatten)]
    pub(crate) plan: PlanArgs,
    /// Print the plan as one JSON document, and move the log to stderr
    #[arg(long)]
    pub(crate) json: bool,
    /// Draw the plan for mermaid or dot, and move the log to stderr
    #[arg(long, value_name = "language", conflicts_with = "json")]
    pub(crate) graph: Option<GraphLanguage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum GraphLanguage {
    Mermaid,
    Dot,
}

#[derive(Debug, Args)]
pub(crate) struct DoctorArgs {
    /// Probe this worker too; without an endpoint its mailbox is the release remote; may be repeated
    #[arg(long = "worker", value_name = "name[=endpoint]")]
    pub(crate) workers: Vec<String>,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Debug, Args)]
pub(crate) struct PreviewArgs {
    #[command(flatten)]
    pub(crate) selection: SelectionArgs,
    /// Show the changelog entry, or why there would be none
    #[arg(long)]
    pub(crate) changelog: bool,
    /// Show the notes in the format of a GitHub release, or why there would be none
    #[arg(long)]
    pub(crate) github: bool,
}

#[derive(Debug, Args)]
pub(crate) struct RunArgs {
    #[arg(value_name = "script")]
    pub(crate) script: String,
    #[arg(value_name = "args", last = true)]
    pub(crate) arguments: Vec<String>,
    #[command(flatten)]
    pub(crate) sweep: SweepArgs,
    /// Write the timeline of the run to this file, in the Chrome trace format
    #[arg(long, value_name = "file")]
    pub(crate) trace: Option<PathBuf>,
    /// Use this worker too; without an endpoint its mailbox is the release remote; may be repeated
    #[arg(long = "worker", value_name = "name[=endpoint]")]
    pub(crate) workers: Vec<String>,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Debug, Args)]
pub(crate) struct WorkerArgs {
    /// Keep the cache, the checkouts and the record of taken work here, not in the user's cache folder
    #[arg(long, value_name = "dir")]
    pub(crate) state_dir: Option<PathBuf>,
    /// End after this long without work; 0 (the default) serves until a signal
    #[arg(long, value_name = "seconds", default_value = "0")]
    pub(crate) idle_timeout: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum OnError {
    Skip,
    Continue,
}

#[derive(Debug, Args)]
pub(crate) struct InitArgs {
    /// One of json (the default), yaml and toml
    #[arg(long, value_name = "format", default_value = "json")]
    pub(crate) format: String,
    /// Configure the workspaces that are here, from their manifests, tags and release tool
    #[arg(long)]
    pub(crate) detect: bool,
}

impl SelectionArgs {
    pub(crate) fn terms(&self) -> Terms {
        let Self { packages, spaces, groups } = self;
        Terms { packages: packages.clone(), spaces: spaces.clone(), groups: groups.clone() }
    }
}

impl SweepArgs {
    pub(crate) fn on_error(&self) -> turns::OnError {
        match self.on_error {
            OnError::Skip => turns::OnError::Skip,
            OnError::Continue => turns::OnError::Continue,
        }
    }
}

impl PlanArgs {
    pub(crate) fn requirements(&self) -> PlanRequirements {
        PlanRequirements { strict: self.strict, require_release: self.require_release }
    }
}

impl Command {
    /// Its `--worker` flags.
    pub(crate) fn workers(&self) -> &[String] {
        match self {
            Self::Release(args) => &args.plan.workers,
            Self::Status(args) => &args.plan.workers,
            Self::Recover(args) => &args.workers,
            Self::Runs(RunsCommand::Resume(args)) => &args.workers,
            Self::Run(args) => &args.workers,
            Self::Doctor(args) => &args.workers,
            _ => &[],
        }
    }

    /// Whether stdout is kept for one JSON document, or for a command of the user's.
    pub(crate) fn keeps_stdout(&self) -> bool {
        match self {
            Self::Status(args) => args.json || args.graph.is_some(),
            Self::Lock(command) => command.keeps_stdout(),
            Self::Runs(command) => command.common().json,
            Self::Recover(args) => args.common.json,
            Self::Config { .. } => true,
            _ => false,
        }
    }
}

/// The switches that override a key either way, and so have no default.
const OVERRIDING: [&str; 2] = ["quiet_parser", "polyrepo"];

/// All commands and flags, in which every switch also takes `=true` or `=false`.
fn grammar() -> clap::Command {
    fn with_valued_switches(command: clap::Command) -> clap::Command {
        command.mut_subcommands(with_valued_switches).mut_args(|flag| {
            if !matches!(flag.get_action(), ArgAction::SetTrue) {
                return flag;
            }
            let unset = (!OVERRIDING.contains(&flag.get_id().as_str())).then_some("false");
            flag.action(ArgAction::Set)
                .value_parser(BoolishValueParser::new())
                .value_name("bool")
                .num_args(0..=1)
                .require_equals(true)
                .default_missing_value("true")
                .default_value(unset)
        })
    }
    with_valued_switches(Arguments::command())
}

fn flags_of(command: &clap::Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|argument| !argument.is_positional())
}

fn is_switch(flag: &Arg) -> bool {
    flag.is_require_equals_set()
}

/// The script that teaches `shell` the commands and their flags.
pub(crate) fn completions(shell: clap_complete::Shell) -> String {
    // The global flags go anywhere, which is not clap's doing.
    let mut grammar = Arguments::command().mut_args(|flag| flag.global(true));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut grammar, "dispat", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// The first word of every command.
pub(crate) fn command_words() -> Vec<String> {
    grammar().get_subcommands().map(|command| command.get_name().to_owned()).collect()
}

/// Every command below `parent`, each before its own, with the words that lead to it.
fn commands_of(parent: &clap::Command) -> Vec<(String, &clap::Command)> {
    let mut found = Vec::new();
    for command in parent.get_subcommands() {
        let word = command.get_name();
        found.push((word.to_owned(), command));
        let below = commands_of(command).into_iter();
        found.extend(below.map(|(rest, command)| (format!("{word} {rest}"), command)));
    }
    found
}
