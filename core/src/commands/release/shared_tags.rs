//! Tags that several packages of a run are due. With the ledger, such a tag waits for the last of them.

use std::collections::BTreeMap;

use super::engine::Engine;
use crate::base::name::TagName;
use crate::model::outcome::{Record, RecordFailure};
use crate::model::workspace::{RepositoryId, Workspace};
use crate::planning::plan::{Plan, Planned};
use crate::runtime::event::Place;

/// The packages of each tag that more than one is due.
pub(super) struct SharedTags<'a>(BTreeMap<(RepositoryId, TagName), Vec<&'a Planned>>);

impl<'a> SharedTags<'a> {
    pub(super) fn of(workspace: &Workspace, plan: &'a Plan) -> Self {
        let mut tags = BTreeMap::<_, Vec<_>>::new();
        for planned in plan.releasing() {
            tags.entry(tag_of(workspace, planned)).or_default().push(planned);
        }
        tags.retain(|_, members| members.len() > 1);
        Self(tags)
    }
}

fn tag_of(workspace: &Workspace, planned: &Planned) -> (RepositoryId, TagName) {
    let package = &workspace[planned.id];
    (package.repository, package.tags.render(&planned.next))
}

impl<'a> Engine<'a, '_> {
    /// The packages that the tag of `planned` waits for, itself included. Without the ledger a tag is
    /// the only record of a publication, and waits for none.
    fn awaited(&self, planned: &Planned) -> &[&'a Planned] {
        let tag = tag_of(self.workspace, planned);
        let has_ledger = self.repos[tag.0.0].ledger.is_some();
        self.shared_tags.0.get(&tag).filter(|_| has_ledger).map_or(&[], Vec::as_slice)
    }

    /// Whether all that the tag of `planned` waits for are published.
    pub(super) fn may_tag(&self, planned: &Planned) -> bool {
        self.awaited(planned).iter().all(|member| self.progress[member.id].is_published())
    }

    /// Notes that `planned` has its changelog entry, and gives the packages that can be tagged now.
    pub(super) fn ready_for_tags<'p>(&self, planned: &'p Planned) -> Vec<&'p Planned>
    where
        'a: 'p,
    {
        self.progress[planned.id].is_recorded.set(true);
        match self.awaited(planned) {
            [] => vec![planned],
            all if all.iter().all(|member| self.progress[member.id].is_recorded.get()) => {
                all.into()
            }
            _ => Vec::new(),
        }
    }

    /// Reports each shared tag of which this run leaves some packages published and others not.
    pub(super) fn report_shared_tags(&self) {
        for ((id, tag), members) in &self.shared_tags.0 {
            let missing = members.iter().filter(|member| !self.progress[member.id].is_published());
            let missing: Vec<_> = missing.map(|it| self.workspace[it.id].name.as_str()).collect();
            if missing.is_empty() || missing.len() == members.len() {
                continue;
            }
            let is_held = self.repos[id.0].ledger.is_some();
            let fate = if is_held { "waits for" } else { "was written without" };
            let error = format!("{tag} {fate} {}", missing.join(", "));
            let record = Record::SharedTag { tag: tag.clone(), is_held };
            let place = Place::Repository(&self.workspace[*id]);
            self.report_record_failure(place, RecordFailure { record, package: None, error });
        }
    }
}
