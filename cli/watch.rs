//! What a run shows besides its log: a live view, a closing table, a trace and a job summary.
//!
//! All of them are read off one `Timeline`. None can fail a run that has started.

mod actions;
mod live;
mod timeline;
mod trace;

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dispat_core::commands::release::Report;
use dispat_core::runtime::event::{Event, Place};
use timeline::Timeline;
use tracing::warn;

use crate::failure::{Failure, Result};
use crate::log;
use crate::session::Session;

pub(crate) struct Watch<'a> {
    session: &'a Session,
    timeline: Arc<Mutex<Timeline>>,
    is_live: bool,
    trace: Option<File>,
}

impl<'a> Watch<'a> {
    /// The file of the `trace` is made now, so that a wrong path costs no run.
    pub(crate) fn start(session: &'a Session, trace: Option<&Path>) -> Result<Self> {
        let create = |path: &Path| {
            File::create(path).map_err(|error| {
                Failure::new("cannot write the trace", format_args!("{}: {error}", path.display()))
                    .hint("give --trace a file in a folder that exists")
            })
        };
        let (trace, timeline) =
            (trace.map(create).transpose()?, Arc::new(Mutex::new(Timeline::new())));
        let is_live = live::show(Arc::clone(&timeline), session.process.mask.clone());
        Ok(Self { session, timeline, is_live, trace })
    }

    pub(crate) fn on_event(&self, place: Place<'_>, event: Event<'_>) {
        locked(&self.timeline).on_event(&self.session.workspace, place, event);
    }

    /// `report` is that of a release. A sweep has none.
    pub(crate) fn finish(mut self, report: Option<&Report>) {
        let (process, mut timeline) = (&self.session.process, locked(&self.timeline));
        timeline.close();
        if self.is_live {
            let table = live::closing_table(&timeline).map(|table| format!("\n{table}"));
            log::replace_footer(&table.unwrap_or_default());
        }
        let trace =
            |file: &mut File| file.write_all(trace::of(&timeline, &process.mask).as_bytes());
        if let Some(Err(error)) = self.trace.as_mut().map(trace) {
            warn!(%error, "cannot write the trace");
        }
        if let Some(Err(error)) = report.map(|report| actions::report(process, &timeline, report)) {
            warn!(%error, "cannot write the summary or the outputs of the job");
        }
    }
}

fn locked(timeline: &Mutex<Timeline>) -> MutexGuard<'_, Timeline> {
    timeline.lock().unwrap_or_else(PoisonError::into_inner)
}
