//! What the step commands say, where that is not what a release would.

use dispat_core::base::{Code, TagName};
use dispat_core::commands::step::{Drift, Mismatch};
use dispat_core::model::outcome::{Record, RecordFailure};
use dispat_core::model::workspace::{PackageId, Workspace};
use dispat_core::planning::plan::ProviderUpdate;
use dispat_core::runtime::event::{Event, Place, RecordEvent};
use tracing::{error, info, warn};

use super::{events, records};
use crate::failure::Failure;
use crate::log;

pub(crate) fn log(workspace: &Workspace, place: Place<'_>, event: Event<'_>) {
    match event {
        Event::Record(RecordEvent::ChangelogWritten(tag)) => {
            events::span_of(place).in_scope(|| info!(%tag, "changelog written"));
        }
        Event::Record(RecordEvent::Tagged(tag, commit)) => {
            events::span_of(place).in_scope(|| info!(%tag, %commit, "tag written"));
        }
        Event::Record(RecordEvent::Pushed(remote, tags)) => {
            info!(%remote, tags = log::list(tags), "pushed");
        }
        Event::Record(RecordEvent::Failed(failure)) => {
            events::span_of(place).in_scope(|| log_failure(failure));
        }
        _ => events::log(workspace, place, event),
    }
}

/// The remedies of a release start from a publication, of which a step knows nothing.
fn log_failure(RecordFailure { record, error, .. }: &RecordFailure) {
    let (remote, remedy) = match record {
        Record::Push { remote, .. } => (
            Some(remote.as_str()),
            "the commits and tags are in this checkout; fix the cause and push them with git",
        ),
        _ => (None, "the commit is made and the tag is not; decide which commit it belongs on"),
    };
    error!(error, code = record.code().as_str(), remote, remedy, "{}", records::message(record));
}

pub(crate) fn mismatch(mismatch: Mismatch) -> Failure {
    Failure::new("step cannot align to the run, nothing written", mismatch).code(Code::E219).hint(
        "give the step the configuration of the run; outside a release, unset DISPAT_NEW_VERSION",
    )
}

pub(crate) fn drift(workspace: &Workspace, package: PackageId, drift: &Drift) {
    let listed = |updates: &[ProviderUpdate]| {
        let update =
            |it: &ProviderUpdate| format!("{} {}", workspace[it.provider].name, it.versions());
        updates.iter().map(update).collect::<Vec<_>>().join(", ")
    };
    let (planned, run) = match drift {
        Drift::Version { planned, run } => (planned.to_string(), run.to_string()),
        Drift::Updates { planned, run } => (listed(planned), listed(run)),
    };
    warn!(
        code = Code::W228.as_str(),
        package = %workspace[package].name,
        stepPlanned = planned,
        run,
        "step plan drifted from the run, aligned to the environment"
    );
}

pub(crate) fn untagged(tag: &TagName) {
    let code = Code::W229.as_str();
    warn!(code, %tag, "github step before the run's tag exists; the commit step belongs first");
}
