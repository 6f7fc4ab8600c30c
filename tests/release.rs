//! `dispat release`, from its first check to its last record. The locks have tests of their own.

mod changelogs;
mod confirmation;
mod contents;
mod edits;
mod failures;
mod groups;
mod interrupts;
mod order;
mod order_of_versions;
mod pushing;
mod records;
mod refusals;
mod scripts;
mod secrets;

use serde_json::json;

use crate::support::{Monorepo, Outcome};

/// One new package.
fn single() -> Monorepo {
    Monorepo::new().runs_in_a_folder().package("ui").commit("feat(ui): tabs")
}

/// `app` uses `ui`, which uses `core`. All are at 1.0.0, and one task runs at a time.
fn chain() -> Monorepo {
    Monorepo::new()
        .runs_in_a_folder()
        .packages(["app", "core", "ui"])
        .depends("app", &["ui"])
        .depends("ui", &["core"])
        .config(json!({ "concurrency": 1 }))
        .tag("app@1.0.0")
        .tag("core@1.0.0")
        .tag("ui@1.0.0")
}

/// `<package> <status>` for each line of the summary.
#[track_caller]
fn statuses(run: &Outcome) -> Vec<String> {
    let word = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let summary = run.events_with("message", "summary");
    summary.iter().map(|line| word(&line["package"]) + " " + &word(&line["status"])).collect()
}
