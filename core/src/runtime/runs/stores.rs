//! Where runs are kept.

use crate::base::RunId;
use crate::protocols::lease::{Acquisition, StateStore};
use crate::protocols::stored::StoreError;

/// Who needs to see a run's lease and record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visibility {
    /// Other machines, since the run takes locks that they may find in their way.
    Shared,
    /// This machine alone. The run is kept in the shared store only if the user chose one.
    Local,
}

/// The stores that a run may keep its state in.
#[derive(Clone, Copy)]
pub struct RunStores<'a> {
    /// The one that `state.store` names, or else the default. Named locks are always here.
    pub shared: StateStore<'a>,
    /// The one on this machine, for runs that concern no other. There is none if `shared` was chosen.
    pub local: Option<StateStore<'a>>,
}

impl RunStores<'_> {
    /// The lease of `run`, from whichever of them has it.
    pub async fn acquisition_of(self, run: &RunId) -> Result<Option<Acquisition>, StoreError> {
        for store in [self.shared].into_iter().chain(self.local) {
            if let Some(acquisition) = store.lease_of(run).inspect().await?.acquisition {
                return Ok(Some(acquisition));
            }
        }
        Ok(None)
    }
}
