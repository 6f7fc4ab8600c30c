//! `dispat changelog`, `commit` and `github`: one record, now, made by the code of a release.
//!
//! A step takes no lock, lease or ledger entry. A script of a running release can therefore call one
//! without waiting for its own run, which later finds the record made.

mod commit;
mod forge;
mod outer;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt::Display;

pub use commit::{CommitOptions, Committed};
pub use forge::ForgeOptions;
pub use outer::{Drift, Mismatch, OuterRun};

use crate::base::Variables;
use crate::planning::plan::Plan;
use crate::ports::ShellError;
use crate::runtime::event::{Event, Failure, FailureKind, SweepEvent};
use crate::runtime::turns::{Tally, Turns};
use crate::services::records::Recorder;

/// One step command, over the packages that it covers.
#[derive(Clone, Copy)]
pub struct StepSweep<'a> {
    /// The packages.
    pub turns: Turns<'a>,
    /// The versions that are recorded.
    pub plan: &'a Plan,
}

impl StepSweep<'_> {
    /// Writes the changelog entries.
    pub async fn changelog(self) -> Tally {
        self.each("changelog", async |recorder| {
            // What earlier scripts have exported is in the environment.
            recorder.write_changelog(&recorder.planned.updates, Variables::new()).await?;
            Ok::<_, ShellError>(self.turns.workspace[recorder.planned.id].changelog.enabled)
        })
        .await
    }

    /// Gives each releasing package to `record`, which says whether there was anything to do.
    async fn each<E: Display>(
        self,
        stage: &str,
        mut record: impl AsyncFnMut(&Recorder<'_>) -> Result<bool, E>,
    ) -> Tally {
        let Turns { context, workspace, .. } = self.turns;
        let releasing: BTreeMap<_, _> = self.plan.releasing().map(|it| (it.id, it)).collect();
        self.turns
            .take(stage, async |id, place| {
                let Some(planned) = releasing.get(&id) else {
                    context.emit(place, Event::Sweep(SweepEvent::NotReleasing));
                    return Ok(false);
                };
                let recorder = Recorder { context: context.for_git(), workspace, place, planned };
                record(&recorder).await.map_err(|error| Failure::new(FailureKind::Script, &error))
            })
            .await
    }
}
