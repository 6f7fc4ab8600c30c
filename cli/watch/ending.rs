//! The last screen of a run: the results, then what failed and with what output, then the next command.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use dispat_core::base::quote;
use dispat_core::commands::release::Report;
use dispat_core::model::outcome::{Record, Status, Summary};
use dispat_core::runtime::refusal::{Refusal, ReviewError};
use tracing::Level;

use super::failures::Failures;
use super::timeline::{Outcome, Timeline};
use crate::log;
use crate::report::records;
use crate::report::table::{self, counted};

pub(super) fn of_release(timeline: &Timeline, failures: &mut Failures, report: &Report) {
    let summary = match &report.result {
        Ok(summary) => summary,
        Err(refusal) => return of_refusal(failures, refusal),
    };
    if let Some(table) = results(timeline) {
        log::show(Level::INFO, &format!("\n{table}"));
    }
    let took = log::duration(timeline.now());
    if report.is_success() {
        if !timeline.results.is_empty() {
            let packages = counted(timeline.results.len(), "package");
            log::show(Level::INFO, &format!("released {packages} in {took}\n"));
        }
        return;
    }
    let verdict = if report.was_interrupted { "was interrupted" } else { "failed" };
    log::show(Level::ERROR, &format!("the release {verdict} after {took}: {}\n", counts(summary)));
    log::repeat_errors(|task| failures.take_output(task));
    next(&after_release(failures, report, summary));
}

/// Any other refusal is the last thing in the log as it is, and its hint says what to do.
pub(super) fn of_refusal(failures: &mut Failures, refusal: &Refusal) {
    if let Some(mut output) = failures.take_output_behind(refusal) {
        log::repeat_errors(|_| mem::take(&mut output));
    } else if matches!(refusal, Refusal::Review(ReviewError::NotWritten(_))) {
        of_failed_attempt(failures);
    }
}

pub(super) fn of_rehearsal(failures: &mut Failures, report: &Report) {
    match &report.result {
        Err(refusal) => of_refusal(failures, refusal),
        Ok(_) if report.was_interrupted => next(&format!("run `{}` again", command_line())),
        Ok(_) if !report.is_success() => of_failed_attempt(failures),
        Ok(_) => {}
    }
}

/// The end of a run that leaves nothing behind.
fn of_failed_attempt(failures: &mut Failures) {
    log::repeat_errors(|task| failures.take_output(task));
    next(&format!("fix the cause, then run `{}` again", command_line()));
}

pub(super) fn of_unfinished_sweep(failures: &mut Failures, has_failed: bool, is_resumed: bool) {
    log::repeat_errors(|task| failures.take_output(task));
    let first = if has_failed { "fix the cause, then " } else { "" };
    let resume = match failures.recorded_run.as_ref().filter(|_| !is_resumed) {
        Some(run) => format!(", or run only what is left with `dispat runs resume {run}`"),
        None => String::new(),
    };
    next(&format!("{first}run `{}` again{resume}", command_line()));
}

fn next(step: &str) {
    log::show(Level::ERROR, &format!("\n{}", log::labelled("next: ", step)));
}

fn after_release(failures: &Failures, report: &Report, summary: &Summary) -> String {
    let again = format!("run `{}` again, which publishes only what is missing", command_line());
    if !failures.in_doubt.is_empty() {
        let packages: Vec<_> = failures.in_doubt.iter().map(ToString::to_string).collect();
        let packages = packages.join(", ");
        format!(
            "{packages} may have reached the registry; run `dispat recover`, which says how to go on"
        )
    } else if !report.unreturned.is_empty() {
        "run `dispat recover`, which shows the lock that is left and how to clear it".into()
    } else if !summary.record_failures.iter().all(|failure| is_made_by_next_run(&failure.record)) {
        "do what the hints above say before you release again".into()
    } else if !summary.record_failures.is_empty() {
        format!(
            "fix the cause, then run `{}` again, which adds what is missing and publishes nothing twice",
            command_line()
        )
    } else if report.was_interrupted {
        again
    } else {
        format!("fix the cause, then {again}")
    }
}

/// Whether the ledger has what the next release needs to make `record`.
fn is_made_by_next_run(record: &Record) -> bool {
    matches!(
        record,
        Record::CommitAndTags(_)
            | Record::Push { is_in_ledger: true, .. }
            | Record::SharedTag { is_held: true, .. }
            | Record::Forge { is_remembered: true, .. }
    )
}

/// The command that has started this run.
fn command_line() -> String {
    // Quoting could disguise a secret, so the mask comes first.
    let words = std::env::args_os().skip(1).map(|word| log::safe(&word.to_string_lossy()));
    let words = words.map(|word| quote(&word).into_owned());
    ["dispat".to_owned()].into_iter().chain(words).collect::<Vec<_>>().join(" ")
}

/// Such as `1 published, 2 failed`. That nothing was published is worth saying.
fn counts(summary: &Summary) -> String {
    let packages = Status::WORDS.map(|word| (summary.count(word), word));
    let refused = (summary.refused, "refused");
    let counts = packages.into_iter().chain([refused]);
    let shown = counts.filter(|(count, word)| *count > 0 || *word == Status::Published.as_str());
    let mut parts: Vec<_> = shown.map(|(count, word)| format!("{count} {word}")).collect();
    let missing: BTreeSet<_> =
        summary.record_failures.iter().map(|it| records::message(&it.record)).collect();
    parts.extend(missing.into_iter().map(String::from));
    parts.join(", ")
}

fn results(timeline: &Timeline) -> Option<String> {
    let mut workers = BTreeMap::<_, BTreeSet<_>>::new();
    for task in &timeline.tasks {
        workers
            .entry(task.package.as_ref())
            .or_default()
            .extend(task.worker().map(ToString::to_string));
    }
    let row = |Outcome { package, version, status, took, .. }: &Outcome| {
        let workers: Vec<_> = workers.get(&Some(package)).into_iter().flatten().cloned().collect();
        let place = if workers.is_empty() {
            String::new()
        } else {
            format!(" (tasks on {})", workers.join(", "))
        };
        [
            log::safe(package),
            version.clone(),
            format!("{:>5}", log::duration(*took)),
            log::safe(&format!("{status}{place}")),
        ]
    };
    table::fitted(
        ["PACKAGE", "VERSION", "TIME", "RESULT"],
        timeline.results.iter().map(row),
        log::width(),
    )
}
