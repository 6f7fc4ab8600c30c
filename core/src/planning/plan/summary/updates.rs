//! The new provider versions that a package takes up.

use std::sync::Arc;

use crate::model::workspace::{PackageId, Workspace};
use crate::planning::plan::releases::Windows;
use crate::planning::plan::releases::tags::{LastRelease, Releases};
use crate::planning::plan::{PackageDraft, ProviderUpdate};

/// The direct providers that `consumer` is due to, by name, then its other releasing ones.
///
/// A graduation's notes cover its whole train. So its updates start from what the providers were at
/// the last stable release, and include those that moved during the train.
pub(crate) fn of(
    consumer: PackageId,
    workspace: &Workspace,
    drafts: &[PackageDraft],
    releases: &[Arc<Releases>],
    windows: &Windows,
) -> Vec<ProviderUpdate> {
    let draft = &drafts[consumer.0];
    let (mut due, others): (Vec<_>, Vec<_>) =
        workspace[consumer].distinct_providers().partition(|id| draft.due_to.contains(id));
    due.retain(|id| drafts[id.0].is_releasing() || !drafts[id.0].is_in_doubt());
    due.sort_by_key(|id| &drafts[id.0].name);
    let (releasing, resting): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|id| drafts[id.0].is_releasing());

    let before_train = |provider: PackageId| {
        let is_behind = |commit| windows.released(commit).contains(consumer);
        draft.graduates().then(|| releases[provider.0].newest(is_behind)).flatten()
    };
    // Of the tags that a sparse provider shares, only the one in its manifest is surely its version.
    let before = |provider: PackageId| {
        let now = drafts[provider.0].own_previous();
        let then = before_train(provider).map_or(now, |then| then.version().min(now));
        match &drafts[provider.0].last_release {
            LastRelease::Tagged => Some(then),
            LastRelease::Stated(stated) => (then == stated).then_some(then),
            LastRelease::Unknown => None,
        }
    };
    let moved = resting.into_iter().filter(|id| {
        !drafts[id.0].is_in_doubt() && before(*id) != Some(drafts[id.0].final_version())
    });
    let update = |provider: PackageId| {
        let new = drafts[provider.0].final_version().clone();
        ProviderUpdate { provider, old: before(provider).cloned(), new }
    };
    due.into_iter().chain(releasing).chain(moved).map(update).collect()
}
