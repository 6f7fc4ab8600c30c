//! Tags that several packages of a run are due. With the ledger, such a tag waits for the last of them.

use std::collections::BTreeMap;

use super::failures::Failures;
use crate::base::TagName;
use crate::commands::release::context::ReleaseContext;
use crate::commands::release::progress::Progress;
use crate::model::outcome::Record;
use crate::model::workspace::{RepositoryId, Workspace};
use crate::planning::plan::Planned;
use crate::runtime::event::Place;

pub(super) struct SharedTags<'a, 'l> {
    release: ReleaseContext<'a, 'l>,
    progress: &'a Progress<'a>,
    /// The packages of each tag that more than one is due.
    members: BTreeMap<(RepositoryId, TagName), Vec<&'a Planned>>,
}

impl<'a, 'l> SharedTags<'a, 'l> {
    pub(super) fn new(release: ReleaseContext<'a, 'l>, progress: &'a Progress<'a>) -> Self {
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for planned in release.plan.releasing() {
            members.entry(tag_of(release.workspace, planned)).or_default().push(planned);
        }
        members.retain(|_, members| members.len() > 1);
        Self { release, progress, members }
    }

    /// Whether all that the tag of `planned` waits for are published.
    pub(super) fn may_tag(&self, planned: &Planned) -> bool {
        self.awaited(planned).iter().all(|member| self.progress[member.id].is_published())
    }

    /// Whether all packages of the tag of `planned` are published, with the ledger or without.
    pub(super) fn is_whole(&self, planned: &Planned) -> bool {
        self.sharing(planned).iter().all(|member| self.progress[member.id].is_published())
    }

    /// The packages that can be tagged now that `planned` has its changelog entry.
    pub(super) fn ready_with<'p>(&'p self, planned: &'p Planned) -> Vec<&'p Planned> {
        self.once_ready(planned, self.awaited(planned))
    }

    /// The packages whose tag has become whole with that entry.
    pub(super) fn whole_with<'p>(&'p self, planned: &'p Planned) -> Vec<&'p Planned> {
        self.once_ready(planned, self.sharing(planned))
    }

    fn once_ready<'p>(&self, planned: &'p Planned, members: &[&'p Planned]) -> Vec<&'p Planned> {
        match members {
            [] => vec![planned],
            all if all.iter().all(|member| self.progress[member.id].is_ready_to_tag()) => {
                all.into()
            }
            _ => Vec::new(),
        }
    }

    /// Reports each tag of which this run leaves some packages published and others not.
    pub(super) fn report_incomplete(&self, failures: &Failures<'_, '_>) {
        let ReleaseContext { workspace, repos, .. } = self.release;
        for ((id, tag), members) in &self.members {
            let missing = members.iter().filter(|member| !self.progress[member.id].is_published());
            let missing: Vec<_> = missing.map(|it| workspace[it.id].name.as_str()).collect();
            if missing.is_empty() || missing.len() == members.len() {
                continue;
            }
            let is_held = repos[id.0].ledger.is_some();
            let verb = if is_held { "waits for" } else { "was written without" };
            let error = format!("{tag} {verb} {}", missing.join(", "));
            let record = Record::SharedTag { tag: tag.clone(), is_held };
            failures.report(Place::Repository(&workspace[*id]), None, record, &error);
        }
    }

    /// The packages that the tag of `planned` waits for, itself included. Without the ledger a tag is
    /// the only record of a publication, and waits for none.
    fn awaited(&self, planned: &Planned) -> &[&'a Planned] {
        let has_ledger = self.release.repo_of(planned.id).ledger.is_some();
        if has_ledger { self.sharing(planned) } else { &[] }
    }

    /// The packages of the tag of `planned`, if it has several.
    fn sharing(&self, planned: &Planned) -> &[&'a Planned] {
        self.members.get(&tag_of(self.release.workspace, planned)).map_or(&[], Vec::as_slice)
    }
}

fn tag_of(workspace: &Workspace, planned: &Planned) -> (RepositoryId, TagName) {
    let package = &workspace[planned.id];
    (package.repository, package.tags.render(&planned.next))
}
