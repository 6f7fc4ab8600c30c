//! The help, written from the same definitions that parse the command line.
//!
//! clap supplies the texts and the headings of flags. The layout is made here, because clap lists all
//! commands in one group, and would show each switch with the optional value that `grammar` gives it.

mod outline;

use clap::{Arg, ArgAction, Command};
use dispat_core::base::Code;
use dispat_core::base::suggest::nearest;

use super::{commands_of, flags_of, is_switch};
use crate::failure::{Failure, Result};
use crate::wrap::{WIDTH, hanging};
use outline::{EXAMPLES, GROUPS};

/// A title, and rows of something to type with what it does.
struct Section<'a> {
    title: &'a str,
    rows: Vec<(String, String)>,
}

/// The help of the command whose words are `topic`, or of the program if that is empty.
pub(super) fn of_topic(grammar: &Command, topic: &str) -> Result<String> {
    if topic.is_empty() {
        return Ok(of_program(grammar));
    }
    let commands = commands_of(grammar);
    if let Some((path, command)) = commands.iter().find(|(path, _)| path == topic) {
        return Ok(of_command(path, command));
    }
    let paths = commands.iter().map(|(path, _)| path.as_str());
    let by_last_word = paths.clone().find(|path| path.ends_with(&format!(" {topic}")));
    let first_word = topic.split(' ').next().filter(|it| grammar.find_subcommand(it).is_some());
    let meant = by_last_word.or_else(|| nearest(topic, paths)).or(first_word);
    let hint = match (Code::parse(topic), meant) {
        (Some(code), _) => format!("did you mean `dispat explain {code}`?"),
        (None, Some(meant)) => format!("did you mean `dispat help {meant}`?"),
        (None, None) => "`dispat help` lists the commands".into(),
    };
    Err(Failure::usage(format_args!("there is no command {topic:?}")).hint(hint))
}

pub(super) fn of_program(grammar: &Command) -> String {
    let commands = commands_of(grammar);
    let row = |path: &&str| commands.iter().find(|(known, _)| known == path).map(command_row);
    let groups = GROUPS
        .iter()
        .map(|(title, paths)| Section { title, rows: paths.iter().filter_map(row).collect() });
    [
        opening(grammar, "[command] [flags]"),
        examples(""),
        aligned(&groups.collect::<Vec<_>>()),
        aligned(&flag_sections(grammar)),
        "\nA word that is no command names a script: `dispat lint` is `dispat run lint`.\n".into(),
        "`dispat help <command>` shows the flags of a command, with examples.\n".into(),
    ]
    .concat()
}

pub(super) fn of_command(path: &str, command: &Command) -> String {
    let below = commands_of(command).into_iter();
    let below = below.map(|(rest, command)| command_row(&(format!("{path} {rest}"), command)));
    let arguments = command.get_positionals().map(|it| (placeholder(it), meaning(it)));
    let mut sections = vec![
        Section { title: "Commands", rows: below.collect() },
        Section { title: "Arguments", rows: arguments.collect() },
    ];
    sections.extend(flag_sections(command));
    [
        opening(command, &synopsis(path, command)),
        examples(path),
        aligned(&sections),
        "\n`dispat help` lists the flags that every command takes, such as --root.\n".into(),
    ]
    .concat()
}

fn opening(command: &Command, synopsis: &str) -> String {
    format!("{}.\n\nUsage: dispat {synopsis}\n", about(command))
}

/// Each example below a comment, so that both can be pasted into a shell.
fn examples(path: &str) -> String {
    let own = EXAMPLES.iter().filter(|(owner, _)| *owner == path).flat_map(|(_, own)| *own);
    let lines = own.map(|(purpose, line)| format!("  # {purpose}\n  {line}\n"));
    format!("\nExamples:\n{}", lines.collect::<Vec<_>>().concat())
}

/// The sections that have rows, with their second columns in line.
fn aligned(sections: &[Section]) -> String {
    let all = sections.iter().flat_map(|section| &section.rows);
    let width = all.map(|(typed, _)| typed.len()).max().unwrap_or_default();
    let mut text = Vec::new();
    for Section { title, rows } in sections.iter().filter(|section| !section.rows.is_empty()) {
        text.push(format!("\n{title}:\n"));
        text.extend(
            rows.iter()
                .map(|(typed, does)| hanging(&format!("  {typed:width$}  "), does, Some(WIDTH))),
        );
    }
    text.concat()
}

fn synopsis(path: &str, command: &Command) -> String {
    let (last, first): (Vec<_>, Vec<_>) =
        command.get_positionals().partition(|it| it.is_last_set());
    let mut words = vec![path.to_owned()];
    words.extend(command.has_subcommands().then(|| "<command>".to_owned()));
    words.extend(first.into_iter().map(placeholder));
    words.push("[flags]".into());
    words.extend(last.into_iter().map(placeholder));
    words.join(" ")
}

fn placeholder(argument: &Arg) -> String {
    let name = value_name(argument);
    let dashes = if argument.is_last_set() { "-- " } else { "" };
    let more = if matches!(argument.get_action(), ArgAction::Append) { "..." } else { "" };
    if argument.is_required_set() {
        format!("{dashes}<{name}>{more}")
    } else {
        format!("[{dashes}{name}{more}]")
    }
}

fn command_row((path, command): &(String, &Command)) -> (String, String) {
    (path.clone(), about(command))
}

/// The flags by their headings, which stand in the order of their first flags.
fn flag_sections(command: &Command) -> Vec<Section<'_>> {
    let mut sections = vec![Section { title: "Flags", rows: Vec::new() }];
    for flag in flags_of(command) {
        let short = flag.get_short().map_or("    ".to_owned(), |short| format!("-{short}, "));
        let value =
            if is_switch(flag) { String::new() } else { format!(" <{}>", value_name(flag)) };
        let row =
            (format!("{short}--{}{value}", flag.get_long().unwrap_or_default()), meaning(flag));
        let title = flag.get_help_heading().unwrap_or("Flags");
        match sections.iter_mut().find(|section| section.title == title) {
            Some(section) => section.rows.push(row),
            None => sections.push(Section { title, rows: vec![row] }),
        }
    }
    sections
}

fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn meaning(argument: &Arg) -> String {
    argument.get_help().map(ToString::to_string).unwrap_or_default()
}

fn value_name(argument: &Arg) -> &str {
    argument.get_value_names().and_then(<[_]>::first).map_or("value", |name| name.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::grammar;

    #[test]
    fn every_command_is_in_exactly_one_group() {
        let grammar = grammar();
        let leaves = commands_of(&grammar).into_iter().filter(|(_, it)| !it.has_subcommands());
        let mut leaves: Vec<_> = leaves.map(|(path, _)| path).collect();
        let mut listed: Vec<_> = GROUPS.iter().flat_map(|(_, paths)| *paths).copied().collect();
        leaves.sort();
        listed.sort_unstable();
        assert_eq!(listed, leaves);
    }

    #[test]
    fn every_argument_and_flag_is_explained() {
        for (path, command) in commands_of(&grammar()) {
            for argument in command.get_arguments() {
                assert!(!meaning(argument).is_empty(), "{path}: {}", argument.get_id());
            }
        }
    }
}
