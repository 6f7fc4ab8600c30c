//! The help, written from the same definitions that parse the command line.

use std::fmt::Write;

use clap::{Arg, Command};

use super::{commands_of, flags_of, is_switch};

/// Something to type, and what it does.
type Row = (String, String);

pub(super) fn of_program(grammar: &Command) -> String {
    let mut commands = command_rows(grammar, "");
    commands.push(("<script>".into(), "Short for `run <script>`".into()));
    let sections = [("commands", commands), ("global flags", flag_rows(grammar))];
    page("[command] [flags]", grammar, &sections)
        + "\n`dispat <command> --help` lists the flags of a command.\n"
}

pub(super) fn of_command(grammar: &Command, path: &str, command: &Command) -> String {
    let sections = [
        ("commands", command_rows(command, &format!("{path} "))),
        ("flags", flag_rows(command)),
        ("global flags", flag_rows(grammar)),
    ];
    page(&synopsis(path, command), command, &sections)
}

fn page(synopsis: &str, command: &Command, sections: &[(&str, Vec<Row>)]) -> String {
    let mut out = format!("usage: dispat {synopsis}\n\n{}.\n", about(command));
    for (title, rows) in sections.iter().filter(|(_, rows)| !rows.is_empty()) {
        let width = rows.iter().map(|(typed, _)| typed.len()).max().unwrap_or_default();
        let _ = writeln!(out, "\n{title}:");
        for (typed, meaning) in rows {
            let _ = writeln!(out, "  {typed:width$}  {meaning}");
        }
    }
    out
}

fn synopsis(path: &str, command: &Command) -> String {
    let mut words = vec![path.to_owned()];
    words.extend(command.has_subcommands().then(|| "<command>".to_owned()));
    words.extend(command.get_positionals().map(|argument| {
        let name = value_name(argument);
        match argument.get_action() {
            _ if argument.is_last_set() => format!("[-- {name}...]"),
            _ if !argument.is_required_set() => format!("[{name}]"),
            clap::ArgAction::Append => format!("<{name}>..."),
            _ => format!("<{name}>"),
        }
    }));
    words.join(" ") + " [flags]"
}

fn command_rows(parent: &Command, prefix: &str) -> Vec<Row> {
    let leaves = commands_of(parent).into_iter().filter(|(_, command)| !command.has_subcommands());
    leaves.map(|(path, command)| (format!("{prefix}{path}"), about(command))).collect()
}

fn flag_rows(command: &Command) -> Vec<Row> {
    let row = |flag: &Arg| {
        let short = flag.get_short().map_or("    ".to_owned(), |short| format!("-{short}, "));
        let value =
            if is_switch(flag) { String::new() } else { format!(" <{}>", value_name(flag)) };
        let meaning = flag.get_help().map(ToString::to_string).unwrap_or_default();
        (format!("{short}--{}{value}", flag.get_long().unwrap_or_default()), meaning)
    };
    flags_of(command).map(row).collect()
}

fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn value_name(argument: &Arg) -> &str {
    argument.get_value_names().and_then(<[_]>::first).map_or("value", |name| name.as_str())
}
