//! What a release would do, worked out from the workspace and its history alone.
//!
//! # Stages
//!
//! Each stage is a folder that imports only the stages before it. `draft` runs their passes in this
//! order.
//!
//! | Stage | Pass | Answers |
//! |---|---|---|
//! | 1 `releases` | `tags` | What has each package released? |
//! | | `boundaries` | In a fleet, how much of the other repositories did that include? |
//! | | `windows` | Which commits has it not? |
//! | 2 `commits` | `messages`, `paths` | What do those commits say, and whose changed files are needed? |
//! | | `resolve`, `newcomers` | Which packages is each change about? |
//! | 3 `undo` | `cancels` | Which changes does a `cancel` drop? |
//! | | `corrections`, `reverts` | Which do later ones replace or undo? |
//! | | `merge_titles`, `picks` | Which only repeat another? |
//! | | `cleared_errors` | Which errors in messages have later commits dealt with? |
//! | 4 `versions` | `control` | In a fleet, can the directives of the control repository be judged? |
//! | | `open_requests`, `holds` | What have faulty messages asked for? Which packages are held or pinned? |
//! | | `bumps`, `channels` | How far is each package raised, and which channel does it go to? |
//! | | `groups`, `refusals` | What is its next version, and may that be published? |
//! | 5 `summary` | | What does the [`Plan`] say about it? |
//!
//! The passes work on `set` (packages as bits), `graph` (the dependencies) and `diagnostics`. Stages
//! 3 and 4 fill in one `package_draft` for each package, and `outcome` has the types of the result.
//! `draft/check` runs the same passes for single messages, and `checked` has the types of its result.
//!
//! # Invariants
//!
//! - Tags are the only record of a release. What a run left out is still in some package's window,
//!   so the next plan has it.
//! - Planning never fails. Whatever is wrong is a [`Diagnostic`] in the plan.
//! - A commit is judged for all packages at once, in bit sets. Work per package is spent only on what
//!   ends up in that package's plan.

mod addressed;
mod checked;
mod commits;
mod diagnostics;
mod draft;
mod graph;
mod later_releases;
mod outcome;
mod package_draft;
mod releases;
mod set;
mod summary;
#[cfg(test)]
mod tests;
mod undo;
mod versions;

pub use addressed::Addressed;
pub use checked::*;
use diagnostics::{Diagnostics, Stopped, comma_list};
pub use draft::Draft;
use graph::Graph;
pub use later_releases::HigherRelease;
pub use outcome::*;
use package_draft::{OwnChange, PackageDraft, Pin};
use set::{Numbered, PackageSet, Set};

use crate::model::history::{CommitIndex, History};
use crate::model::workspace::Workspace;

/// Plans a history whose commits carry their changed files. Any other goes through a [`Draft`].
///
/// ```
/// # use dispat_core::model::{history::History, workspace::{Package, Workspace}};
/// # use dispat_core::planning::plan::plan;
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
