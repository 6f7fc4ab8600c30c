//! The parts of the manual that are written from the program, so that they cannot drift from it.

mod examples;
mod guides;
mod picture;

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use dispat_core::base::Code;

use crate::support::Sandbox;
use crate::usage::help::{help_of, listed_commands};

const REFRESH: &str = "UPDATE_DOCS=1 cargo test --test black_box manual";

#[test]
fn the_page_of_commands_is_the_help() {
    let sandbox = Sandbox::new();
    let mut text = format!("```text\n{}```\n", help_of(&sandbox, ""));
    for command in listed_commands(&sandbox) {
        let help = help_of(&sandbox, &command);
        let (own, _) = help.split_once("\n`dispat help` lists the flags").unwrap();
        write!(text, "\n### {command}\n\n```text\n{own}```\n").unwrap();
    }
    assert_fresh("commands.md", &text);
}

#[test]
fn the_page_of_codes_lists_every_code() {
    let mut text = String::new();
    for (title, is_error) in [("Errors", true), ("Warnings", false)] {
        write!(text, "\n## {title}\n\n| Code | Meaning | What to do |\n|---|---|---|\n").unwrap();
        for code in Code::ALL.iter().filter(|code| code.is_error() == is_error) {
            writeln!(text, "| {code} | {} | {} |", code.summary(), code.advice()).unwrap();
        }
    }
    assert_fresh("codes.md", text.trim_start());
}

#[test]
fn the_page_of_keys_is_the_schema() {
    assert_fresh("keys.md", &dispat_core::config::key_tables());
}

/// Checks that `page` ends in `generated`, after the comment that says so.
fn assert_fresh(page: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference").join(page);
    let marker = format!("<!-- The rest of this page is generated: {REFRESH} -->\n\n");
    let current = fs::read_to_string(&path).unwrap();
    let (written, stored) = current.split_once(&marker).unwrap();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, [written, &marker, generated].concat()).unwrap();
    } else {
        assert!(stored == generated, "{page} is stale; refresh it with `{REFRESH}`");
    }
}
