//! Which packages have one tag between them, whatever changelogs they keep.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::workspace::Workspace;
use crate::planning::plan::{PackageSet, Planned, SharedTag, State};

pub(crate) fn note(workspace: &Workspace, versioned: &PackageSet, plan: &mut [Planned]) {
    let mut series = BTreeMap::<_, Vec<&mut Planned>>::new();
    for planned in plan.iter_mut().filter(|planned| versioned.contains(planned.id)) {
        series.entry(workspace[planned.id].tag_series()).or_default().push(planned);
    }
    for mut packages in series.into_values().filter(|packages| packages.len() > 1) {
        packages.retain(|it| !matches!(it.state, State::Unchanged | State::ScriptOnly));
        packages.sort_by(|a, b| a.next.cmp(&b.next));
        for members in packages.chunk_by_mut(|a, b| a.next == b.next) {
            let copies = members.iter().map(|member| Planned::clone(member)).collect();
            let tag = Arc::new(SharedTag { members: copies });
            for member in members {
                member.shared_tag = Some(Arc::clone(&tag));
            }
        }
    }
}
