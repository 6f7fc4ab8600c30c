//! The valid units of the unreleased commits, each with the packages it is about.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use crate::base::{ObjectId, Version};
use crate::formats::commit::{ReleaseAs, Request, Unit};
use crate::model::history::{CommitIndex, History};
use crate::model::workspace::RepositoryId;
use crate::planning::plan::PackageSet;

/// One valid unit.
#[derive(Clone)]
pub(crate) struct Change<'a> {
    pub(crate) unit: &'a Unit<'a>,
    pub(crate) commit: CommitIndex,
    pub(crate) commit_id: ObjectId,
    pub(crate) repository: RepositoryId,
    /// How many unreleased commits are newer than its own.
    pub(crate) age: usize,
    /// Its place among the units of its message, valid or not, from 0.
    pub(crate) position: usize,
    /// Its packages. A correction takes out those for which it discards the unit.
    pub(crate) scope: Arc<PackageSet>,
    /// The packages that its header names without a glob.
    pub(crate) explicit: Arc<PackageSet>,
    /// Whether its header chooses packages, as opposed to having no scope or only topics.
    pub(crate) is_scoped: bool,
    /// Whether neither its header nor its files gave it a package.
    pub(crate) found_no_package: bool,
    /// Whether it names no package, and pins the one fixed group that there is.
    pub(crate) pins_group: bool,
    /// The packages that its pin may apply to, if its files add others.
    pub(crate) pin_limit: Option<Arc<PackageSet>>,
    /// The packages that its bump may propagate to, if a footer limits them.
    pub(crate) bump_limit: Option<Arc<PackageSet>>,
    /// The same for its channel.
    pub(crate) channel_limit: Option<Arc<PackageSet>>,
    /// How the notes name each unit that it edits, and for which packages it did.
    pub(crate) corrects: Vec<(String, PackageSet)>,
    /// The packages whose notes leave it out, because another unit says the same.
    pub(crate) suppressed: Option<PackageSet>,
}

impl Change<'_> {
    /// Whether it has a hold or a pin, and no package to put it on.
    pub(crate) fn is_unplaced(&self) -> bool {
        self.found_no_package
            && self.unit.corrections.is_empty()
            && matches!(self.unit.release_as, Some(ReleaseAs::Hold | ReleaseAs::Pin(_)))
    }

    /// The packages that its `Release-As` applies to.
    pub(crate) fn release_as_scope(&self) -> PackageSet {
        match &self.pin_limit {
            Some(limit) => &*self.scope & limit,
            None => PackageSet::clone(&self.scope),
        }
    }

    /// What it asks for, as lost for `packages`.
    pub(crate) fn lost_requests(&self, packages: &PackageSet) -> Vec<LostRequest> {
        let unplaced_pin = match &self.unit.release_as {
            Some(ReleaseAs::Pin(version)) if self.is_unplaced() => Some(version),
            _ => None,
        };
        let lost = |request| LostRequest {
            request,
            line: line_of(self.unit, request).into(),
            unplaced_pin: unplaced_pin.cloned(),
            commit: self.commit,
            commit_id: self.commit_id,
            age: self.age,
            position: Some(self.position),
            is_control: self.unit.kind.is_control(),
            packages: packages.clone(),
        };
        self.unit.requests().map(lost).collect()
    }
}

/// How the line ends in which the valid `unit` makes `request`.
fn line_of(unit: &Unit, request: Request) -> String {
    match (request, &unit.release_as) {
        (Request::ReleaseAs, Some(ReleaseAs::Pin(version))) => format!("Release-As: {version}"),
        (Request::ReleaseAs, _) => "Release-As: none".to_owned(),
        _ => unit.description.to_string(),
    }
}

/// A request that no valid unit carries, with the packages that it was meant for.
#[derive(Clone)]
pub(crate) struct LostRequest {
    pub(crate) request: Request,
    /// The line that asks, or the end of it.
    pub(crate) line: Arc<str>,
    /// The version, if it is a pin that selects no package.
    pub(crate) unplaced_pin: Option<Version>,
    pub(crate) commit: CommitIndex,
    pub(crate) commit_id: ObjectId,
    /// How many unreleased commits are newer than its own.
    pub(crate) age: usize,
    /// The position of its unit, from 0. `None` is the message as a whole.
    pub(crate) position: Option<usize>,
    pub(crate) is_control: bool,
    pub(crate) packages: PackageSet,
}

impl LostRequest {
    /// Whether a correction of this unit of `commit` deals with it.
    pub(crate) fn is_in(&self, commit: CommitIndex, position: usize) -> bool {
        self.commit == commit && self.position.is_none_or(|own| own == position)
    }
}

/// Newest commit first, and the units of a commit as written.
pub(crate) struct Changes<'a> {
    pub(super) list: Vec<Change<'a>>,
    /// For each commit of the history. One that every package has released has none.
    pub(super) written: Vec<Option<CommitUnits>>,
    /// What the commits ask for, and no change carries.
    pub(crate) lost: Vec<LostRequest>,
}

/// The units of one commit.
#[derive(Clone)]
pub(crate) struct CommitUnits {
    /// How many there are, invalid ones included.
    pub(crate) count: usize,
    /// Where the valid ones stand among the changes.
    pub(crate) changes: Range<usize>,
    /// Set while what is wrong with the message is of use to anyone: the packages that the commit is
    /// about and that have yet to release it. It may be about none.
    pub(crate) reported_for: Option<Arc<PackageSet>>,
}

impl<'a> Changes<'a> {
    /// How `Edits` and `Deletes` name the unit at `position` of `commit`.
    pub(crate) fn label(&self, commit: CommitIndex, id: ObjectId, position: usize) -> String {
        match &self.written[commit.0] {
            Some(written) if written.count > 1 => format!("{}#{}", id.short(), position + 1),
            _ => id.short(),
        }
    }

    /// Those of `commits` that are pending for no package that they are about and that has versions.
    pub(crate) fn unreported(
        &self,
        history: &History,
        mut commits: BTreeSet<ObjectId>,
    ) -> BTreeSet<ObjectId> {
        for (commit, written) in history.commits.iter().zip(&self.written) {
            if written.as_ref().is_none_or(|written| written.reported_for.is_some()) {
                commits.remove(&commit.id);
            }
        }
        commits
    }

    /// The changes and the lost requests of one `commit`, or of none.
    pub(crate) fn only(&self, commit: Option<CommitIndex>) -> Self {
        let written = vec![None; self.written.len()];
        let mut only = Self { list: Vec::new(), written, lost: Vec::new() };
        if let Some(commit) = commit
            && let Some(units) = self.units_of(commit)
        {
            only.list = self.list[units.changes.clone()].to_vec();
            only.written[commit.0] = Some(CommitUnits { changes: 0..only.list.len(), ..units });
            only.lost = self.lost.iter().filter(|lost| lost.commit == commit).cloned().collect();
        }
        only
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, Change<'a>> {
        self.list.iter()
    }

    /// Each with its place: newest commit first, and within a commit the last unit first.
    pub(crate) fn latest_first(&self) -> impl Iterator<Item = (usize, &Change<'a>)> {
        let commits = self.list.chunk_by(|a, b| a.commit == b.commit);
        let places = commits.filter_map(|units| self.units_of(units[0].commit));
        places.flat_map(|written| written.changes.rev()).map(|at| (at, &self.list[at]))
    }

    pub(crate) fn units_of(&self, commit: CommitIndex) -> Option<CommitUnits> {
        self.written[commit.0].clone()
    }
}

impl<'a> Index<usize> for Changes<'a> {
    type Output = Change<'a>;

    fn index(&self, at: usize) -> &Change<'a> {
        &self.list[at]
    }
}

impl IndexMut<usize> for Changes<'_> {
    fn index_mut(&mut self, at: usize) -> &mut Self::Output {
        &mut self.list[at]
    }
}
