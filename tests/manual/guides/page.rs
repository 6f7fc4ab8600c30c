//! A guide as the steps that its reader takes.
//!
//! | On the page | Is |
//! |---|---|
//! | `$ ` and a command, in a `console` block | a command that succeeds, with its output below it |
//! | `<!-- test: exits 1 -->` before such a block | the exit code of each command in that block |
//! | a `yaml` block that starts with `# <file>` | a file that the reader writes |
//! | a `yaml` block that starts with `# Add to <file>` | lines that the reader appends |
//! | `<!-- test: anything else -->` | a place where the test acts for the rest of the world |
//!
//! Any other block is an error, so a guide cannot show a command that is not run.

use std::ops::Range;

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    Run(Shown),
    Write { file: String, text: String },
    Append { file: String, text: String },
    Pause(String),
}

/// A command, and what the page says of it.
#[derive(Debug, PartialEq)]
pub(super) struct Shown {
    pub(super) command: String,
    pub(super) exit_code: i32,
    /// The positions of the lines that hold its output.
    pub(super) output: Range<usize>,
}

pub(super) fn steps(page: &str) -> Result<Vec<Step>, String> {
    let lines: Vec<_> = page.lines().collect();
    let mut steps = Vec::new();
    let mut exit_code = 0;
    let mut at = 0;
    while let Some(line) = lines.get(at) {
        at += 1;
        let fault = |what: &str| format!("line {at}: {what}");
        if let Some(note) = line.strip_prefix("<!-- test: ").and_then(|it| it.strip_suffix(" -->"))
        {
            match note.strip_prefix("exits ") {
                Some(code) => {
                    exit_code = code.parse().map_err(|_| fault("that is no exit code"))?
                }
                None => steps.push(Step::Pause(note.into())),
            }
        } else if ["```", "~~~", "$ "].iter().any(|it| line.trim_start().starts_with(it)) {
            let length = lines[at..].iter().position(|it| *it == "```");
            let block = at..at + length.ok_or_else(|| fault("no block ends after it"))?;
            let found = match *line {
                "```console" => commands(&lines, block.clone(), exit_code),
                "```yaml" => file(&lines[block.clone()]).map(|step| vec![step]),
                _ => None,
            };
            steps.extend(found.ok_or_else(|| fault("no test would run or write this"))?);
            exit_code = 0;
            at = block.end + 1;
        }
    }
    Ok(steps)
}

fn commands(lines: &[&str], block: Range<usize>, exit_code: i32) -> Option<Vec<Step>> {
    let mut found: Vec<Shown> = Vec::new();
    for at in block {
        match lines[at].strip_prefix("$ ") {
            Some(command) => {
                found.push(Shown { command: command.into(), exit_code, output: at + 1..at + 1 });
            }
            None => found.last_mut()?.output.end = at + 1,
        }
    }
    Some(found.into_iter().map(Step::Run).collect())
}

fn file(block: &[&str]) -> Option<Step> {
    let (title, lines) = block.split_first()?;
    let text = lines.join("\n") + "\n";
    match title.split(' ').collect::<Vec<_>>()[..] {
        ["#", file] => Some(Step::Write { file: file.into(), text }),
        ["#", "Add", "to", file] => Some(Step::Append { file: file.into(), text }),
        _ => None,
    }
}

#[test]
fn an_exit_code_holds_for_one_block() {
    let page = "<!-- test: exits 1 -->\n```console\n$ false\nno\n```\n```console\n$ true\n```\n";
    let run = |command: &str, exit_code, output| {
        Step::Run(Shown { command: command.into(), exit_code, output })
    };
    assert_eq!(steps(page), Ok(vec![run("false", 1, 3..4), run("true", 0, 7..7)]));
}

#[test]
fn a_block_that_would_not_be_run_is_an_error() {
    for page in [
        "```sh\ndispat release\n```",
        "```\ndispat release\n```",
        "```console\ndispat release\n```",
        "1. Release:\n   ```console\n   $ dispat release\n   ```",
        "    $ dispat release",
        "```yaml\nreview: true\n```",
    ] {
        assert!(steps(page).is_err(), "{page}");
    }
}
