//! The command line, as types. Their doc comments are the help and the manual's page of commands.

pub(crate) mod check;
mod heading;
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

use crate::failure::Result;

/// dispat releases the packages of a monorepo from its conventional commits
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
    /// Act as if dispat was started in this folder
    #[arg(long, value_name = "dir", default_value = ".")]
    #[arg(help_heading = heading::CONFIGURATION)]
    pub(crate) root: PathBuf,
    /// Read this configuration file, relative to --root
    #[arg(long, value_name = "file", help_heading = heading::CONFIGURATION)]
    pub(crate) config: Option<PathBuf>,
    /// Read variables from this file instead of .env; may be repeated
    #[arg(long = "env-file", value_name = "file")]
    #[arg(help_heading = heading::CONFIGURATION)]
    pub(crate) env_files: Vec<PathBuf>,
    /// How many builds, and how many publishes, run at once; 0 is one for each processor
    #[arg(long, value_name = "n[,n]", value_delimiter = ',')]
    #[arg(help_heading = heading::CONFIGURATION)]
    pub(crate) concurrency: Vec<i64>,
    /// How much to log: trace, debug, info, warn or error
    #[arg(long, value_name = "level", help_heading = heading::LOG)]
    pub(crate) log_level: Option<String>,
    /// Write the log for people (pretty) or for programs (json)
    #[arg(long, value_name = "format", help_heading = heading::LOG)]
    pub(crate) log_format: Option<String>,
    /// Leave faults in commit messages out of the log; =false overrides parser.quiet
    #[arg(long, action = ArgAction::SetTrue, default_value = None)]
    #[arg(help_heading = heading::LOG)]
    pub(crate) quiet_parser: Option<bool>,
    /// Release submodules as repositories of their own; =false releases only this repository
    #[arg(long, action = ArgAction::SetTrue, default_value = None)]
    #[arg(help_heading = heading::CONFIGURATION)]
    pub(crate) polyrepo: Option<bool>,
    /// Also read this configuration of a submodule, relative to the root; may be repeated
    #[arg(long, value_name = "file", help_heading = heading::CONFIGURATION)]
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
    /// Build, publish and tag the packages that have changed (the default command)
    Release(ReleaseArgs),
    /// Open or update the pull request for the next release (needs `review: true`)
    Propose(ProposeArgs),
    /// Show what would be released and why, without changing anything
    Status(StatusArgs),
    /// Check commit messages, and say what each would release
    Check(check::CheckArgs),
    /// Print the notes that the next release would have
    Preview(PreviewArgs),
    /// Run a script in each changed package, dependencies first
    Run(RunArgs),
    #[command(flatten)]
    Scripting(scripting::Scripting),
    #[command(flatten)]
    Step(steps::StepCommand),
    #[command(flatten)]
    Manifests(manifests::ManifestCommand),
    /// Wait for builds and other tasks from another machine, and run them
    Worker(WorkerArgs),
    /// Write a first configuration file
    Init(InitArgs),
    /// Run a command under a named lock, or inspect and remove locks
    #[command(subcommand)]
    Lock(LockCommand),
    /// List runs, or show, cancel or resume one
    #[command(subcommand)]
    Runs(RunsCommand),
    /// Clean up after a release that was killed
    Recover(RecoverArgs),
    /// Test the remote, the credentials and the rest that a release needs
    Doctor(DoctorArgs),
    /// Print the settings of a package, with those that it inherits
    Config {
        /// The name of the package, or a glob
        #[arg(value_name = "package")]
        package: String,
    },
    /// Say what an error or warning code means, and what to do about it
    Explain {
        /// A code from the log, such as E336
        #[arg(value_name = "code")]
        code: String,
    },
    /// Print the script that makes a shell complete dispat's commands
    Completions {
        /// One of bash, elvish, fish, powershell and zsh
        #[arg(value_name = "shell")]
        shell: clap_complete::Shell,
    },
    /// Print the JSON Schema of the configuration, for an editor
    Schema,
    /// Show the help of dispat, or of a command
    Help {
        /// A command, such as `status` or `lock run`
        #[arg(value_name = "command")]
        topic: Vec<String>,
    },
}

/// The flags that select packages.
#[derive(Debug, Default, Args)]
pub(crate) struct SelectionArgs {
    /// Select packages by name or glob; repeat it, or use commas
    #[arg(long = "package", short = 'p', value_name = "name", value_delimiter = ',')]
    #[arg(help_heading = heading::PACKAGES)]
    pub(crate) packages: Vec<String>,
    /// Select the packages of these spaces
    #[arg(long = "space", short = 's', value_name = "name", value_delimiter = ',')]
    #[arg(help_heading = heading::PACKAGES)]
    pub(crate) spaces: Vec<String>,
    /// Select the members of these versioning groups
    #[arg(long = "group", short = 'g', value_name = "name", value_delimiter = ',')]
    #[arg(help_heading = heading::PACKAGES)]
    pub(crate) groups: Vec<String>,
}

/// The flags that say which packages get a turn.
#[derive(Debug, Args)]
pub(crate) struct SweepArgs {
    #[command(flatten)]
    pub(crate) selection: SelectionArgs,
    /// Take the packages that commits after this revision are about, or every package with `all`
    #[arg(long, value_name = "rev", help_heading = heading::PACKAGES)]
    pub(crate) since: Option<String>,
    /// Also take the packages that depend on those
    #[arg(long, help_heading = heading::PACKAGES)]
    pub(crate) consumers: bool,
    /// When a package fails, skip those that depend on it (the default) or continue with them
    #[arg(long, value_name = "policy", default_value = "skip")]
    pub(crate) on_error: OnError,
}

#[derive(Debug, Default, Args)]
pub(crate) struct ReleaseArgs {
    #[command(flatten)]
    pub(crate) plan: PlanArgs,
    /// Release packages even if their files have uncommitted edits
    #[arg(long)]
    pub(crate) allow_dirty: bool,
    /// Build and pack, show the diff and the tags, then put the files back; publish nothing
    #[arg(long, conflicts_with_all = ["wait", "trace"])]
    pub(crate) dry_run: bool,
    /// Whether the command line names no command.
    #[arg(skip)]
    pub(crate) is_implied: bool,
    /// If another release is running, wait this long for it, then go on from what it has released
    #[arg(long, value_name = "duration", value_parser = duration::parse)]
    pub(crate) wait: Option<Duration>,
    /// Write the run's timeline to this file, as a Chrome trace
    #[arg(long, value_name = "file", help_heading = heading::OUTPUT)]
    pub(crate) trace: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Debug, Args)]
pub(crate) struct ProposeArgs {
    #[command(flatten)]
    pub(crate) selection: SelectionArgs,
    /// Refuse a selection that leaves out a changed dependency or a part of a versioning group
    #[arg(long, help_heading = heading::PACKAGES)]
    pub(crate) strict: bool,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

/// The flags that shape a plan.
#[derive(Debug, Default, Args)]
pub(crate) struct PlanArgs {
    #[command(flatten)]
    pub(crate) selection: SelectionArgs,
    /// Refuse a selection that leaves out a changed dependency or a part of a versioning group
    #[arg(long, help_heading = heading::PACKAGES)]
    pub(crate) strict: bool,
    /// Exit with 3 if there is nothing to release
    #[arg(long)]
    pub(crate) require_release: bool,
    /// Also use this worker, through the git remote or the endpoint; may be repeated
    #[arg(long = "worker", value_name = "name[=endpoint]")]
    #[arg(help_heading = heading::MACHINES)]
    pub(crate) workers: Vec<String>,
}

#[derive(Debug, Args)]
pub(crate) struct StatusArgs {
    #[command(flatten)]
    pub(crate) plan: PlanArgs,
    /// Print the plan as one JSON document, and move the log to stderr
    #[arg(long, help_heading = heading::OUTPUT)]
    pub(crate) json: bool,
    /// Draw the plan in mermaid or dot, and move the log to stderr
    #[arg(long, value_name = "language", conflicts_with = "json")]
    #[arg(help_heading = heading::OUTPUT)]
    pub(crate) graph: Option<GraphLanguage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum GraphLanguage {
    Mermaid,
    Dot,
}

#[derive(Debug, Args)]
pub(crate) struct DoctorArgs {
    /// Also test this worker, through the git remote or the endpoint; may be repeated
    #[arg(long = "worker", value_name = "name[=endpoint]")]
    #[arg(help_heading = heading::MACHINES)]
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
    /// The name of a script in the configuration
    #[arg(value_name = "script")]
    pub(crate) script: String,
    /// Words to add to the script's last command
    #[arg(value_name = "args", last = true)]
    pub(crate) arguments: Vec<String>,
    #[command(flatten)]
    pub(crate) sweep: SweepArgs,
    /// Write the run's timeline to this file, as a Chrome trace
    #[arg(long, value_name = "file", help_heading = heading::OUTPUT)]
    pub(crate) trace: Option<PathBuf>,
    /// Also use this worker, through the git remote or the endpoint; may be repeated
    #[arg(long = "worker", value_name = "name[=endpoint]")]
    #[arg(help_heading = heading::MACHINES)]
    pub(crate) workers: Vec<String>,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
}

#[derive(Debug, Args)]
pub(crate) struct WorkerArgs {
    /// Keep the worker's checkouts, caches and records here, and not in your cache folder
    #[arg(long, value_name = "dir")]
    pub(crate) state_dir: Option<PathBuf>,
    /// Exit after this long without work; 0 (the default) waits for a signal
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
    /// The format of the file: json (the default), yaml or toml
    #[arg(long, value_name = "format", default_value = "json")]
    pub(crate) format: String,
    /// Fill it in from the manifests, the tags and the release tool that are here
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
            Self::Check(_) | Self::Config { .. } | Self::Help { .. } => true,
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

/// The help of the command whose words are `topic`, or of the program if there are none.
pub(crate) fn help(topic: &[String]) -> Result<String> {
    help::of_topic(&grammar(), &topic.join(" "))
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
