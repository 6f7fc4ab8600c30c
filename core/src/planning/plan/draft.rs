//! Runs the passes in order, with a pause where the changed files are needed.

mod check;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::commits::paths::{self, ChangedFiles};
use super::commits::{Changes, Messages, Strictness, newcomers, resolve};
use super::releases::tags::{self, Releases};
use super::releases::{Ancestry, Boundaries, FleetHistory, Windows};
use super::summary::notes::{self, NoteMaker};
use super::summary::{self, shared_entries, shared_tags, updates};
use super::undo::picks::Pick;
use super::undo::{Cancels, Pending, cleared_errors, picks};
use super::versions::control::Precedence;
use super::versions::groups::Progress;
use super::versions::{
    Propagation, bumps, channels, control, groups, holds, open_requests, refusals,
};
use super::{Diagnostics, Graph, PackageDraft, PackageSet, Plan, Planned, Stopped};
use crate::base::Code;
use crate::model::history::{ChangedPaths, CommitIndex, History, Pins, Unreleased};
use crate::model::workspace::{PackageId, RepositoryId, Workspace};

/// A plan that lacks only the changed files of some commits.
///
/// Comparing trees is the slow part of reading a repository. A draft has read the tags and the
/// messages, and so knows the few commits for which it cannot be avoided.
///
/// ```
/// # use dispat_core::model::{history::{CommitIndex, History}, workspace::{Package, Workspace}};
/// # use dispat_core::planning::plan::Draft;
/// # let mut workspace = Workspace::default();
/// # workspace.packages.push(Package::new("ui".into(), "ui".into()));
/// let mut history = History::default();
/// history.commit("feat: tabs", &[]);
/// history.commit("fix(ui): focus", &[]);
///
/// let draft = Draft::new(&workspace, &history);
/// assert_eq!(draft.commits_needing_paths(), [CommitIndex(1)]);
/// let plan = draft.finish(&[vec!["ui/tabs.rs".into()]]);
/// assert_eq!(plan.packages[0].next.to_string(), "0.1.0");
/// ```
pub struct Draft<'a> {
    inputs: Result<Inputs<'a>, Stopped>,
    diagnostics: Diagnostics,
}

impl<'a> Draft<'a> {
    /// Reads the graph, the tags and the unreleased messages.
    pub fn new(workspace: &'a Workspace, history: &'a History) -> Self {
        Self::with_pins(workspace, history, &|_, _| None)
    }

    /// The same for a fleet, where `pins` are asked for of the few commits that vouch for releases.
    pub fn with_pins(workspace: &'a Workspace, history: &'a History, pins: &'a Pins<'a>) -> Self {
        Self::read(FleetHistory::new(workspace, history, pins), Strictness::Plan)
    }

    /// The same for a draft that is to end in [`Self::check`].
    pub fn for_check(workspace: &'a Workspace, history: &'a History, pins: &'a Pins<'a>) -> Self {
        Self::read(FleetHistory::new(workspace, history, pins), Strictness::Check)
    }

    fn read(fleet: FleetHistory<'a>, strictness: Strictness) -> Self {
        let mut diagnostics = Diagnostics::default();
        let inputs = Inputs::read(fleet, strictness, &mut diagnostics);
        Self { inputs, diagnostics }
    }

    /// The commits whose changed files bear on the plan, in ascending order.
    pub fn commits_needing_paths(&self) -> &[CommitIndex] {
        self.inputs.as_ref().map_or(&[], |inputs| &inputs.needing_paths)
    }

    /// The commits that each package has yet to release, through which its folder is to be followed.
    pub fn unreleased(&self) -> Unreleased {
        let Ok(Inputs { releases, windows, messages, versioned, .. }) = &self.inputs else {
            return Unreleased::default();
        };
        let first_named = newcomers::first_named(messages, windows, versioned);
        windows.unreleased(releases, newcomers::may_be_reached(messages, releases), first_named)
    }

    /// Takes note of each new package with the last commit before its folder.
    ///
    /// This may add to [`Self::commits_needing_paths`] the earlier commits that name such a package.
    pub fn note_new_packages(&mut self, new: &[(CommitIndex, PackageId)]) {
        let Ok(inputs) = &mut self.inputs else { return };
        let Inputs { fleet, ancestry, windows, .. } = inputs;
        windows.note_new_packages(ancestry, new);
        if new.is_empty() {
            return;
        }
        if fleet.workspace.control().is_some() {
            let everywhere = newcomers::across_repositories(fleet, windows, new);
            windows.note_new_packages(ancestry, &everywhere);
        }
        let picked = inputs.picks.iter().map(|pick| pick.released);
        inputs.needing_paths =
            paths::needed_for_plan(&inputs.messages, picked, windows, &inputs.versioned);
    }

    /// Completes the plan.
    ///
    /// # Panics
    ///
    /// Unless `paths` has one item for each of [`Self::commits_needing_paths`], in that order.
    pub fn finish(self, paths: &[ChangedPaths]) -> Plan {
        let Self { inputs, mut diagnostics } = self;
        let packages =
            inputs.map(|inputs| inputs.plan(paths, &mut diagnostics)).unwrap_or_default();
        Plan { packages, diagnostics: diagnostics.into_vec() }
    }
}

/// What can be known without the changed files.
struct Inputs<'a> {
    fleet: FleetHistory<'a>,
    boundaries: Boundaries<'a>,
    graph: Graph,
    releases: Vec<Arc<Releases<'a>>>,
    ancestry: Ancestry<'a>,
    windows: Windows,
    /// In a fleet, what the versioning groups have answered, which is more than went into their packages.
    group_windows: Option<Windows>,
    messages: Messages<'a>,
    picks: Vec<Pick>,
    needing_paths: Vec<CommitIndex>,
    drafts: Vec<PackageDraft>,
    /// The packages that can have a release.
    versioned: PackageSet,
}

impl<'a> Inputs<'a> {
    /// Runs stage 1, and stage 2 as far as it goes without the changed files.
    fn read(
        fleet: FleetHistory<'a>,
        strictness: Strictness,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self, Stopped> {
        let FleetHistory { workspace, history, .. } = fleet;
        let graph = Graph::new(workspace, diagnostics)?;
        check_whole_history(workspace, history, diagnostics)?;
        let releases = tags::read(workspace, history, diagnostics)?;
        let ancestry = Ancestry::new(history, BTreeMap::new());
        let boundaries = (workspace.fleet.as_ref())
            .map(|_| fleet.boundaries(&graph, &releases, diagnostics))
            .unwrap_or_default();
        let windows = Windows::new(&ancestry, &releases, &boundaries);
        let packages = workspace.packages().zip(&releases);
        let drafts: Vec<_> =
            packages.map(|(it, tags)| PackageDraft::of(it, tags, &windows)).collect();
        let versioned = (0..drafts.len()).filter(|at| drafts[*at].is_versioned).map(PackageId);
        let versioned = PackageSet::of(drafts.len(), versioned);

        let leaders = (workspace.fleet.as_ref())
            .map(|_| groups::leaders(&groups::find(workspace, &graph.order, &drafts), &drafts))
            .filter(|leaders| !leaders.is_empty());
        let group_windows = leaders.map(|leaders| {
            let boundaries = fleet.boundaries_of_groups(&boundaries, &leaders, &releases);
            Windows::new(&ancestry, &releases, &boundaries)
        });

        let mut pending = windows.union();
        if let Some(control) = workspace.control() {
            // Its commits are later than those that they pin, and unordered with all others.
            pending.sort_by_key(|commit| history.repository_of(*commit) != control);
        }
        let messages = Messages::parse(workspace, history, pending, strictness);
        let picks = picks::find(&ancestry, &windows);
        let picked = picks.iter().map(|pick| pick.released);
        let needing_paths = paths::needed_for_plan(&messages, picked, &windows, &versioned);
        Ok(Self {
            fleet,
            boundaries,
            graph,
            releases,
            ancestry,
            windows,
            group_windows,
            messages,
            picks,
            needing_paths,
            drafts,
            versioned,
        })
    }

    /// Runs the rest of the passes.
    fn plan(mut self, paths: &[ChangedPaths], diagnostics: &mut Diagnostics) -> Vec<Planned> {
        let Self { ref fleet, ref messages, ref windows, ref picks, .. } = self;
        let Self { ref mut graph, ref mut ancestry, ref mut drafts, .. } = self;
        let FleetHistory { workspace, history, .. } = *fleet;

        // Stage 2: what the commits say.
        let files = ChangedFiles::new(messages, &self.needing_paths, paths);
        let changes = &mut resolve(messages, &files, windows, &self.versioned, diagnostics);
        newcomers::narrow_wildcards(changes, windows);
        if workspace.control().is_some() {
            *ancestry = Ancestry::new(history, control::pinned(fleet, changes));
        }

        // Stage 3: what later commits take back.
        let cancels = Cancels::new(ancestry, windows, changes, messages);
        let pending = Pending { messages, ancestry, cancels: &cancels, picks, files: &files };
        let taken_back = pending.take_back(changes, drafts, diagnostics);
        cleared_errors::apply(history, changes, &cancels, &taken_back.answered, diagnostics);

        // Stage 4: the next versions.
        control::check(fleet, &mut self.boundaries, changes, (graph, &cancels), diagnostics);
        let precedence = &Precedence::new(ancestry);
        open_requests::apply(changes, &cancels, &taken_back.reverted, drafts);
        holds::apply(changes, &cancels, precedence, drafts, diagnostics);
        let groups = &groups::find(workspace, &graph.order, drafts);
        let group_windows = self.group_windows.as_ref().unwrap_or(windows);
        let progress = &mut Progress::new(groups, group_windows, &self.releases, changes, drafts);
        raise(changes, &cancels, precedence, graph, progress, drafts, diagnostics);
        let without_bump = notes::without_bump(changes, messages, &cancels);
        cancels.report_idle_cancels(ancestry, changes, diagnostics);
        groups::choose_versions(groups, progress, &graph.order, precedence, drafts, diagnostics);
        refusals::apply(workspace, history, changes, &graph.order, drafts, diagnostics);

        // Stage 5: the plan.
        let notes = &NoteMaker::new(changes, messages);
        let summarize = |&id: &PackageId| {
            let updates = updates::of(id, workspace, drafts, &self.releases, windows);
            let notes = (notes, &*without_bump[id.0]);
            summary::of(id, drafts, &self.releases[id.0], notes, updates, diagnostics)
        };
        let mut planned: Vec<_> = graph.order.iter().map(summarize).collect();
        shared_entries::note(workspace, &self.versioned, &mut planned);
        shared_tags::note(workspace, &self.versioned, &mut planned);
        let unversioned = self.versioned.absent().map(|id| &workspace[id].name).collect();
        diagnostics.finish(workspace, &unversioned, |commits| changes.unreported(history, commits));
        planned
    }
}

/// Gives each package the bump and the channel that `changes` call for.
fn raise(
    changes: &Changes,
    cancels: &Cancels,
    precedence: &Precedence,
    graph: &mut Graph,
    progress: &mut Progress,
    drafts: &mut [PackageDraft],
    diagnostics: &mut Diagnostics,
) {
    bumps::take_own(changes, cancels, progress, drafts);
    let mut propagation = Propagation::new(graph, cancels, drafts);
    channels::choose(changes, &mut propagation, precedence, drafts, diagnostics);
    bumps::take_propagated(changes, &mut propagation, progress, drafts, diagnostics);
}

/// Stops at a shallow or grafted clone, which may lack tags and commits.
fn check_whole_history(
    workspace: &Workspace,
    history: &History,
    diagnostics: &mut Diagnostics,
) -> Result<(), Stopped> {
    if let Some(at) = history.parts.iter().position(|part| part.is_shallow) {
        let repository = &workspace[RepositoryId(at)];
        let (name, root) = (&repository.name, repository.root.display());
        let message = format!(
            "repository {name} is shallow or grafted; run `git fetch --unshallow --tags` in {root}"
        );
        diagnostics.add(Code::E330, message);
        return Err(Stopped);
    }
    if history.is_shallow {
        let message = "the clone is shallow or grafted, so tags and commits may be missing; run `git fetch --unshallow --tags`, or for grafts `git replace --convert-graft-file`";
        diagnostics.add(Code::E196, message);
        return Err(Stopped);
    }
    Ok(())
}
