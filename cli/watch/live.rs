//! The running tasks below the log, and the table that takes their place in the end.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dispat_core::base::Mask;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use super::locked;
use super::timeline::{Task, Timeline};
use crate::log;
use crate::report::table;

/// More lines than a small terminal has could not be taken back.
const MOST_TASKS: usize = 12;
const FRAME: Duration = Duration::from_millis(100);
const HERE: &str = "here";

/// Starts the view, and says whether anybody sees it.
pub(super) fn show(timeline: Arc<Mutex<Timeline>>, mask: Mask) -> bool {
    let draw = move |_: &ProgressState, screen: &mut dyn Write| {
        let _ = screen.write_str(&mask.apply_to_record(frame(&locked(&timeline)).trim_end()));
    };
    let Ok(style) = ProgressStyle::with_template("{tasks}") else { return false };
    let view = ProgressBar::hidden().with_style(style.with_key("tasks", draw));
    log::show_footer(&view, FRAME)
}

fn frame(timeline: &Timeline) -> String {
    let (now, running) = (timeline.now(), timeline.running());
    let row = |task: &&Task| {
        let phase = task.phases.last()?;
        let node = phase.worker.as_ref().map_or(HERE, |worker| worker.as_str());
        let time = format!("{}s", now.saturating_sub(task.start()).as_secs());
        Some([task.name.clone(), node.into(), time, phase.doing.clone()])
    };
    let rows = running.iter().take(MOST_TASKS).filter_map(row);
    let table = table::columns(["TASK", "NODE", "TIME", "DOING"], rows).unwrap_or_default();
    match running.len().saturating_sub(MOST_TASKS) {
        0 => table,
        more => format!("{table}and {more} more"),
    }
}

/// The packages of a release, or else the tasks of a sweep.
pub(super) fn closing_table(timeline: &Timeline) -> Option<String> {
    let node = |task: &Task| task.worker().map_or(HERE.into(), ToString::to_string);
    let mut nodes = BTreeMap::<_, BTreeSet<String>>::new();
    for task in &timeline.tasks {
        nodes.entry(task.package.as_ref()).or_default().insert(node(task));
    }
    let packages = timeline.results.iter().map(|it| {
        let nodes: Vec<_> = nodes.get(&Some(&it.package)).into_iter().flatten().cloned().collect();
        let took = seconds(it.took);
        [it.package.clone(), it.version.clone(), it.status.clone(), nodes.join(", "), took]
    });
    let tasks = timeline.tasks.iter().filter(|task| task.package.is_some()).map(|task| {
        let took = task.end.unwrap_or_default().saturating_sub(task.start());
        [task.name.clone(), node(task), seconds(took)]
    });
    table::columns(["PACKAGE", "VERSION", "RESULT", "NODES", "TIME"], packages)
        .or_else(|| table::columns(["TASK", "NODE", "TIME"], tasks))
}

pub(super) fn seconds(time: Duration) -> String {
    format!("{:.1}s", time.as_secs_f64())
}
