//! The summary of a job of GitHub Actions, and the outputs of its step.

use std::fmt::Write as _;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::sync::Mutex;

use dispat_adapters::threads::locked;
use dispat_core::base::Mask;
use dispat_core::commands::release::Report;
use serde_json::{Value, json};

use super::timeline::{Outcome, Timeline};
use crate::log;
use crate::process::Process;
use crate::report::table::plain;

/// GitHub drops a summary of more than 1 MiB.
const MOST_ROWS: usize = 2000;

/// What this process has published. It makes one release for each merged proposal, and GitHub keeps
/// only the last value of an output.
static PUBLISHED: Mutex<Vec<Value>> = Mutex::new(Vec::new());

pub(super) fn report(process: &Process, timeline: &Timeline, report: &Report) -> io::Result<()> {
    let Process { environment, mask, .. } = process;
    if environment.get("GITHUB_ACTIONS") != Some("true") {
        return Ok(());
    }
    let append = |variable, text: &str| {
        let Some(path) = environment.non_empty(variable) else { return Ok(()) };
        OpenOptions::new().append(true).create(true).open(path)?.write_all(text.as_bytes())
    };
    let published = timeline.results.iter().filter(|outcome| outcome.is_published);
    let mut packages = locked(&PUBLISHED);
    packages.extend(
        published.map(|it| json!({ "name": it.package, "version": it.version, "tag": it.tag })),
    );
    let outputs = format!("released={}\npackages={}\n", !packages.is_empty(), json!(*packages));
    let summary = summary(&timeline.results, report, mask);
    append("GITHUB_OUTPUT", &outputs).and(append("GITHUB_STEP_SUMMARY", &summary))
}

fn summary(results: &[Outcome], report: &Report, mask: &Mask) -> String {
    let error = |text: &str| escape(&mask.apply(text));
    let mut page = String::from("### dispat release\n\n");
    match &report.result {
        Err(refusal) => {
            let _ = writeln!(page, "Nothing was released: {}", error(&refusal.to_string()));
        }
        Ok(_) if results.is_empty() => page += "Nothing was due.\n",
        Ok(_) => page += "| Package | Version | Result | Time |\n|---|---|---|--:|\n",
    }
    for Outcome { package, version, status, took, .. } in results.iter().take(MOST_ROWS) {
        let package = escape(package);
        let _ = writeln!(
            page,
            "| {package} | {version} | {} | {} |",
            escape(status),
            log::duration(*took)
        );
    }
    let record_failures = report.result.iter().flat_map(|summary| &summary.record_failures);
    let unreturned = report.unreturned.iter().map(ToString::to_string);
    for problem in record_failures.map(|it| it.error.clone()).chain(unreturned).take(MOST_ROWS) {
        let _ = writeln!(page, "\n**Needs attention:** {}", error(&problem));
    }
    page
}

/// `text` as Markdown shows it.
fn escape(text: &str) -> String {
    let escape = |c: char| "\\`*_[]<>|&~#@$".contains(c).then_some('\\').into_iter().chain([c]);
    plain(text).chars().flat_map(escape).collect()
}
