//! The running tasks below the log.

use std::fmt::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dispat_adapters::threads::locked;
use dispat_core::base::Mask;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use super::timeline::{Task, Timeline};
use crate::log;
use crate::report::table;

/// More lines than a small terminal has could not be taken back.
const MOST_TASKS: usize = 12;
const FRAME: Duration = Duration::from_millis(100);
const HERE: &str = "here";

/// Starts the view, if anybody can see it.
pub(super) fn show(timeline: Arc<Mutex<Timeline>>, mask: Mask) {
    let width = log::width();
    let draw = move |_: &ProgressState, screen: &mut dyn Write| {
        let _ = screen.write_str(frame(&locked(&timeline), &mask, width).trim_end());
    };
    let Ok(style) = ProgressStyle::with_template("{tasks}") else { return };
    let view = ProgressBar::hidden().with_style(style.with_key("tasks", draw));
    log::show_footer(&view, FRAME)
}

fn frame(timeline: &Timeline, mask: &Mask, width: usize) -> String {
    let (now, running) = (timeline.now(), timeline.running());
    let row = |task: &&Task| {
        let phase = task.phases.last()?;
        let node = phase.worker.as_ref().map_or(HERE, |worker| worker.as_str());
        let time = format!("{}s", now.saturating_sub(task.start()).as_secs());
        let row = [task.name.as_str(), node, &time, &phase.doing];
        Some(row.map(|cell| mask.apply_to_record(cell).into_owned()))
    };
    let rows = running.iter().take(MOST_TASKS).filter_map(row);
    let table = table::fitted(["TASK", "NODE", "TIME", "DOING"], rows, width).unwrap_or_default();
    match running.len().saturating_sub(MOST_TASKS) {
        0 => table,
        more => format!("{table}and {more} more"),
    }
}
