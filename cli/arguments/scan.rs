//! Telling flags from words, before the command is known.
//!
//! A flag may stand on either side of the command word, so it is recognised among those of all
//! commands. That works because a name takes a value in every command that has it, or in none.

use std::ffi::OsString;

use clap::Arg;
use dispat_core::base::suggest::nearest;

use super::{commands_of, flags_of, is_switch};

/// A command line in pieces.
#[derive(Debug, Clone, Default)]
pub(super) struct Line {
    pub(super) flags: Vec<Flag>,
    /// The command word and its positional arguments.
    pub(super) words: Vec<OsString>,
    /// What follows `--`.
    pub(super) forwarded: Vec<OsString>,
    /// The first flag that is unknown or lacks its value.
    pub(super) mistake: Option<String>,
}

#[derive(Debug, Clone)]
pub(super) struct Flag {
    /// Its long name.
    pub(super) name: String,
    /// The flag and its value as one argument, so that a value may start with a dash.
    pub(super) joined: OsString,
}

impl Line {
    pub(super) fn scan(grammar: &clap::Command, args: impl IntoIterator<Item = OsString>) -> Self {
        let commands = commands_of(grammar).into_iter().map(|(_, command)| command);
        let known: Vec<_> = commands.chain([grammar]).flat_map(flags_of).collect();
        let (mut line, mut args) = (Self::default(), args.into_iter());
        while let Some(arg) = args.next() {
            if arg == "--" {
                line.forwarded.extend(&mut args);
            } else if arg == "-" || !arg.as_encoded_bytes().starts_with(b"-") {
                line.words.push(arg);
            } else {
                match flag(&known, arg, &mut args) {
                    Ok(flag) => line.flags.push(flag),
                    Err(mistake) => line.mistake = line.mistake.or(Some(mistake)),
                }
            }
        }
        line
    }

    /// What the last flag called `name` says. A bare switch says `true`.
    pub(super) fn value(&self, name: &str) -> Option<&str> {
        let joined = self.flags.iter().rfind(|flag| flag.name == name)?.joined.to_str()?;
        let (_, value) = joined.split_once('=').unwrap_or(("", "true"));
        Some(value)
    }
}

fn flag(
    known: &[&Arg],
    mut joined: OsString,
    rest: &mut impl Iterator<Item = OsString>,
) -> Result<Flag, String> {
    let text = joined.to_string_lossy().into_owned();
    // Only the name is ever quoted back: the value may be a secret.
    let written = text.split('=').next().unwrap_or_default();
    let (found, has_value) = if let Some(long) = written.strip_prefix("--") {
        (known.iter().find(|flag| flag.get_long() == Some(long)), text.contains('='))
    } else {
        // `-strict` is a slip, and must not be read as `-s trict`.
        let is_long = known.iter().any(|flag| flag.get_long() == Some(&written[1..]));
        let short = written.chars().nth(1).filter(|_| !is_long);
        (known.iter().find(|flag| short.is_some() && flag.get_short() == short), text.len() > 2)
    };
    let Some(found) = found else {
        let longs = known.iter().filter_map(|flag| flag.get_long());
        return Err(match nearest(written.trim_start_matches('-'), longs) {
            Some(meant) => format!("unknown flag {written}; did you mean --{meant}?"),
            None => format!("unknown flag {written}"),
        });
    };
    if !has_value && !is_switch(found) {
        joined.push("=");
        joined.push(rest.next().ok_or_else(|| format!("{written} needs a value"))?);
    }
    Ok(Flag { name: found.get_long().unwrap_or_default().to_owned(), joined })
}
