//! Runs the phases in order, with a pause where the changed files are needed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::ancestry::Ancestry;
use super::boundaries::{Boundaries, Linked};
use super::changes::Changes;
use super::control::{self, Precedence};
use super::entry::Entry;
use super::findings::{Findings, Stopped};
use super::graph::Graph;
use super::liveness::Liveness;
use super::messages::Messages;
use super::outcome::{Plan, Planned};
use super::propagation::Propagation;
use super::references::References;
use super::reverts::Reverts;
use super::set::PackageSet;
use super::tags::{self, Releases};
use super::versions::refusals;
use super::windows::Windows;
use super::{
    bumps, channels, cleared, corrections, groups, holds, merges, newcomers, picks, reverts,
    summary, unheeded, updates,
};
use crate::base::code::Code;
use crate::model::history::{ChangedPaths, CommitIndex, History, Pins, Unreleased};
use crate::model::workspace::{PackageId, RepositoryId, Workspace};

/// A plan that lacks only the changed files of some commits.
///
/// Comparing trees is the slow part of reading a repository. A draft has read the tags and the
/// messages, and so knows the few commits for which it cannot be avoided.
///
/// ```
/// # use dispat_core::{history::{CommitIndex, History}, plan::Draft, workspace::{Package, Workspace}};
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
    survey: Result<Survey<'a>, Stopped>,
    findings: Findings,
}

impl<'a> Draft<'a> {
    /// Reads the graph, the tags and the unreleased messages.
    pub fn new(workspace: &'a Workspace, history: &'a History) -> Self {
        Self::with_pins(workspace, history, &|_, _| None)
    }

    /// The same for a fleet, where `pins` are asked for of the few commits that vouch for releases.
    pub fn with_pins(workspace: &'a Workspace, history: &'a History, pins: &'a Pins<'a>) -> Self {
        let (linked, mut findings) = (Linked::new(workspace, history, pins), Findings::default());
        Self { survey: Survey::new(linked, &mut findings), findings }
    }

    /// The commits whose changed files bear on the plan, in ascending order.
    pub fn commits_needing_paths(&self) -> &[CommitIndex] {
        self.survey.as_ref().map_or(&[], |survey| &survey.messages.needing_paths)
    }

    /// The commits that each package has yet to release, through which its folder is to be followed.
    pub fn unreleased(&self) -> Unreleased {
        let Ok(survey) = &self.survey else { return Unreleased::default() };
        survey.windows.unreleased(
            &survey.releases,
            newcomers::may_be_reached(&survey.messages, &survey.entries),
            newcomers::first_named(&survey.messages, &survey.windows, &survey.versioned),
        )
    }

    /// Takes note of each new package with the last commit before its folder.
    ///
    /// This may add to [`Self::commits_needing_paths`] the earlier commits that name such a package.
    pub fn note_new_packages(&mut self, new: &[(CommitIndex, PackageId)]) {
        let Ok(Survey { linked, ancestry, windows, messages, versioned, .. }) = &mut self.survey
        else {
            return;
        };
        windows.note_new_packages(ancestry, new);
        if linked.workspace.control().is_some() && !new.is_empty() {
            let everywhere = newcomers::across_repositories(linked, windows, new);
            windows.note_new_packages(ancestry, &everywhere);
        }
        if !new.is_empty() {
            messages.ask_for_paths_of_plan(windows, versioned);
        }
    }

    /// Completes the plan.
    ///
    /// # Panics
    ///
    /// Unless `paths` has one item for each of [`Self::commits_needing_paths`], in that order.
    pub fn finish(self, paths: &[ChangedPaths]) -> Plan {
        let Self { survey, mut findings } = self;
        let packages = survey.map(|survey| survey.decide(paths, &mut findings)).unwrap_or_default();
        Plan { packages, diagnostics: findings.into_vec() }
    }
}

/// What can be known without the changed files.
struct Survey<'a> {
    linked: Linked<'a>,
    boundaries: Boundaries<'a>,
    graph: Graph,
    releases: Vec<Arc<Releases<'a>>>,
    ancestry: Ancestry<'a>,
    windows: Windows,
    messages: Messages<'a>,
    entries: Vec<Entry>,
    /// The packages that can have a release.
    versioned: PackageSet,
}

impl<'a> Survey<'a> {
    fn new(linked: Linked<'a>, findings: &mut Findings) -> Result<Self, Stopped> {
        let Linked { workspace, history, .. } = linked;
        let graph = Graph::new(workspace, findings)?;
        if let Some(at) = history.parts.iter().position(|part| part.is_shallow) {
            let repository = &workspace[RepositoryId(at)];
            let (name, root) = (&repository.name, repository.root.display());
            let message = format!(
                "repository {name} is shallow or grafted; run `git fetch --unshallow --tags` in {root}"
            );
            findings.add(Code::E330, message);
            return Err(Stopped);
        }
        if history.is_shallow {
            let message = "the clone is shallow or grafted, so tags and commits may be missing; run `git fetch --unshallow --tags`, or for grafts `git replace --convert-graft-file`";
            findings.add(Code::E196, message);
            return Err(Stopped);
        }
        let releases = tags::read(workspace, history, findings)?;
        let ancestry = Ancestry::new(history, BTreeMap::new());
        let boundaries = (workspace.fleet.as_ref())
            .map(|_| linked.boundaries(&graph, &releases, findings))
            .unwrap_or_default();
        let windows = Windows::new(&ancestry, &releases, &boundaries);
        let mut pending = windows.union();
        if let Some(control) = workspace.control() {
            // Its commits are later than those that they pin, and unordered with all others.
            pending.sort_by_key(|commit| history.repository_of(*commit) != control);
        }
        let mut messages = Messages::parse(workspace, history, pending);
        messages.picks = picks::find(&ancestry, &windows);
        let packages = workspace.packages.iter().zip(&releases);
        let entries: Vec<_> = packages.map(|(it, tags)| Entry::of(it, tags)).collect();
        let versioned = (0..entries.len()).filter(|at| entries[*at].is_versioned).map(PackageId);
        let versioned = PackageSet::of(entries.len(), versioned);
        messages.ask_for_paths_of_plan(&windows, &versioned);
        Ok(Self {
            linked,
            boundaries,
            graph,
            releases,
            ancestry,
            windows,
            messages,
            entries,
            versioned,
        })
    }

    fn decide(self, paths: &[ChangedPaths], findings: &mut Findings) -> Vec<Planned> {
        let Self {
            linked,
            mut boundaries,
            mut graph,
            releases,
            mut ancestry,
            windows,
            messages,
            mut entries,
            versioned,
        } = self;
        let Linked { workspace, history, .. } = linked;
        let entries = entries.as_mut_slice();

        let mut changes = Changes::resolve(&messages, paths, &windows, &versioned, findings);
        newcomers::narrow_wildcards(&mut changes, &windows);
        if workspace.control().is_some() {
            ancestry = Ancestry::new(history, control::pinned(&linked, &changes));
        }
        let precedence = &Precedence::new(&ancestry);
        let liveness = Liveness::new(&ancestry, &windows, &changes, &messages);
        let references = References::new(&ancestry, &changes);
        let reverts =
            references.as_ref().map(|it| Reverts::find(&changes, &messages, it, findings));
        let reverts = reverts.unwrap_or_default();
        merges::list_once(&mut changes, &messages, &reverts);
        let mut answered = BTreeSet::new();
        if let Some(references) = &references {
            answered = corrections::apply(
                workspace,
                &mut changes,
                references,
                &liveness,
                entries,
                findings,
            );
            reverts::apply(&reverts, &mut changes, &liveness, entries);
            answered.extend(reverts.reverted());
        }
        picks::apply(&mut changes, &messages, paths, &windows);
        cleared::apply(history, &changes, &liveness, &answered, findings);
        control::check(&linked, &mut boundaries, &changes, (&mut graph, &liveness), findings);
        unheeded::apply(&changes, &liveness, &reverts.reverted(), entries);
        holds::apply(&changes, &liveness, precedence, entries, findings);
        bumps::take_own(&changes, &liveness, entries);
        let mut propagation = Propagation::new(&mut graph, &liveness, entries);
        channels::choose(&changes, &mut propagation, precedence, entries, findings);
        bumps::take_propagated(&changes, &mut propagation, entries, findings);
        liveness.report_idle_cancels(&ancestry, &changes, findings);
        groups::choose_versions(workspace, &graph.order, precedence, entries, findings);
        refusals::apply(workspace, history, &graph.order, entries, findings);

        let summarize = |&id: &PackageId| {
            let updates = updates::of(id, workspace, entries, &releases, &windows);
            summary::of(id, entries, &changes, updates, findings)
        };
        let planned = graph.order.iter().map(summarize).collect();
        findings.tidy(workspace, entries, |commits| changes.unreported(history, commits));
        planned
    }
}
