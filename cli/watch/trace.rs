//! A timeline in the Chrome trace format, which Perfetto and `chrome://tracing` open.
//!
//! A node is a process there, and each of its threads holds tasks that did not overlap. All times are
//! this machine's, so a worker's phase starts when the word of it arrives.

use std::collections::BTreeMap;
use std::time::Duration;

use dispat_core::base::Mask;
use serde_json::json;

use super::timeline::Timeline;

pub(super) fn of(timeline: &Timeline, mask: &Mask) -> String {
    // For each node its number, and when each of its threads is free again.
    let (mut nodes, mut events) = (BTreeMap::<_, (usize, Vec<Duration>)>::new(), Vec::new());
    for task in &timeline.tasks {
        let (start, end, next) = (task.start(), task.end.unwrap_or_default(), nodes.len() + 1);
        let (pid, threads) = nodes.entry(task.worker()).or_insert((next, Vec::new()));
        let tid = threads.iter().position(|free| *free <= start).unwrap_or(threads.len());
        threads.resize(threads.len().max(tid + 1), end);
        threads[tid] = end;
        let span = |name: &str, category: &str, start: Duration, end: Duration| {
            let (ts, dur) = (start.as_micros(), end.as_micros().saturating_sub(start.as_micros()));
            json!({ "name": mask.apply_to_record(name), "cat": category, "ph": "X", "ts": ts, "dur": dur, "pid": pid, "tid": tid })
        };
        events.push(span(&task.name, "task", start, end));
        let ends = task.phases.iter().skip(1).map(|phase| phase.start).chain([end]);
        let phases = task.phases.iter().zip(ends);
        events.extend(phases.map(|(it, end)| span(&it.doing, "phase", it.start, end)));
    }
    events.extend(nodes.into_iter().map(|(node, (pid, _))| {
        let name = node.map_or("this machine", |worker| worker.as_str());
        json!({ "name": "process_name", "ph": "M", "pid": pid, "args": { "name": name } })
    }));
    format!("{}\n", json!({ "traceEvents": events, "displayTimeUnit": "ms" }))
}
