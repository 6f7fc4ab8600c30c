//! `dispat compute`: what the manifests say about dependencies and first versions, held against the
//! configuration.

mod apply;
mod baselines;
mod edges;

use std::fmt;

pub use apply::apply;
pub(crate) use baselines::reachable_tags;

use crate::base::Version;
use crate::config::{Declared, Edge};
use crate::model::workspace::{DependencyKind, ScanDepth, Workspace};
use crate::planning::selection::Selection;
use crate::ports::ShellError;
use crate::runtime::context::Context;
use crate::services::reconcile::Catalogue;

/// How the configuration differs from the manifests.
#[derive(Debug)]
pub struct Computed {
    /// Additions by name, then corrections and removals as declared, then first versions by name.
    pub suggestions: Vec<Suggestion>,
    /// How many pairs of consumer and provider the manifests have.
    pub detected: usize,
    /// How many edges the configuration has.
    pub declared: usize,
    /// Why no first versions were looked for, if none were.
    pub no_history: Option<ShellError>,
}

/// One change to the configuration. It displays as its line of the listing.
#[derive(Debug, Clone)]
pub struct Suggestion {
    change: Change,
    line: String,
}

#[derive(Debug, Clone)]
enum Change {
    Add(Edge),
    Kind(Position, DependencyKind),
    Remove(Position),
    Initial(String, Version),
}

/// A declaration: the position of its list, and its own within that.
type Position = (usize, usize);

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line)
    }
}

/// Scans every package, and reports on the selected ones. It changes nothing.
pub async fn compute(
    context: Context<'_>,
    workspace: &Workspace,
    declared: &Declared,
    selection: &Selection,
) -> Computed {
    let (catalogue, sources) =
        Catalogue::load(context.for_editing(), workspace, ScanDepth::All).await;
    let mut computed = edges::compare(workspace, declared, selection, &catalogue, &sources);
    match baselines::suggest(context, workspace, selection, &sources).await {
        Ok(suggestions) => computed.suggestions.extend(suggestions),
        Err(error) => computed.no_history = Some(error),
    }
    computed
}
