//! What a release would do, worked out from the workspace and its history alone.
//!
//! # Phases
//!
//! Each phase is a module, and `draft` runs them in this order.
//!
//! | Phase | Answers |
//! |---|---|
//! | `graph` | In which order do the packages go? |
//! | `tags` | What has each package released? |
//! | `boundaries` | In a fleet, how much of the other repositories did that include? |
//! | `windows` | Which commits has it not? |
//! | `changes` | What do those commits say, and about which packages? |
//! | `newcomers` | Which packages came after a commit, so that its wildcards pass them by? |
//! | `merges` | What does the title of a merge add to the commits that it brings? |
//! | `liveness` | Which of them does a `cancel` drop? |
//! | `corrections`, `reverts` | Which units do later ones replace or undo? |
//! | `picks` | Which of them are released already, as a cherry-pick? |
//! | `cleared` | Which errors in messages have later commits dealt with? |
//! | `control` | In a fleet, can the directives of the control repository be judged? |
//! | `unheeded` | What have faulty messages asked for in vain? |
//! | `holds` | Which packages are held or pinned? |
//! | `channels` | Which channel does each package go to? |
//! | `bumps` | How far do its own and its providers' commits raise it? |
//! | `versions`, `groups` | What is its next version? |
//! | `updates`, `summary` | What is there to say about it? |
//!
//! # Invariants
//!
//! - Tags are the only record of a release. What a run left out is still in some package's window,
//!   so the next plan has it.
//! - Planning never fails. Whatever is wrong is a [`Diagnostic`] in the plan.
//! - A commit is judged for all packages at once, in bit sets. Work per package is spent only on what
//!   ends up in that package's plan.

mod addressed;
mod ancestry;
mod boundaries;
mod bumps;
mod changes;
mod channels;
mod cleared;
mod control;
mod corrections;
mod draft;
mod entry;
mod findings;
mod folders;
mod graph;
mod groups;
mod holds;
mod landings;
mod later;
mod liveness;
mod merges;
mod messages;
mod names;
mod newcomers;
mod outcome;
mod own_commits;
mod picks;
mod propagation;
mod references;
mod reverts;
mod scopes;
mod set;
mod summary;
mod tags;
#[cfg(test)]
mod tests;
mod unheeded;
mod updates;
mod versions;
mod windows;

pub use addressed::Addressed;
pub use draft::Draft;
pub use later::HigherRelease;
pub use outcome::*;

use crate::model::history::{CommitIndex, History};
use crate::model::workspace::Workspace;

/// Plans a history whose commits carry their changed files. Any other goes through a [`Draft`].
///
/// ```
/// # use dispat_core::{history::History, plan::plan, workspace::{Package, Workspace}};
/// let mut workspace = Workspace::default();
/// workspace.packages.push(Package::new("ui".into(), "libs/ui".into()));
/// let mut history = History::default();
/// history.commit("feat: buttons", &["libs/ui/button.rs"]);
/// history.tag("ui@1.4.2");
/// history.commit("feat: tabs", &["libs/ui/tabs.rs"]);
///
/// assert_eq!(plan(&workspace, &history).packages[0].next.to_string(), "1.5.0");
/// ```
pub fn plan(workspace: &Workspace, history: &History) -> Plan {
    let draft = Draft::new(workspace, history);
    let paths_of = |commit: &CommitIndex| history[*commit].paths.clone();
    let paths: Vec<_> = draft.commits_needing_paths().iter().map(paths_of).collect();
    draft.finish(&paths)
}
