//! How much of each other repository a release in a fleet has included.
//!
//! A tag says that only of its own repository. For the others it takes a baseline, or the pins of a
//! commit that vouches for the release. Nothing is guessed: a guess would lose changes or repeat them.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use NoBoundary::{BadEvidence, NoEvidence};

use super::tags::Releases;
use crate::base::{Code, ObjectId};
use crate::model::checkpoint::{inclusion, named_tags};
use crate::model::history::{CommitIndex, History, Pins, Tag};
use crate::model::workspace::{PackageId, RepositoryId, Workspace};
use crate::planning::plan::{Diagnostics, Graph, Set};

/// Where the windows of each package end in the repositories other than its own.
#[derive(Default)]
pub(crate) struct Boundaries<'a> {
    pub(crate) released: Vec<(CommitIndex, PackageId)>,
    pub(crate) carried: Vec<(CommitIndex, PackageId)>,
    /// The heads of the repositories that cannot change a package, and so have no part in its windows.
    pub(crate) unrelated: Vec<(CommitIndex, PackageId)>,
    /// The releases that have no boundary in the control repository, and may do without.
    pub(crate) unproven: BTreeMap<PackageId, &'a Tag>,
}

/// Why some members of a versioning group lack its highest version.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GroupRelease {
    /// One of them should have got it.
    Unfinished,
    /// They are all sparse, and may have had no change.
    Sparse,
}

/// Why a release has no boundary in another repository.
#[derive(Clone, Copy)]
pub(crate) enum NoBoundary {
    NoEvidence,
    /// There is a baseline or a pin, and this is wrong with it.
    BadEvidence(&'static str),
}

/// The history of a fleet, with the pins that tie its repositories together.
pub(crate) struct FleetHistory<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) history: &'a History,
    pins: &'a Pins<'a>,
    /// For each repository, its commits by hash.
    by_id: Vec<OnceCell<Vec<CommitIndex>>>,
    /// For each repository, the release messages that have each word for a tag.
    naming: Vec<OnceCell<BTreeMap<&'a str, Vec<CommitIndex>>>>,
}

impl<'a> FleetHistory<'a> {
    pub(crate) fn new(workspace: &'a Workspace, history: &'a History, pins: &'a Pins<'a>) -> Self {
        let count = workspace.repositories.len();
        let (by_id, naming) = (vec![OnceCell::new(); count], vec![OnceCell::new(); count]);
        Self { workspace, history, pins, by_id, naming }
    }

    pub(crate) fn boundaries(
        &self,
        graph: &Graph,
        releases: &[Arc<Releases<'a>>],
        diagnostics: &mut Diagnostics,
    ) -> Boundaries<'a> {
        let (workspace, mut found) = (self.workspace, Boundaries::default());
        let mut upstream = vec![Set::empty(workspace.repositories.len()); releases.len()];
        for &id in &graph.order {
            for edge in workspace[id].providers.iter().filter(|edge| workspace.propagates(edge)) {
                upstream[id.0] = &upstream[id.0] | &upstream[edge.provider.0];
                upstream[id.0].insert(workspace[edge.provider].repository.0);
            }
            let (own, releases) = (workspace[id].repository, &releases[id.0]);
            for (other, _) in workspace.repositories().filter(|(other, _)| *other != own) {
                let Some(head) = self.history.commits_of(other).next() else { continue };
                let is_needed = upstream[id.0].contains(other.0);
                if !is_needed && workspace.control() != Some(other) {
                    found.unrelated.push((CommitIndex(head), id));
                    continue;
                }
                let tags = [releases.window_start(), releases.train()];
                for (tag, marks) in tags.into_iter().zip([&mut found.released, &mut found.carried])
                {
                    let Some(tag) = tag else { continue };
                    match self.boundary(id, tag, other) {
                        Ok(commit) => marks.push((commit, id)),
                        Err(NoEvidence) if !is_needed => drop(found.unproven.insert(id, tag)),
                        Err(why) => {
                            self.report(id, tag, other, why, diagnostics);
                            marks.push((CommitIndex(head), id));
                        }
                    }
                }
            }
        }
        found
    }

    /// Which commits were there when the `leaders` of versioning groups were released.
    ///
    /// A group takes its version from the commits of all members, so this also needs the repositories that
    /// `known` leaves open. Only a control repository records those. Without its word, a release that was
    /// left unfinished is taken to have seen all of such a repository, and any other release none of it.
    pub(crate) fn boundaries_of_groups(
        &self,
        known: &Boundaries,
        leaders: &BTreeMap<PackageId, GroupRelease>,
        releases: &[Arc<Releases<'a>>],
    ) -> Boundaries<'a> {
        let mut found = Boundaries {
            released: known.released.clone(),
            carried: known.carried.clone(),
            ..Boundaries::default()
        };
        let control = self.workspace.control();
        let control_head = control.and_then(|it| self.history.commits_of(it).next());
        let unproven =
            known.unproven.keys().filter_map(|id| Some((CommitIndex(control_head?), *id)));
        for (head, id) in known.unrelated.iter().copied().chain(unproven) {
            let Some(release) = leaders.get(&id) else { continue };
            let assumed = (*release == GroupRelease::Unfinished).then_some(head);
            let tags = [releases[id.0].window_start(), releases[id.0].train()];
            for (tag, marks) in tags.into_iter().zip([&mut found.released, &mut found.carried]) {
                let Some(tag) = tag else { continue };
                // A peer's pin of a repository that it does not depend on may be of any age.
                let other = self.history.repository_of(head);
                let proven = control.and_then(|_| self.boundary(id, tag, other).ok());
                marks.extend(proven.or(assumed).map(|commit| (commit, id)));
            }
        }
        found
    }

    pub(crate) fn report(
        &self,
        consumer: PackageId,
        Tag { name: tag, .. }: &Tag,
        other: RepositoryId,
        why: NoBoundary,
        diagnostics: &mut Diagnostics,
    ) {
        let (name, other) = (&self.workspace[consumer].name, &self.workspace[other].name);
        let why = match why {
            NoEvidence => "no release commit has pinned it",
            BadEvidence(why) => why,
        };
        let message = format!(
            "cannot tell how much of repository {other} went into {tag}: {why}; state it in repositoryBaselines as {{consumer: {name}, releaseTag: {tag}, repository: {other}, revision: <commit>}}"
        );
        diagnostics.add(Code::E333, message).about(name);
    }

    /// The last commit of `other` that `tag` has included.
    fn boundary(
        &self,
        consumer: PackageId,
        tag: &Tag,
        other: RepositoryId,
    ) -> Result<CommitIndex, NoBoundary> {
        let workspace = self.workspace;
        let mut baselines = self.history.baselines.iter().filter(|it| it.consumer == consumer);
        if let Some(stated) = baselines.find(|it| it.repository == other && it.tag == tag.name) {
            let commit = stated.revision.and_then(|id| self.find(other, id));
            return commit
                .ok_or(BadEvidence("the revision of its baseline is not in that checkout"));
        }
        let (package, control) = (&workspace[consumer], workspace.control());
        let recorder = control.unwrap_or(package.repository);
        let naming = self.naming(recorder).get(tag.name.as_str()).map_or(&[][..], Vec::as_slice);
        let start = inclusion(&package.name, &tag.name, &workspace[other].name);
        let mut lines = naming.iter().flat_map(|commit| self.message(*commit).lines());
        let absent = BadEvidence("the revision that it has included is not in that checkout");
        if let Some(spelt) = lines.find_map(|line| line.strip_prefix(&start)) {
            return spelt.parse().ok().and_then(|id| self.find(other, id)).ok_or(absent);
        }
        let mut commit = match control {
            Some(control) if control == package.repository => tag.commit,
            Some(_) => self.checkpoint(package.repository, tag, naming)?,
            None => naming.contains(&tag.commit).then_some(tag.commit).ok_or(NoEvidence)?,
        };
        for hop in workspace.route(recorder, other).ok_or(BadEvidence("no link leads there"))? {
            let pin = (self.pins)(commit, hop.path).ok_or(NoEvidence)?;
            commit = self.find(hop.to, pin).ok_or(absent)?;
        }
        Ok(commit)
    }

    /// The one of the control commits `naming` that moves the pin of `source` to `tag`.
    fn checkpoint(
        &self,
        source: RepositoryId,
        tag: &Tag,
        naming: &[CommitIndex],
    ) -> Result<CommitIndex, NoBoundary> {
        let has_it =
            |commit: &CommitIndex| self.pin(*commit, source) == Some(self.history[tag.commit].id);
        let moves_it =
            |it: &&CommitIndex| has_it(it) && !self.history[**it].parents.iter().any(has_it);
        match naming.iter().filter(moves_it).collect::<Vec<_>>()[..] {
            [] => Err(NoEvidence),
            [commit] => Ok(*commit),
            _ => Err(BadEvidence("several commits claim to be its checkpoint")),
        }
    }

    /// The revision of `source` that a `commit` of the control repository pins.
    pub(crate) fn pin(&self, commit: CommitIndex, source: RepositoryId) -> Option<ObjectId> {
        (self.pins)(commit, &self.workspace[source].path)
    }

    pub(crate) fn find(&self, repository: RepositoryId, id: ObjectId) -> Option<CommitIndex> {
        let sorted = self.by_id[repository.0].get_or_init(|| {
            let mut all: Vec<_> = self.history.commits_of(repository).map(CommitIndex).collect();
            all.sort_unstable_by_key(|commit| &self.history[*commit].id);
            all
        });
        let at = sorted.binary_search_by_key(&id, |commit| self.history[*commit].id).ok()?;
        Some(sorted[at])
    }

    fn naming(&self, repository: RepositoryId) -> &BTreeMap<&'a str, Vec<CommitIndex>> {
        self.naming[repository.0].get_or_init(|| {
            let mut naming = BTreeMap::<_, Vec<_>>::new();
            let format = &self.workspace[repository].commit.message_format;
            for commit in self.history.commits_of(repository).map(CommitIndex) {
                for word in named_tags(self.message(commit), format) {
                    let commits = naming.entry(word).or_default();
                    if commits.last() != Some(&commit) {
                        commits.push(commit);
                    }
                }
            }
            naming
        })
    }

    fn message(&self, commit: CommitIndex) -> &'a str {
        str::from_utf8(&self.history[commit].message).unwrap_or_default()
    }
}
