//! Which packages have one changelog entry between them.
//!
//! They are members of a fixed group with the same changelog, which they have by `perGroup` or in
//! which their tag is the same.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::workspace::Workspace;
use crate::planning::plan::{PackageSet, Planned, SharedEntry};

pub(crate) fn note(workspace: &Workspace, versioned: &PackageSet, plan: &mut [Planned]) {
    let mut files = BTreeMap::<_, Vec<&mut Planned>>::new();
    for planned in plan.iter_mut().filter(|planned| versioned.contains(planned.id)) {
        let package = &workspace[planned.id];
        if let Some(group) = package.versioning.fixed_group().filter(|_| package.changelog.enabled)
        {
            let tags = package.changelog.group_folder.is_none().then(|| package.tag_series());
            files.entry((group, package.changelog_path(), tags)).or_default().push(planned);
        }
    }
    for ((group, ..), members) in files.into_iter().filter(|(_, members)| members.len() > 1) {
        let tags = &workspace[members[0].id].tags;
        let has_one_tag = members.iter().all(|it| workspace[it.id].tags == *tags);
        let due = members.iter().filter(|it| {
            it.is_due() && workspace[it.id].changelog.format.channels.admits(&it.channel)
        });
        let entry = Arc::new(SharedEntry {
            group: (!has_one_tag).then(|| group.clone()),
            due: due.map(|it| it.id).collect(),
        });
        for member in members {
            member.shared_entry = Some(Arc::clone(&entry));
        }
    }
}
