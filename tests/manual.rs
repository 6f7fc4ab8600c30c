//! The parts of the manual that are written from the program, so that they cannot drift from it.

mod examples;
mod guides;

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use dispat_core::base::Code;

use crate::support::Sandbox;

const REFRESH: &str = "UPDATE_DOCS=1 cargo test --test black_box manual";

#[test]
fn the_page_of_commands_is_the_help() {
    let sandbox = Sandbox::new();
    let help = |words: &str| {
        let outcome = sandbox.dispat(words.split_whitespace().chain(["--help"])).run();
        outcome.succeeds().stderr.clone()
    };
    let program = help("");
    let mut text = format!("```text\n{program}```\n");
    let listed = program.lines().skip_while(|line| *line != "commands:").skip(1);
    let commands = listed.map_while(|line| line.trim().split_once("  ")).map(|(words, _)| words);
    for command in commands.filter(|words| !words.starts_with('<')) {
        let help = help(command);
        let (own, _) = help.split_once("\nglobal flags:").unwrap();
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
