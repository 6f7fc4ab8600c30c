//! What a run shows besides its log: a live view, a closing screen, a trace and a job summary.
//!
//! None of them can fail a run that has started.

mod actions;
mod ending;
mod failures;
mod live;
mod timeline;
mod trace;

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};

use dispat_adapters::threads::locked;
use dispat_core::commands::release::Report;
use dispat_core::model::workspace::Workspace;
use dispat_core::planning::plan::Plan;
use dispat_core::runtime::event::{Event, Place, TaskProgress};
use dispat_core::runtime::refusal::Refusal;
use failures::Failures;
use timeline::Timeline;
use tracing::warn;

use crate::failure::{Failure, Result};
use crate::log;
use crate::report::events::task_at;
use crate::session::Session;

/// How the run that was watched has ended.
#[derive(Clone, Copy)]
pub(crate) enum Ended<'a> {
    Release(&'a Report),
    DryRun(&'a Report),
    Refused(&'a Refusal),
    /// A sweep has failed somewhere, or was interrupted.
    UnfinishedSweep {
        has_failed: bool,
        is_resumed: bool,
    },
    /// A sweep or a proposal has nothing more to say.
    Quietly,
}

pub(crate) struct Watch<'a> {
    session: &'a Session,
    timeline: Arc<Mutex<Timeline>>,
    failures: Mutex<Failures>,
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
        live::show(Arc::clone(&timeline), session.process.mask.clone());
        log::start_groups();
        log::keep_errors();
        Ok(Self { session, timeline, failures: Mutex::default(), trace })
    }

    pub(crate) fn on_event(&self, place: Place<'_>, event: Event<'_>) {
        let workspace = &self.session.workspace;
        locked(&self.timeline).on_event(workspace, place, event);
        locked(&self.failures).on_event(workspace, place, event);
        match event {
            Event::Started(plan) => {
                align(workspace, plan);
                // The errors of the plan have not stopped the run, so they are not what failed.
                log::keep_errors();
            }
            Event::Progress(TaskProgress::Ended) => {
                if let Some(task) = task_at(place) {
                    log::end_group(&task);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn finish(mut self, ended: Ended<'_>) {
        let (process, mut timeline) = (&self.session.process, locked(&self.timeline));
        timeline.close();
        log::hide_footer();
        log::end_groups();
        let trace =
            |file: &mut File| file.write_all(trace::of(&timeline, &process.mask).as_bytes());
        if let Some(Err(error)) = self.trace.as_mut().map(trace) {
            warn!(%error, "cannot write the trace");
        }
        if let Ended::Release(report) = ended
            && let Err(error) = actions::report(process, &timeline, report)
        {
            warn!(%error, "cannot write the summary or the outputs of the job");
        }
        let failures = &mut locked(&self.failures);
        match ended {
            _ if log::is_json() => {}
            Ended::Release(report) => ending::of_release(&timeline, failures, report),
            Ended::DryRun(report) => ending::of_rehearsal(failures, report),
            Ended::Refused(refusal) => ending::of_refusal(failures, refusal),
            Ended::UnfinishedSweep { has_failed, is_resumed } => {
                ending::of_unfinished_sweep(failures, has_failed, is_resumed)
            }
            Ended::Quietly => {}
        }
    }
}

/// Lines up the log for the packages that have tasks in `plan`. A provider may be built without being released.
pub(crate) fn align(workspace: &Workspace, plan: &Plan) {
    let releasing = || plan.releasing().map(|it| &workspace[it.id]);
    let providers = releasing().flat_map(|it| &it.providers).map(|it| &workspace[it.provider]);
    log::align(releasing().chain(providers).map(|it| it.name.as_str()));
}
