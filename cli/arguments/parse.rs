//! From the words of a command line to what they ask for.
//!
//! The line is put in the one order that clap reads, and clap checks its values. Whatever is wrong
//! with it is found here, before any file is read.

use std::ffi::OsString;

use clap::FromArgMatches;
use dispat_core::model::workspace::LinkError;

use super::scan::{Flag, Line};
use super::{Arguments, Command, commands_of, flags_of, grammar, help};
use crate::failure::{Failure, Result};

/// The flags that a command accepts, and ignores unless they are its own, so that a pipeline can pass
/// one set to all. The list is closed: any other flag is an error where it is not read.
///
/// Each row has flags that belong together.
const TOLERATED: &[&[&str]] = &[
    &["package", "space", "group", "since", "consumers", "on-error"],
    &["strict", "require-release", "changelog", "github", "format"],
    &["write", "interactive", "check"],
    &["only-updated", "range", "match", "manifests", "write-version", "no-replace", "sync-lock"],
    &["set-version", "set", "set-build", "link", "drop-links"],
    &["set-local", "link-local", "unlink-local", "replace", "files"],
    &["root-only", "verify-unlinked", "verify-linked", "forbid-range", "require-range"],
    &["worker", "state-dir", "idle-timeout"],
    &["in", "on-failure", "for", "script-from", "fallback", "env"],
    &["file", "dir", "changed", "then", "elif", "else"],
    &["do", "unchanged", "keep-going", "require-items"],
    &["file-title", "date-format", "release-name"],
    &["tag", "push", "no-force", "tag-name"],
    &["message-format", "include", "name", "email", "remote"],
    &["owner", "repo", "api-url", "token-env", "target"],
];

/// Whether the command at `path` ignores `flag`, which is not its own.
///
/// A publication cannot be undone, so a release never goes ahead with a flag that may have been meant
/// to limit it. Nor does any command act when it was told to check or to ask first. And `check`
/// never passes while it overlooks a flag that was meant to name the message.
fn is_tolerated(path: &str, flag: &str) -> bool {
    let may_ignore = match path {
        "release" | "runs resume" | "check" => false,
        "status" | "preview" => true,
        _ => !matches!(flag, "check" | "interactive"),
    };
    may_ignore && TOLERATED.concat().contains(&flag)
}

/// Commands that give way to a script of their name, since pipelines had such scripts first.
///
/// They do so only on a line that `run` would accept. No such line gives `check` something to check.
const YIELDING: [&str; 8] =
    ["check", "completions", "config", "doctor", "explain", "help", "recover", "schema"];

/// A command line, understood.
#[derive(Debug)]
pub(crate) struct Parsed {
    /// `--log-format`, which also shapes the complaint about a line that is otherwise wrong.
    pub(crate) log_format: Option<String>,
    /// The command that it names. Asking for help names none.
    pub(crate) word: Option<String>,
    pub(crate) request: Result<Request>,
}

/// What a command line asks for.
#[derive(Debug)]
pub(crate) enum Request {
    /// This help.
    Help(String),
    Version,
    Command(Arguments),
    /// A `run` whose word means something else unless a script has that name.
    ScriptOr(Arguments, Result<Box<Arguments>>),
}

/// Reads the arguments that follow the program's name.
pub(crate) fn parse(args: impl IntoIterator<Item = OsString>) -> Parsed {
    let grammar = grammar();
    let line = Line::scan(&grammar, args);
    let log_format = line.value("log-format").map(str::to_owned);
    let word =
        line.words.first().map_or("release".into(), |word| word.to_string_lossy().into_owned());
    let request = request(&grammar, line);
    let word = (!matches!(request, Ok(Request::Help(_) | Request::Version))).then_some(word);
    Parsed { log_format, word, request }
}

fn request(grammar: &clap::Command, mut line: Line) -> Result<Request> {
    let word = line.words.first().map(|word| word.to_string_lossy().into_owned());
    // Whatever else follows `--help=`, the one thing it must not start is a release.
    let asks_for = |switch| line.value(switch).is_some_and(|value| value != "false");
    if asks_for("version") {
        return Ok(Request::Version);
    }
    if asks_for("help") {
        let (path, command) = command_of(grammar, &line.words);
        let of_command = word.map(|_| help::of_command(&path, command));
        return Ok(Request::Help(of_command.unwrap_or_else(|| help::of_program(grammar))));
    }
    let otherwise = match word.as_deref() {
        Some("self-update") => return Err(no_downloads()),
        Some("install") => Some(no_downloads()),
        Some(word @ ("lock" | "runs")) if line.words.len() == 1 => {
            let commands =
                grammar.find_subcommand(word).into_iter().flat_map(clap::Command::get_subcommands);
            let commands: Vec<_> = commands.map(clap::Command::get_name).collect();
            Some(usage(word, format!("dispat {word} needs a command: {}", commands.join(", "))))
        }
        Some(word) if YIELDING.contains(&word) && line.words.len() == 1 => {
            let mut as_script = line.clone();
            as_script.words.insert(0, "run".into());
            return match (arguments(grammar, as_script), arguments(grammar, line)) {
                (Ok(script), command) => Ok(Request::ScriptOr(script, command.map(Box::new))),
                (Err(_), command) => command.map(Request::Command),
            };
        }
        _ => None,
    };
    let Some(word) = word else { return implied_release(grammar, line) };
    if otherwise.is_some() || grammar.find_subcommand(&word).is_none() {
        line.words.insert(0, "run".into());
    }
    match (arguments(grammar, line), otherwise) {
        (Ok(arguments), None) => Ok(Request::Command(arguments)),
        (Ok(arguments), Some(otherwise)) => Ok(Request::ScriptOr(arguments, Err(otherwise))),
        (Err(failure), otherwise) => Err(otherwise.unwrap_or(failure)),
    }
}

/// A line without a command asks for a release.
fn implied_release(grammar: &clap::Command, mut line: Line) -> Result<Request> {
    line.words.push("release".into());
    let mut arguments = arguments(grammar, line)?;
    if let Command::Release(release) = &mut arguments.command {
        release.is_implied = true;
    }
    Ok(Request::Command(arguments))
}

/// The deepest command that `words` start with. A word that is no command is a script for `run`.
fn command_of<'g>(grammar: &'g clap::Command, words: &[OsString]) -> (String, &'g clap::Command) {
    let leads = |path: &str| path.split(' ').eq(words.iter().take(path.split(' ').count()));
    let commands = commands_of(grammar);
    let found = commands.iter().rfind(|(path, _)| leads(path));
    found.or(commands.iter().find(|(path, _)| path == "run")).cloned().expect("`run` is a command")
}

fn arguments(grammar: &clap::Command, line: Line) -> Result<Arguments> {
    let (path, command) = command_of(grammar, &line.words);
    if let Some(mistake) = line.mistake {
        return Err(usage(&path, mistake));
    }
    if !line.forwarded.is_empty() && !command.get_positionals().any(clap::Arg::is_last_set) {
        return Err(usage(&path, format!("dispat {path} takes no arguments after --")));
    }
    let (mut ordered, mut own) = (vec![OsString::from("dispat")], Vec::new());
    for Flag { name, joined } in line.flags {
        let is_of = |command| flags_of(command).any(|flag| flag.get_long() == Some(&name));
        if is_of(grammar) {
            ordered.push(joined);
        } else if is_of(command) {
            own.push(joined);
        } else if !is_tolerated(&path, &name) && !command.has_subcommands() {
            return Err(usage(&path, format!("dispat {path} does not take --{name}")));
        }
    }
    ordered.extend(line.words.into_iter().chain(own));
    if !line.forwarded.is_empty() {
        ordered.extend([OsString::from("--")].into_iter().chain(line.forwarded));
    }
    let arguments = (grammar.clone().try_get_matches_from(ordered))
        .and_then(|matches| Arguments::from_arg_matches(&matches))
        .map_err(|error| usage(&path, first_paragraph(&error)))?;
    let lacks_half = |link: &String| match link.split_once('=') {
        Some((name, endpoint)) => name.is_empty() || endpoint.is_empty(),
        None => link.is_empty(),
    };
    if arguments.command.workers().iter().any(lacks_half) {
        return Err(usage(&path, LinkError::EmptyHalf));
    }
    let mistake = match &arguments.command {
        Command::Check(args) => args.mistake().map(String::from),
        Command::Manifests(command) => command.mistake(),
        Command::Scripting(command) => command.mistake().map(String::from),
        Command::Step(command) => command.mistake(),
        _ => None,
    };
    mistake.map_or(Ok(arguments), |mistake| Err(usage(&path, mistake)))
}

/// What clap has to say, without its own usage line and pointer to the help.
fn first_paragraph(error: &clap::Error) -> String {
    let text = error.to_string();
    let paragraph = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    paragraph.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

fn usage(path: &str, error: impl std::fmt::Display) -> Failure {
    Failure::usage(error).hint(format!("see `dispat {path} --help`"))
}

fn no_downloads() -> Failure {
    Failure::new("unsupported command", "dispat never downloads or installs programs")
        .hint("install or update it the way you install other tools, such as with `cargo install`")
        .on_stderr()
}

#[cfg(test)]
mod tests;
