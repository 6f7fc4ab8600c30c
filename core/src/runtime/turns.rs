//! How visits to many packages end, and those that go one at a time since they share files or an index.

use std::collections::BTreeSet;

use crate::model::workspace::{PackageId, Workspace};
use crate::runtime::context::Context;
use crate::runtime::event::{Event, Failure, Place, SweepEvent};

/// What a sweep does with the consumers of a package that failed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnError {
    /// Skips them, and theirs.
    #[default]
    Skip,
    /// Runs them.
    Continue,
}

/// How many packages of a sweep ended in each way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct Tally {
    /// The script succeeded.
    pub ran: usize,
    /// The script failed.
    pub failed: usize,
    /// A provider failed or was skipped.
    pub skipped: usize,
    /// The script succeeded on a worker, and what it wrote could not be merged.
    pub unmerged: usize,
}

/// Some packages, each of which gets a turn.
#[derive(Clone, Copy)]
pub struct Turns<'a> {
    /// The machine that they are on.
    pub context: Context<'a>,
    /// Their workspace.
    pub workspace: &'a Workspace,
    /// The packages, in plan order.
    pub covered: &'a [PackageId],
    /// What a failure means for the package's consumers.
    pub on_error: OnError,
}

impl Turns<'_> {
    /// Gives each package to `visit`, which says whether there was anything to do.
    pub(crate) async fn take(
        self,
        stage: &str,
        mut visit: impl AsyncFnMut(PackageId, Place<'_>) -> Result<bool, Failure>,
    ) -> Tally {
        let Self { context, workspace, .. } = self;
        let (mut tally, mut fallen) = (Tally::default(), BTreeSet::new());
        for &id in self.covered.iter().take_while(|_| !context.is_interrupted()) {
            let place = Place::Sweep { package: &workspace[id].name, stage };
            let blocker = workspace[id].distinct_providers().find(|it| fallen.contains(it));
            if let Some(provider) = blocker.filter(|_| self.on_error == OnError::Skip) {
                context.emit(place, Event::Sweep(SweepEvent::Skipped(&workspace[provider].name)));
                tally.skipped += 1;
                fallen.insert(id);
                continue;
            }
            match visit(id, place).await {
                Ok(has_run) => tally.ran += usize::from(has_run),
                Err(Failure { kind, error }) => {
                    context.emit(place, Event::Sweep(SweepEvent::Failed(kind, &error)));
                    tally.failed += 1;
                    fallen.insert(id);
                }
            }
        }
        tally
    }
}
