//! What a script is told about a plan when no run stands around it.

use super::listing::Listing;
use crate::base::environment::Variables;
use crate::model::workspace::Workspace;
use crate::planning::plan::{Plan, Planned};
use crate::planning::variables::release_variables;

/// The variables that describe `planned`, and the contents of the file that lists the workspace.
pub fn describe(workspace: &Workspace, plan: &Plan, planned: &Planned) -> (Variables, Vec<u8>) {
    let listing = Listing::new(workspace, plan);
    let mut variables = listing.workspace_variables(Some(planned.id));
    variables.append(&mut release_variables(workspace, planned));
    variables.append(&mut listing.change_variables(planned, &planned.updates));
    (variables, listing.file(&[]))
}
