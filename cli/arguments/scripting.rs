//! The commands that scripts and pipelines are built from.

use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, Subcommand, ValueEnum};
use dispat_core::model::condition::Condition;
use dispat_core::model::workspace::webhook::is_event_word;

use super::{SelectionArgs, heading};

#[derive(Debug, Subcommand)]
pub(crate) enum Scripting {
    /// Run one script once, and pass on its output and its exit status
    Exec(ExecArgs),
    /// Run a shell command if a condition holds
    If(IfArgs),
    /// Run a shell command for each word, package, space or group
    For(ForArgs),
    /// Send an event of your own to the webhooks
    Trigger(TriggerArgs),
}

/// Where a script runs, and what follows its failure.
#[derive(Debug, Args)]
pub(crate) struct SettingArgs {
    /// Run in this folder: a path, `pkg:<name>`, `space:<name>`, root or cwd (the default)
    #[arg(long = "in", value_name = "location", help_heading = heading::RUNNING)]
    pub(crate) folder: Option<Folder>,
    /// After a failure or an interrupt, run this shell command and exit with its status
    #[arg(long, value_name = "text", help_heading = heading::RUNNING)]
    pub(crate) on_failure: Option<String>,
}

/// Which packages count as changed.
#[derive(Debug, Args)]
pub(crate) struct WindowArgs {
    #[command(flatten)]
    pub(crate) selection: SelectionArgs,
    /// Take the packages that commits after this revision are about, or every package with `all`
    #[arg(long, value_name = "rev", help_heading = heading::PACKAGES)]
    pub(crate) since: Option<String>,
    /// Also take the packages that depend on those
    #[arg(long, help_heading = heading::PACKAGES)]
    pub(crate) consumers: bool,
}

#[derive(Debug, Args)]
pub(crate) struct ExecArgs {
    /// The name of a script in the configuration
    #[arg(value_name = "script")]
    pub(crate) script: String,
    /// Words to add to the script's last command
    #[arg(value_name = "args", last = true)]
    pub(crate) arguments: Vec<String>,
    /// Take the script and the variables of `pkg:<name>`, `space:<name>`, root (the default) or cwd
    #[arg(long = "for", value_name = "location", default_value = "root")]
    pub(crate) subject: Location,
    /// Take the script from there, and only the variables from --for
    #[arg(long, value_name = "location")]
    pub(crate) script_from: Option<Location>,
    /// Also look for the script in the space and at the top level
    #[arg(long)]
    pub(crate) fallback: bool,
    /// Pass the configured variables (static, the default), those of the plan (dispat) or both
    #[arg(long, value_name = "which", default_value = "static")]
    pub(crate) env: Variables,
    #[command(flatten)]
    pub(crate) setting: SettingArgs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Variables {
    Static,
    Dispat,
    Both,
}

#[derive(Debug, Args)]
pub(crate) struct IfArgs {
    /// A test of a variable, such as CI or `DISPAT_CHANNEL=stable`
    #[arg(value_name = "condition")]
    pub(crate) condition: Option<Condition>,
    /// Test whether this is a regular file
    #[arg(long, short, value_name = "path", help_heading = heading::CONDITIONS)]
    pub(crate) file: Option<PathBuf>,
    /// Test whether this is a folder
    #[arg(long, short, value_name = "path", help_heading = heading::CONDITIONS)]
    pub(crate) dir: Option<PathBuf>,
    /// Test whether a selected package has changed
    #[arg(long, help_heading = heading::CONDITIONS)]
    pub(crate) changed: bool,
    /// What to run if the condition holds; one for each condition, in their order
    #[arg(long, value_name = "text")]
    pub(crate) then: Vec<String>,
    /// Test this if the conditions before it fail; may be repeated
    #[arg(long, value_name = "condition")]
    pub(crate) elif: Vec<Condition>,
    /// What to run if no condition holds
    #[arg(long = "else", value_name = "text")]
    pub(crate) otherwise: Option<String>,
    #[command(flatten)]
    pub(crate) window: WindowArgs,
    #[command(flatten)]
    pub(crate) setting: SettingArgs,
}

#[derive(Debug, Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a switch of the command line")]
pub(crate) struct ForArgs {
    /// The items; a command finds its item in `DISPAT_ITEM`
    #[arg(value_name = "word")]
    pub(crate) words: Vec<String>,
    /// What to run for each item; required, and may be repeated
    #[arg(long = "do", value_name = "text", required = true)]
    pub(crate) texts: Vec<String>,
    /// Visit the changed packages, dependencies first
    #[arg(long, help_heading = heading::PACKAGES)]
    pub(crate) changed: bool,
    /// Visit the packages that --changed would not
    #[arg(long, help_heading = heading::PACKAGES)]
    pub(crate) unchanged: bool,
    #[command(flatten)]
    pub(crate) window: WindowArgs,
    /// Go on with the other items after a failure
    #[arg(long, help_heading = heading::RUNNING)]
    pub(crate) keep_going: bool,
    /// Exit with 1 if there is no item
    #[arg(long)]
    pub(crate) require_items: bool,
    #[command(flatten)]
    pub(crate) setting: SettingArgs,
}

#[derive(Debug, Args)]
pub(crate) struct TriggerArgs {
    /// The name of the event, which is sent as `script.<word>`
    #[arg(value_name = "word")]
    pub(crate) word: String,
    /// The text of the event; after `progress`, a percentage comes first
    #[arg(value_name = "message")]
    message: Vec<String>,
}

/// A level of the configuration.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Location {
    Package(String),
    Space(String),
    Root,
    /// Whichever holds the folder that the command was given in.
    Cwd,
}

/// A working folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Folder {
    /// Relative to the folder that the command was given in.
    Path(PathBuf),
    Of(Location),
}

impl FromStr for Location {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text, text.split_once(':').filter(|(_, name)| !name.is_empty())) {
            ("root", _) => Ok(Self::Root),
            ("cwd", _) => Ok(Self::Cwd),
            (_, Some(("pkg", name))) => Ok(Self::Package(name.into())),
            (_, Some(("space", name))) => Ok(Self::Space(name.into())),
            _ => Err("want pkg:<name>, space:<name>, root or cwd"),
        }
    }
}

impl FromStr for Folder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(Location::Cwd) => Ok(Self::Path(".".into())),
            Ok(location) => Ok(Self::Of(location)),
            Err(_) if !text.is_empty() && !text.contains(':') => Ok(Self::Path(text.into())),
            Err(_) => Err("want pkg:<name>, space:<name>, root, cwd, or a path without a colon"),
        }
    }
}

impl Scripting {
    /// What is wrong with the flags as a whole, as far as that shows without a configuration.
    pub(super) fn mistake(&self) -> Option<&'static str> {
        match self {
            Self::Exec(args) => {
                let may_be_package = matches!(args.subject, Location::Package(_) | Location::Cwd);
                (args.env != Variables::Static && !may_be_package)
                    .then_some(ExecArgs::NEEDS_PACKAGE)
            }
            Self::If(args) => args.mistake(),
            Self::For(args) => args.mistake(),
            Self::Trigger(args) => args.report().err(),
        }
    }
}

impl ExecArgs {
    pub(crate) const NEEDS_PACKAGE: &str =
        "--env dispat or both needs a package; name one with --for pkg:<name>";
}

impl IfArgs {
    fn mistake(&self) -> Option<&'static str> {
        let WindowArgs { selection, since, consumers } = &self.window;
        let leading =
            [self.condition.is_some(), self.file.is_some(), self.dir.is_some(), self.changed];
        if count(leading) != 1 {
            Some(
                "dispat if takes one leading condition: a test of a variable, --file, --dir or --changed",
            )
        } else if self.then.len() != 1 + self.elif.len() {
            Some("each condition needs exactly one --then")
        } else if !self.changed && (!selection.terms().is_empty() || since.is_some() || *consumers)
        {
            Some("--package, --space, --group, --since and --consumers need --changed")
        } else {
            None
        }
    }
}

impl ForArgs {
    /// Whether the items come from a plan, which the selection then only narrows.
    pub(crate) fn has_window(&self) -> bool {
        self.changed || self.unchanged || self.window.since.is_some()
    }

    fn mistake(&self) -> Option<&'static str> {
        let SelectionArgs { packages, spaces, groups } = &self.window.selection;
        let lists = count([packages, spaces, groups].map(|terms| !terms.is_empty()));
        let others =
            if self.has_window() { 1 + count([self.changed && self.unchanged]) } else { lists };
        if others + count([!self.words.is_empty()]) > 1 {
            Some(
                "dispat for takes one source of items: words, --package, --space, --group, --changed or --unchanged",
            )
        } else if self.window.consumers && !self.has_window() {
            Some("--consumers needs --changed, --unchanged or --since")
        } else {
            None
        }
    }
}

impl TriggerArgs {
    /// The percentage, if the word is `progress`, and the message.
    pub(crate) fn report(&self) -> Result<(Option<u8>, String), &'static str> {
        if !is_event_word(&self.word) {
            return Err("the word starts with a letter, and holds only letters, digits, _ and -");
        }
        if self.word != "progress" {
            return Ok((None, self.message.join(" ")));
        }
        let percent = self.message.first().and_then(|first| first.parse().ok());
        let percent = percent.filter(|percent| *percent <= 100);
        let percent = percent.ok_or("progress takes a whole number from 0 to 100 first")?;
        Ok((Some(percent), self.message[1..].join(" ")))
    }
}

fn count<const N: usize>(facts: [bool; N]) -> usize {
    facts.into_iter().filter(|fact| *fact).count()
}

#[cfg(test)]
mod tests {
    use crate::arguments::parse;

    fn complaint(line: &str) -> Option<String> {
        let words = line.split(' ').map(Into::into);
        parse(words).request.err().map(|failure| format!("{failure:?}"))
    }

    #[test]
    fn flags_that_do_not_fit_together_are_a_mistake() {
        for (line, error) in [
            ("exec x --env both", "needs a package"),
            ("exec x --env dispat --for space:libs", "needs a package"),
            ("exec x --env all", "invalid value 'all'"),
            ("exec x --for libs/ui", "want pkg:"),
            ("exec x --in pkg:", "without a colon"),
            ("if --then a", "one leading condition"),
            ("if A -d b --then a", "one leading condition"),
            ("if --file= --then a", "a value is required"),
            ("if A --then a --elif 1 --then b", "want NAME"),
            ("if A --then a --elif B", "exactly one --then"),
            ("if A --then a -p ui", "need --changed"),
            ("for a", "--do"),
            ("for a -p b --do x", "one source"),
            ("for -s a -p b --do x", "one source"),
            ("for a --since all --do x", "one source"),
            ("for --changed --unchanged --do x", "one source"),
            ("for -p a --consumers --do x", "--consumers needs"),
            ("for a --do x -- b", "no arguments after --"),
            ("trigger a.b", "starts with a letter"),
            ("trigger progress", "from 0 to 100"),
            ("trigger progress 101", "from 0 to 100"),
        ] {
            let said = complaint(line).unwrap_or_default();
            assert!(said.contains(error) && said.contains("exit: Usage"), "{line}: {said}");
        }
    }

    #[test]
    fn a_window_takes_any_selection_and_a_loop_may_be_empty() {
        for line in [
            "for --unchanged --since v1 -p a -s b --consumers --do x",
            "for --do x",
            "if --changed -g kit --then= --elif A --then b --else c",
            "status --in x --keep-going --then y",
        ] {
            assert_eq!(complaint(line), None, "{line}");
        }
    }
}
