//! Runs the passes for single messages, to say what each one adds to the next release.
//!
//! The passes first see all pending commits, as they do in a plan, so reverts, corrections, holds and
//! channels count. Bumps and versions are then worked out for each message, from its changes alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Draft, Inputs, raise};
use crate::base::{Bump, Code, ObjectId};
use crate::formats::commit::{is_fixup, is_merge_message};
use crate::model::history::{ChangedPaths, Commit, CommitIndex};
use crate::model::workspace::{BelowOne, PackageId, Workspace};
use crate::planning::plan::commits::paths::ChangedFiles;
use crate::planning::plan::commits::{Change, Changes, newcomers, resolve};
use crate::planning::plan::releases::tags::Releases;
use crate::planning::plan::releases::{Ancestry, Windows};
use crate::planning::plan::undo::{self, Cancels};
use crate::planning::plan::versions::control::{self, Precedence};
use crate::planning::plan::versions::groups::{Group, Progress};
use crate::planning::plan::versions::{Propagation, bumps, channels, groups, holds};
use crate::planning::plan::{
    CheckRequest, CheckedMessage, CheckedRelease, Diagnostic, Diagnostics, Effect, Graph,
    NoRelease, PackageDraft, Reach,
};

/// The findings that rest on earlier commits or on their tags, which a shallow clone may lack.
const OF_WHOLE_HISTORY: [Code; 7] =
    [Code::E153, Code::E156, Code::E157, Code::E198, Code::E210, Code::W158, Code::W213];

impl Draft<'_> {
    /// Checks the messages of `request`, in its order. It fails with the error that stops any plan.
    ///
    /// # Panics
    ///
    /// Unless `paths` has one item for each of [`Self::commits_needing_paths`], in that order.
    pub fn check(
        self,
        paths: &[ChangedPaths],
        request: CheckRequest<'_>,
    ) -> Result<Vec<CheckedMessage>, Diagnostic> {
        match self.inputs {
            Ok(inputs) => Ok(inputs.check(paths, request)),
            Err(_) => Err(self.diagnostics.into_vec().remove(0)),
        }
    }
}

impl Inputs<'_> {
    fn check(mut self, paths: &[ChangedPaths], request: CheckRequest<'_>) -> Vec<CheckedMessage> {
        let Self { ref fleet, ref messages, ref windows, ref picks, .. } = self;
        let Self { ref mut graph, ref mut ancestry, ref mut drafts, .. } = self;
        let (workspace, history) = (fleet.workspace, fleet.history);
        let mut diagnostics = Diagnostics::default();

        let files = ChangedFiles::new(messages, &self.needing_paths, paths);
        let mut changes = resolve(messages, &files, windows, &self.versioned, &mut diagnostics);
        newcomers::narrow_wildcards(&mut changes, windows);
        if workspace.control().is_some() {
            *ancestry = Ancestry::new(history, control::pinned(fleet, &changes));
        }
        let cancels = Cancels::new(ancestry, windows, &changes, messages);
        let pending = undo::Pending { messages, ancestry, cancels: &cancels, picks, files: &files };
        pending.take_back(&mut changes, drafts, &mut diagnostics);
        let precedence = &Precedence::new(ancestry);
        holds::apply(&changes, &cancels, precedence, drafts, &mut diagnostics);
        let mut together = drafts.clone();
        let (groups, releases) = (&groups::find(workspace, &graph.order, drafts), &self.releases);
        let group_windows = self.group_windows.as_ref().unwrap_or(windows);
        let progress = &mut Progress::new(groups, group_windows, releases, &changes, drafts);
        raise(&changes, &cancels, precedence, graph, progress, &mut together, &mut diagnostics);
        let mut by_commit = by_commit(diagnostics);

        let order = graph.order.clone();
        let (cancels, together) = (&cancels, &together[..]);
        let mut planner = Planner {
            workspace,
            cancels,
            precedence,
            graph,
            groups,
            group_windows,
            releases,
            drafts,
            together,
            request,
        };
        let without_message = planner.plan(&changes.only(None), None);
        let check = |&at: &CommitIndex| {
            let (commit, own) = (&history[at], changes.only(Some(at)));
            let mut alone = planner.plan(&own, Some(at));
            let mut diagnostics = by_commit.remove(&commit.id).unwrap_or_default();
            diagnostics.append(&mut alone.diagnostics);
            diagnostics.retain(|found| found.commit == Some(commit.id));
            let is_reached = |id: &PackageId| alone.reaches(*id, &without_message);
            let reached: Vec<_> = order.iter().copied().filter(is_reached).collect();
            let judge = Judge { at, commit, changes: &own, drafts: &alone.drafts, windows };
            judge.verdict(&reached, diagnostics, request)
        };
        request.commits.iter().map(check).collect()
    }
}

fn by_commit(diagnostics: Diagnostics) -> BTreeMap<ObjectId, Vec<Diagnostic>> {
    let mut by_commit = BTreeMap::<_, Vec<_>>::new();
    for found in diagnostics.into_vec() {
        if let Some(commit) = found.commit {
            by_commit.entry(commit).or_default().push(found);
        }
    }
    by_commit
}

/// Runs stage 4 for one message at a time.
struct Planner<'a> {
    workspace: &'a Workspace,
    cancels: &'a Cancels<'a>,
    precedence: &'a Precedence<'a>,
    graph: &'a mut Graph,
    groups: &'a [Group<'a>],
    group_windows: &'a Windows,
    releases: &'a [Arc<Releases<'a>>],
    /// The packages with the holds and the pins of all pending commits.
    drafts: &'a [PackageDraft],
    /// The same, with the channels of all pending commits too.
    together: &'a [PackageDraft],
    request: CheckRequest<'a>,
}

/// The packages as one message leaves them.
struct PlannedAlone {
    drafts: Vec<PackageDraft>,
    /// Those that the message itself moves to another channel, and those that ride along with them.
    moved: BTreeSet<PackageId>,
    /// What is wrong with the versions.
    diagnostics: Vec<Diagnostic>,
}

impl Planner<'_> {
    /// Plans `changes`, which are those of `commit`, or none at all.
    fn plan(&mut self, changes: &Changes, commit: Option<CommitIndex>) -> PlannedAlone {
        let Self { workspace, cancels, precedence, .. } = *self;
        let mut drafts: Vec<_> = self.drafts.iter().map(|it| self.start(it, commit)).collect();
        // The passes for all commits together have said these things, and knew more.
        let repeated = &mut Diagnostics::default();
        let progress =
            &mut Progress::new(self.groups, self.group_windows, self.releases, changes, &drafts);
        bumps::take_own(changes, cancels, progress, &mut drafts);
        let mut propagation = Propagation::new(self.graph, cancels, &drafts);
        channels::choose(changes, &mut propagation, precedence, &mut drafts, repeated);
        let mut moved = BTreeSet::new();
        for (at, (draft, together)) in drafts.iter_mut().zip(self.together).enumerate() {
            let asks = draft.changes_channel() && !draft.follows_branch;
            if asks && draft.channel == together.channel {
                moved.insert(PackageId(at));
            }
            draft.channel = together.channel.clone();
        }
        bumps::take_propagated(changes, &mut propagation, progress, &mut drafts, repeated);
        let mut found = Diagnostics::default();
        groups::choose_versions(
            self.groups,
            progress,
            &self.graph.order,
            precedence,
            &mut drafts,
            &mut found,
        );
        let groups: BTreeSet<_> = moved.iter().filter_map(|id| workspace.group_of(*id)).collect();
        let rides_along = |id: &PackageId| {
            drafts[id.0].rides.is_some()
                && workspace.group_of(*id).is_some_and(|group| groups.contains(&group))
        };
        moved.extend(self.graph.order.iter().copied().filter(rides_along));
        PlannedAlone { drafts, moved, diagnostics: found.into_vec() }
    }

    /// `draft` as the message of `commit` finds it: without the pin of any other commit.
    fn start(&self, draft: &PackageDraft, commit: Option<CommitIndex>) -> PackageDraft {
        let mut draft = draft.clone();
        draft.pin = draft.pin.filter(|pin| Some(pin.at) == commit);
        // The changes that its prereleases have carried are left out. The numbers that those
        // prereleases have used must stay all the same, as they do after a pin.
        draft.is_train_pinned = true;
        let states_one = draft.stated.as_ref().is_some_and(|stated| stated.version().major > 0);
        if self.request.is_shallow && draft.baseline.is_none() && states_one {
            draft.below_one = BelowOne::default();
        }
        draft
    }
}

impl PlannedAlone {
    /// Whether the message changes the package `id`, which may be due a release `without` it too.
    fn reaches(&self, id: PackageId, without: &Self) -> bool {
        let (with, without) = (&self.drafts[id.0], &without.drafts[id.0]);
        let differs =
            !without.is_changed() || with.next != without.next || with.bump != without.bump;
        with.is_changed() && (differs || self.moved.contains(&id))
    }
}

/// Says what one planned message comes to.
struct Judge<'a> {
    at: CommitIndex,
    commit: &'a Commit,
    changes: &'a Changes<'a>,
    drafts: &'a [PackageDraft],
    windows: &'a Windows,
}

impl Judge<'_> {
    fn verdict(
        &self,
        reached: &[PackageId],
        mut diagnostics: Vec<Diagnostic>,
        request: CheckRequest<'_>,
    ) -> CheckedMessage {
        if let Some(reason) = self.made_by_git().filter(|_| request.is_for_hook) {
            let effect = Effect::Nothing(reason);
            return CheckedMessage { commit: self.at, effect, diagnostics: Vec::new() };
        }
        let is_error = |found: &Diagnostic| found.code.is_error();
        if !diagnostics.iter().any(is_error) {
            diagnostics.extend(self.lost_request());
        }
        diagnostics.extend(reached.iter().filter_map(|id| self.outside_line(&self.drafts[id.0])));
        let lacks_target =
            request.is_shallow && diagnostics.iter().any(|found| found.code == Code::E210);
        let is_unsure = |code| request.is_shallow && OF_WHOLE_HISTORY.contains(&code);
        let mut seen = BTreeSet::new();
        diagnostics.retain(|it| !is_unsure(it.code) && seen.insert((it.code, it.message.clone())));

        let reached = reached.iter().map(|id| &self.drafts[id.0]);
        let (versioned, others): (Vec<_>, Vec<_>) = reached.partition(|draft| draft.is_versioned);
        let effect = if !versioned.is_empty() {
            Effect::Releases(versioned.into_iter().map(|draft| self.release_of(draft)).collect())
        } else if diagnostics.iter().any(is_error) {
            Effect::Nothing(NoRelease::Invalid)
        } else if lacks_target {
            Effect::Nothing(NoRelease::TargetMissing)
        } else if !others.is_empty() {
            let names = others.into_iter().map(|draft| draft.name.clone()).collect();
            Effect::Nothing(NoRelease::NeverReleased(names))
        } else {
            Effect::Nothing(self.why_nothing())
        };
        CheckedMessage { commit: self.at, effect, diagnostics }
    }

    /// What the message is for, if git has worded it and the planner would not know.
    ///
    /// A hook cannot see that a commit is amended, so an amended merge is known only by its words.
    fn made_by_git(&self) -> Option<NoRelease> {
        let message = String::from_utf8_lossy(&self.commit.message);
        if is_fixup(&message) {
            return Some(NoRelease::Fixup);
        }
        (self.commit.parents.len() < 2 && is_merge_message(&message)).then_some(NoRelease::Merge)
    }

    /// The first request of the message for which a release would be refused.
    fn lost_request(&self) -> Option<Diagnostic> {
        self.changes.lost.iter().find_map(|lost| {
            let mut drafts = lost.packages.iter().map(|id| &self.drafts[id.0]);
            let draft = drafts.find(|draft| draft.is_versioned && lost.is_ignored_by(draft))?;
            Some(Diagnostic {
                code: Code::E201,
                message: lost.explain_to_author(&draft.name, &self.commit.message),
                package: Some(draft.name.clone()),
                commit: Some(self.commit.id),
            })
        })
    }

    /// Why the branch could not release what the message makes of `draft`.
    fn outside_line(&self, draft: &PackageDraft) -> Option<Diagnostic> {
        let line = draft.line_left().filter(|_| draft.is_releasing())?;
        Some(Diagnostic {
            code: Code::E198,
            message: format!(
                "{} lies outside {line}; make the change on a branch of its own line",
                draft.next
            ),
            package: Some(draft.name.clone()),
            commit: Some(self.commit.id),
        })
    }

    fn release_of(&self, draft: &PackageDraft) -> CheckedRelease {
        let name_of = |id: &PackageId| self.drafts[id.0].name.clone();
        let providers = match draft.channel_origin {
            Some(origin) if draft.due_to.is_empty() => vec![name_of(&origin)],
            _ => draft.due_to.iter().map(name_of).collect(),
        };
        let reach = if draft.rides.is_some() {
            Reach::Group
        } else if draft.own.is_empty() && !providers.is_empty() {
            Reach::Propagated(providers)
        } else {
            Reach::Direct
        };
        CheckedRelease {
            package: draft.name.clone(),
            bump: draft.bump,
            reach,
            channel: draft.channel.clone(),
            pinned: draft.is_pinned().then(|| draft.next.clone()),
            is_held: draft.is_held,
        }
    }

    /// Why a message without errors reaches no package.
    fn why_nothing(&self) -> NoRelease {
        if self.changes.units_of(self.at).is_none() {
            return NoRelease::Released;
        }
        let Some(first) = self.changes.iter().next() else {
            let is_merge = self.commit.parents.len() > 1;
            return if is_merge { NoRelease::Merge } else { NoRelease::OwnCommit };
        };
        let steers = |it: &Change| it.unit.has_directives || it.unit.kind.is_control();
        let Some(change) = self.changes.iter().find(|it| it.unit.bump != Bump::None) else {
            if self.changes.iter().any(steers) {
                return NoRelease::Steers;
            }
            return NoRelease::NoBump(first.unit.kind.name().to_owned());
        };
        if change.found_no_package && change.scope.is_empty() {
            NoRelease::NoPackage
        } else if change.scope.overlaps(self.windows.released(self.at)) {
            NoRelease::Released
        } else if change.unit.is_revert() {
            NoRelease::Reverts
        } else {
            NoRelease::TakenBack
        }
    }
}
