//! Releasing a part of a plan.

use std::collections::{BTreeMap, BTreeSet};

use super::Selection;
use crate::model::workspace::{Package, Workspace};
use crate::planning::plan::{Plan, SplitGroup, State};

impl Selection {
    /// Takes out of the release what is not selected, and what would otherwise be published against
    /// a version of a provider that does not exist yet. Gives the groups that this splits, by name.
    ///
    /// A group that is split within a shared tag is not among them. Its rest could never catch up, so
    /// the [verdict](crate::planning::verdict::verdict) refuses the release.
    pub fn narrow(&self, workspace: &Workspace, plan: &mut Plan) -> Vec<SplitGroup> {
        let mut left_out = BTreeSet::new();
        let mut groups = BTreeMap::new();
        for planned in plan.packages.iter_mut().filter(|planned| planned.is_due()) {
            let package = &workspace[planned.id];
            let waiting_for: Vec<_> = (package.distinct_providers())
                .filter(|provider| left_out.contains(provider))
                .map(|provider| workspace[provider].name.clone())
                .collect();
            if let State::Refused { is_selected } = &mut planned.state {
                *is_selected = self.contains(planned.id);
            } else if !self.contains(planned.id) {
                planned.state = State::Deselected;
            } else if !waiting_for.is_empty() && planned.state != State::Unreviewed {
                planned.state = State::Withheld { waiting_for };
            }
            if !planned.is_releasing() {
                left_out.insert(planned.id);
            }

            if let Some(group) = workspace.group_of(planned.id) {
                let (going, staying): &mut (Vec<_>, Vec<_>) = groups.entry(group).or_default();
                if planned.is_releasing() { going } else { staying }.push(package);
            }
        }
        let names = |packages: Vec<&Package>| packages.iter().map(|it| it.name.clone()).collect();
        (groups.into_iter())
            .filter(|(_, (going, staying))| !going.is_empty() && !staying.is_empty())
            .filter(|(_, (going, staying))| !share_a_tag(going, staying))
            .map(|((group, _), (releasing, left_behind))| SplitGroup {
                group: group.clone(),
                releasing: names(releasing),
                left_behind: names(left_behind),
            })
            .collect()
    }
}

fn share_a_tag(some: &[&Package], others: &[&Package]) -> bool {
    let tags: BTreeSet<_> = some.iter().map(|it| it.tag_series()).collect();
    others.iter().any(|it| tags.contains(&it.tag_series()))
}
