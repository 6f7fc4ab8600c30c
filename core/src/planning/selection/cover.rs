//! The packages that a sweep visits.

use std::collections::BTreeSet;

use super::Selection;
use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::{Plan, Planned, State};

/// The packages that a sweep starts from, before the selection has its say.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Window {
    /// Those that are due, refused or not, and the changed ones whose versioning is `none`.
    #[default]
    Pending,
    /// `--since all`: every package.
    All,
    /// `--since <rev>`: those that the commits after a revision address.
    Addressed(BTreeSet<PackageId>),
}

impl Window {
    fn holds(&self, planned: &Planned) -> bool {
        match self {
            Self::Pending => planned.is_due() || planned.state == State::ScriptOnly,
            Self::All => true,
            Self::Addressed(packages) => packages.contains(&planned.id),
        }
    }
}

/// Where a sweep goes. Both lists are in plan order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The packages that it visits.
    pub packages: Vec<PackageId>,
    /// Those that were asked for and that it passes over, because they are outside the window.
    pub outside: Vec<PackageId>,
}

impl Selection {
    /// The selected packages in `window` and, `with_consumers`, all that depend on them, selected or
    /// not. `plan` has not been narrowed.
    pub fn cover(
        &self,
        workspace: &Workspace,
        plan: &Plan,
        window: &Window,
        with_consumers: bool,
    ) -> Coverage {
        let mut cover = Coverage::default();
        let mut is_covered = vec![false; workspace.packages.len()];
        // Providers come first in a plan, so one pass reaches the consumers at every depth.
        for planned in &plan.packages {
            let is_selected = self.contains(planned.id);
            let mut providers = workspace[planned.id].providers.iter();
            if is_selected && window.holds(planned)
                || with_consumers && providers.any(|edge| is_covered[edge.provider.0])
            {
                is_covered[planned.id.0] = true;
                cover.packages.push(planned.id);
            } else if is_selected && !self.is_everything() {
                cover.outside.push(planned.id);
            }
        }
        cover
    }
}
